//! When the islands' answers are checked by other means, and what comes of it.

use super::comparison::{Endings, copy_prior_mass, finds_as_much};
use super::guidance::Need;
use super::head_start::HeadStart;
use super::nested::{Nested, Pins, Weighing};
use super::strategy::WORN_ISLAND;
use super::{Design, Replicate, Sampled, Sampler};
use crate::error::Stop;
use crate::tally::Doubt;

/// Where nothing is known to be wrong, only this share of effective points outdoes the islands.
const EFFICIENT: f64 = 0.2;
/// Such a check is cheap in up to this many dimensions.
const MOST_PINS_TO_CHECK: usize = 12;

/// Why the constants are weighed by the whole history.
#[derive(Clone, Copy, PartialEq)]
enum Reason {
    /// The islands are doubted, or have lost their constants.
    Trouble,
    /// Moves have followed the readings in order, and cannot cross between modes.
    Precaution,
}

/// It tries guides once, and the whole history once.
pub struct SecondLook<'a> {
    sampler: &'a Sampler<'a>,
    head_start: Option<&'a HeadStart<'a>>,
    may_guide: bool,
    is_spent: bool,
}

impl<'a> SecondLook<'a> {
    pub fn new(sampler: &'a Sampler, head_start: Option<&'a HeadStart>) -> Self {
        Self {
            sampler,
            head_start,
            may_guide: !sampler.questions.is_empty(),
            is_spent: sampler.questions.is_empty(),
        }
    }

    /// Answers to take the place of `endings`, if those call for it and better ones can be had.
    /// `restarts` says whether other islands are about to be tried.
    pub fn after(
        &mut self,
        design: Design,
        endings: &Endings,
        replicates: &[Replicate],
        restarts: bool,
    ) -> Result<Option<Sampled>, Stop> {
        let need = endings.iter().flatten().filter_map(Need::of).max();
        if let Some(need) = need.filter(|_| self.may_guide && design == Design::Filter) {
            self.may_guide = false;
            if let Some(guided) = self
                .sampler
                .guided(self.head_start, endings, replicates, need)?
            {
                return Ok(Some(guided));
            }
        }
        self.by_the_whole_history(endings, restarts)
    }

    fn by_the_whole_history(
        &mut self,
        endings: &Endings,
        restarts: bool,
    ) -> Result<Option<Sampled>, Stop> {
        let (program, journey) = (self.sampler.program, self.sampler.journey);
        let tallies = || endings.iter().flatten();
        let is_doubted = tallies().any(|it| it.doubt != Doubt::None);
        let is_degenerate = tallies().any(|it| it.is_degenerate(self.sampler.questions.len()));
        let is_worn = !restarts && tallies().any(|it| it.least_worth() < WORN_ISLAND);
        let has_moved = tallies().any(|it| it.extra_cost > 0.0);
        if self.is_spent || !(is_doubted || is_worn || has_moved) {
            return Ok(None);
        }
        let Some(pins) = Pins::of(program, journey) else {
            self.is_spent = true;
            return Ok(None);
        };
        let legs = journey.history.legs.iter();
        let readings = legs.filter(|it| program.moves[it.id.index()].summary.weighs);
        let is_cheap = pins.is_complete && pins.all.len() <= MOST_PINS_TO_CHECK;
        let reason = if is_doubted || (is_worn && (pins.has_constants || is_degenerate)) {
            Reason::Trouble
        } else if has_moved && is_cheap && readings.count() > 1 {
            Reason::Precaution
        } else {
            return Ok(None);
        };
        self.is_spent = true;
        let accepts = |weighing: &Weighing| {
            let mut pairs = endings.iter().zip(&weighing.sampled.endings);
            (reason == Reason::Trouble || weighing.efficiency >= EFFICIENT)
                && pairs.all(|(old, new)| finds_as_much(old, new))
        };
        let mut sampled = Nested::new(self.sampler, self.head_start, &pins).run(accepts)?;
        if let Some(sampled) = &mut sampled {
            copy_prior_mass(endings, &mut sampled.endings);
        }
        Ok(sampled)
    }
}
