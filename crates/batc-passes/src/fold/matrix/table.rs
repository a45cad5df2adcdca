//! A constant table of probabilities, applied to a vector that is held as logarithms.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2};

use batc_theory::Expr;

use super::{Kind, Matrix, Operation, Ports};
use crate::fold::emit::Emitter;

/// Adding this rounds a double to a whole number, which is left in its low bits.
const ROUNDER: f64 = 1.5 * (1u64 << 52) as f64;
/// The leading bits of ln 2, whose multiples are exact, and the rest.
const LN_2_HIGH: f64 = 0.693_147_180_369_123_8;
const LN_2_LOW: f64 = 1.908_214_929_270_587_7e-10;

/// 1 / k!, from k = 13 down to 0.
const EXPONENTIAL_SERIES: [f64; 14] = {
    let (mut series, mut k) = ([1.0; 14], 1);
    while k < 14 {
        series[13 - k] = series[14 - k] / k as f64;
        k += 1;
    }
    series
};
/// How many rows are summed side by side, in registers.
const BAND: usize = 16;

#[derive(Clone, Debug)]
pub struct Table {
    /// Each band of rows, column by column. The last is padded with zeros.
    bands: Vec<Vec<[f64; BAND]>>,
    row_count: usize,
}

impl Table {
    fn new(rows: &[Vec<f64>]) -> Self {
        let band = |rows: &[Vec<f64>]| {
            let column =
                |column| std::array::from_fn(|row| rows.get(row).map_or(0.0, |it| it[column]));
            (0..rows[0].len()).map(column).collect()
        };
        Self {
            bands: rows.chunks(BAND).map(band).collect(),
            row_count: rows.len(),
        }
    }

    #[inline(always)]
    pub fn apply(&self, logs: &mut [f64], results: &mut Vec<f64>) {
        let top = greatest(logs);
        for log in logs.iter_mut() {
            *log = exponential(*log - top);
        }
        results.clear();
        for band in &self.bands {
            let mut sums = [0.0; BAND];
            for (column, &size) in band.iter().zip(logs.iter()) {
                for row in 0..BAND {
                    sums[row] += column[row] * size;
                }
            }
            results.extend_from_slice(&sums);
        }
        for result in results.iter_mut() {
            *result = logarithm(*result) + top;
        }
        results.truncate(self.row_count);
    }
}

/// It is finite even if all of `logs` are minus infinity.
#[inline(always)]
fn greatest(logs: &[f64]) -> f64 {
    let larger = |a: f64, b: f64| if b > a { b } else { a };
    let (chunks, rest) = logs.as_chunks::<8>();
    let mut tops = [f64::MIN; 8];
    for chunk in chunks {
        for lane in 0..8 {
            tops[lane] = larger(tops[lane], chunk[lane]);
        }
    }
    tops.into_iter()
        .chain(rest.iter().copied())
        .fold(f64::MIN, larger)
}

/// For `x` at most 0, without a call or a branch so that loops over it are wide. Results below
/// the normal doubles are 0.
#[inline(always)]
fn exponential(x: f64) -> f64 {
    let rounded = x * LOG2_E + ROUNDER;
    let power = rounded - ROUNDER;
    let rest = x - power * LN_2_HIGH - power * LN_2_LOW;
    let mut series = 0.0;
    for coefficient in &EXPONENTIAL_SERIES {
        series = series * rest + coefficient;
    }
    let scale = f64::from_bits(rounded.to_bits().wrapping_add(1023) << 52);
    if x < -708.0 { 0.0 } else { series * scale }
}

/// For `x` that is not negative, in the manner of [`exponential`].
#[inline(always)]
fn logarithm(x: f64) -> f64 {
    let biased = (x * SQRT_2).to_bits() >> 52;
    let mantissa = x * f64::from_bits(2046u64.wrapping_sub(biased) << 52);
    let power = f64::from_bits(ROUNDER.to_bits() + biased) - (ROUNDER + 1023.0);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let mut series = 0.0;
    for order in (0..11).rev() {
        series = series * (ratio * ratio) + 2.0 / f64::from(2 * order + 1);
    }
    if x < f64::MIN_POSITIVE {
        f64::NEG_INFINITY
    } else {
        power * LN_2 + ratio * series
    }
}

impl Emitter<'_> {
    /// The logarithms of the product of `rows` and the vector with these logarithms.
    pub fn log_product(&mut self, rows: Vec<Vec<f64>>, logs: &[Expr]) -> Vec<Expr> {
        let inputs = logs.iter().map(|&it| self.operand(it)).collect();
        let outputs: Vec<Expr> = rows.iter().map(|_| self.scratch()).collect();
        self.matrices.push(Matrix {
            ports: Ports {
                inputs,
                outputs: outputs.clone(),
                ..Ports::default()
            },
            operation: Operation(Kind::Table(Table::new(&rows))),
        });
        outputs
    }
}

#[cfg(test)]
mod tests {
    use super::{exponential, logarithm};

    #[test]
    fn wide_functions_match_the_library() {
        for x in (0..70_000).map(|it| f64::from(it) * -0.0101) {
            assert!((exponential(x) / x.exp() - 1.0).abs() < 1e-15, "{x}");
            let y = 1000.0 * x.exp();
            assert!(
                (logarithm(y) - y.ln()).abs() <= 1e-15 * y.ln().abs().max(0.5),
                "{y}"
            );
        }
        assert_eq!(exponential(f64::NEG_INFINITY), 0.0);
        assert_eq!(logarithm(0.0), f64::NEG_INFINITY);
        assert!(exponential(f64::NAN).is_nan() && logarithm(f64::NAN).is_nan());
    }
}
