//! Puts chance in the form that a theory writes: each noise belongs to one named draw.

use batc_theory::{
    Arena, Contents, Density, Expr, ExprMap, ExprSet, Function, Op, expand_densities,
};

/// `value`, whose draws are on separate branches, with one noise for each draw. Branches that draw
/// from the same density become one draw, whose parameters branch.
pub fn with_own_noises(arena: &mut Arena, value: Expr) -> Expr {
    let merged = arena.rewrite(&[value], |arena, node| match arena.view(node) {
        (Op::Call(Function::If), &[test, yes, no])
            if matches!(arena.op(yes), Op::Draw(it) if it != Density::Discrete)
                && arena.op(yes) == arena.op(no) =>
        {
            let pairs = arena
                .copy_operands(yes)
                .into_iter()
                .zip(arena.copy_operands(no));
            let operands: Vec<Expr> = pairs.map(|(a, b)| arena.select(test, a, b)).collect();
            arena.with_operands(yes, &operands)
        }
        _ => node,
    });
    let separate = arena.rebuild(&merged, |arena, node, operands| match arena.op(node) {
        op @ Op::Draw(_) => {
            let noise = arena.fresh_noise(&[]);
            arena.make(op, &[&[noise], &operands[1..]].concat())
        }
        _ => arena.with_operands(node, operands),
    });
    separate[0]
}

/// The nodes that read each noise directly. A root that is noise reads itself.
pub fn users_of_noise(arena: &Arena, roots: &[Expr]) -> indexmap::IndexMap<Expr, ExprSet> {
    let is_noise = |it: &&Expr| arena.is_noise(**it);
    let mut users = indexmap::IndexMap::<Expr, ExprSet>::new();
    for node in arena.children_first_where(roots, |it| arena.contains(it, Contents::NOISE)) {
        for &noise in arena.operands(node).iter().filter(is_noise) {
            users.entry(noise).or_default().insert(node);
        }
    }
    for &noise in roots.iter().filter(is_noise) {
        users.entry(noise).or_default().insert(noise);
    }
    users
}

/// `roots` with every noise inside one draw of its own, and no draw that has no spread.
pub fn named(arena: &mut Arena, roots: &[Expr]) -> Vec<Expr> {
    let users = users_of_noise(arena, roots);
    let sharing: ExprSet = users
        .values()
        .filter(|it| it.len() > 1)
        .flatten()
        .copied()
        .collect();
    let roots = arena.rebuild(roots, |arena, node, operands| match arena.op(node) {
        Op::Draw(Density::Gaussian | Density::Normal) if operands[2] == Expr::ZERO => operands[1],
        Op::Draw(density) if sharing.contains(&node) => quantile(arena, density, operands),
        _ => arena.with_operands(node, operands),
    });
    let mut draws = ExprMap::default();
    for (noise, users) in users_of_noise(arena, &roots) {
        let own = arena.fresh_noise(&[]);
        let (bare, density) = match (arena.op(users[0]), users.len()) {
            (Op::Draw(_), 1) => continue,
            (Op::Call(Function::NormalQuantile), 1) => (users[0], Density::Gaussian),
            _ => (noise, Density::Uniform),
        };
        draws.insert(
            bare,
            arena.make(Op::Draw(density), &[own, Expr::ZERO, Expr::ONE]),
        );
    }
    arena.substitute(&roots, &draws)
}

/// The draw as arithmetic on its noise, leaving its parameters as they are.
fn quantile(arena: &mut Arena, density: Density, operands: &[Expr]) -> Expr {
    let holders: Vec<Expr> = operands.iter().map(|_| arena.fresh_auxiliary()).collect();
    let draw = arena.make(Op::Draw(density), &holders);
    let formula = expand_densities(arena, &[draw])[0];
    arena.substitute_in(
        formula,
        &holders.into_iter().zip(operands.iter().copied()).collect(),
    )
}
