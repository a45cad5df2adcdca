//! Mixtures of Student distributions, fitted to weighted points.

use std::f64::consts::PI;

use batc_theory::special::log_sum;
use rand::Rng;
use rand_distr::{ChiSquared, StandardNormal};

use crate::statistics::dot;

/// The degrees of freedom, beyond one for each axis.
const FREEDOM: usize = 6;
const MOST_CLUSTERS: usize = 8;
/// A split must raise the mean log density by this much more than chance would.
const LEAST_GAIN: f64 = 0.05;

#[derive(Clone)]
pub struct Mixture {
    /// Their shares sum to 1.
    parts: Vec<Part>,
}

#[derive(Clone)]
struct Part {
    share: f64,
    shape: Shape,
}

#[derive(Clone)]
struct Shape {
    mean: Vec<f64>,
    /// The rows of the lower Cholesky factor of its spread.
    factor: Vec<Vec<f64>>,
    /// The log of the factor's determinant.
    log_volume: f64,
}

#[derive(Clone, Copy)]
pub struct Weighted<'p> {
    pub point: &'p [f64],
    pub weight: f64,
}

struct Cluster<'p> {
    members: Vec<Weighted<'p>>,
    shape: Shape,
}

impl Mixture {
    /// It covers the standard normal distribution.
    pub fn standard(axes: usize) -> Self {
        let row = |axis| (0..=axis).map(|it| f64::from(it == axis)).collect();
        let shape = Shape {
            mean: vec![0.0; axes],
            factor: (0..axes).map(row).collect(),
            log_volume: 0.0,
        };
        Self {
            parts: vec![Part { share: 1.0, shape }],
        }
    }

    /// `None` if the points are too few to have a spread.
    pub fn fit(members: Vec<Weighted>) -> Option<Self> {
        let shape = Shape::of(&members)?;
        let (mut open, mut parts) = (vec![Cluster { members, shape }], Vec::new());
        while let Some(cluster) = open.pop() {
            let has_room = open.len() + parts.len() + 2 <= MOST_CLUSTERS;
            match has_room.then(|| cluster.split()).flatten() {
                Some(halves) => open.extend(halves),
                // A small mode gets more than its share, so that it is measured well too.
                None => parts.push(Part {
                    share: mass(&cluster.members).sqrt(),
                    shape: cluster.shape,
                }),
            }
        }
        let total: f64 = parts.iter().map(|it| it.share).sum();
        parts.iter_mut().for_each(|it| it.share /= total);
        Some(Self { parts })
    }

    /// The shares sum to 1.
    pub fn blend<'m>(mixtures: impl Iterator<Item = (f64, &'m Self)>) -> Self {
        let parts = mixtures.flat_map(|(share, mixture)| {
            mixture.parts.iter().map(move |part| Part {
                share: share * part.share,
                shape: part.shape.clone(),
            })
        });
        Self {
            parts: parts.collect(),
        }
    }

    /// Roughly the nanoseconds that one point takes to draw and weigh.
    pub fn cost(&self) -> f64 {
        let axes = self.parts[0].shape.mean.len();
        (60 + self.parts.len() * (30 + axes * axes)) as f64
    }

    /// Adds `count` points to `points`. For each it gives the log of the standard normal density
    /// over its own.
    pub fn draw(&self, count: usize, rng: &mut impl Rng, points: &mut Vec<f64>) -> Vec<f64> {
        let axes = self.parts[0].shape.mean.len();
        let (freedom, half_axes) = ((FREEDOM + axes) as f64, axes as f64 / 2.0);
        let precisions = ChiSquared::new(freedom).expect("the freedom is positive");
        let log_peak = libm::lgamma(freedom / 2.0 + half_axes)
            - libm::lgamma(freedom / 2.0)
            - half_axes * (freedom * PI).ln();
        let log_height = |it: &Part| log_peak + it.share.ln() - it.shape.log_volume;
        let log_heights: Vec<f64> = self.parts.iter().map(log_height).collect();
        let mut whitened = vec![0.0; axes];
        let mut draw = |_| {
            let stretch = (freedom / rng.sample(precisions)).sqrt();
            whitened.fill_with(|| stretch * rng.sample::<f64, _>(StandardNormal));
            let start = points.len();
            points.extend(self.choose(rng.random()).unwhiten(&whitened));
            let point = &points[start..];
            let densities = self.parts.iter().zip(&log_heights).map(|(part, height)| {
                part.shape.whiten(point, &mut whitened);
                let size = 1.0 + dot(&whitened, &whitened) / freedom;
                height - (freedom / 2.0 + half_axes) * size.ln()
            });
            let log_density = densities.fold(f64::NEG_INFINITY, log_sum);
            -0.5 * dot(point, point) - half_axes * (2.0 * PI).ln() - log_density
        };
        (0..count).map(&mut draw).collect()
    }

    fn choose(&self, mut uniform: f64) -> &Shape {
        let is_hit = |part: &&Part| {
            uniform -= part.share;
            uniform < 0.0
        };
        &self
            .parts
            .iter()
            .find(is_hit)
            .unwrap_or(&self.parts[0])
            .shape
    }
}

impl Cluster<'_> {
    /// Two clusters that fit its members better, cut across the axis where they stand most apart.
    fn split(&self) -> Option<[Self; 2]> {
        let axes = self.shape.mean.len();
        let cuts = (0..axes).filter_map(|axis| Cut::best(self, axis));
        let cut = cuts.max_by(|a, b| a.separation.total_cmp(&b.separation))?;
        let is_low = |it: &&Weighted| it.point[cut.axis] <= cut.at;
        let (low, high): (Vec<_>, Vec<_>) = self.members.iter().partition(is_low);
        let own_shape = |members: &[Weighted]| {
            Shape::of(members).filter(|_| effective(members) >= (2 * axes + 4) as f64)
        };
        // A mode with few points is taken to look like its neighbour until it has more.
        let shapes = match (own_shape(&low), own_shape(&high)) {
            (Some(low), Some(high)) => [low, high],
            (Some(shape), None) => [shape.clone(), shape.moved_to(&high)],
            (None, Some(shape)) => [shape.clone().moved_to(&low), shape],
            (None, None) => return None,
        };
        let loss = |members: &[Weighted], shape: &Shape| {
            let share = mass(members) / mass(&self.members);
            share * (shape.log_volume - share.ln())
        };
        let gain = self.shape.log_volume - loss(&low, &shapes[0]) - loss(&high, &shapes[1]);
        let chance = (axes * (axes + 3)) as f64 / 2.0 / effective(&self.members);
        let [low_shape, high_shape] = shapes;
        let halves = [(low, low_shape), (high, high_shape)];
        (gain > LEAST_GAIN + chance).then(|| halves.map(|(members, shape)| Self { members, shape }))
    }
}

struct Cut {
    axis: usize,
    /// The last value on the low side.
    at: f64,
    /// The share of the variance along the axis that lies between the sides.
    separation: f64,
}

impl Cut {
    fn best(cluster: &Cluster, axis: usize) -> Option<Self> {
        let mut members = cluster.members.clone();
        members.sort_unstable_by(|a, b| a.point[axis].total_cmp(&b.point[axis]));
        let deviation = |it: &Weighted| it.point[axis] - cluster.shape.mean[axis];
        let squares = members.iter().map(|it| it.weight * deviation(it).powi(2));
        let (total, squares) = (mass(&members), squares.sum::<f64>());
        let (mut weight, mut sum) = (0.0, 0.0);
        let cuts = members.iter().filter_map(|it| {
            (weight, sum) = (weight + it.weight, sum + it.weight * deviation(it));
            (total - weight > 1e-9 * total).then(|| Self {
                axis,
                at: it.point[axis],
                separation: sum * sum * total / (weight * (total - weight) * squares),
            })
        });
        cuts.max_by(|a, b| a.separation.total_cmp(&b.separation))
    }
}

impl Shape {
    fn of(members: &[Weighted]) -> Option<Self> {
        let mean = centre(members)?;
        // A fit to few points is too thin in some direction.
        let scale = (1.0 + 2.0 * mean.len() as f64 / effective(members)) / mass(members);
        let covariance = |a: usize, b: usize| -> f64 {
            let product = |it: &Weighted| (it.point[a] - mean[a]) * (it.point[b] - mean[b]);
            scale
                * members
                    .iter()
                    .map(|it| it.weight * product(it))
                    .sum::<f64>()
        };
        let mut factor: Vec<Vec<f64>> = Vec::new();
        for axis in 0..mean.len() {
            let mut row = Vec::new();
            for (other, above) in factor.iter().enumerate() {
                row.push((covariance(axis, other) - dot(&row, above)) / above[other]);
            }
            let rest = covariance(axis, axis) - dot(&row, &row);
            row.push((rest > 0.0).then(|| rest.sqrt())?);
            factor.push(row);
        }
        let diagonal = factor.iter().filter_map(|row| row.last());
        Some(Self {
            log_volume: diagonal.map(|it| it.ln()).sum(),
            mean,
            factor,
        })
    }

    fn moved_to(self, members: &[Weighted]) -> Self {
        Self {
            mean: centre(members).unwrap_or(self.mean),
            ..self
        }
    }

    fn whiten(&self, point: &[f64], whitened: &mut [f64]) {
        for (axis, row) in self.factor.iter().enumerate() {
            let expected = self.mean[axis] + dot(&row[..axis], whitened);
            whitened[axis] = (point[axis] - expected) / row[axis];
        }
    }

    fn unwhiten(&self, whitened: &[f64]) -> impl Iterator<Item = f64> {
        let rows = self.mean.iter().zip(&self.factor);
        rows.map(|(mean, row)| mean + dot(row, whitened))
    }
}

fn mass(members: &[Weighted]) -> f64 {
    members.iter().map(|it| it.weight).sum()
}

/// How many points of equal weight they are worth.
pub fn effective(members: &[Weighted]) -> f64 {
    let squares: f64 = members.iter().map(|it| it.weight * it.weight).sum();
    mass(members).powi(2) / squares.max(f64::MIN_POSITIVE)
}

fn centre(members: &[Weighted]) -> Option<Vec<f64>> {
    let sum = |axis| -> f64 { members.iter().map(|it| it.weight * it.point[axis]).sum() };
    let (axes, mass) = (members.first()?.point.len(), mass(members));
    Some((0..axes).map(|it| sum(it) / mass).collect())
}
