//! Plain sums over slices.

use std::ops::Range;

/// Exact where all are equal.
pub fn mean(values: &[f64]) -> f64 {
    values[0] + values.iter().map(|it| it - values[0]).sum::<f64>() / values.len() as f64
}

/// The unbiased estimate.
pub fn variance(values: &[f64]) -> f64 {
    let mean = mean(values);
    let squares: f64 = values.iter().map(|it| (it - mean).powi(2)).sum();
    squares / (values.len() - 1) as f64
}

/// Over the places that both have. Several running sums let the compiler use vectors.
pub fn dot(first: &[f64], second: &[f64]) -> f64 {
    let length = first.len().min(second.len());
    let (a, a_rest) = first[..length].as_chunks::<8>();
    let (b, b_rest) = second[..length].as_chunks::<8>();
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| a * b);
    sums.into_iter().chain(rest).sum()
}

pub fn mean_product(first: &[f64], second: &[f64]) -> f64 {
    dot(first, second) / first.len() as f64
}

pub fn add_scaled(sums: &mut [f64], scale: f64, values: &[f64]) {
    for (sum, value) in sums.iter_mut().zip(values) {
        *sum += scale * value;
    }
}

/// Some values as a linear function of axes that are uncorrelated and standard.
pub struct Regression {
    pub mean: f64,
    /// One for each axis.
    pub loadings: Vec<f64>,
    pub residuals: Vec<f64>,
    /// The standard deviation of the residuals.
    pub spread: f64,
}

impl Regression {
    /// Fits the samples at `places`, and gives residuals for all. This is Gram-Schmidt, which keeps
    /// its digits however thin a belief is.
    pub fn of(values: &[f64], axes: &[Vec<f64>], places: Range<usize>) -> Self {
        let product = |a: &[f64], b: &[f64]| mean_product(&a[places.clone()], &b[places.clone()]);
        let mean = mean(&values[places.clone()]);
        let mut residuals: Vec<f64> = values.iter().map(|it| it - mean).collect();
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
