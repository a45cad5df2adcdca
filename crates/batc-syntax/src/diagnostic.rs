//! A mistake in the user's input, as data and as a message.

use std::{fmt, io};

use unicode_width::UnicodeWidthStr;

use crate::{Span, spell_name};

/// The characters of a line that are shown on each side of a fault's start.
const CONTEXT: usize = 60;
/// The characters of a message or hint that are shown, since either may quote any input.
const LONGEST_MESSAGE: usize = 1000;

/// What is wrong, where, and how it might be fixed.
///
/// ```
/// use batc_syntax::{Diagnostic, Source, Span};
///
/// let span = Span::new(&Source::new("a.plan", "(sonra 5)"), 1..6);
/// let fault = Diagnostic::at(&span, "unknown action").suggest("sonra", ["fwd", "sonar"]);
/// assert_eq!(
///     fault.to_string(),
///     "a.plan:1:2: unknown action\n 1 | (sonra 5)\n   |  ^^^^^\n   = hint: did you mean `sonar`?"
/// );
/// ```
#[derive(Clone, Debug)]
pub struct Diagnostic(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    span: Option<Span>,
    hints: Vec<String>,
}

impl Diagnostic {
    /// A mistake with no place.
    pub fn new(message: impl Into<String>) -> Diagnostic {
        Diagnostic(Box::new(Details {
            message: message.into(),
            span: None,
            hints: Vec::new(),
        }))
    }

    /// A mistake at `span`.
    pub fn at(span: &Span, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).or_at(span)
    }

    /// A file or stream that cannot be opened or read.
    pub fn unreadable(name: &str, error: &io::Error) -> Diagnostic {
        Diagnostic::new(format!("cannot read {name}: {error}"))
    }

    /// Adds a hint at the fix.
    #[must_use]
    pub fn hint(mut self, text: impl Into<String>) -> Diagnostic {
        self.0.hints.push(text.into());
        self
    }

    /// Adds "did you mean", if one of `candidates` is near `name`.
    #[must_use]
    pub fn suggest(
        self,
        name: &str,
        candidates: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Diagnostic {
        match nearest(name, candidates) {
            Some(found) => self.hint(format!("did you mean `{}`?", spell_name(&found))),
            None => self,
        }
    }

    /// Places the mistake at `span`, unless it has a place already.
    #[must_use]
    pub fn or_at(mut self, span: &Span) -> Diagnostic {
        self.0.span.get_or_insert_with(|| span.clone());
        self
    }

    /// What is wrong, without the place and the hints.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it is wrong.
    pub fn span(&self) -> Option<&Span> {
        self.0.span.as_ref()
    }

    /// The hints, in the order they were added.
    pub fn hints(&self) -> &[String] {
        &self.0.hints
    }
}

impl std::error::Error for Diagnostic {}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut margin = String::from(" ");
        if let Some(span) = self.span() {
            write!(f, "{}: ", escape(&span.place()))?;
        }
        f.write_str(&escape(&clip_end(self.message(), LONGEST_MESSAGE)))?;
        if let Some(span) = self.span() {
            let number = span.position().line.to_string();
            margin = " ".repeat(number.len() + 1);
            let (line, underline) = underlined(span);
            write!(f, "\n {number} | {line}\n{margin} | {underline}")?;
        }
        for hint in self.hints() {
            let hint = escape(&clip_end(hint, LONGEST_MESSAGE));
            write!(f, "\n{margin} = hint: {hint}")?;
        }
        Ok(())
    }
}

/// The line on which `span` begins, clipped and escaped, and the carets that go under it.
fn underlined(span: &Span) -> (String, String) {
    const LINE_ENDS: [char; 2] = ['\n', '\r'];
    let (before, after) = span.source().text().split_at(span.range().start);
    let before = before.rsplit(LINE_ENDS).next().unwrap_or_default();
    let after = after.split(LINE_ENDS).next().unwrap_or_default();
    let marked = &after[..span.text().len().min(after.len())];

    let before = escape(&clip_start(before, CONTEXT));
    let carets = escape(&clip_end(marked, CONTEXT)).width().max(1);
    let underline = " ".repeat(before.width()) + &"^".repeat(carets);
    (before + &escape(&clip_end(after, CONTEXT)), underline)
}

fn clip_end(text: &str, length: usize) -> String {
    match text.char_indices().nth(length) {
        Some((cut, _)) => format!("{}...", &text[..cut]),
        None => text.to_owned(),
    }
}

fn clip_start(text: &str, length: usize) -> String {
    match text.char_indices().nth_back(length) {
        Some((cut, dropped)) => format!("...{}", &text[cut + dropped.len_utf8()..]),
        None => text.to_owned(),
    }
}

/// Spells out the characters that a terminal would obey, or that reorder the text around them.
fn escape(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' => shown.push_str("  "),
            '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' => {
                shown.extend(character.escape_default());
            }
            _ if character.is_control() => shown.extend(character.escape_default()),
            _ => shown.push(character),
        }
    }
    shown
}

/// The candidate that the fewest edits make of `name`, if they are at most a third of it.
fn nearest(name: &str, candidates: impl IntoIterator<Item = impl AsRef<str>>) -> Option<String> {
    const LONGEST_NAME: usize = 200;
    let wanted = name.to_lowercase();
    let allowed = (wanted.chars().count() / 3).max(1);
    let near = candidates.into_iter().filter_map(|candidate| {
        let candidate = candidate.as_ref();
        if candidate == name || candidate.len().max(name.len()) > LONGEST_NAME {
            return None;
        }
        let edits = strsim::osa_distance(&wanted, &candidate.to_lowercase());
        (edits <= allowed).then(|| (edits, candidate.to_owned()))
    });
    near.min().map(|(_, candidate)| candidate)
}
