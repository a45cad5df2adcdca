//! Takes an island along a guide's course.
//!
//! On the way each sample's log weight includes its *promise*, which is the outlook from its
//! state, so resampling keeps those that later readings will favour. The last stage takes the
//! promise out again. Whatever the guide is, the weights are then right.

use std::sync::Arc;

use batc_passes::{LOG_WEIGHT, NoiseScale, Spread};
use batc_theory::special::log_sum;

use super::Guide;
use super::advice::{Advice, Defence, ONE_DEFENDS_IN};
use crate::error::Failure;
use crate::population::particles::Particles;
use crate::population::{Pass, Program};
use crate::statistics::add_scaled;

#[derive(Clone)]
pub struct Escort {
    guide: Arc<Guide>,
    /// How many stages it has run.
    position: usize,
    promise: Vec<f64>,
    defence: Defence,
}

impl Escort {
    /// `particles` are at the start of the course.
    pub fn new(
        guide: &Arc<Guide>,
        particles: &mut Particles,
        defence: Defence,
    ) -> Result<Self, Failure> {
        let mut escort = Self {
            guide: Arc::clone(guide),
            position: 0,
            promise: vec![0.0; particles.samples()],
            defence,
        };
        let columns = guide.stages.first().map_or(&[][..], |it| &it.columns);
        escort.look_ahead(particles, columns)?;
        Ok(escort)
    }

    pub fn has_arrived(&self) -> bool {
        self.coming().is_none()
    }

    /// The advice for the next stage.
    pub(super) fn coming(&self) -> Option<&Advice> {
        self.guide.stages.get(self.position)
    }

    /// One stage of a guided filter.
    pub fn advance(
        &mut self,
        program: Program,
        particles: &mut Particles,
        pass: Pass,
    ) -> Result<(), Failure> {
        if particles.ledger.due.is_some() {
            self.resample(particles);
        }
        let noise = self.draw(particles, pass);
        self.run(program, particles, pass, &noise)?;
        // A reading knows better than its sketch, so the samples are not thinned just before it.
        if pass.stage.plan.weight == Spread::Varying || self.has_arrived() {
            self.look_ahead(particles, &pass.stage.plan.columns)?;
        }
        Ok(())
    }

    pub(super) fn draw(&self, particles: &mut Particles, pass: Pass) -> Vec<Vec<f64>> {
        match self.coming().filter(|_| pass.stage.noises > 0) {
            Some(advice) => advice.draw(&mut particles.memory, self.defence),
            None => Vec::new(),
        }
    }

    /// Guided noise may lead where the belief never goes, so a fault only rules its sample out.
    pub(super) fn run(
        &mut self,
        program: Program,
        particles: &mut Particles,
        pass: Pass,
        noise: &[Vec<f64>],
    ) -> Result<(), Failure> {
        let twin = pass.stage.twin(program.arena, NoiseScale::Normal)?;
        twin.supply(&mut particles.memory, noise);
        particles.explore(&twin.code, pass);
        particles.ledger.is_refreshed |= !noise.is_empty();
        particles.extra_cost += cost_of_advice(pass);
        self.position += 1;
        Ok(())
    }

    /// Brings the promises up to date, and takes stock of the weights. `columns` hold the state.
    pub(super) fn look_ahead(
        &mut self,
        particles: &mut Particles,
        columns: &[u32],
    ) -> Result<(), Failure> {
        let promise = self.promise_now(particles);
        self.replace_promise(particles, promise);
        particles.weigh_explorers(columns)
    }

    /// Forgets the weights, for samples that stand as they are.
    pub(super) fn start_afresh(&mut self, particles: &Particles) {
        self.promise = self.promise_now(particles);
    }

    fn promise_now(&self, particles: &Particles) -> Vec<f64> {
        match self.coming() {
            Some(advice) => advice.promise(&particles.memory),
            None => vec![0.0; particles.samples()],
        }
    }

    fn replace_promise(&mut self, particles: &mut Particles, promise: Vec<f64>) {
        let log_weights = particles.memory.column_mut(LOG_WEIGHT);
        add_scaled(log_weights, -1.0, &self.promise);
        add_scaled(log_weights, 1.0, &promise);
        self.promise = promise;
    }

    /// Some of the heirs go by the weights alone, in case the outlook is wrong.
    fn resample(&mut self, particles: &mut Particles) {
        let memory = &mut particles.memory;
        let guided = memory.weigh(LOG_WEIGHT);
        let log_weights = memory.column_mut(LOG_WEIGHT);
        for (log_weight, promise) in log_weights.iter_mut().zip(&mut self.promise) {
            *promise = if log_weight.is_finite() {
                *promise
            } else {
                0.0
            };
            *log_weight -= *promise;
        }
        let plain = memory.weigh(LOG_WEIGHT);
        let least = guided.top - plain.top + (guided.sum / plain.sum / ONE_DEFENDS_IN as f64).ln();
        (self.promise.iter_mut()).for_each(|it| *it = log_sum(*it, least));
        add_scaled(memory.column_mut(LOG_WEIGHT), 1.0, &self.promise);
        particles.resample(&[]);
        let parents = particles.memory.parents().iter();
        self.promise = parents.map(|&it| self.promise[it as usize]).collect();
    }
}

/// The nanoseconds that a guide adds to a stage, for each sample.
pub fn cost_of_advice(pass: Pass) -> f64 {
    let variables = pass.stage.plan.columns.len() + pass.stage.noises;
    0.3 * (variables * (variables + 4)) as f64
}
