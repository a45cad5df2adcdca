//! Everything that one ground action does.

use batc_syntax::Diagnostic;

use super::choice::Direct;
use super::schedule::{Event, Factor, Joint};
use super::{factors, first_fault, guard, log_terms};
use crate::{Arena, Call, Expr, ExprMap, ShapeId, Step, Theory, Update};

/// An action as a program sees it: being possible is apart from its weight, and it has a cost.
#[derive(Clone, Debug)]
pub struct Transition {
    /// Its weights leave out the precondition, and its fault is 0 where that fails.
    pub step: Step,
    pub possible: Expr,
    pub cost: Expr,
    /// The draws of the arguments that were not observed.
    pub readings: Vec<Reading>,
}

#[derive(Clone, Copy, Debug)]
pub struct Reading {
    /// The argument's position in the action.
    pub position: usize,
    pub value: Expr,
}

/// A ground action as its clauses give it, without checks. An unobserved argument is still the
/// action's parameter; nature's choice is a draw.
#[derive(Clone, Debug)]
pub struct Consequences {
    pub updates: Vec<Update>,
    pub likelihood: Expr,
    pub possible: Expr,
}

impl Transition {
    /// The action as part of a history, which conditions on its having been possible.
    pub fn into_step(mut self, arena: &mut Arena) -> Step {
        let never = arena.real(f64::NEG_INFINITY);
        let condition = arena.select(self.possible, Expr::ZERO, never);
        self.step
            .log_weights
            .extend((condition != Expr::ZERO).then_some(condition));
        self.step
    }
}

impl Theory {
    /// The step for every action of this shape.
    pub fn step(&mut self, shape: ShapeId) -> Result<Step, Diagnostic> {
        let call = self.shape(shape).call.clone();
        Ok(self.transition(&call)?.into_step(&mut self.arena))
    }

    /// Lowers a call whose arguments are any expressions without free variables, or unobserved.
    pub fn transition(&mut self, call: &Call) -> Result<Transition, Diagnostic> {
        let (call, direct) = self.with_rules(call)?;
        let (drawn, weights) = self.draw_unobserved(&call, direct.likelihood)?;
        let site = self.action(call.action).likelihood_site;
        let log_weights = log_terms(&mut self.arena, &weights, site);
        let reading = |position| Reading {
            position,
            value: call.arguments[position],
        };
        let readings = self.unobserved(&call).into_iter().map(reading).collect();
        Ok(self.assemble(direct, log_weights, readings, &drawn))
    }

    /// What a call does and weighs, before any density has become a draw.
    pub fn consequences(&mut self, call: &Call) -> Result<Consequences, Diagnostic> {
        let (_, direct) = self.with_rules(call)?;
        let (targets, mut roots): (Vec<Expr>, Vec<Expr>) = direct.values.into_iter().unzip();
        roots.extend([direct.likelihood, direct.possible]);
        let roots = self.arena.strip_checks(&roots);
        let updates = targets
            .iter()
            .zip(&roots)
            .map(|(&target, &value)| Update { target, value });
        Ok(Consequences {
            updates: updates.filter(|it| it.target != it.value).collect(),
            likelihood: roots[targets.len()],
            possible: roots[targets.len() + 1],
        })
    }

    /// The ground call, and its direct and indirect effects.
    fn with_rules(&mut self, call: &Call) -> Result<(Call, Direct), Diagnostic> {
        let arguments = call.arguments.iter().map(|&it| self.ground(it));
        let call = Call {
            action: call.action,
            arguments: arguments.collect::<Result<_, _>>()?,
        };
        let mut direct = self.direct(&call)?;
        self.apply_rules(&mut direct)?;
        Ok((call, direct))
    }

    /// The draw of each unobserved argument, and the factors of the likelihood that are left.
    fn draw_unobserved(
        &mut self,
        call: &Call,
        likelihood: Expr,
    ) -> Result<(ExprMap<Expr>, Vec<Expr>), Diagnostic> {
        let unknowns: Vec<Expr> = self
            .unobserved(call)
            .into_iter()
            .map(|it| call.arguments[it])
            .collect();
        if let Some(&bare) = unknowns
            .iter()
            .find(|&&it| !self.arena.mentions(likelihood, it))
        {
            let (action, argument) = (self.action_name(call.action), self.spell(bare));
            let message = format!(
                "the argument `{argument}` of `{action}` is unobserved, but has no density"
            );
            let error =
                Diagnostic::new(message).hint("give it a value, or a density in `define-l-exprs`");
            return Err(self
                .action(call.action)
                .span
                .iter()
                .fold(error, Diagnostic::or_at));
        }
        let factors = factors(&self.arena, likelihood)
            .into_iter()
            .map(|weight| Factor { weight, site: None });
        let joint = Joint {
            unknowns,
            factors: factors.collect(),
            ..Joint::default()
        };
        let (mut drawn, mut weights) = (ExprMap::default(), Vec::new());
        for event in self.schedule(joint)? {
            match event {
                Event::Set(Update { target, value }) => {
                    let value = self.arena.substitute_in(value, &drawn);
                    drawn.insert(target, value);
                }
                Event::Weigh(factor) => weights.push(factor.weight),
            }
        }
        Ok((drawn, weights))
    }

    /// Puts the draws in place of the unobserved arguments, and gathers the checks.
    fn assemble(
        &mut self,
        direct: Direct,
        log_weights: Vec<Expr>,
        mut readings: Vec<Reading>,
        drawn: &ExprMap<Expr>,
    ) -> Transition {
        let arena = &mut self.arena;
        let mut separate = |roots: &[Expr]| {
            let roots = arena.substitute(roots, drawn);
            guard(arena, &roots)
        };
        let possible = separate(&[direct.possible]);
        let reading_values: Vec<Expr> = readings.iter().map(|it| it.value).collect();
        let values: Vec<Expr> = direct.values.values().copied().collect();
        let rest = separate(
            &[
                &reading_values[..],
                &log_weights,
                &values,
                &[direct.cost, direct.fault],
                &direct.checks,
            ]
            .concat(),
        );
        let mut results = rest.values.into_iter();
        for (reading, value) in readings.iter_mut().zip(results.by_ref()) {
            reading.value = value;
        }
        let log_weights = results.by_ref().take(log_weights.len()).collect();
        let updates = direct
            .values
            .keys()
            .zip(results.by_ref())
            .map(|(&target, value)| Update { target, value });
        let updates = updates.filter(|it| it.target != it.value).collect();
        let [cost, of_rules] = [(); 2].map(|()| results.next().unwrap_or(Expr::ZERO));
        let own_fault = first_fault(arena, [rest.fault, of_rules]);
        let fault_if_possible = arena.select(possible.values[0], own_fault, Expr::ZERO);
        let fault = first_fault(arena, [possible.fault, fault_if_possible]);
        Transition {
            step: Step {
                updates,
                log_weights,
                fault,
                forgotten: Vec::new(),
            },
            possible: possible.values[0],
            cost,
            readings,
        }
    }
}
