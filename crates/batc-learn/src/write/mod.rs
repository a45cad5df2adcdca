//! A learned model as the text of a theory.

mod actions;
mod expression;
mod spelling;

use std::collections::BTreeSet;

use batc_syntax::{Diagnostic, spell_name, spell_number};

use crate::column::Code;
use crate::condition::Atom;
use crate::model::Model;
use crate::report::counted;
use crate::rules::{Firing, Law};
use crate::transitions::Transitions;
use crate::vocabulary::{Parameter, Sort, Vocabulary};
use expression::Context;
use spelling::{Spelling, list};

/// The width at which a long list is folded.
const WIDTH: usize = 96;

/// Refuses names that no theory can hold together.
pub(crate) fn check_names(vocabulary: &Vocabulary) -> Result<(), Diagnostic> {
    let mut objects = vocabulary.fluents.iter().flat_map(|fluent| &fluent.objects);
    match objects.find(|&&code| vocabulary.is_shadowed(code)) {
        Some(&code) => {
            let message = format!(
                "`{}` is both a fluent and an argument of one",
                vocabulary.name(code)
            );
            Err(Diagnostic::new(message).hint("rename one of them in the traces"))
        }
        None => Ok(()),
    }
}

pub(crate) fn theory(data: &Transitions, model: &Model) -> String {
    let spelling = Spelling::new(&data.vocabulary, types(data));
    let heading = format!(
        "; Learned from {}. It has no initial state.",
        counted(data.len(), "transition")
    );
    let mut sections = vec![[vec![heading], declarations(&spelling)].concat().join("\n")];
    sections.extend(actions::forms(data, model, &spelling));
    sections.extend(rules(data, model, &spelling));
    sections.join("\n\n") + "\n"
}

/// `(define-reward ...)` for a weight on each fluent.
pub(crate) fn reward(vocabulary: &Vocabulary, weights: &[f64]) -> String {
    let weighted = weights
        .iter()
        .enumerate()
        .filter(|&(_, &weight)| weight != 0.0);
    let terms: Vec<String> = weighted
        .map(|(fluent, &weight)| {
            format!(
                "(* {} {})",
                spell_number(weight),
                vocabulary.fluent_text(fluent)
            )
        })
        .collect();
    match &terms[..] {
        [] => "(define-reward 0)\n".to_owned(),
        [only] => format!("(define-reward {only})\n"),
        _ => format!("(define-reward\n  (+ {}))\n", terms.join("\n     ")),
    }
}

/// A type, and the objects or symbols that it declares.
pub(super) struct Type {
    name: String,
    members: BTreeSet<Code>,
}

/// Every argument is an `object`. So are a symbolic fluent's values, if any of them is.
fn types(data: &Transitions) -> Vec<Type> {
    let Vocabulary {
        fluents,
        actions,
        predicates,
        schemas,
        ..
    } = &data.vocabulary;
    let mut objects: BTreeSet<Code> = fluents
        .iter()
        .flat_map(|fluent| fluent.objects.iter().copied())
        .collect();
    for action in actions {
        objects.extend(
            schemas[action.schema]
                .positions(Parameter::Object)
                .map(|at| action.objects[at]),
        );
    }
    let mut types = Vec::new();
    for (index, predicate) in predicates
        .iter()
        .enumerate()
        .filter(|(_, predicate)| predicate.sort == Sort::Symbol)
    {
        let values: BTreeSet<Code> = data.values_of(index).into_iter().collect();
        if values.is_disjoint(&objects) {
            types.push(Type {
                name: format!("{}-value", predicate.name),
                members: values,
            });
        } else {
            objects.extend(values);
        }
    }
    types.insert(
        0,
        Type {
            name: "object".to_owned(),
            members: objects,
        },
    );
    types.iter_mut().for_each(|kind| {
        kind.members
            .retain(|&code| !data.vocabulary.is_shadowed(code))
    });
    types.retain(|kind| !kind.members.is_empty());
    types
}

fn declarations(spelling: &Spelling) -> Vec<String> {
    let vocabulary = spelling.vocabulary;
    let mut forms = Vec::new();
    for Type { name, members } in &spelling.types {
        let members = members
            .iter()
            .map(|&code| spell_name(vocabulary.name(code)).into_owned());
        forms.push(folded(
            &format!("define-type {}", spell_name(name)),
            members,
        ));
    }
    let fluents = vocabulary.predicates.iter().map(|predicate| {
        spelling::atom(&predicate.name, vec!["object".to_owned(); predicate.arity])
    });
    if !vocabulary.predicates.is_empty() {
        forms.push(folded("define-fluents", fluents));
    }
    let kind = |parameter: &Parameter| {
        if *parameter == Parameter::Real {
            "real"
        } else {
            "object"
        }
    };
    let typed = vocabulary
        .schemas
        .iter()
        .filter(|schema| spelling.untyped_positions(schema).is_empty());
    let mut actions = typed
        .map(|schema| {
            list(
                &spell_name(&schema.name),
                schema.parameters.iter().map(kind),
            )
        })
        .peekable();
    if actions.peek().is_some() {
        forms.push(folded("define-actions", actions));
    }
    forms
}

fn folded(head: &str, items: impl Iterator<Item = String>) -> String {
    let mut text = format!("({head}");
    let mut line_start = 0;
    for item in items {
        if text.len() - line_start + item.len() > WIDTH {
            text.push_str("\n ");
            line_start = text.len();
        }
        text.push(' ');
        text.push_str(&item);
    }
    text + ")"
}

/// The rules of each law, once for all the instances of a law that has variables.
fn rules(data: &Transitions, model: &Model, spelling: &Spelling) -> Vec<String> {
    let vocabulary = &data.vocabulary;
    let mut sections = Vec::new();
    for law in model.rules.all() {
        let (stated, instances, fluent) = match model.rules.generalise(vocabulary, law) {
            Some((_, instances)) if instances[0] != law => continue,
            Some((lifted, instances)) => (
                lifted,
                instances,
                spelling.head(vocabulary.fluents[law.fluent].predicate),
            ),
            None => (law.clone(), vec![law], Atom::ground(vocabulary, law.fluent)),
        };
        let context = Context::plain(spelling);
        let rule = |value: Code, holds: bool| {
            let support = counted(
                instances.iter().map(|law| firings(data, law, value)).sum(),
                "transition",
            );
            let condition = context.any_of(&stated.any_of, holds);
            format!(
                "; {support}\n(define-rule {condition} {} {})",
                context.atom(&fluent),
                spelling.value(value)
            )
        };
        let pair = [
            Some(rule(stated.on_rise, true)),
            stated.on_fall.map(|value| rule(value, false)),
        ];
        sections.push(pair.into_iter().flatten().collect::<Vec<_>>().join("\n"));
    }
    sections
}

fn firings(data: &Transitions, law: &Law, value: Code) -> usize {
    (0..data.len())
        .filter(|&transition| law.firing_in(data, transition) == Firing::Sets(value))
        .count()
}
