//! Sends islands of samples along a journey, in rounds, until the answer is good enough.

mod sizing;

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::error::{Failure, Stop};
use crate::population::{Population, Program};
use crate::route::Journey;
use crate::tally::Tally;
use crate::{Question, Sampling};
pub use sizing::{Halt, filter_replicates};
use sizing::{Island, Sizing};

/// What the samples say at each of a journey's endings.
pub struct Sampled {
    pub endings: Vec<Result<Tally, Stop>>,
    pub halt: Halt,
}

pub struct Sampler<'a> {
    pub program: Program<'a>,
    pub journey: &'a Journey<'a>,
    pub questions: &'a [Question],
    pub sampling: &'a Sampling,
    pub pool: Option<&'a ThreadPool>,
}

/// The islands that share nothing with any other replicate, pooled at each ending.
#[derive(Clone)]
struct Replicate {
    endings: Vec<Fate>,
}

#[derive(Clone, Default)]
struct Fate {
    tally: Tally,
    /// The furthest that an island got before it died.
    death: Option<Stop>,
}

impl Sampler<'_> {
    pub fn run(&self) -> Result<Sampled, Stop> {
        let mut sizing = Sizing::new(self.journey.summary(), self.sampling.effort);
        let fresh = Replicate {
            endings: vec![Fate::default(); self.journey.endings.len()],
        };
        let mut replicates = vec![fresh; sizing.replicates()];
        loop {
            self.sampling.watch.plan(
                sizing
                    .round_samples()
                    .saturating_mul(self.journey.length() as u64),
            );
            self.run_round(&mut replicates, &sizing)?;
            let endings: Vec<_> = (0..self.journey.endings.len())
                .map(|it| conclude(&replicates, it))
                .collect();
            if let Some(halt) = sizing.next_round(self.shortfall(&endings)) {
                return Ok(Sampled { endings, halt });
            }
        }
    }

    /// The greatest standard error, in the units that a tolerance has.
    fn shortfall(&self, endings: &[Result<Tally, Stop>]) -> f64 {
        let mut worst: f64 = 0.0;
        for (tally, ending) in endings.iter().zip(&self.journey.endings) {
            for estimate in tally
                .iter()
                .flat_map(|it| it.estimates(self.questions, &ending.readout.outputs))
            {
                // A mean with no spread gives NaN here, which `max` passes over.
                worst = worst.max(estimate.std_error / estimate.sd.map_or(1.0, |sd| 2.0 * sd));
            }
        }
        worst
    }

    fn run_round(&self, replicates: &mut [Replicate], sizing: &Sizing) -> Result<(), Stop> {
        let work = |(index, replicate): (usize, &mut Replicate)| {
            sizing
                .islands(index)
                .try_for_each(|island| self.run_island(island, replicate))
        };
        match self.pool.filter(|_| replicates.len() > 1) {
            None => replicates.iter_mut().enumerate().try_for_each(work),
            // The first error in order, so that it does not depend on the threads.
            Some(pool) => pool.install(|| {
                let results = replicates
                    .par_iter_mut()
                    .with_max_len(1)
                    .enumerate()
                    .map(work);
                results.find_first(Result::is_err).unwrap_or(Ok(()))
            }),
        }
    }

    fn run_island(&self, island: Island, replicate: &mut Replicate) -> Result<(), Stop> {
        let (program, journey, watch) = (self.program, self.journey, &self.sampling.watch);
        let mut population = Population::new(island.samples, self.sampling.seed, island.stream);
        let history = population
            .begin(program, &journey.prior, watch)
            .and_then(|()| population.follow(program, &journey.history, 0, watch));
        let remains = population.remains();
        // Every ending starts from the same samples and the same noise.
        let starts = std::iter::repeat_n(population, journey.endings.len());
        for ((mut population, ending), fate) in
            starts.zip(&journey.endings).zip(&mut replicate.endings)
        {
            let result = history
                .and_then(|()| {
                    population.follow(program, &ending.route, journey.history.legs.len(), watch)
                })
                .and_then(|()| population.read(program, &ending.readout));
            fate.add(result, &remains)?;
        }
        watch.advance((island.samples * Population::unreported(journey)) as u64);
        if watch.is_cancelled() {
            return Err(Failure::Interrupted.at(crate::error::Moment::Query));
        }
        Ok(())
    }
}

impl Fate {
    /// Passes on a stop that is worse than an island's death.
    fn add(&mut self, result: Result<Tally, Stop>, remains: &Tally) -> Result<(), Stop> {
        match result {
            Ok(tally) => self.tally.merge(&tally),
            Err(
                stop @ Stop {
                    failure: Failure::Impossible | Failure::NoSurvivor,
                    ..
                },
            ) => {
                self.tally.merge(remains);
                self.death = self
                    .death
                    .into_iter()
                    .chain([stop])
                    .max_by_key(|it| it.moment);
            }
            Err(stop) => return Err(stop),
        }
        Ok(())
    }
}

fn conclude(replicates: &[Replicate], ending: usize) -> Result<Tally, Stop> {
    let fates = || replicates.iter().map(|it| &it.endings[ending]);
    let tally = Tally::of_replicates(&fates().map(|it| it.tally.clone()).collect::<Vec<_>>());
    match fates().filter_map(|it| it.death).max_by_key(|it| it.moment) {
        Some(death) if !tally.is_alive() => Err(death),
        _ => Ok(tally),
    }
}
