//! Answers for a person: rows of labels and values, lined up.

use crate::Answer;
use crate::digits::{EXACT_DIGITS, estimate, significant};

/// Rows of a label and a value, with the values lined up.
pub fn aligned(rows: &[(String, String)]) -> String {
    let width = rows
        .iter()
        .map(|(label, _)| label.chars().count())
        .max()
        .unwrap_or(0);
    rows.iter()
        .map(|(label, value)| format!("{label:width$}  {value}\n"))
        .collect()
}

/// A user's text on one line, with nothing that a terminal would obey.
pub fn label(text: &str) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    words.join(" ").replace(char::is_control, "?")
}

pub fn answer(answer: &Answer) -> String {
    aligned(&answer_rows(answer))
}

pub fn answer_rows(answer: &Answer) -> Vec<(String, String)> {
    let mut rows: Vec<(String, String)> = Vec::new();
    rows.extend(
        answer
            .series
            .as_deref()
            .map(|name| ("series".to_owned(), label(name))),
    );
    rows.extend(
        answer
            .results
            .iter()
            .map(|it| (label(&it.query), estimate(it))),
    );
    let (evidence, method) = match answer.samples {
        0 => (
            significant(answer.log_evidence, EXACT_DIGITS),
            answer.method.clone(),
        ),
        count => (
            format!("{:.2}", answer.log_evidence),
            format!("{}, {count} samples", answer.method),
        ),
    };
    if answer.log_evidence.abs() > 1e-12 {
        rows.push(("log evidence".to_owned(), evidence));
    }
    rows.push(("method".to_owned(), method));
    rows
}

/// The results alone, on one line.
pub fn brief(answer: &Answer) -> String {
    let results: Vec<String> = answer.results.iter().map(estimate).collect();
    results.join("    ")
}
