//! A matrix operation laid out in memory.

use batc_syntax::Diagnostic;
use batc_theory::{Expr, Theory};

use super::{Layout, Planner};
use crate::fold::{Matrix, Operation, Ports, Runs, Workspace};

/// Reads some scalars and writes others.
#[derive(Clone, Debug)]
pub struct MatrixStage {
    /// Unlike that of any other of the planner's.
    number: usize,
    operation: Operation,
    ports: Ports<Runs>,
    scalar_count: usize,
}

/// What one run of a plan keeps for its matrix stages. It holds none of the belief.
#[derive(Clone, Debug, Default)]
pub struct Workspaces(Vec<Workspace>);

impl Planner {
    pub(super) fn lay_out_matrix(
        &mut self,
        theory: &mut Theory,
        layout: &mut Layout,
        matrix: Matrix,
    ) -> Result<MatrixStage, Diagnostic> {
        let Ports {
            inputs,
            outputs,
            spread_inputs,
            spread_outputs,
        } = matrix.ports;
        layout
            .unset
            .require(theory, &[&inputs[..], &spread_inputs].concat())?;
        for &output in outputs.iter().chain(&spread_outputs) {
            layout.columns.release(output);
        }
        let mut scalar_count = 0;
        let mut runs = |variables: Vec<Expr>| -> Result<Runs, Diagnostic> {
            let scalars = variables
                .into_iter()
                .map(|it| self.scalars.scalar_of(theory, it));
            let runs: Runs = scalars.collect::<Result<_, _>>()?;
            scalar_count = runs
                .scalars()
                .map(|it| it as usize + 1)
                .fold(scalar_count, usize::max);
            Ok(runs)
        };
        let ports = Ports {
            outputs: runs(outputs)?,
            spread_outputs: runs(spread_outputs)?,
            inputs: runs(inputs)?,
            spread_inputs: runs(spread_inputs)?,
        };
        self.matrix_count += 1;
        Ok(MatrixStage {
            number: self.matrix_count - 1,
            operation: matrix.operation,
            ports,
            scalar_count,
        })
    }
}

impl MatrixStage {
    /// How many scalars [`Self::run`] must be given.
    pub fn scalar_count(&self) -> usize {
        self.scalar_count
    }

    /// The scalars that it writes.
    pub fn written(&self) -> impl Iterator<Item = u32> {
        self.ports
            .outputs
            .scalars()
            .chain(self.ports.spread_outputs.scalars())
    }

    pub fn run(&self, scalars: &mut [f64], workspaces: &mut Workspaces) {
        if workspaces.0.len() <= self.number {
            workspaces
                .0
                .resize_with(self.number + 1, Workspace::default);
        }
        self.operation
            .run(&self.ports, scalars, &mut workspaces.0[self.number]);
    }
}
