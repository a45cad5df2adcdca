//! Writing names and numbers so that they read back the same.

use std::borrow::Cow;

use crate::grammar::Rule;
use crate::token::{self, Token};

/// `name` as it must be written: between bars, if it would otherwise read as something else.
pub fn spell_name(name: &str) -> Cow<'_, str> {
    if is_everyday_name(name) || reads_as_itself(name) {
        Cow::Borrowed(name)
    } else {
        Cow::Owned(enclose(name, '|'))
    }
}

/// Spares the parser for names such as `on-table`.
pub(crate) fn is_everyday_name(name: &str) -> bool {
    let is_letter = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.bytes().all(is_letter)
        && !name.eq_ignore_ascii_case("true")
        && !name.eq_ignore_ascii_case("false")
}

fn reads_as_itself(name: &str) -> bool {
    let Token { rule, range } = token::first(name);
    let is_one_name = rule == Rule::name && range == (0..name.len());
    is_one_name && name != "#" && !name.contains('|')
}

/// `text` between two `delimiter`s, with escapes.
pub(crate) fn enclose(text: &str, delimiter: char) -> String {
    let mut enclosed = String::from(delimiter);
    for character in text.chars() {
        match character {
            '\n' => enclosed.push_str("\\n"),
            '\r' => enclosed.push_str("\\r"),
            '\\' => enclosed.push_str("\\\\"),
            _ if character == delimiter => enclosed.extend(['\\', delimiter]),
            _ => enclosed.push(character),
        }
    }
    enclosed.push(delimiter);
    enclosed
}

/// Undoes [`enclose`] on each enclosed stretch of `token`. An unknown escape stays as it is.
pub(crate) fn disclose(token: &str, delimiter: char) -> String {
    let mut text = String::with_capacity(token.len());
    let mut enclosed = false;
    let mut characters = token.chars().peekable();
    while let Some(character) = characters.next() {
        if character == delimiter {
            enclosed = !enclosed;
        } else if enclosed && character == '\\' {
            let escaped = characters.next_if(|next| ['n', 'r', '\\', delimiter].contains(next));
            text.push(match escaped {
                Some('n') => '\n',
                Some('r') => '\r',
                other => other.unwrap_or('\\'),
            });
        } else {
            text.push(character);
        }
    }
    text
}

/// The shortest text that reads back as `number`: `4`, `0.1`, `1e-9`, `+inf.0`.
pub fn spell_number(number: f64) -> String {
    let mut text = String::new();
    write_number(&mut text, number);
    text
}

/// Appends [`spell_number`] to `text`, without allocating.
pub fn write_number(text: &mut String, number: f64) {
    let mut buffer = zmij::Buffer::new();
    text.push_str(match number {
        f64::INFINITY => "+inf.0",
        f64::NEG_INFINITY => "-inf.0",
        _ if number.is_nan() => "+nan.0",
        _ => {
            let digits = buffer.format_finite(number);
            digits.strip_suffix(".0").unwrap_or(digits)
        }
    });
}
