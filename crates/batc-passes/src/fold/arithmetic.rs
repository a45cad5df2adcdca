//! Arithmetic that either builds expressions or computes numbers, so that each formula of a
//! filter is written once.

use batc_theory::{Arena, Expr, Function};
use fearless_simd::{f64x8, prelude::*};

/// A sum this much smaller than one of its terms is what rounding left of zero.
pub const CANCELLED: f64 = 1e-11;

/// Unlike the arena's own constructors, these take `0 * x` and `x - x` to be zero, which is how
/// known zeros come to cost nothing. A step's checks have already caught any NaN.
pub trait Arithmetic {
    type Number: Copy + PartialEq;
    const ZERO: Self::Number;
    const ONE: Self::Number;

    fn number(&mut self, value: f64) -> Self::Number;

    /// Its value, if that does not wait for run time.
    fn known(&self, number: Self::Number) -> Option<f64>;

    fn apply(&mut self, function: Function, operands: &[Self::Number]) -> Self::Number;

    #[inline(always)]
    fn is_zero(&self, number: Self::Number) -> bool {
        self.known(number) == Some(0.0)
    }

    #[inline(always)]
    fn plus(&mut self, a: Self::Number, b: Self::Number) -> Self::Number {
        self.apply(Function::Add, &[a, b])
    }

    #[inline(always)]
    fn minus(&mut self, a: Self::Number, b: Self::Number) -> Self::Number {
        match () {
            _ if a == b => Self::ZERO,
            _ if self.is_zero(a) => self.apply(Function::Neg, &[b]),
            _ => self.apply(Function::Sub, &[a, b]),
        }
    }

    #[inline(always)]
    fn times(&mut self, a: Self::Number, b: Self::Number) -> Self::Number {
        if self.is_zero(a) || self.is_zero(b) {
            return Self::ZERO;
        }
        self.apply(Function::Mul, &[a, b])
    }

    #[inline(always)]
    fn scaled(&mut self, factor: f64, number: Self::Number) -> Self::Number {
        let factor = self.number(factor);
        self.times(factor, number)
    }

    #[inline(always)]
    fn over(&mut self, a: Self::Number, b: Self::Number) -> Self::Number {
        if self.is_zero(a) {
            return Self::ZERO;
        }
        self.apply(Function::Div, &[a, b])
    }

    #[inline(always)]
    fn choose(&mut self, test: Self::Number, yes: Self::Number, no: Self::Number) -> Self::Number {
        self.apply(Function::If, &[test, yes, no])
    }

    #[inline(always)]
    fn exceeds(&mut self, number: Self::Number, bound: f64) -> Self::Number {
        let bound = self.number(bound);
        self.apply(Function::Less, &[bound, number])
    }

    /// The greatest of their sizes.
    #[inline(always)]
    fn largest(&mut self, numbers: impl IntoIterator<Item = Self::Number>) -> Self::Number {
        numbers.into_iter().fold(Self::ZERO, |largest, number| {
            let size = self.apply(Function::Abs, &[number]);
            match () {
                _ if self.is_zero(size) => largest,
                _ if self.is_zero(largest) => size,
                _ => self.apply(Function::Max, &[largest, size]),
            }
        })
    }

    /// `a + b`, or exactly zero where they cancel to rounding. A crumb left there would be
    /// magnified by a vague variance, or divided by at an exact sensor.
    #[inline(always)]
    fn plus_or_zero(&mut self, a: Self::Number, b: Self::Number) -> Self::Number {
        let sum = self.plus(a, b);
        if self.is_zero(a) || self.is_zero(b) {
            return sum;
        }
        let size = self.apply(Function::Abs, &[a]);
        let (left, crumb) = (
            self.apply(Function::Abs, &[sum]),
            self.scaled(CANCELLED, size),
        );
        let has_cancelled = self.apply(Function::Less, &[left, crumb]);
        self.choose(has_cancelled, Self::ZERO, sum)
    }

    #[inline(always)]
    fn dot(&mut self, a: &[Self::Number], b: &[Self::Number]) -> Self::Number {
        a.iter().zip(b).fold(Self::ZERO, |sum, (&a, &b)| {
            let product = self.times(a, b);
            self.plus(sum, product)
        })
    }

    /// Adds `factor` times `other` to `row`.
    #[inline(always)]
    fn add_multiple(
        &mut self,
        row: &mut [Self::Number],
        factor: Self::Number,
        other: &[Self::Number],
    ) {
        for (entry, &other) in row.iter_mut().zip(other) {
            let product = self.times(factor, other);
            *entry = self.plus(*entry, product);
        }
    }

    /// As [`Self::add_multiple`], by [`Self::plus_or_zero`].
    #[inline(always)]
    fn combine(&mut self, row: &mut [Self::Number], factor: Self::Number, other: &[Self::Number]) {
        for (entry, &other) in row.iter_mut().zip(other) {
            let product = self.times(factor, other);
            *entry = self.plus_or_zero(*entry, product);
        }
    }
}

impl Arithmetic for Arena {
    type Number = Expr;
    const ZERO: Expr = Expr::ZERO;
    const ONE: Expr = Expr::ONE;

    fn number(&mut self, value: f64) -> Expr {
        self.real(value)
    }

    fn known(&self, number: Expr) -> Option<f64> {
        self.constant(number)
    }

    fn apply(&mut self, function: Function, operands: &[Expr]) -> Expr {
        let result = self.call(function, operands);
        // Negative zero has a handle of its own, which no pattern would recognise.
        let is_real = function.sort() == Some(batc_theory::Sort::Real);
        if is_real && self.is_zero(result) {
            Expr::ZERO
        } else {
            result
        }
    }
}

/// Plain numbers, in loops that the compiler makes wide.
pub struct Doubles<S>(pub S);

/// How many partial sums a dot product keeps. It is fixed, so that no machine rounds otherwise.
pub const LANES: usize = 8;

impl<S: Simd> Arithmetic for Doubles<S> {
    type Number = f64;
    const ZERO: f64 = 0.0;
    const ONE: f64 = 1.0;

    #[inline(always)]
    fn number(&mut self, value: f64) -> f64 {
        value
    }

    #[inline(always)]
    fn known(&self, number: f64) -> Option<f64> {
        Some(number)
    }

    #[inline(always)]
    fn apply(&mut self, function: Function, operands: &[f64]) -> f64 {
        function.apply(operands)
    }

    #[inline(always)]
    fn times(&mut self, a: f64, b: f64) -> f64 {
        a * b
    }

    #[inline(always)]
    fn plus_or_zero(&mut self, a: f64, b: f64) -> f64 {
        if (a + b).abs() < CANCELLED * a.abs() {
            0.0
        } else {
            a + b
        }
    }

    #[inline(always)]
    fn dot(&mut self, a: &[f64], b: &[f64]) -> f64 {
        let length = a.len().min(b.len());
        let (a, a_rest) = a[..length].as_chunks::<LANES>();
        let (b, b_rest) = b[..length].as_chunks::<LANES>();
        let rest = a_rest
            .iter()
            .zip(b_rest)
            .fold(0.0, |sum, (a, b)| sum + a * b);
        if a.is_empty() {
            return rest;
        }
        let mut sums = f64x8::splat(self.0, 0.0);
        for (a, b) in a.iter().zip(b) {
            sums += f64x8::load_array_ref(self.0, a) * f64x8::load_array_ref(self.0, b);
        }
        sums.reduce_sum() + rest
    }
}
