//! Reading a plan's actions one at a time, in constant memory.

mod extent;
mod lead;
mod plain;

use std::io::Read;

use crate::parse::{Reading, read, unclosed, unopened};
use crate::source::is_line_end;
use crate::stream::Stream;
use crate::{Diagnostic, Form, FormKind, Span};
use extent::Lookahead;
pub use lead::Lead;
use plain::MOST_NUMBERS;
pub use plain::PlainAction;

/// A plan, read as it arrives. It never waits for input beyond the item that it returns.
///
/// Parentheses around a run of actions, as in `((fwd 1) (sonar 5))`, are dropped.
///
/// ```
/// use batc_syntax::{PlanItem, PlanReader};
///
/// let mut plan = PlanReader::new("a.plan", "((fwd 1.5)\n (fwd (+ h 1)))".as_bytes());
/// assert_eq!(plan.advance()?, PlanItem::Plain);
/// assert_eq!(plan.plain().numbers(), [1.5]);
/// assert_eq!(plan.advance()?, PlanItem::LineEnd);
/// assert_eq!(plan.advance()?, PlanItem::Form);
/// assert_eq!(plan.form()?.to_string(), "(fwd (+ h 1))");
/// assert_eq!(plan.advance()?, PlanItem::End);
/// # Ok::<(), batc_syntax::Diagnostic>(())
/// ```
pub struct PlanReader<'a> {
    stream: Stream<'a>,
    /// The length of the current item, which stays in the stream until the next is asked for.
    length: usize,
    plain: PlainAction,
    /// The parenthesis around the actions, while one is open.
    outer: Option<Span>,
}

/// What a [`PlanReader`] has come to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlanItem {
    /// An action that both [`PlanReader::plain`] and [`PlanReader::form`] give.
    Plain,
    /// Any other form, which [`PlanReader::form`] gives.
    Form,
    /// `()`: a plan with no actions.
    Empty,
    /// A line end that is outside any action or block comment.
    LineEnd,
    /// The end of the plan.
    End,
}

/// What comes next in a plan, and its length where that is known.
enum Next {
    Skipped(usize),
    Empty(usize),
    Form,
}

impl<'a> PlanReader<'a> {
    /// Reads `input`, which messages call `name`.
    pub fn new(name: &str, input: impl Read + 'a) -> PlanReader<'a> {
        PlanReader {
            stream: Stream::new(name, input),
            length: 0,
            plain: PlainAction::new(),
            outer: None,
        }
    }

    /// Moves to the next item.
    #[inline]
    pub fn advance(&mut self) -> Result<PlanItem, Diagnostic> {
        self.stream.consume(self.length);
        let bytes = self.stream.bytes();
        // After an action, so that this is not the second half of a CRLF.
        if self.length > 1 && bytes.first() == Some(&b'\n') {
            self.length = 1;
            return Ok(PlanItem::LineEnd);
        }
        match self.plain.read(bytes) {
            Some(length) => {
                self.length = length;
                Ok(PlanItem::Plain)
            }
            None => self.advance_with_care(),
        }
    }

    /// Moves past the actions that come next, and the line ends among them, for as long as each
    /// has a `known` lead and `take` accepts its numbers. It reads no more input.
    #[inline]
    pub fn take_known<T>(&mut self, known: &[(Lead, T)], mut take: impl FnMut(&T, &[f64]) -> bool) {
        let bytes = self.stream.bytes();
        let mut rest = &bytes[self.length..];
        let mut room = [0.0; MOST_NUMBERS];
        'actions: loop {
            while let [b' ' | b'\n' | b'\r', after @ ..] = rest {
                rest = after;
            }
            for (lead, meaning) in known {
                if let Some((numbers, length)) = lead.read(rest, &mut room)
                    && take(meaning, numbers)
                {
                    rest = &rest[length..];
                    continue 'actions;
                }
            }
            break;
        }
        self.stream.consume(bytes.len() - rest.len());
        self.length = 0;
    }

    /// The current action, after [`PlanItem::Plain`].
    #[inline]
    pub fn plain(&self) -> &PlainAction {
        &self.plain
    }

    /// Parses the current action, after [`PlanItem::Plain`] or [`PlanItem::Form`].
    pub fn form(&self) -> Result<Form, Diagnostic> {
        let span = self.span();
        let form = match read(&span)? {
            Reading::Complete(mut forms) => forms.pop(),
            Reading::CutShort(fault) => return Err(fault),
        };
        let form = form.ok_or_else(|| Diagnostic::at(&span, "expected an action"))?;
        Ok(match form.kind {
            FormKind::Quote(action) => *action,
            _ => form,
        })
    }

    /// Where the current item stands.
    pub fn span(&self) -> Span {
        self.stream.span(0..self.length)
    }

    fn advance_with_care(&mut self) -> Result<PlanItem, Diagnostic> {
        loop {
            self.length = 0;
            let passed = match self.stream.byte(0)? {
                None => return self.finish(),
                Some(b' ' | b'\t') => 1,
                Some(b'\n') if self.stream.previous() == Some(b'\r') => 1,
                Some(byte) if is_line_end(byte) => {
                    self.length = 1;
                    return Ok(PlanItem::LineEnd);
                }
                Some(b')' | b']') if self.outer.take().is_some() => 1,
                Some(b')' | b']') => return Err(unopened(&self.stream.span(0..1))),
                Some(_) if self.take_plain() => return Ok(PlanItem::Plain),
                Some(_) => match self.look_ahead()? {
                    Next::Skipped(length) => length,
                    Next::Empty(length) => {
                        self.length = length;
                        return Ok(PlanItem::Empty);
                    }
                    Next::Form => return self.take_form(),
                },
            };
            self.stream.consume(passed);
        }
    }

    fn take_plain(&mut self) -> bool {
        let length = self.plain.read(self.stream.bytes());
        length.inspect(|&length| self.length = length).is_some()
    }

    fn take_form(&mut self) -> Result<PlanItem, Diagnostic> {
        let mut ahead = Lookahead::new(&mut self.stream);
        ahead.pass_form()?;
        self.length = ahead.length;
        // It may be a plain action of which only a part had arrived.
        Ok(if self.take_plain() {
            PlanItem::Plain
        } else {
            PlanItem::Form
        })
    }

    /// Tells a form from a space, a comment or a parenthesis around actions, which it opens.
    fn look_ahead(&mut self) -> Result<Next, Diagnostic> {
        let mut ahead = Lookahead::new(&mut self.stream);
        if ahead.pass_gap()? {
            return Ok(Next::Skipped(ahead.length));
        }
        ahead.pass_one_of(b"'`")?;
        if self.outer.is_some() || !ahead.pass_one_of(b"([")? {
            return Ok(Next::Form);
        }
        let opener = ahead.length;
        while ahead.pass_gap()? {}
        if ahead.pass_one_of(b")]")? {
            return Ok(Next::Empty(ahead.length));
        }
        ahead.pass_one_of(b"'`")?;
        if !ahead.pass_one_of(b"([")? {
            return Ok(Next::Form);
        }
        self.outer = Some(self.stream.span(opener - 1..opener));
        Ok(Next::Skipped(opener))
    }

    fn finish(&self) -> Result<PlanItem, Diagnostic> {
        match &self.outer {
            Some(opener) => Err(unclosed(opener)),
            None => Ok(PlanItem::End),
        }
    }
}
