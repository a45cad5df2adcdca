//! Proposes new noise by a Crank-Nicolson step about a Student distribution fitted to the samples.
//!
//! The step leaves that distribution unchanged, so it is accepted often in any number of dimensions,
//! and at full stride it is an independent draw. A Gaussian would do worse: it seldom proposes
//! the belief's tail, so the tail would thin out from one stage to the next.

use std::ops::Range;

use batc_jit::{Coarse, Memory, NoiseShape, update};
use rand::Rng;

use super::particles::Particles;
use crate::statistics::{Regression, Values, combine, mean, mean_product, multiply, sum_squares};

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
    /// The sources that share the heavy tails, in the order of a Cholesky factor's rows.
    fitted: Vec<Axis>,
    /// The rest are Gaussian, with the prior's own spread.
    shifted: Vec<Shifted>,
    /// Where the samples are now.
    present: Standing,
}

struct Axis {
    source: usize,
    /// For each half of the samples.
    shapes: [Shape; 2],
}

struct Shifted {
    source: usize,
    /// For each half of the samples.
    means: [f64; 2],
}

/// The samples' noise in the coordinates where the fit is standard.
#[derive(Clone, Default)]
struct Standing {
    /// By fitted axis.
    whitened: Vec<Values>,
    /// The degrees of freedom plus each sample's squared length along those.
    sizes: Values,
    /// The log density of the fitted sources under the prior, up to a constant.
    log_prior: Values,
}

#[derive(Clone)]
struct Shape {
    mean: f64,
    /// Its share of each earlier axis.
    loadings: Vec<f64>,
    scale: f64,
}

/// A move for each sample. Each sweep writes over the last one's.
pub struct Proposed {
    /// By source.
    pub noise: Vec<Values>,
    /// What the prior and the proposal add to each sample's log acceptance ratio.
    pub log_ratio: Values,
    /// Each sample's correlation with its present noise.
    pub retained: Values,
    strides: Values,
    standing: Standing,
    spare: Values,
}

/// Twice the divergence of the values' own Gaussian from the standard one.
fn surprise(values: &[f64]) -> f64 {
    let (mean, square) = (mean(values), mean_product(values, values));
    square - 1.0 - (square - mean * mean).max(f64::MIN_POSITIVE).ln()
}

impl Proposal {
    pub fn fit(noise: &[Values], guides: Guides) -> Self {
        let surprises: Vec<f64> = noise.iter().map(|it| surprise(it)).collect();
        let mut sources: Vec<usize> = (0..noise.len()).collect();
        sources.sort_by(|&a, &b| surprises[b].total_cmp(&surprises[a]));
        let fitted = MOST_FITTED
            .min(noise[0].len() / SAMPLES_EACH)
            .min(noise.len());
        let (fitted, shifted) = sources.split_at(fitted);
        let shift = |&source: &usize| Shifted::fit(source, &noise[source], guides);
        let mut proposal = Self {
            fitted: Vec::new(),
            shifted: shifted.iter().map(shift).collect(),
            present: Standing::default(),
        };
        // All the samples, as whitened for each half.
        let mut views = [Vec::new(), Vec::new()];
        for &source in fitted {
            match guides {
                Guides::All => proposal.add_fitted(source, &noise[source]),
                Guides::OtherHalf => proposal.add_crossed(source, &noise[source], &mut views),
            }
        }
        proposal.present.sizes = Values::zeroed(noise[0].len());
        proposal.present.log_prior = proposal.present.sizes.clone();
        proposal.present.measure(&proposal.fitted, noise);
        proposal
    }

    fn add_fitted(&mut self, source: usize, values: &[f64]) {
        let (shape, whitened) = Shape::fit(values, &self.present.whitened, 0..values.len());
        self.present.whitened.push(whitened);
        let shapes = [shape.clone(), shape];
        self.fitted.push(Axis { source, shapes });
    }

    fn add_crossed(&mut self, source: usize, values: &[f64], views: &mut [Vec<Values>; 2]) {
        let [first, second] = halves(values.len());
        let mut own = Values::zeroed(values.len());
        let mut fit = |view: &mut Vec<Values>, moved: Range<usize>, guides: Range<usize>| {
            let (shape, whitened) = Shape::fit(values, view, guides);
            own[moved.clone()].copy_from_slice(&whitened[moved]);
            view.push(whitened);
            shape
        };
        let shapes = [
            fit(&mut views[0], first.clone(), second.clone()),
            fit(&mut views[1], second, first),
        ];
        self.present.whitened.push(own);
        self.fitted.push(Axis { source, shapes });
    }

    /// Room for its moves.
    pub fn blank(&self) -> Proposed {
        let zeros = || Values::zeroed(self.present.sizes.len());
        Proposed {
            noise: Vec::from_iter((0..self.fitted.len() + self.shifted.len()).map(|_| zeros())),
            log_ratio: zeros(),
            retained: zeros(),
            strides: zeros(),
            standing: self.present.clone(),
            spare: zeros(),
        }
    }

    pub fn propose(
        &self,
        noise: &[Values],
        stride: f64,
        particles: &mut Particles,
        proposed: &mut Proposed,
    ) {
        proposed.choose_strides(stride, &mut particles.generator());
        proposed.log_ratio.fill(0.0);
        for shifted in &self.shifted {
            shifted.step(&noise[shifted.source], &mut particles.memory, proposed);
        }
        self.stretch(&mut particles.memory, proposed);
        self.step(&mut particles.memory, proposed);
    }

    /// Takes note of the moves that were accepted.
    pub fn follow(&mut self, proposed: &Proposed, keep: impl Fn(&mut [f64], &[f64])) {
        let (old, new) = (&mut self.present, &proposed.standing);
        for (old, new) in old.whitened.iter_mut().zip(&new.whitened) {
            keep(old, new);
        }
        keep(&mut old.sizes, &new.sizes);
        keep(&mut old.log_prior, &new.log_prior);
    }

    /// The degrees of freedom plus the fitted dimensions.
    fn total_freedom(&self) -> usize {
        FREEDOM + 2 * self.fitted.len()
    }

    /// A Student variable is a Gaussian of a random scale. This draws each sample's scale given
    /// where it is, and stretches its stride by that.
    fn stretch(&self, memory: &mut Memory, proposed: &mut Proposed) {
        let precisions = &mut proposed.spare;
        memory.fill_with_chi_squared(self.total_freedom(), precisions);
        let inputs = [&self.present.sizes[..], precisions];
        update(
            &mut proposed.strides,
            inputs,
            |stride, [size, precision]| stride * (size / precision).sqrt(),
        );
    }

    /// Moves the fitted sources.
    fn step(&self, memory: &mut Memory, proposed: &mut Proposed) {
        let whitened = &mut proposed.standing.whitened;
        for (rank, axis) in self.fitted.iter().enumerate() {
            let old = &self.present.whitened[rank][..];
            memory.fill_with_noise(NoiseShape::Normal, &mut whitened[rank]);
            let inputs = [old, &proposed.retained, &proposed.strides];
            update(
                &mut whitened[rank],
                inputs,
                |normal, [old, retained, stride]| retained * old + stride * normal,
            );
            axis.unwhiten(&whitened[..=rank], &mut proposed.noise[axis.source]);
        }
        proposed.standing.measure(&self.fitted, &proposed.noise);
        let growth = &mut proposed.spare;
        let sizes = [&self.present.sizes[..], &proposed.standing.sizes];
        update(growth, sizes, |_, [before, after]| after / before);
        Coarse::Log.apply(growth);
        let weight = 0.5 * self.total_freedom() as f64;
        let inputs = [
            &self.present.log_prior[..],
            &proposed.standing.log_prior,
            growth,
        ];
        update(
            &mut proposed.log_ratio,
            inputs,
            move |ratio, [before, after, growth]| ratio + (after - before) + weight * growth,
        );
    }
}

impl Proposed {
    fn choose_strides(&mut self, tuned: f64, rng: &mut impl Rng) {
        let strides = STRIDES.map(|it| (tuned * it).min(1.0));
        let retained = strides.map(|it| (1.0 - it * it).sqrt());
        let mut bytes = vec![0u8; self.strides.len()];
        rng.fill(&mut bytes[..]);
        let places = self.strides.iter_mut().zip(self.retained.iter_mut());
        for ((own_stride, own_retained), byte) in places.zip(bytes) {
            let choice = usize::from(byte) % STRIDES.len();
            (*own_stride, *own_retained) = (strides[choice], retained[choice]);
        }
    }
}

impl Standing {
    fn measure(&mut self, axes: &[Axis], noise: &[Values]) {
        sum_squares(
            &mut self.sizes,
            (FREEDOM + axes.len()) as f64,
            1.0,
            &self.whitened,
        );
        let fitted = axes.iter().map(|it| &noise[it.source]);
        sum_squares(&mut self.log_prior, 0.0, -0.5, fitted);
    }
}

impl Shifted {
    /// About the samples' mean, if that is more than chance.
    fn fit(source: usize, values: &[f64], guides: Guides) -> Self {
        let overall = mean(values);
        let is_real = overall.abs() * (values.len() as f64).sqrt() > 6.0;
        let [first, second] = halves(values.len());
        let means = [second, first].map(|other| match guides {
            _ if !is_real => 0.0,
            Guides::All => overall,
            Guides::OtherHalf => mean(&values[other]),
        });
        Self { source, means }
    }

    fn step(&self, old: &[f64], memory: &mut Memory, proposed: &mut Proposed) {
        let new = &mut proposed.noise[self.source];
        memory.fill_with_noise(NoiseShape::Normal, new);
        for (mean, half) in self.means.into_iter().zip(halves(old.len())) {
            let (old, new) = (&old[half.clone()], &mut new[half.clone()]);
            let inputs = [
                old,
                &proposed.retained[half.clone()],
                &proposed.strides[half.clone()],
            ];
            update(new, inputs, move |normal, [old, retained, stride]| {
                mean + retained * (old - mean) + stride * normal
            });
            // This is all that is left of the prior's density over the proposal's.
            if mean != 0.0 {
                update(
                    &mut proposed.log_ratio[half],
                    [old, new],
                    move |ratio, [old, new]| ratio + mean * (old - new),
                );
            }
        }
    }
}

impl Shape {
    /// Fits the samples at `guides`, and whitens all. `earlier` axes were whitened by the same ones.
    fn fit(values: &[f64], earlier: &[Values], guides: Range<usize>) -> (Self, Values) {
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
        multiply(&mut residuals, scale.recip());
        let shape = Self {
            mean,
            loadings,
            scale,
        };
        (shape, residuals)
    }
}

impl Axis {
    /// `whitened` ends with its own axis.
    fn unwhiten(&self, whitened: &[Values], values: &mut [f64]) {
        for (shape, half) in self.shapes.iter().zip(halves(values.len())) {
            let scales = shape.loadings.iter().copied().chain([shape.scale]);
            let axes = whitened.iter().map(|it| &it[half.clone()]);
            combine(&mut values[half.clone()], shape.mean, scales.zip(axes));
        }
    }
}

/// Relatives lie side by side, so the halves are nearly unrelated.
fn halves(samples: usize) -> [Range<usize>; 2] {
    [0..samples / 2, samples / 2..samples]
}
