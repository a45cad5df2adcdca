//! A recursive Markov chain (Etessami and Yannakakis, 2009), solved by iteration from below.
//!
//! A call is an edge to each state in which its caller goes on, with the chance that the
//! activation returns there. Those chances come from following the activation, calls and all.

use rustc_hash::FxHashMap;

use super::exact::Fates;
use crate::chain::{Allowance, Chain, Edge};
use crate::space::{Kind, Space};

/// Iteration ends when nothing changes by more than this share of itself.
const STILL: f64 = 1e-14;
/// The probability that may be left unaccounted for.
const SLACK: f64 = 1e-10;
const MOST_ROUNDS: usize = 20_000;

/// `None` unless every run ends, and soon enough for the iteration to show it.
pub fn fates(space: &Space, discount: f64, allowance: &mut Allowance) -> Option<Fates> {
    let graph = &space.graph;
    let only_row = |state| graph.rows_at(state).next();
    let mut fates = Fates {
        masses: vec![0.0; graph.state_count()],
        ..Fates::default()
    };
    let mut counts = visits(space, 1.0, allowance)?;
    for (state, &mass) in graph.states().zip(&counts) {
        if let Some(Kind::Ends(ending)) = only_row(state).map(|it| graph.row(it).kind) {
            fates.end(state, mass, ending);
        }
    }
    if discount < 1.0 {
        counts = visits(space, discount, allowance)?;
    }
    fates.reward = graph.total(&counts, only_row, |row| row.reward);
    ((fates.masses.iter().sum::<f64>() - 1.0).abs() < SLACK).then_some(fates)
}

/// The expected discounted visits to each state, at any depth.
fn visits(space: &Space, discount: f64, allowance: &mut Allowance) -> Option<Vec<f64>> {
    let graph = &space.graph;
    let entries = space.activations().map(|it| Edge {
        target: it.entry,
        chance: 1.0,
    });
    let start: Vec<Edge> = graph.start.iter().copied().chain(entries).collect();
    // Activations share no state, so one pass follows them all, each begun once.
    let each = fixed_point(vec![0.0; graph.state_count()], |each| {
        let chain = chain(space, each, discount);
        allowance.spend(64 * chain.size())?;
        let traffic = chain.traffic(&start, allowance)?;
        traffic.traps.is_empty().then_some(traffic.visits)
    })?;
    let begun = fixed_point(vec![0.0; 1 + space.activations().count()], |begun| {
        allowance.spend(graph.state_count())?;
        let calls = |state: u32| begun[space.activation_of(state)] * each[state as usize];
        let called = space
            .activations()
            .map(|it| it.callers.iter().map(|it| calls(it.state)).sum());
        Some([1.0].into_iter().chain(called).collect())
    })?;
    Some(
        graph
            .states()
            .zip(&each)
            .map(|(state, count)| count * begun[space.activation_of(state)])
            .collect(),
    )
}

fn fixed_point(
    mut values: Vec<f64>,
    mut improve: impl FnMut(&[f64]) -> Option<Vec<f64>>,
) -> Option<Vec<f64>> {
    for _ in 0..MOST_ROUNDS {
        let better = improve(&values)?;
        if better
            .iter()
            .zip(&values)
            .all(|(new, old)| new - old <= STILL * new)
        {
            return Some(better);
        }
        values = better;
    }
    None
}

/// The chain in which an activation returns in each state as often as `visits` says.
fn chain(space: &Space, visits: &[f64], discount: f64) -> Chain {
    let mut calls = FxHashMap::default();
    for activation in space.activations() {
        calls.extend(
            activation
                .callers
                .iter()
                .map(|it| (it.state, (&it.resumptions, &activation.exits))),
        );
    }
    let (graph, mut chain) = (&space.graph, Chain::default());
    for state in graph.states() {
        let Some(&(resumptions, exits)) = calls.get(&state) else {
            graph.add_to(&mut chain, graph.rows_at(state).next(), discount);
            continue;
        };
        let edge = |(&target, &exit): (&u32, &u32)| Edge {
            target,
            chance: visits[exit as usize],
        };
        let edges = resumptions.iter().zip(exits).map(edge);
        let returning: f64 = edges.clone().map(|it| it.chance).sum();
        chain.push(edges, (1.0 - returning).max(0.0));
    }
    chain
}
