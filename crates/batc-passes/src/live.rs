//! Regression of relevance: working back from the queries and the weights, it keeps only the
//! updates, and so the draws, that can matter.

use batc_theory::{Arena, Contents, Expr, Step};

use crate::sets::Sets;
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
    sets: Sets,
    transitions: Transitions<Pruned>,
}

impl Liveness {
    /// The state variables that `roots` read.
    pub fn read_by(&mut self, arena: &Arena, roots: &[Expr]) -> Live {
        let read = arena.find(roots, Contents::STATE);
        Live(self.sets.changed(Sets::NOTHING, &[], &read))
    }

    pub fn union(&mut self, first: Live, second: Live) -> Live {
        Live(self.sets.union(first.0, second.0))
    }

    pub fn variables(&self, live: Live) -> Vec<Expr> {
        self.sets.members(live.0)
    }

    #[inline]
    pub fn prune(&mut self, arena: &Arena, steps: &mut Steps, step: StepId, after: Live) -> Pruned {
        let known = self.transitions.get(after.0, step);
        known.unwrap_or_else(|| self.prune_afresh(arena, steps, step, after))
    }

    fn prune_afresh(&mut self, arena: &Arena, steps: &mut Steps, id: StepId, live: Live) -> Pruned {
        let is_live = |variable: Expr| self.sets.contains(live.0, variable);
        let mut step: Step = steps.get(id).clone();
        step.updates.retain(|update| is_live(update.target));
        let read = arena.find(&step.roots(), Contents::STATE);
        let mut overwritten = Vec::new();
        if !self.transitions.should_settle(id) {
            overwritten.extend(step.updates.iter().map(|update| update.target));
            step.forgotten
                .extend(read.iter().filter(|&&it| !is_live(it)));
        }
        let pruned = Pruned {
            step: steps.add(step),
            live_before: Live(self.sets.changed(live.0, &overwritten, &read)),
        };
        self.transitions.insert(live.0, id, pruned);
        pruned
    }
}
