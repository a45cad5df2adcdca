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
    pub fn tally(&mut self, readout: &CompiledReadout) -> Result<Tally, Failure> {
        if self.ledger.is_weighed {
            self.memory.weigh(LOG_WEIGHT);
        }
        let outputs = &readout.outputs;
        let moments: SmallVec<[Moments; 2]> = outputs.iter().map(|&it| self.moments(it)).collect();
        if moments.iter().any(|it| !it.mean.is_finite()) {
            return Err(Failure::NotANumber);
        }
        Ok(Tally {
            log_mass: self.log_mass() + (self.samples() as f64).ln(),
            bonus: readout.bonus.map_or(0.0, |it| self.column_moments(it).mean),
            inverse_effective: 1.0 / self.ledger.effective,
            is_resampled: self.ledger.resamplings > 0,
            moments,
            ..self.remains()
        })
    }

    /// What counts even if every sample has died.
    pub fn remains(&self) -> Tally {
        let samples = self.samples() as f64;
        Tally {
            samples: samples as u64,
            log_prior_mass: self.log_prior_mass + samples.ln(),
            extra_cost: self.extra_cost * samples,
            ..Tally::default()
        }
    }

    fn moments(&mut self, output: Output) -> Moments {
        let mut moments = self.cell_moments(output.mean);
        if let Some(variance) = output.variance {
            moments.folded_variance = self.cell_moments(variance).mean;
        }
        moments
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
        let log_weights = self.ledger.is_weighed.then_some(LOG_WEIGHT);
        // Among resampled islands, the error comes from the spread between them.
        let sums = match self.has_company && self.ledger.resamplings > 0 {
            true => self.memory.mean_and_variance(log_weights, column),
            false => self.memory.moments(log_weights, column),
        };
        let mut squared_error = sums.squared_weight_variance / (sums.weight * sums.weight);
        if self.ledger.resamplings > 0 && self.samples() < LONE_BELOW && !self.has_company {
            squared_error = squared_error.max(self.batch_error(column, &sums));
        }
        Moments {
            mean: sums.mean,
            variance: sums.variance,
            squared_error,
            ..Moments::default()
        }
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
