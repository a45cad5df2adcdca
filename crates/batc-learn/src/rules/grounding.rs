//! Tracing every change back to a direct effect.
//!
//! Two gear wheels each explain the other's turning, and then nothing turns either. For each action
//! that moves such a cycle, one of its fluents becomes a seed: a direct effect.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::candidates::Evidence;
use super::{Firing, Law, Rules};

pub(super) struct Grounding {
    /// Each is an action and a fluent.
    pub seeds: FxHashSet<(usize, usize)>,
    /// The laws that carry some change on.
    at_work: Vec<Law>,
}

impl Grounding {
    /// `direct_bits` is the cost of an action's direct effect on a fluent.
    pub fn new(
        evidence: &Evidence,
        rules: &Rules,
        direct_bits: &impl Fn(usize, usize) -> f64,
    ) -> Grounding {
        let mut seeds = FxHashSet::default();
        let mut work: Vec<&Law> = Vec::new();
        for action in 0..evidence.data.vocabulary.actions.len() {
            let tracer = Tracer {
                evidence,
                rules,
                action,
            };
            let chosen = tracer.choose_seeds(|fluent| direct_bits(action, fluent));
            work.extend(tracer.trace(&chosen).laws);
            seeds.extend(chosen.into_iter().map(|fluent| (action, fluent)));
        }
        Grounding {
            seeds,
            at_work: work.into_iter().cloned().collect(),
        }
    }

    pub fn is_at_work(&self, law: &Law) -> bool {
        self.at_work.contains(law)
    }
}

/// How the changes under one action come about.
#[derive(Default)]
struct Trace<'a> {
    /// The fluents with a change that goes back to no direct effect, and how many such there are.
    adrift: BTreeSet<usize>,
    changes_adrift: usize,
    /// The fluents with a change that no law may have made.
    direct: BTreeSet<usize>,
    /// The laws that carry a change on.
    laws: Vec<&'a Law>,
}

struct Tracer<'a> {
    evidence: &'a Evidence<'a>,
    rules: &'a Rules,
    action: usize,
}

impl<'a> Tracer<'a> {
    /// The best seed sets most going. Then it is one that the action moves anyway, one that the action
    /// is named for, and the one whose clause is shortest.
    fn choose_seeds(&self, direct_bits: impl Fn(usize) -> f64) -> Vec<usize> {
        let mut seeds = Vec::new();
        loop {
            let trace = self.trace(&seeds);
            let demerits = |&fluent: &usize| {
                let left = self.trace(&[&seeds[..], &[fluent]].concat()).changes_adrift;
                let is_named = self
                    .evidence
                    .data
                    .vocabulary
                    .is_named_for(self.action, fluent);
                (
                    left,
                    !trace.direct.contains(&fluent),
                    !is_named,
                    direct_bits(fluent).round() as u64,
                )
            };
            match trace.adrift.iter().copied().min_by_key(demerits) {
                Some(fluent) => seeds.push(fluent),
                None => return seeds,
            }
        }
    }

    fn trace(&self, seeds: &[usize]) -> Trace<'a> {
        let data = self.evidence.data;
        let is_follower = |fluent: &usize| self.rules.governs(*fluent) && !seeds.contains(fluent);
        let followers: Vec<usize> = (0..data.vocabulary.fluents.len())
            .filter(is_follower)
            .collect();
        let mut trace = Trace::default();
        for &transition in self.evidence.of_action(self.action) {
            let changed = followers
                .iter()
                .copied()
                .filter(|&fluent| data.changes(fluent, transition));
            let (mut waiting, direct): (Vec<usize>, Vec<usize>) = changed
                .partition(|&fluent| self.rules.excuses(data, self.action, fluent, transition));
            trace.direct.extend(direct);
            while let Some(law) = self.next_law(&waiting, transition) {
                waiting.retain(|&fluent| fluent != law.fluent);
                if !trace.laws.iter().any(|other| std::ptr::eq(*other, law)) {
                    trace.laws.push(law);
                }
            }
            trace.changes_adrift += waiting.len();
            trace.adrift.extend(waiting);
        }
        trace
    }

    /// A law that fires for one of the `waiting` fluents while they all still have their old values.
    fn next_law(&self, waiting: &[usize], transition: usize) -> Option<&'a Law> {
        let data = self.evidence.data;
        let before = |fluent: usize| data.before[fluent].get(transition);
        let so_far = |fluent: usize| {
            if waiting.contains(&fluent) {
                before(fluent)
            } else {
                data.after[fluent].get(transition)
            }
        };
        let fires = |law: &&Law| match law.firing(
            law.truth(&data.vocabulary, before),
            law.truth(&data.vocabulary, so_far),
        ) {
            Firing::No => false,
            Firing::Perhaps => true,
            Firing::Sets(value) => f64::from(value) == data.after[law.fluent].get(transition),
        };
        waiting
            .iter()
            .flat_map(|&fluent| self.rules.of(fluent))
            .find(fires)
    }
}
