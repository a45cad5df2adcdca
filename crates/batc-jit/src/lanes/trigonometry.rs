//! Functions of angles and triangles. The coefficients are Chebyshev fits.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2, FRAC_PI_4, PI, SQRT_2, TAU};

use super::builder::{Lanes, Mask, ROUNDER};
use super::{Binary, Fusion, Rounding};
use crate::frame::Fallback;

/// (sin r - r) / r^3 in powers of r squared, for r up to pi / 4.
const SINE: [f64; 6] = [
    -0.16666666666666666,
    0.008333333333330941,
    -0.00019841269836748352,
    2.755731609725143e-6,
    -2.5051130740503045e-8,
    1.5918049742485297e-10,
];
/// cos r, likewise.
const COSINE: [f64; 8] = [
    1.0,
    -0.5,
    0.041666666666666664,
    -0.0013888888888887393,
    2.4801587298759292e-5,
    -2.755731726841358e-7,
    2.0876145577441954e-9,
    -1.1382582658234034e-11,
];
/// (atan t - t) / t^3 in powers of t squared, for t up to tan(pi / 8).
const ARCTANGENT: [f64; 10] = [
    -0.3333333333333325,
    0.19999999999898374,
    -0.14285714266090668,
    0.11111109636147994,
    -0.09090852544683327,
    0.07691054932692105,
    -0.06649611311063386,
    0.057363175465234076,
    -0.04483286455106864,
    0.02274986785722275,
];
const QUARTER_TURN: [f64; 3] = [FRAC_PI_2, 6.123233995736766e-17, -1.4973849048591698e-33];
/// Beyond this, an angle is reduced the slow way.
const LARGEST_ANGLE: f64 = (1u64 << 40) as f64;

/// Below this, a size may have lost digits to underflow.
const TINY: f64 = 1e-290;

/// An angle as some quarter turns and a small rest.
struct Reduced<'b> {
    /// The number of quarter turns is in the low bits.
    quarters: Lanes<'b>,
    sine: Lanes<'b>,
    cosine: Lanes<'b>,
}

impl<'b> Reduced<'b> {
    fn new(angle: Lanes<'b>) -> Self {
        let angle = angle.patch(
            angle.abs().above(LARGEST_ANGLE),
            Fallback::SmallAngle,
            [angle; 2],
        );
        let quarters = angle.mul_add(FRAC_2_PI, ROUNDER);
        let count = quarters - ROUNDER;
        let rest = QUARTER_TURN
            .iter()
            .fold(angle, |rest, &part| rest.minus_product(count, part));
        let square = rest * rest;
        let sine = square.polynomial(&SINE).mul_add(square * rest, rest);
        Self {
            quarters,
            sine,
            cosine: square.polynomial(&COSINE),
        }
    }
}

pub fn sin(angle: Lanes<'_>) -> Lanes<'_> {
    let Reduced {
        quarters,
        sine,
        cosine,
    } = Reduced::new(angle);
    quarters
        .lacks_bits(1)
        .select(sine, cosine)
        .flip_sign(quarters.shift_left(62))
}

pub fn cos(angle: Lanes<'_>) -> Lanes<'_> {
    let Reduced {
        quarters,
        sine,
        cosine,
    } = Reduced::new(angle);
    quarters
        .lacks_bits(1)
        .select(cosine, sine)
        .flip_sign((quarters + 1.0).shift_left(62))
}

pub fn atan2<'b>(y: Lanes<'b>, x: Lanes<'b>) -> Lanes<'b> {
    use Binary::{Add, Sub};
    let (across, up) = (x.abs(), y.abs());
    // With the operands in opposite orders, a NaN in either reaches the quotient.
    let (short, long) = (across.min(up), up.max(across));
    // Past an eighth of a half turn, measure from the diagonal.
    let near_diagonal = short.above(long * (SQRT_2 - 1.0));
    let rise = near_diagonal.apply(Sub, [short, long], short);
    let run = near_diagonal.apply(Add, [long, short], long);
    let slope = rise / run;
    let square = slope * slope;
    let angle = square
        .polynomial(&ARCTANGENT)
        .mul_add(square * slope, slope);
    let angle = near_diagonal.apply(Add, [angle, x.constant(FRAC_PI_4)], angle);
    let angle = up
        .above(across)
        .apply(Sub, [x.constant(FRAC_PI_2), angle], angle);
    let angle = x.below(0.0).apply(Sub, [x.constant(PI), angle], angle);

    angle
        .flip_sign(y)
        .patch(is_extreme(run), Fallback::Atan2, [y, x])
}

/// sqrt(1 - x^2).
pub fn other_leg(x: Lanes<'_>) -> Lanes<'_> {
    ((1.0 - x) * (1.0 + x)).sqrt()
}

pub fn hypot<'b>(a: Lanes<'b>, b: Lanes<'b>) -> Lanes<'b> {
    let squares = a * a + b * b;
    let is_off_origin = !(a | b).equals(0.0);
    squares
        .sqrt()
        .patch(is_extreme(squares) & is_off_origin, Fallback::Hypot, [a, b])
}

/// Whether a size is NaN, infinite or tiny.
fn is_extreme(size: Lanes<'_>) -> Mask<'_> {
    // The product with 0 turns infinity into NaN, so one comparison checks both ends.
    !size.mul_add(0.0, size).above(TINY)
}

pub fn wrap(angle: Lanes<'_>) -> Lanes<'_> {
    // One correction makes the product with the reciprocal equal to the rounded quotient.
    let estimate = angle * TAU.recip();
    let turns = estimate.minus_product(estimate.fused(Fusion::Subtract, TAU, angle), TAU.recip());
    angle - turns.round(Rounding::Nearest) * TAU
}
