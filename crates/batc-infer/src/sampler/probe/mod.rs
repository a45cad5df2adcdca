//! What worlds too rare to have been drawn may add to a mean.
//!
//! A few *heated* islands have their noise stretched, and their readings blurred to match. They
//! reach worlds that the samples never do, and how often they do says how rare those worlds are.

mod rarity;
mod stakes;

use batc_passes::LOG_WEIGHT;
use batc_theory::Cell;

use super::Sampler;
use super::head_start::HeadStart;
use crate::belief::is_death;
use crate::error::Stop;
use crate::population::{Population, Steering};
use crate::rounds::MOST_FOR_A_TAIL;
use crate::tally::Tally;
use crate::{Effort, Question};
use rarity::{Reach, Rung};
use stakes::Stakes;

/// What multiplies the noise of each heated island.
const STRETCHES: [f64; 5] = [1.5, 2.0, 3.0, 5.0, 10.0];
const SMALLEST_ISLAND: u64 = 512;
const LARGEST_ISLAND: u64 = 1024;
/// What one of them may hold, where the state is large.
const MOST_NUMBERS: u64 = 1 << 22;
const PROBE_STREAM: u64 = 1 << 61;

/// It heats islands only for a mean that calls for it, and then only once.
pub struct Probe<'a> {
    sampler: &'a Sampler<'a>,
    head_start: Option<&'a HeadStart<'a>>,
    /// For each ending and question.
    stakes: Vec<Vec<f64>>,
    /// The heated islands that lived to the end of the history, with their stretches.
    islands: Option<Vec<(f64, Population)>>,
    /// For each ending that has been probed, and each question.
    reaches: Vec<Option<Vec<Reach>>>,
}

impl<'a> Probe<'a> {
    pub fn new(sampler: &'a Sampler, head_start: Option<&'a HeadStart>) -> Self {
        Self {
            sampler,
            head_start,
            stakes: Vec::new(),
            islands: None,
            reaches: Vec::from_iter(sampler.journey.endings.iter().map(|_| None)),
        }
    }

    /// As [`Self::allow_for_unseen`], while the errors still decide how many samples to take.
    pub fn advise(&mut self, endings: &mut [Result<Tally, Stop>]) -> Result<(), Stop> {
        let has_no_budget = matches!(self.sampler.sampling.effort, Effort::Tolerance(_));
        let is_hopeless = |it: &Tally| it.samples >= MOST_FOR_A_TAIL;
        match has_no_budget && endings.iter().flatten().any(is_hopeless) {
            true => Ok(()),
            false => self.allow_for_unseen(endings),
        }
    }

    /// Puts the unseen worlds' share in each mean's error, and clears a tail that only looked heavy.
    pub fn allow_for_unseen(&mut self, endings: &mut [Result<Tally, Stop>]) -> Result<(), Stop> {
        for (ending, tally) in endings.iter_mut().enumerate() {
            let Ok(tally) = tally else { continue };
            for question in 0..self.sampler.questions.len() {
                if !self.is_in_doubt(tally, ending, question) {
                    continue;
                }
                let (unseen, effective) = (tally.unseen(), 1.0 / tally.inverse_effective);
                let moments = &mut tally.moments[question];
                let reach = &self.reaches(ending, tally.samples)?[question];
                let far = reach.beyond(moments.mean, moments.variance.sqrt());
                moments.tail.unseen = far.share_of_rarest(unseen);
                let squares = moments.variance * effective;
                if moments.tail.is_too_heavy && far.is_light(unseen, squares) {
                    moments.tail.count_as_light();
                }
            }
        }
        Ok(())
    }

    fn is_in_doubt(&mut self, tally: &Tally, ending: usize, index: usize) -> bool {
        let Sampler {
            program, journey, ..
        } = *self.sampler;
        let question = &self.sampler.questions[index];
        let output = &journey.endings[ending].readout.outputs[index];
        if !matches!(
            (question, output.mean),
            (Question::Expect(_), Cell::Column(_))
        ) {
            return false;
        }
        let moments = &tally.moments[index];
        if moments.variance == 0.0 || moments.tail.is_too_heavy {
            return true;
        }
        if self.stakes.is_empty() {
            self.stakes = Stakes::of_answers(program, journey);
        }
        let error = tally.estimate(question, output, moments).std_error;
        self.stakes[ending][index] * tally.unseen() > error
    }

    /// What each question comes to in the heated islands at an ending.
    fn reaches(&mut self, ending: usize, samples: u64) -> Result<&[Reach], Stop> {
        if self.islands.is_none() {
            let room = MOST_NUMBERS / self.sampler.journey.summary().columns.max(1) as u64;
            let size = (samples / 8)
                .clamp(SMALLEST_ISLAND, LARGEST_ISLAND)
                .min(room.max(16));
            self.islands = Some(self.heat(size as usize)?);
        }
        let reaches = match self.reaches[ending].take() {
            Some(known) => known,
            None => self.read(ending)?,
        };
        Ok(self.reaches[ending].insert(reaches))
    }

    fn heat(&self, size: usize) -> Result<Vec<(f64, Population)>, Stop> {
        let (sampler, mut islands) = (self.sampler, Vec::new());
        for (stream, stretch) in (PROBE_STREAM..).zip(STRETCHES) {
            let island = sampler.island(size, stream, self.head_start);
            let mut island = island.steered(Steering::heated(stretch));
            if survives(sampler.travel(&mut island, self.head_start))? {
                islands.push((stretch, island));
            }
        }
        Ok(islands)
    }

    fn read(&self, place: usize) -> Result<Vec<Reach>, Stop> {
        let Sampler {
            program,
            journey,
            sampling,
            ..
        } = *self.sampler;
        let (ending, first) = (&journey.endings[place], journey.history.legs.len());
        let mut islands = Vec::new();
        for (stretch, mut island) in self.islands.iter().flatten().cloned() {
            let followed = island.follow(program, &ending.route, first, &sampling.watch);
            if survives(followed.and_then(|()| island.evaluate(program, &ending.readout)))? {
                islands.push((stretch, island));
            }
        }
        let reach = |cell: Cell| {
            let rungs = islands.iter().filter_map(|(stretch, island)| {
                let (Cell::Column(column), memory) = (cell, island.memory()) else {
                    return None;
                };
                let (values, log_weights) = (memory.column(column), memory.column(LOG_WEIGHT));
                Some(Rung::new(*stretch, values, log_weights))
            });
            Reach::new(rungs.collect(), journey.summary_to(place).noises)
        };
        let outputs = ending.readout.outputs.iter();
        Ok(outputs.map(|it| reach(it.mean)).collect())
    }
}

/// Passes on a stop that is worse than an island's death.
fn survives(result: Result<(), Stop>) -> Result<bool, Stop> {
    match result {
        Err(stop) if is_death(&stop) => Ok(false),
        other => other.map(|()| true),
    }
}
