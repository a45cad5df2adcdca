//! What worlds too rare to have been drawn may add to a mean.
//!
//! A few *heated* islands have their noise stretched, and their readings blurred to match. They
//! reach worlds that the samples never do, and how often they do says how rare those worlds are.

mod heat;
mod rarity;
mod stakes;

use batc_theory::Cell;

use super::Sampler;
use super::head_start::HeadStart;
use crate::error::Stop;
use crate::rounds::MOST_FOR_A_TAIL;
use crate::tally::Tally;
use crate::{Effort, Question};
use heat::Heat;
use rarity::HOTTEST_SEARCH;
use stakes::Stakes;

/// What multiplies the noise of each heated island.
const STRETCHES: [f64; 5] = [1.5, 2.0, 3.0, 5.0, 10.0];

/// It heats islands only for a mean that calls for it, and then only once.
pub struct Probe<'a> {
    sampler: &'a Sampler<'a>,
    /// For each ending and question.
    stakes: Vec<Vec<f64>>,
    /// One island, which mostly shows that nothing is at stake after all.
    glance: Heat<'a>,
    ladder: Heat<'a>,
}

impl<'a> Probe<'a> {
    pub fn new(sampler: &'a Sampler, head_start: Option<&'a HeadStart>) -> Self {
        Self {
            sampler,
            stakes: Vec::new(),
            glance: Heat::new(sampler, head_start, &[HOTTEST_SEARCH]),
            ladder: Heat::new(sampler, head_start, &STRETCHES),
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
                if !self.is_in_doubt(tally, ending, question)? {
                    continue;
                }
                let (unseen, effective) = (tally.unseen(), 1.0 / tally.inverse_effective);
                let moments = &mut tally.moments[question];
                let reach = &self.ladder.reaches(ending, tally.samples)?[question];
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

    fn is_in_doubt(&mut self, tally: &Tally, ending: usize, index: usize) -> Result<bool, Stop> {
        let Sampler {
            program, journey, ..
        } = *self.sampler;
        let question = &self.sampler.questions[index];
        let output = &journey.endings[ending].readout.outputs[index];
        if !matches!(
            (question, output.mean),
            (Question::Expect(_), Cell::Column(_))
        ) {
            return Ok(false);
        }
        let moments = &tally.moments[index];
        if moments.variance == 0.0 || moments.tail.is_too_heavy {
            return Ok(true);
        }
        if self.stakes.is_empty() {
            self.stakes = Stakes::of_answers(program, journey);
        }
        let error = tally.estimate(question, output, moments).std_error;
        let matters = |distance: f64| distance * tally.unseen() > error;
        Ok(
            (moments.tail.is_heavy() || matters(self.stakes[ending][index]))
                && matters(
                    self.glance.reaches(ending, tally.samples)?[index].furthest(moments.mean),
                ),
        )
    }
}
