//! Weighted means and variances.

use fearless_simd::{Level, dispatch, f32x16, f64x8, prelude::*};

use super::Weights;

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

pub fn moments(level: Level, weights: Option<&Weights>, values: &[f64]) -> Moments {
    let top = weights.map_or(0.0, |weights| weights.sums.top);
    let weights = weights.map(|weights| &weights.values[..values.len()]);
    let about = |pivot: f64| {
        let [plain, squared] = dispatch!(level, simd => sum_about(simd, pivot, weights, values));
        let shift = plain.deviation / plain.weight;
        Moments {
            weight: plain.weight,
            weight_squares: squared.weight,
            top,
            mean: pivot + shift,
            variance: plain.squares_about(shift) / plain.weight,
            squared_weight_variance: squared.squares_about(shift),
        }
    };
    // Deviations from a typical value keep their digits, and are 0 if all values are equal.
    let typical = weights.map_or(Some(0), |weights| weights.iter().position(|&w| w > 0.01));
    let pivot = typical.and_then(|sample| values.get(sample).copied());
    let pivot = pivot.filter(|pivot| pivot.is_finite()).unwrap_or(0.0);
    let first = about(pivot);
    let was_far = (first.mean - pivot).powi(2) > 1e3 * first.variance;
    if was_far { about(first.mean) } else { first }
}

/// The weighted sums of 1, of the deviation from a pivot, and of its square.
#[derive(Clone, Copy)]
struct Sums<T> {
    weight: T,
    deviation: T,
    square: T,
}

impl Sums<f64> {
    /// The sum of squares about a point that is `shift` past the pivot.
    fn squares_about(self, shift: f64) -> f64 {
        let squares = self.square - shift * (2.0 * self.deviation - shift * self.weight);
        if squares < 0.0 { 0.0 } else { squares }
    }
}

impl<S: Simd> Sums<f64x8<S>> {
    #[inline(always)]
    fn add(&mut self, weights: [f64x8<S>; 2], deviations: [f64x8<S>; 2]) {
        let weighted = [weights[0] * deviations[0], weights[1] * deviations[1]];
        self.weight += weights[0] + weights[1];
        self.deviation += weighted[0] + weighted[1];
        self.square += weighted[0].mul_add(deviations[0], weighted[1] * deviations[1]);
    }

    #[inline(always)]
    fn total(self) -> Sums<f64> {
        Sums {
            weight: self.weight.reduce_sum(),
            deviation: self.deviation.reduce_sum(),
            square: self.square.reduce_sum(),
        }
    }
}

/// The sums under the weights, and under their squares.
#[inline(always)]
fn sum_about<S: Simd>(
    simd: S,
    pivot: f64,
    weights: Option<&[f32]>,
    values: &[f64],
) -> [Sums<f64>; 2] {
    const ONES: [f32; 16] = [1.0; 16];
    let zero = f64x8::splat(simd, 0.0);
    let mut sums = [Sums {
        weight: zero,
        deviation: zero,
        square: zero,
    }; 2];
    let (groups, rest) = values.as_chunks();
    let weight_groups = weights.map_or(&[][..], |weights| weights.as_chunks().0);
    for (index, values) in groups.iter().enumerate() {
        add_group(
            simd,
            &mut sums,
            pivot,
            weight_groups.get(index).unwrap_or(&ONES),
            values,
        );
    }
    let (mut last_weights, mut last_values) = ([0.0; 16], [0.0; 16]);
    let rest_weights = weights.map_or(&ONES[..], |weights| &weights[16 * groups.len()..]);
    last_weights[..rest.len()].copy_from_slice(&rest_weights[..rest.len()]);
    last_values[..rest.len()].copy_from_slice(rest);
    add_group(simd, &mut sums, pivot, &last_weights, &last_values);
    [sums[0].total(), sums[1].total()]
}

#[inline(always)]
fn add_group<S: Simd>(
    simd: S,
    sums: &mut [Sums<f64x8<S>>; 2],
    pivot: f64,
    weights: &[f32; 16],
    values: &[f64; 16],
) {
    let zero = f64x8::splat(simd, 0.0);
    let weights: [f64x8<S>; 2] = f32x16::load_array_ref(simd, weights).widen().into();
    let deviations = side_by_side!(k < 2 => {
        let deviation = f64x8::from_slice(simd, &values[8 * k..][..8]) - pivot;
        weights[k].simd_eq(zero).select(zero, deviation)
    });
    sums[0].add(weights, deviations);
    sums[1].add(side_by_side!(k < 2 => weights[k] * weights[k]), deviations);
}
