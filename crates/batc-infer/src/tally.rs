//! Weighted moments of samples, and pooling them.

use batc_passes::Output;
use batc_theory::Cell;
use batc_theory::special::log_sum;
use smallvec::SmallVec;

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
    pub moments: SmallVec<[Moments; 2]>,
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
            moments: SmallVec::new(),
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
        let total = log_sum(self.log_mass, other.log_mass);
        self.absorb(other, (other.log_mass - total).exp());
        self.log_mass = total;
        self.log_prior_mass = log_sum(self.log_prior_mass, other.log_prior_mass);
    }

    /// Merges all but the masses, of which `other` has this share.
    fn absorb(&mut self, other: &Self, share: f64) {
        if other.is_alive() && share == 1.0 {
            self.moments.clone_from(&other.moments);
            self.inverse_effective = other.inverse_effective;
        } else if other.is_alive() {
            self.blend(other, share);
        }
        self.samples += other.samples;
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

    /// As merging each in turn, with fewer logarithms: a stream pools its islands at every row.
    pub fn pooled(tallies: &[Self]) -> Self {
        let top = |log_of: fn(&Self) -> f64| tallies.iter().map(log_of).fold(f64::MIN, f64::max);
        let (top, prior_top) = (top(|it| it.log_mass), top(|it| it.log_prior_mass));
        let weighed = tallies.iter().map(|it| (it, (it.log_mass - top).exp()));
        let prior_masses = tallies
            .iter()
            .map(|it| (it.log_prior_mass - prior_top).exp());
        let pooled = Self::weighed(weighed);
        Self {
            log_mass: top + pooled.log_mass,
            log_prior_mass: prior_top + prior_masses.sum::<f64>().ln(),
            ..pooled
        }
    }

    /// Pools tallies with these masses in place of their own. It leaves out the prior's.
    pub(crate) fn weighed<'t>(tallies: impl Iterator<Item = (&'t Self, f64)>) -> Self {
        let (mut pooled, mut total) = (Self::default(), 0.0);
        for (tally, mass) in tallies {
            total += mass;
            pooled.absorb(tally, if total > 0.0 { mass / total } else { 1.0 });
        }
        pooled.log_mass = total.ln();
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
