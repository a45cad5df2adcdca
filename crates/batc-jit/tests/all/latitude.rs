//! What a kernel's latitude may change, and what it may not.

use batc_jit::{Compiler, Memory, Width};
use batc_theory::Function::{self, *};
use batc_theory::{
    Arena, Builder, Cell, Density, Expr, Kernel, Latitude, Op, Roundings, Store, evaluate,
    expand_densities,
};
use rand::prelude::*;

use crate::support::{assert_close, column, filled};

const ARGUMENT: f64 = 0.7;
const FREE: Latitude = Latitude {
    log_weights: Some(0),
    recurrences: Roundings::Free,
};

/// Stores `values` in the first columns.
fn run(width: Width, arena: &mut Arena, values: &[Expr], columns: &[&[f64]]) -> Memory {
    let stores = (0..).zip(values).map(|(index, &value)| Store {
        cell: Cell::Column(index),
        value,
    });
    let kernel = Kernel {
        stores: stores.collect(),
        latitude: FREE,
    };
    let mut memory = filled(width, columns);
    let code = Compiler::with_width(width).unwrap().compile(arena, &kernel);
    code.unwrap().run(&[ARGUMENT], &mut memory);
    memory
}

fn reference(arena: &Arena, value: Expr, columns: &[&[f64]], sample: usize) -> f64 {
    let input = |leaf| match arena.op(leaf) {
        Op::Cell(Cell::Column(index)) => columns[index as usize][sample],
        _ => ARGUMENT,
    };
    evaluate(arena, &[value], input)[0]
}

#[test]
fn regrouped_arithmetic_is_the_references_to_rounding() {
    const FUNCTIONS: [Function; 9] = [Add, Add, Sub, Sub, Mul, Mul, Mul, Neg, Sin];
    let columns: [&[f64]; 3] = [&[0.3, -1.1], &[0.9, 0.2], &[-0.6, 1.3]];
    for seed in 0..200 {
        let (mut arena, mut rng) = (Arena::default(), StdRng::seed_from_u64(seed));
        let mut uniform = [2.0, 0.1, -1.5].map(|it| arena.real(it)).to_vec();
        uniform.push(arena.leaf(Op::Argument(0)));
        let mut pool: Vec<Expr> = (0..3).map(|it| column(&mut arena, it)).collect();
        for _ in 0..25 {
            let function = *FUNCTIONS.choose(&mut rng).unwrap();
            let other = if rng.random_bool(0.5) {
                &uniform
            } else {
                &pool
            };
            let recent = &pool[pool.len() - 3..];
            let mut operands = [
                *recent.choose(&mut rng).unwrap(),
                *other.choose(&mut rng).unwrap(),
            ];
            operands.shuffle(&mut rng);
            let node = arena.call(function, &operands[..function.arity()]);
            let is_divided = rng.random_bool(0.1);
            pool.push(if is_divided {
                arena.call(Div, &[node, uniform[2]])
            } else {
                node
            });
        }
        let values = [0, 1, 2].map(|it| arena.call(Add, &[pool[it], pool[pool.len() - 1 - it]]));
        for width in Width::available() {
            let memory = run(width, &mut arena, &values, &columns);
            for (index, &value) in (0..).zip(&values) {
                for (sample, &found) in memory.column(index).iter().enumerate() {
                    let expected = reference(&arena, value, &columns, sample);
                    assert_close(found, expected, 1e-11 * (1.0 + expected.abs()));
                }
            }
        }
    }
}

#[test]
fn tests_roots_and_derived_values_keep_their_roundings() {
    // Fused, the first product exceeds 1 and the second falls short of 3.
    let columns: [&[f64]; 4] = [&[0.0; 2], &[1.0, 3.0], &[0.1, 0.3], &[5.0; 2]];
    for width in Width::available() {
        let mut arena = Arena::default();
        let leaves = [0, 1, 2, 3].map(|it| column(&mut arena, it));
        let builder = Builder::new(&mut arena);
        let [weight, y, x, _] = leaves.map(|it| builder.term(it));
        let values = [
            weight + (x * 10.0 - y).equals(0.0),
            y + (y - x * 10.0).sqrt(),
            x,
            (y * 0.1 - x * 1.0000000000000002) * 3.0,
        ]
        .map(|it| it.expr);
        let memory = run(width, &mut arena, &values, &columns);
        assert_eq!(memory.column(0), [1.0; 2]);
        assert_eq!(memory.column(1), [1.0, 3.0]);
        let derived = [0, 1].map(|sample| reference(&arena, values[3], &columns, sample));
        assert_eq!(memory.column(3), derived);
    }
}

#[test]
fn a_term_that_was_added_can_be_taken_away_exactly() {
    // Neither product is a double, so fusing it would leave its rounding error behind.
    let speeds = [0.1, 1.0 / 3.0];
    let gone = speeds.map(|it| ARGUMENT * it);
    for speeds_up in [false, true] {
        for width in Width::available() {
            let mut arena = Arena::default();
            let [weight, x, speed] = [0, 1, 2].map(|it| column(&mut arena, it));
            let argument = arena.leaf(Op::Argument(0));
            let distance = arena.call(Mul, &[argument, speed]);
            let mut values = vec![weight, arena.call(Sub, &[x, distance])];
            if speeds_up {
                values.push(arena.call(Add, &[speed, argument]));
            }
            let memory = run(width, &mut arena, &values, &[&[0.0; 2], &gone, &speeds]);
            assert_eq!(memory.column(1), [0.0; 2]);
        }
    }
}

#[test]
fn a_spread_that_is_an_exponential_weighs_as_the_formula_says() {
    let exponents = [-800.0, -40.0, -2.0, 0.0, 0.5, 3.0, 300.0];
    for (density, power) in [(Density::Gaussian, 1.0), (Density::Normal, 2.0)] {
        for width in Width::available() {
            let mut arena = Arena::default();
            let exponent = column(&mut arena, 1);
            let operands = [
                arena.leaf(Op::Argument(0)),
                Expr::ZERO,
                arena.call(Exp, &[exponent]),
            ];
            let weight = arena.make(Op::LogDensity(density), &operands);
            let values = expand_densities(&mut arena, &[weight]);
            let memory = run(width, &mut arena, &values, &[&[0.0; 7], &exponents]);
            assert_eq!(memory.column(0)[0], f64::NEG_INFINITY);
            for (s, &found) in exponents.iter().zip(memory.column(0)).skip(1) {
                let log_variance = power * s;
                let squares = ARGUMENT * ARGUMENT / log_variance.exp();
                let expected = -0.5 * (squares + log_variance + std::f64::consts::TAU.ln());
                assert_close(found, expected, 1e-14 * expected.abs());
            }
        }
    }
}
