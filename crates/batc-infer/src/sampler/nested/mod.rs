//! Weighs each value of the constants by the whole history, for when a filter cannot keep them.
//!
//! The draws that are made only once are *pinned*. A point, which is one value for each pin, is
//! drawn from a proposal and run through the history, with a filter of its own if there is other
//! noise. Its weight is then the likelihood of all readings, or an unbiased estimate of it. Points
//! never compete on the way, so neither the order of the readings nor their number wears them out,
//! and they are independent, so the error bar is that of importance sampling.

mod mixture;
mod pins;
mod search;

use batc_passes::LOG_WEIGHT;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::head_start::HeadStart;
use super::sizing::share;
use super::strategy::PILOT;
use super::{Design, Halt, Replicate, Sampled, Sampler};
use crate::Effort;
use crate::belief::is_death;
use crate::error::Stop;
use crate::population::{Population, Steering};
use crate::rounds::{BUDGET, growth};
use crate::tally::Tally;
use crate::threads::on_each;
use mixture::Mixture;
pub use pins::Pins;

const REPLICATES: usize = 32;
/// Points that need no filter run side by side, this many at a time.
const BATCH: usize = 1024;
const SMALLEST_FILTER: usize = 128;
const LARGEST_FILTER: usize = 1 << 15;
/// The first round of points with filters.
const FIRST_POINTS: u64 = 512;
/// An answer needs this many effective points, and this share of all.
const FEWEST_EFFECTIVE: f64 = 64.0;
const LEAST_EFFICIENCY: f64 = 0.02;
/// What an action and a run cost, however few the samples.
const COST_OF_AN_ACTION: f64 = 70.0;
const COST_OF_A_RUN: f64 = 3000.0;
/// An explicit tolerance multiplies the budget for the search by this.
const PATIENCE: f64 = 30.0;
/// No other island's random stream has this bit.
const NESTED_STREAM: u64 = 1 << 62;

pub struct Nested<'a> {
    sampler: &'a Sampler<'a>,
    head_start: Option<&'a HeadStart<'a>>,
    pins: &'a Pins,
    /// The samples of each point's filter.
    filter: usize,
    largest_filter: usize,
    budget: f64,
    spent: f64,
    /// The random streams that are used up.
    streams: u64,
}

/// What the points say.
pub struct Weighing {
    pub sampled: Sampled,
    /// The effective share of the points, at the worst ending.
    pub efficiency: f64,
}

impl<'a> Nested<'a> {
    pub fn new(sampler: &'a Sampler, head_start: Option<&'a HeadStart>, pins: &'a Pins) -> Self {
        let budget = match sampler.sampling.effort {
            Effort::Tolerance(_) => PATIENCE * BUDGET,
            _ => BUDGET,
        };
        let affordable = budget / 1500.0 / sampler.journey.summary().cost;
        Self {
            sampler,
            head_start,
            pins,
            filter: if pins.is_complete { 1 } else { SMALLEST_FILTER },
            largest_filter: (affordable as usize).clamp(SMALLEST_FILTER, LARGEST_FILTER),
            budget,
            spent: 0.0,
            streams: 0,
        }
    }

    /// `None` if the points' weights are too uneven to trust. `accepts` may turn the first round
    /// down. The tallies know nothing of the prior's mass.
    pub fn run(mut self, accepts: impl Fn(&Weighing) -> bool) -> Result<Option<Sampled>, Stop> {
        let Some(proposal) = self.search(0.7 * self.budget)? else {
            return Ok(None);
        };
        let mut replicates = vec![self.sampler.fresh_replicate(); REPLICATES];
        let (mut taken, mut count) = (0, self.first_points());
        loop {
            self.weigh_points(&proposal, count, &mut replicates)?;
            let mut weighing = self.conclude(&replicates, taken + count);
            if weighing.efficiency < LEAST_EFFICIENCY || (taken == 0 && !accepts(&weighing)) {
                return Ok(None);
            }
            taken += count;
            let effective = weighing.efficiency * taken as f64;
            let (wanted, most) = self.wants(&weighing.sampled, effective, &proposal);
            count = ((wanted * taken as f64) as u64).min(most);
            if count < taken / 8 {
                let is_short = wanted > 0.0 && self.sampler.sampling.effort == Effort::Default;
                let tolerance = Effort::DEFAULT_TOLERANCE;
                weighing.sampled.halt = if is_short {
                    Halt::OutOfBudget { tolerance }
                } else {
                    Halt::Done
                };
                return Ok((effective >= FEWEST_EFFECTIVE).then_some(weighing.sampled));
            }
        }
    }

    fn first_points(&self) -> u64 {
        let affordable = (self.budget / 8.0 / self.cost_of_a_run()) as u64;
        match self.sampler.sampling.effort {
            _ if !self.pins.is_complete => FIRST_POINTS,
            Effort::Samples(count) => count,
            _ => affordable.clamp(FIRST_POINTS, PILOT),
        }
    }

    /// The further points that are wanted, as a multiple of those so far, and the most allowed.
    fn wants(&self, sampled: &Sampled, effective: f64, proposal: &Mixture) -> (f64, u64) {
        let left = ((self.budget - self.spent) / self.cost_of_a_point(proposal)) as u64;
        let error = self.sampler.findings(&sampled.endings).error;
        let (excess, most) = match self.sampler.sampling.effort {
            Effort::Samples(_) => (0.0, left),
            Effort::Tolerance(tolerance) => (error / tolerance, u64::MAX),
            Effort::Default => (error / Effort::DEFAULT_TOLERANCE, left),
        };
        let excess = excess.max((2.0 * FEWEST_EFFECTIVE / effective).sqrt());
        (
            if excess > 1.0 {
                growth(excess) - 1.0
            } else {
                0.0
            },
            most,
        )
    }

    fn conclude(&self, replicates: &[Replicate], points: u64) -> Weighing {
        let endings = self.sampler.conclude(Design::Nested, replicates);
        let efficiency = |tally: &Tally| 1.0 / (tally.inverse_effective * points as f64);
        Weighing {
            efficiency: endings
                .iter()
                .flatten()
                .map(efficiency)
                .reduce(f64::min)
                .unwrap_or(0.0),
            sampled: Sampled {
                endings,
                halt: Halt::Done,
                design: Design::Nested,
            },
        }
    }

    fn cost_of_a_run(&self) -> f64 {
        let journey = self.sampler.journey;
        let overhead = COST_OF_A_RUN + COST_OF_AN_ACTION * journey.length() as f64;
        journey.summary().cost * self.filter as f64 + overhead / self.points_at_once() as f64
    }

    fn cost_of_a_point(&self, proposal: &Mixture) -> f64 {
        self.cost_of_a_run() + proposal.cost()
    }

    fn points_at_once(&self) -> usize {
        if self.pins.is_complete { BATCH } else { 1 }
    }

    /// Takes up `count` streams, and gives the first.
    fn take_streams(&mut self, count: u64) -> u64 {
        self.streams += count;
        NESTED_STREAM | (self.streams - count)
    }

    fn generator(&mut self) -> SmallRng {
        let base: u64 = SmallRng::seed_from_u64(self.sampler.sampling.seed).random();
        SmallRng::seed_from_u64(base ^ self.take_streams(1))
    }

    /// An island for as many points as run at once.
    fn island(&self, points: &[f64], stream: u64) -> Population {
        let samples = self.filter * points.len() / self.pins.all.len();
        let sampler = self.sampler;
        (sampler.sampling.watch).plan((samples * sampler.journey.length()) as u64);
        let steering = Steering::pinned(&self.pins.all, points.to_vec());
        sampler
            .island(samples, stream, self.head_start)
            .steered(steering)
    }

    /// Of the history, and of its ending if it has just one.
    fn log_likelihoods(&mut self, points: &[f64]) -> Result<Vec<f64>, Stop> {
        let (axes, first) = (self.pins.all.len(), self.take_streams(points.len() as u64));
        let batches = points.chunks(axes * self.points_at_once());
        let mut batches: Vec<_> = batches.zip(first..).collect();
        let results = on_each(&mut batches, self.sampler.pool, |&mut (points, stream)| {
            let mut island = self.island(points, stream);
            match self.sampler.travel_far(&mut island, self.head_start) {
                Ok(()) if self.pins.is_complete => Ok(island.log_weights()),
                Ok(()) => Ok(vec![island.log_mass()]),
                Err(stop) if is_death(&stop) => Ok(vec![f64::NEG_INFINITY; points.len() / axes]),
                Err(stop) => Err(stop),
            }
        });
        let logs = results.into_iter().collect::<Result<Vec<_>, _>>()?.concat();
        let sound = |log: f64| {
            if log.is_finite() {
                log
            } else {
                f64::NEG_INFINITY
            }
        };
        Ok(logs.into_iter().map(sound).collect())
    }

    fn weigh_points(
        &mut self,
        proposal: &Mixture,
        count: u64,
        replicates: &mut [Replicate],
    ) -> Result<(), Stop> {
        self.spent += count as f64 * self.cost_of_a_point(proposal);
        let mut jobs = Vec::new();
        for (index, replicate) in (0..).zip(replicates) {
            let count = share(count, REPLICATES as u64, index);
            jobs.push((
                replicate,
                count as usize,
                self.take_streams(count),
                self.generator(),
            ));
        }
        let results = on_each(
            &mut jobs,
            self.sampler.pool,
            |(replicate, count, first, rng)| {
                for start in (0..*count).step_by(self.points_at_once()) {
                    let mut points = Vec::new();
                    let size = self.points_at_once().min(*count - start);
                    let log_ratios = proposal.draw(size, rng, &mut points);
                    let mut island = self.island(&points, *first + start as u64);
                    let logs = island.memory_mut().column_mut(LOG_WEIGHT).iter_mut();
                    (logs.zip(log_ratios.iter().cycle())).for_each(|(log, ratio)| *log = *ratio);
                    self.sampler
                        .run_island(island, self.head_start, replicate)?;
                }
                Ok(())
            },
        );
        results.into_iter().collect()
    }
}
