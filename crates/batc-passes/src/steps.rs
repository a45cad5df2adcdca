//! Steps by number, so that passes over a tape can remember their work.

use batc_syntax::Diagnostic;
use batc_theory::{ShapeId, Step, Theory};
use indexmap::IndexSet;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StepId(u32);

impl StepId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The distinct steps of one theory.
#[derive(Clone, Debug, Default)]
pub struct Steps {
    steps: IndexSet<Step>,
    by_shape: Vec<Option<StepId>>,
    priors: rustc_hash::FxHashMap<usize, Vec<StepId>>,
}

impl Steps {
    pub fn get(&self, id: StepId) -> &Step {
        &self.steps[id.index()]
    }

    pub fn add(&mut self, step: Step) -> StepId {
        StepId(self.steps.insert_full(step).0 as u32)
    }

    /// The step for actions of this shape, lowered on first use.
    #[inline]
    pub fn of_shape(&mut self, theory: &mut Theory, shape: ShapeId) -> Result<StepId, Diagnostic> {
        match self.by_shape.get(shape.index()) {
            Some(&Some(id)) => Ok(id),
            _ => self.lower(theory, shape),
        }
    }

    /// Makes `step` the step for a shape that no action of the theory has.
    pub fn define(&mut self, shape: ShapeId, step: Step) {
        let count = self.by_shape.len().max(shape.index() + 1);
        self.by_shape.resize(count, None);
        self.by_shape[shape.index()] = Some(self.add(step));
    }

    /// The steps of one of the theory's priors.
    pub fn of_prior(
        &mut self,
        theory: &mut Theory,
        number: usize,
    ) -> Result<Vec<StepId>, Diagnostic> {
        if !self.priors.contains_key(&number) {
            let steps = theory
                .prior(number)?
                .into_iter()
                .map(|step| self.add(step))
                .collect();
            self.priors.insert(number, steps);
        }
        Ok(self.priors[&number].clone())
    }

    fn lower(&mut self, theory: &mut Theory, shape: ShapeId) -> Result<StepId, Diagnostic> {
        let id = self.add(theory.step(shape)?);
        self.by_shape.resize(theory.shape_count(), None);
        self.by_shape[shape.index()] = Some(id);
        Ok(id)
    }
}
