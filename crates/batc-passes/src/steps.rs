//! Steps by number, so that passes over a tape can remember their work.

use std::collections::BTreeSet;

use batc_syntax::Diagnostic;
use batc_theory::{Arena, Entry, Expr, ExprMap, FluentId, Op, ShapeId, Step, Theory};
use indexmap::IndexSet;

use crate::fold::{chancy_fluents, strides};

/// How many steps one shape may have, for different whole-number strides.
const MOST_VARIANTS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct StepId(u32);

impl StepId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The distinct steps of one theory.
#[derive(Clone, Debug, Default)]
pub struct Steps {
    steps: IndexSet<Step>,
    by_shape: Vec<Option<StepId>>,
    /// By shape, once it has been lowered.
    variants: Vec<Variants<StepId>>,
    chancy: Option<BTreeSet<FluentId>>,
    priors: rustc_hash::FxHashMap<usize, Vec<StepId>>,
}

/// A shape's step with constants for its [`strides`], so that a finite belief stays finite.
#[derive(Clone, Debug)]
pub(crate) struct Variants<T> {
    positions: BTreeSet<u32>,
    steps: Vec<(Vec<f64>, T)>,
}

impl<T> Default for Variants<T> {
    fn default() -> Self {
        Self::at(BTreeSet::new())
    }
}

impl<T> Variants<T> {
    pub fn at(positions: BTreeSet<u32>) -> Self {
        Self {
            positions,
            steps: Vec::new(),
        }
    }

    /// The variant for `entry`, if it is to have one. `make` puts constants in place of arguments.
    pub fn of(
        &mut self,
        theory: &mut Theory,
        entry: Entry,
        make: impl FnOnce(&mut Arena, &ExprMap<Expr>) -> T,
    ) -> Option<T>
    where
        T: Copy,
    {
        let Self { positions, steps } = self;
        let values = || positions.iter().map(|&it| entry.arguments[it as usize]);
        if let Some(known) = steps.iter().find(|it| values().eq(it.0.iter().copied())) {
            return Some(known.1);
        }
        if steps.len() == MOST_VARIANTS || values().any(|it| it.fract() != 0.0) {
            return None;
        }
        let (literals, arena) = (theory.literals(entry), &mut theory.arena);
        let constant = |&it: &u32| (arena.leaf(Op::Argument(it)), literals[it as usize]);
        let constants = positions.iter().map(constant).collect();
        let variant = make(arena, &constants);
        steps.push((values().collect(), variant));
        Some(variant)
    }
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
        self.variants.resize_with(count, Variants::default);
        self.by_shape[shape.index()] = Some(self.add(step));
    }

    /// The step for one action. It takes all of the shape's arguments, but may ignore some.
    #[inline]
    pub fn of_entry(&mut self, theory: &mut Theory, entry: Entry) -> Result<StepId, Diagnostic> {
        let general = self.of_shape(theory, entry.shape)?;
        if self.variants[entry.shape.index()].positions.is_empty() {
            return Ok(general);
        }
        Ok(self.variant(theory, entry, general))
    }

    fn variant(&mut self, theory: &mut Theory, entry: Entry, general: StepId) -> StepId {
        let variants = &mut self.variants[entry.shape.index()];
        let variant = variants.of(theory, entry, |arena, constants| {
            let step = self.steps[general.index()].map(|roots| arena.substitute(roots, constants));
            StepId(self.steps.insert_full(step).0 as u32)
        });
        variant.unwrap_or(general)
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
        let chancy = self.chancy.get_or_insert_with(|| chancy_fluents(theory));
        self.variants
            .resize_with(theory.shape_count(), Variants::default);
        self.variants[shape.index()].positions = strides(theory, chancy, &self.steps[id.index()]);
        Ok(id)
    }
}
