//! The part of a history that bears on some questions.
//!
//! Variables that no update, weight or draw links to those asked about are independent of them, at
//! every moment and given any readings. Among many objects that is nearly all of the state.

use batc_passes::StepId;
use batc_theory::{Arena, Contents, Expr, Step};
use indexmap::IndexSet;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Engine;

/// What two expressions can share. Noise is fresh in each step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Link {
    State(Expr),
    Noise(StepId, Expr),
}

impl Engine {
    /// Cuts `steps` down to what is linked to `roots`. They lose their checks, and their evidence is
    /// no longer the history's.
    pub(super) fn keep_related(&mut self, steps: &mut [StepId], roots: &[Expr]) {
        let distinct: IndexSet<StepId> = steps.iter().copied().collect();
        let related = self.related(&distinct, roots);
        let mut parts = Vec::new();
        for &id in &distinct {
            let (arena, mut step) = (&self.theory.arena, self.steps.get(id).clone());
            let is_related = |it: Expr| links(arena, id, &[it]).any(|it| related.contains(&it));
            step.updates.retain(|it| is_related(it.target));
            step.log_weights.retain(|&it| is_related(it));
            step.forgotten.retain(|&it| is_related(it));
            parts.push(self.steps.add(Step {
                fault: Expr::ZERO,
                ..step
            }));
        }
        for step in steps {
            *step = distinct.get_index_of(step).map_or(*step, |it| parts[it]);
        }
    }

    fn related(&self, steps: &IndexSet<StepId>, roots: &[Expr]) -> FxHashSet<Link> {
        let (arena, mut neighbours) = (&self.theory.arena, FxHashMap::<Link, Vec<Link>>::default());
        for &id in steps {
            let step = self.steps.get(id);
            let updates = step.updates.iter().map(|it| [it.target, it.value]);
            for exprs in updates.chain(step.log_weights.iter().map(|&it| [it; 2])) {
                for pair in Vec::from_iter(links(arena, id, &exprs)).windows(2) {
                    neighbours.entry(pair[0]).or_default().push(pair[1]);
                    neighbours.entry(pair[1]).or_default().push(pair[0]);
                }
            }
        }
        let asked = arena.find(roots, Contents::STATE).into_iter();
        let (mut pending, mut related) =
            (Vec::from_iter(asked.map(Link::State)), FxHashSet::default());
        while let Some(link) = pending.pop() {
            related.insert(link);
            pending.extend(neighbours.remove(&link).into_iter().flatten());
        }
        related
    }
}

fn links(arena: &Arena, step: StepId, exprs: &[Expr]) -> impl Iterator<Item = Link> + use<> {
    let states = arena.find(exprs, Contents::STATE).into_iter();
    let noises = arena.find(exprs, Contents::NOISE).into_iter();
    states
        .map(Link::State)
        .chain(noises.map(move |it| Link::Noise(step, it)))
}
