//! Backward induction, for a limited number of actions.

use batc_infer::Error;

use super::{Change, Decisions, NO_ROW, no_convergence};
use crate::chain::{Allowance, Components, Edge};
use crate::program::Ending;
use crate::space::{Graph, Kind};

/// Values this close, for their size, differ only by rounding.
const TIE: f64 = 1e-12;
/// A chance of success is kept from underflowing, since any chance beats none.
const SLIMMEST: f64 = 1e-200;
/// A policy that changes with time more often than this is not kept.
const MOST_CHANGES: usize = 1 << 25;
/// After this many passes, values that are still changing are not expected to settle.
const PATIENCE: u64 = 50_000;

#[derive(Clone, Copy, Debug, PartialEq)]
struct Prospect {
    value: f64,
    success: f64,
}

pub fn solve(
    graph: &Graph,
    horizon: u64,
    discount: f64,
    allowance: &mut Allowance,
) -> Result<Decisions, Error> {
    let mut order =
        Components::new(graph.state_count(), graph.states(), |it| graph.at_once(it)).order;
    order.sort_by_key(|&it| graph.depths[it as usize]);
    let (least, greatest) = graph.reward_range();
    let induction = Induction {
        graph,
        discount,
        cancelled: greatest.min(-least),
    };
    let mut later: Vec<Prospect> = graph
        .worths
        .iter()
        .map(|&value| Prospect {
            value,
            success: 1.0,
        })
        .collect();
    let (mut now, mut rows) = (later.clone(), vec![NO_ROW; graph.state_count()]);
    let (mut changes, mut iterations) = (Some(Vec::new()), 0);
    for left in 1..=horizon {
        let reached =
            order.partition_point(|&it| u64::from(graph.depths[it as usize]) <= horizon - left);
        let mut is_settled = true;
        for &state in &order[..reached] {
            let (row, prospect) = induction.best(state, &now, &later);
            let before = std::mem::replace(&mut rows[state as usize], row);
            if let Some(changes) = &mut changes
                && before != row
                && before != NO_ROW
            {
                changes.push(Change {
                    left,
                    state,
                    row: before,
                });
            }
            is_settled &= prospect == later[state as usize];
            now[state as usize] = prospect;
        }
        std::mem::swap(&mut now, &mut later);
        changes.take_if(|it| it.len() > MOST_CHANGES);
        iterations = left;
        if is_settled {
            break;
        }
        let work = reached * (graph.edges.len() + graph.rows.len()).div_ceil(graph.state_count());
        let is_hopeless = left == PATIENCE
            && discount == 1.0
            && (horizon - left) as f64 * work as f64 > allowance.work as f64;
        allowance
            .spend(work)
            .filter(|()| !is_hopeless)
            .ok_or_else(no_convergence)?;
    }
    let Prospect { value, success } = expected(&graph.start, &later);
    Ok(Decisions {
        value,
        success,
        iterations,
        rows,
        changes,
    })
}

#[inline]
fn expected(edges: &[Edge], prospects: &[Prospect]) -> Prospect {
    let mut sum = Prospect {
        value: 0.0,
        success: 0.0,
    };
    for edge in edges {
        let prospect = prospects[edge.target as usize];
        sum.value += edge.chance * prospect.value;
        sum.success += edge.chance * prospect.success;
    }
    if sum.success > 0.0 {
        sum.success = sum.success.max(SLIMMEST);
    }
    sum
}

struct Induction<'g> {
    graph: &'g Graph,
    discount: f64,
    /// How much gains and losses can cancel, which leaves more rounding than a value's size tells.
    cancelled: f64,
}

impl Induction<'_> {
    /// `later` is for one action fewer.
    #[inline]
    fn best(&self, state: u32, now: &[Prospect], later: &[Prospect]) -> (u32, Prospect) {
        let rows = self
            .graph
            .rows_at(state)
            .map(|row| (row, self.prospect(row, now, later)));
        let best = rows.reduce(|best, other| if self.beats(other, best) { other } else { best });
        best.unwrap_or((NO_ROW, later[state as usize]))
    }

    #[inline]
    fn beats(&self, (row, new): (u32, Prospect), (best_row, best): (u32, Prospect)) -> bool {
        if (new.success > 0.0) != (best.success > 0.0) {
            return new.success > 0.0;
        }
        let earned = self
            .graph
            .row(row)
            .reward
            .abs()
            .max(self.graph.row(best_row).reward.abs());
        new.value > best.value + TIE * (best.value.abs() + earned + self.cancelled)
    }

    #[inline]
    fn prospect(&self, row: u32, now: &[Prospect], later: &[Prospect]) -> Prospect {
        let (edges, row) = (self.graph.edges_of(row), self.graph.row(row));
        let next = match row.kind {
            Kind::Passes => expected(edges, now),
            Kind::Acts => expected(edges, later),
            Kind::Ends(ending) => Prospect {
                value: 0.0,
                success: f64::from(ending == Ending::Finished),
            },
        };
        Prospect {
            value: row.reward + row.kind.factor(self.discount) * next.value,
            ..next
        }
    }
}
