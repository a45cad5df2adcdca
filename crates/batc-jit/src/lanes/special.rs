//! The special functions that densities use. The coefficients are Chebyshev fits.

use std::f64::consts::TAU;

use super::Fusion;
use super::builder::Lanes;
use super::exponential::{exp_of_sum, log};
use crate::frame::Fallback;

/// The normal quantile at u over 2 u - 1, in powers of -ln(4 u (1 - u)) - 3.125.
const QUANTILE: [f64; 24] = [
    2.338620710026593,
    0.3396349587011389,
    -0.008532899177268757,
    -0.001047511569485382,
    0.0002640820495474566,
    -1.9632852864329775e-5,
    -1.931065040514895e-6,
    5.988894869140176e-7,
    -4.111172885960201e-8,
    -5.816180709117321e-9,
    1.4866469703719082e-9,
    -7.65695838611443e-11,
    -1.8352087508984784e-11,
    3.720065404608353e-12,
    -1.148115059715793e-13,
    -5.6586046712459645e-14,
    9.328729249848026e-15,
    -5.696756897178521e-17,
    -1.8408716141787847e-16,
    2.202541491696494e-17,
    1.6263770659029447e-18,
    -4.949188055590372e-19,
    -1.5747038487797221e-21,
    4.583048198098021e-21,
];
/// The normal tail past x over t exp(-x^2 / 2), in powers of t - 1/2, where t is 4 / (4 + x).
const TAIL: [f64; 22] = [
    0.18882128260393788,
    0.30394832098594543,
    0.3871374007422045,
    0.3730437159195738,
    0.2415862995654664,
    0.060321511701963294,
    -0.0556750779854948,
    -0.05218618883857566,
    0.008534038968932539,
    0.02958009536259265,
    -0.000488546148324129,
    -0.01799302288781503,
    0.000733664624879994,
    0.012112185769511088,
    -0.002569713986566023,
    -0.008279321415391304,
    0.004339855250828647,
    0.0046991918800300255,
    -0.00491770448326125,
    -0.000963628106254159,
    0.0030481962463279407,
    -0.0011205628402239703,
];
/// x times the error of Stirling's formula, in powers of 1 / x^2, for x from 8 up.
const STIRLING: [f64; 6] = [
    0.0833333333333333,
    -0.002777777777606244,
    0.0007936506649488252,
    -0.0005952025951802712,
    0.0008372834512071329,
    -0.0016526004455594968,
];

/// The fit covers all but the outer thousandth.
pub fn normal_quantile(u: Lanes<'_>) -> Lanes<'_> {
    let depth = -3.125 - log(4.0 * u * (1.0 - u));
    let value = depth.polynomial(&QUANTILE) * u.mul_add(2.0, -1.0);
    value.patch(!depth.below(3.125), Fallback::NormalQuantile, [u; 2])
}

pub fn normal_cdf(x: Lanes<'_>) -> Lanes<'_> {
    let distance = x.constant(40.0).min(x.abs());
    let t = 4.0 / (distance + 4.0);
    let factor = (t - 0.5).polynomial(&TAIL) * t;
    let half = distance * -0.5;
    let exponent = half * distance;
    let lost = half.fused(Fusion::Subtract, distance, exponent);
    let tail = exp_of_sum(exponent, Some(lost)) * factor;
    x.below(0.0).select(tail, 1.0 - tail)
}

pub fn log_gamma(x: Lanes<'_>) -> Lanes<'_> {
    // Eight steps of the recurrence take a small argument to where Stirling's formula holds.
    // Their factors pair up: (x + k) (x + 7 - k) is x (x + 7) + k (7 - k).
    let outer = x * (x + 7.0);
    let rising = outer * (outer + 6.0) * ((outer + 10.0) * (outer + 12.0));
    let steps = log(x.below(8.0).select(rising, 1.0));
    let large = x.below(8.0).select(x + 8.0, x);
    let inverse = 1.0 / large;
    let error = (inverse * inverse)
        .polynomial(&STIRLING)
        .mul_add(inverse, 0.5 * TAU.ln());
    let value = (large - 0.5).fused(Fusion::Subtract, log(large), large) - steps + error;
    let value = (x.equals(1.0) | x.equals(2.0)).select(0.0, value);
    value.patch(
        !(x.above(1e-300) & x.below(1e300)),
        Fallback::LogGamma,
        [x; 2],
    )
}
