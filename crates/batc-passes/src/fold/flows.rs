//! The belief after one part of a step, from the probability that has flowed into each case.

use std::collections::BTreeSet;

use batc_theory::{Arena, Expr, ExprSet, Update};
use indexmap::IndexSet;

use super::advance::Task;
use super::arithmetic::Arithmetic;
use super::emit::Emitter;
use super::layout::{Case, Entry, Group};
use super::mix::{Mixture, floored};

/// The cases afterwards, and how probability flows into each.
#[derive(Default)]
pub struct Flows {
    pub cases: IndexSet<Vec<Entry>>,
    pub inflows: Vec<Inflow>,
    /// Whether any branch may be weighed by a continuous density.
    pub has_density: bool,
    pub faults: ExprSet,
    /// The terms of the last branch's weight.
    pub log_weights: Vec<Expr>,
    pub branch_count: usize,
    pub unrolled: usize,
}

/// The probability that one branch brings to a case.
pub struct Inflow {
    pub case: usize,
    pub chance: f64,
    pub log_weight: Expr,
    /// The bonus of the cases that it comes from.
    pub carried: Expr,
    /// The bonus for the readings that are point masses there.
    pub earned: Expr,
}

impl Task<'_> {
    pub fn conclude(&self, emitter: &mut Emitter, mut flows: Flows, is_mixture: bool) {
        let never = emitter.arena.real(f64::NEG_INFINITY);
        let variables: Vec<Expr> = self.outputs.iter().map(|output| output.target).collect();
        emitter.fail(std::mem::take(&mut flows.faults));
        if flows.cases.is_empty() {
            emitter.step.log_weights.push(never);
            return emitter
                .step
                .updates
                .extend(variables.iter().map(|&target| Update {
                    target,
                    value: Expr::ZERO,
                }));
        }
        let bonuses = self.rank(emitter, &mut flows);
        let mut mixtures = vec![Mixture::new(); flows.cases.len()];
        for inflow in flows.inflows {
            *mixtures[inflow.case].entry(inflow.log_weight).or_default() += inflow.chance;
        }
        let mut logs = vec![Expr::ZERO];
        if !is_mixture {
            emitter.step.log_weights.append(&mut flows.log_weights);
        } else {
            logs = emitter.log_mixtures(&mixtures, !self.is_varying);
            if !self.part.log_weights.is_empty() {
                normalise(emitter, &mut logs, !self.is_varying);
            }
        }
        let case = |(number, entries): (usize, _)| Case {
            log_probability: logs[number],
            bonus: bonuses[number],
            entries,
        };
        let mut cases: Vec<Case> = flows.cases.into_iter().enumerate().map(case).collect();
        cases.extend(self.dead_cases(emitter.arena, &variables, &cases));
        cases.sort_by_cached_key(|case| finite_values(emitter.arena, &case.entries));
        emitter.store(&Group {
            variables,
            cases,
            flat: self.all_flat(),
        });
    }

    /// Keeping the cases that have died makes the layouts only grow, so that they are few.
    fn dead_cases(&self, arena: &mut Arena, variables: &[Expr], living: &[Case]) -> Vec<Case> {
        let old = match self.groups[..] {
            [old] if old.variables == variables && old.is_wholly_finite(arena) => old,
            _ => return Vec::new(),
        };
        let never = arena.real(f64::NEG_INFINITY);
        let values = |case: &Case| finite_values(arena, &case.entries);
        let kinds: BTreeSet<_> = living.iter().map(values).collect();
        let dead = old.cases.iter().filter(|it| !kinds.contains(&values(it)));
        // But objects that each kept all the values of their past would have nothing in common.
        let has_grown = old.cases.len() - dead.clone().count() < kinds.len();
        if self.is_part && has_grown {
            return Vec::new();
        }
        let buried = |case: &Case| Case {
            log_probability: never,
            ..case.clone()
        };
        let room = self.limits.cases.saturating_sub(living.len());
        dead.take(room).map(buried).collect()
    }
}

/// Each variable's value if it is a constant, as a key that sorts numbers by size.
pub fn finite_values(arena: &Arena, entries: &[Entry]) -> Vec<Option<i64>> {
    let rank = |value: f64| {
        let bits = value.to_bits() as i64;
        bits ^ ((bits >> 63) & i64::MAX)
    };
    entries
        .iter()
        .map(|it| arena.constant(it.mean).filter(|_| it.is_point()).map(rank))
        .collect()
}

/// Moves the total of `logs` to the step's weight.
fn normalise(emitter: &mut Emitter, logs: &mut [Expr], is_uniform: bool) {
    // Matrix operations all run at one point, so none can take what is computed from another's.
    let is_late = |&it: &Expr| !emitter.arena.is_state(it) && emitter.follows_matrix(it);
    let is_uniform = is_uniform && !logs.iter().any(is_late);
    let mut everything = Mixture::new();
    for &log in logs.iter() {
        *everything.entry(log).or_default() += 1.0;
    }
    let total = emitter.log_mixtures(&[everything], is_uniform)[0];
    emitter.step.log_weights.push(total);
    let total = floored(emitter.arena, total);
    for log in logs {
        let held = emitter.prepared(*log);
        *log = emitter.arena.minus(held, total);
    }
}
