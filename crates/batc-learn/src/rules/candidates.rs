//! The laws that the traces never break.

use super::Law;
use super::search::{Conjunction, History, Signal, cover, disjunction};
use crate::bits::{Bits, Extent};
use crate::column::{Code, Column, FALSE, TRUE, value_of};
use crate::condition::{Atom, Literal, Quantity, Term, Test, limit_between};
use crate::features::{LIMIT_BITS, literal_bits};
use crate::transitions::Transitions;
use crate::vocabulary::Sort;

/// A symbol with more values than this is left to direct effects.
const MOST_VALUES: usize = 16;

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
        for fluent in evidence.likely_causes_first() {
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

    /// Where two fluents serve equally as a cause, the one that an action is named for is taken, and
    /// then the one that fewer actions move.
    pub fn likely_causes_first(&self) -> Vec<usize> {
        let (data, vocabulary) = (self.data, &self.data.vocabulary);
        let remoteness = |&fluent: &usize| {
            let movers =
                (0..vocabulary.actions.len()).filter(|&action| data.ever_changes(fluent, action));
            let movers: Vec<usize> = movers.collect();
            let is_named = movers
                .iter()
                .any(|&action| vocabulary.is_named_for(action, fluent));
            (!is_named, movers.len())
        };
        let mut fluents: Vec<usize> = (0..vocabulary.fluents.len()).collect();
        fluents.sort_by_cached_key(remoteness);
        fluents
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

    /// The laws for `fluent` that several actions bear out, and read only what `may_read`.
    pub fn laws(&self, fluent: usize, may_read: impl Fn(usize) -> bool) -> Vec<Law> {
        let mut laws = Vec::new();
        for value in self.values(fluent) {
            let reached = self.history(|columns, at| {
                columns[fluent]
                    .get(at)
                    .partial_cmp(&value_of(value))
                    .map(|order| order.is_eq())
            });
            let limits = [reached.after.yes.clone(), reached.rises()]
                .map(|after| self.limit_signals(&after));
            let signals = self.signals.iter().chain(limits.iter().flatten());
            let signals: Vec<&Signal> = signals
                .filter(|signal| signal.fluent != fluent && may_read(signal.fluent))
                .collect();
            let cover = cover(&signals, &reached);
            let mut conditions: Vec<Vec<Conjunction>> =
                cover.iter().map(|single| vec![single.clone()]).collect();
            conditions.extend((cover.len() > 1).then_some(cover));
            conditions.extend(disjunction(&signals, &reached));
            for law in conditions
                .iter()
                .filter_map(|any_of| self.law(fluent, value, any_of, &reached))
            {
                if !laws.contains(&law) {
                    laws.push(law);
                }
            }
        }
        laws
    }

    /// The law that `any_of` gives `fluent` the `value` that `reached` is about, and if the traces bear
    /// it out, takes it away again.
    fn law(
        &self,
        fluent: usize,
        value: Code,
        any_of: &[Conjunction],
        reached: &History,
    ) -> Option<Law> {
        let history = any_of
            .iter()
            .map(|part| part.history.clone())
            .reduce(|any, next| any.or(&next))?;
        let (changes, falls) = (self.changes(fluent), history.falls());
        let is_pair = self.data.vocabulary.sort(fluent) == Sort::Truth
            && falls.count_shared(&reached.after.yes) == 0
            && falls.count_shared(&changes) > 0;
        let fires = if is_pair {
            history.rises().or(&falls)
        } else {
            history.rises()
        };
        // A law that holds in every state needs only to have been put to the test by several actions.
        let is_constraint = [
            (&history.before, &reached.before),
            (&history.after, &reached.after),
        ]
        .iter()
        .all(|(condition, value)| condition.yes.count_shared(&value.no) == 0);
        let tests = if is_constraint {
            fires
        } else {
            fires.and(&changes)
        };
        self.spans_actions(&tests).then(|| Law {
            fluent,
            any_of: any_of.iter().map(|part| part.literals.clone()).collect(),
            on_rise: value,
            on_fall: is_pair.then(|| TRUE - value),
        })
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

    /// For each number, limits at the ends of the values that it has after `examples`.
    fn limit_signals(&self, examples: &Bits) -> Vec<Signal> {
        let vocabulary = &self.data.vocabulary;
        let mut signals = Vec::new();
        for fluent in
            (0..vocabulary.fluents.len()).filter(|&fluent| vocabulary.sort(fluent) == Sort::Number)
        {
            let (before, after) = (&self.data.before[fluent], &self.data.after[fluent]);
            let reached = examples
                .iter()
                .map(|index| after.get(self.transitions[index]));
            let (least, greatest) = (
                reached.clone().fold(f64::NAN, f64::min),
                reached.fold(f64::NAN, f64::max),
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
