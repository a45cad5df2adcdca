//! Special functions that the densities need.

mod incomplete;

use std::f64::consts::{SQRT_2, TAU};

pub(crate) use incomplete::{beta_cdf, gamma_cdf, gamma_tail};

/// Keeps its relative accuracy in the lower tail.
pub fn normal_cdf(x: f64) -> f64 {
    0.5 * libm::erfc(-x / SQRT_2)
}

pub fn normal_quantile(probability: f64) -> f64 {
    if !(0.0..=1.0).contains(&probability) {
        return f64::NAN;
    }
    -SQRT_2 * statrs::function::erf::erfc_inv(2.0 * probability)
}

/// ln I0(x): by the power series up to 25, and by the asymptotic series beyond.
pub fn log_bessel_i0(x: f64) -> f64 {
    let x = x.abs();
    if x == f64::INFINITY {
        return x;
    } else if x < 25.0 {
        return series(|k| (x / (2.0 * k)).powi(2)).ln();
    }
    let correction = series(|k| (2.0 * k - 1.0).powi(2) / (8.0 * k * x));
    x - 0.5 * (TAU * x).ln() + correction.ln()
}

/// 1 + r(1) + r(1) r(2) + ..., until a term is lost to rounding.
fn series(ratio: impl Fn(f64) -> f64) -> f64 {
    let (mut sum, mut term, mut k) = (1.0, 1.0, 1.0);
    while term > f64::EPSILON * 0.1 * sum {
        term *= ratio(k);
        sum += term;
        k += 1.0;
    }
    sum
}

/// The distribution function of a von Mises angle about 0, on [-pi, pi].
pub fn von_mises_cdf(angle: f64, concentration: f64) -> f64 {
    // The Fourier series, summed backwards so that the ratios I(k) / I(k - 1) are stable.
    let terms = (30.0 + 9.0 * concentration.sqrt()).min(1e6) as u32;
    let (mut ratio, mut sum) = (0.0, 0.0);
    for k in (1..=terms).rev().map(f64::from) {
        ratio = concentration / (2.0 * k + concentration * ratio);
        sum = ratio * (sum + (k * angle).sin() / k);
    }
    (0.5 + (angle + 2.0 * sum) / TAU).clamp(0.0, 1.0)
}

/// The logarithm of the sum of two numbers, given theirs.
pub fn log_sum(first: f64, second: f64) -> f64 {
    match (first.max(second), first.min(second)) {
        (high, f64::NEG_INFINITY) => high,
        (high, low) => high + (low - high).exp().ln_1p(),
    }
}
