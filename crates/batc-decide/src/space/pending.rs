//! A state's rows as they are being found.

use super::{Graph, Kind, NO_ACT, Row};
use crate::chain::Edge;
use crate::program::{Ending, NodeId};

/// An edge is merged with an equal one among this many before it.
const MERGE_WINDOW: usize = 8;

/// One state's rows while its batch is being expanded. Their edges count from its own first.
#[derive(Clone, Default)]
pub struct Pending {
    rows: Vec<Row>,
    edges: Vec<Edge>,
    /// Of the row in hand.
    first_edge: usize,
    pub chance: f64,
    pub cost: f64,
    is_stuck: bool,
}

impl Pending {
    pub fn edge_count(&self) -> usize {
        self.edges.len()
    }

    /// Moves the rows to the graph, as those of `state`.
    pub fn record(&mut self, graph: &mut Graph, state: u32) {
        let (first_row, first_edge) = (graph.rows.len() as u32, graph.edges.len() as u32);
        graph.rows.extend(self.rows.drain(..).map(|row| Row {
            edges: first_edge + row.edges.start..first_edge + row.edges.end,
            ..row
        }));
        graph.edges.append(&mut self.edges);
        graph.rows_of[state as usize] = first_row..graph.rows.len() as u32;
        (self.first_edge, self.is_stuck) = (0, false);
    }

    #[inline]
    pub fn add(&mut self, target: u32, chance: f64, cost: f64) {
        (self.chance, self.cost) = (self.chance + chance, self.cost + chance * cost);
        let mut recent = self.edges[self.first_edge..]
            .iter_mut()
            .rev()
            .take(MERGE_WINDOW);
        match recent.find(|edge| edge.target == target) {
            Some(edge) => edge.chance += chance,
            None => self.edges.push(Edge { target, chance }),
        }
    }

    /// Ends the row in hand, and makes its chances sum to 1.
    pub fn close(&mut self, reward: f64, kind: Kind, act: NodeId) {
        if self.chance != 1.0 {
            self.edges[self.first_edge..]
                .iter_mut()
                .for_each(|edge| edge.chance /= self.chance);
        }
        let edges = self.first_edge as u32..self.edges.len() as u32;
        self.rows.push(Row {
            reward,
            edges,
            kind,
            act,
        });
        (self.first_edge, self.chance, self.cost) = (self.edges.len(), 0.0, 0.0);
    }

    /// Only the first way to be stuck in a state could be chosen, so the others get no row.
    pub fn end(&mut self, ending: Ending, worth: f64) {
        if ending != Ending::Stuck || !std::mem::replace(&mut self.is_stuck, true) {
            self.close(worth, Kind::Ends(ending), NO_ACT);
        }
    }
}
