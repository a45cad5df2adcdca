//! Value iteration from below, which stops only when a bound from above has been proved.
//!
//! Every state may *give up* for a low value, the floor, and a sweep changes a row only for a
//! strictly better one. So the rows in hand never form a loop, unless it earns without bound.
//! The upper bound is guessed and then checked, as in Hartmanns and Kaminski's optimistic value
//! iteration. Where sweeps are slow to converge, the rows in hand are also valued directly.

use batc_infer::Error;

use super::table::{Table, unbounded};
use super::{NO_ROW, no_convergence};
use crate::chain::{Allowance, CHEAP, Chain, Factors, SETUP};
use crate::space::Graph;

/// A sweep skips this many states at a time, when nothing that they read has changed.
const BLOCK: usize = 64;
const FIRST_REVIEW: u64 = 16;

pub struct Iteration<'a> {
    graph: &'a Graph,
    table: &'a Table,
    discount: f64,
    floor: f64,
    /// By position in the table.
    pub values: Vec<f64>,
    /// By state of the graph; [`NO_ROW`] gives up.
    pub rows: Vec<u32>,
    pub sweeps: u64,
    work: usize,
    /// For each block, those that read it.
    readers: Vec<Vec<u32>>,
    is_stale: Vec<bool>,
}

impl<'a> Iteration<'a> {
    pub fn new(graph: &'a Graph, table: &'a Table, discount: f64, floor: f64) -> Self {
        let mut readers = vec![Vec::new(); table.state_count().div_ceil(BLOCK)];
        for (block, first) in (0..).zip((0..table.state_count()).step_by(BLOCK)) {
            for target in table.targets(first..table.state_count().min(first + BLOCK)) {
                let readers = &mut readers[target / BLOCK];
                if readers.last() != Some(&block) {
                    readers.push(block);
                }
            }
        }
        Self {
            graph,
            table,
            discount,
            floor,
            values: vec![floor; table.state_count()],
            rows: vec![NO_ROW; graph.state_count()],
            sweeps: 0,
            work: 0,
            is_stale: vec![true; readers.len()],
            readers,
        }
    }

    /// Sweeps until no value is more than `precision` too low.
    pub fn converge(&mut self, precision: f64, allowance: &mut Allowance) -> Result<(), Error> {
        let mut threshold = precision
            * if self.discount < 1.0 {
                1.0 - self.discount
            } else {
                1e-4
            };
        let mut next_review = FIRST_REVIEW;
        loop {
            let before = self.work;
            let rise = self.sweep();
            if rise == 0.0 || rise < threshold && self.is_within(precision) {
                return self.check_bounded(allowance);
            } else if rise < threshold {
                threshold = rise / 16.0;
            }
            if self.sweeps >= next_review {
                self.check_bounded(allowance)?;
                next_review = if self.value_rows(precision) {
                    self.sweeps + 1
                } else {
                    2 * self.sweeps
                };
            }
            allowance
                .spend(self.work - before)
                .filter(|()| rise.is_finite())
                .ok_or_else(no_convergence)?;
        }
    }

    /// Gives the greatest rise.
    fn sweep(&mut self) -> f64 {
        let (table, mut rise) = (self.table, 0.0);
        let block_work = table.size().div_ceil(self.readers.len());
        for (block, readers) in self.readers.iter().enumerate() {
            if !std::mem::take(&mut self.is_stale[block]) {
                continue;
            }
            let mut block_rise = 0.0;
            for position in block * BLOCK..table.state_count().min((block + 1) * BLOCK) {
                let best = table.best(position, &self.values);
                let gain = best.value - self.values[position];
                if gain > best.noise() {
                    self.values[position] = best.value;
                    self.rows[table.states[position] as usize] = best.row;
                    block_rise = if gain > block_rise { gain } else { block_rise };
                }
            }
            if block_rise > 0.0 {
                readers
                    .iter()
                    .for_each(|&it| self.is_stale[it as usize] = true);
                rise = block_rise.max(rise);
            }
            self.work += block_work;
        }
        self.sweeps += 1;
        self.work += self.readers.len();
        rise
    }

    /// Whether some values, at most `margin` above those in hand, are ones that no row can raise.
    fn is_within(&mut self, margin: f64) -> bool {
        let mut upper: Vec<f64> = self.values.iter().map(|it| it + margin).collect();
        (0..self.sweeps / 32 + 2).any(|_| {
            self.work += self.table.size();
            let mut holds = true;
            for position in 0..upper.len() {
                let best = self.table.best(position, &upper);
                holds &= best.value <= upper[position] + 2.0 * best.noise();
                upper[position] = upper[position].min(best.value);
            }
            holds
        })
    }

    fn chain(&self) -> Chain {
        let row = |state: u32| Some(self.rows[state as usize]).filter(|&it| it != NO_ROW);
        self.graph.chain(row, self.discount)
    }

    fn reward(&self, state: u32) -> f64 {
        match self.rows[state as usize] {
            NO_ROW => self.floor,
            row => self.graph.row(row).reward,
        }
    }

    /// Refuses rows that form a loop whose mean reward is more than rounding.
    fn check_bounded(&mut self, allowance: &mut Allowance) -> Result<(), Error> {
        let earns = |row: &crate::space::Row| row.reward > 0.0 && !row.edges.is_empty();
        if self.discount < 1.0 || !self.graph.rows.iter().any(earns) {
            return Ok(());
        }
        let chain = self.chain();
        self.work += 4 * chain.size();
        for states in chain.closed_components(self.table.states.iter().copied()) {
            let rewards: Vec<f64> = states.iter().map(|&it| self.reward(it)).collect();
            let shares = match rewards.iter().all(|&it| it >= 0.0) {
                true => vec![1.0; states.len()],
                false => chain
                    .shares(&states, allowance)
                    .ok_or_else(no_convergence)?,
            };
            let terms = || {
                shares
                    .iter()
                    .zip(&rewards)
                    .map(|(share, reward)| share * reward)
            };
            if terms().sum::<f64>() > 1e-12 * terms().map(f64::abs).sum::<f64>() {
                return Err(unbounded());
            }
        }
        Ok(())
    }

    /// Raises the values to what the rows in hand earn, if that is cheap to find. Gives whether
    /// it gained more than `precision`.
    fn value_rows(&mut self, precision: f64) -> bool {
        let budget = (self.work / 8).max(CHEAP);
        if 4 * SETUP * self.graph.state_count() > budget {
            return false;
        }
        let Some(factors) = Factors::new(&self.chain(), budget) else {
            return false;
        };
        let earned = factors.values(self.graph.states().map(|it| self.reward(it)).collect());
        let mut has_gained = false;
        for (value, &state) in self.values.iter_mut().zip(&self.table.states) {
            has_gained |= earned[state as usize] > *value + precision + 1e-12 * value.abs();
            *value = value.max(earned[state as usize]);
        }
        self.is_stale.fill(true);
        self.work += SETUP * self.graph.state_count();
        has_gained
    }
}
