//! What a learned clause may test. A test of an unknown value is neither true nor false.

use crate::column::{Code, TRUE};
use crate::vocabulary::Vocabulary;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Term {
    /// The action's argument at this position.
    Argument(usize),
    /// The argument at this position of the fluent that is being set.
    Own(usize),
    Constant(Code),
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Atom {
    pub predicate: usize,
    pub terms: Vec<Term>,
}

impl Atom {
    pub fn ground(vocabulary: &Vocabulary, fluent: usize) -> Atom {
        let fluent = &vocabulary.fluents[fluent];
        Atom {
            predicate: fluent.predicate,
            terms: fluent.objects.iter().copied().map(Term::Constant).collect(),
        }
    }

    pub fn names_an_object(&self) -> bool {
        self.terms
            .iter()
            .any(|term| matches!(term, Term::Constant(_)))
    }
}

/// Something that has a value in a transition.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Quantity {
    Term(Term),
    /// The action's real argument at this position.
    Real(usize),
    Before(Atom),
    /// What chance made of another fluent, for effects that go together.
    After(Atom),
}

impl Quantity {
    pub fn constant(code: Code) -> Quantity {
        Quantity::Term(Term::Constant(code))
    }

    pub fn atom(&self) -> Option<&Atom> {
        match self {
            Quantity::Before(atom) | Quantity::After(atom) => Some(atom),
            Quantity::Term(_) | Quantity::Real(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Test {
    Same(Quantity, Quantity),
    Below(Quantity, f64),
}

impl Test {
    pub fn is_true(quantity: Quantity) -> Test {
        Test::Same(quantity, Quantity::constant(TRUE))
    }

    #[inline]
    pub fn truth(&self, read: &impl Fn(&Quantity) -> f64) -> Option<bool> {
        match self {
            Test::Same(left, right) => read(left)
                .partial_cmp(&read(right))
                .map(|order| order.is_eq()),
            Test::Below(quantity, limit) => {
                read(quantity).partial_cmp(limit).map(|order| order.is_lt())
            }
        }
    }

    pub fn quantities(&self) -> impl Iterator<Item = &Quantity> {
        let (first, second) = match self {
            Test::Same(left, right) => (left, Some(right)),
            Test::Below(quantity, _) => (quantity, None),
        };
        [first].into_iter().chain(second)
    }

    /// Whether the test is about some particular object, and so says nothing of new ones.
    pub fn names_an_object(&self) -> bool {
        matches!(
            self,
            Test::Same(Quantity::Term(_), Quantity::Term(Term::Constant(_)))
        ) || self
            .quantities()
            .filter_map(Quantity::atom)
            .any(Atom::names_an_object)
    }
}

/// A test, or its negation.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Literal {
    pub test: Test,
    pub holds: bool,
}

/// Whether all of `literals` hold.
#[inline]
pub(crate) fn all_hold(literals: &[Literal], read: &impl Fn(&Quantity) -> f64) -> Option<bool> {
    let mut all = Some(true);
    for literal in literals {
        match literal.test.truth(read) {
            Some(truth) if truth != literal.holds => return Some(false),
            Some(_) => {}
            None => all = None,
        }
    }
    all
}

/// The number with the fewest digits from `low` to `high`.
pub(crate) fn roundest(low: f64, high: f64) -> f64 {
    if low <= 0.0 && high >= 0.0 {
        return 0.0;
    }
    let rounded = |digits| {
        [low.midpoint(high), high].map(|number| format!("{number:.digits$e}").parse::<f64>().ok())
    };
    let mut candidates = (0..17).flat_map(rounded).flatten();
    candidates
        .find(|number| (low..=high).contains(number))
        .unwrap_or(high)
}

/// A round limit that `below` is below, and `above` is not.
pub(crate) fn limit_between(below: f64, above: f64) -> f64 {
    roundest(below.next_up(), above)
}
