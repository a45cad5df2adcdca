//! How hard to try, and with what.

use batc_passes::Method;

use crate::Watch;

/// How an answer is computed.
#[derive(Clone, Debug, Default)]
pub struct Sampling {
    /// How many samples to take.
    pub effort: Effort,
    /// Whether exact methods may be used.
    pub method: Method,
    /// Whether to draw independent samples where Sobol points would do better.
    pub independent: bool,
    /// It fixes the answer, whatever the number of threads.
    pub seed: u64,
    /// All cores by default.
    pub threads: Option<usize>,
    /// Follows or stops the call.
    pub watch: Watch,
}

/// How many samples to take.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Effort {
    /// The theory's `set-samples`, or else a standard error of 0.001 within a budget of work.
    #[default]
    Default,
    /// Until the standard error of a belief is at most this, or that of a mean is at most
    /// twice this times the standard deviation.
    Tolerance(f64),
    /// Exactly this many.
    Samples(u64),
}

impl Effort {
    /// Each island leaves a tally, so memory bounds the samples.
    const MOST_SAMPLES: u64 = 1 << 34;

    /// Refuses a count that no query could finish with.
    pub(crate) fn check(self) -> Result<(), batc_syntax::Diagnostic> {
        match self {
            Self::Samples(count) if count > Self::MOST_SAMPLES => {
                Err(batc_syntax::Diagnostic::new(format!(
                    "a query takes at most 2^34 samples, not {count}"
                )))
            }
            _ => Ok(()),
        }
    }

    /// The tolerance that [`Self::Default`] aims at.
    pub const DEFAULT_TOLERANCE: f64 = 1e-3;

    /// This effort, with the theory's `set-samples` as the default.
    #[doc(hidden)]
    pub fn or_samples(self, samples: Option<u64>) -> Self {
        match (self, samples) {
            (Self::Default, Some(count)) => Self::Samples(count),
            _ => self,
        }
    }
}
