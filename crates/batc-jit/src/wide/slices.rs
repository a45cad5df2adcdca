//! Plain Rust arithmetic on whole slices, with the widest vectors at hand.

use std::sync::LazyLock;

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*};

use super::{WeightSums, Weights, shapes};
use crate::Width;
use crate::buffer::TILE;

/// Enough numbers to keep several vectors busy. Fewer are not worth a dispatch.
const RUN: usize = 32;

static LEVEL: LazyLock<Level> = LazyLock::new(|| Width::usual().1);

/// Replaces each value by a formula of it and of the inputs at its place. The formula should call
/// nothing, or it runs a value at a time.
///
/// # Panics
/// If an input is shorter than `values`.
#[inline]
pub fn update<const N: usize>(
    values: &mut [f64],
    inputs: [&[f64]; N],
    formula: impl Fn(f64, [f64; N]) -> f64,
) {
    let (runs, rest) = values.as_chunks_mut();
    for (value, place) in rest.iter_mut().zip(runs.len() * RUN..) {
        *value = formula(*value, at(&inputs, place));
    }
    dispatch!(*LEVEL, simd => update_runs(simd, runs, inputs, formula));
}

#[inline(always)]
fn update_runs<S: Simd, const N: usize>(
    simd: S,
    runs: &mut [[f64; RUN]],
    inputs: [&[f64]; N],
    formula: impl Fn(f64, [f64; N]) -> f64,
) {
    for (number, run) in runs.iter_mut().enumerate() {
        // Without this the compiler may make vectors across the runs, by slow gathers.
        std::hint::black_box(());
        let inputs = run_of(inputs, number);
        for (vector, old) in run.as_chunks_mut::<8>().0.iter_mut().enumerate() {
            let new = side_by_side!(lane < 8 => formula(old[lane], at(&inputs, 8 * vector + lane)));
            f64x8::load_array_ref(simd, &new).store_array(old);
        }
    }
}

/// The sum of a formula of the inputs, over the places that all have.
#[inline]
pub fn sum_of<const N: usize>(inputs: [&[f64]; N], formula: impl Fn([f64; N]) -> f64) -> f64 {
    let length = inputs.iter().map(|it| it.len()).min().unwrap_or(0);
    let whole = length - length % RUN;
    let rest: f64 = (whole..length).map(|it| formula(at(&inputs, it))).sum();
    match whole {
        0 => rest,
        _ => rest + dispatch!(*LEVEL, simd => sum_runs(simd, inputs, whole, formula)),
    }
}

#[inline(always)]
fn sum_runs<S: Simd, const N: usize>(
    simd: S,
    inputs: [&[f64]; N],
    length: usize,
    formula: impl Fn([f64; N]) -> f64,
) -> f64 {
    let mut sums = [f64x8::splat(simd, 0.0); RUN / 8];
    for run in 0..length / RUN {
        let inputs = run_of(inputs, run);
        for (vector, sum) in sums.iter_mut().enumerate() {
            let terms = side_by_side!(lane < 8 => formula(at(&inputs, 8 * vector + lane)));
            *sum += f64x8::load_array_ref(simd, &terms);
        }
    }
    ((sums[0] + sums[1]) + (sums[2] + sums[3])).reduce_sum()
}

#[inline(always)]
fn run_of<const N: usize>(mut inputs: [&[f64]; N], number: usize) -> [&[f64]; N] {
    for input in &mut inputs {
        *input = &input.as_chunks::<RUN>().0[number];
    }
    inputs
}

#[inline(always)]
fn at<const N: usize>(inputs: &[&[f64]; N], place: usize) -> [f64; N] {
    let mut values = [0.0; N];
    for (value, input) in values.iter_mut().zip(inputs) {
        *value = input[place];
    }
    values
}

/// Sets `sums` to a constant plus multiples of some slices, or of their squares, in one pass.
pub fn combine<const SQUARED: bool>(sums: &mut [f64], constant: f64, terms: &[(f64, &[f64])]) {
    let (runs, rest) = sums.as_chunks_mut::<RUN>();
    dispatch!(*LEVEL, simd => combine_runs::<_, SQUARED>(simd, runs, constant, terms));
    let power = if SQUARED { 2 } else { 1 };
    for (sum, place) in rest.iter_mut().zip(runs.len() * RUN..) {
        let products = terms
            .iter()
            .map(|(scale, values)| scale * values[place].powi(power));
        *sum = constant + products.sum::<f64>();
    }
}

#[inline(always)]
fn combine_runs<S: Simd, const SQUARED: bool>(
    simd: S,
    runs: &mut [[f64; RUN]],
    constant: f64,
    terms: &[(f64, &[f64])],
) {
    for (number, run) in runs.iter_mut().enumerate() {
        let mut sums = [f64x8::splat(simd, constant); RUN / 8];
        for &(scale, values) in terms {
            let [values] = run_of([values], number);
            for (sum, vector) in sums.iter_mut().zip(values.as_chunks().0) {
                let vector = f64x8::load_array_ref(simd, vector);
                *sum = if SQUARED { vector * vector } else { vector }.mul_add(scale, *sum);
            }
        }
        for (sum, vector) in sums.into_iter().zip(run.as_chunks_mut().0) {
            sum.store_array(vector);
        }
    }
}

/// A function that is good to single precision, as noise and weights are.
#[derive(Clone, Copy)]
pub enum Coarse {
    /// The logarithm, from 1e-28 to 1e28.
    Log,
    /// `ln(1 + exp(x))`, from -80 to 0.
    SoftPlus,
}

impl Coarse {
    pub fn apply(self, values: &mut [f64]) {
        dispatch!(*LEVEL, simd => {
            let (vectors, rest) = values.as_chunks_mut();
            for vector in vectors {
                self.apply_to(simd, vector);
            }
            if !rest.is_empty() {
                let mut padded = [rest[0]; 16];
                padded[..rest.len()].copy_from_slice(rest);
                self.apply_to(simd, &mut padded);
                rest.copy_from_slice(&padded[..rest.len()]);
            }
        });
    }

    #[inline(always)]
    fn apply_to<S: Simd>(self, simd: S, values: &mut [f64; 16]) {
        let singles = f32x16::load_array_ref(simd, &side_by_side!(k < 16 => values[k] as f32));
        let powers = match self {
            Self::Log => singles,
            Self::SoftPlus => shapes::lognormal(simd, singles, 1.0) + 1.0,
        };
        let (low, high) = (shapes::twice_depth(simd, powers * (1u64 << 32) as f32) * -0.5).widen();
        low.store_slice(&mut values[..8]);
        high.store_slice(&mut values[8..]);
    }
}

impl WeightSums {
    /// Of the weights whose logarithms are `logs`, each raised to a positive power.
    pub fn of(logs: &[f64], power: f64) -> Self {
        Self::at_level(*LEVEL, logs, power)
    }

    pub(crate) fn at_level(level: Level, logs: &[f64], power: f64) -> Self {
        let mut padded = vec![f64::NEG_INFINITY; logs.len().next_multiple_of(TILE)];
        update(&mut padded[..logs.len()], [logs], move |_, [log]| {
            power * log
        });
        let mut weights = Weights::default();
        weights.exponentiate(level, &padded);
        weights.sums
    }
}
