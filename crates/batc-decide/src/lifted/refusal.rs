//! Why a theory has no lifted solution.

use batc_infer::Error;
use batc_syntax::{Diagnostic, Span};
use batc_theory::{Expr, Op, Quantifier, Sort, Theory};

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
        let reason = format!("`{}` has no first-order form", theory.print(expr));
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
        Op::Over(Quantifier::Sum) => format!(
            "`{}` is a sum over objects, which takes more values than any list of cases",
            theory.print(node)
        ),
        Op::Draw(_) => format!(
            "`{}` is not one finite draw, made once by an action's effects",
            theory.print(node)
        ),
        _ => return None,
    };
    Some(because(&reason, None))
}
