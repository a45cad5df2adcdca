//! The rows that a policy may take whatever their values, when there is no horizon.

use batc_infer::Error;
use batc_syntax::Diagnostic;

use super::backward::{Backward, Reached};
use crate::chain::Components;
use crate::program::Ending;
use crate::space::{Graph, Kind};

pub struct Permitted {
    pub rows: Vec<bool>,
    /// The states that permitted rows can reach. Each comes after those that it leads to at once,
    /// and as far as possible after those nearer an end.
    pub order: Vec<u32>,
}

pub fn permitted(backward: &Backward, discount: f64) -> Result<Permitted, Error> {
    let graph = backward.graph;
    let mut rows = vec![true; graph.rows.len()];
    let mut ending = can_end(backward, &rows);
    if discount == 1.0 {
        ending = keep_ending(backward, &mut rows, ending);
        if !graph.start.iter().all(|it| ending.contains(it.target)) {
            let problem =
                Diagnostic::new("no policy is sure to end, so the value may be unbounded");
            return Err(Error::NoAnswer(
                problem.hint("give a --horizon, or a --discount below 1"),
            ));
        }
    }
    if graph.rows.iter().any(|row| row.kind.fails()) {
        keep_succeeding(backward, &mut rows, discount);
    }
    let reached = rows.contains(&false).then(|| reachable(graph, &rows));
    let is_reached = |state: &u32| reached.as_ref().is_none_or(|it| it.contains(*state));
    let roots = ending
        .order
        .into_iter()
        .chain(graph.states().rev())
        .filter(is_reached);
    let successors = |state| graph.at_once(state).filter(is_reached);
    let order = Components::new(graph.state_count(), roots, successors).order;
    Ok(Permitted { rows, order })
}

fn can_end(backward: &Backward, rows: &[bool]) -> Reached {
    let ends = |row| matches!(backward.graph.row(row).kind, Kind::Ends(_));
    backward.leading_to(backward.having(ends), rows)
}

/// Forbids each row after which a run might never end. Gives the states that are left.
fn keep_ending(backward: &Backward, rows: &mut [bool], mut ending: Reached) -> Reached {
    let graph = backward.graph;
    let mut doomed = Reached::none(graph);
    while ending.order.len() + doomed.order.len() < graph.state_count() {
        let known = doomed.order.len();
        graph
            .states()
            .filter(|&it| !ending.contains(it))
            .for_each(|it| doomed.insert(it));
        doomed.grow(known, |doomed, state| {
            for &row in backward.rows_into(state) {
                let owner = backward.owner(row);
                if std::mem::take(&mut rows[row as usize])
                    && graph.rows_at(owner).all(|it| !rows[it as usize])
                {
                    doomed.insert(owner);
                }
            }
        });
        ending = can_end(backward, rows);
    }
    ending
}

/// Forbids each row that cannot succeed, in a state that has one which can.
fn keep_succeeding(backward: &Backward, rows: &mut [bool], discount: f64) {
    let graph = backward.graph;
    let finishes = |row| graph.row(row).kind == Kind::Ends(Ending::Finished);
    let mut goal = backward.having(finishes);
    if discount < 1.0 {
        let bounded = cannot_last(backward);
        graph
            .states()
            .filter(|&it| !bounded.contains(it))
            .for_each(|it| goal.insert(it));
    }
    let hopeful = backward.leading_to(goal, rows);
    for row in hopeful.order.iter().flat_map(|&it| graph.rows_at(it)) {
        rows[row as usize] &= finishes(row) || graph.targets(row).any(|it| hopeful.contains(it));
    }
}

/// The states from which no run goes on for ever.
fn cannot_last(backward: &Backward) -> Reached {
    let graph = backward.graph;
    let edge_count = |state| {
        graph
            .rows_at(state)
            .map(|it| graph.edges_of(it).len())
            .sum()
    };
    let mut open_edges: Vec<usize> = graph.states().map(edge_count).collect();
    let mut bounded = Reached::none(graph);
    graph
        .states()
        .filter(|&it| open_edges[it as usize] == 0)
        .for_each(|it| bounded.insert(it));
    bounded.grow(0, |bounded, state| {
        for owner in backward
            .rows_into(state)
            .iter()
            .map(|&it| backward.owner(it))
        {
            open_edges[owner as usize] -= 1;
            if open_edges[owner as usize] == 0 {
                bounded.insert(owner);
            }
        }
    });
    bounded
}

fn reachable(graph: &Graph, rows: &[bool]) -> Reached {
    let mut reached = Reached::none(graph);
    graph.start.iter().for_each(|it| reached.insert(it.target));
    reached.grow(0, |reached, state| {
        let rows = graph.rows_at(state).filter(|&it| rows[it as usize]);
        rows.flat_map(|it| graph.targets(it))
            .for_each(|it| reached.insert(it));
    });
    reached
}
