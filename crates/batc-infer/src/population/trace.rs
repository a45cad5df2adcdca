//! A filter that remembers each sample's noise since an anchor, so that it can move the samples.

use std::sync::Arc;

use batc_jit::{Memory, update};
use batc_passes::{LOG_WEIGHT, NoiseScale, Spread};
use serde::{Deserialize, Serialize};

use super::agenda::Agenda;
use super::journal::Journal;
use super::moves::{MANY_DRAWS, Strides};
use super::particles::Particles;
use super::snapshot::{Saved, Snapshot};
use super::{Pass, Program};
use crate::error::Failure;
use crate::statistics::{Values, add_scaled};

/// A trace of a window ends this many stages after the last collapse, or at this length.
const CALM_STAGES: usize = 16;
const LONGEST_WINDOW: usize = 96;

/// Samples at the anchor reach about this many standard deviations from their mean.
const REACH_OF_AN_ANCHOR: f64 = 2.0;
/// Beside other noise a move may not mend worn constants, so it waits this many resamplings.
const REST: u32 = 6;

#[derive(Clone, Serialize, Deserialize)]
pub struct Trace {
    pub anchor: Arc<Snapshot>,
    /// Each sample's state at the anchor.
    pub ancestors: Vec<Saved>,
    /// For each source of noise since the anchor, each sample's standard normal value.
    pub noise: Vec<Values>,
    pub scores: Scores,
    /// The number of stages run since the anchor.
    pub length: usize,
    last_collapse: usize,
    /// The number of a reading to temper even if new noise gets past it, which would be luck.
    pub culprit: Option<u32>,
    /// The first source of noise in the latest run of them that no reading interrupts.
    pub first_recent: usize,
    has_just_weighed: bool,
    /// The number of sources in the first such run, once it has ended.
    pub earliest: Option<usize>,
    /// The count of resamplings at which constants may next be moved.
    next_move: u32,
    pub strides: Strides,

    /// How far beyond their reach the samples at the anchor have been pulled.
    excess: f64,
    /// The likely bias of its bridges, in standard deviations, until someone takes it.
    pub bias: f64,
    /// The most standard deviations that a bridge has moved the state, likewise.
    pub shift: Option<f64>,
}

/// How well each sample fits the readings since the anchor.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scores {
    /// The log likelihood of all stages but the last.
    pub earlier: Values,
    /// The log likelihood of the last stage.
    pub latest: Values,
    /// How far the last stage is from giving it any weight. It is 0 just where it does.
    pub distance: Values,
}

/// What is needed to mend one stage.
pub struct Scene<'s, 'p> {
    pub program: Program<'p>,
    pub particles: &'s mut Particles,
    /// From the anchor to that stage.
    pub path: &'s [Pass<'p>],
    /// The columns that hold the state after it.
    pub columns: &'s [u32],
}

impl Trace {
    /// `particles` have just been restored to `anchor`.
    pub fn new(anchor: Arc<Snapshot>, particles: &Particles) -> Self {
        let zeros = Values::zeroed(particles.samples());
        Self {
            ancestors: anchor.columns.clone(),
            anchor,
            noise: Vec::new(),
            scores: Scores {
                earlier: zeros.clone(),
                latest: zeros.clone(),
                distance: zeros,
            },
            length: 0,
            last_collapse: 0,
            culprit: None,
            first_recent: 0,
            has_just_weighed: false,
            earliest: None,
            next_move: 0,
            strides: Strides::UNTUNED,

            excess: 0.0,
            bias: 0.0,
            shift: None,
        }
    }

    /// Whether a few draws all came before the readings, so that moves keep up with any of those.
    pub fn is_simple(&self) -> bool {
        self.earliest.is_none() && self.noise.len() <= MANY_DRAWS
    }

    pub fn is_spent(&self) -> bool {
        self.is_pinned() || self.length >= LONGEST_WINDOW.min(self.last_collapse + CALM_STAGES)
    }

    /// Where the readings call for a state at the anchor that only outliers had, the window is too
    /// short. This is the lag that has come of it since the last call.
    pub fn lag_at_the_anchor(&mut self) -> f64 {
        let shift = Saved::shift(&self.anchor.columns, &self.ancestors);
        let excess = (shift - REACH_OF_AN_ANCHOR).clamp(self.excess, 2.0);
        excess - std::mem::replace(&mut self.excess, excess)
    }

    /// Runs more of the journal's stages.
    pub fn extend<'p>(
        &mut self,
        program: Program<'p>,
        particles: &mut Particles,
        journal: &'p Journal,
        agenda: &mut Agenda,
        passes: impl Iterator<Item = Pass<'p>>,
    ) -> Result<(), Failure> {
        for pass in passes {
            if particles.ledger.due.is_some() {
                self.resample(particles, &[]);
            }
            let weights_before = self.run(program, particles, pass)?;
            let Some(weights_before) = weights_before else {
                continue;
            };
            let columns = &pass.stage.plan.columns;
            let reading = particles.ledger.readings;
            let has_collapsed = match particles.weigh(columns) {
                Err(Failure::NoSurvivor) => true,
                other => other.map(|()| agenda.decide(reading, particles.has_collapsed()))?,
            };

            let has_collapsed = has_collapsed || self.culprit == Some(reading);
            if !has_collapsed && !self.wants_a_move(particles, columns) {
                continue;
            }
            let path = &journal.passes(program)[..self.length];
            let scene = &mut Scene {
                program,
                particles,
                path,
                columns,
            };
            if has_collapsed {
                scene
                    .particles
                    .memory
                    .column_mut(LOG_WEIGHT)
                    .copy_from_slice(&weights_before);
                self.last_collapse = self.length;
                self.temper(scene)?;
            } else {
                self.next_move = scene.particles.ledger.resamplings.saturating_add(REST);
                self.refresh_constants(scene)?;
            }
        }
        Ok(())
    }

    /// Runs one stage on new noise. If it weighs, gives the log weights from before.
    fn run(
        &mut self,
        program: Program,
        particles: &mut Particles,
        pass: Pass,
    ) -> Result<Option<Values>, Failure> {
        let twin = pass.stage.twin(program.arena, NoiseScale::Normal)?;
        if pass.stage.noises > 0 && std::mem::take(&mut self.has_just_weighed) {
            self.first_recent = self.noise.len();
            self.earliest.get_or_insert(self.noise.len());
        }
        self.has_just_weighed |= pass.stage.plan.weight == Spread::Varying;
        for column in twin.noise_columns.clone() {
            let values = particles.memory.normals();
            particles.memory.column_mut(column).copy_from_slice(&values);
            self.noise.push(values);
        }
        self.length += 1;
        if pass.stage.plan.weight != Spread::Varying {
            return particles.run_code(&twin.code, pass).map(|()| None);
        }
        // From 0, so that the stage's own weight can be read off. A dead sample stays dead.
        let before = Values::from(particles.memory.column(LOG_WEIGHT));
        update(particles.memory.column_mut(LOG_WEIGHT), [], |log, []| {
            if log.is_finite() { 0.0 } else { log }
        });
        particles.run_code(&twin.code, pass)?;
        self.scores.settle();
        self.scores
            .read_latest(&particles.memory, twin.distance_column);
        add_scaled(particles.memory.column_mut(LOG_WEIGHT), 1.0, &before);
        Ok(Some(before))
    }

    fn wants_a_move(&self, particles: &Particles, columns: &[u32]) -> bool {
        let is_rested = self.earliest.is_none() || particles.ledger.resamplings >= self.next_move;
        is_rested && particles.is_worn(columns)
    }

    pub fn resample(&mut self, particles: &mut Particles, columns: &[u32]) {
        particles.resample(columns);
        let Scores {
            earlier,
            latest,
            distance,
        } = &mut self.scores;
        let ancestors = self.ancestors.iter_mut().map(|it| &mut it.values);
        let mut spare = Values::zeroed(particles.samples());
        for values in ancestors
            .chain(&mut self.noise)
            .chain([earlier, latest, distance])
        {
            particles.memory.inherit(values, &mut spare);
            std::mem::swap(values, &mut spare);
        }
    }
}

impl Scores {
    /// Counts the last stage among the earlier ones.
    fn settle(&mut self) {
        add_scaled(&mut self.earlier, 1.0, &self.latest);
    }

    /// Takes the scores of a stage that started from weights of 0.
    pub fn read_latest(&mut self, memory: &Memory, distance_column: Option<u32>) {
        self.latest.copy_from_slice(memory.column(LOG_WEIGHT));
        match distance_column {
            Some(column) => self.distance.copy_from_slice(memory.column(column)),
            None => self.distance.fill(0.0),
        }
        update(
            &mut self.distance,
            [&self.latest],
            |distance, [log]| match distance {
                _ if log > f64::NEG_INFINITY => 0.0,
                _ if distance > 0.0 => distance,
                // It sits on the edge, or nothing says which way to go.
                _ => 1.0,
            },
        );
    }
}
