//! An action's direct effects, with nature's choice as one more draw.

use batc_syntax::Diagnostic;
use indexmap::IndexMap;

use crate::{
    ActionId, Builder, Call, Contents, Density, Expr, ExprMap, ExprSet, Function, Op, Outcome,
    Theory,
};

/// How far the probabilities of the possible outcomes may be from summing to 1.
const SLACK: f64 = 1e-6;

/// What a ground action does, with its checks still in place.
#[derive(Clone)]
pub struct Direct {
    pub values: IndexMap<Expr, Expr>,
    pub possible: Expr,
    pub likelihood: Expr,
    pub cost: Expr,
    /// Evaluated only for their faults, where the action is possible.
    pub checks: Vec<Expr>,
    /// The code of a fault that no check stands for, or 0.
    pub fault: Expr,
}

/// An outcome that may be possible.
struct Branch {
    call: Call,
    possible: Expr,
    /// Zero where it is not possible.
    probability: Expr,
}

impl Theory {
    pub(super) fn direct(&mut self, call: &Call) -> Result<Direct, Diagnostic> {
        match self.action(call.action).outcome_of[..] {
            [owner] if self.action(call.action).is_outcome() => self.seen_outcome(call, owner),
            _ => self.chosen_outcome(call),
        }
    }

    fn ground_instance(&mut self, expr: Expr, call: &Call) -> Result<Expr, Diagnostic> {
        let instance = self.instantiate(expr, call);
        self.ground(instance)
    }

    /// What the action's own clauses say.
    fn own_clauses(&mut self, call: &Call) -> Result<Direct, Diagnostic> {
        let action = self.action(call.action);
        let (possible, likelihood, cost) = (action.possible, action.likelihood, action.cost);
        Ok(Direct {
            values: self.effects(call, &IndexMap::new())?,
            possible: self.ground_instance(possible, call)?,
            likelihood: self.ground_instance(likelihood, call)?,
            cost: self.ground_instance(cost, call)?,
            checks: Vec::new(),
            fault: Expr::ZERO,
        })
    }

    /// The next values of the state variables that `call` touches, laid over `defaults`.
    fn effects(
        &mut self,
        call: &Call,
        defaults: &IndexMap<Expr, Expr>,
    ) -> Result<IndexMap<Expr, Expr>, Diagnostic> {
        self.prepare_grounding()?;
        let action = self.action(call.action);
        let (effects, parameters) = (action.effects.clone(), action.bind(&call.arguments));
        let mut touched = ExprSet::default();
        for effect in &effects {
            if self.arena.substitute_in(effect.guard, &parameters) != Expr::FALSE {
                touched.extend(self.atoms_matching(&effect.pattern, &parameters));
            }
        }
        let mut values = defaults.clone();
        for atom in touched {
            let value = self.successor(atom, call, *defaults.get(&atom).unwrap_or(&atom));
            values.insert(atom, self.ground(value)?);
        }
        Ok(values)
    }

    /// The outcomes that apply to `call`, or `None` if it is deterministic.
    fn branches(&mut self, call: &Call) -> Result<Option<Vec<Branch>>, Diagnostic> {
        let mut branches = None;
        for Outcome {
            call: outcome,
            guard,
            probability,
        } in self.action(call.action).outcomes.clone()
        {
            let applies = self.ground_instance(guard, call)?;
            if applies == Expr::FALSE {
                continue;
            }
            let arguments = outcome
                .arguments
                .iter()
                .map(|&it| self.ground_instance(it, call));
            let outcome = Call {
                action: outcome.action,
                arguments: arguments.collect::<Result<_, _>>()?,
            };
            let possible = self.ground_instance(self.action(outcome.action).possible, &outcome)?;
            let possible = self.arena.all([applies, possible]);
            let probability = self.ground_instance(probability, call)?;
            let probability = self.arena.select(possible, probability, Expr::ZERO);
            let branch = (possible != Expr::FALSE).then_some(Branch {
                call: outcome,
                possible,
                probability,
            });
            branches.get_or_insert_with(Vec::new).extend(branch);
        }
        Ok(branches)
    }

    fn chosen_outcome(&mut self, call: &Call) -> Result<Direct, Diagnostic> {
        let mut direct = self.own_clauses(call)?;
        let Some(branches) = self.branches(call)? else {
            return Ok(direct);
        };
        let any_possible = self.arena.any(branches.iter().map(|it| it.possible));
        direct.possible = self.arena.all([direct.possible, any_possible]);
        direct
            .checks
            .extend(self.check_probabilities(call.action, &branches));
        let chosen = self.draw_index(&branches);
        let (own_values, mut likelihood) = (direct.values.clone(), None);
        for (index, branch) in branches.iter().enumerate().rev() {
            let number = self.arena.real(index as f64);
            let is_last = index + 1 == branches.len();
            let is_chosen = if is_last {
                Expr::TRUE
            } else {
                self.arena.call(Function::Equal, &[chosen, number])
            };
            let values = self.effects(&branch.call, &own_values)?;
            let atoms: ExprSet = direct.values.keys().chain(values.keys()).copied().collect();
            for atom in atoms {
                let value_in = |values: &IndexMap<Expr, Expr>| *values.get(&atom).unwrap_or(&atom);
                let value =
                    self.arena
                        .select(is_chosen, value_in(&values), value_in(&direct.values));
                direct.values.insert(atom, value);
            }
            let own =
                self.ground_instance(self.action(branch.call.action).likelihood, &branch.call)?;
            likelihood = Some(self.arena.select(is_chosen, own, likelihood.unwrap_or(own)));
        }
        direct.likelihood = self
            .arena
            .product([direct.likelihood].into_iter().chain(likelihood));
        Ok(direct)
    }

    /// The position of the branch that nature takes.
    fn draw_index(&mut self, branches: &[Branch]) -> Expr {
        if branches.len() < 2 {
            return Expr::ZERO;
        }
        let mut operands = vec![self.arena.fresh_noise(&[])];
        for (index, branch) in branches.iter().enumerate() {
            operands.extend([self.arena.real(index as f64), branch.probability]);
        }
        self.arena.make(Op::Draw(Density::Discrete), &operands)
    }

    fn check_probabilities(&mut self, action: ActionId, branches: &[Branch]) -> Option<Expr> {
        let site = self.action(action).choice_site?;
        let builder = Builder::new(&mut self.arena);
        let (mut total, mut valid) = (builder.real(0.0), builder.term(Expr::TRUE));
        for branch in branches {
            let probability = builder.term(branch.probability);
            (total, valid) = (total + probability, valid & probability.at_least(0.0));
        }
        let verdict = (valid & (total - 1.0).abs().at_most(SLACK))
            .select(0.0, f64::NAN)
            .expr;
        Some(self.arena.make(Op::Checked(site), &[verdict]))
    }

    /// An outcome that was seen: its action, weighed by the chance of that outcome.
    fn seen_outcome(&mut self, seen: &Call, owner: ActionId) -> Result<Direct, Diagnostic> {
        let call = self.owning_call(seen, owner);
        let mut direct = self.own_clauses(&call)?;
        let branches = self.branches(&call)?.unwrap_or_default();
        let (mut chance, mut possible) = (Expr::ZERO, Expr::FALSE);
        for branch in branches.iter().filter(|it| it.call.action == seen.action) {
            let pairs = branch.call.arguments.iter().zip(&seen.arguments);
            let tests: Vec<Expr> = pairs
                .map(|(&a, &b)| self.arena.call(Function::Equal, &[a, b]))
                .collect();
            let matches = self.arena.all(tests);
            let builder = Builder::new(&mut self.arena);
            let matches = builder.term(matches);
            chance =
                (builder.term(chance) + matches.select(builder.term(branch.probability), 0.0)).expr;
            possible = (builder.term(possible) | matches & builder.term(branch.possible)).expr;
        }
        let likelihood = self.ground_instance(self.action(seen.action).likelihood, seen)?;
        direct.values = self.effects(seen, &direct.values)?;
        direct.possible = self.arena.all([direct.possible, possible]);
        direct.likelihood = self.arena.product([direct.likelihood, chance, likelihood]);
        let unknown = self.open_call(owner).arguments;
        let is_known = |it: Expr| {
            !self
                .arena
                .find(&[it], Contents::VARIABLE)
                .iter()
                .any(|it| unknown.contains(it))
        };
        if ![direct.possible, direct.likelihood]
            .into_iter()
            .chain(direct.values.values().copied())
            .all(is_known)
        {
            let (outcome, action) = (self.action_name(seen.action), self.action_name(owner));
            return Err(Diagnostic::new(format!(
                "the outcome `{outcome}` does not give the arguments of `{action}`"
            )));
        }
        let check = self.check_probabilities(owner, &branches);
        direct
            .checks
            .extend(check.filter(|&it| !self.arena.contains(it, Contents::VARIABLE)));
        Ok(direct)
    }

    /// The call of `owner` that has `seen` as an outcome, as far as the outcome's arguments tell.
    fn owning_call(&self, seen: &Call, owner: ActionId) -> Call {
        let mut told = ExprMap::<Expr>::default();
        for outcome in self
            .action(owner)
            .outcomes
            .iter()
            .filter(|it| it.call.action == seen.action)
        {
            told.extend(
                outcome
                    .call
                    .arguments
                    .iter()
                    .copied()
                    .zip(seen.arguments.iter().copied()),
            );
        }
        let mut call = self.open_call(owner);
        for argument in &mut call.arguments {
            *argument = *told.get(argument).unwrap_or(argument);
        }
        call
    }
}
