//! Log densities at very large shapes and counts. The usual formulas subtract terms the size of the
//! shape, and so lose a digit for each of its digits. These are Loader's forms (2000), which do not.

use std::f64::consts::TAU;

use super::times_log;
use crate::{Function, Term};

/// Up to this size, the usual formulas are good to about 1e-9 and are quicker.
pub const LARGE: f64 = 1e5;

/// Whether a parameter is known to call for these formulas.
pub fn is_large(parameter: Term<'_>) -> bool {
    parameter.constant().is_some_and(|it| it > LARGE)
}

/// The logarithm of `Gamma(base + steps) / Gamma(base)`, for steps of any size from 0 up.
pub fn log_rising<'b>(base: Term<'b>, steps: Term<'b>) -> Term<'b> {
    let end = base + steps;
    let stirling = (base - 0.5) * (steps / base).unary(Function::Log1p) + steps * (end.ln() - 1.0)
        - steps / (end * base * 12.0);
    (base.above(LARGE)).select(stirling, end.ln_gamma() - base.ln_gamma())
}

/// The logarithm of `mean^k exp(-mean) / k!`, for any real `k` above -1.
pub fn log_poisson<'b>(k: Term<'b>, mean: Term<'b>) -> Term<'b> {
    let usual = times_log(k, mean.ln()) - mean - (k + 1.0).ln_gamma();
    let excess = (mean - k) / k;
    let deviance = (excess - excess.unary(Function::Log1p)) * k;
    let stirling = (k * TAU).ln() * 0.5 + 1.0 / (k * 12.0);
    let is_near = k.above(LARGE / 2.0) & excess.abs().below(0.5);
    is_near.select(-(deviance + stirling), usual)
}

/// The logarithm of the chance of so many hits and misses, which may be any reals above -1.
pub fn log_binomial<'b>(
    hits: Term<'b>,
    misses: Term<'b>,
    trials: Term<'b>,
    chance: Term<'b>,
) -> Term<'b> {
    log_poisson(hits, trials * chance) + log_poisson(misses, trials * (1.0 - chance))
        - log_poisson(trials, trials)
}
