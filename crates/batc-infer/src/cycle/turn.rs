//! The moves of a cycle, joined into one set of stores.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use batc_jit::Recurrence;
use batc_passes::{FAULT_SCALAR, Spread};
use batc_theory::{Arena, Cell, Expr, ExprMap, Function, Op};
use indexmap::IndexMap;

use super::orbit::Loops;
use crate::CompiledStage;
use crate::listing::Listing;
use crate::population::Program;
use crate::route::Leg;

/// A larger turn takes long to compile, and gains little from a loop.
const MOST_NODES: usize = 4000;

pub struct Turn {
    pub arena: Arena,
    pub whole: Recurrence,
    /// The length of the cycle.
    pub legs: usize,
    /// For each argument, whether it is the same in all the turns of a stretch.
    pub steady: Vec<bool>,
    /// The scalars that it writes and that no other argument ever reaches.
    pub free: Vec<Free>,
    pub loops: Loops,
    is_new: AtomicBool,
}

pub struct Free {
    pub scalar: u32,
    /// The positions among the free scalars of those that its new value reads.
    pub reads: Vec<usize>,
}

/// A turn so far.
#[derive(Default)]
struct Joiner {
    arena: Arena,
    /// The scalars that have been written, over their contents at the start.
    written: IndexMap<u32, Expr>,
    faults: Vec<Expr>,
    reports: Vec<Expr>,
    arguments: u32,
}

impl Turn {
    /// `None` unless the moves are a modest amount of plain arithmetic on scalars.
    pub fn join(program: Program, legs: &[Leg], steady: Vec<bool>) -> Option<Self> {
        let mut joiner = Joiner::default();
        for &leg in legs {
            let compiled = &program.moves[leg.id.index()];
            if compiled.summary.varies() {
                return None;
            }
            for stage in &compiled.stages {
                joiner.add(program.arena, stage, leg.arguments)?;
            }
            for &scalar in &compiled.reports {
                let value = joiner.value_of(scalar);
                joiner.reports.push(value);
            }
            joiner.arguments += leg.arguments;
        }
        let (arena, whole) = joiner.finish();
        Some(Self {
            free: free_scalars(&arena, &whole, &steady),
            steady,
            arena,
            whole,
            legs: legs.len(),
            loops: Loops::default(),
            is_new: AtomicBool::new(true),
        })
    }

    /// True only the first time that it is asked.
    pub fn is_met_first(&self) -> bool {
        self.is_new.swap(false, Relaxed)
    }
}

impl Joiner {
    fn add(&mut self, source: &Arena, stage: &CompiledStage, arguments: u32) -> Option<()> {
        let kernel = &stage.plan.kernel;
        let listing = Listing::new(source, &kernel.values(), |_| true);
        if !stage.plan.matrices.is_empty()
            || self.arena.node_count() + listing.lines.len() > MOST_NODES
        {
            return None;
        }
        let mut values = Vec::new();
        listing.run(&mut values, |line, earlier| match line.op {
            Op::Cell(own) if let Cell::Scalar(scalar) = stage.plan.cell(own) => {
                self.value_of(scalar)
            }
            Op::Argument(index) if index >= arguments => Expr::NAN,
            Op::Argument(index) => self.arena.leaf(Op::Argument(self.arguments + index)),
            op => self.arena.make(op, &line.pick(earlier)),
        });
        for (store, &root) in kernel.stores.iter().zip(&listing.roots) {
            let Cell::Scalar(scalar) = stage.plan.cell(store.cell) else {
                return None;
            };
            self.written.insert(scalar, values[root]);
        }
        if stage.plan.fault != Spread::Absent {
            self.faults.extend(self.written.get(&FAULT_SCALAR));
        }
        Some(())
    }

    fn value_of(&mut self, scalar: u32) -> Expr {
        let written = self.written.get(&scalar).copied();
        written.unwrap_or_else(|| self.arena.leaf(Op::Cell(Cell::Scalar(scalar))))
    }

    /// A fault is kept from turn to turn, since nothing looks between them.
    fn finish(mut self) -> (Arena, Recurrence) {
        let arena = &mut self.arena;
        if !self.faults.is_empty() {
            let size = |&fault: &Expr| arena.call(Function::Abs, &[fault]);
            let mut terms: Vec<Expr> = self.faults.iter().map(size).collect();
            terms.push(arena.leaf(Op::Cell(Cell::Scalar(FAULT_SCALAR))));
            self.written.insert(FAULT_SCALAR, arena.sum(terms));
        }
        let changes =
            |&(scalar, value): &(u32, Expr)| arena.op(value) != Op::Cell(Cell::Scalar(scalar));
        let whole = Recurrence {
            stores: self.written.into_iter().filter(changes).collect(),
            reports: self.reports,
            from_tape: self.arguments as usize,
            from_table: 0,
        };
        (self.arena, whole)
    }
}

fn free_scalars(arena: &Arena, whole: &Recurrence, steady: &[bool]) -> Vec<Free> {
    // What each store reads of the others, by position, and whether it reads no changing argument.
    let mut positions = ExprMap::default();
    for node in arena.children_first(&whole.roots()) {
        if let Op::Cell(Cell::Scalar(scalar)) = arena.op(node)
            && let Some(position) = whole.stores.iter().position(|it| it.0 == scalar)
        {
            positions.insert(node, position);
        }
    }
    let (mut is_free, mut reads) = (Vec::new(), Vec::new());
    for &(_, value) in &whole.stores {
        let nodes = arena.children_first(&[value]);
        let changes =
            |&node: &Expr| matches!(arena.op(node), Op::Argument(it) if !steady[it as usize]);
        is_free.push(!nodes.iter().any(changes));
        reads.push(Vec::from_iter(
            nodes.iter().filter_map(|it| positions.get(it).copied()),
        ));
    }
    close(&mut is_free, |store| &reads[store]);
    let stores: Vec<usize> = (0..is_free.len()).filter(|&it| is_free[it]).collect();
    let place = |read: &usize| stores.partition_point(|it| it < read);
    let free = |&store: &usize| Free {
        scalar: whole.stores[store].0,
        reads: reads[store].iter().map(place).collect(),
    };
    stores.iter().map(free).collect()
}

/// Takes out of a set each member that reads something outside it.
pub fn close<'r>(members: &mut [bool], reads: impl Fn(usize) -> &'r [usize]) {
    let mut has_shrunk = true;
    while std::mem::take(&mut has_shrunk) {
        for index in 0..members.len() {
            if members[index] && reads(index).iter().any(|&it| !members[it]) {
                (members[index], has_shrunk) = (false, true);
            }
        }
    }
}
