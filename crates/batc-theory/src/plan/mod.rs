//! Reading plans and tables onto a [`Tape`].
//!
//! A long plan repeats a few actions with different numbers. Each is checked once, with its
//! numbers left open, into a [`Recipe`]; after that, reading it only copies numbers.

mod cache;
mod formula;
mod frame;
mod objects;
mod reader;
mod recipe;
mod record;
mod row;
mod written;

use std::io::Read;
use std::ops::DerefMut;

use batc_syntax::{Diagnostic, Lead, PlanItem, PlanReader};

pub use frame::{Column, Frame};
pub use reader::HistoryReader;
pub use record::{Medium, Record, Recorded, Series};

use crate::{Tape, Theory};
use recipe::Recipe;

/// The recipes of the actions read so far, by their text with the numbers left out.
pub(crate) type Recipes = cache::Cache<Recipe>;

impl Theory {
    /// Reads a whole plan, which messages call `name`.
    pub fn read_plan(&mut self, name: &str, input: impl Read) -> Result<Tape, Diagnostic> {
        let mut tape = Tape::default();
        self.read_rest(&mut PlanReader::new(name, input), &mut tape)?;
        Ok(tape)
    }

    fn read_rest(&mut self, plan: &mut PlanReader, tape: &mut Tape) -> Result<(), Diagnostic> {
        /// Each action is compared with every lead in turn, so only a few are worth keeping.
        const MOST_LEADS: usize = 8;
        let mut known: Vec<(Lead, Recipe)> = Vec::new();
        loop {
            plan.take_known(&known, |recipe, numbers| recipe.append(numbers, tape));
            match self.record_item(plan.advance()?, plan, tape)? {
                PlanItem::End => return Ok(()),
                PlanItem::Plain if known.len() < MOST_LEADS => {
                    if let Some(lead) = Lead::of(plan.plain())
                        && known.iter().all(|(other, _)| *other != lead)
                        && let Some(recipe) = self.recipes.get(plan.plain().outline())
                    {
                        known.push((lead, recipe.clone()));
                    }
                }
                _ => {}
            }
        }
    }

    #[inline]
    fn record_item(
        &mut self,
        item: PlanItem,
        plan: &mut PlanReader,
        tape: &mut Tape,
    ) -> Result<PlanItem, Diagnostic> {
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

/// Appends the next line that holds actions or `()`. False at the end of the plan.
fn read_line<T: DerefMut<Target = Theory>>(
    theory: impl Fn() -> T,
    plan: &mut PlanReader,
    tape: &mut Tape,
) -> Result<bool, Diagnostic> {
    let mut has_begun = false;
    loop {
        let item = plan.advance()?;
        match theory().record_item(item, plan, tape)? {
            PlanItem::LineEnd if !has_begun => {}
            PlanItem::LineEnd | PlanItem::End => return Ok(has_begun),
            PlanItem::Plain | PlanItem::Form | PlanItem::Empty => has_begun = true,
        }
    }
}
