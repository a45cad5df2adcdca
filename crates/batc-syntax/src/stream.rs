//! A window on a stream of text that knows where in the stream it is.

use std::cell::Cell;
use std::io::{ErrorKind, Read};
use std::ops::Range;

use crate::source::{decode, starts_character};
use crate::{Diagnostic, Position, Source, Span};

/// The bytes asked for in one read.
const CHUNK: usize = 64 << 10;
/// The bytes kept on each side of a span, for a message to show.
const CONTEXT: usize = 256;
/// The most bytes in one action of a plan or one row of a table. This bounds memory.
pub(crate) const LONGEST_ITEM: usize = 1 << 20;

/// The bytes of a stream that have been read and not yet consumed. Offsets count from their start.
///
/// Lines are counted in bulk, when bytes are dropped or a span is wanted, never by the readers.
pub(crate) struct Stream<'a> {
    name: String,
    input: Box<dyn Read + 'a>,
    ended: bool,
    buffer: Vec<u8>,
    unconsumed: Range<usize>,
    /// A known position, at or before the unconsumed bytes.
    anchor: Cell<Anchor>,
}

#[derive(Clone, Copy)]
struct Anchor {
    index: usize,
    position: Position,
}

impl<'a> Stream<'a> {
    pub fn new(name: &str, input: impl Read + 'a) -> Stream<'a> {
        Stream {
            name: name.to_owned(),
            input: Box::new(decode(input)),
            ended: false,
            buffer: Vec::new(),
            unconsumed: 0..0,
            anchor: Cell::new(Anchor {
                index: 0,
                position: Position::START,
            }),
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.unconsumed.clone()]
    }

    #[inline]
    pub fn consume(&mut self, length: usize) {
        self.unconsumed.start += length;
    }

    /// The byte that was consumed last.
    pub fn previous(&self) -> Option<u8> {
        self.buffer[..self.unconsumed.start].last().copied()
    }

    /// The byte at `offset`, waiting for it if need be. `None` is the end of the stream.
    pub fn byte(&mut self, offset: usize) -> Result<Option<u8>, Diagnostic> {
        while offset >= self.unconsumed.len() && self.read_more()? {}
        Ok(self.bytes().get(offset).copied())
    }

    /// Reads once, so it waits only while no input at all is ready. False at the end.
    pub fn read_more(&mut self) -> Result<bool, Diagnostic> {
        if self.buffer.len() - self.unconsumed.end < CHUNK / 2 {
            self.make_room();
        }
        while !self.ended {
            match self.input.read(&mut self.buffer[self.unconsumed.end..]) {
                Ok(0) => self.ended = true,
                Ok(length) => {
                    self.unconsumed.end += length;
                    return Ok(true);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(Diagnostic::unreadable(&self.name, &error)),
            }
        }
        Ok(false)
    }

    fn make_room(&mut self) {
        let Anchor { index, position } = self.anchor_before(self.unconsumed.start);
        self.anchor.set(Anchor { index: 0, position });
        self.buffer.copy_within(index..self.unconsumed.end, 0);
        self.unconsumed = self.unconsumed.start - index..self.unconsumed.end - index;
        // Doubling keeps a long item, which is scanned again after each read, linear.
        let wanted = 2 * self.unconsumed.end + CHUNK;
        self.buffer.resize(wanted.max(self.buffer.len()), 0);
    }

    /// A place some way before `index` that splits neither a character nor a CRLF.
    fn anchor_before(&self, index: usize) -> Anchor {
        let known = self.anchor.get();
        let splits =
            |at: usize| !starts_character(self.buffer[at]) || self.buffer[at - 1..=at] == *b"\r\n";
        let latest = index.saturating_sub(CONTEXT).max(known.index);
        let mut near = (known.index..=latest).rev().take(4);
        let index = near.find(|&at| at == known.index || !splits(at));
        let index = index.unwrap_or(latest);
        Anchor {
            index,
            position: known.position.after(&self.buffer[known.index..index]),
        }
    }

    /// A span over `offsets`, in a copy of the text around them.
    pub fn span(&self, offsets: Range<usize>) -> Span {
        let base = self.unconsumed.start;
        self.anchor.set(self.anchor_before(base));
        let end = (base + offsets.end).min(self.unconsumed.end);
        let start = (base + offsets.start).min(end);
        let anchor = self.anchor_before(start);

        let mut text = String::new();
        let mut append = |range: Range<usize>| {
            text.push_str(&String::from_utf8_lossy(&self.buffer[range]));
            text.len()
        };
        let range = append(anchor.index..start)..append(start..end);
        append(end..(end + CONTEXT).min(self.unconsumed.end));
        Span::new(&Source::excerpt(&self.name, text, anchor.position), range)
    }
}
