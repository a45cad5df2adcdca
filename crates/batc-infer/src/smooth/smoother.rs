//! Smoothing by tracing the samples' ancestors, with a lag that the samples choose.
//!
//! A past value is weighed by its heirs' weights. Each resampling thins the ancestors, so waiting
//! for the end of a long history would leave one an island. But later readings bear on a past
//! value only through the present state. Once the two are uncorrelated, to within the sampling
//! error, its answer is *closed*, and what correlation is left widens its error. Where the past
//! is never forgotten the answer stays open to the end, and the spread between independent
//! islands shows how rough it is.

use std::cell::LazyCell;
use std::collections::VecDeque;
use std::sync::Arc;

use batc_theory::special::log_sum;

use super::audit::Smoothed;
use super::genealogy::{Bequest, Genealogy};
use super::ties::{View, bequests, strongest_tie, values};
use crate::Answer;
use crate::belief::{Setup, is_death, shares_of};
use crate::breadth::Breadth;
use crate::engine::CompiledReadout;
use crate::error::{Moment, Stop};
use crate::population::{Population, Program};
use crate::route::Route;
use crate::tally::Tally;
use crate::threads::{ThreadPool, on_each};

/// The fewest moments between two looks back.
const SHORTEST_RUN: usize = 6;
/// A correlation of up to this many standard errors may be chance.
const CHANCE: f64 = 1.5;
/// How far later readings typically move the present state, in its standard deviations.
const TYPICAL_SHIFT: f64 = 0.7;

/// A lag of fewer standard deviations than this is no gap.
const SLIGHT_LAG: f64 = 0.01;
const MOST_BYTES: usize = 1 << 32;

/// The actions up to a moment, or those after the last one.
pub struct Stretch<'t> {
    pub route: Route<'t>,
    pub first: usize,
    pub readout: Option<Arc<CompiledReadout>>,
}

struct Island {
    population: Population,
    genealogy: Genealogy,
}

/// A moment with some answer still open, or with an open moment before it.
struct Pending {
    smoothed: Smoothed,
    readout: Arc<CompiledReadout>,
    is_closed: Vec<bool>,
}

pub struct Smoother<'a> {
    program: Program<'a>,
    setup: &'a Setup,
    pool: Option<&'a ThreadPool>,
    islands: Vec<Island>,
    /// How many islands there were before any died.
    width: usize,
    pending: VecDeque<Pending>,
    answers: Vec<Smoothed>,
}

/// The answers about each moment.
pub struct Hindcast {
    pub moments: Vec<Smoothed>,
    /// The log of the samples' mean weight at the end.
    pub log_mass: f64,
}

pub enum Trouble {
    Stop(Stop),
    OutOfMemory,
}

impl<'a> Smoother<'a> {
    /// The `islands` are at the end of the prior.
    pub fn new(
        program: Program<'a>,
        setup: &'a Setup,
        pool: Option<&'a ThreadPool>,
        islands: Vec<Population>,
    ) -> Self {
        Self {
            program,
            setup,
            pool,
            width: islands.len(),
            islands: islands.into_iter().map(Island::new).collect(),
            pending: VecDeque::new(),
            answers: Vec::new(),
        }
    }

    pub fn run(mut self, mut rest: &[Stretch]) -> Result<Hindcast, Trouble> {
        let samples = self.setup.samples as usize;
        self.setup.watch.plan((rest.len() * samples) as u64);
        while !rest.is_empty() {
            // Letting the genealogies double between looks keeps the work linear.
            let ancestors: usize = self.islands.iter().map(|it| it.genealogy.size()).sum();
            let questions = self.pending.front().map_or(0, |it| it.is_closed.len());
            if 2 * ancestors * (4 + 8 * questions) > MOST_BYTES {
                return Err(Trouble::OutOfMemory);
            }
            let run;
            (run, rest) = rest.split_at((ancestors / samples).max(SHORTEST_RUN).min(rest.len()));
            self.advance(run).map_err(Trouble::Stop)?;
            self.look_back(rest.is_empty());
            self.setup.watch.advance((run.len() * samples) as u64);
        }
        let masses = self.islands.iter().map(|it| it.population.log_mass());
        Ok(Hindcast {
            moments: self.answers,
            log_mass: masses.fold(f64::NEG_INFINITY, log_sum) - (self.width as f64).ln(),
        })
    }

    fn advance(&mut self, stretches: &[Stretch]) -> Result<(), Stop> {
        let (program, setup) = (self.program, self.setup);
        let fates = on_each(&mut self.islands, self.pool, |island| {
            island.advance(program, setup, stretches)
        });
        let stops = || fates.iter().filter_map(|it| it.as_ref().err().copied());
        stops().find(|it| !is_death(it)).map_or(Ok(()), Err)?;
        let mut lives = fates.iter().map(Result::is_ok);
        self.islands.retain(|_| lives.next() == Some(true));
        // An error bar from only a few islands could not be trusted.
        if let Some(death) = stops().max_by_key(|it| it.moment)
            && 3 * self.islands.len() < self.width
        {
            return Err(death);
        }
        for (index, stretch) in stretches.iter().enumerate() {
            let tallies = fates.iter().flatten().filter_map(|it| it.get(index));
            let tally = Tally::of_replicates(&tallies.cloned().collect::<Vec<_>>());
            let answer = Answer {
                actions: stretch.first + stretch.route.legs.len(),
                samples: if self.width > 1 { tally.samples } else { 0 },
                seed: setup.seed,
                method: "particle smoother".to_owned(),
                ..Answer::default()
            };
            let pending = stretch
                .readout
                .as_ref()
                .map(|it| Pending::new(answer, it, &tally));
            self.pending.extend(pending);
        }
        Ok(())
    }

    fn look_back(&mut self, is_last: bool) {
        let populations = Vec::from_iter(self.islands.iter().map(|it| &it.population));
        let shares = shares_of(populations.iter().copied());
        let bequests = bequests(&populations, &shares);
        let sums = |it: &Bequest| it.traits.iter().map(|it| it.iter().sum()).collect();
        let trait_means: Vec<Vec<f64>> = bequests.iter().map(sums).collect();
        let is_open: Vec<bool> = self.pending.iter().map(Pending::is_open).collect();
        let mut work: Vec<_> = self
            .islands
            .iter_mut()
            .zip(bequests.into_iter().map(Some))
            .collect();
        let hindsights = on_each(&mut work, self.pool, |(island, bequest)| {
            let ancestors = &mut island.ancestors();
            let look = |bequest| island.genealogy.look_back(ancestors, bequest, &is_open);
            bequest.take().map(look).unwrap_or_default()
        });
        let passed = self.answers.len() + self.pending.len();
        for (index, pending) in self.pending.iter_mut().enumerate() {
            if is_open[index] {
                pending.smoothed.closed_at = passed;
                let view = |island: usize| View {
                    population: &self.islands[island].population,
                    share: shares[island],
                    trait_means: &trait_means[island],
                    hindsight: &hindsights[island][index],
                };
                pending.review(&(0..shares.len()).map(view).collect::<Vec<_>>(), is_last);
            }
        }
        let closed = self.pending.iter().take_while(|it| !it.is_open()).count();
        let answers = self.pending.drain(..closed).map(|it| it.smoothed);
        self.answers.extend(answers);
        for island in &mut self.islands {
            island.genealogy.forget_oldest(closed);
        }
    }
}

impl Island {
    fn new(mut population: Population) -> Self {
        population.trace_ancestors();
        Self {
            population,
            genealogy: Genealogy::default(),
        }
    }

    /// Each sample's place in the newest generation.
    fn ancestors(&self) -> Vec<u32> {
        self.population.ancestors().unwrap_or_default().to_vec()
    }

    /// The filter's tally at each moment.
    fn advance(
        &mut self,
        program: Program,
        setup: &Setup,
        stretches: &[Stretch],
    ) -> Result<Vec<Tally>, Stop> {
        let (population, mut tallies) = (&mut self.population, Vec::new());
        for stretch in stretches {
            population.follow(program, &stretch.route, stretch.first, &setup.watch)?;
            if let Some(readout) = &stretch.readout {
                tallies.push(population.read(program, readout)?);
                let values = readout.outputs.iter().map(|it| values(population, it.mean));
                let parents = population.ancestors().unwrap_or_default().to_vec();
                self.genealogy.push(values.collect(), parents);
                population.trace_ancestors();
            }
        }
        population.look_ahead().map_err(|it| it.at(Moment::Query))?;
        Ok(tallies)
    }
}

impl Pending {
    fn new(answer: Answer, readout: &Arc<CompiledReadout>, filtered: &Tally) -> Self {
        let lag = Some(filtered.lag.size)
            .filter(|&it| it > SLIGHT_LAG)
            .unwrap_or(0.0);
        let filtered = filtered.estimates(&readout.questions, &readout.outputs);
        Self {
            is_closed: vec![false; filtered.len()],
            smoothed: Smoothed {
                answer: Answer {
                    results: filtered.clone(),
                    ..answer
                },
                breadths: vec![0.0; filtered.len()],
                gaps: filtered.iter().map(|it| lag * it.spread()).collect(),
                filtered,
                closed_at: 0,
            },
            readout: Arc::clone(readout),
        }
    }

    fn is_open(&self) -> bool {
        self.is_closed.contains(&false)
    }

    /// Closes the answers that later readings can no longer move.
    fn review(&mut self, views: &[View], is_last: bool) {
        let tallies: Vec<Tally> = views.iter().map(View::tally).collect();
        let tally = Tally::of_replicates(&tallies);
        let estimates = tally.estimates(&self.readout.questions, &self.readout.outputs);
        let breadth = LazyCell::new(|| Breadth::of(&Vec::from_iter(&tallies)));
        for (question, mut estimate) in estimates.into_iter().enumerate() {
            let tie = match is_last || estimate.exact {
                true => 0.0,
                false => strongest_tie(views, question, tally.moments[question].mean),
            };
            if !self.is_closed[question] && (is_last || tie <= CHANCE * estimate.std_error) {
                estimate.std_error = estimate.std_error.hypot(TYPICAL_SHIFT * tie);
                self.smoothed.breadths[question] = breadth.0.get(question).copied().unwrap_or(0.0);
                (
                    self.smoothed.answer.results[question],
                    self.is_closed[question],
                ) = (estimate, true);
            }
        }
    }
}
