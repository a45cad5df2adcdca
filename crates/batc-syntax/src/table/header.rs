//! Finding a table's header, and a column in it.

use std::ops::Range;

use super::record::Record;
use crate::parse::ENCODING_HINT;
use crate::source::is_line_end;
use crate::stream::{LONGEST_ITEM, Stream};
use crate::{Diagnostic, spell_name};

/// In order of preference, when a header has one column and so shows none of them.
const SEPARATORS: [u8; 3] = [b',', b';', b'\t'];

/// A row that may be the header, under one separator.
pub(super) struct Header {
    pub separator: u8,
    pub columns: Vec<String>,
    pub range: Range<usize>,
    likeness: Likeness,
}

/// How much a row looks like the header. The fields are in order of weight.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    needed: usize,
    optional: usize,
    columns: usize,
}

/// The first row, in the stream's first megabyte, that holds all of `needed`. If nothing is needed,
/// the first that holds any of `optional`, or else the first of the widest.
pub(super) fn find_header(
    stream: &mut Stream,
    needed: &[&str],
    optional: &[&str],
) -> Result<Header, Diagnostic> {
    let mut best: Option<Header> = None;
    let mut start = 0;
    while start <= LONGEST_ITEM && stream.byte(start)?.is_some() {
        for separator in SEPARATORS {
            let row = candidate(stream, start, separator, needed, optional);
            if row.as_ref().map(|row| row.likeness) > best.as_ref().map(|best| best.likeness) {
                best = row;
            }
        }
        let is_found = |best: &mut Header| match needed {
            [] => optional.is_empty() || best.likeness.optional > 0,
            _ => best.likeness.needed == needed.len(),
        };
        if let Some(header) = best.take_if(is_found) {
            return Ok(header);
        }
        start = next_line(stream, start)?;
    }
    let Some(best) = best else {
        return Err(no_header(stream, needed));
    };
    match needed.iter().find(|name| !holds(&best.columns, name)) {
        None => Ok(best),
        Some(name) => {
            let span = stream.span(best.range.clone());
            Err(unknown_column(stream.name(), name, &best.columns).or_at(&span))
        }
    }
}

/// The row at `start`, unless it is empty or, as a title may, breaks the rules of quoting.
fn candidate(
    stream: &mut Stream,
    start: usize,
    separator: u8,
    needed: &[&str],
    optional: &[&str],
) -> Option<Header> {
    let mut record = Record::new(separator);
    record.read(stream, start).ok()?;
    let names = record.fields.iter().map(|field| field.text(stream.bytes()));
    let mut columns: Vec<String> = names.map(Into::into).collect();
    // NumPy and many loggers write the header as a comment.
    if let Some(name) = columns[0].strip_prefix("# ") {
        columns[0] = name.trim().to_owned();
    }
    let is_filler =
        |character: char| u8::try_from(character).is_ok_and(|b| SEPARATORS.contains(&b));
    if columns.iter().all(|name| name.chars().all(is_filler)) {
        return None;
    }
    let count = |names: &[&str]| names.iter().filter(|name| holds(&columns, name)).count();
    Some(Header {
        separator,
        range: start..record.end,
        likeness: Likeness {
            needed: count(needed),
            optional: count(optional),
            columns: columns.len(),
        },
        columns,
    })
}

fn next_line(stream: &mut Stream, mut at: usize) -> Result<usize, Diagnostic> {
    while at <= LONGEST_ITEM && stream.byte(at)?.is_some_and(|byte| !is_line_end(byte)) {
        at += 1;
    }
    Ok(at + 1)
}

fn no_header(stream: &Stream, needed: &[&str]) -> Diagnostic {
    let fault = Diagnostic::at(&stream.span(0..0), "the table has no header");
    match needed {
        [] => fault,
        _ => fault.hint(format!("a row should name the columns {}", listed(needed))),
    }
}

fn holds(columns: &[String], name: &str) -> bool {
    columns.iter().any(|column| equal_in_any_case(column, name))
}

fn equal_in_any_case(left: &str, right: &str) -> bool {
    let letters = |text| str::chars(text).flat_map(char::to_lowercase);
    letters(left).eq(letters(right))
}

/// Which of `columns` is called `name`: exactly, or else in any letter case. Two are an error.
pub fn find_column(columns: &[String], name: &str) -> Result<Option<usize>, Diagnostic> {
    let is_exact = columns.iter().any(|column| column == name);
    let mut found = (0..columns.len()).filter(|&index| match is_exact {
        true => columns[index] == name,
        false => equal_in_any_case(&columns[index], name),
    });
    match (found.next(), found.next()) {
        (Some(first), Some(second)) => {
            let (first, second) = (first + 1, second + 1);
            let message = format!("columns {first} and {second} are both called `{name}`");
            Err(Diagnostic::new(message).hint("rename one of them"))
        }
        (only, _) => Ok(only),
    }
}

/// The mistake of asking `table`, which has `columns`, for the column `name`.
pub fn unknown_column(table: &str, name: &str, columns: &[String]) -> Diagnostic {
    let fault = Diagnostic::new(format!("{table} has no column `{name}`"))
        .suggest(name, columns)
        .hint(format!("its columns are {}", listed(columns)));
    let is_garbled = |column: &String| column.contains(['\0', char::REPLACEMENT_CHARACTER]);
    if columns.iter().any(is_garbled) {
        fault.hint(ENCODING_HINT)
    } else {
        fault
    }
}

fn listed(names: &[impl AsRef<str>]) -> String {
    let names: Vec<_> = names.iter().map(|name| spell_name(name.as_ref())).collect();
    names.join(", ")
}
