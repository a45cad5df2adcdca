//! Fitting one formula to some cases. A clamped value says only that the true one lay beyond.

use super::formula::{Clamp, Formula, normal_below, normal_density};
use super::regression::{Moments, Regression, Slope};
use crate::cases::Case;
use crate::condition::{Quantity, roundest};
use crate::features::literal_bits;
use crate::tree::probability_bits;

/// The most rounds of expectation and maximisation for clamped values.
const MOST_ROUNDS: usize = 200;
/// A value this many standard deviations out may be a glitch, and how often such are set aside.
const WILD: f64 = 5.0;
const MOST_TRIMMINGS: usize = 4;

/// How finely a number is recorded.
#[derive(Clone, Copy)]
pub(crate) struct Grain {
    /// The place of its last digit.
    pub unit: f64,
    /// The error that arithmetic alone may leave.
    pub dust: f64,
}

impl Grain {
    pub fn of<'a>(cases: impl Iterator<Item = Case<'a>> + Clone) -> Grain {
        let largest = |size: fn(Case) -> f64| cases.clone().map(size).fold(0.0, f64::max);
        let dust = 1e-7 * largest(|case| (case.after() - case.before()).abs())
            + 1e-13 * largest(|case| case.after().abs());
        let is_unit = |unit: &f64| {
            cases
                .clone()
                .all(|case| (case.after() / unit - (case.after() / unit).round()).abs() < 1e-4)
        };
        let mut units = (0..16)
            .map(|decimals| 10_f64.powi(-decimals))
            .take_while(|&unit| unit > dust);
        let has_size = |unit: &f64| cases.clone().any(|case| case.after().abs() >= 0.5 * unit);
        Grain {
            unit: units
                .find(|unit| is_unit(unit) && has_size(unit))
                .unwrap_or(dust),
            dust,
        }
    }
}

/// Fits formulas for one fluent.
#[derive(Clone)]
pub(super) struct Fitter {
    /// What a formula may use. The fluent's own value is first.
    pub terms: Vec<Quantity>,
    pub grain: Grain,
    /// The cost of saying which quantity a term is.
    pub choice_bits: f64,
}

impl Fitter {
    pub fn new(terms: Vec<Quantity>, grain: Grain) -> Fitter {
        Fitter {
            choice_bits: literal_bits(terms.len()),
            terms,
            grain,
        }
    }

    /// The same, with only its own value, the action's arguments and what `is_wanted`.
    pub fn narrowed(&self, is_wanted: impl Fn(&Quantity) -> bool) -> Fitter {
        let is_kept = |term: &&Quantity| {
            **term == self.terms[0] || matches!(term, Quantity::Real(_)) || is_wanted(term)
        };
        Fitter {
            terms: self.terms.iter().filter(is_kept).cloned().collect(),
            ..*self
        }
    }

    pub fn term_bits(&self, cases: usize) -> f64 {
        self.choice_bits + probability_bits(cases)
    }

    /// The formula for all of `cases`, and then for those that are left as the wildest are set aside.
    pub fn formulas(&self, cases: &[Case], clamp: Clamp) -> Vec<Formula> {
        let (mut formulas, mut tame) = (Vec::new(), cases.to_vec());
        while let Some(formula) = self.formula(&tame, clamp) {
            let count = tame.len();
            let reach = (WILD * formula.sd).max(formula.grain);
            let is_wild =
                |case: &Case| (clamp.apply(formula.mean(case)) - case.after()).abs() > reach;
            tame.retain(|case| !is_wild(case));
            formulas.push(formula);
            if tame.len() == count || formulas.len() > MOST_TRIMMINGS {
                break;
            }
        }
        formulas
    }

    /// `None` if no case shows the unclamped function.
    fn formula(&self, cases: &[Case], clamp: Clamp) -> Option<Formula> {
        let (fitter, cases) = self.screened(&unclamped(cases, clamp), cases);
        let open = unclamped(&cases, clamp);
        if open.is_empty() {
            return None;
        }
        let mut regression = fitter.regress(&open, |case| (case.after(), 0.0));
        if let Some(exact) = fitter.exact(&regression, &open, clamp) {
            return Some(exact);
        }
        if open.len() < cases.len() {
            regression = fitter.unclamp(regression, &cases, clamp);
        }
        Some(fitter.noisy(&regression, &cases, clamp))
    }

    /// The terms that seem to matter in `open`, and those of `cases` in which they are all known.
    fn screened<'a>(&self, open: &[Case], cases: &[Case<'a>]) -> (Fitter, Vec<Case<'a>>) {
        let chosen = self.regress(open, |case| (case.after(), 0.0)).slopes;
        let is_chosen =
            |term: &Quantity| chosen.iter().any(|slope| self.terms[slope.term] == *term);
        let mut fitter = self.narrowed(is_chosen);
        fitter
            .terms
            .retain(|term| is_chosen(term) || cases.iter().all(|case| !case.read(term).is_nan()));
        let is_whole = |case: &&Case| fitter.terms.iter().all(|term| !case.read(term).is_nan());
        let cases = cases.iter().filter(is_whole).copied().collect();
        (fitter, cases)
    }

    /// Regresses the new value, or the change if that is cheaper. `response` gives a case's new
    /// value and the variance that is in doubt about it. An unknown term stands at its mean.
    fn regress(&self, cases: &[Case], response: impl Fn(&Case) -> (f64, f64)) -> Regression {
        let means: Vec<f64> = self
            .terms
            .iter()
            .map(|term| mean(cases.iter().map(|case| case.read(term))))
            .collect();
        let (mut levels, mut changes) = (
            Moments::new(self.terms.len()),
            Moments::new(self.terms.len()),
        );
        let mut row = means.clone();
        for case in cases {
            for ((cell, term), &mean) in row.iter_mut().zip(&self.terms).zip(&means) {
                *cell = Some(case.read(term))
                    .filter(|value| !value.is_nan())
                    .unwrap_or(mean);
            }
            let (after, doubt) = response(case);
            for (moments, value) in [(&mut levels, after), (&mut changes, after - case.before())] {
                moments.add(row.iter().copied().chain([value]));
                moments.add_doubt(doubt);
            }
        }
        let fit =
            |moments: Moments| moments.fit(self.term_bits(cases.len()), 0.1 * self.grain.dust);
        let (level, mut change) = (fit(levels), fit(changes));
        if level.bits < change.bits - 1e-6 {
            return level;
        }
        match change.slopes.first_mut().filter(|slope| slope.term == 0) {
            Some(own) => own.value += 1.0,
            None => change.slopes.insert(
                0,
                Slope {
                    term: 0,
                    value: 1.0,
                    std_error: 0.0,
                },
            ),
        }
        change
    }

    /// Maximum likelihood for values that the clamp hides, by expectation and maximisation.
    fn unclamp(&self, mut regression: Regression, cases: &[Case], clamp: Clamp) -> Regression {
        for _ in 0..MOST_ROUNDS {
            let formula = self.unrounded(&regression, clamp);
            regression = self.regress(cases, |case| match case.after() {
                after if clamp.is_inside(after) => (after, 0.0),
                bound => beyond(
                    formula.mean(case),
                    formula.sd,
                    bound,
                    if bound == clamp.low { -1.0 } else { 1.0 },
                ),
            });
            let moved = (regression.sd - formula.sd).abs()
                + (regression.intercept - formula.intercept).abs();
            if moved < 1e-4 * regression.sd {
                break;
            }
        }
        regression
    }

    fn unrounded(&self, regression: &Regression, clamp: Clamp) -> Formula {
        Formula {
            intercept: regression.intercept,
            terms: regression
                .slopes
                .iter()
                .map(|slope| (self.terms[slope.term].clone(), slope.value))
                .collect(),
            sd: regression.sd.max(self.grain.dust),
            clamp,
            grain: self.grain.unit,
        }
    }

    /// The fit with each number moved, by up to `errors` standard errors, to one with fewer digits.
    fn rounded(
        &self,
        regression: &Regression,
        cases: &[Case],
        clamp: Clamp,
        errors: f64,
    ) -> Formula {
        let round = |value: f64, error: f64| roundest(value - error, value + error);
        let mut formula = self.unrounded(regression, clamp);
        for ((term, value), slope) in formula.terms.iter_mut().zip(&regression.slopes) {
            *value = round(
                slope.value,
                errors * slope.std_error + 1e-10 * slope.value.abs(),
            );
            formula.intercept +=
                (slope.value - *value) * mean(cases.iter().map(|case| case.read(term)));
        }
        let error = errors * regression.sd / (cases.len() as f64).sqrt();
        formula.intercept = round(formula.intercept, error + 0.1 * self.grain.dust);
        formula.terms.retain(|&(_, slope)| slope != 0.0);
        formula
    }

    /// The formula with no noise, if only the rounding of decimals keeps it from the cases.
    fn exact(&self, regression: &Regression, cases: &[Case], clamp: Clamp) -> Option<Formula> {
        let rounded = |errors| {
            let formula = self.rounded(regression, cases, clamp, errors);
            let is_recorded = |term: &Quantity| !matches!(term, Quantity::Real(_));
            let leverage: f64 = formula
                .terms
                .iter()
                .filter(|(term, _)| is_recorded(term))
                .map(|(_, slope)| slope.abs())
                .sum();
            let rounding = if self.grain.unit < 1.0 {
                0.5 * self.grain.unit * (1.0 + leverage)
            } else {
                0.0
            };
            Formula {
                sd: 0.0,
                grain: rounding + self.grain.dust,
                ..formula
            }
        };
        let fits = |formula: &Formula| {
            cases
                .iter()
                .all(|case| formula.probability(case) == Some(1.0))
        };
        // Steps that are no larger than the last digit are not made by rounding.
        let largest_step = cases
            .iter()
            .map(|case| (case.after() - case.before()).abs())
            .fold(0.0, f64::max);
        let is_plausible =
            regression.sd <= self.grain.dust || largest_step > 10.0 * self.grain.unit;
        [3.0, 0.01]
            .into_iter()
            .filter(|_| is_plausible)
            .map(rounded)
            .find(fits)
    }

    fn noisy(&self, regression: &Regression, cases: &[Case], clamp: Clamp) -> Formula {
        let mut formula = self.rounded(regression, cases, clamp, 0.25);
        let error = 0.25 * formula.sd / (2.0 * cases.len() as f64).sqrt();
        formula.sd = roundest(formula.sd - error, formula.sd + error);
        // An offset that noise alone could have made is not worth writing.
        if formula.intercept.abs() < 2.5 * formula.sd / (cases.len() as f64).sqrt() {
            formula.intercept = 0.0;
        }
        formula
    }
}

fn unclamped<'a>(cases: &[Case<'a>], clamp: Clamp) -> Vec<Case<'a>> {
    cases
        .iter()
        .copied()
        .filter(|case| clamp.is_inside(case.after()))
        .collect()
}

/// The mean of the known values, or 0.
fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values
        .filter(|value| !value.is_nan())
        .fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    if count == 0.0 { 0.0 } else { sum / count }
}

/// The mean and variance of a Gaussian, given that it lies past `bound` in the direction `outward`.
fn beyond(mean: f64, sd: f64, bound: f64, outward: f64) -> (f64, f64) {
    let depth = outward * (mean - bound) / sd;
    if depth < -30.0 {
        return (bound, 0.0);
    }
    let hazard = normal_density(depth) / normal_below(depth);
    (
        mean + outward * sd * hazard,
        sd * sd * (1.0 - hazard * (hazard + depth)).max(0.0),
    )
}
