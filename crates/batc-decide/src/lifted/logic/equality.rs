//! Ground atoms as propositions, and the laws of equality that an assignment to them breaks.

use batsat::Lit;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::{Element, Model, Predicate};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Atom {
    pub predicate: Predicate,
    pub elements: SmallVec<[Element; 4]>,
}

/// An atom under an assignment.
pub struct Fact<'a> {
    pub atom: &'a Atom,
    pub proposition: Lit,
    pub is_true: bool,
}

/// The elements that true equalities join. The least of a class, its name if any, stands for it.
#[derive(Default)]
pub struct Classes {
    joined: FxHashMap<Element, Link>,
}

#[derive(Clone)]
struct Link {
    leader: Element,
    /// The negations of the equalities that lead to the leader.
    unless: Vec<Lit>,
}

impl Classes {
    pub fn new(facts: &[Fact]) -> Self {
        let is_edge = |it: &&Fact| it.is_true && it.atom.predicate == Predicate::Equal;
        let edges: Vec<&Fact> = facts.iter().filter(is_edge).collect();
        let mut classes = Self::default();
        let mut has_changed = true;
        while has_changed {
            has_changed = false;
            for edge in &edges {
                let mut ends = [edge.atom.elements[0], edge.atom.elements[1]];
                ends.sort_by_key(|&it| classes.leader(it));
                let [near, far] = ends;
                let leader = classes.leader(near);
                if leader < classes.leader(far) {
                    let unless = classes.unless([near]).chain([!edge.proposition]).collect();
                    classes.joined.insert(far, Link { leader, unless });
                    has_changed = true;
                }
            }
        }
        classes
    }

    pub fn leader(&self, element: Element) -> Element {
        self.joined.get(&element).map_or(element, |it| it.leader)
    }

    /// Clauses that hold of equality and of distinct names, and that `facts` falsify.
    pub fn broken_laws(&self, facts: &[Fact], name_count: usize) -> Vec<Vec<Lit>> {
        if self.joined.is_empty() {
            return Vec::new();
        }
        let names = self.joined.keys().filter(|&&it| (it as usize) < name_count);
        let mut clauses: Vec<Vec<Lit>> = names.map(|&it| self.unless([it]).collect()).collect();
        let true_facts = facts.iter().filter(|it| it.is_true);
        let true_facts: FxHashMap<Atom, &Fact> =
            true_facts.map(|it| (self.merged(it.atom), it)).collect();
        for fact in facts.iter().filter(|it| !it.is_true) {
            let merged = self.merged(fact.atom);
            let mut clause = vec![fact.proposition];
            match (merged.predicate, true_facts.get(&merged)) {
                (Predicate::Equal, _) if merged.elements[0] == merged.elements[1] => {}
                (Predicate::Equal, _) | (_, None) => continue,
                (_, Some(twin)) => {
                    clause.push(!twin.proposition);
                    clause.extend(self.unless(twin.atom.elements.iter().copied()));
                }
            }
            clause.extend(self.unless(fact.atom.elements.iter().copied()));
            clauses.push(clause);
        }
        clauses
    }

    /// The model with one object for each class, in which only the true `facts` hold.
    pub fn model(&self, facts: &[Fact]) -> Model {
        let mut model = Model::default();
        let mut seen = FxHashSet::default();
        for fact in facts {
            if fact.is_true && fact.atom.predicate != Predicate::Equal {
                let atom = self.merged(fact.atom);
                if self.joined.is_empty() || seen.insert(atom.clone()) {
                    model.insert(atom.predicate, &atom.elements);
                }
            }
        }
        model
    }

    fn merged(&self, atom: &Atom) -> Atom {
        Atom {
            predicate: atom.predicate,
            elements: atom.elements.iter().map(|&it| self.leader(it)).collect(),
        }
    }

    fn unless(&self, elements: impl IntoIterator<Item = Element>) -> impl Iterator<Item = Lit> {
        let links = elements.into_iter().filter_map(|it| self.joined.get(&it));
        links.flat_map(|it| it.unless.iter().copied())
    }
}
