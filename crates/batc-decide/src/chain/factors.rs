//! Solves a chain directly, by removing its states one by one.
//!
//! A state's chance of being left is summed from its ways out, as in the method of Grassmann,
//! Taksar and Heyman. Nothing is subtracted, so a chance of 1e-15 keeps all its digits.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Chain, Edge};

/// The most edges that removals may add, which bounds the memory.
const MOST_FILL: usize = 30_000_000;
const ABSENT: u32 = u32::MAX;

/// The removals, in order.
pub struct Factors(Vec<Removal>);

/// A state and its edges, among the states that were left when it was removed.
struct Removal {
    state: usize,
    leaving: f64,
    outgoing: Vec<Edge>,
    /// Here an edge's target is its source.
    incoming: Vec<Edge>,
}

/// What is left of the chain. It has no edge from a state to itself, and none twice.
struct Remnant {
    outgoing: Vec<Vec<Edge>>,
    /// May still list states that have been removed.
    sources: Vec<Vec<u32>>,
    source_counts: Vec<usize>,
    leaks: Vec<f64>,
    is_removed: Vec<bool>,
    /// Where each target is among the edges of the state in hand.
    positions: Vec<u32>,
    work: usize,
    fill: usize,
}

impl Factors {
    /// `None` if it takes more than `budget` operations, or if some run cannot end.
    pub fn new(chain: &Chain, budget: usize) -> Option<Self> {
        let mut remnant = Remnant::new(chain);
        // A state's entry in the queue is renewed at once if its price falls, and late if it rises.
        let mut queued: Vec<usize> = (0..chain.state_count())
            .map(|it| remnant.price(it))
            .collect();
        let mut queue: BinaryHeap<_> = queued.iter().copied().zip(0_usize..).map(Reverse).collect();
        let mut removals = Vec::new();
        while let Some(Reverse((price, state))) = queue.pop() {
            if remnant.is_removed[state] || price != queued[state] {
                continue;
            } else if remnant.price(state) > price {
                queued[state] = remnant.price(state);
                queue.push(Reverse((queued[state], state)));
                continue;
            } else if remnant.work + price > budget || remnant.fill > MOST_FILL {
                return None;
            }
            let removal = remnant.remove(state)?;
            for edge in removal.incoming.iter().chain(&removal.outgoing) {
                let neighbour = edge.target as usize;
                if remnant.price(neighbour) < queued[neighbour] {
                    queued[neighbour] = remnant.price(neighbour);
                    queue.push(Reverse((queued[neighbour], neighbour)));
                }
            }
            removals.push(removal);
        }
        Some(Self(removals))
    }

    /// The expected visits to each state, given the mass that starts in each.
    pub fn visits(&self, masses: Vec<f64>) -> Vec<f64> {
        self.solve(masses, |it| &it.outgoing, |it| &it.incoming)
    }

    /// The expected total reward from each state, given the reward of a visit to each.
    pub fn values(&self, rewards: Vec<f64>) -> Vec<f64> {
        self.solve(rewards, |it| &it.incoming, |it| &it.outgoing)
    }

    fn solve(
        &self,
        mut amounts: Vec<f64>,
        handed_to: fn(&Removal) -> &[Edge],
        taken_from: fn(&Removal) -> &[Edge],
    ) -> Vec<f64> {
        for removal in &self.0 {
            let amount = amounts[removal.state];
            for edge in handed_to(removal) {
                amounts[edge.target as usize] += amount * (edge.chance / removal.leaving);
            }
        }
        for removal in self.0.iter().rev() {
            let later = super::weighted_sum(taken_from(removal), &amounts);
            amounts[removal.state] = (amounts[removal.state] + later) / removal.leaving;
        }
        amounts
    }
}

impl Remnant {
    fn new(chain: &Chain) -> Self {
        let count = chain.state_count();
        let mut remnant = Self {
            outgoing: vec![Vec::new(); count],
            sources: vec![Vec::new(); count],
            source_counts: vec![0; count],
            leaks: chain.leaks.clone(),
            is_removed: vec![false; count],
            positions: vec![ABSENT; count],
            work: 0,
            fill: 0,
        };
        for state in 0..count {
            remnant.add_edges(state, chain.edges_of(state as u32), 1.0);
        }
        remnant
    }

    /// The most edges that removing `state` could add.
    fn price(&self, state: usize) -> usize {
        self.source_counts[state] * self.outgoing[state].len()
    }

    fn remove(&mut self, state: usize) -> Option<Removal> {
        self.is_removed[state] = true;
        let outgoing = std::mem::take(&mut self.outgoing[state]);
        let leaving = self.leaks[state] + outgoing.iter().map(|it| it.chance).sum::<f64>();
        if leaving <= 0.0 {
            return None;
        }
        outgoing
            .iter()
            .for_each(|it| self.source_counts[it.target as usize] -= 1);
        let mut incoming = Vec::new();
        for source in std::mem::take(&mut self.sources[state]) {
            let edges = &mut self.outgoing[source as usize];
            if let Some(position) = edges.iter().position(|it| it.target as usize == state) {
                let chance = edges.swap_remove(position).chance;
                incoming.push(Edge {
                    target: source,
                    chance,
                });
                self.leaks[source as usize] += chance / leaving * self.leaks[state];
                self.add_edges(source as usize, &outgoing, chance / leaving);
            }
        }
        Some(Removal {
            state,
            leaving,
            outgoing,
            incoming,
        })
    }

    fn add_edges(&mut self, source: usize, added: &[Edge], share: f64) {
        /// What a queue's entry and a list's growth cost, in steps through an edge.
        const OVERHEAD: usize = 100;
        let edges = &mut self.outgoing[source];
        for (position, edge) in (0..).zip(edges.iter()) {
            self.positions[edge.target as usize] = position;
        }
        for edge in added.iter().filter(|it| it.target as usize != source) {
            let target = edge.target as usize;
            match self.positions[target] {
                ABSENT => {
                    self.positions[target] = edges.len() as u32;
                    edges.push(edge.scaled(share));
                    self.sources[target].push(source as u32);
                    self.source_counts[target] += 1;
                    self.fill += 1;
                }
                position => edges[position as usize].chance += edge.chance * share,
            }
        }
        edges
            .iter()
            .for_each(|it| self.positions[it.target as usize] = ABSENT);
        self.work += 2 * edges.len() + added.len() + OVERHEAD;
    }
}
