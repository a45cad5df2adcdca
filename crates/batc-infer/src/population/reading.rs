//! An island's samples as a [`Tally`].

use batc_passes::{LOG_WEIGHT, Output};
use batc_theory::Cell;
use smallvec::SmallVec;

use super::particles::Particles;
use crate::engine::CompiledReadout;
use crate::error::Failure;
use crate::tally::{Moments, Tally};

/// An island this small may be alone, so it must give its own error bar.
const LONE_BELOW: usize = 1024;
const BATCHES: usize = 8;

impl Particles {
    /// Fills in a default `tally` where it lies. Moving one takes nearly as long as making it.
    #[inline]
    pub fn tally(&mut self, readout: &CompiledReadout, tally: &mut Tally) -> Result<(), Failure> {
        if self.ledger.is_weighed {
            self.memory.weigh(LOG_WEIGHT);
        }
        let log_samples = self.log_samples.of(self.samples() as u64);
        self.note_remains(log_samples, tally);
        tally.log_mass = self.log_mass() + log_samples;
        tally.bonus = readout.bonus.map_or(0.0, |it| self.column_moments(it).mean);
        tally.inverse_effective = 1.0 / self.ledger.effective;
        tally.is_resampled = self.ledger.resamplings > 0;
        for outputs in readout.outputs.chunks(2) {
            self.add_moments(outputs, &mut tally.moments);
        }
        for (moments, output) in tally.moments.iter_mut().zip(&readout.outputs) {
            if !moments.mean.is_finite() {
                return Err(Failure::NotANumber);
            }
            if let Some(variance) = output.variance {
                moments.folded_variance = self.cell_moments(variance).mean;
            }
        }
        Ok(())
    }

    /// What counts even if every sample has died.
    pub fn remains(&self) -> Tally {
        let mut tally = Tally::default();
        self.note_remains((self.samples() as f64).ln(), &mut tally);
        tally
    }

    #[inline]
    fn note_remains(&self, log_samples: f64, tally: &mut Tally) {
        tally.samples = self.samples() as u64;
        tally.log_prior_mass = self.log_prior_mass + log_samples;
        tally.extra_cost = self.extra_cost * self.samples() as f64;
    }

    /// Two columns share one pass over the weights.
    #[inline]
    fn add_moments(&mut self, outputs: &[Output], all: &mut SmallVec<[Moments; 2]>) {
        if let [first, second] = outputs
            && let (Cell::Column(first), Cell::Column(second)) = (first.mean, second.mean)
            && self.leaves_the_error_to_others()
        {
            let log_weights = self.log_weights();
            for sums in &self
                .memory
                .means_and_variances(log_weights, [first, second])
            {
                all.push(Moments::from(sums));
            }
        } else {
            for output in outputs {
                all.push(self.cell_moments(output.mean));
            }
        }
    }

    /// Among resampled islands, the error comes from the spread between them.
    fn leaves_the_error_to_others(&self) -> bool {
        self.has_company && self.ledger.resamplings > 0
    }

    fn log_weights(&self) -> Option<u32> {
        self.ledger.is_weighed.then_some(LOG_WEIGHT)
    }

    fn cell_moments(&mut self, cell: Cell) -> Moments {
        match cell {
            Cell::Scalar(scalar) => Moments {
                mean: self.memory.scalar(scalar),
                ..Moments::default()
            },
            Cell::Column(column) => self.column_moments(column),
        }
    }

    pub fn column_moments(&mut self, column: u32) -> Moments {
        let sums = match self.leaves_the_error_to_others() {
            true => self.memory.mean_and_variance(self.log_weights(), column),
            false => self.memory.moments(self.log_weights(), column),
        };
        let mut moments = Moments::from(&sums);
        if self.ledger.resamplings > 0 && self.samples() < LONE_BELOW && !self.has_company {
            moments.squared_error = moments.squared_error.max(self.batch_error(column, &sums));
        }
        moments
    }

    /// Relatives lie side by side, so runs of samples are nearly independent of each other.
    fn batch_error(&self, column: u32, sums: &batc_jit::Moments) -> f64 {
        let size = self.samples().div_ceil(BATCHES);
        let batches = self
            .memory
            .column(column)
            .chunks(size)
            .zip(self.memory.column(LOG_WEIGHT).chunks(size));
        let deviation = |(values, log_weights): (&[f64], &[f64])| -> f64 {
            let living = values
                .iter()
                .zip(log_weights)
                .filter(|(_, log)| log.is_finite());
            living
                .map(|(value, log)| {
                    f64::from(((log - sums.top) as f32).exp()) * (value - sums.mean)
                })
                .sum()
        };
        let squares: f64 = batches
            .map(deviation)
            .map(|it| (it / sums.weight).powi(2))
            .sum();
        squares * BATCHES as f64 / (BATCHES - 3) as f64
    }
}
