//! Systematic resampling, without branches that depend on the weights.

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*, u32x8, u64x8};

use crate::buffer::Buffer;

/// One offspring, in fixed point. Sums of whole numbers are exact in any order, so a sample of
/// no weight never gets an offspring by rounding.
const OFFSPRING: f64 = (1u64 << 32) as f64;

#[derive(Clone, Debug, Default)]
pub struct Resampler {
    samples: usize,
    /// For each sample, the number of offspring that it and those before it have.
    totals: Vec<u32>,
    /// It has room for one vector past the last tile.
    parents: Vec<u32>,
    spare: Buffer<f64>,
}

impl Resampler {
    pub fn parents(&self) -> &[u32] {
        &self.parents[..self.samples]
    }

    /// `weights` is padded with zeros to whole tiles, and `offset` lies between 0 and 1.
    pub fn choose(&mut self, level: Level, weights: &[f32], samples: usize, offset: f64) {
        self.samples = samples;
        self.totals.resize(weights.len(), 0);
        self.parents.resize(weights.len() + 8, 0);
        dispatch!(level, simd => self.choose_with(simd, weights, offset));
    }

    #[inline(always)]
    fn choose_with<S: Simd>(&mut self, simd: S, weights: &[f32], offset: f64) {
        let sum = sum(simd, weights);
        let last_alive = weights.iter().rposition(|&weight| weight > 0.0);
        let Some(last_alive) = last_alive.filter(|_| sum.is_finite()) else {
            (0..)
                .zip(&mut self.parents)
                .for_each(|(sample, parent)| *parent = sample);
            return;
        };
        self.count_offspring(simd, weights, self.samples as f64 * OFFSPRING / sum, offset);
        let born = self.list_parents(simd, last_alive);
        self.parents[born..].fill(last_alive as u32);
    }

    #[inline(always)]
    fn count_offspring<S: Simd>(&mut self, simd: S, weights: &[f32], scale: f64, offset: f64) {
        // Adding this leaves a smaller whole number in the low bits.
        const ROUNDER: f64 = (1u64 << 52) as f64;
        let fits_rounder = self.samples as f64 * OFFSPRING < ROUNDER / 2.0;
        let mut before = u64x8::splat(simd, (offset * OFFSPRING) as u64);
        for (weights, totals) in weights
            .as_chunks()
            .0
            .iter()
            .zip(self.totals.as_chunks_mut().0)
        {
            let halves: [f64x8<S>; 2] = f32x16::load_array_ref(simd, weights).widen().into();
            let [low, high] = side_by_side!(k < 2 => {
                let shares: u64x8<S> = if fits_rounder {
                    halves[k].mul_add(scale, ROUNDER).to_bits() - ROUNDER.to_bits()
                } else {
                    (halves[k] * scale).to_int()
                };
                let running = running_sums(shares);
                let whole = (before + running) >> 32;
                before += running[7];
                whole
            });
            low.narrow(high)
                .min(self.samples as u32)
                .store_array(totals);
        }
    }

    /// Lists the offspring of the first `count` samples, and gives their number.
    #[inline(always)]
    fn list_parents<S: Simd>(&mut self, simd: S, count: usize) -> usize {
        let (parents, mut born) = (&mut self.parents[..], 0);
        let mut parent = u32x8::splat(simd, 0);
        #[expect(
            clippy::explicit_counter_loop,
            reason = "a range cannot count in vectors"
        )]
        for &total in &self.totals[..count] {
            // Eight copies are nearly always enough, and later samples overwrite the surplus.
            parent.store_slice(&mut parents[born..born + 8]);
            if born + 8 < total as usize {
                parents[born..total as usize].fill(parent[0]);
            }
            born = total as usize;
            parent += 1;
        }
        born
    }

    /// Gives each sample its parent's value.
    pub fn gather(&mut self, level: Level, column: &mut Buffer<f64>) {
        self.spare.make_room(column.len());
        dispatch!(level, simd => gather(simd, column, &self.parents, &mut self.spare));
        std::mem::swap(column, &mut self.spare);
    }
}

#[inline(always)]
fn sum<S: Simd>(simd: S, weights: &[f32]) -> f64 {
    let mut sum = f64x8::splat(simd, 0.0);
    for weights in weights.as_chunks().0 {
        let (low, high) = f32x16::load_array_ref(simd, weights).widen();
        sum += low + high;
    }
    sum.reduce_sum()
}

#[inline(always)]
fn running_sums<S: Simd>(terms: u64x8<S>) -> u64x8<S> {
    let pairs = terms + terms.shift_elements_right::<1>(0);
    let fours = pairs + pairs.shift_elements_right::<2>(0);
    fours + fours.shift_elements_right::<4>(0)
}

#[inline(always)]
fn gather<S: Simd>(simd: S, old: &[f64], parents: &[u32], new: &mut [f64]) {
    let picks_from_two_vectors = S::f64s::LEN == 8;
    for (values, parents) in new
        .as_chunks_mut::<8>()
        .0
        .iter_mut()
        .zip(parents.as_chunks::<8>().0)
    {
        // Parents rise, so eight of them are usually among the 16 samples from the first.
        let is_close = picks_from_two_vectors && parents[7].wrapping_sub(parents[0]) < 16;
        match old[parents[0] as usize..].first_chunk::<16>() {
            Some(near) if is_close => pick(simd, near, parents).store_array(values),
            _ => *values = side_by_side!(k < 8 => old[parents[k] as usize]),
        }
    }
}

/// `near[parent - parents[0]]` for each parent.
#[inline(always)]
fn pick<S: Simd>(simd: S, near: &[f64; 16], parents: &[u32; 8]) -> f64x8<S> {
    let (low, high) = (u32x8::load_array_ref(simd, parents) - parents[0]).widen();
    let first_bytes = low.combine(high) * u64::from_le_bytes([8; 8]);
    let bytes = first_bytes + u64::from_le_bytes([0, 1, 2, 3, 4, 5, 6, 7]);
    let halves = side_by_side!(k < 2 => f64x8::from_slice(simd, &near[8 * k..][..8]));
    halves[0].concat_swizzle_dyn(halves[1], bytes.to_bytes())
}
