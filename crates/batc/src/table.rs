//! Writing CSV in which users' text stays text.
//!
//! Nearly every cell is a number, and the `csv` crate would take longer to look for quotes in it
//! than it takes to spell it.

use std::io::{self, Write};
use std::ops::Range;

use batc_syntax::{Cell, write_number};

/// Rows are passed on once they fill this many bytes.
const BUFFER: usize = 1 << 16;

/// These are exact, so a whole number over one of them is the nearest number to the decimal.
pub(crate) const POWERS_OF_TEN: [f64; 23] = {
    let (mut powers, mut index) = ([1.0; 23], 1);
    while index < powers.len() {
        powers[index] = 10.0 * powers[index - 1];
        index += 1;
    }
    powers
};

/// What has not been [flushed](Self::flush) is passed on when it is dropped.
pub(crate) struct TableWriter<W: Write> {
    out: W,
    text: String,
    /// Where the row starts in the text, and how many cells it has so far.
    row_start: usize,
    cells: usize,
    /// For each column, the last number and where the text spells it. A settled one comes again
    /// and again.
    latest: Vec<Option<(u64, Range<usize>)>>,
}

impl<W: Write> TableWriter<W> {
    pub fn new(out: W) -> Self {
        Self {
            out,
            text: String::new(),
            row_start: 0,
            cells: 0,
            latest: Vec::new(),
        }
    }

    /// What a spreadsheet would take for a formula gets an apostrophe before it.
    pub fn text(&mut self, text: &str) {
        self.begin_cell();
        let is_formula = text.trim_start().starts_with(['=', '+', '-', '@'])
            && !matches!(Cell::read(text), Cell::Number(_));
        let guard = if is_formula { "'" } else { "" };
        if text.contains([',', '"', '\r', '\n']) {
            let doubled = text.replace('"', "\"\"");
            self.text.extend(["\"", guard, &doubled, "\""]);
        } else {
            self.text.extend([guard, text]);
        }
    }

    pub fn count(&mut self, count: usize) {
        self.begin_cell();
        self.text.push_str(itoa::Buffer::new().format(count));
    }

    #[inline]
    pub fn number(&mut self, number: f64) {
        self.begin_cell();
        if self.latest.len() < self.cells {
            self.latest.resize(self.cells, None);
        }
        match &mut self.latest[self.cells - 1] {
            Some((bits, place)) if *bits == number.to_bits() => {
                self.text.extend_from_within(place.clone());
            }
            latest => {
                let start = self.text.len();
                write_number(&mut self.text, number);
                *latest = Some((number.to_bits(), start..self.text.len()));
            }
        }
    }

    /// Writes what [`Self::number`] would for a `whole` number over 10^`places`, where there are
    /// at most 22 of those. Knowing the digits spares a search for them.
    pub fn decimal(&mut self, whole: f64, mut places: usize) {
        let scale = POWERS_OF_TEN[places];
        if !(2e-5 * scale..1e15).contains(&whole.abs()) {
            return self.number(whole / scale + 0.0);
        }
        self.begin_cell();
        let mut rest = whole.abs() as u64;
        while places > 0 && rest.is_multiple_of(10) {
            (rest, places) = (rest / 10, places - 1);
        }
        let (mut digits, mut count) = ([0; POWERS_OF_TEN.len()], 0);
        while rest > 0 {
            digits[count] = (rest % 10) as u8;
            (rest, count) = (rest / 10, count + 1);
        }
        if whole < 0.0 {
            self.text.push('-');
        }
        for place in (0..count.max(places + 1)).rev() {
            self.text.push(char::from(b'0' | digits[place] & 0xf));
            if place == places && place > 0 {
                self.text.push('.');
            }
        }
    }

    pub fn end_row(&mut self) -> io::Result<()> {
        // An empty line would be no row at all.
        if self.text.len() == self.row_start {
            self.text.push_str("\"\"");
        }
        self.text.push('\n');
        (self.row_start, self.cells) = (self.text.len(), 0);
        if self.row_start >= BUFFER {
            self.pass_on()?;
        }
        Ok(())
    }

    pub fn row_of<'t>(&mut self, texts: impl IntoIterator<Item = &'t str>) -> io::Result<()> {
        texts.into_iter().for_each(|text| self.text(text));
        self.end_row()
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.pass_on()?;
        self.out.flush()
    }

    #[inline]
    fn begin_cell(&mut self) {
        if self.cells > 0 {
            self.text.push(',');
        }
        self.cells += 1;
    }

    /// Writes the rows that are whole.
    fn pass_on(&mut self) -> io::Result<()> {
        self.latest.clear();
        let rows = self.text.drain(..std::mem::take(&mut self.row_start));
        self.out.write_all(rows.as_str().as_bytes())
    }
}

impl<W: Write> Drop for TableWriter<W> {
    fn drop(&mut self) {
        // Rows are left only after another failure, which is the one to report.
        drop(self.pass_on());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_spelled_as_other_numbers_are() {
        let (mut found, mut expected) =
            (TableWriter::new(io::sink()), TableWriter::new(io::sink()));
        for size in [
            0.0,
            1.0,
            9.0,
            20.0,
            305.0,
            7000.0,
            123_456_789_012_345.0,
            3e17,
            f64::NAN,
        ] {
            for (places, scale) in POWERS_OF_TEN.into_iter().enumerate() {
                for whole in [size, -size] {
                    found.decimal(whole, places);
                    expected.number(whole / scale + 0.0);
                }
            }
        }
        assert_eq!(found.text, expected.text);
    }

    #[test]
    fn text_is_quoted_and_guarded() {
        let mut bytes = Vec::new();
        let mut table = TableWriter::new(&mut bytes);
        table
            .row_of(["a,b", "say \"so\"", "=1,2", "-3", ""])
            .unwrap();
        table.row_of([""]).unwrap();
        for number in [0.5, 0.5, 2.0] {
            table.number(number);
            table.end_row().unwrap();
        }
        drop(table);
        let expected = "\"a,b\",\"say \"\"so\"\"\",\"'=1,2\",-3,\n\"\"\n0.5\n0.5\n2\n";
        assert_eq!(String::from_utf8(bytes).unwrap(), expected);
    }
}
