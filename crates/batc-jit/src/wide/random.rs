//! Uniform and normal noise from eight xoshiro256++ generators in step.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2};

use fearless_simd::{Level, dispatch, f32x16, f64x8, i32x16, prelude::*, u16x32, u32x16, u64x8};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::polynomial;
use crate::buffer::TILE;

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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Random {
    state: [[u64; 8]; 4],
    scalar: Xoshiro256PlusPlus,
}

impl Random {
    pub fn new(seed: u64, stream: u64) -> Self {
        // A cipher keyed by both numbers makes neighbouring seeds and streams unrelated.
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        key[8..16].copy_from_slice(&stream.to_le_bytes());
        let mut source = StdRng::from_seed(key);
        Self {
            state: source.random(),
            scalar: Xoshiro256PlusPlus::from_rng(&mut source),
        }
    }

    /// The generator for draws that are made one at a time.
    pub fn scalar(&mut self) -> &mut Xoshiro256PlusPlus {
        &mut self.scalar
    }

    /// Fills whole tiles with odd multiples of 2^-53 between 0 and 1.
    pub fn fill_uniforms(&mut self, level: Level, values: &mut [f64]) {
        dispatch!(level, simd => self.fill_uniforms_with(simd, values));
    }

    /// Fills whole tiles with standard normals.
    pub fn fill_normals(&mut self, level: Level, values: &mut [f32]) {
        dispatch!(level, simd => self.fill_normals_with(simd, values));
    }

    /// Fills whole tiles with -1 where uniform noise exceeds `threshold`, and 0 elsewhere.
    pub fn fill_tosses(&mut self, level: Level, threshold: f64, flags: &mut [i8]) {
        dispatch!(level, simd => self.fill_tosses_with(simd, threshold, flags));
    }

    #[inline(always)]
    fn fill_tosses_with<S: Simd>(&mut self, simd: S, threshold: f64, flags: &mut [i8]) {
        // Nothing exceeds NaN, and `min` turns that into 1.
        let scaled = threshold.min(1.0) * 65536.0;
        let leading = scaled as u16;
        let mut generator = Generator::load(simd, self);
        for tile in flags.as_chunks_mut::<TILE>().0 {
            let [low, high]: [u16x32<S>; 2] = side_by_side!(_k < 2 => generator.next().bitcast());
            low.simd_gt(leading)
                .narrow(high.simd_gt(leading))
                .to_vector()
                .store_array(tile);
            let ties = low.simd_eq(leading).narrow(high.simd_eq(leading));
            if ties.any_true() {
                self.break_ties(ties.to_bitmask(), scaled - f64::from(leading), tile);
            }
        }
        generator.save(self);
    }

    /// Draws the later bits of the noise, where the first 16 are those of the threshold.
    #[inline(always)]
    fn break_ties(&mut self, mut ties: u64, rest: f64, tile: &mut [i8; TILE]) {
        while ties != 0 {
            tile[ties.trailing_zeros() as usize] = -i8::from(self.scalar.random::<f64>() >= rest);
            ties &= ties - 1;
        }
    }

    #[inline(always)]
    fn fill_uniforms_with<S: Simd>(&mut self, simd: S, values: &mut [f64]) {
        let mut generator = Generator::load(simd, self);
        for [first, second] in values.as_chunks_mut().0.as_chunks_mut().0 {
            // Each number's leading 32 bits are its own. Its last 20 are another sample's first.
            let words = generator.next();
            to_uniform(words).store_array(first);
            to_uniform(rotated(words, 32)).store_array(second);
        }
        generator.save(self);
    }

    #[inline(always)]
    fn fill_normals_with<S: Simd>(&mut self, simd: S, values: &mut [f32]) {
        let mut generator = Generator::load(simd, self);
        for tile in values.as_chunks_mut().0.as_chunks_mut().0 {
            generator.normals::<{ TILE / 32 }>(simd, tile);
        }
        generator.save(self);
    }
}

/// The generators' state, while it is in registers.
struct Generator<S: Simd>([u64x8<S>; 4]);

impl<S: Simd> Generator<S> {
    #[inline(always)]
    fn load(simd: S, random: &Random) -> Self {
        Self(side_by_side!(word < 4 => u64x8::load_array_ref(simd, &random.state[word])))
    }

    #[inline(always)]
    fn save(self, random: &mut Random) {
        random.state = side_by_side!(word < 4 => self.0[word].to_array());
    }

    #[inline(always)]
    fn next(&mut self) -> u64x8<S> {
        let [s0, s1, s2, s3] = self.0;
        self.0 = [
            s0 ^ s3 ^ s1,
            s1 ^ s2 ^ s0,
            s2 ^ s0 ^ (s1 << 17),
            rotated(s3 ^ s1, 45),
        ];
        rotated(s0 + s3, 23) + s0
    }

    /// The Box-Muller transform: 32 bits make a radius, and 32 more a direction.
    #[inline(always)]
    fn normals<const N: usize>(&mut self, simd: S, batches: &mut [[f32; 32]; N]) {
        let radii = radii(simd, side_by_side!(_k < N => self.next().bitcast()));
        let bits: [i32x16<S>; N] = side_by_side!(_k < N => self.next().bitcast());
        // The high bits give an angle in the right half plane, and the lowest may mirror it.
        let turns = side_by_side!(k < N => bits[k].to_float::<f32x16<S>>() * 2f32.powi(-32));
        let squares = side_by_side!(k < N => turns[k] * turns[k]);
        let sines = polynomial(simd, squares, &SINE);
        let cosines = polynomial(simd, squares, &COSINE);
        for (k, batch) in batches.iter_mut().enumerate() {
            let radius: f32x16<S> = (radii[k].bitcast::<i32x16<S>>() ^ (bits[k] << 31)).bitcast();
            (radius * turns[k] * sines[k]).store_slice(&mut batch[..16]);
            (radius * cosines[k]).store_slice(&mut batch[16..]);
        }
    }
}

#[inline(always)]
fn to_uniform<S: Simd>(words: u64x8<S>) -> f64x8<S> {
    let from_one_to_two: f64x8<S> = ((words >> 12) | 1f64.to_bits()).bitcast();
    from_one_to_two - (1.0 - f64::EPSILON / 2.0)
}

/// sqrt(-2 ln u), where u is `bits` as a fraction of 2^32.
#[inline(always)]
fn radii<S: Simd, const N: usize>(simd: S, bits: [u32x16<S>; N]) -> [f32x16<S>; N] {
    const LEAST_MANTISSA: i32 = FRAC_1_SQRT_2.to_bits() as i32;
    const FRACTION: i32 = (1 << 23) - 1;
    let floats: [f32x16<S>; N] = side_by_side!(k < N => (bits[k] | 1).to_float());
    let split = side_by_side!(k < N => {
        floats[k].bitcast::<i32x16<S>>() - (LEAST_MANTISSA + (32 << 23))
    });
    let excess = side_by_side!(k < N => {
        ((split[k] & FRACTION) + LEAST_MANTISSA).bitcast::<f32x16<S>>() - 1.0
    });
    let slopes = polynomial(simd, excess, &LOG);
    side_by_side!(k < N => {
        let exponent: f32x16<S> = (split[k] >> 23).to_float();
        // The small term keeps the radius off 0 where u rounds to 1.
        let whole = exponent.mul_add(-2.0 * LN_2, f32::EPSILON / 4.0);
        slopes[k].mul_add(excess[k], whole).sqrt()
    })
}

#[inline(always)]
fn rotated<S: Simd>(words: u64x8<S>, left: u32) -> u64x8<S> {
    (words << left) | (words >> (64 - left))
}
