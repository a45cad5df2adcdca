//! Infers the sorts of fluents and parameters from their uses, and checks every use.

use batc_syntax::{Diagnostic, Form, Span};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Checked, Checker};
use crate::vocabulary::{fixed_sort, value_sources};
use crate::{Expr, Op, Real, Sort, SymbolId};

/// The sorts found so far, of [`Op::Fluent`]s and [`Op::Variable`]s.
#[derive(Clone, Debug, Default)]
pub struct Sorts(FxHashMap<Op, Sort>);

/// The kinds of node that an expression's value comes from.
pub type Sources = SmallVec<[Op; 2]>;

pub struct Constraint {
    subject: Sources,
    demand: Demand,
    span: Span,
}

enum Demand {
    /// A truth value passes for a number.
    Is(Sort),
    /// Under `BINARY`: a truth value unless something makes it a number.
    PrefersTruth,
    /// Both are symbols, or neither is.
    ComparesWith(Sources),
    /// The subject is given to this fluent or parameter.
    IsStoredIn(Op),
}

/// Evidence for a sort, from the strongest to the weakest.
#[derive(Clone, Copy, PartialEq)]
enum Evidence {
    UsedAsTestOrObject,
    MeetsTestOrSymbol,
    UnderBinary,
    UsedAsNumber,
}

impl crate::Theory {
    /// A variable unlike any other, whose uses are checked against `sort`.
    pub fn variable_of_sort(&mut self, name: &str, sort: Sort) -> Expr {
        let id = self.vocabulary.add_variable(name, None);
        self.vocabulary.variables[id.index()].sort = Some(sort);
        self.sorts.0.insert(Op::Variable(id), sort);
        self.arena.leaf(Op::Variable(id))
    }
}

impl Checker<'_> {
    pub(super) fn require(&mut self, expr: Expr, sort: Sort, form: &Form) {
        self.constrain(expr, Demand::Is(sort), form);
    }

    pub(super) fn prefer_truth(&mut self, expr: Expr, form: &Form) {
        self.constrain(expr, Demand::PrefersTruth, form);
    }

    /// `form` is that of `second`.
    pub(super) fn compare(&mut self, first: Expr, second: Expr, form: &Form) {
        let other = self.sources(first);
        self.constrain(second, Demand::ComparesWith(other), form);
    }

    pub(super) fn store(&mut self, value: Expr, target: Op, form: &Form) {
        self.constrain(value, Demand::IsStoredIn(target), form);
    }

    fn constrain(&mut self, expr: Expr, demand: Demand, form: &Form) {
        let subject = self.sources(expr);
        // Most are plainly met, and a large definition has millions.
        let is_met = match &demand {
            Demand::Is(sort) => subject
                .iter()
                .all(|&it| !is_open(it) && fixed_sort(it) == *sort),
            Demand::ComparesWith(other) => subject.len() == 1 && subject == *other,
            _ => false,
        };
        if is_met {
            return;
        }
        self.constraints.push(Constraint {
            subject,
            demand,
            span: form.span.clone(),
        });
    }

    /// Each open source once, and one for each fixed sort. Those of branches are remembered, or a
    /// chain of them would take quadratic time.
    fn sources(&mut self, expr: Expr) -> Sources {
        let (arena, known) = (&self.theory.arena, &self.branch_sources);
        let mut sources = Sources::new();
        for source in value_sources(arena, expr, |it| known.contains_key(&it)) {
            match known.get(&source) {
                Some(own) => sources.extend_from_slice(own),
                None => sources.push(self.representative(arena.op(source))),
            }
        }
        if sources.len() > 1 {
            let mut seen = FxHashSet::default();
            sources.retain(|it| seen.insert(*it));
            self.branch_sources.insert(expr, sources.clone());
        }
        sources
    }

    fn representative(&self, op: Op) -> Op {
        let sort = match op {
            Op::Variable(id) if self.theory.vocabulary.variable(id).range.is_some() => Sort::Symbol,
            _ if is_open(op) => return op,
            _ => fixed_sort(op),
        };
        match sort {
            Sort::Real => Op::Real(Real::new(0.0)),
            Sort::Truth => Op::Truth(false),
            Sort::Symbol => Op::Symbol(SymbolId::new(0)),
        }
    }

    pub(super) fn infer_sorts(&mut self) -> Checked<()> {
        let constraints = std::mem::take(&mut self.constraints);
        // A long program has many expressions, and most of them tell nothing new.
        if self.theory.sorts.knows_all_in(&constraints) {
            let sorts = &self.theory.sorts;
            return constraints.iter().try_for_each(|it| sorts.check(it));
        }
        let mut sorts = self.theory.sorts.clone();
        sorts.infer(&constraints);
        constraints.iter().try_for_each(|it| sorts.check(it))?;
        let vocabulary = &mut self.theory.vocabulary;
        for (&op, &sort) in &sorts.0 {
            match op {
                Op::Fluent(id) => vocabulary.fluents[id.index()].sort = sort,
                Op::Variable(id) => vocabulary.variables[id.index()].sort = Some(sort),
                _ => {}
            }
        }
        self.theory.sorts = sorts;
        Ok(())
    }
}

impl Sorts {
    fn knows_all_in(&self, constraints: &[Constraint]) -> bool {
        let knows = |ops: &[Op]| {
            ops.iter()
                .all(|op| !is_open(*op) || self.0.contains_key(op))
        };
        constraints.iter().all(|it| match &it.demand {
            Demand::IsStoredIn(_) => false,
            Demand::ComparesWith(other) => knows(&it.subject) && knows(other),
            _ => knows(&it.subject),
        })
    }

    fn infer(&mut self, constraints: &[Constraint]) {
        use Evidence::*;
        loop {
            while self.any_change(constraints, Self::widen_target) {}
            let mut kinds = [
                UsedAsTestOrObject,
                MeetsTestOrSymbol,
                UnderBinary,
                UsedAsNumber,
            ]
            .into_iter();
            if !kinds.any(|kind| self.any_change(constraints, |sorts, it| sorts.learn(it, kind))) {
                return;
            }
        }
    }

    fn any_change(
        &mut self,
        constraints: &[Constraint],
        apply: impl Fn(&mut Self, &Constraint) -> bool,
    ) -> bool {
        let mut changed = false;
        for constraint in constraints {
            changed |= apply(self, constraint);
        }
        changed
    }

    fn widen_target(&mut self, constraint: &Constraint) -> bool {
        let Demand::IsStoredIn(target) = constraint.demand else {
            return false;
        };
        match (self.of(&[target]), self.of(&constraint.subject)) {
            (None, Some(sort)) | (Some(Sort::Truth), Some(sort @ Sort::Real))
                if is_open(target) =>
            {
                self.0.insert(target, sort);
                true
            }
            _ => false,
        }
    }

    fn learn(&mut self, constraint: &Constraint, evidence: Evidence) -> bool {
        let subject = &constraint.subject;
        match &constraint.demand {
            Demand::Is(Sort::Real) => {
                evidence == Evidence::UsedAsNumber && self.settle(subject, Sort::Real)
            }
            Demand::Is(sort) => {
                evidence == Evidence::UsedAsTestOrObject && self.settle(subject, *sort)
            }
            Demand::PrefersTruth => {
                evidence == Evidence::UnderBinary && self.settle(subject, Sort::Truth)
            }
            Demand::ComparesWith(other) => self.share(subject, other, evidence),
            Demand::IsStoredIn(target) => self.share(subject, &[*target], evidence),
        }
    }

    /// Gives the unknown sources on either side the sort of the known ones.
    fn share(&mut self, left: &[Op], right: &[Op], evidence: Evidence) -> bool {
        let both = [left, right].concat();
        match self.of(&both) {
            Some(Sort::Real) => {
                evidence == Evidence::UsedAsNumber && self.settle(&both, Sort::Real)
            }
            Some(sort) => evidence == Evidence::MeetsTestOrSymbol && self.settle(&both, sort),
            None => false,
        }
    }

    fn settle(&mut self, sources: &[Op], sort: Sort) -> bool {
        let known_before = self.0.len();
        for &source in sources.iter().filter(|&&it| is_open(it)) {
            self.0.entry(source).or_insert(sort);
        }
        self.0.len() > known_before
    }

    fn of(&self, sources: &[Op]) -> Option<Sort> {
        let known = |&op: &Op| {
            if is_open(op) {
                self.0.get(&op).copied()
            } else {
                Some(fixed_sort(op))
            }
        };
        sources.iter().filter_map(known).reduce(Sort::wider)
    }

    fn check(&self, constraint: &Constraint) -> Checked<()> {
        let Some(found) = self.of(&constraint.subject) else {
            return Ok(());
        };
        let like = |other: Option<Sort>| {
            other.filter(|&it| (it == Sort::Symbol) != (found == Sort::Symbol))
        };
        let unmet = match &constraint.demand {
            Demand::Is(Sort::Real) => like(Some(Sort::Real)),
            Demand::PrefersTruth => like(Some(Sort::Truth)),
            Demand::Is(sort) => (found != *sort).then_some(*sort),
            Demand::ComparesWith(other) => like(self.of(other)),
            Demand::IsStoredIn(target) => like(self.of(&[*target])),
        };
        unmet.map_or(Ok(()), |wanted| {
            Err(mismatch(&constraint.span, wanted, found))
        })
    }
}

fn is_open(op: Op) -> bool {
    matches!(op, Op::Fluent(_) | Op::Variable(_))
}

fn mismatch(span: &Span, wanted: Sort, found: Sort) -> Diagnostic {
    let message = format!("expected {}, but this is {}", wanted.noun(), found.noun());
    let error = Diagnostic::at(span, message);
    match (wanted, found) {
        (Sort::Truth, Sort::Real) => error.hint("compare it with something, as in (> x 0)"),
        (Sort::Truth, Sort::Symbol) => error.hint("compare it with a symbol, as in (= x 'on)"),
        _ => error,
    }
}
