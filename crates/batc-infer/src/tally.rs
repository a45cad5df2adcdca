//! Weighted moments, and the error bars that come from them.

use batc_passes::Output;
use batc_theory::Cell;

use crate::{Estimate, Question};

/// The weighted samples of one or more islands, summed up.
#[derive(Clone, Debug)]
pub struct Tally {
    pub samples: u64,
    /// The log of the sum of the weights.
    pub log_mass: f64,
    /// The same, just after the prior.
    pub log_prior_mass: f64,
    /// The sum of the squares of the normalised weights.
    pub inverse_effective: f64,
    pub is_resampled: bool,
    /// One for each question, unless every sample has died.
    pub moments: Vec<Moments>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    pub mean: f64,
    pub variance: f64,
    /// The variance of the mean, if the samples are independent.
    pub squared_error: f64,
}

impl Default for Tally {
    fn default() -> Self {
        Self {
            samples: 0,
            log_mass: f64::NEG_INFINITY,
            log_prior_mass: f64::NEG_INFINITY,
            inverse_effective: 0.0,
            is_resampled: false,
            moments: Vec::new(),
        }
    }
}

fn log_sum(a: f64, b: f64) -> f64 {
    let (high, low) = (a.max(b), a.min(b));
    if low == f64::NEG_INFINITY {
        high
    } else {
        high + (low - high).exp().ln_1p()
    }
}

impl Tally {
    pub fn is_alive(&self) -> bool {
        self.log_mass > f64::NEG_INFINITY
    }

    pub fn log_evidence(&self) -> f64 {
        self.log_mass - self.log_prior_mass
    }

    /// Pools the samples of both.
    pub fn merge(&mut self, other: &Self) {
        let log_mass = log_sum(self.log_mass, other.log_mass);
        if !self.is_alive() {
            self.moments.clone_from(&other.moments);
            self.inverse_effective = other.inverse_effective;
        } else if other.is_alive() {
            self.blend(other, (other.log_mass - log_mass).exp());
        }
        self.samples += other.samples;
        self.log_mass = log_mass;
        self.log_prior_mass = log_sum(self.log_prior_mass, other.log_prior_mass);
        self.is_resampled |= other.is_resampled;
    }

    fn blend(&mut self, other: &Self, share: f64) {
        let kept = 1.0 - share;
        for (own, new) in self.moments.iter_mut().zip(&other.moments) {
            let gap = new.mean - own.mean;
            let between =
                (kept * share * gap).powi(2) * (self.inverse_effective + other.inverse_effective);
            *own = Moments {
                mean: own.mean + share * gap,
                variance: own.variance
                    + share * (new.variance - own.variance)
                    + kept * share * gap * gap,
                squared_error: kept * kept * own.squared_error
                    + share * share * new.squared_error
                    + between,
            };
        }
        self.inverse_effective =
            kept * kept * self.inverse_effective + share * share * other.inverse_effective;
    }

    fn pooled<'t>(tallies: impl IntoIterator<Item = &'t Self>) -> Self {
        let mut pooled = Self::default();
        tallies.into_iter().for_each(|tally| pooled.merge(tally));
        pooled
    }

    /// Pools independent replicates. Resampling ties an island's samples together, so the
    /// error then comes from the spread between replicates.
    pub fn of_replicates(replicates: &[Self]) -> Self {
        let pooled = Self::pooled(replicates);
        let mut living: Vec<Self> = replicates
            .iter()
            .filter(|it| it.is_alive())
            .cloned()
            .collect();
        if !pooled.is_resampled || living.len() < 2 {
            return pooled;
        }
        even_out(&mut living);
        let mut evened = Self::pooled(&living);
        let shares: Vec<f64> = living
            .iter()
            .map(|it| (it.log_mass - evened.log_mass).exp())
            .collect();
        let freedom = 1.0 - shares.iter().map(|share| share * share).sum::<f64>();
        for (index, moments) in evened.moments.iter_mut().enumerate() {
            let deviation =
                |(it, share): (&Self, &f64)| share * (it.moments[index].mean - moments.mean);
            let squares: f64 = living
                .iter()
                .zip(&shares)
                .map(deviation)
                .map(|it| it * it)
                .sum();
            moments.squared_error = squares / freedom;
        }
        Self {
            moments: evened.moments,
            inverse_effective: evened.inverse_effective,
            ..pooled
        }
    }

    pub fn estimates(&self, questions: &[Question], outputs: &[Output]) -> Vec<Estimate> {
        let results = questions.iter().zip(outputs).zip(&self.moments);
        results
            .map(|((question, output), moments)| self.estimate(question, output, moments))
            .collect()
    }

    fn estimate(&self, question: &Question, output: &Output, moments: &Moments) -> Estimate {
        let exact = matches!(output.mean, Cell::Scalar(_));
        let mut estimate = Estimate {
            query: question.text().to_owned(),
            value: moments.mean,
            std_error: if exact {
                0.0
            } else {
                moments.squared_error.sqrt()
            },
            exact,
            ..Estimate::default()
        };
        match question {
            Question::Expect(_) => estimate.sd = Some(moments.variance.max(0.0).sqrt()),
            Question::Bel(_) if exact => estimate.value = estimate.value.clamp(0.0, 1.0),
            Question::Bel(_) => {
                estimate.value = estimate.value.clamp(0.0, 1.0);
                // With no hit in n samples, 95 in 100 probabilities are below 3 / n.
                estimate.std_error = estimate
                    .std_error
                    .hypot((1.5 * self.inverse_effective).min(0.5));
            }
        }
        estimate
    }
}

/// Over a long history the replicates' evidence drifts apart by chance alone, until one would
/// outweigh the rest. This flattens their weights just enough that half of them count.
fn even_out(replicates: &mut [Tally]) {
    let top = replicates
        .iter()
        .map(|it| it.log_mass)
        .fold(f64::NEG_INFINITY, f64::max);
    let effective = |power: f64| {
        let weights = || {
            replicates
                .iter()
                .map(|it| ((it.log_mass - top) * power).exp())
        };
        weights().sum::<f64>().powi(2) / weights().map(|it| it * it).sum::<f64>()
    };
    let mut power = 1.0;
    while effective(power) < 0.5 * replicates.len() as f64 {
        power *= 0.8;
    }
    for replicate in replicates {
        replicate.log_mass = (replicate.log_mass - top) * power;
    }
}
