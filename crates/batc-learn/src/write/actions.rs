//! Preconditions, nature's choices and direct effects as forms.

use std::collections::BTreeSet;

use batc_syntax::spell_name;

use super::expression::{Arm, Context, Join, Pick};
use super::spelling::{Spelling, list};
use crate::column::{FALSE, TRUE};
use crate::condition::Term;
use crate::effects::{Body, Effect};
use crate::model::Model;
use crate::report::counted;
use crate::transitions::Transitions;

/// An action, or one of the outcomes among which nature picks for it.
struct Event {
    name: String,
    picks: Vec<Pick>,
}

pub(super) fn forms(data: &Transitions, model: &Model, spelling: &Spelling) -> Vec<String> {
    let schemas = 0..data.vocabulary.schemas.len();
    let mut taken = data
        .vocabulary
        .schemas
        .iter()
        .map(|schema| schema.name.to_lowercase())
        .collect();
    let writer = |schema| ActionWriter {
        data,
        spelling,
        schema,
        effects: &model.effects[schema],
        events: events(data, schema, &model.effects[schema], &mut taken),
    };
    let writers: Vec<ActionWriter> = schemas.map(writer).collect();

    let preconditions = writers
        .iter()
        .filter_map(|writer| writer.precondition(model));
    let mut forms: Vec<String> = form("define-poss-exprs", preconditions.collect())
        .into_iter()
        .collect();
    forms.extend(writers.iter().filter_map(ActionWriter::choice));
    for predicate in 0..data.vocabulary.predicates.len() {
        let head = format!(
            "define-ss-exprs {}",
            Context::plain(spelling).atom(&spelling.head(predicate))
        );
        forms.extend(form(
            &head,
            writers
                .iter()
                .flat_map(|writer| writer.clauses(predicate))
                .collect(),
        ));
    }
    forms
}

fn form(head: &str, clauses: Vec<String>) -> Option<String> {
    (!clauses.is_empty()).then(|| format!("({head}\n  {})", clauses.join("\n  ")))
}

/// The action itself, or an outcome for each way that the fluents which others follow can turn out.
fn events(
    data: &Transitions,
    schema: usize,
    effects: &[Effect],
    taken: &mut BTreeSet<String>,
) -> Vec<Event> {
    let vocabulary = &data.vocabulary;
    let mut events = vec![Event {
        name: vocabulary.schemas[schema].name.clone(),
        picks: Vec::new(),
    }];
    let atoms = effects.iter().map(|effect| &effect.slot.0);
    for leader in atoms.filter(|atom| effects.iter().any(|effect| effect.body.follows(atom))) {
        let fluent = &vocabulary.predicates[leader.predicate].name;
        let extend = |event: &Event, value| {
            let suffix = match value {
                FALSE => format!("not-{fluent}"),
                TRUE => fluent.clone(),
                _ => vocabulary.name(value).to_owned(),
            };
            let picks = [
                &event.picks[..],
                &[Pick {
                    leader: leader.clone(),
                    value,
                }],
            ]
            .concat();
            Event {
                name: format!("{}/{suffix}", event.name),
                picks,
            }
        };
        let values = data.values_of(leader.predicate);
        events = events
            .iter()
            .flat_map(|event| values.iter().map(|&value| extend(event, value)))
            .collect();
    }
    for event in events.iter_mut().filter(|event| !event.picks.is_empty()) {
        while !taken.insert(event.name.to_lowercase()) {
            event.name.push('*');
        }
    }
    events
}

struct ActionWriter<'a> {
    data: &'a Transitions,
    spelling: &'a Spelling<'a>,
    schema: usize,
    effects: &'a [Effect],
    events: Vec<Event>,
}

impl<'a> ActionWriter<'a> {
    fn context(&self, picks: &'a [Pick]) -> Context<'a> {
        let positions = 0..self.data.vocabulary.schemas[self.schema].parameters.len();
        Context {
            spelling: self.spelling,
            arguments: positions
                .map(|position| self.spelling.argument(position))
                .collect(),
            picks,
        }
    }

    /// A comment, and then the action's pattern.
    fn opening(&self) -> String {
        let support = counted(self.data.of_schema(self.schema).len(), "transition");
        format!(
            "; {support}\n  {}",
            pattern(
                &self.data.vocabulary.schemas[self.schema].name,
                &self.context(&[])
            )
        )
    }

    fn precondition(&self, model: &Model) -> Option<String> {
        let (atoms, context) = (&model.preconditions[self.schema], self.context(&[]));
        let untyped = self
            .spelling
            .untyped_positions(&self.data.vocabulary.schemas[self.schema]);
        let memberships = untyped
            .into_iter()
            .map(|position| self.membership(position));
        let tests: Vec<String> = memberships
            .chain(atoms.iter().map(|atom| context.atom(atom)))
            .collect();
        (!tests.is_empty()).then(|| {
            format!(
                "{} {}",
                self.opening(),
                context.join(Join::And, tests.into_iter())
            )
        })
    }

    /// What stands in for the type of an argument that cannot have one.
    fn membership(&self, position: usize) -> String {
        let vocabulary = &self.data.vocabulary;
        let actions = &vocabulary.actions[vocabulary.schemas[self.schema].actions.clone()];
        let names: BTreeSet<_> = actions
            .iter()
            .map(|action| spell_name(vocabulary.name(action.objects[position])))
            .collect();
        let symbols = format!("'({})", Vec::from_iter(names).join(" "));
        self.spelling
            .call("memq", [self.spelling.argument(position), symbols])
    }

    fn choice(&'a self) -> Option<String> {
        let outcome = |event: &'a Event| {
            let context = self.context(&event.picks);
            let factor = |pick: &Pick| match &self
                .effects
                .iter()
                .find(|effect| effect.slot.0 == pick.leader)?
                .body
            {
                Body::Discrete(tree) => Some(context.chance_of(tree, pick)),
                Body::Numeric(_) => None,
            };
            let chance = match &event.picks.iter().filter_map(factor).collect::<Vec<_>>()[..] {
                [only] => only.clone(),
                factors => self.spelling.call("*", factors),
            };
            format!("{} {chance}", pattern(&event.name, &context))
        };
        let outcomes: Vec<String> = self
            .events
            .iter()
            .filter(|event| !event.picks.is_empty())
            .map(outcome)
            .collect();
        (!outcomes.is_empty()).then(|| {
            format!(
                "(define-choice\n  {}\n  {})",
                self.opening(),
                outcomes.join("\n  ")
            )
        })
    }

    fn clauses(&'a self, predicate: usize) -> Vec<String> {
        let effects: Vec<&Effect> = self
            .effects
            .iter()
            .filter(|effect| effect.slot.0.predicate == predicate)
            .collect();
        if effects.iter().all(|effect| fits_a_pattern(effect)) {
            self.events
                .iter()
                .flat_map(|event| effects.iter().map(|effect| self.patterned(event, effect)))
                .collect()
        } else {
            self.events
                .iter()
                .map(|event| self.guarded(event, &effects, predicate))
                .collect()
        }
    }

    /// A clause whose pattern picks out the slot, by sharing variables with the fluent.
    fn patterned(&self, event: &'a Event, effect: &Effect) -> String {
        let mut context = self.context(&event.picks);
        for (own, term) in effect.slot.0.terms.iter().enumerate() {
            if let Term::Argument(position) = *term {
                context.arguments[position] = self.spelling.own(own);
            }
        }
        clause(event, &context, &context.effect(effect))
    }

    /// One clause for several slots, with a test for each.
    fn guarded(&self, event: &'a Event, effects: &[&Effect], predicate: usize) -> String {
        let context = self.context(&event.picks);
        let arm = |effect: &&Effect| {
            let tied = effect
                .slot
                .0
                .terms
                .iter()
                .enumerate()
                .filter(|&(own, term)| *term != Term::Own(own));
            let equalities = tied.map(|(own, &term)| {
                self.spelling
                    .call("=", [self.spelling.own(own), context.term(term)])
            });
            let arms = context.effect(effect);
            Arm {
                test: Some(context.join(Join::And, equalities)),
                support: arms.iter().map(|arm| arm.support).sum(),
                value: context.inline(arms),
            }
        };
        let inertia = Arm {
            test: None,
            value: context.atom(&self.spelling.head(predicate)),
            support: 0,
        };
        clause(
            event,
            &context,
            &effects.iter().map(arm).chain([inertia]).collect::<Vec<_>>(),
        )
    }
}

/// A pattern can tie each of a fluent's arguments to one of the action's, and no more.
fn fits_a_pattern(effect: &Effect) -> bool {
    let terms = &effect.slot.0.terms;
    !effect.slot.0.names_an_object() && (0..terms.len()).all(|at| !terms[..at].contains(&terms[at]))
}

fn pattern(name: &str, context: &Context) -> String {
    list(&spell_name(name), &context.arguments)
}

fn clause(event: &Event, context: &Context, arms: &[Arm]) -> String {
    let pattern = pattern(&event.name, context);
    let support = counted(arms.iter().map(|arm| arm.support).sum(), "transition");
    if arms.len() <= 2 {
        return format!(
            "; {support}\n  {pattern} {}",
            context.conditional(arms, " ")
        );
    }
    let each: Vec<String> = arms.iter().map(|arm| arm.support.to_string()).collect();
    let gap = format!(
        "\n{}",
        " ".repeat(pattern.chars().count() + "   (cond ".len())
    );
    format!(
        "; {support}: {}\n  {pattern} {}",
        each.join(" + "),
        context.conditional(arms, &gap)
    )
}
