//! A matrix operation laid out in memory.

use std::ops::Range;

use batc_syntax::Diagnostic;
use batc_theory::{Expr, Theory};

use super::cells::{Columns, Scalars};
use crate::fold::{Matrix, Operation, Workspace};

/// Reads some scalars and writes others.
#[derive(Clone, Debug)]
pub struct MatrixStage {
    /// Unlike that of any other of the planner's.
    number: usize,
    operation: Operation,
    inputs: Vec<Range<usize>>,
    outputs: Vec<Range<usize>>,
    output_count: usize,
    scalar_count: usize,
}

/// What one run of a plan keeps for its matrix stages. It holds none of the belief.
#[derive(Clone, Debug, Default)]
pub struct Workspaces {
    by_stage: Vec<Workspace>,
    inputs: Vec<f64>,
    outputs: Vec<f64>,
}

impl MatrixStage {
    pub(super) fn of(
        theory: &mut Theory,
        scalars: &mut Scalars,
        columns: &mut Columns,
        matrix: Matrix,
        number: usize,
    ) -> Result<Self, Diagnostic> {
        for &output in &matrix.outputs {
            columns.release(output);
        }
        let outputs = runs(theory, scalars, &matrix.outputs)?;
        let inputs = runs(theory, scalars, &matrix.inputs)?;
        Ok(Self {
            number,
            operation: matrix.operation,
            output_count: matrix.outputs.len(),
            scalar_count: inputs
                .iter()
                .chain(&outputs)
                .map(|run| run.end)
                .max()
                .unwrap_or(0),
            inputs,
            outputs,
        })
    }

    /// How many scalars [`Self::run`] must be given.
    pub fn scalar_count(&self) -> usize {
        self.scalar_count
    }

    /// The scalars that it writes.
    pub fn written(&self) -> impl Iterator<Item = u32> {
        self.outputs.iter().cloned().flatten().map(|it| it as u32)
    }

    pub fn run(&self, scalars: &mut [f64], workspaces: &mut Workspaces) {
        let Workspaces {
            by_stage,
            inputs,
            outputs,
        } = workspaces;
        if by_stage.len() <= self.number {
            by_stage.resize_with(self.number + 1, Workspace::default);
        }
        inputs.clear();
        for run in &self.inputs {
            inputs.extend_from_slice(&scalars[run.clone()]);
        }
        outputs.resize(outputs.len().max(self.output_count), 0.0);
        self.operation.run(
            inputs,
            &mut outputs[..self.output_count],
            &mut by_stage[self.number],
        );
        let mut written = 0;
        for run in &self.outputs {
            scalars[run.clone()].copy_from_slice(&outputs[written..][..run.len()]);
            written += run.len();
        }
    }
}

/// The scalars of `variables`, with neighbours joined so that they are copied together.
fn runs(
    theory: &mut Theory,
    scalars: &mut Scalars,
    variables: &[Expr],
) -> Result<Vec<Range<usize>>, Diagnostic> {
    let mut runs: Vec<Range<usize>> = Vec::new();
    for &variable in variables {
        let scalar = scalars.scalar_of(theory, variable)? as usize;
        match runs.last_mut() {
            Some(run) if run.end == scalar => run.end += 1,
            _ => runs.push(scalar..scalar + 1),
        }
    }
    Ok(runs)
}
