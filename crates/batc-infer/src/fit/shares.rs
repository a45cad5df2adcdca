//! Probabilities in likelihoods written by hand, which no density's check keeps within 0 and 1.

use std::collections::BTreeSet;

use batc_syntax::Diagnostic;
use batc_theory::{Arena, Expr, Function, Op, Series, Support, Theory};

/// The `given` ranges, narrowed for each parameter `p` where a likelihood of these histories is
/// weighed both by `p` and by `(- 1 p)`. A range that lies outside 0 and 1 is left as it is.
pub fn bound_shares(
    theory: &mut Theory,
    all: &[Series],
    given: &[Support],
) -> Result<Vec<Support>, Diagnostic> {
    let mut ranges = given.to_vec();
    let mut is_seen = vec![false; theory.shape_count()];
    for &shape in all.iter().flat_map(|it| &it.tape.shapes) {
        if std::mem::replace(&mut is_seen[shape.index()], true) {
            continue;
        }
        let call = theory.shape(shape).call.clone();
        let likelihood = theory.consequences(&call)?.likelihood;
        for index in shares_in(&theory.arena, likelihood) {
            let (low, high) = (ranges[index].low.max(0.0), ranges[index].high.min(1.0));
            if low < high {
                ranges[index] = Support::new(low, high);
            }
        }
    }
    Ok(ranges)
}

fn shares_in(arena: &Arena, likelihood: Expr) -> Vec<usize> {
    let weights = weights_in(arena, likelihood);
    let complemented = |&weight: &Expr| match arena.view(weight) {
        (Op::Call(Function::Sub), &[Expr::ONE, share]) if weights.contains(&share) => {
            match arena.op(share) {
                Op::Parameter(index) => Some(index as usize),
                _ => None,
            }
        }
        _ => None,
    };
    weights.iter().filter_map(complemented).collect()
}

/// What a likelihood is made of by sums, products and branches.
fn weights_in(arena: &Arena, likelihood: Expr) -> BTreeSet<Expr> {
    let (mut weights, mut pending) = (BTreeSet::new(), vec![likelihood]);
    while let Some(expr) = pending.pop() {
        if weights.insert(expr) {
            match arena.view(expr) {
                (Op::Call(Function::Add | Function::Mul), parts)
                | (Op::Call(Function::If), [_, parts @ ..]) => pending.extend(parts),
                _ => {}
            }
        }
    }
    weights
}
