//! Sends islands of samples along a journey, in rounds, until the answer is good enough.

mod batch;

mod campaign;
mod comparison;
mod guidance;
mod head_start;
mod nested;
mod probe;
mod second_look;
mod sizing;
mod strategy;
mod window;

use crate::error::{Failure, Moment, Stop};
use crate::population::{Collapses, Population, Program};
use crate::route::Journey;
use crate::tally::{Doubt, Tally};
use crate::threads::ThreadPool;
use crate::{Estimate, Question, Sampling};
use campaign::Campaign;
use head_start::HeadStart;
use probe::Probe;
pub use sizing::{Design, filter_replicates, likely_points, share, suits_points, work_of};
use strategy::Findings;
pub use strategy::Halt;
pub use window::Window;

/// A lag is only a guess, so one of more standard deviations than this leaves no sound error bar.
const MOST_LAG: f64 = 0.5;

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
    /// Whether its islands must be the same whatever the endings are.
    pub is_batch: bool,
}

/// The islands that share nothing with any other replicate, pooled at each ending.
#[derive(Clone)]
struct Replicate {
    endings: Vec<Fate>,
    notes: Option<Collapses>,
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
        let head_start = HeadStart::of(self.program, self.journey, &self.sampling.watch);
        let mut campaign = Campaign::new(self, head_start.as_ref(), None);
        let probe = &mut Probe::new(self, head_start.as_ref());
        let first = campaign.run_round(probe)?;
        let mut sampled = campaign.finish(first, probe)?;
        probe.allow_for_unseen(&mut sampled.endings)?;
        let endings = sampled.endings.into_iter().map(|it| self.vetted(it?));
        Ok(Sampled {
            endings: endings.collect(),
            ..sampled
        })
    }

    fn fresh_replicate(&self) -> Replicate {
        Replicate {
            endings: vec![Fate::default(); self.journey.endings.len()],
            notes: None,
        }
    }

    fn conclude(&self, design: Design, replicates: &[Replicate]) -> Vec<Result<Tally, Stop>> {
        let endings = 0..self.journey.endings.len();
        endings.map(|it| conclude(design, replicates, it)).collect()
    }

    fn vetted(&self, tally: Tally) -> Result<Tally, Stop> {
        let failure = match tally.too_heavy(self.questions) {
            _ if matches!(tally.doubt, Doubt::Rival(_)) => Failure::LostMode,
            _ if tally.lag.size > MOST_LAG && !self.questions.is_empty() => Failure::Outrun,
            _ if tally.is_degenerate(self.questions.len()) => Failure::Degenerate,
            Some(question) => Failure::HeavyTail(question),
            None => return Ok(tally),
        };
        Err(failure.at(Moment::Query))
    }

    /// The greatest error of an ending's answers, in a tolerance's units.
    fn error_at(&self, ending: usize, tally: &Tally) -> f64 {
        let outputs = &self.journey.endings[ending].readout.outputs;
        let estimates = tally.estimates(self.questions, outputs);
        estimates
            .iter()
            .map(Estimate::relative_error)
            .fold(0.0, f64::max)
    }

    fn findings(&self, endings: &[Result<Tally, Stop>]) -> Findings {
        let mut worst = Findings {
            error: 0.0,
            efficiency: 1.0,
            worth: f64::INFINITY,
            extra_cost: 0.0,
            lag: 0.0,
            tail: 0.0,
            is_too_heavy: false,
        };
        for (ending, tally) in endings.iter().enumerate() {
            let Ok(tally) = tally else {
                worst.efficiency = 0.0;
                continue;
            };
            worst.error = worst.error.max(self.error_at(ending, tally));
            let means = self.questions.iter().zip(&tally.moments);
            let means = means.filter(|(question, _)| matches!(question, Question::Expect(_)));
            worst.tail = means
                .map(|(_, it)| it.tail.index)
                .fold(worst.tail, f64::max);
            let samples = tally.samples as f64;
            worst.efficiency = worst
                .efficiency
                .min(1.0 / (tally.inverse_effective * samples));
            worst.worth = worst.worth.min(tally.least_worth());
            worst.extra_cost = worst.extra_cost.max(tally.extra_cost / samples);
            if !self.questions.is_empty() {
                worst.lag = worst.lag.max(tally.lag.size);
            }
            worst.is_too_heavy |= tally.too_heavy(self.questions).is_some();
        }
        worst
    }

    fn island(&self, samples: usize, stream: u64, head_start: Option<&HeadStart>) -> Population {
        let seed = self.sampling.seed;
        match head_start {
            Some(head_start) => head_start.population.widened(samples, seed, stream),
            None => Population::new(samples, seed, stream),
        }
    }

    /// Takes an island to the end of the history.
    fn travel(&self, island: &mut Population, head_start: Option<&HeadStart>) -> Result<(), Stop> {
        let (program, journey, watch) = (self.program, self.journey, &self.sampling.watch);
        match head_start {
            Some(head_start) => head_start.go_on(island, program, watch),
            None => island
                .begin(program, &journey.prior, watch)
                .and_then(|()| island.follow(program, &journey.history, 0, watch)),
        }
    }

    /// Takes an island as far as all endings go together.
    fn travel_far(
        &self,
        island: &mut Population,
        head_start: Option<&HeadStart>,
    ) -> Result<(), Stop> {
        let (journey, watch) = (self.journey, &self.sampling.watch);
        self.travel(island, head_start)?;
        watch.advance((island.memory().samples() * Population::unreported(journey)) as u64);
        match &journey.endings[..] {
            [only] => island.follow(self.program, &only.route, journey.history.legs.len(), watch),
            _ => Ok(()),
        }
    }

    fn run_island(
        &self,
        mut population: Population,
        head_start: Option<&HeadStart>,
        replicate: &mut Replicate,
    ) -> Result<(), Stop> {
        let (program, journey, watch) = (self.program, self.journey, &self.sampling.watch);
        let history = self.travel(&mut population, head_start);
        replicate.notes = population.take_notes();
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
            population.retire();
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
pub fn keep_freed_pages() {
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
        Design::Sobol | Design::Nested => Tally::by_spread(&tallies),
        _ => Tally::of_replicates(&tallies),
    };
    match fates().filter_map(|it| it.death).max_by_key(|it| it.moment) {
        Some(death) if !tally.is_alive() => Err(death),
        _ => Ok(tally),
    }
}
