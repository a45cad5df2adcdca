//! Intervals that an expression cannot leave, which prove checks needless.

use std::f64::consts::PI;

use crate::{Arena, Density, Expr, ExprMap, Function, Op, Sort, Support};

/// Remembers the bounds of the expressions that it is asked about. They ignore NaN.
#[derive(Default)]
pub struct Bounds(ExprMap<Support>);

impl Bounds {
    pub fn of(&mut self, arena: &Arena, expr: Expr) -> Support {
        for node in arena.children_first_where(&[expr], |it| !self.0.contains_key(&it)) {
            let operands: Vec<Support> = arena.operands(node).iter().map(|it| self.0[it]).collect();
            self.0.insert(node, node_bounds(arena, node, &operands));
        }
        self.0[&expr]
    }

    pub fn is_non_negative(&mut self, arena: &Arena, expr: Expr) -> bool {
        self.of(arena, expr).low >= 0.0
    }

    /// Whether a test holds for all inputs that are not NaN.
    pub fn proves(&mut self, arena: &Arena, test: Expr) -> bool {
        self.of(arena, test).low > 0.0
    }
}

fn node_bounds(arena: &Arena, expr: Expr, operands: &[Support]) -> Support {
    match arena.view(expr) {
        (Op::Checked(_), _) => operands[0],
        (Op::Noise(_) | Op::Cdf(_), _) => Support::UNIT,
        (Op::Density(_), _) => Support::POSITIVE,
        (Op::Draw(density), _) => draw_bounds(density, &operands[1..]),
        (Op::Call(Function::Mul), [a, b]) if a == b => {
            let size = magnitude(operands[0]);
            Support::new(size.low * size.low, size.high * size.high)
        }
        (Op::Call(function), _) => call_bounds(function, operands),
        _ => arena
            .constant(expr)
            .map_or(Support::LINE, |value| hull([value])),
    }
}

/// Each end of a support rises with the parameters, or is fixed.
fn draw_bounds(density: Density, parameters: &[Support]) -> Support {
    let lows: Vec<f64> = parameters.iter().map(|it| it.low).collect();
    let highs: Vec<f64> = parameters.iter().map(|it| it.high).collect();
    let (lowest, highest) = (
        density.family().support(&lows),
        density.family().support(&highs),
    );
    hull([lowest.low, lowest.high, highest.low, highest.high])
}

fn call_bounds(function: Function, operands: &[Support]) -> Support {
    use Function::*;
    let decided =
        |surely: bool, possibly: bool| Support::new(f64::from(surely), f64::from(possibly));
    match (function, operands) {
        (Neg | Exp | Floor | Ceiling | Round | Atan | NormalCdf, [a]) => corners(function, &[*a]),
        (Sqrt, [a]) => Support::new(a.low.max(0.0).sqrt(), a.high.max(0.0).sqrt()),
        (Abs, [a]) => magnitude(*a),
        (Sin | Cos, _) => Support::new(-1.0, 1.0),
        (Wrap | Atan2 | Asin | Acos, _) => Support::new(-PI, PI),
        (Hypot, [a, b]) => corners(function, &[magnitude(*a), magnitude(*b)]),
        (Add | Sub | Min | Max, _) => corners(function, operands),
        (Mul, [a, b]) if a.low >= 0.0 && b.low >= 0.0 => {
            Support::new(a.low * b.low, hull([a.high * b.high]).high)
        }
        (Mul, _) => corners(function, operands),
        (Div, [a, b]) if a.low >= 0.0 && b.low >= 0.0 => {
            Support::new((a.low / b.high).max(0.0), hull([a.high / b.low.abs()]).high)
        }
        (Expt, [base, _]) if base.low >= 0.0 => Support::POSITIVE,
        (If, [_, yes, no]) => hull([yes.low, yes.high, no.low, no.high]),
        (Less, [a, b]) => decided(a.high < b.low, a.low < b.high),
        (AtMost, [a, b]) => decided(a.high <= b.low, a.low <= b.high),
        (And, [a, b]) => decided(a.low > 0.0 && b.low > 0.0, true),
        _ if function.sort() == Some(Sort::Truth) => Support::UNIT,
        _ => Support::LINE,
    }
}

/// The bounds of a function that is monotone in each operand.
fn corners(function: Function, operands: &[Support]) -> Support {
    let ends = |it: &Support| [it.low, it.high];
    match operands {
        [a, b] => hull(
            ends(a)
                .into_iter()
                .flat_map(|x| ends(b).map(|y| function.apply(&[x, y]))),
        ),
        _ => hull(ends(&operands[0]).map(|x| function.apply(&[x]))),
    }
}

fn magnitude(bounds: Support) -> Support {
    let nearest = bounds.low.max(-bounds.high).max(0.0);
    Support::new(nearest, bounds.high.max(-bounds.low))
}

fn hull(values: impl IntoIterator<Item = f64>) -> Support {
    let empty = Support::new(f64::INFINITY, f64::NEG_INFINITY);
    values
        .into_iter()
        .fold(empty, |hull, value| match value.is_nan() {
            true => Support::LINE,
            false => Support::new(hull.low.min(value), hull.high.max(value)),
        })
}
