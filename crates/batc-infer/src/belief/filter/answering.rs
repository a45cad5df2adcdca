//! Pools the islands' tallies into an answer for each line.

use super::backlog::Line;
use super::{Filter, Passage, is_death};
use crate::belief::Setup;
use crate::engine::CompiledReadout;
use crate::lag::SERIOUS_LAG;
use crate::sampler::Design;
use crate::tally::{Doubt, Tally};
use crate::{Answer, Engine, words};

pub const ANSWERS_IN_A_TASK: usize = 16;
/// Of pooling one island's tally, in the units of a summary's cost.
const COST_OF_POOLING: f64 = 100.0;

const DEGENERATE: &str = "the samples have shrunk to a few that disagree, so the answers are \
    rough and their errors may be too small; more samples help";
pub const LAGGING: &str = "the readings pull the belief faster than the samples follow, so the \
    errors are widened by a guess at the lag; more noise in the theory may fit the readings better";

pub const LOST_MODE: &str = "the latest readings favour worlds that the samples have lost, so the \
    errors are widened to reach them; `query` weighs the whole history at once";
const HEAVY_TAIL: &str = "a mean does not exist, or rests on worlds too rare to sample, so its \
    error may be too small";

/// Lines that every island has been along.
pub(super) struct Tallied<'l> {
    /// The filter as it was then, without its islands.
    filter: Filter,
    /// Those that get an answer.
    asked: Vec<Asked<'l>>,
    passages: Vec<Passage>,
}

struct Asked<'l> {
    readout: &'l CompiledReadout,
    actions: usize,
}

impl<'l> Tallied<'l> {
    pub fn new(filter: &Filter, lines: &'l [Line], passages: Vec<Passage>) -> Self {
        let asked = lines.iter().filter_map(|line| {
            Some(Asked {
                readout: line.planned.readout.as_ref()?,
                actions: line.end(),
            })
        });
        Self {
            filter: filter.outline(),
            asked: asked.take(answered_count(&passages)).collect(),
            passages,
        }
    }

    /// How many answers it gives.
    pub fn len(&self) -> usize {
        self.asked.len()
    }

    /// Of making them all.
    pub fn cost(&self) -> f64 {
        match self.passages.len() {
            0 | 1 => 0.0,
            islands => COST_OF_POOLING * (islands * self.len()) as f64,
        }
    }

    /// Overwrites `answers` with its own, from the one at `first` on.
    pub fn write(&self, setup: &Setup, first: usize, answers: &mut [Answer]) {
        let mut living = Vec::with_capacity(self.passages.len());
        for (index, answer) in (first..).zip(answers) {
            living.clear();
            living.extend(self.passages.iter().filter_map(|it| it.tallies.get(index)));
            answer.warnings.clear();
            match living[..] {
                [only] => self.fill(&self.asked[index], only, answer),
                _ => {
                    let mut tally = Tally::of_borrowed(&living);
                    let warning = warning(&tally, self.asked[index].readout);
                    answer.warnings.extend(warning.map(str::to_owned));
                    tally.allow_for_doubt();
                    self.fill(&self.asked[index], &tally, answer);
                }
            }
            answer.log_evidence += self.filter.log_share(living.len());
            answer.seed = setup.seed;
        }
    }

    fn fill(&self, asked: &Asked, tally: &Tally, answer: &mut Answer) {
        let (readout, summary) = (asked.readout, self.filter.summary);
        tally.write_estimates(&readout.questions, &readout.outputs, &mut answer.results);
        answer.log_evidence = tally.log_evidence();
        answer.actions = asked.actions;
        answer.samples = if summary.varies() { tally.samples } else { 0 };
        let method = words::method_name(Design::without_points(summary), tally);
        method.clone_into(&mut answer.method);
        answer.method.push_str(&readout.folding);
    }
}

impl Engine {
    /// Takes back all of a stream's `answers`, whose memory then serves for later ones. Freeing
    /// them would hold up the threads that made them.
    pub fn recycle(&mut self, answers: &mut Vec<Answer>) {
        /// Answers that are merged into ranges are made anew, and could pile up.
        const MOST_KEPT: usize = 4096;
        self.spent_answers.append(answers);
        self.spent_answers.truncate(MOST_KEPT);
    }

    /// Answers to be overwritten.
    pub(super) fn spare_answers(&mut self, count: usize) -> Vec<Answer> {
        let kept = self.spent_answers.len().saturating_sub(count);
        let mut answers = Vec::from_iter(self.spent_answers.drain(kept..));
        answers.resize_with(count, Answer::default);
        answers
    }
}

fn warning(tally: &Tally, readout: &CompiledReadout) -> Option<&'static str> {
    match tally.doubt {
        Doubt::Rival(_) => Some(LOST_MODE),
        _ if tally.bias() > SERIOUS_LAG => Some(LAGGING),
        _ if tally.is_degenerate(readout.outputs.len()) => Some(DEGENERATE),
        _ => tally.too_heavy(&readout.questions).map(|_| HEAVY_TAIL),
    }
}

/// Answers go on while any island lives, but not past a fault.
fn answered_count(passages: &[Passage]) -> usize {
    let faulty = passages
        .iter()
        .filter(|it| it.stop.is_some_and(|stop| !is_death(&stop)));
    let count = |passage: &Passage| passage.tallies.len();
    let furthest = || passages.iter().map(count).max();
    faulty.map(count).min().or_else(furthest).unwrap_or(0)
}
