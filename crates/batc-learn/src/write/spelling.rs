//! Names as a theory must write them, whatever the traces called things.

use batc_syntax::spell_name;

use super::Type;
use crate::column::{Code, FALSE, TRUE};
use crate::condition::{Atom, Term};
use crate::vocabulary::{Parameter, Schema, Vocabulary};

pub(super) struct Spelling<'a> {
    pub vocabulary: &'a Vocabulary,
    pub types: Vec<Type>,
    /// What starts each variable. No name in the traces starts with it.
    sigil: String,
}

impl<'a> Spelling<'a> {
    pub fn new(vocabulary: &'a Vocabulary, types: Vec<Type>) -> Spelling<'a> {
        let mut spelling = Spelling {
            vocabulary,
            types,
            sigil: "?".to_owned(),
        };
        while spelling
            .names()
            .any(|name| name.starts_with(&spelling.sigil))
        {
            spelling.sigil.push('?');
        }
        spelling
    }

    fn names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let fluents = self
            .vocabulary
            .predicates
            .iter()
            .map(|predicate| &predicate.name);
        fluents.chain(&self.vocabulary.names).map(String::as_str)
    }

    /// A call of a built-in. A user's name hides it, but not in other letter case.
    pub fn call(
        &self,
        builtin: &str,
        arguments: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> String {
        list(&self.builtin(builtin), arguments)
    }

    pub fn builtin(&self, name: &str) -> String {
        let capitalised = name[..1].to_uppercase() + &name[1..].to_lowercase();
        let mut cases = [
            name.to_owned(),
            name.to_uppercase(),
            name.to_lowercase(),
            capitalised,
        ]
        .into_iter();
        cases
            .find(|case| self.names().all(|taken| taken != case))
            .unwrap_or_else(|| name.to_owned())
    }

    /// The positions at which `schema` takes an object that cannot be declared. They have no type.
    pub fn untyped_positions(&self, schema: &Schema) -> Vec<usize> {
        let actions = &self.vocabulary.actions[schema.actions.clone()];
        let is_untyped = |&at: &usize| {
            actions
                .iter()
                .any(|action| self.vocabulary.is_shadowed(action.objects[at]))
        };
        schema
            .positions(Parameter::Object)
            .filter(is_untyped)
            .collect()
    }

    /// The variable for a fluent's argument.
    pub fn own(&self, position: usize) -> String {
        self.variable("xyz", position)
    }

    /// The variable for an action's argument.
    pub fn argument(&self, position: usize) -> String {
        self.variable("abcdefgh", position)
    }

    fn variable(&self, letters: &str, position: usize) -> String {
        match letters.get(position..=position) {
            Some(letter) => format!("{}{letter}", self.sigil),
            None => format!("{}{}{}", self.sigil, &letters[..1], position + 1),
        }
    }

    /// `predicate` with a variable for each argument.
    pub fn head(&self, predicate: usize) -> Atom {
        Atom {
            predicate,
            terms: (0..self.vocabulary.predicates[predicate].arity)
                .map(Term::Own)
                .collect(),
        }
    }

    /// A truth value, a symbol or an object, in an expression.
    pub fn value(&self, code: Code) -> String {
        let name = self.vocabulary.name(code);
        match code {
            FALSE | TRUE => name.to_owned(),
            _ if self.vocabulary.is_shadowed(code) => format!("'{}", spell_name(name)),
            _ => spell_name(name).into_owned(),
        }
    }
}

pub(super) fn list(head: &str, items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    items
        .into_iter()
        .fold(format!("({head}"), |text, item| text + " " + item.as_ref())
        + ")"
}

/// A fluent, which has parentheses only if it has arguments.
pub(super) fn atom(name: &str, arguments: Vec<String>) -> String {
    if arguments.is_empty() {
        spell_name(name).into_owned()
    } else {
        list(&spell_name(name), arguments)
    }
}
