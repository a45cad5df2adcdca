//! Preconditions and unconditional effects in trajectories, where adding beats deleting.

use std::collections::BTreeSet;

use crate::cases::{Case, Slot};
use crate::column::{Code, FALSE, TRUE};
use crate::condition::{Atom, Quantity, Term};
use crate::effects::{Body, Effect};
use crate::transitions::Transitions;
use crate::tree::{Outcome, Outcomes, Tree};

/// The most ways in which one fluent is matched with an action's arguments.
const MOST_LIFTINGS: usize = 4096;

/// The atoms over `schema`'s arguments that held every time it was done.
pub(crate) fn preconditions(data: &Transitions, schema: usize) -> Vec<Atom> {
    let vocabulary = &data.vocabulary;
    let (action, transition) = (
        vocabulary.schemas[schema].actions.start,
        data.of_schema(schema).start,
    );
    let held =
        (0..vocabulary.fluents.len()).filter(|&fluent| data.before[fluent].get(transition) == 1.0);
    let mut atoms: Vec<Atom> = held
        .flat_map(|fluent| liftings(data, action, fluent))
        .collect();
    atoms
        .sort_by(|left, right| (left.predicate, &left.terms).cmp(&(right.predicate, &right.terms)));
    atoms.retain(|atom| {
        let before = Quantity::Before(atom.clone());
        occasions(data, schema).all(|case| case.read(&before) == 1.0)
    });
    atoms
}

/// What `schema` adds to `predicate` and then what it deletes, if that explains every change.
pub(crate) fn effects(data: &Transitions, schema: usize, predicate: usize) -> Option<Vec<Effect>> {
    let adds = cover(data, schema, predicate, TRUE, &[])?;
    let deletes = cover(data, schema, predicate, FALSE, &adds)?;
    let effect = |slot: Slot, value| {
        let leaf = Outcomes::Certain(Outcome::Set(value));
        Effect {
            schema,
            slot,
            body: Body::Discrete(Tree::Leaf {
                leaf,
                support: data.of_schema(schema).len(),
            }),
        }
    };
    let added = adds.into_iter().map(|slot| effect(slot, TRUE));
    Some(
        added
            .chain(deletes.into_iter().map(|slot| effect(slot, FALSE)))
            .collect(),
    )
}

/// A few slots that always end up with `value`, unless `overriding` has them, and that hold every
/// change to it.
fn cover(
    data: &Transitions,
    schema: usize,
    predicate: usize,
    value: Code,
    overriding: &[Slot],
) -> Option<Vec<Slot>> {
    let vocabulary = &data.vocabulary;
    let mut changes = Vec::new();
    for action in vocabulary.schemas[schema].actions.clone() {
        for fluent in vocabulary.predicates[predicate].fluents.clone() {
            let reaches =
                |at| data.changes(fluent, at) && data.after[fluent].get(at) == f64::from(value);
            if data.of_action(action).any(reaches) {
                changes.push((action, fluent));
            }
        }
    }
    let lifted = changes
        .iter()
        .flat_map(|&(action, fluent)| liftings(data, action, fluent));
    let candidates: BTreeSet<Vec<Term>> = lifted.map(|atom| atom.terms).collect();
    let candidates = candidates
        .into_iter()
        .map(|terms| Slot(Atom { predicate, terms }));
    let candidates: Vec<Slot> = candidates
        .filter(|slot| always_ends(data, schema, slot, value, overriding))
        .collect();

    let holds = |slot: &Slot, &(action, fluent): &(usize, usize)| {
        slot.matches(
            &vocabulary.actions[action].objects,
            &vocabulary.fluents[fluent].objects,
        )
    };
    let mut chosen = Vec::new();
    while !changes.is_empty() {
        let held = |slot: &&Slot| changes.iter().filter(|change| holds(slot, change)).count();
        let best = candidates
            .iter()
            .rev()
            .max_by_key(held)
            .filter(|best| held(best) > 0)?;
        changes.retain(|change| !holds(best, change));
        chosen.push(best.clone());
    }
    Some(chosen)
}

fn always_ends(
    data: &Transitions,
    schema: usize,
    slot: &Slot,
    value: Code,
    overriding: &[Slot],
) -> bool {
    let after = Quantity::After(slot.0.clone());
    occasions(data, schema).all(|case| {
        case.read(&after) == f64::from(value) || {
            let own = slot.objects(case.arguments, &[]);
            overriding
                .iter()
                .any(|other| other.matches(case.arguments, &own))
        }
    })
}

/// Each time that `schema` was done.
fn occasions(data: &Transitions, schema: usize) -> impl Iterator<Item = Case<'_>> {
    data.vocabulary.schemas[schema]
        .actions
        .clone()
        .flat_map(move |action| {
            let arguments = &data.vocabulary.actions[action].objects;
            data.of_action(action).map(move |transition| Case {
                data,
                transition,
                arguments,
                own: &[],
                fluent: None,
            })
        })
}

/// Every way of writing `fluent` over the arguments of `action`.
fn liftings(data: &Transitions, action: usize, fluent: usize) -> Vec<Atom> {
    let (arguments, fluent) = (
        &data.vocabulary.actions[action].objects,
        &data.vocabulary.fluents[fluent],
    );
    let mut tuples = vec![Vec::new()];
    for object in &fluent.objects {
        let places = (0..arguments.len()).filter(|&position| arguments[position] == *object);
        let longer = places.flat_map(|place| {
            tuples
                .iter()
                .map(move |tuple: &Vec<Term>| [&tuple[..], &[Term::Argument(place)]].concat())
        });
        tuples = longer.take(MOST_LIFTINGS).collect();
    }
    tuples
        .into_iter()
        .map(|terms| Atom {
            predicate: fluent.predicate,
            terms,
        })
        .collect()
}
