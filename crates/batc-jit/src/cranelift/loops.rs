//! Fused loops in 128-bit vectors, for any processor.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::{F32X4, F64, F64X2, I8X16, I16, I16X8, I32, I64, I64X2};
use cranelift_codegen::ir::{AbiParam, InstBuilder, MemFlagsData, Signature, Type, Value};
use cranelift_frontend::FunctionBuilder;
use smallvec::SmallVec;

use crate::frame::{Fallback, Frame, Rescue};
use crate::lanes::{Binary, Fusion, LaneOp, Predicate, Program, Rounding};
use crate::plan::Place;

const LANES: usize = 2;
/// A buffer's alignment is only a matter of speed.
const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

#[derive(Clone, Copy)]
pub struct Shape {
    /// The number of doubles from one scratch slot to the next.
    pub stride: usize,
    /// The number of vectors that one turn of the loop takes side by side.
    pub copies: usize,
}

pub fn build(code: &mut FunctionBuilder<'_>, frame: Value, program: &Program, shape: Shape) {
    let (body, exit) = (code.create_block(), code.create_block());
    let sample = code.append_block_param(body, I64);
    let mut field = |offset: usize| code.ins().load(I64, FLAGS, frame, offset as i32);
    let mut emitter = Emitter {
        columns: field(offset_of!(Frame, columns)),
        scratch: field(offset_of!(Frame, scratch)),
        table: field(offset_of!(Frame, table)),
        constants: field(offset_of!(Frame, constants)),
        spill: field(offset_of!(Frame, spill)),
        start: field(offset_of!(Frame, start)),
        length: field(offset_of!(Frame, length)),
        sample,
        shape,
        code,
    };
    let first = emitter.code.ins().iconst(I64, 0);
    emitter.code.ins().jump(body, &[first.into()]);
    emitter.code.switch_to_block(body);
    emitter.emit_all(program);
    let length = emitter.length;
    let next = code.ins().iadd_imm_u(sample, (LANES * shape.copies) as i64);
    let more = code.ins().icmp(IntCC::UnsignedLessThan, next, length);
    code.ins().brif(more, body, &[next.into()], exit, &[]);
    code.switch_to_block(exit);
    code.ins().return_(&[]);
}

/// Numbers have the type `F64X2`, and masks `I64X2`.
struct Emitter<'a, 'f> {
    code: &'a mut FunctionBuilder<'f>,
    shape: Shape,
    columns: Value,
    scratch: Value,
    table: Value,
    constants: Value,
    spill: Value,
    start: Value,
    length: Value,
    /// The first sample of this turn, counted from the block's start.
    sample: Value,
}

/// A value in each of the vectors that go side by side.
type Copies = SmallVec<[Value; 4]>;

impl Emitter<'_, '_> {
    fn emit_all(&mut self, program: &Program) {
        let mut values: Vec<Copies> = Vec::with_capacity(program.len());
        for instruction in program {
            let operands = |copy: usize| -> Copies {
                instruction
                    .operands
                    .iter()
                    .map(|&it| values[it as usize][copy])
                    .collect()
            };
            let copies = 0..self.shape.copies;
            let result = match instruction.op {
                LaneOp::Constant(index) => self.splat(self.constants, index),
                LaneOp::Load(Place::Table(index)) => self.splat(self.table, index),
                LaneOp::Load(place) => self.load(place),
                LaneOp::Store(place) => {
                    let address = self.address(place);
                    for copy in copies {
                        self.code
                            .ins()
                            .store(FLAGS, operands(copy)[0], address, 16 * copy as i32);
                    }
                    Copies::new()
                }
                op => copies
                    .map(|copy| self.compute(op, &operands(copy)))
                    .collect(),
            };
            values.push(result);
        }
    }

    fn splat(&mut self, base: Value, index: u32) -> Copies {
        let number = self.code.ins().load(F64, FLAGS, base, 8 * index as i32);
        Copies::from_elem(self.code.ins().splat(F64X2, number), self.shape.copies)
    }

    fn load(&mut self, place: Place) -> Copies {
        let address = self.address(place);
        let copies = 0..self.shape.copies as i32;
        let load_copy = |copy: i32| match place {
            Place::Singles(_) => {
                let pair = self.code.ins().load(F64, FLAGS, address, 8 * copy);
                let vector = self.code.ins().scalar_to_vector(F64X2, pair);
                let singles = self.cast(F32X4, vector);
                self.code.ins().fvpromote_low(singles)
            }
            Place::Flags(_) => {
                let pair = self.code.ins().load(I16, FLAGS, address, 2 * copy);
                let vector = self.code.ins().scalar_to_vector(I16X8, pair);
                let bytes = self.cast(I8X16, vector);
                let words = (0..3).fold(bytes, |narrow, _| self.code.ins().swiden_low(narrow));
                self.cast(F64X2, words)
            }
            _ => self.code.ins().load(F64X2, FLAGS, address, 16 * copy),
        };
        copies.map(load_copy).collect()
    }

    fn address(&mut self, place: Place) -> Value {
        let (base, index) = match place {
            Place::Column(column) => (
                self.code
                    .ins()
                    .load(I64, FLAGS, self.columns, 8 * column as i32),
                self.code.ins().iadd(self.start, self.sample),
            ),
            Place::Scratch(slot) | Place::Singles(slot) | Place::Flags(slot) => {
                let offset = 8 * self.shape.stride as i64 * i64::from(slot);
                (
                    self.code.ins().iadd_imm_u(self.scratch, offset),
                    self.sample,
                )
            }
            Place::Table(_) => unreachable!("the table holds no vectors"),
        };
        let shift = i64::from(place.bytes().ilog2());
        let offset = self.code.ins().ishl_imm_u(index, shift);
        self.code.ins().iadd(base, offset)
    }

    fn cast(&mut self, to: Type, value: Value) -> Value {
        let order = cranelift_codegen::ir::Endianness::Little;
        self.code
            .ins()
            .bitcast(to, MemFlagsData::new().with_endianness(order), value)
    }

    fn compute(&mut self, op: LaneOp, operands: &[Value]) -> Value {
        match (op, operands) {
            (LaneOp::Binary(op), &[a, b]) => self.binary(op, a, b),
            (LaneOp::Sqrt, &[a]) => self.code.ins().sqrt(a),
            (LaneOp::Round(Rounding::Nearest), &[a]) => self.code.ins().nearest(a),
            (LaneOp::Round(Rounding::Down), &[a]) => self.code.ins().floor(a),
            (LaneOp::Round(Rounding::Up), &[a]) => self.code.ins().ceil(a),
            (LaneOp::Fused(fusion), &[a, b, c]) => {
                let a = if fusion == Fusion::SubtractFrom {
                    self.code.ins().fneg(a)
                } else {
                    a
                };
                let c = if fusion == Fusion::Subtract {
                    self.code.ins().fneg(c)
                } else {
                    c
                };
                self.code.ins().fma(a, b, c)
            }
            (LaneOp::ShiftLeft(count) | LaneOp::ShiftRight(count), &[a]) => {
                let bits = self.cast(I64X2, a);
                let shifted = match op {
                    LaneOp::ShiftLeft(_) => self.code.ins().ishl_imm_u(bits, i64::from(count)),
                    _ => self.code.ins().ushr_imm_u(bits, i64::from(count)),
                };
                self.cast(F64X2, shifted)
            }
            (LaneOp::Compare(test), &[a, b]) => {
                let mask = self.compare(test.predicate, a, b);
                if test.is_opposite {
                    self.code.ins().bnot(mask)
                } else {
                    mask
                }
            }
            (LaneOp::SameBits, &[a, b]) => {
                let (a, b) = (self.cast(I64X2, a), self.cast(I64X2, b));
                self.code.ins().icmp(IntCC::Equal, a, b)
            }
            (LaneOp::Both, &[a, b]) => self.code.ins().band(a, b),
            (LaneOp::Either, &[a, b]) => self.code.ins().bor(a, b),
            (LaneOp::Not, &[a]) => self.code.ins().bnot(a),
            (LaneOp::Select, &[mask, yes, no]) => self.select(mask, yes, no),
            (LaneOp::Patch(fallback), &[mask, value, a, b]) => {
                self.patch(mask, value, fallback, [a, b])
            }
            _ => unreachable!("{op:?} is not made for portable code"),
        }
    }

    fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        match op {
            Binary::Add => self.code.ins().fadd(a, b),
            Binary::Sub => self.code.ins().fsub(a, b),
            Binary::Mul => self.code.ins().fmul(a, b),
            Binary::Div => self.code.ins().fdiv(a, b),
            Binary::And => self.code.ins().band(a, b),
            Binary::Or => self.code.ins().bor(a, b),
            Binary::Xor => self.code.ins().bxor(a, b),
            Binary::Min | Binary::Max => {
                let (low, high) = if op == Binary::Min { (a, b) } else { (b, a) };
                let takes_first = self.compare(Predicate::Less, low, high);
                self.select(takes_first, a, b)
            }
            Binary::AddBits => {
                let (a, b) = (self.cast(I64X2, a), self.cast(I64X2, b));
                let sum = self.code.ins().iadd(a, b);
                self.cast(F64X2, sum)
            }
        }
    }

    fn compare(&mut self, predicate: Predicate, a: Value, b: Value) -> Value {
        let condition = match predicate {
            Predicate::Equal => FloatCC::Equal,
            Predicate::Less => FloatCC::LessThan,
            Predicate::AtMost => FloatCC::LessThanOrEqual,
            Predicate::Unordered => FloatCC::Unordered,
        };
        self.code.ins().fcmp(condition, a, b)
    }

    fn select(&mut self, mask: Value, yes: Value, no: Value) -> Value {
        let mask = self.cast(F64X2, mask);
        self.code.ins().bitselect(mask, yes, no)
    }

    fn patch(
        &mut self,
        mask: Value,
        value: Value,
        fallback: Fallback,
        operands: [Value; 2],
    ) -> Value {
        let (code, rescue) = (&mut *self.code, self.spill);
        let (slow, after) = (code.create_block(), code.create_block());
        let result = code.append_block_param(after, F64X2);
        let lanes = code.ins().vhigh_bits(I32, mask);
        code.ins().brif(lanes, slow, &[], after, &[value.into()]);
        code.set_cold_block(slow);
        code.switch_to_block(slow);
        let fallback = code.ins().iconst(I32, fallback as i64);
        for (field, offset) in [
            (value, offset_of!(Rescue, values)),
            (operands[0], offset_of!(Rescue, operands)),
            (
                operands[1],
                offset_of!(Rescue, operands) + size_of::<[f64; 8]>(),
            ),
            (lanes, offset_of!(Rescue, lanes)),
            (fallback, offset_of!(Rescue, fallback)),
        ] {
            code.ins().store(FLAGS, field, rescue, offset as i32);
        }
        let mut signature = Signature::new(code.func.signature.call_conv);
        signature.params.push(AbiParam::new(I64));
        let signature = code.import_signature(signature);
        let callee = code.ins().iconst(I64, Rescue::perform as *const u8 as i64);
        code.ins().call_indirect(signature, callee, &[rescue]);
        let patched = code
            .ins()
            .load(F64X2, FLAGS, rescue, offset_of!(Rescue, values) as i32);
        code.ins().jump(after, &[patched.into()]);
        code.switch_to_block(after);
        result
    }
}
