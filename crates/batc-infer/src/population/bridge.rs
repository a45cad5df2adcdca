//! Takes in a reading that would collapse the samples by stages, with moves between them.
//!
//! A hard constraint is approached through shrinking neighbourhoods of the worlds that meet it,
//! which tells rare evidence from impossible evidence. The likelihood then comes in by powers.

use batc_jit::{WeightSums, update};
use batc_passes::LOG_WEIGHT;

use super::particles::RESAMPLE_BELOW;
use super::snapshot::Saved;
use super::trace::{Scene, Scores, Trace};
use crate::error::Failure;

/// The share of the samples that each neighbourhood keeps.
const KEPT: f64 = 0.25;
const MOST_STAGES: usize = 1000;
/// Neighbourhoods that shrink by less than this share, this many times running, have hit a wall.
const STALL: f64 = 1e-3;
const STALLS: usize = 4;
/// A neighbourhood this much smaller than the first is closing on a set of no volume.
const VANISHING: f64 = 1e-13;

/// A belief on the way from before a reading to after it.
#[derive(Clone, Copy, Debug)]
pub enum Bridge {
    /// The worlds within this distance of having any weight.
    Within(f64),
    /// The likelihood to this power, where it is not zero.
    Power(f64),
}

impl Bridge {
    /// Adds a multiple of the log weight that it gives to each sample.
    pub fn weigh(self, scores: &Scores, scale: f64, log_weights: &mut [f64]) {
        let (reach, power) = match self {
            Self::Within(reach) => (reach, None),
            Self::Power(power) => (0.0, Some(power)),
        };
        let inputs = [&scores.latest[..], &scores.distance];
        update(log_weights, inputs, move |log, [latest, distance]| {
            let gain = power.map_or(0.0, |power| power * latest);
            log + scale
                * if distance <= reach {
                    gain
                } else {
                    f64::NEG_INFINITY
                }
        });
    }
}

impl Trace {
    /// The samples have run the last stage, but have their weights from before it.
    pub fn temper(&mut self, scene: &mut Scene) -> Result<(), Failure> {
        scene.particles.weigh(scene.columns)?;
        self.resample(scene.particles, scene.columns);
        let resamplings = scene.particles.ledger.resamplings;
        let before = Saved::all(&scene.particles.memory, scene.columns);
        if self.scores.distance.iter().any(|&it| it > 0.0) {
            self.close_in(scene)?;
        }
        let mut power = 0.0;
        for _ in 0..MOST_STAGES {
            let rise = affordable_rise(&self.scores.latest, 1.0 - power);
            let is_last = rise == 1.0 - power;
            power += rise;
            self.cross(scene, Bridge::Power(rise), Bridge::Power(power))?;
            if is_last {
                let after = Saved::all(&scene.particles.memory, scene.columns);
                self.shift = Some(Saved::shift(&before, &after).max(self.shift.unwrap_or(0.0)));
                let stages = scene.particles.ledger.resamplings - resamplings;
                return self.polish(scene, stages as usize);
            }
        }
        Err(Failure::OutOfReach)
    }

    /// Ends with every sample meeting the constraints.
    fn close_in(&mut self, scene: &mut Scene) -> Result<(), Failure> {
        let first = next_reach(&self.scores.distance);
        let (mut reach, mut stalls) = (f64::INFINITY, 0);
        for _ in 0..MOST_STAGES {
            let next = next_reach(&self.scores.distance);
            stalls = if next > (1.0 - STALL) * reach {
                stalls + 1
            } else {
                0
            };
            if stalls == STALLS || (next > 0.0 && next < VANISHING * first) {
                break;
            }
            reach = next;
            self.cross(scene, Bridge::Within(reach), Bridge::Within(reach))?;
            if reach == 0.0 {
                return Ok(());
            }
        }
        Err(Failure::NoSurvivor)
    }

    /// Weighs equal samples by `change`, then moves them under `target`.
    fn cross(&mut self, scene: &mut Scene, change: Bridge, target: Bridge) -> Result<(), Failure> {
        let log_weights = scene.particles.memory.column_mut(LOG_WEIGHT);
        log_weights.fill(0.0);
        change.weigh(&self.scores, 1.0, log_weights);
        scene.particles.weigh(scene.columns)?;
        self.rejuvenate(scene, target)
    }
}

/// The distance that a share of the samples lie within. Where they tie with the farthest, it is
/// the next one down.
fn next_reach(distances: &[f64]) -> f64 {
    let mut ranked = distances.to_vec();
    let kept = (KEPT * ranked.len() as f64) as usize;
    ranked.select_nth_unstable_by(kept, f64::total_cmp);
    let farthest = ranked[kept..].iter().copied().fold(0.0, f64::max);
    let nearer = ranked[..=kept].iter().copied().filter(|&it| it < farthest);
    let last_kept = nearer.reduce(f64::max).unwrap_or(farthest);
    // A reach that ended at a kept sample would overstate the share within it.
    let first_lost = ranked
        .into_iter()
        .filter(|&it| it > last_kept)
        .reduce(f64::min);
    let first_lost = first_lost.filter(|it| last_kept > 0.0 && *it < 2.0 * last_kept);
    first_lost.map_or(last_kept, f64::next_down)
}

/// The greatest power, up to `most`, that leaves equal samples enough of their effective number.
pub fn affordable_rise(log_likelihoods: &[f64], most: f64) -> f64 {
    let is_affordable = |power: f64| {
        let sums = WeightSums::of(log_likelihoods, power);
        sums.sum * sums.sum >= RESAMPLE_BELOW * sums.sum_squares * log_likelihoods.len() as f64
    };
    if is_affordable(most) {
        return most;
    }
    // A power of one over the range of the logs is always affordable.
    let logs = log_likelihoods.iter().copied();
    let top = logs.clone().fold(f64::NEG_INFINITY, f64::max);
    let bottom = logs.fold(top, f64::min);
    let (mut low, mut high) = ((1.0 / (top - bottom)).clamp(f64::MIN_POSITIVE, most), most);
    while high > 1.2 * low {
        let middle = low.sqrt() * high.sqrt();
        *(if is_affordable(middle) {
            &mut low
        } else {
            &mut high
        }) = middle;
    }
    low
}
