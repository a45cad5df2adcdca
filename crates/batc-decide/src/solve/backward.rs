//! The graph with its edges turned round.

use crate::space::Graph;

pub struct Backward<'g> {
    pub graph: &'g Graph,
    /// Each row's state.
    owners: Vec<u32>,
    /// Where each state's entries in `incoming` start, and where the last ends.
    bounds: Vec<u32>,
    incoming: Vec<u32>,
}

/// A set of states that remembers the order in which they joined it.
pub struct Reached {
    pub order: Vec<u32>,
    is_member: Vec<bool>,
}

impl Reached {
    pub fn none(graph: &Graph) -> Self {
        Self {
            order: Vec::new(),
            is_member: vec![false; graph.state_count()],
        }
    }

    #[inline]
    pub fn contains(&self, state: u32) -> bool {
        self.is_member[state as usize]
    }

    #[inline]
    pub fn insert(&mut self, state: u32) {
        if !std::mem::replace(&mut self.is_member[state as usize], true) {
            self.order.push(state);
        }
    }

    /// Shows `visit` each member from position `first` on, and those that it inserts.
    pub fn grow(&mut self, mut first: usize, mut visit: impl FnMut(&mut Self, u32)) {
        while let Some(&state) = self.order.get(first) {
            visit(self, state);
            first += 1;
        }
    }
}

impl<'g> Backward<'g> {
    pub fn new(graph: &'g Graph) -> Self {
        let (mut owners, mut bounds) =
            (vec![0; graph.rows.len()], vec![0; graph.state_count() + 1]);
        for state in graph.states() {
            for row in graph.rows_at(state) {
                owners[row as usize] = state;
                graph.targets(row).for_each(|it| bounds[it as usize] += 1);
            }
        }
        for state in 1..bounds.len() {
            bounds[state] += bounds[state - 1];
        }
        // Filling each list from its end moves its bound down to its start.
        let mut incoming = vec![0; bounds[graph.state_count()] as usize];
        for row in graph.states().flat_map(|it| graph.rows_at(it)).rev() {
            for target in graph.targets(row) {
                bounds[target as usize] -= 1;
                incoming[bounds[target as usize] as usize] = row;
            }
        }
        Self {
            graph,
            owners,
            bounds,
            incoming,
        }
    }

    #[inline]
    pub fn owner(&self, row: u32) -> u32 {
        self.owners[row as usize]
    }

    /// The rows with an edge to `state`, once for each such edge.
    #[inline]
    pub fn rows_into(&self, state: u32) -> &[u32] {
        &self.incoming
            [self.bounds[state as usize] as usize..self.bounds[state as usize + 1] as usize]
    }

    /// The states that have a row of some kind.
    pub fn having(&self, is_wanted: impl Fn(u32) -> bool) -> Reached {
        let mut reached = Reached::none(self.graph);
        let states = self
            .graph
            .states()
            .filter(|&it| self.graph.rows_at(it).any(&is_wanted));
        states.for_each(|it| reached.insert(it));
        reached
    }

    /// `goal`, and the states from which permitted rows can lead to it, nearest first.
    pub fn leading_to(&self, mut goal: Reached, permitted: &[bool]) -> Reached {
        goal.grow(0, |goal, state| {
            let rows = self
                .rows_into(state)
                .iter()
                .filter(|&&it| permitted[it as usize]);
            rows.for_each(|&it| goal.insert(self.owner(it)));
        });
        goal
    }
}
