//! Islands with stretched noise, which are run when they are first asked about.

use batc_passes::LOG_WEIGHT;
use batc_theory::Cell;

use super::rarity::{Reach, Rung};
use crate::belief::is_death;
use crate::error::Stop;
use crate::population::{Population, Steering};
use crate::sampler::Sampler;
use crate::sampler::head_start::HeadStart;

const SMALLEST_ISLAND: u64 = 512;
const LARGEST_ISLAND: u64 = 1024;
/// What one of them may hold, where the state is large.
const MOST_NUMBERS: u64 = 1 << 22;
const PROBE_STREAM: u64 = 1 << 61;

pub struct Heat<'a> {
    sampler: &'a Sampler<'a>,
    head_start: Option<&'a HeadStart<'a>>,
    stretches: &'static [f64],
    /// Those that lived to the end of the history, with their stretches.
    islands: Option<Vec<(f64, Population)>>,
    /// For each ending that has been asked about, and each question.
    reaches: Vec<Option<Vec<Reach>>>,
}

impl<'a> Heat<'a> {
    pub fn new(
        sampler: &'a Sampler,
        head_start: Option<&'a HeadStart>,
        stretches: &'static [f64],
    ) -> Self {
        Self {
            sampler,
            head_start,
            stretches,
            islands: None,
            reaches: Vec::from_iter(sampler.journey.endings.iter().map(|_| None)),
        }
    }

    /// What each question comes to at an ending, where the true belief has so many `samples`.
    pub fn reaches(&mut self, ending: usize, samples: u64) -> Result<&[Reach], Stop> {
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
        for &stretch in self.stretches {
            let stream = PROBE_STREAM | (2.0 * stretch) as u64;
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
