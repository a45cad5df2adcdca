//! A cube laid out for search: what each of its parts is, and which variables it needs.

use std::ops::{BitAnd, BitOr, Range, Sub};

use super::{Cube, Element, Literal, Predicate, Term};

#[derive(Debug)]
pub struct Query {
    /// The cube's literals, and one for the type of each variable.
    pub literals: Vec<Literal>,
    pub exclusions: Vec<Query>,
    /// The numbers of its variables. Lower ones belong to the cubes around it.
    pub own: Range<usize>,
    pub parts: Vec<Part>,
}

#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub place: Place,
    pub needs: Variables,
}

/// A position among a query's literals or exclusions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Place {
    Literal(u16),
    Exclusion(u16),
}

/// A set of variables, by number.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Variables(u64);

impl Query {
    /// The query for a canonical, well-formed cube.
    pub fn new(cube: &Cube) -> Self {
        Self::nested(cube, 0)
    }

    fn nested(cube: &Cube, outer: usize) -> Self {
        let own = outer..outer + cube.variables.len();
        let memberships = (cube.variables.iter())
            .filter_map(|&it| Some(Literal::new(Predicate::Is(it.range?), [Term::Variable(it)])));
        let literals: Vec<Literal> = cube.literals.iter().cloned().chain(memberships).collect();
        let exclusions = cube.exclusions.iter().map(|it| Self::nested(it, own.end));
        let exclusions: Vec<Self> = exclusions.collect();
        let mut parts = Vec::with_capacity(literals.len() + exclusions.len());
        parts.extend((0..).zip(&literals).map(|(index, literal)| Part {
            place: Place::Literal(index),
            needs: Variables::union(literal.terms.iter().map(|&it| Variables::of(it))),
        }));
        parts.extend((0..).zip(&exclusions).map(|(index, exclusion)| Part {
            place: Place::Exclusion(index),
            needs: Variables::union(exclusion.parts.iter().map(|it| it.needs))
                & Variables::below(own.end),
        }));
        Self {
            literals,
            exclusions,
            own,
            parts,
        }
    }

    /// The bindings of the outer variables, with `filler` for those that it does not mention.
    pub fn relevant(&self, bindings: &[Element], filler: Element) -> Vec<Element> {
        let needed = Variables::union(self.parts.iter().map(|it| it.needs));
        let outer = bindings[..self.own.start].iter().enumerate();
        let keep = |(number, &it): (usize, &Element)| {
            if needed.meets(Variables(1 << number)) {
                it
            } else {
                filler
            }
        };
        outer.map(keep).collect()
    }

    pub fn literal(&self, part: &Part) -> Option<&Literal> {
        match part.place {
            Place::Literal(index) => Some(&self.literals[usize::from(index)]),
            Place::Exclusion(_) => None,
        }
    }

    pub fn exclusion(&self, part: &Part) -> Option<&Self> {
        match part.place {
            Place::Exclusion(index) => Some(&self.exclusions[usize::from(index)]),
            Place::Literal(_) => None,
        }
    }
}

impl Term {
    /// The object that it stands for, given an element for each variable's number.
    pub fn element(self, bindings: &[Element]) -> Element {
        match self {
            Self::Variable(variable) => bindings[variable.number as usize],
            Self::Name(name) => name.index() as Element,
        }
    }
}

impl Variables {
    /// How many may be in scope at once.
    pub const MOST: usize = u64::BITS as usize - 1;

    pub fn below(number: usize) -> Self {
        Self((1 << number) - 1)
    }

    pub fn of(term: Term) -> Self {
        match term {
            Term::Variable(variable) => Self(1 << variable.number),
            Term::Name(_) => Self::default(),
        }
    }

    pub fn union(sets: impl Iterator<Item = Self>) -> Self {
        sets.fold(Self::default(), Self::bitor)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn meets(self, other: Self) -> bool {
        !(self & other).is_empty()
    }
}

impl BitOr for Variables {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Variables {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Variables {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
