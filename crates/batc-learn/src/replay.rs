//! Running a learned model over the traces, as the language would, to see what it cannot explain.

use crate::cases::Case;
use crate::column::{differ, value_of};
use crate::effects::Body;
use crate::model::Model;
use crate::rules::{Firing, Law};
use crate::transitions::Transitions;
use crate::vocabulary::Fluent;

/// A transition that the model says cannot happen.
pub(crate) struct Failure {
    pub transition: usize,
    /// Those that come out wrong.
    pub fluents: Vec<usize>,
}

pub(crate) fn replay(data: &Transitions, model: &Model) -> Vec<Failure> {
    let laws: Vec<&Law> = model.rules.all().collect();
    let mut state = vec![0.0; data.vocabulary.fluents.len()];
    let mut truths = Vec::new();
    let mut failures = Vec::new();
    for action in 0..data.vocabulary.actions.len() {
        let bodies = bodies(data, model, action);
        for transition in data.of_action(action) {
            state
                .iter_mut()
                .zip(&data.before)
                .for_each(|(value, column)| *value = column.get(transition));
            truths.clear();
            truths.extend(
                laws.iter()
                    .map(|law| law.truth(&data.vocabulary, |fluent| state[fluent])),
            );
            for &(fluent, body) in &bodies {
                state[fluent] = body.result(&Case::new(data, action, fluent, transition));
            }
            let wrong = settle(data, &laws, &mut truths, &mut state).unwrap_or_else(|| {
                (0..state.len())
                    .filter(|&fluent| differ(state[fluent], data.after[fluent].get(transition)))
                    .collect()
            });
            if !wrong.is_empty() {
                failures.push(Failure {
                    transition,
                    fluents: wrong,
                });
            }
        }
    }
    failures
}

/// Each fluent on which `action` has a direct effect, with that effect's body.
fn bodies<'a>(data: &Transitions, model: &'a Model, action: usize) -> Vec<(usize, &'a Body)> {
    let action = &data.vocabulary.actions[action];
    let body = |(index, fluent): (usize, &Fluent)| {
        let mut effects = model.effects[action.schema]
            .iter()
            .filter(|effect| effect.slot.0.predicate == fluent.predicate);
        effects
            .find(|effect| effect.slot.matches(&action.objects, &fluent.objects))
            .map(|effect| (index, &effect.body))
    };
    data.vocabulary
        .fluents
        .iter()
        .enumerate()
        .filter_map(body)
        .collect()
}

/// Fires `laws` in rounds. Returns the fluents at fault if they clash or never settle.
fn settle(
    data: &Transitions,
    laws: &[&Law],
    truths: &mut [Option<bool>],
    state: &mut [f64],
) -> Option<Vec<usize>> {
    let mut sets: Vec<(usize, f64)> = Vec::new();
    for _ in 0..2 * laws.len() + 2 {
        sets.clear();
        for (law, truth) in laws.iter().zip(truths.iter_mut()) {
            let now = law.truth(&data.vocabulary, |fluent| state[fluent]);
            let value = match law.firing(std::mem::replace(truth, now), now) {
                Firing::No => continue,
                Firing::Perhaps if state[law.fluent].is_nan() => continue,
                Firing::Perhaps => f64::NAN,
                Firing::Sets(code) => value_of(code),
            };
            if sets
                .iter()
                .any(|&(fluent, other)| fluent == law.fluent && differ(value, other))
            {
                return Some(vec![law.fluent]);
            }
            sets.push((law.fluent, value));
        }
        if sets.is_empty() {
            return None;
        }
        sets.iter()
            .for_each(|&(fluent, value)| state[fluent] = value);
    }
    let is_known = !state.iter().any(|value| value.is_nan());
    is_known.then(|| sets.iter().map(|&(fluent, _)| fluent).collect())
}
