//! The traces as they were recorded: states, and the actions that lead from one to another.

use crate::column::{Column, differ};
use crate::vocabulary::Vocabulary;

/// How often an action must be seen to leave a fluent alone before unknown values are carried over it.
const PROOF_OF_INERTIA: usize = 12;

/// One action that was done. `from` and `to` are rows of the states, and `from` is the earlier.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub from: usize,
    pub to: usize,
    pub action: usize,
    /// Where the action's arguments start in [`Log::arguments`].
    pub arguments: usize,
}

pub(crate) struct Log {
    pub vocabulary: Vocabulary,
    /// A column for each fluent.
    pub states: Vec<Column>,
    pub rows: usize,
    /// In the order of their `to`.
    pub links: Vec<Link>,
    /// A value for each argument of each link. Only those of real parameters mean anything.
    pub arguments: Vec<f64>,
    /// The column `relevant`, when it was asked for.
    pub marks: Option<Column>,
    /// What the user should know about how the traces were read.
    pub notes: Vec<String>,
}

impl Log {
    /// Fills in the unknown values that inertia settles.
    ///
    /// A stretch of states is joined by actions that were often seen, and never seen to change the
    /// fluent. If the known values in each stretch agree, they hold for all of it. If not, some
    /// action does change the fluent, and nothing is filled in.
    pub fn fill_inert_gaps(&mut self) {
        for fluent in 0..self.states.len() {
            if self.states[fluent].has_unknown() {
                let stretches = self.stretches(fluent);
                fill(&mut self.states[fluent], &stretches);
            }
        }
    }

    /// For each row, the first row of its stretch.
    fn stretches(&self, fluent: usize) -> Vec<usize> {
        let column = &self.states[fluent];
        let mut kept = vec![0; self.vocabulary.actions.len()];
        let mut changes = vec![false; self.vocabulary.actions.len()];
        for link in &self.links {
            let (before, after) = (column.get(link.from), column.get(link.to));
            kept[link.action] += usize::from(before == after);
            changes[link.action] |= differ(before, after);
        }
        let mut first: Vec<usize> = (0..self.rows).collect();
        for link in &self.links {
            if !changes[link.action] && kept[link.action] >= PROOF_OF_INERTIA {
                first[link.to] = first[link.from];
            }
        }
        first
    }
}

/// Gives each row the known value of its stretch, unless any stretch has two.
fn fill(column: &mut Column, stretches: &[usize]) {
    let mut witnesses: Vec<Option<usize>> = vec![None; stretches.len()];
    for (row, &stretch) in stretches.iter().enumerate() {
        let value = column.get(row);
        if !value.is_nan() && differ(column.get(*witnesses[stretch].get_or_insert(row)), value) {
            return;
        }
    }
    for (row, &stretch) in stretches.iter().enumerate() {
        if let Some(known) = witnesses[stretch] {
            column.copy(known, row);
        }
    }
}
