//! Tests a value once, where many `if`s choose between it and a constant.
//!
//! Forty draws with the chance `(if (up m) shared .3)` bring forty checks that it is a
//! probability. They become one check of `shared`, and one question: is any machine up?

use batc_theory::{Arena, Expr, ExprMap, Function, Op, Operands};

use super::{count_uses, is_varying, varying_nodes};

/// A value that is `yes` where `test` holds, and `no` elsewhere.
#[derive(Clone, Copy)]
struct Choice {
    test: Expr,
    yes: Expr,
    no: Expr,
}

pub fn share_tests(arena: &mut Arena, roots: &[Expr]) -> Vec<Expr> {
    let nodes = varying_nodes(arena, roots);
    let uses = count_uses(arena, roots, &nodes);
    let is_shared = |arena: &Arena, expr| is_varying(arena, expr) && uses[&expr] > 1;
    let offers_shared_value = |arena: &Arena, node| {
        Choice::of(arena, node).is_some_and(|Choice { yes, no, .. }| {
            (is_shared(arena, yes) && arena.constant(no).is_some())
                || (is_shared(arena, no) && arena.constant(yes).is_some())
        })
    };
    if !nodes.iter().any(|&node| offers_shared_value(arena, node)) {
        return roots.to_vec();
    }
    let mut choices = ExprMap::<Choice>::default();
    arena.rebuild(roots, |arena, node, operands| {
        if let Some(choice) = test_each_side(arena, node, &choices) {
            choices.insert(node, choice);
            return choice.as_truth(arena);
        }
        let image = arena.with_operands(node, operands);
        if is_varying(arena, node) && offers_shared_value(arena, node) {
            choices.extend(Choice::of(arena, image).map(|choice| (node, choice)));
        }
        merge_with_next(arena, image).unwrap_or(image)
    })
}

impl Choice {
    fn of(arena: &Arena, expr: Expr) -> Option<Self> {
        match arena.view(expr) {
            (Op::Call(Function::If), &[test, yes, no]) => Some(Self { test, yes, no }),
            _ => None,
        }
    }

    fn as_truth(self, arena: &mut Arena) -> Expr {
        let otherwise = arena.not(self.test);
        let cases = [
            arena.all([self.test, self.yes]),
            arena.all([otherwise, self.no]),
        ];
        arena.any(cases)
    }
}

/// A comparison or connective of constants and of choices by one test, as a choice by that test.
fn test_each_side(arena: &mut Arena, node: Expr, choices: &ExprMap<Choice>) -> Option<Choice> {
    use Function::{And, AtMost, Equal, Less, Not, Or};
    let (Op::Call(function @ (Less | AtMost | Equal | And | Or | Not)), operands) =
        arena.view(node)
    else {
        return None;
    };
    let test = operands.iter().find_map(|it| choices.get(it))?.test;
    let (mut yes, mut no) = (Operands::new(), Operands::new());
    for &operand in operands {
        let sides = match choices.get(&operand) {
            Some(choice) if choice.test == test => [choice.yes, choice.no],
            _ => arena.constant(operand).map(|_| [operand; 2])?,
        };
        yes.push(sides[0]);
        no.push(sides[1]);
    }
    Some(Choice {
        test,
        yes: arena.call(function, &yes),
        no: arena.call(function, &no),
    })
}

/// `(if (and g a) x (if (and g b) x y))` as `(if (and g (or a b)) x y)`.
fn merge_with_next(arena: &mut Arena, expr: Expr) -> Option<Expr> {
    let first = Choice::of(arena, expr)?;
    let next = Choice::of(arena, first.no).filter(|next| next.yes == first.yes)?;
    let both_ways = |test| match arena.view(test) {
        (Op::Call(Function::And), &[a, b]) => Some([[a, b], [b, a]]),
        _ => None,
    };
    let (ours, theirs) = (both_ways(first.test)?, both_ways(next.test)?);
    let (common, rest) = ours.into_iter().find_map(|[common, a]| {
        let [_, b] = theirs.into_iter().find(|pair| pair[0] == common)?;
        Some((common, [a, b]))
    })?;
    let either = arena.any(rest);
    let test = arena.all([common, either]);
    Some(arena.select(test, first.yes, next.no))
}
