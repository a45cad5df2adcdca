//! The reference evaluator, which the compiled code is tested against.

use smallvec::SmallVec;

use super::{Arena, Expr, ExprMap, Op};

/// The values of `roots`, given those of their inputs: state variables, cells, arguments,
/// parameters, variables and noise. Quantifiers must have been grounded and densities
/// [expanded](crate::expand_densities); any that remain are NaN.
pub fn evaluate(arena: &Arena, roots: &[Expr], mut input: impl FnMut(Expr) -> f64) -> Vec<f64> {
    let mut values = ExprMap::<f64>::default();
    for expr in arena.children_first(roots) {
        let operands: SmallVec<[f64; 4]> =
            arena.operands(expr).iter().map(|it| values[it]).collect();
        let value = match arena.op(expr) {
            Op::Call(function) => function.apply(&operands),
            Op::Cdf(density) => density.cdf(operands[0], &operands[1..]),
            Op::Draw(density) => density.quantile(operands[0], &operands[1..]),
            Op::AtScore(density) => density.at_score(operands[0], &operands[1..]),
            Op::Settle => super::settle(&operands),
            Op::Checked(_) => operands[0],
            Op::Density(_) | Op::LogDensity(_) | Op::Over(_) | Op::Mean => f64::NAN,
            _ => arena.constant(expr).unwrap_or_else(|| input(expr)),
        };
        values.insert(expr, value);
    }
    roots.iter().map(|root| values[root]).collect()
}
