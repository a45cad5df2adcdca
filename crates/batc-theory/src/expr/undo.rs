//! Inverses of monotone curves.

use crate::{Function, Support, Term};

/// The operand that gives a function some value.
#[derive(Clone, Copy)]
pub struct Undone<'b> {
    pub operand: Term<'b>,
    /// The size of the operand's derivative by the value.
    pub derivative: Term<'b>,
}

impl Function {
    /// The operand at `side` that gives `value`, which must be one that the function takes.
    /// `other` is its other operand, if it has two.
    pub fn undo<'b>(self, side: usize, value: Term<'b>, other: Term<'b>) -> Option<Undone<'b>> {
        let (operand, derivative) = match (self, side) {
            (Self::Div, 1) => (other / value, other.abs() / value.square()),
            (Self::Expt, 0) => return Undone::of_power(value, other.constant()?, Support::LINE),
            (Self::Expt, _) => {
                let rate = other.constant().map(f64::ln).filter(|it| it.is_normal())?;
                (value.ln() / rate, 1.0 / (value * rate.abs()))
            }
            _ => {
                let inverse = self.traits().inverse?;
                ((inverse.operand)(value), (inverse.derivative)(value))
            }
        };
        Some(Undone {
            operand,
            derivative,
        })
    }

    /// Whether a strictly monotone function of one operand rises. `None` for any other function.
    pub fn rises(self) -> Option<bool> {
        let is_strict = self.arity() == 1 && self.is_monotone() && !self.has_steps();
        let Support { low, high } = self.domain();
        is_strict.then(|| self.apply(&[low]) < self.apply(&[high]))
    }
}

impl<'b> Undone<'b> {
    /// The number within `base` whose `power` is `value`, if there is only one.
    pub fn of_power(value: Term<'b>, power: f64, base: Support) -> Option<Self> {
        let is_positive = power.fract() != 0.0 || base.low >= 0.0;
        if !power.is_normal() || !is_positive && power % 2.0 == 0.0 {
            return None;
        }
        let (root, size) = (1.0 / power, if is_positive { value } else { value.abs() });
        let operand = size.binary(Function::Expt, root);
        Some(Self {
            operand: match is_positive {
                true => operand,
                false => value.below(0.0).select(-operand, operand),
            },
            derivative: root.abs() * size.binary(Function::Expt, root - 1.0),
        })
    }
}
