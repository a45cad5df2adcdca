//! When islands go again under guides, and when their answers take the place of the plain ones.

use std::sync::Arc;

use super::campaign::Campaign;
use super::comparison::{Endings, copy_prior_mass, finds_as_much, finds_more};
use super::head_start::HeadStart;
use super::nested::Pins;
use super::probe::Probe;
use super::strategy::WORN_ISLAND;
use super::window::Window;
use super::{Replicate, Sampled, Sampler};
use crate::Sampling;
use crate::breadth::Breadth;
use crate::error::Stop;
use crate::lag::SERIOUS_LAG;
use crate::population::{Guide, Population};
use crate::replicates::ROUGH_EVIDENCE;
use crate::rounds::BUDGET;
use crate::tally::{Doubt, Moments, Tally};

/// An alarm that has faded below this is past.
const FADED: f64 = 0.05;
/// With this relative error, the evidence is nearly all from one or two islands.
const UNSOUND_EVIDENCE: f64 = 0.5;
/// A rival within this many standard deviations is no other mode.
const NEAR: f64 = 6.0;
/// A rough guide may miss some of a tail, so it must divide a sound error by this.
const ROUGH_HANDICAP: f64 = 2.0;
/// Its weights are skewed, and a window sensor's errors came out this much larger than their bars.
const ROUGH_WIDENING: f64 = 1.3;
/// The work that guides may take. Constants need the whole history, however long.
const ALLOWANCE: f64 = 0.2 * BUDGET;
const ALLOWANCE_FOR_CONSTANTS: f64 = BUDGET;

/// What plain islands may have got wrong.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// Their trouble is long past.
    Evidence,
    Answers,
}

impl Need {
    pub fn of(tally: &Tally) -> Option<Self> {
        if tally.lag.alarm > FADED || tally.least_worth() < WORN_ISLAND {
            return Some(Self::Answers);
        }
        let is_unsound = tally.evidence_error > UNSOUND_EVIDENCE || tally.extra_cost > 0.0;
        (tally.lag.alarmed > 0.5 && is_unsound).then_some(Self::Evidence)
    }
}

pub struct Guidance<'a> {
    /// What the islands without a guide said.
    plain: &'a Endings,
    guides: Vec<Arc<Guide>>,
    /// How many moves an island makes before its guide takes over.
    unguided: usize,
}

impl Sampler<'_> {
    /// Answers to take the place of `plain` ones, if guides give better.
    pub(super) fn guided(
        &self,
        head_start: Option<&HeadStart>,
        plain: &Endings,
        replicates: &[Replicate],
        need: Need,
    ) -> Result<Option<Sampled>, Stop> {
        let allowance = match Pins::of(self.program, self.journey) {
            // Moves keep up with a few draws that are made once.
            Some(pins) if pins.is_complete => return Ok(None),
            Some(pins) if pins.has_constants => ALLOWANCE_FOR_CONSTANTS,
            _ => ALLOWANCE,
        };
        let window = Window::within(allowance, self, head_start);
        let Some(window) = window.filter(|it| it.unguided == 0 || need == Need::Answers) else {
            return Ok(None);
        };
        let Some(guides) = window.guides()? else {
            return Ok(None);
        };
        let guidance = Guidance {
            plain,
            guides,
            unguided: window.unguided,
        };
        let sampler = Sampler {
            sampling: &Sampling {
                independent: true,
                ..self.sampling.clone()
            },
            ..*self
        };
        let mut campaign = Campaign::new(&sampler, head_start, Some(&guidance));
        let probe = &mut Probe::new(self, head_start);
        let first = campaign.run_round(probe)?;
        let islands =
            |ending: usize| Vec::from_iter(replicates.iter().map(|it| &it.endings[ending].tally));
        let breadths = Vec::from_iter((0..plain.len()).map(|it| Breadth::of(&islands(it))));
        let is_borne_out = guidance.is_borne_out(self, &first, &breadths);
        is_borne_out
            .then(|| campaign.finish(first, probe))
            .transpose()
    }
}

impl Guidance<'_> {
    pub fn appoint(&self, island: &mut Population, replicate: usize) {
        island.be_guided_after(self.unguided, &self.guides[replicate % self.guides.len()]);
    }

    fn is_rough(&self) -> bool {
        self.guides.iter().any(|it| it.is_rough)
    }

    /// Gives guided islands what they cannot know themselves.
    pub fn hand_down(&self, guided: &mut Endings) {
        if self.is_rough() {
            let moments = guided.iter_mut().flatten().flat_map(|it| &mut it.moments);
            moments.for_each(|it| it.squared_error *= ROUGH_WIDENING * ROUGH_WIDENING);
        }
        copy_prior_mass(self.plain, guided);
        for (old, new) in self.plain.iter().zip(guided) {
            if let (Ok(old), Ok(new)) = (old, new)
                && !settles_the_doubt(old, new)
            {
                new.doubt.clone_from(&old.doubt);
            }
        }
    }

    /// Whether guided islands have missed nothing, and do better than the plain ones.
    fn is_borne_out(&self, sampler: &Sampler, guided: &Endings, breadths: &[Breadth]) -> bool {
        let (plain, questions) = (sampler.findings(self.plain), sampler.questions.len());
        let is_sound = plain.lag < SERIOUS_LAG && plain.worth >= WORN_ISLAND;
        let handicap = match is_sound && self.is_rough() {
            true => ROUGH_HANDICAP,
            false => 1.0,
        };
        let is_closer = handicap * sampler.findings(guided).error < plain.error;
        let keeps_the_modes = |(new, breadth): (&Result<Tally, Stop>, &Breadth)| {
            new.iter().all(|it| breadth.is_kept_by(it, questions))
        };
        let pairs = || self.plain.iter().zip(guided);
        let living = || pairs().filter_map(|(old, new)| old.as_ref().ok().zip(new.as_ref().ok()));
        let is_degenerate = living().any(|(_, new)| new.is_degenerate(questions));
        let is_better = living().any(|(old, new)| finds_more(old, new))
            || (!is_degenerate && (is_closer || living().any(mends_the_evidence)));
        is_better
            && pairs().all(|(old, new)| finds_as_much(old, new))
            && guided.iter().zip(breadths).all(keeps_the_modes)
    }
}

/// A rough estimate of the evidence is most often too low.
fn mends_the_evidence((old, new): (&Tally, &Tally)) -> bool {
    old.evidence_error > ROUGH_EVIDENCE.max(2.0 * new.evidence_error)
        && new.mean_log_mass() > old.mean_log_mass()
}

/// Scouts also outdo islands that merely lag. The guides then find more evidence, in worlds that
/// lie the scouts' way or are not far from theirs.
fn settles_the_doubt(old: &Tally, new: &Tally) -> bool {
    let Doubt::Rival(answers) = &old.doubt else {
        return finds_more(old, new);
    };
    let is_met = |((old, new), rival): ((&Moments, &Moments), &f64)| {
        let (gap, way) = (rival - old.mean, new.mean - old.mean);
        2.0 * way * gap >= gap * gap || (rival - new.mean).abs() < NEAR * new.variance.sqrt()
    };
    finds_more(old, new)
        && old
            .moments
            .iter()
            .zip(&new.moments)
            .zip(answers)
            .all(is_met)
}
