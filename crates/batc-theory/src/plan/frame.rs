//! A table held in memory.

use std::borrow::Cow;

use batc_syntax::{Cell, Diagnostic, spell_number, write_number};

use super::row::Cells;

/// A table's columns, as a data frame holds them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    names: Vec<String>,
    columns: Vec<Column>,
}

/// The cells of one column.
#[derive(Clone, Debug, PartialEq)]
pub enum Column {
    /// NaN is missing.
    Numbers(Vec<f64>),
    /// None can be missing.
    Truths(Vec<bool>),
    /// Each is read as a cell of a file is, so an empty one is missing.
    Texts(Vec<String>),
}

impl Column {
    fn len(&self) -> usize {
        match self {
            Self::Numbers(cells) => cells.len(),
            Self::Truths(cells) => cells.len(),
            Self::Texts(cells) => cells.len(),
        }
    }
}

impl Frame {
    /// A table of these columns, which must be equally long.
    pub fn new(columns: impl IntoIterator<Item = (String, Column)>) -> Result<Self, Diagnostic> {
        let (names, columns) = columns.into_iter().unzip();
        let frame = Self { names, columns };
        let rows = frame.row_count();
        if let Some(odd) = frame.columns.iter().position(|it| it.len() != rows) {
            let (first, name, length) =
                (&frame.names[0], &frame.names[odd], frame.columns[odd].len());
            let message =
                format!("the column `{name}` has {length} cells, but `{first}` has {rows}");
            return Err(Diagnostic::new(message));
        }
        Ok(frame)
    }

    /// The columns' names, in order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The length of each column.
    pub fn row_count(&self) -> usize {
        self.columns.first().map_or(0, Column::len)
    }

    /// The cells of a column of numbers, and none of any other.
    #[inline]
    pub(super) fn numbers(&self, column: usize) -> &[f64] {
        match &self.columns[column] {
            Column::Numbers(cells) => cells,
            Column::Truths(_) | Column::Texts(_) => &[],
        }
    }

    /// The table as a file would hold it, with every text quoted.
    pub fn to_csv(&self) -> Result<String, Diagnostic> {
        let mut csv = String::new();
        for (column, name) in self.names.iter().enumerate() {
            csv.extend((column > 0).then_some(','));
            write_quoted(&mut csv, name);
        }
        for index in 0..self.row_count() {
            let row = FrameRow { frame: self, index };
            for (column, cells) in self.columns.iter().enumerate() {
                csv.push(if column == 0 { '\n' } else { ',' });
                match cells {
                    Column::Texts(cells) => write_quoted(&mut csv, cells[index].trim()),
                    _ => match row.cell(column)? {
                        Cell::Number(number) => write_number(&mut csv, number),
                        Cell::Truth(truth) => csv.push_str(if truth { "true" } else { "false" }),
                        Cell::Missing | Cell::Word(_) => write_quoted(&mut csv, ""),
                    },
                }
            }
        }
        Ok(csv)
    }
}

fn write_quoted(csv: &mut String, text: &str) {
    for part in text.split('"') {
        csv.extend(["\"", part, "\""]);
    }
}

pub(super) struct FrameRow<'a> {
    pub frame: &'a Frame,
    pub index: usize,
}

impl Cells for FrameRow<'_> {
    #[inline]
    fn cell(&self, column: usize) -> Result<Cell<'_>, Diagnostic> {
        Ok(match &self.frame.columns[column] {
            Column::Numbers(cells) => match cells[self.index] {
                number if number.is_finite() => Cell::Number(number),
                number if number.is_nan() => Cell::Missing,
                _ => return Err(self.fault(Some(column), "a cell is infinite".to_owned())),
            },
            Column::Truths(cells) => Cell::Truth(cells[self.index]),
            Column::Texts(cells) => Cell::read(&cells[self.index]),
        })
    }

    #[inline(always)]
    fn number(&self, column: usize) -> Option<f64> {
        let cell = self.frame.numbers(column).get(self.index);
        cell.copied().filter(|it| it.is_finite())
    }

    fn text(&self, column: usize) -> Result<Cow<'_, str>, Diagnostic> {
        Ok(match &self.frame.columns[column] {
            Column::Numbers(cells) if cells[self.index].is_nan() => "".into(),
            Column::Numbers(cells) => spell_number(cells[self.index]).into(),
            Column::Truths(cells) => cells[self.index].to_string().into(),
            Column::Texts(cells) => cells[self.index].trim().into(),
        })
    }

    fn fault(&self, column: Option<usize>, message: String) -> Diagnostic {
        let column = column.map(|it| format!(", column `{}`", self.frame.names[it]));
        let (row, column) = (self.index + 1, column.unwrap_or_default());
        Diagnostic::new(format!("row {row}{column}: {message}"))
    }
}
