//! Why a theory has no lifted solution.

use batc_infer::Error;
use batc_syntax::{Diagnostic, Form, FormKind, Span};
use batc_theory::{Expr, Op, Printer, Quantifier, Sort, Theory};

/// `reason` completes "`--lifted` cannot solve this theory:".
pub fn because(reason: &str, place: Option<&Span>) -> Error {
    let error = Diagnostic::new(format!("`--lifted` cannot solve this theory: {reason}"))
        .hint("plain `solve`, without `--lifted`, solves one instance at a time");
    Error::Input(place.into_iter().fold(error, Diagnostic::or_at))
}

/// Blames the part of `expr` that no first-order case statement can express.
pub fn of_expression(theory: &Theory, expr: Expr) -> Error {
    let mut outermost_first = theory.arena.children_first(&[expr]).into_iter().rev();
    let blamed = outermost_first.find_map(|it| of_node(theory, it));
    blamed.unwrap_or_else(|| {
        let reason = format!("`{}` has no first-order form", one_line(theory, expr));
        because(&reason, None)
    })
}

fn of_node(theory: &Theory, node: Expr) -> Option<Error> {
    let vocabulary = &theory.vocabulary;
    let reason = match theory.arena.op(node) {
        Op::Fluent(id) if vocabulary.fluent(id).sort == Sort::Real => {
            let reason = format!(
                "the fluent `{}` is real-valued, and a case tests only truth values and symbols",
                vocabulary.fluent_name(id)
            );
            return Some(because(&reason, Some(&vocabulary.fluent(id).span)));
        }
        Op::Over(Quantifier::Sum) => {
            let reason = format!(
                "a sum over objects takes more values than any list of cases, as in `{}`",
                one_line(theory, node)
            );
            return Some(because(&reason, only_sum(&theory.forms)));
        }
        Op::Draw(_) => format!(
            "`{}` is not one finite draw, made once by an action's effects",
            one_line(theory, node)
        ),
        _ => return None,
    };
    Some(because(&reason, None))
}

/// Expressions keep no places, so a sum has one only if the text holds no other.
fn only_sum(forms: &[Form]) -> Option<&Span> {
    let (mut places, mut pending) = (Vec::new(), Vec::from_iter(forms));
    while let Some(form) = pending.pop() {
        if let FormKind::Quote(inner) | FormKind::Unquote(inner) = &form.kind {
            pending.push(inner);
        }
        let items = form.list().unwrap_or_default();
        let head = items.first().and_then(Form::name).map(str::to_lowercase);
        match head.as_deref() {
            Some("sum" | "count") => places.push(&form.span),
            _ => pending.extend(items),
        }
    }
    places.pop().filter(|_| places.is_empty())
}

pub fn one_line(theory: &Theory, expr: Expr) -> String {
    format!("{:#}", Printer::new(theory).tree(expr))
}
