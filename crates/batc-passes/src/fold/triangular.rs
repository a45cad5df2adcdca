//! Weighted Gram-Schmidt, which keeps a factored covariance triangular without subtracting variances.

use super::arithmetic::Arithmetic;
use super::gaussian::Row;

/// Rewrites `rows`, over innovations with these variances, as each row's own innovation plus
/// multiples of those of the rows before it.
#[inline(always)]
pub fn triangular<A: Arithmetic>(
    math: &mut A,
    mut rows: Vec<Vec<A::Number>>,
    variances: &[A::Number],
) -> Vec<Row<A::Number>> {
    let blank = |count| Row {
        offset: A::ZERO,
        start: 0,
        coefficients: vec![A::ZERO; count],
        variance: A::ZERO,
    };
    let mut result: Vec<_> = (0..rows.len()).map(blank).collect();
    let mut weighted = vec![A::ZERO; variances.len()];
    for index in 0..rows.len() {
        let (done, later) = rows.split_at_mut(index + 1);
        for ((product, &loading), &variance) in weighted.iter_mut().zip(&done[index]).zip(variances)
        {
            *product = math.times(loading, variance);
        }
        let Some(first) = weighted.iter().position(|&it| !math.is_zero(it)) else {
            continue;
        };
        let end = weighted
            .iter()
            .rposition(|&it| !math.is_zero(it))
            .unwrap_or(first)
            + 1;
        let (pivot, weighted) = (&done[index][first..end], &weighted[first..end]);
        let variance = math.dot(pivot, weighted);
        result[index].variance = variance;
        let is_one_innovation = pivot.len() == 1 && math.known(pivot[0]).is_some();
        for (row, outcome) in later.iter_mut().zip(&mut result[index + 1..]) {
            let row = &mut row[first..end];
            outcome.coefficients[index] = if is_one_innovation {
                math.over(std::mem::replace(&mut row[0], A::ZERO), pivot[0])
            } else {
                remove_projection(math, row, pivot, weighted, variance)
            };
        }
    }
    result
}

/// Takes from `row` the multiple of `pivot` that leaves them independent, and returns it.
#[inline(always)]
fn remove_projection<A: Arithmetic>(
    math: &mut A,
    row: &mut [A::Number],
    pivot: &[A::Number],
    weighted: &[A::Number],
    variance: A::Number,
) -> A::Number {
    if row == pivot {
        row.fill(A::ZERO);
        return A::ONE;
    }
    let covariance = math.dot(row, weighted);
    let (quotient, is_positive) = (math.over(covariance, variance), math.exceeds(variance, 0.0));
    let multiple = math.choose(is_positive, quotient, A::ZERO);
    let against = math.minus(A::ZERO, multiple);
    math.combine(row, against, pivot);
    multiple
}
