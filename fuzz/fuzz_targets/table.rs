//! Any `--row`, on the first line, and any table after it, are refused or give sound tapes.
#![no_main]

use batc_syntax::{Diagnostic, TableReader};
use batc_theory::{History, Input};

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
    let whole = String::from_utf8_lossy(bytes);
    let (row, text) = whole.split_once('\n').unwrap_or_default();
    let (name, text) = ("fuzz".to_owned(), text.to_owned());
    let history = History::from(Input::Text { name, text }).with_row(row);
    let mut theory = batc_fuzz::theory();
    let tape = theory.read_tape(&history)?;
    batc_fuzz::assert_sound(&theory, &tape);
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for result in [read_cells(bytes), read_history(bytes)] {
        result.unwrap_or_else(|fault| batc_fuzz::assert_printable(&fault));
    }
});
