//! Takes forms apart, with an error where one has the wrong shape.

use batc_syntax::{Diagnostic, Form, FormKind};

use super::Checked;

pub fn expected(form: &Form, what: &str) -> Diagnostic {
    Diagnostic::at(&form.span, format!("expected {what}"))
}

/// The form under any quotes and unquotes.
pub fn bare(mut form: &Form) -> &Form {
    while let FormKind::Quote(inner) | FormKind::Unquote(inner) = &form.kind {
        form = inner;
    }
    form
}

pub fn name<'f>(form: &'f Form, what: &str) -> Checked<&'f str> {
    form.name().ok_or_else(|| expected(form, what))
}

pub fn list<'f>(form: &'f Form, what: &str) -> Checked<&'f [Form]> {
    form.list().ok_or_else(|| expected(form, what))
}

/// The name that starts a list, and the rest of it.
pub fn headed<'f>(form: &'f Form, what: &str) -> Checked<(&'f str, &'f [Form])> {
    match form.list() {
        Some([head, rest @ ..]) => Ok((name(head, what)?, rest)),
        _ => Err(expected(form, what)),
    }
}

/// As [`headed`], where a name alone is a list of itself.
pub fn applied<'f>(form: &'f Form, what: &str) -> Checked<(&'f str, &'f [Form])> {
    form.name()
        .map_or_else(|| headed(form, what), |name| Ok((name, &[])))
}

/// Exactly `N` items, which `usage` shows.
pub fn exactly<'f, const N: usize>(
    form: &Form,
    items: &'f [Form],
    usage: &str,
) -> Checked<&'f [Form; N]> {
    items.try_into().map_err(|_| expected(form, usage))
}

/// Items two at a time; `second` says what is missing after an odd one.
pub fn pairs<'f>(items: &'f [Form], second: &str) -> Checked<&'f [[Form; 2]]> {
    match items.as_chunks() {
        (pairs, []) => Ok(pairs),
        (_, [odd, ..]) => Err(expected(odd, &format!("{second} after this"))),
    }
}

pub fn is_keyword(form: &Form, keyword: &str) -> bool {
    form.name()
        .is_some_and(|name| name.eq_ignore_ascii_case(keyword))
}

/// "`name` takes 2 arguments, not 3".
pub fn wrong_count(form: &Form, name: &str, wanted: usize, given: usize) -> Diagnostic {
    let plural = if wanted == 1 { "" } else { "s" };
    Diagnostic::at(
        &form.span,
        format!("`{name}` takes {wanted} argument{plural}, not {given}"),
    )
}
