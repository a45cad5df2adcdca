//! Reading a table's rows one at a time, in constant memory.

mod cell;
mod header;
mod record;
mod total;

use std::borrow::Cow;
use std::io::Read;

use crate::decimal::whole_decimal;
use crate::parse::ENCODING_HINT;
use crate::source::is_line_end;
use crate::stream::Stream;
use crate::{Diagnostic, Span};
pub use cell::Cell;
use cell::{DecimalMarks, number_in, without_thousands};
use header::find_header;
pub use header::{find_column, unknown_column};
use record::Record;
use total::Totals;

/// A table with commas, semicolons or tabs, read as it arrives.
///
/// ```
/// use batc_syntax::{Cell, TableReader};
///
/// let text = "Tuesday's run\n\nMove;Range\n1,5;NA\n";
/// let mut table = TableReader::new("log.csv", text.as_bytes(), &["range", "move"])?;
/// let (moved, range) = (table.column("move")?, table.column("range")?);
/// let row = table.next_row()?.unwrap();
/// assert_eq!(row.cell(moved)?, Cell::Number(1.5));
/// assert_eq!(row.cell(range)?, Cell::Missing);
/// assert_eq!(row.span(range).place(), "log.csv:4:5");
/// # Ok::<(), batc_syntax::Diagnostic>(())
/// ```
pub struct TableReader<'a> {
    stream: Stream<'a>,
    columns: Vec<String>,
    header: Span,
    /// The current row, which stays in the stream until the next is asked for.
    record: Record,
    marks: DecimalMarks,
    totals: Totals,
}

impl<'a> TableReader<'a> {
    /// Reads `input`, which messages call `name`, up to the first row that holds the `needed` columns.
    pub fn new(
        name: &str,
        input: impl Read + 'a,
        needed: &[&str],
    ) -> Result<TableReader<'a>, Diagnostic> {
        TableReader::with_optional(name, input, needed, &[])
    }

    /// Like [`new`](Self::new), with `optional` columns to know the header by if none is needed.
    pub fn with_optional(
        name: &str,
        input: impl Read + 'a,
        needed: &[&str],
        optional: &[&str],
    ) -> Result<TableReader<'a>, Diagnostic> {
        let mut stream = Stream::new(name, input);
        let header = find_header(&mut stream, needed, optional)?;
        let span = stream.span(header.range.clone());
        stream.consume(header.range.end);
        Ok(TableReader {
            stream,
            columns: header.columns,
            header: span,
            record: Record::new(header.separator),
            marks: DecimalMarks::default(),
            totals: Totals::default(),
        })
    }

    /// The name that messages use.
    pub fn name(&self) -> &str {
        self.stream.name()
    }

    /// The names in the header, trimmed. Some may be empty or repeated.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// Where the header stands.
    pub fn header_span(&self) -> &Span {
        &self.header
    }

    /// The index of the column `name`, which must be there.
    pub fn column(&self, name: &str) -> Result<usize, Diagnostic> {
        find_column(&self.columns, name)
            .and_then(|found| found.ok_or_else(|| unknown_column(self.name(), name, &self.columns)))
            .map_err(|fault| fault.or_at(&self.header))
    }

    /// The next row that is not wholly empty. It never waits for input beyond that row's line end.
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>, Diagnostic> {
        loop {
            self.stream.consume(std::mem::take(&mut self.record.end));
            while self.stream.byte(0)?.is_some_and(is_line_end) {
                self.stream.consume(1);
            }
            if self.stream.bytes().is_empty() {
                if self.record.separator == b'\t' {
                    self.marks.require_sure_comma()?;
                }
                self.totals.refuse_last()?;
                return Ok(None);
            }
            self.record.read(&mut self.stream, 0)?;
            if self.is_empty_row() {
                continue;
            }
            if self.record.fields.len() != self.columns.len() {
                return Err(self.ragged());
            }
            self.totals.note(&self.record.fields[0], &self.stream);
            return Ok(Some(Row { table: self }));
        }
    }

    /// In a table of one column, `""` is a missing cell and not an empty row.
    fn is_empty_row(&self) -> bool {
        let fields = &self.record.fields;
        let is_lone_quoted = self.columns.len() == 1 && fields[0].quoted;
        !is_lone_quoted
            && fields
                .iter()
                .all(|field| field.is_blank(self.stream.bytes()))
    }

    fn ragged(&self) -> Diagnostic {
        let (found, wanted) = (self.record.fields.len(), self.columns.len());
        let cells = if found == 1 { "cell" } else { "cells" };
        let message = format!("this row has {found} {cells}, but the header has {wanted}");
        let hint = match self.record.separator {
            _ if found < wanted => "keep the separators around an empty cell",
            b',' => "quote a cell that holds a comma; decimal commas need `;` between cells",
            _ => "quote a cell that holds the separator",
        };
        Diagnostic::at(&self.stream.span(0..self.record.end), message).hint(hint)
    }
}

/// One row, with a cell for each of the table's columns. Only the cells asked for are interpreted.
///
/// Its methods panic on an index that is not a column's.
#[derive(Clone, Copy)]
pub struct Row<'t> {
    table: &'t TableReader<'t>,
}

impl<'t> Row<'t> {
    /// The value in `column`.
    #[inline(always)]
    pub fn cell(&self, column: usize) -> Result<Cell<'t>, Diagnostic> {
        match self.plain_number(column) {
            Some(number) => Ok(Cell::Number(number)),
            None if self.table.record.fields[column].range.is_empty() => Ok(Cell::Missing),
            None => self.unusual_cell(column),
        }
    }

    /// The value in `column`, if it is a bare number between commas.
    #[inline(always)]
    pub fn plain_number(&self, column: usize) -> Option<f64> {
        let record = &self.table.record;
        let number = record.fields[column].number;
        number.filter(|_| record.separator == b',')
    }

    fn unusual_cell(&self, column: usize) -> Result<Cell<'t>, Diagnostic> {
        let TableReader { stream, record, .. } = self.table;
        let field = &record.fields[column];
        let raw = &stream.bytes()[field.range.clone()];
        if let Some(number) = field.number.or_else(|| whole_decimal(raw, self.point(raw))) {
            return self.noted(number, raw, column);
        }
        let text = self.text(column)?;
        let ungrouped = without_thousands(&text);
        let digits = ungrouped.as_deref().unwrap_or(&text);
        match number_in(digits, self.point(digits.as_bytes())) {
            Some(number) => self.noted(number, digits.as_bytes(), column),
            None => Ok(Cell::from_word(text)),
        }
    }

    /// The decimal mark in `text`, if it is a number.
    fn point(&self, text: &[u8]) -> u8 {
        let is_comma = self.table.record.separator != b',' && text.contains(&b',');
        if is_comma { b',' } else { b'.' }
    }

    fn noted(&self, number: f64, text: &[u8], column: usize) -> Result<Cell<'t>, Diagnostic> {
        if self.table.record.separator != b',' {
            self.table.marks.note(text, || self.span(column))?;
        }
        Ok(Cell::Number(number))
    }

    /// The text in `column`, unquoted and trimmed.
    pub fn text(&self, column: usize) -> Result<Cow<'t, str>, Diagnostic> {
        let text = self.table.record.fields[column].text(self.table.stream.bytes());
        if !text.is_ascii() && text.contains(char::REPLACEMENT_CHARACTER) {
            let fault = Diagnostic::at(&self.span(column), "this cell is not valid text");
            return Err(fault.hint(ENCODING_HINT));
        }
        Ok(text)
    }

    /// Where the cell in `column` stands. This copies text, so it is not for every cell.
    pub fn span(&self, column: usize) -> Span {
        let range = self.table.record.fields[column].range.clone();
        self.table.stream.span(range)
    }

    /// Where the row stands.
    pub fn row_span(&self) -> Span {
        self.table.stream.span(0..self.table.record.end)
    }
}
