//! The worlds that `define-init` allows, one after another.

use batc_infer::Error;
use batc_syntax::Diagnostic;
use batc_theory::{Contents, Expr, ExprMap, ExprSet, FluentId, Op, Sort, Theory, with_stack};

use super::draws::{Picks, chances, finite_draws, is_distribution};
use super::logic::{Budget, Element, Model, Predicate};
use super::{Solved, refusal};

/// How many atoms of one fluent a `define-init` with variables may set.
const MOST_ATOMS: f64 = 1e7;
const MOST_DRAWS: usize = 16;
const WORK_AN_ATOM: usize = 4;

/// One initial world, as far as it has been read.
pub struct Start<'t> {
    pub theory: &'t mut Theory,
    /// The values of the atoms that have formulas; `None` while one is being worked out.
    values: ExprMap<Option<Expr>>,
    /// The draws that were needed, in the order that they were met.
    trail: Vec<Toss>,
    picks: Picks,
}

struct Toss {
    draw: Expr,
    chances: Vec<f64>,
    pick: usize,
}

impl<'t> Start<'t> {
    pub fn new(theory: &'t mut Theory) -> Self {
        Self {
            theory,
            values: ExprMap::default(),
            trail: Vec::new(),
            picks: Picks::default(),
        }
    }

    pub fn probability(&self) -> f64 {
        self.trail.iter().map(|it| it.chances[it.pick]).product()
    }

    /// Gives the last draw that has another value that value, and forgets the draws after it.
    pub fn move_to_next_world(&mut self) -> bool {
        while let Some(toss) = self.trail.pop() {
            let mut later = toss.pick + 1..toss.chances.len();
            if let Some(pick) = later.find(|&it| toss.chances[it] > 0.0) {
                self.trail.push(Toss { pick, ..toss });
                break;
            }
        }
        self.values.clear();
        self.picks = Picks::default();
        for toss in &self.trail {
            self.picks.insert(&self.theory.arena, toss.draw, toss.pick);
        }
        !self.trail.is_empty()
    }

    pub fn add_facts(
        &mut self,
        fluent: FluentId,
        model: &mut Model,
        budget: &mut Budget,
    ) -> Solved<()> {
        let is_truth = self.theory.vocabulary.fluent(fluent).sort == Sort::Truth;
        self.check_unweighed(fluent)?;
        for atom in self.atoms_to_read(fluent)? {
            budget.spend(WORK_AN_ATOM)?;
            let value = self.value(atom)?;
            let arena = &self.theory.arena;
            let element = |&it: &Expr| arena.constant(it).map(|number| number as Element);
            let mut row: Vec<Element> = arena.operands(atom).iter().filter_map(element).collect();
            if !is_truth {
                row.extend(element(&value));
                model.insert(Predicate::Gives(fluent), &row);
            } else if value == Expr::TRUE {
                model.insert(Predicate::Holds(fluent), &row);
            }
        }
        Ok(())
    }

    /// All the atoms of a symbol fluent, and those of a truth-valued one that may be true.
    fn atoms_to_read(&mut self, fluent: FluentId) -> Solved<ExprSet> {
        let theory = &mut *self.theory;
        let declared = theory.vocabulary.fluent(fluent).clone();
        let written = theory.initial.order.iter().copied();
        let mut atoms: ExprSet = written
            .filter(|&it| theory.arena.op(it) == Op::Fluent(fluent))
            .collect();
        let clauses = theory.initial.general.get(&fluent).cloned();
        let clauses = clauses
            .into_iter()
            .flatten()
            .filter(|it| it.value != Expr::FALSE);
        let mut patterns: Vec<Vec<Expr>> = clauses.map(|it| it.pattern.arguments).collect();
        if declared.sort == Sort::Symbol {
            patterns = vec![vec![Expr::NAN; declared.arguments.len()]];
        }
        for pattern in patterns {
            let choices: Vec<Vec<Expr>> = (pattern.iter().zip(&declared.arguments))
                .map(|(&argument, &range)| match theory.arena.op(argument) {
                    Op::Symbol(_) => vec![argument],
                    _ => theory.objects(range),
                })
                .collect();
            if choices.iter().map(|it| it.len() as f64).product::<f64>() > MOST_ATOMS {
                let name = theory.vocabulary.fluent_name(fluent);
                let message = format!("`{name}` has over 10 million initial values to work out");
                let error = Diagnostic::at(&declared.span, message)
                    .hint("list the atoms that are true, one by one");
                return Err(error.into());
            }
            atoms.extend(theory.atoms_among(fluent, &choices));
        }
        Ok(atoms)
    }

    /// The constant that `atom` is at first.
    fn value(&mut self, atom: Expr) -> Solved<Expr> {
        let value = match self.theory.written_initial_value(atom) {
            Some(value) => value,
            None if self.theory.sort_of(atom) == Sort::Truth => Expr::FALSE,
            None => return Err(self.theory.unset_error(atom).into()),
        };
        if self.is_definite(value) {
            return Ok(value);
        }
        match self.values.get(&atom) {
            Some(&Some(known)) => return Ok(known),
            Some(None) => return Err(self.uncertain(atom)),
            None => self.values.insert(atom, None),
        };
        let value = with_stack(|| self.evaluate(value))?;
        self.values.insert(atom, Some(value));
        match self.is_definite(value) {
            true => Ok(value),
            false => Err(self.uncertain(atom)),
        }
    }

    fn evaluate(&mut self, formula: Expr) -> Solved<Expr> {
        let formula = self.theory.ground(formula)?;
        let mut known = ExprMap::default();
        for atom in self.theory.arena.find(&[formula], Contents::STATE) {
            if let Op::Fluent(fluent) = self.theory.arena.op(atom) {
                self.check_unweighed(fluent)?;
            }
            known.insert(atom, self.value(atom)?);
        }
        let mut formula = self.theory.arena.substitute_in(formula, &known);
        loop {
            formula = self.picks.settle(&mut self.theory.arena, formula);
            match finite_draws(&self.theory.arena, &[formula]).first() {
                Some(&draw) if self.toss(draw) => {}
                _ => return Ok(formula),
            }
        }
    }

    /// Picks the draw's first value, unless it is one draw too many or is not a distribution.
    fn toss(&mut self, draw: Expr) -> bool {
        let arena = &mut self.theory.arena;
        let chances = chances(arena, draw).into_iter();
        let chances: Vec<f64> = chances
            .map(|it| arena.constant(it).unwrap_or(f64::NAN))
            .collect();
        if !is_distribution(&chances) || self.trail.len() == MOST_DRAWS {
            return false;
        }
        let pick = chances.iter().position(|&it| it > 0.0).unwrap_or(0);
        self.picks.insert(arena, draw, pick);
        self.trail.push(Toss {
            draw,
            chances,
            pick,
        });
        true
    }

    fn is_definite(&self, value: Expr) -> bool {
        self.theory
            .arena
            .constant(value)
            .is_some_and(|it| !it.is_nan())
    }

    fn check_unweighed(&self, fluent: FluentId) -> Solved<()> {
        let densities = self.theory.initial.densities.iter();
        let densities: Vec<Expr> = densities.flat_map(|it| it.alternatives.clone()).collect();
        let mut atoms = self
            .theory
            .arena
            .find(&densities, Contents::STATE)
            .into_iter();
        match atoms.find(|&it| self.theory.arena.op(it) == Op::Fluent(fluent)) {
            Some(atom) => Err(self.uncertain(atom)),
            None => Ok(()),
        }
    }

    fn uncertain(&self, atom: Expr) -> Error {
        let place = match self.theory.arena.op(atom) {
            Op::Fluent(fluent) => Some(&self.theory.vocabulary.fluent(fluent).span),
            _ => None,
        };
        let name = self.theory.spell(atom);
        let reason = format!(
            "its cases apply to an initial state that `define-init` settles with at most \
             {MOST_DRAWS} finite draws, and that leaves `{name}` open"
        );
        refusal::because(&reason, place)
    }
}
