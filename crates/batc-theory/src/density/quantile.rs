//! Inverts a distribution function.

use super::{Density, Support};
use crate::special::normal_quantile;

const MOST_STEPS: usize = 200;
/// Beyond this the stretched line has reached the end of the doubles.
const REACH: f64 = 745.0;
const PRECISION: f64 = 4.0 * f64::EPSILON;

impl Density {
    /// The least value whose [`Self::cdf`] reaches `u`.
    pub fn quantile(self, u: f64, parameters: &[f64]) -> f64 {
        let support = self.family().support(parameters);
        let cdf = |x| self.cdf(x, parameters);
        match self {
            _ if u.is_nan() || cdf(support.low).is_nan() => f64::NAN,
            _ if support.low == support.high => support.low,
            Self::Discrete => {
                let values = parameters.iter().step_by(2).copied();
                values
                    .filter(|&it| cdf(it) >= u)
                    .fold(support.high, f64::min)
            }
            _ if self.measure().is_summed() => least_count(support.high, |it| cdf(it) >= u),
            _ => {
                let centre = self.family().location().map_or(0.0, |it| parameters[it]);
                let value = |t| unstretch(support, centre, t);
                let target = normal_quantile(u);
                value(rising_root(|t| normal_quantile(cdf(value(t))) - target))
            }
        }
    }
}

/// The least whole number up to `most` at which a rising `test` holds.
fn least_count(most: f64, test: impl Fn(f64) -> bool) -> f64 {
    let (mut fails, mut holds) = (-1.0, 0.0);
    while holds < most && !test(holds) {
        (fails, holds) = (holds, (2.0 * holds + 1.0).min(most));
    }
    loop {
        let middle = f64::midpoint(fails, holds).floor();
        if middle <= fails || middle >= holds {
            return holds;
        }
        *(if test(middle) { &mut holds } else { &mut fails }) = middle;
    }
}

/// Maps the whole line onto a support. Over that line most densities are nearly normal.
fn unstretch(Support { low, high }: Support, centre: f64, t: f64) -> f64 {
    match (low.is_finite(), high.is_finite()) {
        (true, true) => low + (high - low) / (1.0 + (-t).exp()),
        (true, false) => low + t.exp(),
        _ => centre + t.sinh(),
    }
}

#[derive(Clone, Copy)]
struct Point {
    at: f64,
    value: f64,
}

/// Where a rising function crosses 0, by secants that fall back on bisection.
fn rising_root(function: impl Fn(f64) -> f64) -> f64 {
    let point = |at| Point {
        at,
        value: function(at),
    };
    let (mut low, mut high) = (-REACH, REACH);
    let (mut earlier, mut latest) = (point(0.0), point(0.5));
    for _ in 0..MOST_STEPS {
        for Point { at, value } in [earlier, latest] {
            (low, high) = if value < 0.0 {
                (low.max(at), high)
            } else {
                (low, high.min(at))
            };
        }
        let slope = (latest.value - earlier.value) / (latest.at - earlier.at);
        let secant = latest.at - latest.value / slope;
        let is_usable = slope.is_finite() && (low..=high).contains(&secant);
        // Halving in the logarithm finds the scale first.
        let next = if is_usable {
            secant
        } else {
            f64::midpoint(low.asinh(), high.asinh()).sinh()
        };
        if (next - latest.at).abs() <= PRECISION * next.abs() || latest.value.abs() <= PRECISION {
            return next;
        }
        (earlier, latest) = (latest, point(next));
    }
    latest.at
}
