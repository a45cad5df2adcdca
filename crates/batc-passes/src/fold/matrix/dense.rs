//! A filter's covariance step by matrix products, for when little cancels.
//!
//! It forms the joint covariance of the readings and the outputs, and factors that as L D L'.
//! This is several times quicker than [`Model::spread`], but subtracts variances. So it measures
//! the digits that it loses, and gives no result where they would show.

use std::f64::consts::TAU;

use fearless_simd::{f64x8, prelude::*};

use crate::fold::arithmetic::{Arithmetic, Doubles, LANES};
use crate::fold::gaussian::{Gain, Model, Row, STILL_FLAT, Spread};

/// The least share of a variance that may be left, given the quantities before it.
const LEAST_LEFT: f64 = 1e-4;
/// The least share of the variance that it would have had if none of its terms had cancelled.
const LEAST_UNCANCELLED: f64 = 1e-9;
/// How many columns are summed at once.
const BLOCK: usize = 4 * LANES;

/// Room to work in. A quantity is a reading or an output.
#[derive(Clone, Debug, Default)]
pub struct Dense {
    /// Of the innovations.
    variances: Vec<f64>,
    /// Each over the innovations.
    variables: Grid,
    quantities: Grid,
    /// Each innovation's covariance with the quantities.
    covariances: Grid,
    /// D L', from the diagonal on.
    upper: Grid,
}

/// A matrix whose rows are padded to whole vectors.
#[derive(Clone, Debug, Default)]
struct Grid {
    width: usize,
    cells: Vec<f64>,
}

impl Dense {
    #[inline(always)]
    pub fn spread(&mut self, simd: impl Simd, model: &Model<f64>) -> Option<Spread<f64>> {
        self.load(simd, model);
        let mut rows = self.factor(simd, model)?;
        let mut after = rows.split_off(model.readings.len());
        for row in &mut after {
            row.coefficients.drain(..rows.len());
        }
        let mut gains = Vec::with_capacity(rows.len());
        for (index, row) in rows.iter().enumerate() {
            gains.push(self.gain(simd, index, row));
        }
        Some(Spread { gains, after })
    }

    #[inline(always)]
    fn load(&mut self, simd: impl Simd, model: &Model<f64>) {
        let variables = || model.before.iter().chain(&model.draws);
        self.variances.clear();
        self.variances.extend(variables().map(|row| row.variance));
        let (count, quantities) = (
            self.variances.len(),
            model.readings.len() + model.outputs.len(),
        );
        self.variables.reset(count, count);
        let width = self.variables.width;
        for (index, row) in variables().enumerate() {
            let (earlier, own) = self.variables.cells.split_at_mut(index * width);
            if index < model.before.len() {
                own[row.start..][..row.coefficients.len()].copy_from_slice(&row.coefficients);
            } else {
                add_variables(simd, own, row, earlier, width);
            }
            own[index] = 1.0;
        }
        self.quantities.reset(quantities, count);
        self.covariances.reset(count, quantities);
        for (index, row) in model.readings.iter().chain(&model.outputs).enumerate() {
            let own = &mut self.quantities.cells[index * width..][..width];
            add_variables(simd, own, row, &self.variables.cells, width);
            let column = self.covariances.cells[index..].chunks_mut(self.covariances.width);
            for (cells, (loading, variance)) in column.zip(own.iter().zip(&self.variances)) {
                cells[0] = loading * variance;
            }
        }
    }

    /// Each quantity over the innovations of those before it.
    #[inline(always)]
    fn factor(&mut self, simd: impl Simd, model: &Model<f64>) -> Option<Vec<Row<f64>>> {
        let sizes = uncancelled_sizes(simd, model);
        self.upper.reset(sizes.len(), sizes.len());
        let width = self.upper.width;
        let (mut rows, mut precisions) = (Vec::with_capacity(sizes.len()), Vec::new());
        for (index, row) in model.readings.iter().chain(&model.outputs).enumerate() {
            let first = index - index % LANES;
            let (earlier, own) = self.upper.cells.split_at_mut(index * width);
            let loadings = &self.quantities.row(index)[..row.start + row.coefficients.len()];
            let covariances = self.covariances.cells.get(first..)?;
            add_rows(simd, &mut own[first..width], loadings, covariances, width);
            own[index] += row.variance;
            let whole = own[index];

            let explained = earlier.chunks(width).zip(&precisions);
            let mut coefficients: Vec<f64> = explained.map(|(row, it)| -row[index] * it).collect();
            let earlier = earlier.get(first..).unwrap_or_default();
            add_rows(simd, &mut own[first..width], &coefficients, earlier, width);
            coefficients.iter_mut().for_each(|it| *it = -*it);
            let variance = own[index];
            let is_sound = variance > LEAST_LEFT * whole
                && variance > LEAST_UNCANCELLED * sizes[index].powi(2)
                && (1.0 / STILL_FLAT..STILL_FLAT).contains(&variance);
            if !is_sound {
                return None;
            }
            precisions.push(1.0 / variance);
            rows.push(Row {
                offset: 0.0,
                start: 0,
                coefficients,
                variance,
            });
        }
        Some(rows)
    }

    /// Takes the readings in order, and leaves each as what the earlier ones did not foretell.
    #[inline(always)]
    fn gain(&mut self, simd: impl Simd, reading: usize, factored: &Row<f64>) -> Gain<f64> {
        let width = self.quantities.width;
        let (earlier, own) = self.quantities.cells.split_at_mut(reading * width);
        let against: Vec<f64> = factored.coefficients.iter().map(|it| -it).collect();
        add_rows(simd, &mut own[..width], &against, earlier, width);
        let precision = 1.0 / factored.variance;
        let mut pulls = own[..width].to_vec();
        for (pull, variance) in pulls.iter_mut().zip(&self.variances) {
            *pull *= variance * precision;
        }
        let mut shifts = vec![0.0; self.variances.len()];
        for (index, shift) in shifts.iter_mut().enumerate() {
            let used = (index + 1).next_multiple_of(LANES);
            *shift = Doubles(simd).dot(&self.variables.row(index)[..used], &pulls);
        }
        Gain {
            shifts,
            log_peak: -0.5 * (TAU * factored.variance).ln(),
            half_precision: 0.5 * precision,
            is_uncertain: 1.0,
        }
    }
}

/// The standard deviation that each quantity would have if its terms all pulled one way.
#[inline(always)]
fn uncancelled_sizes(simd: impl Simd, model: &Model<f64>) -> Vec<f64> {
    let deviations: Vec<f64> = model.before.iter().map(|it| it.variance.sqrt()).collect();
    let (mut sizes, mut lengths) = (Vec::new(), Vec::new());
    for (index, row) in model.rows().enumerate() {
        let is_old = index < model.before.len();
        let sources = if is_old { &deviations } else { &sizes };
        lengths.clear();
        lengths.extend(row.coefficients.iter().map(|it| it.abs()));
        let size = Doubles(simd).dot(&lengths, &sources[row.start..]) + row.variance.sqrt();
        sizes.push(size);
    }
    sizes.split_off(model.before.len() + model.draws.len())
}

impl Grid {
    #[inline(always)]
    fn reset(&mut self, rows: usize, columns: usize) {
        self.width = columns.max(1).next_multiple_of(LANES);
        self.cells.clear();
        self.cells.resize(rows.max(1) * self.width, 0.0);
    }

    #[inline(always)]
    fn row(&self, index: usize) -> &[f64] {
        &self.cells[index * self.width..][..self.width]
    }
}

/// Adds the combination `row` of `variables`, which are zero above the diagonal.
#[inline(always)]
fn add_variables(
    simd: impl Simd,
    sum: &mut [f64],
    row: &Row<f64>,
    variables: &[f64],
    width: usize,
) {
    let used = (row.start + row.coefficients.len()).next_multiple_of(LANES);
    for (index, sum) in sum[..used].chunks_mut(BLOCK).enumerate() {
        let column = index * BLOCK;
        let first = column.max(row.start);
        let rows = variables.get(first * width + column..).unwrap_or_default();
        add_rows(
            simd,
            sum,
            &row.coefficients[first - row.start..],
            rows,
            width,
        );
    }
}

/// Adds a multiple of the start of each row, where rows begin `width` apart.
#[inline(always)]
fn add_rows(simd: impl Simd, sum: &mut [f64], multiples: &[f64], rows: &[f64], width: usize) {
    for (index, sum) in sum.chunks_mut(BLOCK).enumerate() {
        let rows = rows.get(index * BLOCK..).unwrap_or_default();
        match sum.len() / LANES {
            1 => add_block::<_, 1>(simd, sum, multiples, rows, width),
            2 => add_block::<_, 2>(simd, sum, multiples, rows, width),
            3 => add_block::<_, 3>(simd, sum, multiples, rows, width),
            _ => add_block::<_, 4>(simd, sum, multiples, rows, width),
        }
    }
}

/// The number of vectors is a constant, so that the sums stay in registers.
#[inline(always)]
fn add_block<S: Simd, const VECTORS: usize>(
    simd: S,
    sum: &mut [f64],
    multiples: &[f64],
    rows: &[f64],
    width: usize,
) {
    let sum = &mut sum.as_chunks_mut::<LANES>().0[..VECTORS];
    let mut totals = [f64x8::splat(simd, 0.0); VECTORS];
    for (index, &multiple) in multiples.iter().enumerate() {
        if multiple == 0.0 {
            continue;
        }
        let row = rows[index * width..][..VECTORS * LANES]
            .as_chunks::<LANES>()
            .0;
        let multiple = f64x8::splat(simd, multiple);
        for vector in 0..VECTORS {
            totals[vector] += multiple * f64x8::load_array_ref(simd, &row[vector]);
        }
    }
    for vector in 0..VECTORS {
        let total = totals[vector] + f64x8::load_array_ref(simd, &sum[vector]);
        total.store_array(&mut sum[vector]);
    }
}
