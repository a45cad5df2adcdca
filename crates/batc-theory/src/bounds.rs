//! Intervals that an expression cannot leave, which prove checks needless.

use crate::{Arena, Density, Expr, ExprMap, Function, Op, Support};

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
        (Op::Call(Function::Mul), [a, b]) if a == b => operands[0].size().map(|it| it * it),
        (Op::Call(function), _) => function.image(operands),
        _ => Support::hull([arena.constant(expr).unwrap_or(f64::NAN)]),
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
    lowest.either(highest)
}
