//! A matrix operation laid out in memory.

use std::sync::Arc;

use batc_syntax::Diagnostic;
use batc_theory::{Expr, Theory};

use super::{Layout, Planner};
use crate::fold::{Matrix, Operation, Ports, Runs, Workspace};

/// Reads some scalars and writes others.
#[derive(Clone, Debug)]
pub struct MatrixStage {
    /// Unlike that of any other of the planner's.
    number: usize,
    operation: Arc<Operation>,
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
            operation: Arc::new(matrix.operation),
            ports,
            scalar_count,
        })
    }
}

impl MatrixStage {
    /// The same, on the scalars that `table` gives for its own.
    pub(super) fn placed(&self, table: &[u32]) -> Self {
        let placed = |runs: &Runs| runs.scalars().map(|it| table[it as usize]).collect();
        Self {
            number: self.number,
            operation: Arc::clone(&self.operation),
            ports: Ports {
                inputs: placed(&self.ports.inputs),
                outputs: placed(&self.ports.outputs),
                spread_inputs: placed(&self.ports.spread_inputs),
                spread_outputs: placed(&self.ports.spread_outputs),
            },
            scalar_count: table.iter().max().map_or(0, |&last| last as usize + 1),
        }
    }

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
