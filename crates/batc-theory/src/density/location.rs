//! Densities that shift with a mean or a lower end.

use std::f64::consts::{PI, TAU};

use rand::{Rng, RngCore};

use super::large::{LARGE, is_large};
use super::{ANY, COUNT, Family, HUGE, Measure, SCALE, Support, within};
use crate::{Function, Term, special};

/// The normal distribution under its two spellings. With no spread it is a point mass.
pub enum Gaussian {
    ByVariance,
    ByDeviation,
}

impl Family for Gaussian {
    fn parameters(&self) -> &'static [&'static str] {
        match self {
            Self::ByVariance => &["mean", "variance"],
            Self::ByDeviation => &["mean", "sd"],
        }
    }

    fn requirement(&self) -> &'static str {
        match self {
            Self::ByVariance => "a variance that is not negative, nor above 1e300",
            Self::ByDeviation => {
                "a standard deviation that is not negative: 0, or from 1e-100 to 1e100"
            }
        }
    }

    fn sizes(&self) -> &'static [Support] {
        match self {
            Self::ByVariance => &[ANY, HUGE],
            Self::ByDeviation => &[ANY, SCALE],
        }
    }

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b> {
        p[1].at_least(0.0)
    }

    fn location(&self) -> Option<usize> {
        Some(0)
    }

    fn log_density<'b>(&self, x: Term<'b>, p: &[Term<'b>]) -> Term<'b> {
        let variance = match self {
            Self::ByVariance => p[1],
            Self::ByDeviation => p[1].square(),
        };
        let spread = (x - p[0]).square() * (-0.5 / variance) + (variance * TAU).ln() * -0.5;
        let point = within(x.equals(p[0]), x.real(0.0));
        variance.equals(0.0).select(point, spread)
    }

    fn quantile_formula<'b>(&self, u: Term<'b>, p: &[Term<'b>]) -> Option<Term<'b>> {
        let deviation = match self {
            Self::ByVariance => p[1].sqrt(),
            Self::ByDeviation => p[1],
        };
        Some(p[0] + deviation * u.unary(Function::NormalQuantile))
    }

    fn support(&self, p: &[f64]) -> Support {
        if p[1] == 0.0 {
            Support::new(p[0], p[0])
        } else {
            Support::LINE
        }
    }

    fn cdf(&self, x: f64, p: &[f64]) -> f64 {
        let deviation = match self {
            Self::ByVariance => p[1].sqrt(),
            Self::ByDeviation => p[1],
        };
        special::normal_cdf((x - p[0]) / deviation)
    }
}

pub struct Uniform;

impl Family for Uniform {
    fn parameters(&self) -> &'static [&'static str] {
        &["low", "high"]
    }

    fn requirement(&self) -> &'static str {
        "a low end below its high end, both within 1e300 of 0"
    }

    fn sizes(&self) -> &'static [Support] {
        &[HUGE, HUGE]
    }

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b> {
        p[0].below(p[1])
    }

    fn log_density<'b>(&self, x: Term<'b>, p: &[Term<'b>]) -> Term<'b> {
        within(x.at_least(p[0]) & x.at_most(p[1]), x.real(0.0)) + -(p[1] - p[0]).ln()
    }

    fn quantile_formula<'b>(&self, u: Term<'b>, p: &[Term<'b>]) -> Option<Term<'b>> {
        Some(p[0] + (p[1] - p[0]) * u)
    }

    fn support(&self, p: &[f64]) -> Support {
        Support::new(p[0], p[1])
    }

    fn cdf(&self, x: f64, p: &[f64]) -> f64 {
        (x - p[0]) / (p[1] - p[0])
    }
}

pub struct Laplace;

impl Family for Laplace {
    fn parameters(&self) -> &'static [&'static str] {
        &["mean", "scale"]
    }

    fn requirement(&self) -> &'static str {
        "a positive scale, from 1e-100 to 1e100"
    }

    fn sizes(&self) -> &'static [Support] {
        &[ANY, SCALE]
    }

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b> {
        p[1].above(0.0)
    }

    fn location(&self) -> Option<usize> {
        Some(0)
    }

    fn log_density<'b>(&self, x: Term<'b>, p: &[Term<'b>]) -> Term<'b> {
        (x - p[0]).abs() * (-1.0 / p[1]) + -(p[1] * 2.0).ln()
    }

    fn quantile_formula<'b>(&self, u: Term<'b>, p: &[Term<'b>]) -> Option<Term<'b>> {
        let tail = (u.binary(Function::Min, 1.0 - u) * 2.0).ln();
        Some(p[0] + u.below(0.5).select(p[1], -p[1]) * tail)
    }

    fn cdf(&self, x: f64, p: &[f64]) -> f64 {
        let tail = 0.5 * (-(x - p[0]).abs() / p[1]).exp();
        if x < p[0] { tail } else { 1.0 - tail }
    }
}

pub struct StudentT;

impl Family for StudentT {
    fn parameters(&self) -> &'static [&'static str] {
        &["dof", "mean", "scale"]
    }

    fn requirement(&self) -> &'static str {
        "positive degrees of freedom and a positive scale, from 1e-100 to 1e100"
    }

    fn sizes(&self) -> &'static [Support] {
        &[SCALE, ANY, SCALE]
    }

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b> {
        p[0].above(0.0) & p[2].above(0.0)
    }

    fn location(&self) -> Option<usize> {
        Some(1)
    }

    fn scale(&self) -> Option<(usize, Function)> {
        Some((2, Function::Mul))
    }

    fn log_density<'b>(&self, x: Term<'b>, p: &[Term<'b>]) -> Term<'b> {
        let (power, width) = ((p[0] + 1.0) * 0.5, p[0] * p[2].square());
        let usual = power.ln_gamma() - (p[0] * 0.5).ln_gamma();
        let ratio = (p[0].above(LARGE)).select((p[0] * 0.5).ln() * 0.5 - 0.25 / p[0], usual);
        let normaliser = ratio - (width * PI).ln() * 0.5;
        ((x - p[1]).square() * (1.0 / width)).unary(Function::Log1p) * -power + normaliser
    }

    fn quantile_formula<'b>(&self, u: Term<'b>, p: &[Term<'b>]) -> Option<Term<'b>> {
        let is_cauchy = p[0].constant() == Some(1.0);
        is_cauchy.then(|| p[1] - p[2] / (u * PI).unary(Function::Tan))
    }

    fn cdf(&self, x: f64, p: &[f64]) -> f64 {
        let square = ((x - p[1]) / p[2]).powi(2);
        let (inner, outer) = (1.0 / (1.0 + p[0] / square), 1.0 / (1.0 + square / p[0]));
        let tail = 0.5 * special::beta_cdf(p[0] / 2.0, 0.5, outer, inner);
        if x < p[1] { tail } else { 1.0 - tail }
    }

    /// Wallace's approximation (1959), inverted.
    fn guess(&self, score: f64, p: &[f64]) -> f64 {
        let widened = score * (8.0 * p[0] + 3.0) / (8.0 * p[0] + 1.0);
        let square = p[0] * (widened * widened / p[0]).exp_m1();
        p[1] + p[2] * square.sqrt().copysign(score)
    }

    fn sample(&self, p: &[f64], rng: &mut dyn RngCore) -> Option<f64> {
        Some(p[1] + p[2] * rng.sample(rand_distr::StudentT::new(p[0]).ok()?))
    }
}

/// An angle. Draws lie within half a turn of the mean.
pub struct VonMises;

impl Family for VonMises {
    fn parameters(&self) -> &'static [&'static str] {
        &["mean", "kappa"]
    }

    fn requirement(&self) -> &'static str {
        "a concentration that is not negative, nor above 1e15"
    }

    fn sizes(&self) -> &'static [Support] {
        &[ANY, COUNT]
    }

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b> {
        p[1].at_least(0.0)
    }

    fn measure(&self) -> Measure {
        Measure::Circular
    }

    fn location(&self) -> Option<usize> {
        Some(0)
    }

    fn log_density<'b>(&self, x: Term<'b>, p: &[Term<'b>]) -> Term<'b> {
        if is_large(p[1]) {
            let chord = ((x - p[0]) * 0.5).unary(Function::Sin);
            return chord.square() * (p[1] * -2.0) + ((p[1] / TAU).ln() * 0.5 - 0.125 / p[1]);
        }
        p[1] * (x - p[0]).unary(Function::Cos) + -(p[1].unary(Function::LogBessel) + TAU.ln())
    }

    fn support(&self, p: &[f64]) -> Support {
        Support::new(p[0] - PI, p[0] + PI)
    }

    fn cdf(&self, x: f64, p: &[f64]) -> f64 {
        special::von_mises_cdf(x - p[0], p[1])
    }

    /// The chord of a sharp peak is nearly normal.
    fn guess(&self, score: f64, p: &[f64]) -> f64 {
        p[0] + 2.0 * (score / (2.0 * p[1].sqrt())).asin()
    }

    /// Rejection from a wrapped Cauchy, in the half-angle tangent so that sharp peaks keep
    /// their digits.
    fn sample(&self, p: &[f64], rng: &mut dyn RngCore) -> Option<f64> {
        let kappa = p[1];
        if HUGE.excludes(kappa) || kappa.is_nan() {
            return Some(f64::NAN);
        }
        // With s = sin^2(angle / 2), the target over the proposal is (1 + k s) exp(-2 kappa s).
        let k = 4.0 * kappa;
        let peak = if k > 0.0 { 0.25 / kappa } else { 0.0 }.min(1.0);
        let ratio = |s: f64| (1.0 + k * s) * (-2.0 * kappa * s).exp();
        loop {
            let tangent = (PI * (rng.random::<f64>() - 0.5)).tan() / (1.0 + k).sqrt();
            let s = tangent * tangent / (1.0 + tangent * tangent);
            if rng.random::<f64>() * ratio(peak) <= ratio(s) {
                return Some(p[0] + 2.0 * tangent.atan());
            }
        }
    }
}
