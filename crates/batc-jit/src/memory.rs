//! A population of samples.

use std::mem::{swap, take};

use fearless_simd::Level;
use rand::Rng;
use rand::distr::Open01;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::buffer::{Buffer, TILE};
use crate::wide::{self, Moments, Random, Resampler, Shape, SobolRun, WeightSums, Weights};
use crate::{JitError, Width};

/// The cells that kernels work on, and the random state that they draw from.
///
/// A cell that nothing has written holds 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Saved", from = "Saved")]
pub struct Memory {
    samples: usize,
    pub(crate) width: Width,
    pub(crate) level: Level,
    pub(crate) scalars: Buffer<f64>,
    pub(crate) columns: Vec<Buffer<f64>>,
    pub(crate) random: Random,
    /// The column that `weights` holds the exponentials of, while it is unchanged.
    pub(crate) weighed: Option<u32>,
    weights: Weights,
    resampler: Resampler,
    /// Stands for every column that does not exist yet.
    zeros: std::sync::OnceLock<Buffer<f64>>,
    /// Room for the cells of [`Self::through`].
    spare_scalars: Buffer<f64>,
    spare_columns: Vec<Buffer<f64>>,
}

impl Memory {
    /// Each pair of `seed` and `stream` has its own random numbers.
    pub fn new(samples: usize, seed: u64, stream: u64) -> Self {
        let (width, level) = Width::usual();
        Self {
            samples,
            width,
            level,
            scalars: Buffer::default(),
            columns: Vec::new(),
            random: Random::new(seed, stream),
            weighed: None,
            weights: Weights::default(),
            resampler: Resampler::default(),
            zeros: std::sync::OnceLock::new(),
            spare_scalars: Buffer::default(),
            spare_columns: Vec::new(),
        }
    }

    /// Makes its noise and its sums with these instructions.
    pub fn with_width(self, width: Width) -> Result<Self, JitError> {
        let level = width.level().ok_or(JitError::MissingWidth(width))?;
        Ok(Self {
            width,
            level,
            ..self
        })
    }

    /// Trades random states, and the instructions that they run with.
    pub(crate) fn swap_source(&mut self, other: &mut Self) {
        swap(&mut self.random, &mut other.random);
        swap(&mut self.width, &mut other.width);
        swap(&mut self.level, &mut other.level);
    }

    /// Does `work` while its cells are only those listed, numbered from 0.
    pub(crate) fn through(
        &mut self,
        scalars: &[u32],
        columns: &[u32],
        work: impl FnOnce(&mut Self),
    ) {
        let count = |cells: &[u32]| cells.iter().max().map_or(0, |&last| last as usize + 1);
        self.scalars_mut(count(scalars));
        self.reserve_columns(count(columns));
        let (mut own_scalars, mut own_columns) =
            (take(&mut self.spare_scalars), take(&mut self.spare_columns));
        own_scalars.resize(scalars.len());
        for (own, &index) in own_scalars.iter_mut().zip(scalars) {
            *own = self.scalars[index as usize];
        }
        own_columns.extend(
            columns
                .iter()
                .map(|&it| take(&mut self.columns[it as usize])),
        );
        let weighed = self.weighed;
        let own_weighed = columns.iter().position(|&it| Some(it) == weighed);
        self.weighed = own_weighed.map(|it| it as u32);
        swap(&mut self.scalars, &mut own_scalars);
        swap(&mut self.columns, &mut own_columns);
        work(self);
        swap(&mut self.scalars, &mut own_scalars);
        swap(&mut self.columns, &mut own_columns);
        self.weighed = weighed.filter(|_| own_weighed.is_none() || self.weighed.is_some());
        for (&index, &value) in scalars.iter().zip(own_scalars.iter()) {
            self.scalars[index as usize] = value;
        }
        for (&index, column) in columns.iter().zip(own_columns.drain(..)) {
            self.columns[index as usize] = column;
        }
        (self.spare_scalars, self.spare_columns) = (own_scalars, own_columns);
    }

    #[inline]
    pub fn samples(&self) -> usize {
        self.samples
    }

    fn padded_samples(&self) -> usize {
        self.samples.next_multiple_of(TILE)
    }

    /// Changes the number of samples. Those that stay keep their values, and new ones hold any.
    pub fn use_samples(&mut self, samples: usize) {
        let kept = std::mem::replace(&mut self.samples, samples);
        let needed = self.padded_samples();
        self.weighed = None;
        if samples <= kept {
            return;
        }
        self.zeros.take();
        for (index, column) in self.columns.iter_mut().enumerate() {
            if column.len() < needed {
                let mut longer = Buffer::staggered(needed.next_power_of_two(), index);
                longer[..kept].copy_from_slice(&column[..kept]);
                *column = longer;
            }
        }
    }

    pub fn reseed(&mut self, seed: u64, stream: u64) {
        self.random = Random::new(seed, stream);
    }

    /// A random number between 0 and 1, and never either.
    pub fn uniform(&mut self) -> f64 {
        self.random.scalar().sample(Open01)
    }

    /// A standard normal number for each sample, as fine as a kernel's noise.
    pub fn normals(&mut self) -> Buffer<f64> {
        let mut normals = Buffer::zeroed(self.samples);
        self.fill_with_noise(Shape::Normal, &mut normals);
        normals
    }

    pub fn fill_with_noise(&mut self, shape: Shape, values: &mut [f64]) {
        self.random.fill_doubles(self.level, shape, values);
    }

    pub fn fill_with_chi_squared(&mut self, freedom: usize, values: &mut [f64]) {
        self.random.fill_chi_squared(self.level, freedom, values);
    }

    #[inline]
    pub fn scalar(&self, index: u32) -> f64 {
        self.scalars.get(index as usize).copied().unwrap_or(0.0)
    }

    #[inline]
    pub fn set_scalar(&mut self, index: u32, value: f64) {
        self.scalars_mut(index as usize + 1)[index as usize] = value;
    }

    /// Every scalar that exists so far.
    pub fn scalars(&self) -> &[f64] {
        &self.scalars
    }

    /// The first `count` scalars.
    #[inline]
    pub fn scalars_mut(&mut self, count: usize) -> &mut [f64] {
        if self.scalars.len() < count {
            self.scalars.resize(count);
        }
        &mut self.scalars[..count]
    }

    /// How many columns exist so far.
    pub fn column_count(&self) -> u32 {
        self.columns.len() as u32
    }

    /// Makes the first `count` columns exist.
    #[inline]
    pub fn reserve_columns(&mut self, count: usize) {
        if self.columns.len() < count {
            self.add_columns(count);
        }
    }

    #[cold]
    fn add_columns(&mut self, count: usize) {
        for index in self.columns.len()..count {
            self.columns
                .push(Buffer::staggered(self.padded_samples(), index));
        }
    }

    pub fn column(&self, index: u32) -> &[f64] {
        let zeros = || self.zeros.get_or_init(|| Buffer::zeroed(self.samples));
        &self.columns.get(index as usize).unwrap_or_else(zeros)[..self.samples]
    }

    pub fn column_mut(&mut self, index: u32) -> &mut [f64] {
        self.reserve_columns(index as usize + 1);
        self.weighed.take_if(|column| *column == index);
        &mut self.columns[index as usize][..self.samples]
    }

    /// Gives each sample its point of `run`, between 0 and 1.
    pub fn set_uniform_points(&mut self, column: u32, run: SobolRun) {
        run.fill_uniforms(self.level, self.padded_column_mut(column));
    }

    /// Gives each sample the normal quantile of its point of `run`, within 1e-6.
    pub fn set_normal_points(&mut self, column: u32, run: SobolRun) {
        run.fill_normals(self.level, self.padded_column_mut(column));
    }

    fn padded_column_mut(&mut self, index: u32) -> &mut [f64] {
        self.column_mut(index);
        let length = self.padded_samples();
        &mut self.columns[index as usize][..length]
    }

    /// The greatest value in a column, ignoring NaN.
    pub fn column_max(&self, index: u32) -> f64 {
        wide::maximum(self.level, self.column(index))
    }

    /// The sum of the squared differences between a column's values that lie `apart` samples apart.
    pub fn squared_gaps(&self, index: u32, apart: usize) -> f64 {
        let values = self.column(index);
        wide::squared_distance(self.level, values, values.get(apart..).unwrap_or_default())
    }

    /// Sums the weights whose logarithms a column holds. Until that column changes, later calls
    /// of this, [`Self::moments`] and [`Self::resample`] reuse the weights.
    #[inline]
    pub fn weigh(&mut self, log_weights: u32) -> WeightSums {
        if self.weighed != Some(log_weights) {
            self.weigh_afresh(log_weights);
        }
        self.weights.sums
    }

    fn weigh_afresh(&mut self, log_weights: u32) {
        self.pad_log_weights(log_weights);
        self.weights
            .exponentiate(self.level, &self.columns[log_weights as usize]);
        self.weighed = Some(log_weights);
    }

    /// As [`Self::weigh`], several times sooner, but each weight may be off by 3%. The sum is 0 or
    /// NaN exactly when the true one is.
    #[inline]
    pub fn weigh_roughly(&mut self, log_weights: u32) -> WeightSums {
        self.pad_log_weights(log_weights);
        wide::rough_sums(self.level, &self.columns[log_weights as usize])
    }

    /// Gives what [`Self::weigh_roughly`] does, and in the same pass does [`Self::weigh`].
    pub fn weigh_both_ways(&mut self, log_weights: u32) -> WeightSums {
        self.pad_log_weights(log_weights);
        self.weighed = Some(log_weights);
        let logs = &self.columns[log_weights as usize];
        self.weights.exponentiate_with_rough_sums(self.level, logs)
    }

    /// As [`Self::weigh`], but it keeps nothing.
    pub fn weight_sums(&self, log_weights: u32) -> WeightSums {
        if self.weighed == Some(log_weights) {
            return self.weights.sums;
        }
        WeightSums::at_level(self.level, self.column(log_weights), 1.0)
    }

    #[inline]
    fn pad_log_weights(&mut self, column: u32) {
        self.reserve_columns(column as usize + 1);
        self.columns[column as usize][self.samples..].fill(f64::NEG_INFINITY);
    }

    /// The moments of a column, with equal weights if none are given. Samples of no weight are
    /// ignored, whatever they hold.
    pub fn moments(&mut self, log_weights: Option<u32>, column: u32) -> Moments {
        self.moments_with::<true, 1>(log_weights, [column])[0]
    }

    /// As [`Self::moments`], but quicker, with only a guess at the sum under the squared weights.
    pub fn mean_and_variance(&mut self, log_weights: Option<u32>, column: u32) -> Moments {
        self.moments_with::<false, 1>(log_weights, [column])[0]
    }

    /// [`Self::mean_and_variance`] of two columns, in one pass.
    pub fn means_and_variances(
        &mut self,
        log_weights: Option<u32>,
        pair: [u32; 2],
    ) -> [Moments; 2] {
        self.moments_with::<false, 2>(log_weights, pair)
    }

    fn moments_with<const SQUARED: bool, const N: usize>(
        &mut self,
        log_weights: Option<u32>,
        columns: [u32; N],
    ) -> [Moments; N] {
        self.reserve_columns(columns.into_iter().fold(0, u32::max) as usize + 1);
        if let Some(log_weights) = log_weights {
            self.weigh(log_weights);
        }
        let weights = log_weights.map(|_| &self.weights);
        let columns = std::array::from_fn(|it| &self.columns[columns[it] as usize][..self.samples]);
        wide::moments::<SQUARED, N>(self.level, weights, columns)
    }

    /// Resamples `columns` systematically, and sets the log weights to 0. If no sample has any
    /// weight, each is its own parent.
    pub fn resample(&mut self, log_weights: u32, columns: &[u32]) {
        self.weigh(log_weights);
        let offset = self.uniform();
        self.resampler
            .choose(self.level, &self.weights, self.samples, offset);
        let mut distinct = SmallVec::<[u32; 16]>::from_slice(columns);
        distinct.sort_unstable();
        distinct.dedup();
        for index in distinct {
            if let Some(column) = self.columns.get_mut(index as usize) {
                self.resampler.gather(self.level, column);
            }
        }
        self.column_mut(log_weights).fill(0.0);
    }

    /// For each sample, the one that the last [`Self::resample`] copied it from, in rising order.
    pub fn parents(&self) -> &[u32] {
        self.resampler.parents()
    }

    /// Resamples values that are kept elsewhere, as the last [`Self::resample`] did its columns.
    pub fn inherit(&self, values: &[f64], heirs: &mut [f64]) {
        wide::gather(self.level, values, self.parents(), heirs);
    }
}

/// A [`Memory`] without its caches, and without what depends on the machine.
#[derive(Serialize, Deserialize)]
struct Saved {
    samples: usize,
    scalars: Vec<f64>,
    columns: Vec<Vec<f64>>,
    random: Random,
}

impl From<Memory> for Saved {
    fn from(memory: Memory) -> Self {
        let columns = (0..memory.column_count()).map(|index| memory.column(index).to_vec());
        Self {
            samples: memory.samples,
            columns: columns.collect(),
            scalars: memory.scalars.to_vec(),
            random: memory.random,
        }
    }
}

impl From<Saved> for Memory {
    fn from(saved: Saved) -> Self {
        let mut memory = Self {
            random: saved.random,
            ..Self::new(saved.samples, 0, 0)
        };
        memory
            .scalars_mut(saved.scalars.len())
            .copy_from_slice(&saved.scalars);
        for (index, values) in (0..).zip(saved.columns) {
            for (cell, value) in memory.column_mut(index).iter_mut().zip(values) {
                *cell = value;
            }
        }
        memory
    }
}
