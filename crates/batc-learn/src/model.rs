//! A learned theory, and the order in which its parts are found.

use std::collections::BTreeMap;

use crate::condition::Atom;
use crate::effects::{self, Effect};
use crate::replay::{Failure, replay};
use crate::rules::{Chooser, Rules};
use crate::strips;
use crate::transitions::{Transitions, spread};
use crate::vocabulary::Parameter;

/// How often laws are chosen afresh with the transitions that broke them in view, and how many of those.
const RESAMPLINGS: usize = 3;
const TELLING_FAILURES: usize = 256;

pub(crate) struct Model {
    pub rules: Rules,
    /// For each schema.
    pub effects: Vec<Vec<Effect>>,
    pub preconditions: Vec<Vec<Atom>>,
}

/// How well direct effects alone serve a predicate.
#[derive(Clone, Copy, PartialEq)]
enum Directness {
    /// Plain additions and deletions explain a trajectory's atoms.
    Strips,
    /// They name no object, and so carry over to new ones.
    Lifted,
    Ground,
}

impl Model {
    /// The model, and the transitions that it cannot explain.
    pub fn learn(data: &Transitions) -> (Model, Vec<Failure>) {
        let vocabulary = &data.vocabulary;
        let directness: Vec<Directness> = (0..vocabulary.predicates.len())
            .map(|predicate| directness(data, predicate))
            .collect();
        if directness
            .iter()
            .all(|&directness| directness == Directness::Strips)
        {
            return (Model::under(data, Rules::default()), Vec::new());
        }
        let directness_of = |fluent: usize| directness[vocabulary.fluents[fluent].predicate];
        let may_follow = |fluent| directness_of(fluent) != Directness::Strips;
        let mut chooser = Chooser::new(data, may_follow, &[]);
        let (mut telling, mut resamplings) = (Vec::new(), 0);
        loop {
            let rules = chooser.rules();
            // Laws about particular objects would take away what lifted effects say of new ones.
            let narrowing = rules.all().filter(|law| {
                directness_of(law.fluent) == Directness::Lifted
                    && rules.generalise(vocabulary, law).is_none()
            });
            let narrowing: Vec<usize> = narrowing.map(|law| law.fluent).collect();
            if !narrowing.is_empty() {
                narrowing
                    .into_iter()
                    .for_each(|fluent| chooser.forbid(fluent));
                continue;
            }
            let model = Model::under(data, rules);
            let failures = replay(data, &model);
            let Some(culprit) = culprit(&model.rules, &failures) else {
                return (model, failures);
            };
            let unseen: Vec<usize> = failures
                .iter()
                .map(|failure| failure.transition)
                .filter(|&at| !chooser.has_seen(at))
                .collect();
            if unseen.is_empty() || resamplings == RESAMPLINGS {
                chooser.reject(culprit, &model.rules);
            } else {
                resamplings += 1;
                telling.extend(spread(
                    unseen.iter().copied(),
                    unseen.len(),
                    TELLING_FAILURES,
                ));
                chooser = Chooser::new(data, may_follow, &telling);
            }
        }
    }

    fn under(data: &Transitions, rules: Rules) -> Model {
        let schemas = 0..data.vocabulary.schemas.len();
        let preconditions = |schema| {
            if data.vocabulary.closed_world {
                strips::preconditions(data, schema)
            } else {
                Vec::new()
            }
        };
        Model {
            effects: schemas
                .clone()
                .map(|schema| effects::learn(data, &rules, schema))
                .collect(),
            preconditions: schemas.map(preconditions).collect(),
            rules,
        }
    }
}

/// The fluent with laws that most often comes out wrong.
fn culprit(rules: &Rules, failures: &[Failure]) -> Option<usize> {
    let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
    for &fluent in failures
        .iter()
        .flat_map(|failure| &failure.fluents)
        .filter(|&&fluent| rules.governs(fluent))
    {
        *counts.entry(fluent).or_default() += 1;
    }
    counts
        .into_iter()
        .max_by_key(|&(_, count)| count)
        .map(|(fluent, _)| fluent)
}

fn directness(data: &Transitions, predicate: usize) -> Directness {
    let vocabulary = &data.vocabulary;
    let schemas = 0..vocabulary.schemas.len();
    if vocabulary.closed_world
        && schemas
            .clone()
            .all(|schema| strips::effects(data, schema, predicate).is_some())
    {
        return Directness::Strips;
    }
    if vocabulary
        .predicates
        .iter()
        .all(|predicate| predicate.arity == 0)
    {
        return Directness::Ground;
    }
    let effects: Vec<Effect> = schemas
        .flat_map(|schema| effects::learn_apart(data, schema, predicate))
        .collect();
    let names_an_object = |effect: &Effect| {
        effect.slot.0.names_an_object()
            || effect
                .body
                .literals()
                .iter()
                .any(|literal| literal.test.names_an_object())
    };
    // An effect on all of a predicate's fluents at once, whatever the arguments, may be a knock-on.
    let uses_arguments = |effect: &Effect| {
        let has_objects = vocabulary.schemas[effect.schema]
            .parameters
            .contains(&Parameter::Object);
        let is_tied = effect.slot.free_positions().count() < effect.slot.0.terms.len();
        has_objects && (is_tied || effect.slot.is_single() || !effect.body.literals().is_empty())
    };
    match effects.iter().any(uses_arguments) && !effects.iter().any(names_an_object) {
        true => Directness::Lifted,
        false => Directness::Ground,
    }
}
