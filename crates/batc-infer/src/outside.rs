//! Tallies of samples that were moved outside this crate, such as the runs of a program.

use std::ops::Range;

use batc_jit::Memory;
use batc_passes::Output;
use batc_theory::Cell;

use crate::error::heavy_tail;
use crate::tally::{Moments, Tally};
use crate::{Error, Estimate, Question};

impl Tally {
    /// Of independent samples, with one question's values in each of `columns`.
    pub fn of_columns(memory: &mut Memory, log_weights: u32, columns: Range<u32>) -> Self {
        let (samples, weights) = (memory.samples(), memory.weigh(log_weights));
        let mut tally = Self {
            samples: samples as u64,
            log_prior_mass: (samples as f64).ln(),
            ..Self::default()
        };
        if weights.sum != 0.0 {
            tally.log_mass = weights.top + weights.sum.ln();
            tally.inverse_effective = weights.sum_squares / (weights.sum * weights.sum);
            for column in columns {
                let sums = memory.moments(Some(log_weights), column);
                tally.moments.push(Moments::from(&sums));
            }
        }
        tally
    }

    /// Refuses the first mean among `questions` whose tail is too heavy for any error to hold.
    pub fn check_tails(&self, questions: &[Question]) -> Result<(), Error> {
        match self.too_heavy(questions) {
            Some(index) => Err(heavy_tail(&format!("`{}`", questions[index].text()))),
            None => Ok(()),
        }
    }

    /// The answers from [`Self::of_columns`].
    pub fn sampled_estimates(&self, questions: &[Question]) -> Vec<Estimate> {
        let output = Output {
            mean: Cell::Column(0),
            variance: None,
        };
        self.estimates(questions, &vec![output; questions.len()])
    }
}
