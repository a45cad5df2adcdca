//! From a loop's expressions to instructions.

use batc_theory::{Arena, Cell, Expr, ExprMap, Function, Op};

use super::builder::{Builder, Lanes, Mask};
use super::{Binary, Constants, Fusion, Predicate, Program, Rounding};
use super::{exponential, special, trigonometry};
use crate::Width;
use crate::plan::{Loop, Place, Step};

/// About how many instructions a function takes, or nothing if loops cannot inline it.
pub fn cost(function: Function) -> Option<u32> {
    use Function::*;
    Some(match function {
        Add | Sub | Mul | MulAdd | Div | Neg | Min | Max | Abs | Sqrt | Floor | Ceiling | Round => {
            1
        }
        Less | AtMost | Equal | And | Or | Not | If | IsNan => 1,
        Modulo | Wrap | Hypot => 6,
        Exp | Log | Log1p => 20,
        Sin | Cos | Tan => 30,
        Asin | Acos | Atan | Atan2 => 35,
        Expt | LogGamma | NormalCdf | NormalQuantile => 55,
        _ => return None,
    })
}

pub fn lower(arena: &Arena, body: &Loop, width: Width, constants: &mut Constants) -> Program {
    let builder = Builder::new(width, std::mem::take(constants));
    let mut lowering = Lowering {
        arena,
        builder: &builder,
        inputs: &body.inputs,
        values: ExprMap::default(),
    };
    for &step in &body.steps {
        match step {
            Step::Compute(expr) => {
                let value = lowering.compute(expr);
                lowering.values.insert(expr, value);
            }
            Step::Write(place, expr) => lowering.number(expr).store(place),
        }
    }
    let program;
    (program, *constants) = builder.finish();
    program
}

#[derive(Clone, Copy)]
enum Value<'b> {
    Number(Lanes<'b>),
    Truth(Mask<'b>),
}

struct Lowering<'a, 'b> {
    arena: &'a Arena,
    builder: &'b Builder,
    inputs: &'a ExprMap<Place>,
    values: ExprMap<Value<'b>>,
}

impl<'b> Lowering<'_, 'b> {
    fn value(&self, expr: Expr) -> Value<'b> {
        self.values.get(&expr).copied().unwrap_or_else(|| {
            if let Some(constant) = self.arena.constant(expr) {
                return Value::Number(self.builder.constant(constant));
            }
            let place = self.inputs[&expr];
            let loaded = self.builder.load(place);
            match place {
                // A flag is widened to all zeros or all ones, which is a NaN.
                Place::Flags(_) => Value::Truth(loaded.test(Predicate::Unordered, loaded)),
                _ => Value::Number(loaded),
            }
        })
    }

    fn number(&self, expr: Expr) -> Lanes<'b> {
        match self.value(expr) {
            Value::Number(number) => number,
            Value::Truth(mask) => mask.select(1.0, 0.0),
        }
    }

    fn truth(&self, expr: Expr) -> Mask<'b> {
        match self.value(expr) {
            Value::Number(number) => !number.equals(0.0),
            Value::Truth(mask) => mask,
        }
    }

    fn compute(&self, expr: Expr) -> Value<'b> {
        use Function::*;
        let (function, operands) = match self.arena.view(expr) {
            (Op::Call(function), operands) => (function, operands),
            (Op::Cell(Cell::Column(column)), _) => {
                return Value::Number(self.builder.load(Place::Column(column)));
            }
            (op, _) => unreachable!("the plan makes a call of {op:?}"),
        };
        let compare = |predicate, a, b| self.number(a).test(predicate, self.number(b));
        Value::Truth(match (function, operands) {
            (Less, &[a, b]) => compare(Predicate::Less, a, b),
            (AtMost, &[a, b]) => compare(Predicate::AtMost, a, b),
            (Equal, &[a, b]) => compare(Predicate::Equal, a, b),
            (IsNan, &[a]) => compare(Predicate::Unordered, a, a),
            (And, &[a, b]) => self.truth(a) & self.truth(b),
            (Or, &[a, b]) => self.truth(a) | self.truth(b),
            (Not, &[a]) => !self.truth(a),
            (If, &[test, yes, no])
                if let (Value::Truth(yes), Value::Truth(no)) =
                    (self.value(yes), self.value(no)) =>
            {
                (self.truth(test) & yes) | (!self.truth(test) & no)
            }
            (If, &[test, yes, no]) => return Value::Number(self.select(test, yes, no)),
            (MulAdd, &[a, b, c]) => return Value::Number(self.mul_add([a, b, c])),
            (_, &[a, b]) => return Value::Number(self.binary(function, a, b)),
            _ => return Value::Number(unary(function, self.number(operands[0]))),
        })
    }

    fn select(&self, test: Expr, yes: Expr, no: Expr) -> Lanes<'b> {
        let (yes, no) = (self.number(yes), self.number(no));
        self.truth(test).select(yes, no)
    }

    fn binary(&self, function: Function, left: Expr, right: Expr) -> Lanes<'b> {
        use Function::*;
        let (a, b) = (self.number(left), self.number(right));
        let constant = self.arena.constant(right);
        match function {
            Add => a + b,
            Sub => a - b,
            Mul => a * b,
            Div => constant
                .and_then(exact_reciprocal)
                .map_or_else(|| a / b, |factor| a * factor),
            Min => a.binary(Binary::Min, b),
            Max => a.binary(Binary::Max, b),
            Modulo => a - b * (a / b).round(Rounding::Down),
            Atan2 => trigonometry::atan2(a, b),
            Hypot => trigonometry::hypot(a, b),
            Expt => exponential::power(a, b, constant),
            _ => unreachable!("{function:?} has no cost"),
        }
    }

    /// The instruction has forms that negate a factor or the term.
    fn mul_add(&self, [a, b, c]: [Expr; 3]) -> Lanes<'b> {
        let (a, b, c) = (self.number(a), self.number(b), self.number(c));
        match (a.negated(), c.negated()) {
            (Some(a), _) => a.fused(Fusion::SubtractFrom, b, c),
            (_, Some(c)) => a.fused(Fusion::Subtract, b, c),
            _ => a.mul_add(b, c),
        }
    }
}

fn unary(function: Function, x: Lanes<'_>) -> Lanes<'_> {
    use Function::*;
    match function {
        Neg => -x,
        Abs => x.abs(),
        Sqrt => x.sqrt(),
        Floor => x.round(Rounding::Down),
        Ceiling => x.round(Rounding::Up),
        Round => x.round(Rounding::Nearest),
        Exp => exponential::exp(x),
        Log => exponential::log(x),
        Log1p => exponential::log1p(x),
        Wrap => trigonometry::wrap(x),
        Sin => trigonometry::sin(x),
        Cos => trigonometry::cos(x),
        Tan => trigonometry::sin(x) / trigonometry::cos(x),
        Asin => trigonometry::atan2(x, trigonometry::other_leg(x)),
        Acos => trigonometry::atan2(trigonometry::other_leg(x), x),
        Atan => trigonometry::atan2(x, x.constant(1.0)),
        LogGamma => special::log_gamma(x),
        NormalCdf => special::normal_cdf(x),
        NormalQuantile => special::normal_quantile(x),
        _ => unreachable!("{function:?} has no cost"),
    }
}

/// The reciprocal of a power of 2.
fn exact_reciprocal(divisor: f64) -> Option<f64> {
    let has_no_fraction = divisor.to_bits() << 12 == 0;
    Some(divisor.recip()).filter(|reciprocal| has_no_fraction && reciprocal.is_normal())
}
