//! From log weights to weights.

use std::f32::consts::LOG2_E;

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*};

use super::polynomial;
use crate::buffer::{Buffer, TILE};

/// 2^t, for t within a half of 0.
const POWER: [f32; 6] = [
    1.0,
    std::f32::consts::LN_2,
    0.2402235,
    0.05550381,
    0.009666368,
    0.0013381302,
];
/// A log weight this far below the shift has weight 0.
const LEAST: f32 = -88.0;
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
        // The best of the first few is nearly always a good shift, which saves a pass.
        let guess = maximum(level, &logs[..logs.len().min(TILE)]);
        if guess.is_finite() {
            self.shift_by(level, logs, guess);
            if self.sums.sum < f64::from(HEADROOM).exp() {
                return;
            }
        }
        let top = maximum(level, logs);
        self.shift_by(level, logs, if top.is_finite() { top } else { 0.0 });
        self.sums.top = top;
        if top == f64::INFINITY {
            (self.sums.sum, self.sums.sum_squares) = (f64::NAN, f64::NAN);
        }
    }

    fn shift_by(&mut self, level: Level, logs: &[f64], top: f64) {
        self.sums = dispatch!(level, simd => exponentiate(simd, logs, top, &mut self.values));
    }
}

#[inline(always)]
fn exponentiate<S: Simd>(simd: S, logs: &[f64], top: f64, weights: &mut [f32]) -> WeightSums {
    let mut sum = f64x8::splat(simd, 0.0);
    let mut sum_squares = sum;
    for (logs, weights) in logs.chunks(RUN).zip(weights.chunks_mut(RUN)) {
        let mut run = Run::new(simd, top);
        let tiles = weights.as_chunks_mut().0.as_chunks_mut().0;
        for (logs, weights) in logs.as_chunks().0.as_chunks().0.iter().zip(tiles) {
            run.add::<{ TILE / 16 }>(simd, logs, weights);
        }
        let (sums, squares) = (run.sum.widen(), run.sum_squares.widen());
        sum += sums.0 + sums.1;
        sum_squares += squares.0 + squares.1;
    }
    WeightSums {
        top,
        sum: sum.reduce_sum(),
        sum_squares: sum_squares.reduce_sum(),
    }
}

struct Run<S: Simd> {
    top: f64,
    sum: f32x16<S>,
    sum_squares: f32x16<S>,
}

impl<S: Simd> Run<S> {
    #[inline(always)]
    fn new(simd: S, top: f64) -> Self {
        let zero = f32x16::splat(simd, 0.0);
        Self {
            top,
            sum: zero,
            sum_squares: zero,
        }
    }

    #[inline(always)]
    fn add<const N: usize>(&mut self, simd: S, logs: &[[f64; 16]; N], out: &mut [[f32; 16]; N]) {
        let shifted = side_by_side!(k < N => {
            let low = f64x8::from_slice(simd, &logs[k][..8]) - self.top;
            low.narrow(f64x8::from_slice(simd, &logs[k][8..]) - self.top)
        });
        for (weight, out) in exp(simd, shifted).into_iter().zip(out) {
            weight.store_array(out);
            self.sum += weight;
            self.sum_squares = weight.mul_add(weight, self.sum_squares);
        }
    }
}

/// It is 0 from [`LEAST`] down, stops growing some way past [`HEADROOM`], and keeps NaN.
#[inline(always)]
fn exp<S: Simd, const N: usize>(simd: S, x: [f32x16<S>; N]) -> [f32x16<S>; N] {
    // Adding this rounds to a whole number, and leaves its biased form in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    let (least, most) = (
        f32x16::splat(simd, LEAST),
        f32x16::splat(simd, 2.0 * HEADROOM),
    );
    let x = side_by_side!(k < N => x[k].simd_lt(least).select(least, x[k]));
    let x = side_by_side!(k < N => most.simd_lt(x[k]).select(most, x[k]));
    let rounded = side_by_side!(k < N => x[k].mul_add(LOG2_E, ROUNDER));
    let fractions = side_by_side!(k < N => x[k].mul_sub(LOG2_E, rounded[k] - ROUNDER));
    let powers = polynomial(simd, fractions, &POWER);
    side_by_side!(k < N => powers[k] * (rounded[k].to_bits() << 23).bitcast::<f32x16<S>>())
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
