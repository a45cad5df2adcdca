//! The way out of a loop and back, for lanes that need a [`Fallback`].

use std::mem::offset_of;

use iced_x86::{Code, Register};

use super::assembler::{Assembler, ForwardJump, Home, Operand, at};
use super::{COLUMNS, CONSTANTS, FRAME, OFFSET, SAMPLE, SCRATCH, SPARE, SPILL, TABLE};
use crate::frame::{Fallback, Rescue};
use crate::lanes::{LaneOp, Program};

/// The start of the spill area holds a [`Rescue`], then every vector and mask register.
pub const RESERVED_BYTES: usize = Rescue::BYTES + 64 * (32 + 7);

/// The rare side of a branch, which is emitted after the loop.
pub struct Detour {
    jump: ForwardJump,
    resume: usize,
    fallback: Fallback,
    mask: Register,
    value: Register,
    operands: [Operand; 2],
}

impl Detour {
    /// Leaves the loop if `mask` has any lane, to patch those lanes of `value`.
    pub fn branch(
        assembler: &mut Assembler<'_>,
        fallback: Fallback,
        mask: Register,
        value: Register,
        operands: [Operand; 2],
    ) -> Self {
        let test = if assembler.is_avx512() {
            Code::VEX_Kortestb_kr_kr
        } else {
            Code::VEX_Vtestpd_ymm_ymmm256
        };
        assembler.emit(test, &[mask.into(), mask.into()]);
        let jump = assembler.branch_forward(Code::Jne_rel32_64);
        Self {
            jump,
            resume: assembler.label(),
            fallback,
            mask,
            value,
            operands,
        }
    }

    pub fn emit(self, assembler: &mut Assembler<'_>, trampoline: usize) {
        assembler.land(&self.jump);
        let to_bits = if assembler.is_avx512() {
            Code::VEX_Kmovb_r32_kr
        } else {
            Code::VEX_Vmovmskpd_r32_ymm
        };
        assembler.emit(to_bits, &[Register::EAX.into(), self.mask.into()]);
        assembler.emit(
            Code::Mov_rm32_r32,
            &[at(SPILL, offset_of!(Rescue, lanes)), Register::EAX.into()],
        );
        let fallback = Operand::Immediate(self.fallback as i32);
        assembler.emit(
            Code::Mov_rm32_imm32,
            &[at(SPILL, offset_of!(Rescue, fallback)), fallback],
        );
        let values = Home::Spill(offset_of!(Rescue, values));
        assembler.store(values, self.value);
        // Once saved, the value's register carries the operands.
        for (index, operand) in self.operands.into_iter().enumerate() {
            let is_the_value = operand == self.value.into();
            assembler.load(
                self.value,
                if is_the_value {
                    Operand::Home(values)
                } else {
                    operand
                },
            );
            let offset = offset_of!(Rescue, operands) + index * size_of::<[f64; 8]>();
            assembler.store(Home::Spill(offset), self.value);
        }
        assembler.branch(Code::Call_rel32_64, trampoline);
        assembler.load(self.value, Operand::Home(values));
        assembler.branch(Code::Jmp_rel32_64, self.resume);
    }
}

/// A subroutine that calls [`Rescue::perform`] and keeps every register but [`SPARE`].
pub fn emit_trampoline_if_needed(assembler: &mut Assembler<'_>, programs: &[Program]) -> usize {
    // With these and two return addresses on it, the stack is aligned to 16 bytes.
    const POINTERS: [Register; 8] = [
        FRAME, COLUMNS, SCRATCH, TABLE, CONSTANTS, SPILL, SAMPLE, OFFSET,
    ];
    let start = assembler.position();
    if !programs
        .iter()
        .flatten()
        .any(|it| matches!(it.op, LaneOp::Patch(_)))
    {
        return start;
    }
    assembler.comment("the way to a function's slow path");
    let homes = (Rescue::BYTES..).step_by(64).map(Home::Spill);
    let saved: Vec<_> = assembler
        .vector_registers()
        .chain(assembler.mask_registers())
        .zip(homes)
        .collect();
    for &(register, home) in &saved {
        assembler.store(home, register);
    }
    for pointer in POINTERS {
        assembler.emit(Code::Push_r64, &[pointer.into()]);
    }
    assembler.emit(Code::VEX_Vzeroupper, &[]);
    assembler.emit(Code::Mov_r64_rm64, &[Register::RDI.into(), SPILL.into()]);
    assembler.load_address(SPARE, Rescue::perform as *const u8);
    assembler.emit(Code::Call_rm64, &[SPARE.into()]);
    for pointer in POINTERS.into_iter().rev() {
        assembler.emit(Code::Pop_r64, &[pointer.into()]);
    }
    for &(register, home) in &saved {
        assembler.load(register, Operand::Home(home));
    }
    assembler.emit(Code::Retnq, &[]);
    start
}
