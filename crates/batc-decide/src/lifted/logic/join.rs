//! Finds objects that satisfy a query in a model.
//!
//! Variables are bound from the rows of relations, and by trying a whole type only as a last
//! resort. Parts that share no open variable are searched one after the other, so that their costs
//! add rather than multiply.

use smallvec::SmallVec;

use super::query::{Part, Variables};
use super::{Budget, Element, Literal, Model, Predicate, Query, Term};
use crate::lifted::Solved;

type Parts = SmallVec<[Part; 8]>;
type Pattern = SmallVec<[Option<Element>; 4]>;

/// An element for each variable's number.
pub type Bindings = [Element; Variables::MOST];

struct Join<'a> {
    model: &'a Model,
    bindings: Bindings,
    steps: usize,
    most_steps: usize,
}

/// What is left to satisfy of a query.
#[derive(Clone, Copy)]
struct Goal<'a> {
    query: &'a Query,
    parts: &'a [Part],
    bound: Variables,
}

impl Query {
    /// Objects for its own variables that satisfy it, after those given for the `outer` ones.
    pub fn example(
        &self,
        model: &Model,
        outer: impl IntoIterator<Item = Element>,
        budget: &mut Budget,
    ) -> Solved<Option<Bindings>> {
        let mut join = Join {
            model,
            bindings: [0; Variables::MOST],
            steps: 0,
            most_steps: budget.left(),
        };
        for (slot, element) in join.bindings.iter_mut().zip(outer) {
            *slot = element;
        }
        let holds = join.holds(self, &self.parts);
        budget.spend(join.steps)?;
        Ok(holds.then_some(join.bindings))
    }
}

impl Join<'_> {
    fn holds(&mut self, query: &Query, parts: &[Part]) -> bool {
        let bound = Variables::below(query.own.start);
        self.satisfy(Goal {
            query,
            parts,
            bound,
        })
    }

    /// Past the limit on steps the result means nothing, and the budget is overspent.
    fn satisfy(&mut self, goal: Goal) -> bool {
        self.steps += 1;
        if self.steps > self.most_steps {
            return false;
        }
        let mut waiting = Parts::new();
        for part in goal.parts {
            if !goal.open(part).is_empty() {
                waiting.push(*part);
            } else if !self.check(goal.query, part) {
                return false;
            }
        }
        while !waiting.is_empty() {
            let parts = &take_linked(&mut waiting, goal.bound);
            if !self.branch(Goal { parts, ..goal }) {
                return false;
            }
        }
        true
    }

    fn check(&mut self, query: &Query, part: &Part) -> bool {
        let Some(literal) = query.literal(part) else {
            let exclusion = query.exclusion(part);
            return !exclusion.is_some_and(|it| self.holds(it, &it.parts));
        };
        let row = self.pattern(literal, Variables::default());
        let truth = match literal.predicate {
            Predicate::Equal => row[0] == row[1],
            predicate => self.model.find(predicate, &row, |_| true),
        };
        truth != literal.is_negated
    }

    /// Binds at least one more variable, in each way that could lead to an example.
    fn branch(&mut self, goal: Goal) -> bool {
        let ranked = goal.parts.iter().filter_map(|part| {
            let literal = goal.query.literal(part)?;
            let can_scan = !literal.is_negated && literal.predicate != Predicate::Equal;
            let is_type = matches!(literal.predicate, Predicate::Is(_));
            let is_adrift = goal.open(part).count() == literal.terms.len();
            can_scan.then_some(((is_adrift, is_type), part, literal))
        });
        let Some(((is_adrift, _), part, literal)) = ranked.min_by_key(|it| it.0) else {
            return false;
        };
        let mut parts = goal.parts.iter().filter(|_| is_adrift);
        if let Some(verdict) = parts.find_map(|it| self.follow_exception(goal, it)) {
            return verdict;
        }
        let parts = &goal.without(part);
        self.scan(literal, goal.open(part), Goal { parts, ..goal })
    }

    /// An exclusion such as "nothing is on `a` but `x` and `y`" needs no search through types:
    /// whatever is on `a` must be one of them. `None` if the part is not of that kind.
    fn follow_exception(&mut self, goal: Goal, part: &Part) -> Option<bool> {
        let (exclusion, open) = (goal.query.exclusion(part)?, goal.open(part));
        let is_exception = |it: &Part| it.needs.meets(open);
        let mut exceptions = SmallVec::<[_; 8]>::new();
        for part in exclusion.parts.iter().filter(|it| is_exception(it)) {
            let literal = exclusion.literal(part).filter(|it| it.is_negated)?;
            let binds = part.needs & open;
            if literal.predicate == Predicate::Equal && binds.count() > 1 {
                return None;
            }
            exceptions.push((literal, binds));
        }
        let rule = exclusion.parts.iter().copied();
        if !self.holds(
            exclusion,
            &rule.filter(|it| !is_exception(it)).collect::<Parts>(),
        ) {
            let parts = &goal.without(part);
            return Some(self.satisfy(Goal { parts, ..goal }));
        }
        let offender = self.bindings;
        Some(exceptions.into_iter().any(|(literal, binds)| {
            self.bindings = offender;
            self.scan(literal, binds, goal)
        }))
    }

    /// Goes on to `goal` with each choice for `binds` that makes the literal's atom true.
    fn scan(&mut self, literal: &Literal, binds: Variables, goal: Goal) -> bool {
        let (model, pattern) = (self.model, self.pattern(literal, binds));
        let bound = goal.bound | binds;
        let mut accept =
            |row: &[Element]| self.bind(literal, row) && self.satisfy(Goal { bound, ..goal });
        match literal.predicate {
            Predicate::Equal => (pattern[0].or(pattern[1])).is_some_and(|it| accept(&[it, it])),
            predicate => model.find(predicate, &pattern, accept),
        }
    }

    fn pattern(&self, literal: &Literal, open: Variables) -> Pattern {
        let known = |&term: &Term| {
            let is_known = !Variables::of(term).meets(open);
            is_known.then(|| term.element(&self.bindings))
        };
        literal.terms.iter().map(known).collect()
    }

    /// It fails where a repeated variable would get two elements.
    fn bind(&mut self, literal: &Literal, row: &[Element]) -> bool {
        let cells = || literal.terms.iter().zip(row);
        for (term, &cell) in cells() {
            if let Term::Variable(variable) = term {
                self.bindings[variable.number as usize] = cell;
            }
        }
        cells().all(|(term, &cell)| term.element(&self.bindings) == cell)
    }
}

impl Goal<'_> {
    fn open(&self, part: &Part) -> Variables {
        part.needs - self.bound
    }

    fn without(&self, part: &Part) -> Parts {
        let parts = self.parts.iter().copied();
        parts.filter(|it| it.place != part.place).collect()
    }
}

/// Takes out the first part, and those that a chain of open variables joins to it.
fn take_linked(waiting: &mut Parts, bound: Variables) -> Parts {
    let mut reached = waiting[0].needs - bound;
    loop {
        let linked = waiting
            .iter()
            .map(|it| it.needs)
            .filter(|it| it.meets(reached));
        let wider = Variables::union(linked) - bound;
        if wider == reached {
            break;
        }
        reached = wider;
    }
    let linked = waiting.iter().copied().filter(|it| it.needs.meets(reached));
    let linked = linked.collect();
    waiting.retain(|it| !it.needs.meets(reached));
    linked
}
