//! Cutting text into the grammar's tokens.

use std::ops::Range;

use pest::Parser;

use crate::grammar::{Grammar, Rule};
use crate::spell::is_everyday_name;

/// The short cut looks no further, so that text without spaces is not scanned again and again.
const LONGEST_PLAIN_WORD: usize = 64;

/// A token, and its bytes in the text that it was found in.
#[derive(Debug, PartialEq)]
pub struct Token {
    pub rule: Rule,
    pub range: Range<usize>,
}

/// The first token of `text`, after any gap. It is [`Rule::EOI`] if there is none.
pub fn first(text: &str) -> Token {
    plain(text).unwrap_or_else(|| by_grammar(text))
}

fn by_grammar(text: &str) -> Token {
    // The rule matches any text.
    let found = Grammar::parse(Rule::token, text)
        .into_iter()
        .flatten()
        .next();
    let end = Token {
        rule: Rule::EOI,
        range: text.len()..text.len(),
    };
    found.map_or(end, |pair| Token {
        rule: pair.as_rule(),
        range: pair.as_span().start()..pair.as_span().end(),
    })
}

/// A short cut for the parentheses and simple words of which a large instance is made.
fn plain(text: &str) -> Option<Token> {
    let rest = text.trim_ascii_start();
    let (rule, length) = match rest.bytes().next()? {
        b'(' => (Rule::open, 1),
        b')' => (Rule::close, 1),
        _ => {
            let ends_word = |byte: u8| byte.is_ascii_whitespace() || b"()".contains(&byte);
            let length = rest.bytes().take(LONGEST_PLAIN_WORD).position(ends_word)?;
            match &rest[..length] {
                "#t" | "#f" => (Rule::truth, length),
                word if is_everyday_name(word) => (Rule::name, length),
                _ => return None,
            }
        }
    };
    let start = text.len() - rest.len();
    Some(Token {
        rule,
        range: start..start + length,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cut_agrees_with_the_grammar() {
        const PIECES: [&str; 14] = [
            "(", ")", " ", "\r", "\x0c", "a", "e", "-1", "#t", "#f", "True", "false", "|", "é",
        ];
        let mut texts = vec![String::new()];
        for _ in 0..4 {
            let longer = |text: &String| PIECES.map(|piece| format!("{text}{piece}"));
            texts = texts.iter().flat_map(longer).collect();
            for text in &texts {
                assert_eq!(first(text), by_grammar(text), "{text:?}");
            }
        }
    }
}
