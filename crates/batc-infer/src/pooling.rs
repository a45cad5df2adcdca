//! Several tallies as one, as if all their samples were independent.

use smallvec::SmallVec;

use crate::lag::Lag;
use crate::tally::{Doubt, Moments, Tally};

/// Something for each of a few tallies. A stream pools its islands at every row.
pub(crate) type Each<T> = SmallVec<[T; 32]>;

/// A living tally, and its share of the weight.
#[derive(Clone, Copy)]
pub(crate) struct Part<'t> {
    pub tally: &'t Tally,
    pub share: f64,
}

impl Tally {
    /// Adds the samples of `other`.
    pub fn merge(&mut self, other: &Self) {
        *self = Self::pooled(&[self, other]);
    }

    pub(crate) fn pooled(tallies: &[&Self]) -> Self {
        let mut parts = Each::new();
        let mut pooled = Self::totals(tallies, &mut parts);
        pooled.mix(&parts);
        pooled
    }

    /// All but what [`Self::mix`] sets. The living tallies go into `parts`.
    pub(crate) fn totals<'t>(tallies: &[&'t Self], parts: &mut Each<Part<'t>>) -> Self {
        let greatest = |log_of: fn(&Self) -> f64| {
            let logs = tallies.iter().map(|it| log_of(it));
            logs.fold(f64::MIN, |top, it| if it > top { it } else { top })
        };
        let (top, prior_top) = (greatest(|it| it.log_mass), greatest(|it| it.log_prior_mass));
        let (mut all, mut mass, mut prior_mass) = (Self::default(), 0.0, 0.0);
        for &tally in tallies {
            all.samples += tally.samples;
            all.is_resampled |= tally.is_resampled;
            all.extra_cost += tally.extra_cost;
            if tally.doubt != Doubt::None && tally.doubt > all.doubt {
                all.doubt.clone_from(&tally.doubt);
            }
            prior_mass += ratio(tally.log_prior_mass, prior_top);
            if tally.is_alive() {
                let share = ratio(tally.log_mass, top);
                parts.push(Part { tally, share });
                mass += share;
            }
        }
        parts.iter_mut().for_each(|it| it.share /= mass);
        all.log_mass = top + mass.ln();
        all.log_prior_mass = prior_top + prior_mass.ln();
        all.bonus = mean_of(parts, |it| it.bonus);
        all
    }

    /// Sets the lag, the moments and the effective samples.
    pub(crate) fn mix(&mut self, parts: &[Part]) {
        self.lag = Lag {
            size: mean_of(parts, |it| it.lag.size),
            alarm: mean_of(parts, |it| it.lag.alarm),
            alarmed: mean_of(parts, |it| it.lag.alarmed),
            redone: mean_of(parts, |it| it.lag.redone),
        };
        let questions = counting(parts).map(|it| it.tally.moments.len()).min();
        for index in 0..questions.unwrap_or(0) {
            self.moments.push(mixed_moments(parts, index));
        }
        let squares = counting(parts).map(|it| it.share * it.share * it.tally.inverse_effective);
        self.inverse_effective = squares.sum();
    }
}

/// Of two masses, from their logarithms.
fn ratio(log: f64, top: f64) -> f64 {
    if log == top { 1.0 } else { (log - top).exp() }
}

/// A part with no share may hold anything.
fn counting<'p, 't>(parts: &'p [Part<'t>]) -> impl Iterator<Item = &'p Part<'t>> {
    parts.iter().filter(|it| it.share > 0.0)
}

/// Exact where all are equal, and 0 where there are none.
pub(crate) fn mean_of(parts: &[Part], value: impl Fn(&Tally) -> f64) -> f64 {
    let leading = parts.iter().find(|it| it.share * parts.len() as f64 >= 0.5);
    let pivot = leading.map_or(0.0, |it| value(it.tally));
    let deviations = counting(parts).map(|it| it.share * (value(it.tally) - pivot));
    pivot + deviations.sum::<f64>()
}

fn mixed_moments(parts: &[Part], index: usize) -> Moments {
    let mut all = Moments {
        mean: mean_of(parts, |it| it.moments[index].mean),
        ..Moments::default()
    };
    for &Part { tally, share } in counting(parts) {
        let own = &tally.moments[index];
        let apart = (own.mean - all.mean).powi(2);
        all.variance += share * (own.variance + apart);
        all.folded_variance += share * own.folded_variance;
        all.squared_error += share * share * (own.squared_error + apart * tally.inverse_effective);
    }
    all
}
