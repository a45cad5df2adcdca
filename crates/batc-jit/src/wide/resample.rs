//! Systematic resampling, with few branches that depend on the weights.
//!
//! Each sample's share of the offspring is counted in fixed point. Sums of whole numbers are exact
//! in any order, so a sample of no weight never gets an offspring by rounding.

use fearless_simd::{Level, dispatch, f32x16, i32x16, prelude::*, u8x64, u32x8, u32x16};

use super::gather::gather;
use super::{WeightSums, Weights, has_wide_shuffles};
use crate::buffer::Buffer;

/// The samples whose offspring are listed together.
const GROUP: usize = 32;
/// The offspring that are listed at once. Any surplus is overwritten later.
const BATCH: usize = 64;

#[derive(Clone, Debug, Default)]
pub struct Resampler {
    samples: usize,
    /// It has room for a batch past the last tile.
    parents: Vec<u32>,
    spare: Buffer<f64>,
}

/// Where each of a group's samples has its first offspring, counted from the group's first.
struct Group<S: Simd> {
    first: u32,
    starts: [u32x16<S>; 2],
    offspring: usize,
}

/// Shares out the offspring, a group at a time.
struct Dealer {
    /// The bits after the binary point.
    precision: u32,
    /// From a weight to its share.
    scale: f32,
    /// The part of an offspring that the groups so far have left over.
    rest: u32,
}

impl Resampler {
    pub fn parents(&self) -> &[u32] {
        &self.parents[..self.samples]
    }

    /// `offset` lies between 0 and 1.
    pub fn choose(&mut self, level: Level, weights: &Weights, samples: usize, offset: f64) {
        self.samples = samples;
        self.parents.resize(weights.values.len() + BATCH, 0);
        if !weights.sums.sum.is_normal() {
            return (0..)
                .zip(&mut self.parents)
                .for_each(|(sample, parent)| *parent = sample);
        }
        let dealer = Dealer::new(weights.sums, samples, offset);
        let born = dispatch!(level, simd => self.list_parents(simd, dealer, &weights.values));
        // Rounding may leave the last place open, and the padding needs parents too.
        let last = match born.checked_sub(1) {
            Some(last) => self.parents[last],
            None => weights.values.iter().take_while(|&&it| it == 0.0).count() as u32,
        };
        self.parents[born..].fill(last);
    }

    /// Gives the number of offspring.
    #[inline(always)]
    fn list_parents<S: Simd>(&mut self, simd: S, mut dealer: Dealer, weights: &[f32]) -> usize {
        let mut born = 0;
        for (number, weights) in weights.as_chunks().0.as_chunks().0.iter().enumerate() {
            let mut group = dealer.deal(simd, (number * GROUP) as u32, weights);
            group.offspring = group.offspring.min(self.samples - born);
            if has_wide_shuffles::<S>() {
                group.list_by_search(simd, &mut self.parents[born..]);
            } else {
                group.list_in_turn(simd, &mut self.parents[born..]);
            }
            born += group.offspring;
        }
        born
    }

    /// Gives each sample its parent's value.
    pub fn gather(&mut self, level: Level, column: &mut Buffer<f64>) {
        self.spare.make_room(column.len());
        gather(level, column, &self.parents, &mut self.spare);
        std::mem::swap(column, &mut self.spare);
    }
}

impl Dealer {
    fn new(sums: WeightSums, samples: usize, offset: f64) -> Self {
        let per_weight = samples as f64 / sums.sum;
        // By Cauchy and Schwarz, no group has more offspring than this.
        let most = (per_weight * (GROUP as f64 * sums.sum_squares).sqrt()).min(samples as f64);
        let precision = 30u32.saturating_sub((most as u64 + 2).ilog2());
        let one = f64::from(1u32 << precision);
        Self {
            precision,
            scale: (per_weight * one) as f32,
            rest: (offset * one) as u32,
        }
    }

    #[inline(always)]
    fn deal<S: Simd>(&mut self, simd: S, first: u32, weights: &[[f32; 16]; 2]) -> Group<S> {
        let starts = side_by_side!(k < 2 => {
            let shares = f32x16::load_array_ref(simd, &weights[k]).mul_add(self.scale, 0.5);
            let shares: u32x16<S> = shares.to_int::<i32x16<S>>().bitcast();
            let running = running_sums(shares);
            let starts = (running - shares + self.rest) >> self.precision;
            self.rest += running[15];
            starts
        });
        let offspring = (self.rest >> self.precision) as usize;
        self.rest &= (1 << self.precision) - 1;
        Group {
            first,
            starts,
            offspring,
        }
    }
}

impl<S: Simd> Group<S> {
    /// Finds the parents of a whole batch by one binary search among the starts, as bytes.
    #[inline(always)]
    fn list_by_search(&self, simd: S, parents: &mut [u32]) {
        let places = u8x64::from_fn(simd, |lane| lane as u8);
        let low_bytes = u8x64::from_fn(simd, |lane| (4 * (lane % GROUP)) as u8);
        let (mut starts, mut done) = (self.starts, 0);
        loop {
            let [low, high] = side_by_side!(k < 2 => starts[k].min(BATCH as u32).to_bytes());
            let table = low.concat_swizzle_dyn(high, low_bytes);
            let mut found = u8x64::splat(simd, 0);
            for step in [16, 8, 4, 2, 1] {
                let next = found | step;
                found = table.swizzle_dyn(next).simd_le(places).select(next, found);
            }
            let batch = parents[done..][..BATCH].as_chunks_mut().0;
            let (early, late) = found.widen();
            let (early, late) = (early.widen(), late.widen());
            for (found, part) in [early.0, early.1, late.0, late.1].into_iter().zip(batch) {
                (found + self.first).store_array(part);
            }
            done += BATCH;
            if done >= self.offspring {
                return;
            }
            starts = side_by_side!(k < 2 => starts[k].max(BATCH as u32) - BATCH as u32);
        }
    }

    #[inline(always)]
    fn list_in_turn(&self, simd: S, parents: &mut [u32]) {
        let mut ends = [self.offspring as u32; GROUP + 1];
        for (starts, half) in self.starts.iter().zip(ends.as_chunks_mut().0) {
            starts.min(self.offspring as u32).store_array(half);
        }
        let mut born = 0;
        for (parent, &end) in (self.first..).zip(&ends[1..]) {
            // Eight copies are nearly always enough, and later samples overwrite the surplus.
            u32x8::splat(simd, parent).store_slice(&mut parents[born..born + 8]);
            if born + 8 < end as usize {
                parents[born..end as usize].fill(parent);
            }
            born = end as usize;
        }
    }
}

#[inline(always)]
fn running_sums<S: Simd>(terms: u32x16<S>) -> u32x16<S> {
    let pairs = terms + terms.shift_elements_right::<1>(0);
    let fours = pairs + pairs.shift_elements_right::<2>(0);
    let eights = fours + fours.shift_elements_right::<4>(0);
    eights + eights.shift_elements_right::<8>(0)
}
