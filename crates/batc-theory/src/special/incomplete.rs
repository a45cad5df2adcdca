//! The regularised incomplete gamma and beta functions, at any size of shape.
//!
//! Those of `statrs` lose a digit for each digit of a shape, and its beta function gives up after
//! 140 terms without saying so. A million coin tosses are enough to make that wrong by 0.004.

use std::f64::consts::TAU;

use statrs::function::gamma::{checked_gamma_lr, checked_gamma_ur};

use super::normal_cdf;

/// The library takes smaller values for 0, but a small shape puts much of its mass on them.
const TINY: f64 = 1e-14;
/// From this shape on, the saddlepoint formula is within 1e-10.
const LARGE: f64 = 1e5;
/// Smaller shapes need under a thousand terms of the continued fraction.
const MOST_TERMS: u32 = 5000;

/// The chance that a Gamma of this shape and of rate 1 is at most `x`.
pub fn gamma_cdf(shape: f64, x: f64) -> f64 {
    match x {
        0.0..TINY => (shape * x.ln() - libm::lgamma(shape + 1.0)).exp(),
        f64::INFINITY => 1.0,
        _ if shape >= LARGE => Saddlepoint::of_gamma(shape, x).below(),
        _ => checked_gamma_lr(shape, x).unwrap_or(f64::NAN),
    }
}

/// The chance that it exceeds `x`, which keeps its relative accuracy where it is small.
pub fn gamma_tail(shape: f64, x: f64) -> f64 {
    match x {
        0.0..TINY => 1.0 - gamma_cdf(shape, x),
        f64::INFINITY => 0.0,
        _ if shape >= LARGE => Saddlepoint::of_gamma(shape, x).mirrored().below(),
        _ => checked_gamma_ur(shape, x).unwrap_or(f64::NAN),
    }
}

/// The chance that a Beta is at most `x`. `rest` is `1 - x`, which the caller may know to more
/// digits.
pub fn beta_cdf(a: f64, b: f64, x: f64, rest: f64) -> f64 {
    let point = BetaPoint { a, b, x, rest };
    match () {
        _ if !(a > 0.0 && b > 0.0 && (a + b).is_finite() && x >= 0.0 && rest >= 0.0) => f64::NAN,
        _ if x == 0.0 => 0.0,
        _ if rest == 0.0 => 1.0,
        _ if a.min(b) >= LARGE => Saddlepoint::of_beta(point).below(),
        // The fraction converges quickly only on this side of the peak.
        _ if x * (b + 1.0) < rest * (a + 1.0) => point.by_fraction(),
        _ => 1.0 - point.mirrored().by_fraction(),
    }
}

/// A Beta's shapes and a value of it.
#[derive(Clone, Copy)]
struct BetaPoint {
    a: f64,
    b: f64,
    x: f64,
    rest: f64,
}

impl BetaPoint {
    fn mirrored(self) -> Self {
        let Self { a, b, x, rest } = self;
        Self {
            a: b,
            b: a,
            x: rest,
            rest: x,
        }
    }

    /// `(a + b) x - a`.
    fn excess(self) -> f64 {
        self.b * self.x - self.a * self.rest
    }

    /// `a b / (a + b)`.
    fn variance(self) -> f64 {
        self.a.min(self.b) * (self.a.max(self.b) / (self.a + self.b))
    }

    /// How far the logarithm of `x^a (1 - x)^b` lies below its peak.
    fn deviance(self) -> f64 {
        let (total, excess) = (self.a + self.b, self.excess());
        deviance(self.a, total * self.x, excess) + deviance(self.b, total * self.rest, -excess)
    }

    /// DiDonato and Morris's continued fraction (1992), evaluated by Lentz's method.
    fn by_fraction(self) -> f64 {
        let Self { a, b, x, rest } = self;
        let lead = 1.0 - self.excess();
        let mut fraction = lead * (a / (a + 1.0));
        let (mut upper, mut lower) = (fraction, 0.0);
        for m in (1..=MOST_TERMS).map(f64::from) {
            let odd = a + (2.0 * m - 1.0);
            let shared = m * (b - m) * x / odd;
            let numerator = shared * ((a + (m - 1.0)) / odd) * (a + b + (m - 1.0)) * x;
            let denominator = m + shared + (a + m) / (odd + 2.0) * (lead + m * (1.0 + rest));
            lower = 1.0 / (denominator + numerator * lower);
            upper = denominator + numerator / upper;
            fraction *= upper * lower;
            if (upper * lower - 1.0).abs() <= 2.0 * f64::EPSILON {
                break;
            }
        }
        let remainders = stirling_remainder(a + b) - stirling_remainder(a) - stirling_remainder(b);
        (self.variance() / TAU).sqrt() * (remainders - self.deviance()).exp() / fraction
    }
}

/// Lugannani and Rice's correction (1980) to a normal distribution function.
struct Saddlepoint {
    deviance: f64,
    /// The distance from the peak, in standard deviations.
    score: f64,
    /// The correction's limit at the peak.
    skew: f64,
}

impl Saddlepoint {
    fn of_gamma(shape: f64, x: f64) -> Self {
        Self {
            deviance: deviance(shape, x, x - shape),
            score: (x - shape) / shape.sqrt(),
            skew: 1.0 / (3.0 * shape.sqrt()),
        }
    }

    fn of_beta(point: BetaPoint) -> Self {
        let deviation = point.variance().sqrt();
        Self {
            deviance: point.deviance(),
            score: point.excess() / deviation,
            skew: (point.b - point.a) / (point.a + point.b) / (3.0 * deviation),
        }
    }

    fn mirrored(self) -> Self {
        Self {
            score: -self.score,
            skew: -self.skew,
            ..self
        }
    }

    fn below(self) -> f64 {
        let root = (2.0 * self.deviance).sqrt().copysign(self.score);
        let correction = if self.score.abs() < 1e-5 {
            self.skew
        } else {
            1.0 / root - 1.0 / self.score
        };
        let density = (-self.deviance).exp() / TAU.sqrt();
        (normal_cdf(root) + density * correction).clamp(0.0, 1.0)
    }
}

/// `excess - shape ln(x / shape)`, where `excess` is `x - shape`, without cancelling.
fn deviance(shape: f64, x: f64, excess: f64) -> f64 {
    let ratio = excess / shape;
    if ratio.abs() > 0.1 {
        return excess - shape * (x / shape).ln();
    }
    let powers = (2..=18).rev().map(f64::from);
    excess * ratio * powers.fold(0.0, |sum, power| 1.0 / power - ratio * sum)
}

/// What Stirling's formula lacks of the logarithm of the gamma function.
fn stirling_remainder(x: f64) -> f64 {
    const SERIES: [f64; 5] = [12.0, -360.0, 1260.0, -1680.0, 1188.0];
    if x < 15.0 {
        return libm::lgamma(x) - (x - 0.5) * x.ln() + x - 0.5 * TAU.ln();
    }
    let divisors = SERIES.iter().rev();
    divisors.fold(0.0, |sum, divisor| 1.0 / divisor + sum / (x * x)) / x
}
