//! Finds where the pinned draws lie, by raising the whole history's likelihood to growing powers.

use super::mixture::{Mixture, Weighted, effective};
use super::{Nested, SMALLEST_FILTER};
use crate::error::Stop;
use crate::statistics::variance;

const MOST_STAGES: usize = 60;
/// Each rise of the power keeps this share of the points effective.
const KEPT: f64 = 0.4;
/// The share of a proposal that goes to earlier stages. They are wider, and hold modes that have
/// since faded.
const DEFENCE: f64 = 0.25;
/// The runs at one point that show how noisy a filter's likelihood is.
const TRIALS: usize = 24;
/// The variance of a filter's log likelihood that is aimed at, and the most that is allowed.
/// Filters that the belief outruns all fall short alike, and then it is over 1.6 at any size.
const NOISE: f64 = 0.6;
const MOST_NOISE: f64 = 1.1;

/// Points from one proposal.
struct Survey {
    points: Vec<f64>,
    /// For each, the log of its prior density over the proposal's.
    log_ratios: Vec<f64>,
    log_likelihoods: Vec<f64>,
}

impl Nested<'_> {
    /// A proposal for the pins, with the filters sized to suit. `None` if `allowance` is too little.
    pub(super) fn search(&mut self, allowance: f64) -> Result<Option<Mixture>, Stop> {
        let axes = self.pins.all.len();
        let fewest = (3 * axes + 12) as f64;
        let (mut stages, mut power) = (vec![Mixture::standard(axes)], 0.0);
        while stages.len() <= MOST_STAGES {
            let proposal = defended(&stages);
            let count = self.survey_size(&proposal, allowance);
            if self.spent + count as f64 * self.cost_of_a_point(&proposal) > allowance {
                break;
            }
            let survey = self.survey(&proposal, count)?;
            let before = survey.effective(power, 1.0);
            if before >= fewest {
                let is_affordable = |rise| survey.effective(power + rise, 1.0) >= KEPT * before;
                power = (power + greatest(is_affordable)).min(1.0);
            }
            let flattening = greatest(|it| survey.effective(power, it) >= fewest);
            let members = survey.weighted(power, flattening);
            let best = members.iter().max_by(|a, b| a.weight.total_cmp(&b.weight));
            let Some(best) = best.map(|it| it.point) else {
                break;
            };
            if !self.resize_filters(best, power, allowance)? {
                break;
            }
            stages.extend(Mixture::fit(members));
            if power == 1.0 && flattening == 1.0 {
                return Ok(Some(defended(&stages)));
            }
        }
        Ok(None)
    }

    fn survey_size(&self, proposal: &Mixture, allowance: f64) -> usize {
        let least = 192 + 32 * self.pins.all.len();
        let most = if self.pins.is_complete { 4096 } else { 512 };
        ((allowance / 64.0 / self.cost_of_a_point(proposal)) as usize).clamp(least, most.max(least))
    }

    fn survey(&mut self, proposal: &Mixture, count: usize) -> Result<Survey, Stop> {
        let mut points = Vec::new();
        let log_ratios = proposal.draw(count, &mut self.generator(), &mut points);
        self.spent += count as f64 * self.cost_of_a_point(proposal);
        Ok(Survey {
            log_likelihoods: self.log_likelihoods(&points)?,
            points,
            log_ratios,
        })
    }

    /// Makes the filters large enough for the next power, and says whether they can be.
    fn resize_filters(&mut self, point: &[f64], power: f64, allowance: f64) -> Result<bool, Stop> {
        while !self.pins.is_complete {
            let logs = self.log_likelihoods(&point.repeat(TRIALS))?;
            self.spent += TRIALS as f64 * self.cost_of_a_run();
            // A filter that dies gives NaN, which `min` passes over.
            let noise = (variance(&logs) * (2.0 * power).min(1.0).powi(2)).min(16.0 * NOISE);
            let wanted = (self.filter as f64 * noise / NOISE) as usize;
            let is_stuck = self.filter == self.largest_filter || self.spent > allowance;
            let size = wanted.next_multiple_of(SMALLEST_FILTER);
            self.filter = size.clamp(SMALLEST_FILTER, self.largest_filter);
            if noise <= MOST_NOISE || is_stuck {
                return Ok(noise <= MOST_NOISE);
            }
        }
        Ok(true)
    }
}

impl Survey {
    /// The points that have any weight under the likelihood to this `power`. Their weights are
    /// in turn raised to `flattening`.
    fn weighted(&self, power: f64, flattening: f64) -> Vec<Weighted<'_>> {
        let points = self
            .points
            .chunks(self.points.len() / self.log_ratios.len());
        let scores = self.log_ratios.iter().zip(&self.log_likelihoods);
        let logs = scores.map(|(ratio, likelihood)| flattening * (ratio + power * likelihood));
        let top = logs.clone().fold(f64::NEG_INFINITY, f64::max);
        let members = points.zip(logs).map(|(point, log)| Weighted {
            point,
            weight: (log - top).exp(),
        });
        members.filter(|it| it.weight > 1e-30).collect()
    }

    fn effective(&self, power: f64, flattening: f64) -> f64 {
        effective(&self.weighted(power.min(1.0), flattening))
    }
}

/// Roughly the greatest number up to 1 that passes a test which small ones do.
fn greatest(passes: impl Fn(f64) -> bool) -> f64 {
    if passes(1.0) {
        return 1.0;
    }
    let (mut low, mut high) = (1e-30_f64, 1.0_f64);
    while high > 1.1 * low {
        let middle = (low * high).sqrt();
        *(if passes(middle) { &mut low } else { &mut high }) = middle;
    }
    low
}

/// The latest stage, with the prior and those 1, 2, 4 and so on stages back.
fn defended(stages: &[Mixture]) -> Mixture {
    let latest = stages.len() - 1;
    let is_kept = |&stage: &usize| stage == 0 || (latest - stage).is_power_of_two();
    let earlier: Vec<usize> = (0..latest.max(1)).filter(is_kept).collect();
    let share = DEFENCE / earlier.len() as f64;
    let earlier = earlier.into_iter().map(|it| (share, &stages[it]));
    Mixture::blend(
        [(1.0 - DEFENCE, &stages[latest])]
            .into_iter()
            .chain(earlier),
    )
}
