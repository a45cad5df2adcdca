//! What the user should know about a learned theory.

use std::collections::BTreeMap;

use batc_syntax::spell_name;

use crate::effects::Effect;
use crate::model::Model;
use crate::replay::Failure;
use crate::transitions::Transitions;

/// An action that was seen less often than this may have effects or conditions that never showed.
const SELDOM: usize = 10;

pub(crate) fn notes(data: &Transitions, model: &Model, failures: &[Failure]) -> Vec<String> {
    let mut notes = unexplained(data, failures);
    notes.extend(
        model
            .effects
            .iter()
            .filter_map(|effects| left_to_chance(data, effects)),
    );
    notes.extend(seldom_seen(data));
    notes
}

/// `count` things called `noun`.
pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn unexplained(data: &Transitions, failures: &[Failure]) -> Vec<String> {
    let vocabulary = &data.vocabulary;
    let mut counts: BTreeMap<(usize, usize), usize> = BTreeMap::new();
    for Failure {
        transition,
        fluents,
    } in failures
    {
        let schema = vocabulary.actions[data.action_of(*transition)].schema;
        for &fluent in fluents {
            *counts
                .entry((schema, vocabulary.fluents[fluent].predicate))
                .or_default() += 1;
        }
    }
    let note = |((schema, predicate), count): ((usize, usize), usize)| {
        let (action, fluent) = (
            spell_name(&vocabulary.schemas[schema].name),
            spell_name(&vocabulary.predicates[predicate].name),
        );
        format!(
            "unexplained: {} of `{fluent}` after `{action}`",
            counted(count, "value")
        )
    };
    counts.into_iter().map(note).collect()
}

fn left_to_chance(data: &Transitions, effects: &[Effect]) -> Option<String> {
    let vocabulary = &data.vocabulary;
    let action = spell_name(&vocabulary.schemas[effects.first()?.schema].name);
    let uncertain = effects.iter().filter(|effect| !effect.body.is_certain());
    let mut names: Vec<String> = uncertain
        .map(|effect| {
            format!(
                "`{}`",
                spell_name(&vocabulary.predicates[effect.slot.0.predicate].name)
            )
        })
        .collect();
    names.dedup();
    (!names.is_empty()).then(|| {
        format!(
            "left to chance: what `{action}` does to {}",
            names.join(", ")
        )
    })
}

fn seldom_seen(data: &Transitions) -> Option<String> {
    let schemas = data.vocabulary.schemas.iter().enumerate();
    let counts =
        schemas.map(|(index, schema)| (spell_name(&schema.name), data.of_schema(index).len()));
    let seldom: Vec<String> = counts
        .filter(|&(_, count)| count < SELDOM)
        .map(|(name, count)| format!("`{name}` ({})", counted(count, "time")))
        .collect();
    (!seldom.is_empty()).then(|| format!("seen too seldom to trust: {}", seldom.join(", ")))
}
