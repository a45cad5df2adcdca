//! Applying the rules to a theory's initial state. The work grows with the facts that are
//! written there, not with the ground atoms or the states.

use std::collections::BTreeSet;

use batc_infer::Error;
use batc_theory::{Call, FluentId, SymbolId, Theory, TypeId};

use super::logic::{Budget, Cube, Element, Model, Predicate, Query};
use super::policy::Rule;
use super::start::Start;
use super::{Decision, Solved};

/// The mean value over the initial worlds, and the first action if they agree on it. `types` are
/// those that the rules may speak of.
pub fn decide(
    theory: &mut Theory,
    rules: &[Rule],
    types: &BTreeSet<TypeId>,
    budget: &mut Budget,
) -> Solved<Decision> {
    let mut fluents = BTreeSet::new();
    for rule in rules {
        note_fluents(&rule.cube, &mut fluents);
    }
    let mut start = Start::new(theory);
    let (mut value, mut actions) = (0.0, Vec::new());
    loop {
        let mut model = objects(start.theory, types);
        for &fluent in &fluents {
            start.add_facts(fluent, &mut model, budget)?;
        }
        let (rule, call) = first_that_holds(start.theory, rules, &model, budget)?;
        value += start.probability() * rule.value;
        actions.push(call);
        actions.dedup();
        if !start.move_to_next_world() {
            break;
        }
    }
    let first_action = match &actions[..] {
        [Some(only)] => Some(theory.spell_call(only)),
        _ => None,
    };
    Ok(Decision {
        value,
        first_action,
    })
}

fn first_that_holds<'r>(
    theory: &mut Theory,
    rules: &'r [Rule],
    model: &Model,
    budget: &mut Budget,
) -> Solved<(&'r Rule, Option<Call>)> {
    for rule in rules {
        let mut cube = rule.cube.clone();
        cube.literals.retain(|it| !it.is_argument());
        if let Some(bindings) = Query::new(&cube).example(model, [], budget)? {
            let objects = rule.arguments().map(|it| it.element(&bindings) as usize);
            let arguments = objects.map(|it| theory.arena.symbol(SymbolId::new(it)));
            let arguments = arguments.collect();
            return Ok((rule, rule.action.map(|action| Call { action, arguments })));
        }
    }
    Err(Error::no_answer("no case holds in the initial state"))
}

fn objects(theory: &Theory, types: &BTreeSet<TypeId>) -> Model {
    let mut model = Model::default();
    for &range in types {
        for member in theory.vocabulary.members(range) {
            model.insert(Predicate::Is(range), &[member.index() as Element]);
        }
    }
    model
}

fn note_fluents(cube: &Cube, fluents: &mut BTreeSet<FluentId>) {
    for literal in &cube.literals {
        if let Predicate::Holds(fluent) | Predicate::Gives(fluent) = literal.predicate {
            fluents.insert(fluent);
        }
    }
    for exclusion in &cube.exclusions {
        note_fluents(exclusion, fluents);
    }
}
