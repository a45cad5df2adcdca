//! Instructions to bytes.

use std::fmt::Write;

use iced_x86::{Code, Encoder, FastFormatter, IcedError, Instruction, MemoryOperand, Register};

use super::codes::{BROADCAST, Codes, LOAD, STORE};
use super::{COLUMNS, CONSTANTS, HOLDERS, OFFSET, SAMPLE, SCRATCH, SPARE, SPILL, TABLE};
use crate::plan::Place;
use crate::{JitError, Width};

/// Where in memory a vector lies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Home {
    Constant(u32),
    /// One of the vectors that a turn of the loop takes from a place.
    Place {
        place: Place,
        copy: usize,
    },
    /// So many bytes into the spill area.
    Spill(usize),
}

impl Home {
    /// Whether it holds one number for all lanes.
    pub fn is_uniform(self) -> bool {
        matches!(
            self,
            Self::Constant(_)
                | Self::Place {
                    place: Place::Table(_),
                    ..
                }
        )
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    Register(Register),
    Memory(MemoryOperand),
    Home(Home),
    Immediate(i32),
}

impl From<Register> for Operand {
    fn from(register: Register) -> Self {
        Self::Register(register)
    }
}

pub fn at(base: Register, offset: usize) -> Operand {
    Operand::Memory(MemoryOperand::with_base_displ(base, offset as i64))
}

/// A jump whose target comes later.
pub struct ForwardJump {
    end: usize,
}

pub struct Assembler<'l> {
    width: Width,
    stride: usize,
    encoder: Encoder,
    position: usize,
    /// The end of each forward jump, and its target.
    landings: Vec<(usize, usize)>,
    /// The column that [`SPARE`] points to.
    current_column: Option<u32>,
    /// The columns that the first of the [`HOLDERS`] point to.
    held_columns: Vec<u32>,
    listing: Option<(&'l mut String, FastFormatter)>,
    error: Option<JitError>,
}

impl<'l> Assembler<'l> {
    pub fn new(width: Width, stride: usize, listing: Option<&'l mut String>) -> Self {
        Self {
            width,
            stride,
            encoder: Encoder::new(64),
            position: 0,
            landings: Vec::new(),
            current_column: None,
            held_columns: Vec::new(),
            listing: listing.map(|text| (text, FastFormatter::new())),
            error: None,
        }
    }

    pub fn is_avx512(&self) -> bool {
        self.width == Width::Avx512
    }

    pub fn lanes(&self) -> usize {
        if self.is_avx512() { 8 } else { 4 }
    }

    pub fn vector_registers(&self) -> impl Iterator<Item = Register> + use<> {
        let (first, count) = if self.is_avx512() {
            (Register::ZMM0, 32)
        } else {
            (Register::YMM0, 16)
        };
        (0..count).map(move |index: u32| first + index)
    }

    /// In AVX2 there are none, and masks are vectors.
    pub fn mask_registers(&self) -> impl Iterator<Item = Register> + use<> {
        (0..if self.is_avx512() { 7 } else { 0 }).map(|index: u32| Register::K1 + index)
    }

    pub fn pick(&self, codes: Codes) -> Code {
        if self.is_avx512() { codes.1 } else { codes.0 }
    }

    pub fn position(&self) -> usize {
        self.position
    }

    /// The position, as a target for jumps.
    pub fn label(&mut self) -> usize {
        self.current_column = None;
        self.position
    }

    pub fn branch(&mut self, code: Code, target: usize) {
        self.encode(Instruction::with_branch(code, target as u64));
    }

    /// `code` has a displacement of 32 bits.
    pub fn branch_forward(&mut self, code: Code) -> ForwardJump {
        self.branch(code, 0);
        ForwardJump { end: self.position }
    }

    pub fn land(&mut self, jump: &ForwardJump) {
        let target = self.label();
        self.comment(&format!(
            "the target of the jump that ends at {:x}",
            jump.end
        ));
        self.landings.push((jump.end, target));
    }

    /// Points registers at the first few of `columns`, until [`Self::release_columns`].
    pub fn hold_columns(&mut self, columns: impl Iterator<Item = u32>) {
        self.held_columns = columns.take(HOLDERS.len()).collect();
        for holder in self.saved_holders() {
            self.emit(Code::Push_r64, &[holder.into()]);
        }
        for (holder, column) in HOLDERS.into_iter().zip(self.held_columns.clone()) {
            self.point_to_column(holder, column);
        }
    }

    pub fn release_columns(&mut self) {
        for holder in self.saved_holders().rev() {
            self.emit(Code::Pop_r64, &[holder.into()]);
        }
    }

    /// An even number, which keeps the stack's alignment.
    fn saved_holders(&self) -> impl DoubleEndedIterator<Item = Register> + use<> {
        HOLDERS
            .into_iter()
            .take(self.held_columns.len().next_multiple_of(2))
    }

    fn holder_of(&self, column: u32) -> Option<Register> {
        let position = self.held_columns.iter().position(|&it| it == column)?;
        Some(HOLDERS[position])
    }

    fn point_to_column(&mut self, register: Register, column: u32) {
        self.emit(
            Code::Mov_r64_rm64,
            &[register.into(), at(COLUMNS, 8 * column as usize)],
        );
    }

    /// Copies a vector or a mask into a register.
    pub fn load(&mut self, register: Register, source: Operand) {
        match source {
            _ if is_mask(register) => self.emit(Code::VEX_Kmovb_kr_km8, &[register.into(), source]),
            Operand::Home(home) if home.is_uniform() => {
                let number = Operand::Memory(self.address(home));
                self.emit(self.pick(BROADCAST), &[register.into(), number]);
            }
            _ => self.emit(self.pick(LOAD), &[register.into(), source]),
        }
    }

    pub fn load_address(&mut self, register: Register, address: *const u8) {
        self.encode(Instruction::with2(
            Code::Mov_r64_imm64,
            register,
            address as u64,
        ));
    }

    pub fn store(&mut self, home: Home, register: Register) {
        let code = if is_mask(register) {
            Code::VEX_Kmovb_m8_kr
        } else {
            self.pick(STORE)
        };
        self.emit(code, &[Operand::Home(home), register.into()]);
    }

    pub fn emit(&mut self, code: Code, operands: &[Operand]) {
        self.emit_where(Register::None, code, operands);
    }

    /// An instruction that changes only the lanes in `mask`.
    pub fn emit_where(&mut self, mask: Register, code: Code, operands: &[Operand]) {
        let resolve = |&operand: &Operand| match operand {
            Operand::Home(home) => Operand::Memory(MemoryOperand {
                is_broadcast: home.is_uniform(),
                ..self.address(home)
            }),
            _ => operand,
        };
        let operands: smallvec::SmallVec<[Operand; 4]> = operands.iter().map(resolve).collect();
        self.encode(instruction(code, &operands).map(|mut instruction| {
            instruction.set_op_mask(mask);
            instruction
        }));
    }

    fn address(&mut self, home: Home) -> MemoryOperand {
        let displaced = |base, bytes: usize| MemoryOperand::with_base_displ(base, bytes as i64);
        let (place, first) = match home {
            Home::Constant(index) => return displaced(CONSTANTS, 8 * index as usize),
            Home::Spill(offset) => return displaced(SPILL, offset),
            Home::Place { place, copy } => (place, copy * self.lanes()),
        };
        let (base, index, start) = match place {
            Place::Table(index) => return displaced(TABLE, 8 * index as usize),
            Place::Scratch(slot) | Place::Singles(slot) | Place::Flags(slot) => {
                (SCRATCH, OFFSET, 8 * self.stride * slot as usize)
            }
            Place::Column(column) if let Some(holder) = self.holder_of(column) => {
                (holder, SAMPLE, 0)
            }
            Place::Column(column) => {
                if self.current_column.replace(column) != Some(column) {
                    self.point_to_column(SPARE, column);
                }
                (SPARE, SAMPLE, 0)
            }
        };
        let size = place.bytes();
        // A size of 1 asks for the shortest displacement that fits.
        let displacement = (start + size * first) as i64;
        MemoryOperand::with_base_index_scale_displ_size(base, index, size as u32, displacement, 1)
    }

    fn encode(&mut self, instruction: Result<Instruction, IcedError>) {
        let length = instruction.and_then(|instruction| {
            if let Some((text, formatter)) = &mut self.listing {
                let _ = write!(text, "{:6x}  ", self.position);
                formatter.format(&instruction, text);
                text.push('\n');
            }
            self.encoder.encode(&instruction, self.position as u64)
        });
        match length {
            Ok(length) => self.position += length,
            Err(error) => self.error = Some(JitError::backend(error)),
        }
    }

    pub fn comment(&mut self, comment: &str) {
        if let Some((text, _)) = &mut self.listing {
            let _ = writeln!(text, "; {comment}");
        }
    }

    pub fn finish(mut self) -> Result<Vec<u8>, JitError> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let mut bytes = self.encoder.take_buffer();
        for (end, target) in self.landings {
            bytes[end - 4..end].copy_from_slice(&((target - end) as u32).to_le_bytes());
        }
        Ok(bytes)
    }
}

pub fn is_mask(register: Register) -> bool {
    (Register::K0..=Register::K7).contains(&register)
}

fn instruction(code: Code, operands: &[Operand]) -> Result<Instruction, IcedError> {
    use Operand::{Immediate as I, Memory as M, Register as R};
    match *operands {
        [] => Ok(Instruction::with(code)),
        [R(a)] => Instruction::with1(code, a),
        [R(a), R(b)] => Instruction::with2(code, a, b),
        [R(a), M(b)] => Instruction::with2(code, a, b),
        [R(a), I(b)] => Instruction::with2(code, a, b),
        [M(a), R(b)] => Instruction::with2(code, a, b),
        [M(a), I(b)] => Instruction::with2(code, a, b),
        [R(a), R(b), R(c)] => Instruction::with3(code, a, b, c),
        [R(a), R(b), M(c)] => Instruction::with3(code, a, b, c),
        [R(a), R(b), I(c)] => Instruction::with3(code, a, b, c),
        [R(a), M(b), I(c)] => Instruction::with3(code, a, b, c),
        [R(a), R(b), R(c), R(d)] => Instruction::with4(code, a, b, c, d),
        [R(a), R(b), M(c), R(d)] => Instruction::with4(code, a, b, c, d),
        [R(a), R(b), R(c), I(d)] => Instruction::with4(code, a, b, c, d),
        [R(a), R(b), M(c), I(d)] => Instruction::with4(code, a, b, c, d),
        _ => unreachable!("{code:?} has operands of no known form"),
    }
}
