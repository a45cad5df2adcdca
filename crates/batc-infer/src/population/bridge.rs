//! Takes in a reading that would collapse the samples by stages, with moves between them.
//!
//! A hard constraint is approached through shrinking neighbourhoods of the worlds that meet it,
//! which tells rare evidence from impossible evidence. The likelihood then comes in by powers.

use batc_passes::LOG_WEIGHT;

use super::particles::RESAMPLE_BELOW;
use super::snapshot::Saved;
use super::trace::{Scene, Trace};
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
    /// The log weight that it gives to a sample.
    pub fn log_weight(self, log_likelihood: f64, distance: f64) -> f64 {
        match self {
            Self::Within(reach) if distance <= reach => 0.0,
            Self::Power(power) if distance == 0.0 => power * log_likelihood,
            _ => f64::NEG_INFINITY,
        }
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
        let scores = self.scores.latest.iter().zip(&self.scores.distance);
        for (log_weight, (&latest, &distance)) in scene
            .particles
            .memory
            .column_mut(LOG_WEIGHT)
            .iter_mut()
            .zip(scores)
        {
            *log_weight = change.log_weight(latest, distance);
        }
        scene.particles.weigh(scene.columns)?;
        self.rejuvenate(scene, target)
    }
}

/// The distance that a share of the samples lie within. Where they tie with the farthest, it is
/// the next one down.
fn next_reach(distances: &[f64]) -> f64 {
    let mut sorted = distances.to_vec();
    sorted.sort_unstable_by(f64::total_cmp);
    let (nearest, farthest) = (
        &sorted[..=(KEPT * sorted.len() as f64) as usize],
        sorted[sorted.len() - 1],
    );
    let last_kept = nearest.iter().copied().rfind(|&it| it < farthest);
    let last_kept = last_kept.unwrap_or(farthest);
    // A reach that ended at a kept sample would overstate the share within it.
    let first_lost = sorted.into_iter().find(|&it| it > last_kept);
    let first_lost = first_lost.filter(|it| last_kept > 0.0 && *it < 2.0 * last_kept);
    first_lost.map_or(last_kept, f64::next_down)
}

/// The greatest power, up to `most`, that leaves equal samples enough of their effective number.
pub fn affordable_rise(log_likelihoods: &[f64], most: f64) -> f64 {
    let top = log_likelihoods
        .iter()
        .copied()
        .fold(f64::NEG_INFINITY, f64::max);
    let is_affordable = |power: f64| {
        let weights = log_likelihoods
            .iter()
            .map(|log| f64::from(((power * (log - top)) as f32).exp()));
        let (sum, squares) = weights.fold((0.0, 0.0), |(sum, squares), it| {
            (sum + it, squares + it * it)
        });
        sum * sum >= RESAMPLE_BELOW * squares * log_likelihoods.len() as f64
    };
    if is_affordable(most) {
        return most;
    }
    // A power of one over the range of the logs is always affordable.
    let bottom = log_likelihoods.iter().copied().fold(top, f64::min);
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
