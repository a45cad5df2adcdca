//! Scrambled Sobol points, one coordinate at a time.

use std::sync::OnceLock;

use batc_theory::special::normal_quantile;
use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*, u32x16};
use sobol_burley::NUM_DIMENSIONS;
use sobol_burley::parts::{owen_scramble_rev, sobol_rev};

use super::polynomial;
use super::shapes::{twice_depth, with_sign};
use crate::buffer::TILE;

const GROUP: usize = SobolRun::ALIGNMENT;
const GROUP_BITS: usize = (SobolRun::LONGEST / GROUP).ilog2() as usize;
/// The digits of this many points are made before any is used, so that each loop stays short.
const CHUNK: usize = 4 * TILE;
/// A double between 1 and 2 has this many bits after the point.
const FRACTION_BITS: u32 = f64::MANTISSA_DIGITS - 1;

/// The normal quantile at u over 2 u - 1, in powers of -2 ln(4 u (1 - u)) - [`MIDDLE_DEPTH`].
/// It is a Chebyshev fit up to twice that depth, which is all but the outer 6,000th.
const QUANTILE: [f32; 13] = [
    2.6287105,
    0.16147111,
    -0.0025530139,
    -3.6046113e-5,
    1.0504016e-5,
    -6.8711796e-7,
    1.1021124e-8,
    2.0358606e-9,
    -1.9522195e-10,
    3.0990158e-12,
    6.2096774e-13,
    -2.5506812e-14,
    -6.462432e-16,
];
const MIDDLE_DEPTH: f32 = 8.0;
const UNIT: f32 = 1.0 / (1u64 << 32) as f32;

/// One coordinate of consecutive points of a scrambled Sobol sequence.
#[derive(Clone, Copy, Debug)]
pub struct SobolRun {
    /// Below 256.
    pub dimension: usize,
    /// The first point's index, a multiple of [`Self::ALIGNMENT`].
    pub first: usize,
    /// Chooses Owen's scramble of the leading 32 binary digits.
    pub scramble: u32,
    /// Then flips the digits, from its highest bit on. A random one makes each point uniform to
    /// a double's precision, whatever the scramble.
    pub shift: u64,
}

/// One dimension's plain points, with their bits reversed. They are linear in the bits of their
/// index, so each group of them is the first with some bits flipped.
struct Plain {
    first_group: [u32; GROUP],
    /// What flips from one group to the next, by the 1s that end the earlier one's number.
    flips: [u32; GROUP_BITS],
}

impl Plain {
    fn of(dimension: usize) -> &'static Self {
        static ALL: [OnceLock<Plain>; NUM_DIMENSIONS as usize] = [const { OnceLock::new() }; _];
        ALL[dimension].get_or_init(|| Self {
            first_group: std::array::from_fn(|index| plain(index, dimension)),
            flips: std::array::from_fn(|ones| plain(((2 << ones) - 1) * GROUP, dimension)),
        })
    }
}

fn plain(index: usize, dimension: usize) -> u32 {
    sobol_rev((index as u32).reverse_bits(), dimension as u32)
}

impl SobolRun {
    /// The sequence repeats after this many points.
    pub const LONGEST: usize = 1 << 16;
    pub const ALIGNMENT: usize = 32;

    /// Fills whole tiles with numbers between 0 and 1, and never either.
    pub(crate) fn fill_uniforms(self, level: Level, out: &mut [f64]) {
        let mut source = Digits::new(self);
        dispatch!(level, _ => {
            let mut room = [0; CHUNK];
            for out in out.chunks_mut(CHUNK) {
                let digits = source.next(&mut room[..out.len()]);
                for (value, &digits) in out.iter_mut().zip(digits) {
                    *value = self.fraction(digits);
                }
            }
        });
    }

    /// Fills whole tiles with the normal quantiles of those numbers, in single precision.
    pub(crate) fn fill_normals(self, level: Level, out: &mut [f64]) {
        let mut source = Digits::new(self);
        dispatch!(level, simd => {
            let (mut room, mut depths) = ([0; CHUNK], [[0.0; 16]; CHUNK / 16]);
            for out in out.chunks_mut(CHUNK) {
                let digits = source.next(&mut room[..out.len()]).as_chunks().0;
                for (depths, digits) in depths.iter_mut().zip(digits) {
                    depth(simd, u32x16::load_array_ref(simd, digits)).store_array(depths);
                }
                let out = out.as_chunks_mut().0;
                let mut deepest = f32x16::splat(simd, 0.0);
                for ((out, digits), depths) in out.iter_mut().zip(digits).zip(&depths) {
                    let depths = f32x16::load_array_ref(simd, depths);
                    quantile(simd, u32x16::load_array_ref(simd, digits), depths, out);
                    deepest = deepest.max(depths);
                }
                if deepest.simd_gt(MIDDLE_DEPTH).any_true() {
                    for ((out, digits), depths) in out.iter_mut().zip(digits).zip(&depths) {
                        let missed = f32x16::load_array_ref(simd, depths).simd_gt(MIDDLE_DEPTH);
                        if missed.any_true() {
                            self.mend(missed.to_bitmask(), digits, out);
                        }
                    }
                }
            }
        });
    }

    /// Sets the quantiles at the places that are bits of `missed`.
    #[cold]
    fn mend(self, mut missed: u64, digits: &[u32; 16], out: &mut [f64; 16]) {
        while missed != 0 {
            let place = missed.trailing_zeros() as usize;
            out[place] = normal_quantile(self.fraction(digits[place]));
            missed &= missed - 1;
        }
    }

    #[inline(always)]
    fn fraction(self, digits: u32) -> f64 {
        const FURTHER_BITS: u32 = FRACTION_BITS - u32::BITS;
        // The last bit keeps every point off 0.
        let further = u64::from(self.shift as u32 >> (u32::BITS - FURTHER_BITS)) | 1;
        f64::from_bits(1f64.to_bits() | further | u64::from(digits) << FURTHER_BITS) - 1.0
    }
}

/// Makes the leading digits of a run's points, in order.
struct Digits {
    run: SobolRun,
    plain: &'static Plain,
    /// The next group's number, and the bits in which it differs from the first.
    group: usize,
    flipped: u32,
}

impl Digits {
    fn new(run: SobolRun) -> Self {
        assert!(run.first.is_multiple_of(GROUP));
        Self {
            run,
            plain: Plain::of(run.dimension),
            group: run.first / GROUP,
            flipped: plain(run.first, run.dimension),
        }
    }

    #[inline(always)]
    fn next<'r>(&mut self, room: &'r mut [u32]) -> &'r [u32] {
        for group in room.as_chunks_mut::<GROUP>().0 {
            let (first_group, flipped) = (self.plain.first_group, self.flipped);
            for (digits, first) in group.iter_mut().zip(first_group) {
                *digits = first ^ flipped;
            }
            let ones = self.group.trailing_ones() as usize;
            self.flipped ^= self.plain.flips[ones.min(GROUP_BITS - 1)];
            self.group += 1;
        }
        let (scramble, shift) = (self.run.scramble, (self.run.shift >> u32::BITS) as u32);
        for digits in room.iter_mut() {
            *digits = owen_scramble_rev(*digits, scramble).reverse_bits() ^ shift;
        }
        room
    }
}

/// Twice each point's distance to the nearer of 0 and 1, in [`UNIT`]s.
#[inline(always)]
fn tail<S: Simd>(simd: S, digits: u32x16<S>) -> f32x16<S> {
    let mirrored = (digits + digits) ^ (u32x16::splat(simd, 0) - (digits >> 31));
    (mirrored | 1).to_float()
}

/// The variable of [`QUANTILE`].
#[inline(always)]
fn depth<S: Simd>(simd: S, digits: u32x16<S>) -> f32x16<S> {
    let tail = tail(simd, digits);
    twice_depth(simd, tail * tail.mul_add(-UNIT, 2.0)) - MIDDLE_DEPTH
}

#[inline(always)]
fn quantile<S: Simd>(simd: S, digits: u32x16<S>, depth: f32x16<S>, out: &mut [f64; 16]) {
    // The two halves of the polynomial do not wait for each other.
    let (low, high) = QUANTILE.split_at(6);
    let cube = depth * depth * depth;
    let size = polynomial(simd, depth, high).mul_add(cube * cube, polynomial(simd, depth, low));
    let lower = size * tail(simd, digits).mul_add(UNIT, -1.0);
    let (first, second): (f64x8<S>, f64x8<S>) = with_sign(lower, digits).widen();
    first.store_slice(&mut out[..8]);
    second.store_slice(&mut out[8..]);
}
