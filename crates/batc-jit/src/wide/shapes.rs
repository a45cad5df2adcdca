//! From random bits to standard noise, in single precision.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2};

use fearless_simd::{f32x16, i32x16, prelude::*, u8x64, u32x16, u64x8};

use super::{CODE_OF_ONE, CODE_SCALE, FRACTION, polynomial, power_of_two};

/// -2 ln(1 + t) / t, where 1 + t is within a factor of sqrt 2 of 1.
const LOG: [f32; 8] = [
    -1.9999999,
    1.0000075,
    -0.6666921,
    0.49937767,
    -0.3982684,
    0.3455726,
    -0.32251433,
    0.19786137,
];
/// sin(pi t) / t in powers of t squared, for t up to a half.
const SINE: [f32; 5] = [
    std::f32::consts::PI,
    -5.1677103,
    2.5500774,
    -0.5982904,
    0.07765591,
];
/// cos(pi t), likewise.
const COSINE: [f32; 5] = [0.99999994, -4.934793, 4.0584106, -1.3318729, 0.21968243];

const SIGN: u32 = 1 << 31;

/// The Box-Muller transform. Each half of a word makes a radius, and takes its direction from the
/// other half, last bits first. So a pair rests on independent bits, of which the leading 16 of
/// the radius and of the direction are its own.
#[inline(always)]
pub fn normals<S: Simd>(simd: S, words: u64x8<S>) -> [f32x16<S>; 2] {
    let length: u32x16<S> = words.bitcast();
    let sources = u8x64::from_fn(simd, |byte| {
        let other_half = (byte & 12) ^ 4;
        (other_half + [3, 0, 1, 1][byte % 4]) as u8
    });
    let direction = length.swizzle_dyn_within_blocks(sources);
    // The low bits give an angle in the right half plane, and the highest may mirror it.
    let radius = with_sign(twice_exponential(simd, length).sqrt(), direction);
    // An odd fraction keeps the angle off 0, and so the noise too.
    let from_one_to_two: f32x16<S> = ((direction & FRACTION) | (1f32.to_bits() | 1)).bitcast();
    let half_turns = from_one_to_two - 1.5;
    let square = half_turns * half_turns;
    [
        radius * half_turns * polynomial(simd, square, &SINE),
        radius * polynomial(simd, square, &COSINE),
    ]
}

#[inline(always)]
pub fn exponential<S: Simd>(simd: S, bits: u32x16<S>) -> f32x16<S> {
    twice_exponential(simd, bits) * 0.5
}

#[inline(always)]
pub fn laplace<S: Simd>(simd: S, bits: u32x16<S>) -> f32x16<S> {
    with_sign(exponential(simd, bits + bits), bits)
}

/// From standard normals, for a `sigma` of at most 10.
#[inline(always)]
pub fn lognormal<S: Simd>(simd: S, normal: f32x16<S>, sigma: f32) -> f32x16<S> {
    let offset: i32x16<S> = (normal * (sigma * CODE_SCALE as f32)).to_int();
    power_of_two(simd, offset.bitcast::<u32x16<S>>() + CODE_OF_ONE)
}

#[inline(always)]
pub fn with_sign<S: Simd>(size: f32x16<S>, bits: u32x16<S>) -> f32x16<S> {
    (size.bitcast::<u32x16<S>>() ^ (bits & SIGN)).bitcast()
}

/// -2 ln u, where u is `bits` as a fraction of 2^32.
#[inline(always)]
fn twice_exponential<S: Simd>(simd: S, bits: u32x16<S>) -> f32x16<S> {
    twice_depth(simd, (bits | 1).to_float())
}

/// -2 ln u, where u is `float` over 2^32.
#[inline(always)]
pub fn twice_depth<S: Simd>(simd: S, float: f32x16<S>) -> f32x16<S> {
    const LEAST_MANTISSA: i32 = FRAC_1_SQRT_2.to_bits() as i32;
    let split = float.bitcast::<i32x16<S>>() - (LEAST_MANTISSA + (32 << 23));
    let mantissa: f32x16<S> = ((split & FRACTION as i32) + LEAST_MANTISSA).bitcast();
    let exponent: f32x16<S> = (split >> 23).to_float();
    // The small term keeps the result off 0 where u rounds to 1.
    let whole = exponent.mul_add(-2.0 * LN_2, f32::EPSILON / 4.0);
    let excess = mantissa - 1.0;
    polynomial(simd, excess, &LOG).mul_add(excess, whole)
}
