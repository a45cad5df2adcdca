//! Fused loops at the full width of AVX2 and AVX-512, which Cranelift does not reach.
//!
//! One turn of a loop takes several vectors, so that the processor always has independent
//! instructions to run. The code follows the System V convention.

mod assembler;
mod codes;
mod emit;
mod registers;
mod rescue;
mod schedule;
mod timing;

use std::mem::offset_of;

use iced_x86::{Code, Register};
use indexmap::IndexMap;

use crate::frame::Frame;
use crate::lanes::{LaneOp, Program};
use crate::plan::Place;
use crate::{JitError, Width};
use assembler::{Assembler, Home, Operand, at};
use emit::Emitter;
use schedule::{Room, Schedule};

const COLUMNS: Register = Register::RSI;
const SCRATCH: Register = Register::RDX;
const TABLE: Register = Register::RCX;
const CONSTANTS: Register = Register::R8;
const SPILL: Register = Register::R9;
/// The first sample of this turn, as an index into the columns.
const SAMPLE: Register = Register::R10;
/// The same sample, as an index into the scratch slots.
const OFFSET: Register = Register::R11;
const FRAME: Register = Register::RDI;
/// Free for any use. Mostly it points to a column.
const SPARE: Register = Register::RAX;

/// They point to the columns that a loop uses most. A callee must restore them.
const HOLDERS: [Register; 6] = [
    Register::RBX,
    Register::RBP,
    Register::R12,
    Register::R13,
    Register::R14,
    Register::R15,
];

/// The loops of one kernel, as one piece of code that can lie anywhere.
pub struct Assembled {
    pub bytes: Vec<u8>,
    /// Where each [`FusedLoop`](crate::frame::FusedLoop) starts.
    pub entries: Vec<usize>,
    pub spill_bytes: usize,
}

/// Scratch slots are `stride` doubles apart. The code is also written to `listing` as text.
pub fn assemble(
    programs: &[Program],
    width: Width,
    stride: usize,
    listing: Option<&mut String>,
) -> Result<Assembled, JitError> {
    let mut assembler = Assembler::new(width, stride, listing);
    let trampoline = rescue::emit_trampoline_if_needed(&mut assembler, programs);
    // Past this size, more copies cost more to assemble and to fetch than they save.
    let is_large = programs.iter().map(Vec::len).sum::<usize>() > 4000;
    let most_copies = if is_large { 4 } else { 8 };
    let room = Room {
        vectors: assembler.vector_registers().count(),
        masks: assembler.mask_registers().count(),
    };
    let (mut entries, mut spill_bytes) = (Vec::new(), 0);
    for program in programs {
        assembler.comment("a loop");
        entries.push(assembler.position());
        let schedule = Schedule::new(program, room, most_copies);
        spill_bytes = spill_bytes.max(emit_loop(&mut assembler, &schedule, trampoline));
    }
    Ok(Assembled {
        bytes: assembler.finish()?,
        entries,
        spill_bytes,
    })
}

fn most_used_columns(schedule: &Schedule) -> impl Iterator<Item = u32> {
    let mut uses = IndexMap::<u32, usize>::new();
    let loaded = schedule.homes.iter().filter_map(|home| match home {
        Some(Home::Place { place, copy: 0 }) => Some(*place),
        _ => None,
    });
    let stored = schedule.steps.iter().filter_map(|step| match step.op {
        LaneOp::Store(place) if step.copy == 0 => Some(place),
        _ => None,
    });
    for place in loaded.chain(stored) {
        if let Place::Column(column) = place {
            *uses.entry(column).or_default() += 1;
        }
    }
    uses.sort_by(|_, a, _, b| b.cmp(a));
    uses.into_keys()
}

/// Gives the size of the spill area that it needs.
fn emit_loop(assembler: &mut Assembler<'_>, schedule: &Schedule, trampoline: usize) -> usize {
    for (register, offset) in [
        (COLUMNS, offset_of!(Frame, columns)),
        (SCRATCH, offset_of!(Frame, scratch)),
        (TABLE, offset_of!(Frame, table)),
        (CONSTANTS, offset_of!(Frame, constants)),
        (SPILL, offset_of!(Frame, spill)),
        (SAMPLE, offset_of!(Frame, start)),
    ] {
        assembler.emit(Code::Mov_r64_rm64, &[register.into(), at(FRAME, offset)]);
    }
    assembler.emit(Code::Xor_r64_rm64, &[OFFSET.into(), OFFSET.into()]);
    assembler.hold_columns(most_used_columns(schedule));
    let body = Emitter::new(assembler, schedule).emit_body();
    let step = Operand::Immediate((schedule.copies * assembler.lanes()) as i32);
    assembler.emit(Code::Add_rm64_imm8, &[SAMPLE.into(), step]);
    assembler.emit(Code::Add_rm64_imm8, &[OFFSET.into(), step]);
    assembler.emit(
        Code::Cmp_r64_rm64,
        &[OFFSET.into(), at(FRAME, offset_of!(Frame, length))],
    );
    assembler.branch(Code::Jb_rel32_64, body.top);
    assembler.release_columns();
    assembler.emit(Code::VEX_Vzeroupper, &[]);
    assembler.emit(Code::Retnq, &[]);
    for detour in body.detours {
        detour.emit(assembler, trampoline);
    }
    body.spill_bytes
}
