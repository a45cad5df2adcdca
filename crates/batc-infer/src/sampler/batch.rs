//! Samples candidate plans so that each one's answer does not depend on the others.
//!
//! All of them meet the same noise, in the same kind of islands. Only those that fall short of the
//! tolerance go on, to a round that is larger by a fixed factor.

use super::{Design, Halt, Sampled, Sampler};
use crate::error::{Failure, Stop};
use crate::rounds::BUDGET;
use crate::{Effort, Sampling};

/// Samples that nothing weighs reach a tolerance `T` once there are a quarter of `1 / T^2`.
const ENOUGH: f64 = 0.26;
const FEWEST: f64 = 4096.0;
const GROWTH: u64 = 4;

impl Sampler<'_> {
    /// What the samples say at each ending, taken alone.
    pub fn run_each(&self) -> Result<Vec<Sampled>, Stop> {
        let (tolerance, mut left) = match self.sampling.effort {
            Effort::Samples(_) => (f64::INFINITY, 0.0),
            Effort::Tolerance(tolerance) => (tolerance, f64::INFINITY),
            Effort::Default => (Effort::DEFAULT_TOLERANCE, BUDGET),
        };
        let mut samples = self.first_samples(tolerance, left);
        let mut open = Vec::from_iter(0..self.journey.endings.len());
        let mut finished = Vec::new();
        while !open.is_empty() {
            let journey = self.journey.with_endings(&open);
            let sampler = Sampler {
                journey: &journey,
                sampling: &Sampling {
                    effort: Effort::Samples(samples),
                    independent: true,
                    ..self.sampling.clone()
                },
                is_batch: true,
                ..*self
            };
            let sampled = sampler.run()?;
            let extra_cost = sampler.findings(&sampled.endings).extra_cost;
            let cost = samples as f64 * (journey.summary().cost + extra_cost);
            left -= cost;
            let may_go_on = GROWTH as f64 * cost <= left && sampled.design.is_a_filter();
            for (ending, result) in std::mem::take(&mut open).into_iter().zip(sampled.endings) {
                let is_short = match &result {
                    Ok(tally) => self.error_at(ending, tally) > tolerance,
                    Err(stop) => {
                        matches!(stop.failure, Failure::Degenerate | Failure::Outrun)
                            && samples < 1 << 20
                    }
                };
                let summary = self.journey.summary_to(ending);
                let halt = match is_short {
                    _ if !summary.varies() => Halt::Exact,
                    true if may_go_on => {
                        open.push(ending);
                        continue;
                    }
                    true if tolerance.is_finite() => Halt::OutOfBudget { tolerance },
                    _ => Halt::Done,
                };
                let design = match sampled.design {
                    Design::Guided | Design::Nested => sampled.design,
                    _ => Design::without_points(summary),
                };
                let endings = vec![result];
                finished.push((
                    ending,
                    Sampled {
                        endings,
                        halt,
                        design,
                    },
                ));
            }
            samples *= GROWTH;
        }
        finished.sort_by_key(|(ending, _)| *ending);
        Ok(finished.into_iter().map(|(_, sampled)| sampled).collect())
    }

    fn first_samples(&self, tolerance: f64, budget: f64) -> u64 {
        if let Effort::Samples(count) = self.sampling.effort {
            return count;
        }
        let enough = (ENOUGH / (tolerance * tolerance)).log2().ceil();
        let affordable = (budget / self.journey.summary().cost).log2().floor();
        enough.min(affordable).min(34.0).exp2().max(FEWEST) as u64
    }
}
