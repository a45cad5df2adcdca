//! The search for laws that the traces never break.

use rustc_hash::FxHashSet;

use super::Law;
use crate::bits::{Bits, Extent};
use crate::column::{Code, Column, FALSE, TRUE, value_of};
use crate::condition::{Atom, Literal, Quantity, Term, Test, limit_between};
use crate::features::{LIMIT_BITS, literal_bits};
use crate::transitions::Transitions;
use crate::vocabulary::Sort;

const LONGEST_CONJUNCTION: usize = 6;
const MOST_CONJUNCTIONS: usize = 8;
const FIRST_BEAM: usize = 32;
const BEAM: usize = 8;
/// Roughly what a change costs when no law explains it.
const CHANGE_BITS: f64 = 4.0;
/// A symbol with more values than this is left to direct effects.
const MOST_VALUES: usize = 16;

/// A condition's truth before and after each transition of the sample.
#[derive(Clone)]
struct History {
    before: Extent,
    after: Extent,
}

impl History {
    fn negated(&self) -> History {
        History {
            before: self.before.negated(),
            after: self.after.negated(),
        }
    }

    fn and(&self, other: &History) -> History {
        History {
            before: self.before.and(&other.before),
            after: self.after.and(&other.after),
        }
    }

    fn or(&self, other: &History) -> History {
        self.negated().and(&other.negated()).negated()
    }

    fn rises(&self) -> Bits {
        self.before.no.and(&self.after.yes)
    }
}

/// A literal about one fluent.
#[derive(Clone)]
struct Signal {
    fluent: usize,
    literal: Literal,
    history: History,
}

#[derive(Clone)]
struct Conjunction {
    literals: Vec<Literal>,
    history: History,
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

/// Some of the transitions, as laws see them.
pub(super) struct Evidence<'a> {
    pub data: &'a Transitions,
    /// In order, so those of one action are together.
    pub transitions: Vec<usize>,
    signals: Vec<Signal>,
}

impl<'a> Evidence<'a> {
    pub fn new(data: &'a Transitions, transitions: Vec<usize>) -> Evidence<'a> {
        let mut evidence = Evidence {
            data,
            transitions,
            signals: Vec::new(),
        };
        for fluent in 0..data.vocabulary.fluents.len() {
            let values = match data.vocabulary.sort(fluent) {
                Sort::Truth => vec![TRUE],
                Sort::Symbol | Sort::Number => evidence.values(fluent),
            };
            for value in values {
                let signal = evidence.signal(
                    fluent,
                    Test::Same(evidence.quantity(fluent), Quantity::constant(value)),
                );
                if signal.history.after.is_divided() {
                    evidence.signals.extend([signal.clone(), signal.negated()]);
                }
            }
        }
        evidence
    }

    /// The cost of writing `law`. The second rule of a pair adds next to nothing.
    pub fn bits(&self, law: &Law) -> f64 {
        let fluents = self.data.vocabulary.fluents.len();
        let limit_bits = |literal: &Literal| {
            if matches!(literal.test, Test::Below(..)) {
                LIMIT_BITS
            } else {
                0.0
            }
        };
        law.any_of
            .iter()
            .flatten()
            .map(|literal| literal_bits(fluents) + limit_bits(literal))
            .sum::<f64>()
            + 1.0
    }

    pub fn of_action(&self, action: usize) -> &[usize] {
        let range = self.data.of_action(action);
        let place = |transition| self.transitions.partition_point(|&at| at < transition);
        &self.transitions[place(range.start)..place(range.end)]
    }

    /// Where `fluent` is known to change.
    pub fn changes(&self, fluent: usize) -> Bits {
        Bits::of(self.transitions.len(), |index| {
            self.data.changes(fluent, self.transitions[index])
        })
    }

    /// Whether `examples` hold more than one action.
    pub fn spans_actions(&self, examples: &Bits) -> bool {
        let mut actions = examples
            .iter()
            .map(|index| self.data.action_of(self.transitions[index]));
        actions
            .next()
            .is_some_and(|first| actions.any(|action| action != first))
    }

    /// The laws for `fluent` that explain changes under several actions, and read only what `may_read`.
    pub fn laws(&self, fluent: usize, may_read: impl Fn(usize) -> bool) -> Vec<Law> {
        let changes = self.changes(fluent);
        let mut laws = Vec::new();
        for value in self.values(fluent) {
            let reached = self.history(|columns, at| {
                columns[fluent]
                    .get(at)
                    .partial_cmp(&value_of(value))
                    .map(|order| order.is_eq())
            });
            let limits = self.limit_signals(&reached.rises());
            let signals = self
                .signals
                .iter()
                .chain(&limits)
                .filter(|signal| signal.fluent != fluent && may_read(signal.fluent));
            let cover = cover(&signals.collect::<Vec<_>>(), &reached);
            let singles = cover.iter().map(std::slice::from_ref);
            for any_of in singles.chain((cover.len() > 1).then_some(&cover[..])) {
                let history = any_of[1..]
                    .iter()
                    .fold(any_of[0].history.clone(), |any, next| any.or(&next.history));
                let falls = history.negated().rises();
                let is_pair = self.data.vocabulary.sort(fluent) == Sort::Truth
                    && falls.count_shared(&reached.after.yes) == 0
                    && falls.count_shared(&changes) > 0;
                let fires = if is_pair {
                    history.rises().or(&falls)
                } else {
                    history.rises()
                };
                if (is_pair || any_of.len() == 1) && self.spans_actions(&fires.and(&changes)) {
                    let any_of = any_of
                        .iter()
                        .map(|conjunction| conjunction.literals.clone())
                        .collect();
                    laws.push(Law {
                        fluent,
                        any_of,
                        on_rise: value,
                        on_fall: is_pair.then(|| TRUE - value),
                    });
                }
            }
        }
        laws
    }

    /// Whether two truth values are always the same, or else always opposite.
    pub fn mirroring(&self, left: usize, right: usize) -> Option<bool> {
        let states = self.transitions.iter().flat_map(|&at| {
            [&self.data.before, &self.data.after]
                .map(|columns| columns[left].get(at) - columns[right].get(at))
        });
        let mut agreements = states.filter(|gap| !gap.is_nan()).map(|gap| gap == 0.0);
        let first = agreements.next()?;
        agreements.all(|agrees| agrees == first).then_some(first)
    }

    pub fn quantity(&self, fluent: usize) -> Quantity {
        Quantity::Before(Atom::ground(&self.data.vocabulary, fluent))
    }

    fn values(&self, fluent: usize) -> Vec<Code> {
        match self.data.vocabulary.sort(fluent) {
            Sort::Truth => vec![TRUE, FALSE],
            Sort::Number => Vec::new(),
            Sort::Symbol => {
                let values = self
                    .transitions
                    .iter()
                    .map(|&at| self.data.after[fluent].get(at));
                let mut codes: Vec<Code> = values
                    .filter(|value| !value.is_nan())
                    .map(|value| value as Code)
                    .collect();
                codes.sort_unstable();
                codes.dedup();
                if codes.len() > MOST_VALUES {
                    Vec::new()
                } else {
                    codes
                }
            }
        }
    }

    fn history(&self, truth: impl Fn(&[Column], usize) -> Option<bool>) -> History {
        let extent =
            |columns: &[Column]| Extent::of(self.transitions.iter().map(|&at| truth(columns, at)));
        History {
            before: extent(&self.data.before),
            after: extent(&self.data.after),
        }
    }

    fn signal(&self, fluent: usize, test: Test) -> Signal {
        let history = self.history(|columns, at| {
            test.truth(&|quantity| match quantity {
                Quantity::Term(Term::Constant(code)) => value_of(*code),
                _ => columns[fluent].get(at),
            })
        });
        Signal {
            fluent,
            literal: Literal { test, holds: true },
            history,
        }
    }

    /// For each number, limits at the ends of the values that it has just after `changes`.
    fn limit_signals(&self, changes: &Bits) -> Vec<Signal> {
        let vocabulary = &self.data.vocabulary;
        let mut signals = Vec::new();
        for fluent in
            (0..vocabulary.fluents.len()).filter(|&fluent| vocabulary.sort(fluent) == Sort::Number)
        {
            let (before, after) = (&self.data.before[fluent], &self.data.after[fluent]);
            let at_changes = changes
                .iter()
                .map(|index| after.get(self.transitions[index]));
            let (least, greatest) = (
                at_changes.clone().fold(f64::NAN, f64::min),
                at_changes.fold(f64::NAN, f64::max),
            );
            let values = self
                .transitions
                .iter()
                .flat_map(|&at| [before.get(at), after.get(at)]);
            let under = values
                .clone()
                .filter(|&value| value < least)
                .reduce(f64::max);
            let over = values.filter(|&value| value > greatest).reduce(f64::min);
            let below = |limit| self.signal(fluent, Test::Below(self.quantity(fluent), limit));
            signals.extend(under.map(|under| below(limit_between(under, least)).negated()));
            signals.extend(over.map(|over| below(limit_between(greatest, over))));
        }
        signals
    }
}

impl Signal {
    fn negated(&self) -> Signal {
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

/// Conjunctions that never rise unless `reached` holds afterwards, and between them explain its rises.
fn cover(signals: &[&Signal], reached: &History) -> Vec<Conjunction> {
    let mut unexplained = reached.rises();
    let mut cover = Vec::new();
    while cover.len() < MOST_CONJUNCTIONS
        && let Some(chosen) = best_conjunction(signals, &unexplained, &reached.after.no)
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

fn history_of(signals: &[&Signal], chosen: &[usize]) -> History {
    chosen[1..]
        .iter()
        .fold(signals[chosen[0]].history.clone(), |all, &index| {
            all.and(&signals[index].history)
        })
}

/// A beam search for the conjunction that rises in most of `wanted` and in none of `refuting`.
fn best_conjunction(signals: &[&Signal], wanted: &Bits, refuting: &Bits) -> Option<Vec<usize>> {
    let worth = |hits: usize, length: usize| {
        CHANGE_BITS * hits as f64 - literal_bits(signals.len()) * length as f64
    };
    let mut best: Option<Trial> = None;
    let mut beam: Vec<Vec<usize>> = vec![Vec::new()];
    for length in 1..=LONGEST_CONJUNCTION {
        let mut seen = FxHashSet::default();
        let mut trials = Vec::new();
        for parent in &beam {
            let parent_history = (!parent.is_empty()).then(|| history_of(signals, parent));
            for (index, signal) in signals
                .iter()
                .enumerate()
                .filter(|(index, _)| !parent.contains(index))
            {
                let mut chosen = [&parent[..], &[index]].concat();
                chosen.sort_unstable();
                if seen.insert(chosen.clone()) {
                    let rises = parent_history.as_ref().map_or_else(
                        || signal.history.rises(),
                        |parent| parent.and(&signal.history).rises(),
                    );
                    trials.push(Trial {
                        signals: chosen,
                        hits: rises.count_shared(wanted),
                        misses: rises.count_shared(refuting),
                    });
                }
            }
        }
        let (sound, mut unsound): (Vec<Trial>, Vec<Trial>) = trials
            .into_iter()
            .filter(|trial| trial.hits > 0)
            .partition(|trial| trial.misses == 0);
        for trial in sound.into_iter().filter(|trial| trial.hits > 1) {
            if best
                .as_ref()
                .is_none_or(|best| worth(trial.hits, length) > worth(best.hits, best.signals.len()))
            {
                best = Some(trial);
            }
        }
        if best
            .as_ref()
            .is_some_and(|best| best.hits == wanted.count())
        {
            break;
        }
        unsound.sort_by(|left, right| right.promise().total_cmp(&left.promise()));
        beam = unsound
            .into_iter()
            .take(if length == 1 { FIRST_BEAM } else { BEAM })
            .map(|trial| trial.signals)
            .collect();
    }
    best.map(|best| best.signals)
}
