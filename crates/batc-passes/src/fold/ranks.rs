//! Cases that differ in how many of their readings were certain in them.
//!
//! Each such hit adds a [bonus](batc_theory::bonus_for) to the log weight of its case. A case
//! remembers how far its bonus lags behind the leader's, since later evidence may rule the leader
//! out. What the leader gains at each step is reported, so that the evidence can go without it.

use batc_theory::{Arena, Contents, Expr, Function};

use super::advance::Task;
use super::arithmetic::Arithmetic;
use super::emit::Emitter;
use super::flows::Flows;

/// A log weight, and the bonus that is in it.
#[derive(Clone, Copy)]
struct Contender {
    log_weight: Expr,
    bonus: Expr,
}

impl Task<'_> {
    /// Adds what each branch has earned to its weight where that matters, and gives the bonus of
    /// each case afterwards.
    pub fn rank(&self, emitter: &mut Emitter, flows: &mut Flows) -> Vec<Expr> {
        let arena = &mut *emitter.arena;
        let first = flows.inflows[0].earned;
        let is_common = flows.inflows.iter().all(|it| it.earned == first);
        let matters = flows.has_density && (!is_common || self.varies(arena, first));
        if !matters && flows.inflows.iter().all(|it| it.carried == Expr::ZERO) {
            return vec![Expr::ZERO; flows.cases.len()];
        }
        let mut by_case = vec![Vec::new(); flows.cases.len()];
        for inflow in &mut flows.inflows {
            let earned = if matters { inflow.earned } else { Expr::ZERO };
            inflow.log_weight = arena.plus(inflow.log_weight, earned);
            by_case[inflow.case].push(Contender {
                log_weight: inflow.log_weight,
                bonus: arena.plus(inflow.carried, earned),
            });
        }
        flows.log_weights.extend(matters.then_some(first));
        let cases: Vec<Contender> = by_case.iter().map(|it| heaviest(arena, it)).collect();
        let gained = heaviest(arena, &cases).bonus;
        emitter.bonus = arena.plus(emitter.bonus, gained);
        cases
            .iter()
            .map(|it| arena.minus(it.bonus, gained))
            .collect()
    }

    fn varies(&self, arena: &Arena, expr: Expr) -> bool {
        let read = arena.find(&[expr], Contents::STATE);
        arena.contains(expr, Contents::NOISE) || read.iter().any(|it| self.varying.contains(it))
    }
}

/// There is at least one of `all`.
fn heaviest(arena: &mut Arena, all: &[Contender]) -> Contender {
    if let [only] = all {
        return *only;
    }
    let (left, right) = all.split_at(all.len() / 2);
    let (left, right) = (heaviest(arena, left), heaviest(arena, right));
    let is_right = arena.call(Function::Less, &[left.log_weight, right.log_weight]);
    Contender {
        log_weight: arena.select(is_right, right.log_weight, left.log_weight),
        bonus: arena.select(is_right, right.bonus, left.bonus),
    }
}
