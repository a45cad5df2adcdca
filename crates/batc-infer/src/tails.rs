//! How heavy a quantity's tail is, from how much its variance differs between replicates.
//!
//! Where the tail falls as a power `-1/k` with `k` above a half, a replicate's variance follows a
//! stable law, whose logarithm has the variance `(4 k^2 - 1) pi^2 / 6` however large the replicate.
//! At `k` = 1 there is no mean.

use std::f64::consts::PI;

use crate::statistics::variance;

/// Fewer replicates than this cannot tell.
const FEWEST: usize = 16;
/// While no island's variance is this many times their mean, the tail is light.
const ORDINARY: f64 = 2.0;
/// The share of the logarithms' variance that lies above their median.
const UPPER_SHARE: f64 = 0.79;
/// An error is widened from this `k` on, at this rate.
const WIDENED_FROM: f64 = 0.55;
const WIDENING: f64 = 10.0;
/// No error can be trusted above this `k`. Its own noise is allowed for.
const HEAVIEST: f64 = 0.8;
const NOISE: f64 = 0.5;
/// A variance that this many replicates share has been seen often enough, and counts as no
/// heavier than this.
const HEAVIEST_SHARED: f64 = 0.7;
pub const WELL_SHARED: f64 = 15.0;

#[derive(Clone, Copy, Debug, Default)]
pub struct Tail {
    /// The share of the variance that one replicate holds, beyond what is usual.
    excess: f64,
    /// The standard deviation of the variances' logarithms.
    unevenness: f64,
    /// The `k` above, or 0 if it is light.
    pub index: f64,
    /// Whether the mean rests on worlds too rare to have been drawn, or does not exist.
    pub is_too_heavy: bool,
    /// What worlds that no sample reached may add to the mean, if they were looked for.
    pub unseen: f64,
}

impl Tail {
    pub fn of(variances: impl Iterator<Item = f64> + Clone, is_resampled: bool) -> Self {
        let count = variances.clone().count() as f64;
        let total: f64 = variances.clone().sum();
        let largest_share = variances.clone().fold(0.0, f64::max) / total;
        let is_ordinary = is_resampled && largest_share * count < ORDINARY;
        if count < FEWEST as f64 || total == 0.0 || is_ordinary {
            return Self::default();
        }
        let logs = Vec::from_iter(variances.clone().filter(|&it| it > 0.0).map(f64::ln));
        let spread = match logs.len() {
            count if count < FEWEST / 2 => 0.0,
            _ if is_resampled => upper_spread(logs),
            _ => variance(&logs),
        };
        let mut index = 0.5 * (1.0 + spread / (PI * PI / 6.0)).sqrt();
        let sharers = 1.0 / variances.map(|it| (it / total).powi(2)).sum::<f64>();
        if sharers >= WELL_SHARED {
            index = index.min(HEAVIEST_SHARED);
        }
        Self {
            excess: (largest_share - 3.0 / count).max(0.0),
            unevenness: spread.sqrt(),
            index,
            is_too_heavy: index > HEAVIEST + NOISE / count.sqrt(),
            unseen: 0.0,
        }
    }

    /// Whether the variance seems not to exist, so that much of the mean may lie unseen.
    pub fn is_heavy(self) -> bool {
        self.index > WIDENED_FROM
    }

    /// For a rare event with a light tail, whose few hits make the replicates differ as much.
    pub fn count_as_light(&mut self) {
        (self.index, self.is_too_heavy) = (0.0, false);
    }

    /// What multiplies any error. Where one replicate holds much of the variance, the samples'
    /// own variance is too small.
    pub fn widening(self) -> f64 {
        1.0 + 3.0 * self.excess
    }

    /// The least share of independent samples' error that a mean can have. Sobol points tame all
    /// but the last of a tail, which leaves their errors small and skewed.
    pub fn least_share(self) -> f64 {
        (3.0 * self.unevenness).min(1.0)
    }

    /// What further multiplies the error of a mean that has no bounds.
    pub fn widening_of_a_mean(self) -> f64 {
        let wanted = 1.0 + WIDENING * (self.index - WIDENED_FROM);
        (wanted / self.widening()).max(1.0)
    }
}

/// The variance from the larger half, since an island that has collapsed says nothing of the tail.
fn upper_spread(mut logs: Vec<f64>) -> f64 {
    let count = logs.len();
    let (_, &mut median, above) = logs.select_nth_unstable_by(count / 2, f64::total_cmp);
    above.iter().map(|it| (it - median).powi(2)).sum::<f64>() / count as f64 / UPPER_SHARE
}
