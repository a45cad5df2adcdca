//! The user's text, with the forms about the initial state taken out and new ones put in.

use std::sync::Arc;

use batc_syntax::{Form, FormKind, spell_name};
use batc_theory::{FluentId, Theory, Tree};
use indexmap::IndexSet;
use rustc_hash::FxHashSet;

/// Between the stem and the number in the name of an auxiliary fluent, as in `h~1`.
pub const AUXILIARY_MARK: char = '~';

/// Whether an earlier progression made this fluent: its name says so, and no action changes it.
pub fn is_auxiliary(theory: &Theory, fluent: FluentId) -> bool {
    let effects = || theory.actions.values().flat_map(|it| &it.effects);
    is_auxiliary_name(theory.vocabulary.fluent_name(fluent))
        && !effects().any(|it| it.pattern.fluent == fluent)
}

fn is_auxiliary_name(name: &str) -> bool {
    let number = name.rsplit_once(AUXILIARY_MARK).map(|it| it.1);
    number.is_some_and(|it| !it.is_empty() && it.bytes().all(|it| it.is_ascii_digit()))
}

enum Fate {
    Kept,
    Dropped,
    Replaced(Tree),
}

pub fn with_initial_forms(
    theory: &Theory,
    changed: &IndexSet<FluentId>,
    mut initial: Vec<Tree>,
    actions: usize,
) -> String {
    let mut text = String::new();
    for (index, form) in theory.forms.iter().enumerate() {
        let is_beside = |other: &&Form| Arc::ptr_eq(other.span.source(), form.span.source());
        let previous = index
            .checked_sub(1)
            .map(|it| &theory.forms[it])
            .filter(is_beside);
        let next = theory.forms.get(index + 1).filter(is_beside);
        let (above, beside) = comments(form, previous, next);
        match fate(theory, changed, form) {
            Fate::Kept => text.extend([above, form.span.text(), beside, "\n"]),
            Fate::Replaced(tree) => text.extend([above, &tree.to_string(), beside, "\n"]),
            Fate::Dropped if previous.is_none() => text.push_str(above),
            Fate::Dropped => {}
        }
    }
    initial.extend(unmentioned_symbols(theory, &text, &initial));
    if !initial.is_empty() {
        let noun = if actions == 1 { "action" } else { "actions" };
        text += &format!("\n; The initial state, progressed through {actions} {noun}.\n");
    }
    text.extend(initial.iter().map(|form| format!("{form}\n")));
    text
}

/// The lines between the previous form and this one, and the rest of this one's last line.
fn comments<'f>(
    form: &'f Form,
    previous: Option<&Form>,
    next: Option<&Form>,
) -> (&'f str, &'f str) {
    let (source, range) = (form.span.source().text(), form.span.range());
    // A block comment may run on from a form's line, and then stays whole, above the next form.
    let rest_of_line = |gap: &str| match gap.find(['\n', '\r']).unwrap_or(gap.len()) {
        end if gap[..end].contains("#|") && !gap.trim_start().starts_with(';') => 0,
        end => end,
    };
    let before = source
        .get(previous.map_or(0, |it| it.span.range().end)..range.start)
        .unwrap_or("");
    let after = source
        .get(range.end..next.map_or(source.len(), |it| it.span.range().start))
        .unwrap_or("");
    let above = &before[previous.map_or(0, |_| rest_of_line(before))..];
    let above = above.strip_prefix('\r').unwrap_or(above);
    (
        above.strip_prefix('\n').unwrap_or(above),
        after[..rest_of_line(after)].trim_end(),
    )
}

fn head_name(form: &Form) -> Option<&str> {
    match &form.kind {
        FormKind::Quote(inner) => head_name(inner),
        FormKind::List(items) => items.first()?.name(),
        _ => form.name(),
    }
}

fn fate(theory: &Theory, changed: &IndexSet<FluentId>, form: &Form) -> Fate {
    let (Some(head), Some([_, items @ ..])) = (head_name(form), form.list()) else {
        return Fate::Kept;
    };
    let fluent = |form: &Form| {
        theory
            .vocabulary
            .fluents
            .get_index_of(head_name(form)?)
            .map(FluentId::new)
    };
    let is_made = |form: &Form| fluent(form).is_some_and(|it| is_auxiliary(theory, it));
    let is_stale =
        |form: &Form| is_made(form) || fluent(form).is_some_and(|it| changed.contains(&it));
    let written = |form: &Form| Tree::word(form.span.text());
    let only = |kept: Vec<&Form>| match kept.len() {
        count if count == items.len() => Fate::Kept,
        0 => Fate::Dropped,
        _ => Fate::Replaced(Tree::call(head, kept.into_iter().map(written))),
    };
    match (head.to_lowercase().as_str(), items) {
        ("define-ini-p-expr" | "define-facts", _) => Fate::Dropped,
        ("define-fluent", [name, _]) if is_made(name) => Fate::Dropped,
        ("define-fluent", [name, _]) if is_stale(name) => {
            Fate::Replaced(Tree::call("define-fluents", [written(name)]))
        }
        ("define-fluents", _) => only(items.iter().filter(|it| !is_made(it)).collect()),
        ("define-init", _) => only(
            items
                .chunks(2)
                .filter(|it| !is_stale(&it[0]))
                .flatten()
                .collect(),
        ),
        ("define", [name, _]) if name.name().is_some_and(is_auxiliary_name) => Fate::Dropped,
        ("define", [name, _]) => match name.name().and_then(|it| theory.settings.values.get(it)) {
            Some(&value) => Fate::Replaced(Tree::call(head, [written(name), Tree::number(value)])),
            None => Fate::Kept,
        },
        _ => Fate::Kept,
    }
}

/// A plan may only name symbols that the theory mentions, so those of the old forms are listed.
fn unmentioned_symbols(theory: &Theory, text: &str, initial: &[Tree]) -> Option<Tree> {
    let vocabulary = &theory.vocabulary;
    let is_quoted = |name: &&String| vocabulary.object(name).is_none();
    let quoted = vocabulary.symbols.iter().filter(is_quoted);
    let mut missing: Vec<String> = quoted.map(|it| format!("'{}", spell_name(it))).collect();
    if !missing.is_empty() {
        let forms: String = initial.iter().map(|form| format!("{form:#}")).collect();
        let code = text
            .lines()
            .map(|line| line.split(';').next().unwrap_or(line))
            .chain([&forms[..]]);
        let words: FxHashSet<&str> = code
            .flat_map(|it| it.split(|it: char| it.is_whitespace() || "()[]".contains(it)))
            .collect();
        missing.retain(|it| !words.contains(it.as_str()));
    }
    let names = Tree::list(missing.iter().map(|it| Tree::word(&it[1..])));
    let test = Tree::call(
        "memq",
        [
            Tree::word(missing.first()?),
            Tree::word(format!("'{names:#}")),
        ],
    );
    Some(Tree::call("define-facts", [test]))
}
