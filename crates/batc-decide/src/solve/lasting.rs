//! The best policy without a horizon. Its value is found by following it, so that is what a
//! written policy earns, and it is checked against the bound on what any policy could earn.

use std::collections::VecDeque;

use batc_infer::Error;

use super::backward::Backward;
use super::iterate::Iteration;
use super::permitted::permitted;
use super::table::Table;
use super::{Decisions, NO_ROW, no_convergence};
use crate::chain::Allowance;
use crate::program::Ending;
use crate::space::{Graph, Kind};

/// How far below the best the iteration may leave a value, for rewards of at least 1.
const PRECISION: f64 = 1e-7;
/// How much more a policy may lose by breaking near ties, in the same units.
const SHORTFALL: f64 = 50.0 * PRECISION;
/// Without a discount, the multiples of the worst reward that are tried as a floor.
const DEPTHS: [f64; 3] = [1e7, 1e14, 1e28];

pub fn solve(graph: &Graph, discount: f64, allowance: &mut Allowance) -> Result<Decisions, Error> {
    let backward = Backward::new(graph);
    let table = Table::new(graph, &permitted(&backward, discount)?, discount)?;
    let (least, greatest) = graph.reward_range();
    let unit = greatest.max(-least).clamp(f64::MIN_POSITIVE, 1.0);
    let floors = match least < 0.0 {
        true if discount == 1.0 => DEPTHS.map(|depth| depth * least).to_vec(),
        // A state earns once as it is left, and may pay again in each stage of its action.
        true => [2.0, DEPTHS[0]]
            .map(|depth| depth * least / (1.0 - discount))
            .to_vec(),
        false => vec![0.0],
    };
    let mut sweeps = 0;
    for floor in floors {
        let mut iteration = Iteration::new(graph, &table, discount, floor);
        iteration.converge(PRECISION * unit, allowance)?;
        sweeps += iteration.sweeps;
        let judge = Judge {
            backward: &backward,
            table: &table,
            discount,
            unit,
            is_one_signed: least == 0.0,
        };
        if let Some((rows, value)) = judge.policy(&iteration, allowance) {
            let success = success(graph, &rows, discount, allowance).ok_or_else(no_convergence)?;
            return Ok(Decisions {
                value,
                success,
                iterations: sweeps,
                rows,
                changes: Some(Vec::new()),
            });
        }
    }
    Err(no_convergence())
}

struct Judge<'a> {
    backward: &'a Backward<'a>,
    table: &'a Table,
    discount: f64,
    unit: f64,
    /// With no losses, even a tiny value is known to many digits.
    is_one_signed: bool,
}

/// The rows that are as good as the best, and the first of them in each state.
struct Ties {
    is_tied: Vec<bool>,
    first: Vec<u32>,
}

impl Judge<'_> {
    /// The first of the best rows, if they earn the value. Small losses can add up over a long
    /// run, and then the iteration's own rows are taken.
    fn policy(&self, iteration: &Iteration, allowance: &mut Allowance) -> Option<(Vec<u32>, f64)> {
        let graph = self.backward.graph;
        let mut values = vec![0.0; graph.state_count()];
        self.table
            .states
            .iter()
            .zip(&iteration.values)
            .for_each(|(&it, &value)| values[it as usize] = value);
        let promised = crate::chain::weighted_sum(&graph.start, &values);
        let least = promised - (SHORTFALL * self.unit).max(1e-12 * promised.abs());
        let Ties { is_tied, first } = self.ties(&iteration.values);
        let own = iteration
            .rows
            .iter()
            .zip(&first)
            .map(|(&own, &first)| if own == NO_ROW { first } else { own });
        let candidates = [first.clone(), own.collect()];
        // The first rows may arrive only after an age, which must not use up the allowance.
        let shares = [
            (4 * self.table.size() * iteration.sweeps as usize).max(1 << 30),
            usize::MAX,
        ];
        candidates
            .into_iter()
            .zip(shares)
            .find_map(|(mut rows, share)| {
                self.make_arrive(&mut rows, &is_tied);
                let mut share = Allowance {
                    work: share.min(allowance.work),
                    ..allowance.clone()
                };
                let value = value(graph, &rows, self.discount, &mut share)?;
                (value >= least).then_some((rows, value))
            })
    }

    fn ties(&self, values: &[f64]) -> Ties {
        let graph = self.backward.graph;
        let mut ties = Ties {
            is_tied: vec![false; graph.rows.len()],
            first: vec![NO_ROW; graph.state_count()],
        };
        for (position, &state) in self.table.states.iter().enumerate() {
            let best = self.table.best(position, values);
            let size = if self.is_one_signed {
                (10.0 * best.value).min(self.unit)
            } else {
                self.unit
            };
            let least = best.value - 2.0 * PRECISION * size - 64.0 * best.noise();
            for offer in self
                .table
                .offers(position, values)
                .filter(|it| it.value >= least)
            {
                ties.is_tied[offer.row as usize] = true;
                ties.first[state as usize] = ties.first[state as usize].min(offer.row);
            }
        }
        ties
    }

    /// Changes rows for tied ones, no more than it takes for every state that can arrive to do so.
    /// Finishing comes first; without a discount, a state that cannot finish must at least fail.
    fn make_arrive(&self, rows: &mut [u32], is_tied: &[bool]) {
        let graph = self.backward.graph;
        let mut has_arrived = vec![false; graph.state_count()];
        let finishes: fn(Kind) -> bool = |kind| kind == Kind::Ends(Ending::Finished);
        let fails = (self.discount == 1.0).then_some(Kind::fails as fn(Kind) -> bool);
        for is_goal in [finishes].into_iter().chain(fails) {
            let all = self.table.states.iter().flat_map(|&it| graph.rows_at(it));
            let goals = all.filter(|&it| is_goal(graph.row(it).kind)).collect();
            self.lead_to(goals, rows, is_tied, &mut has_arrived);
        }
    }

    /// Works back from the `offered` rows, through the rows in hand as far as they go.
    fn lead_to(
        &self,
        mut offered: Vec<u32>,
        rows: &mut [u32],
        is_tied: &[bool],
        has_arrived: &mut [bool],
    ) {
        let backward = self.backward;
        let (mut kept, mut swapped) = (VecDeque::new(), VecDeque::new());
        loop {
            for row in offered.drain(..) {
                match backward.owner(row) as usize {
                    owner if has_arrived[owner] => {}
                    owner if rows[owner] == row => kept.push_back(row),
                    _ if is_tied[row as usize] => swapped.push_back(row),
                    _ => {}
                }
            }
            let Some(row) = kept.pop_front().or_else(|| swapped.pop_front()) else {
                return;
            };
            let state = backward.owner(row);
            if !std::mem::replace(&mut has_arrived[state as usize], true) {
                rows[state as usize] = row;
                offered.extend(backward.rows_into(state));
            }
        }
    }
}

fn taken(rows: &[u32]) -> impl Fn(u32) -> Option<u32> {
    |state| Some(rows[state as usize]).filter(|&it| it != NO_ROW)
}

/// `None` if a run may never end without a discount, or the allowance runs out.
fn value(graph: &Graph, rows: &[u32], discount: f64, allowance: &mut Allowance) -> Option<f64> {
    let traffic = graph
        .chain(taken(rows), discount)
        .traffic(&graph.start, allowance)?;
    let earned = graph.total(&traffic.visits, taken(rows), |row| row.reward);
    traffic.traps.is_empty().then_some(earned)
}

fn success(graph: &Graph, rows: &[u32], discount: f64, allowance: &mut Allowance) -> Option<f64> {
    let any_row = |states: &[u32], test: fn(Kind) -> bool| {
        states
            .iter()
            .filter_map(|&it| taken(rows)(it))
            .any(|it| test(graph.row(it).kind))
    };
    if !graph.rows.iter().any(|row| row.kind.fails()) {
        return Some(1.0);
    }
    let (chain, start) = (graph.chain(taken(rows), 1.0), || {
        graph.start.iter().map(|it| it.target)
    });
    let reached = chain.components(start()).order;
    if !any_row(&reached, Kind::fails) {
        return Some(1.0);
    }
    let may_last = || discount < 1.0 && !chain.closed_components(start()).is_empty();
    if !any_row(&reached, |kind| kind == Kind::Ends(Ending::Finished)) && !may_last() {
        return Some(0.0);
    }
    let traffic = chain.traffic(&graph.start, allowance)?;
    let finished = graph.total(&traffic.visits, taken(rows), |row| {
        f64::from(row.kind == Kind::Ends(Ending::Finished))
    });
    Some(finished + traffic.traps.iter().map(|it| it.mass).sum::<f64>())
}
