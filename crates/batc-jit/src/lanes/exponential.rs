//! Exponentials, logarithms and powers. The coefficients are Chebyshev fits.

use std::f64::consts::{LN_2, LOG2_E};

use super::builder::{Lanes, ROUNDER};
use super::{Binary, Fusion, LaneOp, Special};
use crate::frame::Fallback;

/// e^r, for r within ln(2) / 2 of 0.
const EXP: [f64; 12] = [
    1.0,
    1.0,
    0.5000000000000001,
    0.16666666666666669,
    0.041666666666624136,
    0.008333333333330063,
    0.001388888891720967,
    0.00019841269863050506,
    2.4801521302241082e-5,
    2.7557268464831627e-6,
    2.7620085455018414e-7,
    2.510038319586702e-8,
];
/// (2 atanh(s) - 2 s) / s^3 in powers of s squared, for s up to 1/5.
const ATANH: [f64; 8] = [
    0.6666666666666666,
    0.400000000000078,
    0.2857142856733919,
    0.22222223037807243,
    0.18181738454723026,
    0.15388834677801916,
    0.13210360485132613,
    0.13604015707124126,
];
/// The leading bits of ln 2, whose product with any exponent is exact.
const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0xfff);
const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + 2.3190468138462996e-17;

pub fn exp(x: Lanes<'_>) -> Lanes<'_> {
    // Past these the result is 0 or infinite. In this order the operands let NaN through.
    let clamped = x.constant(710.0).min(x.constant(-746.0).max(x));
    exp_of_sum(clamped, None)
}

/// e^(high + low), for a `high` of at most 1000 in size and a tiny `low`.
pub fn exp_of_sum<'b>(high: Lanes<'b>, low: Option<Lanes<'b>>) -> Lanes<'b> {
    let doublings = high.mul_add(LOG2_E, ROUNDER) - ROUNDER;
    let rest = high
        .minus_product(doublings, LN_2_HIGH)
        .minus_product(doublings, LN_2_LOW);
    let rest = low.map_or(rest, |low| rest + low);
    scale(rest.polynomial(&EXP), doublings)
}

/// `x * 2^doublings`.
fn scale<'b>(x: Lanes<'b>, doublings: Lanes<'b>) -> Lanes<'b> {
    const BIASED: f64 = ROUNDER + 1023.0;
    if x.has_specials() {
        return x.with(LaneOp::Special(Special::Scale), doublings);
    }
    // Two factors, because the whole power may lie outside the range of a double.
    let half = doublings.mul_add(0.5, BIASED);
    let other_half = doublings - (half - BIASED) + BIASED;
    x * half.shift_left(52) * other_half.shift_left(52)
}

/// A number as `(1 + excess) * 2^exponent`, with the first factor between 3/4 and 3/2.
///
/// Where the logarithm is not finite, either the exponent is that logarithm or the excess is NaN.
struct Split<'b> {
    excess: Lanes<'b>,
    exponent: Lanes<'b>,
}

impl<'b> Split<'b> {
    fn new(x: Lanes<'b>) -> Self {
        if !x.has_specials() {
            return Self::from_bits(x);
        }
        let exponent_of = |x: Lanes<'b>| x.unary(LaneOp::Special(Special::Exponent));
        let mantissa = x.unary(LaneOp::Special(Special::Mantissa));
        Self {
            exponent: exponent_of(x) - exponent_of(mantissa),
            excess: mantissa - 1.0,
        }
    }

    fn from_bits(x: Lanes<'b>) -> Self {
        const TWO_TO_52: f64 = (1u64 << 52) as f64;
        let is_tiny = x.below(f64::MIN_POSITIVE);
        let normal = is_tiny.select(x * TWO_TO_52, x);
        let bias = is_tiny.select(TWO_TO_52 + 1023.0 + 52.0, TWO_TO_52 + 1023.0);
        // This carries into the exponent where the mantissa is at least 3/2.
        let carried = normal.binary(Binary::AddBits, f64::from_bits(1 << 51));
        let exponent = (carried.unary(LaneOp::ShiftRight(52)) | TWO_TO_52) - bias;
        let mantissa = (carried & f64::from_bits((1 << 52) - 1)).binary(Binary::AddBits, 0.75);
        let limit = x
            .equals(0.0)
            .select(f64::NEG_INFINITY, x.below(0.0).select(f64::NAN, x));
        let is_ordinary = x.above(0.0) & x.below(f64::INFINITY);
        Self {
            exponent: is_ordinary.select(exponent, limit),
            excess: mantissa - 1.0,
        }
    }

    /// The s for which 1 + excess is (1 + s) / (1 - s), so that its logarithm is 2 atanh(s).
    fn ratio(&self) -> Lanes<'b> {
        self.excess / (self.excess + 2.0)
    }

    fn log(&self) -> Lanes<'b> {
        let (f, s) = (self.excess, self.ratio());
        let square = s * s;
        // 2 s is f - s f, and in this form the rounding of s touches only the smaller term.
        let near_one = f.minus_product(s, f.minus_product(square, square.polynomial(&ATANH)));
        self.exponent.mul_add(LN_2, near_one)
    }

    /// The logarithm as a sum of a high and a low part, good to about 58 bits.
    fn long_log(&self) -> [Lanes<'b>; 2] {
        let (f, s) = (self.excess, self.ratio());
        let (twice, square) = (s + s, s * s);
        // The residual of the division, times the slope of the logarithm in it.
        let correction = (f - twice).minus_product(s, f) * (1.0 - s + square);
        let tail = (s * square).mul_add(square.polynomial(&ATANH), correction);
        let whole = self.exponent * LN_2_HIGH;
        let [high, lost] = ordered_sum(whole, twice);
        ordered_sum(high, self.exponent.mul_add(LN_2_LOW, tail) + lost)
    }
}

/// The rounded sum and what the rounding lost. `large` is 0, or the larger in size.
fn ordered_sum<'b>(large: Lanes<'b>, small: Lanes<'b>) -> [Lanes<'b>; 2] {
    let sum = large + small;
    [sum, small - (sum - large)]
}

pub fn log(x: Lanes<'_>) -> Lanes<'_> {
    Split::new(x).log()
}

pub fn log1p(x: Lanes<'_>) -> Lanes<'_> {
    let Split { excess, exponent } = Split::new(x + 1.0);
    Split {
        excess: exponent.equals(0.0).select(x, excess),
        exponent,
    }
    .log()
}

/// `constant` is the exponent's value, if that is known.
pub fn power<'b>(base: Lanes<'b>, exponent: Lanes<'b>, constant: Option<f64>) -> Lanes<'b> {
    match constant {
        Some(0.5) => base
            .equals(f64::NEG_INFINITY)
            .select(f64::INFINITY, base.sqrt() + 0.0),
        Some(n @ 1.0..=8.0) if n.fract() == 0.0 => whole_power(base, n as u32),
        Some(n @ -8.0..=-1.0) if n.fract() == 0.0 => 1.0 / whole_power(base, -n as u32),
        _ => any_power(base, exponent),
    }
}

fn whole_power(base: Lanes<'_>, n: u32) -> Lanes<'_> {
    (0..n.ilog2()).rev().fold(base, |power, bit| {
        if n >> bit & 1 == 1 {
            power * power * base
        } else {
            power * power
        }
    })
}

fn any_power<'b>(base: Lanes<'b>, exponent: Lanes<'b>) -> Lanes<'b> {
    let [log, log_low] = Split::new(base).long_log();
    let high = exponent * log;
    let low = exponent.mul_add(log_low, exponent.fused(Fusion::Subtract, log, high));
    let value = exp_of_sum(high, Some(low));
    let value = exponent.equals(1.0).select(base, value);
    // Powers of short numbers, such as 10^3, may be exact, and then they have to be.
    let may_be_exact = (base | exponent).lacks_bits((1 << 26) - 1);
    let is_hard = may_be_exact | !high.abs().below(1000.0);
    // A clamped quantity is often 0, which should not take the slow path.
    let is_zero = base.lacks_bits(u64::MAX) & exponent.above(0.0);
    is_zero
        .select(0.0, value)
        .patch(is_hard & !is_zero, Fallback::Expt, [base, exponent])
}
