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

/// The moments of `N` columns of one length, in one pass over the weights.
///
/// Without `SQUARED`, the sum under the squared weights is what it would be if the weights had
/// nothing to do with the values, which saves a third of the work.
#[inline]
pub fn moments<const SQUARED: bool, const N: usize>(
    level: Level,
    weights: Option<&Weights>,
    columns: [&[f64]; N],
) -> [Moments; N] {
    let count = columns[0].len();
    let equal = WeightSums {
        top: 0.0,
        sum: count as f64,
        sum_squares: count as f64,
    };
    let samples = Samples {
        totals: weights.map_or(equal, |weights| weights.sums),
        weights: weights.map(|weights| &weights.values[..count]),
    };
    let (pivots, mut all) = dispatch!(level, simd => {
        let (typical, mut pivots) = (samples.typical(simd), [0.0; N]);
        for (pivot, values) in pivots.iter_mut().zip(columns) {
            // Deviations from a typical value keep their digits, and are 0 if all are equal.
            *pivot = values.get(typical).copied().filter(|it| it.is_finite()).unwrap_or(0.0);
        }
        (pivots, samples.about::<_, SQUARED, false, N>(simd, pivots, columns))
    });
    for ((moments, pivot), values) in all.iter_mut().zip(pivots).zip(columns) {
        if !moments.variance.is_finite() {
            *moments = samples.about_with_care::<SQUARED>(level, pivot, values);
        }
        if (moments.mean - pivot).powi(2) > 30.0 * moments.variance {
            *moments = samples.about_with_care::<SQUARED>(level, moments.mean, values);
        }
    }
    all
}

#[derive(Clone, Copy)]
struct Samples<'w> {
    /// All are 1 if there are none.
    weights: Option<&'w [f32]>,
    totals: WeightSums,
}

impl Samples<'_> {
    /// The first whose weight is not slight, or else one past the last.
    #[inline(always)]
    fn typical<S: Simd>(self, simd: S) -> usize {
        const SLIGHT: f32 = 0.01;
        let Some(weights) = self.weights else {
            return 0;
        };
        // Looking at them one by one would cost a mispredicted branch.
        if let Some(first) = weights.first_chunk() {
            let found = f32x16::load_array_ref(simd, first)
                .simd_gt(SLIGHT)
                .to_bitmask();
            if found != 0 {
                return found.trailing_zeros() as usize;
            }
        }
        let found = weights.iter().position(|&it| it > SLIGHT);
        found.unwrap_or(weights.len())
    }

    #[cold]
    fn about_with_care<const SQUARED: bool>(
        self,
        level: Level,
        pivot: f64,
        values: &[f64],
    ) -> Moments {
        dispatch!(level, simd => self.about::<_, SQUARED, true, 1>(simd, [pivot], [values])[0])
    }

    /// Samples of no weight are passed over only with `CARE`, which matters where they are not
    /// finite.
    #[inline(always)]
    fn about<S: Simd, const SQUARED: bool, const CARE: bool, const N: usize>(
        self,
        simd: S,
        pivots: [f64; N],
        columns: [&[f64]; N],
    ) -> [Moments; N] {
        const ONES: [f32; 16] = [1.0; 16];
        let mut running = side_by_side!(k < N => Running::new(simd, pivots[k]));
        let (count, rest) = (columns[0].len() / 16, columns[0].len() % 16);
        let groups = side_by_side!(k < N => &columns[k].as_chunks().0[..count]);
        let weight_groups = self
            .weights
            .map_or(&[][..], |weights| weights.as_chunks().0);
        for index in 0..count {
            let weights = weight_groups.get(index).unwrap_or(&ONES);
            let weights = f32x16::load_array_ref(simd, weights).widen().into();
            for (running, groups) in running.iter_mut().zip(groups) {
                running.add::<SQUARED, CARE>(simd, weights, &groups[index]);
            }
        }
        if rest > 0 {
            let mut weights = [0.0; 16];
            let given = self
                .weights
                .map_or(&ONES[..], |weights| &weights[16 * count..]);
            weights[..rest].copy_from_slice(&given[..rest]);
            let weights = f32x16::load_array_ref(simd, &weights).widen().into();
            for (running, column) in running.iter_mut().zip(columns) {
                let mut values = [running.pivot; 16];
                values[..rest].copy_from_slice(&column[16 * count..]);
                running.add::<SQUARED, CARE>(simd, weights, &values);
            }
        }
        side_by_side!(k < N => running[k].finish::<SQUARED>(self.totals))
    }
}

/// The weighted sums of the deviation from a pivot, and of its square.
#[derive(Clone, Copy)]
struct Sums<T> {
    deviation: T,
    square: T,
}

impl Sums<f64> {
    /// The sum of squares about a point that is `shift` past the pivot.
    #[inline(always)]
    fn squares_about(self, shift: f64, weight: f64) -> f64 {
        let squares = self.square - shift * (2.0 * self.deviation - shift * weight);
        if squares < 0.0 { 0.0 } else { squares }
    }
}

/// One column's sums so far.
#[derive(Clone, Copy)]
struct Running<S: Simd> {
    pivot: f64,
    /// For each half of a group, the sums under the weights and under their squares.
    halves: [[Sums<f64x8<S>>; 2]; 2],
}

impl<S: Simd> Running<S> {
    #[inline(always)]
    fn new(simd: S, pivot: f64) -> Self {
        let zero = f64x8::splat(simd, 0.0);
        let none = Sums {
            deviation: zero,
            square: zero,
        };
        Self {
            pivot,
            halves: [[none; 2]; 2],
        }
    }

    #[inline(always)]
    fn add<const SQUARED: bool, const CARE: bool>(
        &mut self,
        simd: S,
        weights: [f64x8<S>; 2],
        values: &[f64; 16],
    ) {
        let zero = f64x8::splat(simd, 0.0);
        for half in 0..2 {
            // With sums of its own, neither half waits for the other. Narrow registers are too
            // few for that, and keep busy anyway.
            let own = if S::f64s::LEN == 8 { half } else { 0 };
            let ([plain, squared], weight) = (&mut self.halves[own], weights[half]);
            let mut deviation = f64x8::from_slice(simd, &values[8 * half..][..8]) - self.pivot;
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

    #[inline(always)]
    fn finish<const SQUARED: bool>(self, totals: WeightSums) -> Moments {
        let [first, second] = self.halves;
        let [plain, squared] = side_by_side!(k < 2 => Sums {
            deviation: (first[k].deviation + second[k].deviation).reduce_sum(),
            square: (first[k].square + second[k].square).reduce_sum(),
        });
        let shift = plain.deviation / totals.sum;
        let variance = plain.squares_about(shift, totals.sum) / totals.sum;
        Moments {
            weight: totals.sum,
            weight_squares: totals.sum_squares,
            top: totals.top,
            mean: self.pivot + shift,
            variance,
            squared_weight_variance: match SQUARED {
                true => squared.squares_about(shift, totals.sum_squares),
                false => variance * totals.sum_squares,
            },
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
