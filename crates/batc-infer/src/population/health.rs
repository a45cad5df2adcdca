//! Signs that an island has too few samples that count.

use batc_jit::Memory;
use batc_passes::LOG_WEIGHT;

use super::particles::Particles;

/// One reading that leaves less than this share has collapsed them.
const COLLAPSE_BELOW: f64 = 0.02;
/// Far into a plan a rewind costs as much as thousands of actions, and later noise soon mends a
/// mild collapse. There, only less than this share, or than this many, is worth one.
const WRECKED_BELOW: f64 = 0.002;
const FEWEST_UNWRECKED: f64 = 6.0;
/// They are worn when they act as fewer unrelated families than this share.
const WORN_BELOW: f64 = 0.01;
/// The same where no noise has come since the last resampling, so that moves are cheap.
const WORN_WITHOUT_NOISE_BELOW: f64 = 0.7;
/// At least this many must count, unless that is more than one in 25.
const FEWEST_EFFECTIVE: f64 = 20.0;

impl Particles {
    pub fn has_collapsed(&self) -> bool {
        self.ledger.effective < self.least(COLLAPSE_BELOW, FEWEST_EFFECTIVE)
    }

    #[inline]
    pub fn is_wrecked(&self) -> bool {
        self.ledger.effective < self.least(WRECKED_BELOW, FEWEST_UNWRECKED)
    }

    /// The most standard deviations by which the weights move a column's mean.
    pub fn shift_by_weighing(&mut self, columns: &[u32]) -> f64 {
        let shift = |&column: &u32| {
            let plain = self.memory.mean_and_variance(None, column);
            let weighed = self.memory.mean_and_variance(Some(LOG_WEIGHT), column);
            (weighed.mean - plain.mean).abs() / plain.variance.sqrt()
        };
        // With no spread or no weight it is NaN, which `max` passes over.
        columns.iter().map(shift).fold(0.0, f64::max)
    }

    /// Whether some column has few families left, looked at before a resampling.
    pub fn is_worn(&self, columns: &[u32]) -> bool {
        let ledger = &self.ledger;
        let share = if ledger.is_refreshed {
            WORN_BELOW
        } else {
            WORN_WITHOUT_NOISE_BELOW
        };
        ledger.due.is_some()
            && ledger.resamplings > 0
            && self.families(columns) < self.least(share, FEWEST_EFFECTIVE)
    }

    /// How many unrelated samples the least varied column is worth.
    fn families(&self, columns: &[u32]) -> f64 {
        let counts = columns.iter().map(|&it| families(&self.memory, it));
        counts.fold(self.samples() as f64, f64::min)
    }

    #[inline]
    fn least(&self, share: f64, fewest: f64) -> f64 {
        let samples = self.samples() as f64;
        (share * samples).max(fewest.min(samples / 25.0))
    }
}

/// Resampling keeps relatives side by side, so neighbours differ less than strangers do, by the
/// share of neighbours that are unrelated. NaN if all are equal.
fn families(memory: &Memory, column: u32) -> f64 {
    let half = memory.samples() / 2;
    let strangers = memory.squared_gaps(column, half) / (memory.samples() - half) as f64;
    memory.squared_gaps(column, 1) / strangers
}
