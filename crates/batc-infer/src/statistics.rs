//! Plain sums over slices.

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
