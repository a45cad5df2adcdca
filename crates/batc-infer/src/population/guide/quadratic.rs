//! Concave quadratic functions, which stand for log likelihoods up to a constant.

use nalgebra::{DMatrix, DVector};

/// `slope . d - d . curvature d / 2`, where `d` is the distance from the centre.
#[derive(Clone)]
pub struct Quadratic {
    pub centre: DVector<f64>,
    pub slope: DVector<f64>,
    pub curvature: DMatrix<f64>,
}

impl Quadratic {
    pub fn flat(centre: DVector<f64>) -> Self {
        let size = centre.len();
        Self {
            centre,
            slope: DVector::zeros(size),
            curvature: DMatrix::zeros(size, size),
        }
    }

    /// The same function, written about another point.
    pub fn about(&self, centre: &DVector<f64>) -> Self {
        Self {
            slope: &self.slope - &self.curvature * (centre - &self.centre),
            centre: centre.clone(),
            curvature: self.curvature.clone(),
        }
    }

    /// As a function of other variables. From `centre`, they move its own from theirs by `map`.
    pub fn through(&self, map: &DMatrix<f64>, centre: &DVector<f64>) -> Self {
        Self {
            centre: centre.clone(),
            slope: map.tr_mul(&self.slope),
            curvature: map.tr_mul(&self.curvature) * map,
        }
    }

    /// The log of its exponential's mean under Gaussian noise of this covariance.
    pub fn blurred(mut self, covariance: &DMatrix<f64>) -> Option<Self> {
        let size = self.centre.len();
        if size == 0 || covariance.iter().all(|&it| it == 0.0) {
            return Some(self);
        }
        let factors = (DMatrix::identity(size, size) + &self.curvature * covariance).lu();
        self.slope = factors.solve(&self.slope)?;
        self.curvature = factors.solve(&self.curvature)?.symmetric_part();
        Some(self)
    }

    pub fn scaled(mut self, factor: f64) -> Self {
        self.slope *= factor;
        self.curvature *= factor;
        self
    }

    /// The sum keeps this one's centre.
    pub fn plus(mut self, other: &Self) -> Self {
        let other = other.about(&self.centre);
        self.slope += other.slope;
        self.curvature += other.curvature;
        self
    }
}
