//! The traces as a table of transitions, in an order that depends only on what they hold.

use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::FxBuildHasher;

use crate::column::{Code, Column, FALSE, TRUE, differ};
use crate::log::{Link, Log};
use crate::vocabulary::{Parameter, Sort, Vocabulary};

/// Sorted by action, and then by a hash of the states. Any evenly spaced choice is a fair sample.
pub(crate) struct Transitions {
    pub vocabulary: Vocabulary,
    /// A column for each fluent.
    pub before: Vec<Column>,
    pub after: Vec<Column>,
    /// A column for each position at which some action takes a real argument. The rest are empty.
    pub reals: Vec<Vec<f64>>,
    /// Where each action's transitions start, and then where the last end.
    starts: Vec<usize>,
}

impl Transitions {
    pub fn new(log: Log) -> Transitions {
        let links = canonical_order(&log);
        let from: Vec<usize> = links.iter().map(|link| link.from).collect();
        let to: Vec<usize> = links.iter().map(|link| link.to).collect();
        let reals = real_columns(&log, &links);
        let starts = (0..=log.vocabulary.actions.len())
            .map(|action| links.partition_point(|link| link.action < action))
            .collect();
        let gathered = log
            .states
            .into_iter()
            .map(|column| (column.gather(&from), column.gather(&to)));
        let (before, after) = gathered.unzip();
        Transitions {
            vocabulary: log.vocabulary,
            before,
            after,
            reals,
            starts,
        }
    }

    pub fn len(&self) -> usize {
        self.starts.last().copied().unwrap_or(0)
    }

    pub fn of_action(&self, action: usize) -> Range<usize> {
        self.starts[action]..self.starts[action + 1]
    }

    pub fn of_schema(&self, schema: usize) -> Range<usize> {
        let actions = &self.vocabulary.schemas[schema].actions;
        self.starts[actions.start]..self.starts[actions.end]
    }

    pub fn action_of(&self, transition: usize) -> usize {
        self.starts.partition_point(|&start| start <= transition) - 1
    }

    /// Every value that the traces give a truth-valued or symbolic `predicate`.
    pub fn values_of(&self, predicate: usize) -> Vec<Code> {
        let predicate = &self.vocabulary.predicates[predicate];
        let mut seen = vec![false; self.vocabulary.names.len()];
        if predicate.sort != Sort::Symbol {
            return vec![FALSE, TRUE];
        }
        for fluent in predicate.fluents.clone() {
            for column in [&self.before[fluent], &self.after[fluent]] {
                let values = (0..self.len()).map(|transition| column.get(transition));
                values
                    .filter(|value| !value.is_nan())
                    .for_each(|value| seen[value as usize] = true);
            }
        }
        (0..)
            .zip(seen)
            .filter(|&(_, is_seen)| is_seen)
            .map(|(code, _)| code)
            .collect()
    }

    /// Whether `fluent` is known to have changed in `transition`.
    #[inline]
    pub fn changes(&self, fluent: usize, transition: usize) -> bool {
        differ(
            self.before[fluent].get(transition),
            self.after[fluent].get(transition),
        )
    }

    /// Whether `action` is ever seen to change `fluent`.
    pub fn ever_changes(&self, fluent: usize, action: usize) -> bool {
        let mut range = self.of_action(action);
        if let (Column::Codes(before), Column::Codes(after)) =
            (&self.before[fluent], &self.after[fluent])
            && before[range.clone()] == after[range.clone()]
        {
            return false;
        }
        range.any(|transition| self.changes(fluent, transition))
    }
}

/// At most `most` of `items`, evenly spaced. There are `count` of them.
pub(crate) fn spread<T>(
    items: impl Iterator<Item = T>,
    count: usize,
    most: usize,
) -> impl Iterator<Item = T> {
    let is_picked =
        move |index: usize| (index + 1) * most / count.max(1) > index * most / count.max(1);
    items
        .enumerate()
        .filter(move |&(index, _)| is_picked(index))
        .map(|(_, item)| item)
}

fn mix(hash: u64, word: u64) -> u64 {
    // Numbers differ mostly in their high bits, which a multiplication alone would lose.
    FxBuildHasher.hash_one(hash.rotate_left(5) ^ word ^ (word >> 32))
}

fn canonical_order(log: &Log) -> Vec<Link> {
    let mut states = vec![1; log.rows];
    for column in &log.states {
        for (row, hash) in states.iter_mut().enumerate() {
            *hash = mix(*hash, column.get(row).to_bits());
        }
    }
    let vocabulary = &log.vocabulary;
    let hash_of = |link: &Link| {
        let schema = &vocabulary.schemas[vocabulary.actions[link.action].schema];
        let reals = schema
            .positions(Parameter::Real)
            .map(|at| log.arguments[link.arguments + at].to_bits());
        reals.fold(mix(mix(0, states[link.from]), states[link.to]), mix)
    };
    let mut links = log.links.clone();
    links.sort_by_cached_key(|link| (link.action, hash_of(link)));
    links
}

fn real_columns(log: &Log, links: &[Link]) -> Vec<Vec<f64>> {
    let Vocabulary {
        schemas, actions, ..
    } = &log.vocabulary;
    let widest = schemas
        .iter()
        .map(|schema| schema.parameters.len())
        .max()
        .unwrap_or(0);
    let mut columns = vec![Vec::new(); widest];
    for (transition, link) in links.iter().enumerate() {
        for position in schemas[actions[link.action].schema].positions(Parameter::Real) {
            columns[position].resize(links.len(), f64::NAN);
            columns[position][transition] = log.arguments[link.arguments + position];
        }
    }
    columns
}
