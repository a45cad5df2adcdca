//! Moves the runs' probability forward one action at a time, up to a horizon.

use batc_infer::Error;

use super::exact::Fates;
use super::idles;
use crate::chain::{Allowance, Edge};
use crate::space::{Graph, Kind};

/// Less probability than this is not followed.
const DUST: f64 = 1e-200;

/// Probability spread over a few of the states.
struct Layer {
    masses: Vec<f64>,
    states: Vec<u32>,
}

impl Layer {
    fn new(graph: &Graph) -> Self {
        Self {
            masses: vec![0.0; graph.state_count()],
            states: Vec::new(),
        }
    }

    fn add(&mut self, edges: &[Edge], mass: f64) {
        for edge in edges.iter().filter(|it| it.chance * mass > DUST) {
            let held = &mut self.masses[edge.target as usize];
            self.states.extend((*held == 0.0).then_some(edge.target));
            *held += edge.chance * mass;
        }
    }

    fn take(&mut self, state: u32) -> f64 {
        std::mem::take(&mut self.masses[state as usize])
    }
}

/// `None` if the allowance runs out.
pub fn fates(
    graph: &Graph,
    horizon: u64,
    discount: f64,
    allowance: &mut Allowance,
) -> Result<Option<Fates>, Error> {
    let chain = graph.chain(
        |it| {
            graph
                .rows_at(it)
                .next()
                .filter(|&it| graph.row(it).kind == Kind::Passes)
        },
        1.0,
    );
    if !chain.closed_components(graph.states()).is_empty() {
        return Err(idles());
    }
    let mut fates = Fates {
        masses: vec![0.0; graph.state_count()],
        ..Fates::default()
    };
    let (mut now, mut later, mut factor) = (Layer::new(graph), Layer::new(graph), 1.0);
    now.add(&graph.start, 1.0);
    for _ in 0..horizon {
        if now.states.is_empty() {
            break;
        }
        while !now.states.is_empty() {
            let work = advance(graph, &mut now, &mut later, factor, &mut fates);
            if allowance.spend(work).is_none() {
                return Ok(None);
            }
        }
        std::mem::swap(&mut now, &mut later);
        factor *= discount;
    }
    for &state in &now.states {
        let mass = now.masses[state as usize];
        // The search may have paused before it came to this state.
        if graph.worths[state as usize].is_nan() {
            fates.lost += mass;
        } else {
            fates.masses[state as usize] += mass;
            fates.reward += factor * mass * graph.worths[state as usize];
        }
    }
    Ok(Some(fates))
}

/// Takes each state in `now` through its row. Gives the work done.
fn advance(
    graph: &Graph,
    now: &mut Layer,
    later: &mut Layer,
    factor: f64,
    fates: &mut Fates,
) -> usize {
    let mut work = 16;
    for state in std::mem::take(&mut now.states) {
        let mass = now.take(state);
        let Some(row) = graph.rows_at(state).next() else {
            fates.lost += mass;
            continue;
        };
        fates.reward += factor * mass * graph.row(row).reward;
        work += 2 * (graph.edges_of(row).len() + 1);
        match graph.row(row).kind {
            Kind::Passes => now.add(graph.edges_of(row), mass),
            Kind::Acts => later.add(graph.edges_of(row), mass),
            Kind::Ends(ending) => fates.end(state, mass, ending),
        }
    }
    work
}
