//! When the islands' answers are checked by other means, and what comes of it.

use super::head_start::HeadStart;
use super::nested::{Nested, Pins, Weighing};
use super::strategy::WORN_ISLAND;
use super::{Sampled, Sampler};
use crate::error::Stop;
use crate::replicates;
use crate::tally::{Doubt, Tally};

/// Where nothing is known to be wrong, only this share of effective points outdoes the islands.
const EFFICIENT: f64 = 0.2;
/// Such a check is cheap in up to this many dimensions.
const MOST_PINS_TO_CHECK: usize = 12;
/// The most by which chance lifts an unbiased estimate's logarithm.
const MOST_LUCK: f64 = 5.0;

/// Why the constants are weighed by the whole history.
#[derive(Clone, Copy, PartialEq)]
enum Reason {
    /// The islands are doubted, or have lost their constants.
    Trouble,
    /// Moves have followed the readings in order, and cannot cross between modes.
    Precaution,
}

/// It looks at most once.
pub struct SecondLook<'a> {
    sampler: &'a Sampler<'a>,
    head_start: Option<&'a HeadStart<'a>>,
    is_spent: bool,
}

impl<'a> SecondLook<'a> {
    pub fn new(sampler: &'a Sampler, head_start: Option<&'a HeadStart>) -> Self {
        Self {
            sampler,
            head_start,
            is_spent: sampler.questions.is_empty(),
        }
    }

    /// Answers to take the place of `endings`, if those call for it and better ones can be had.
    /// `restarts` says whether other islands are about to be tried.
    pub fn after(
        &mut self,
        endings: &[Result<Tally, Stop>],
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
        let prior_mass = tallies().next().map_or(0.0, Tally::mean_log_prior_mass);
        for tally in sampled.iter_mut().flat_map(|it| &mut it.endings).flatten() {
            tally.log_prior_mass = prior_mass + (tally.samples as f64).ln();
        }
        Ok(sampled)
    }
}

/// Points that find less evidence than the islands did have missed a mode.
fn finds_as_much(old: &Result<Tally, Stop>, new: &Result<Tally, Stop>) -> bool {
    let (Ok(old), Ok(new)) = (old, new) else {
        return old.is_err();
    };
    let error = old.evidence_error.hypot(new.inverse_effective.sqrt());
    let luck = if error < replicates::ROUGH_EVIDENCE {
        0.05 + 5.0 * error
    } else {
        MOST_LUCK
    };
    new.mean_log_mass() > old.mean_log_mass() - luck
}
