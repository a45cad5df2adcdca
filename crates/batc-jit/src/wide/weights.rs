//! From log weights to weights.

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*, u64x8};

use super::{CODE_OF_ONE, CODE_SCALE, power_of_two};
use crate::buffer::Buffer;

/// Adding this leaves a smaller whole number in the low bits.
const ROUNDER: f64 = (1u64 << 52) as f64;
/// How far above the shift a log weight may be.
const HEADROOM: f32 = 16.0;
/// The number of samples that are summed in single precision before the sum is widened.
const RUN: usize = 512;

/// The sums of the weights `exp(w - top)`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct WeightSums {
    /// One of the log weights, at most 16 below the greatest. It is -inf if all are.
    pub top: f64,
    pub sum: f64,
    pub sum_squares: f64,
}

#[derive(Clone, Debug, Default)]
pub struct Weights {
    pub values: Buffer<f32>,
    pub sums: WeightSums,
}

impl Weights {
    /// `logs` holds whole tiles.
    pub fn exponentiate(&mut self, level: Level, logs: &[f64]) {
        self.values.make_room(logs.len());
        // The best of a few is nearly always a good shift, which saves a pass.
        let few = logs.iter().step_by(9).take(4);
        let guess = few.fold(
            f64::NEG_INFINITY,
            |best, &log| if log > best { log } else { best },
        );
        if guess.is_finite() {
            self.shift_by(level, logs, guess);
            if self.sums.sum < f64::from(HEADROOM).exp() {
                return;
            }
        }
        let top = maximum(level, logs);
        self.shift_by(level, logs, if top.is_finite() { top } else { 0.0 });
        self.sums.top = top;
    }

    fn shift_by(&mut self, level: Level, logs: &[f64], top: f64) {
        self.sums = dispatch!(level, simd => exponentiate(simd, logs, top, &mut self.values));
    }
}

#[inline(always)]
fn exponentiate<S: Simd>(simd: S, logs: &[f64], top: f64, weights: &mut [f32]) -> WeightSums {
    let mut sum = f64x8::splat(simd, 0.0);
    let mut sum_squares = sum;
    let mut seen_bits = u64x8::splat(simd, 0);
    for (logs, weights) in logs.chunks(RUN).zip(weights.chunks_mut(RUN)) {
        let [mut run, mut run_squares] = [f32x16::splat(simd, 0.0); 2];
        for (logs, out) in logs
            .as_chunks::<16>()
            .0
            .iter()
            .zip(weights.as_chunks_mut().0)
        {
            let [low, high] = side_by_side!(k < 2 => codes(simd, &logs[8 * k..][..8], top));
            seen_bits |= low | high;
            let weight = power_of_two(simd, low.narrow(high));
            weight.store_array(out);
            run += weight;
            run_squares = weight.mul_add(weight, run_squares);
        }
        let (sums, squares) = (run.widen(), run_squares.widen());
        sum += sums.0 + sums.1;
        sum_squares += squares.0 + squares.1;
    }
    let is_out_of_range = (seen_bits >> 31)
        .simd_gt(ROUNDER.to_bits() >> 31)
        .any_true();
    let total = |sums: f64x8<S>| {
        if is_out_of_range {
            f64::NAN
        } else {
            sums.reduce_sum()
        }
    };
    WeightSums {
        top,
        sum: total(sum),
        sum_squares: total(sum_squares),
    }
}

/// The [`power_of_two`] code of each weight, in the low bits of [`ROUNDER`]. A weight that is too
/// great, or NaN, changes the higher bits too.
#[inline(always)]
fn codes<S: Simd>(simd: S, logs: &[f64], top: f64) -> u64x8<S> {
    let shifted = f64x8::from_slice(simd, logs) - top;
    let rounded = shifted.mul_add(CODE_SCALE, ROUNDER + f64::from(CODE_OF_ONE));
    let least = f64x8::splat(simd, ROUNDER);
    rounded.simd_lt(least).select(least, rounded).to_bits()
}

/// The greatest value, ignoring NaN.
pub fn maximum(level: Level, values: &[f64]) -> f64 {
    dispatch!(level, simd => maximum_with(simd, values))
}

#[inline(always)]
fn maximum_with<S: Simd>(simd: S, values: &[f64]) -> f64 {
    let (tiles, rest) = values.as_chunks::<32>();
    let mut best = [f64x8::splat(simd, f64::NEG_INFINITY); 4];
    for tile in tiles {
        best = side_by_side!(k < 4 => {
            let next = f64x8::from_slice(simd, &tile[8 * k..][..8]);
            best[k].simd_lt(next).select(next, best[k])
        });
    }
    let best = best[0].max(best[1]).max(best[2].max(best[3])).reduce_max();
    rest.iter().copied().fold(best, f64::max)
}
