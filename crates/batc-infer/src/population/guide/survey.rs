//! Takes a few samples along a course to sketch each stage where the belief is likely to be.
//!
//! No answer comes from these samples, so they need only be near the belief and stay varied. They
//! take a reading in part where all of it would collapse them, and are shaken apart after each
//! resampling.

use std::sync::Arc;

use batc_jit::Memory;
use batc_passes::{LOG_WEIGHT, NoiseScale, Spread};
use rand::Rng;

use super::advice::Defence;
use super::sketch::{Outcome, Record, Sketch};
use super::{Course, Escort, Guide};
use crate::population::Pass;
use crate::population::bridge::affordable_rise;
use crate::population::particles::Particles;
use crate::statistics::{add_scaled, mean, multiply, variance};

/// Weights that leave less than this share effective are softened.
const SOFTENED_BELOW: f64 = 0.2;
/// The share of each sample's variance that a shake replaces.
const SHAKEN: f64 = 0.2;
/// Over the samples, the share of it that a resampling loses by chance, which a shake puts back.
const DRIFT: f64 = 4.0;
/// A hard constraint stands as a reading with this share of the variance of the misses.
const SOFTNESS: f64 = 0.25;

struct Survey<'c> {
    course: &'c Course<'c>,
    particles: Particles,
    escort: Escort,
}

/// `None` if the samples die on the way.
pub fn sketches(course: &Course, guide: &Arc<Guide>, start: Particles) -> Option<Vec<Sketch>> {
    let mut particles = start;
    let mut survey = Survey {
        escort: Escort::new(guide, &mut particles, Defence::Off).ok()?,
        course,
        particles,
    };
    let stages = course.passes.iter().zip(&guide.stages);
    stages
        .map(|(&pass, advice)| Sketch::of(survey.record(pass, &advice.columns)?))
        .collect()
}

impl Survey<'_> {
    /// Runs a stage. `columns` hold the state before it.
    fn record(&mut self, pass: Pass, columns: &[u32]) -> Option<Record> {
        if self.particles.ledger.due.is_some() {
            self.resample(columns)?;
        }
        self.escort.move_on(&mut self.particles);
        let (program, plan) = (self.course.program, &pass.stage.plan);
        let (particles, escort) = (&mut self.particles, &mut self.escort);
        let copy = |&column: &u32| particles.memory.column(column).to_vec();
        let mut variables = Vec::from_iter(columns.iter().map(copy));
        let noise = escort.draw(particles, pass);
        let weights_before = particles.memory.column(LOG_WEIGHT).to_vec();
        particles.memory.column_mut(LOG_WEIGHT).fill(0.0);
        escort.run(program, particles, pass, &noise).ok()?;
        variables.extend(noise.iter().map(|it| it.to_vec()));
        let twin = pass.stage.twin(program.arena, NoiseScale::Normal).ok()?;
        let is_dead = |it: &f64| *it == f64::NEG_INFINITY;
        let missed = twin
            .distance_column
            .filter(|_| particles.memory.column(LOG_WEIGHT).iter().any(is_dead));
        if let Some(column) = missed {
            soften_constraints(&mut particles.memory, column);
        }
        let homes = columns.iter().copied().chain(twin.noise_columns.clone());
        let is_weighed = |(_, column): &(usize, u32)| twin.weighed_columns.contains(column);
        let outcome = |column: &u32| Outcome {
            values: particles.memory.column(*column).to_vec(),
            former: columns.iter().position(|it| it == column),
        };
        let mut record = Record {
            variables,
            outcomes: plan.columns.iter().map(outcome).collect(),
            log_weights: Vec::new(),
            is_softened: missed.is_some(),
            weighed: Vec::from_iter(homes.enumerate().filter(is_weighed).map(|it| it.0)),
        };
        if plan.weight == Spread::Varying {
            record.log_weights = particles.memory.column(LOG_WEIGHT).to_vec();
        }
        let log_weights = particles.memory.column_mut(LOG_WEIGHT);
        add_scaled(log_weights, 1.0, &weights_before);
        if plan.weight == Spread::Varying {
            escort.look_ahead(particles, &plan.columns).ok()?;
        }
        Some(record)
    }

    fn resample(&mut self, columns: &[u32]) -> Option<()> {
        let particles = &mut self.particles;
        if particles.ledger.effective < SOFTENED_BELOW * particles.samples() as f64 {
            let log_weights = particles.memory.column_mut(LOG_WEIGHT);
            let power = affordable_rise(log_weights, 1.0);
            multiply(log_weights, power);
            particles.weigh(columns).ok()?;
        }
        particles.resample(columns);
        shake(particles, columns);
        self.escort.start_afresh(particles);
        Some(())
    }
}

/// Gives the samples that miss a hard constraint a weight that falls with their distance from it.
fn soften_constraints(memory: &mut Memory, distance_column: u32) {
    let distances = memory.column(distance_column).to_vec();
    let log_weights = memory.column_mut(LOG_WEIGHT);
    let living = log_weights.iter().copied().filter(|it| it.is_finite());

    let (edge, spread) = (
        living.reduce(f64::min).unwrap_or(0.0),
        SOFTNESS * variance(&distances),
    );
    for (log_weight, distance) in log_weights.iter_mut().zip(distances) {
        if *log_weight == f64::NEG_INFINITY && distance > 0.0 && spread > 0.0 {
            *log_weight = edge - 0.5 * distance * distance / spread;
        }
    }
}

/// Adds the difference between two other samples to each, and keeps their means and covariances.
/// Counts, truth values and symbols stay as they are.
fn shake(particles: &mut Particles, columns: &[u32]) {
    let (samples, mut rng) = (particles.samples(), particles.generator());
    let pair = |_| [(); 2].map(|()| rng.random_range(..samples));
    let pairs = Vec::from_iter((0..samples).map(pair));
    let (kept, added) = (
        (1.0 - SHAKEN).sqrt(),
        ((SHAKEN + DRIFT / samples as f64) / 2.0).sqrt(),
    );
    for &column in columns {
        let before = particles.memory.column(column).to_vec();
        if before.iter().all(|&it| it as i64 as f64 == it) {
            continue;
        }
        let mean = mean(&before);
        for (value, &[a, b]) in particles.memory.column_mut(column).iter_mut().zip(&pairs) {
            *value = mean + kept * (*value - mean) + added * (before[a] - before[b]);
        }
    }
}
