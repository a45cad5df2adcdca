//! Finding where a form or a comment ends, reading no further, so that the grammar can be given it.

use crate::Diagnostic;
use crate::parse::{MAX_NESTING, too_deep, unclosed_comment};
use crate::source::is_line_end;
use crate::stream::{LONGEST_ITEM, Stream};

/// A look ahead from the start of a stream's unconsumed bytes.
pub(super) struct Lookahead<'s, 'a> {
    stream: &'s mut Stream<'a>,
    /// The bytes passed so far.
    pub length: usize,
}

impl<'s, 'a> Lookahead<'s, 'a> {
    pub fn new(stream: &'s mut Stream<'a>) -> Self {
        Lookahead { stream, length: 0 }
    }

    pub fn peek(&mut self) -> Result<Option<u8>, Diagnostic> {
        if self.length > LONGEST_ITEM {
            let message = "what starts here does not end within a megabyte";
            let fault = Diagnostic::at(&self.stream.span(0..1), message);
            return Err(fault.hint("a `)` or a line end may be missing"));
        }
        self.stream.byte(self.length)
    }

    /// Passes `text` if it comes next. It reads only as far as the first byte that differs.
    pub fn pass(&mut self, text: &[u8]) -> Result<bool, Diagnostic> {
        for (index, &byte) in text.iter().enumerate() {
            if self.stream.byte(self.length + index)? != Some(byte) {
                return Ok(false);
            }
        }
        self.length += text.len();
        Ok(true)
    }

    /// Passes the next byte if it is one of `bytes`.
    pub fn pass_one_of(&mut self, bytes: &[u8]) -> Result<bool, Diagnostic> {
        let found = self.peek()?.is_some_and(|byte| bytes.contains(&byte));
        self.length += usize::from(found);
        Ok(found)
    }

    /// Passes one space, line end or comment, if one comes next.
    pub fn pass_gap(&mut self) -> Result<bool, Diagnostic> {
        if self.pass(b";")? || self.pass(b"#lang")? {
            while self.peek()?.is_some_and(|byte| !is_line_end(byte)) {
                self.length += 1;
            }
            return Ok(true);
        }
        Ok(self.pass_space()? || self.pass_block_comment()?)
    }

    fn pass_space(&mut self) -> Result<bool, Diagnostic> {
        let width = match self.peek()? {
            Some(0..0x80) => 1,
            Some(0xC0..0xE0) => 2,
            Some(0xE0..0xF0) => 3,
            _ => return Ok(false),
        };
        self.stream.byte(self.length + width - 1)?;
        let bytes = self.stream.bytes().get(self.length..self.length + width);
        let character = bytes.and_then(|bytes| str::from_utf8(bytes).ok());
        let is_space = character.is_some_and(|text| text.trim().is_empty() || text == "\u{FEFF}");
        self.length += if is_space { width } else { 0 };
        Ok(is_space)
    }

    /// A comment may hide any length of plan, so this is not held to the limit on an item.
    fn pass_block_comment(&mut self) -> Result<bool, Diagnostic> {
        let start = self.length;
        let mut depth = usize::from(self.pass(b"#|")?);
        while depth > 0 {
            if self.pass(b"#|")? {
                depth += 1;
            } else if self.pass(b"|#")? {
                depth -= 1;
            } else if self.stream.byte(self.length)?.is_some() {
                self.length += 1;
            } else {
                return Err(unclosed_comment(&self.stream.span(start..start + 2)));
            }
        }
        Ok(self.length > start)
    }

    /// Passes one form, or as much of it as there is.
    pub fn pass_form(&mut self) -> Result<(), Diagnostic> {
        let mut depth = 0;
        while self.peek()?.is_some() {
            if self.pass_gap()? || self.pass_one_of(b"'`,")? {
                continue;
            }
            if self.pass_one_of(b"([")? {
                depth += 1;
            } else if self.pass_one_of(b")]")? {
                depth = usize::saturating_sub(depth, 1);
            } else if !self.pass_enclosed(b'"')? {
                self.pass_atom()?;
            }
            if depth > MAX_NESTING {
                return Err(too_deep(&self.stream.span(self.length - 1..self.length)));
            }
            if depth == 0 {
                break;
            }
        }
        Ok(())
    }

    fn pass_atom(&mut self) -> Result<(), Diagnostic> {
        while self
            .peek()?
            .is_some_and(|byte| !b"()[]'`,\";".contains(&byte))
        {
            let end = self.length;
            if self.pass_space()? || self.pass(b"#|")? {
                self.length = end;
                break;
            }
            if !self.pass_enclosed(b'|')? {
                self.length += 1;
            }
        }
        Ok(())
    }

    /// Passes what `delimiter` encloses, if it comes next. One left open takes the line.
    fn pass_enclosed(&mut self, delimiter: u8) -> Result<bool, Diagnostic> {
        if !self.pass(&[delimiter])? {
            return Ok(false);
        }
        while self.peek()?.is_some_and(|byte| !is_line_end(byte)) && !self.pass(&[delimiter])? {
            if !self.pass(&[b'\\', delimiter])? && !self.pass(b"\\\\")? {
                self.length += 1;
            }
        }
        Ok(true)
    }
}
