//! Regression of relevance: working back from the queries and the weights, it keeps only the
//! updates, and so the draws, that can matter.

use std::collections::BTreeSet;

use batc_theory::{Arena, Contents, Expr, Step};
use indexmap::IndexSet;

use crate::{StepId, Steps, Transitions};

/// A set of state variables that something later reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Live(u32);

/// A step cut down to what is live after it.
#[derive(Clone, Copy, Debug)]
pub struct Pruned {
    pub step: StepId,
    pub live_before: Live,
}

#[derive(Clone, Debug, Default)]
pub struct Liveness {
    sets: IndexSet<BTreeSet<Expr>>,
    transitions: Transitions<Pruned>,
}

impl Liveness {
    /// The state variables that `roots` read.
    pub fn read_by(&mut self, arena: &Arena, roots: &[Expr]) -> Live {
        self.intern(arena.find(roots, Contents::STATE).into_iter().collect())
    }

    pub fn union(&mut self, first: Live, second: Live) -> Live {
        self.intern(self.variables(first) | self.variables(second))
    }

    pub fn variables(&self, live: Live) -> &BTreeSet<Expr> {
        &self.sets[live.0 as usize]
    }

    #[inline]
    pub fn prune(&mut self, arena: &Arena, steps: &mut Steps, step: StepId, after: Live) -> Pruned {
        let known = self.transitions.get(after.0, step);
        known.unwrap_or_else(|| self.prune_afresh(arena, steps, step, after))
    }

    fn prune_afresh(&mut self, arena: &Arena, steps: &mut Steps, id: StepId, live: Live) -> Pruned {
        let after = self.variables(live);
        let mut step: Step = steps.get(id).clone();
        step.updates.retain(|update| after.contains(&update.target));
        let read = arena.find(&step.roots(), Contents::STATE);
        let mut before = after.clone();
        if !self.transitions.should_settle(id) {
            for update in &step.updates {
                before.remove(&update.target);
            }
            step.forgotten
                .extend(read.iter().filter(|it| !after.contains(it)));
        }
        before.extend(read);
        let pruned = Pruned {
            step: steps.add(step),
            live_before: self.intern(before),
        };
        self.transitions.insert(live.0, id, pruned);
        pruned
    }

    fn intern(&mut self, set: BTreeSet<Expr>) -> Live {
        Live(self.sets.insert_full(set).0 as u32)
    }
}
