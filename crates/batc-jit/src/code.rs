//! Running compiled code.
//!
//! Every call is sound for one reason: the plan's [`Needs`] bound all that the code touches, and
//! [`Code::run`] makes that much room first.

#![expect(unsafe_code)]

use std::cell::RefCell;
use std::sync::Arc;
use std::{fmt, mem, ptr, slice};

use batc_theory::CellTable;
use cranelift_module::FuncId;
use smallvec::SmallVec;

use crate::buffer::{self, Buffer, TILE};
use crate::compiler::Loops;
use crate::cranelift::Executable;
use crate::frame::{Frame, FusedLoop, UniformPart};
use crate::plan::{Call, Needs, Place, Plan, Stage};
use crate::routine::{self, Input, Routine};
use crate::{Memory, sampler, scores};

/// A compiled kernel. Its memory is freed when the last clone is dropped.
#[derive(Clone)]
pub struct Code(Arc<Compiled>, Option<Arc<CellTable>>);

/// What the compiler made of a plan.
pub(crate) struct Parts {
    pub plan: Plan,
    pub executable: Executable,
    pub uniform: FuncId,
    pub loops: Loops,
    pub constants: Vec<u64>,
    pub bytes: usize,
}

struct Compiled {
    uniform: UniformPart,
    stages: Vec<Stage<FusedLoop>>,
    needs: Needs,

    spill: usize,
    written: Vec<u32>,
    constants: Vec<u64>,
    bytes: usize,
    _executable: Executable,
}

// SAFETY: the executable is only kept, to be dropped; nothing reaches it through a shared handle.
unsafe impl Sync for Compiled {}

/// Memory that holds nothing between runs. Populations that take turns on a thread share it, so
/// it stays in the cache.
#[derive(Default)]
struct Workspace {
    columns: Buffer<*mut f64>,
    table: Buffer<f64>,
    scratch: Buffer<f64>,
    spill: Buffer<f64>,
}

thread_local! {
    /// The second is for a kernel within another, such as a sampler's.
static WORKSPACES: [RefCell<Workspace>; 2] = Default::default();
}

impl Code {
    pub(crate) fn new(parts: Parts) -> Self {
        let Parts {
            plan,
            executable,
            loops,
            ..
        } = parts;
        let mut entries = loops.entries.iter().map(|&(function, offset)| {
            let address = executable.address(function).wrapping_add(offset);
            // SAFETY: a loop starts there, and `Compiled` keeps it alive.
            unsafe { mem::transmute::<*const u8, FusedLoop>(address) }
        });
        let stages = plan.stages.into_iter().filter_map(|stage| match stage {
            Stage::Loop(_) => entries.next().map(Stage::Loop),
            Stage::Call(call) => Some(Stage::Call(call)),
        });
        let uniform = executable.address(parts.uniform);
        Self(
            Arc::new(Compiled {
                // SAFETY: as for the loops.
                uniform: unsafe { mem::transmute::<*const u8, UniformPart>(uniform) },
                stages: stages.collect(),
                needs: plan.needs,

                spill: loops.spill_bytes / size_of::<f64>(),
                written: plan.written,
                constants: parts.constants,
                bytes: parts.bytes,
                _executable: executable,
            }),
            None,
        )
    }

    /// The same machine code, run on the cells that `table` gives for the kernel's own.
    #[must_use]
    pub fn on_cells(&self, table: &Arc<CellTable>) -> Self {
        Self(Arc::clone(&self.0), Some(Arc::clone(table)))
    }

    /// The size of its machine code.
    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// Runs the kernel once for all samples, adding any cells that `memory` lacks. Arguments past
    /// the end of `arguments` are NaN.
    #[inline]
    pub fn run(&self, arguments: &[f64], memory: &mut Memory) {
        match &self.1 {
            None => self.run_first(memory.samples(), arguments, memory),
            Some(table) => self.run_through(table, arguments, memory),
        }
    }

    #[inline(never)]
    fn run_through(&self, table: &CellTable, arguments: &[f64], memory: &mut Memory) {
        let has_columns = !self.0.stages.is_empty();
        let columns = if has_columns { &table.columns[..] } else { &[] };
        memory.through(&table.scalars, columns, |memory| {
            self.run_first(memory.samples(), arguments, memory)
        });
    }

    /// Runs it for the first `count` samples, and perhaps a few more.
    #[inline]
    pub(crate) fn run_first(&self, count: usize, arguments: &[f64], memory: &mut Memory) {
        let compiled = &*self.0;
        if arguments.len() < compiled.needs.arguments {
            return self.run_padded(count, arguments, memory);
        }
        if !compiled.stages.is_empty() {
            return compiled.run_blocks(count, arguments, memory);
        }
        let scalars = memory.scalars_mut(compiled.needs.scalars).as_mut_ptr();
        // SAFETY: see the module's comment. With no stages, nothing goes in the table.
        unsafe { (compiled.uniform)(arguments.as_ptr(), scalars, ptr::null_mut()) }
    }

    #[cold]
    fn run_padded(&self, count: usize, arguments: &[f64], memory: &mut Memory) {
        let mut padded = arguments.to_vec();
        padded.resize(self.0.needs.arguments, f64::NAN);
        self.run_first(count, &padded, memory);
    }
}

impl Compiled {
    fn run_blocks(&self, count: usize, arguments: &[f64], memory: &mut Memory) {
        WORKSPACES.with(
            |rooms| match rooms.iter().find_map(|it| it.try_borrow_mut().ok()) {
                Some(mut room) => self.run_in(&mut room, count, arguments, memory),
                None => self.run_in(&mut Workspace::default(), count, arguments, memory),
            },
        );
    }

    fn run_in(&self, room: &mut Workspace, count: usize, arguments: &[f64], memory: &mut Memory) {
        memory
            .weighed
            .take_if(|column| self.written.contains(column));
        let mut frame = self.prepare(memory, room);
        let scalars = memory.scalars_mut(self.needs.scalars).as_mut_ptr();
        // SAFETY: see the module's comment.
        unsafe { (self.uniform)(arguments.as_ptr(), scalars, room.table.pointer()) };
        let samples = count.min(memory.samples()).next_multiple_of(TILE);
        while frame.start < samples {
            frame.length = self.needs.block.min(samples - frame.start);
            for stage in &self.stages {
                // SAFETY: the frame has the room that the plan needs, and its block is whole
                // tiles that lie within the columns.
                match stage {
                    Stage::Loop(run) => unsafe { run(&frame) },
                    Stage::Call(call) => unsafe { self.call(call, &frame, memory) },
                }
            }
            frame.start += frame.length;
        }
    }

    fn prepare(&self, memory: &mut Memory, room: &mut Workspace) -> Frame {
        memory.reserve_columns(self.needs.columns);
        room.columns.make_room(self.needs.columns);
        let columns = &mut memory.columns[..self.needs.columns];
        for (pointer, column) in room.columns.iter_mut().zip(columns) {
            *pointer = column.pointer();
        }
        room.table.make_room(self.needs.table);
        room.scratch
            .make_room(self.needs.slots * self.needs.stride());
        room.spill.make_room(self.spill);
        Frame {
            columns: room.columns.as_ptr(),
            scratch: room.scratch.pointer(),
            table: room.table.pointer(),
            constants: self.constants.as_ptr(),
            spill: room.spill.pointer(),
            start: 0,
            length: 0,
        }
    }

    /// # Safety
    ///
    /// `frame` was prepared for this code and `memory`, and its block lies within the columns.
    unsafe fn call(&self, call: &Call, frame: &Frame, memory: &mut Memory) {
        let (slot, level) = (self.slot(frame, call.slots[0]), memory.level);
        let slots = call.slots.iter().map(|&it| self.slot(frame, it));
        // SAFETY: each slot holds a block of doubles, and is none of the others or the operands'.
        unsafe {
            let inputs = || call.operands.iter().map(|&place| self.input(frame, place));
            match call.routine {
                Routine::Uniforms => memory
                    .random
                    .fill_uniforms(level, slots.map(|it| block_mut(it, frame))),
                Routine::Singles(shape) => {
                    memory
                        .random
                        .fill_singles(level, shape, slots.map(|it| block_mut(it, frame)))
                }
                Routine::Tosses => {
                    let threshold = self.input(frame, call.operands[0]).at(0);
                    memory
                        .random
                        .fill_tosses(level, threshold, block_mut(slot, frame));
                }
                Routine::Sample(density) => {
                    let (inputs, count) = (Inputs::from_iter(inputs()), frame.samples(memory));
                    sampler::sample(
                        density,
                        &inputs,
                        memory,
                        &mut block_mut(slot, frame)[..count],
                    );
                    buffer::pad(block_mut(slot, frame), count);
                }
                Routine::LookUp(density) => {
                    let (inputs, count) = (Inputs::from_iter(inputs()), frame.samples(memory));
                    scores::look_up(density, &inputs, &mut block_mut(slot, frame)[..count]);
                    buffer::pad(block_mut(slot, frame), count);
                }
                Routine::Apply(op) => {
                    let (inputs, count) = (Inputs::from_iter(inputs()), frame.samples(memory));
                    routine::apply_each(op, &inputs, &mut block_mut(slot, frame)[..count]);
                    buffer::pad(block_mut(slot, frame), count);
                }
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Self::call`], and nothing writes to `place` while the result lives.
    unsafe fn input<'f>(&self, frame: &'f Frame, place: Place) -> Input<'f> {
        // SAFETY: the plan's needs include every place.
        unsafe {
            match place {
                Place::Table(index) => Input::Uniform(*frame.table.add(index as usize)),
                Place::Column(index) => {
                    let column = *frame.columns.add(index as usize);
                    Input::Varying(block(column.add(frame.start), frame))
                }
                Place::Scratch(slot) => Input::Varying(block(self.slot(frame, slot), frame)),
                Place::Singles(slot) => Input::Singles(block(self.slot(frame, slot), frame)),
                Place::Flags(slot) => Input::Flags(block(self.slot(frame, slot), frame)),
            }
        }
    }

    fn slot(&self, frame: &Frame, slot: u32) -> *mut f64 {
        frame
            .scratch
            .wrapping_add(slot as usize * self.needs.stride())
    }
}

type Inputs<'f> = SmallVec<[Input<'f>; 4]>;

impl Frame {
    /// The block's length, less any padding.
    fn samples(&self, memory: &Memory) -> usize {
        self.length.min(memory.samples() - self.start)
    }
}

/// # Safety
///
/// A block of doubles lies at `start`, and `T` is a number type that is no larger.
unsafe fn block<T>(start: *const f64, frame: &Frame) -> &[T] {
    // SAFETY: the caller promises it.
    unsafe { slice::from_raw_parts(start.cast(), frame.length) }
}

/// # Safety
///
/// As for [`block`], and nothing else uses that block while the result lives.
unsafe fn block_mut<'a, T>(start: *mut f64, frame: &Frame) -> &'a mut [T] {
    // SAFETY: the caller promises it.
    unsafe { slice::from_raw_parts_mut(start.cast(), frame.length) }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Code")
            .field("bytes", &self.bytes())
            .finish_non_exhaustive()
    }
}
