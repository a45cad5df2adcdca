//! How widely plain islands have found the state, which guided ones must match.
//!
//! A guide heads for one mode. Islands that merely lag or are worn lie scattered about one place.
//! If they fall into groups instead, or are each wider than the guided belief, it has lost a mode.

use crate::population::NARROWEST;
use crate::statistics::mean;
use crate::tally::{Moments, Tally};

/// An island whose log evidence is this far behind the best stands for nothing.
const HOPELESS: f64 = 25.0;
/// Islands fall into groups if one gap between them is this share of their range, or if the median
/// gap is this share of the mean one. Eight islands in one group seldom do either.
const PARTING: f64 = 2.0 / 3.0;
const HUDDLED: f64 = 0.15;
/// A belief that holds both groups has no more standard deviations than this in the gap.
const WIDEST_GAP: f64 = 4.0;

/// For each of a tally's moments, the least variance that keeps all modes.
pub struct Breadth(pub Vec<f64>);

impl Breadth {
    pub fn of(islands: &[&Tally]) -> Self {
        let living = islands.iter().filter(|it| it.is_alive());
        let best = living
            .clone()
            .map(|it| it.mean_log_mass())
            .fold(f64::MIN, f64::max);
        let hopeful = Vec::from_iter(living.filter(|it| it.mean_log_mass() > best - HOPELESS));
        let count = hopeful.iter().map(|it| it.moments.len()).min();
        let least =
            |index| least_variance(Vec::from_iter(hopeful.iter().map(|it| it.moments[index])));
        Self((0..count.unwrap_or(0)).map(least).collect())
    }

    /// The state is surveyed after the `questions`. A test's truth can part islands in one mode.
    pub fn is_kept_by(&self, guided: &Tally, questions: usize) -> bool {
        let first = if self.0.len() > questions {
            questions
        } else {
            0
        };
        let mut pairs = self.0.iter().zip(&guided.moments).skip(first);
        pairs.all(|(&least, moments)| moments.variance >= least)
    }
}

fn least_variance(mut islands: Vec<Moments>) -> f64 {
    islands.sort_by(|a, b| a.mean.total_cmp(&b.mean));
    let within = mean(&Vec::from_iter(islands.iter().map(|it| it.variance)));
    let gaps = islands.windows(2).map(|it| it[1].mean - it[0].mean);
    (NARROWEST * within).max((parting(gaps.collect()) / WIDEST_GAP).powi(2))
}

/// The widest of the gaps between neighbours, if they fall into groups, and otherwise 0.
fn parting(mut gaps: Vec<f64>) -> f64 {
    gaps.sort_by(f64::total_cmp);
    let Some(&widest) = gaps.last() else {
        return 0.0;
    };
    let (median, range) = (gaps[gaps.len() / 2], gaps.iter().sum::<f64>());
    let is_parted = widest >= PARTING * range || median < HUDDLED * mean(&gaps);
    if is_parted { widest } else { 0.0 }
}
