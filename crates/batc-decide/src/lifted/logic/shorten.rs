//! The simplifications that rest on proofs: leaving out parts of a condition, and whole ones.

use std::cmp::Reverse;

use super::{Condition, Conditions, Cube, Term};
use crate::lifted::Solved;

/// A condition with less in it.
#[derive(Clone, Copy, Debug)]
pub struct Edit {
    result: Condition,
    change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Widens,
    Narrows,
}

impl Conditions {
    /// A disjunction that agrees with that of `conditions` wherever none of `settled` holds, with
    /// no member, and no part of one, that could be proved needless.
    pub fn tidy(
        &mut self,
        conditions: &[Condition],
        settled: &[Condition],
    ) -> Solved<Vec<Condition>> {
        let mut waiting = conditions.to_vec();
        waiting.sort_by_key(|&it| Reverse(self.cube(it).size()));
        let mut kept = Vec::new();
        while let Some(condition) = waiting.pop() {
            if !self.implies(condition, &[settled, &kept].concat())? {
                kept.push(self.shorten(condition, &[settled, &kept, &waiting].concat())?);
            }
        }
        self.prune(kept, settled)
    }

    /// Leaves out each condition that implies the rest or `settled`, trying the longest first.
    pub fn prune(
        &mut self,
        mut conditions: Vec<Condition>,
        settled: &[Condition],
    ) -> Solved<Vec<Condition>> {
        conditions.sort_by_key(|&it| self.cube(it).size());
        for position in (0..conditions.len()).rev() {
            let others = [
                settled,
                &conditions[..position],
                &conditions[position + 1..],
            ]
            .concat();
            if self.implies(conditions[position], &others)? {
                conditions.remove(position);
            }
        }
        Ok(conditions)
    }

    /// A condition with fewer parts that differs from this one only where one of `settled` holds.
    pub fn shorten(
        &mut self,
        mut condition: Condition,
        settled: &[Condition],
    ) -> Solved<Condition> {
        let (mut part, mut failures) = (0, 0);
        // Going round from where it was, rather than from the start, tries each part about twice.
        while failures < self.cube(condition).size() {
            part %= self.cube(condition).size();
            match self.edit(condition, part)? {
                Some(edit) if self.is_harmless(condition, edit, settled)? => {
                    (condition, failures) = (edit.result, 0);
                }
                _ => (part, failures) = (part + 1, failures + 1),
            }
        }
        Ok(condition)
    }

    /// As [`Self::shorten`], but it may also take two variables to be one. That finds a second
    /// description of the action's argument, which no single part can be left out of.
    pub fn polish(&mut self, mut condition: Condition, settled: &[Condition]) -> Solved<Condition> {
        loop {
            condition = self.shorten(condition, settled)?;
            match self.with_variables_merged(condition, settled)? {
                Some(merged) => condition = merged,
                None => return Ok(condition),
            }
        }
    }

    fn with_variables_merged(
        &mut self,
        condition: Condition,
        settled: &[Condition],
    ) -> Solved<Option<Condition>> {
        let cube = self.cube(condition).clone();
        for (position, &gone) in cube.variables.iter().enumerate() {
            let earlier = cube.variables[..position].iter();
            for &kept in earlier.filter(|it| it.range == gone.range) {
                let mut merged = cube.clone();
                merged.substitute(gone, Term::Variable(kept));
                if let Some(edit) = self.as_edit(condition, merged, Change::Narrows)?
                    && self.is_harmless(condition, edit, settled)?
                {
                    return Ok(Some(edit.result));
                }
            }
        }
        Ok(None)
    }

    fn is_harmless(&mut self, old: Condition, edit: Edit, settled: &[Condition]) -> Solved<bool> {
        let (wider, narrower) = match edit.change {
            Change::Widens => (edit.result, old),
            Change::Narrows => (old, edit.result),
        };
        self.implies(wider, &[&[narrower], settled].concat())
    }

    fn edit(&mut self, condition: Condition, part: usize) -> Solved<Option<Edit>> {
        if let Some(&known) = self.edits.get(&(condition, part)) {
            return Ok(known);
        }
        let mut cube = self.cube(condition).clone();
        let edit = match remove_part(&mut cube, part) {
            Some(change) => self.as_edit(condition, cube, change)?,
            None => None,
        };
        self.edits.insert((condition, part), edit);
        Ok(edit)
    }

    /// An edit must leave less than there was, in a form that can be printed.
    fn as_edit(&mut self, old: Condition, new: Cube, change: Change) -> Solved<Option<Edit>> {
        let result = self.intern(new)?.filter(|&it| {
            self.cube(it).is_well_formed() && self.cube(it).size() < self.cube(old).size()
        });
        Ok(result.map(|result| Edit { result, change }))
    }
}

/// Parts are counted exclusions first, then literals from the last, so that negative ones go
/// before those that say what an object is. An action's argument is never removed.
fn remove_part(cube: &mut Cube, mut part: usize) -> Option<Change> {
    if part < cube.exclusions.len() {
        cube.exclusions.remove(part);
        return Some(Change::Widens);
    }
    part -= cube.exclusions.len();
    if let Some(position) = cube.literals.len().checked_sub(part + 1) {
        return (!cube.literals.remove(position).is_argument()).then_some(Change::Widens);
    }
    part -= cube.literals.len();
    for exclusion in &mut cube.exclusions {
        if part < exclusion.size() {
            return remove_part(exclusion, part).map(|it| match it {
                Change::Widens => Change::Narrows,
                Change::Narrows => Change::Widens,
            });
        }
        part -= exclusion.size();
    }
    None
}
