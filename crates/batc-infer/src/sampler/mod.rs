//! Sends islands of samples along a journey, in rounds, until the answer is good enough.

mod head_start;
mod sizing;
mod strategy;

use std::sync::Arc;

use rayon::ThreadPool;
use rayon::prelude::*;

use crate::error::{Failure, Moment, Stop};
use crate::population::{Points, Population, Program, Sobol};
use crate::route::Journey;
use crate::tally::Tally;
use crate::{Question, Sampling};
use head_start::HeadStart;
pub use sizing::{Design, filter_replicates};
use sizing::{Island, Round};
pub use strategy::Halt;
use strategy::{Decision, Findings, Strategy};

/// What the samples say at each of a journey's endings.
pub struct Sampled {
    pub endings: Vec<Result<Tally, Stop>>,
    pub halt: Halt,
    pub design: Design,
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
        keep_freed_pages();
        let summary = self.journey.summary();
        let mut strategy = Strategy::new(summary, self.sampling);
        let head_start = HeadStart::of(self.program, self.journey, &self.sampling.watch);
        let mut round = strategy.first_round();
        let (mut replicates, mut sobol) = (Vec::new(), Arc::<Sobol>::default());
        let fresh = Replicate {
            endings: vec![Fate::default(); self.journey.endings.len()],
        };
        loop {
            if round.design == Design::Sobol {
                let length = (round.offset + round.each()) as usize;
                Arc::make_mut(&mut sobol).extend_to(length, summary.noises, self.sampling.seed);
            }
            replicates.resize(replicates.len().max(round.replicates.end), fresh.clone());
            self.run_round(&round, &mut replicates, &sobol, head_start.as_ref())?;
            let conclude = |ending| conclude(round.design, &replicates, ending);
            let endings: Vec<_> = (0..self.journey.endings.len()).map(conclude).collect();
            round = match strategy.after(&round, self.findings(&endings)) {
                Decision::Continue(next) => next,
                Decision::Restart(next) => {
                    replicates.clear();
                    next
                }
                Decision::Stop(halt) => {
                    let endings = endings.into_iter().map(|it| self.vetted(it?)).collect();
                    return Ok(Sampled {
                        endings,
                        halt,
                        design: round.design,
                    });
                }
            };
        }
    }

    fn vetted(&self, tally: Tally) -> Result<Tally, Stop> {
        match tally.is_degenerate(self.questions.len()) {
            true => Err(Failure::Degenerate.at(Moment::Query)),
            false => Ok(tally),
        }
    }

    fn findings(&self, endings: &[Result<Tally, Stop>]) -> Findings {
        let mut worst = Findings {
            error: 0.0,
            efficiency: 1.0,
            worth: f64::INFINITY,
            extra_cost: 0.0,
        };
        for (tally, ending) in endings.iter().zip(&self.journey.endings) {
            let Ok(tally) = tally else {
                worst.efficiency = 0.0;
                continue;
            };
            for estimate in tally.estimates(self.questions, &ending.readout.outputs) {
                // A mean with no spread gives NaN here, which `max` passes over.
                worst.error = worst
                    .error
                    .max(estimate.std_error / estimate.sd.map_or(1.0, |sd| 2.0 * sd));
            }
            let samples = tally.samples as f64;
            worst.efficiency = worst
                .efficiency
                .min(1.0 / (tally.inverse_effective * samples));
            worst.worth = (0..tally.moments.len())
                .map(|it| tally.worth(it))
                .fold(worst.worth, f64::min);
            worst.extra_cost = worst.extra_cost.max(tally.extra_cost / samples);
        }
        worst
    }

    fn run_round(
        &self,
        round: &Round,
        replicates: &mut [Replicate],
        sobol: &Arc<Sobol>,
        head_start: Option<&HeadStart>,
    ) -> Result<(), Stop> {
        self.sampling
            .watch
            .plan(round.samples.saturating_mul(self.journey.length() as u64));
        let work = |(position, replicate): (usize, &mut Replicate)| {
            let number = round.replicates.start + position;
            round.islands(number).try_for_each(|island| {
                self.run_island(
                    self.populate(round.design, island, number, sobol, head_start),
                    head_start,
                    replicate,
                )
            })
        };
        let replicates = &mut replicates[round.replicates.clone()];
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

    fn populate(
        &self,
        design: Design,
        island: Island,
        replicate: usize,
        sobol: &Arc<Sobol>,
        head_start: Option<&HeadStart>,
    ) -> Population {
        let seed = self.sampling.seed;
        let population = match head_start {
            Some(head_start) => head_start
                .population
                .widened(island.samples, seed, island.stream),
            None => Population::new(island.samples, seed, island.stream),
        };
        let indices = island.offset..island.offset + island.samples;
        match design {
            Design::Exact | Design::Plain => population,
            Design::Sobol => population.on_points(Points::new(sobol, indices, seed, replicate)),
            Design::Filter => population.robust(usize::MAX),
        }
    }

    fn run_island(
        &self,
        mut population: Population,
        head_start: Option<&HeadStart>,
        replicate: &mut Replicate,
    ) -> Result<(), Stop> {
        let (program, journey, watch) = (self.program, self.journey, &self.sampling.watch);
        let history = match head_start {
            Some(head_start) => head_start.go_on(&mut population, program, watch),
            None => population
                .begin(program, &journey.prior, watch)
                .and_then(|()| population.follow(program, &journey.history, 0, watch)),
        };
        let remains = population.remains();
        // Every ending starts from the same samples and the same noise.
        let starts = std::iter::repeat_n(population, journey.endings.len());
        for ((mut population, ending), fate) in
            starts.zip(&journey.endings).zip(&mut replicate.endings)
        {
            let mut result = history
                .and_then(|()| {
                    population.follow(program, &ending.route, journey.history.legs.len(), watch)
                })
                .and_then(|()| population.read(program, &ending.readout));
            if let Ok(tally) = &mut result {
                population.survey(&ending.readout, tally);
            }
            fate.add(result, &remains)?;
        }
        watch.advance(remains.samples * Population::unreported(journey) as u64);
        if watch.is_cancelled() {
            return Err(Failure::Interrupted.at(Moment::Query));
        }
        Ok(())
    }
}

/// Each island frees its columns, and the next takes as many. glibc would hand them back to the
/// system in between, at a fault for each page. Once it has freed a large block, it keeps up to
/// twice as much; see `M_MMAP_THRESHOLD` in mallopt(3). The block is never touched.
fn keep_freed_pages() {
    const LARGE_BLOCK: usize = 8 << 20;
    drop(std::hint::black_box(Vec::<u8>::with_capacity(LARGE_BLOCK)));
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

fn conclude(design: Design, replicates: &[Replicate], ending: usize) -> Result<Tally, Stop> {
    let fates = || replicates.iter().map(|it| &it.endings[ending]);
    let tallies: Vec<Tally> = fates().map(|it| it.tally.clone()).collect();
    let tally = match design {
        Design::Sobol => Tally::by_spread(&tallies),
        _ => Tally::of_replicates(&tallies),
    };
    match fates().filter_map(|it| it.death).max_by_key(|it| it.moment) {
        Some(death) if !tally.is_alive() => Err(death),
        _ => Ok(tally),
    }
}
