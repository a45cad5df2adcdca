//! Log weights as the factors that they came from.

use batc_theory::{Arena, Contents, Expr, ExprMap, Function, Op, with_stack};

use super::Prior;

pub fn as_factors(arena: &mut Arena, log_weights: &[Expr]) -> Vec<Expr> {
    let mut done = ExprMap::default();
    let mut factors = Vec::new();
    for &log_weight in log_weights {
        let factor = exponential(arena, log_weight, &mut done);
        factors.extend(batc_theory::factors(arena, factor));
    }
    factors
}

fn exponential(arena: &mut Arena, log: Expr, done: &mut ExprMap<Expr>) -> Expr {
    use Function::*;
    if let Some(&factor) = done.get(&log) {
        return factor;
    }
    let operands = arena.copy_operands(log);
    let factor = with_stack(|| match (arena.op(log), &operands[..]) {
        (Op::LogDensity(density), _) => arena.make(Op::Density(density), &operands),
        (Op::Call(Log), &[factor]) => factor,
        (Op::Call(If), &[test, yes, no]) if is_plain(arena, yes) && is_plain(arena, no) => {
            let [yes, no] = [yes, no].map(|it| exponential(arena, it, done));
            arena.select(test, yes, no)
        }
        (Op::Call(Add), &[a, b]) if is_log_of_sum(arena, a, b) => {
            let terms = arena.copy_operands(a).into_iter();
            let terms: Vec<Expr> = terms.map(|it| exponential(arena, it, done)).collect();
            arena.sum(terms)
        }
        (Op::Call(Add), &[a, b]) if is_plain(arena, a) && is_plain(arena, b) => {
            let factors = [a, b].map(|it| exponential(arena, it, done));
            arena.product(factors)
        }
        _ => arena.call(Exp, &[log]),
    });
    done.insert(log, factor);
    factor
}

/// Whether its exponential can be taken apart from others: a constant's must not underflow.
fn is_plain(arena: &Arena, log: Expr) -> bool {
    arena
        .constant(log)
        .is_none_or(|it| it == f64::NEG_INFINITY || it.exp().is_normal())
}

/// Whether `high + rest` is how a mixture's logarithm is written.
fn is_log_of_sum(arena: &Arena, high: Expr, rest: Expr) -> bool {
    use Function::*;
    let below = |expr: Expr, function| {
        (arena.op(expr) == Op::Call(function)).then(|| arena.operands(expr)[0])
    };
    let low = below(rest, Log1p)
        .and_then(|it| below(it, Exp))
        .and_then(|it| below(it, Sub));
    arena.op(high) == Op::Call(Max)
        && arena.operands(high).iter().all(|&it| is_plain(arena, it))
        && low.is_some_and(|it| arena.view(it) == (Op::Call(Min), arena.operands(high)))
}

/// Drops the weights that no chain of shared draws ties to a fluent.
pub fn drop_idle(arena: &Arena, prior: &mut Prior) {
    let is_chancy = |it: Expr| arena.contains(it, Contents::NOISE);
    let mut neighbours = ExprMap::<Vec<Expr>>::default();
    for node in arena.children_first_where(&prior.roots(), is_chancy) {
        for &operand in arena.operands(node).iter().filter(|&&it| is_chancy(it)) {
            neighbours.entry(node).or_default().push(operand);
            neighbours.entry(operand).or_default().push(node);
        }
    }
    let mut pending: Vec<Expr> = prior.values.values().copied().collect();
    while let Some(node) = pending.pop() {
        pending.extend(neighbours.remove(&node).unwrap_or_default());
    }
    prior
        .weights
        .retain(|&it| is_chancy(it) && !neighbours.contains_key(&it));
}
