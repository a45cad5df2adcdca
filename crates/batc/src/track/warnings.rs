//! Each warning once, however many answers bear it.

use batc_infer::Questions;
use batc_theory::Theory;

use super::{Row, Rows, Sink};
use crate::angle::Turn;

/// Warnings that differ in their numbers could otherwise go on for ever.
const MOST_WARNINGS: usize = 16;

pub struct Warnings<'s, S> {
    sink: &'s mut S,
    /// For each question that is an angle and has not yet been warned of, its turn.
    turns: Vec<Option<Turn>>,
    given: Vec<String>,
}

impl<'s, S: Sink> Warnings<'s, S> {
    pub fn new(theory: &Theory, questions: &Questions, sink: &'s mut S) -> Self {
        let turns = questions.exprs.iter().map(|&it| Turn::of(theory, it));
        Self {
            sink,
            turns: turns.collect(),
            given: Vec::new(),
        }
    }
}

impl<S: Sink> Sink for Warnings<'_, S> {
    type Error = S::Error;

    fn row(&mut self, row: Row) -> Result<(), Self::Error> {
        let mut tell = |warning: &str| {
            let series = row.series.map(|name| format!(" of `{name}`"));
            let place = format!("first at step {}{}", row.step, series.unwrap_or_default());
            self.sink.warn(&format!("{place}: {warning}"));
        };
        for (turn, estimate) in self.turns.iter_mut().zip(&row.answer.results) {
            if let Some(turn) = turn.take_if(|it| it.is_straddled_by(estimate)) {
                tell(&turn.warning(estimate));
            }
        }
        for warning in &row.answer.warnings {
            if self.given.len() < MOST_WARNINGS && !self.given.contains(warning) {
                self.given.push(warning.clone());
                tell(warning);
            }
        }
        self.sink.row(row)
    }

    fn rows(&mut self, mut rows: Rows) -> Result<(), Self::Error> {
        match self.turns.iter().any(Option::is_some) {
            true => rows.try_for_each(|row| self.row(row)),
            false => self.sink.rows(rows),
        }
    }

    fn warn(&mut self, warning: &str) {
        self.sink.warn(warning);
    }

    fn flush(&mut self) -> Result<(), Self::Error> {
        self.sink.flush()
    }
}
