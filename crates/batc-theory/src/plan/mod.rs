//! Reading plans and tables onto a [`Tape`].
//!
//! A long plan repeats a few actions with different numbers. Each is checked once, with its
//! numbers left open, into a [`Recipe`](recipe::Recipe); after that, reading it only copies numbers.

mod formula;
mod frame;
mod history;
mod reader;
mod recipe;
mod row;
mod written;

use std::io::Read;

use batc_syntax::{Diagnostic, PlanItem, PlanReader};

pub use frame::{Column, Frame};
pub use history::{History, Input, Series};
pub use reader::HistoryReader;
pub(crate) use written::Recipes;

use crate::{Tape, Theory};

impl Theory {
    /// Reads a whole plan, which messages call `name`.
    pub fn read_plan(&mut self, name: &str, input: impl Read) -> Result<Tape, Diagnostic> {
        let mut tape = Tape::default();
        self.read_rest(&mut PlanReader::new(name, input), &mut tape)?;
        Ok(tape)
    }

    fn read_rest(&mut self, plan: &mut PlanReader, tape: &mut Tape) -> Result<(), Diagnostic> {
        while self.read_item(plan, tape)? != PlanItem::End {}
        Ok(())
    }

    /// Appends the next line that holds actions or `()`. False at the end of the plan.
    fn read_line(&mut self, plan: &mut PlanReader, tape: &mut Tape) -> Result<bool, Diagnostic> {
        let mut has_begun = false;
        loop {
            match self.read_item(plan, tape)? {
                PlanItem::LineEnd if !has_begun => {}
                PlanItem::LineEnd | PlanItem::End => return Ok(has_begun),
                PlanItem::Plain | PlanItem::Form | PlanItem::Empty => has_begun = true,
            }
        }
    }

    #[inline(always)]
    fn read_item(
        &mut self,
        plan: &mut PlanReader,
        tape: &mut Tape,
    ) -> Result<PlanItem, Diagnostic> {
        let item = plan.advance()?;
        match item {
            PlanItem::Plain => {
                let action = plan.plain();
                self.record_written(action.outline(), action.numbers(), || plan.form(), tape)?;
            }
            PlanItem::Form => self.record_form(&plan.form()?, tape)?,
            PlanItem::Empty | PlanItem::LineEnd | PlanItem::End => {}
        }
        Ok(item)
    }
}
