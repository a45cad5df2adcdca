//! The finite draws of a move, and means over them.

use batc_theory::{Arena, Builder, Contents, Density, Expr, ExprMap, Function, Op};

/// One outcome of a draw, by its number.
pub struct Outcome {
    pub value: Expr,
    pub chance: Expr,
    /// How many outcomes there are.
    pub count: Expr,
}

/// The draws under `roots`, each after those that it depends on, unless one is not finite.
pub fn finite_draws(arena: &Arena, roots: &[Expr]) -> Option<Vec<Expr>> {
    let is_noise = |expr: &Expr| arena.is_noise(*expr);
    let mut draws = Vec::new();
    for expr in arena.children_first_where(roots, |it| arena.contains(it, Contents::NOISE)) {
        match arena.view(expr) {
            (Op::Draw(density), [noise, parameters @ ..])
                if density.is_listed() && is_noise(noise) && !parameters.iter().any(is_noise) =>
            {
                draws.push(expr);
            }
            (_, operands) if operands.iter().any(is_noise) => return None,
            _ => {}
        }
    }
    (!roots.iter().any(is_noise)).then_some(draws)
}

/// Parameters that are not valid give one sure outcome. If that branch is taken, a check fails.
pub fn outcome(arena: &mut Arena, density: Density, parameters: &[Expr], number: Expr) -> Outcome {
    let builder = Builder::new(arena);
    let (p, number) = (builder.terms(parameters), builder.term(number));
    let outcome = density.possibilities(&[number], &p)[0];
    let is_valid = density.family().valid(&p);
    Outcome {
        value: outcome.value,
        chance: is_valid
            .select(builder.term(outcome.chance), number.equals(0.0))
            .expr,
        count: is_valid.select(density.count(&p), 1.0).expr,
    }
}

/// The mean of `expr` over its draws, unless they are too many or not finite.
pub fn mean(arena: &mut Arena, expr: Expr) -> Option<Expr> {
    const MOST_OUTCOMES: usize = 4096;
    if !arena.contains(expr, Contents::NOISE) {
        return Some(expr);
    }
    let mut means = Vec::new();
    for mut term in arena.flatten(Function::Add, expr) {
        let mut room = MOST_OUTCOMES;
        for draw in finite_draws(arena, &[term])?.into_iter().rev() {
            let count = arena.outcome_count(draw).filter(|&it| it <= room)?;
            room /= count;
            term = mean_over(arena, term, draw, count)?;
        }
        means.push(term);
    }
    Some(arena.sum(means))
}

fn mean_over(arena: &mut Arena, expr: Expr, draw: Expr, count: usize) -> Option<Expr> {
    let (Op::Draw(density), operands) = (arena.op(draw), arena.copy_operands(draw)) else {
        return None;
    };
    let mut shares = Vec::new();
    for number in 0..count {
        let number = arena.real(number as f64);
        let Outcome { value, chance, .. } = outcome(arena, density, &operands[1..], number);
        let given = arena.substitute_in(expr, &ExprMap::from_iter([(draw, value)]));
        shares.push(arena.product([chance, given]));
    }
    Some(arena.sum(shares))
}
