//! One pass over the tests of a long `cond`, where it picks both an argument and a place.
//!
//! "Reboot the first machine that is down, or else wait" gives two chains of `if`s with the same
//! tests. The place can be read off the argument, so only that chain is needed.

use batc_theory::{Arena, Builder, Expr, Function, Op};

use crate::machine::Move;

/// A shorter chain costs less than decoding does.
const FEWEST_LINKS: usize = 8;

/// `(cond (test value) ... (else last))`, where each value is a constant.
struct Chain {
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
            tests,
            values,
            last,
        }
    }
}

pub fn share_tests(arena: &mut Arena, step: &mut Move) {
    let places = Chain::of(arena, step.place);
    let is_alike = places.values.iter().all(|&it| it == places.values[0]);
    if places.tests.len() < FEWEST_LINKS || !is_alike {
        return;
    }
    let updates = step.updates.iter_mut();
    let mut chains = updates.map(|update| (Chain::of(arena, update.value), update));
    let Some((chain, update)) = chains.find(|it| it.0.tests == places.tests) else {
        return;
    };
    let builder = Builder::new(arena);
    let term = |expr| builder.term(expr);
    let links = chain.tests.iter().zip(&chain.values);
    let picked = links.rfold(builder.real(-1.0), |rest, (&test, &value)| {
        term(test).select(term(value), rest)
    });
    let is_none = picked.below(0.0);
    update.value = is_none.select(term(chain.last), picked).expr;
    step.place = is_none
        .select(term(places.last), term(places.values[0]))
        .expr;
}
