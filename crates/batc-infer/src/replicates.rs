//! Error bars from independent replicates, and whether they can be trusted.

use crate::tails::Tail;
use crate::tally::{Moments, Tally};

/// With fewer replicates than this their spread says too little alone.
const FEWEST: usize = 6;
/// A replicate that is worth fewer independent samples than this is degenerate.
const DEGENERATE_BELOW: f64 = 3.0;
/// An error is widened by this over the worth of an island.
const SKEW: f64 = 4.0;
/// Weights are left alone while this share of the replicates counts, and are otherwise
/// flattened until the second share does.
const BALANCED: f64 = 0.5;
const FLATTENED: f64 = 0.8;
/// An evidence whose relative error seems larger than this may have any error.
pub const ROUGH_EVIDENCE: f64 = 0.25;

impl Tally {
    /// Pools islands that each drew their own noise. Resampling ties an island's samples
    /// together, so the error then comes from the spread between islands.
    pub fn of_replicates(replicates: &[Self]) -> Self {
        if replicates.iter().any(|it| it.is_resampled) {
            return Self::by_spread(replicates);
        }
        let mut pooled = Self::pooled(replicates);
        pooled.widen_for_tails(replicates);
        pooled
    }

    /// Pools replicates within which the samples are not independent.
    pub fn by_spread(replicates: &[Self]) -> Self {
        let pooled = Self::pooled(replicates);
        let living: Vec<&Self> = replicates.iter().filter(|it| it.is_alive()).collect();
        if living.len() < 2 {
            return pooled;
        }
        let standings = Standing::of_all(&living);
        let power = flattening(&standings);
        let mut shares: Vec<f64> = standings.iter().map(|it| it.mass(power)).collect();
        let total: f64 = shares.iter().sum();
        shares.iter_mut().for_each(|it| *it /= total);
        let mut evened = Self::weighed(living.iter().copied().zip(shares.iter().copied()));
        for (index, moments) in evened.moments.iter_mut().enumerate() {
            let spread = spread_error(
                &shares,
                living
                    .iter()
                    .map(|it| it.moments[index].mean - moments.mean),
            );
            let own = if living.len() < FEWEST {
                moments.squared_error
            } else {
                0.0
            };
            moments.squared_error = spread.max(own);
            if pooled.is_resampled {
                moments.squared_error = with_bias(moments, living.len(), power)
                    + evened.lag * evened.lag * moments.variance;
            }
        }
        evened.widen_for_tails(replicates);
        Self {
            moments: evened.moments,
            inverse_effective: evened.inverse_effective,
            replicates: living.len(),
            evidence_error: evidence_error(&standings),
            ..pooled
        }
    }

    /// How many independent samples one replicate is worth, for the moments at `index`.
    pub fn worth(&self, index: usize) -> f64 {
        match self.moments.get(index) {
            Some(it) if self.is_resampled && self.replicates >= FEWEST && it.has_spread() => {
                it.variance / (it.squared_error * self.replicates as f64)
            }
            _ => f64::INFINITY,
        }
    }

    /// The least [worth](Self::worth), over the questions and the surveyed state.
    pub(crate) fn least_worth(&self) -> f64 {
        let worths = (0..self.moments.len()).map(|it| self.worth(it));
        worths.fold(f64::INFINITY, f64::min)
    }

    /// Whether the islands have each shrunk to a few samples of their own, so that neither the
    /// answers to the first `questions` nor their errors mean much.
    pub fn is_degenerate(&self, questions: usize) -> bool {
        let is_worthless = |index| self.worth(index) < DEGENERATE_BELOW;
        // Islands that are stuck in different places can agree on a test, and all be wrong.
        let is_stuck = (questions..self.moments.len()).any(is_worthless);
        let is_unanimous = |it: &Moments| it.mean == 0.0 || it.mean == 1.0;
        (0..questions).any(is_worthless)
            || (is_stuck && self.moments[..questions].iter().any(is_unanimous))
    }

    fn widen_for_tails(&mut self, replicates: &[Self]) {
        let living = replicates.iter().filter(|it| it.is_alive());
        let spread = self
            .moments
            .iter_mut()
            .enumerate()
            .filter(|it| it.1.has_spread());
        for (index, moments) in spread {
            let variances = living.clone().map(|it| it.moments[index].variance);
            moments.tail = Tail::of(variances, self.is_resampled);
            moments.squared_error *= moments.tail.widening().powi(2);
        }
    }
}

impl Moments {
    /// Whether the samples differ by more than rounding, and not just by a stray few.
    fn has_spread(&self) -> bool {
        self.variance > 1e-26 * self.mean * self.mean && self.variance > 1e-4 * self.folded_variance
    }
}

/// The variance of a weighted mean, widened as Student's t is for few replicates.
fn spread_error(shares: &[f64], deviations: impl Iterator<Item = f64>) -> f64 {
    let squares: f64 = shares
        .iter()
        .zip(deviations)
        .map(|(share, it)| (share * it).powi(2))
        .sum();
    let effective = 1.0 / shares.iter().map(|share| share * share).sum::<f64>();
    squares * effective / (effective - 3.0).max(0.5)
}

/// The squared error with room for bias. Each island's own answer is biased by about its spread
/// over its worth. Weighing many islands by their evidence removes that, and flattening brings it
/// back. Weak islands also have so skewed an evidence that a few dozen of them look too alike.
fn with_bias(moments: &Moments, replicates: usize, power: f64) -> f64 {
    let inverse_worth = (moments.squared_error * replicates as f64 / moments.variance).min(1.0);
    let bias = (1.0 - power) * moments.variance.sqrt() * inverse_worth;
    moments.squared_error * (1.0 + SKEW * inverse_worth).powi(2) + bias * bias
}

/// A replicate beside the others.
struct Standing {
    samples: f64,
    /// The log of its mean weight over the greatest.
    lead: f64,
}

impl Standing {
    fn of_all(replicates: &[&Tally]) -> Vec<Self> {
        let standing = |it: &&Tally| Self {
            samples: it.samples as f64,
            lead: it.log_mass - (it.samples as f64).ln(),
        };
        let mut all: Vec<Self> = replicates.iter().map(standing).collect();
        let top = all
            .iter()
            .map(|it| it.lead)
            .fold(f64::NEG_INFINITY, f64::max);
        all.iter_mut().for_each(|it| it.lead -= top);
        all
    }

    /// With its mean weight raised to `power`.
    fn mass(&self, power: f64) -> f64 {
        match power {
            0.0 => self.samples,
            _ => self.samples * (power * self.lead).exp(),
        }
    }
}

/// The relative standard error of the replicates' mean weight.
fn evidence_error(standings: &[Standing]) -> f64 {
    let count = standings.len() as f64;
    (count / effective(standings, 1.0) - 1.0).max(0.0).sqrt() / (count - 1.0).sqrt()
}

/// How many replicates count when their evidence is raised to `power`.
fn effective(standings: &[Standing], power: f64) -> f64 {
    let weights = standings.iter().map(|it| it.mass(power));
    let (sum, squares) = weights.fold((0.0, 0.0), |(sum, squares), it| {
        (sum + it, squares + it * it)
    });
    sum * sum / squares
}

/// Over a long history the replicates' evidence drifts apart by chance alone, until one would
/// outweigh the rest. This is the power of it that leaves most of them counting.
fn flattening(standings: &[Standing]) -> f64 {
    let effective = |power| effective(standings, power);
    let most = effective(0.0);
    if effective(1.0) >= BALANCED * most {
        return 1.0;
    }
    let powers: [f64; 24] = std::array::from_fn(|it| 0.7_f64.powi(it as i32 + 1));
    let first = powers.partition_point(|&it| effective(it) < FLATTENED * most);
    powers.get(first).copied().unwrap_or(0.0)
}
