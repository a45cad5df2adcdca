//! The states of a drawn world, as a table that `learn` reads.

use std::io::{self, Write};

use batc_infer::{Engine, World};
use batc_theory::{Expr, Sort};

use super::SimulationError;
use crate::table::TableWriter;

pub struct Trace<'a> {
    table: TableWriter<&'a mut dyn Write>,
    atoms: Vec<Expr>,
    sorts: Vec<Sort>,
    values: Vec<f64>,
}

impl<'a> Trace<'a> {
    /// Writes the header and the initial state.
    pub fn begin(
        engine: &mut Engine,
        world: &mut World,
        out: &'a mut dyn Write,
    ) -> Result<Self, SimulationError> {
        let (atoms, mut table) = (engine.atoms()?, TableWriter::new(out));
        let names: Vec<String> = atoms.iter().map(|&it| engine.theory.spell(it)).collect();
        let names = names.iter().map(String::as_str);
        table.row_of(["episode", "action"].into_iter().chain(names))?;
        let mut trace = Self {
            table,
            sorts: atoms.iter().map(|&it| engine.theory.sort_of(it)).collect(),
            atoms,
            values: Vec::new(),
        };
        trace.add(engine, world, "")?;
        Ok(trace)
    }

    /// Writes an action and the state after it.
    pub fn add(
        &mut self,
        engine: &mut Engine,
        world: &mut World,
        action: &str,
    ) -> Result<(), SimulationError> {
        world.inspect(engine, &self.atoms, &mut self.values)?;
        self.table.text("1");
        self.table.text(action);
        for (&value, sort) in self.values.iter().zip(&self.sorts) {
            match sort {
                _ if value.is_nan() => self.table.text(""),
                Sort::Real => self.table.number(value),
                Sort::Truth => self.table.text(if value == 0.0 { "false" } else { "true" }),
                Sort::Symbol => self
                    .table
                    .text(&engine.theory.vocabulary.symbols[value as usize]),
            }
        }
        Ok(self.table.end_row()?)
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.table.flush()
    }
}
