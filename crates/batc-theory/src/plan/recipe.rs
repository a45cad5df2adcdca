//! How an action's numbers go on a tape.

use super::formula::Formula;
use crate::{Call, Expr, Op, Shape, ShapeId, Sort, Tape, Theory};

/// A checked action whose numbers, its *inputs*, are still to come.
#[derive(Clone, Debug)]
pub(crate) struct Recipe {
    pub shape: ShapeId,
    /// One for each of the shape's arguments.
    arguments: Vec<Formula>,
    /// Whether those are the first inputs, in order, as they nearly always are.
    copies_inputs: bool,
}

impl Recipe {
    /// For a call in which [`Op::Argument`]s stand for the inputs.
    ///
    /// An argument that the inputs alone decide is worked out while reading, so
    /// `(fwd (* 0.3048 feet))` has the shape of `(fwd 1)`.
    pub fn new(theory: &mut Theory, call: &Call) -> Self {
        let mut slots = Slots::default();
        let lift = |&argument: &Expr| slots.lift(theory, argument);
        let call = Call {
            action: call.action,
            arguments: call.arguments.iter().map(lift).collect(),
        };
        let Slots { sorts, formulas } = slots;
        let is_input =
            |(index, it): (usize, &Formula)| matches!(it, Formula::Input(i) if *i == index);
        Self {
            copies_inputs: formulas.iter().enumerate().all(is_input),
            shape: theory.add_shape(Shape { call, sorts }),
            arguments: formulas,
        }
    }

    pub fn shape(&self) -> ShapeId {
        self.shape
    }

    pub(super) fn arguments(&self) -> &[Formula] {
        &self.arguments
    }

    /// Appends the action, unless one of its arguments is not finite. The inputs all are.
    #[inline(always)]
    #[must_use]
    pub fn append(&self, inputs: &[f64], tape: &mut Tape) -> bool {
        if !self.copies_inputs {
            return self.append_computed(inputs, tape);
        }
        // For so few numbers, a loop is faster than a call of `memcpy`.
        for &input in &inputs[..self.arguments.len()] {
            tape.arguments.push(input);
        }
        tape.shapes.push(self.shape);
        true
    }

    fn append_computed(&self, inputs: &[f64], tape: &mut Tape) -> bool {
        let length = tape.arguments.len();
        for argument in &self.arguments {
            let value = argument.value(inputs);
            if !value.is_finite() {
                tape.arguments.truncate(length);
                return false;
            }
            tape.arguments.push(value);
        }
        tape.shapes.push(self.shape);
        true
    }
}

/// The arguments of a shape, as they are found.
#[derive(Default)]
struct Slots {
    sorts: Vec<Sort>,
    formulas: Vec<Formula>,
}

impl Slots {
    /// Moves `argument` to the tape if the inputs decide it, and otherwise the numbers in it.
    fn lift(&mut self, theory: &mut Theory, argument: Expr) -> Expr {
        let sort = theory.sort_of(argument);
        if sort != Sort::Symbol
            && let Some(formula) = Formula::new(&theory.arena, argument)
        {
            return theory.arena.leaf(self.add(sort, formula));
        }
        let lifted = theory.arena.rebuild(&[argument], |arena, expr, operands| {
            let slot = match arena.op(expr) {
                Op::Argument(input) => self.add(Sort::Real, Formula::Input(input as usize)),
                Op::Real(value) if value.get().is_finite() => {
                    self.add(Sort::Real, Formula::Constant(value.get()))
                }
                _ => return arena.with_operands(expr, operands),
            };
            arena.leaf(slot)
        });
        lifted[0]
    }

    fn add(&mut self, sort: Sort, formula: Formula) -> Op {
        self.sorts.push(sort);
        self.formulas.push(formula);
        Op::Argument(self.sorts.len() as u32 - 1)
    }
}

/// The sort of the variable `expr`, if anything has decided it.
pub(super) fn variable_sort(theory: &Theory, expr: Expr) -> Option<Sort> {
    match theory.arena.op(expr) {
        Op::Variable(id) => theory.vocabulary.variable(id).sort,
        _ => None,
    }
}
