//! What a cell's text stands for.

use std::borrow::Cow;
use std::cell::OnceCell;

use crate::decimal::whole_decimal;
use crate::{Diagnostic, Span};

/// The value in a cell.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    /// Empty, or `NA`, `N/A`, `#N/A` or `NaN`.
    Missing,
    /// A finite number.
    Number(f64),
    /// `true`, `false`, `#t` or `#f`, in any letter case.
    Truth(bool),
    /// Anything else, trimmed.
    Word(Cow<'a, str>),
}

impl<'a> Cell<'a> {
    /// What `text` stands for, with `.` as the decimal mark.
    pub fn read(text: &'a str) -> Cell<'a> {
        let text = text.trim();
        match number_in(text, b'.') {
            Some(number) => Cell::Number(number),
            None => Cell::from_word(text.into()),
        }
    }

    pub(super) fn from_word(text: Cow<'a, str>) -> Cell<'a> {
        let is_one_of = |words: &[&str]| words.iter().any(|word| text.eq_ignore_ascii_case(word));
        if text == "NA" || is_one_of(&["", "nan", "-nan", "n/a", "#n/a"]) {
            Cell::Missing
        } else if is_one_of(&["true", "#t"]) {
            Cell::Truth(true)
        } else if is_one_of(&["false", "#f"]) {
            Cell::Truth(false)
        } else {
            Cell::Word(text)
        }
    }
}

/// The number that `text` spells, where the minus sign may be the typographer's.
pub(super) fn number_in(text: &str, point: u8) -> Option<f64> {
    match text.strip_prefix('\u{2212}') {
        Some(size) if !size.starts_with(['+', '-']) => {
            whole_decimal(size.as_bytes(), point).map(|size| -size)
        }
        _ => whole_decimal(text.as_bytes(), point),
    }
}

/// `text` without its thousands separators, if it is sure that they are such: they are the spaces
/// that spreadsheets use, or one mark stands before the other, as in `1,202.25`.
pub(super) fn without_thousands(text: &str) -> Option<String> {
    const SPACES: [char; 3] = ['\u{A0}', '\u{202F}', '\u{2009}'];
    let separator = text
        .chars()
        .find(|it| SPACES.contains(it) || ['.', ','].contains(it))?;
    let point = text.find(|it| it != separator && ['.', ','].contains(&it));
    let (whole, fraction) = match point {
        Some(at) => text.split_at(at),
        None => SPACES.contains(&separator).then_some((text, ""))?,
    };
    let mut groups = whole.split(separator);
    let first = groups.next()?.trim_start_matches(['+', '-', '\u{2212}']);
    let is_grouped = (1..=3).contains(&first.len()) && groups.all(|group| group.len() == 3);
    is_grouped.then(|| whole.replace(separator, "") + fraction)
}

/// The decimal marks that a table has used, kept so that `1,234` is never silently misread.
#[derive(Default)]
pub(super) struct DecimalMarks {
    point: Mark,
    comma: Mark,
}

/// The first uses of one mark.
#[derive(Default)]
struct Mark {
    /// In a number such as `1,5`, where it can only be a decimal mark.
    sure: OnceCell<()>,
    /// In a number such as `1,234`, where it may separate thousands.
    doubtful: OnceCell<Span>,
}

impl DecimalMarks {
    /// Notes the number `text`. It is an error to use both marks while either is in doubt.
    #[inline]
    pub fn note(&self, text: &[u8], span: impl FnOnce() -> Span) -> Result<(), Diagnostic> {
        let Some(at) = text.iter().position(|byte| b".,".contains(byte)) else {
            return Ok(());
        };
        let (mark, other) = match text[at] {
            b'.' => (&self.point, &self.comma),
            _ => (&self.comma, &self.point),
        };
        if may_be_thousands(&text[..at], &text[at + 1..]) {
            mark.doubtful.get_or_init(span);
        } else {
            mark.sure.get_or_init(|| ());
        }
        let both_used = other.sure.get().is_some() || other.doubtful.get().is_some();
        match mark.doubtful.get().or(other.doubtful.get()) {
            Some(doubtful) if both_used => {
                Err(ambiguous(doubtful)
                    .hint("the table has both decimal points and decimal commas"))
            }
            _ => Ok(()),
        }
    }

    /// It is an error for every comma in the table to have been in doubt.
    pub fn require_sure_comma(&self) -> Result<(), Diagnostic> {
        match (self.comma.sure.get(), self.comma.doubtful.get()) {
            (None, Some(doubtful)) => Err(ambiguous(doubtful)),
            _ => Ok(()),
        }
    }
}

fn may_be_thousands(whole: &[u8], fraction: &[u8]) -> bool {
    let mut digits = whole.iter().skip_while(|byte| !byte.is_ascii_digit());
    fraction.len() == 3
        && fraction.iter().all(u8::is_ascii_digit)
        && digits.next().is_some_and(|&first| first != b'0')
        && digits.count() < 3
}

fn ambiguous(span: &Span) -> Diagnostic {
    let message = format!(
        "`{}` may have a decimal mark or a thousands separator",
        span.text()
    );
    Diagnostic::at(span, message).hint("write numbers with `.` and no thousands separator")
}
