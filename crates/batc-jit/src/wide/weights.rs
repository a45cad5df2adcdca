//! From log weights to weights.

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*, u8x64, u32x16, u64x8};

use super::{CODE_OF_ONE, CODE_SCALE, has_wide_shuffles, power_of_two};
use crate::buffer::Buffer;

/// Adding this leaves a smaller whole number in the low bits.
const ROUNDER: f64 = (1u64 << 52) as f64;
/// This is under e^16, so no log weight is more than 16 above the shift.
const GREATEST_SUM: f64 = 8e6;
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
    #[inline]
    pub fn exponentiate(&mut self, level: Level, logs: &[f64]) {
        self.fill::<false>(level, logs);
    }

    /// As [`Self::exponentiate`], and gives what [`rough_sums`] would.
    pub fn exponentiate_with_rough_sums(&mut self, level: Level, logs: &[f64]) -> WeightSums {
        self.fill::<true>(level, logs)
    }

    #[inline(always)]
    fn fill<const ROUGH: bool>(&mut self, level: Level, logs: &[f64]) -> WeightSums {
        self.values.make_room(logs.len());
        let (weights, mut rough) = (&mut *self.values, WeightSums::default());
        self.sums = with_good_shift(
            level,
            logs,
            |top| dispatch!(level, simd => exponentiate::<_, ROUGH>(simd, logs, top, weights, &mut rough)),
        );
        WeightSums {
            top: self.sums.top,
            ..rough
        }
    }
}

/// The sums, with each weight within 3%. `logs` holds whole tiles.
#[inline]
pub fn rough_sums(level: Level, logs: &[f64]) -> WeightSums {
    with_good_shift(
        level,
        logs,
        |top| dispatch!(level, simd => sum_roughly(simd, logs, top)),
    )
}

#[inline(always)]
fn with_good_shift(
    level: Level,
    logs: &[f64],
    mut sum_below: impl FnMut(f64) -> WeightSums,
) -> WeightSums {
    // The best of a few is nearly always a good shift, which saves a pass.
    let guess = match logs.first_chunk::<32>() {
        Some(first) => first[0].max(first[9]).max(first[18].max(first[27])),
        None => f64::NAN,
    };
    if guess.is_finite() {
        let sums = sum_below(guess);
        if sums.sum < GREATEST_SUM {
            return sums;
        }
    }
    let top = maximum(level, logs);
    WeightSums {
        top,
        ..sum_below(if top.is_finite() { top } else { 0.0 })
    }
}

/// It sets `rough_sums` only with `ROUGH`.
#[inline(always)]
fn exponentiate<S: Simd, const ROUGH: bool>(
    simd: S,
    logs: &[f64],
    top: f64,
    weights: &mut [f32],
    rough_sums: &mut WeightSums,
) -> WeightSums {
    let (mut coder, mut rough) = (Coder::new(simd, top), RoughSums::new(simd));
    let [mut sum, mut sum_squares] = [f64x8::splat(simd, 0.0); 2];
    for (logs, weights) in logs.chunks(RUN).zip(weights.chunks_mut(RUN)) {
        let [mut run, mut run_squares] = [f32x16::splat(simd, 0.0); 2];
        let logs = logs.as_chunks().0.as_chunks::<2>().0;
        for (pair, out) in logs
            .iter()
            .zip(weights.as_chunks_mut().0.as_chunks_mut::<2>().0)
        {
            let codes = side_by_side!(k < 2 => coder.codes(simd, &pair[k]));
            if ROUGH {
                rough.add(codes);
            }
            for k in 0..2 {
                let weight = power_of_two(simd, codes[k]);
                weight.store_array(&mut out[k]);
                run += weight;
                run_squares = weight.mul_add(weight, run_squares);
            }
        }
        let (sums, squares) = (run.widen(), run_squares.widen());
        sum += sums.0 + sums.1;
        sum_squares += squares.0 + squares.1;
    }
    if ROUGH {
        *rough_sums = rough.finish(&coder);
    }
    coder.sums(sum.reduce_sum(), sum_squares.reduce_sum())
}

#[inline(always)]
fn sum_roughly<S: Simd>(simd: S, logs: &[f64], top: f64) -> WeightSums {
    let (mut coder, mut rough) = (Coder::new(simd, top), RoughSums::new(simd));
    for pair in logs.as_chunks().0.as_chunks::<2>().0 {
        rough.add(side_by_side!(k < 2 => coder.codes(simd, &pair[k])));
    }
    rough.finish(&coder)
}

/// Sums of codes. Read as a number, a code is between 1 and 1.062 times its power of two.
struct RoughSums<S: Simd> {
    sums: [f32x16<S>; 2],
    squares: [f32x16<S>; 2],
}

impl<S: Simd> RoughSums<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        let [sums, squares] = [[f32x16::splat(simd, 0.0); 2]; 2];
        Self { sums, squares }
    }

    #[inline(always)]
    fn add(&mut self, codes: [u32x16<S>; 2]) {
        #[allow(clippy::needless_range_loop)]
        for k in 0..2 {
            let weight: f32x16<S> = codes[k].bitcast();
            self.sums[k] += weight;
            self.squares[k] = weight.mul_add(weight, self.squares[k]);
        }
    }

    #[inline(always)]
    fn finish(self, coder: &Coder<S>) -> WeightSums {
        const MIDDLE: f64 = 1.03;
        let Self { sums, squares } = self;
        coder.sums(
            f64::from((sums[0] + sums[1]).reduce_sum()) * MIDDLE.recip(),
            f64::from((squares[0] + squares[1]).reduce_sum()) * MIDDLE.powi(-2),
        )
    }
}

/// Turns log weights into the [`power_of_two`] codes of their weights.
struct Coder<S: Simd> {
    top: f64,
    /// The bits that any code had, with [`ROUNDER`] added. A weight that is too great, or NaN,
    /// shows in the high ones.
    seen_bits: u64x8<S>,
}

impl<S: Simd> Coder<S> {
    #[inline(always)]
    fn new(simd: S, top: f64) -> Self {
        Self {
            top,
            seen_bits: u64x8::splat(simd, 0),
        }
    }

    #[inline(always)]
    fn codes(&mut self, simd: S, logs: &[f64; 16]) -> u32x16<S> {
        let least = f64x8::splat(simd, ROUNDER);
        let [low, high] = side_by_side!(k < 2 => {
            let shifted = f64x8::from_slice(simd, &logs[8 * k..][..8]) - self.top;
            let rounded = shifted.mul_add(CODE_SCALE, ROUNDER + f64::from(CODE_OF_ONE));
            // Both processors' instructions keep a NaN in this operand. The library's fallback
            // for others does not.
            match cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) {
                true => least.max(rounded).to_bits(),
                false => rounded.simd_lt(least).select(least, rounded).to_bits(),
            }
        });
        self.seen_bits |= low | high;
        if !has_wide_shuffles::<S>() {
            return low.narrow(high);
        }
        let low_halves = u8x64::from_fn(simd, |byte| (byte / 4 * 8 + byte % 4) as u8);
        low.concat_swizzle_dyn(high, low_halves).bitcast()
    }

    #[inline(always)]
    fn sums(&self, sum: f64, sum_squares: f64) -> WeightSums {
        let is_out_of_range = (self.seen_bits >> 31)
            .simd_gt(ROUNDER.to_bits() >> 31)
            .any_true();
        let [sum, sum_squares] = if is_out_of_range {
            [f64::NAN; 2]
        } else {
            [sum, sum_squares]
        };
        WeightSums {
            top: self.top,
            sum,
            sum_squares,
        }
    }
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
