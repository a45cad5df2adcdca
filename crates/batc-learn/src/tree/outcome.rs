//! What an action does to a truth value or a symbol, and the cheapest such account of some cases.

use std::collections::BTreeMap;

use super::{Leaf, probability_bits, weighed_log};
use crate::cases::Case;
use crate::column::{Code, value_of};
use crate::condition::Quantity;
use crate::vocabulary::Sort;

/// The most quantities that a symbol may be copied from.
const MOST_SOURCES: usize = 8;
const KEEP_BITS: f64 = 1.0;
const FLIP_BITS: f64 = 3.5;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Outcome {
    Keep,
    Flip,
    Set(Code),
    Copy(Quantity),
}

impl Outcome {
    fn value(&self, case: &Case) -> f64 {
        match self {
            Outcome::Keep => case.before(),
            Outcome::Flip => 1.0 - case.before(),
            Outcome::Set(code) => value_of(*code),
            Outcome::Copy(source) => case.read(source),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Outcomes {
    Certain(Outcome),
    /// The outcome has this probability, and otherwise the fluent keeps its value.
    Sometimes(Outcome, f64),
    /// Each value has a probability, whatever the value was.
    Drawn(Vec<(Code, f64)>),
}

impl Outcomes {
    pub fn weighted(&self) -> Vec<(Outcome, f64)> {
        match self {
            Outcomes::Certain(outcome) => vec![(outcome.clone(), 1.0)],
            Outcomes::Sometimes(outcome, chance) => vec![
                (outcome.clone(), *chance),
                (Outcome::Keep, tidy(1.0 - chance)),
            ],
            Outcomes::Drawn(values) => values
                .iter()
                .map(|&(code, chance)| (Outcome::Set(code), chance))
                .collect(),
        }
    }

    pub fn source(&self) -> Option<&Quantity> {
        match self {
            Outcomes::Certain(Outcome::Copy(source))
            | Outcomes::Sometimes(Outcome::Copy(source), _) => Some(source),
            _ => None,
        }
    }

    /// The cheapest account of `cases`, which may copy what this one does.
    pub fn refit(&self, sort: Sort, cases: &[Case]) -> Outcomes {
        let cells = Cells::new(sort, self.source().into_iter().cloned().collect(), cases);
        cells.outcomes(&cells.totals())
    }
}

impl Leaf for Outcomes {
    fn probability(&self, case: &Case) -> f64 {
        let gives = |outcome: &Outcome| f64::from(may_be(outcome.value(case), case.after()));
        match self {
            Outcomes::Certain(outcome) => gives(outcome),
            Outcomes::Sometimes(outcome, chance) => {
                chance * gives(outcome) + (1.0 - chance) * gives(&Outcome::Keep)
            }
            Outcomes::Drawn(values) => values
                .iter()
                .map(|&(code, chance)| chance * gives(&Outcome::Set(code)))
                .sum(),
        }
    }

    fn likeliest(&self, case: &Case) -> f64 {
        let best = self
            .weighted()
            .into_iter()
            .max_by(|left, right| left.1.total_cmp(&right.1));
        best.map_or(f64::NAN, |(outcome, _)| outcome.value(case))
    }

    fn is_certain(&self) -> bool {
        matches!(self, Outcomes::Certain(_))
    }
}

fn may_be(value: f64, wanted: f64) -> bool {
    value == wanted || value.is_nan()
}

/// All that matters about a case when outcomes are weighed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cell {
    pub after: Code,
    pub changed: bool,
    /// A bit for each source that may have held the new value.
    pub copies: u8,
}

/// Some cases, sorted into cells.
pub(crate) struct Cells {
    /// In order, so those with the same value after are together.
    cells: Vec<Cell>,
    /// Each case's cell.
    pub classes: Vec<usize>,
    sort: Sort,
    sources: Vec<Quantity>,
    value_bits: f64,
}

/// An [`Outcomes`] without its numbers, cheap enough to make for every candidate test.
#[derive(Clone, Copy)]
enum Shape {
    Keep,
    Change { change: Change, refusals: usize },
    Drawn,
}

#[derive(Clone, Copy)]
enum Change {
    Flip,
    Set(Code),
    Copy(usize),
}

impl Change {
    fn fits(self, cell: &Cell) -> bool {
        match self {
            Change::Flip => cell.changed,
            Change::Set(code) => cell.after == code,
            Change::Copy(source) => cell.copies >> source & 1 == 1,
        }
    }
}

/// The cheapest leaf for some cases.
#[derive(Clone, Copy)]
pub(crate) struct Account {
    shape: Shape,
    /// The cost of the leaf, and of the cases given it.
    pub bits: f64,
}

impl Account {
    pub fn is_certain(&self) -> bool {
        matches!(self.shape, Shape::Keep | Shape::Change { refusals: 0, .. })
    }
}

impl Cells {
    /// `symbolic` are the quantities from which a symbol might be copied.
    pub fn new(sort: Sort, symbolic: Vec<Quantity>, cases: &[Case]) -> Cells {
        let sources = if sort == Sort::Symbol {
            likely_sources(symbolic, cases)
        } else {
            Vec::new()
        };
        let cell = |case: &Case| {
            let copies = sources
                .iter()
                .map(|source| u8::from(may_be(case.read(source), case.after())));
            let copies = copies.rev().fold(0, |bits, bit| bits << 1 | bit);
            Cell {
                after: case.after() as Code,
                changed: case.before() != case.after(),
                copies,
            }
        };
        let cells = Cells::of(sort, cases.iter().map(cell).collect());
        Cells { sources, ..cells }
    }

    pub fn of(sort: Sort, of_cases: Vec<Cell>) -> Cells {
        let mut indices = BTreeMap::new();
        of_cases
            .iter()
            .for_each(|&cell| _ = indices.insert(cell, 0));
        indices
            .values_mut()
            .zip(0..)
            .for_each(|(index, next)| *index = next);
        let classes = of_cases.iter().map(|cell| indices[cell]).collect();
        let cells: Vec<Cell> = indices.into_keys().collect();
        let values = cells
            .chunk_by(|left, right| left.after == right.after)
            .count();
        Cells {
            cells,
            classes,
            sort,
            sources: Vec::new(),
            value_bits: (values.max(2) as f64).log2(),
        }
    }

    pub fn len(&self) -> usize {
        self.cells.len()
    }

    pub fn totals(&self) -> Vec<usize> {
        let mut counts = vec![0; self.len()];
        self.classes.iter().for_each(|&class| counts[class] += 1);
        counts
    }

    /// The cheapest account of as many cases of each cell as `counts` says.
    pub fn account(&self, counts: &[usize]) -> Account {
        let present = self
            .cells
            .iter()
            .zip(counts.iter().copied())
            .filter(|&(_, count)| count > 0);
        let Some((witness, _)) = present.clone().find(|(cell, _)| cell.changed) else {
            return Account {
                shape: Shape::Keep,
                bits: KEEP_BITS,
            };
        };
        let flip = (self.sort == Sort::Truth).then_some(Change::Flip);
        let changes = [Change::Set(witness.after)]
            .into_iter()
            .chain(flip)
            .chain((0..self.sources.len()).map(Change::Copy));
        let accounts = changes.filter_map(|change| self.account_by(change, present.clone()));
        let cheapest = accounts.min_by(|left, right| left.bits.total_cmp(&right.bits));
        if let Some(certain) = cheapest.filter(Account::is_certain) {
            return certain;
        }
        let drawn = self.drawn(counts);
        cheapest
            .filter(|account| account.bits <= drawn.bits)
            .unwrap_or(drawn)
    }

    fn account_by<'a>(
        &self,
        change: Change,
        present: impl Iterator<Item = (&'a Cell, usize)>,
    ) -> Option<Account> {
        let (mut changes, mut refusals) = (0, 0);
        for (cell, count) in present {
            match (cell.changed, change.fits(cell)) {
                (true, true) => changes += count,
                (true, false) => return None,
                (false, false) => refusals += count,
                (false, true) => {}
            }
        }
        let mut bits = match change {
            Change::Flip => FLIP_BITS,
            Change::Set(_) => 2.0 + self.value_bits,
            Change::Copy(_) => 2.5 + (self.sources.len() as f64).log2(),
        };
        if refusals > 0 {
            let tries = changes + refusals;
            bits += probability_bits(tries) + weighed_log(tries)
                - weighed_log(changes)
                - weighed_log(refusals);
        }
        Some(Account {
            shape: Shape::Change { change, refusals },
            bits,
        })
    }

    fn drawn(&self, counts: &[usize]) -> Account {
        let total: usize = counts.iter().sum();
        let chance_bits = probability_bits(total);
        let each = self
            .by_value(counts)
            .map(|(_, count)| self.value_bits + chance_bits - weighed_log(count));
        Account {
            shape: Shape::Drawn,
            bits: 2.0 - chance_bits + weighed_log(total) + each.sum::<f64>(),
        }
    }

    /// Each value that some case ends with, and how many do.
    fn by_value(&self, counts: &[usize]) -> impl Iterator<Item = (Code, usize)> {
        let mut counts = counts.iter();
        let groups = self.cells.chunk_by(|left, right| left.after == right.after);
        let totals =
            groups.map(move |group| (group[0].after, counts.by_ref().take(group.len()).sum()));
        totals.filter(|&(_, count)| count > 0)
    }

    /// The leaf that [`account`](Self::account) stands for, with maximum-likelihood probabilities.
    pub fn outcomes(&self, counts: &[usize]) -> Outcomes {
        let (change, refusals) = match self.account(counts).shape {
            Shape::Keep => return Outcomes::Certain(Outcome::Keep),
            Shape::Drawn => return Outcomes::Drawn(frequencies(self.by_value(counts).collect())),
            Shape::Change { change, refusals } => (change, refusals),
        };
        let outcome = match change {
            Change::Flip => Outcome::Flip,
            Change::Set(code) => Outcome::Set(code),
            Change::Copy(source) => Outcome::Copy(self.sources[source].clone()),
        };
        if refusals == 0 {
            return Outcomes::Certain(outcome);
        }
        let changes: usize = self
            .cells
            .iter()
            .zip(counts)
            .filter(|(cell, _)| cell.changed)
            .map(|(_, count)| count)
            .sum();
        Outcomes::Sometimes(outcome, share_of(changes as f64, changes + refusals))
    }
}

/// Those of `symbolic` that most often held the value to which the fluent changed.
fn likely_sources(symbolic: Vec<Quantity>, cases: &[Case]) -> Vec<Quantity> {
    let changes = cases.iter().filter(|case| case.before() != case.after());
    let hits = |source: &Quantity| {
        changes
            .clone()
            .filter(|case| case.read(source) == case.after())
            .count()
    };
    let scored = symbolic
        .into_iter()
        .filter(|source| !matches!(source, Quantity::After(_)))
        .map(|source| (hits(&source), source));
    let mut scored: Vec<(usize, Quantity)> = scored.filter(|&(hits, _)| hits > 0).collect();
    scored.sort_by_key(|&(hits, _)| std::cmp::Reverse(hits));
    scored
        .into_iter()
        .take(MOST_SOURCES)
        .map(|(_, source)| source)
        .collect()
}

/// `part / whole`, rounded, but never so far that one case in `whole` is lost.
pub(crate) fn share_of(part: f64, whole: usize) -> f64 {
    let unit = 10_f64.powi((whole.max(1).ilog10() as i32 + 3).max(5));
    (part / whole as f64 * unit).round() / unit
}

/// Removes the dust that subtraction leaves on a rounded probability.
fn tidy(probability: f64) -> f64 {
    (probability * 1e13).round() / 1e13
}

/// Each count's share. The last takes up the rounding, so that they sum to 1.
fn frequencies(counts: Vec<(Code, usize)>) -> Vec<(Code, f64)> {
    let total = counts.iter().map(|&(_, count)| count).sum();
    let mut shares: Vec<(Code, f64)> = counts
        .iter()
        .map(|&(code, count)| (code, share_of(count as f64, total)))
        .collect();
    if let Some((last, others)) = shares.split_last_mut() {
        last.1 = tidy(1.0 - others.iter().map(|(_, share)| share).sum::<f64>());
    }
    shares
}
