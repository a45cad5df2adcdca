//! The plain mean of an angle misleads when the belief lies on both sides of the cut.

use std::f64::consts::{PI, TAU};

use batc_infer::Questions;
use batc_theory::{Density, Expr, Function, Op, Theory};

use crate::{Answer, Estimate};

/// The values that an angle is kept within.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Turn {
    middle: f64,
    half: f64,
}

const SIGNED: Turn = Turn::new(0.0, PI);
const TURNS: [Turn; 3] = [SIGNED, Turn::new(PI, PI), Turn::new(180.0, 180.0)];

impl Turn {
    const fn new(middle: f64, half: f64) -> Self {
        Self { middle, half }
    }

    /// The turn of an expression that wraps, or of a fluent that is set to one.
    pub fn of(theory: &Theory, expr: Expr) -> Option<Self> {
        let Op::Fluent(fluent) = theory.arena.op(expr) else {
            return Self::of_value(theory, expr);
        };
        let effects = theory.actions.values().flat_map(|it| &it.effects);
        let initial = theory.initial.general.get(&fluent).into_iter().flatten();
        let own = effects
            .chain(initial)
            .filter(|it| it.pattern.fluent == fluent);
        let values = own.map(|it| it.value);
        let mut values = values.chain(theory.initial.particular.get(&expr).copied());
        values.find_map(|value| Self::of_value(theory, value))
    }

    fn of_value(theory: &Theory, expr: Expr) -> Option<Self> {
        let (mut pending, mut seen) = (vec![expr], batc_theory::ExprSet::default());
        while let Some(next) = pending.pop() {
            match theory.arena.view(next) {
                _ if !seen.insert(next) => {}
                (Op::Checked(_), &[inner]) => pending.push(inner),
                (Op::Call(Function::If), &[_, yes, no]) => pending.extend([yes, no]),
                (Op::Call(Function::Wrap | Function::Atan2) | Op::Draw(Density::VonMises), _) => {
                    return Some(SIGNED);
                }
                (Op::Call(Function::Modulo), &[_, period]) => {
                    let period = theory.arena.constant(period)?;
                    let is_turn = (period - TAU).abs() < 0.01 || period == 360.0;
                    return is_turn.then(|| Self::new(period / 2.0, period / 2.0));
                }
                _ => {}
            }
        }
        None
    }

    /// The belief is nearer to the cut than an even spread is, and has more variance than its
    /// mean allows on one side of the cut alone.
    pub fn is_straddled_by(self, estimate: &Estimate) -> bool {
        let mean = ((estimate.value - self.middle) / self.half).abs();
        let variance = (estimate.sd.unwrap_or(0.0) / self.half).powi(2);
        let squares = mean * mean + variance;
        (0.45..=1.0 + 1e-9).contains(&squares) && variance > mean * (1.0 - mean) + 1e-9
    }

    pub fn warning(self, estimate: &Estimate) -> String {
        let angle = &estimate.query;
        let radians = match self.half == 180.0 {
            true => format!("(* {angle} (/ pi 180))"),
            false => angle.clone(),
        };
        format!(
            "`{angle}` is an angle whose belief lies on both sides of the cut, so its plain mean \
             points the wrong way; take the arctangent of the means of (sin {radians}) and (cos {radians})"
        )
    }
}

/// Adds a warning for each mean of an angle that misleads.
pub(crate) fn warn_of_cuts(theory: &Theory, questions: &Questions, answer: &mut Answer) {
    for (&expr, estimate) in questions.exprs.iter().zip(&answer.results) {
        // The numbers are quicker to look at than the theory.
        if TURNS.iter().any(|turn| turn.is_straddled_by(estimate)) {
            let turn = Turn::of(theory, expr).filter(|it| it.is_straddled_by(estimate));
            answer.warnings.extend(turn.map(|it| it.warning(estimate)));
        }
    }
}
