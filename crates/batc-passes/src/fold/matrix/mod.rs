//! Operations on large blocks, which run as loops over arrays instead of unrolled code.

mod dense;
mod filter;
mod mixing;
mod panels;
mod runs;
mod table;

use batc_theory::Expr;
use fearless_simd::{Level, dispatch};

use filter::{Filter, Memory};
pub use runs::Runs;
use table::Table;

/// Sets some state variables from others, which must be the same in every sample.
#[derive(Clone, Debug)]
pub struct Matrix {
    pub ports: Ports<Vec<Expr>>,
    pub operation: Operation,
}

/// What a matrix operation reads and writes. It reads all before it writes any.
#[derive(Clone, Debug, Default)]
pub struct Ports<T> {
    pub inputs: T,
    pub outputs: T,
    /// Those that a covariance depends on, and its own. They are many, and seldom new.
    pub spread_inputs: T,
    pub spread_outputs: T,
}

#[derive(Clone, Debug)]
pub struct Operation(Kind);

#[derive(Clone, Debug)]
enum Kind {
    Table(Table),
    Filter(Box<Filter>),
}

/// What an [`Operation`] keeps from one run to the next, to save work.
#[derive(Clone, Debug, Default)]
pub struct Workspace {
    inputs: Vec<f64>,
    outputs: Vec<f64>,
    memory: Option<Box<Memory>>,
}

impl Operation {
    pub fn run(&self, ports: &Ports<Runs>, scalars: &mut [f64], workspace: &mut Workspace) {
        ports.inputs.read(scalars, &mut workspace.inputs);
        match &self.0 {
            Kind::Table(table) => {
                dispatch!(Level::new(), _simd => table.apply(&mut workspace.inputs, &mut workspace.outputs));
            }
            Kind::Filter(filter) => {
                let memory = workspace
                    .memory
                    .get_or_insert_with(|| Box::new(Memory::new(filter)));
                filter.spread(ports, scalars, memory);
                dispatch!(Level::new(), simd => filter.locate(simd, &workspace.inputs, &mut workspace.outputs, memory));
            }
        }
        ports.outputs.write(&workspace.outputs, scalars);
    }
}
