//! Draws from the densities whose quantiles have no formula.
//!
//! One attempt at a draw is itself a kernel, which gives NaN where it rejects. It runs on a whole
//! block, then on the samples that are left, packed together. Any that it cannot serve go to the
//! reference sampler, so every route gives the same distribution.

mod methods;

use std::cell::RefCell;
use std::sync::OnceLock;

use batc_theory::{Arena, Builder, Cell, Density, Expr, Kernel, Op, Store};
use smallvec::SmallVec;

use crate::buffer::{self, TILE};
use crate::plan::LARGEST_BLOCK;
use crate::routine::Input;
use crate::wide::{self, Walk};
use crate::{Code, Compiler, Memory, Width};
use methods::{Method, Sources};

/// A method's parameters are its first arguments or columns, and its results follow them.
const MOST_PARAMETERS: usize = 3;
const FIRST_RESULT: u32 = MOST_PARAMETERS as u32;
/// So few draws are quicker one at a time.
const FEW: usize = 2;

thread_local! {
    static BENCH: RefCell<Bench> = RefCell::new(Bench {
        memory: Memory::new(LARGEST_BLOCK, 0, 0),
        pending: Vec::new(),
    });
}

/// Where attempts are made.
struct Bench {
    memory: Memory,
    /// The samples that have no draw yet.
    pending: Vec<u32>,
}

/// Fills `draws`, which is at most a block, using the random state of `owner`.
pub fn sample(density: Density, parameters: &[Input<'_>], owner: &mut Memory, draws: &mut [f64]) {
    BENCH.with_borrow_mut(|bench| {
        bench.memory.swap_source(owner);
        bench.sample(density, parameters, draws);
        bench.memory.swap_source(owner);
    });
}

impl Bench {
    fn sample(&mut self, density: Density, parameters: &[Input<'_>], draws: &mut [f64]) {
        self.pending.clear();
        self.pending.extend(0..draws.len() as u32);
        for method in Method::suited_to(density, parameters) {
            while self.pending.len() > FEW {
                let before = self.pending.len();
                self.attempt(method, parameters, draws);
                if method.is_walk() || self.pending.len() == before {
                    break;
                }
            }
        }
        for &sample in &self.pending {
            let values: SmallVec<[f64; 4]> =
                parameters.iter().map(|it| it.at(sample as usize)).collect();
            draws[sample as usize] = density.sample(&values, self.memory.random.scalar());
        }
    }

    fn attempt(&mut self, method: Method, parameters: &[Input<'_>], draws: &mut [f64]) {
        let Some(code) = compiled(self.memory.width, method, parameters) else {
            return;
        };
        let (count, level) = (self.pending.len(), self.memory.level);
        let arguments = self.pack(parameters, count == draws.len());
        code.run_first(count, &arguments, &mut self.memory);
        if method.is_walk()
            && let [rest, mass, gain, loss, origin, ..] =
                &mut self.memory.columns[MOST_PARAMETERS..]
        {
            wide::walk_up(
                level,
                Walk {
                    mass,
                    gain,
                    loss,
                    origin,
                },
                &mut rest[..count.next_multiple_of(TILE)],
            );
        }
        let results = &self.memory.column(FIRST_RESULT)[..count];
        if count == draws.len() {
            draws.copy_from_slice(results);
            return wide::find_nans(level, draws, &mut self.pending);
        }
        let mut kept = 0;
        for (index, &result) in results.iter().enumerate() {
            let sample = self.pending[index];
            draws[sample as usize] = result;
            self.pending[kept] = sample;
            kept += usize::from(result.is_nan());
        }
        self.pending.truncate(kept);
    }

    /// Puts the pending samples' parameters in columns, and gives those that all samples share.
    fn pack(&mut self, parameters: &[Input<'_>], all_are_pending: bool) -> [f64; MOST_PARAMETERS] {
        let (mut arguments, count) = ([0.0; MOST_PARAMETERS], self.pending.len());
        for (index, &parameter) in parameters.iter().enumerate() {
            let column = self.memory.column_mut(index as u32);
            match parameter {
                Input::Uniform(value) => {
                    arguments[index] = value;
                    continue;
                }
                Input::Varying(values) if all_are_pending => {
                    column[..count].copy_from_slice(&values[..count])
                }
                _ => {
                    for (value, &sample) in column.iter_mut().zip(&self.pending) {
                        *value = parameter.at(sample as usize);
                    }
                }
            }
            buffer::pad(column, count);
        }
        arguments
    }
}

/// Each variant of a method is compiled when the process first needs it.
fn compiled(width: Width, method: Method, parameters: &[Input<'_>]) -> Option<&'static Code> {
    type Variants = [OnceLock<Option<Code>>; 1 << MOST_PARAMETERS];
    static CODES: [[Variants; Method::COUNT]; Width::COUNT] =
        [const { [const { [const { OnceLock::new() }; _] }; _] }; _];
    let varies = |parameter: &Input<'_>| !matches!(parameter, Input::Uniform(_));
    let variant = parameters
        .iter()
        .fold(0, |bits, it| 2 * bits + usize::from(varies(it)));
    let compile = || {
        let mut arena = Arena::default();
        let leaves = (0..).zip(parameters).map(|(index, parameter)| {
            arena.leaf(if varies(parameter) {
                Op::Cell(Cell::Column(index))
            } else {
                Op::Argument(index)
            })
        });
        let leaves: Vec<Expr> = leaves.collect();
        let kernel = kernel(&mut arena, method, &leaves);
        Compiler::with_width(width)
            .ok()?
            .compile(&mut arena, &kernel)
            .ok()
    };
    CODES[width as usize][method as usize][variant]
        .get_or_init(compile)
        .as_ref()
}

fn kernel(arena: &mut Arena, method: Method, parameters: &[Expr]) -> Kernel {
    let noises = std::array::from_fn::<_, { methods::MOST_NOISES }, _>(|_| arena.fresh_noise(&[]));
    let builder = Builder::new(arena);
    let results = method.results(
        &builder.terms(parameters),
        &mut Sources(builder.terms(&noises)),
    );
    let cells = (FIRST_RESULT..).map(Cell::Column);
    let stores = cells.zip(results).map(|(cell, term)| Store {
        cell,
        value: term.expr,
    });
    Kernel::new(stores.collect())
}
