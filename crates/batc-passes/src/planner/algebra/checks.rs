//! One check in a theory is one for each object in a step. This makes each such run one test.

use batc_theory::{Arena, Expr, Function, Op};
use indexmap::IndexMap;

pub fn merge(arena: &mut Arena, fault: Expr) -> Expr {
    let (mut checks, mut rest) = (Vec::new(), fault);
    while let (Op::Call(Function::If), &[test, code, later]) = arena.view(rest)
        && arena.constant(code).is_some()
    {
        checks.push(Check { test, code });
        rest = later;
    }
    for run in checks.chunk_by(|a, b| a.code == b.code).rev() {
        let fails = any_fails(arena, run);
        rest = arena.select(fails, run[0].code, rest);
    }
    rest
}

struct Check {
    test: Expr,
    code: Expr,
}

/// A failure that many checks would meet, each on a condition of its own, is tested once.
fn any_fails(arena: &mut Arena, checks: &[Check]) -> Expr {
    let mut conditions = IndexMap::<Expr, Vec<Expr>>::new();
    for check in checks {
        let (failure, condition) = match arena.view(check.test) {
            (Op::Call(Function::If), &[test, failure, Expr::FALSE]) => (failure, test),
            (Op::Call(Function::If), &[test, Expr::FALSE, failure]) => (failure, arena.not(test)),
            _ => (check.test, Expr::TRUE),
        };
        conditions.entry(failure).or_default().push(condition);
    }
    let mut fails = Expr::FALSE;
    for (failure, conditions) in conditions {
        let is_met = arena.any(conditions);
        let here = arena.all([failure, is_met]);
        fails = arena.any([fails, here]);
    }
    fails
}
