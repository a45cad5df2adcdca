//! Copies of an island's state, to rewind to.

use std::sync::Arc;

use batc_jit::Memory;
use batc_passes::LOG_WEIGHT;
use serde::{Deserialize, Serialize};

use super::Program;
use super::particles::{Ledger, Particles, apply_presets};
use crate::statistics::{Values, mean, variance};

/// An island's state at one moment.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    scalars: Vec<f64>,
    pub columns: Vec<Saved>,
    log_weights: Vec<f64>,
    ledger: Ledger,
}

/// A copy of one column.
#[derive(Clone, Serialize, Deserialize)]
pub struct Saved {
    pub column: u32,
    pub values: Values,
}

impl Saved {
    pub fn all(memory: &Memory, columns: &[u32]) -> Vec<Self> {
        columns
            .iter()
            .map(|&column| Self {
                column,
                values: memory.column(column).into(),
            })
            .collect()
    }

    /// The most standard deviations that a column's mean has moved.
    pub fn shift(before: &[Self], after: &[Self]) -> f64 {
        let shift = |(before, after): (&Self, &Self)| {
            (mean(&after.values) - mean(&before.values)).abs() / variance(&before.values).sqrt()
        };
        let shifts = before.iter().zip(after).map(shift);
        // A column with no spread says nothing.
        shifts.filter(|it| it.is_finite()).fold(0.0, f64::max)
    }

    pub fn restore_all(saved: &[Self], memory: &mut Memory) {
        for Self { column, values } in saved {
            memory.column_mut(*column).copy_from_slice(values);
        }
    }
}

impl Snapshot {
    pub fn of(particles: &Particles, columns: &[u32]) -> Arc<Self> {
        Arc::new(Self {
            scalars: particles.memory.scalars().to_vec(),
            columns: Saved::all(&particles.memory, columns),
            log_weights: particles.memory.column(LOG_WEIGHT).to_vec(),
            ledger: particles.ledger.clone(),
        })
    }

    /// The columns that hold the state.
    pub fn state(&self) -> Arc<[u32]> {
        self.columns.iter().map(|it| it.column).collect()
    }

    /// The random state moves on, so the noise from here is new.
    pub fn restore(&self, particles: &mut Particles, program: Program) {
        self.restore_cells(&mut particles.memory, program);
        particles.ledger.clone_from(&self.ledger);
        particles.ledger.presets_applied = program.presets.len();
    }

    pub fn restore_cells(&self, memory: &mut Memory, program: Program) {
        self.restore_scalars(memory, program);
        Saved::restore_all(&self.columns, memory);
        memory
            .column_mut(LOG_WEIGHT)
            .copy_from_slice(&self.log_weights);
    }

    pub fn restore_scalars(&self, memory: &mut Memory, program: Program) {
        memory.scalars_mut(memory.scalars().len()).fill(0.0);
        memory
            .scalars_mut(self.scalars.len())
            .copy_from_slice(&self.scalars);
        apply_presets(memory, program, self.ledger.presets_applied);
    }
}
