//! Proposes new noise by a Crank-Nicolson step about a Student distribution fitted to the samples.
//!
//! The step leaves that distribution unchanged, so it is accepted often in any number of dimensions,
//! and at full stride it is an independent draw. A Gaussian would do worse: it seldom proposes
//! the belief's tail, so the tail would thin out from one stage to the next.

use batc_jit::Memory;
use rand::Rng;
use rand::rngs::SmallRng;
use rand_distr::ChiSquared;

/// The sources of noise that the readings have changed most get a full covariance.
const MOST_FITTED: usize = 16;
/// Samples for each of those, so that the fit is not mostly chance.
const SAMPLES_EACH: usize = 16;
/// The degrees of freedom, beyond one for each fitted axis.
const FREEDOM: usize = 3;
/// Each sample's stride is the tuned one times one of these.
const STRIDES: [f64; 8] = [0.1, 0.3, 1.0, 1.0, 1.0, 1.0, 3.0, f64::INFINITY];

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

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn mean_product(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>() / a.len() as f64
}

fn add_scaled(sums: &mut [f64], scale: f64, values: &[f64]) {
    sums.iter_mut()
        .zip(values)
        .for_each(|(sum, value)| *sum += scale * value);
}

/// Twice the divergence of the values' own Gaussian from the standard one.
fn surprise(values: &[f64]) -> f64 {
    let (mean, square) = (mean(values), mean_product(values, values));
    square - 1.0 - (square - mean * mean).max(f64::MIN_POSITIVE).ln()
}

impl Proposal {
    pub fn fit(noise: &[Vec<f64>]) -> Self {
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
        for (rank, source) in sources.into_iter().enumerate() {
            match rank < fitted {
                true => proposal.add_fitted(source, &noise[source]),
                false => proposal.add_shifted(source, &noise[source]),
            }
        }
        proposal
    }

    /// Gram-Schmidt on the samples, which keeps its digits however thin the belief is.
    fn add_fitted(&mut self, source: usize, values: &[f64]) {
        let mean = mean(values);
        let mut residuals: Vec<f64> = values.iter().map(|it| it - mean).collect();
        let mut loadings = Vec::new();
        for earlier in &self.whitened {
            let loading = mean_product(&residuals, earlier);
            add_scaled(&mut residuals, -loading, earlier);
            loadings.push(loading);
        }
        let spread = mean_product(&residuals, &residuals).sqrt();
        // Where the samples have no spread left, the prior's is the only guess.
        let scale = if spread > 1e-14 * mean.abs() {
            spread
        } else {
            1.0
        };
        self.whitened
            .push(residuals.into_iter().map(|it| it / scale).collect());
        self.axes.push(Axis {
            source,
            mean,
            loadings,
            scale,
        });
    }

    /// The prior's own spread, about the samples' mean if that is more than chance.
    fn add_shifted(&mut self, source: usize, values: &[f64]) {
        let is_real = |mean: &f64| mean.abs() * (values.len() as f64).sqrt() > 6.0;
        let mean = Some(mean(values)).filter(is_real).unwrap_or(0.0);
        self.whitened
            .push(values.iter().map(|it| it - mean).collect());
        self.axes.push(Axis {
            source,
            mean,
            loadings: Vec::new(),
            scale: 1.0,
        });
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

impl Axis {
    fn unwhiten(&self, own: &[f64], earlier: &[Vec<f64>]) -> Vec<f64> {
        let mut values: Vec<f64> = own.iter().map(|it| self.mean + self.scale * it).collect();
        for (&loading, earlier) in self.loadings.iter().zip(earlier) {
            add_scaled(&mut values, loading, earlier);
        }
        values
    }
}

/// Adds the log of the standard normal density at `above` over that at `below`.
fn shift_log_ratio(log_ratios: &mut [f64], above: &[f64], below: &[f64]) {
    for ((ratio, above), below) in log_ratios.iter_mut().zip(above).zip(below) {
        *ratio += 0.5 * (below - above) * (below + above);
    }
}
