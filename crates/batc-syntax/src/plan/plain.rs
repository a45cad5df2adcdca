//! The fast path for actions such as `(see lamp 2.5 _)`, which builds no form.

use crate::decimal::leading_decimal;

const LONGEST_OUTLINE: usize = 256;
pub(super) const MOST_NUMBERS: usize = 64;

/// An action on one line whose arguments are all single words, split into its numbers and the rest.
///
/// Two actions with the same outline are the same form but for their numbers. So a caller
/// interprets one [`form`](super::PlanReader::form) for each outline, and reuses the result.
pub struct PlainAction {
    outline: [u8; LONGEST_OUTLINE],
    outline_length: usize,
    numbers: [f64; MOST_NUMBERS],
    count: usize,
}

impl PlainAction {
    /// What stands for a number in an outline.
    pub const NUMBER: &str = "0";

    pub(super) fn new() -> PlainAction {
        PlainAction {
            outline: [0; LONGEST_OUTLINE],
            outline_length: 0,
            numbers: [0.0; MOST_NUMBERS],
            count: 0,
        }
    }

    /// The words, one for each item of the form, with a space between them: `see lamp 0 _`.
    #[inline]
    pub fn outline(&self) -> &[u8] {
        &self.outline[..self.outline_length]
    }

    /// The numbers that the outline leaves out, in order. All are finite.
    #[inline]
    pub fn numbers(&self) -> &[f64] {
        &self.numbers[..self.count]
    }

    /// Becomes the action that `text` begins with, if that is plain and whole, and gives its length.
    #[inline]
    pub(super) fn read(&mut self, text: &[u8]) -> Option<usize> {
        if *text.first()? != b'(' {
            return None;
        }
        let mut length = copy_name(&text[1..], &mut self.outline)?;
        let mut at = 1 + length;
        let mut count = 0;
        while *text.get(at)? != b')' {
            if !is_blank(text[at]) {
                return None;
            }
            at += 1;
            let rest = &text[at..];
            if let Some((number, digits)) = leading_decimal(rest, b'.')
                && ends_word(*rest.get(digits)?)
            {
                *self.numbers.get_mut(count)? = number;
                self.outline
                    .get_mut(length..length + 2)?
                    .copy_from_slice(b" 0");
                count += 1;
                length += 2;
                at += digits;
            } else if !ends_word(*rest.first()?) {
                *self.outline.get_mut(length)? = b' ';
                let letters = copy_word(rest, &mut self.outline[length + 1..])?;
                length += 1 + letters;
                at += letters;
            }
        }
        self.outline_length = length;
        self.count = count;
        Some(at + 1)
    }
}

#[inline]
fn is_blank(byte: u8) -> bool {
    byte == b' ' || byte == b'\t'
}

#[inline]
fn ends_word(byte: u8) -> bool {
    byte == b')' || is_blank(byte)
}

/// Copies an atom, which may be quoted, and gives its length.
fn copy_word(text: &[u8], outline: &mut [u8]) -> Option<usize> {
    match text {
        [b'\'', name @ ..] => {
            *outline.first_mut()? = b'\'';
            Some(1 + copy_name(name, &mut outline[1..])?)
        }
        _ => copy_name(text, outline),
    }
}

/// Copies a run of the grammar's `letter`s, and gives its length.
#[inline(always)]
fn copy_name(text: &[u8], outline: &mut [u8]) -> Option<usize> {
    let mut length = 0;
    let mut all_bits = 0;
    while let byte = *text.get(length)?
        && IS_LETTER[usize::from(byte)]
    {
        *outline.get_mut(length)? = byte;
        all_bits |= byte;
        length += 1;
    }
    let name = &text[..length];
    let is_one_atom = *name.first()? != b'#' && all_bits.is_ascii() || is_unusual_atom(name);
    is_one_atom.then_some(length)
}

#[cold]
fn is_unusual_atom(word: &[u8]) -> bool {
    let separates = |letter: char| letter.is_whitespace() || letter == '\u{FEFF}';
    str::from_utf8(word).is_ok_and(|word| !word.starts_with("#lang") && !word.contains(separates))
}

const IS_LETTER: [bool; 256] = {
    let mut table = [false; 256];
    let mut byte = b'!' as usize;
    while byte < table.len() {
        table[byte] = !matches!(
            byte as u8,
            b'(' | b')' | b'[' | b']' | b'\'' | b'`' | b',' | b'"' | b';' | b'|' | 0x7F
        );
        byte += 1;
    }
    table
};
