//! Proposes new noise by a Crank-Nicolson step about a Student distribution fitted to the samples.
//!
//! The step leaves that distribution unchanged, so it is accepted often in any number of dimensions,
//! and at full stride it is an independent draw. A Gaussian would do worse: it seldom proposes
//! the belief's tail, so the tail would thin out from one stage to the next.

use std::ops::Range;

use batc_jit::Memory;
use rand::Rng;
use rand::rngs::SmallRng;
use rand_distr::ChiSquared;

use crate::statistics::{Regression, add_scaled, mean, mean_product};

/// The sources of noise that the readings have changed most get a full covariance.
const MOST_FITTED: usize = 16;
/// Samples for each of those, so that the fit is not mostly chance.
const SAMPLES_EACH: usize = 16;
/// The degrees of freedom, beyond one for each fitted axis.
const FREEDOM: usize = 3;
/// Each sample's stride is the tuned one times one of these.
const STRIDES: [f64; 8] = [0.1, 0.3, 1.0, 1.0, 1.0, 1.0, 3.0, f64::INFINITY];

/// The samples that a sample's proposal is fitted to.
#[derive(Clone, Copy, PartialEq)]
pub enum Guides {
    /// Steadier where a reading has left few families.
    All,
    /// A fit to a sample's own family has a bias that all islands share, and that adds up over
    /// many stages.
    OtherHalf,
}

pub struct Proposal {
    /// One for each source of noise, in the order of a Cholesky factor's rows.
    axes: Vec<Axis>,
    /// How many of the first axes share the heavy tails. The rest are Gaussian.
    fitted: usize,
    /// The samples' present noise in the coordinates where the fit is standard, by axis.
    pub whitened: Vec<Vec<f64>>,
}

struct Axis {
    source: usize,
    /// For each half of the samples.
    shapes: [Shape; 2],
}

#[derive(Clone)]
struct Shape {
    mean: f64,
    /// Its share of each earlier axis, if it is among the fitted ones.
    loadings: Vec<f64>,
    scale: f64,
}

pub struct Proposed {
    /// By source.
    pub noise: Vec<Vec<f64>>,
    /// By axis.
    pub whitened: Vec<Vec<f64>>,
    /// What the prior and the proposal add to each sample's log acceptance ratio.
    pub log_ratio: Vec<f64>,
    /// Each sample's correlation with its present noise.
    pub retained: Vec<f64>,
}

/// Twice the divergence of the values' own Gaussian from the standard one.
fn surprise(values: &[f64]) -> f64 {
    let (mean, square) = (mean(values), mean_product(values, values));
    square - 1.0 - (square - mean * mean).max(f64::MIN_POSITIVE).ln()
}

impl Proposal {
    pub fn fit(noise: &[Vec<f64>], guides: Guides) -> Self {
        let surprises: Vec<f64> = noise.iter().map(|it| surprise(it)).collect();
        let mut sources: Vec<usize> = (0..noise.len()).collect();
        sources.sort_by(|&a, &b| surprises[b].total_cmp(&surprises[a]));
        let fitted = MOST_FITTED
            .min(noise[0].len() / SAMPLES_EACH)
            .min(noise.len());
        let mut proposal = Self {
            axes: Vec::new(),
            fitted,
            whitened: Vec::new(),
        };
        // All the samples, as whitened for each half.
        let mut views = [Vec::new(), Vec::new()];
        for (rank, source) in sources.into_iter().enumerate() {
            match rank < fitted {
                true if guides == Guides::All => proposal.add_fitted(source, &noise[source]),
                true => proposal.add_crossed(source, &noise[source], &mut views),
                false => proposal.add_shifted(source, &noise[source], guides),
            }
        }
        proposal
    }

    fn add_fitted(&mut self, source: usize, values: &[f64]) {
        let (shape, whitened) = Shape::fit(values, &self.whitened, 0..values.len());
        self.whitened.push(whitened);
        let shapes = [shape.clone(), shape];
        self.axes.push(Axis { source, shapes });
    }

    fn add_crossed(&mut self, source: usize, values: &[f64], views: &mut [Vec<Vec<f64>>; 2]) {
        let [first, second] = halves(values.len());
        let mut own = Vec::with_capacity(values.len());
        let mut fit = |view: &mut Vec<Vec<f64>>, moved: Range<usize>, guides: Range<usize>| {
            let (shape, whitened) = Shape::fit(values, view, guides);
            own.extend_from_slice(&whitened[moved]);
            view.push(whitened);
            shape
        };
        let shapes = [
            fit(&mut views[0], first.clone(), second.clone()),
            fit(&mut views[1], second, first),
        ];
        self.whitened.push(own);
        self.axes.push(Axis { source, shapes });
    }

    /// The prior's own spread, about the samples' mean if that is more than chance.
    fn add_shifted(&mut self, source: usize, values: &[f64], guides: Guides) {
        let overall = mean(values);
        let is_real = overall.abs() * (values.len() as f64).sqrt() > 6.0;
        let [first, second] = halves(values.len());
        let shapes = [second, first].map(|other| Shape {
            mean: match guides {
                _ if !is_real => 0.0,
                Guides::All => overall,
                Guides::OtherHalf => mean(&values[other]),
            },
            loadings: Vec::new(),
            scale: 1.0,
        });
        let mut whitened = values.to_vec();
        for (shape, half) in shapes.iter().zip(halves(values.len())) {
            whitened[half].iter_mut().for_each(|it| *it -= shape.mean);
        }
        self.whitened.push(whitened);
        self.axes.push(Axis { source, shapes });
    }

    pub fn propose(
        &self,
        noise: &[Vec<f64>],
        stride: f64,
        rng: &mut SmallRng,
        memory: &mut Memory,
    ) -> Proposed {
        let samples = noise[0].len();
        let strides: Vec<f64> = (0..samples)
            .map(|_| (stride * STRIDES[rng.random_range(..STRIDES.len())]).min(1.0))
            .collect();
        let mut proposed = Proposed {
            noise: vec![Vec::new(); noise.len()],
            whitened: Vec::new(),
            log_ratio: vec![0.0; samples],
            retained: strides.iter().map(|it| (1.0 - it * it).sqrt()).collect(),
        };
        let sizes_before = self.sizes(&self.whitened);
        let heavy_strides = self.stretch(&strides, &sizes_before, rng);
        for (rank, (axis, old)) in self.axes.iter().zip(&self.whitened).enumerate() {
            let is_heavy = rank < self.fitted;
            let strides = if is_heavy { &heavy_strides } else { &strides };
            let new = step(old, &proposed.retained, strides, memory.normals());
            let values = axis.unwhiten(&new, &proposed.whitened);
            shift_log_ratio(&mut proposed.log_ratio, &values, &noise[axis.source]);
            if !is_heavy {
                shift_log_ratio(&mut proposed.log_ratio, old, &new);
            }
            proposed.noise[axis.source] = values;
            proposed.whitened.push(new);
        }
        let sizes = self.sizes(&proposed.whitened).into_iter().zip(sizes_before);
        for (log_ratio, (after, before)) in proposed.log_ratio.iter_mut().zip(sizes) {
            *log_ratio += 0.5 * self.total_freedom() * (after / before).ln();
        }
        proposed
    }

    /// The degrees of freedom plus the fitted dimensions.
    fn total_freedom(&self) -> f64 {
        (FREEDOM + 2 * self.fitted) as f64
    }

    /// The degrees of freedom plus each sample's squared length along the fitted axes.
    fn sizes(&self, whitened: &[Vec<f64>]) -> Vec<f64> {
        let mut sizes = vec![(FREEDOM + self.fitted) as f64; whitened[0].len()];
        for values in &whitened[..self.fitted] {
            sizes
                .iter_mut()
                .zip(values)
                .for_each(|(size, it)| *size += it * it);
        }
        sizes
    }

    /// A Student variable is a Gaussian of a random scale. This draws each sample's scale given
    /// where it is, and stretches its stride by that.
    fn stretch(&self, strides: &[f64], sizes: &[f64], rng: &mut SmallRng) -> Vec<f64> {
        let precisions = ChiSquared::new(self.total_freedom()).expect("the freedom is positive");
        let stretch =
            |(stride, size): (&f64, &f64)| stride * (size / rng.sample(precisions)).sqrt();
        strides.iter().zip(sizes).map(stretch).collect()
    }
}

fn step(old: &[f64], retained: &[f64], strides: &[f64], mut normals: Vec<f64>) -> Vec<f64> {
    for (((normal, old), retained), stride) in
        normals.iter_mut().zip(old).zip(retained).zip(strides)
    {
        *normal = retained * old + stride * *normal;
    }
    normals
}

impl Shape {
    /// Fits the samples at `guides`, and whitens all. `earlier` axes were whitened by the same ones.
    fn fit(values: &[f64], earlier: &[Vec<f64>], guides: Range<usize>) -> (Self, Vec<f64>) {
        let Regression {
            mean,
            loadings,
            mut residuals,
            spread,
        } = Regression::of(values, earlier, guides);
        // Where the samples have no spread left, the prior's is the only guess.
        let scale = if spread > 1e-14 * mean.abs() {
            spread
        } else {
            1.0
        };
        residuals.iter_mut().for_each(|it| *it /= scale);
        let shape = Self {
            mean,
            loadings,
            scale,
        };
        (shape, residuals)
    }
}

impl Axis {
    fn unwhiten(&self, own: &[f64], earlier: &[Vec<f64>]) -> Vec<f64> {
        let mut values = own.to_vec();
        for (shape, half) in self.shapes.iter().zip(halves(own.len())) {
            let values = &mut values[half.clone()];
            for value in values.iter_mut() {
                *value = shape.mean + shape.scale * *value;
            }
            for (&loading, earlier) in shape.loadings.iter().zip(earlier) {
                add_scaled(values, loading, &earlier[half.clone()]);
            }
        }
        values
    }
}

/// Relatives lie side by side, so the halves are nearly unrelated.
fn halves(samples: usize) -> [Range<usize>; 2] {
    [0..samples / 2, samples / 2..samples]
}

/// Adds the log of the standard normal density at `above` over that at `below`.
fn shift_log_ratio(log_ratios: &mut [f64], above: &[f64], below: &[f64]) {
    for ((ratio, above), below) in log_ratios.iter_mut().zip(above).zip(below) {
        *ratio += 0.5 * (below - above) * (below + above);
    }
}
