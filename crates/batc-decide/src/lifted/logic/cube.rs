//! The normal form. A formula is a disjunction of cubes, and a cube says that some objects
//! satisfy its literals and none of its exclusions, which are cubes in turn.

use batc_theory::{FluentId, SymbolId, TypeId};
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable {
    /// No two variables in one scope share it.
    pub number: u32,
    /// Without one, the variable is the value of a symbol fluent, and a literal says of which.
    pub range: Option<TypeId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Term {
    Variable(Variable),
    Name(SymbolId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Predicate {
    /// The term is the action's argument at this position.
    Argument(usize),
    /// A truth-valued fluent.
    Holds(FluentId),
    /// A symbol fluent; the last term is its value.
    Gives(FluentId),
    Is(TypeId),
    Equal,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Literal {
    pub is_negated: bool,
    pub predicate: Predicate,
    pub terms: SmallVec<[Term; 3]>,
}

/// The default cube is true.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cube {
    pub variables: Vec<Variable>,
    pub literals: Vec<Literal>,
    pub exclusions: Vec<Cube>,
}

impl Predicate {
    /// Whether the other terms determine the last.
    pub fn is_function(self) -> bool {
        matches!(self, Self::Argument(_) | Self::Gives(_))
    }
}

impl Literal {
    pub fn new(predicate: Predicate, terms: impl IntoIterator<Item = Term>) -> Self {
        let mut literal = Self {
            is_negated: false,
            predicate,
            terms: terms.into_iter().collect(),
        };
        literal.orient();
        literal
    }

    pub fn negated_if(mut self, flip: bool) -> Self {
        self.is_negated ^= flip;
        self
    }

    pub fn mentions(&self, variable: Variable) -> bool {
        self.terms.contains(&Term::Variable(variable))
    }

    pub fn is_argument(&self) -> bool {
        matches!(self.predicate, Predicate::Argument(_))
    }

    /// Whether it says which fluent has `variable` as its value.
    pub fn defines(&self, variable: Variable) -> bool {
        let variable = Term::Variable(variable);
        let is_value = matches!(self.predicate, Predicate::Gives(_)) && !self.is_negated;
        let parts = self.terms.split_last();
        is_value && parts.is_some_and(|(last, rest)| *last == variable && !rest.contains(last))
    }

    fn rename(&mut self, new_for: impl Fn(Variable) -> Option<Term>) {
        for term in &mut self.terms {
            if let Term::Variable(variable) = *term {
                *term = new_for(variable).unwrap_or(*term);
            }
        }
        self.orient();
    }

    fn orient(&mut self) {
        if self.predicate == Predicate::Equal {
            self.terms.sort_unstable();
        }
    }

    /// What is left of it when variables are not told apart.
    fn shape(&self) -> impl Ord + use<> {
        let name = |term: &Term| match *term {
            Term::Name(name) => Some(name),
            Term::Variable(_) => None,
        };
        let names: SmallVec<[_; 3]> = self.terms.iter().map(name).collect();
        (self.is_negated, self.predicate, names)
    }
}

impl Cube {
    pub fn of(literal: Literal) -> Self {
        Self {
            literals: vec![literal],
            ..Self::default()
        }
    }

    /// That none of `cubes` holds.
    pub fn none_of(cubes: Vec<Self>) -> Self {
        Self {
            exclusions: cubes,
            ..Self::default()
        }
    }

    pub fn is_true(&self) -> bool {
        self.literals.is_empty() && self.exclusions.is_empty()
    }

    /// Its literals and exclusions, at every depth.
    pub fn size(&self) -> usize {
        let nested = self.exclusions.iter().map(|it| 1 + it.size());
        self.literals.len() + nested.sum::<usize>()
    }

    /// The most variables that it has in scope at once.
    pub fn width(&self) -> usize {
        self.variables.len() + self.exclusions.iter().map(Self::width).max().unwrap_or(0)
    }

    pub fn mentions(&self, variable: Variable) -> bool {
        self.literals.iter().any(|it| it.mentions(variable))
            || self.exclusions.iter().any(|it| it.mentions(variable))
    }

    /// Whether each variable has a type or a literal that defines it, so that it can be printed.
    pub fn is_well_formed(&self) -> bool {
        let is_bound = |&variable: &Variable| {
            variable.range.is_some() || self.literals.iter().any(|it| it.defines(variable))
        };
        self.variables.iter().all(is_bound) && self.exclusions.iter().all(Self::is_well_formed)
    }

    /// Conjoins a cube that binds other variables.
    pub fn absorb(&mut self, other: Self) {
        self.variables.extend(other.variables);
        self.literals.extend(other.literals);
        self.exclusions.extend(other.exclusions);
    }

    pub fn substitute(&mut self, variable: Variable, term: Term) {
        for literal in &mut self.literals {
            literal.rename(|it| (it == variable).then_some(term));
        }
        for exclusion in &mut self.exclusions {
            exclusion.substitute(variable, term);
        }
    }

    /// Gives every variable that it binds a number from `next` on.
    pub fn refresh(&mut self, next: &mut u32) {
        self.renumber(&mut Vec::new(), &mut |_depth| {
            *next += 1;
            *next
        });
    }

    /// Orders a closed cube, and numbers each variable by how many are bound before it. Cubes
    /// that differ only in order and naming then mostly coincide.
    pub fn canonicalise(&mut self) {
        self.order_variables();
        self.renumber(&mut Vec::new(), &mut |depth| depth as u32);
        self.sort();
    }

    fn renumber(
        &mut self,
        scope: &mut Vec<(Variable, Variable)>,
        number_at: &mut impl FnMut(usize) -> u32,
    ) {
        let outer = scope.len();
        for variable in &mut self.variables {
            let old = *variable;
            variable.number = number_at(scope.len());
            scope.push((old, *variable));
        }
        for literal in &mut self.literals {
            literal.rename(|old| {
                let found = scope.iter().rfind(|it| it.0 == old);
                found.map(|it| Term::Variable(it.1))
            });
        }
        for exclusion in &mut self.exclusions {
            exclusion.renumber(scope, number_at);
        }
        scope.truncate(outer);
    }

    fn order_variables(&mut self) {
        self.literals.sort_by_cached_key(Literal::shape);
        let literals = &self.literals;
        self.variables.sort_by_cached_key(|&variable| {
            let mut terms = literals.iter().flat_map(|it| &it.terms);
            let first_use = terms.position(|&it| it == Term::Variable(variable));
            first_use.unwrap_or(usize::MAX)
        });
        self.exclusions.iter_mut().for_each(Self::order_variables);
    }

    fn sort(&mut self) {
        self.literals.sort_unstable();
        self.exclusions.iter_mut().for_each(Self::sort);
        self.exclusions.sort_unstable();
        self.exclusions.dedup();
    }
}
