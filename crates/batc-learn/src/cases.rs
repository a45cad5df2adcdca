//! The examples from which one clause is learned.

use crate::column::{Code, UNKNOWN, value_of};
use crate::condition::{Atom, Quantity, Term};
use crate::rules::Rules;
use crate::transitions::Transitions;
use crate::vocabulary::{Parameter, Vocabulary};

/// One fluent in one transition.
#[derive(Clone, Copy)]
pub(crate) struct Case<'a> {
    pub data: &'a Transitions,
    pub transition: usize,
    /// The action's objects.
    pub arguments: &'a [Code],
    /// The fluent's objects.
    pub own: &'a [Code],
    /// `None` for an atom that no state of a trajectory holds.
    pub fluent: Option<usize>,
}

impl<'a> Case<'a> {
    pub fn new(data: &'a Transitions, action: usize, fluent: usize, transition: usize) -> Case<'a> {
        let Vocabulary {
            actions, fluents, ..
        } = &data.vocabulary;
        Case {
            data,
            transition,
            arguments: &actions[action].objects,
            own: &fluents[fluent].objects,
            fluent: Some(fluent),
        }
    }

    #[inline]
    pub fn before(&self) -> f64 {
        self.fluent
            .map_or(0.0, |fluent| self.data.before[fluent].get(self.transition))
    }

    #[inline]
    pub fn after(&self) -> f64 {
        self.fluent
            .map_or(0.0, |fluent| self.data.after[fluent].get(self.transition))
    }

    pub fn is_known(&self) -> bool {
        !self.before().is_nan() && !self.after().is_nan()
    }

    #[inline]
    pub fn read(&self, quantity: &Quantity) -> f64 {
        let (atom, columns) = match quantity {
            Quantity::Term(term) => return value_of(self.object(*term)),
            Quantity::Real(position) => return self.data.reals[*position][self.transition],
            Quantity::Before(atom) => (atom, &self.data.before),
            Quantity::After(atom) => (atom, &self.data.after),
        };
        let vocabulary = &self.data.vocabulary;
        match vocabulary.find(
            atom.predicate,
            atom.terms.iter().map(|&term| self.object(term)),
        ) {
            Some(fluent) => columns[fluent].get(self.transition),
            None if vocabulary.closed_world => 0.0,
            None => f64::NAN,
        }
    }

    fn object(&self, term: Term) -> Code {
        object(term, self.arguments, self.own)
    }
}

fn object(term: Term, arguments: &[Code], own: &[Code]) -> Code {
    match term {
        Term::Argument(position) => arguments[position],
        Term::Own(position) => own[position],
        Term::Constant(code) => code,
    }
}

/// Some of a predicate's fluents, picked out by an action's arguments: `(on ?a _)`.
/// It is an atom whose term at a free position is [`Term::Own`].
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Slot(pub Atom);

impl Slot {
    /// The slot of `objects`, with each tied to the first of `arguments` that it is.
    fn tying(predicate: usize, objects: &[Code], arguments: &[Code]) -> Slot {
        let term = |(position, object)| {
            arguments
                .iter()
                .position(|argument| argument == object)
                .map_or(Term::Own(position), Term::Argument)
        };
        Slot(Atom {
            predicate,
            terms: objects.iter().enumerate().map(term).collect(),
        })
    }

    pub fn matches(&self, arguments: &[Code], own: &[Code]) -> bool {
        self.0
            .terms
            .iter()
            .zip(own)
            .all(|(&term, &wanted)| object(term, arguments, own) == wanted)
    }

    /// The objects of the slot's fluent that has those of `own` at the free positions.
    pub fn objects(&self, arguments: &[Code], own: &[Code]) -> Vec<Code> {
        self.0
            .terms
            .iter()
            .map(|&term| object(term, arguments, own))
            .collect()
    }

    /// Whether the action's arguments leave just one fluent.
    pub fn is_single(&self) -> bool {
        self.free_positions().next().is_none()
    }

    pub fn free_positions(&self) -> impl Iterator<Item = usize> {
        (0..self.0.terms.len()).filter(|&position| self.0.terms[position] == Term::Own(position))
    }

    fn includes(&self, other: &Slot) -> bool {
        self.0
            .terms
            .iter()
            .zip(&other.0.terms)
            .all(|(mine, theirs)| mine == theirs || matches!(mine, Term::Own(_)))
    }
}

/// The slots in which `schema` changes `predicate` other than through `rules`.
pub(crate) fn changed_slots(
    data: &Transitions,
    rules: &Rules,
    schema: usize,
    predicate: usize,
) -> Vec<Slot> {
    let vocabulary = &data.vocabulary;
    // An object that stands twice in an action does not tell which place mattered, so those go last.
    let mut actions: Vec<usize> = vocabulary.schemas[schema].actions.clone().collect();
    actions.sort_by_key(|&action| has_repeats(&vocabulary.actions[action].objects));
    let mut slots: Vec<Slot> = Vec::new();
    for action in actions {
        let arguments = &vocabulary.actions[action].objects;
        for fluent in vocabulary.predicates[predicate].fluents.clone() {
            let own = &vocabulary.fluents[fluent].objects;
            let is_direct = |transition| {
                data.changes(fluent, transition) && !rules.excuses(data, action, fluent, transition)
            };
            if data.ever_changes(fluent, action)
                && !slots.iter().any(|slot| slot.matches(arguments, own))
                && data.of_action(action).any(is_direct)
            {
                let slot = Slot::tying(predicate, own, arguments);
                slots.retain(|narrower| !slot.includes(narrower));
                slots.push(slot);
            }
        }
    }
    slots.sort_by(|left, right| left.0.terms.cmp(&right.0.terms));
    slots
}

fn has_repeats(objects: &[Code]) -> bool {
    (0..objects.len()).any(|at| objects[at] != UNKNOWN && objects[..at].contains(&objects[at]))
}

/// One fluent under one action.
struct Block {
    action: usize,
    own: Vec<Code>,
    fluent: Option<usize>,
}

/// What one clause has to explain: a slot under a schema.
pub(crate) struct Target<'a> {
    pub data: &'a Transitions,
    pub schema: usize,
    pub slot: Slot,
    rules: &'a Rules,
    blocks: Vec<Block>,
}

impl<'a> Target<'a> {
    /// The target for `slots[index]`. A fluent that several slots match belongs to the first.
    pub fn new(
        data: &'a Transitions,
        rules: &'a Rules,
        schema: usize,
        slots: &[Slot],
        index: usize,
    ) -> Target<'a> {
        let vocabulary = &data.vocabulary;
        let slot = slots[index].clone();
        let mut blocks = Vec::new();
        for action in vocabulary.schemas[schema].actions.clone() {
            let arguments = &vocabulary.actions[action].objects;
            for own in members(vocabulary, &slot, arguments) {
                let fluent = vocabulary.find(slot.0.predicate, own.iter().copied());
                let is_taken = slots[..index]
                    .iter()
                    .any(|earlier| earlier.matches(arguments, &own));
                if !is_taken && (fluent.is_some() || vocabulary.closed_world) {
                    blocks.push(Block {
                        action,
                        own,
                        fluent,
                    });
                }
            }
        }
        Target {
            data,
            schema,
            slot,
            rules,
            blocks,
        }
    }

    /// The cases in which the fluent is known on both sides, and no rule has a hand.
    pub fn cases(&self) -> impl Iterator<Item = Case<'_>> + Clone {
        self.blocks.iter().flat_map(move |block| {
            let transitions = self
                .data
                .of_action(block.action)
                .filter(move |&at| !self.is_excused(block, at));
            let arguments = &self.data.vocabulary.actions[block.action].objects;
            let case = move |transition| Case {
                data: self.data,
                transition,
                arguments,
                own: &block.own,
                fluent: block.fluent,
            };
            transitions.map(case).filter(Case::is_known)
        })
    }

    /// Whether rules ever have the last word on the slot.
    pub fn is_ever_overruled(&self) -> bool {
        self.blocks.iter().any(|block| {
            self.data
                .of_action(block.action)
                .any(|at| self.is_excused(block, at))
        })
    }

    fn is_excused(&self, block: &Block, transition: usize) -> bool {
        block.fluent.is_some_and(|fluent| {
            self.rules
                .excuses(self.data, block.action, fluent, transition)
        })
    }

    pub fn scope(&self) -> Scope<'_> {
        Scope {
            vocabulary: &self.data.vocabulary,
            schema: self.schema,
            slot: &self.slot,
            leaders: &[],
        }
    }
}

/// The objects of each fluent in `slot`.
fn members(vocabulary: &Vocabulary, slot: &Slot, arguments: &[Code]) -> Vec<Vec<Code>> {
    if slot.is_single() {
        return vec![slot.objects(arguments, &[])];
    }
    let fluents = &vocabulary.fluents[vocabulary.predicates[slot.0.predicate].fluents.clone()];
    let mut members: Vec<Vec<Code>> = fluents
        .iter()
        .map(|fluent| slot.objects(arguments, &fluent.objects))
        .collect();
    members.sort();
    members.dedup();
    members
}

/// What a clause can refer to.
#[derive(Clone, Copy)]
pub(crate) struct Scope<'a> {
    pub vocabulary: &'a Vocabulary,
    pub schema: usize,
    pub slot: &'a Slot,
    /// The fluents whose luck the clause may share.
    pub leaders: &'a [Atom],
}

impl Scope<'_> {
    /// The terms that stand for objects.
    pub fn variables(&self) -> Vec<Term> {
        let arguments = self.vocabulary.schemas[self.schema].positions(Parameter::Object);
        arguments
            .map(Term::Argument)
            .chain(self.slot.free_positions().map(Term::Own))
            .collect()
    }
}
