//! Compares two ways of sampling one journey by the evidence that they find.
//!
//! Each estimate of the evidence is unbiased, so one that is far lower has missed something.

use crate::error::Stop;
use crate::replicates::ROUGH_EVIDENCE;
use crate::tally::Tally;

/// The most by which chance lifts an unbiased estimate's logarithm.
const MOST_LUCK: f64 = 5.0;

/// What some samples say at each of a journey's endings.
pub type Endings = Vec<Result<Tally, Stop>>;

pub fn finds_as_much(old: &Result<Tally, Stop>, new: &Result<Tally, Stop>) -> bool {
    match (old, new) {
        (Ok(old), Ok(new)) => !finds_more(new, old),
        _ => old.is_err(),
    }
}

pub fn finds_more(old: &Tally, new: &Tally) -> bool {
    let error = |it: &Tally| it.evidence_error.max(it.inverse_effective.sqrt());
    let luck = match error(old).hypot(error(new)) {
        error if error < ROUGH_EVIDENCE => 0.05 + 5.0 * error,
        _ => MOST_LUCK,
    };
    new.mean_log_mass() > old.mean_log_mass() + luck
}

/// Samples that head for the later readings from the start cannot measure the prior.
pub fn copy_prior_mass(old: &Endings, new: &mut Endings) {
    let first = old.iter().flatten().next();
    let prior_mass = first.map_or(0.0, Tally::mean_log_prior_mass);
    for tally in new.iter_mut().flatten() {
        tally.log_prior_mass = prior_mass + (tally.samples as f64).ln();
    }
}
