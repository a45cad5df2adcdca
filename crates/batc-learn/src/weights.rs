//! Whole weights that fall least short of demands on their differences, and then are smallest.
//!
//! The cost is a sum of convex functions of weights and of their differences. Such a sum is least
//! where raising or lowering any set of weights by 1 gains nothing, and the best set to move is a
//! minimum cut.

use petgraph::algo::dinics;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::{Dfs, EdgeRef};

/// That one fluent should weigh at least 1 more than another, and how many rows ask for it.
pub(crate) struct Demand {
    pub heavier: usize,
    pub lighter: usize,
    pub rows: i64,
}

impl Demand {
    pub fn shortfall(&self, weights: &[i64]) -> i64 {
        self.shortfall_at(weights[self.heavier] - weights[self.lighter])
    }

    fn shortfall_at(&self, lead: i64) -> i64 {
        self.rows * (1 - lead).max(0)
    }
}

pub(crate) fn best_weights(fluents: usize, demands: &[Demand]) -> Vec<i64> {
    let mut weights = vec![0; fluents];
    loop {
        let has_moved = [1, -1].map(|step| shift_best_set(&mut weights, demands, step));
        if has_moved == [false; 2] {
            return weights;
        }
    }
}

/// Adds `step` to the set of weights that gains most by it, unless none gains.
fn shift_best_set(weights: &mut [i64], demands: &[Demand], step: i64) -> bool {
    // A unit of shortfall costs more than the sizes of the best weights can add up to.
    let price = (weights.len() * weights.len() + 1) as i64;
    let mut costs: Vec<i64> = weights
        .iter()
        .map(|it| (it + step).abs() - it.abs())
        .collect();
    let mut network = Network::new(weights.len());
    for demand in demands {
        let lead = weights[demand.heavier] - weights[demand.lighter];
        let change = |by: i64| price * (demand.shortfall_at(lead + by) - demand.shortfall_at(lead));
        costs[demand.heavier] += change(step);
        costs[demand.lighter] -= change(step);
        // What moving only the lighter one costs beyond that.
        network.link(demand.heavier, demand.lighter, change(step) + change(-step));
    }
    for (fluent, &cost) in costs.iter().enumerate() {
        network.link(network.source, fluent, cost);
        network.link(fluent, network.sink, -cost);
    }
    let greatest_gain: i64 = costs.iter().map(|&it| (-it).max(0)).sum();
    let cut = network.least_cut();
    if cut.capacity >= greatest_gain as u64 {
        return false;
    }
    for (weight, is_beyond) in weights.iter_mut().zip(cut.is_beyond) {
        *weight += step * i64::from(is_beyond);
    }
    true
}

/// A node for each fluent, then a source and a sink.
struct Network {
    graph: DiGraph<(), u64>,
    source: usize,
    sink: usize,
}

struct Cut {
    capacity: u64,
    /// For each node, whether it is on the sink's side.
    is_beyond: Vec<bool>,
}

impl Network {
    fn new(fluents: usize) -> Self {
        let mut graph = DiGraph::new();
        for _ in 0..fluents + 2 {
            graph.add_node(());
        }
        Self {
            graph,
            source: fluents,
            sink: fluents + 1,
        }
    }

    /// Adds an edge, if its capacity is positive.
    fn link(&mut self, from: usize, to: usize, capacity: i64) {
        if capacity > 0 {
            let [from, to] = [from, to].map(NodeIndex::new);
            self.graph.add_edge(from, to, capacity as u64);
        }
    }

    fn least_cut(&self) -> Cut {
        let [source, sink] = [self.source, self.sink].map(NodeIndex::new);
        let (capacity, flows) = dinics(&self.graph, source, sink);
        let mut residual = self.graph.filter_map(|_, _| Some(()), |_, _| None::<()>);
        for (edge, flow) in self.graph.edge_references().zip(flows) {
            residual
                .extend_with_edges((flow < *edge.weight()).then(|| (edge.source(), edge.target())));
            residual.extend_with_edges((flow > 0).then(|| (edge.target(), edge.source())));
        }
        let mut is_beyond = vec![true; self.graph.node_count()];
        let mut search = Dfs::new(&residual, source);
        while let Some(reached) = search.next(&residual) {
            is_beyond[reached.index()] = false;
        }
        Cut {
            capacity,
            is_beyond,
        }
    }
}
