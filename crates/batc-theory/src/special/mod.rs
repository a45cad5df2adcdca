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

/// The distribution function of a von Mises angle about 0, on [-pi, pi]. It keeps its relative
/// accuracy in the lower tail.
pub fn von_mises_cdf(angle: f64, concentration: f64) -> f64 {
    /// The density falls by a factor of e to this power before the rest is left out.
    const DEPTH: f64 = 36.0;
    if concentration < 0.0 {
        return f64::NAN;
    }
    let haversine = |angle: f64| (angle / 2.0).sin().powi(2);
    let mass_beyond = |start: f64| {
        let last = (haversine(start) + DEPTH / (2.0 * concentration.abs())).min(1.0);
        let density = |angle| (-2.0 * concentration * haversine(angle)).exp();
        integral(density, start, 2.0 * last.sqrt().asin())
    };
    let tail = (0.5 * mass_beyond(angle.abs()) / mass_beyond(0.0)).clamp(0.0, 0.5);
    if angle < 0.0 { tail } else { 1.0 - tail }
}

/// By Gauss and Legendre's rule of 24 points.
fn integral(function: impl Fn(f64) -> f64, low: f64, high: f64) -> f64 {
    const NODES_AND_WEIGHTS: [[f64; 2]; 12] = [
        [0.06405689286260563, 0.12793819534675202],
        [0.1911188674736163, 0.12583745634682825],
        [0.3150426796961634, 0.1216704729278033],
        [0.4337935076260451, 0.11550566805372552],
        [0.5454214713888396, 0.10744427011596556],
        [0.6480936519369755, 0.09761865210411393],
        [0.7401241915785544, 0.0861901615319532],
        [0.820001985973903, 0.07334648141108016],
        [0.8864155270044011, 0.05929858491543636],
        [0.9382745520027328, 0.04427743881741941],
        [0.9747285559713095, 0.02853138862893356],
        [0.9951872199970213, 0.01234122979998869],
    ];
    let (middle, half) = (f64::midpoint(low, high), (high - low) / 2.0);
    let pair = |node: f64| function(middle - half * node) + function(middle + half * node);
    let terms = NODES_AND_WEIGHTS.map(|[node, weight]| weight * pair(node));
    half * terms.iter().sum::<f64>()
}

/// The logarithm of the sum of two numbers, given theirs.
pub fn log_sum(first: f64, second: f64) -> f64 {
    match (first.max(second), first.min(second)) {
        (high, f64::NEG_INFINITY) => high,
        (high, low) => high + (low - high).exp().ln_1p(),
    }
}
