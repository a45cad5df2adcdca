//! Watching a filter for innovations that a plain twin could not find by subtracting values.

use batc_theory::{Expr, ExprSet};

use super::gaussian::STILL_FLAT;
use super::innovations::FAINTEST;
use super::layout::{Entry, Group, Layout};

/// The most that the squares of a difference's terms may be, in its variances and summed over the
/// history. Rounding then comes to about 1e-10 of a standard deviation.
const MOST_STRAIN: f64 = 1e12;
/// Down to this share of the widest variance so far, rounding grows at most 10,000 times.
const SHRUNKEN: f64 = 1e-8;
/// A reading that leaves less than this share of the greatest variance has ended a vague belief.
const PINNED: f64 = 0.01;

/// The scalars that hold the parameters of one variable with an innovation of its own.
#[derive(Clone, Debug)]
struct Parameters {
    mean: u32,
    variance: u32,
    /// Each loading, with the mean and variance of the variable that it is on.
    loadings: Vec<[u32; 3]>,
}

/// Where the beliefs of one layout keep their innovations.
#[derive(Clone, Debug)]
pub struct Gauge {
    variables: Vec<Parameters>,
}

/// How much rounding a chain of values would carry back through the beliefs so far.
#[derive(Clone, Debug, Default)]
pub struct Strain {
    total: f64,
    /// The greatest variance in the last belief, and in any since the last vague one.
    latest: f64,
    widest: f64,
    has_moved: bool,
}

impl Strain {
    pub fn is_too_great(&self) -> bool {
        self.total > MOST_STRAIN
    }

    /// Says that the next belief comes of more than readings.
    pub fn note_motion(&mut self) {
        self.has_moved = true;
    }

    pub fn add_belief(&mut self, gauge: &Gauge, scalars: &[f64]) {
        let value = |scalar: u32| scalars[scalar as usize];
        let unless_flat = |scalar| Some(value(scalar)).filter(|&it| it <= STILL_FLAT);
        let spread = |scalar| unless_flat(scalar).unwrap_or(0.0);
        let variances = gauge.variables.iter().map(|it| spread(it.variance));
        let greatest = variances.fold(0.0, f64::max);
        // Hindsight never returns to a vague belief, so neither do its errors.
        if !self.has_moved && greatest < PINNED * self.latest {
            self.widest = 0.0;
        }
        (self.latest, self.has_moved) = (greatest, false);
        self.widest = self.widest.max(greatest);
        for variable in &gauge.variables {
            let variance = spread(variable.variance);
            if variance > 0.0 && variance < FAINTEST {
                self.total = f64::INFINITY;
            } else if variance > 0.0 && variance < SHRUNKEN * self.widest {
                let square = |&[loading, mean, variance]: &[u32; 3]| {
                    value(loading).powi(2) * (value(mean).powi(2) + spread(variance))
                };
                let earlier: f64 = variable.loadings.iter().map(square).sum();
                self.total += (value(variable.mean).powi(2) + earlier) / variance;
            }
        }
    }
}

impl Layout {
    /// For the groups that hold any of `moving`: no twin subtracts in the others. `scalar_of`
    /// gives the place of a parameter.
    pub fn gauge<E>(
        &self,
        moving: &ExprSet,
        mut scalar_of: impl FnMut(Expr) -> Result<u32, E>,
    ) -> Result<Gauge, E> {
        let moves = |group: &Group| group.variables.iter().any(|it| moving.contains(it));
        let groups = self.groups.iter().filter(|it| moves(it));
        let mut variables = Vec::new();
        for case in groups.flat_map(|group| &group.cases) {
            for entry in case.entries.iter().filter(|it| it.variance != Expr::ZERO) {
                let mut loadings = Vec::new();
                for &(on, loading) in &entry.loadings {
                    let Entry { mean, variance, .. } = case.entries[on];
                    loadings.push([scalar_of(loading)?, scalar_of(mean)?, scalar_of(variance)?]);
                }
                variables.push(Parameters {
                    mean: scalar_of(entry.mean)?,
                    variance: scalar_of(entry.variance)?,
                    loadings,
                });
            }
        }
        Ok(Gauge { variables })
    }
}
