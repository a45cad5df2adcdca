//! Where state variables live: in a column while they differ between samples, else in a scalar.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use batc_syntax::Diagnostic;
use batc_theory::{Cell, Expr, ExprMap, Op, Sort, Start, Theory};
use rustc_hash::FxHashSet;

/// The column of each sample's own log weight.
pub const LOG_WEIGHT: u32 = 0;
/// The column of fault codes, where they differ between samples.
pub const FAULT_COLUMN: u32 = 1;
/// The scalar that sums the log weight which all samples share.
pub const LOG_EVIDENCE: u32 = 0;
/// The scalar for a fault code that all samples share.
pub const FAULT_SCALAR: u32 = 1;
pub const RESERVED: u32 = 2;

/// A scalar that holds a value from the start.
#[derive(Clone, Copy, Debug)]
pub enum Preset {
    Constant {
        scalar: u32,
        value: f64,
    },
    /// The theory's open parameter with this index.
    Parameter {
        scalar: u32,
        index: usize,
    },
}

/// Each state variable, parameter and constant keeps one scalar for good, so layouts need not list them.
#[derive(Clone, Debug, Default)]
pub struct Scalars {
    numbers: ExprMap<u32>,
    presets: Vec<Preset>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Columns {
    pub numbers: BTreeMap<Expr, u32>,
    /// Whether a sample of zero weight may hold NaN, which must not reach its weight.
    pub may_hold_nan: bool,
    /// Whether a column may hold some value, or tie with others, with a chance above 0.
    pub may_hold_atoms: bool,
}

impl Scalars {
    pub fn presets(&self) -> &[Preset] {
        &self.presets
    }

    /// What each scalar holds, after the reserved ones.
    pub fn variables(&self) -> Vec<Expr> {
        let mut variables = vec![Expr::ZERO; self.numbers.len()];
        for (&variable, &scalar) in &self.numbers {
            variables[(scalar - RESERVED) as usize] = variable;
        }
        variables
    }

    pub fn cell_of(
        &mut self,
        theory: &mut Theory,
        columns: &Columns,
        variable: Expr,
    ) -> Result<Cell, Diagnostic> {
        match columns.numbers.get(&variable) {
            Some(&column) => Ok(Cell::Column(column)),
            None => self.scalar_of(theory, variable).map(Cell::Scalar),
        }
    }

    pub fn scalar_of(&mut self, theory: &mut Theory, variable: Expr) -> Result<u32, Diagnostic> {
        if let Some(&scalar) = self.numbers.get(&variable) {
            return Ok(scalar);
        }
        let scalar = RESERVED + self.numbers.len() as u32;
        let known = match theory.arena.op(variable) {
            Op::Parameter(index) => {
                let index = index as usize;
                self.presets.push(Preset::Parameter { scalar, index });
                None
            }
            Op::Fluent(_) => match theory.start(variable)? {
                Start::Known(value) => theory.arena.constant(value),
                _ => None,
            },
            _ => theory.arena.constant(variable),
        };
        let preset = |value| Preset::Constant { scalar, value };
        self.presets
            .extend(known.filter(|&it| it != 0.0).map(preset));
        self.numbers.insert(variable, scalar);
        Ok(scalar)
    }
}

impl Columns {
    pub fn variables(&self) -> impl Iterator<Item = Expr> + '_ {
        self.numbers.keys().copied()
    }

    pub fn bonus(&self) -> Option<u32> {
        self.numbers.get(&Expr::BONUS).copied()
    }

    /// The columns that hold the state.
    pub fn in_use(&self) -> Arc<[u32]> {
        self.numbers.values().copied().collect()
    }

    /// The cells of the truth-valued fluents.
    pub fn truths(&self, theory: &mut Theory) -> FxHashSet<Expr> {
        let mut truths = FxHashSet::default();
        for (&variable, &column) in &self.numbers {
            if theory.sort_of(variable) == Sort::Truth {
                truths.insert(theory.arena.leaf(Op::Cell(Cell::Column(column))));
            }
        }
        truths
    }

    pub fn release(&mut self, variable: Expr) {
        self.numbers.remove(&variable);
    }

    /// Gives the lowest free columns to those of `variables` that have none.
    pub fn claim(&mut self, variables: impl IntoIterator<Item = Expr>) {
        let taken: BTreeSet<u32> = self.numbers.values().copied().collect();
        let mut free = (RESERVED..).filter(|column| !taken.contains(column));
        for variable in variables {
            self.numbers
                .entry(variable)
                .or_insert_with(|| free.next().unwrap_or(RESERVED));
        }
    }
}
