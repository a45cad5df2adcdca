//! What an action does to a number.

use std::f64::consts::{SQRT_2, TAU};

use crate::cases::Case;
use crate::condition::Quantity;
use crate::tree::Leaf;

/// A value more than this many standard deviations out is not explained by noise.
const OUTLIER: f64 = 7.0;

/// The least and the greatest value that a result is held to. Either may be infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Clamp {
    pub low: f64,
    pub high: f64,
}

impl Clamp {
    pub const NONE: Clamp = Clamp {
        low: f64::NEG_INFINITY,
        high: f64::INFINITY,
    };

    pub fn is_inside(&self, value: f64) -> bool {
        self.low < value && value < self.high
    }

    pub fn apply(&self, value: f64) -> f64 {
        if value.is_nan() {
            value
        } else {
            value.max(self.low).min(self.high)
        }
    }
}

/// A linear function with Gaussian noise, clamped.
#[derive(Clone, Debug)]
pub(crate) struct Formula {
    pub intercept: f64,
    pub terms: Vec<(Quantity, f64)>,
    /// 0 when the function is exact.
    pub sd: f64,
    pub clamp: Clamp,
    /// How finely the traces record the number. For an exact function, the error that is allowed it.
    pub grain: f64,
}

impl Formula {
    pub fn mean(&self, case: &Case) -> f64 {
        self.intercept
            + self
                .terms
                .iter()
                .map(|(quantity, slope)| slope * case.read(quantity))
                .sum::<f64>()
    }

    /// The probability of the recorded value, or `None` if a term is unknown.
    pub fn probability(&self, case: &Case) -> Option<f64> {
        let (mean, after) = (
            Some(self.mean(case)).filter(|mean| !mean.is_nan())?,
            case.after(),
        );
        if self.sd == 0.0 {
            return Some(f64::from(
                (self.clamp.apply(mean) - after).abs() <= self.grain,
            ));
        }
        if self.clamp.apply(after) != after {
            return Some(0.0);
        }
        let edge = |bound: f64, outward: f64| match after == bound {
            true => outward * f64::INFINITY,
            false => (after - mean + outward * 0.5 * self.grain) / self.sd,
        };
        Some(normal_between(
            edge(self.clamp.low, -1.0),
            edge(self.clamp.high, 1.0),
        ))
    }
}

fn normal_between(low: f64, high: f64) -> f64 {
    if low > OUTLIER || high < -OUTLIER {
        0.0
    } else if high - low < 0.01 {
        (high - low) * normal_density(low.midpoint(high))
    } else {
        normal_below(high) - normal_below(low)
    }
}

pub(super) fn normal_density(z: f64) -> f64 {
    (-0.5 * z * z).exp() / TAU.sqrt()
}

pub(super) fn normal_below(z: f64) -> f64 {
    0.5 * libm::erfc(-z / SQRT_2)
}

#[derive(Clone, Debug)]
pub(crate) enum Movement {
    Stay,
    /// The formula applies with this probability, and otherwise the number stays.
    By(Formula, f64),
}

impl Leaf for Movement {
    fn probability(&self, case: &Case) -> f64 {
        let stays = f64::from(case.before() == case.after());
        match self {
            Movement::Stay => stays,
            Movement::By(formula, chance) => {
                chance * formula.probability(case).unwrap_or(1.0) + (1.0 - chance) * stays
            }
        }
    }

    fn likeliest(&self, case: &Case) -> f64 {
        match self {
            Movement::Stay => case.before(),
            Movement::By(formula, _) => formula.clamp.apply(formula.mean(case)),
        }
    }

    fn is_certain(&self) -> bool {
        match self {
            Movement::Stay => true,
            Movement::By(formula, chance) => formula.sd == 0.0 && *chance == 1.0,
        }
    }
}
