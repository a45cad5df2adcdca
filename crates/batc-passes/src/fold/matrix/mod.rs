//! Operations on large blocks, which run as loops over arrays instead of unrolled code.

mod filter;

use batc_theory::Expr;
use fearless_simd::{Level, dispatch};

use super::arithmetic::{Arithmetic, Doubles};
use super::emit::Emitter;
use filter::{Filter, Memory};

/// Sets some state variables from others, which must be the same in every sample.
#[derive(Clone, Debug)]
pub struct Matrix {
    pub inputs: Vec<Expr>,
    pub outputs: Vec<Expr>,
    pub operation: Operation,
}

/// A function from a matrix stage's inputs to its outputs.
#[derive(Clone, Debug)]
pub struct Operation(Kind);

#[derive(Clone, Debug)]
enum Kind {
    /// The rows of a constant matrix, which multiplies the inputs.
    Product(Vec<Vec<f64>>),
    Filter(Box<Filter>),
}

/// What an [`Operation`] keeps from one run to the next, to save work.
#[derive(Clone, Debug, Default)]
pub struct Workspace(Option<Box<Memory>>);

impl Operation {
    pub fn run(&self, inputs: &[f64], outputs: &mut [f64], workspace: &mut Workspace) {
        dispatch!(Level::new(), _simd => self.run_wide(inputs, outputs, workspace));
    }

    #[inline(always)]
    fn run_wide(&self, inputs: &[f64], outputs: &mut [f64], workspace: &mut Workspace) {
        match &self.0 {
            Kind::Product(rows) => {
                for (output, row) in outputs.iter_mut().zip(rows) {
                    *output = Doubles.dot(row, inputs);
                }
            }
            Kind::Filter(filter) => {
                let memory = workspace
                    .0
                    .get_or_insert_with(|| Box::new(Memory::new(filter)));
                filter.run(inputs, outputs, memory);
            }
        }
    }
}

impl Emitter<'_> {
    /// The product of a constant matrix and `vector`.
    pub fn product(&mut self, rows: Vec<Vec<f64>>, vector: &[Expr]) -> Vec<Expr> {
        let inputs = vector.iter().map(|&it| self.operand(it)).collect();
        let outputs: Vec<Expr> = rows.iter().map(|_| self.scratch()).collect();
        self.matrices.push(Matrix {
            inputs,
            outputs: outputs.clone(),
            operation: Operation(Kind::Product(rows)),
        });
        outputs
    }
}
