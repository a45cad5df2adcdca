//! Splits a kernel into its uniform part and a sequence of stages over a block of samples.

mod affine;
mod choices;
mod coins;
mod exponents;
mod fuse;
mod loosen;
mod order;
mod places;
mod repeatable;
mod stages;
mod standard;

use batc_theory::{Arena, Cell, Contents, Expr, ExprMap, Kernel, Latitude, Op, Store};
use indexmap::IndexMap;

use crate::JitError;
use crate::routine::Routine;

/// About the bytes of scratch that a block may use, which leaves part of the first-level cache
/// to the columns.
const SCRATCH_BYTES: usize = 16 << 10;

const SMALLEST_BLOCK: usize = 128;
pub const LARGEST_BLOCK: usize = 1024;

/// Where a stage finds or leaves a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    Column(u32),
    Scratch(u32),
    /// A scratch slot that holds single-precision numbers.
    Singles(u32),
    /// A scratch slot that holds a byte for each sample, with all its bits set for true.
    Flags(u32),
    /// A result of the uniform part.
    Table(u32),
}

impl Place {
    pub fn slot(self) -> Option<u32> {
        match self {
            Self::Scratch(slot) | Self::Singles(slot) | Self::Flags(slot) => Some(slot),
            Self::Column(_) | Self::Table(_) => None,
        }
    }

    /// The size of one sample's value.
    pub fn bytes(self) -> usize {
        match self {
            Self::Flags(_) => 1,
            Self::Singles(_) => 4,
            _ => 8,
        }
    }
}

/// Where the uniform part leaves a value.
#[derive(Clone, Copy, Debug)]
pub enum Target {
    Scalar(u32),
    Table(u32),
}

pub enum Stage<L> {
    Loop(L),
    Call(Call),
}

pub struct Call {
    pub routine: Routine,
    pub operands: Vec<Place>,
    /// The scratch slots for the results, which are none of the operands'. Only noise fills several.
    pub slots: Vec<u32>,
}

/// Arithmetic on each sample of a block.
#[derive(Default)]
pub struct Loop {
    /// Where the values lie that it uses and does not compute, other than constants.
    pub inputs: ExprMap<Place>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy)]
pub enum Step {
    Compute(Expr),
    Write(Place, Expr),
}

/// How much of each kind of memory a kernel touches.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    pub arguments: usize,
    pub scalars: usize,
    pub columns: usize,
    pub table: usize,
    pub slots: usize,
    /// The number of samples in a block.
    pub block: usize,
}

impl Needs {
    /// The number of doubles from one scratch slot to the next. The odd number of cache lines
    /// over a block keeps slots that are only partly used out of each other's cache sets.
    pub fn stride(&self) -> usize {
        self.block + 9 * 8
    }

    fn include(&mut self, cell: Cell) {
        match cell {
            Cell::Scalar(index) => self.scalars = self.scalars.max(index as usize + 1),
            Cell::Column(index) => self.columns = self.columns.max(index as usize + 1),
        }
    }
}

pub struct Plan {
    pub uniform: Vec<(Target, Expr)>,
    pub stages: Vec<Stage<Loop>>,
    /// The columns that it changes.
    pub written: Vec<u32>,
    pub needs: Needs,
    pub uniform_nodes: usize,
    pub varying_nodes: usize,
}

impl Plan {
    pub fn new(arena: &mut Arena, kernel: &Kernel) -> Result<Self, JitError> {
        let stores = effective_stores(arena, kernel);
        let values: Vec<Expr> = stores.iter().map(|store| store.value).collect();
        let nodes = arena.children_first(&values);
        let mut needs = survey(arena, &nodes)?;
        let (mut uniform, mut written, mut varying) = (Vec::new(), Vec::new(), Vec::new());
        for Store { cell, value } in stores {
            needs.include(cell);
            match cell {
                Cell::Scalar(_) if is_varying(arena, value) => {
                    return Err(JitError::Malformed("a scalar that varies by sample".into()));
                }
                Cell::Scalar(index) => uniform.push((Target::Scalar(index), value)),
                Cell::Column(index) => {
                    written.push(index);
                    varying.push(value);
                }
            }
        }
        // Offsets in the machine code have 32 bits.
        if needs.arguments.max(needs.scalars).max(needs.columns) > 1 << 27 {
            return Err(JitError::Malformed("more than 2^27 cells".into()));
        }
        let varying = rewrite(arena, kernel.latitude, &written, varying);
        let items = order::order(arena, &written, &varying);
        let placed = places::place(arena, stages::split(arena, &items));
        (needs.table, needs.slots) = (placed.table.len(), placed.slots);
        let fitting = SCRATCH_BYTES / placed.bytes_per_sample.max(1);
        needs.block = fitting
            .clamp(SMALLEST_BLOCK, LARGEST_BLOCK)
            .next_power_of_two();
        let varying_nodes = nodes
            .iter()
            .filter(|&&node| is_varying(arena, node))
            .count();
        uniform.extend((0..).map(Target::Table).zip(placed.table));
        Ok(Self {
            uniform,
            stages: placed.stages,
            written,
            needs,
            uniform_nodes: nodes.len() - varying_nodes,
            varying_nodes,
        })
    }
}

/// Cheaper ways to the `values` that go to `columns`.
fn rewrite(
    arena: &mut Arena,
    latitude: Latitude,
    columns: &[u32],
    mut values: Vec<Expr>,
) -> Vec<Expr> {
    if let Some(weights) = columns
        .iter()
        .position(|&it| Some(it) == latitude.log_weights)
    {
        values = exponents::simplify(arena, &values, values[weights]);
    }
    let values = standard::name_draws(arena, &values);
    let values = affine::fold_into_noise(arena, &values);
    let values = coins::expose_tosses(arena, &values);
    let values = choices::share_tests(arena, &values);
    let loosened = loosen::loosen(arena, latitude, columns, &values);
    fuse::fuse(arena, &loosened.values, &loosened.fusable)
}

pub fn is_varying(arena: &Arena, expr: Expr) -> bool {
    arena.contains(expr, Contents::VARYING)
}

/// The nodes under `roots` that differ between samples, operands first.
fn varying_nodes(arena: &Arena, roots: &[Expr]) -> Vec<Expr> {
    arena.children_first_where(roots, |expr| is_varying(arena, expr))
}

/// How often each of `nodes` is a root or an operand.
fn count_uses(arena: &Arena, roots: &[Expr], nodes: &[Expr]) -> ExprMap<u32> {
    let mut uses = ExprMap::default();
    for &used in nodes
        .iter()
        .flat_map(|&node| arena.operands(node))
        .chain(roots)
    {
        *uses.entry(used).or_default() += 1;
    }
    uses
}

/// The last store to each cell, unless it leaves the cell as it was.
fn effective_stores(arena: &Arena, kernel: &Kernel) -> Vec<Store> {
    let last: IndexMap<Cell, Store> = kernel.stores.iter().map(|it| (it.cell, *it)).collect();
    let changes = |store: &Store| arena.op(store.value) != Op::Cell(store.cell);
    last.into_values().filter(changes).collect()
}

/// Checks that a kernel may hold each node, and finds what they read.
fn survey(arena: &Arena, nodes: &[Expr]) -> Result<Needs, JitError> {
    let mut needs = Needs::default();
    for &node in nodes {
        match arena.view(node) {
            (Op::Argument(index), _) => needs.arguments = needs.arguments.max(index as usize + 1),
            (Op::Cell(cell), _) => needs.include(cell),
            (Op::Call(function), operands) if operands.len() == function.arity() => {}
            (Op::Cdf(_) | Op::Draw(_) | Op::AtScore(_) | Op::Settle, [_, _, ..])
            | (Op::Noise(_), _) => {}
            _ if arena.constant(node).is_some() => {}
            (op, _) => return Err(JitError::Malformed(format!("{op:?}"))),
        }
    }
    Ok(needs)
}
