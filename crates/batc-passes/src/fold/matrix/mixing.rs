//! A step's readings and outputs, straight from the old variables and the draws' own noise.

use super::panels::Panels;
use crate::fold::gaussian::{Model, Row};

/// Each matrix has a column for each *quantity*: the readings, and then the outputs.
#[derive(Clone, Debug, Default)]
pub struct Mixing {
    /// A row for each old variable.
    pub on_variables: Panels,
    /// A row for each draw, and the same times its variance.
    pub on_noise: Panels,
    pub with_noise: Panels,
    /// As [`Self::on_variables`], had all terms pulled one way.
    pub on_sizes: Panels,
    /// What the noise would then add to each quantity's standard deviation.
    pub noise_sizes: Vec<f64>,
    /// The variance of each quantity's own noise.
    pub variances: Vec<f64>,
    /// Room for each draw, and then one quantity.
    sums: Vec<Sum>,
}

/// A combination of the old variables and then the draws' noise.
#[derive(Clone, Debug, Default)]
struct Sum {
    terms: Vec<f64>,
    /// The sum of the sizes of what went into each term.
    sizes: Vec<f64>,
}

impl Mixing {
    /// It reads all of `model` but the offsets and the old covariance.
    pub fn set(&mut self, model: &Model<f64>) {
        let (old, draws) = (model.before.len(), model.draws.len());
        let count = model.readings.len() + model.outputs.len();
        self.on_variables.reset(old, count);
        self.on_sizes.reset(old, count);
        self.on_noise.reset(draws, count);
        self.with_noise.reset(draws, count);
        self.noise_sizes.clear();
        self.variances.clear();
        self.sums.resize_with(draws + 1, Sum::default);
        for (index, draw) in model.draws.iter().enumerate() {
            let (earlier, own) = self.sums.split_at_mut(index);
            own[0].set(draw, old, draws, earlier);
            (own[0].terms[old + index], own[0].sizes[old + index]) = (1.0, 1.0);
        }
        for row in model.readings.iter().chain(&model.outputs) {
            self.add_quantity(model, row);
        }
    }

    fn add_quantity(&mut self, model: &Model<f64>, row: &Row<f64>) {
        let (old, column) = (model.before.len(), self.variances.len());
        let (draws, own) = self.sums.split_at_mut(model.draws.len());
        own[0].set(row, old, draws.len(), draws);
        let mut noise_size = row.variance.sqrt();
        let terms = own[0].terms.iter().zip(&own[0].sizes).enumerate();
        for (source, (&term, &size)) in terms.filter(|it| *it.1.1 != 0.0) {
            if let Some(draw) = source.checked_sub(old) {
                let variance = model.draws[draw].variance;
                self.on_noise.set(draw, column, term);
                self.with_noise.set(draw, column, term * variance);
                noise_size += size * variance.sqrt();
            } else {
                self.on_variables.set(source, column, term);
                self.on_sizes.set(source, column, size);
            }
        }
        self.noise_sizes.push(noise_size);
        self.variances.push(row.variance);
    }
}

impl Sum {
    /// `earlier` holds the draws that `row` may use.
    fn set(&mut self, row: &Row<f64>, old: usize, draws: usize, earlier: &[Self]) {
        for list in [&mut self.terms, &mut self.sizes] {
            list.clear();
            list.resize(old + draws, 0.0);
        }
        for (variable, coefficient) in row.terms().filter(|term| term.1 != 0.0) {
            let Some(draw) = variable.checked_sub(old) else {
                (self.terms[variable], self.sizes[variable]) = (coefficient, coefficient.abs());
                continue;
            };
            for (own, term) in self.terms.iter_mut().zip(&earlier[draw].terms) {
                *own += coefficient * term;
            }
            for (own, size) in self.sizes.iter_mut().zip(&earlier[draw].sizes) {
                *own += coefficient.abs() * size;
            }
        }
    }
}
