//! The direct effects of one action.

use crate::cases::{Case, Scope, Slot, Target, changed_slots};
use crate::condition::{Atom, Literal, Quantity};
use crate::features::Sample;
use crate::numeric::{self, Grain, Movement};
use crate::rules::Rules;
use crate::strips;
use crate::transitions::{Transitions, spread};
use crate::tree::{self, Leaf, Outcomes, Tree};
use crate::vocabulary::{Parameter, Sort};

/// A tree is grown on a window of this many cases, and then checked on them all.
const WINDOW: usize = 2048;
/// The window for a tree with chance in it, whose finer differences need more cases.
const WIDE_WINDOW: usize = 16_384;
/// How many of the cases that a tree calls impossible join the window, and how often.
const SURPRISES: usize = 128;
const ROUNDS: usize = 8;
/// The most outcomes among which nature picks for one action.
const MOST_OUTCOMES: usize = 64;

/// What an action does to the fluents of one slot.
#[derive(Clone, Debug)]
pub(crate) struct Effect {
    pub schema: usize,
    pub slot: Slot,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Discrete(Tree<Outcomes>),
    Numeric(Tree<Movement>),
}

impl Body {
    pub fn is_certain(&self) -> bool {
        match self {
            Body::Discrete(tree) => tree.is_certain(),
            Body::Numeric(tree) => tree.is_certain(),
        }
    }

    pub fn literals(&self) -> Vec<&Literal> {
        match self {
            Body::Discrete(tree) => tree.literals(),
            Body::Numeric(tree) => tree.literals(),
        }
    }

    /// The fluent's value after `case`: the recorded one if that is possible, or else the likeliest.
    pub fn result(&self, case: &Case) -> f64 {
        fn result<L: Leaf>(tree: &Tree<L>, case: &Case) -> f64 {
            match case.is_known() {
                true if tree.probability(case) > 0.0 => case.after(),
                true => tree
                    .reach(case)
                    .map_or(f64::NAN, |leaf| leaf.likeliest(case)),
                false => f64::NAN,
            }
        }
        match self {
            Body::Discrete(tree) => result(tree, case),
            Body::Numeric(tree) => result(tree, case),
        }
    }

    /// Whether this goes by what chance made of `leader`.
    pub fn follows(&self, leader: &Atom) -> bool {
        let mut quantities = self
            .literals()
            .into_iter()
            .flat_map(|literal| literal.test.quantities());
        quantities.any(|quantity| matches!(quantity, Quantity::After(atom) if atom == leader))
    }
}

/// The effects of `schema`. Within a predicate, the first whose slot matches a fluent applies.
pub(crate) fn learn(data: &Transitions, rules: &Rules, schema: usize) -> Vec<Effect> {
    let (mut drafts, mut spares) = (Vec::new(), Vec::new());
    for predicate in 0..data.vocabulary.predicates.len() {
        let lifted = lifted_drafts(data, rules, schema, predicate);
        match ground_drafts(data, rules, &lifted) {
            Some(ground) => {
                drafts.extend(ground);
                spares.push(lifted);
            }
            None => drafts.extend(lifted),
        }
    }
    share_luck(data, &mut drafts);
    // Fluents that turn out to have their own luck are better off under one clause.
    for lifted in spares {
        let predicate = lifted[0].effect.slot.0.predicate;
        let is_own = |draft: &Draft| draft.effect.slot.0.predicate == predicate;
        let mut own = drafts.iter().filter(|draft| is_own(draft));
        if !own.any(|draft| shares_luck(draft, &drafts)) {
            let start = drafts.partition_point(|draft| draft.effect.slot.0.predicate < predicate);
            drafts.retain(|draft| !is_own(draft));
            drafts.splice(start..start, lifted);
        }
    }
    drafts.into_iter().map(|draft| draft.effect).collect()
}

fn shares_luck(draft: &Draft, drafts: &[Draft]) -> bool {
    let follows = |one: &Draft, other: &Draft| one.effect.body.follows(&other.effect.slot.0);
    (drafts.iter()).any(|other| follows(draft, other) || follows(other, draft))
}

/// The effects of `schema` on `predicate`, each with its own luck.
pub(crate) fn learn_apart(data: &Transitions, schema: usize, predicate: usize) -> Vec<Effect> {
    let rules = Rules::default();
    let lifted = lifted_drafts(data, &rules, schema, predicate);
    ground_drafts(data, &rules, &lifted)
        .unwrap_or(lifted)
        .into_iter()
        .map(|draft| draft.effect)
        .collect()
}

/// An effect, and what it was learned from if it might be learned again.
struct Draft<'a> {
    effect: Effect,
    target: Option<Target<'a>>,
}

fn lifted_drafts<'a>(
    data: &'a Transitions,
    rules: &'a Rules,
    schema: usize,
    predicate: usize,
) -> Vec<Draft<'a>> {
    let vocabulary = &data.vocabulary;
    let fluents = vocabulary.predicates[predicate].fluents.clone();
    let is_ruled = fluents.into_iter().any(|fluent| rules.governs(fluent));
    if vocabulary.closed_world
        && !is_ruled
        && let Some(effects) = strips::effects(data, schema, predicate)
    {
        return effects
            .into_iter()
            .map(|effect| Draft {
                effect,
                target: None,
            })
            .collect();
    }
    let slots = changed_slots(data, rules, schema, predicate);
    draft_all(data, rules, schema, &slots)
}

/// Where an action names no object, only fluents taken one by one can share their luck.
fn ground_drafts<'a>(
    data: &'a Transitions,
    rules: &'a Rules,
    lifted: &[Draft],
) -> Option<Vec<Draft<'a>>> {
    let vocabulary = &data.vocabulary;
    let is_chancy = |effect: &&Effect| {
        !effect.slot.is_single()
            && matches!(&effect.body, Body::Discrete(tree) if !tree.is_certain())
    };
    let effect = lifted.iter().map(|draft| &draft.effect).find(is_chancy)?;
    let schema = &vocabulary.schemas[effect.schema];
    if schema.parameters.contains(&Parameter::Object) {
        return None;
    }
    let action = schema.actions.clone().next()?;
    let fluents = vocabulary.predicates[effect.slot.0.predicate]
        .fluents
        .clone();
    let slots: Vec<Slot> = fluents
        .filter(|&fluent| data.ever_changes(fluent, action))
        .map(|fluent| Slot(Atom::ground(vocabulary, fluent)))
        .collect();
    Some(draft_all(data, rules, effect.schema, &slots))
}

fn draft_all<'a>(
    data: &'a Transitions,
    rules: &'a Rules,
    schema: usize,
    slots: &[Slot],
) -> Vec<Draft<'a>> {
    let draft = |index| {
        let target = Target::new(data, rules, schema, slots, index);
        let body = learn_body(&target, &[]);
        let effect = Effect {
            schema,
            slot: target.slot.clone(),
            body,
        };
        Draft {
            target: Some(target).filter(|_| !effect.body.is_certain()),
            effect,
        }
    };
    (0..slots.len()).map(draft).collect()
}

/// Lets each uncertain effect go by how the ones before it turned out.
fn share_luck(data: &Transitions, drafts: &mut [Draft]) {
    let mut order: Vec<usize> = (0..drafts.len())
        .filter(|&index| drafts[index].target.is_some())
        .collect();
    order.sort_by_cached_key(|&index| !can_lead(&drafts[index]));
    let mut leaders: Vec<Atom> = Vec::new();
    for index in order {
        if let Some(target) = drafts[index]
            .target
            .as_ref()
            .filter(|_| !leaders.is_empty())
        {
            let body = learn_body(target, &leaders);
            let is_followed = |leader: &&Atom| {
                body.follows(leader) || drafts.iter().any(|draft| draft.effect.body.follows(leader))
            };
            let sizes = leaders
                .iter()
                .filter(is_followed)
                .map(|leader| data.values_of(leader.predicate).len());
            if sizes.fold(1, usize::saturating_mul) <= MOST_OUTCOMES
                && leaders.iter().any(|leader| body.follows(leader))
            {
                drafts[index].effect.body = body;
            }
        }
        if can_lead(&drafts[index]) {
            leaders.push(drafts[index].effect.slot.0.clone());
        }
    }
}

/// Whether the value that the traces record is one draw among values that can be listed.
fn can_lead(Draft { effect, target }: &Draft) -> bool {
    let is_listed = |tree: &Tree<Outcomes>| {
        !tree.is_certain() && tree.leaves().iter().all(|leaf| leaf.source().is_none())
    };
    effect.slot.is_single()
        && matches!(&effect.body, Body::Discrete(tree) if is_listed(tree))
        && target
            .as_ref()
            .is_some_and(|target| !target.is_ever_overruled())
}

fn learn_body(target: &Target, leaders: &[Atom]) -> Body {
    let scope = Scope {
        leaders,
        ..target.scope()
    };
    match target.data.vocabulary.predicates[target.slot.0.predicate].sort {
        Sort::Number => {
            let (own, grain) = (
                Quantity::Before(target.slot.0.clone()),
                Grain::of(target.cases()),
            );
            let grow = |sample: &Sample| numeric::shortest(sample, grain);
            Body::Numeric(by_windows(
                target,
                scope,
                2 * WINDOW,
                grow,
                |leaf, cases| leaf.refit(&own, grain, cases),
            ))
        }
        sort => {
            let grow = |sample: &Sample| tree::shortest(sample, sort).tree;
            Body::Discrete(by_windows(
                target,
                scope,
                WIDE_WINDOW,
                grow,
                |leaf, cases| leaf.refit(sort, cases),
            ))
        }
    }
}

/// Grows a tree on a window of the cases, so that the search takes no longer for more of them.
/// Cases that the tree calls impossible join the window, and its leaves are fitted to every case.
fn by_windows<L: Leaf>(
    target: &Target,
    scope: Scope,
    widest: usize,
    grow: impl Fn(&Sample) -> Tree<L>,
    refit: impl Fn(&L, &[Case]) -> L,
) -> Tree<L> {
    let count = target.cases().count();
    let (mut width, mut surprises) = (WINDOW, Vec::new());
    let (mut rounds, mut fewest) = (0, usize::MAX);
    loop {
        let window = spread(target.cases(), count, width).chain(surprises.iter().copied());
        let tree = grow(&Sample::new(scope, window.collect()));
        if width >= count {
            return tree;
        }
        rounds += 1;
        let impossible: Vec<Case> = target
            .cases()
            .filter(|case| tree.probability(case) == 0.0)
            .collect();
        let wanted = if tree.is_certain() { width } else { widest };
        let is_settled = impossible.is_empty() || impossible.len() == fewest;
        fewest = fewest.min(impossible.len());
        if (is_settled && wanted == width) || rounds == ROUNDS {
            return tree.refit(target.cases().collect(), &refit);
        }
        width = wanted;
        surprises.extend(spread(
            impossible.iter().copied(),
            impossible.len(),
            SURPRISES,
        ));
        if width >= count {
            surprises.clear();
        }
    }
}
