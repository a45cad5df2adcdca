//! Densities on listed values.

use super::{ANY, Family, HUGE, Listing, Measure, Support, is_probability, ln_complement, within};
use crate::{Expr, Term};

pub struct Binary;

impl Family for Binary {
    fn parameters(&self) -> &'static [&'static str] {
        &["p"]
    }

    fn requirement(&self) -> &'static str {
        "a probability from 0 to 1"
    }

    fn sizes(&self) -> &'static [Support] {
        &[ANY]
    }

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b> {
        is_probability(p[0])
    }

    fn measure(&self) -> Measure {
        Measure::Finite
    }

    fn listing(&self) -> Option<Listing> {
        Some(Listing::Truths)
    }

    fn log_density<'b>(&self, x: Term<'b>, p: &[Term<'b>]) -> Term<'b> {
        x.equals(1.0)
            .select(p[0].ln(), within(x.equals(0.0), ln_complement(p[0])))
    }

    fn quantile_formula<'b>(&self, u: Term<'b>, p: &[Term<'b>]) -> Option<Term<'b>> {
        Some(u.above(1.0 - p[0]))
    }

    fn support(&self, _: &[f64]) -> Support {
        Support::UNIT
    }

    fn cdf(&self, _: f64, p: &[f64]) -> f64 {
        1.0 - p[0]
    }
}

/// Values and their weights, alternating. A weight counts as its share of their sum.
pub struct Discrete;

/// The sum of every second parameter.
pub fn total<'b>(p: &[Term<'b>]) -> Term<'b> {
    let weights = p.iter().skip(1).step_by(2);
    weights.fold(p[0].real(0.0), |sum, &weight| sum + weight)
}

impl Family for Discrete {
    fn parameters(&self) -> &'static [&'static str] {
        &["value", "probability"]
    }

    fn requirement(&self) -> &'static str {
        "probabilities that are not negative, and not all zero, nor above 1e300"
    }

    fn sizes(&self) -> &'static [Support] {
        &[ANY, HUGE]
    }

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b> {
        let always = p[0].with(Expr::TRUE);
        let signs = p
            .chunks(2)
            .fold(always, |all, pair| all & pair[1].at_least(0.0));
        signs & total(p).above(0.0)
    }

    fn measure(&self) -> Measure {
        Measure::Finite
    }

    fn listing(&self) -> Option<Listing> {
        Some(Listing::Pairs)
    }

    fn log_density<'b>(&self, x: Term<'b>, p: &[Term<'b>]) -> Term<'b> {
        let share = |pair: &[Term<'b>]| x.equals(pair[0]).select(pair[1], 0.0);
        let mass = p.chunks(2).fold(x.real(0.0), |sum, pair| sum + share(pair));
        (mass / total(p)).ln()
    }

    /// Takes the values in their listed order, which need not be numeric order.
    fn quantile_formula<'b>(&self, u: Term<'b>, p: &[Term<'b>]) -> Option<Term<'b>> {
        let point = u * total(p);
        let (mut chosen, mut passed) = (p[0], p[1]);
        for pair in p[2..].chunks(2) {
            chosen = point.above(passed).select(pair[0], chosen);
            passed = passed + pair[1];
        }
        Some(chosen)
    }

    fn support(&self, p: &[f64]) -> Support {
        let values = || p.iter().step_by(2).copied();
        Support::new(values().fold(p[0], f64::min), values().fold(p[0], f64::max))
    }

    fn cdf(&self, x: f64, p: &[f64]) -> f64 {
        let mass_to = |end: f64| -> f64 {
            p.chunks(2)
                .filter(|pair| pair[0] <= end)
                .map(|pair| pair[1])
                .sum()
        };
        mass_to(x) / mass_to(f64::INFINITY)
    }
}
