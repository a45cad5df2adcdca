//! Routines on whole blocks and columns, compiled for each width and chosen at run time.

/// An array of an expression's values for several vectors.
macro_rules! side_by_side {
    ($index:ident < $count:expr => $value:expr) => {{
        // A closure would not be compiled with the caller's vector instructions.
        let $index = 0;
        let mut values = [$value; $count];
        #[allow(clippy::needless_range_loop)]
        for $index in 1..$count {
            values[$index] = $value;
        }
        values
    }};
}

mod gather;
mod generator;
mod moments;
mod random;
mod resample;
mod search;
mod shapes;
mod slices;
mod sobol;
mod weights;

use fearless_simd::{f32x16, prelude::*, u32x16};

pub use gather::gather;
pub use moments::{Moments, moments, squared_distance};
pub use random::{Random, Shape};
pub use resample::Resampler;
pub use search::{Walk, find_nans, walk_up};
pub use slices::{Coarse, combine, sum_of, update};
pub use sobol::SobolRun;
pub use weights::{WeightSums, Weights, maximum, rough_sums};

/// The bits of a single-precision number's fraction.
const FRACTION: u32 = (1 << 23) - 1;
/// Times this, the natural logarithm of a number is the first part of its [`power_of_two`] code.
const CODE_SCALE: f64 = std::f64::consts::LOG2_E * (1 << 23) as f64;
const CODE_OF_ONE: u32 = 127 << 23;

/// Whether one instruction picks any 64 bytes out of 128.
#[inline(always)]
fn has_wide_shuffles<S: Simd>() -> bool {
    S::f64s::LEN == 8
}

/// A polynomial at `x`; its coefficients start with the constant.
#[inline(always)]
fn polynomial<S: Simd>(simd: S, x: f32x16<S>, coefficients: &[f32]) -> f32x16<S> {
    let last = coefficients.len() - 1;
    let mut sum = f32x16::splat(simd, coefficients[last]);
    for &coefficient in coefficients[..last].iter().rev() {
        sum = sum.mul_add(x, coefficient);
    }
    sum
}

/// From a code that holds 127 plus a binary logarithm, with 23 bits after the point. It is 0 for
/// a code of 0, and exact for whole logarithms.
#[inline(always)]
fn power_of_two<S: Simd>(simd: S, code: u32x16<S>) -> f32x16<S> {
    /// 2^(m - 1), for m from 1 to 2.
    const POWER: [f32; 6] = [
        0.49836314,
        0.35348967,
        0.10819563,
        0.038403064,
        -0.00031861002,
        0.0018671287,
    ];
    let whole: f32x16<S> = (code & !FRACTION).bitcast();
    whole * polynomial(simd, ((code & FRACTION) | CODE_OF_ONE).bitcast(), &POWER)
}
