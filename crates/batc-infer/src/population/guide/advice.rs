//! What the readings still to come say about one stage: where to draw its noise, and which states
//! to keep before it.

use std::sync::Arc;

use batc_jit::{Memory, update};
use batc_passes::LOG_WEIGHT;
use nalgebra::{DMatrix, DVector};

use super::quadratic::Quadratic;
use crate::statistics::{Values, add_as_logs, add_products, combine, sum_squares};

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

/// Lists that one island's stages all work in.
#[derive(Clone, Default)]
pub struct Room {
    offsets: Vec<Values>,
    spare: Values,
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

    /// Sets `promise` to the outlook for each sample.
    pub fn promise(&self, memory: &Memory, room: &mut Room, promise: &mut [f64]) {
        let Quadratic {
            slope, curvature, ..
        } = &self.outlook;
        let (offsets, factor) = self.measure(memory, room);
        promise.fill(0.0);
        for (row, own) in offsets.iter().enumerate() {
            let earlier = terms(curvature, row, &offsets[..row]).map(|(scale, it)| (-scale, it));
            let square = (-0.5 * curvature[(row, row)], &own[..]);
            combine(factor, slope[row], earlier.chain([square]));
            add_products(promise, 1.0, factor, own);
        }
    }

    /// Noise for each sample, by source. The weights make up for where it was drawn.
    pub fn draw(&self, memory: &mut Memory, room: &mut Room, defence: Defence) -> Vec<Values> {
        let (samples, count) = (memory.samples(), self.mean.len());
        let normals = Vec::from_iter((0..count).map(|_| memory.normals()));
        let mut noise = transformed(&self.narrowing, &normals, samples);
        let is_narrow = self.widening.diagonal().max() > NARROW;
        let log_densities = if defence == Defence::On && is_narrow {
            self.defend(&mut noise, &normals, memory.uniform())
        } else {
            self.log_densities(&normals, 1.0)
        };
        let (offsets, spare) = self.measure(memory, room);
        for (source, values) in noise.iter_mut().enumerate() {
            let terms = terms(&self.gain, source, offsets).chain([(1.0, &values[..])]);
            combine(spare, self.mean[source], terms);
            std::mem::swap(values, spare);
        }
        let log_priors = spare;
        sum_squares(log_priors, 0.0, -0.5, &noise);
        let inputs = [&log_priors[..], &log_densities];
        update(
            memory.column_mut(LOG_WEIGHT),
            inputs,
            |log, [prior, drawn]| log + (prior - drawn),
        );
        noise
    }

    /// Gives some samples their full spread, and all their log density under that mixture.
    fn defend(&self, deviations: &mut [Values], normals: &[Values], uniform: f64) -> Values {
        let (samples, share) = (normals[0].len(), 1.0 / ONE_DEFENDS_IN as f64);
        for (deviations, normals) in deviations.iter_mut().zip(normals) {
            for place in ((uniform / share) as usize..samples).step_by(ONE_DEFENDS_IN) {
                deviations[place] = normals[place];
            }
        }
        let mut wide = Values::zeroed(samples);
        sum_squares(&mut wide, share.ln(), -0.5, &*deviations);
        let standard = transformed(&self.widening, deviations, samples);
        let mut logs = self.log_densities(&standard, 1.0 - share);
        add_as_logs(&mut logs, &wide);
        logs
    }

    /// Of the narrowed noise that these standard values stand for, as this share of a mixture.
    fn log_densities(&self, normals: &[Values], share: f64) -> Values {
        let peak = share.ln() + self.widening.map_diagonal(f64::ln).sum();
        let mut logs = Values::zeroed(normals[0].len());
        sum_squares(&mut logs, peak, -0.5, normals);
        logs
    }

    /// Each sample's state from the outlook's centre, and a spare list.
    fn measure<'r>(&self, memory: &Memory, room: &'r mut Room) -> (&'r [Values], &'r mut Values) {
        let count = self.columns.len();
        room.spare.resize(memory.samples());
        room.offsets.resize_with(count.max(room.offsets.len()), || {
            Values::zeroed(memory.samples())
        });
        let states = self.columns.iter().zip(&self.outlook.centre);
        for (offsets, (&column, &centre)) in room.offsets.iter_mut().zip(states) {
            update(offsets, [memory.column(column)], move |_, [it]| it - centre);
        }
        (&room.offsets[..count], &mut room.spare)
    }
}

fn transformed(matrix: &DMatrix<f64>, inputs: &[Values], samples: usize) -> Vec<Values> {
    let output = |row| {
        let mut sums = Values::zeroed(samples);
        combine(&mut sums, 0.0, terms(matrix, row, inputs));
        sums
    };
    (0..matrix.nrows()).map(output).collect()
}

/// Each input with its entry in a row of the matrix.
fn terms<'t>(
    matrix: &'t DMatrix<f64>,
    row: usize,
    inputs: &'t [Values],
) -> impl Iterator<Item = (f64, &'t [f64])> {
    let term = move |(column, input): (usize, &'t Values)| (matrix[(row, column)], &input[..]);
    inputs.iter().enumerate().map(term)
}
