//! Loops in which no action is done, as in `(star (when wet (dry)))`. Going round one gains
//! nothing, so each of its states is given the loop's ways out instead.

use batc_infer::Error;
use batc_syntax::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::chain::Components;
use crate::program::Ending;
use crate::space::{Graph, Kind, NO_ACT, Row};

/// The most rows that copying may add.
const MOST_COPIES: usize = 20_000_000;

/// The state that each copied row came from.
pub type Origins = FxHashMap<u32, u32>;

pub fn remove_cycles(graph: &mut Graph) -> Result<Origins, Error> {
    let mut origins = Origins::default();
    if graph.rows.iter().all(|row| row.kind != Kind::Passes) {
        return Ok(origins);
    }
    let components = Components::new(graph.state_count(), graph.states(), |it| graph.at_once(it));
    for states in components.iter() {
        if states.len() == 1 && graph.at_once(states[0]).all(|it| it != states[0]) {
            continue;
        }
        let members: FxHashSet<u32> = states.iter().copied().collect();
        let mut lists = Vec::new();
        for &state in states {
            lists.push(exits(graph, state, &members)?);
            if origins.len() + lists.len() * lists[0].len().max(states.len() / 64) > MOST_COPIES {
                return Err(Error::no_answer(
                    "too many states lie on a loop that does no action",
                ));
            }
        }
        for (&state, exits) in states.iter().zip(lists) {
            replace_rows(graph, state, &exits, &mut origins);
        }
    }
    Ok(origins)
}

struct Exit {
    state: u32,
    row: u32,
}

/// The rows that leave the loop, in the order that a search from `start` meets them.
fn exits(graph: &Graph, start: u32, members: &FxHashSet<u32>) -> Result<Vec<Exit>, Diagnostic> {
    let (mut exits, mut seen) = (Vec::new(), FxHashSet::from_iter([start]));
    let mut path = vec![(start, graph.rows_at(start))];
    while let Some((state, rows)) = path.last_mut() {
        let Some(row) = rows.next() else {
            path.pop();
            continue;
        };
        let stays = graph.row(row).kind == Kind::Passes
            && graph.targets(row).any(|it| members.contains(&it));
        match graph.edges_of(row) {
            _ if !stays => exits.push(Exit { state: *state, row }),
            &[only] => path.extend(
                seen.insert(only.target)
                    .then(|| (only.target, graph.rows_at(only.target))),
            ),
            _ => {
                return Err(
                    Diagnostic::new("the program draws in a loop that does no action")
                        .hint("`solve` needs chance to come with actions"),
                );
            }
        }
    }
    Ok(exits)
}

/// A run that can never leave the loop is stuck.
fn replace_rows(graph: &mut Graph, state: u32, exits: &[Exit], origins: &mut Origins) {
    let first = graph.rows.len() as u32;
    for exit in exits {
        origins.insert(graph.rows.len() as u32, exit.state);
        graph.rows.push(graph.row(exit.row).clone());
    }
    if exits.is_empty() {
        graph.rows.push(Row {
            reward: graph.worths[state as usize],
            edges: 0..0,
            kind: Kind::Ends(Ending::Stuck),
            act: NO_ACT,
        });
    }
    graph.rows_of[state as usize] = first..graph.rows.len() as u32;
}
