//! What makes a fluent flat, and what leaves it so.

use batc_theory::{Arena, Contents, Density, Expr, Function, Op, Update};

use super::FLAT;

/// The targets whose values hold a Gaussian draw of variance [`FLAT`], which is how a progressed
/// theory writes a flat fluent that others depend on.
pub fn drawn_flat(arena: &Arena, updates: &[Update]) -> Vec<Expr> {
    let is_flat = |&node: &Expr| match arena.view(node) {
        (Op::Draw(Density::Gaussian), &[_, _, variance]) => arena.constant(variance) == Some(FLAT),
        _ => false,
    };
    let nodes = |roots: &[Expr]| {
        arena.children_first_where(roots, |it| arena.contains(it, Contents::NOISE))
    };
    let values: Vec<Expr> = updates.iter().map(|it| it.value).collect();
    if !nodes(&values).iter().any(is_flat) {
        return Vec::new();
    }
    let holds_flat = |update: &&Update| nodes(&[update.value]).iter().any(is_flat);
    updates
        .iter()
        .filter(holds_flat)
        .map(|it| it.target)
        .collect()
}

/// Whether `value` is a constant multiple of `fluent`, plus terms that do not depend on it.
pub fn keeps_flat(arena: &Arena, mut value: Expr, fluent: Expr) -> bool {
    let is_scale = |factor| arena.constant(factor).is_some_and(f64::is_normal);
    while value != fluent {
        let operands = arena.operands(value);
        let holders: Vec<usize> = (0..operands.len())
            .filter(|&it| arena.mentions(operands[it], fluent))
            .collect();
        match (arena.op(value), &holders[..]) {
            (Op::Call(Function::Add | Function::Sub | Function::Neg), &[only]) => {
                value = operands[only]
            }
            (Op::Call(Function::Mul), &[only]) if is_scale(operands[1 - only]) => {
                value = operands[only]
            }
            (Op::Call(Function::Div), [0]) if is_scale(operands[1]) => value = operands[0],
            (Op::Draw(density), &[only])
                if density.family().location().map(|it| it + 1) == Some(only) =>
            {
                value = operands[only];
            }
            _ => return false,
        }
    }
    true
}
