//! Takes an island along a guide's course.
//!
//! On the way each sample competes by its log weight plus its *promise*, which is the outlook from
//! its state, so resampling keeps those that later readings will favour. An heir's weight makes up
//! for that. Whatever the guide is, the weights at the end are right.

use std::sync::Arc;

use batc_jit::update;
use batc_passes::{LOG_WEIGHT, NoiseScale, Spread};

use super::Guide;
use super::advice::{Advice, Defence, ONE_DEFENDS_IN, Room};
use crate::error::Failure;
use crate::population::particles::Particles;
use crate::population::{Pass, Program};
use crate::statistics::{Values, add_as_logs, add_scaled, multiply};

/// A promise is taken out of the evidence again, so one beyond this would cost it digits.
const GREATEST_PROMISE: f64 = 1e9;

#[derive(Clone)]
pub struct Escort {
    guide: Arc<Guide>,
    /// How many stages it has run.
    position: usize,
    /// As of the last look ahead, and without the promises.
    log_weights: Values,
    promise: Values,
    /// Whether the column of log weights holds the sum of those two.
    is_competing: bool,
    defence: Defence,
    room: Room,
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
            log_weights: Values::zeroed(particles.samples()),
            promise: Values::zeroed(particles.samples()),
            is_competing: false,
            defence,
            room: Room::default(),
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
        self.move_on(particles);
        let noise = self.draw(particles, pass);
        self.run(program, particles, pass, &noise)?;
        // A reading knows better than its sketch, so the samples are not thinned just before it.
        if pass.stage.plan.weight == Spread::Varying || self.has_arrived() {
            self.look_ahead(particles, &pass.stage.plan.columns)?;
        }
        Ok(())
    }

    pub(super) fn draw(&mut self, particles: &mut Particles, pass: Pass) -> Vec<Values> {
        let coming = self.guide.stages.get(self.position);
        match coming.filter(|_| pass.stage.noises > 0) {
            Some(advice) => advice.draw(&mut particles.memory, &mut self.room, self.defence),
            None => Vec::new(),
        }
    }

    /// Guided noise may lead where the belief never goes, so a fault only rules its sample out.
    pub(super) fn run(
        &mut self,
        program: Program,
        particles: &mut Particles,
        pass: Pass,
        noise: &[Values],
    ) -> Result<(), Failure> {
        let twin = pass.stage.twin(program.arena, NoiseScale::Normal)?;
        twin.supply(&mut particles.memory, noise);
        particles.explore(&twin.code, pass);
        particles.ledger.is_refreshed |= !noise.is_empty();
        particles.extra_cost += cost_of_advice(pass);
        self.position += 1;
        Ok(())
    }

    /// Brings the promises up to date, and takes stock of the weights with them added. `columns`
    /// hold the state.
    pub(super) fn look_ahead(
        &mut self,
        particles: &mut Particles,
        columns: &[u32],
    ) -> Result<(), Failure> {
        add_scaled(
            &mut self.log_weights,
            1.0,
            particles.memory.column(LOG_WEIGHT),
        );
        self.renew_promise(particles);
        self.compete(particles);
        particles.weigh_explorers(columns)
    }

    /// Looks ahead, unless it has since the last stage.
    pub fn catch_up(&mut self, particles: &mut Particles) -> Result<(), Failure> {
        match self.coming().filter(|_| !self.is_competing) {
            Some(advice) => self.look_ahead(particles, &Arc::clone(&advice.columns)),
            None => Ok(()),
        }
    }

    /// Clears the column of log weights, so that it gathers only what the coming stages add.
    pub(super) fn move_on(&mut self, particles: &mut Particles) {
        if std::mem::take(&mut self.is_competing) {
            particles.memory.column_mut(LOG_WEIGHT).fill(0.0);
        }
    }

    /// For samples that have been resampled by other means.
    pub(super) fn start_afresh(&mut self, particles: &Particles) {
        self.renew_promise(particles);
        update(&mut self.log_weights, [&self.promise], |_, [it]| -it);
    }

    fn renew_promise(&mut self, particles: &Particles) {
        let Some(advice) = self.guide.stages.get(self.position) else {
            return self.promise.fill(0.0);
        };
        advice.promise(&particles.memory, &mut self.room, &mut self.promise);
        update(&mut self.promise, [], |it, []| {
            it.clamp(-GREATEST_PROMISE, GREATEST_PROMISE)
        });
    }

    fn compete(&mut self, particles: &mut Particles) {
        let column = particles.memory.column_mut(LOG_WEIGHT);
        update(
            column,
            [&self.log_weights, &self.promise],
            |_, [own, promise]| own + promise,
        );
        self.is_competing = true;
    }

    /// Some of the heirs go by the weights alone, in case the outlook is wrong.
    fn resample(&mut self, particles: &mut Particles) {
        let memory = &mut particles.memory;
        let guided = memory.weigh(LOG_WEIGHT);
        update(&mut self.log_weights, [], |log, []| {
            if log.is_finite() {
                log
            } else {
                f64::NEG_INFINITY
            }
        });
        memory
            .column_mut(LOG_WEIGHT)
            .copy_from_slice(&self.log_weights);
        let plain = memory.weigh(LOG_WEIGHT);
        let least = guided.top - plain.top + (guided.sum / plain.sum / ONE_DEFENDS_IN as f64).ln();
        add_as_logs(&mut self.promise, &vec![least; memory.samples()]);
        self.compete(particles);
        particles.resample(&[]);
        particles
            .memory
            .inherit(&self.promise, &mut self.log_weights);
        multiply(&mut self.log_weights, -1.0);
    }
}

/// The nanoseconds that a guide adds to a stage, for each sample.
pub fn cost_of_advice(pass: Pass) -> f64 {
    let variables = pass.stage.plan.columns.len() + pass.stage.noises;
    0.02 * (variables * (variables + 40)) as f64
}
