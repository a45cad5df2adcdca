//! Named text, and places in it.

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::Diagnostic;

/// A text with the name that messages call it by: a whole file, or an excerpt of a stream.
pub struct Source {
    name: String,
    text: String,
    start: Position,
}

impl Source {
    /// A text held in memory.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Source> {
        Source::excerpt(name, text, Position::START)
    }

    /// A piece of a longer text, which begins at `start` there.
    pub fn excerpt(
        name: impl Into<String>,
        text: impl Into<String>,
        start: Position,
    ) -> Arc<Source> {
        Arc::new(Source {
            name: name.into(),
            text: text.into(),
            start,
        })
    }

    /// Reads UTF-8, or UTF-16 with a byte-order mark, to its end.
    /// Bytes that are not text become U+FFFD.
    pub fn read(name: &str, input: impl Read) -> Result<Arc<Source>, Diagnostic> {
        let mut bytes = Vec::new();
        decode(input)
            .read_to_end(&mut bytes)
            .map_err(|error| Diagnostic::unreadable(name, &error))?;
        Ok(Source::new(name, String::from_utf8_lossy(&bytes)))
    }

    /// The name that messages use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The text, without a byte-order mark.
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Source({:?})", self.name)
    }
}

/// Drops a byte-order mark and turns UTF-16 into UTF-8. Other bytes pass as they are.
pub(crate) fn decode(input: impl Read) -> impl Read {
    DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(input)
}

/// A line and a column, both from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// The line.
    pub line: u64,
    /// The column.
    pub column: u64,
}

impl Position {
    /// Where a file begins.
    pub const START: Position = Position::line_start(1);

    /// Where a line begins.
    pub const fn line_start(line: u64) -> Position {
        Position { line, column: 1 }
    }

    /// The position that follows `text`, which begins here. LF, CR and CRLF each end one line.
    pub(crate) fn after(self, text: &[u8]) -> Position {
        let last_line = text.rsplit(|&byte| is_line_end(byte)).next();
        let last_line = last_line.unwrap_or_default();
        let characters = last_line.iter().filter(|&&byte| starts_character(byte));
        let start = match count_line_ends(text) {
            0 => self,
            lines => Position::line_start(self.line + lines),
        };
        Position {
            column: start.column + characters.count() as u64,
            ..start
        }
    }
}

pub(crate) fn is_line_end(byte: u8) -> bool {
    byte == b'\n' || byte == b'\r'
}

pub(crate) fn starts_character(byte: u8) -> bool {
    !(0x80..0xC0).contains(&byte)
}

/// Every byte of a stream passes through here, so the sums are kept in bytes, which vectorise.
fn count_line_ends(text: &[u8]) -> u64 {
    const RUN: usize = 224;
    let Some((&first, rest)) = text.split_first() else {
        return 0;
    };
    let mut count = u64::from(is_line_end(first));
    for (bytes, previous) in rest.chunks(RUN).zip(text.chunks(RUN)) {
        let ends = bytes.iter().zip(previous).map(|(&byte, &previous)| {
            u8::from((byte == b'\r') | ((byte == b'\n') & (previous != b'\r')))
        });
        count += u64::from(ends.sum::<u8>());
    }
    count
}

/// A stretch of a source.
#[derive(Clone)]
pub struct Span {
    source: Arc<Source>,
    range: Range<usize>,
}

impl Span {
    /// The bytes `range` of `source`, moved back where needed to fall between its characters.
    pub fn new(source: &Arc<Source>, range: Range<usize>) -> Span {
        let end = source.text.floor_char_boundary(range.end);
        let start = source.text.floor_char_boundary(range.start).min(end);
        Span {
            source: Arc::clone(source),
            range: start..end,
        }
    }

    /// All of `source`.
    pub fn whole(source: &Arc<Source>) -> Span {
        Span::new(source, 0..source.text.len())
    }

    /// The source that this is part of.
    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    /// The bytes of the source's text that this covers.
    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The text as the user wrote it.
    pub fn text(&self) -> &str {
        &self.source.text[self.range()]
    }

    /// Where the span begins. This scans the source, so it is for messages.
    pub fn position(&self) -> Position {
        let before = &self.source.text.as_bytes()[..self.range.start];
        self.source.start.after(before)
    }

    /// `FILE:LINE:COLUMN`.
    pub fn place(&self) -> String {
        let Position { line, column } = self.position();
        format!("{}:{line}:{column}", self.source.name)
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.place())
    }
}
