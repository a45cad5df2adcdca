//! Inverts a distribution function.
//!
//! A value's *score* is the standard normal number with the same chance below it. Unlike that
//! chance, it tells values apart far into both tails.

use super::{Density, Family, Measure, Support};
use crate::special::{normal_cdf, normal_quantile};

/// Beyond this score the chance of a tail nears the least double.
pub const FARTHEST_SCORE: f64 = 37.0;

const MOST_STEPS: usize = 200;
/// Beyond this the stretched line has reached the end of the doubles.
const REACH: f64 = 745.0;
const PRECISION: f64 = 4.0 * f64::EPSILON;
/// A secant misses by about the product of the last two misses.
const NEGLIGIBLE_MISS: f64 = 1e-14;

/// The chance on one side of a value that is sought.
#[derive(Clone, Copy)]
pub enum Share {
    Below(f64),
    Above(f64),
}

impl Share {
    /// The smaller side, which has the more digits.
    pub fn at(score: f64) -> Self {
        match score > 0.0 {
            true => Self::Above(normal_cdf(-score)),
            false => Self::Below(normal_cdf(score)),
        }
    }

    fn score(self) -> f64 {
        match self {
            Self::Below(chance) => normal_quantile(chance),
            Self::Above(chance) => -normal_quantile(chance),
        }
    }

    /// The chance on the same side of `x`, which lies within the support.
    fn beside(self, family: &dyn Family, x: f64, parameters: &[f64]) -> Self {
        match self {
            Self::Below(_) => Self::Below(family.cdf(x, parameters)),
            Self::Above(_) => Self::Above(family.tail(x, parameters)),
        }
    }

    /// Whether the value sought is at most `x`, which lies within the support.
    pub fn is_reached(self, family: &dyn Family, x: f64, parameters: &[f64]) -> bool {
        match self {
            Self::Below(chance) => family.cdf(x, parameters) >= chance,
            Self::Above(chance) => family.tail(x, parameters) <= chance,
        }
    }
}

impl Density {
    /// The least value whose [`Self::cdf`] reaches `u`.
    pub fn quantile(self, u: f64, parameters: &[f64]) -> f64 {
        self.search(Share::Below(u), parameters)
    }

    /// The quantile at the chance that a standard normal number is below `score`.
    pub fn at_score(self, score: f64, parameters: &[f64]) -> f64 {
        let score = score.clamp(-FARTHEST_SCORE, FARTHEST_SCORE);
        let direct = self.family().at_score(score, parameters);
        direct.unwrap_or_else(|| self.search(Share::at(score), parameters))
    }

    /// A smooth function of the score. It is [`Self::at_score`], or for a count has that as its
    /// whole part.
    pub(super) fn smooth_at_score(self, score: f64, parameters: &[f64]) -> f64 {
        if self.measure() != Measure::Counting {
            return self.at_score(score, parameters);
        }
        let support = Support::new(-1.0, self.family().support(parameters).high);
        self.solve(Share::at(score), support, parameters) + 1.0
    }

    fn search(self, share: Share, parameters: &[f64]) -> f64 {
        let (Share::Below(chance) | Share::Above(chance)) = share;
        let family = self.family();
        let support = family.support(parameters);
        let is_reached = |x| x >= support.high || share.is_reached(family, x, parameters);
        match self {
            _ if chance.is_nan() || self.cdf(support.low, parameters).is_nan() => f64::NAN,
            _ if support.low == support.high => support.low,
            Self::Discrete => {
                let values = parameters.iter().step_by(2).copied();
                values
                    .filter(|&it| is_reached(it))
                    .fold(support.high, f64::min)
            }
            _ if self.measure().is_summed() => least_count(support.high, is_reached),
            _ => self.solve(share, support, parameters),
        }
    }

    fn solve(self, share: Share, support: Support, parameters: &[f64]) -> f64 {
        let (family, target) = (self.family(), share.score());
        let centre = family.location().map(|it| parameters[it]);
        let line = Stretch { support, centre };
        let score = |x| match x {
            _ if x <= support.low => f64::NEG_INFINITY,
            _ if x >= support.high => f64::INFINITY,
            _ => share.beside(family, x, parameters).score(),
        };
        let guess = |miss: f64| line.position(family.guess(target - miss, parameters));
        line.value(rising_root(|t| score(line.value(t)) - target, guess))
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
#[derive(Clone, Copy)]
struct Stretch {
    support: Support,
    /// The middle of a symmetric density, near which values keep their digits.
    centre: Option<f64>,
}

impl Stretch {
    fn value(self, t: f64) -> f64 {
        let Support { low, high } = self.support;
        match (low.is_finite(), high.is_finite(), self.centre) {
            (true, true, Some(centre)) => centre + (high - centre) * t.tanh(),
            (true, true, None) => low + (high - low) / (1.0 + (-t).exp()),
            (true, false, _) => low + t.exp(),
            (false, _, centre) => centre.unwrap_or(0.0) + t.sinh(),
        }
    }

    fn position(self, x: f64) -> f64 {
        let Support { low, high } = self.support;
        match (low.is_finite(), high.is_finite(), self.centre) {
            (true, true, Some(centre)) => ((x - centre) / (high - centre)).atanh(),
            (true, true, None) => ((x - low) / (high - x)).ln(),
            (true, false, _) => (x - low).ln(),
            (false, _, centre) => (x - centre.unwrap_or(0.0)).asinh(),
        }
    }
}

#[derive(Clone, Copy)]
struct Point {
    at: f64,
    value: f64,
}

/// Where a rising function crosses 0, by secants that fall back on bisection. `guess` proposes a
/// start, or NaN, given how far its earlier proposal missed.
fn rising_root(function: impl Fn(f64) -> f64, guess: impl Fn(f64) -> f64) -> f64 {
    let point = |at| Point {
        at,
        value: function(at),
    };
    let start = |miss| Some(guess(miss)).filter(|it| it.abs() < REACH);
    let mut earlier = point(start(0.0).unwrap_or(0.0));
    if earlier.value.abs() <= PRECISION {
        return earlier.at;
    }
    let second = start(earlier.value).filter(|&it| it != earlier.at);
    let mut latest = point(second.unwrap_or(earlier.at + 0.5));
    let (mut low, mut high) = (-REACH, REACH);
    for _ in 0..MOST_STEPS {
        if latest.value.abs() <= PRECISION {
            break;
        }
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
        let step = (next - latest.at).abs();
        let is_closing = is_usable && step <= (latest.at - earlier.at).abs();
        let is_close = is_closing && (earlier.value * latest.value).abs() <= NEGLIGIBLE_MISS;
        if is_close || step <= PRECISION * next.abs() {
            return next;
        }
        (earlier, latest) = (latest, point(next));
    }
    latest.at
}
