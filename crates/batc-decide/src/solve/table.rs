//! The permitted rows, laid out in the order of a sweep.

use std::ops::Range;

use batc_infer::Error;
use batc_syntax::Diagnostic;

use super::NO_ROW;
use super::permitted::Permitted;
use crate::chain::{Edge, weighted_sum};
use crate::space::Graph;

/// Its states are numbered by their positions in the order. The discount is folded into the
/// chances, and each row is taken again until the state changes, so no edge is a loop.
pub struct Table {
    /// Each state's number in the graph.
    pub states: Vec<u32>,
    /// Where each state's rows start, and where the last ends.
    bounds: Vec<u32>,
    rows: Vec<Entry>,
    edges: Vec<Edge>,
}

#[derive(Clone, Copy)]
struct Entry {
    reward: f64,
    /// Its edges follow those of the row before it.
    edges_end: u32,
    /// Its number in the graph.
    row: u32,
}

/// A row, and what taking it is worth.
#[derive(Clone, Copy)]
pub struct Offer {
    pub value: f64,
    pub reward: f64,
    pub row: u32,
}

impl Offer {
    /// How much of its value may be rounding.
    #[inline]
    pub fn noise(self) -> f64 {
        4.0 * f64::EPSILON * (self.value.abs() + self.reward.abs())
    }
}

pub fn unbounded() -> Error {
    let problem = Diagnostic::new("the value is unbounded: a loop earns a reward each time round");
    Error::NoAnswer(problem.hint("give a --horizon, or a --discount below 1"))
}

impl Table {
    pub fn new(graph: &Graph, permitted: &Permitted, discount: f64) -> Result<Self, Error> {
        let mut positions = vec![0; graph.state_count()];
        (0..)
            .zip(&permitted.order)
            .for_each(|(position, &it)| positions[it as usize] = position);
        let mut table = Self {
            states: permitted.order.clone(),
            bounds: vec![0],
            rows: Vec::with_capacity(graph.rows.len()),
            edges: Vec::with_capacity(graph.edges.len()),
        };
        for &state in &permitted.order {
            for row in graph
                .rows_at(state)
                .filter(|&it| permitted.rows[it as usize])
            {
                let (factor, reward) =
                    (graph.row(row).kind.factor(discount), graph.row(row).reward);
                let onward = graph.edges_of(row).iter().filter(|it| it.target != state);
                let leaving = match graph.targets(row).any(|it| it == state) {
                    true => 1.0 - factor + factor * onward.clone().map(|it| it.chance).sum::<f64>(),
                    false => 1.0,
                };
                if leaving > 0.0 {
                    let placed = |it: &Edge| Edge {
                        target: positions[it.target as usize],
                        ..it.scaled(factor / leaving)
                    };
                    table.edges.extend(onward.map(placed));
                    table.rows.push(Entry {
                        reward: reward / leaving,
                        edges_end: table.edges.len() as u32,
                        row,
                    });
                } else if reward > 0.0 {
                    return Err(unbounded());
                }
            }
            table.bounds.push(table.rows.len() as u32);
        }
        Ok(table)
    }

    pub fn state_count(&self) -> usize {
        self.states.len()
    }

    /// The work of one sweep.
    pub fn size(&self) -> usize {
        self.edges.len() + self.rows.len()
    }

    #[inline]
    fn first_edge(&self, state: usize) -> usize {
        let earlier = (self.bounds[state] as usize).checked_sub(1);
        earlier.map_or(0, |it| self.rows[it].edges_end as usize)
    }

    /// The states that some states' rows lead to.
    pub fn targets(&self, states: Range<usize>) -> impl Iterator<Item = usize> + '_ {
        let edges = &self.edges[self.first_edge(states.start)..self.first_edge(states.end)];
        edges.iter().map(|edge| edge.target as usize)
    }

    #[inline]
    pub fn offers<'t>(
        &'t self,
        state: usize,
        values: &'t [f64],
    ) -> impl Iterator<Item = Offer> + 't {
        let mut start = self.first_edge(state);
        let rows = &self.rows[self.bounds[state] as usize..self.bounds[state + 1] as usize];
        rows.iter().map(
            move |&Entry {
                      reward,
                      edges_end,
                      row,
                  }| {
                let edges = &self.edges
                    [std::mem::replace(&mut start, edges_end as usize)..edges_end as usize];
                Offer {
                    value: reward + weighted_sum(edges, values),
                    reward,
                    row,
                }
            },
        )
    }

    #[inline]
    pub fn best(&self, state: usize, values: &[f64]) -> Offer {
        let none = Offer {
            value: f64::NEG_INFINITY,
            reward: 0.0,
            row: NO_ROW,
        };
        self.offers(state, values).fold(
            none,
            |best, it| if it.value > best.value { it } else { best },
        )
    }
}
