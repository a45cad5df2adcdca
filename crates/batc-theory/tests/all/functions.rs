//! Each row of the table of functions is true of the function's values.

use batc_theory::{Arena, Builder, Function, Support};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

const LANDMARKS: [f64; 9] = [-1e9, -7.0, -1.0, 0.0, 0.5, 1.0, 2.0, 3.0, 1e9];

fn interval(random: &mut StdRng) -> Support {
    let mut end = || match random.random_bool(0.5) {
        true => *LANDMARKS.choose(random).unwrap(),
        false => random.random_range(-4.0..4.0),
    };
    let ends = [end(), end()];
    match random.random_range(0..8) {
        0 | 1 => Support::point(ends[0]),
        2 => Support::new(ends[0], f64::INFINITY),
        3 => Support::new(f64::NEG_INFINITY, ends[0]),
        _ => Support::hull(ends),
    }
}

fn number_in(interval: Support, random: &mut StdRng) -> f64 {
    let wanted = match random.random_bool(0.3) {
        true => *LANDMARKS.choose(random).unwrap(),
        false => random.random_range(-8.0..8.0),
    };
    wanted.clamp(interval.low, interval.high)
}

#[test]
fn values_lie_in_the_image_and_are_numbers_where_defined() {
    let random = &mut StdRng::seed_from_u64(0);
    for &function in Function::ALL
        .iter()
        .filter(|&&it| it != Function::GammaTail)
    {
        for _ in 0..2000 {
            let ranges: Vec<Support> = (0..function.arity()).map(|_| interval(random)).collect();
            let operands: Vec<f64> = ranges.iter().map(|&it| number_in(it, random)).collect();
            let (value, image) = (function.apply(&operands), function.image(&ranges));
            let context = format!("{function:?} {operands:?} in {ranges:?}: {value}, {image:?}");
            assert!(!image.excludes(value), "{context}");
            assert!(
                !value.is_nan() || !function.is_defined_on(&ranges),
                "{context}"
            );
        }
    }
}

#[test]
fn inverses_undo_their_functions_with_the_right_slope() {
    let mut arena = Arena::default();
    let (builder, mut count) = (Builder::new(&mut arena), 0);
    for &function in Function::ALL.iter().filter(|it| it.arity() <= 2) {
        for side in 0..function.arity() {
            let at = |operand: f64| {
                let mut operands = vec![2.5; function.arity()];
                operands[side] = operand;
                function.apply(&operands)
            };
            let Some(undone) = function.undo(side, builder.real(at(0.3)), builder.real(2.5)) else {
                continue;
            };
            let slope = (at(0.3 + 1e-6) - at(0.3 - 1e-6)) / 2e-6;
            assert!(
                (undone.operand.constant().unwrap() - 0.3).abs() < 1e-12,
                "{function:?}"
            );
            assert!((undone.derivative.constant().unwrap() * slope.abs() - 1.0).abs() < 1e-8);
            assert!(function.rises().is_none_or(|it| it == (slope > 0.0)));
            count += 1;
        }
    }
    assert!(count >= 9);
}
