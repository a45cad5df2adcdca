//! The evidence of some histories, as a function of the theory's parameters.

use batc_theory::Support;

use crate::error::{Failure, Stop};
use crate::population::{Population, Program};
use crate::route::Journey;
use crate::sampler::Sampler;
use crate::tally::Tally;
use crate::threads::{ThreadPool, on_each};
use crate::{BUDGET, Effort, Sampling};

/// What multiplies the samples where they prove too few.
const GROWTH: u64 = 16;
/// A search takes about a hundred runs, so this is the most that one may come to cost.
const COSTLIEST_RUN: f64 = BUDGET / 100.0;
/// A reading that fewer samples than this explain biases the evidence, however quiet it seems.
const FEWEST_EFFECTIVE: f64 = 10.0;
const MOST_SAMPLES: u64 = 1 << 20;

/// The journeys are planned once; only the parameters change between runs.
#[derive(Clone)]
pub struct Evidence<'a> {
    pub program: Program<'a>,
    pub journeys: &'a [Journey<'a>],
    pub sampling: Sampling,
    pub pool: Option<&'a ThreadPool>,
    /// Whether samples are tempered and moved, which far from the top takes long for no gain.
    pub is_robust: bool,
    /// Whether the count of samples is a default, which a noisy search may raise.
    pub may_grow: bool,
}

/// What stopped one of the histories.
pub struct Refusal {
    pub series: usize,
    pub stop: Stop,
}

impl Evidence<'_> {
    pub fn is_exact(&self) -> bool {
        !self.journeys.iter().any(|it| it.summary().varies())
    }

    /// The same evidence from more samples, if more are allowed and affordable.
    pub fn larger(&self) -> Option<Self> {
        let Effort::Samples(count) = self.sampling.effort else {
            return None;
        };
        let cost = self.journeys.iter().map(|it| it.summary().cost).sum();
        let mut larger = self.clone();
        larger.sampling.effort = Effort::Samples(grown(count, cost)?);
        self.may_grow.then_some(larger)
    }

    /// Its logarithm. Runs with the same `replicate` share their noise.
    pub fn at(&self, parameters: &[f64], replicate: u64) -> Result<f64, Refusal> {
        let program = Program {
            parameters,
            ..self.program
        };
        let mut total = 0.0;
        for (series, journey) in self.journeys.iter().enumerate() {
            let seed = self.sampling.seed ^ replicate << 56 ^ (series as u64) << 32;
            let tally = match self.sampling.effort {
                Effort::Samples(count) if journey.summary().varies() && !self.is_robust => {
                    self.filter_until_alive(program, journey, count, seed)
                }
                _ => self.sample(program, journey, seed),
            };
            total += tally
                .map_err(|stop| Refusal { series, stop })?
                .log_evidence();
        }
        Ok(total)
    }

    /// Whether some reading leaves a plain filter with hardly any samples that count.
    pub fn collapses_at(&self, parameters: &[f64]) -> bool {
        let Effort::Samples(count) = self.sampling.effort else {
            return false;
        };
        let program = Program {
            parameters,
            ..self.program
        };
        let collapses = |journey: &Journey| {
            let mut island = Population::new(count as usize, self.sampling.seed, 1);
            let mut rest = journey.history.arguments;
            let mut fewest = f64::INFINITY;
            let begun = island.begin(program, &journey.prior, &self.sampling.watch);
            let end = begun.map_err(|it| it.failure).and_then(|()| {
                journey.history.legs.iter().try_for_each(|leg| {
                    let arguments = rest.split_off(..leg.arguments as usize).unwrap_or_default();
                    island.take(program, leg.id, arguments)?;
                    fewest = fewest.min(island.particles().ledger.effective);
                    Ok(())
                })
            });
            fewest < FEWEST_EFFECTIVE || end == Err(Failure::NoSurvivor)
        };
        self.journeys
            .iter()
            .filter(|it| it.summary().varies())
            .any(collapses)
    }

    /// A reading that no sample happens to meet would pass for a wall.
    fn filter_until_alive(
        &self,
        program: Program,
        journey: &Journey,
        mut count: u64,
        seed: u64,
    ) -> Result<Tally, Stop> {
        loop {
            let result = self.filter(program, journey, Population::new(count as usize, seed, 0));
            let has_died = matches!(&result, Err(stop) if stop.failure == Failure::NoSurvivor);
            match grown(count, journey.summary().cost) {
                Some(more) if has_died => count = more,
                _ => return result,
            }
        }
    }

    /// No error bar is needed, so one large island does best.
    fn filter(
        &self,
        program: Program,
        journey: &Journey,
        mut island: Population,
    ) -> Result<Tally, Stop> {
        let (ending, watch) = (&journey.endings[0], &self.sampling.watch);
        island.begin(program, &journey.prior, watch)?;
        island.follow(program, &journey.history, 0, watch)?;
        island.follow(program, &ending.route, journey.history.legs.len(), watch)?;
        island.read(program, &ending.readout)
    }

    fn sample(&self, program: Program, journey: &Journey, seed: u64) -> Result<Tally, Stop> {
        let sampler = Sampler {
            program,
            journey,
            questions: &[],
            sampling: &Sampling {
                seed,
                ..self.sampling.clone()
            },
            pool: self.pool,
            is_batch: false,
        };
        sampler.run()?.endings.remove(0)
    }

    /// Its logarithm at each point, which is minus infinity where the theory breaks down.
    pub fn at_each(&self, mut points: Vec<Vec<f64>>, replicate: u64) -> Vec<f64> {
        on_each(&mut points, self.pool, |point| {
            let value = self.at(point, replicate).ok().filter(|it| it.is_finite());
            value.unwrap_or(f64::NEG_INFINITY)
        })
    }

    /// The range that the theory's own checks give a parameter: they fail just below 0 for a
    /// variance, and also just above 1 for a probability.
    pub fn implied_range(&self, parameters: &[f64], index: usize) -> Support {
        let fails_at = |value: f64| {
            let mut point = parameters.to_vec();
            point[index] = value;
            let failure = self.at(&point, 0).err().map(|it| it.stop.failure);
            matches!(failure, Some(Failure::Fault(_)))
        };
        let is_edge =
            |edge: f64, outward: f64| fails_at(edge + outward) && !fails_at(edge - outward);
        let value = parameters[index];
        let margin = 1e-6 * if value > 0.0 { value.min(1.0) } else { 1.0 };
        let mut range = Support::LINE;
        if value >= 0.0 && is_edge(0.0, -margin) {
            range.low = 0.0;
        }
        if value <= 1.0 && is_edge(1.0, 1e-6) {
            range.high = 1.0;
        }
        range
    }
}

/// At least twice as many samples as `count`, if those are affordable at this `cost` for each.
fn grown(count: u64, cost: f64) -> Option<u64> {
    let affordable = ((COSTLIEST_RUN / cost) as u64).min(MOST_SAMPLES);
    (affordable >= 2 * count).then(|| affordable.min(GROWTH * count))
}
