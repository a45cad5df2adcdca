//! Traces as AMLGym writes them: `(:trajectory (:state ATOM ...) (:action (NAME ARG ...)) ...)`.

use std::sync::Arc;

use batc_syntax::{Cell, Diagnostic, Form, Source, parse};

use super::{Argument, Deed, Mention, Traces};

pub(super) fn read(traces: &mut Traces, source: &Arc<Source>) -> Result<(), Diagnostic> {
    for form in parse(source)? {
        let items =
            section(&form, ":trajectory").ok_or_else(|| expected(&form, "(:trajectory ...)"))?;
        read_trajectory(traces, items)?;
    }
    Ok(())
}

fn read_trajectory(traces: &mut Traces, items: &[Form]) -> Result<(), Diagnostic> {
    let Some((first, rest)) = items.split_first() else {
        return Ok(());
    };
    let mut latest = read_state(traces, first)?;
    for pair in rest.chunks(2) {
        let deed = read_action(traces, &pair[0])?;
        let missing = || Diagnostic::at(&pair[0].span, "no state follows this action");
        let state = read_state(traces, pair.get(1).ok_or_else(missing)?)?;
        traces.link(latest, &deed, state);
        latest = state;
    }
    Ok(())
}

fn read_state(traces: &mut Traces, form: &Form) -> Result<usize, Diagnostic> {
    let atoms = section(form, ":state").ok_or_else(|| expected(form, "(:state ATOM ...)"))?;
    let state = traces
        .add_state()
        .map_err(|fault| fault.or_at(&form.span))?;
    for atom in atoms {
        let mention = Mention::from_forms(std::slice::from_ref(atom))?;
        let mention = mention.ok_or_else(|| expected(atom, "an atom, such as (on a b)"))?;
        let fluent = traces
            .fluent(mention)
            .map_err(|fault| fault.or_at(&atom.span))?;
        traces.record(fluent, &Cell::Truth(true))?;
    }
    Ok(state)
}

fn read_action(traces: &mut Traces, form: &Form) -> Result<Deed, Diagnostic> {
    let malformed = || expected(form, "(:action (NAME ARGUMENT ...))");
    let call = section(form, ":action").ok_or_else(malformed)?;
    let Mention { name, arguments } = Mention::from_forms(call)?.ok_or_else(malformed)?;
    let as_object = |argument: Argument| Argument::Name(argument.into_name());
    let arguments = arguments.into_iter().map(as_object).collect();
    traces
        .deed(Mention { name, arguments })
        .map_err(|fault| fault.or_at(&form.span))
}

/// What follows `keyword`, if `form` is a list that starts with it.
fn section<'a>(form: &'a Form, keyword: &str) -> Option<&'a [Form]> {
    let (head, rest) = form.list()?.split_first()?;
    head.name()?.eq_ignore_ascii_case(keyword).then_some(rest)
}

fn expected(form: &Form, shape: &str) -> Diagnostic {
    Diagnostic::at(&form.span, format!("expected {shape}"))
        .hint("a trajectory starts with a state, and each action is followed by one")
}
