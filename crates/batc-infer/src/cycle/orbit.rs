//! The scalars that have come to repeat, and the loops that take them from a table.
//!
//! If some scalars read only each other, and hold the same bits as they did some turns ago, they
//! go through those turns for ever. Rounding often leaves a settled covariance flickering in its
//! last digits, so that is more than one turn.

use std::sync::{Arc, Mutex, PoisonError};

use batc_jit::{Compiler, Memory, Recurrence, RecurrenceCode, Turns};
use batc_theory::{Cell, Expr, ExprMap, ExprSet, Op};
use rustc_hash::FxHashMap;

use super::turn::{Turn, close};
use crate::listing::Listing;

/// The most turns in an orbit.
const LONGEST: usize = 256;
/// A table is repeated up to this many turns, so that each call of a loop does enough.
const SHORTEST_TABLE: usize = 64;
/// The most loops for one turn.
const MOST_LOOPS: usize = 8;

pub struct Orbit {
    /// For each of the turn's free scalars, whether it repeats.
    repeats: Vec<bool>,
    /// The free scalars before each turn of the orbit, from the next turn on.
    phases: Vec<Vec<f64>>,
}

/// The search for the orbit that holds the most scalars.
pub struct Search<'t> {
    turn: &'t Turn,
    /// The free scalars at the start, and after each turn since.
    states: Vec<Vec<f64>>,
    repeats: Vec<bool>,
    length: usize,
}

/// A turn's loops, by the scalars that repeat.
#[derive(Default)]
pub struct Loops(Mutex<FxHashMap<Vec<bool>, Option<Arc<Loop>>>>);

struct Loop {
    code: RecurrenceCode,
    /// Its roots are a turn's row of the table.
    row: Listing,
}

impl<'t> Search<'t> {
    pub fn new(turn: &'t Turn, memory: &Memory) -> Self {
        Self {
            turn,
            states: vec![state(turn, memory)],
            repeats: vec![false; turn.free.len()],
            length: 1,
        }
    }

    /// Whether another turn is worth taking, given that it may take `turns` in all.
    pub fn could_gain(&self, turns: usize) -> bool {
        self.states.len() <= turns.min(LONGEST) && self.repeats.contains(&false)
    }

    /// Looks at the scalars after one more turn.
    pub fn note(&mut self, memory: &Memory) {
        let now = state(self.turn, memory);
        let pairs = now.iter().zip(&self.states[0]);
        let mut repeats: Vec<bool> = pairs.map(|(a, b)| a.to_bits() == b.to_bits()).collect();
        close(&mut repeats, |index| &self.turn.free[index].reads);
        let count = |set: &[bool]| set.iter().filter(|&&it| it).count();
        if count(&repeats) > count(&self.repeats) {
            (self.repeats, self.length) = (repeats, self.states.len());
        }
        self.states.push(now);
    }

    pub fn conclude(mut self) -> Orbit {
        let turns = self.states.len() - 1;
        self.states.truncate(self.length);
        self.states.rotate_left(turns % self.length);
        Orbit {
            repeats: self.repeats,
            phases: self.states,
        }
    }
}

fn state(turn: &Turn, memory: &Memory) -> Vec<f64> {
    let scalars = turn.free.iter();
    scalars.map(|it| memory.scalar(it.scalar)).collect()
}

impl Orbit {
    /// Runs `turns` and checks nothing. `None` if there is no loop for them.
    pub fn run(
        &self,
        turn: &Turn,
        turns: usize,
        mut tape: &[f64],
        mut reports: &mut [f64],
        memory: &mut Memory,
    ) -> Option<()> {
        let found = turn.loops.get(turn, &self.repeats)?;
        let copies = SHORTEST_TABLE.div_ceil(self.phases.len());
        let table = self.table(turn, &found.row, tape, memory).repeat(copies);
        let stride = copies * self.phases.len();
        for first in (0..turns).step_by(stride) {
            let count = stride.min(turns - first);
            let turns = Turns {
                count,
                tape: tape.split_off(..count * turn.whole.from_tape)?,
                table: &table,
                reports: reports.split_off_mut(..count * turn.whole.reports.len())?,
            };
            found.code.run(turns, memory);
        }
        self.enter(turn, turns % self.phases.len(), memory);
        Some(())
    }

    /// A row for each phase. It leaves the scalars that repeat in the last.
    fn table(&self, turn: &Turn, row: &Listing, tape: &[f64], memory: &mut Memory) -> Vec<f64> {
        let (mut table, mut values) = (Vec::new(), Vec::new());
        for phase in 0..self.phases.len() {
            self.enter(turn, phase, memory);
            row.run(&mut values, |line, earlier| match line.op {
                Op::Cell(Cell::Scalar(scalar)) => memory.scalar(scalar),
                Op::Argument(position) => tape[position as usize],
                _ => line.number(|it| earlier[it]).unwrap_or(f64::NAN),
            });
            table.extend(row.roots.iter().map(|&it| values[it]));
        }
        table
    }

    fn enter(&self, turn: &Turn, phase: usize, memory: &mut Memory) {
        for (index, free) in turn.free.iter().enumerate() {
            if self.repeats[index] {
                memory.set_scalar(free.scalar, self.phases[phase][index]);
            }
        }
    }
}

impl Loops {
    fn get(&self, turn: &Turn, repeats: &[bool]) -> Option<Arc<Loop>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() < MOST_LOOPS && !all.contains_key(repeats) {
            all.insert(repeats.to_vec(), Loop::compile(turn, repeats).map(Arc::new));
        }
        all.get(repeats)?.clone()
    }
}

impl Loop {
    fn compile(turn: &Turn, repeats: &[bool]) -> Option<Self> {
        let free = turn.free.iter().zip(repeats);
        let repeating = Vec::from_iter(free.filter(|it| *it.1).map(|it| it.0.scalar));
        let mut rest = turn.whole.clone();
        rest.stores.retain(|it| !repeating.contains(&it.0));
        let tabled = tabled(turn, &rest);

        let mut arena = turn.arena.clone();
        let arguments = (rest.from_tape as u32..).map(|it| arena.leaf(Op::Argument(it)));
        let replacements: ExprMap<Expr> = tabled.iter().copied().zip(arguments).collect();
        let mut roots = arena.substitute(&rest.roots(), &replacements);
        rest.reports = roots.split_off(rest.stores.len());
        for (store, value) in rest.stores.iter_mut().zip(roots) {
            store.1 = value;
        }
        rest.from_table = tabled.len();
        let code = Compiler::new().and_then(|it| it.compile_recurrence(&arena, &rest));
        Some(Self {
            code: code.ok()?,
            row: Listing::new(&turn.arena, &tabled, |_| true),
        })
    }
}

/// The greatest terms of `rest` that read neither a changing argument nor a scalar that it writes.
fn tabled(turn: &Turn, rest: &Recurrence) -> Vec<Expr> {
    let (arena, roots) = (&turn.arena, rest.roots());
    let (mut driven, mut wanted) = (ExprSet::default(), ExprSet::default());
    for node in arena.children_first(&roots) {
        let is_driven = match arena.view(node) {
            (Op::Argument(position), _) => !turn.steady[position as usize],
            (Op::Cell(Cell::Scalar(scalar)), _) => rest.stores.iter().any(|it| it.0 == scalar),
            (_, operands) => operands.iter().any(|it| driven.contains(it)),
        };
        if is_driven {
            driven.insert(node);
            wanted.extend(arena.operands(node));
        }
    }
    wanted.extend(roots);
    let is_tabled = |it: &Expr| !driven.contains(it) && arena.constant(*it).is_none();
    wanted.into_iter().filter(is_tabled).collect()
}
