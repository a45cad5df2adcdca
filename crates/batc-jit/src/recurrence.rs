//! Scalar stores that are made many times over, in one compiled loop.

#![expect(unsafe_code)]

use std::mem;

use batc_theory::{Arena, Cell, Expr, Op};

use crate::cranelift::{Effort, Executable, Workshop};
use crate::{Compiler, JitError, Memory};

/// One turn of a loop. Its values hold no column and no noise.
#[derive(Clone, Debug, Default)]
pub struct Recurrence {
    /// Each scalar at most once. They all happen at once, from the old contents.
    pub stores: Vec<(u32, Expr)>,
    /// What each turn reports, also from the old contents.
    pub reports: Vec<Expr>,
    /// How many arguments a turn takes from the tape.
    pub from_tape: usize,
    /// How many more it takes from a table. They are numbered after the others.
    pub from_table: usize,
}

/// The numbers of some turns, each turn's after those of the one before.
pub struct Turns<'a> {
    pub count: usize,
    pub tape: &'a [f64],
    pub table: &'a [f64],
    pub reports: &'a mut [f64],
}

/// A compiled [`Recurrence`].
pub struct RecurrenceCode {
    entry: Entry,
    scalars: usize,
    from_tape: usize,
    from_table: usize,
    reports: usize,
    _executable: Executable,
}

/// It runs `count` turns, and at least one.
type Entry = unsafe extern "C" fn(
    count: usize,
    tape: *const f64,
    table: *const f64,
    reports: *mut f64,
    scalars: *mut f64,
);

// SAFETY: the executable is only kept, to be dropped; nothing reaches it through a shared handle.
unsafe impl Sync for RecurrenceCode {}

impl Recurrence {
    pub fn roots(&self) -> Vec<Expr> {
        let values = self.stores.iter().map(|&(_, value)| value);
        values.chain(self.reports.iter().copied()).collect()
    }

    /// How many scalars it needs, once it is known that `nodes` read nothing out of bounds.
    fn scalar_count(&self, arena: &Arena, nodes: &[Expr]) -> Result<usize, JitError> {
        let written = self.stores.iter().map(|&(scalar, _)| scalar as usize + 1);
        let mut count = written.max().unwrap_or(0);
        let arguments = self.from_tape + self.from_table;
        for &node in nodes {
            match arena.op(node) {
                Op::Cell(Cell::Scalar(scalar)) => count = count.max(scalar as usize + 1),
                op @ Op::Argument(index) if index as usize >= arguments => {
                    return Err(JitError::Malformed(format!("{op:?}")));
                }
                _ => {}
            }
        }
        // Offsets in the machine code have 32 bits.
        if count.max(arguments).max(self.reports.len()) > 1 << 27 {
            return Err(JitError::Malformed("more than 2^27 cells".into()));
        }
        Ok(count)
    }
}

impl Compiler {
    pub fn compile_recurrence(
        &self,
        arena: &Arena,
        recurrence: &Recurrence,
    ) -> Result<RecurrenceCode, JitError> {
        let nodes = arena.children_first(&recurrence.roots());
        let scalars = recurrence.scalar_count(arena, &nodes)?;
        let mut workshop = Workshop::new(Effort::Thorough, None)?;
        let function = workshop.add_recurrence(arena, recurrence)?;
        let executable = workshop.finish()?;
        Ok(RecurrenceCode {
            // SAFETY: a function of this signature starts there, and the result keeps it alive.
            entry: unsafe { mem::transmute::<*const u8, Entry>(executable.address(function)) },
            scalars,
            from_tape: recurrence.from_tape,
            from_table: recurrence.from_table,
            reports: recurrence.reports.len(),
            _executable: executable,
        })
    }
}

impl RecurrenceCode {
    /// # Panics
    ///
    /// If one of the slices is too short for that many turns.
    #[inline]
    pub fn run(&self, turns: Turns, memory: &mut Memory) {
        let count = turns.count;
        if count == 0 {
            return;
        }
        let tape = &turns.tape[..count.saturating_mul(self.from_tape)];
        let table = &turns.table[..count.saturating_mul(self.from_table)];
        let reports = &mut turns.reports[..count.saturating_mul(self.reports)];
        let scalars = memory.scalars_mut(self.scalars);
        // SAFETY: these slices are all that the code touches, as `scalar_count` has checked.
        unsafe {
            (self.entry)(
                count,
                tape.as_ptr(),
                table.as_ptr(),
                reports.as_mut_ptr(),
                scalars.as_mut_ptr(),
            );
        }
    }
}
