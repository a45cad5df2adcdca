//! Weighted means and variances.

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*};

use super::{WeightSums, Weights};

/// The moments of values `x` under the weights `w = exp(log weight - top)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moments {
    /// The sum of `w`. Where it is 0, the mean and the variances are NaN.
    pub weight: f64,
    /// The sum of `w^2`.
    pub weight_squares: f64,
    pub top: f64,
    pub mean: f64,
    /// The sum of `w (x - mean)^2`, over the sum of `w`.
    pub variance: f64,
    /// The sum of `w^2 (x - mean)^2`.
    pub squared_weight_variance: f64,
}

/// Without `SQUARED`, the sum under the squared weights is what it would be if the weights had
/// nothing to do with the values, which saves a third of the work.
pub fn moments<const SQUARED: bool>(
    level: Level,
    weights: Option<&Weights>,
    values: &[f64],
) -> Moments {
    let count = values.len() as f64;
    let equal = WeightSums {
        top: 0.0,
        sum: count,
        sum_squares: count,
    };
    let totals = weights.map_or(equal, |weights| weights.sums);
    let weights = weights.map(|weights| &weights.values[..values.len()]);
    let about = |pivot: f64| {
        let mut sums =
            dispatch!(level, simd => sum_about::<_, SQUARED, false>(simd, pivot, weights, values));
        if !sums[0].square.is_finite() {
            sums = dispatch!(level, simd => sum_about::<_, SQUARED, true>(simd, pivot, weights, values));
        }
        let shift = sums[0].deviation / totals.sum;
        let variance = sums[0].squares_about(shift, totals.sum) / totals.sum;
        Moments {
            weight: totals.sum,
            weight_squares: totals.sum_squares,
            top: totals.top,
            mean: pivot + shift,
            variance,
            squared_weight_variance: match SQUARED {
                true => sums[1].squares_about(shift, totals.sum_squares),
                false => variance * totals.sum_squares,
            },
        }
    };
    // Deviations from a typical value keep their digits, and are 0 if all values are equal.
    let typical = weights.map_or(Some(0), |weights| weights.iter().position(|&w| w > 0.01));
    let pivot = typical.and_then(|sample| values.get(sample).copied());
    let pivot = pivot.filter(|pivot| pivot.is_finite()).unwrap_or(0.0);
    let first = about(pivot);
    let was_far = (first.mean - pivot).powi(2) > 30.0 * first.variance;
    if was_far { about(first.mean) } else { first }
}

/// The weighted sums of the deviation from a pivot, and of its square.
#[derive(Clone, Copy)]
struct Sums<T> {
    deviation: T,
    square: T,
}

impl Sums<f64> {
    /// The sum of squares about a point that is `shift` past the pivot.
    fn squares_about(self, shift: f64, weight: f64) -> f64 {
        let squares = self.square - shift * (2.0 * self.deviation - shift * weight);
        if squares < 0.0 { 0.0 } else { squares }
    }
}

/// The sums under the weights, and under their squares. Samples of no weight are passed over only
/// with `CARE`, which matters where they are not finite.
#[inline(always)]
fn sum_about<S: Simd, const SQUARED: bool, const CARE: bool>(
    simd: S,
    pivot: f64,
    weights: Option<&[f32]>,
    values: &[f64],
) -> [Sums<f64>; 2] {
    const ONES: [f32; 16] = [1.0; 16];
    let zero = f64x8::splat(simd, 0.0);
    let none = Sums {
        deviation: zero,
        square: zero,
    };
    let mut halves = [[none; 2]; 2];
    let (groups, rest) = values.as_chunks();
    let weight_groups = weights.map_or(&[][..], |weights| weights.as_chunks().0);
    for (index, values) in groups.iter().enumerate() {
        let weights = weight_groups.get(index).unwrap_or(&ONES);
        add_group::<S, SQUARED, CARE>(simd, &mut halves, pivot, weights, values);
    }
    if !rest.is_empty() {
        let (mut last_weights, mut last_values) = ([0.0; 16], [pivot; 16]);
        let rest_weights = weights.map_or(&ONES[..], |weights| &weights[16 * groups.len()..]);
        last_weights[..rest.len()].copy_from_slice(&rest_weights[..rest.len()]);
        last_values[..rest.len()].copy_from_slice(rest);
        add_group::<S, SQUARED, CARE>(simd, &mut halves, pivot, &last_weights, &last_values);
    }
    side_by_side!(k < 2 => Sums {
        deviation: (halves[0][k].deviation + halves[1][k].deviation).reduce_sum(),
        square: (halves[0][k].square + halves[1][k].square).reduce_sum(),
    })
}

/// Each half of a group has sums of its own, so that neither waits for the other.
#[inline(always)]
fn add_group<S: Simd, const SQUARED: bool, const CARE: bool>(
    simd: S,
    halves: &mut [[Sums<f64x8<S>>; 2]; 2],
    pivot: f64,
    weights: &[f32; 16],
    values: &[f64; 16],
) {
    let zero = f64x8::splat(simd, 0.0);
    let weights: [f64x8<S>; 2] = f32x16::load_array_ref(simd, weights).widen().into();
    for half in 0..2 {
        let ([plain, squared], weight) = (&mut halves[half], weights[half]);
        let mut deviation = f64x8::from_slice(simd, &values[8 * half..][..8]) - pivot;
        if CARE {
            deviation = weight.simd_eq(zero).select(zero, deviation);
        }
        let weighted = weight * deviation;
        plain.square = weighted.mul_add(deviation, plain.square);
        plain.deviation += weighted;
        if SQUARED {
            squared.deviation = weighted.mul_add(weight, squared.deviation);
            squared.square = weighted.mul_add(weighted, squared.square);
        }
    }
}

/// Over the places that both have.
pub fn squared_distance(level: Level, a: &[f64], b: &[f64]) -> f64 {
    let length = a.len().min(b.len());
    let (a, a_rest) = a[..length].as_chunks::<16>();
    let (b, b_rest) = b[..length].as_chunks::<16>();
    let whole = dispatch!(level, simd => {
        let mut sums = [f64x8::splat(simd, 0.0); 2];
        for (a, b) in a.iter().zip(b) {
            sums = side_by_side!(k < 2 => {
                let gap = f64x8::from_slice(simd, &a[8 * k..][..8]) - f64x8::from_slice(simd, &b[8 * k..][..8]);
                gap.mul_add(gap, sums[k])
            });
        }
        (sums[0] + sums[1]).reduce_sum()
    });
    let rest = a_rest.iter().zip(b_rest).map(|(a, b)| (a - b).powi(2));
    whole + rest.sum::<f64>()
}
