//! The states that a program can reach, and what can happen in each.

use std::ops::Range;

use crate::chain::{Chain, Edge};
use crate::program::{Ending, NodeId};

/// A Markov decision process. States, rows and edges are numbered.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Each state's rows, in the order written. A state that was not expanded has none.
    pub rows_of: Vec<Range<u32>>,
    pub rows: Vec<Row>,
    pub edges: Vec<Edge>,
    /// Each state's reward: NaN in the middle of a move, and until the state's turn has come.
    pub worths: Vec<f64>,
    /// The fewest actions that lead to each state.
    pub depths: Vec<u32>,
    /// The states at the start.
    pub start: Vec<Edge>,
}

/// One thing that can be done in a state.
#[derive(Clone, Debug)]
pub struct Row {
    /// Earned on taking it.
    pub reward: f64,
    pub edges: Range<u32>,
    pub kind: Kind,
    /// The action that it begins, or else [`NO_ACT`].
    pub act: NodeId,
}

pub const NO_ACT: NodeId = NodeId::FINISHED;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// No time passes: it tests, chooses, calls, or is an early stage of an action.
    Passes,
    /// It completes an action, which uses up the horizon and is discounted.
    Acts,
    Ends(Ending),
}

impl Kind {
    /// What the future counts for after it.
    pub fn factor(self, discount: f64) -> f64 {
        match self {
            Self::Passes => 1.0,
            Self::Acts => discount,
            Self::Ends(_) => 0.0,
        }
    }

    pub fn fails(self) -> bool {
        matches!(self, Self::Ends(Ending::Stuck | Ending::Stopped))
    }
}

impl Graph {
    pub fn state_count(&self) -> usize {
        self.rows_of.len()
    }

    pub fn states(&self) -> Range<u32> {
        0..self.rows_of.len() as u32
    }

    pub fn bytes(&self) -> usize {
        let per_state = size_of::<Range<u32>>() + size_of::<f64>() + size_of::<u32>();
        self.state_count() * per_state + size_of_val(&self.rows[..]) + size_of_val(&self.edges[..])
    }

    /// The least and greatest of 0 and the rows' rewards.
    pub fn reward_range(&self) -> (f64, f64) {
        let rewards = self.rows.iter().map(|row| row.reward);
        rewards.fold((0.0, 0.0), |(least, greatest), it| {
            (it.min(least), it.max(greatest))
        })
    }

    #[inline]
    pub fn rows_at(&self, state: u32) -> Range<u32> {
        self.rows_of[state as usize].clone()
    }

    #[inline]
    pub fn row(&self, row: u32) -> &Row {
        &self.rows[row as usize]
    }

    #[inline]
    pub fn edges_of(&self, row: u32) -> &[Edge] {
        let Range { start, end } = self.row(row).edges;
        &self.edges[start as usize..end as usize]
    }

    #[inline]
    pub fn targets(&self, row: u32) -> impl Iterator<Item = u32> + '_ {
        self.edges_of(row).iter().map(|edge| edge.target)
    }

    /// The states that `state` can lead to before any time passes.
    pub fn at_once(&self, state: u32) -> impl Iterator<Item = u32> + '_ {
        let rows = self
            .rows_at(state)
            .filter(|&it| self.row(it).kind == Kind::Passes);
        rows.flat_map(|it| self.targets(it))
    }

    /// The sum of `amount` over all visits, in which each state takes its row of `policy`.
    pub fn total(
        &self,
        visits: &[f64],
        policy: impl Fn(u32) -> Option<u32>,
        amount: impl Fn(&Row) -> f64,
    ) -> f64 {
        let share = |(state, count): (u32, &f64)| Some(count * amount(self.row(policy(state)?)));
        self.states()
            .zip(visits)
            .filter_map(share)
            .fold(0.0, |sum, share| sum + share)
    }

    /// The chain in which each state takes its row of `policy`. Where it has none, the run ends.
    pub fn chain(&self, policy: impl Fn(u32) -> Option<u32>, discount: f64) -> Chain {
        let mut chain = Chain::default();
        for row in self.states().map(policy) {
            self.add_to(&mut chain, row, discount);
        }
        chain
    }

    /// Gives a chain one more state, which takes `row`.
    pub fn add_to(&self, chain: &mut Chain, row: Option<u32>, discount: f64) {
        let factor = row.map_or(0.0, |it| self.row(it).kind.factor(discount));
        let edges = row
            .filter(|_| factor > 0.0)
            .map_or(&[][..], |it| self.edges_of(it));
        chain.push(edges.iter().map(|it| it.scaled(factor)), 1.0 - factor);
    }
}
