//! Finds the quantile formulas whose noise can be made directly, without a logarithm in doubles.

use batc_theory::{Arena, Density, Expr, ExprMap, Function, Op, expand_densities};

use super::{count_uses, varying_nodes};
use crate::wide::Shape;

/// Puts a standard exponential or Laplace draw in the place of its formula.
pub fn name_draws(arena: &mut Arena, roots: &[Expr]) -> Vec<Expr> {
    let nodes = varying_nodes(arena, roots);
    let uses = count_uses(arena, roots, &nodes);
    let mut draws = ExprMap::default();
    for node in nodes {
        let draw = exponential(arena, node, &uses).or_else(|| laplace(arena, node, &uses));
        draws.extend(draw.map(|draw| (node, draw)));
    }
    if draws.is_empty() {
        return roots.to_vec();
    }
    arena.substitute(roots, &draws)
}

/// The kind of noise that `expr` is, if that is made in single precision.
pub fn single_shape(arena: &Arena, expr: Expr) -> Option<Shape> {
    let (op, operands) = arena.view(expr);
    let (&noise, parameters) = operands.split_first()?;
    let shape = match (op, parameters) {
        (Op::Call(Function::NormalQuantile), []) => Shape::Normal,
        (Op::Draw(Density::Exponential), [Expr::ONE]) => Shape::Exponential,
        (Op::Draw(Density::Laplace), [Expr::ZERO, Expr::ONE]) => Shape::Laplace,
        (Op::Draw(Density::LogNormal), &[Expr::ZERO, sigma]) => {
            // A smaller one would lose the noise's digits beside 1, and a larger could overflow.
            let sigma = arena
                .constant(sigma)
                .filter(|it| (0.05..=10.0).contains(it))? as f32;
            Shape::LogNormal { sigma }
        }
        _ => return None,
    };
    arena.is_noise(noise).then_some(shape)
}

/// `log(1 - noise)`.
fn exponential(arena: &mut Arena, node: Expr, uses: &ExprMap<u32>) -> Option<Expr> {
    let (Op::Call(Function::Log), &[rest]) = arena.view(node) else {
        return None;
    };
    let (Op::Call(Function::Sub), &[Expr::ONE, noise]) = arena.view(rest) else {
        return None;
    };
    (arena.is_noise(noise) && uses[&noise] == 1 && uses[&rest] == 1).then(|| {
        let draw = arena.make(Op::Draw(Density::Exponential), &[noise, Expr::ONE]);
        arena.call(Function::Neg, &[draw])
    })
}

/// The scale, with a sign that the noise chooses, times a logarithm.
fn laplace(arena: &mut Arena, node: Expr, uses: &ExprMap<u32>) -> Option<Expr> {
    const USES_IN_FORMULA: u32 = 3;
    let (Op::Call(Function::Mul), factors) = arena.view(node) else {
        return None;
    };
    let (noise, scale) = factors.iter().find_map(|&it| match arena.view(it) {
        (Op::Call(Function::If), &[test, scale, _]) => {
            Some((*arena.operands(test).first()?, scale))
        }
        _ => None,
    })?;
    if !arena.is_noise(noise) || uses[&noise] != USES_IN_FORMULA {
        return None;
    }
    let [scaled, standard] = [scale, Expr::ONE]
        .map(|it| arena.make(Op::Draw(Density::Laplace), &[noise, Expr::ZERO, it]));
    let is_formula = expand_densities(arena, &[scaled]) == [node];
    is_formula.then(|| arena.call(Function::Mul, &[scale, standard]))
}
