//! A filter's covariance step by matrix products, for when little cancels.
//!
//! It forms the joint covariance of the *quantities*, which are the readings and then the outputs,
//! and factors that as L D L'. This is many times quicker than [`Model::spread`], but subtracts
//! variances. So it measures the digits that it loses, and gives no result where they would show.

use std::f64::consts::TAU;

use fearless_simd::{f64x8, prelude::*};

use super::filter::Place;
use super::mixing::Mixing;
use super::panels::{Panels, Tile, add_product};
use crate::fold::arithmetic::{Arithmetic, Doubles, LANES};
use crate::fold::gaussian::{Model, STILL_FLAT};

/// The least share of a variance that may be left, given the quantities before it.
const LEAST_LEFT: f64 = 1e-4;
/// The least share of the variance that it would have had if none of its terms had cancelled.
const LEAST_UNCANCELLED: f64 = 1e-9;

/// Room to work in.
#[derive(Clone, Debug, Default)]
pub struct Dense {
    mixing: Mixing,
    /// The inputs that the mixing was made from.
    coefficients: Option<Vec<f64>>,
    /// The old variables over their innovations. A last row holds the innovations' variances.
    old: Panels,
    /// Where each number of the covariance goes in it.
    places: Vec<usize>,
    /// For each innovation, the quantities' loadings on it, and their covariances with it.
    loadings: Panels,
    covariances: Panels,
    /// D L', and -L'. Only what is above the diagonal means anything.
    upper: Panels,
    against: Panels,
    /// D.
    variances: Vec<f64>,
    /// The standard deviation that each quantity would have if its terms all pulled one way.
    sizes: Vec<[f64; LANES]>,
    deviations: Vec<[f64; LANES]>,
    variable_sizes: Vec<f64>,
}

/// What each reading says about the quantities after it.
#[derive(Clone, Debug, Default)]
pub struct Gains {
    /// For each reading, its log density at its mean, and half of its precision.
    densities: Vec<(f64, f64)>,
    /// For each reading in turn, how far each later quantity's mean moves for a unit of miss.
    shifts: Vec<f64>,
}

impl Dense {
    /// The numbers at `covariance` are those that `template` lacks of the old variables'.
    pub fn new(template: &Model<f64>, covariance: &[Place]) -> Self {
        let count = template.before.len();
        let quantities = template.readings.len() + template.outputs.len();
        let mut dense = Self::default();
        let old = &mut dense.old;
        old.reset(count + 1, count);
        for (index, row) in template.before.iter().enumerate() {
            row.terms().for_each(|(on, it)| old.set(index, on, it));
            old.set(index, index, 1.0);
            let place = old.place(count, index);
            old.cells_mut()[place] = row.variance;
        }
        let place = |&place: &Place| match place {
            Place::Coefficient { row, position } => {
                old.place(row, template.before[row].start + position)
            }
            Place::Offset { row } | Place::Variance { row } => old.place(count, row),
        };
        dense.places = covariance.iter().map(place).collect();
        dense.loadings.reset(count, quantities);
        dense.covariances.reset(count, quantities);
        dense.upper.reset(quantities, quantities);
        dense.against.reset(quantities, quantities);
        dense
    }

    /// Takes a step whose `model` holds the `coefficients`, from the old `covariance`. It gives
    /// each output's loadings and variance to `outputs`.
    #[inline(always)]
    pub fn spread(
        &mut self,
        simd: impl Simd,
        model: &Model<f64>,
        (coefficients, covariance): (&[f64], &[f64]),
        outputs: &mut Vec<f64>,
    ) -> Option<()> {
        if self.coefficients.as_deref() != Some(coefficients) {
            coefficients.clone_into(self.coefficients.get_or_insert_default());
            self.mixing.set(model);
        }
        let cells = self.old.cells_mut();
        for (&place, &number) in self.places.iter().zip(covariance) {
            cells[place] = number;
        }
        self.load(simd, model.before.len());
        self.measure(simd, model.before.len());
        self.variances.clear();
        for block in 0..self.upper.used.len() {
            self.factor(simd, block)?;
        }
        let first = model.readings.len();
        outputs.clear();
        for (index, &variance) in self.variances.iter().enumerate().skip(first) {
            let rows = &self.against.panel(index / LANES)[first..index];
            outputs.extend(rows.iter().map(|row| -row[index % LANES]));
            outputs.push(variance);
        }
        Some(())
    }

    /// Follows [`Self::spread`].
    pub fn gains(&self, readings: usize, gains: &mut Gains) {
        gains.densities.clear();
        gains.shifts.clear();
        for (reading, variance) in self.variances[..readings].iter().enumerate() {
            let density = (-0.5 * (TAU * variance).ln(), 0.5 / variance);
            gains.densities.push(density);
            let shift = |later: usize| self.against.panel(later / LANES)[reading][later % LANES];
            let later = reading + 1..self.variances.len();
            gains.shifts.extend(later.map(shift));
        }
    }

    #[inline(always)]
    fn load<S: Simd>(&mut self, simd: S, count: usize) {
        let mixing = &self.mixing.on_variables;
        for (across, used) in mixing.used.iter().enumerate() {
            (self.loadings.used[across], self.covariances.used[across]) =
                (0..used.end, 0..used.end);
            for down in 0..used.end.div_ceil(LANES) {
                let mut tile = [f64x8::splat(simd, 0.0); LANES];
                add_product(simd, &mut tile, (&self.old, down), (mixing, across));
                let variances = &self.old.panel(down)[count];
                let loadings = &mut self.loadings.panel_mut(across)[down * LANES..][..LANES];
                let covariances = &mut self.covariances.panel_mut(across)[down * LANES..][..LANES];
                for index in 0..LANES {
                    tile[index].store_array(&mut loadings[index]);
                    (tile[index] * variances[index]).store_array(&mut covariances[index]);
                }
            }
        }
    }

    /// Works out [`Self::sizes`].
    #[inline(always)]
    fn measure<S: Simd>(&mut self, simd: S, count: usize) {
        let zero = f64x8::splat(simd, 0.0);
        self.deviations.resize(count.div_ceil(LANES), [0.0; LANES]);
        for (panel, deviations) in self.deviations.iter_mut().enumerate() {
            let variances = f64x8::load_array_ref(simd, &self.old.panel(panel)[count]);
            variances.sqrt().store_array(deviations);
        }
        self.variable_sizes.resize(count, 0.0);
        for (row, size) in self.variable_sizes.iter_mut().enumerate() {
            let mut sum = zero;
            for (panel, deviations) in self.deviations[..=row / LANES].iter().enumerate() {
                let loadings = f64x8::load_array_ref(simd, &self.old.panel(panel)[row]);
                sum += loadings.abs() * f64x8::load_array_ref(simd, deviations);
            }
            *size = sum.reduce_sum();
        }
        let on_sizes = &self.mixing.on_sizes;
        self.sizes.resize(on_sizes.used.len(), [0.0; LANES]);
        for (panel, sizes) in self.sizes.iter_mut().enumerate() {
            let mut sum = zero;
            for (row, &size) in on_sizes.panel(panel).iter().zip(&self.variable_sizes) {
                sum += f64x8::load_array_ref(simd, row) * size;
            }
            sum.store_array(sizes);
        }
    }

    /// Factors one vector's worth of rows, given those before them.
    #[inline(always)]
    fn factor<S: Simd>(&mut self, simd: S, block: usize) -> Option<()> {
        let first = block * LANES;
        for across in block..self.upper.used.len() {
            (self.upper.used[across], self.against.used[across]) = (0..first, 0..first);
        }
        let mut tile = self.covariance(simd, block, block);
        let mut wholes = [[0.0; LANES]; LANES];
        for index in 0..LANES {
            tile[index].store_array(&mut wholes[index]);
        }
        add_product(
            simd,
            &mut tile,
            (&self.against, block),
            (&self.upper, block),
        );
        let precisions = self.factor_corner(simd, block, tile, &wholes)?;
        for across in block + 1..self.upper.used.len() {
            let mut tile = self.covariance(simd, block, across);
            add_product(
                simd,
                &mut tile,
                (&self.against, block),
                (&self.upper, across),
            );
            let corner = &self.against.panel(block)[first..][..LANES];
            for index in 0..LANES {
                for later in index + 1..LANES {
                    let multiple = f64x8::splat(simd, corner[index][later]);
                    tile[later] = multiple.mul_add(tile[index], tile[later]);
                }
            }
            let upper = &mut self.upper.panel_mut(across)[first..][..LANES];
            let against = &mut self.against.panel_mut(across)[first..][..LANES];
            for index in 0..LANES {
                tile[index].store_array(&mut upper[index]);
                (tile[index] * -precisions[index]).store_array(&mut against[index]);
            }
        }
        Some(())
    }

    /// A tile of the quantities' covariance, without their own noise.
    #[inline(always)]
    fn covariance<S: Simd>(&self, simd: S, down: usize, across: usize) -> Tile<S> {
        let (mixing, mut tile) = (&self.mixing, [f64x8::splat(simd, 0.0); LANES]);
        add_product(
            simd,
            &mut tile,
            (&self.covariances, down),
            (&self.loadings, across),
        );
        add_product(
            simd,
            &mut tile,
            (&mixing.with_noise, down),
            (&mixing.on_noise, across),
        );
        tile
    }

    /// Factors a tile on the diagonal, and gives the precisions there. `wholes` is the tile
    /// before anything was explained.
    #[inline(always)]
    fn factor_corner<S: Simd>(
        &mut self,
        simd: S,
        block: usize,
        mut tile: Tile<S>,
        wholes: &[[f64; LANES]; LANES],
    ) -> Option<[f64; LANES]> {
        let (first, mut precisions) = (block * LANES, [0.0; LANES]);
        let corner = &mut self.against.panel_mut(block)[first..][..LANES];
        for (index, noise) in self.mixing.variances[first..]
            .iter()
            .take(LANES)
            .enumerate()
        {
            tile[index].store_array(&mut corner[index]);
            let (variance, whole) = (corner[index][index] + noise, wholes[index][index] + noise);
            let size = self.sizes[block][index] + self.mixing.noise_sizes[first + index];
            let is_sound = variance > LEAST_LEFT * whole
                && variance > LEAST_UNCANCELLED * size * size
                && (1.0 / STILL_FLAT..STILL_FLAT).contains(&variance);
            if !is_sound {
                return None;
            }
            self.variances.push(variance);
            precisions[index] = 1.0 / variance;
            (tile[index] * -precisions[index]).store_array(&mut corner[index]);
            for later in index + 1..LANES {
                let multiple = f64x8::splat(simd, corner[index][later]);
                tile[later] = multiple.mul_add(tile[index], tile[later]);
            }
        }
        Some(precisions)
    }
}

impl Gains {
    /// Gives the outputs' means to `means`, and returns the log density of the readings.
    #[inline(always)]
    pub fn locate(&self, simd: impl Simd, model: &Model<f64>, means: &mut Vec<f64>) -> f64 {
        let math = &mut Doubles(simd);
        model.expect_variables(math, means);
        let count = means.len();
        for row in model.readings.iter().chain(&model.outputs) {
            let mean = row.at(math, &means[..count]);
            means.push(mean);
        }
        let (mut log_weight, mut shifts) = (0.0, self.shifts.as_slice());
        for (reading, &(log_peak, half_precision)) in self.densities.iter().enumerate() {
            let (miss, later) = (means[count + reading], &mut means[count + reading + 1..]);
            log_weight += log_peak - miss * miss * half_precision;
            math.add_multiple(later, miss, shifts);
            shifts = &shifts[later.len()..];
        }
        means.drain(..count + self.densities.len());
        log_weight
    }
}
