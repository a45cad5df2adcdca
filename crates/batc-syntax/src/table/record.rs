//! Splitting one row of a table into cells.
//!
//! The `csv` crate does not serve here. It hides where a cell stands and whether it was quoted,
//! it takes a quote after a space for text, and it lets an unclosed quote swallow the file.

use std::borrow::Cow;
use std::ops::Range;

use crate::Diagnostic;
use crate::decimal::leading_decimal;
use crate::source::is_line_end;
use crate::stream::{LONGEST_ITEM, Stream};

/// Where a row's cells stand in a stream.
pub(super) struct Record {
    pub separator: u8,
    pub fields: Vec<Field>,
    /// Where the row ends: at its line end, or at the end of the stream.
    pub end: usize,
}

/// Where a cell's text stands, without its quotes.
pub(super) struct Field {
    pub range: Range<usize>,
    pub quoted: bool,
    /// Its value, if it is a bare number with a decimal point or none.
    pub number: Option<f64>,
}

impl Field {
    /// The cell's text, trimmed. Bytes that are not text become U+FFFD.
    pub fn text<'b>(&self, bytes: &'b [u8]) -> Cow<'b, str> {
        let raw = &bytes[self.range.clone()];
        match str::from_utf8(raw) {
            Ok(text) if !self.quoted || !text.contains('"') => Cow::Borrowed(text.trim()),
            _ => Cow::Owned(String::from_utf8_lossy(raw).trim().replace("\"\"", "\"")),
        }
    }

    #[inline]
    pub fn is_blank(&self, bytes: &[u8]) -> bool {
        let starts_with_ink = bytes[self.range.clone()].first();
        !starts_with_ink.is_some_and(u8::is_ascii_graphic) && self.text(bytes).is_empty()
    }
}

/// How far a row got in the bytes that have arrived.
enum Split {
    Whole,
    /// It reaches their end, and is whole if nothing follows.
    Unended,
    /// They end inside the quote that opens at this offset.
    InQuote(usize),
    /// Text follows the closing quote of the cell that opens at this offset.
    AfterQuote(usize),
}

impl Record {
    pub fn new(separator: u8) -> Record {
        Record {
            separator,
            fields: Vec::new(),
            end: 0,
        }
    }

    /// Becomes the row at `start`, reading no further than its line end.
    #[inline]
    pub fn read(&mut self, stream: &mut Stream, start: usize) -> Result<(), Diagnostic> {
        loop {
            let split = self.split(stream.bytes(), start);
            let fits = stream.bytes().len() - start <= LONGEST_ITEM;
            let (at, message) = match split {
                Split::Whole => return Ok(()),
                Split::AfterQuote(at) => (at, "text follows the quote that closes this cell"),
                _ if fits && stream.read_more()? => continue,
                Split::Unended if fits => return Ok(()),
                Split::Unended => (start, "this row does not end within a megabyte"),
                Split::InQuote(at) => (at, "this quote is never closed"),
            };
            let fault = Diagnostic::at(&stream.span(at..at + 1), message);
            return Err(
                fault.hint("a table is CSV text, and a `\"` inside quotes is written twice")
            );
        }
    }

    fn split(&mut self, bytes: &[u8], mut at: usize) -> Split {
        self.fields.clear();
        loop {
            let start = self.skip_blanks(bytes, at);
            if bytes.get(start) == Some(&b'"') {
                let Some(closer) = closing_quote(bytes, start + 1) else {
                    return Split::InQuote(start);
                };
                at = self.skip_blanks(bytes, closer + 1);
                self.fields.push(Field {
                    range: start + 1..closer,
                    quoted: true,
                    number: None,
                });
            } else {
                let field = self.unquoted(bytes, start);
                at = field.range.end;
                self.fields.push(field);
            }
            self.end = at;
            match bytes.get(at) {
                Some(&byte) if byte == self.separator => at += 1,
                Some(&byte) if is_line_end(byte) => return Split::Whole,
                Some(_) => return Split::AfterQuote(start),
                None => return Split::Unended,
            }
        }
    }

    /// Reading a number costs little more than passing over it, so one pass does both.
    #[inline]
    fn unquoted(&self, bytes: &[u8], start: usize) -> Field {
        let leading = leading_decimal(&bytes[start..], b'.');
        let rest = start + leading.map_or(0, |(_, length)| length);
        let ends = |&byte: &u8| byte == self.separator || is_line_end(byte);
        let length = bytes[rest..].iter().position(ends);
        let end = length.map_or(bytes.len(), |length| rest + length);
        Field {
            range: start..end,
            quoted: false,
            number: leading.filter(|_| end == rest).map(|(number, _)| number),
        }
    }

    #[inline]
    fn skip_blanks(&self, bytes: &[u8], mut at: usize) -> usize {
        while matches!(bytes.get(at), Some(&byte @ (b' ' | b'\t')) if byte != self.separator) {
            at += 1;
        }
        at
    }
}

/// The first quote from `at` on that is not doubled.
fn closing_quote(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += bytes[at..].iter().position(|&byte| byte == b'"')?;
        if bytes.get(at + 1) != Some(&b'"') {
            return Some(at);
        }
        at += 2;
    }
}
