//! Building forms from the grammar's tokens.

use std::sync::Arc;

use crate::grammar::Rule;
use crate::spell::disclose;
use crate::token::{self, Token};
use crate::{Diagnostic, Form, FormKind, Source, Span};

/// The deepest that lists and quotes may nest.
pub const MAX_NESTING: usize = 1000;

/// Reads every form of `source`.
pub fn parse(source: &Arc<Source>) -> Result<Vec<Form>, Diagnostic> {
    match read(&Span::whole(source))? {
        Reading::Complete(forms) => Ok(forms),
        Reading::CutShort(fault) => Err(fault),
    }
}

/// Like [`parse`], but `None` when more text could complete it: a prompt should ask for a line.
pub fn parse_if_complete(source: &Arc<Source>) -> Result<Option<Vec<Form>>, Diagnostic> {
    match read(&Span::whole(source))? {
        Reading::Complete(forms) => Ok(Some(forms)),
        Reading::CutShort(_) => Ok(None),
    }
}

/// Text with no mistake so far.
pub(crate) enum Reading {
    Complete(Vec<Form>),
    /// It ends inside a form or a comment, which is this mistake if nothing follows.
    CutShort(Diagnostic),
}

/// Reads the forms in `whole`.
pub(crate) fn read(whole: &Span) -> Result<Reading, Diagnostic> {
    let (mut rest, end) = (whole.text(), whole.range().end);
    let mut builder = Builder::default();
    loop {
        let (Token { rule, range }, offset) = (token::first(rest), end - rest.len());
        let span = Span::new(whole.source(), offset + range.start..offset + range.end);
        rest = &rest[range.end..];
        match rule {
            Rule::EOI => return Ok(builder.finish()),
            Rule::open => builder.open(Opener::List(Vec::new()), span)?,
            Rule::quote => builder.open(Opener::Quote, span)?,
            Rule::unquote if is_decimal_comma(&span) => return Err(decimal_comma(&span)),
            Rule::unquote => builder.open(Opener::Unquote, span)?,
            Rule::close => builder.close(&span)?,
            Rule::unclosed_comment => return Ok(Reading::CutShort(unclosed_comment(&span))),
            rule => builder.add(atom(rule, span)?),
        }
    }
}

/// The forms read so far, and those that are still open, outermost first.
#[derive(Default)]
struct Builder {
    forms: Vec<Form>,
    open: Vec<OpenForm>,
}

struct OpenForm {
    opener: Opener,
    span: Span,
}

enum Opener {
    List(Vec<Form>),
    Quote,
    Unquote,
}

impl Builder {
    fn open(&mut self, opener: Opener, span: Span) -> Result<(), Diagnostic> {
        if self.open.len() == MAX_NESTING {
            return Err(too_deep(&span));
        }
        self.open.push(OpenForm { opener, span });
        Ok(())
    }

    fn close(&mut self, closer: &Span) -> Result<(), Diagnostic> {
        let open = self.open.pop().ok_or_else(|| unopened(closer))?;
        let Opener::List(items) = open.opener else {
            return Err(nothing_quoted(&open.span));
        };
        self.add(Form {
            kind: FormKind::List(items),
            span: through(&open.span, closer),
        });
        Ok(())
    }

    /// Puts a finished form under the quotes that wait for it, and then in its list.
    fn add(&mut self, mut form: Form) {
        while let Some(open) = self.open.last_mut() {
            let wrap = match &mut open.opener {
                Opener::List(items) => return items.push(form),
                Opener::Quote => FormKind::Quote,
                Opener::Unquote => FormKind::Unquote,
            };
            form = Form {
                span: through(&open.span, &form.span),
                kind: wrap(Box::new(form)),
            };
            self.open.pop();
        }
        self.forms.push(form);
    }

    fn finish(self) -> Reading {
        // Later forms are swallowed by the innermost open list, so that one lacks the parenthesis.
        let Some(open) = self.open.last() else {
            return Reading::Complete(self.forms);
        };
        Reading::CutShort(match open.opener {
            Opener::List(_) => unclosed(&open.span),
            Opener::Quote | Opener::Unquote => nothing_quoted(&open.span),
        })
    }
}

fn through(first: &Span, last: &Span) -> Span {
    Span::new(first.source(), first.range().start..last.range().end)
}

fn atom(rule: Rule, span: Span) -> Result<Form, Diagnostic> {
    let text = span.text();
    let fault = |message: &str| Diagnostic::at(&span, message);
    let kind = match rule {
        Rule::decimal | Rule::ratio => FormKind::Number(finite_number(&span)?),
        Rule::non_finite if text.contains("nan") => FormKind::Number(f64::NAN),
        Rule::non_finite if text.starts_with('-') => FormKind::Number(f64::NEG_INFINITY),
        Rule::non_finite => FormKind::Number(f64::INFINITY),
        Rule::truth => FormKind::Truth(text.contains(['t', 'T'])),
        Rule::text => FormKind::Text(disclose(text, '"')),
        Rule::name if text.contains(char::REPLACEMENT_CHARACTER) => {
            return Err(fault("this name is not valid text").hint(ENCODING_HINT));
        }
        Rule::name if text == "#" => {
            return Err(fault("a stray `#`").hint("a comment starts with `;`"));
        }
        Rule::name => FormKind::Name(disclose(text, '|')),
        Rule::unclosed_name => return Err(fault("this `|` is not closed on its line")),
        Rule::unclosed_text => return Err(fault("this `\"` is not closed on its line")),
        _ => return Err(fault("a control character: this is not text").hint(ENCODING_HINT)),
    };
    Ok(Form { kind, span })
}

pub(crate) const ENCODING_HINT: &str =
    "save the file as plain text in UTF-8, or in UTF-16 with a byte-order mark";

fn finite_number(span: &Span) -> Result<f64, Diagnostic> {
    let value = |digits: &str| digits.parse().unwrap_or(f64::NAN);
    let (numerator, denominator) = span.text().split_once('/').unwrap_or((span.text(), "1"));
    let (numerator, denominator): (f64, f64) = (value(numerator), value(denominator));
    if denominator == 0.0 {
        return Err(Diagnostic::at(span, "this fraction divides by zero"));
    }
    if !numerator.is_finite() || !denominator.is_finite() {
        return Err(
            Diagnostic::at(span, "this number is too large").hint("numbers reach to about 1.8e308")
        );
    }
    Ok(numerator / denominator)
}

/// `2,5` would otherwise read as two numbers, the second unquoted.
fn is_decimal_comma(comma: &Span) -> bool {
    let (text, range) = (comma.source().text(), comma.range());
    let is_digit = |character: char| character.is_ascii_digit();
    text[..range.start].ends_with(is_digit) && text[range.end..].starts_with(is_digit)
}

fn decimal_comma(span: &Span) -> Diagnostic {
    Diagnostic::at(span, "a comma inside a number")
        .hint("write a decimal point as `.`, and put spaces between arguments")
}

fn nothing_quoted(span: &Span) -> Diagnostic {
    Diagnostic::at(span, format!("no form follows this `{}`", span.text()))
}

pub(crate) fn too_deep(span: &Span) -> Diagnostic {
    Diagnostic::at(span, format!("forms nest more than {MAX_NESTING} deep"))
        .hint("name an inner part with `define`")
}

pub(crate) fn unopened(span: &Span) -> Diagnostic {
    Diagnostic::at(span, format!("this `{}` closes nothing", span.text()))
        .hint("remove it, or look for a form before it that closes too early")
}

pub(crate) fn unclosed(span: &Span) -> Diagnostic {
    Diagnostic::at(span, format!("this `{}` is never closed", span.text()))
        .hint("add `)` where the form should end")
}

pub(crate) fn unclosed_comment(span: &Span) -> Diagnostic {
    Diagnostic::at(span, "this comment is never closed").hint("end it with `|#`")
}

#[cfg(test)]
mod tests {
    use pest::Parser;

    use super::*;
    use crate::grammar::Grammar;

    /// Every text of up to five pieces is read exactly when it is one of the grammar's documents.
    #[test]
    fn the_reader_accepts_the_grammars_documents() {
        const PIECES: [&str; 9] = ["(", "]", "'", "a ", "|", "#|", " |#", ";", "\n"];
        let mut texts = vec![String::new()];
        for _ in 0..5 {
            let longer = |text: &String| PIECES.map(|piece| format!("{text}{piece}"));
            texts = texts.iter().flat_map(longer).collect();
            for text in &texts {
                let is_read = match parse(&Source::new("text", text)) {
                    Ok(_) => true,
                    Err(fault) if fault.message().contains("stray") => continue,
                    Err(_) => false,
                };
                let is_document = Grammar::parse(Rule::document, text).is_ok();
                assert_eq!(is_read, is_document, "{text:?}");
            }
        }
    }
}
