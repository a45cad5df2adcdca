//! Rewrites comparisons of noise into tosses of a coin whose bias all samples share. A toss
//! mostly needs 16 random bits, where a uniform number needs more.

use batc_theory::{Arena, Expr, Function, Op};

use super::{count_uses, is_varying, varying_nodes};

/// How many `if`s deep a bias may be chosen, with a toss for each choice. Three tosses cost more
/// than one uniform number.
const DEEPEST_CHOICE: u32 = 1;

/// Whether `expr` is `threshold < noise`, with a uniform threshold.
pub fn is_toss(arena: &Arena, expr: Expr) -> bool {
    matches!(arena.view(expr), (Op::Call(Function::Less), &[threshold, noise])
        if arena.is_noise(noise) && !is_varying(arena, threshold))
}

pub fn expose_tosses(arena: &mut Arena, roots: &[Expr]) -> Vec<Expr> {
    let nodes = varying_nodes(arena, roots);
    let uses = count_uses(arena, roots, &nodes);
    let is_private = |arena: &Arena, expr| arena.is_noise(expr) && uses[&expr] == 1;
    let side_of = |arena: &Arena, node| match arena.view(node) {
        (Op::Call(Function::Less), &[_, right]) if is_private(arena, right) => Some(Side::Above),
        (Op::Call(Function::Less), &[left, _]) if is_private(arena, left) => Some(Side::Below),
        _ => None,
    };
    if nodes.iter().all(|&node| side_of(arena, node).is_none()) {
        return roots.to_vec();
    }
    arena.rebuild(roots, |arena, node, operands| {
        let tossed = side_of(arena, node).and_then(|side| {
            let threshold = operands[usize::from(side == Side::Below)];
            toss(arena, threshold, side, DEEPEST_CHOICE).or_else(|| mirrored(arena, operands))
        });
        tossed.unwrap_or_else(|| arena.with_operands(node, operands))
    })
}

/// Where the noise has to lie, from its threshold.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Above,
    Below,
}

fn toss(arena: &mut Arena, threshold: Expr, side: Side, depth: u32) -> Option<Expr> {
    if !is_varying(arena, threshold) {
        let threshold = match side {
            Side::Above => threshold,
            Side::Below => arena.call(Function::Sub, &[Expr::ONE, threshold]),
        };
        let noise = arena.fresh_noise(&[]);
        return Some(arena.call(Function::Less, &[threshold, noise]));
    }
    match arena.view(threshold) {
        (Op::Call(Function::Sub), &[Expr::ONE, chance]) if side == Side::Above => {
            toss(arena, chance, Side::Below, depth)
        }
        (Op::Call(Function::If), &[test, yes, no]) if depth > 0 => {
            let (yes, no) = (
                toss(arena, yes, side, depth - 1)?,
                toss(arena, no, side, depth - 1)?,
            );
            let otherwise = arena.not(test);
            let cases = [arena.all([test, yes]), arena.all([otherwise, no])];
            Some(arena.any(cases))
        }
        _ => None,
    }
}

/// `1 - chance < noise` as `noise < chance`, which is as likely and saves a subtraction.
fn mirrored(arena: &mut Arena, operands: &[Expr]) -> Option<Expr> {
    let (Op::Call(Function::Sub), &[Expr::ONE, chance]) = arena.view(operands[0]) else {
        return None;
    };
    Some(arena.call(Function::Less, &[operands[1], chance]))
}
