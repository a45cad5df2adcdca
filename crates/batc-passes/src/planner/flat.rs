//! Fluents with no initial value. A real one is flat until a likelihood gives it a density.

use std::collections::BTreeMap;

use batc_syntax::Diagnostic;
use batc_theory::{
    Arena, Contents, Expr, ExprMap, Op, Position, Sort, Start, Step, Theory, Update, log_terms,
    solve_factor,
};

use crate::fold::keeps_flat;

/// The state variables whose status is no longer what it was at the start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Unset(pub BTreeMap<Expr, Status>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Status {
    Set,
    Flat,
    /// It has no value, for want of this fluent's.
    Lacks(Expr),
}

impl Unset {
    /// The step over variables that have values. Flat fluents that it weighs are drawn.
    pub fn resolve(&mut self, theory: &mut Theory, step: &Step) -> Result<Step, Diagnostic> {
        let mut step = step.clone();
        while let Some(pinned) = self.pin_one(theory, &step)? {
            step = pinned;
        }
        self.require(theory, &[&step.log_weights[..], &[step.fault]].concat())?;
        let mut statuses = Vec::new();
        for update in &step.updates {
            statuses.push(self.status_after(theory, update)?);
        }
        for (update, status) in std::mem::take(&mut step.updates).into_iter().zip(statuses) {
            self.record(theory, update.target, status)?;
            step.updates
                .extend((status == Status::Set).then_some(update));
        }
        Ok(step)
    }

    /// Fails unless all that `roots` read has a value.
    pub fn require(&self, theory: &mut Theory, roots: &[Expr]) -> Result<(), Diagnostic> {
        match self.without_value(theory, roots)?.first() {
            None => Ok(()),
            Some(&variable) => Err(theory.unset_error(self.culprit(variable))),
        }
    }

    /// The flat fluents that `roots` read.
    pub fn flat_among(&self, theory: &mut Theory, roots: &[Expr]) -> Result<Vec<Expr>, Diagnostic> {
        let mut found = Vec::new();
        for variable in theory.arena.find(roots, Contents::STATE) {
            found.extend((self.status(theory, variable)? == Status::Flat).then_some(variable));
        }
        Ok(found)
    }

    fn culprit(&self, variable: Expr) -> Expr {
        match self.0.get(&variable) {
            Some(&Status::Lacks(fluent)) => fluent,
            _ => variable,
        }
    }

    fn status(&self, theory: &mut Theory, variable: Expr) -> Result<Status, Diagnostic> {
        self.0
            .get(&variable)
            .map_or_else(|| initial_status(theory, variable), |&status| Ok(status))
    }

    fn record(
        &mut self,
        theory: &mut Theory,
        variable: Expr,
        status: Status,
    ) -> Result<(), Diagnostic> {
        if status == initial_status(theory, variable)? {
            self.0.remove(&variable);
        } else {
            self.0.insert(variable, status);
        }
        Ok(())
    }

    fn without_value(&self, theory: &mut Theory, roots: &[Expr]) -> Result<Vec<Expr>, Diagnostic> {
        let mut found = Vec::new();
        for variable in theory.arena.find(roots, Contents::STATE) {
            found.extend((self.status(theory, variable)? != Status::Set).then_some(variable));
        }
        Ok(found)
    }

    fn status_after(&self, theory: &mut Theory, update: &Update) -> Result<Status, Diagnostic> {
        Ok(match self.without_value(theory, &[update.value])?[..] {
            [] => Status::Set,
            [only] if only == update.target && keeps_flat(&theory.arena, update.value, only) => {
                self.status(theory, only)?
            }
            [first, ..] => Status::Lacks(self.culprit(first)),
        })
    }

    /// The step with one density on a flat fluent turned into its draw, if there is one.
    fn pin_one(&mut self, theory: &mut Theory, step: &Step) -> Result<Option<Step>, Diagnostic> {
        for (index, &term) in step.log_weights.iter().enumerate() {
            let (Op::LogDensity(density), &[fluent]) = (
                theory.arena.op(term),
                &self.without_value(theory, &[term])?[..],
            ) else {
                continue;
            };
            let operands = theory.arena.copy_operands(term);
            let factor = theory.arena.make(Op::Density(density), &operands);
            let mut solve = |position| solve_factor(&mut theory.arena, factor, fluent, position);
            if let Some(solved) = solve(Position::Variable).or_else(|| solve(Position::Location))
                && self.status(theory, fluent)? == Status::Flat
            {
                self.record(theory, fluent, Status::Set)?;
                return Ok(Some(pinned(
                    &mut theory.arena,
                    step.clone(),
                    index,
                    fluent,
                    solved,
                )));
            }
        }
        Ok(None)
    }
}

fn pinned(
    arena: &mut Arena,
    mut step: Step,
    term: usize,
    fluent: Expr,
    solved: batc_theory::Solved,
) -> Step {
    step.log_weights.remove(term);
    // The evidence starts after the readings that pin a flat fluent down, so a constant goes.
    if arena.contains(solved.rest, Contents::STATE | Contents::NOISE) {
        step.log_weights
            .extend(log_terms(arena, &[solved.rest], None));
    }
    if !step.forgotten.contains(&fluent) && step.updates.iter().all(|it| it.target != fluent) {
        step.updates.push(Update {
            target: fluent,
            value: fluent,
        });
    }
    step.map(|roots| arena.substitute(roots, &ExprMap::from_iter([(fluent, solved.value)])))
}

fn initial_status(theory: &mut Theory, variable: Expr) -> Result<Status, Diagnostic> {
    if !matches!(theory.arena.op(variable), Op::Fluent(_))
        || theory.start(variable)? != Start::Unset
    {
        return Ok(Status::Set);
    }
    Ok(if theory.sort_of(variable) == Sort::Real {
        Status::Flat
    } else {
        Status::Lacks(variable)
    })
}
