//! The evidence of some histories, as a function of the theory's parameters.

use batc_theory::Support;

use crate::error::{Failure, Stop};
use crate::population::{Population, Program};
use crate::route::Journey;
use crate::sampler::Sampler;
use crate::tally::Tally;
use crate::threads::{ThreadPool, on_each};
use crate::{Effort, Sampling};

/// The journeys are planned once; only the parameters change between runs.
#[derive(Clone)]
pub struct Evidence<'a> {
    pub program: Program<'a>,
    pub journeys: &'a [Journey<'a>],
    pub sampling: Sampling,
    pub pool: Option<&'a ThreadPool>,
    /// Whether samples are tempered and moved, which far from the top takes long for no gain.
    pub is_robust: bool,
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
                    self.filter(program, journey, Population::new(count as usize, seed, 0))
                }
                _ => self.sample(program, journey, seed),
            };
            total += tally
                .map_err(|stop| Refusal { series, stop })?
                .log_evidence();
        }
        Ok(total)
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
