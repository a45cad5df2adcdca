//! Whole kernels against the reference evaluator.

use batc_jit::{Compiler, JitError, Memory, Width};
use batc_theory::Function::{self, *};
use batc_theory::{Arena, Cell, Contents, Density, Expr, Kernel, Op, Store, evaluate};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::{column, filled, memory, same, store};

/// The functions whose compiled form gives the reference's very bits.
const EXACT: &[Function] = &[
    Add, Sub, Mul, Add, Sub, Mul, Div, Neg, Min, Max, Abs, Sqrt, Floor, Ceiling, Round, Modulo,
    MulAdd, Wrap, Less, AtMost, Equal, And, Or, Not, If, If, IsNan,
];
const VALUES: &[f64] = &[
    0.0, 1.0, -1.0, 2.0, 0.5, 0.1, 0.3, 3.0, 10.0, -2.5, 7.25, 1e-3,
];
const CELLS: u32 = 40;

/// Choices that make a kernel: each node's function and operands, and each store's value.
#[derive(Clone, Debug)]
struct Recipe {
    nodes: Vec<(Index, [Index; 3], bool)>,
    stores: Vec<(u32, Index)>,
}

fn recipes(nodes: usize) -> impl Strategy<Value = Recipe> {
    let stores = prop::collection::vec((0..CELLS, any::<Index>()), 1..60);
    (
        prop::collection::vec(any::<(Index, [Index; 3], bool)>(), 0..nodes),
        stores,
    )
        .prop_map(|(nodes, stores)| Recipe { nodes, stores })
}

impl Recipe {
    fn build(&self, arena: &mut Arena, functions: &[Function], cell: fn(u32) -> Cell) -> Kernel {
        let mut pool: Vec<Expr> = VALUES.iter().map(|&value| arena.real(value)).collect();
        pool.extend((0..3).map(|index| arena.leaf(Op::Argument(index))));
        pool.extend((0..4).map(|index| arena.leaf(Op::Cell(Cell::Scalar(index)))));
        pool.extend((0..CELLS).map(|index| arena.leaf(Op::Cell(cell(index)))));
        for (function, operands, is_local) in &self.nodes {
            let function = *function.get(functions);
            let reach = if *is_local {
                &pool[pool.len() - 4..]
            } else {
                &pool
            };
            let operands = operands.map(|operand| *operand.get(reach));
            // A test is a truth value, as in a checked theory.
            let test = arena.call(Less, &[operands[0], operands[2]]);
            let operands = match function {
                If => [test, operands[1], operands[2]],
                And | Or | Not => [test, arena.call(AtMost, &operands[1..]), test],
                _ => operands,
            };
            pool.push(arena.call(function, &operands[..function.arity()]));
        }
        let stores = self.stores.iter().map(|(index, value)| {
            let value = *value.get(&pool);
            let is_scalar = index % 2 == 0 && !arena.contains(value, Contents::VARYING);
            Store {
                cell: if is_scalar {
                    Cell::Scalar(index / 2)
                } else {
                    cell(*index)
                },
                value,
            }
        });
        Kernel::new(stores.collect())
    }
}

fn random_memory(width: Width, samples: usize) -> Memory {
    let mut rng = StdRng::seed_from_u64(1);
    let mut draw = || match rng.random_bool(0.5) {
        true => *VALUES.choose(&mut rng).unwrap(),
        false => rng.random_range(-9.0..9.0),
    };
    let mut memory = memory(width, samples, 0);
    for index in 0..CELLS {
        memory.set_scalar(index, draw());
        memory.column_mut(index).fill_with(&mut draw);
    }
    memory
}

fn read(memory: &Memory, cell: Cell, sample: usize) -> f64 {
    match cell {
        Cell::Scalar(index) => memory.scalar(index),
        Cell::Column(index) => memory.column(index)[sample],
    }
}

const ARGUMENTS: [f64; 3] = [0.3, -4.0, 1.0];

fn run(width: Width, arena: &mut Arena, kernel: &Kernel, samples: usize) -> Memory {
    let mut memory = random_memory(width, samples);
    let code = Compiler::with_width(width)
        .unwrap()
        .compile(arena, kernel)
        .unwrap();
    code.run(&ARGUMENTS, &mut memory);
    memory
}

fn assert_matches_reference(arena: &mut Arena, kernel: &Kernel, samples: usize) {
    let before = random_memory(Width::Portable, samples);
    let results: Vec<_> = Width::available()
        .map(|it| (it, run(it, arena, kernel, samples)))
        .collect();
    let values: Vec<Expr> = kernel.stores.iter().map(|store| store.value).collect();
    for sample in (0..samples).rev().step_by(1 + samples / 40) {
        let values = evaluate(arena, &values, |input| match arena.op(input) {
            Op::Argument(index) => ARGUMENTS[index as usize],
            Op::Cell(cell) => read(&before, cell, sample),
            op => panic!("{op:?} is no input"),
        });
        for cell in (0..CELLS).flat_map(|index| [Cell::Scalar(index), Cell::Column(index)]) {
            let last = kernel.stores.iter().rposition(|store| store.cell == cell);
            let expected = last.map_or(read(&before, cell, sample), |last| values[last]);
            for (width, after) in &results {
                let found = read(after, cell, sample);
                assert!(
                    same(found, expected),
                    "{width}, {cell:?}[{sample}]: {found} for {expected}"
                );
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 150,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 500,
        ..ProptestConfig::default()
    })]

    #[test]
    fn arithmetic_on_columns_is_the_references(recipe in recipes(400), samples in 1..1300usize) {
        let mut arena = Arena::default();
        let kernel = recipe.build(&mut arena, EXACT, Cell::Column);
        assert_matches_reference(&mut arena, &kernel, samples);
    }

    #[test]
    fn every_function_of_scalars_is_the_references(recipe in recipes(100)) {
        let mut arena = Arena::default();
        let kernel = recipe.build(&mut arena, Function::ALL, Cell::Scalar);
        assert_matches_reference(&mut arena, &kernel, 1);
    }

    #[test]
    fn every_width_gives_the_same_numbers(recipe in recipes(150), samples in 1..100usize) {
        let mut arena = Arena::default();
        let kernel = recipe.build(&mut arena, Function::ALL, Cell::Column);
        let portable = run(Width::Portable, &mut arena, &kernel, samples);
        for width in Width::available().filter(|&width| width != Width::Portable) {
            let wide = run(width, &mut arena, &kernel, samples);
            for index in 0..CELLS {
                for (&a, &b) in wide.column(index).iter().zip(portable.column(index)) {
                    prop_assert!(same(a, b), "{width}, column {index}: {a} for {b}");
                }
            }
        }
    }
}

#[test]
fn a_deep_kernel_compiles_on_a_small_stack() {
    let check = || {
        let mut arena = Arena::default();
        let mut stores = Vec::new();
        for cell in [Cell::Column(0), Cell::Scalar(0)] {
            let start = arena.leaf(Op::Cell(cell));
            let value = (0..5000).fold(start, |value, step| {
                let term = arena.real(f64::from(step));
                let sum = arena.call(Add, &[value, term]);
                arena.call(Sub, &[sum, start])
            });
            stores.push(Store { cell, value });
        }
        assert_matches_reference(&mut arena, &Kernel::new(stores), 5);
    };
    std::thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(check)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn distribution_and_quantile_functions_are_the_references() {
    let mut arena = Arena::default();
    let mut stores = Vec::new();
    for cell in [Cell::Column, Cell::Scalar] {
        let input = arena.leaf(Op::Cell(cell(0)));
        let [shape, rate] = [2.5, 0.5].map(|value| arena.real(value));
        let probability = arena.make(Op::Cdf(Density::Gamma), &[input, shape, rate]);
        let count = arena.make(Op::Draw(Density::Poisson), &[probability, shape]);
        stores.extend([
            Store {
                cell: cell(0),
                value: count,
            },
            Store {
                cell: cell(1),
                value: probability,
            },
        ]);
    }
    assert_matches_reference(&mut arena, &Kernel::new(stores), 70);
}

#[test]
fn checks_and_counts_of_choices_are_the_references() {
    for constant in [0.3, 2.0, f64::NAN] {
        let mut arena = Arena::default();
        let [constant, code] = [constant, 7.0].map(|value| arena.real(value));
        let input = column(&mut arena, 0);
        // It is NaN for a negative input.
        let shared = arena.call(Sqrt, &[input]);
        let (mut fault, mut count) = (Expr::ZERO, Expr::ZERO);
        for index in 1..6 {
            let (state, limit) = (column(&mut arena, index), arena.real(3.0));
            let test = arena.call(Less, &[limit, state]);
            let chance = match index {
                4 => arena.select(test, constant, shared),
                _ => arena.select(test, shared, constant),
            };
            let bounds = [[Expr::ZERO, chance], [chance, Expr::ONE]];
            let bounds = bounds.map(|pair| arena.call(AtMost, &pair));
            let is_valid = arena.all(bounds);
            let fails = arena.not(is_valid);
            fault = arena.select(fails, code, fault);
            count = arena.call(Add, &[count, test]);
        }
        let stores = (0..).zip([fault, count]).map(|(index, value)| Store {
            cell: Cell::Column(index),
            value,
        });
        let kernel = Kernel::new(stores.collect());
        assert_matches_reference(&mut arena, &kernel, 400);
    }
}

#[test]
fn products_are_rounded_before_they_are_subtracted() {
    for width in Width::available() {
        let mut arena = Arena::default();
        let [x, y] = [0, 1].map(|index| column(&mut arena, index));
        let ten = arena.real(10.0);
        let product = arena.call(Mul, &[x, ten]);
        let difference = arena.call(Sub, &[product, y]);
        let mut memory = filled(width, &[&[0.3, 0.1], &[3.0, 1.0]]);
        store(width, &mut arena, &[difference], &mut memory);
        assert_eq!(memory.column(0), [0.0; 2]);
    }
}

#[test]
fn missing_cells_are_zero_and_missing_arguments_are_nan() {
    let mut arena = Arena::default();
    let stores = [
        (Cell::Column(0), Op::Cell(Cell::Column(9))),
        (Cell::Scalar(7), Op::Argument(2)),
    ];
    let stores = stores
        .map(|(cell, op)| Store {
            cell,
            value: arena.leaf(op),
        })
        .to_vec();
    let code = Compiler::new()
        .unwrap()
        .compile(&mut arena, &Kernel::new(stores))
        .unwrap();
    let mut memory = filled(Width::Portable, &[&[4.0; 3]]);
    std::thread::scope(|scope| {
        scope
            .spawn(|| code.run(&[1.0], &mut memory))
            .join()
            .unwrap()
    });
    assert_eq!(memory.column(0), [0.0; 3]);
    assert_eq!(memory.column(99), [0.0; 3]);
    assert!(memory.scalar(7).is_nan());
}

#[test]
fn a_kernel_that_breaks_the_rules_is_refused() {
    let mut arena = Arena::default();
    let stores = [
        Store {
            cell: Cell::Scalar(0),
            value: column(&mut arena, 0),
        },
        Store {
            cell: Cell::Column(0),
            value: arena.fresh_auxiliary(),
        },
        Store {
            cell: Cell::Scalar(u32::MAX),
            value: Expr::ONE,
        },
    ];
    for store in stores {
        let result = Compiler::new()
            .unwrap()
            .compile(&mut arena, &Kernel::new(vec![store]));
        assert!(matches!(result, Err(JitError::Malformed(_))), "{store:?}");
    }
}

#[test]
fn a_listing_shows_the_arithmetic() {
    let mut arena = Arena::default();
    let operands = [column(&mut arena, 0), column(&mut arena, 1)];
    let stores = vec![Store {
        cell: Cell::Column(0),
        value: arena.call(Div, &operands),
    }];
    let kernel = Kernel::new(stores);
    for width in Width::available() {
        let listing = Compiler::with_width(width)
            .unwrap()
            .listing(&mut arena, &kernel)
            .unwrap();
        assert!(
            listing.clif.contains("function") && listing.asm.contains("div"),
            "{listing:?}"
        );
    }
}
