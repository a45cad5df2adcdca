//! The last table as few, short rules, each with its action.

use std::cmp::Reverse;

use batc_theory::ActionId;

use super::Solved;
use super::logic::{Condition, Conditions, Cube, Term};
use super::table::{Choice, Table};

/// Where no earlier rule holds, any objects that satisfy the cube give arguments that earn the
/// value.
#[derive(Clone, Debug)]
pub struct Rule {
    pub cube: Cube,
    pub value: f64,
    pub action: Option<ActionId>,
}

impl Rule {
    /// A canonical cube begins with them, in order.
    pub fn arguments(&self) -> impl Iterator<Item = Term> {
        let literals = self.cube.literals.iter().filter(|it| it.is_argument());
        literals.map(|it| it.terms[0])
    }
}

/// Levels within `tolerance` of the first of them are taken to be one.
pub fn rules(conditions: &mut Conditions, table: &Table, tolerance: f64) -> Solved<Vec<Rule>> {
    let (mut rules, mut settled) = (Vec::new(), Vec::new());
    let mut levels = &table.levels[..];
    while let [first, ..] = levels {
        let length = levels.partition_point(|it| first.value - it.value <= tolerance);
        let (alike, rest) = levels.split_at(length);
        let choices: Vec<Choice> = alike.iter().flat_map(|it| it.choices.clone()).collect();
        let choices = merged_by_action(conditions, choices, &settled)?;
        for choice in fewest(conditions, choices, &settled)? {
            let condition = conditions.polish(choice.condition, &settled)?;
            settled.push(conditions.for_some_arguments(condition));
            rules.push(Rule {
                cube: conditions.cube(condition).clone(),
                value: first.value,
                action: choice.action,
            });
        }
        levels = rest;
    }
    Ok(rules)
}

fn merged_by_action(
    conditions: &mut Conditions,
    mut choices: Vec<Choice>,
    settled: &[Condition],
) -> Solved<Vec<Choice>> {
    choices.sort_by_key(|it| it.action);
    let mut merged = Vec::new();
    for same in choices.chunk_by(|a, b| a.action == b.action) {
        let action = same[0].action;
        let found: Vec<Condition> = same.iter().map(|it| it.condition).collect();
        let tidied = conditions.tidy(&found, settled)?.into_iter();
        merged.extend(tidied.map(|condition| Choice { action, condition }));
    }
    Ok(merged)
}

/// Leaves out each choice whose states the rest cover. Of two that cover the same, the earlier
/// action stays.
fn fewest(
    conditions: &mut Conditions,
    choices: Vec<Choice>,
    settled: &[Condition],
) -> Solved<Vec<Choice>> {
    let states: Vec<Condition> = (choices.iter())
        .map(|it| conditions.for_some_arguments(it.condition))
        .collect();
    let mut needed = conditions.prune(states.clone(), settled)?;
    // The longer conditions go first, so that the last can often be plain truth.
    needed.sort_by_key(|&it| Reverse(conditions.cube(it).size()));
    let positions = needed
        .iter()
        .filter_map(|it| states.iter().position(|other| other == it));
    Ok(positions.map(|it| choices[it]).collect())
}
