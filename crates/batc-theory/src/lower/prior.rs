//! The initial belief, as steps from an empty state.

use batc_syntax::Diagnostic;

use super::schedule::{Event, Factor, Joint};
use super::{factors, guard, log_terms};
use crate::{Contents, Expr, ExprMap, ExprSet, Op, Pattern, Sort, Step, Theory, Update};

/// What a state variable is before any step has set it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Start {
    /// This constant.
    Known(Expr),
    /// The [prior's steps](Theory::prior) set it.
    Prior,
    /// It has no value. A real one is flat, and a likelihood may yet give it a density.
    Unset,
}

/// The events since the last weight.
#[derive(Default)]
struct Pending {
    values: ExprMap<Expr>,
    targets: Vec<Expr>,
    weights: Vec<Factor>,
}

impl Theory {
    /// How many priors `one-of` allows. They are numbered from 0.
    pub fn prior_count(&self) -> usize {
        let counts = self
            .initial
            .densities
            .iter()
            .map(|it| it.alternatives.len());
        counts.fold(1, usize::saturating_mul)
    }

    /// Refuses more priors than a command can go through.
    pub fn check_prior_count(&self) -> Result<(), Diagnostic> {
        const MOST_PRIORS: usize = 4096;
        if self.prior_count() > MOST_PRIORS {
            let message = format!("the uses of `one-of` allow more than {MOST_PRIORS} priors");
            return Err(Diagnostic::new(message));
        }
        Ok(())
    }

    /// One of the priors as steps in dependency order, each weight as early as possible. They
    /// read only what earlier ones have set, and are not normalised.
    pub fn prior(&mut self, number: usize) -> Result<Vec<Step>, Diagnostic> {
        let joint = self.joint_prior(number)?;
        let (mut steps, mut pending) = (Vec::new(), Pending::default());
        let written = joint.factors.clone();
        let events = self.schedule(joint)?;
        self.check_proper(&written, &events)?;
        for event in events {
            match event {
                Event::Weigh(factor) => pending.weights.push(factor),
                Event::Set(Update { target, value }) => {
                    if !pending.weights.is_empty() {
                        steps.push(self.prior_step(std::mem::take(&mut pending)));
                    }
                    let value = self.arena.substitute_in(value, &pending.values);
                    pending.values.insert(target, value);
                    pending.targets.push(target);
                }
            }
        }
        steps.push(self.prior_step(pending));
        steps.retain(|step| *step != Step::default());
        Ok(steps)
    }

    /// The ground density of each `define-ini-p-expr`, under one choice for each `one-of`.
    pub fn prior_densities(&mut self, mut number: usize) -> Result<Vec<Expr>, Diagnostic> {
        let mut chosen = Vec::new();
        for density in self.initial.densities.clone() {
            let count = density.alternatives.len();
            chosen.push(self.ground(density.alternatives[number % count])?);
            number /= count;
        }
        Ok(chosen)
    }

    pub fn start(&mut self, atom: Expr) -> Result<Start, Diagnostic> {
        if let Some(value) = self.initial_value(atom)? {
            let is_known = self.arena.constant(value).is_some();
            return Ok(if is_known {
                Start::Known(value)
            } else {
                Start::Prior
            });
        }
        Ok(match self.sort_of(atom) {
            _ if self.is_weighed(atom)? => Start::Prior,
            Sort::Truth => Start::Known(Expr::FALSE),
            _ => Start::Unset,
        })
    }

    /// The ground value that `define-init` gives to a state variable.
    pub fn initial_value(&mut self, atom: Expr) -> Result<Option<Expr>, Diagnostic> {
        self.written_initial_value(atom)
            .map(|value| self.ground(value))
            .transpose()
    }

    /// The error for needing a state variable that has no value.
    pub fn unset_error(&self, atom: Expr) -> Diagnostic {
        let name = self.spell(atom);
        self.at_declaration(
            atom,
            format!("`{name}` is needed, but has no initial value"),
        )
        .hint(format!(
            "give it one with (define-init {name} ...), or a density in `define-ini-p-expr`"
        ))
    }

    pub(super) fn at_declaration(&self, atom: Expr, message: String) -> Diagnostic {
        match self.arena.op(atom) {
            Op::Fluent(fluent) => Diagnostic::at(&self.vocabulary.fluent(fluent).span, message),
            _ => Diagnostic::new(message),
        }
    }

    /// The value that `define-init` gives to a state variable, before any grounding.
    pub fn written_initial_value(&mut self, atom: Expr) -> Option<Expr> {
        if let Some(&value) = self.initial.particular.get(&atom) {
            return Some(value);
        }
        let Op::Fluent(fluent) = self.arena.op(atom) else {
            return None;
        };
        let clauses = self.initial.general.get(&fluent)?;
        if let [first, ..] = &clauses[..]
            && first.guard == Expr::TRUE
            && first.pattern.free == first.pattern.arguments
            && !self.arena.contains(first.value, Contents::VARIABLE)
        {
            return Some(first.value);
        }
        let clauses = clauses.clone();
        self.first_matching(atom, &clauses, &ExprMap::default(), None)
    }

    /// Whether some `define-ini-p-expr` mentions the state variable.
    fn is_weighed(&mut self, atom: Expr) -> Result<bool, Diagnostic> {
        if self.grounding.weighed.is_none() {
            let written: Vec<Expr> = self
                .initial
                .densities
                .iter()
                .flat_map(|it| it.alternatives.clone())
                .collect();
            let ground = written
                .into_iter()
                .map(|it| self.ground(it))
                .collect::<Result<Vec<_>, _>>()?;
            self.grounding.weighed = Some(
                self.arena
                    .find(&ground, Contents::STATE)
                    .into_iter()
                    .collect(),
            );
        }
        Ok(self
            .grounding
            .weighed
            .as_ref()
            .is_some_and(|weighed| weighed.contains(&atom)))
    }

    fn joint_prior(&mut self, number: usize) -> Result<Joint, Diagnostic> {
        let mut joint = Joint::default();
        for target in self.atoms_with_formulas()? {
            if let (Start::Prior, Some(value)) = (self.start(target)?, self.initial_value(target)?)
            {
                joint.assignments.push(Update {
                    target,
                    value: self.with_known_values(value)?,
                });
            }
        }
        let mut unknowns = ExprSet::default();
        for (index, density) in self.prior_densities(number)?.into_iter().enumerate() {
            let (density, site) = (
                self.with_known_values(density)?,
                Some(self.initial.densities[index].site),
            );
            joint.factors.extend(
                factors(&self.arena, density)
                    .into_iter()
                    .map(|weight| Factor { weight, site }),
            );
            let mentioned = self.arena.find(&[density], Contents::STATE).into_iter();
            unknowns.extend(mentioned.filter(|&it| self.written_initial_value(it).is_none()));
        }
        joint.unknowns = unknowns.into_iter().collect();
        Ok(joint)
    }

    /// The state variables whose `define-init` may be more than a constant.
    fn atoms_with_formulas(&mut self) -> Result<ExprSet, Diagnostic> {
        self.prepare_grounding()?;
        let is_formula = |theory: &Self, value: Expr| theory.arena.constant(value).is_none();
        let particular = self
            .initial
            .order
            .iter()
            .filter(|it| is_formula(self, self.initial.particular[it]));
        let mut atoms: ExprSet = particular.copied().collect();
        for fluent in self.fluent_ids() {
            for clause in self
                .initial
                .general
                .get(&fluent)
                .cloned()
                .unwrap_or_default()
            {
                if is_formula(self, clause.value) {
                    self.check_room_for(&clause.pattern, atoms.len())?;
                    atoms.extend(self.atoms_matching(&clause.pattern, &ExprMap::default()));
                }
            }
        }
        Ok(atoms)
    }

    /// Each such atom is lowered by itself, so they have a lower limit than those that are constant.
    fn check_room_for(&self, pattern: &Pattern, earlier: usize) -> Result<(), Diagnostic> {
        const MOST_FORMULAS: f64 = 2e6;
        let fluent = self.vocabulary.fluent(pattern.fluent);
        let places = pattern.arguments.iter().zip(&fluent.arguments);
        let free = places.filter(|it| pattern.free.contains(it.0));
        let matches: f64 = free
            .map(|it| self.vocabulary.members(*it.1).len() as f64)
            .product();
        let total = earlier as f64 + matches;
        if total > MOST_FORMULAS {
            let name = self.vocabulary.fluent_name(pattern.fluent);
            let message = format!(
                "with `{name}` the theory draws or computes {total:e} initial values; the limit is 2 million"
            );
            return Err(Diagnostic::at(&fluent.span, message)
                .hint("use fewer objects, or start them at a constant"));
        }
        Ok(())
    }

    fn with_known_values(&mut self, expr: Expr) -> Result<Expr, Diagnostic> {
        let mut known = ExprMap::default();
        for atom in self.arena.find(&[expr], Contents::STATE) {
            match self.start(atom)? {
                Start::Known(value) => known.extend([(atom, value)]),
                Start::Prior => {}
                Start::Unset => return Err(self.unset_error(atom)),
            }
        }
        Ok(self.arena.substitute_in(expr, &known))
    }

    fn prior_step(&mut self, pending: Pending) -> Step {
        let arena = &mut self.arena;
        let mut log_weights = Vec::new();
        for run in pending.weights.chunk_by(|a, b| a.site == b.site) {
            let weights: Vec<Expr> = run.iter().map(|it| it.weight).collect();
            log_weights.extend(log_terms(arena, &weights, run[0].site));
        }
        let roots = arena.substitute(
            &[&pending.targets[..], &log_weights].concat(),
            &pending.values,
        );
        let checked = guard(arena, &roots);
        let (values, log_weights) = checked.values.split_at(pending.targets.len());
        let updates = pending
            .targets
            .iter()
            .zip(values)
            .map(|(&target, &value)| Update { target, value });
        Step {
            updates: updates.collect(),
            log_weights: log_weights.to_vec(),
            fault: checked.fault,
            forgotten: Vec::new(),
        }
    }
}
