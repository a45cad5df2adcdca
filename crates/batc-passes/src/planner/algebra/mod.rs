//! Rewrites a step over cells so that each sample costs less. No value changes, even by a rounding.

mod checks;
mod choices;
mod counts;

use batc_theory::{Arena, Contents, Expr, Step};
use rustc_hash::FxHashSet;

/// `truths` are the columns that hold only 0 and 1.
pub fn simplify(arena: &mut Arena, step: Step, truths: &FxHashSet<Expr>) -> Step {
    // The weights stay as they are, since tempering reads their form.
    let fixed: FxHashSet<Expr> = arena
        .children_first(&step.log_weights)
        .into_iter()
        .collect();
    let mut step = step.map(|roots| choices::lift(arena, roots, &fixed));
    if varies(arena, step.fault) {
        step.fault = checks::merge(arena, step.fault);
    }
    step.map(|roots| counts::add_up(arena, roots, truths, &fixed))
}

fn varies(arena: &Arena, expr: Expr) -> bool {
    arena.contains(expr, Contents::VARYING)
}

#[cfg(test)]
mod tests;
