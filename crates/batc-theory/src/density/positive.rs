//! Densities on the positive reals and the unit interval.

use rand::{Rng, RngCore};

use super::large::{is_large, log_binomial, log_poisson};
use super::location::Gaussian;
use super::{ANY, Family, SCALE, SHAPE, Support, ln_complement, times_log, within};
use crate::{Function, Term, special};

pub struct Beta;

impl Family for Beta {
    fn parameters(&self) -> &'static [&'static str] {
        &["a", "b"]
    }

    fn requirement(&self) -> &'static str {
        "positive shapes, from 1e-100 to 1e15"
    }

    fn sizes(&self) -> &'static [Support] {
        &[SHAPE, SHAPE]
    }

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b> {
        p[0].above(0.0) & p[1].above(0.0)
    }

    fn log_density<'b>(&self, x: Term<'b>, p: &[Term<'b>]) -> Term<'b> {
        if is_large(p[0]) || is_large(p[1]) {
            let trials = p[0] + p[1] - 2.0;
            let shape = log_binomial(p[0] - 1.0, p[1] - 1.0, trials, x);
            return within(super::is_probability(x), shape) + (trials + 1.0).ln();
        }
        let shape = times_log(p[0] - 1.0, x.ln()) + times_log(p[1] - 1.0, ln_complement(x));
        let normaliser = (p[0] + p[1]).ln_gamma() - p[0].ln_gamma() - p[1].ln_gamma();
        within(super::is_probability(x), shape) + normaliser
    }

    fn support(&self, _: &[f64]) -> Support {
        Support::UNIT
    }

    fn cdf(&self, x: f64, p: &[f64]) -> f64 {
        special::beta_cdf(p[0], p[1], x, 1.0 - x)
    }

    fn tail(&self, x: f64, p: &[f64]) -> f64 {
        special::beta_cdf(p[1], p[0], 1.0 - x, x)
    }

    /// One Gamma's share of the sum of two, each of which makes a part of the score.
    fn guess(&self, score: f64, p: &[f64]) -> f64 {
        let part = |other: f64| score * (other / (p[0] + p[1])).sqrt();
        let first = Gamma.guess(part(p[1]), &[p[0], 1.0]);
        first / (first + Gamma.guess(-part(p[0]), &[p[1], 1.0]))
    }

    fn sample(&self, p: &[f64], rng: &mut dyn RngCore) -> Option<f64> {
        Some(rng.sample(rand_distr::Beta::new(p[0], p[1]).ok()?))
    }
}

pub struct Gamma;

impl Family for Gamma {
    fn parameters(&self) -> &'static [&'static str] {
        &["shape", "rate"]
    }

    fn requirement(&self) -> &'static str {
        "a positive shape and a positive rate, from 1e-100 to 1e15 and to 1e100"
    }

    fn sizes(&self) -> &'static [Support] {
        &[SHAPE, SCALE]
    }

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b> {
        p[0].above(0.0) & p[1].above(0.0)
    }

    fn scale(&self) -> Option<(usize, Function)> {
        Some((1, Function::Div))
    }

    fn log_density<'b>(&self, x: Term<'b>, p: &[Term<'b>]) -> Term<'b> {
        if is_large(p[0]) {
            return within(x.at_least(0.0), log_poisson(p[0] - 1.0, p[1] * x)) + p[1].ln();
        }
        let shape = times_log(p[0] - 1.0, x.ln()) - p[1] * x;
        within(x.at_least(0.0), shape) + (p[0] * p[1].ln() - p[0].ln_gamma())
    }

    fn support(&self, _: &[f64]) -> Support {
        Support::POSITIVE
    }

    fn cdf(&self, x: f64, p: &[f64]) -> f64 {
        special::gamma_cdf(p[0], x * p[1])
    }

    fn tail(&self, x: f64, p: &[f64]) -> f64 {
        special::gamma_tail(p[0], x * p[1])
    }

    /// The cube root is nearly normal, except near 0, where the distribution function is a power.
    fn guess(&self, score: f64, p: &[f64]) -> f64 {
        let root = 1.0 - 1.0 / (9.0 * p[0]) + score / (3.0 * p[0].sqrt());
        let cube = p[0] * root.powi(3);
        if root > 0.7 {
            return cube / p[1];
        }
        let log_power = special::normal_cdf(score).ln() + libm::lgamma(p[0] + 1.0);
        cube.max((log_power / p[0]).exp()) / p[1]
    }

    fn sample(&self, p: &[f64], rng: &mut dyn RngCore) -> Option<f64> {
        Some(rng.sample(rand_distr::Gamma::new(p[0], 1.0).ok()?) / p[1])
    }
}

pub struct Exponential;

impl Family for Exponential {
    fn parameters(&self) -> &'static [&'static str] {
        &["rate"]
    }

    fn requirement(&self) -> &'static str {
        "a positive rate, from 1e-100 to 1e100"
    }

    fn sizes(&self) -> &'static [Support] {
        &[SCALE]
    }

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b> {
        p[0].above(0.0)
    }

    fn log_density<'b>(&self, x: Term<'b>, p: &[Term<'b>]) -> Term<'b> {
        within(x.at_least(0.0), -p[0] * x) + p[0].ln()
    }

    fn quantile_formula<'b>(&self, u: Term<'b>, p: &[Term<'b>]) -> Option<Term<'b>> {
        Some((-1.0 / p[0]) * (1.0 - u).ln())
    }

    fn support(&self, _: &[f64]) -> Support {
        Support::POSITIVE
    }

    fn cdf(&self, x: f64, p: &[f64]) -> f64 {
        -(-p[0] * x).exp_m1()
    }
}

pub struct LogNormal;

impl Family for LogNormal {
    fn parameters(&self) -> &'static [&'static str] {
        &["mu", "sigma"]
    }

    fn requirement(&self) -> &'static str {
        "a positive sigma, from 1e-100 to 1e100"
    }

    fn sizes(&self) -> &'static [Support] {
        &[ANY, SCALE]
    }

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b> {
        p[1].above(0.0)
    }

    fn log_density<'b>(&self, x: Term<'b>, p: &[Term<'b>]) -> Term<'b> {
        within(
            x.above(0.0),
            Gaussian::ByDeviation.log_density(x.ln(), p) - x.ln(),
        )
    }

    fn quantile_formula<'b>(&self, u: Term<'b>, p: &[Term<'b>]) -> Option<Term<'b>> {
        Gaussian::ByDeviation.quantile_formula(u, p).map(Term::exp)
    }

    fn support(&self, _: &[f64]) -> Support {
        Support::POSITIVE
    }

    fn cdf(&self, x: f64, p: &[f64]) -> f64 {
        Gaussian::ByDeviation.cdf(x.ln(), p)
    }
}
