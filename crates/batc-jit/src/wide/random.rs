//! Blocks of noise.

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*, u16x32, u32x16, u64x8};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use serde::{Deserialize, Serialize};

use super::generator::{Generator, State, rotated};
use super::shapes;
use crate::buffer::TILE;

/// A kind of noise that is made in single precision.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Normal,
    Exponential,
    Laplace,
    /// With a `mu` of 0. A `sigma` of at most 10 keeps it in range.
    LogNormal {
        sigma: f32,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Random {
    state: State,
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

    /// Fills blocks of whole tiles with odd multiples of 2^-53 between 0 and 1.
    #[inline]
    pub fn fill_uniforms<'b>(&mut self, level: Level, blocks: impl Iterator<Item = &'b mut [f64]>) {
        dispatch!(level, simd => {
            let mut generator = Generator::load(simd, &self.state);
            for block in blocks {
                uniforms(&mut generator, block);
            }
            self.state = generator.save();
        });
    }

    /// Fills blocks of whole tiles.
    #[inline]
    pub fn fill_singles<'b>(
        &mut self,
        level: Level,
        shape: Shape,
        blocks: impl Iterator<Item = &'b mut [f32]>,
    ) {
        dispatch!(level, simd => {
            let mut generator = Generator::load(simd, &self.state);
            for block in blocks {
                singles(simd, &mut generator, shape, block.as_chunks_mut().0);
            }
            self.state = generator.save();
        });
    }

    /// As [`Self::fill_singles`], for any number of doubles.
    pub fn fill_doubles(&mut self, level: Level, shape: Shape, values: &mut [f64]) {
        dispatch!(level, simd => {
            let mut generator = Generator::load(simd, &self.state);
            let mut batch = [0.0; 4 * TILE];
            for values in values.chunks_mut(batch.len()) {
                let tiles = &mut batch[..values.len().next_multiple_of(TILE)];
                singles(simd, &mut generator, shape, tiles.as_chunks_mut().0);
                for (value, &single) in values.iter_mut().zip(&batch) {
                    *value = single.into();
                }
            }
            self.state = generator.save();
        });
    }

    /// The sums of the squares of `freedom` standard normal numbers, in single precision.
    pub fn fill_chi_squared(&mut self, level: Level, freedom: usize, values: &mut [f64]) {
        dispatch!(level, simd => {
            let mut generator = Generator::load(simd, &self.state);
            for values in values.chunks_mut(32) {
                let [first, second] = chi_squared(simd, &mut generator, freedom);
                let singles = [first.to_array(), second.to_array()];
                for (value, &single) in values.iter_mut().zip(singles.as_flattened()) {
                    *value = single.into();
                }
            }
            self.state = generator.save();
        });
    }

    /// Fills whole tiles with -1 where uniform noise exceeds `threshold`, and 0 elsewhere.
    pub fn fill_tosses(&mut self, level: Level, threshold: f64, flags: &mut [i8]) {
        dispatch!(level, simd => self.tosses(simd, threshold, flags));
    }

    #[inline(always)]
    fn tosses<S: Simd>(&mut self, simd: S, threshold: f64, flags: &mut [i8]) {
        // Nothing exceeds NaN, and `min` turns that into 1.
        let scaled = threshold.min(1.0) * 65536.0;
        let leading = scaled as u16;
        let mut generator = Generator::load(simd, &self.state);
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
        self.state = generator.save();
    }

    /// Draws the later bits of the noise, where the first 16 are those of the threshold.
    #[inline(always)]
    fn break_ties(&mut self, mut ties: u64, rest: f64, tile: &mut [i8; TILE]) {
        while ties != 0 {
            tile[ties.trailing_zeros() as usize] = -i8::from(self.scalar.random::<f64>() >= rest);
            ties &= ties - 1;
        }
    }
}

/// Each word gives four samples their numbers, by starting at four places. Each number is uniform
/// in all its 52 bits, and its leading 16 are its own.
#[inline(always)]
fn uniforms<S: Simd>(generator: &mut Generator<S>, values: &mut [f64]) {
    for vectors in values.as_chunks_mut().0.as_chunks_mut::<4>().0 {
        let words = generator.next();
        for (vector, turn) in vectors.iter_mut().zip([52, 4, 20, 36]) {
            to_uniform(rotated(words, turn)).store_array(vector);
        }
    }
}

#[inline(always)]
fn singles<S: Simd>(
    simd: S,
    generator: &mut Generator<S>,
    shape: Shape,
    vectors: &mut [[f32; 16]],
) {
    match shape {
        Shape::Normal | Shape::LogNormal { .. } => {
            for [first, second] in vectors.as_chunks_mut().0 {
                let [across, up] = shapes::normals(simd, generator.next());
                across.store_array(first);
                up.store_array(second);
            }
        }
        Shape::Exponential => {
            for [first, second] in vectors.as_chunks_mut().0 {
                let [a, b] = halves(generator.next());
                shapes::exponential(simd, a).store_array(first);
                shapes::exponential(simd, b).store_array(second);
            }
        }
        Shape::Laplace => {
            for [first, second] in vectors.as_chunks_mut().0 {
                let [a, b] = halves(generator.next());
                shapes::laplace(simd, a).store_array(first);
                shapes::laplace(simd, b).store_array(second);
            }
        }
    }
    if let Shape::LogNormal { sigma } = shape {
        for vector in vectors {
            shapes::lognormal(simd, f32x16::load_array_ref(simd, vector), sigma)
                .store_array(vector);
        }
    }
}

/// Each two degrees of freedom are -2 ln u, so several uniform numbers can share a logarithm.
#[inline(always)]
fn chi_squared<S: Simd>(simd: S, generator: &mut Generator<S>, freedom: usize) -> [f32x16<S>; 2] {
    /// The product of more might underflow.
    const MOST_FACTORS: usize = 4;
    const ONE: f32 = (1u64 << 32) as f32;
    let mut sums = [f32x16::splat(simd, 0.0); 2];
    if freedom % 2 == 1 {
        let normals = shapes::normals(simd, generator.next());
        sums = side_by_side!(k < 2 => normals[k] * normals[k]);
    }
    for done in (0..freedom / 2).step_by(MOST_FACTORS) {
        let mut products = [f32x16::splat(simd, ONE); 2];
        for _ in 0..MOST_FACTORS.min(freedom / 2 - done) {
            for (product, bits) in products.iter_mut().zip(halves(generator.next())) {
                *product *= (bits | 1).to_float::<f32x16<S>>() * ONE.recip();
            }
        }
        sums = side_by_side!(k < 2 => sums[k] + shapes::twice_depth(simd, products[k]));
    }
    sums
}

/// Four numbers of 32 bits from each word, each with its own leading 16.
#[inline(always)]
fn halves<S: Simd>(words: u64x8<S>) -> [u32x16<S>; 2] {
    [words.bitcast(), rotated(words, 16).bitcast()]
}

/// From the low 52 bits.
#[inline(always)]
fn to_uniform<S: Simd>(words: u64x8<S>) -> f64x8<S> {
    let from_one_to_two: f64x8<S> = ((words & ((1 << 52) - 1)) | 1f64.to_bits()).bitcast();
    from_one_to_two - (1.0 - f64::EPSILON / 2.0)
}
