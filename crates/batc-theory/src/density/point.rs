//! Exact sensors in worlds that differ in whether they are exact.
//!
//! A point mass outweighs any density: where a reading is certain in some worlds and spread in
//! others, and it comes out as those worlds said, only they are left. Such a *hit* earns a world a
//! *bonus* on its log weight. Each world's bonus is recorded beside its weight, and what the winners
//! earned is taken off the evidence again.

use crate::{
    Arena, Bounds, Builder, Contents, Density, Expr, ExprMap, ExprSet, Function, Op, Term,
};

/// What one hit earns. No density's logarithm is as great, and it is small enough to leave twelve
/// decimal places in a sum.
const BONUS_OF_A_HIT: f64 = 1024.0;

/// A term of a log weight, in which a hit counts by its probability.
#[derive(Clone, Copy, Debug)]
pub struct Ranked {
    /// Of a mixture, it keeps only the parts with the most hits.
    pub log: Expr,
    /// How many of its readings are point masses.
    pub hits: Expr,
}

pub fn bonus_for(arena: &mut Arena, hits: Expr) -> Expr {
    match hits {
        Expr::ZERO => Expr::ZERO,
        _ => (Builder::new(arena).term(hits) * BONUS_OF_A_HIT).expr,
    }
}

/// Whether the [`Op::LogDensity`] at `node` is that of a point mass.
pub fn is_point_mass(arena: &mut Arena, node: Expr) -> Expr {
    match arena.view(node) {
        (Op::LogDensity(Density::Gaussian | Density::Normal), &[_, _, spread])
            if !is_positive(arena, spread) =>
        {
            arena.call(Function::Equal, &[spread, Expr::ZERO])
        }
        _ => Expr::FALSE,
    }
}

/// Whether a spread is above 0, unless it has underflowed.
fn is_positive(arena: &Arena, spread: Expr) -> bool {
    let mut bounds = Bounds::default();
    let factors = arena.flatten(Function::Mul, spread);
    let is_positive =
        |it| arena.op(it) == Op::Call(Function::Exp) || bounds.of(arena, it).excludes(0.0);
    factors.into_iter().all(is_positive)
}

/// Whether a density among these factors is written with a spread of 0, in some branch at least.
pub(crate) fn has_exact_sensor(arena: &Arena, factors: &[Expr]) -> bool {
    let spread_of = |density| match arena.view(density) {
        (Op::Density(Density::Gaussian | Density::Normal), &[_, _, spread]) => Some(spread),
        _ => None,
    };
    let densities = arena.find(factors, Contents::DENSITY);
    let mut pending: Vec<Expr> = densities.into_iter().filter_map(spread_of).collect();
    let mut seen = ExprSet::default();
    while let Some(spread) = pending.pop() {
        match arena.view(spread) {
            _ if arena.constant(spread) == Some(0.0) => return true,
            (Op::Call(Function::If), &[_, yes, no]) if seen.insert(spread) => {
                pending.extend([yes, no])
            }
            _ => {}
        }
    }
    false
}

/// When a world with these log weights earns a bonus, for a method that cannot record one.
pub fn earns_a_bonus(arena: &mut Arena, log_weights: &[Expr]) -> Expr {
    let mut tests = Vec::new();
    for &term in log_weights {
        if let Some(ranked) = Ranked::of(arena, term, Contents::STATE | Contents::NOISE) {
            let builder = Builder::new(arena);
            tests.push(living_hits(&builder, ranked).above(0.0).expr);
        }
    }
    arena.any(tests)
}

impl Ranked {
    /// `None` unless a point mass in `term` may have a density for a rival: another in `term`, or
    /// itself in a world with other `contents`.
    pub fn of(arena: &mut Arena, term: Expr, contents: Contents) -> Option<Self> {
        let nodes = arena.children_first_where(&[term], |it| arena.contains(it, Contents::DENSITY));
        let mut points = ExprMap::default();
        for &node in &nodes {
            if matches!(arena.op(node), Op::LogDensity(it) if !it.measure().is_summed()) {
                points.insert(node, is_point_mass(arena, node));
            }
        }
        let first = *points.values().next()?;
        if points.values().all(|&it| it == first) && !arena.contains(first, contents) {
            return None;
        }
        let mut done = ExprMap::default();
        for node in nodes {
            let ranked = match arena.op(node) {
                Op::LogDensity(_) => Self::of_density(arena, node, &points),
                _ => Self::of_operation(arena, node, &done),
            };
            done.insert(node, ranked);
        }
        Some(done[&term])
    }

    /// `points` says whether each continuous density is a point mass. A summed density of a reading
    /// that one of them is about is a probability too.
    fn of_density(arena: &mut Arena, log: Expr, points: &ExprMap<Expr>) -> Self {
        let is_point = points.get(&log).copied().unwrap_or_else(|| {
            let reading = |it: Expr| arena.operands(it)[0];
            let rivals = points.iter().filter(|it| reading(*it.0) == reading(log));
            let rivals: Vec<Expr> = rivals.map(|it| *it.1).collect();
            arena.any(rivals)
        });
        let hits = arena.select(is_point, Expr::ONE, Expr::ZERO);
        Self { log, hits }
    }

    fn of_operation(arena: &mut Arena, node: Expr, done: &ExprMap<Self>) -> Self {
        let ranked = |&log: &Expr| {
            let hits = Expr::ZERO;
            done.get(&log).copied().unwrap_or(Self { log, hits })
        };
        let operands: Vec<Self> = arena.operands(node).iter().map(ranked).collect();
        let mut logs: Vec<Expr> = operands.iter().map(|it| it.log).collect();
        let hits = match (arena.op(node), &operands[..]) {
            (Op::Call(Function::Add), &[a, b]) => arena.sum([a.hits, b.hits]),
            (Op::Call(Function::Sub), &[a, _]) => a.hits,
            (Op::Call(Function::If), &[test, yes, no]) => arena.select(test.log, yes.hits, no.hits),
            // The logarithm of a sum is written with the greater and the lesser of its parts.
            (Op::Call(Function::Max | Function::Min), &[a, b]) => {
                keep_leaders(arena, [a, b], &mut logs)
            }
            _ => Expr::ZERO,
        };
        let log = arena.with_operands(node, &logs);
        Self { log, hits }
    }
}

/// Gives the most hits among a mixture's `parts`, and rules out the `logs` of those with fewer.
fn keep_leaders(arena: &mut Arena, parts: [Ranked; 2], logs: &mut [Expr]) -> Expr {
    let builder = Builder::new(arena);
    let [first, second] = parts.map(|it| living_hits(&builder, it));
    let most = first.binary(Function::Max, second);
    for (log, part) in logs.iter_mut().zip(parts) {
        let is_behind = builder.term(part.hits).below(most);
        *log = is_behind
            .select(f64::NEG_INFINITY, builder.term(part.log))
            .expr;
    }
    most.expr
}

/// Its hits, or 0 if it has no weight.
fn living_hits<'b>(builder: &'b Builder, part: Ranked) -> Term<'b> {
    let is_alive = builder.term(part.log).above(f64::NEG_INFINITY);
    is_alive.select(builder.term(part.hits), 0.0)
}
