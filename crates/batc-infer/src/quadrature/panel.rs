//! One stretch of the line: what is known of its integrals, and how far off that may be.

use super::curve::{Curve, Outline, Values};
use super::enclosure::Texture;
use super::mass::{Mass, Moments};
use super::rule::{AtNodes, NODES, RULE};

/// A rule is trusted only where the log weights at its nodes differ by less than this.
const MOST_RANGE: f64 = 40.0;
/// Where doubles cannot place the nodes or add the terms more closely, a relative error of up to
/// this much is put down to rounding.
const MOST_ROUNDING: f64 = 1e-6;
/// A quantity's own rounding, relative to its size.
const QUANTITY_ROUNDING: f64 = 1e-14;

#[derive(Clone, Debug)]
pub struct Panel {
    pub low: f64,
    pub high: f64,
    pub knowledge: Knowledge,
}

#[derive(Clone, Debug)]
pub enum Knowledge {
    /// It counts for nothing, and its bounds are its error. The rule has been tried if it is
    /// not [`Texture::Gentle`].
    Bounded(Outline),
    Integrated(Estimate),
}

#[derive(Clone, Debug)]
pub struct Estimate {
    pub mass: Mass,
    /// Relative to the mass, as all these errors are.
    mass_error: f64,
    errors: Vec<Moments>,
}

/// The whole integral so far, which errors are measured against.
pub struct Yardstick {
    pub total: Mass,
    /// For each quantity, the sizes that errors in its mean and variance are relative to.
    scales: Vec<Moments>,
}

impl Yardstick {
    pub fn of(panels: &[Panel], count: usize) -> Self {
        let total = Mass::of_all(panels.iter().filter_map(Panel::mass), count);
        let scale = |it: &Moments| Moments {
            // A tiny probability keeps its digits; a mean near zero is judged by its spread.
            mean: (it.mean.abs() + it.variance.min(it.variance.sqrt())).max(1e-290),
            variance: it.variance.max((1e-5 * it.mean).powi(2)).max(1e-290),
        };
        let scales = total.moments.iter().map(scale).collect();
        Self { total, scales }
    }

    /// The log of a mass as a share of the whole. Until any is found, masses only rank panels.
    pub fn log_share(&self, log_mass: f64) -> f64 {
        log_mass - if self.is_empty() { 0.0 } else { self.total.log }
    }

    pub fn is_empty(&self) -> bool {
        self.total.log == f64::NEG_INFINITY
    }

    /// The greatest relative error, given each quantity's errors about the whole's mean.
    fn worst(&self, mass_error: f64, error_of: impl Fn(usize, f64) -> Moments) -> f64 {
        let relative = |(index, scale): (usize, &Moments)| {
            let error = error_of(index, self.total.moments[index].mean);
            (error.mean / scale.mean)
                .max(error.variance / scale.variance)
                .min(f64::MAX)
        };
        let scales = self.scales.iter().enumerate().filter(|_| !self.is_empty());
        scales.map(relative).fold(mass_error, f64::max)
    }

    /// The log of the relative error that leaving out `width` of this outline can cause.
    pub fn log_loss(&self, width: f64, outline: &Outline) -> f64 {
        let worst = self.worst(1.0, |index, mean| {
            let quantity = outline.quantities[index];
            let reach = (quantity.high - mean)
                .abs()
                .max((quantity.low - mean).abs());
            Moments {
                mean: reach,
                variance: reach * reach,
            }
        });
        self.log_share(width.ln() + outline.greatest_log_weight) + worst.ln()
    }
}

impl Panel {
    pub fn bounded(curve: &mut Curve, low: f64, high: f64) -> Self {
        let knowledge = Knowledge::Bounded(curve.outline(low, high));
        Self {
            low,
            high,
            knowledge,
        }
    }

    pub fn mass(&self) -> Option<&Mass> {
        match &self.knowledge {
            Knowledge::Integrated(estimate) => Some(&estimate.mass),
            Knowledge::Bounded(_) => None,
        }
    }

    /// Its texture, until it has been integrated.
    pub fn texture(&self) -> Option<Texture> {
        match &self.knowledge {
            Knowledge::Bounded(outline) => Some(outline.texture),
            Knowledge::Integrated(_) => None,
        }
    }

    /// The log of the greatest relative error that it may cause in any result.
    pub fn log_error(&self, yardstick: &Yardstick) -> f64 {
        let estimate = match &self.knowledge {
            Knowledge::Bounded(outline) => {
                return yardstick.log_loss(self.high - self.low, outline);
            }
            Knowledge::Integrated(estimate) => estimate,
        };
        let worst = yardstick.worst(estimate.mass_error, |index, mean| {
            let (own, shift) = (
                estimate.errors[index],
                (estimate.mass.moments[index].mean - mean).abs(),
            );
            Moments {
                mean: own.mean + shift * estimate.mass_error,
                variance: own.variance + shift * (2.0 * own.mean + shift * estimate.mass_error),
            }
        });
        yardstick.log_share(estimate.mass.log) + worst.ln()
    }

    /// Applies the rule to a gentle panel. `None` if something with weight is not a number.
    pub fn integrate(&mut self, curve: &mut Curve) -> Option<()> {
        let width = self.high - self.low;
        let values = curve.at(&RULE.nodes.map(|it| self.low + width * it));
        if values
            .log_weights
            .iter()
            .any(|it| it.is_nan() || *it == f64::INFINITY)
        {
            return None;
        }
        let [least, top] = [f64::min, f64::max].map(|pick| {
            values
                .log_weights
                .into_iter()
                .fold(values.log_weights[0], pick)
        });
        if top - least < MOST_RANGE {
            let coarseness = self.high.abs().max(self.low.abs()) / width * (top - least + 1.0);
            let rounding = (8.0 * f64::EPSILON * (values.bulk + coarseness)).min(MOST_ROUNDING);
            let estimate = Estimate::of(&values, top, width, rounding)?;
            self.knowledge = Knowledge::Integrated(estimate);
        } else if let Knowledge::Bounded(outline) = &mut self.knowledge {
            outline.texture = Texture::Steep;
        }
        Some(())
    }
}

impl Estimate {
    fn of(values: &Values, top: f64, width: f64, rounding: f64) -> Option<Self> {
        let heights = values.log_weights.map(|it| (it - top).exp());
        let sum = |weights: &AtNodes, of: &dyn Fn(usize) -> f64| -> f64 {
            (0..NODES)
                .map(|node| weights[node] * heights[node] * of(node))
                .sum()
        };
        let area = sum(&RULE.weights, &|_| 1.0);
        let error = |of: &dyn Fn(usize) -> f64, excused: f64| {
            ((sum(&RULE.excess, of) / area).abs() - excused).max(0.0)
        };
        let (mut moments, mut errors) = (Vec::new(), Vec::new());
        for quantity in &values.quantities {
            let origin = quantity[NODES / 2];
            let mean = origin + sum(&RULE.weights, &|node| quantity[node] - origin) / area;
            let square = |node: usize| (quantity[node] - mean).powi(2);
            let variance = Some(sum(&RULE.weights, &square) / area).filter(|it| it.is_finite())?;
            let blur = rounding * variance.sqrt() + QUANTITY_ROUNDING * mean.abs();
            moments.push(Moments { mean, variance });
            errors.push(Moments {
                mean: error(&|node| quantity[node] - mean, blur),
                variance: error(&square, 2.0 * blur * variance.sqrt()),
            });
        }
        let log = top + area.ln() + width.ln();
        Some(Self {
            mass: Mass { log, moments },
            mass_error: error(&|_| 1.0, rounding),
            errors,
        })
    }
}
