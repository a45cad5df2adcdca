//! Joins products to the sums that take them, where nothing can depend on the lost rounding.

use batc_theory::{Arena, Expr, ExprMap, Function, Op};
use rustc_hash::FxHashSet;

use super::standard::single_shape;
use super::{count_uses, is_varying, varying_nodes};

/// A product with noise is always fused. Any other is if its sum is one of `free_sums`.
pub fn fuse(arena: &mut Arena, roots: &[Expr], free_sums: &FxHashSet<Expr>) -> Vec<Expr> {
    let nodes = varying_nodes(arena, roots);
    let uses = count_uses(arena, roots, &nodes);
    let is_noise = |&it: &Expr| arena.is_noise(it) || single_shape(arena, it).is_some();
    let is_fusable = |sum: Expr, term: Expr| {
        let (op, factors) = arena.view(term);
        let is_own_product = op == Op::Call(Function::Mul) && uses[&term] == 1;
        is_own_product
            && is_varying(arena, term)
            && (free_sums.contains(&sum) || factors.iter().any(is_noise))
    };
    let side_to_fuse = |&sum: &Expr| match arena.view(sum) {
        (Op::Call(Function::Add | Function::Sub), terms) => {
            Some((sum, terms.iter().rposition(|&term| is_fusable(sum, term))?))
        }
        _ => None,
    };
    let sides: ExprMap<usize> = nodes.iter().filter_map(side_to_fuse).collect();
    if sides.is_empty() {
        return roots.to_vec();
    }
    arena.rebuild(roots, |arena, node, operands| {
        let fused = sides
            .get(&node)
            .and_then(|&side| fused(arena, node, operands, side));
        fused.unwrap_or_else(|| arena.with_operands(node, operands))
    })
}

fn fused(arena: &mut Arena, sum: Expr, terms: &[Expr], side: usize) -> Option<Expr> {
    let (Op::Call(Function::Mul), &[a, b]) = arena.view(terms[side]) else {
        return None;
    };
    // A sign is free on a uniform factor.
    let factors = if is_varying(arena, a) { [b, a] } else { [a, b] };
    let mut operands = [factors[0], factors[1], terms[1 - side]];
    if arena.op(sum) == Op::Call(Function::Sub) {
        let negated = &mut operands[if side == 1 { 0 } else { 2 }];
        *negated = arena.call(Function::Neg, &[*negated]);
    }
    Some(arena.call(Function::MulAdd, &operands))
}
