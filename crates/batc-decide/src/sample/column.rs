//! Where a sampled run is kept.

use batc_infer::{Engine, Error};
use batc_jit::{Code, Memory};
use batc_theory::Expr;

use crate::machine::Machine;

pub const PLACE: u32 = 0;
pub const FAULT: u32 = 1;
/// The first of the columns that belong to a run: its reward so far.
pub const EARNED: u32 = 2;
/// What a reward now counts for.
pub const FACTOR: u32 = 3;
pub const ACTIONS: u32 = 4;
pub const LOG_WEIGHT: u32 = 5;
/// The first of the machine's variables.
pub const STATE: u32 = 6;

/// Those of some of the machine's variables.
pub fn of(machine: &Machine, variables: &[Expr]) -> Vec<u32> {
    let slots = variables
        .iter()
        .filter_map(|it| machine.variables.get_index_of(it));
    slots.map(|it| STATE + it as u32).collect()
}

/// The first after the machine's variables.
pub fn free(machine: &Machine) -> u32 {
    STATE + machine.variables.len() as u32
}

/// Code that reads the machine's variables from their columns.
pub fn compile(
    engine: &mut Engine,
    machine: &Machine,
    stores: &[(u32, Expr)],
) -> Result<Code, Error> {
    crate::columns::compile(
        engine,
        machine.variables.iter().copied().zip(STATE..),
        stores,
    )
}

/// Makes every run one that has done nothing.
pub fn clear(machine: &Machine, memory: &mut Memory) {
    for column in EARNED..free(machine) {
        memory.column_mut(column).fill(f64::from(column == FACTOR));
    }
}
