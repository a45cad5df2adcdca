//! Routines on whole blocks and columns, compiled for each width and chosen at run time.

/// Evaluates an expression for several vectors side by side. One vector alone makes a chain of
/// dependent instructions that leaves most of the processor idle.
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

mod moments;
mod random;
mod resample;
mod search;
mod weights;

use fearless_simd::{f32x16, prelude::*};

pub use moments::{Moments, moments};
pub use random::Random;
pub use resample::Resampler;
pub use search::{Walk, find_nans, walk_up};
pub use weights::{WeightSums, Weights, maximum};

/// A polynomial at each of `x`; its coefficients start with the constant.
#[inline(always)]
fn polynomial<S: Simd, const N: usize>(
    simd: S,
    x: [f32x16<S>; N],
    coefficients: &[f32],
) -> [f32x16<S>; N] {
    let last = coefficients.len() - 1;
    let mut sums = [f32x16::splat(simd, coefficients[last]); N];
    for &coefficient in coefficients[..last].iter().rev() {
        sums = side_by_side!(k < N => sums[k].mul_add(x[k], coefficient));
    }
    sums
}
