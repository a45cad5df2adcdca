//! The maximum of several sums of case statements.
//!
//! A sum has a case for every way to pick one case from each of its terms, and nearly all of them
//! are dominated. So picks are made one term at a time, best possible total first. The cases kept
//! so far are then worth at least as much as any that a partial pick could lead to, and if it
//! implies them it is dropped with all that would follow from it.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use batc_theory::ActionId;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::Solved;
use super::logic::{Budget, Condition, Conditions};
use super::table::{Choice, Comparison, Level, Recipe, Table, Worth, is_tied};

/// Clearing these bits of a value moves it by less than [rounding](super::table::ROUNDING).
const NOISE_BITS: u64 = 0xff;

/// What an action is worth. Its cases may speak of the action's arguments.
pub struct Sum {
    pub action: Option<ActionId>,
    pub addends: Vec<Addend>,
}

/// A weight times the greatest worth among the cases that hold. They come best first.
#[derive(Clone)]
pub struct Addend {
    pub weight: f64,
    pub cases: Vec<(Condition, Worth)>,
}

impl Addend {
    /// Worth `value` where one of `conditions` holds, and not on offer elsewhere.
    pub fn only_where(conditions: &[Condition], value: f64) -> Self {
        let cases = conditions.iter().map(|&it| (it, Worth::Fixed(value)));
        Self {
            weight: 1.0,
            cases: cases.collect(),
        }
    }
}

/// Stands for every completion of these picks, and for the later cases in place of the last.
struct Partial {
    sum: usize,
    picks: SmallVec<[usize; 6]>,
    /// The conjunction of all its picks but the last.
    earlier: Condition,
    best: Recipe,
    bound: f64,
    /// Among equal bounds, short conditions go first, and then the first action.
    rank: Reverse<[usize; 3]>,
}

struct Search<'a> {
    conditions: &'a mut Conditions,
    sums: &'a [Sum],
    later: Vec<f64>,
    familiar: Vec<Condition>,
    queue: BinaryHeap<Partial>,
    offered: usize,
    table: Table,
    /// The conditions of the table so far.
    kept: Vec<Condition>,
    /// Where in `kept` the last level begins, while it may still gain conditions.
    open_from: Option<usize>,
    level_of: FxHashMap<Condition, usize>,
}

/// The greatest of `sums` over all their arguments. [`Worth::Later`] refers to `later`, whose
/// conditions are used again where they serve.
pub fn maximise(conditions: &mut Conditions, sums: &[Sum], later: &Table) -> Solved<Table> {
    let mut search = Search {
        conditions,
        sums,
        later: later.values(),
        familiar: later.conditions(),
        queue: BinaryHeap::new(),
        offered: 0,
        table: Table::default(),
        kept: Vec::new(),
        open_from: None,
        level_of: FxHashMap::default(),
    };
    for (index, sum) in sums.iter().enumerate() {
        if sum.addends.iter().all(|it| !it.cases.is_empty()) {
            search.offer(index, smallvec![0], Condition::TRUE);
        }
    }
    while let Some(partial) = search.queue.pop() {
        let last = search.table.levels.last();
        if last.is_some_and(|it| !is_tied(it.value, partial.bound)) {
            search.close_level()?;
        }
        search.explore(partial)?;
    }
    search.close_level()?;
    Ok(search.table)
}

impl Search<'_> {
    fn offer(&mut self, sum: usize, picks: SmallVec<[usize; 6]>, earlier: Condition) {
        let addends = &self.sums[sum].addends;
        let depth = picks.len() - 1;
        let Some(&(last, _)) = addends[depth].cases.get(picks[depth]) else {
            return;
        };
        let mut best = Recipe::default();
        for (position, addend) in addends.iter().enumerate() {
            let pick = picks.get(position).copied().unwrap_or(0);
            best.add(addend.weight, addend.cases[pick].1);
        }
        let size = self.conditions.cube(earlier).size() + self.conditions.cube(last).size();
        self.offered += 1;
        self.queue.push(Partial {
            sum,
            picks,
            earlier,
            bound: best.value(&self.later),
            best,
            rank: Reverse([size, sum, self.offered]),
        });
    }

    fn explore(&mut self, partial: Partial) -> Solved<()> {
        let sum = &self.sums[partial.sum];
        let depth = partial.picks.len() - 1;
        if self.is_dominated(partial.earlier, &partial.best)? {
            return Ok(());
        }
        let (picked, _) = sum.addends[depth].cases[partial.picks[depth]];
        let mut condition = None;
        if !self.is_dominated(picked, &partial.best)? {
            // A pick that is forced adds nothing to the condition, and leaves no room for the next.
            if depth > 0 && self.is_covered(partial.earlier, Some(picked), &partial.best)? {
                return self.advance(partial.earlier, partial);
            }
            condition = self.conditions.both(partial.earlier, picked)?;
        }
        let mut next = partial.picks.clone();
        next[depth] += 1;
        self.offer(partial.sum, next, partial.earlier);
        condition.map_or(Ok(()), |it| self.advance(it, partial))
    }

    /// `condition` is the conjunction of all the picks.
    fn advance(&mut self, condition: Condition, partial: Partial) -> Solved<()> {
        let sum = &self.sums[partial.sum];
        if partial.picks.len() < sum.addends.len() {
            let picks = partial.picks.iter().copied().chain([0]).collect();
            self.offer(partial.sum, picks, condition);
        } else if !self.is_dominated(condition, &partial.best)? {
            let action = sum.action;
            self.keep(Choice { action, condition }, partial)?;
        }
        Ok(())
    }

    /// Whether it is proved that a kept case holds wherever `condition` can be met.
    fn is_dominated(&mut self, condition: Condition, best: &Recipe) -> Solved<bool> {
        let states = self.conditions.for_some_arguments(condition);
        self.is_covered(states, None, best)
    }

    /// Whether `condition` is proved to imply a kept case or `other`. If so, the table notes that
    /// those cases must be worth `best` or more.
    fn is_covered(
        &mut self,
        condition: Condition,
        other: Option<Condition>,
        best: &Recipe,
    ) -> Solved<bool> {
        let alternatives = [other.as_slice(), &self.kept].concat();
        let Some(cover) = self.conditions.cover(condition, &alternatives)? else {
            return Ok(false);
        };
        let kept = cover.iter().filter(|&&it| Some(it) != other);
        if let Some(level) = kept.map(|it| self.level_of[it]).max() {
            self.table.comparisons.push(Comparison {
                recipe: best.clone(),
                level,
                is_tie: false,
            });
        }
        Ok(true)
    }

    fn keep(&mut self, choice: Choice, partial: Partial) -> Solved<()> {
        let states = self.conditions.for_some_arguments(choice.condition);
        let states = self.conditions.shorten(states, &self.kept)?;
        let levels = &mut self.table.levels;
        if self.open_from.is_none() {
            self.open_from = Some(self.kept.len());
            levels.push(Level {
                value: partial.bound,
                recipe: partial.best.clone(),
                conditions: Vec::new(),
                choices: Vec::new(),
            });
        }
        let level = levels.len() - 1;
        levels[level].choices.push(choice);
        self.table.comparisons.push(Comparison {
            recipe: partial.best,
            level,
            is_tie: true,
        });
        self.kept.push(states);
        self.level_of.insert(states, level);
        Budget::allow_cases(self.kept.len())
    }

    fn close_level(&mut self) -> Solved<()> {
        let Some(start) = self.open_from.take() else {
            return Ok(());
        };
        let found = self.kept.split_off(start);
        let mut conditions = match self.in_familiar_terms(&found)? {
            Some(familiar) => self.conditions.prune(familiar, &self.kept)?,
            None => self.conditions.tidy(&found, &self.kept)?,
        };
        conditions.sort_unstable();
        let level = self.table.levels.len() - 1;
        self.kept.extend(&conditions);
        self.level_of
            .extend(conditions.iter().map(|&it| (it, level)));
        self.table.levels[level].conditions = conditions;
        Ok(())
    }

    /// Conditions of the later table that add the same states to the kept ones as `found` does.
    /// Without this, a table could go on finding new ways to say the same thing.
    fn in_familiar_terms(&mut self, found: &[Condition]) -> Solved<Option<Vec<Condition>>> {
        if found.iter().all(|it| self.familiar.contains(it)) {
            return Ok(Some(found.to_vec()));
        }
        let reached = [&self.kept, found].concat();
        let mut within = Vec::new();
        for &condition in self.familiar.iter().filter(|it| !self.kept.contains(it)) {
            if self.conditions.implies(condition, &reached)? {
                within.push(condition);
            }
        }
        let offered = [&self.kept[..], &within].concat();
        for &condition in found {
            if !self.conditions.implies(condition, &offered)? {
                return Ok(None);
            }
        }
        Ok(Some(within))
    }
}

impl Partial {
    fn rounded_bound(&self) -> f64 {
        f64::from_bits((self.bound + 0.0).to_bits() & !NOISE_BITS)
    }
}

impl Ord for Partial {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_bound = self.rounded_bound().total_cmp(&other.rounded_bound());
        by_bound.then(self.rank.cmp(&other.rank))
    }
}

impl PartialOrd for Partial {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Partial {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Partial {}
