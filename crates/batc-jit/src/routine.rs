//! The stages that are written in Rust.

use batc_theory::{Density, Function, Op};
use smallvec::SmallVec;

use crate::wide::Shape;

/// A way to fill a scratch slot.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Routine {
    Uniforms,
    /// Noise that stays in single precision until a loop reads it.
    Singles(Shape),
    /// Whether uniform noise exceeds the operand, which all samples share.
    Tosses,
    /// Draws; the operands are the parameters.
    Sample(Density),
    /// [`Op::AtScore`] from a table. All samples share the parameters.
    LookUp(Density),
    /// The reference value, a sample at a time.
    Apply(Op),
}

/// An operand of a routine.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    Uniform(f64),
    Varying(&'a [f64]),
    Singles(&'a [f32]),
    Flags(&'a [i8]),
}

impl Input<'_> {
    pub fn has_any_below(self, limit: f64) -> bool {
        match self {
            Self::Uniform(value) => value < limit,
            // Without an early exit, the loop is vectorised.
            Self::Varying(values) => values.iter().fold(false, |any, &it| any | (it < limit)),
            Self::Singles(values) => values.iter().any(|&it| f64::from(it) < limit),
            Self::Flags(flags) => flags.iter().any(|&it| f64::from(it != 0) < limit),
        }
    }

    pub fn at(self, sample: usize) -> f64 {
        match self {
            Self::Uniform(value) => value,
            Self::Varying(values) => values[sample],
            Self::Singles(values) => f64::from(values[sample]),
            Self::Flags(flags) => f64::from(flags[sample] != 0),
        }
    }
}

/// The value of an operation that has no machine instruction.
pub fn apply(op: Op, operands: &[f64]) -> f64 {
    match (op, operands) {
        (Op::Call(function), _) => Function::apply(function, operands),
        (Op::Cdf(density), [x, parameters @ ..]) => density.cdf(*x, parameters),
        (Op::Draw(density), [u, parameters @ ..]) => density.quantile(*u, parameters),
        (Op::AtScore(density), [score, parameters @ ..]) => density.at_score(*score, parameters),
        (Op::Settle, _) => batc_theory::settle(operands),
        _ => f64::NAN,
    }
}

pub fn apply_each(op: Op, inputs: &[Input<'_>], results: &mut [f64]) {
    let mut operands: SmallVec<[f64; 4]> = SmallVec::from_elem(0.0, inputs.len());
    for (sample, result) in results.iter_mut().enumerate() {
        for (operand, input) in operands.iter_mut().zip(inputs) {
            *operand = input.at(sample);
        }
        *result = apply(op, &operands);
    }
}
