//! Exact sensors in worlds that differ in whether they are exact.
//!
//! A point mass outweighs any density: where a reading is certain in some worlds and spread in
//! others, and it comes out as those worlds said, only they are left.

use super::location::Gaussian;
use crate::{Arena, Bounds, Builder, Contents, Density, Expr, ExprMap, Function, Op, Term};

/// The log weight of a point mass beside a density. No density's logarithm is as great, and it is
/// small enough to leave twelve decimal places in a sum.
pub const LOG_POINT_MASS: f64 = 1024.0;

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

/// A term of a log weight, with [`LOG_POINT_MASS`] for each point mass in it that has a density
/// for a rival: in a mixture, or across a test that holds these `contents`.
pub fn weigh_rival_points(arena: &mut Arena, term: Expr, contents: Contents) -> Expr {
    let is_choice = |it: Expr| match arena.view(it) {
        (Op::Call(Function::If), &[test, ..]) => arena.contains(test, contents),
        // As the logarithm of a sum is written.
        (op, _) => op == Op::Call(Function::Max),
    };
    if !with_densities(arena, term).into_iter().any(is_choice) {
        return term;
    }
    let mut readings = continuous_readings(arena, term);
    if readings
        .iter()
        .all(|it| it.is_point == readings[0].is_point)
    {
        return term;
    }
    readings.retain(|it| it.is_point != Expr::FALSE);
    weighed(arena, term, &readings)
}

/// The same for each density that is a point mass or not according to these `contents`.
pub fn weigh_varying_points(arena: &mut Arena, term: Expr, contents: Contents) -> Expr {
    let mut readings = continuous_readings(arena, term);
    readings.retain(|it| arena.contains(it.is_point, contents));
    weighed(arena, term, &readings)
}

struct Reading {
    log_density: Expr,
    is_point: Expr,
}

fn with_densities(arena: &Arena, term: Expr) -> Vec<Expr> {
    arena.children_first_where(&[term], |it| arena.contains(it, Contents::DENSITY))
}

fn continuous_readings(arena: &mut Arena, term: Expr) -> Vec<Reading> {
    let mut nodes = with_densities(arena, term);
    nodes.retain(|&it| matches!(arena.op(it), Op::LogDensity(it) if !it.measure().is_summed()));
    let reading = |log_density| Reading {
        log_density,
        is_point: is_point_mass(arena, log_density),
    };
    nodes.into_iter().map(reading).collect()
}

fn weighed(arena: &mut Arena, term: Expr, readings: &[Reading]) -> Expr {
    if readings.is_empty() {
        return term;
    }
    let image = |it: &Reading| (it.log_density, outweighing(arena, it.log_density));
    let images: ExprMap<Expr> = readings.iter().map(image).collect();
    arena.substitute_in(term, &images)
}

fn outweighing(arena: &mut Arena, density: Expr) -> Expr {
    let spelling = match arena.op(density) {
        Op::LogDensity(Density::Normal) => Gaussian::ByDeviation,
        _ => Gaussian::ByVariance,
    };
    let operands = arena.copy_operands(density);
    let builder = Builder::new(arena);
    let terms: Vec<Term> = builder.terms(&operands);
    spelling
        .log_density_or(terms[0], &terms[1..], LOG_POINT_MASS)
        .expr
}
