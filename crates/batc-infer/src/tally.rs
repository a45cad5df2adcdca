//! Weighted moments of samples, and the estimates that they give.

use batc_passes::Output;
use batc_theory::Cell;
use smallvec::SmallVec;

use crate::lag::Lag;
use crate::tails::Tail;
use crate::{Estimate, Question};

/// What no sample of n has seen has, 95 times in 100, a probability below twice this over n.
const UNSEEN: f64 = 1.5;
/// From this many effective samples on, their variance is as good as known.
const MANY: f64 = 100.0;
/// What multiplies the errors of samples that have had to find a mode again.
const DOUBTED: f64 = 3.0;

/// The weighted samples of one or more islands, summed up.
#[derive(Clone, Debug)]
pub struct Tally {
    pub samples: u64,
    /// The log of the sum of the weights.
    pub log_mass: f64,
    /// The same, just after the prior.
    pub log_prior_mass: f64,
    /// How much of the log mass is a [bonus](batc_theory::bonus_for), and no evidence.
    pub bonus: f64,
    /// The sum of the squares of the normalised weights.
    pub inverse_effective: f64,
    pub is_resampled: bool,
    /// What tempering and moves cost, in the units of a summary's cost.
    pub extra_cost: f64,
    /// The living replicates whose spread gave the errors, or 0.
    pub replicates: usize,
    /// The relative standard error of the evidence, where replicates' spread gave the errors.
    pub evidence_error: f64,
    pub lag: Lag,
    /// What it adds to each error, in standard deviations, that only some islands redid a pull.
    pub split: f64,
    pub doubt: Doubt,
    /// One for each question and then for any surveyed state, unless every sample has died.
    pub moments: SmallVec<[Moments; 2]>,
}

/// Whether the samples may have lost a mode.
#[derive(Clone, Debug, PartialEq, PartialOrd)]
pub enum Doubt {
    None,
    /// Some readings are explained far better by worlds that the samples had all but ruled out.
    Slight,
    /// Such worlds lie apart from the samples, and explain the whole history about as well.
    /// These are their answers.
    Rival(Vec<f64>),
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
    pub tail: Tail,
}

/// The logarithm of the last count that it was given. Islands nearly all have one size, and a
/// stream needs its logarithm several times for each at every row.
#[derive(Clone, Copy)]
pub(crate) struct LogOfCount {
    count: u64,
    log: f64,
}

impl Default for LogOfCount {
    fn default() -> Self {
        Self { count: 1, log: 0.0 }
    }
}

impl LogOfCount {
    #[inline]
    pub fn of(&mut self, count: u64) -> f64 {
        if count != self.count {
            (self.count, self.log) = (count, (count as f64).ln());
        }
        self.log
    }
}

impl From<&batc_jit::Moments> for Moments {
    /// Of independent samples.
    #[inline]
    fn from(sums: &batc_jit::Moments) -> Self {
        Self {
            mean: sums.mean,
            variance: sums.variance,
            squared_error: sums.squared_weight_variance / (sums.weight * sums.weight),
            ..Self::default()
        }
    }
}

impl Default for Tally {
    #[inline]
    fn default() -> Self {
        Self {
            samples: 0,
            log_mass: f64::NEG_INFINITY,
            log_prior_mass: f64::NEG_INFINITY,
            bonus: 0.0,
            inverse_effective: 0.0,
            is_resampled: false,
            extra_cost: 0.0,
            replicates: 0,
            evidence_error: 0.0,
            lag: Lag::default(),
            split: 0.0,
            doubt: Doubt::None,
            moments: SmallVec::new(),
        }
    }
}

impl Tally {
    pub fn is_alive(&self) -> bool {
        self.log_mass > f64::NEG_INFINITY
    }

    pub fn log_evidence(&self) -> f64 {
        self.log_mass - self.log_prior_mass - self.bonus
    }

    /// The log of the mean weight.
    pub(crate) fn mean_log_mass(&self) -> f64 {
        self.log_mass - (self.samples as f64).ln()
    }

    pub(crate) fn mean_log_prior_mass(&self) -> f64 {
        self.log_prior_mass - (self.samples as f64).ln()
    }

    /// For a filter whose samples all share their constants, beside others like it.
    pub(crate) fn count_as_one_sample(&mut self) {
        (self.inverse_effective, self.is_resampled) = (1.0, false);
    }

    /// Widens the errors, until they reach a rival's answers if there is one.
    pub(crate) fn allow_for_doubt(&mut self) {
        if self.doubt != Doubt::None {
            (self.moments.iter_mut()).for_each(|it| it.squared_error *= DOUBTED * DOUBTED);
        }
        if let Doubt::Rival(answers) = &self.doubt {
            for (moments, answer) in self.moments.iter_mut().zip(answers) {
                // `max` passes over a NaN.
                moments.squared_error += ((answer - moments.mean) / 2.0).powi(2).max(0.0);
            }
        }
    }

    /// The first of `questions` whose mean cannot be trusted for its heavy tail.
    pub(crate) fn too_heavy(&self, questions: &[Question]) -> Option<usize> {
        let is_too_heavy = |(question, moments): (&Question, &Moments)| {
            matches!(question, Question::Expect(_)) && moments.tail.is_too_heavy
        };
        questions.iter().zip(&self.moments).position(is_too_heavy)
    }

    pub fn estimates(&self, questions: &[Question], outputs: &[Output]) -> Vec<Estimate> {
        let mut estimates = Vec::new();
        self.write_estimates(questions, outputs, &mut estimates);
        estimates
    }

    /// As [`Self::estimates`], in the memory of others.
    pub(crate) fn write_estimates(
        &self,
        questions: &[Question],
        outputs: &[Output],
        estimates: &mut Vec<Estimate>,
    ) {
        let results = questions.iter().zip(outputs).zip(&self.moments);
        estimates.reserve_exact(results.len().saturating_sub(estimates.len()));
        estimates.resize_with(results.len(), Estimate::default);
        for (((question, output), moments), estimate) in results.zip(estimates) {
            let mut query = std::mem::take(&mut estimate.query);
            question.text().clone_into(&mut query);
            *estimate = Estimate {
                query,
                ..self.estimate(question, output, moments)
            };
        }
    }

    /// All but the question's text.
    pub(crate) fn estimate(
        &self,
        question: &Question,
        output: &Output,
        moments: &Moments,
    ) -> Estimate {
        let exact = matches!(output.mean, Cell::Scalar(_));
        let (value, sd) = match question {
            Question::Bel(_) => (moments.mean.clamp(0.0, 1.0), None),
            Question::Expect(_) => {
                let sd = (moments.variance + moments.folded_variance).max(0.0).sqrt();
                (moments.mean, Some(sd))
            }
        };
        let std_error = match sd {
            _ if exact => 0.0,
            None => moments.squared_error.sqrt().hypot(self.unseen()),
            Some(sd) => self.error_of_a_mean(moments, sd),
        };
        Estimate {
            query: String::new(),
            value,
            range: None,
            std_error: (std_error * std_error + self.bias().powi(2) * moments.variance).sqrt(),
            sd,
            exact,
        }
    }

    /// What the islands may all be off by, in standard deviations.
    pub(crate) fn bias(&self) -> f64 {
        self.lag.size + self.split
    }

    /// The standard error of the probability of what no sample has seen.
    pub(crate) fn unseen(&self) -> f64 {
        (UNSEEN * self.inverse_effective).min(0.5)
    }

    fn error_of_a_mean(&self, moments: &Moments, sd: f64) -> f64 {
        if moments.variance == 0.0 && moments.squared_error == 0.0 && moments.tail.unseen == 0.0 {
            // Nothing shows how far off an unseen world would be.
            let scales = [sd, moments.mean.abs()];
            return self.unseen() * scales.into_iter().find(|&it| it > 0.0).unwrap_or(1.0);
        }
        let independent = (moments.variance * self.inverse_effective).sqrt();
        let least = if self.replicates > 0 {
            moments.tail.least_share() * independent
        } else {
            0.0
        };
        let mut error = moments.squared_error.sqrt().max(least) * moments.tail.widening_of_a_mean();
        if self.replicates == 0 && moments.variance > 0.0 && self.inverse_effective * MANY > 1.0 {
            error *= student_widening(1.0 / self.inverse_effective);
        }
        error.hypot(self.unseen() * moments.variance.sqrt() + moments.tail.unseen)
    }
}

/// What the error of a mean of few samples lacks, by a series for Student's 97.5% point.
fn student_widening(samples: f64) -> f64 {
    let inverse = 1.0 / (samples - 1.0).max(1.0);
    (1.0 + inverse).sqrt() * (1.0 + inverse * (1.2 + inverse * (1.5 + 2.7 * inverse)))
}
