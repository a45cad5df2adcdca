//! From a loop's expressions to instructions.

use batc_theory::{Arena, Cell, Expr, ExprMap, Function, Op};

use super::builder::{Builder, Lanes, Mask};
use super::{Binary, Constants, Fusion, Predicate, Program, Rounding};
use super::{exponential, special, trigonometry};
use crate::Width;
use crate::frame::Fallback;
use crate::plan::{Loop, Place, Step};

/// About how many instructions a function takes, or nothing if loops cannot inline it.
pub fn cost(function: Function) -> Option<u32> {
    use Function::*;
    Some(match function {
        Add | Sub | Mul | Div | Neg | Min | Max | Abs | Sqrt | Floor | Ceiling | Round => 1,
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
            (Log, &[product]) if let Some(log) = self.log_of_exponential(product) => {
                return Value::Number(log);
            }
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
            Add | Sub if let Some([scale, noise]) = self.scaled_noise(right) => {
                let fusion = if function == Add {
                    Fusion::Add
                } else {
                    Fusion::SubtractFrom
                };
                scale.fused(fusion, noise, a)
            }
            Add | Sub if let Some([scale, noise]) = self.scaled_noise(left) => {
                let fusion = if function == Add {
                    Fusion::Add
                } else {
                    Fusion::Subtract
                };
                scale.fused(fusion, noise, b)
            }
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

    /// The logarithm of `c * exp(x)` or `c * exp(x)^2`, as a normal density takes it when its
    /// spread is an exponential.
    fn log_of_exponential(&self, product: Expr) -> Option<Lanes<'b>> {
        const MUL: Op = Op::Call(Function::Mul);
        let (MUL, &[spread, factor]) = self.arena.view(product) else {
            return None;
        };
        let factor = self
            .arena
            .constant(factor)
            .filter(|it| (1e-9..1e9).contains(it))?;
        let (exponential, power) = match self.arena.view(spread) {
            (MUL, &[a, b]) if a == b => (a, 2.0),
            _ => (spread, 1.0),
        };
        let (Op::Call(Function::Exp), &[x]) = self.arena.view(exponential) else {
            return None;
        };
        let x = self
            .values
            .contains_key(&exponential)
            .then(|| self.number(x))?;
        let may_leave_range = x.abs().above(300.0);
        let log = x.mul_add(power, factor.ln());
        Some(log.patch(may_leave_range, Fallback::Log, [self.number(product); 2]))
    }

    /// The factors of a product with normal noise. Only such a product is fused with a sum,
    /// since fusing any other could change a comparison that a theory relies on.
    fn scaled_noise(&self, expr: Expr) -> Option<[Lanes<'b>; 2]> {
        let is_noise = |factor| matches!(self.inputs.get(factor), Some(Place::Singles(_)));
        let (op, factors) = self.arena.view(expr);
        let is_scaled_noise = op == Op::Call(Function::Mul) && factors.iter().any(is_noise);
        is_scaled_noise.then(|| self.number(expr).factors())?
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
