//! The fluents that are certain when a program starts, and that it cannot change. In a large
//! instance they are most, and as constants they take no room in a state.

use batc_infer::Situation;
use batc_theory::{Arena, Call, Contents, Expr, ExprMap, Step, Theory, Transition};
use rustc_hash::FxHashMap;

/// Each round lets in the actions that the last one's may have made possible.
const MOST_ROUNDS: usize = 6;

/// The values of those among `read` and the fluents that the transitions mention.
pub fn fixed_fluents(
    theory: &mut Theory,
    situation: &Situation,
    read: &[Expr],
    transitions: &FxHashMap<Call, Transition>,
) -> ExprMap<Expr> {
    let mut mentioned = read.to_vec();
    for transition in transitions.values() {
        mentioned.extend(roots(transition));
        mentioned.extend(transition.step.updates.iter().map(|it| it.target));
    }
    let variables = theory.arena.find(&mentioned, Contents::STATE).into_iter();
    let certain = variables.filter_map(|it| Some((it, situation.certain(theory, it)?)));
    let mut fixed: ExprMap<Expr> = certain.collect();
    for _ in 0..MOST_ROUNDS {
        let changed = changed_by(&mut theory.arena, transitions, &fixed);
        if changed.is_empty() {
            return fixed;
        }
        changed.iter().for_each(|it| _ = fixed.remove(it));
    }
    for update in transitions.values().flat_map(|it| &it.step.updates) {
        fixed.remove(&update.target);
    }
    fixed
}

/// Those of `fixed` that an action may change while they all hold.
fn changed_by(
    arena: &mut Arena,
    transitions: &FxHashMap<Call, Transition>,
    fixed: &ExprMap<Expr>,
) -> Vec<Expr> {
    let preconditions: Vec<Expr> = transitions.values().map(|it| it.possible).collect();
    let pairs = transitions
        .values()
        .zip(arena.substitute(&preconditions, fixed));
    let possible = pairs.filter(|it| it.1 != Expr::FALSE);
    let updates = possible.flat_map(|it| &it.0.step.updates);
    let threats = updates.filter(|it| fixed.contains_key(&it.target));
    let (targets, values): (Vec<Expr>, Vec<Expr>) = threats.map(|it| (it.target, it.value)).unzip();
    let pairs = targets.into_iter().zip(arena.substitute(&values, fixed));
    let changes = pairs.filter(|(target, value)| fixed[target] != *value);
    changes.map(|it| it.0).collect()
}

pub fn put_in(arena: &mut Arena, transition: &mut Transition, fixed: &ExprMap<Expr>) {
    let Transition {
        step,
        possible,
        cost,
        readings,
    } = transition;
    *possible = arena.substitute_in(*possible, fixed);
    if *possible == Expr::FALSE {
        let fault = step.fault;
        (*step, *cost) = (
            Step {
                fault,
                ..Step::default()
            },
            Expr::ZERO,
        );
    }
    step.updates.retain(|it| !fixed.contains_key(&it.target));
    *step = step.map(|roots| arena.substitute(roots, fixed));
    for value in readings.iter_mut().map(|it| &mut it.value).chain([cost]) {
        *value = arena.substitute_in(*value, fixed);
    }
}

fn roots(transition: &Transition) -> Vec<Expr> {
    let mut roots = transition.step.roots();
    roots.extend([transition.possible, transition.cost]);
    roots
}
