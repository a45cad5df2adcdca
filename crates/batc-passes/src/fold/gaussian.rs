//! One step of a Kalman filter on a covariance factored as L D L'.
//!
//! Each variable is its mean plus multiples of independent innovations. A reading is Bierman's
//! update, and new variables are made triangular again by weighted Gram-Schmidt. Neither
//! subtracts variances, so vague priors, exact sensors and singular covariances keep their digits.

use std::f64::consts::TAU;

use batc_theory::Function;

use super::arithmetic::Arithmetic;
use super::triangular::triangular;

/// The variance of a flat variable, 2^400: the limit is reached to the last digit, and products
/// do not overflow.
pub const FLAT: f64 = f64::from_bits((1023 + 400) << 52);
/// A variance above this, 2^200, has not been pinned down.
pub const STILL_FLAT: f64 = f64::from_bits((1023 + 200) << 52);
/// A flat innovation whose share of every variance has shrunk below this, 2^300, is restored.
const FADING: f64 = f64::from_bits((1023 + 300) << 52);
/// A smaller multiple of a flat innovation than this, 2^-250, is only a covariance over [`FLAT`].
const CRUMB: f64 = f64::from_bits((1023 - 250) << 52);
/// How far an exact reading may be from a known value, relative to the terms of their difference.
const AGREEMENT: f64 = 1e-9;

/// An offset, plus a linear combination, plus independent noise.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Row<N> {
    pub offset: N,
    /// What the first coefficient multiplies. Those before and after the list are zero.
    pub start: usize,
    pub coefficients: Vec<N>,
    pub variance: N,
}

/// What a step does to a Gaussian block. Variables are numbered through `before`, then `draws`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Model<N> {
    /// Over the innovations of earlier variables.
    pub before: Vec<Row<N>>,
    /// Over earlier variables.
    pub draws: Vec<Row<N>>,
    /// Each was seen to be zero.
    pub readings: Vec<Row<N>>,
    /// The variables afterwards, with no noise of their own.
    pub outputs: Vec<Row<N>>,
    pub pinning: Pinning,
}

/// What a reading weighs when it pins down a flat variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pinning {
    /// No variable is flat.
    Never,
    /// Nothing, since it would be the same in every world.
    Free,
    /// Its integral over the flat variable.
    Integrated,
}

/// The part of a step that does not depend on means or on the values read.
#[derive(Clone, Debug)]
pub struct Spread<N> {
    pub gains: Vec<Gain<N>>,
    /// The outputs over their own innovations. The offsets are zero.
    pub after: Vec<Row<N>>,
}

#[derive(Clone, Debug)]
pub struct Gain<N> {
    /// How far each variable's mean moves for a unit of surprise.
    pub shifts: Vec<N>,
    pub log_peak: N,
    pub half_precision: N,
    /// False where the reading was certain beforehand.
    pub is_uncertain: N,
}

/// The variables as combinations of independent innovations, row by row.
struct Factor<N> {
    rows: Vec<Vec<N>>,
    variances: Vec<N>,
}

impl<N: Copy> Row<N> {
    /// A row from positions and coefficients, in any order.
    pub fn new(offset: N, terms: &[(usize, N)], variance: N, zero: N) -> Self {
        let positions = || terms.iter().map(|term| term.0);
        let start = positions().min().unwrap_or(0);
        let mut coefficients = vec![zero; positions().max().map_or(0, |last| last + 1 - start)];
        for &(position, coefficient) in terms {
            coefficients[position - start] = coefficient;
        }
        Self {
            offset,
            start,
            coefficients,
            variance,
        }
    }

    pub fn terms(&self) -> impl Iterator<Item = (usize, N)> {
        (self.start..).zip(self.coefficients.iter().copied())
    }

    #[inline(always)]
    pub fn at<A: Arithmetic<Number = N>>(&self, math: &mut A, values: &[N]) -> N {
        let combination = math.dot(&self.coefficients, &values[self.start..]);
        math.plus(combination, self.offset)
    }
}

impl<N: Copy + PartialEq> Model<N> {
    #[inline(always)]
    pub fn spread<A: Arithmetic<Number = N>>(&self, math: &mut A) -> Spread<N> {
        let mut factor = self.joint(math);
        let mut gains = Vec::new();
        for reading in &self.readings {
            gains.push(factor.read(math, reading, self.pinning));
        }
        let mut rows = Vec::new();
        for output in &self.outputs {
            rows.push(factor.combination(math, output));
        }
        if self.pinning != Pinning::Never {
            let is_whole = self.outputs.len() >= self.before.len();
            factor.keep_flat(math, &mut rows, is_whole);
        }
        let after = triangular(math, rows, &factor.variances);
        Spread { gains, after }
    }

    /// Whether `form` explains more than [`STILL_FLAT`] of the variance of some variable.
    pub fn moves_with_flat<A: Arithmetic<Number = N>>(&self, math: &mut A, form: &Row<N>) -> N {
        let factor = self.joint(math);
        let loadings = factor.combination(math, form);
        let pairs = loadings.iter().zip(&factor.variances);
        let weighted: Vec<N> = pairs.map(|(&a, &b)| math.times(a, b)).collect();
        let covariances: Vec<N> = factor
            .rows
            .iter()
            .map(|it| math.dot(it, &weighted))
            .collect();
        let (variance, largest) = (math.dot(&loadings, &weighted), math.largest(covariances));
        let (bound, square) = (
            math.scaled(STILL_FLAT, variance),
            math.times(largest, largest),
        );
        math.apply(Function::Less, &[bound, square])
    }

    /// Gives the outputs' means to `means`, and each reading's log density to `log_weights`.
    #[inline(always)]
    pub fn locate<A: Arithmetic<Number = N>>(
        &self,
        math: &mut A,
        spread: &Spread<N>,
        means: &mut Vec<N>,
        log_weights: &mut Vec<N>,
    ) {
        self.expect_variables(math, means);
        for (reading, gain) in self.readings.iter().zip(&spread.gains) {
            let expected = reading.at(math, means);
            log_weights.push(gain.log_density(math, reading, means, expected));
            let surprise = math.apply(Function::Neg, &[expected]);
            math.add_multiple(means, surprise, &gain.shifts);
        }
        let count = means.len();
        for output in &self.outputs {
            let mean = output.at(math, &means[..count]);
            means.push(mean);
        }
        means.drain(..count);
    }

    /// Sets `means` to those of the variables, before any reading.
    #[inline(always)]
    pub fn expect_variables<A: Arithmetic<Number = N>>(&self, math: &mut A, means: &mut Vec<N>) {
        means.clear();
        means.extend(self.before.iter().map(|row| row.offset));
        for draw in &self.draws {
            let mean = draw.at(math, means);
            means.push(mean);
        }
    }

    #[inline(always)]
    fn joint<A: Arithmetic<Number = N>>(&self, math: &mut A) -> Factor<N> {
        let all = || self.before.iter().chain(&self.draws);
        let mut factor = Factor {
            rows: Vec::new(),
            variances: all().map(|it| it.variance).collect(),
        };
        for (index, row) in all().enumerate() {
            let mut loadings = vec![A::ZERO; factor.variances.len()];
            if index < self.before.len() {
                loadings[row.start..][..row.coefficients.len()].copy_from_slice(&row.coefficients);
            } else {
                loadings = factor.combination(math, row);
            }
            if !math.is_zero(row.variance) {
                loadings[index] = A::ONE;
            }
            factor.rows.push(loadings);
        }
        factor
    }
}

impl<N: Copy + PartialEq> Factor<N> {
    #[inline(always)]
    fn combination<A: Arithmetic<Number = N>>(&self, math: &mut A, row: &Row<N>) -> Vec<N> {
        let mut loadings = vec![A::ZERO; self.variances.len()];
        for (variable, coefficient) in row.terms() {
            if !math.is_zero(coefficient) {
                math.combine(
                    &mut loadings[..=variable],
                    coefficient,
                    &self.rows[variable],
                );
            }
        }
        loadings
    }

    /// A multiple of a flat variable is flat. Where `outputs` have left little of a flat innovation,
    /// this scales it up again. `is_whole` says that they drop no variable.
    #[inline(always)]
    fn keep_flat<A: Arithmetic<Number = N>>(
        &self,
        math: &mut A,
        outputs: &mut [Vec<N>],
        is_whole: bool,
    ) {
        for (source, &variance) in self.variances.iter().enumerate() {
            let is_kept = |row: &Vec<N>| math.known(row[source]).is_some_and(|it| it.abs() >= 1.0);
            let is_finite = math.known(variance).is_some_and(|it| it <= STILL_FLAT);
            if is_whole && (is_finite || outputs.iter().any(is_kept)) {
                continue;
            }
            let before = math.largest(self.rows.iter().map(|row| row[source]));
            let after = math.largest(outputs.iter().map(|row| row[source]));
            let [had, has] = [before, after].map(|loading| {
                let covariance = math.times(loading, variance);
                math.times(covariance, loading)
            });
            let (was_flat, is_ample) = (math.exceeds(had, STILL_FLAT), math.exceeds(has, FADING));
            let (crumb, growth) = (math.scaled(CRUMB, before), math.over(before, after));
            let is_loaded = math.apply(Function::Less, &[crumb, after]);
            let stays_flat = math.apply(Function::And, &[was_flat, is_loaded]);
            let growth = math.choose(is_ample, A::ONE, growth);
            let growth = math.choose(stays_flat, growth, A::ONE);
            for row in outputs.iter_mut() {
                row[source] = math.times(row[source], growth);
            }
        }
    }

    /// Takes the innovations from last to first, which keeps the rows triangular.
    #[inline(always)]
    fn read<A: Arithmetic<Number = N>>(
        &mut self,
        math: &mut A,
        reading: &Row<N>,
        pinning: Pinning,
    ) -> Gain<N> {
        let loadings = self.combination(math, reading);
        let is_noisy = math.known(reading.variance).is_some_and(|it| it > 0.0);
        let share = |math: &mut A, part: N, whole: N, otherwise: N| {
            if is_noisy {
                // Shares of one whole then need one division. An exact sensor needs exact shares.
                let reciprocal = math.over(A::ONE, whole);
                return math.times(part, reciprocal);
            }
            let (quotient, is_positive) = (math.over(part, whole), math.exceeds(whole, 0.0));
            math.choose(is_positive, quotient, otherwise)
        };
        let mut variance = reading.variance;
        let mut covariances = vec![A::ZERO; self.rows.len()];
        for (source, &loading) in loadings.iter().enumerate().rev() {
            if math.is_zero(loading) {
                continue;
            }
            let covariance = math.times(self.variances[source], loading);
            let against = math.minus(A::ZERO, loading);
            let pull = share(math, against, variance, A::ZERO);
            for (row, total) in self.rows[source..]
                .iter_mut()
                .zip(&mut covariances[source..])
            {
                let (explained, own) = (
                    math.times(pull, *total),
                    math.times(row[source], covariance),
                );
                row[source] = math.plus_or_zero(row[source], explained);
                *total = math.plus(*total, own);
            }
            let added = math.times(covariance, loading);
            let widened = math.plus(variance, added);
            let kept = share(math, variance, widened, A::ONE);
            self.variances[source] = math.times(self.variances[source], kept);
            variance = widened;
        }
        for covariance in &mut covariances {
            *covariance = share(math, *covariance, variance, A::ZERO);
        }
        let mut half = math.number(0.5);
        if pinning != Pinning::Never {
            let pins = math.exceeds(variance, STILL_FLAT);
            half = math.choose(pins, A::ZERO, half);
        }
        let is_uncertain = if is_noisy {
            A::ONE
        } else {
            math.exceeds(variance, 0.0)
        };
        let log_peak = log_peak(math, variance, pinning);
        Gain {
            shifts: covariances,
            log_peak: math.choose(is_uncertain, log_peak, A::ZERO),
            half_precision: share(math, half, variance, A::ZERO),
            is_uncertain,
        }
    }
}

#[inline(always)]
fn log_peak<A: Arithmetic>(math: &mut A, variance: A::Number, pinning: Pinning) -> A::Number {
    let area = math.scaled(TAU, variance);
    let log = math.apply(Function::Log, &[area]);
    let peak = math.scaled(-0.5, log);
    let pinned = match pinning {
        Pinning::Never => return peak,
        Pinning::Free => A::ZERO,
        Pinning::Integrated => {
            let flat_width = math.number(log_flat_width());
            math.plus(peak, flat_width)
        }
    };
    let pins = math.exceeds(variance, STILL_FLAT);
    math.choose(pins, pinned, peak)
}

/// Minus the log density of a flat variable.
pub fn log_flat_width() -> f64 {
    0.5 * (TAU * FLAT).ln()
}

impl<N: Copy + PartialEq> Gain<N> {
    #[inline(always)]
    fn log_density<A: Arithmetic<Number = N>>(
        &self,
        math: &mut A,
        reading: &Row<N>,
        means: &[N],
        miss: N,
    ) -> N {
        let weighted = math.times(miss, self.half_precision);
        let penalty = math.times(miss, weighted);
        let spread = math.minus(self.log_peak, penalty);
        if math.known(self.is_uncertain) == Some(1.0) {
            return spread;
        }
        let mut size = math.apply(Function::Abs, &[reading.offset]);
        for (variable, coefficient) in reading.terms() {
            let term = math.times(coefficient, means[variable]);
            let term = math.apply(Function::Abs, &[term]);
            size = math.plus(size, term);
        }
        let (distance, slack) = (
            math.apply(Function::Abs, &[miss]),
            math.scaled(AGREEMENT, size),
        );
        let (agrees, never) = (
            math.apply(Function::AtMost, &[distance, slack]),
            math.number(f64::NEG_INFINITY),
        );
        let point = math.choose(agrees, A::ZERO, never);
        math.choose(self.is_uncertain, spread, point)
    }
}
