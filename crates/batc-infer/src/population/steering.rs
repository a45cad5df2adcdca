//! Runs an island on noise that is partly chosen for it.
//!
//! Such noise may lead where the belief never goes, so a fault only rules its sample out.

use std::sync::Arc;

use batc_passes::{LOG_WEIGHT, NoiseScale, Spread};

use super::particles::Particles;
use super::{Pass, Program};
use crate::error::Failure;

/// One source of noise on a journey.
#[derive(Clone, Copy, Debug)]
pub struct Pin {
    /// How many stages that draw come before its own.
    pub stage: usize,
    /// Its place among that stage's sources.
    pub source: usize,
}

#[derive(Clone)]
pub struct Steering {
    noise: Noise,
    /// How many stages that draw it has run.
    stages: usize,
}

#[derive(Clone)]
enum Noise {
    /// The pins' standard normal values: a point that all samples share, or one for each.
    Pinned { pins: Arc<[Pin]>, points: Vec<f64> },
    /// It is multiplied by this, and the log weights divided by its square.
    Heated(f64),
}

impl Steering {
    pub fn pinned(pins: &Arc<[Pin]>, points: Vec<f64>) -> Self {
        let pins = Arc::clone(pins);
        Self {
            noise: Noise::Pinned { pins, points },
            stages: 0,
        }
    }

    /// Its belief is about `stretch` times as wide as the true one.
    pub fn heated(stretch: f64) -> Self {
        Self {
            noise: Noise::Heated(stretch),
            stages: 0,
        }
    }

    /// Only samples that share their point compete with each other.
    pub(super) fn resamples(&self) -> bool {
        match &self.noise {
            Noise::Pinned { pins, points } => points.len() == pins.len(),
            Noise::Heated(_) => true,
        }
    }

    pub(super) fn advance(
        &mut self,
        program: Program,
        particles: &mut Particles,
        pass: Pass,
    ) -> Result<(), Failure> {
        let resamples = self.resamples();
        if resamples && particles.ledger.due.is_some() {
            particles.resample(&[]);
        }
        self.run(program, particles, pass)?;
        if resamples && pass.stage.plan.weight == Spread::Varying {
            particles.weigh_explorers(&pass.stage.plan.columns)?;
        }
        Ok(())
    }

    /// Runs one stage, and leaves the weights unsummed.
    pub(super) fn run(
        &mut self,
        program: Program,
        particles: &mut Particles,
        pass: Pass,
    ) -> Result<(), Failure> {
        let mut code = &pass.stage.code;
        if pass.stage.noises > 0 {
            if self.steers_next_stage() {
                let twin = pass.stage.twin(program.arena, NoiseScale::Normal)?;
                for (source, column) in twin.noise_columns.clone().enumerate() {
                    let mut values = particles.memory.normals();
                    self.steer(source, &mut values);
                    particles.memory.column_mut(column).copy_from_slice(&values);
                }
                code = &twin.code;
            }
            self.stages += 1;
        }
        match self.noise {
            Noise::Heated(stretch) if pass.stage.plan.weight == Spread::Varying => {
                scale_log_weights(particles, stretch * stretch);
                particles.explore(code, pass);
                scale_log_weights(particles, 1.0 / (stretch * stretch));
            }
            _ => particles.explore(code, pass),
        }
        Ok(())
    }

    fn steers_next_stage(&self) -> bool {
        match &self.noise {
            Noise::Pinned { pins, .. } => pins.iter().any(|it| it.stage == self.stages),
            Noise::Heated(_) => true,
        }
    }

    fn steer(&self, source: usize, normals: &mut [f64]) {
        match &self.noise {
            Noise::Pinned { pins, points } => {
                let is_here = |pin: &Pin| (pin.stage, pin.source) == (self.stages, source);
                if let Some(axis) = pins.iter().position(is_here) {
                    let points = points.chunks(pins.len()).cycle();
                    (normals.iter_mut().zip(points)).for_each(|(it, point)| *it = point[axis]);
                }
            }
            Noise::Heated(stretch) => normals.iter_mut().for_each(|it| *it *= stretch),
        }
    }
}

fn scale_log_weights(particles: &mut Particles, factor: f64) {
    let logs = particles.memory.column_mut(LOG_WEIGHT).iter_mut();
    logs.for_each(|it| *it *= factor);
}
