//! Indirect effects: fluents that follow others, whichever action moved those.
//!
//! [`candidates`] finds laws that the traces never break. [`choice`] keeps those that shorten the
//! theory. [`grounding`] makes sure that every change starts somewhere, since laws in a cycle
//! explain each other and start nothing.

mod candidates;
mod choice;
mod grounding;
mod search;

use rustc_hash::FxHashSet;

use crate::column::{Code, Column, value_of};
use crate::condition::{Atom, Literal, Quantity, Term, Test, all_hold};
use crate::transitions::Transitions;
use crate::vocabulary::Vocabulary;
pub(crate) use choice::Chooser;

/// A rule, or a pair of rules with opposite conditions. Its literals are about particular fluents.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Law {
    pub fluent: usize,
    pub any_of: Vec<Vec<Literal>>,
    /// The value that the fluent takes when the condition becomes true, and when it becomes false.
    pub on_rise: Code,
    pub on_fall: Option<Code>,
}

/// What a law does between two states.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Firing {
    No,
    /// Unknown values hide whether it fires.
    Perhaps,
    Sets(Code),
}

impl Law {
    pub fn truth(&self, vocabulary: &Vocabulary, state: impl Fn(usize) -> f64) -> Option<bool> {
        let read = |quantity: &Quantity| match quantity {
            Quantity::Term(Term::Constant(code)) => value_of(*code),
            _ => fluent_in(vocabulary, quantity).map_or(f64::NAN, &state),
        };
        let mut any = Some(false);
        for conjunction in &self.any_of {
            match all_hold(conjunction, &read) {
                Some(true) => return Some(true),
                Some(false) => {}
                None => any = None,
            }
        }
        any
    }

    /// What the law does when its condition `was` one thing and is `now` another.
    pub fn firing(&self, was: Option<bool>, now: Option<bool>) -> Firing {
        match (was, now) {
            (Some(false), Some(true)) => Firing::Sets(self.on_rise),
            (Some(true), Some(false)) => self.on_fall.map_or(Firing::No, Firing::Sets),
            (Some(_), Some(_)) => Firing::No,
            (Some(true), None) | (None, Some(false)) if self.on_fall.is_none() => Firing::No,
            _ => Firing::Perhaps,
        }
    }

    /// What the law does between the recorded states of `transition`.
    pub fn firing_in(&self, data: &Transitions, transition: usize) -> Firing {
        let truth = |columns: &[Column]| {
            self.truth(&data.vocabulary, |fluent| columns[fluent].get(transition))
        };
        self.firing(truth(&data.before), truth(&data.after))
    }

    /// The fluents that the condition reads.
    pub fn causes(&self, vocabulary: &Vocabulary) -> impl Iterator<Item = usize> {
        let quantities = self
            .any_of
            .iter()
            .flatten()
            .flat_map(|literal| literal.test.quantities());
        quantities.filter_map(|quantity| fluent_in(vocabulary, quantity))
    }

    /// The law for its predicate's first fluent, with variables for that fluent's objects.
    fn lifted(&self, vocabulary: &Vocabulary) -> Law {
        let own = &vocabulary.fluents[self.fluent].objects;
        let mut lifted = Law {
            fluent: vocabulary.predicate_of(self.fluent).fluents.start,
            ..self.clone()
        };
        for literal in lifted.any_of.iter_mut().flatten() {
            if let Test::Same(Quantity::Before(atom), _) | Test::Below(Quantity::Before(atom), _) =
                &mut literal.test
            {
                for term in &mut atom.terms {
                    let position = own
                        .iter()
                        .position(|&object| *term == Term::Constant(object));
                    *term = position.map_or(*term, Term::Own);
                }
            }
        }
        lifted
    }

    /// Whether two laws say the same, in whatever order.
    fn is_like(&self, other: &Law) -> bool {
        let same_set = |left: &Vec<Literal>, right: &Vec<Literal>| {
            left.len() == right.len() && left.iter().all(|literal| right.contains(literal))
        };
        (self.on_rise, self.on_fall, self.any_of.len())
            == (other.on_rise, other.on_fall, other.any_of.len())
            && self
                .any_of
                .iter()
                .all(|mine| other.any_of.iter().any(|theirs| same_set(mine, theirs)))
    }
}

fn fluent_in(vocabulary: &Vocabulary, quantity: &Quantity) -> Option<usize> {
    let Atom { predicate, terms } = quantity.atom()?;
    let objects = terms.iter().filter_map(|term| match term {
        Term::Constant(code) => Some(*code),
        _ => None,
    });
    vocabulary.find(*predicate, objects)
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Rules {
    /// For each fluent, if there are any.
    laws: Vec<Vec<Law>>,
    /// The actions and fluents at which a cycle of laws is set going.
    seeds: FxHashSet<(usize, usize)>,
}

impl Rules {
    pub fn of(&self, fluent: usize) -> &[Law] {
        self.laws.get(fluent).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = &Law> + Clone {
        self.laws.iter().flatten()
    }

    pub fn governs(&self, fluent: usize) -> bool {
        !self.of(fluent).is_empty()
    }

    /// Whether a law may have set `fluent` in `transition`, which then shows nothing of direct effects.
    #[inline]
    pub fn excuses(
        &self,
        data: &Transitions,
        action: usize,
        fluent: usize,
        transition: usize,
    ) -> bool {
        self.of(fluent)
            .iter()
            .any(|law| law.firing_in(data, transition) != Firing::No)
            && !self.seeds.contains(&(action, fluent))
    }

    /// `law` with variables, and its instances, if every fluent of its predicate has one.
    pub fn generalise(&self, vocabulary: &Vocabulary, law: &Law) -> Option<(Law, Vec<&Law>)> {
        let lifted = law.lifted(vocabulary);
        let instance = |fluent| {
            self.of(fluent)
                .iter()
                .find(|other| other.lifted(vocabulary).is_like(&lifted))
        };
        let instances: Vec<&Law> = vocabulary
            .predicate_of(law.fluent)
            .fluents
            .clone()
            .map(instance)
            .collect::<Option<_>>()?;
        (instances.len() > 1).then_some((lifted, instances))
    }
}
