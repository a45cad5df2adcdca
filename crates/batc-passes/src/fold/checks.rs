//! A step's fault as separate checks, so that each can be judged in the worlds that it is about.

use batc_theory::{Arena, Density, Expr, Function, Op, first_fault};
use rustc_hash::FxHashSet;

use super::affine::Unknowns;
use super::joint::{Joint, OfRoot};

#[derive(Clone, Copy, Debug)]
pub struct Check {
    pub fails: Expr,
    pub code: Expr,
}

/// Some of these fails exactly when `fault` is not 0.
pub fn checks_in(arena: &mut Arena, fault: Expr) -> Vec<Check> {
    let (mut checks, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = vec![(fault, Expr::TRUE)];
    while let Some((code, reached)) = pending.pop() {
        if code == Expr::ZERO || !seen.insert((code, reached)) {
            continue;
        }
        let (Op::Call(Function::If), &[test, yes, no]) = arena.view(code) else {
            checks.push(Check {
                fails: reached,
                code,
            });
            continue;
        };
        if arena.view(test) == (Op::Call(Function::Equal), &[no, Expr::ZERO]) {
            pending.extend([(yes, reached), (no, reached)]);
            continue;
        }
        // Where the first branch surely fails, it does no harm to check the second as well.
        let is_sure = arena.constant(yes).is_some_and(|code| code != 0.0);
        let otherwise = if is_sure { Expr::TRUE } else { arena.not(test) };
        pending.extend([
            (no, arena.all([reached, otherwise])),
            (yes, arena.all([reached, test])),
        ]);
    }
    checks
}

pub fn fault_of(arena: &mut Arena, checks: impl IntoIterator<Item = Check>) -> Expr {
    let code = |check: Check| arena.select(check.fails, check.code, Expr::ZERO);
    let codes: Vec<Expr> = checks.into_iter().map(code).collect();
    first_fault(arena, codes)
}

/// Decides the tests in `fails` that come out the same for almost every value of the unknowns.
pub fn decide(arena: &mut Arena, unknowns: &mut Unknowns, joint: &Joint, fails: Expr) -> Expr {
    if !unknowns.is_uncertain(arena, fails) {
        return fails;
    }
    let decided = arena.rewrite(&[fails], |arena, test| {
        match unknowns.is_uncertain(arena, test) {
            true => decide_one(arena, unknowns, joint, test).unwrap_or(test),
            false => test,
        }
    });
    decided[0]
}

fn decide_one(
    arena: &mut Arena,
    unknowns: &mut Unknowns,
    joint: &Joint,
    test: Expr,
) -> Option<Expr> {
    use Function::*;
    match arena.view(test) {
        (Op::Call(IsNan), &[value]) => match arena.view(value) {
            (Op::Call(Log | Sqrt), &[inner]) => {
                compare(arena, unknowns, joint, Less, [inner, Expr::ZERO])
            }
            _ => {
                // An infinite coefficient leaves no belief either.
                let form = unknowns.affine(arena, value).ok()?;
                let probes: Vec<Expr> = form
                    .terms
                    .values()
                    .map(|&it| arena.call(Sub, &[it, it]))
                    .collect();
                let probe = arena.sum(probes.into_iter().chain([form.offset]));
                Some(arena.call(IsNan, &[probe]))
            }
        },
        (Op::Call(order @ (Less | AtMost)), &[a, b]) => {
            compare(arena, unknowns, joint, order, [a, b])
        }
        _ => None,
    }
}

/// A comparison that the support of a root settles.
fn compare(
    arena: &mut Arena,
    unknowns: &mut Unknowns,
    joint: &Joint,
    order: Function,
    sides: [Expr; 2],
) -> Option<Expr> {
    let difference = unknowns.difference(arena, sides[0], sides[1]).ok()?;
    let OfRoot {
        root,
        scale,
        offset,
    } = joint.of_root(arena, &difference)?;
    let prior = joint.prior(root)?;
    let is_share = prior.beta_shapes().is_some();
    let is_positive =
        is_share || prior.gamma_parameters().is_some() || prior.density == Density::LogNormal;
    if is_positive && offset == Expr::ZERO {
        return Some(arena.call(order, &[scale, Expr::ZERO]));
    }
    let (at_zero, slope) = (arena.constant(offset)?, arena.constant(scale)?);
    match (at_zero, at_zero + slope) {
        (a, b) if is_share && a.max(b) <= 0.0 => Some(Expr::TRUE),
        (a, b) if is_share && a.min(b) >= 0.0 => Some(Expr::FALSE),
        _ => None,
    }
}
