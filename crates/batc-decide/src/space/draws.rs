//! Finite draws as lists of outcomes.

use batc_theory::{Arena, Builder, Contents, Density, Expr, ExprMap, Function, Op, Term};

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
            (
                Op::Draw(Density::Binary | Density::Discrete | Density::Binomial),
                [noise, parameters @ ..],
            ) if is_noise(noise) && !parameters.iter().any(is_noise) => {
                draws.push(expr);
            }
            (_, operands) if operands.iter().any(is_noise) => return None,
            _ => {}
        }
    }
    (!roots.iter().any(is_noise)).then_some(draws)
}

/// The number of outcomes of a finite draw, unless it depends on the state.
pub fn fixed_count(arena: &Arena, draw: Expr) -> Option<usize> {
    match arena.view(draw) {
        (Op::Draw(Density::Binary), _) => Some(2),
        (Op::Draw(Density::Discrete), operands) => Some(operands.len() / 2),
        (_, operands) => arena
            .constant(operands[1])
            .map(|it| (it as usize).saturating_add(1)),
    }
}

/// Parameters that are not valid give one sure outcome. If that branch is taken, a check fails.
pub fn outcome(arena: &mut Arena, density: Density, parameters: &[Expr], number: Expr) -> Outcome {
    let builder = Builder::new(arena);
    let (p, number) = (builder.terms(parameters), builder.term(number));
    let listed = |offset: usize| -> Term {
        let entries = p.iter().skip(offset).step_by(2).enumerate();
        let chosen =
            |others, (index, &entry): (usize, _)| number.equals(index as f64).select(entry, others);
        entries.skip(1).fold(p[offset], chosen)
    };
    let (value, chance, count) = match density {
        Density::Binary => {
            let holds = number.equals(1.0);
            (holds, holds.select(p[0], 1.0 - p[0]), number.real(2.0))
        }
        Density::Discrete => {
            let total = p
                .chunks(2)
                .fold(number.real(0.0), |sum, pair| sum + pair[1]);
            (
                listed(0),
                listed(1) / total,
                number.real((p.len() / 2) as f64),
            )
        }
        _ => (
            number,
            density.family().log_density(number, &p).exp(),
            p[0] + 1.0,
        ),
    };
    let is_valid = density.family().valid(&p);
    Outcome {
        value: value.expr,
        chance: is_valid.select(chance, number.equals(0.0)).expr,
        count: is_valid.select(count, 1.0).expr,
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
            let count = fixed_count(arena, draw).filter(|&it| it <= room)?;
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
