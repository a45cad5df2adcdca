//! Turns a density on an unknown into a draw of it.

use std::f64::consts::PI;

use crate::{
    Arena, Builder, Density, Expr, ExprMap, Function, Measure, Op, Support, Term, Undone,
    with_stack,
};

/// A factor as a draw of its unknown, and the weight that is left.
#[derive(Clone, Copy, Debug)]
pub struct Solved {
    pub value: Expr,
    /// It may still mention the unknown, which then stands for `value`.
    pub rest: Expr,
}

/// Where in a density the unknown is looked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Position {
    Variable,
    /// The mean of a symmetric density, as in a reading of a flat fluent.
    Location,
}

/// Solves a product, a branch or a mixture of densities for `unknown`.
pub fn solve_factor(
    arena: &mut Arena,
    factor: Expr,
    unknown: Expr,
    position: Position,
) -> Option<Solved> {
    let mut solver = Solver {
        arena,
        unknown,
        position,
        done: ExprMap::default(),
    };
    solver.solve(factor)
}

struct Solver<'a> {
    arena: &'a mut Arena,
    unknown: Expr,
    position: Position,
    done: ExprMap<Option<Solved>>,
}

impl Solver<'_> {
    fn is_free(&self, expr: Expr) -> bool {
        !self.arena.mentions(expr, self.unknown)
    }

    fn solve(&mut self, factor: Expr) -> Option<Solved> {
        if let Some(&solved) = self.done.get(&factor) {
            return solved;
        }
        let solved = with_stack(|| self.by_structure(factor));
        self.done.insert(factor, solved);
        solved
    }

    fn by_structure(&mut self, factor: Expr) -> Option<Solved> {
        let operands = self.arena.copy_operands(factor);
        match (self.arena.op(factor), &operands[..]) {
            (Op::Density(_), _) => self.density(factor, None),
            (check @ Op::Checked(_), &[inner]) => match self.arena.op(inner) {
                Op::Density(_) => self.density(inner, Some(check)),
                _ => self.solve(inner),
            },
            (Op::Call(Function::Mul), &[a, b]) => self
                .scaled(a, Function::Mul, b)
                .or_else(|| self.scaled(b, Function::Mul, a)),
            (Op::Call(Function::Div), &[a, b]) => self.scaled(a, Function::Div, b),
            (Op::Call(Function::If), &[test, yes, no]) => self.branches(test, yes, no),
            (Op::Call(Function::Add), &[a, b]) => self.mixture(a, b),
            _ => None,
        }
    }

    fn scaled(&mut self, factor: Expr, how: Function, by: Expr) -> Option<Solved> {
        let Solved { value, rest } = self.solve(factor)?;
        Some(Solved {
            value,
            rest: self.arena.call(how, &[rest, by]),
        })
    }

    fn branches(&mut self, test: Expr, yes: Expr, no: Expr) -> Option<Solved> {
        // A branch that is 0 or a failed `case` needs no draw of its own.
        let is_dead_end =
            |arena: &Arena, it: Expr| it == Expr::ZERO || arena.operands(it) == [Expr::NAN];
        let (first, second) = match (self.solve(yes), self.solve(no)) {
            (Some(first), Some(second)) if self.is_free(test) => (first, second),
            (Some(only), None) if is_dead_end(self.arena, no) => {
                (only, Solved { rest: no, ..only })
            }
            (None, Some(only)) if is_dead_end(self.arena, yes) => {
                (Solved { rest: yes, ..only }, only)
            }
            _ => return None,
        };
        Some(Solved {
            value: self.arena.select(test, first.value, second.value),
            rest: self.arena.select(test, first.rest, second.rest),
        })
    }

    /// Picks a term by its weight where that is known, and evenly otherwise.
    fn mixture(&mut self, a: Expr, b: Expr) -> Option<Solved> {
        let (first, second) = (self.solve(a)?, self.solve(b)?);
        let by_weight = self.is_free(first.rest) && self.is_free(second.rest);
        let noise = self.arena.fresh_noise(&[]);
        let total = self.arena.sum([first.rest, second.rest]);
        let share = match by_weight {
            true => self.arena.call(Function::Div, &[first.rest, total]),
            false => self.arena.real(0.5),
        };
        let is_first = self.arena.make(Op::Draw(Density::Binary), &[noise, share]);
        let builder = Builder::new(self.arena);
        let pick = |a, b| {
            builder
                .term(is_first)
                .select(builder.term(a), builder.term(b))
        };
        Some(Solved {
            value: pick(first.value, second.value).expr,
            rest: if by_weight {
                total
            } else {
                (pick(first.rest, second.rest) * 2.0).expr
            },
        })
    }

    fn density(&mut self, factor: Expr, check: Option<Op>) -> Option<Solved> {
        let Op::Density(density) = self.arena.op(factor) else {
            return None;
        };
        let mut operands = self.arena.operands(factor).to_vec();
        if self.position == Position::Location {
            operands = self.about_location(density, operands)?;
        }
        let subject = operands[0];
        if self.is_free(subject) || !operands[1..].iter().all(|&it| self.is_free(it)) {
            return None;
        }
        operands[0] = self.arena.fresh_noise(&[]);
        let draw = self.arena.make(Op::Draw(density), &operands);
        let checked = check.map_or(draw, |check| self.arena.make(check, &[draw]));
        self.isolate(
            subject,
            Solved {
                value: checked,
                rest: Expr::ONE,
            },
            density,
            draw,
        )
    }

    /// The operands of an equal density whose variable is what holds the unknown.
    fn about_location(&mut self, density: Density, mut operands: Vec<Expr>) -> Option<Vec<Expr>> {
        if density != Density::Uniform {
            operands.swap(0, 1 + density.family().location()?);
            return Some(operands);
        }
        let (centre, below) = self.centre_and_offset(operands[1]);
        let (other, above) = self.centre_and_offset(operands[2]);
        let miss = self.arena.call(Function::Sub, &[operands[0], centre]);
        (centre == other).then(|| vec![miss, below, above])
    }

    /// Splits off the terms of a sum that are free of the unknown.
    fn centre_and_offset(&mut self, mut centre: Expr) -> (Expr, Expr) {
        let mut offset = Expr::ZERO;
        loop {
            let (function, rest, term) = match self.arena.view(centre) {
                (Op::Call(it @ (Function::Add | Function::Sub)), &[a, b]) if self.is_free(b) => {
                    (it, a, b)
                }
                (Op::Call(it @ Function::Add), &[a, b]) if self.is_free(a) => (it, b, a),
                _ => return (centre, offset),
            };
            (centre, offset) = (rest, self.arena.call(function, &[offset, term]));
        }
    }

    /// Undoes the arithmetic around the unknown in `subject`, whose value is `solved.value`.
    fn isolate(
        &mut self,
        mut subject: Expr,
        mut solved: Solved,
        density: Density,
        draw: Expr,
    ) -> Option<Solved> {
        use Function::*;
        let mut is_wrapped = false;
        while subject != self.unknown {
            let (op, operands) = (self.arena.op(subject), self.arena.copy_operands(subject));
            let side = operands.iter().position(|&it| !self.is_free(it))?;
            let other = *operands.get(1 - side.min(1)).unwrap_or(&Expr::ZERO);
            let can_scale = density.measure() == Measure::Continuous && !is_wrapped;
            let is_variable = self.position == Position::Variable;
            let is_within_turn = self.stays_within_a_turn(density, draw);
            if !self.is_free(other) {
                return None;
            }
            let builder = Builder::new(self.arena);
            let (value, rest, other) = (
                builder.term(solved.value),
                builder.term(solved.rest),
                builder.term(other),
            );
            let (value, rest) = match (op, side) {
                (Op::Checked(_), _) => (value, rest),
                (Op::Call(Add), _) => (value - other, rest),
                (Op::Call(Sub), 0) => (value + other, rest),
                (Op::Call(Sub), _) => (other - value, rest),
                (Op::Call(Neg), _) => (-value, rest),
                (Op::Call(Mul), _) if can_scale => (value / other, rest / other.abs()),
                (Op::Call(Div), 0) if can_scale => (value * other, rest * other.abs()),
                (Op::Call(function), _) if can_scale && function != Wrap && is_variable => {
                    let undone = undo_curve(function, side, value, other)?;
                    (undone.operand, rest * undone.derivative)
                }
                (Op::Call(Wrap), _) if is_within_turn => (value, rest),
                (Op::Call(Wrap), _) => (value, rest * value.abs().at_most(PI)),
                _ => return None,
            };
            is_wrapped |= op == Op::Call(Wrap);
            solved = Solved {
                value: value.expr,
                rest: rest.expr,
            };
            subject = operands[side];
        }
        if is_wrapped {
            solved.value = self.arena.call(Wrap, &[solved.value]);
        }
        Some(solved)
    }

    /// Whether all but a rounding error of the draw's mass lies in [-pi, pi].
    fn stays_within_a_turn(&self, density: Density, draw: Expr) -> bool {
        let parameters = self.arena.operands(draw)[1..]
            .iter()
            .map(|&it| self.arena.constant(it));
        let covers = |p: Vec<f64>| density.cdf(PI, &p) - density.cdf(-PI, &p) == 1.0;
        density.measure() == Measure::Circular
            || parameters.collect::<Option<_>>().is_some_and(covers)
    }
}

/// The operand at `side` that gives a monotone function this value. Its derivative is 0 for a
/// value that the function never takes.
fn undo_curve<'b>(
    function: Function,
    side: usize,
    value: Term<'b>,
    other: Term<'b>,
) -> Option<Undone<'b>> {
    let is_root = side == 0 && other.constant().is_some_and(|it| it.fract() != 0.0);
    let range = match function {
        Function::Div => Support::LINE,
        Function::Expt if is_root => Support::POSITIVE,
        _ if function.arity() == 1 => function.image(&[Support::LINE]),
        _ => return None,
    };
    // Such a curve levels off, so the weights would have no finite variance.
    if range.width().is_finite() && function.domain() == Support::LINE {
        return None;
    }
    let mut is_taken = value.with(Expr::TRUE);
    if range.low.is_finite() {
        is_taken = is_taken & value.above(range.low);
    }
    if range.high.is_finite() {
        is_taken = is_taken & value.below(range.high);
    }
    let stand_in = 1_f64.clamp(range.low, range.high);
    let undone = function.undo(side, is_taken.select(value, stand_in), other)?;
    Some(Undone {
        derivative: is_taken.select(undone.derivative, 0.0),
        ..undone
    })
}
