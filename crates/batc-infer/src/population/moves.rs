//! Metropolis moves: perturb each sample's noise, replay the stages, and keep it or not.

use std::ops::Range;

use batc_passes::{LOG_WEIGHT, NoiseScale};
use rand::Rng;
use rand_distr::Exp1;
use serde::{Deserialize, Serialize};

use super::bridge::Bridge;
use super::proposal::{Guides, Proposal, Proposed};
use super::snapshot::Saved;
use super::trace::{Scene, Scores, Trace};
use crate::error::Failure;

/// Sweeps stop once a sample keeps about `exp(-FORGOTTEN)` of its correlation with its parent.
const FORGOTTEN: f64 = 2.5;

/// With more draws and stages than this, a bridge ends with this many sweeps for each stage.
pub const MANY_DRAWS: usize = 12;
const MANY_STAGES: usize = 5;
const POLISHING: usize = 4;
/// Over an island's samples, this is the bias that is left, in standard deviations. It was measured
/// on rare sums of 20 to 100 draws.
const BIAS_OF_A_LONG_BRIDGE: f64 = 16.0;

const ACCEPTANCE: f64 = 0.3;
/// Moves of all the noise are given up when their stride is below this share of the recent one.
const FUTILE_STRIDE: f64 = 0.05;
/// The cost of proposing and keeping one number.
const COST_OF_A_NOISE: f64 = 8.0;
const COST_OF_JUDGING: f64 = 25.0;

/// The size of each kind of move, from 0 to 1, as tuned so far.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Strides {
    all: f64,
    recent: f64,
    earliest: f64,
}

impl Strides {
    pub const UNTUNED: Self = Self {
        all: 0.5,
        recent: 0.5,
        earliest: 0.5,
    };
}

/// The noise that a move changes.
struct Block {
    sources: Range<usize>,
    proposal: Proposal,
    stride: f64,
}

impl Trace {
    /// Resamples, and moves the copies apart without changing the belief `target`.
    pub fn rejuvenate(&mut self, scene: &mut Scene, target: Bridge) -> Result<(), Failure> {
        self.resample(scene.particles, scene.columns);
        let (count, strides) = (self.noise.len(), self.strides);
        let mut sweeps = most_sweeps(count);
        // Sharp readings pin old noise so tightly that a move of everything must be tiny.
        if self.first_recent > 0 {
            let recent = self.first_recent..count;
            let most = most_sweeps(recent.len());
            self.strides.recent = self.mix(scene, target, recent, strides.recent, most)?;
            sweeps = if strides.all < FUTILE_STRIDE * self.strides.recent {
                1
            } else {
                sweeps
            };
        }
        self.strides.all = self.mix(scene, target, 0..count, strides.all, sweeps)?;
        Ok(())
    }

    /// Resamples, and moves only the earliest noise, which is where constants come from.
    pub fn refresh_constants(&mut self, scene: &mut Scene) -> Result<(), Failure> {
        self.resample(scene.particles, scene.columns);
        let count = self.earliest.unwrap_or(self.noise.len());
        let target = Bridge::Power(1.0);
        self.strides.earliest = self.mix(
            scene,
            target,
            0..count,
            self.strides.earliest,
            most_sweeps(count),
        )?;
        Ok(())
    }

    /// Moves of many draws fall a little short at each of a bridge's `stages`, and each new fit of
    /// the proposal adds a bias. Further sweeps under one fit take most of both out.
    pub fn polish(&mut self, scene: &mut Scene, stages: usize) -> Result<(), Failure> {
        let count = self.noise.len();
        if count > MANY_DRAWS && stages > MANY_STAGES {
            self.bias += BIAS_OF_A_LONG_BRIDGE / scene.particles.samples() as f64;
            let (target, sweeps) = (Bridge::Power(1.0), POLISHING * stages);
            self.strides.all = self.mix(scene, target, 0..count, self.strides.all, sweeps)?;
        }
        Ok(())
    }

    /// Moves some sources of noise in samples of equal weight, and gives the stride as tuned.
    fn mix(
        &mut self,
        scene: &mut Scene,
        target: Bridge,
        sources: Range<usize>,
        stride: f64,
        sweeps: usize,
    ) -> Result<f64, Failure> {
        if sources.is_empty() {
            return Ok(stride);
        }
        let mut state = Saved::all(&scene.particles.memory, scene.columns);
        let latest = &self.scores.latest;
        let only_constrains = latest.iter().all(|&it| it == latest[0]);
        let guides = match target {
            Bridge::Within(_) => Guides::OtherHalf,
            Bridge::Power(_) if only_constrains => Guides::OtherHalf,

            Bridge::Power(_) => Guides::All,
        };
        let proposal = Proposal::fit(&self.noise[sources.clone()], guides);
        let mut block = Block {
            sources,
            proposal,
            stride,
        };
        let mut travelled = 0.0;
        for _ in 0..sweeps {
            travelled += self.sweep(scene, target, &mut block, &mut state)?;
            if travelled >= FORGOTTEN {
                break;
            }
        }
        Saved::restore_all(&state, &mut scene.particles.memory);
        scene.particles.memory.column_mut(LOG_WEIGHT).fill(0.0);
        Ok(block.stride)
    }

    /// Offers every sample one move, and gives the mean correlation that a sample lost.
    fn sweep(
        &mut self,
        scene: &mut Scene,
        target: Bridge,
        block: &mut Block,
        state: &mut [Saved],
    ) -> Result<f64, Failure> {
        let rng = &mut scene.particles.generator();
        let (before, after) = (
            &self.noise[..block.sources.start],
            &self.noise[block.sources.end..],
        );
        let moved = &self.noise[block.sources.clone()];
        let proposed =
            block
                .proposal
                .propose(moved, block.stride, rng, &mut scene.particles.memory);
        scene.particles.extra_cost += COST_OF_JUDGING + COST_OF_A_NOISE * moved.len() as f64;
        let scores = self.replay(scene, before.iter().chain(&proposed.noise).chain(after))?;
        let accepted = self.judge(target, &proposed, &scores, rng);
        let keep = |old: &mut [f64], new: &[f64]| accepted.iter().for_each(|&it| old[it] = new[it]);
        for Saved { column, values } in state {
            keep(values, scene.particles.memory.column(*column));
        }
        self.noise[block.sources.clone()]
            .iter_mut()
            .zip(&proposed.noise)
            .for_each(|(old, new)| keep(old, new));
        block
            .proposal
            .whitened
            .iter_mut()
            .zip(&proposed.whitened)
            .for_each(|(old, new)| keep(old, new));
        keep(&mut self.scores.earlier, &scores.earlier);
        keep(&mut self.scores.latest, &scores.latest);
        keep(&mut self.scores.distance, &scores.distance);

        let samples = scene.particles.samples() as f64;
        let surplus = accepted.len() as f64 / samples - ACCEPTANCE;
        block.stride = (block.stride * (3.0 * surplus).exp()).clamp(1e-12, 1.0);
        Ok(accepted
            .iter()
            .map(|&it| 1.0 - proposed.retained[it])
            .sum::<f64>()
            / samples)
    }

    /// The samples whose moves are accepted. A NaN is never accepted.
    fn judge(
        &self,
        target: Bridge,
        proposed: &Proposed,
        scores: &Scores,
        rng: &mut impl Rng,
    ) -> Vec<usize> {
        let fit = |scores: &Scores, it: usize| {
            scores.earlier[it] + target.log_weight(scores.latest[it], scores.distance[it])
        };
        let is_accepted = |&it: &usize| {
            let gain = fit(scores, it) - fit(&self.scores, it) + proposed.log_ratio[it];
            gain + rng.sample::<f64, _>(Exp1) > 0.0
        };
        (0..scores.latest.len()).filter(is_accepted).collect()
    }

    /// Runs the path from the anchor on `noise`, leaving the state in memory.
    fn replay<'n>(
        &self,
        scene: &mut Scene,
        mut noise: impl Iterator<Item = &'n Vec<f64>>,
    ) -> Result<Scores, Failure> {
        let memory = &mut scene.particles.memory;
        self.anchor.restore_scalars(memory, scene.program);
        Saved::restore_all(&self.ancestors, memory);
        memory.column_mut(LOG_WEIGHT).fill(0.0);
        let mut scores = Scores::default();
        for (position, pass) in scene.path.iter().enumerate() {
            let twin = pass.stage.twin(scene.program.arena, NoiseScale::Normal)?;
            let memory = &mut scene.particles.memory;
            twin.supply(memory, noise.by_ref());
            let is_last = position + 1 == scene.path.len();
            if is_last {
                scores.earlier = memory.column(LOG_WEIGHT).to_vec();
                memory.column_mut(LOG_WEIGHT).fill(0.0);
            }
            scene.particles.explore(&twin.code, *pass);
            if is_last {
                scores.read_latest(&scene.particles.memory, twin.distance_column);
            }
            scene.particles.extra_cost += twin.cost;
        }
        Ok(scores)
    }
}

/// Small steps cross one mode in a few sweeps for each dimension. With many dimensions, more
/// sweeps buy little.
fn most_sweeps(noises: usize) -> usize {
    match noises {
        ..=6 => 5 + 3 * noises,
        7..=16 => 24,
        _ => 10,
    }
}
