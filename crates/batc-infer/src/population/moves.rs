//! Metropolis moves: perturb each sample's noise, replay the stages, and keep it or not.

use std::ops::Range;
use std::sync::Arc;

use batc_jit::{Memory, NoiseShape, sum_of, update};
use batc_passes::{LOG_WEIGHT, NoiseScale};
use serde::{Deserialize, Serialize};

use super::Pass;
use super::bridge::Bridge;
use super::proposal::{Guides, Proposal, Proposed};
use super::snapshot::{Saved, Snapshot};
use super::trace::{Scene, Scores, Trace};
use crate::error::Failure;
use crate::statistics::{Values, add_scaled};
use crate::twin::Twin;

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
const COST_OF_A_NOISE: f64 = 1.3;
const COST_OF_JUDGING: f64 = 5.0;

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
    outset: Outset,
    /// The latest moves, and how they fared.
    proposed: Proposed,
    scores: Scores,
    /// Above 0 where a move is accepted. A NaN never is.
    margins: Values,
}

/// The samples just before the first stage that a move changes.
struct Outset {
    state: Arc<Snapshot>,
    stage: usize,
    /// The first source of noise that it draws.
    source: usize,
}

impl Trace {
    /// Resamples, and moves the copies apart without changing the belief `target`.
    pub fn rejuvenate(&mut self, scene: &mut Scene, target: Bridge) -> Result<(), Failure> {
        self.resample(scene.particles, scene.columns);
        let (count, strides) = (self.noise.len(), self.strides);
        if self.first_recent > 0 {
            let recent = self.first_recent..count;
            let most = most_sweeps(recent.len());
            self.strides.recent = self.mix(scene, target, recent, strides.recent, most)?;
        }
        let sweeps = if self.is_pinned() {
            1
        } else {
            most_sweeps(count)
        };
        self.strides.all = self.mix(scene, target, 0..count, strides.all, sweeps)?;
        Ok(())
    }

    /// Whether sharp readings pin the old noise so tightly that a move of all of it must be tiny.
    pub fn is_pinned(&self) -> bool {
        self.first_recent > 0 && self.strides.all < FUTILE_STRIDE * self.strides.recent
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
        if count > MANY_DRAWS && stages > MANY_STAGES && !self.is_pinned() {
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
            outset: self.outset(scene, sources.start)?,
            proposed: proposal.blank(),
            scores: self.scores.clone(),
            margins: Values::zeroed(latest.len()),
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
        let Range { start, end } = block.sources;
        let (moved, proposed) = (&self.noise[start..end], &mut block.proposed);
        block
            .proposal
            .propose(moved, block.stride, scene.particles, proposed);
        scene.particles.extra_cost += COST_OF_JUDGING + COST_OF_A_NOISE * moved.len() as f64;
        let (before, after) = (&self.noise[block.outset.source..start], &self.noise[end..]);
        let noise = before.iter().chain(&proposed.noise).chain(after);
        block.outset.replay(scene, noise, &mut block.scores)?;
        self.judge(target, block, &mut scene.particles.memory);
        self.keep_accepted(block, state, &scene.particles.memory);

        let (margins, samples) = (&block.margins[..], scene.particles.samples() as f64);
        let accepted = sum_of([margins], |[margin]| if margin > 0.0 { 1.0 } else { 0.0 });
        let surplus = accepted / samples - ACCEPTANCE;
        block.stride = (block.stride * (3.0 * surplus).exp()).clamp(1e-12, 1.0);
        let lost = sum_of([margins, &block.proposed.retained], |[margin, retained]| {
            if margin > 0.0 { 1.0 - retained } else { 0.0 }
        });
        Ok(lost / samples)
    }

    /// Sets the block's margins by the Metropolis rule.
    fn judge(&self, target: Bridge, block: &mut Block, memory: &mut Memory) {
        let (old, new) = (&self.scores, &block.scores);
        memory.fill_with_noise(NoiseShape::Exponential, &mut block.margins);
        let gains = &mut block.proposed.log_ratio;
        update(gains, [&old.earlier, &new.earlier], |gain, [old, new]| {
            gain + (new - old)
        });
        target.weigh(new, 1.0, gains);
        target.weigh(old, -1.0, gains);
        add_scaled(&mut block.margins, 1.0, gains);
    }

    /// `memory` holds the state that the moves led to.
    fn keep_accepted(&mut self, block: &mut Block, state: &mut [Saved], memory: &Memory) {
        let keep = |old: &mut [f64], new: &[f64]| {
            update(old, [new, &block.margins], |old, [new, margin]| {
                if margin > 0.0 { new } else { old }
            });
        };
        for Saved { column, values } in state {
            keep(values, memory.column(*column));
        }
        for (old, new) in self.noise[block.sources.clone()]
            .iter_mut()
            .zip(&block.proposed.noise)
        {
            keep(old, new);
        }
        block.proposal.follow(&block.proposed, keep);
        keep(&mut self.scores.earlier, &block.scores.earlier);
        keep(&mut self.scores.latest, &block.scores.latest);
        keep(&mut self.scores.distance, &block.scores.distance);
    }

    /// Runs the path from the anchor up to the stage that draws `first_moved`.
    fn outset(&self, scene: &mut Scene, first_moved: usize) -> Result<Outset, Failure> {
        let memory = &mut scene.particles.memory;
        self.anchor.restore_scalars(memory, scene.program);
        Saved::restore_all(&self.ancestors, memory);
        memory.column_mut(LOG_WEIGHT).fill(0.0);
        let (mut stage, mut source, mut columns) = (0, 0, self.anchor.state());
        for &pass in scene.path {
            let twin = pass.stage.twin(scene.program.arena, NoiseScale::Normal)?;
            let next_source = source + twin.noise_columns.len();
            if next_source > first_moved {
                break;
            }
            rerun(scene, pass, &self.noise[source..next_source])?;
            (stage, source) = (stage + 1, next_source);
            columns = Arc::clone(&pass.stage.plan.columns);
        }
        let state = Snapshot::of(scene.particles, &columns);
        Ok(Outset {
            state,
            stage,
            source,
        })
    }
}

impl Outset {
    /// Runs the rest of the path on `noise`, leaving the state in memory.
    fn replay<'n>(
        &self,
        scene: &mut Scene,
        mut noise: impl Iterator<Item = &'n Values>,
        scores: &mut Scores,
    ) -> Result<(), Failure> {
        self.state
            .restore_cells(&mut scene.particles.memory, scene.program);
        let rest = scene.path[self.stage..].split_last();
        let (&last, earlier) = rest.expect("some stage draws the moved noise");
        for &pass in earlier {
            rerun(scene, pass, noise.by_ref())?;
        }
        let log_weights = scene.particles.memory.column_mut(LOG_WEIGHT);
        scores.earlier.copy_from_slice(log_weights);
        log_weights.fill(0.0);
        let twin = rerun(scene, last, noise)?;
        scores.read_latest(&scene.particles.memory, twin.distance_column);
        Ok(())
    }
}

/// Runs a stage on as much of `noise` as it draws, and gives the twin that ran.
fn rerun<'n, 'p>(
    scene: &mut Scene,
    pass: Pass<'p>,
    noise: impl IntoIterator<Item = &'n Values>,
) -> Result<&'p Twin, Failure> {
    let twin = pass.stage.twin(scene.program.arena, NoiseScale::Normal)?;
    twin.supply(&mut scene.particles.memory, noise);
    scene.particles.explore(&twin.code, pass);
    scene.particles.extra_cost += twin.cost;
    Ok(twin)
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
