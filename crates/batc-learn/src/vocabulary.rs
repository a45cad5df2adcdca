//! The names in the traces. Everything is sorted by name, so the order of reading leaves no mark.

use std::ops::Range;

use batc_syntax::spell_name;

use crate::column::{Code, UNKNOWN};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sort {
    Truth,
    Symbol,
    Number,
}

/// A fluent's name, before any objects are put in.
#[derive(Debug)]
pub(crate) struct Predicate {
    pub name: String,
    pub arity: usize,
    pub sort: Sort,
    pub fluents: Range<usize>,
}

/// A predicate with objects for its arguments: one column of the traces.
#[derive(Debug)]
pub(crate) struct Fluent {
    pub predicate: usize,
    pub objects: Vec<Code>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Parameter {
    Object,
    Real,
}

/// An action's name, before any arguments are put in.
#[derive(Debug)]
pub(crate) struct Schema {
    pub name: String,
    pub parameters: Vec<Parameter>,
    pub actions: Range<usize>,
}

impl Schema {
    /// Where the parameters of one kind stand.
    pub fn positions(&self, kind: Parameter) -> impl Iterator<Item = usize> {
        (0..self.parameters.len()).filter(move |&position| self.parameters[position] == kind)
    }
}

/// A schema with objects for its arguments. A real argument's place holds [`UNKNOWN`].
#[derive(Debug)]
pub(crate) struct Action {
    pub schema: usize,
    pub objects: Vec<Code>,
}

#[derive(Debug, Default)]
pub(crate) struct Vocabulary {
    /// What each code stands for. The first two are the truth values.
    pub names: Vec<String>,
    pub predicates: Vec<Predicate>,
    pub fluents: Vec<Fluent>,
    pub schemas: Vec<Schema>,
    pub actions: Vec<Action>,
    /// Whether the traces are trajectories, in which an atom that is never mentioned is false.
    pub closed_world: bool,
}

impl Vocabulary {
    /// The fluent that is `predicate` applied to `objects`, if the traces have it.
    #[inline]
    pub fn find(
        &self,
        predicate: usize,
        objects: impl Iterator<Item = Code> + Clone,
    ) -> Option<usize> {
        let range = self.predicates[predicate].fluents.clone();
        let order = |fluent: &Fluent| fluent.objects.iter().copied().cmp(objects.clone());
        let found = self.fluents[range.clone()].binary_search_by(order);
        found.ok().map(|offset| range.start + offset)
    }

    pub fn predicate_of(&self, fluent: usize) -> &Predicate {
        &self.predicates[self.fluents[fluent].predicate]
    }

    pub fn sort(&self, fluent: usize) -> Sort {
        self.predicate_of(fluent).sort
    }

    pub fn name(&self, code: Code) -> &str {
        &self.names[usize::from(code)]
    }

    /// Whether a fluent without arguments has the same name as `code`, which then cannot be declared.
    pub fn is_shadowed(&self, code: Code) -> bool {
        self.predicates
            .iter()
            .any(|predicate| predicate.arity == 0 && predicate.name == self.name(code))
    }

    /// Whether `action` names `fluent` or its last object, as `(push-a2)` and `(push wheel)` do.
    pub fn is_named_for(&self, action: usize, fluent: usize) -> bool {
        let Action { schema, objects } = &self.actions[action];
        let last = self.fluents[fluent].objects.last();
        let name = last.map_or(&*self.predicate_of(fluent).name, |&code| self.name(code));
        let verb = &self.schemas[*schema].name;
        verb.ends_with(name)
            || verb.split(['-', '_']).any(|word| word == name)
            || objects
                .iter()
                .any(|&code| code != UNKNOWN && self.name(code) == name)
    }

    /// A fluent as a theory writes it.
    pub fn fluent_text(&self, fluent: usize) -> String {
        let name = spell_name(&self.predicate_of(fluent).name);
        let objects = self.fluents[fluent]
            .objects
            .iter()
            .map(|&code| spell_name(self.name(code)));
        match &objects.collect::<Vec<_>>()[..] {
            [] => name.into_owned(),
            objects => format!("({name} {})", objects.join(" ")),
        }
    }
}
