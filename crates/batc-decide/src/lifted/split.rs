//! Numbers that depend on the state, as exclusive cases in which they are constant.

use batc_theory::{Arena, Expr, ExprMap, Function, Op, Sort, Theory};
use rustc_hash::FxHashSet;

use super::logic::{Budget, Condition, Conditions};
use super::read::read;
use super::{Solved, refusal};

/// The values of some expressions wherever one of the conditions holds.
pub struct Piece {
    pub conditions: Vec<Condition>,
    pub values: Vec<f64>,
}

/// Splits the states and arguments that satisfy `within` by the values of `numbers`.
pub fn split(
    theory: &mut Theory,
    conditions: &mut Conditions,
    within: Expr,
    numbers: &[Expr],
    parameters: &[Expr],
) -> Solved<Vec<Piece>> {
    let mut pieces = Vec::new();
    let mut pending = vec![(within, numbers.to_vec())];
    while let Some((path, numbers)) = pending.pop() {
        let reached = read(theory, conditions, path, parameters)?;
        let reached = conditions.tidy(&reached, &[])?;
        if reached.is_empty() {
            continue;
        }
        let Some(test) = first_test(theory, &numbers) else {
            let value = |&it: &Expr| {
                let constant = theory.arena.constant(it);
                constant.ok_or_else(|| refusal::of_expression(theory, it))
            };
            pieces.push(Piece {
                conditions: reached,
                values: numbers.iter().map(value).collect::<Solved<_>>()?,
            });
            Budget::allow_cases(pieces.len())?;
            continue;
        };
        let arena = &mut theory.arena;
        for (truth, step) in [(false, arena.not(test)), (true, test)] {
            pending.push((
                arena.all([path, step]),
                supposing(arena, &numbers, test, truth),
            ));
        }
    }
    Ok(pieces)
}

/// The first open truth value that the values of `roots` depend on, outside any quantifier.
pub fn first_test(theory: &Theory, roots: &[Expr]) -> Option<Expr> {
    let arena = &theory.arena;
    let mut seen = FxHashSet::default();
    let mut pending: Vec<Expr> = roots.iter().rev().copied().collect();
    while let Some(expr) = pending.pop() {
        match arena.view(expr) {
            _ if arena.constant(expr).is_some() || !seen.insert(expr) => {}
            (Op::Call(Function::If), &[test, ..]) => return Some(test),
            _ if theory.sort_of(expr) == Sort::Truth => return Some(expr),
            (Op::Call(_) | Op::Fluent(_), operands) => pending.extend(operands.iter().rev()),
            _ => {}
        }
    }
    None
}

/// What `roots` come to where `test` has the value `truth`.
pub fn supposing(arena: &mut Arena, roots: &[Expr], test: Expr, truth: bool) -> Vec<Expr> {
    arena.substitute(roots, &ExprMap::from_iter([(test, Expr::truth(truth))]))
}
