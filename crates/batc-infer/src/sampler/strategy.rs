//! Which design to sample by, and when to stop.

use super::sizing::{
    BLOCK, Design, PLAIN_REPLICATES, Round, USUAL_ISLAND, filter_replicates, suits_points,
};
use crate::engine::Summary;
use crate::rounds::{BUDGET, Goal, MOST_FOR_A_TAIL, growth};
use crate::{Effort, Sampling};

/// The first round, unless that would take much of the budget.
pub const PILOT: u64 = 1 << 15;
/// Weights that leave less than this share of Sobol points effective call for a filter.
const SOBOL_EFFICIENCY: f64 = 0.05;
/// More Sobol points than this are too many to risk on weights that nothing has tried.
const TRIAL_ABOVE: u64 = 8 * PILOT;
/// Islands worth fewer independent samples than this are made larger, up to a limit.
const WEAK_ISLAND: f64 = 40.0;
/// Those worth fewer than this call for another method.
pub const WORN_ISLAND: f64 = 6.0;
const LARGEST_ISLAND: u64 = 1 << 19;
/// A tail of this index calls for many replicates of plain points. Sobol's make it look light.
const TELLING_TAIL: f64 = 0.56;

/// Why sampling ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Halt {
    /// Nothing varied, so one run gave the answer.
    Exact,
    Done,
    OutOfBudget {
        tolerance: f64,
    },
}

/// The worst of what the rounds so far say at any ending.
#[derive(Clone, Copy, Debug)]
pub struct Findings {
    /// The standard error, in a tolerance's units.
    pub error: f64,
    /// The effective share of the samples; 0 if none lives.
    pub efficiency: f64,
    /// How many independent samples one island is worth.
    pub worth: f64,
    /// What tempering and moves added to the cost of a sample.
    pub extra_cost: f64,
    /// How far the samples may lag, in standard deviations.
    pub lag: f64,
    /// The greatest index of a mean's tail.
    pub tail: f64,
    pub is_too_heavy: bool,
}

pub enum Decision {
    Continue(Round),
    /// Throw the samples so far away.
    Restart(Round),
    Stop(Halt),
}

pub struct Strategy {
    summary: Summary,
    effort: Effort,
    allows_sobol: bool,
    /// Whether this round only finds out if the weights suit Sobol points.
    is_trial: bool,
    /// The samples that count, and the cost of those thrown away.
    taken: u64,
    wasted: f64,
    largest_island: u64,
    has_grown: bool,
}

impl Strategy {
    pub fn new(summary: Summary, sampling: &Sampling) -> Self {
        Self {
            summary,
            effort: sampling.effort,
            allows_sobol: suits_points(summary, sampling),
            is_trial: false,
            taken: 0,
            wasted: 0.0,
            largest_island: USUAL_ISLAND,
            has_grown: false,
        }
    }

    pub fn first_round(&mut self) -> Round {
        let design = match Design::without_points(self.summary) {
            Design::Exact => return Round::first(Design::Exact, 1),
            _ if self.allows_sobol => Design::Sobol,
            other => other,
        };
        let samples = self.first_samples(design);
        if design == Design::Sobol && self.summary.weighs && samples > TRIAL_ABOVE {
            self.is_trial = true;
            return Round::first(design, PILOT);
        }
        Round::first(design, samples)
    }

    fn first_samples(&self, design: Design) -> u64 {
        if let Effort::Samples(count) = self.effort {
            return count.max(1);
        }
        // A filter may find that it needs moves, which cost many times as much.
        let (fewest, share) = if design == Design::Filter {
            (8 * BLOCK, 64)
        } else {
            (2 * BLOCK, 8)
        };
        1 << ((BUDGET / self.summary.cost) as u64 / share)
            .clamp(fewest, PILOT)
            .ilog2()
    }

    pub fn after(&mut self, round: &Round, findings: Findings) -> Decision {
        self.taken += round.samples;
        let cost = self.summary.cost + findings.extra_cost;
        let was_trial = std::mem::take(&mut self.is_trial);
        if let Some(other) = self.other_method(round, findings, was_trial) {
            return self.restart(round, cost, other);
        }
        if round.design == Design::Exact {
            return Decision::Stop(Halt::Exact);
        }
        let Some(goal) = self.effort.goal(self.taken, (BUDGET - self.wasted) / cost) else {
            return Decision::Stop(Halt::Done);
        };
        let tolerance = goal.tolerance;
        if let Some(larger) = self.larger_islands(round, findings, goal) {
            self.largest_island = self.largest_island.max(larger.each());
            self.has_grown = true;
            return self.restart(round, cost, larger);
        }
        // More islands of the same size cannot take a lag out of the error.
        if findings.lag > 2.0 * tolerance && findings.lag > 1.5 * findings.error {
            return Decision::Stop(Halt::OutOfBudget { tolerance });
        }
        let wanted = match findings.is_too_heavy {
            true => (15 * self.taken).min(MOST_FOR_A_TAIL.saturating_sub(self.taken)),
            false if findings.error <= tolerance => return Decision::Stop(Halt::Done),
            false => self.wanted(round, findings.error / tolerance),
        };
        match goal.allow(wanted) {
            None => Decision::Stop(Halt::OutOfBudget { tolerance }),
            Some(wanted) => Decision::Continue(round.next(wanted, self.largest_island)),
        }
    }

    /// Throws away the first round of a design, and has it run again.
    pub fn repeat(&mut self, round: &Round, findings: Findings) -> Decision {
        self.taken += round.samples;
        self.restart(
            round,
            self.summary.cost + findings.extra_cost,
            round.clone(),
        )
    }

    /// A fresh start, if the round was of a kind that does not suit the findings.
    fn other_method(&self, round: &Round, findings: Findings, was_trial: bool) -> Option<Round> {
        let first = |design| Round::first(design, self.first_samples(design));
        let is_heavy = findings.tail > TELLING_TAIL;
        let is_coarse = round.replicates.end < PLAIN_REPLICATES as usize && round.number == 0;

        match round.design {
            Design::Sobol | Design::Plain if is_heavy && is_coarse && !self.summary.weighs => {
                Some(Round {
                    replicates: 0..PLAIN_REPLICATES as usize,
                    ..first(Design::Plain)
                })
            }
            Design::Sobol if is_heavy || findings.efficiency < SOBOL_EFFICIENCY => {
                Some(first(Design::without_points(self.summary)))
            }
            Design::Sobol if was_trial => Some(first(Design::Sobol)),

            _ => None,
        }
    }

    /// Whether it has yet to try larger islands.
    pub fn may_grow(&self) -> bool {
        !self.has_grown && !matches!(self.effort, Effort::Samples(_))
    }

    /// The further samples that should divide the error by `excess`.
    fn wanted(&self, round: &Round, excess: f64) -> u64 {
        let growth = match growth(excess) {
            growth if growth >= 2.0 && round.can_lengthen() => excess.clamp(2.0, 16.0),
            growth => growth,
        };
        (self.taken as f64 * (growth - 1.0)) as u64
    }

    /// More islands cannot mend the bias of weak ones, so these start afresh.
    fn larger_islands(&self, round: &Round, findings: Findings, goal: Goal) -> Option<Round> {
        let replicates = filter_replicates(PILOT / 2);
        let size = (16 * round.each())
            .min(LARGEST_ISLAND)
            .min(goal.left / replicates)
            / BLOCK
            * BLOCK;
        let is_due = round.design == Design::Filter
            && (findings.worth < WEAK_ISLAND || findings.lag > goal.tolerance)
            && size >= 2 * round.each();
        is_due.then(|| Round {
            replicates: 0..replicates as usize,

            ..Round::first(Design::Filter, size * replicates)
        })
    }

    fn restart(&mut self, last: &Round, cost: f64, round: Round) -> Decision {
        self.wasted += cost * std::mem::take(&mut self.taken) as f64;
        Decision::Restart(Round {
            number: last.number + 1,
            ..round
        })
    }
}
