//! Writing CSV in which users' text stays text.

use std::io::{self, Write};

use batc_syntax::{Cell, write_number};

pub(crate) struct TableWriter<W: Write> {
    writer: csv::Writer<W>,
    spelling: String,
}

impl<W: Write> TableWriter<W> {
    pub fn new(out: W) -> Self {
        Self {
            writer: csv::WriterBuilder::new()
                .buffer_capacity(1 << 16)
                .from_writer(out),
            spelling: String::new(),
        }
    }

    /// What a spreadsheet would take for a formula gets an apostrophe before it.
    pub fn text(&mut self, text: &str) -> io::Result<()> {
        let starts_formula = text.trim_start().starts_with(['=', '+', '-', '@']);
        if starts_formula && !matches!(Cell::read(text), Cell::Number(_)) {
            return plain(self.writer.write_field(format!("'{text}")));
        }
        plain(self.writer.write_field(text))
    }

    pub fn number(&mut self, number: f64) -> io::Result<()> {
        self.spelling.clear();
        write_number(&mut self.spelling, number);
        plain(self.writer.write_field(&self.spelling))
    }

    pub fn end_row(&mut self) -> io::Result<()> {
        plain(self.writer.write_record(None::<&[u8]>))
    }

    pub fn row_of<'t>(&mut self, texts: impl IntoIterator<Item = &'t str>) -> io::Result<()> {
        texts.into_iter().try_for_each(|text| self.text(text))?;
        self.end_row()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// The `csv` crate's own conversion would hide that a pipe has closed.
fn plain(result: csv::Result<()>) -> io::Result<()> {
    result.map_err(|error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    })
}
