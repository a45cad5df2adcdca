//! Whether an action is invertible and context-complete, and why not.

use batc_syntax::Diagnostic;
use batc_theory::{
    ActionId, Call, Consequences, Contents, Expr, ExprSet, Function, Op, Printer, Start, Theory,
};

use super::{Inverse, invert};
use crate::linear::collect_terms;

/// How many choices of objects are tried for an action's arguments.
const MOST_CALLS: usize = 32;
/// A longer formula is left out of a report.
const LONGEST_FORMULA: usize = 160;

/// What is known about undoing an action.
#[derive(Clone, Debug, PartialEq)]
pub enum Invertibility {
    Invertible {
        /// What it asks of the arguments, if anything.
        condition: Option<String>,
        /// State variables, and their old values over the new state.
        inverse: Vec<(String, String)>,
    },
    Lossy {
        reason: String,
    },
}

pub fn invertibility(theory: &mut Theory, action: ActionId) -> Result<Invertibility, Diagnostic> {
    let mut first = None;
    for call in sample_calls(theory, action) {
        let updates = theory.consequences(&call)?.updates;
        let changed: Vec<Expr> = updates.iter().map(|it| it.target).collect();
        let inverse = invert(theory, &changed, &updates);
        if let Some(&lost) = inverse.lost.first() {
            let value = updates
                .iter()
                .find(|it| it.target == lost)
                .map(|it| it.value);
            let is_read = updates
                .iter()
                .any(|it| theory.arena.mentions(it.value, lost));
            let name = theory.spell(lost);
            let reason = match value.and_then(|it| brief(theory, it)) {
                _ if !is_read => format!("`{name}` is overwritten"),
                Some(value) => format!("the old `{name}` cannot be found from {value}"),
                None => format!("the old `{name}` cannot be found from the new state"),
            };
            return Ok(Invertibility::Lossy { reason });
        }
        first.get_or_insert(inverse);
    }
    Ok(match first {
        None if !theory.action(action).effects.is_empty() => Invertibility::Lossy {
            reason: "there are no objects to try it on".to_owned(),
        },
        inverse => described(theory, &inverse.unwrap_or_default()),
    })
}

fn described(theory: &mut Theory, inverse: &Inverse) -> Invertibility {
    let divisors: ExprSet = inverse.divisors.iter().copied().collect();
    let conditions = divisors.iter().map(|&it| {
        let text = brief(theory, it).unwrap_or_else(|| "the determinant".to_owned());
        format!("{text} is not 0")
    });
    let conditions: Vec<String> = conditions.collect();
    let mut formulas = Vec::new();
    for (&old, &formula) in &inverse.before {
        let tidy = formula.map(|it| collect_terms(&mut theory.arena, &[it])[0]);
        let text = tidy.and_then(|it| brief(theory, it));
        formulas.extend(text.map(|text| (theory.spell(old), text)));
    }
    Invertibility::Invertible {
        condition: (!conditions.is_empty()).then(|| conditions.join(" and ")),
        inverse: formulas,
    }
}

fn brief(theory: &Theory, expr: Expr) -> Option<String> {
    let text = format!("{:#}", Printer::new(theory).tree(expr));
    (text.len() <= LONGEST_FORMULA).then_some(text)
}

/// Why the action is not context-complete, unless it is: the initial belief must fix each other
/// fluent that an effect reads, and each fluent that the likelihood branches on.
pub fn context_obstacle(
    theory: &mut Theory,
    action: ActionId,
) -> Result<Option<String>, Diagnostic> {
    for call in sample_calls(theory, action) {
        let Consequences {
            updates,
            likelihood,
            ..
        } = theory.consequences(&call)?;
        let values: Vec<Expr> = updates.iter().map(|it| it.value).collect();
        let all_read = theory.arena.find(&values, Contents::STATE);
        let reads_uncertain = first_uncertain(theory, all_read)?.is_some();
        for update in updates.into_iter().filter(|_| reads_uncertain) {
            let mut read = theory.arena.find(&[update.value], Contents::STATE);
            read.retain(|&it| it != update.target);
            if let Some(other) = first_uncertain(theory, read)? {
                let (name, other) = (theory.spell(update.target), theory.spell(other));
                return Ok(Some(format!(
                    "`{name}` depends on `{other}`, which is not known"
                )));
            }
        }
        let test_of = |node: Expr| match theory.arena.view(node) {
            (Op::Call(Function::If), &[test, ..]) => Some(test),
            _ => None,
        };
        let nodes = theory.arena.children_first(&[likelihood]).into_iter();
        let tests: Vec<Expr> = nodes.filter_map(test_of).collect();
        let read = theory.arena.find(&tests, Contents::STATE);
        if let Some(fluent) = first_uncertain(theory, read)? {
            let name = theory.spell(fluent);
            return Ok(Some(format!(
                "its likelihood branches on `{name}`, which is not known"
            )));
        }
    }
    Ok(None)
}

fn first_uncertain(theory: &mut Theory, atoms: Vec<Expr>) -> Result<Option<Expr>, Diagnostic> {
    for atom in atoms {
        if !is_certain(theory, atom)? {
            return Ok(Some(atom));
        }
    }
    Ok(None)
}

/// Whether the initial value follows from constants alone.
fn is_certain(theory: &mut Theory, atom: Expr) -> Result<bool, Diagnostic> {
    let (mut sources, mut next) = (ExprSet::from_iter([atom]), 0);
    while let Some(&source) = sources.get_index(next) {
        match (theory.start(source)?, theory.initial_value(source)?) {
            (Start::Known(_), _) => {}
            (_, Some(value)) if !theory.arena.contains(value, Contents::NOISE) => {
                sources.extend(theory.arena.find(&[value], Contents::STATE));
            }
            _ => return Ok(false),
        }
        next += 1;
    }
    Ok(true)
}

/// The action on choices of objects spread over all of them, with its other arguments open.
fn sample_calls(theory: &mut Theory, action: ActionId) -> Vec<Call> {
    let open = theory.open_call(action);
    let mut choices = Vec::new();
    for &argument in &open.arguments {
        let range = match theory.arena.op(argument) {
            Op::Variable(id) => theory.vocabulary.variable(id).range,
            _ => None,
        };
        choices.push(range.map_or_else(|| vec![argument], |it| theory.objects(it)));
    }
    let count = choices.iter().map(Vec::len).fold(1, usize::saturating_mul);
    let call = |mut number: usize| {
        let pick = |objects: &Vec<Expr>| {
            let object = objects[number % objects.len()];
            number /= objects.len();
            object
        };
        let arguments = choices.iter().map(pick).collect();
        Call { action, arguments }
    };
    (0..count)
        .step_by(count / MOST_CALLS + 1)
        .map(call)
        .collect()
}
