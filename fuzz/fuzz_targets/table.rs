//! Any `--row`, on the first line, and any table after it, are refused or give sound tapes.
#![no_main]

use batc_syntax::{Diagnostic, TableReader};
use batc_theory::{Medium, Record, Recorded};

struct Table<'a> {
    row: &'a str,
    bytes: &'a [u8],
}

impl Recorded for Table<'_> {
    fn record(&self) -> Result<Record<'_>, Diagnostic> {
        let (name, input) = ("fuzz".to_owned(), Box::new(self.bytes));
        Ok(Record {
            medium: Medium::Bytes { name, input },
            row: Some(self.row),
            by: None,
        })
    }
}

fn read_cells(bytes: &[u8]) -> Result<(), Diagnostic> {
    let mut table = TableReader::new("fuzz", bytes, &["a"])?;
    let width = table.columns().len();
    while let Some(row) = table.next_row()? {
        for column in 0..width {
            assert!(row.span(column).position().line > 1);
            row.cell(column)?;
        }
    }
    Ok(())
}

fn read_history(bytes: &[u8]) -> Result<(), Diagnostic> {
    let end = bytes.iter().position(|&it| it == b'\n').unwrap_or_default();
    let row = &String::from_utf8_lossy(&bytes[..end]);
    let bytes = bytes.get(end + 1..).unwrap_or_default();
    let mut theory = batc_fuzz::theory();
    let tape = theory.read_tape(&Table { row, bytes })?;
    batc_fuzz::assert_sound(&theory, &tape);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for result in [read_cells(bytes), read_history(bytes)] {
        result.unwrap_or_else(|fault| batc_fuzz::assert_printable(&fault));
    }
});
