//! The commonest row: the same actions every time, whose arguments are just its numbers.

use std::ops::Range;

use smallvec::SmallVec;

use super::Cells;
use super::clause::Clause;
use crate::plan::formula::Formula;
use crate::plan::recipe::Recipe;
use crate::{Frame, ShapeId, Tape};

#[derive(Default)]
pub(super) struct Plain {
    shapes: Vec<ShapeId>,
    arguments: Vec<Argument>,
}

#[derive(Clone, Copy, PartialEq)]
enum Argument {
    Column(usize),
    Constant(f64),
}

impl Plain {
    /// `None` if some argument is computed, or some cell that matters is not an argument.
    pub fn of(actions: &[Clause<Recipe>]) -> Option<Self> {
        let mut plain = Self::default();
        for action in actions {
            let (recipe, columns) = action.of_numbers()?;
            let argument = |formula: &Formula| match *formula {
                Formula::Input(input) => Some(Argument::Column(columns[input])),
                Formula::Constant(value) => value.is_finite().then_some(Argument::Constant(value)),
                Formula::Computed(_) => None,
            };
            let arguments = recipe.arguments().iter().map(argument);
            let arguments: Vec<Argument> = arguments.collect::<Option<_>>()?;
            let is_argument = |&it: &usize| arguments.contains(&Argument::Column(it));
            if !columns.iter().all(is_argument) {
                return None;
            }
            plain.shapes.push(recipe.shape());
            plain.arguments.extend(arguments);
        }
        Some(plain)
    }

    /// Appends the row's actions, unless one of its cells is not a number.
    #[inline(always)]
    pub fn append(&self, row: &impl Cells, tape: &mut Tape) -> bool {
        let length = tape.arguments.len();
        for &argument in &self.arguments {
            let number = match argument {
                Argument::Column(column) => row.number(column),
                Argument::Constant(value) => Some(value),
            };
            let Some(number) = number else {
                tape.arguments.truncate(length);
                return false;
            };
            tape.arguments.push(number);
        }
        for &shape in &self.shapes {
            tape.shapes.push(shape);
        }
        true
    }

    /// Appends those of a frame's `rows` before the first that is not all numbers, a column at a
    /// time, and gives their count.
    pub fn append_rows(&self, frame: &Frame, rows: Range<usize>, tape: &mut Tape) -> usize {
        let cells = |column| frame.numbers(column).get(rows.clone()).unwrap_or_default();
        let read = self.arguments.iter().filter_map(|it| match *it {
            Argument::Column(column) => Some(cells(column)),
            Argument::Constant(_) => None,
        });
        let read: SmallVec<[&[f64]; 8]> = read.collect();
        let is_number = |cell: Option<&f64>| cell.is_some_and(|it| it.is_finite());
        let is_plain = |&row: &usize| read.iter().all(|cells| is_number(cells.get(row)));
        let count = (0..rows.len()).take_while(is_plain).count();
        let (start, width) = (tape.arguments.len(), self.arguments.len());
        tape.arguments.resize(start + count * width, 0.0);
        for (position, &argument) in self.arguments.iter().enumerate() {
            let rows = tape.arguments[start..].chunks_exact_mut(width);
            match argument {
                Argument::Column(column) => {
                    rows.zip(cells(column))
                        .for_each(|(row, &it)| row[position] = it);
                }
                Argument::Constant(value) => rows.for_each(|row| row[position] = value),
            }
        }
        let shapes = self.shapes.iter().cycle();
        tape.shapes.extend(shapes.take(count * self.shapes.len()));
        count
    }
}
