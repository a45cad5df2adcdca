//! What an action does to the reward, as a question about the belief before it. Only the terms
//! that it touches come in, so ranking costs no more among many objects than among few.

use batc_infer::Situation;
use batc_theory::{Contents, Expr, ExprMap, ExprSet, Function, Theory, Transition};

use crate::Diagnostic;

/// The reward as a sum.
pub struct Terms {
    /// The terms that read each state variable.
    by_variable: ExprMap<Vec<Expr>>,
    /// How often each occurs.
    counts: ExprMap<f64>,
}

impl Terms {
    pub fn of_reward(theory: &mut Theory) -> Result<Self, Diagnostic> {
        let reward = theory.arena.sum(theory.rewards.clone());
        let reward = theory.ground(reward)?;
        let (mut by_variable, mut counts) = (ExprMap::<Vec<Expr>>::default(), ExprMap::default());
        for term in theory.arena.flatten(Function::Add, reward) {
            *counts.entry(term).or_default() += 1.0;
            for variable in theory.arena.find(&[term], Contents::STATE) {
                by_variable.entry(variable).or_default().push(term);
            }
        }
        Ok(Self {
            by_variable,
            counts,
        })
    }

    /// The part of the reward that the action may change, before it and after. `None` if the
    /// action is evidence or may fail a check, so that only following it will do.
    pub fn around(
        &self,
        theory: &mut Theory,
        situation: &Situation,
        transition: &Transition,
    ) -> Option<[Expr; 2]> {
        let step = transition
            .step
            .map(|roots| situation.simplify(theory, roots));
        if step.fault != Expr::ZERO || !step.log_weights.is_empty() {
            return None;
        }
        let changes: ExprMap<Expr> = step
            .updates
            .iter()
            .map(|it| (it.target, it.value))
            .collect();
        let touched = step
            .updates
            .iter()
            .filter_map(|it| self.by_variable.get(&it.target));
        let touched: ExprSet = touched.flatten().copied().collect();
        let arena = &mut theory.arena;
        let weighed = |term: Expr| {
            let count = arena.real(self.counts[&term]);
            arena.product([count, term])
        };
        let terms: Vec<Expr> = touched.into_iter().map(weighed).collect();
        let before = arena.sum(terms);
        let after = arena.substitute_in(before, &changes);
        situation.simplify(theory, &[before, after]).try_into().ok()
    }
}
