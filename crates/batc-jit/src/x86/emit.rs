//! Chooses the machine instruction for each step.

use iced_x86::Code::{self, *};
use iced_x86::Register;
use rustc_hash::FxHashMap;

use super::assembler::{Assembler, Home, Operand};
use super::codes::*;
use super::registers::Registers;
use super::rescue::Detour;
use super::schedule::{Schedule, Step, Value};
use crate::frame::Fallback;
use crate::lanes::{Fusion, LaneOp, Special, Test};
use crate::plan::Place;

/// What a loop's body leaves for the code after it.
pub struct Body {
    /// Where each turn starts.
    pub top: usize,
    pub detours: Vec<Detour>,
    pub spill_bytes: usize,
}

pub struct Emitter<'a, 'l> {
    registers: Registers<'a, 'l>,
    schedule: &'a Schedule,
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
            schedule,
            old_contents: contents.collect(),
            detours: Vec::new(),
        }
    }

    pub fn emit_body(mut self) -> Body {
        for &value in &self.schedule.residents {
            self.registers.settle(value);
        }
        let top = self.registers.assembler.label();
        for step in &self.schedule.steps {
            self.registers.begin(&step.operands);
            self.emit_step(step);
            self.registers.end();
        }
        Body {
            top,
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
                let codes = if matches!(place, Place::Flags(_)) {
                    WIDEN_FLAGS
                } else {
                    WIDEN
                };
                self.emit(self.pick(codes), &operands, None);
            }
            (LaneOp::Store(place), &[value]) => self.store(place, copy, value),
            (LaneOp::Binary(op), &[a, b]) => {
                let swaps = op.commutes() && self.is_better_last(a, b);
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
            (LaneOp::Compare(test), &[a, b]) => self.compare(test, result, [a, b]),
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
            (LaneOp::Not, &[a]) => self.compare(ORDERED, result, [a, a]),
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
            (Special::CompareWhere(test), &[mask, a, b]) => {
                let mask = self.registers.load(mask);
                let [result, a, b] = self.fetch(result, [a, b]);
                let operands = [result, a, b, Operand::Immediate(test_number(test))];
                self.registers
                    .assembler
                    .emit_where(mask, COMPARE.1, &operands);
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

    /// Only an instruction's last operand can stay in memory.
    fn is_better_last(&self, value: Value, other: Value) -> bool {
        let is_uniform = self.schedule.homes[value.0].is_some_and(Home::is_uniform);
        !self.registers.is_loaded(value) && (is_uniform || self.registers.is_loaded(other))
    }

    fn compare(&mut self, test: Test, result: Value, [a, b]: [Value; 2]) {
        let (sources, number) = match self.is_better_last(a, b) {
            true => ([b, a], mirrored_test_number(test)),
            false => ([a, b], test_number(test)),
        };
        self.binary(self.pick(COMPARE), result, sources, Some(number));
    }

    fn join_masks(&mut self, codes: Codes, result: Value, [a, b]: [Value; 2]) {
        self.registers.load(b);
        self.binary(self.pick(codes), result, [a, b], None);
    }

    /// The instruction overwrites a factor or the term, so choose one that is not needed again.
    fn fused(&mut self, fusion: Fusion, result: Value, [a, b]: [Value; 2], term: Value) {
        let forms = fused_codes(fusion);
        let [a, b] = if self.registers.is_expendable(a) {
            [a, b]
        } else {
            [b, a]
        };
        let (codes, initial, sources) = match self.registers.is_expendable(a) {
            true if self.is_better_last(b, term) => (forms.factor_last, a, [term, b]),
            true => (forms.term_last, a, [b, term]),
            false if self.is_better_last(a, b) => (forms.over_term, term, [b, a]),
            false => (forms.over_term, term, [a, b]),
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
