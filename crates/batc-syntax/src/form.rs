//! The tree that text is read into.

use std::fmt;

use crate::spell::enclose;
use crate::{Span, spell_name, spell_number};

/// An atom or a list, and where it was written. It displays as text that reads back the same.
pub struct Form {
    pub kind: FormKind,
    pub span: Span,
}

/// What a form is.
#[derive(Clone, Debug)]
pub enum FormKind {
    Number(f64),
    Truth(bool),
    /// A name, without its bars.
    Name(String),
    /// `"..."`, without its quotes.
    Text(String),
    List(Vec<Form>),
    /// `'form` or `` `form ``.
    Quote(Box<Form>),
    /// `,form`.
    Unquote(Box<Form>),
}

impl Form {
    /// The name that this form is, if it is one.
    pub fn name(&self) -> Option<&str> {
        match &self.kind {
            FormKind::Name(name) => Some(name),
            _ => None,
        }
    }

    /// The items of this form, if it is a list.
    pub fn list(&self) -> Option<&[Form]> {
        match &self.kind {
            FormKind::List(items) => Some(items),
            _ => None,
        }
    }
}

/// Runs one level of a recursion over a form, on a fresh stack if this one is nearly full.
pub fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, level)
}

impl Clone for Form {
    fn clone(&self) -> Form {
        Form {
            kind: with_stack(|| self.kind.clone()),
            span: self.span.clone(),
        }
    }
}

impl fmt::Debug for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        with_stack(|| match &self.kind {
            FormKind::Number(number) => f.write_str(&spell_number(*number)),
            FormKind::Truth(truth) => f.write_str(if *truth { "#t" } else { "#f" }),
            FormKind::Name(name) => f.write_str(&spell_name(name)),
            FormKind::Text(text) => f.write_str(&enclose(text, '"')),
            FormKind::Quote(inner) => write!(f, "'{inner}"),
            FormKind::Unquote(inner) => write!(f, ",{inner}"),
            FormKind::List(items) => {
                f.write_str("(")?;
                for (index, item) in items.iter().enumerate() {
                    let gap = if index == 0 { "" } else { " " };
                    write!(f, "{gap}{item}")?;
                }
                f.write_str(")")
            }
        })
    }
}
