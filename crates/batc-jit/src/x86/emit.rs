//! Chooses the machine instruction for each step.

use iced_x86::Code::{self, *};
use iced_x86::Register;
use rustc_hash::FxHashMap;

use super::assembler::{Assembler, Codes, Home, Operand};
use super::registers::Registers;
use super::rescue::Detour;
use super::schedule::{Schedule, Step, Value};
use crate::frame::Fallback;
use crate::lanes::{Binary, Fusion, LaneOp, Predicate, Rounding, Special};
use crate::plan::Place;

const COMPARE: Codes = Codes(
    VEX_Vcmppd_ymm_ymm_ymmm256_imm8,
    EVEX_Vcmppd_kr_k1_zmm_zmmm512b64_imm8_sae,
);
const ROUND: Codes = Codes(
    VEX_Vroundpd_ymm_ymmm256_imm8,
    EVEX_Vrndscalepd_zmm_k1z_zmmm512b64_imm8_sae,
);
const SQRT: Codes = Codes(VEX_Vsqrtpd_ymm_ymmm256, EVEX_Vsqrtpd_zmm_k1z_zmmm512b64_er);
const WIDEN: Codes = Codes(
    VEX_Vcvtps2pd_ymm_xmmm128,
    EVEX_Vcvtps2pd_zmm_k1z_ymmm256b32_sae,
);
const SHIFT_LEFT: Codes = Codes(VEX_Vpsllq_ymm_ymm_imm8, EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8);
const SHIFT_RIGHT: Codes = Codes(VEX_Vpsrlq_ymm_ymm_imm8, EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8);
const BOTH: Codes = Codes(VEX_Vandpd_ymm_ymm_ymmm256, VEX_Kandb_kr_kr_kr);
const EITHER: Codes = Codes(VEX_Vorpd_ymm_ymm_ymmm256, VEX_Korb_kr_kr_kr);

/// Added to a predicate's number, it gives the opposite predicate.
const NEGATED: i32 = 4;
/// The interval from 3/4 to 3/2, with NaN for negative numbers and no sign for zeros.
const MANTISSA_FORM: i32 = 0b11_11;
/// The truth table of `a ^ (b & c)`.
const XOR_AND: i32 = 0xf0 ^ (0xcc & 0xaa);

/// What a loop's body leaves for the code after it.
pub struct Body {
    pub detours: Vec<Detour>,
    pub spill_bytes: usize,
}

pub struct Emitter<'a, 'l> {
    registers: Registers<'a, 'l>,
    steps: &'a [Step],
    /// The value that each part of a column or slot holds when the turn starts.
    old_contents: FxHashMap<(Place, usize), Value>,
    detours: Vec<Detour>,
}

impl<'a, 'l> Emitter<'a, 'l> {
    pub fn new(assembler: &'a mut Assembler<'l>, schedule: &'a Schedule) -> Self {
        let contents = schedule
            .homes
            .iter()
            .enumerate()
            .filter_map(|(index, home)| match *home {
                Some(Home::Place { place, copy }) => Some(((place, copy), Value(index))),
                _ => None,
            });
        Self {
            registers: Registers::new(assembler, schedule),
            steps: &schedule.steps,
            old_contents: contents.collect(),
            detours: Vec::new(),
        }
    }

    pub fn emit_body(mut self) -> Body {
        for step in self.steps {
            self.registers.begin(&step.operands);
            self.emit_step(step);
            self.registers.end();
        }
        Body {
            detours: self.detours,
            spill_bytes: self.registers.spill_bytes,
        }
    }

    fn emit_step(&mut self, step: &Step) {
        let Step { result, copy, .. } = *step;
        let is_avx512 = self.registers.assembler.is_avx512();
        match (step.op, &step.operands[..]) {
            (LaneOp::Load(place), []) => {
                let operands = [
                    self.registers.define(result).into(),
                    Operand::Home(Home::Place { place, copy }),
                ];
                self.emit(self.pick(WIDEN), &operands, None);
            }
            (LaneOp::Store(place), &[value]) => self.store(place, copy, value),
            (LaneOp::Binary(op), &[a, b]) => {
                let swaps = op.commutes() && !self.registers.is_loaded(a);
                self.binary(
                    self.pick(binary_codes(op)),
                    result,
                    if swaps { [b, a] } else { [a, b] },
                    None,
                );
            }
            (LaneOp::Sqrt, &[a]) => self.unary(self.pick(SQRT), result, a, None),
            (LaneOp::Round(rounding), &[a]) => {
                self.unary(self.pick(ROUND), result, a, Some(rounding_mode(rounding)))
            }
            (LaneOp::ShiftLeft(count), &[a]) => self.shift(SHIFT_LEFT, result, a, count),
            (LaneOp::ShiftRight(count), &[a]) => self.shift(SHIFT_RIGHT, result, a, count),
            (LaneOp::Fused(fusion), &[a, b, c]) => self.fused(fusion, result, [a, b], c),
            (LaneOp::Compare(test), &[a, b]) => {
                self.compare(predicate_number(test), result, [a, b])
            }
            (LaneOp::CompareNot(test), &[a, b]) => {
                self.compare(predicate_number(test) + NEGATED, result, [a, b])
            }
            (LaneOp::SameBits, &[a, b]) => {
                self.binary(VEX_Vpcmpeqq_ymm_ymm_ymmm256, result, [a, b], None)
            }
            (LaneOp::Both, &[a, b]) => self.join_masks(BOTH, result, [a, b]),
            (LaneOp::Either, &[a, b]) => self.join_masks(EITHER, result, [a, b]),
            (LaneOp::Not, &[a]) if is_avx512 => {
                self.registers.load(a);
                self.unary(VEX_Knotb_kr_kr, result, a, None);
            }
            // A true lane has every bit set, which is a NaN.
            (LaneOp::Not, &[a]) => self.compare(
                predicate_number(Predicate::Unordered) + NEGATED,
                result,
                [a, a],
            ),
            (LaneOp::Select, &[mask, yes, no]) => self.select(result, mask, yes, no),
            (LaneOp::Patch(fallback), &[mask, value, a, b]) => {
                self.patch(fallback, result, mask, value, [a, b])
            }
            (LaneOp::Special(special), operands) => self.special(special, result, operands),
            (op, _) => unreachable!("{op:?} is no step"),
        }
    }

    fn special(&mut self, special: Special, result: Value, operands: &[Value]) {
        match (special, operands) {
            (Special::Scale, &[a, b]) => self.binary(
                EVEX_Vscalefpd_zmm_k1z_zmm_zmmm512b64_er,
                result,
                [a, b],
                None,
            ),
            (Special::Disjoint, &[a, b]) => {
                self.binary(EVEX_Vptestnmq_kr_k1_zmm_zmmm512b64, result, [a, b], None)
            }
            (Special::Exponent, &[a]) => {
                self.unary(EVEX_Vgetexppd_zmm_k1z_zmmm512b64_sae, result, a, None)
            }
            (Special::Mantissa, &[a]) => {
                self.unary(
                    EVEX_Vgetmantpd_zmm_k1z_zmmm512b64_imm8_sae,
                    result,
                    a,
                    Some(MANTISSA_FORM),
                );
            }
            (Special::XorAnd, &[a, b, c]) => {
                let operands = self.fetch_over(result, a, [b, c]);
                self.emit(
                    EVEX_Vpternlogq_zmm_k1z_zmm_zmmm512b64_imm8,
                    &operands,
                    Some(XOR_AND),
                );
            }
            (Special::Where(op), &[mask, otherwise, a, b]) => {
                let mask = self.registers.load(mask);
                let operands = self.fetch_over(result, otherwise, [a, b]);
                self.registers
                    .assembler
                    .emit_where(mask, binary_codes(op).1, &operands);
            }
            _ => unreachable!("{special:?} has other operands"),
        }
    }

    fn pick(&self, codes: Codes) -> Code {
        self.registers.assembler.pick(codes)
    }

    fn emit(&mut self, code: Code, operands: &[Operand], immediate: Option<i32>) {
        let all: smallvec::SmallVec<[Operand; 4]> = operands
            .iter()
            .copied()
            .chain(immediate.map(Operand::Immediate))
            .collect();
        self.registers.assembler.emit(code, &all);
    }

    /// The destination and the sources of an instruction with three operands.
    fn fetch(&mut self, result: Value, [a, b]: [Value; 2]) -> [Operand; 3] {
        let (a, b) = (self.registers.load(a), self.registers.source(b));
        [self.registers.define(result).into(), a.into(), b]
    }

    /// As [`Self::fetch`], where the destination is a source too, and holds `initial`.
    fn fetch_over(&mut self, result: Value, initial: Value, [a, b]: [Value; 2]) -> [Operand; 3] {
        let (a, b) = (self.registers.load(a), self.registers.source(b));
        [
            self.registers.define_from(result, initial).into(),
            a.into(),
            b,
        ]
    }

    fn unary(&mut self, code: Code, result: Value, a: Value, immediate: Option<i32>) {
        let a = self.registers.source(a);
        let operands = [self.registers.define(result).into(), a];
        self.emit(code, &operands, immediate);
    }

    fn binary(&mut self, code: Code, result: Value, sources: [Value; 2], immediate: Option<i32>) {
        let operands = self.fetch(result, sources);
        self.emit(code, &operands, immediate);
    }

    fn shift(&mut self, codes: Codes, result: Value, a: Value, count: u8) {
        self.registers.load(a);
        self.unary(self.pick(codes), result, a, Some(i32::from(count)));
    }

    fn compare(&mut self, predicate: i32, result: Value, sources: [Value; 2]) {
        self.binary(self.pick(COMPARE), result, sources, Some(predicate));
    }

    fn join_masks(&mut self, codes: Codes, result: Value, [a, b]: [Value; 2]) {
        self.registers.load(b);
        self.binary(self.pick(codes), result, [a, b], None);
    }

    /// The instruction overwrites a factor or the term, so choose one that is not needed again.
    fn fused(&mut self, fusion: Fusion, result: Value, [a, b]: [Value; 2], term: Value) {
        let (over_factor, over_term) = fused_codes(fusion);
        let (codes, initial, sources) = match [a, b].map(|it| self.registers.is_expendable(it)) {
            [true, _] => (over_factor, a, [b, term]),
            [_, true] => (over_factor, b, [a, term]),
            _ if self.registers.is_loaded(a) => (over_term, term, [a, b]),
            _ => (over_term, term, [b, a]),
        };
        let operands = self.fetch_over(result, initial, sources);
        self.emit(self.pick(codes), &operands, None);
    }

    fn select(&mut self, result: Value, mask: Value, yes: Value, no: Value) {
        let mask = self.registers.load(mask);
        let [result, no, yes] = self.fetch(result, [no, yes]);
        let assembler = &mut *self.registers.assembler;
        if assembler.is_avx512() {
            assembler.emit_where(
                mask,
                EVEX_Vblendmpd_zmm_k1z_zmm_zmmm512b64,
                &[result, no, yes],
            );
        } else {
            assembler.emit(
                VEX_Vblendvpd_ymm_ymm_ymmm256_ymm,
                &[result, no, yes, mask.into()],
            );
        }
    }

    fn store(&mut self, place: Place, copy: usize, value: Value) {
        let register = self.registers.load(value);
        if let Some(&old) = self.old_contents.get(&(place, copy)) {
            self.registers.evacuate(old);
        }
        self.registers
            .assembler
            .store(Home::Place { place, copy }, register);
    }

    fn patch(
        &mut self,
        fallback: Fallback,
        result: Value,
        mask: Value,
        value: Value,
        operands: [Value; 2],
    ) {
        let mask: Register = self.registers.load(mask);
        let operands = operands.map(|operand| self.registers.location(operand));
        let value = self.registers.define_from(result, value);
        self.detours.push(Detour::branch(
            self.registers.assembler,
            fallback,
            mask,
            value,
            operands,
        ));
    }
}

fn binary_codes(op: Binary) -> Codes {
    match op {
        Binary::Add => Codes(
            VEX_Vaddpd_ymm_ymm_ymmm256,
            EVEX_Vaddpd_zmm_k1z_zmm_zmmm512b64_er,
        ),
        Binary::Sub => Codes(
            VEX_Vsubpd_ymm_ymm_ymmm256,
            EVEX_Vsubpd_zmm_k1z_zmm_zmmm512b64_er,
        ),
        Binary::Mul => Codes(
            VEX_Vmulpd_ymm_ymm_ymmm256,
            EVEX_Vmulpd_zmm_k1z_zmm_zmmm512b64_er,
        ),
        Binary::Div => Codes(
            VEX_Vdivpd_ymm_ymm_ymmm256,
            EVEX_Vdivpd_zmm_k1z_zmm_zmmm512b64_er,
        ),
        Binary::Min => Codes(
            VEX_Vminpd_ymm_ymm_ymmm256,
            EVEX_Vminpd_zmm_k1z_zmm_zmmm512b64_sae,
        ),
        Binary::Max => Codes(
            VEX_Vmaxpd_ymm_ymm_ymmm256,
            EVEX_Vmaxpd_zmm_k1z_zmm_zmmm512b64_sae,
        ),
        Binary::And => Codes(
            VEX_Vandpd_ymm_ymm_ymmm256,
            EVEX_Vandpd_zmm_k1z_zmm_zmmm512b64,
        ),
        Binary::Or => Codes(VEX_Vorpd_ymm_ymm_ymmm256, EVEX_Vorpd_zmm_k1z_zmm_zmmm512b64),
        Binary::Xor => Codes(
            VEX_Vxorpd_ymm_ymm_ymmm256,
            EVEX_Vxorpd_zmm_k1z_zmm_zmmm512b64,
        ),
        Binary::AddBits => Codes(
            VEX_Vpaddq_ymm_ymm_ymmm256,
            EVEX_Vpaddq_zmm_k1z_zmm_zmmm512b64,
        ),
    }
}

/// The forms that overwrite a factor, and that overwrite the term.
fn fused_codes(fusion: Fusion) -> (Codes, Codes) {
    match fusion {
        Fusion::Add => (
            Codes(
                VEX_Vfmadd213pd_ymm_ymm_ymmm256,
                EVEX_Vfmadd213pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
            Codes(
                VEX_Vfmadd231pd_ymm_ymm_ymmm256,
                EVEX_Vfmadd231pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
        ),
        Fusion::Subtract => (
            Codes(
                VEX_Vfmsub213pd_ymm_ymm_ymmm256,
                EVEX_Vfmsub213pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
            Codes(
                VEX_Vfmsub231pd_ymm_ymm_ymmm256,
                EVEX_Vfmsub231pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
        ),
        Fusion::SubtractFrom => (
            Codes(
                VEX_Vfnmadd213pd_ymm_ymm_ymmm256,
                EVEX_Vfnmadd213pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
            Codes(
                VEX_Vfnmadd231pd_ymm_ymm_ymmm256,
                EVEX_Vfnmadd231pd_zmm_k1z_zmm_zmmm512b64_er,
            ),
        ),
    }
}

fn predicate_number(predicate: Predicate) -> i32 {
    match predicate {
        Predicate::Equal => 0,
        Predicate::Less => 1,
        Predicate::AtMost => 2,
        Predicate::Unordered => 3,
    }
}

fn rounding_mode(rounding: Rounding) -> i32 {
    const QUIET: i32 = 8;
    match rounding {
        Rounding::Nearest => QUIET,
        Rounding::Down => QUIET + 1,
        Rounding::Up => QUIET + 2,
    }
}
