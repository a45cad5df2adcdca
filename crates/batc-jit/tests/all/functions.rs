//! The error bounds that docs/numerics.md states, over each function's whole range.

use std::f64::consts::{FRAC_PI_2, PI};

use batc_jit::Width;
use batc_theory::Function::{self, *};
use batc_theory::{Arena, Builder};
use rand::prelude::*;

use crate::support::{column, filled, same, store};

const EDGES: &[f64] = &[
    0.0,
    5e-324,
    1e-310,
    f64::MIN_POSITIVE,
    1e-200,
    1e-17,
    0.25,
    0.5,
    0.75,
    1.0,
    1.5,
    2.0,
    3.0,
    8.0,
    10.0,
    FRAC_PI_2,
    PI,
    3.0 * PI,
    37.5,
    709.7,
    709.8,
    745.1,
    745.2,
    1e9,
    1.1e12,
    1e22,
    1e200,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

fn edges() -> Vec<f64> {
    let neighbours = EDGES
        .iter()
        .flat_map(|&edge| [edge, edge.next_up(), edge.next_down()]);
    neighbours.flat_map(|value| [value, -value]).collect()
}

/// Numbers of every size, and many in the ranges where functions change their formulas.
fn spread(seed: u64) -> Vec<f64> {
    let mut rng = StdRng::seed_from_u64(seed);
    let draw = |_| match rng.random_range(0..8) {
        0 => f64::from_bits(rng.random()),
        1 => rng.random(),
        2 => rng.random_range(-2.0..2.0),
        3 => rng.random_range(-40.0..40.0),
        4 => rng.random_range(-760.0..760.0),
        5 => rng.random_range(-50.0..50.0f64).exp2(),
        6 => f64::from(rng.random_range(-40..40)),
        _ => f64::from(rng.random::<i32>() >> rng.random_range(0..30)) * FRAC_PI_2,
    };
    (0..100_000).map(draw).collect()
}

fn ulp(value: f64) -> f64 {
    value.abs() - value.abs().next_down()
}

/// `allowed` gives the greatest error from the operands and the reference's value.
fn assert_within(function: Function, allowed: impl Fn([f64; 2], f64) -> f64) {
    let (mut xs, mut ys) = (spread(1), spread(2));
    for x in edges() {
        xs.extend(edges().iter().map(|_| x));
        ys.extend(edges());
    }
    for width in Width::available() {
        let mut arena = Arena::default();
        let operands = [0, 1].map(|index| column(&mut arena, index));
        let value = arena.call(function, &operands[..function.arity()]);
        let mut memory = filled(width, &[&xs, &ys]);
        store(width, &mut arena, &[value], &mut memory);
        for ((&x, &y), &found) in xs.iter().zip(&ys).zip(memory.column(0)) {
            let expected = function.apply(&[x, y][..function.arity()]);
            let is_near =
                expected.is_finite() && (found - expected).abs() <= allowed([x, y], expected);
            assert!(
                same(found, expected) || is_near,
                "{width}: {function:?}({x:e}, {y:e}) is {found:e} for {expected:e}"
            );
        }
    }
}

fn assert_ulps(function: Function, ulps: f64) {
    assert_within(function, |_, expected| ulps * ulp(expected));
}

#[test]
fn exact_functions() {
    for function in [
        Add, Sub, Mul, Div, Neg, Min, Max, Abs, Sqrt, Floor, Ceiling, Round, Modulo, Wrap,
    ] {
        assert_ulps(function, 0.0);
    }
}

#[test]
fn exponentials_and_logarithms() {
    assert_ulps(Exp, 1.0);
    assert_ulps(Log, 2.0);
    assert_ulps(Log1p, 3.0);
}

#[test]
fn sines_and_cosines() {
    for function in [Sin, Cos] {
        assert_within(function, |[x, _], expected| {
            if x.abs() < 1e12 {
                2.0 * ulp(expected)
            } else {
                5e-16
            }
        });
    }
    assert_within(Tan, |[x, _], expected| {
        if x.abs() < 1e12 {
            4.0 * ulp(expected)
        } else {
            8e-16 * (1.0 + expected * expected)
        }
    });
}

#[test]
fn inverse_angles_and_lengths() {
    for function in [Asin, Acos, Atan, Atan2] {
        assert_ulps(function, 4.0);
    }
    assert_ulps(Hypot, 1.0);
}

#[test]
fn powers() {
    assert_within(Expt, |[x, y], expected| {
        let are_whole = x.fract() == 0.0 && y.fract() == 0.0;
        let is_exact =
            are_whole && expected.fract() == 0.0 && (1.0..9e15).contains(&expected.abs());
        if is_exact {
            0.0
        } else {
            (2.0 + (y * x.ln()).abs() / 8.0) * ulp(expected)
        }
    });
}

#[test]
fn constant_powers() {
    let bases = [spread(3), edges()].concat();
    for (width, power) in
        Width::available().flat_map(|it| [0.5, 3.0, 4.0, 7.0, -1.0, -2.0].map(|n| (it, n)))
    {
        let mut arena = Arena::default();
        let operands = [column(&mut arena, 0), arena.real(power)];
        let value = arena.call(Expt, &operands);
        let mut memory = filled(width, &[&bases]);
        store(width, &mut arena, &[value], &mut memory);
        for (&base, &found) in bases.iter().zip(memory.column(0)) {
            let expected = base.powf(power);
            let is_exact = base.fract() == 0.0
                && power > 0.0
                && expected.abs() < 9e15
                && expected.fract() == 0.0;
            let allowed = if is_exact {
                0.0
            } else {
                (8.0 * ulp(expected)).max(f64::MIN_POSITIVE)
            };
            assert!(
                same(found, expected) || (found - expected).abs() <= allowed,
                "{base:e}^{power} is {found:e}"
            );
        }
    }
}

#[test]
fn logarithms_of_exponentials() {
    let inputs = [spread(4), edges()].concat();
    for width in Width::available() {
        for power in [1, 2] {
            let mut arena = Arena::default();
            let x = column(&mut arena, 0);
            let builder = Builder::new(&mut arena);
            let spread = builder.term(x).exp().binary(Expt, f64::from(power));
            let value = (spread * 6.0).ln().expr;
            let mut memory = filled(width, &[&inputs]);
            store(width, &mut arena, &[value], &mut memory);
            for (x, &found) in inputs.iter().zip(memory.column(0)) {
                let product = x.exp().powi(power) * 6.0;
                // A subnormal product has few digits, on either side.
                let allowed = 1e-15
                    + 2.0 * ulp(product.ln())
                    + 12.0 * ulp(product) / product * f64::from(product < 1e-300);
                assert!(
                    same(found, product.ln()) || (found - product.ln()).abs() <= allowed,
                    "{found:e} at {x:e}"
                );
            }
        }
    }
}

#[test]
fn special_functions() {
    assert_within(LogGamma, |_, expected| 2e-14 + 4.0 * ulp(expected));
    assert_within(NormalQuantile, |_, expected| 8.0 * ulp(expected));
    // The reference rounds x / sqrt 2, which costs it about x^2 ulps in the tail.
    assert_within(NormalCdf, |[x, _], expected| {
        (8.0 + 2.0 * (x * x).min(1600.0)) * ulp(expected)
    });
}
