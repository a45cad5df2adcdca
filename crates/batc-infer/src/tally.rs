//! Weighted moments of samples, and pooling them.

use batc_passes::Output;
use batc_theory::Cell;
use batc_theory::special::log_sum;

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
    /// What tempering and moves cost, in the units of a summary's cost.
    pub extra_cost: f64,
    /// The living replicates whose spread gave the errors, or 0.
    pub replicates: usize,
    /// One for each question and then for any surveyed state, unless every sample has died.
    pub moments: Vec<Moments>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Moments {
    pub mean: f64,
    /// Between the samples.
    pub variance: f64,
    /// The mean variance that is left within a sample, where part of the belief is folded.
    pub folded_variance: f64,
    /// The variance of the mean.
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
            extra_cost: 0.0,
            replicates: 0,
            moments: Vec::new(),
        }
    }
}

impl Tally {
    pub fn is_alive(&self) -> bool {
        self.log_mass > f64::NEG_INFINITY
    }

    pub fn log_evidence(&self) -> f64 {
        self.log_mass - self.log_prior_mass
    }

    /// Pools the samples of both, as if they were all independent.
    pub fn merge(&mut self, other: &Self) {
        self.merge_as(other, other.log_mass);
    }

    /// As [`Self::merge`], with `log_mass` in place of the other's own.
    pub fn merge_as(&mut self, other: &Self, log_mass: f64) {
        let total = log_sum(self.log_mass, log_mass);
        if !self.is_alive() {
            self.moments.clone_from(&other.moments);
            self.inverse_effective = other.inverse_effective;
        } else if other.is_alive() {
            self.blend(other, (log_mass - total).exp());
        }
        self.samples += other.samples;
        self.log_mass = total;
        self.log_prior_mass = log_sum(self.log_prior_mass, other.log_prior_mass);
        self.is_resampled |= other.is_resampled;
        self.extra_cost += other.extra_cost;
    }

    fn blend(&mut self, other: &Self, share: f64) {
        let kept = 1.0 - share;
        let between = |own: f64, new: f64| own + share * (new - own);
        for (own, new) in self.moments.iter_mut().zip(&other.moments) {
            let gap = new.mean - own.mean;
            let apart =
                (kept * share * gap).powi(2) * (self.inverse_effective + other.inverse_effective);
            *own = Moments {
                mean: between(own.mean, new.mean),
                variance: between(own.variance, new.variance) + kept * share * gap * gap,
                folded_variance: between(own.folded_variance, new.folded_variance),
                squared_error: kept * kept * own.squared_error
                    + share * share * new.squared_error
                    + apart,
            };
        }
        self.inverse_effective =
            kept * kept * self.inverse_effective + share * share * other.inverse_effective;
    }

    pub fn pooled<'t>(tallies: impl IntoIterator<Item = &'t Self>) -> Self {
        let mut pooled = Self::default();
        tallies.into_iter().for_each(|tally| pooled.merge(tally));
        pooled
    }

    pub fn estimates(&self, questions: &[Question], outputs: &[Output]) -> Vec<Estimate> {
        let results = questions.iter().zip(outputs).zip(&self.moments);
        results
            .map(|((question, output), moments)| Estimate {
                query: question.text().to_owned(),
                ..self.estimate(question, output, moments)
            })
            .collect()
    }

    /// All but the question's text.
    pub(crate) fn estimate(
        &self,
        question: &Question,
        output: &Output,
        moments: &Moments,
    ) -> Estimate {
        let exact = matches!(output.mean, Cell::Scalar(_));
        let (value, sd, scale) = match question {
            Question::Bel(_) => (moments.mean.clamp(0.0, 1.0), None, 1.0),
            Question::Expect(_) => {
                let sd = (moments.variance + moments.folded_variance).max(0.0).sqrt();
                (moments.mean, Some(sd), moments.variance.sqrt())
            }
        };
        // What no sample of n has seen has, 95 times in 100, a probability below 3 / n.
        let unseen = scale * (1.5 * self.inverse_effective).min(0.5);
        Estimate {
            query: String::new(),
            value,
            range: None,
            std_error: if exact {
                0.0
            } else {
                moments.squared_error.sqrt().hypot(unseen)
            },
            sd,
            exact,
        }
    }
}
