//! Keeping the laws that make the theory shorter.

use std::cell::RefCell;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::candidates::Evidence;
use super::grounding::Grounding;
use super::{Firing, Law, Rules};
use crate::cases::{Case, Scope, Slot};
use crate::column::{FALSE, TRUE};
use crate::condition::{Atom, Literal, Test};
use crate::features::{Sample, literal_bits};
use crate::transitions::{Transitions, spread};
use crate::tree;
use crate::vocabulary::Sort;

/// Laws are chosen on about this many transitions, and then checked on them all.
const SAMPLE: usize = 8192;
const FEWEST_OF_AN_ACTION: usize = 32;
/// The most cases on which the cost of a direct effect is judged.
const MOST_CASES: usize = 512;
/// How often a fluent's laws are chosen again before it is left to direct effects.
const ATTEMPTS: usize = 3;

/// Where the search for one fluent's laws stands.
#[derive(Clone, Default)]
struct Standing {
    /// `None` when they have yet to be chosen.
    laws: Option<Vec<Law>>,
    /// The fluents that its laws may no longer read.
    banned: BTreeSet<usize>,
    attempts: usize,
    /// Another fluent that it always equals or always opposes.
    mirror: Option<Mirror>,
}

#[derive(Clone, Copy)]
struct Mirror {
    original: usize,
    agrees: bool,
}

/// Chooses laws, and chooses again for a fluent whose laws turn out badly.
pub(crate) struct Chooser<'a> {
    evidence: Evidence<'a>,
    standings: Vec<Standing>,
    /// The cost of a direct effect, by its fluent and its transitions.
    direct_costs: RefCell<FxHashMap<(usize, Vec<usize>), f64>>,
}

impl<'a> Chooser<'a> {
    /// Only a fluent that `may_follow` gets laws. The `telling` transitions are sure to be looked at.
    pub fn new(
        data: &'a Transitions,
        may_follow: impl Fn(usize) -> bool,
        telling: &[usize],
    ) -> Chooser<'a> {
        let actions = data.vocabulary.actions.len();
        let quota = if data.len() <= SAMPLE {
            SAMPLE
        } else {
            (SAMPLE / actions).max(FEWEST_OF_AN_ACTION)
        };
        let sampled = (0..actions)
            .flat_map(|action| spread(data.of_action(action), data.of_action(action).len(), quota));
        let transitions: BTreeSet<usize> = sampled.chain(telling.iter().copied()).collect();
        let evidence = Evidence::new(data, transitions.into_iter().collect());

        let mut standings = vec![Standing::default(); data.vocabulary.fluents.len()];
        let mut originals = Vec::new();
        for fluent in evidence.likely_causes_first() {
            let standing = &mut standings[fluent];
            if !may_follow(fluent) || !evidence.spans_actions(&evidence.changes(fluent)) {
                standing.attempts = ATTEMPTS;
            } else if data.vocabulary.sort(fluent) == Sort::Truth {
                standing.mirror = originals
                    .iter()
                    .find_map(|&original| Mirror::of(&evidence, original, fluent));
                originals.extend(standing.mirror.is_none().then_some(fluent));
            }
        }
        Chooser {
            evidence,
            standings,
            direct_costs: RefCell::default(),
        }
    }

    /// Laws that shorten the theory, and that each carry some change on.
    pub fn rules(&mut self) -> Rules {
        loop {
            for fluent in 0..self.standings.len() {
                if self.standings[fluent].laws.is_none() {
                    self.standings[fluent].laws = Some(self.choose(fluent));
                }
            }
            let mut rules = Rules {
                laws: self.with_mirrors(),
                ..Rules::default()
            };
            let direct_bits = |action, fluent| self.direct_bits(action, fluent, &[]);
            let grounding = Grounding::new(&self.evidence, &rules, &direct_bits);
            let chosen = self
                .standings
                .iter()
                .flat_map(|standing| standing.laws.iter().flatten());
            let idle: Vec<Law> = chosen
                .filter(|law| !grounding.is_at_work(law))
                .cloned()
                .collect();
            if idle.is_empty() {
                rules.seeds = grounding.seeds;
                return rules;
            }
            idle.iter().for_each(|law| self.ban(law, &rules));
        }
    }

    /// Whether the laws were chosen with `transition` in view.
    pub fn has_seen(&self, transition: usize) -> bool {
        self.evidence.transitions.binary_search(&transition).is_ok()
    }

    /// Has `fluent`'s laws chosen again, on other grounds.
    pub fn reject(&mut self, fluent: usize, rules: &Rules) {
        if self.standings[fluent]
            .laws
            .as_ref()
            .is_some_and(Vec::is_empty)
        {
            return self.forbid(fluent);
        }
        rules.of(fluent).iter().for_each(|law| self.ban(law, rules));
    }

    /// Leaves `fluent` to direct effects.
    pub fn forbid(&mut self, fluent: usize) {
        self.standings[fluent] = Standing {
            attempts: ATTEMPTS,
            ..Standing::default()
        };
        for standing in &mut self.standings {
            if standing
                .mirror
                .is_some_and(|mirror| mirror.original == fluent)
            {
                *standing = Standing::default();
            }
        }
    }

    /// A cause that has laws of its own may be an effect, so those are the first to be ruled out.
    fn ban(&mut self, law: &Law, rules: &Rules) {
        let causes: Vec<usize> = law.causes(&self.evidence.data.vocabulary).collect();
        let has_followers = causes.iter().any(|&cause| rules.governs(cause));
        let standing = &mut self.standings[law.fluent];
        standing.banned.extend(
            causes
                .into_iter()
                .filter(|&cause| rules.governs(cause) || !has_followers),
        );
        standing.attempts += usize::from(standing.laws.take().is_some());
    }

    /// The chosen laws, and those that tie each mirror to its original. Nothing tells which of the two
    /// drives the other, unless the original's own laws explain all that it does.
    fn with_mirrors(&self) -> Vec<Vec<Law>> {
        let chosen = self
            .standings
            .iter()
            .map(|standing| standing.laws.clone().unwrap_or_default());
        let mut laws: Vec<Vec<Law>> = chosen.collect();
        for (fluent, standing) in self.standings.iter().enumerate() {
            let Some(Mirror { original, agrees }) = standing.mirror else {
                continue;
            };
            let following = |fluent, cause| {
                let literal = Literal {
                    test: Test::is_true(self.evidence.quantity(cause)),
                    holds: agrees,
                };
                Law {
                    fluent,
                    any_of: vec![vec![literal]],
                    on_rise: TRUE,
                    on_fall: Some(FALSE),
                }
            };
            laws[fluent].push(following(fluent, original));
            let own: Vec<&Law> = self.standings[original].laws.iter().flatten().collect();
            let is_direct =
                |&at: &usize| self.evidence.data.changes(original, at) && self.is_left(&own, at);
            if self.evidence.transitions.iter().any(is_direct) {
                laws[original].push(following(original, fluent));
            }
        }
        laws
    }

    fn choose(&self, fluent: usize) -> Vec<Law> {
        let standing = &self.standings[fluent];
        if standing.attempts >= ATTEMPTS || standing.mirror.is_some() {
            return Vec::new();
        }
        let may_read = |cause: usize| {
            self.standings[cause].mirror.is_none() && !standing.banned.contains(&cause)
        };
        let candidates = self.evidence.laws(fluent, may_read);
        if candidates.is_empty() {
            return Vec::new();
        }
        let cheapest = |sets: Vec<Vec<&'_ Law>>| -> Option<(f64, usize)> {
            let costs = sets.iter().map(|set| self.total_bits(fluent, set));
            costs
                .zip(0..)
                .min_by(|left, right| left.0.total_cmp(&right.0))
        };
        // Several laws may only save an action's clause together, so they are taken away, not added.
        let mut kept: Vec<&Law> = candidates.iter().collect();
        while let Some((bits, index)) =
            cheapest((0..kept.len()).map(|index| without(&kept, index)).collect())
            && bits <= self.total_bits(fluent, &kept)
        {
            kept.remove(index);
        }
        let singles = candidates.iter().map(|law| vec![law]);
        let sets: Vec<Vec<&Law>> = [Vec::new()]
            .into_iter()
            .chain(singles)
            .chain([kept])
            .collect();
        let best = cheapest(sets.clone()).map_or(0, |(_, index)| index);
        sets[best].iter().copied().cloned().collect()
    }

    /// The cost of `laws`, and of the direct effects on `fluent` that they leave.
    fn total_bits(&self, fluent: usize, laws: &[&Law]) -> f64 {
        let actions = 0..self.evidence.data.vocabulary.actions.len();
        let direct: f64 = actions
            .map(|action| self.direct_bits(action, fluent, laws))
            .sum();
        direct + laws.iter().map(|law| self.evidence.bits(law)).sum::<f64>()
    }

    fn is_left(&self, laws: &[&Law], transition: usize) -> bool {
        laws.iter()
            .all(|law| law.firing_in(self.evidence.data, transition) == Firing::No)
    }

    /// The cost of `action`'s clause for `fluent`, in the transitions that `laws` leave to it.
    fn direct_bits(&self, action: usize, fluent: usize, laws: &[&Law]) -> f64 {
        let data = self.evidence.data;
        let sampled = self.evidence.of_action(action);
        let (changed, kept): (Vec<usize>, Vec<usize>) =
            sampled.iter().partition(|&&at| data.changes(fluent, at));
        if !changed.iter().any(|&at| self.is_left(laws, at)) {
            return 0.0;
        }
        let thinned =
            |some: Vec<usize>| spread(some.clone().into_iter(), some.len(), MOST_CASES / 2);
        let is_case =
            |&at: &usize| Case::new(data, action, fluent, at).is_known() && self.is_left(laws, at);
        let transitions: Vec<usize> = thinned(changed)
            .chain(thinned(kept))
            .filter(is_case)
            .collect();
        let mut costs = self.direct_costs.borrow_mut();
        let tree_bits =
            costs
                .entry((fluent, transitions))
                .or_insert_with_key(|(_, transitions)| {
                    let vocabulary = &data.vocabulary;
                    let slot = Slot(Atom::ground(vocabulary, fluent));
                    let scope = Scope {
                        vocabulary,
                        schema: vocabulary.actions[action].schema,
                        slot: &slot,
                        leaders: &[],
                    };
                    let cases = transitions
                        .iter()
                        .map(|&at| Case::new(data, action, fluent, at))
                        .collect();
                    tree::shortest(&Sample::new(scope, cases), vocabulary.sort(fluent)).bits
                });
        *tree_bits + literal_bits(data.vocabulary.schemas.len()) - 1.0
    }
}

impl Mirror {
    fn of(evidence: &Evidence, original: usize, fluent: usize) -> Option<Mirror> {
        let agrees = evidence.mirroring(original, fluent)?;
        let together = evidence.changes(original).and(&evidence.changes(fluent));
        evidence
            .spans_actions(&together)
            .then_some(Mirror { original, agrees })
    }
}

fn without<'a>(laws: &[&'a Law], index: usize) -> Vec<&'a Law> {
    [&laws[..index], &laws[index + 1..]].concat()
}
