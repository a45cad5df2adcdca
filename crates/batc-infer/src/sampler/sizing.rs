//! How a round's samples are split into replicates and islands. None of it depends on the threads.

use std::ops::Range;

use batc_jit::SobolRun;

use crate::engine::Summary;
use crate::{Effort, Sampling};

/// The fewest samples that are worth a replicate of their own.
pub const BLOCK: u64 = 512;
/// A filter's islands are as large as the second-level cache allows, unless they degenerate.
pub const USUAL_ISLAND: u64 = 1 << 14;
pub const PLAIN_REPLICATES: u64 = 64;
const SOBOL_REPLICATES: u64 = 32;
const LONGEST_RUN: u64 = SobolRun::LONGEST as u64;
const SOBOL_BLOCK: u64 = 2048;
/// Beyond this many sources of noise, Sobol points gain less than they cost.
const MOST_SOBOL_NOISES: usize = 12;

/// Where the samples' noise comes from, and what is done about their weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Design {
    /// Nothing varies, so one run gives the answer.
    Exact,
    /// Nothing weighs.
    Plain,
    Sobol,
    Filter,
    /// A filter that knows where later readings will pull it.
    Guided,
    /// Constants are weighed by the whole history. It sizes its own rounds.
    Nested,
}

impl Design {
    pub fn is_a_filter(self) -> bool {
        matches!(self, Self::Filter | Self::Guided)
    }

    pub fn without_points(summary: Summary) -> Self {
        match summary {
            _ if !summary.varies() => Self::Exact,
            _ if summary.weighs => Self::Filter,
            _ => Self::Plain,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Island {
    pub samples: usize,
    pub stream: u64,
    /// The samples of its replicate that came before it in the Sobol sequence.
    pub offset: usize,
}

/// One round of sampling.
#[derive(Clone, Debug)]
pub struct Round {
    pub design: Design,
    pub number: u64,
    pub samples: u64,
    /// The replicates that it adds to.
    pub replicates: Range<usize>,
    /// The Sobol points that each of those has had already.
    pub offset: u64,
}

/// Whether a journey with this summary starts on Sobol points.
pub fn suits_points(summary: Summary, sampling: &Sampling) -> bool {
    let is_short = summary.noises <= MOST_SOBOL_NOISES && !summary.needs_a_sampler;
    let has_enough =
        !matches!(sampling.effort, Effort::Samples(count) if count < 32 * SOBOL_REPLICATES);
    is_short && has_enough && !sampling.independent
}

/// The work for this many samples, as a summary counts it, with that of making and reading them.
pub fn work_of(samples: f64, summary: Summary) -> f64 {
    const FOR_A_DRAW: f64 = 0.3;
    const FOR_THE_MOMENTS: f64 = 0.5;
    samples * (summary.cost + FOR_A_DRAW * summary.noises as f64 + FOR_THE_MOMENTS)
}

/// About how many Sobol points a test of two draws takes.
pub fn likely_points(effort: Effort) -> f64 {
    match effort {
        Effort::Samples(count) => count as f64,
        Effort::Tolerance(tolerance) => (2.0 / tolerance).powf(4.0 / 3.0),
        Effort::Default => likely_points(Effort::Tolerance(Effort::DEFAULT_TOLERANCE)),
    }
}

/// Part `index` of `total`, split as evenly as it can be.
pub fn share(total: u64, parts: u64, index: u64) -> u64 {
    total / parts + u64::from(index < total % parts)
}

/// More replicates give a steadier error bar, and larger ones a smaller bias.
pub fn filter_replicates(samples: u64) -> u64 {
    match samples {
        0..32_768 => (samples / BLOCK).clamp(1, 16),
        _ => 32,
    }
}

/// The samples that go through a whole tape together, where nothing weighs them. More of them share
/// each action's fixed cost, so they are as many as half of the second-level cache holds.
fn unweighted_island(columns: usize) -> u64 {
    const ROOM_IN_NUMBERS: usize = 1 << 16;
    1 << (ROOM_IN_NUMBERS / columns.max(1)).clamp(128, 2048).ilog2()
}

impl Round {
    pub fn first(design: Design, samples: u64) -> Self {
        let replicates = match design {
            Design::Exact => 1,
            Design::Plain => samples.div_ceil(BLOCK).min(PLAIN_REPLICATES),
            Design::Sobol => samples.div_ceil(LONGEST_RUN).max(SOBOL_REPLICATES),
            Design::Filter | Design::Guided | Design::Nested => {
                filter_replicates(samples).max(samples.div_ceil(USUAL_ISLAND))
            }
        };
        Self {
            design,
            number: 0,
            samples,
            replicates: 0..replicates as usize,
            offset: 0,
        }
    }

    /// A further round of at least `samples`, in islands of at most `largest_island`.
    pub fn next(&self, samples: u64, largest_island: u64) -> Self {
        let (reached, so_far) = (self.offset + self.each(), self.replicates.end as u64);
        let fresh = |count: u64| self.replicates.end..self.replicates.end + count as usize;
        let (replicates, each, offset) = match self.design {
            Design::Exact | Design::Plain => {
                let count = samples.div_ceil(BLOCK).min(PLAIN_REPLICATES);
                (
                    0..count as usize,
                    samples.div_ceil(count).next_multiple_of(BLOCK),
                    0,
                )
            }
            // Sobol points are at their best in powers of two. Short of a doubling, more
            // replicates are the cheaper way.
            Design::Sobol if self.can_lengthen() && samples >= reached * so_far => {
                let end = (reached + samples.div_ceil(so_far)).next_power_of_two();
                let each = end.min(LONGEST_RUN) - reached;
                (0..self.replicates.end, each, reached)
            }
            Design::Sobol => (fresh(samples.div_ceil(reached)), reached, 0),
            Design::Filter | Design::Guided | Design::Nested => {
                let count = filter_replicates(samples)
                    .min(samples / self.each())
                    .max(samples.div_ceil(largest_island));
                let count = count.next_multiple_of(2);
                (
                    fresh(count),
                    samples.div_ceil(count).next_multiple_of(128),
                    0,
                )
            }
        };
        Self {
            design: self.design,
            number: self.number + 1,
            samples: each * replicates.len() as u64,
            replicates,
            offset,
        }
    }

    /// Whether its replicates are runs of Sobol points that have room for more.
    pub fn can_lengthen(&self) -> bool {
        self.design == Design::Sobol && self.offset + self.each() < LONGEST_RUN
    }

    /// The most samples that it gives one replicate.
    pub fn each(&self) -> u64 {
        self.samples.div_ceil(self.replicates.len() as u64)
    }

    /// Each sample's state takes `columns` numbers.
    pub fn islands(
        &self,
        replicate: usize,
        columns: usize,
    ) -> impl Iterator<Item = Island> + use<> {
        let position = (replicate - self.replicates.start) as u64;
        let samples = share(self.samples, self.replicates.len() as u64, position);
        let size = match self.design {
            Design::Exact | Design::Filter | Design::Guided | Design::Nested => samples.max(1),
            Design::Plain => unweighted_island(columns),
            Design::Sobol => SOBOL_BLOCK,
        };
        let (round, offset, stride) =
            (self.number << 48, self.offset, self.replicates.len() as u64);
        (0..samples.div_ceil(size)).map(move |index| Island {
            samples: size.min(samples - index * size) as usize,
            stream: round | (index * stride + position),
            offset: (offset + index * size) as usize,
        })
    }
}
