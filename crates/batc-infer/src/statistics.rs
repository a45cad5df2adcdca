//! Plain sums over slices.

use std::ops::Range;

use batc_jit::{Buffer, Coarse, sum_of, update};
use smallvec::SmallVec;

/// A number for each sample.
pub type Values = Buffer<f64>;

/// Exact where all are equal.
pub fn mean(values: &[f64]) -> f64 {
    let first = values[0];
    first + sum_of([values], move |[it]| it - first) / values.len() as f64
}

/// The unbiased estimate.
pub fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    let squares = sum_of([values], move |[it]| (it - mean) * (it - mean));
    squares / (values.len() - 1) as f64
}

/// Over the places that both have.
#[inline]
pub fn dot(first: &[f64], second: &[f64]) -> f64 {
    sum_of([first, second], |[a, b]| a * b)
}

pub fn mean_product(first: &[f64], second: &[f64]) -> f64 {
    dot(first, second) / first.len() as f64
}

pub fn add_scaled(sums: &mut [f64], scale: f64, values: &[f64]) {
    update(sums, [values], move |sum, [value]| sum + scale * value);
}

pub fn add_products(sums: &mut [f64], scale: f64, first: &[f64], second: &[f64]) {
    update(sums, [first, second], move |sum, [a, b]| {
        sum + scale * a * b
    });
}

/// Sets `sums` to a constant plus multiples of some slices. Those with a scale of 0 are not read.
pub fn combine<'v>(sums: &mut [f64], constant: f64, terms: impl Iterator<Item = (f64, &'v [f64])>) {
    let terms: SmallVec<[_; 24]> = terms.filter(|&(scale, _)| scale != 0.0).collect();
    batc_jit::combine::<false>(sums, constant, &terms);
}

/// Sets `sums` to a constant plus a multiple of each sample's squared length over some lists.
pub fn sum_squares<'v>(
    sums: &mut [f64],
    constant: f64,
    scale: f64,
    lists: impl IntoIterator<Item = &'v Values>,
) {
    let terms: SmallVec<[_; 24]> = lists.into_iter().map(|it| (scale, &it[..])).collect();
    batc_jit::combine::<true>(sums, constant, &terms);
}

pub fn multiply(values: &mut [f64], factor: f64) {
    update(values, [], move |it, []| it * factor);
}

/// Adds numbers that are held as their logarithms, to within 1e-6 of the sum.
pub fn add_as_logs(logs: &mut [f64], others: &[f64]) {
    let mut gains = Values::from(&*logs);
    update(&mut gains, [others], |log, [other]| {
        -(log - other).abs().min(80.0)
    });
    Coarse::SoftPlus.apply(&mut gains);
    update(logs, [others, &gains], |log, [other, gain]| {
        log.max(other) + gain
    });
}

/// Some values as a linear function of axes that are uncorrelated and standard.
pub struct Regression {
    pub mean: f64,
    /// One for each axis.
    pub loadings: Vec<f64>,
    pub residuals: Values,
    /// The standard deviation of the residuals.
    pub spread: f64,
}

impl Regression {
    /// Fits the samples at `places`, and gives residuals for all. This is Gram-Schmidt, which keeps
    /// its digits however thin a belief is.
    pub fn of(values: &[f64], axes: &[Values], places: Range<usize>) -> Self {
        let product = |a: &[f64], b: &[f64]| mean_product(&a[places.clone()], &b[places.clone()]);
        let mean = mean(&values[places.clone()]);
        let mut residuals = Values::from(values);
        update(&mut residuals, [], move |it, []| it - mean);
        let mut loadings = Vec::with_capacity(axes.len());
        for axis in axes {
            let loading = product(&residuals, axis);
            add_scaled(&mut residuals, -loading, axis);
            loadings.push(loading);
        }
        Self {
            mean,
            loadings,
            spread: product(&residuals, &residuals).sqrt(),
            residuals,
        }
    }
}
