//! The deterministic ways in which an action can turn out.

use batc_theory::{ActionId, Arena, Call, Expr, Theory};

use super::Solved;
use super::draws::{Picks, chances, finite_draws};
use super::logic::Budget;

/// An action over its own parameters, with nature's choice and every draw settled.
#[derive(Clone, Debug)]
pub struct Change {
    action: Call,
    outcome: Option<Call>,
    picks: Picks,
}

/// A change, and when and how often it happens.
#[derive(Clone, Debug)]
pub struct Branch {
    pub change: Change,
    pub possible: Expr,
    pub probability: Expr,
}

impl Change {
    /// What must hold before the change for `test` to hold after it.
    pub fn regress(&self, theory: &mut Theory, test: Expr) -> Expr {
        let before = theory.regress_through_together(&[test], &self.calls())[0];
        self.picks.settle(&mut theory.arena, before)
    }

    fn calls(&self) -> Vec<&Call> {
        [&self.action].into_iter().chain(&self.outcome).collect()
    }

    /// The finite draws that its effects make once, rather than once for each object.
    fn draws(&self, theory: &mut Theory) -> Vec<Expr> {
        let mut values = Vec::new();
        for call in self.calls() {
            for effect in theory.action(call.action).effects.clone() {
                values.push(theory.instantiate(effect.value, call));
            }
        }
        let arena = &theory.arena;
        let mut draws = finite_draws(arena, &values);
        draws.retain(|&it| arena.operands(arena.operands(it)[0]).is_empty());
        draws
    }
}

/// Every way in which the action can turn out. The expressions have no checks.
pub fn branches(theory: &mut Theory, action: ActionId) -> Solved<Vec<Branch>> {
    let mut all = Vec::new();
    for choice in natures_choices(theory, action) {
        let draws = choice.change.draws(theory);
        let mut ways = vec![choice];
        for draw in draws {
            let arena = &mut theory.arena;
            ways = ways
                .iter()
                .flat_map(|it| drawing(arena, it, draw))
                .collect();
            Budget::allow_cases(ways.len())?;
        }
        all.extend(ways);
    }
    for branch in &mut all {
        branch.possible = branch
            .change
            .picks
            .settle(&mut theory.arena, branch.possible);
        branch.probability = branch
            .change
            .picks
            .settle(&mut theory.arena, branch.probability);
    }
    Ok(all)
}

/// Where no `define-choice` applies, the action is deterministic.
fn natures_choices(theory: &mut Theory, action: ActionId) -> Vec<Branch> {
    let outcomes = theory.action(action).outcomes.clone();
    let change = |theory: &Theory, outcome| Change {
        action: theory.open_call(action),
        outcome,
        picks: Picks::default(),
    };
    let has_choice = theory.arena.any(outcomes.iter().map(|it| it.guard));
    let mut branches = vec![Branch {
        change: change(theory, None),
        possible: theory.arena.not(has_choice),
        probability: Expr::ONE,
    }];
    for outcome in outcomes {
        let own = theory.action(outcome.call.action).possible;
        let own = theory.instantiate(own, &outcome.call);
        branches.push(Branch {
            possible: theory.arena.all([outcome.guard, own]),
            probability: outcome.probability,
            change: change(theory, Some(outcome.call)),
        });
    }
    branches.retain(|it| it.possible != Expr::FALSE);
    branches
}

/// The branch, once for each value of `draw`.
fn drawing(arena: &mut Arena, branch: &Branch, draw: Expr) -> Vec<Branch> {
    let chances = chances(arena, draw);
    let with_pick = |(pick, &chance): (usize, &Expr)| {
        let mut branch = branch.clone();
        branch.change.picks.insert(arena, draw, pick);
        branch.probability = arena.product([branch.probability, chance]);
        branch
    };
    chances.iter().enumerate().map(with_pick).collect()
}
