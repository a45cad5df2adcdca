//! Fits guides for as much of a journey's end as an allowance of work pays for.

use std::sync::Arc;

use super::Sampler;
use super::head_start::HeadStart;
use crate::belief::is_death;
use crate::error::{Failure, Moment, Stop};
use crate::population::{Course, Guide, Pass, Population, Program};
use crate::rounds::BUDGET;
use crate::route::{Journey, Route};
use crate::threads::on_each;

/// Guides are fitted apart, so that their islands disagree if there is more than one way to go.
const FEWEST_GUIDES: usize = 4;
const MOST_GUIDES: usize = 8;
/// More than the fewest are fitted while all of them take less work than this.
const PETTY: f64 = 0.2 * BUDGET;
/// A window that does not reach the start has a number of moves in this range.
const SHORTEST: usize = 32;
const LONGEST: usize = 1024;
/// No other island's random stream has this bit.
const GUIDE_STREAM: u64 = 1 << 60;

/// The last moves of a journey's prior and history.
pub struct Window<'a> {
    sampler: &'a Sampler<'a>,
    course: Course<'a>,
    moves: usize,
    /// How many an island makes before them.
    pub unguided: usize,
}

impl<'a> Window<'a> {
    /// The whole journey if `allowance` pays for that, and else its end.
    pub(super) fn within(
        allowance: f64,
        sampler: &'a Sampler,
        head_start: Option<&HeadStart>,
    ) -> Option<Self> {
        let (program, Journey { prior, history, .. }) = (sampler.program, sampler.journey);
        let backwards = || backwards(program, history).chain(backwards(program, prior));
        let all = head_start.map_or(prior.legs.len() + history.legs.len(), HeadStart::remaining);
        let mut left = allowance / FEWEST_GUIDES as f64;
        let is_affordable = |stages: &Vec<Pass>| {
            left -= stages
                .iter()
                .map(|&it| Course::cost_of(program, it))
                .sum::<f64>();
            left >= 0.0
        };
        let moves = match backwards().take(all).take_while(is_affordable).count() {
            count if count == all => all,
            count => {
                Some(count.min(LONGEST).min(history.legs.len())).filter(|&it| it >= SHORTEST)?
            }
        };
        let stages = backwards().take(moves).flat_map(|it| it.into_iter().rev());
        let mut passes = Vec::from_iter(stages);
        passes.reverse();
        let before = backwards().skip(moves).find_map(|it| it.last().copied());
        let columns = before.map_or_else(Arc::default, |it| Arc::clone(&it.stage.plan.columns));
        Some(Self {
            sampler,
            course: Course {
                program,
                passes,
                columns,
            },
            moves,
            unguided: all - moves,
        })
    }

    /// `None` unless `allowance` pays for the whole journey.
    pub fn whole(allowance: f64, sampler: &'a Sampler) -> Option<Self> {
        Self::within(allowance, sampler, None).filter(|it| it.unguided == 0)
    }

    /// `None` if too few are found.
    pub fn guides(&self) -> Result<Option<Vec<Arc<Guide>>>, Stop> {
        let count = ((PETTY / self.course.cost()) as usize).clamp(FEWEST_GUIDES, MOST_GUIDES);
        let (sampling, samples) = (self.sampler.sampling, self.course.samples());
        let mut streams = Vec::from_iter((0..count as u64).map(|it| GUIDE_STREAM | it));
        let guides = on_each(&mut streams, self.sampler.pool, |&mut stream| {
            let mut island = Population::new(samples, sampling.seed, stream);
            match self.approach(&mut island) {
                Err(stop) if is_death(&stop) => Ok(None),
                other => {
                    other.map(|()| Guide::fit(&self.course, island.particles(), &sampling.watch))
                }
            }
        });
        if sampling.watch.is_cancelled() {
            return Err(Failure::Interrupted.at(Moment::Query));
        }
        let guides = guides.into_iter().filter_map(Result::transpose);
        let guides = guides.collect::<Result<Vec<_>, _>>()?;
        Ok(Some(guides).filter(|it| it.len() >= FEWEST_GUIDES))
    }

    /// Takes a fresh island to its start.
    fn approach(&self, island: &mut Population) -> Result<(), Stop> {
        let Journey { prior, history, .. } = self.sampler.journey;
        let Some(before) = history.legs.len().checked_sub(self.moves) else {
            return Ok(());
        };
        let (program, watch) = (self.sampler.program, &self.sampler.sampling.watch);
        watch.plan((before * island.memory().samples()) as u64);
        island.begin(program, prior, watch)?;
        island.follow(program, &history.split_at(before).0, 0, watch)
    }
}

/// Each move's stages, from the last move to the first.
fn backwards<'a>(
    program: Program<'a>,
    route: &'a Route,
) -> impl Iterator<Item = Vec<Pass<'a>>> + use<'a> {
    let used: usize = route.legs.iter().map(|it| it.arguments as usize).sum();
    let mut rest = &route.arguments[..used];
    route.legs.iter().rev().map(move |leg| {
        let arguments;
        (rest, arguments) = rest.split_at(rest.len() - leg.arguments as usize);
        let stages = program.moves[leg.id.index()].stages.iter();
        stages.map(|stage| Pass { stage, arguments }).collect()
    })
}
