//! Widening a smoother's errors for what the spread of its islands cannot show.
//!
//! Its samples are never moved, so a reading far from the belief leaves all of its islands short in
//! the same direction. Their kinship shows such a *gap*, and so does a filter that can mend itself.
//! A gap widens each answer that was open just then, and those that had just closed by less.

use crate::belief::{LAGGING, LOST_MODE};
use crate::lag::SERIOUS_LAG;

use crate::{Answer, Estimate};

/// A gap of up to this many standard errors may be chance.
const CHANCE: f64 = 3.5;
/// A closed answer may still have this correlation with the present, which goes on falling as fast.
const TIE_AT_CLOSING: f64 = 0.03;
/// Gaps come in runs, so a few of them show how large they get.
const MOST_GAPS: usize = 256;

/// The answer about one moment, and how it came about.
pub struct Smoothed {
    pub answer: Answer,
    /// What the smoother's samples said at that moment, before later readings.
    pub filtered: Vec<Estimate>,
    /// How far they may have been from the truth then, for each question, beyond chance.
    pub gaps: Vec<f64>,
    /// For each question, the least variance that keeps all the modes that its islands found.
    pub breadths: Vec<f64>,
    /// How many moments had passed when its last answer closed.
    pub closed_at: usize,
}

/// Adds the gaps to `reference`, which holds a robust filter's answer at each moment.
pub fn compare_filters(all: &mut [Smoothed], reference: &[Answer]) {
    for (Smoothed { filtered, gaps, .. }, other) in all.iter_mut().zip(reference) {
        for ((own, other), known) in filtered.iter().zip(&other.results).zip(gaps) {
            let gap = (own.value - other.value).abs();
            let is_real = gap > CHANCE * own.std_error.hypot(other.std_error);
            // Where the filter itself may lag, so may the smoother.
            let is_in_doubt = other.std_error > CHANCE * own.std_error;
            if is_real || is_in_doubt || *known > 0.0 {
                *known = known.max(gap).max(other.std_error);
            }
        }
    }
}

pub fn audit(all: &mut [Smoothed]) {
    for question in 0..all.first().map_or(0, |it| it.gaps.len()) {
        let gaps = all.iter().map(|it| it.gaps[question]).enumerate();
        let gaps = Vec::from_iter(gaps.filter(|it| it.1 > 0.0));
        for (moment, smoothed) in all.iter_mut().enumerate() {
            let later = gaps[gaps.partition_point(|it| it.0 < moment)..].iter();
            let span = smoothed.closed_at.saturating_sub(moment).max(1) as f64;
            let reaching_back = |&(at, gap): &(usize, f64)| match at < smoothed.closed_at {
                true => gap,
                false => gap * TIE_AT_CLOSING.powf((at - moment) as f64 / span),
            };
            let estimate = &mut smoothed.answer.results[question];
            if !estimate.exact {
                let widest = later.take(MOST_GAPS).map(reaching_back).fold(0.0, f64::max);
                estimate.std_error = estimate.std_error.hypot(widest);
            }
        }
    }
}

/// A guide heads for one mode, so it may have dropped one where the plain samples are far wider.
/// Their answer then stands, unless they have been `outdone`, and otherwise the error reaches them.
pub fn allow_for_dropped_modes(guided: &mut [Smoothed], plain: &[Smoothed], outdone: bool) {
    for (new, old) in guided.iter_mut().zip(plain) {
        let olds = old.answer.results.iter().zip(&old.breadths);
        for (new, (old, breadth)) in new.answer.results.iter_mut().zip(olds) {
            let lost = breadth - new.spread().powi(2);
            if lost > 0.0 && outdone {
                new.std_error = new.std_error.hypot(old.spread());
            } else if lost > 0.0 {
                let std_error = old.std_error.max(0.5 * (new.value - old.value).abs());
                *new = Estimate {
                    std_error,
                    ..old.clone()
                };
            }
        }
    }
}

/// The greatest error, in standard deviations.
pub fn roughness(all: &[Smoothed]) -> f64 {
    let estimates = all.iter().flat_map(|it| &it.answer.results);
    2.0 * estimates.map(Estimate::relative_error).fold(0.0, f64::max)
}

/// The evidence comes from `reference`, and so does any word of a lost mode.
pub fn finish(mut all: Vec<Smoothed>, reference: &[Answer]) -> Vec<Answer> {
    if let Some(last) = reference.last() {
        allow_for_a_lost_mode(&mut all, last);
    }
    let finish = |(mut smoothed, filtered): (Smoothed, &Answer)| {
        let mut pairs = smoothed.gaps.iter().zip(&smoothed.filtered);
        if pairs.any(|(&gap, it)| gap > SERIOUS_LAG * it.spread()) {
            smoothed.answer.warnings.push(LAGGING.to_owned());
        }
        Answer {
            log_evidence: filtered.log_evidence,
            ..smoothed.answer
        }
    };
    all.into_iter().zip(reference).map(finish).collect()
}

/// Had the filter kept the mode, every moment might look different.
fn allow_for_a_lost_mode(all: &mut [Smoothed], last: &Answer) {
    if !last.warnings.iter().any(|it| it == LOST_MODE) {
        return;
    }
    for Smoothed { answer, .. } in all {
        let pairs = answer.results.iter_mut().zip(&last.results);
        for (estimate, last) in pairs.filter(|(it, _)| !it.exact) {
            estimate.std_error = estimate.std_error.max(last.std_error);
        }
        answer.warnings.push(LOST_MODE.to_owned());
    }
}
