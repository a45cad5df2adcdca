//! What the readings still to come say about one stage: where to draw its noise, and which states
//! to keep before it.

use std::sync::Arc;

use batc_jit::Memory;
use batc_passes::LOG_WEIGHT;
use batc_theory::special::log_sum;
use nalgebra::{DMatrix, DVector};

use super::quadratic::Quadratic;
use crate::statistics::add_scaled;

/// One sample in this many is *defensive*: it stays where the sketch may be wrong to rule out.
pub const ONE_DEFENDS_IN: usize = 16;
/// Noise that is narrowed by less than this needs no defence, since its weights have light tails.
const NARROW: f64 = 1.2;

pub struct Advice {
    /// The columns that hold the state before the stage.
    pub columns: Arc<[u32]>,
    /// The log likelihood of this stage and the later ones, from that state and then the noise.
    pub prospect: Quadratic,
    /// The same from the state alone, with the noise integrated out.
    pub outlook: Quadratic,
    /// The mean of the noise at the outlook's centre, and how it changes with the state.
    mean: DVector<f64>,
    gain: DMatrix<f64>,
    /// Turns standard noise into its deviation from that mean, and back. Both are triangular.
    narrowing: DMatrix<f64>,
    widening: DMatrix<f64>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Defence {
    On,
    Off,
}

impl Advice {
    /// `None` if the numbers have overflowed.
    pub fn new(columns: Arc<[u32]>, prospect: Quadratic) -> Option<Self> {
        let (states, all) = (..columns.len(), prospect.centre.len());
        let (noises, count) = (columns.len().., all - columns.len());
        let curvature = &prospect.curvature;
        // The noise's own standard normal density joins the likelihood.
        let usual = prospect.centre.rows_range(noises.clone());
        let pull = prospect.slope.rows_range(noises.clone()) - usual;
        let identity = DMatrix::identity(count, count);
        let precision = curvature.view_range(noises.clone(), noises.clone()) + &identity;
        let widening = precision.cholesky()?.unpack().transpose();
        let narrowing = widening.solve_upper_triangular(&identity)?;
        let pull = narrowing.tr_mul(&pull);
        let coupling = narrowing.tr_mul(&curvature.view_range(noises, states));
        let outlook = Quadratic {
            centre: prospect.centre.rows_range(states).into_owned(),
            slope: prospect.slope.rows_range(states) - coupling.tr_mul(&pull),
            curvature: curvature.view_range(states, states) - coupling.tr_mul(&coupling),
        };
        let mean = usual + &narrowing * pull;
        let is_finite = (mean.sum() + outlook.slope.sum() + outlook.curvature.sum()).is_finite();
        is_finite.then(|| Self {
            gain: -(&narrowing * coupling),
            columns,
            prospect,
            outlook,
            mean,
            narrowing,
            widening,
        })
    }

    /// The outlook for each sample.
    pub fn promise(&self, memory: &Memory) -> Vec<f64> {
        let Quadratic {
            slope, curvature, ..
        } = &self.outlook;
        let (samples, offsets) = (memory.samples(), self.offsets(memory));
        let mut promise = vec![0.0; samples];
        for (row, own) in offsets.iter().enumerate() {
            let mut factor = vec![slope[row]; samples];
            add_scaled(&mut factor, -0.5 * curvature[(row, row)], own);
            for (column, earlier) in offsets[..row].iter().enumerate() {
                add_scaled(&mut factor, -curvature[(row, column)], earlier);
            }
            add_products(&mut promise, 1.0, &factor, own);
        }
        promise
    }

    /// Noise for each sample, by source. The weights make up for where it was drawn.
    pub fn draw(&self, memory: &mut Memory, defence: Defence) -> Vec<Vec<f64>> {
        let (samples, count) = (memory.samples(), self.mean.len());
        let normals = Vec::from_iter((0..count).map(|_| memory.normals()));
        let mut noise = transformed(&self.narrowing, &normals, samples);
        let is_narrow = self.widening.diagonal().max() > NARROW;
        let mut log_ratios = if defence == Defence::On && is_narrow {
            self.defend(&mut noise, &normals, memory.uniform())
        } else {
            self.log_densities(&normals)
        };
        log_ratios.iter_mut().for_each(|it| *it = -*it);
        let offsets = self.offsets(memory);
        for (source, values) in noise.iter_mut().enumerate() {
            values.iter_mut().for_each(|it| *it += self.mean[source]);
            add_row(values, &self.gain, source, &offsets);
            add_products(&mut log_ratios, -0.5, values, values);
        }
        add_scaled(memory.column_mut(LOG_WEIGHT), 1.0, &log_ratios);
        noise
    }

    /// Gives some samples their full spread, and all their log density under that mixture.
    fn defend(&self, deviations: &mut [Vec<f64>], normals: &[Vec<f64>], uniform: f64) -> Vec<f64> {
        let (samples, share) = (normals[0].len(), 1.0 / ONE_DEFENDS_IN as f64);
        let mut wide = vec![share.ln(); samples];
        for (deviations, normals) in deviations.iter_mut().zip(normals) {
            for place in ((uniform / share) as usize..samples).step_by(ONE_DEFENDS_IN) {
                deviations[place] = normals[place];
            }
            add_products(&mut wide, -0.5, deviations, deviations);
        }
        let narrow = self.log_densities(&transformed(&self.widening, deviations, samples));
        let rest = (1.0 - share).ln();
        let mixed = |(narrow, wide): (f64, f64)| log_sum(narrow + rest, wide);
        narrow.into_iter().zip(wide).map(mixed).collect()
    }

    /// Of the narrowed noise that these standard values stand for.
    fn log_densities(&self, normals: &[Vec<f64>]) -> Vec<f64> {
        let peak = self.widening.diagonal().map(f64::ln).sum();
        let mut logs = vec![peak; normals[0].len()];
        for values in normals {
            add_products(&mut logs, -0.5, values, values);
        }
        logs
    }

    /// Each sample's state, from the outlook's centre.
    fn offsets(&self, memory: &Memory) -> Vec<Vec<f64>> {
        let offsets = |(&column, centre): (&u32, &f64)| {
            Vec::from_iter(memory.column(column).iter().map(|it| it - centre))
        };
        let centres = self.outlook.centre.iter();
        self.columns.iter().zip(centres).map(offsets).collect()
    }
}

fn transformed(matrix: &DMatrix<f64>, inputs: &[Vec<f64>], samples: usize) -> Vec<Vec<f64>> {
    let output = |row| {
        let mut sums = vec![0.0; samples];
        add_row(&mut sums, matrix, row, inputs);
        sums
    };
    (0..matrix.nrows()).map(output).collect()
}

fn add_row(sums: &mut [f64], matrix: &DMatrix<f64>, row: usize, inputs: &[Vec<f64>]) {
    for (&scale, input) in matrix.row(row).iter().zip(inputs) {
        if scale != 0.0 {
            add_scaled(sums, scale, input);
        }
    }
}

fn add_products(sums: &mut [f64], scale: f64, first: &[f64], second: &[f64]) {
    for ((sum, first), second) in sums.iter_mut().zip(first).zip(second) {
        *sum += scale * first * second;
    }
}
