//! The search for conditions whose becoming true is always followed by some value.

use std::cmp::Reverse;

use rustc_hash::FxHashSet;

use crate::bits::{Bits, Extent};
use crate::condition::Literal;
use crate::features::literal_bits;

const LONGEST_CONJUNCTION: usize = 6;
const MOST_CONJUNCTIONS: usize = 8;
const FIRST_BEAM: usize = 32;
const BEAM: usize = 8;
/// Each literal must earn its place with one change in this many.
const LUCKY_SHARE: usize = 50;
/// Roughly what a change costs when no law explains it.
const CHANGE_BITS: f64 = 4.0;

/// A condition's truth before and after each transition of the sample.
#[derive(Clone)]
pub(super) struct History {
    pub before: Extent,
    pub after: Extent,
}

impl History {
    pub fn negated(&self) -> History {
        History {
            before: self.before.negated(),
            after: self.after.negated(),
        }
    }

    pub fn and(&self, other: &History) -> History {
        History {
            before: self.before.and(&other.before),
            after: self.after.and(&other.after),
        }
    }

    pub fn or(&self, other: &History) -> History {
        self.negated().and(&other.negated()).negated()
    }

    pub fn rises(&self) -> Bits {
        self.before.no.and(&self.after.yes)
    }

    pub fn falls(&self) -> Bits {
        self.before.yes.and(&self.after.no)
    }
}

/// A literal about one fluent.
#[derive(Clone)]
pub(super) struct Signal {
    pub fluent: usize,
    pub literal: Literal,
    pub history: History,
}

#[derive(Clone)]
pub(super) struct Conjunction {
    pub literals: Vec<Literal>,
    pub history: History,
}

impl Signal {
    pub fn negated(&self) -> Signal {
        let literal = Literal {
            test: self.literal.test.clone(),
            holds: !self.literal.holds,
        };
        Signal {
            fluent: self.fluent,
            literal,
            history: self.history.negated(),
        }
    }
}

/// A conjunction of signals, with the changes that it explains and the transitions that refute it.
struct Trial {
    signals: Vec<usize>,
    hits: usize,
    misses: usize,
}

impl Trial {
    fn promise(&self) -> f64 {
        (self.hits * self.hits) as f64 / (self.hits + self.misses) as f64
    }
}

/// Conjunctions that never rise unless `reached` holds afterwards, and between them explain its rises.
pub(super) fn cover(signals: &[&Signal], reached: &History) -> Vec<Conjunction> {
    let mut unexplained = reached.rises();
    let mut cover = Vec::new();
    while cover.len() < MOST_CONJUNCTIONS
        && let Some(chosen) =
            best_conjunction(signals, History::rises, &unexplained, &reached.after.no)
    {
        let history = history_of(signals, &chosen);
        unexplained = unexplained.without(&history.rises());
        cover.push(Conjunction {
            literals: chosen
                .iter()
                .map(|&index| signals[index].literal.clone())
                .collect(),
            history,
        });
    }
    cover
}

/// Single literals of which the first to hold is always followed by `reached`. A later one need not be.
pub(super) fn disjunction(signals: &[&Signal], reached: &History) -> Option<Vec<Conjunction>> {
    let denied = best_conjunction(signals, History::falls, &reached.rises(), &reached.after.no)?;
    let part = |index: usize| {
        let Signal {
            literal, history, ..
        } = signals[index].negated();
        Conjunction {
            literals: vec![literal],
            history,
        }
    };
    Some(denied.into_iter().map(part).collect())
}

fn history_of(signals: &[&Signal], chosen: &[usize]) -> History {
    chosen[1..]
        .iter()
        .fold(signals[chosen[0]].history.clone(), |all, &index| {
            all.and(&signals[index].history)
        })
}

/// Each conjunction of `beam` with one more signal, once.
fn longer_trials(
    signals: &[&Signal],
    beam: &[Vec<usize>],
    fires: fn(&History) -> Bits,
    wanted: &Bits,
    refuting: &Bits,
) -> Vec<Trial> {
    let mut seen = FxHashSet::default();
    let mut trials = Vec::new();
    for parent in beam {
        let parent_history = (!parent.is_empty()).then(|| history_of(signals, parent));
        for (index, signal) in signals
            .iter()
            .enumerate()
            .filter(|(index, _)| !parent.contains(index))
        {
            let mut chosen = [&parent[..], &[index]].concat();
            chosen.sort_unstable();
            if seen.insert(chosen.clone()) {
                let firings = parent_history.as_ref().map_or_else(
                    || fires(&signal.history),
                    |parent| fires(&parent.and(&signal.history)),
                );
                trials.push(Trial {
                    signals: chosen,
                    hits: firings.count_shared(wanted),
                    misses: firings.count_shared(refuting),
                });
            }
        }
    }
    trials
}

/// A beam search for the conjunction that `fires` in most of `wanted` and in none of `refuting`.
fn best_conjunction(
    signals: &[&Signal],
    fires: fn(&History) -> Bits,
    wanted: &Bits,
    refuting: &Bits,
) -> Option<Vec<usize>> {
    // Of equals, the one with earlier signals is taken.
    let merit = |trial: &Trial| {
        let bits = literal_bits(signals.len()) * trial.signals.len() as f64;
        (
            CHANGE_BITS * trial.hits as f64 - bits,
            Reverse(trial.signals.iter().sum::<usize>()),
        )
    };
    let changes = wanted.count();
    // Among many changes, some long conjunction fits a few by luck.
    let fewest_hits = |length: usize| (length * changes / LUCKY_SHARE).max(2);
    if changes < 2 {
        return None;
    }
    let mut best: Option<Trial> = None;
    let mut beam: Vec<Vec<usize>> = vec![Vec::new()];
    for length in 1..=LONGEST_CONJUNCTION {
        let trials = longer_trials(signals, &beam, fires, wanted, refuting);
        let (sound, mut unsound): (Vec<Trial>, Vec<Trial>) = trials
            .into_iter()
            .filter(|trial| trial.hits > 0)
            .partition(|trial| trial.misses == 0);
        for trial in sound
            .into_iter()
            .filter(|trial| trial.hits >= fewest_hits(length))
        {
            if best.as_ref().is_none_or(|best| merit(&trial) > merit(best)) {
                best = Some(trial);
            }
        }
        if best.as_ref().is_some_and(|best| best.hits == changes) {
            break;
        }
        unsound.retain(|trial| trial.hits >= fewest_hits(1));
        unsound.sort_by(|left, right| right.promise().total_cmp(&left.promise()));
        beam = unsound
            .into_iter()
            .take(if length == 1 { FIRST_BEAM } else { BEAM })
            .map(|trial| trial.signals)
            .collect();
    }
    best.map(|best| best.signals)
}
