//! A loop's body as instructions on vectors of any width.
//!
//! The functions are written once, here, in these instructions. Every width runs the same
//! roundings, so every width gives the same numbers.

mod builder;
mod exponential;
mod lower;
mod special;
mod trigonometry;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

pub use lower::{cost, lower};

use crate::frame::Fallback;
use crate::plan::Place;

/// The bits of the constants that a kernel's loops use.
pub type Constants = IndexSet<u64, FxBuildHasher>;

/// Instructions, each of which names its operands by their positions.
pub type Program = Vec<Instruction>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub op: LaneOp,
    pub operands: SmallVec<[u32; 4]>,
}

/// A result is a vector of doubles, which some instructions treat as bits, or else a mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum LaneOp {
    /// One of the [`Constants`], in every lane.
    Constant(u32),
    Load(Place),
    Store(Place),
    Binary(Binary),
    Sqrt,
    Round(Rounding),
    /// `a * b + c` with one rounding.
    Fused(Fusion),
    ShiftLeft(u8),
    ShiftRight(u8),
    Compare(Test),
    SameBits,
    Both,
    Either,
    Not,
    /// Operands: a mask, the value where it holds, and the value elsewhere.
    Select,
    /// Operands: a mask, a value, and two operands from which the fallback recomputes the value
    /// where the mask holds.
    Patch(Fallback),
    /// Only with AVX-512.
    Special(Special),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    Div,
    /// The second operand, unless the first is less.
    Min,
    /// The second operand, unless the first is greater.
    Max,
    And,
    Or,
    Xor,
    AddBits,
}

#[cfg(all(target_arch = "x86_64", unix))]
impl Binary {
    pub fn commutes(self) -> bool {
        !matches!(self, Self::Sub | Self::Div | Self::Min | Self::Max)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Nearest,
    Down,
    Up,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fusion {
    /// `a * b + c`.
    Add,
    /// `a * b - c`.
    Subtract,
    /// `c - a * b`.
    SubtractFrom,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    Equal,
    Less,
    AtMost,
    /// One or both are NaN.
    Unordered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Test {
    pub predicate: Predicate,
    /// The opposite of a comparison holds for NaN where that does not.
    pub is_opposite: bool,
}

/// Instructions of AVX-512 that do the work of several others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Special {
    /// `a * 2^b`.
    Scale,
    /// The floor of the binary logarithm of the magnitude.
    Exponent,
    /// The number scaled by a power of 2 to between 3/4 and 3/2. It is 1 for 0 and infinity, and
    /// NaN for a negative number.
    Mantissa,
    /// The lanes where two vectors have no bit in common.
    Disjoint,
    /// `a ^ (b & c)`.
    XorAnd,
    /// Operands: a mask, the value elsewhere, and the two operands of the value where it holds.
    Where(Binary),
    /// Operands: a mask, and two vectors to compare where it holds.
    CompareWhere(Test),
}

#[cfg(all(target_arch = "x86_64", unix))]
impl LaneOp {
    pub fn gives_mask(self) -> bool {
        use LaneOp::{Both, Compare, Either, Not, SameBits};
        matches!(self, Compare(_) | SameBits | Both | Either | Not)
            || matches!(
                self,
                Self::Special(Special::Disjoint | Special::CompareWhere(_))
            )
    }

    /// Whether it loads the same number for all samples.
    pub fn is_uniform(self) -> bool {
        matches!(self, Self::Constant(_) | Self::Load(Place::Table(_)))
    }
}
