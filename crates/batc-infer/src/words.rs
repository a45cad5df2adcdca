//! The `method` and the warnings of an answer.

use batc_passes::fold::Report;
use batc_theory::{Expr, Op, Theory};

use crate::sampler::{Design, Halt};
use crate::tally::Tally;

pub const EXACT: &str = "exact: nothing is left to sample";

/// How many fluents are named before the rest are counted.
const MOST_NAMES: usize = 6;

/// Clauses to follow [`method`], which say what was folded and what could not be.
pub fn folding(theory: &Theory, report: &Report) -> String {
    let mut clauses = String::new();
    for (form, variables) in report.by_form() {
        clauses.extend(list(theory, variables).map(|it| format!("; folded {it} as {form}")));
    }
    let sampled = list(theory, report.obstacles.keys().copied());
    clauses.extend(sampled.map(|it| format!("; could not fold {it}")));
    clauses
}

fn list(theory: &Theory, variables: impl IntoIterator<Item = Expr>) -> Option<String> {
    let is_fluent = |it: &Expr| matches!(theory.arena.op(*it), Op::Fluent(_));
    let mut fluents: Vec<Expr> = variables.into_iter().filter(is_fluent).collect();
    let more = fluents.split_off(fluents.len().min(MOST_NAMES)).len();
    let names: Vec<String> = fluents.into_iter().map(|it| theory.spell(it)).collect();
    match more {
        _ if names.is_empty() => None,
        0 => Some(names.join(", ")),
        _ => Some(format!("{} and {more} more", names.join(", "))),
    }
}

/// The method, and then the clauses of [`folding`].
pub fn method(design: Design, tally: &Tally, folding: &str) -> String {
    [method_name(design, tally), folding].concat()
}

pub fn method_name(design: Design, tally: &Tally) -> &'static str {
    match design {
        Design::Exact => EXACT,
        Design::Sobol => "scrambled Sobol points",
        Design::Guided => "guided particle filter",
        Design::Nested => "importance sampling on the whole history",
        _ if tally.extra_cost > 0.0 => "particle filter with tempering and moves",
        _ if tally.is_resampled => "particle filter",
        Design::Filter => "importance sampling",
        Design::Plain => "plain sampling",
    }
}

pub fn warnings(halt: Halt) -> Vec<String> {
    match halt {
        Halt::OutOfBudget { tolerance } => vec![budget_warning(tolerance)],
        _ => Vec::new(),
    }
}

/// The warning for sampling that stopped short of `tolerance`.
pub fn budget_warning(tolerance: f64) -> String {
    format!(
        "the budget of work ended before the standard error reached {tolerance}; \
         an explicit tolerance lifts the budget"
    )
}
