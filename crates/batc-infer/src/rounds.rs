//! When sampling in rounds has done enough, and how large the next round is.

use crate::Effort;

/// The default effort's budget, in counted nanoseconds of one core.
pub const BUDGET: f64 = 1e10;
/// Worlds that this many samples have not reached are given up on.
pub const MOST_FOR_A_TAIL: u64 = 1 << 27;
/// How far past the predicted need a round goes, so that one more is rare.
const MARGIN: f64 = 1.1;

/// What an effort asks of rounds that go on until the error is small.
#[derive(Clone, Copy, Debug)]
pub struct Goal {
    pub tolerance: f64,
    /// The samples that may yet be taken.
    pub left: u64,
    taken: u64,
}

impl Effort {
    /// The goal after `taken` samples, where the default budget pays for `affordable` in all.
    /// `None` for a fixed count.
    #[doc(hidden)]
    pub fn goal(self, taken: u64, affordable: f64) -> Option<Goal> {
        let (tolerance, most) = match self {
            Self::Samples(_) => return None,
            Self::Tolerance(tolerance) => (tolerance, u64::MAX >> 16),
            Self::Default => (Self::DEFAULT_TOLERANCE, affordable as u64),
        };
        Some(Goal {
            tolerance,
            left: most.saturating_sub(taken),
            taken,
        })
    }
}

impl Goal {
    /// As many of `wanted` further samples as may be taken, unless those are too few to matter.
    pub fn allow(self, wanted: u64) -> Option<u64> {
        Some(wanted.min(self.left)).filter(|&count| count >= self.taken / 8)
    }

    /// The further independent samples to take after finding this error, if any.
    pub fn further(self, error: f64) -> Option<u64> {
        let wanted = self.taken as f64 * (growth(error / self.tolerance) - 1.0);
        self.allow(wanted as u64).filter(|_| error > self.tolerance)
    }
}

/// What independent samples must be multiplied by to divide their error by `excess`. An error
/// from few samples is itself rough, so it is capped.
pub fn growth(excess: f64) -> f64 {
    (MARGIN * excess * excess).clamp(1.25, 64.0)
}
