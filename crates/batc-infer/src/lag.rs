//! How far samples may be behind the belief, which their spread cannot show.

use serde::{Deserialize, Serialize};

/// A lag of this many standard deviations gets a warning.
pub const SERIOUS_LAG: f64 = 0.25;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Lag {
    /// What it adds to each standard error, in standard deviations.
    pub size: f64,
    /// It is 1 after anything that may have left a lag, and fades as that would.
    pub alarm: f64,
    /// The share of the islands that have ever raised the alarm.
    pub alarmed: f64,
    /// It is 1 after the island has gone over a pull again, and fades like the alarm.
    pub redone: f64,
}

impl Lag {
    #[inline]
    pub fn has_faded(&self) -> bool {
        self.size + self.alarm + self.redone == 0.0
    }

    /// Keeps this share of it.
    pub fn fade(&mut self, share: f64) {
        for part in [&mut self.size, &mut self.alarm, &mut self.redone] {
            // Arithmetic on subnormal numbers is slow.
            *part = if *part > 1e-9 { *part * share } else { 0.0 };
        }
    }
}
