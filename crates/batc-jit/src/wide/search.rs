//! Searches that take as long as their data ask, which a fused loop cannot.

use fearless_simd::{Level, dispatch, f64x8, prelude::*};

/// The number of samples that walk together.
const GROUP: usize = 32;
/// Only rounding can take a walk this far.
const LONGEST_WALK: usize = 160;
/// 1 / 1, 1 / 2 and so on.
const RECIPROCALS: [f64; LONGEST_WALK] = {
    let (mut table, mut index) = ([0.0; LONGEST_WALK], 0);
    while index < LONGEST_WALK {
        table[index] = 1.0 / (index + 1) as f64;
        index += 1;
    }
    table
};

/// For each sample, a distribution on the whole numbers in which the probability of k is that of
/// k - 1 times `gain / k - loss`.
pub struct Walk<'a> {
    /// The probability of 0.
    pub mass: &'a [f64],
    pub gain: &'a [f64],
    pub loss: &'a [f64],
    /// A draw is the distance of k from this.
    pub origin: &'a [f64],
}

/// Turns whole tiles of uniform numbers into draws, or into NaN where there is none.
pub fn walk_up(level: Level, walk: Walk<'_>, values: &mut [f64]) {
    dispatch!(level, simd => {
        for (index, group) in values.as_chunks_mut().0.iter_mut().enumerate() {
            walk_group(simd, &walk, index * GROUP, group);
        }
    });
}

#[inline(always)]
fn load_group<S: Simd>(simd: S, values: &[f64]) -> [f64x8<S>; 4] {
    side_by_side!(k < 4 => f64x8::from_slice(simd, &values[8 * k..][..8]))
}

#[inline(always)]
fn walk_group<S: Simd>(simd: S, walk: &Walk<'_>, start: usize, group: &mut [f64; GROUP]) {
    let (gain, loss) = (
        load_group(simd, &walk.gain[start..]),
        load_group(simd, &walk.loss[start..]),
    );
    let (uniforms, mut mass) = (
        load_group(simd, group),
        load_group(simd, &walk.mass[start..]),
    );
    let mut rest = side_by_side!(k < 4 => uniforms[k] - mass[k]);
    let mut counts = [f64x8::splat(simd, 0.0); 4];
    for reciprocals in RECIPROCALS.as_chunks::<4>().0 {
        let going = side_by_side!(k < 4 => rest[k].simd_gt(0.0));
        if (going[0] | going[1] | going[2] | going[3]).all_false() {
            break;
        }
        for &reciprocal in reciprocals {
            for k in 0..4 {
                counts[k] = rest[k].simd_gt(0.0).select(counts[k] + 1.0, counts[k]);
                mass[k] *= gain[k].mul_sub(reciprocal, loss[k]);
                rest[k] -= mass[k];
            }
        }
    }
    let (origin, none) = (
        load_group(simd, &walk.origin[start..]),
        f64x8::splat(simd, f64::NAN),
    );
    for (k, draws) in group.as_chunks_mut().0.iter_mut().enumerate() {
        rest[k]
            .simd_le(0.0)
            .select((origin[k] - counts[k]).abs(), none)
            .store_array(draws);
    }
}

/// Replaces `found` by the positions of the NaNs.
pub fn find_nans(level: Level, values: &[f64], found: &mut Vec<u32>) {
    dispatch!(level, simd => find_nans_with(simd, values, found));
}

#[inline(always)]
fn find_nans_with<S: Simd>(simd: S, values: &[f64], found: &mut Vec<u32>) {
    found.clear();
    let (groups, rest) = values.as_chunks::<64>();
    for (start, group) in (0..).step_by(64).zip(groups) {
        let mut bits = 0;
        for (k, vector) in group.as_chunks().0.iter().enumerate() {
            bits |= f64x8::load_array_ref(simd, vector).is_nan().to_bitmask() << (8 * k);
        }
        while bits != 0 {
            found.push(start + bits.trailing_zeros());
            bits &= bits - 1;
        }
    }
    let rest = (64 * groups.len() as u32..).zip(rest);
    found.extend(
        rest.filter(|(_, value)| value.is_nan())
            .map(|(index, _)| index),
    );
}
