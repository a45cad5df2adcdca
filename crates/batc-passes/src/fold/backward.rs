//! A step's backward twin: the state before it, given the state after it and the readings so far.
//!
//! The twins of a history form a chain with no readings, whose belief at each moment is the
//! smoothed one. A twin is an ordinary step, so it is folded like any other.

use std::sync::Arc;

use batc_theory::{Arena, Contents, Expr, ExprMap, ExprSet, Op, Step, Update};

use super::Folder;
use super::flows::finite_values;
use super::innovations::Chain;
use super::layout::{Case, Entry, Group, Layout, Role};

pub struct Twin {
    pub step: Step,
    /// The state variables whose values, after the step that [keeps the past](Folder::keeping_past),
    /// are its arguments.
    pub arguments: Vec<Expr>,
}

/// A step that [keeps the past](Folder::keeping_past).
pub struct Keeping {
    pub step: Step,
    /// The variables of the chain whose old values it keeps.
    kept: Vec<Expr>,
    chain: Chain,
}

impl Layout {
    /// Folds in these flat fluents now, instead of waiting for a step to read them.
    pub fn admit(&mut self, arena: &mut Arena, flat: &[Expr]) {
        let homes = self.homes();
        for &fluent in flat.iter().filter(|it| !homes.contains_key(it)) {
            let cases = vec![Case::only(vec![Entry::flat(arena, None)])];
            self.groups.push(Arc::new(Group {
                variables: vec![fluent],
                cases,
                flat: [fluent].into(),
            }));
        }
        self.groups.sort_by_key(|group| group.variables[0]);
    }

    /// Drops all that is folded.
    pub fn clear(&mut self) {
        self.groups.clear();
    }
}

fn lost_by(step: &Step) -> ExprSet {
    let targets = step.updates.iter().map(|update| update.target);
    targets.chain(step.forgotten.iter().copied()).collect()
}

impl Folder {
    /// `step`, also keeping the old value of all that it overwrites or forgets. The old
    /// innovations, if the chain holds them, are added to `from`.
    pub fn keeping_past(
        &mut self,
        arena: &mut Arena,
        from: &mut Layout,
        step: &Step,
        chain: Chain,
    ) -> Keeping {
        let (mut step, lost) = (step.clone(), lost_by(step));
        let mut kept: Vec<Expr> = lost.iter().copied().collect();
        for &value in &kept {
            step.updates.push(Update {
                target: self.names.of(arena, Role::Past(value)),
                value,
            });
        }
        if chain == Chain::Innovations {
            let read = arena.find(&step.roots(), Contents::STATE);
            kept.extend(self.keep_innovations(arena, from, &read.into_iter().collect()));
        }
        Keeping { step, kept, chain }
    }

    /// A step leads to the layout `next`, and to `with_past` by way of `keeping`. There is no
    /// twin where a finite past would depend on a continuous present.
    pub fn twin(
        &mut self,
        arena: &mut Arena,
        keeping: &Keeping,
        with_past: &Layout,
        next: &Layout,
    ) -> Option<Twin> {
        let mut present: ExprSet = next.variables().collect();
        let mut concerned = with_past.clone();
        concerned
            .groups
            .retain(|group| group.variables.iter().any(|it| !present.contains(it)));
        if !concerned
            .groups
            .iter()
            .all(|group| is_reversible(arena, group, &present))
        {
            return None;
        }
        let description = match keeping.chain {
            Chain::Values => self.describe(arena, &concerned, None),
            Chain::Innovations => {
                present.extend(self.innovations(arena, next));
                self.describe_by_innovations(arena, &concerned, &present)
            }
        };
        // In the chain a root is a variable like any other, so it goes by another name.
        let roots = with_past.groups.iter().flat_map(|group| group.roots());
        let renamed: ExprMap<Expr> = roots
            .map(|it| (it, self.names.of(arena, Role::Past(it))))
            .collect();
        let (mut values, mut updates) = (renamed.clone(), ExprMap::default());
        for Update { target, value } in description.assignments {
            if !present.contains(&target) {
                let value = arena.substitute_in(value, &values);
                values.insert(target, value);
                if !matches!(
                    self.names.role(target),
                    Some(Role::Past(_) | Role::Index(_))
                ) {
                    updates.insert(renamed.get(&target).copied().unwrap_or(target), value);
                }
            }
        }
        for &target in &keeping.kept {
            let past = self.names.of(arena, Role::Past(target));
            updates.insert(target, values.get(&past).copied().unwrap_or(past));
        }
        let mut updates: Vec<Update> = updates
            .into_iter()
            .map(|(target, value)| Update { target, value })
            .collect();
        updates.sort_by_key(|update| update.target);
        let step = Step {
            updates,
            ..Step::default()
        };

        let mut arguments = arena.find(&step.roots(), Contents::STATE);
        arguments.retain(|it| !present.contains(it) && !renamed.values().any(|name| name == it));
        let positions = arguments
            .iter()
            .zip(0..)
            .map(|(&it, position)| (it, arena.leaf(Op::Argument(position))));
        let positions: ExprMap<Expr> = positions.collect();
        Some(Twin {
            step: step.map(|roots| arena.substitute(roots, &positions)),
            arguments,
        })
    }
}

/// Whether the present's continuous variables say no more about the case than its finite ones do.
fn is_reversible(arena: &Arena, group: &Group, present: &ExprSet) -> bool {
    let positions = (0..group.variables.len()).filter(|&it| present.contains(&group.variables[it]));
    let (finite, continuous): (Vec<usize>, Vec<usize>) =
        positions.partition(|&it| group.is_finite(arena, it));
    let key = |case: &Case| {
        let values = finite_values(arena, &case.entries);
        finite.iter().map(|&it| values[it]).collect::<Vec<_>>()
    };
    let kinds: std::collections::BTreeSet<_> = group.cases.iter().map(key).collect();
    continuous.is_empty() || kinds.len() == group.cases.len()
}
