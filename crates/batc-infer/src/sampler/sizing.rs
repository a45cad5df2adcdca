//! How many samples each round takes, and how they are split. None of it depends on the threads.

use crate::Effort;
use crate::engine::Summary;

const DEFAULT_TOLERANCE: f64 = 1e-3;
/// The default effort's budget, in the nanoseconds that [`Summary::cost`] counts.
const BUDGET: f64 = 1e10;
/// The first round, unless that would take much of the budget.
const PILOT: u64 = 1 << 15;
/// The samples that stay in the first-level cache through a whole tape.
const BLOCK: u64 = 512;
/// A filter's islands are as large as the second-level cache allows.
const LARGEST_ISLAND: u64 = 1 << 13;
/// How far past the predicted need a round goes, so that one more is rare.
const MARGIN: f64 = 1.05;

/// Why sampling ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Halt {
    /// Nothing varied, so one run gave the answer.
    Exact,
    Done,
    OutOfBudget {
        tolerance: f64,
    },
}

#[derive(Clone, Copy, Debug)]
pub struct Island {
    pub samples: usize,
    pub stream: u64,
}

pub struct Sizing {
    summary: Summary,
    effort: Effort,
    replicates: u64,
    round: u64,
    round_samples: u64,
    earlier_samples: u64,
}

impl Sizing {
    pub fn new(summary: Summary, effort: Effort) -> Self {
        let fewest = if summary.weighs { 8 * BLOCK } else { 2 * BLOCK };
        let samples = match effort {
            _ if !summary.varies() => 1,
            Effort::Samples(count) => count.max(1),
            _ => (affordable(summary) / 8).clamp(fewest, PILOT) / fewest * fewest,
        };
        let replicates = match effort {
            _ if !summary.varies() => 1,
            _ if summary.weighs => filter_replicates(samples),
            Effort::Samples(_) => samples.div_ceil(BLOCK).min(64),
            _ => 64,
        };
        Self {
            summary,
            effort,
            replicates,
            round: 0,
            round_samples: samples,
            earlier_samples: 0,
        }
    }

    pub fn replicates(&self) -> usize {
        self.replicates as usize
    }

    pub fn round_samples(&self) -> u64 {
        self.round_samples
    }

    /// One replicate's islands in this round.
    pub fn islands(&self, replicate: usize) -> impl Iterator<Item = Island> {
        let count = match self.summary.weighs {
            true => self
                .round_samples
                .div_ceil(LARGEST_ISLAND)
                .next_multiple_of(self.replicates),
            false => self.round_samples.div_ceil(BLOCK),
        };
        (replicate as u64..count)
            .step_by(self.replicates as usize)
            .map(move |index| Island {
                samples: (self.round_samples / count
                    + u64::from(index < self.round_samples % count))
                    as usize,
                stream: self.round << 48 | index,
            })
    }

    /// Plans another round, or says why there is none. `error` is in a tolerance's units.
    pub fn next_round(&mut self, error: f64) -> Option<Halt> {
        let (tolerance, most) = match self.effort {
            _ if !self.summary.varies() => return Some(Halt::Exact),
            Effort::Samples(_) => return Some(Halt::Done),
            Effort::Tolerance(tolerance) => (tolerance, u64::MAX >> 2),
            Effort::Default => (DEFAULT_TOLERANCE, affordable(self.summary)),
        };
        if error <= tolerance {
            return Some(Halt::Done);
        }
        let taken = self.earlier_samples + self.round_samples;
        // An error from few samples is itself rough, so growth is capped.
        let growth = (MARGIN * (error / tolerance).powi(2)).clamp(1.2, 64.0);
        let wanted = ((taken as f64 * growth) as u64)
            .min(most)
            .saturating_sub(taken);
        if wanted < taken / 8 {
            return Some(Halt::OutOfBudget { tolerance });
        }
        let unit = if self.summary.weighs {
            64 * self.replicates
        } else {
            BLOCK
        };
        (self.round, self.earlier_samples) = (self.round + 1, taken);
        self.round_samples = wanted.next_multiple_of(unit);
        None
    }
}

fn affordable(summary: Summary) -> u64 {
    (BUDGET / summary.cost) as u64
}

/// More replicates give a steadier error bar, and larger ones a smaller bias.
pub fn filter_replicates(samples: u64) -> u64 {
    match samples {
        0..1024 => samples.min(8),
        1024..32_768 => 16,
        _ => 32,
    }
}
