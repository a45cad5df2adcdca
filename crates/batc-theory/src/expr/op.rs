//! The kinds of node.

use std::ops::BitOr;

use crate::{Density, FluentId, Function, SiteId, SymbolId, VariableId};

/// What a node does with its operands. At run time every value is an `f64`: a truth value is
/// 1 or 0, and a symbol is its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Real(Real),
    Truth(bool),
    Symbol(SymbolId),
    /// A fluent applied to its arguments. With constant arguments it is a *state variable*.
    Fluent(FluentId),
    /// A state variable that a pass made, such as a parameter of a folded belief.
    Auxiliary(u32),
    /// An action's parameter, or a variable of a pattern or a quantifier.
    Variable(VariableId),
    /// A number on the tape, by its position among the action's numbers.
    Argument(u32),
    /// A `define`d number that is left open until run time.
    Parameter(u32),
    /// A place in a kernel's memory.
    Cell(Cell),
    /// A source of chance, uniform on (0, 1) and fresh each time that a step runs. Its operands
    /// are the variables in scope, so that each grounding has its own.
    Noise(u32),
    Call(Function),
    /// The density at the first operand; the rest are its parameters.
    Density(Density),
    /// The logarithm of [`Op::Density`].
    LogDensity(Density),
    /// The distribution function at the first operand.
    Cdf(Density),
    /// The quantile at the first operand. Where that is [`Op::Noise`], any sampler will do.
    Draw(Density),
    /// [`Density::at_score`] of the first operand. Only a kernel whose noise is supplied holds it.
    AtScore(Density),
    /// A result of rules that run in rounds. See [`settle`](crate::settle).
    Settle,
    /// Operands: the bound [`Op::Variable`], then the body.
    Over(Quantifier),
    /// Its operand, which must not be NaN; the site says where and why it can be.
    Checked(SiteId),
    /// The mean of its operand under the agent's belief. Only a program's expressions hold it.
    Mean,
}

/// A number that compares and hashes by its bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Real(u64);

impl Real {
    pub fn new(value: f64) -> Self {
        Self(if value.is_nan() { f64::NAN } else { value }.to_bits())
    }

    pub fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

impl std::fmt::Debug for Real {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.get().fmt(f)
    }
}

/// A place in a kernel's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cell {
    /// One number that all samples share.
    Scalar(u32),
    /// One number for each sample.
    Column(u32),
}

/// How a body's values over a type combine. `count` is a sum.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Quantifier {
    Exists,
    Forall,
    Sum,
}

/// The kinds of node that occur in an expression, known without a walk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Contents(u8);

impl Contents {
    pub const NOTHING: Self = Self(0);
    /// A fluent or an auxiliary.
    pub const STATE: Self = Self(1);
    pub const VARIABLE: Self = Self(2);
    pub const ARGUMENT: Self = Self(4);
    pub const NOISE: Self = Self(8);
    pub const COLUMN: Self = Self(16);
    pub const CHECK: Self = Self(32);
    pub const DENSITY: Self = Self(64);
    pub const MEAN: Self = Self(128);
    /// What makes a kernel's value differ between samples.
    pub const VARYING: Self = Self(Self::NOISE.0 | Self::COLUMN.0);

    pub(super) fn of(op: Op) -> Self {
        match op {
            Op::Fluent(_) | Op::Auxiliary(_) => Self::STATE,
            Op::Variable(_) => Self::VARIABLE,
            Op::Argument(_) => Self::ARGUMENT,
            Op::Noise(_) => Self::NOISE,
            Op::Cell(Cell::Column(_)) => Self::COLUMN,
            Op::Checked(_) => Self::CHECK,
            Op::Density(_) | Op::LogDensity(_) => Self::DENSITY,
            Op::Mean => Self::MEAN,
            _ => Self::NOTHING,
        }
    }

    pub(super) fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}

impl BitOr for Contents {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
