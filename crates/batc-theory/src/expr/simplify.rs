//! The rewrites that every constructor applies. None of them changes a rounding or drops an
//! operand that could be NaN in arithmetic: `0 * x` stays.

use smallvec::SmallVec;

use super::{Arena, Expr, Function, Op};
use crate::Sort;

impl Arena {
    pub(super) fn simplified(&mut self, op: Op, operands: &[Expr]) -> Option<Expr> {
        match (op, operands) {
            (Op::Call(Function::If), &[test, yes, no]) => self.simplified_if(test, yes, no),
            (Op::Call(function), _) => self
                .folded(function, operands)
                .or_else(|| self.by_identity(function, operands)),
            (Op::Settle, _) => {
                let values = operands.iter().map(|&it| self.constant(it));
                let values: Vec<f64> = values.collect::<Option<_>>()?;
                Some(self.real(super::settle(&values)))
            }
            (Op::Checked(_), &[inner]) => {
                let passes = self.constant(inner).is_some_and(|value| !value.is_nan());
                passes.then_some(inner)
            }
            _ => None,
        }
    }

    fn folded(&mut self, function: Function, operands: &[Expr]) -> Option<Expr> {
        let values: Option<SmallVec<[f64; 3]>> =
            operands.iter().map(|&it| self.constant(it)).collect();
        let value = function.apply(&values?);
        Some(match function.sort() {
            Some(Sort::Truth) => Expr::truth(value != 0.0),
            _ => self.real(value),
        })
    }

    fn simplified_if(&mut self, test: Expr, yes: Expr, no: Expr) -> Option<Expr> {
        if let Some(value) = self.constant(test) {
            return Some(if value != 0.0 { yes } else { no });
        }
        match (yes, no) {
            _ if yes == no => Some(yes),
            (Expr::TRUE, Expr::FALSE) => Some(test),
            (Expr::FALSE, Expr::TRUE) => Some(self.not(test)),
            _ => None,
        }
    }

    fn by_identity(&mut self, function: Function, operands: &[Expr]) -> Option<Expr> {
        use Function::*;
        match (function, operands) {
            (Add, &[Expr::ZERO, x])
            | (Add | Sub, &[x, Expr::ZERO])
            | (Mul, &[Expr::ONE, x])
            | (Mul | Div | Expt, &[x, Expr::ONE])
            | (And, &[Expr::TRUE, x] | &[x, Expr::TRUE])
            | (Or, &[Expr::FALSE, x] | &[x, Expr::FALSE]) => Some(x),
            (And, &[Expr::FALSE, _] | &[_, Expr::FALSE]) => Some(Expr::FALSE),
            (Or, &[Expr::TRUE, _] | &[_, Expr::TRUE]) => Some(Expr::TRUE),
            (And | Or | Min | Max, &[x, y]) if x == y => Some(x),
            (And | Or, &[x, y]) if self.negates(x, y) || self.negates(y, x) => {
                Some(Expr::truth(function == Or))
            }
            (Equal, &[x, y]) if x == y && self.operands(x).is_empty() => Some(Expr::TRUE),
            (Expt, &[x, power]) if self.constant(power) == Some(2.0) => {
                Some(self.call(Mul, &[x, x]))
            }
            (Neg | Not, &[x]) if self.op(x) == Op::Call(function) => Some(self.operands(x)[0]),
            (Abs | Wrap | Floor | Ceiling | Round, &[x]) if self.op(x) == Op::Call(function) => {
                Some(x)
            }
            _ => None,
        }
    }

    fn negates(&self, x: Expr, y: Expr) -> bool {
        self.view(x) == (Op::Call(Function::Not), &[y])
    }
}
