//! Densities on the whole numbers.

use rand::{Rng, RngCore};

use super::large::{is_large, log_binomial, log_poisson};
use super::trials::Trials;
use super::{
    ANY, COUNT, Family, Listing, Measure, Support, is_probability, ln_complement, times_log, within,
};
use crate::{Function, Term, special};

fn is_count(k: Term<'_>) -> Term<'_> {
    k.at_least(0.0) & k.unary(Function::Floor).equals(k)
}

fn ln_factorial(k: Term<'_>) -> Term<'_> {
    (k + 1.0).ln_gamma()
}

pub struct Poisson;

impl Family for Poisson {
    fn parameters(&self) -> &'static [&'static str] {
        &["rate"]
    }

    fn requirement(&self) -> &'static str {
        "a rate that is not negative, nor above 1e15"
    }

    fn sizes(&self) -> &'static [Support] {
        &[COUNT]
    }

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b> {
        p[0].at_least(0.0)
    }

    fn measure(&self) -> Measure {
        Measure::Counting
    }

    fn log_density<'b>(&self, k: Term<'b>, p: &[Term<'b>]) -> Term<'b> {
        if is_large(p[0]) {
            return within(is_count(k), log_poisson(k, p[0]));
        }
        within(
            is_count(k),
            times_log(k, p[0].ln()) - p[0] - ln_factorial(k),
        )
    }

    fn support(&self, p: &[f64]) -> Support {
        if p[0] == 0.0 {
            Support::new(0.0, 0.0)
        } else {
            Support::POSITIVE
        }
    }

    fn cdf(&self, k: f64, p: &[f64]) -> f64 {
        special::gamma_tail(k + 1.0, p[0])
    }

    fn tail(&self, k: f64, p: &[f64]) -> f64 {
        special::gamma_cdf(k + 1.0, p[0])
    }

    fn at_score(&self, score: f64, p: &[f64]) -> Option<f64> {
        let trials = Trials {
            family: self,
            parameters: p,
            mean: p[0],
            chance: 0.0,
        };
        trials.at_score(score)
    }

    fn guess(&self, score: f64, p: &[f64]) -> f64 {
        p[0] + p[0].sqrt() * score
    }

    fn sample(&self, p: &[f64], rng: &mut dyn RngCore) -> Option<f64> {
        Some(rng.sample(rand_distr::Poisson::new(p[0]).ok()?))
    }
}

pub struct Binomial;

impl Family for Binomial {
    fn parameters(&self) -> &'static [&'static str] {
        &["n", "p"]
    }

    fn requirement(&self) -> &'static str {
        "a whole number of trials, up to 1e15, and a probability from 0 to 1"
    }

    fn sizes(&self) -> &'static [Support] {
        &[COUNT, ANY]
    }

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b> {
        is_count(p[0]) & is_probability(p[1])
    }

    fn measure(&self) -> Measure {
        Measure::Counting
    }

    fn listing(&self) -> Option<Listing> {
        Some(Listing::Counts)
    }

    fn log_density<'b>(&self, k: Term<'b>, p: &[Term<'b>]) -> Term<'b> {
        let (misses, is_possible) = (p[0] - k, is_count(k) & k.at_most(p[0]));
        if is_large(p[0]) {
            return within(is_possible, log_binomial(k, misses, p[0], p[1]));
        }
        let ways = ln_factorial(p[0]) - ln_factorial(k) - ln_factorial(misses);
        let one_way = times_log(k, p[1].ln()) + times_log(misses, ln_complement(p[1]));
        within(is_possible, one_way + ways)
    }

    fn support(&self, p: &[f64]) -> Support {
        Support::new(0.0, p[0])
    }

    fn cdf(&self, k: f64, p: &[f64]) -> f64 {
        special::beta_cdf(p[0] - k, k + 1.0, 1.0 - p[1], p[1])
    }

    fn tail(&self, k: f64, p: &[f64]) -> f64 {
        special::beta_cdf(k + 1.0, p[0] - k, p[1], 1.0 - p[1])
    }

    fn at_score(&self, score: f64, p: &[f64]) -> Option<f64> {
        if p[1] > 0.5 {
            let misses = self.at_score(-score, &[p[0], 1.0 - p[1]]);
            return misses.map(|it| p[0] - it);
        }
        let trials = Trials {
            family: self,
            parameters: p,
            mean: p[0] * p[1],
            chance: p[1],
        };
        trials.at_score(score)
    }

    fn guess(&self, score: f64, p: &[f64]) -> f64 {
        p[0] * p[1] + (p[0] * p[1] * (1.0 - p[1])).sqrt() * score
    }

    fn sample(&self, p: &[f64], rng: &mut dyn RngCore) -> Option<f64> {
        // The library's sampler holds counts in doubles and signed integers.
        let trials = (p[0] < 2f64.powi(53)).then_some(p[0] as u64)?;
        Some(rng.sample(rand_distr::Binomial::new(trials, p[1]).ok()?) as f64)
    }
}
