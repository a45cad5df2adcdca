//! Noticing a spreadsheet's row of totals, which would pass for data.

use super::record::Field;
use crate::stream::Stream;
use crate::{Diagnostic, Span};

const LABELS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// What the first cells of the rows so far have said.
#[derive(Default)]
pub(super) enum Totals {
    #[default]
    Unseen,
    /// The latest row is the first to be labelled as a total.
    Latest(Span),
    /// Rows have followed such a label, so it is part of the data.
    Data,
}

impl Totals {
    /// Notes a row by its first cell.
    #[inline]
    pub fn note(&mut self, first: &Field, stream: &Stream) {
        match self {
            Totals::Unseen if first.number.is_none() && is_label(first, stream) => {
                *self = Totals::Latest(stream.span(first.range.clone()));
            }
            Totals::Latest(_) => *self = Totals::Data,
            Totals::Unseen | Totals::Data => {}
        }
    }

    /// It is an error for a table to end with its only row that is labelled as a total.
    pub fn refuse_last(&self) -> Result<(), Diagnostic> {
        match self {
            Totals::Latest(label) => Err(Diagnostic::at(label, "the last row looks like totals")
                .hint("remove it, or change its label if it is data")),
            Totals::Unseen | Totals::Data => Ok(()),
        }
    }
}

fn is_label(field: &Field, stream: &Stream) -> bool {
    let text = stream.bytes()[field.range.clone()].trim_ascii();
    let text = text.strip_suffix(b":").unwrap_or(text);
    LABELS
        .iter()
        .any(|label| text.eq_ignore_ascii_case(label.as_bytes()))
}
