//! The actions that a table's row stands for: `--row`.

mod clause;
mod meaning;
mod plain;

use std::borrow::Cow;
use std::ops::Range;

use batc_syntax::{Cell, Diagnostic, Form, FormKind, Row, Source, parse};

use crate::{Frame, Tape, Theory, with_stack};
use clause::{Clause, Scratch};
use meaning::Condition;
use plain::Plain;

use super::recipe::Recipe;

pub(super) const ROW_HINT: &str =
    "a table's columns are variables, as in --row '(fwd move) (sonar range)'";

/// A row of a file or of a frame.
pub(super) trait Cells {
    fn cell(&self, column: usize) -> Result<Cell<'_>, Diagnostic>;
    /// The cell, if it is plainly a number. [`Self::cell`] may find others.
    fn number(&self, column: usize) -> Option<f64>;
    fn text(&self, column: usize) -> Result<Cow<'_, str>, Diagnostic>;
    /// A mistake in a cell, or in the whole row.
    fn fault(&self, column: Option<usize>, message: String) -> Diagnostic;
}

impl Cells for Row<'_> {
    #[inline(always)]
    fn cell(&self, column: usize) -> Result<Cell<'_>, Diagnostic> {
        Row::cell(self, column)
    }

    #[inline(always)]
    fn number(&self, column: usize) -> Option<f64> {
        Row::plain_number(self, column)
    }

    fn text(&self, column: usize) -> Result<Cow<'_, str>, Diagnostic> {
        Row::text(self, column)
    }

    fn fault(&self, column: Option<usize>, message: String) -> Diagnostic {
        let span = column.map_or_else(|| self.row_span(), |column| self.span(column));
        Diagnostic::at(&span, message)
    }
}

/// The text of `--row`, flattened into instructions that run once for each row.
#[derive(Default)]
pub(super) struct Script {
    instructions: Vec<Instruction>,
    actions: Vec<Clause<Recipe>>,
    tests: Vec<Clause<Condition>>,
    scratch: Scratch,
    /// The short way, once every action has met a row of numbers.
    plain: Option<Plain>,
    may_be_plain: bool,
}

#[derive(Clone, Copy)]
enum Instruction {
    Record { action: usize },
    Branch { test: usize, otherwise: usize },
    Jump { to: usize },
}

impl Script {
    /// Checks `text` as far as that can be done without the table.
    pub fn new(theory: &mut Theory, text: &str) -> Result<Self, Diagnostic> {
        let mut script = Self::default();
        script.add_all(theory, &parse(&Source::new("--row", text))?)?;
        if script.actions.is_empty() {
            return Err(Diagnostic::new("`--row` names no action").hint(ROW_HINT));
        }
        script.may_be_plain = script.tests.is_empty();
        Ok(script)
    }

    /// The names that can only be columns.
    pub fn needed_columns(&self) -> impl Iterator<Item = &str> {
        self.names(true)
    }

    /// The names that the theory knows, and that a column would hide.
    pub fn optional_columns(&self) -> impl Iterator<Item = &str> {
        self.names(false)
    }

    fn names(&self, needed: bool) -> impl Iterator<Item = &str> {
        let of_tests = self.tests.iter().flat_map(|it| it.names(needed));
        let of_actions = self.actions.iter().flat_map(|it| it.names(needed));
        of_tests
            .chain(of_actions)
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
    }

    /// Finds each name among the table's `columns`.
    pub fn bind(&mut self, theory: &mut Theory, columns: &[String]) -> Result<(), Diagnostic> {
        self.tests
            .iter_mut()
            .try_for_each(|it| it.bind(theory, columns))?;
        self.actions
            .iter_mut()
            .try_for_each(|it| it.bind(theory, columns))
    }

    /// Appends the actions that `row` stands for. Only the cells that they need are read.
    #[inline]
    pub fn run(
        &mut self,
        theory: &mut Theory,
        row: &impl Cells,
        tape: &mut Tape,
    ) -> Result<(), Diagnostic> {
        if self.plain.as_ref().is_some_and(|it| it.append(row, tape)) {
            return Ok(());
        }
        self.interpret(theory, row, tape)?;
        if self.may_be_plain && self.actions.iter().all(Clause::has_met_numbers) {
            (self.plain, self.may_be_plain) = (Plain::of(&self.actions), false);
        }
        Ok(())
    }

    /// Appends the first of `rows` for as long as they are plain, and gives their count.
    pub fn run_plain(&self, frame: &Frame, rows: Range<usize>, tape: &mut Tape) -> usize {
        let plain = self.plain.as_ref();
        plain.map_or(0, |it| it.append_rows(frame, rows, tape))
    }

    fn interpret(
        &mut self,
        theory: &mut Theory,
        row: &impl Cells,
        tape: &mut Tape,
    ) -> Result<(), Diagnostic> {
        let mut next = 0;
        while let Some(&instruction) = self.instructions.get(next) {
            next += 1;
            match instruction {
                Instruction::Record { action } => {
                    let append =
                        |recipe: &Recipe, inputs: &[f64]| recipe.append(inputs, tape).then_some(());
                    self.actions[action].apply(theory, row, &mut self.scratch, append)?;
                }
                Instruction::Branch { test, otherwise } => {
                    if !self.tests[test].apply(theory, row, &mut self.scratch, Condition::holds)? {
                        next = otherwise;
                    }
                }
                Instruction::Jump { to } => next = to,
            }
        }
        Ok(())
    }

    fn add_all(&mut self, theory: &mut Theory, forms: &[Form]) -> Result<(), Diagnostic> {
        forms
            .iter()
            .try_for_each(|form| with_stack(|| self.add(theory, form)))
    }

    fn add(&mut self, theory: &mut Theory, form: &Form) -> Result<(), Diagnostic> {
        let items = match &form.kind {
            FormKind::Quote(inner) => return self.add_all(theory, std::slice::from_ref(inner)),
            FormKind::List(items) if items.first().and_then(Form::name).is_none() => {
                return self.add_all(theory, items);
            }
            _ => form.list().unwrap_or_default(),
        };
        let head = items.first().and_then(Form::name);
        let keyword = head.filter(|name| theory.action_named(name).is_err());
        let usage = |usage: &str| Err(Diagnostic::at(&form.span, format!("expected {usage}")));
        match (keyword.map(str::to_lowercase).as_deref(), items) {
            (Some("begin"), [_, body @ ..]) => self.add_all(theory, body),
            (Some("when"), [_, test, body @ ..]) => self.add_branches(theory, test, body, &[]),
            (Some("unless"), [_, test, body @ ..]) => self.add_branches(theory, test, &[], body),
            (Some("if"), [_, test, _] | [_, test, _, _]) => {
                self.add_branches(theory, test, &items[2..3], &items[3..])
            }
            (Some("if"), _) => usage("(if TEST ACTION [ACTION])"),
            (Some(word @ ("when" | "unless")), _) => usage(&format!("({word} TEST ACTION ...)")),
            _ => {
                let action = self.actions.len();
                self.actions.push(Clause::new(theory, form)?);
                self.instructions.push(Instruction::Record { action });
                Ok(())
            }
        }
    }

    fn add_branches(
        &mut self,
        theory: &mut Theory,
        test: &Form,
        yes: &[Form],
        no: &[Form],
    ) -> Result<(), Diagnostic> {
        self.tests.push(Clause::new(theory, test)?);
        let test = self.tests.len() - 1;
        let branch = self.reserve();
        self.add_all(theory, yes)?;
        let jump = self.reserve();
        self.add_all(theory, no)?;
        self.instructions[branch] = Instruction::Branch {
            test,
            otherwise: jump + 1,
        };
        self.instructions[jump] = Instruction::Jump {
            to: self.instructions.len(),
        };
        Ok(())
    }

    /// A place for a jump whose target is not yet known.
    fn reserve(&mut self) -> usize {
        self.instructions.push(Instruction::Jump { to: usize::MAX });
        self.instructions.len() - 1
    }
}
