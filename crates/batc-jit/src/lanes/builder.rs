//! Instructions written with Rust's operators.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Sub};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::{
    Binary, Constants, Fusion, Instruction, LaneOp, Predicate, Program, Rounding, Special, Test,
};
use crate::Width;
use crate::frame::Fallback;
use crate::plan::Place;

/// Adding this to a number below 2^51 rounds it to a whole one, and leaves that in the low bits.
pub const ROUNDER: f64 = (3u64 << 51) as f64;

/// Collects instructions. One that it has seen before is not repeated, which is how a sine and a
/// cosine share their work.
pub struct Builder {
    width: Width,
    instructions: RefCell<IndexSet<Instruction, FxBuildHasher>>,
    constants: RefCell<Constants>,
}

/// A vector of doubles.
#[derive(Clone, Copy)]
pub struct Lanes<'b> {
    builder: &'b Builder,
    index: u32,
}

/// A truth value in each lane.
#[derive(Clone, Copy)]
pub struct Mask<'b>(Lanes<'b>);

impl Builder {
    pub fn new(width: Width, constants: Constants) -> Self {
        Self {
            width,
            instructions: RefCell::default(),
            constants: RefCell::new(constants),
        }
    }

    fn emit(&self, op: LaneOp, operands: &[Lanes<'_>]) -> Lanes<'_> {
        let operands = operands.iter().map(|operand| operand.index).collect();
        let (index, _) = self
            .instructions
            .borrow_mut()
            .insert_full(Instruction { op, operands });
        Lanes {
            builder: self,
            index: index as u32,
        }
    }

    pub fn constant(&self, value: f64) -> Lanes<'_> {
        let (index, _) = self.constants.borrow_mut().insert_full(value.to_bits());
        self.emit(LaneOp::Constant(index as u32), &[])
    }

    /// A loop must load a place before it stores there.
    pub fn load(&self, place: Place) -> Lanes<'_> {
        self.emit(LaneOp::Load(place), &[])
    }

    /// The instructions that the stores need.
    pub fn finish(self) -> (Program, Constants) {
        let all = self.instructions.into_inner();
        let mut needed = vec![false; all.len()];
        for (index, instruction) in all.iter().enumerate().rev() {
            needed[index] |= matches!(instruction.op, LaneOp::Store(_));
            if needed[index] {
                instruction
                    .operands
                    .iter()
                    .for_each(|&it| needed[it as usize] = true);
            }
        }
        let (mut program, mut positions) = (Program::new(), Vec::with_capacity(all.len()));
        for (mut instruction, needed) in all.into_iter().zip(needed) {
            positions.push(program.len() as u32);
            if needed {
                instruction
                    .operands
                    .iter_mut()
                    .for_each(|it| *it = positions[*it as usize]);
                program.push(instruction);
            }
        }
        (program, self.constants.into_inner())
    }
}

/// A vector, or a number to put in every lane.
pub trait Operand<'b>: Copy {
    fn beside(self, other: Lanes<'b>) -> Lanes<'b>;
}

impl<'b> Operand<'b> for Lanes<'b> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'b> Operand<'b> for f64 {
    fn beside(self, other: Lanes<'b>) -> Lanes<'b> {
        other.builder.constant(self)
    }
}

impl<'b> Lanes<'b> {
    pub fn has_specials(self) -> bool {
        self.builder.width == Width::Avx512
    }

    pub fn constant(self, value: f64) -> Self {
        value.beside(self)
    }

    fn instruction(self) -> Instruction {
        self.builder.instructions.borrow()[self.index as usize].clone()
    }

    fn operand(self, position: usize) -> Self {
        Self {
            index: self.instruction().operands[position],
            ..self
        }
    }

    /// What it is the negation of.
    pub fn negated(self) -> Option<Self> {
        let is_flip = self.instruction().op == LaneOp::Binary(Binary::Xor);
        (is_flip && self.operand(1).index == self.constant(-0.0).index).then(|| self.operand(0))
    }

    pub fn store(self, place: Place) {
        self.unary(LaneOp::Store(place));
    }

    pub fn unary(self, op: LaneOp) -> Self {
        self.builder.emit(op, &[self])
    }

    pub fn with(self, op: LaneOp, other: impl Operand<'b>) -> Self {
        self.builder.emit(op, &[self, other.beside(self)])
    }

    pub fn binary(self, op: Binary, other: impl Operand<'b>) -> Self {
        self.with(LaneOp::Binary(op), other)
    }

    pub fn min(self, other: impl Operand<'b>) -> Self {
        self.binary(Binary::Min, other)
    }

    pub fn max(self, other: impl Operand<'b>) -> Self {
        self.binary(Binary::Max, other)
    }

    pub fn abs(self) -> Self {
        self & f64::from_bits(u64::MAX >> 1)
    }

    pub fn sqrt(self) -> Self {
        self.unary(LaneOp::Sqrt)
    }

    pub fn round(self, rounding: Rounding) -> Self {
        self.unary(LaneOp::Round(rounding))
    }

    pub fn shift_left(self, bits: u8) -> Self {
        self.unary(LaneOp::ShiftLeft(bits))
    }

    pub fn fused(self, fusion: Fusion, factor: impl Operand<'b>, term: impl Operand<'b>) -> Self {
        self.builder.emit(
            LaneOp::Fused(fusion),
            &[self, factor.beside(self), term.beside(self)],
        )
    }

    /// `self * factor + term`, with one rounding.
    pub fn mul_add(self, factor: impl Operand<'b>, term: impl Operand<'b>) -> Self {
        self.fused(Fusion::Add, factor, term)
    }

    /// `self - a * b`, with one rounding.
    pub fn minus_product(self, a: Self, b: impl Operand<'b>) -> Self {
        a.fused(Fusion::SubtractFrom, b, self)
    }

    /// The polynomial at `self`; its coefficients start with the constant.
    pub fn polynomial(self, coefficients: &[f64]) -> Self {
        let last = coefficients.len() - 1;
        let rest = coefficients[..last].iter().rev();
        rest.fold(self.constant(coefficients[last]), |sum, &term| {
            sum.mul_add(self, term)
        })
    }

    /// Negated in the lanes where the top bit of `sign` is set.
    pub fn flip_sign(self, sign: Self) -> Self {
        if !self.has_specials() {
            return self ^ (sign & -0.0);
        }
        self.builder.emit(
            LaneOp::Special(Special::XorAnd),
            &[self, sign, self.constant(-0.0)],
        )
    }

    pub fn test(self, predicate: Predicate, other: impl Operand<'b>) -> Mask<'b> {
        Mask(self.with(
            LaneOp::Compare(Test {
                predicate,
                is_opposite: false,
            }),
            other,
        ))
    }

    pub fn below(self, other: impl Operand<'b>) -> Mask<'b> {
        self.test(Predicate::Less, other)
    }

    pub fn above(self, other: impl Operand<'b>) -> Mask<'b> {
        other.beside(self).below(self)
    }

    pub fn equals(self, other: impl Operand<'b>) -> Mask<'b> {
        self.test(Predicate::Equal, other)
    }

    pub fn lacks_bits(self, bits: u64) -> Mask<'b> {
        let bits = f64::from_bits(bits);
        Mask(if self.has_specials() {
            self.with(LaneOp::Special(Special::Disjoint), bits)
        } else {
            (self & bits).with(LaneOp::SameBits, 0.0)
        })
    }

    /// This value, except that `fallback` of the operands replaces it where `wrong` holds.
    pub fn patch(self, wrong: Mask<'b>, fallback: Fallback, operands: [Self; 2]) -> Self {
        self.builder.emit(
            LaneOp::Patch(fallback),
            &[wrong.0, self, operands[0], operands[1]],
        )
    }
}

impl<'b> Mask<'b> {
    pub fn select(self, yes: impl Operand<'b>, no: impl Operand<'b>) -> Lanes<'b> {
        let (yes, no) = (yes.beside(self.0), no.beside(self.0));
        match yes.instruction().op {
            LaneOp::Binary(op @ (Binary::Add | Binary::Sub)) if yes.has_specials() => {
                self.apply(op, [yes.operand(0), yes.operand(1)], no)
            }
            _ => self.0.builder.emit(LaneOp::Select, &[self.0, yes, no]),
        }
    }

    /// The operation's result where this holds, and `otherwise` elsewhere.
    pub fn apply(self, op: Binary, operands: [Lanes<'b>; 2], otherwise: Lanes<'b>) -> Lanes<'b> {
        let [a, b] = operands;
        if !a.has_specials() {
            return self.select(a.binary(op, b), otherwise);
        }
        a.builder.emit(
            LaneOp::Special(Special::Where(op)),
            &[self.0, otherwise, a, b],
        )
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),+) => {$(
        impl<'b, T: Operand<'b>> $operator<T> for Lanes<'b> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Binary::$op, other)
            }
        }

        impl<'b> $operator<Lanes<'b>> for f64 {
            type Output = Lanes<'b>;

            fn $method(self, other: Lanes<'b>) -> Lanes<'b> {
                other.constant(self).binary(Binary::$op, other)
            }
        }
    )+};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div);
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl Neg for Lanes<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self ^ -0.0
    }
}

impl BitAnd for Mask<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        for (mask, comparison) in [(self.0, other.0), (other.0, self.0)] {
            if let (LaneOp::Compare(test), true) =
                (comparison.instruction().op, mask.has_specials())
            {
                let operands = [mask, comparison.operand(0), comparison.operand(1)];
                return Self(
                    mask.builder
                        .emit(LaneOp::Special(Special::CompareWhere(test)), &operands),
                );
            }
        }
        Self(self.0.with(LaneOp::Both, other.0))
    }
}

impl BitOr for Mask<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0.with(LaneOp::Either, other.0))
    }
}

impl Not for Mask<'_> {
    type Output = Self;

    fn not(self) -> Self {
        let LaneOp::Compare(test) = self.0.instruction().op else {
            return Self(self.0.unary(LaneOp::Not));
        };
        let opposite = LaneOp::Compare(Test {
            is_opposite: !test.is_opposite,
            ..test
        });
        Self(self.0.operand(0).with(opposite, self.0.operand(1)))
    }
}
