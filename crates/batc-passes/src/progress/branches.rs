//! A term that gets a fluent is evaluated in every world, and must not fail in those that never
//! asked for it.

use batc_theory::{Arena, Bounds, Builder, Expr, ExprSet, Function, Op};

use crate::regress::always_evaluated;

/// `roots`, where no draw that is only on some branch can fail.
pub fn with_draws_guarded(arena: &mut Arena, roots: &[Expr]) -> Vec<Expr> {
    let (certain, mut bounds) = (always_evaluated(arena, roots), Bounds::default());
    let mut optional = arena.children_first(roots);
    optional.retain(|&it| arena.is_draw(it));
    let in_parameters = arena.children_first_where(&optional, |it| !certain.contains(&it));
    let in_parameters: ExprSet = in_parameters.into_iter().collect();
    arena.rebuild(roots, |arena, node, operands| {
        let rebuilt = match arena.op(node) {
            Op::Call(function) if in_parameters.contains(&node) => total(arena, function, operands),
            _ => arena.with_operands(node, operands),
        };
        let (Op::Draw(density), false) = (arena.op(node), certain.contains(&node)) else {
            return rebuilt;
        };
        let builder = Builder::new(arena);
        let valid = density.family().valid(&builder.terms(&operands[1..])).expr;
        let otherwise = if density == batc_theory::Density::Binary {
            Expr::FALSE
        } else {
            operands[1]
        };
        if bounds.proves(arena, valid) {
            rebuilt
        } else {
            arena.select(valid, rebuilt, otherwise)
        }
    })
}

/// The call, with its operands moved into its domain where they are outside it.
fn total(arena: &mut Arena, function: Function, operands: &[Expr]) -> Expr {
    use Function::*;
    let (builder, mut safe) = (Builder::new(arena), operands.to_vec());
    match (function, &builder.terms(operands)[..]) {
        (Sqrt | Log, &[x]) => safe[0] = x.binary(Max, 0.0).expr,
        (Asin | Acos, &[x]) => safe[0] = x.binary(Max, -1.0).binary(Min, 1.0).expr,
        (Div | Modulo, &[_, by]) => safe[1] = by.equals(0.0).select(1.0, by).expr,
        (Expt, &[x, power]) => safe[0] = power.equals(power.unary(Floor)).select(x, x.abs()).expr,
        _ => {}
    }
    arena.call(function, &safe)
}

/// The nodes that are only on some branch, and could be NaN on another.
pub fn may_fail_unasked(arena: &Arena, nodes: &[Expr], certain: &ExprSet) -> ExprSet {
    let mut doubtful = ExprSet::default();
    for &node in nodes
        .iter()
        .filter(|&&it| !certain.contains(&it) && !arena.is_draw(it))
    {
        let is_partial = match arena.op(node) {
            Op::Call(function) => function.is_partial(),
            op => matches!(op, Op::Density(_) | Op::LogDensity(_)),
        };
        if is_partial || arena.operands(node).iter().any(|it| doubtful.contains(it)) {
            doubtful.insert(node);
        }
    }
    doubtful
}
