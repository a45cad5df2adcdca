//! The values of fluents that are certain now, but that chance may later make finite.
//!
//! A walk's cases merge only if its positions are constants, so its start must be one too.

use std::collections::{BTreeMap, BTreeSet};

use batc_theory::{
    Contents, Density, Expr, ExprMap, ExprSet, FluentId, Function, Op, Sort, Start, Step, Theory,
};

use super::affine::specialise;

/// For each such state variable that has been set: its value, unless that waits for run time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constants(pub(super) BTreeMap<Expr, Option<Expr>>);

/// The numbers and symbols that a finite draw or nature's choice can reach.
pub fn chancy_fluents(theory: &Theory) -> BTreeSet<FluentId> {
    let arena = &theory.arena;
    let is_choice = |it| matches!(arena.op(it), Op::Draw(density) | Op::Density(density) if density.measure().is_summed());
    let has_choice = |expr| arena.children_first(&[expr]).into_iter().any(is_choice);
    let mut chancy = BTreeSet::new();
    let mut effects = Vec::new();
    for action in theory.actions.values() {
        let hides =
            action.parameters.iter().any(|it| it.is_hidden) && has_choice(action.likelihood);
        for effect in &action.effects {
            let is_chancy = hides || !action.outcome_of.is_empty() || has_choice(effect.value);
            chancy.extend(is_chancy.then_some(effect.pattern.fluent));
            effects.push((
                effect.pattern.fluent,
                arena.find(&[effect.value], Contents::STATE),
            ));
        }
    }
    let initial = &theory.initial;
    let particular = initial.particular.iter().filter(|it| has_choice(*it.1));
    chancy.extend(particular.filter_map(|it| fluent_of(theory, *it.0)));
    let general = initial
        .general
        .values()
        .flatten()
        .filter(|it| has_choice(it.value));
    chancy.extend(general.map(|it| it.pattern.fluent));
    for density in &initial.densities {
        let factors = arena
            .children_first(&density.alternatives)
            .into_iter()
            .filter(|&it| is_choice(it));
        chancy.extend(factors.filter_map(|it| fluent_of(theory, arena.operands(it)[0])));
    }
    loop {
        let count = chancy.len();
        for (fluent, read) in &effects {
            if read
                .iter()
                .filter_map(|&it| fluent_of(theory, it))
                .any(|it| chancy.contains(&it))
            {
                chancy.insert(*fluent);
            }
        }
        if chancy.len() == count {
            chancy.retain(|&it| theory.vocabulary.fluent(it).sort != Sort::Truth);
            return chancy;
        }
    }
}

/// The positions of the tape's numbers that go into the values of `chancy` fluents, as against
/// their tests and probabilities. A grid's cases merge only if such strides are constants.
pub fn strides(theory: &Theory, chancy: &BTreeSet<FluentId>, step: &Step) -> BTreeSet<u32> {
    let is_chancy = |variable| fluent_of(theory, variable).is_some_and(|it| chancy.contains(&it));
    let updates = step.updates.iter().filter(|it| is_chancy(it.target));
    let mut pending: Vec<Expr> = updates.map(|it| it.value).collect();
    let (mut positions, mut seen) = (BTreeSet::new(), ExprSet::default());
    while let Some(node) = pending.pop() {
        match theory.arena.view(node) {
            _ if !seen.insert(node) => {}
            (Op::Argument(position), _) => positions.extend([position]),
            (Op::Draw(Density::Discrete), pairs) => pending.extend(pairs.iter().skip(1).step_by(2)),
            (Op::Draw(Density::Binomial), &[_, trials, _]) => pending.push(trials),
            (Op::Draw(_), _) => {}
            (Op::Call(Function::If), &[_, yes, no]) => pending.extend([yes, no]),
            (_, operands) => pending.extend(operands),
        }
    }
    positions
}

fn fluent_of(theory: &Theory, variable: Expr) -> Option<FluentId> {
    match theory.arena.op(variable) {
        Op::Fluent(fluent) => Some(fluent),
        _ => None,
    }
}

impl Constants {
    /// The constants among the state variables that `roots` read.
    pub fn read_by(
        &self,
        theory: &mut Theory,
        chancy: &BTreeSet<FluentId>,
        roots: &[Expr],
    ) -> ExprMap<Expr> {
        let mut values = ExprMap::default();
        for variable in theory.arena.find(roots, Contents::STATE) {
            if fluent_of(theory, variable).is_some_and(|it| chancy.contains(&it)) {
                let value = self
                    .0
                    .get(&variable)
                    .copied()
                    .unwrap_or_else(|| initial(theory, variable));
                values.extend(value.map(|value| (variable, value)));
            }
        }
        values
    }

    /// Notes what `step` sets. Unless it `may_learn`, the values are only ever lost.
    pub fn follow(
        &mut self,
        theory: &mut Theory,
        chancy: &BTreeSet<FluentId>,
        step: &Step,
        may_learn: bool,
    ) {
        let is_chancy =
            |variable| fluent_of(theory, variable).is_some_and(|it| chancy.contains(&it));
        let updates = step.updates.iter().filter(|it| is_chancy(it.target));
        let (targets, values): (Vec<Expr>, Vec<Expr>) =
            updates.map(|it| (it.target, it.value)).unzip();
        let known = self.read_by(theory, chancy, &values);
        for (target, value) in
            targets
                .into_iter()
                .zip(specialise(&mut theory.arena, &values, &known))
        {
            let value = (may_learn && theory.arena.constant(value).is_some()).then_some(value);
            self.record(theory, target, value);
        }
    }

    /// Notes that `variables` have no single value.
    pub fn lose(&mut self, theory: &mut Theory, chancy: &BTreeSet<FluentId>, variables: Vec<Expr>) {
        for variable in variables {
            if fluent_of(theory, variable).is_some_and(|it| chancy.contains(&it)) {
                self.record(theory, variable, None);
            }
        }
    }

    fn record(&mut self, theory: &mut Theory, variable: Expr, value: Option<Expr>) {
        if value == initial(theory, variable) {
            self.0.remove(&variable);
        } else {
            self.0.insert(variable, value);
        }
    }
}

pub fn initial(theory: &mut Theory, variable: Expr) -> Option<Expr> {
    match theory.start(variable) {
        Ok(Start::Known(value)) => Some(value),
        _ => None,
    }
}
