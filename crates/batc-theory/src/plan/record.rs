//! A history, as its caller hands it over. Nothing here opens a file.

use std::io::Read;

use batc_syntax::Diagnostic;

use super::{Frame, HistoryReader};
use crate::{Tape, Theory};

/// Something that holds a history, and can be asked for it.
pub trait Recorded {
    fn record(&self) -> Result<Record<'_>, Diagnostic>;
}

/// A plan, or a table with the actions that each row stands for.
pub struct Record<'a> {
    pub medium: Medium<'a>,
    /// With these actions, the medium holds a table.
    pub row: Option<&'a str>,
    /// The column whose values tell separate histories apart.
    pub by: Option<&'a str>,
}

pub enum Medium<'a> {
    Empty,
    /// Text, and what messages call it.
    Bytes {
        name: String,
        input: Box<dyn Read + 'a>,
    },
    Frame(&'a Frame),
}

/// One of the separate histories in a table, or the only one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    /// Its value in the column that tells them apart, if there is such a column.
    pub name: Option<String>,
    pub tape: Tape,
}

impl Theory {
    /// Reads all of `history`: its series in order of first appearance, or one if it is not split.
    pub fn read_history(&mut self, history: &impl Recorded) -> Result<Vec<Series>, Diagnostic> {
        HistoryReader::open(self, history)?.read_all(self)
    }

    /// Reads all of `history`, for a command that answers about only one.
    pub fn read_tape(&mut self, history: &impl Recorded) -> Result<Tape, Diagnostic> {
        let record = history.record()?;
        if record.by.is_some() {
            let fault = Diagnostic::new("this takes one history, and `--by` makes several");
            return Err(fault.hint("`query`, `track` and `fit` take `--by`"));
        }
        let mut all = HistoryReader::of(self, record, || Ok(()))?.read_all(self)?;
        Ok(all.pop().unwrap_or_default().tape)
    }
}
