//! One pass over the tests of a long `cond`, where it picks both an argument and a place.
//!
//! "Reboot the first machine that is down, or else wait" gives two chains of `if`s with the same
//! tests. The place can be read off the argument, so only that chain is needed.

use batc_theory::{Arena, Builder, Expr, ExprMap, Function, Op};

use crate::machine::Move;

/// A shorter chain costs less than decoding does.
const FEWEST_LINKS: usize = 8;

/// `(cond (test value) ... (else last))`, where each value is a constant.
struct Chain {
    head: Expr,
    tests: Vec<Expr>,
    values: Vec<Expr>,
    last: Expr,
}

impl Chain {
    fn of(arena: &Arena, expr: Expr) -> Self {
        let (mut tests, mut values, mut last) = (Vec::new(), Vec::new(), expr);
        while let (Op::Call(Function::If), &[test, value, rest]) = arena.view(last)
            && arena.constant(value).is_some_and(|it| it >= 0.0)
        {
            tests.push(test);
            values.push(value);
            last = rest;
        }
        Self {
            head: expr,
            tests,
            values,
            last,
        }
    }
}

/// The long chains near the top of `expr`. The test of a loop may lie above them.
fn chains_in(arena: &Arena, expr: Expr) -> Vec<Chain> {
    const DEPTH: usize = 4;
    let branches = |&it: &Expr| match arena.view(it) {
        (Op::Call(Function::If), &[_, yes, no]) => vec![yes, no],
        _ => Vec::new(),
    };
    let deeper = |level: &Vec<Expr>| Some(level.iter().flat_map(branches).collect());
    let heads = std::iter::successors(Some(vec![expr]), deeper).take(DEPTH);
    let chains = heads.flatten().map(|it| Chain::of(arena, it));
    chains.filter(|it| it.tests.len() >= FEWEST_LINKS).collect()
}

pub fn share_tests(arena: &mut Arena, step: &mut Move) {
    let is_alike = |chain: &Chain| chain.values.iter().all(|&it| it == chain.values[0]);
    let Some(places) = chains_in(arena, step.place).into_iter().find(is_alike) else {
        return;
    };
    let twin = |value| {
        chains_in(arena, value)
            .into_iter()
            .find(|it| it.tests == places.tests)
    };
    let mut updates = step.updates.iter_mut();
    let Some((chain, update)) = updates.find_map(|it| Some((twin(it.value)?, it))) else {
        return;
    };
    let builder = Builder::new(arena);
    let term = |expr| builder.term(expr);
    let links = chain.tests.iter().zip(&chain.values);
    let picked = links.rfold(builder.real(-1.0), |rest, (&test, &value)| {
        term(test).select(term(value), rest)
    });
    let is_none = picked.below(0.0);
    let argument = is_none.select(term(chain.last), picked).expr;
    let place = is_none
        .select(term(places.last), term(places.values[0]))
        .expr;
    let images = ExprMap::from_iter([(chain.head, argument), (places.head, place)]);
    update.value = arena.substitute_in(update.value, &images);
    step.place = arena.substitute_in(step.place, &images);
}
