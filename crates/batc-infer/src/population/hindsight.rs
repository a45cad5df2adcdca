//! A stream's remedy for a belief that outruns it: going over its latest actions under a guide.
//!
//! A query can wait for the end of its history, and be guided once. A stream must answer now, so
//! each of its islands rewinds by itself, as often as its allowance of work lets it.

use serde::{Deserialize, Serialize};

use super::Program;
use super::forks::has_a_fork;
use super::guide::{Course, Guide, NARROWEST};
use super::journal::{Journal, Retrospect};
use super::particles::Particles;
use super::strain::Strain;
use super::watched::Watched;
use crate::Watch;
use crate::lag::Lag;
use crate::rounds::BUDGET;

/// The most work that an island can have in hand. It earns as much as it does plainly.
const MOST_SAVED: f64 = BUDGET / 16.0;
/// Where the readings pull all the time, errors are wide all the time, and mending the worst moments
/// is not worth its cost. That is so after this many alarms have been let pass, of which one is
/// forgotten in each span of actions.
const CHRONIC: u32 = 32;
const FORGETTING: u64 = 1024;
/// An alarm within this many actions of going back is more of the same pull.
const PULL: u64 = 32;
/// Short of a collapse, only a lag of this many standard deviations is worth going back for.
const SEVERE_LAG: f64 = 2.5;
/// An anchor that itself lagged by more than this is not far enough back.
const SLIGHT_LAG: f64 = 0.2;
/// Nor is one whose outlook leaves less than this share of its samples effective.
const WITHIN_REACH: f64 = 0.1;
/// The most by which chance lifts one log evidence of an island over another.
const LUCK: f64 = 2.0;

#[derive(Clone, Serialize, Deserialize)]
pub struct Hindsight {
    /// In counted nanoseconds.
    allowance: f64,
    actions: u64,
    /// How many alarms it has let pass since it last went back.
    neglected: u32,
    last: Option<Rewind>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Rewind {
    /// How many actions there had been.
    at: u64,
    stages: usize,
}

/// Samples that have come the same way under a guide.
pub struct Revision {
    pub particles: Particles,
    pub lag: Lag,
}

enum Attempt {
    Sound(Box<Revision>),
    TooNear,
    Failed,
}

impl Hindsight {
    pub fn new() -> Self {
        Self {
            allowance: MOST_SAVED,
            actions: 0,
            neglected: 0,
            last: None,
        }
    }

    /// Counts an action that took this much `work`.
    pub fn earn(&mut self, work: f64) {
        self.actions += 1;
        if self.actions.is_multiple_of(FORGETTING) {
            self.neglected = self.neglected.saturating_sub(1);
        }
        self.allowance = (self.allowance + work).min(MOST_SAVED);
    }

    /// Whether the next trouble is likely to be more of the last.
    pub fn is_pulled(&self) -> bool {
        self.last.is_some_and(|it| self.actions < it.at + PULL)
    }

    /// Decides whether to go back for a fresh alarm.
    pub fn is_called_for(&mut self, lag: Lag, is_pressing: bool) -> bool {
        let is_severe = is_pressing || self.is_pulled() || lag.size > SEVERE_LAG;
        let is_called_for = is_severe && self.neglected < CHRONIC;
        self.neglected = self.neglected.saturating_add(u32::from(!is_called_for));
        is_called_for
    }

    /// Better samples than the `island`'s, if a guide gives them. `columns` hold the state.
    pub fn revise(
        &mut self,
        program: Program,
        journal: &Journal,
        island: &mut Particles,
        columns: &[u32],
    ) -> Option<Revision> {
        let is_pulled = self.is_pulled();
        let last = self.last.take().filter(|_| is_pulled);
        let shortest = last.map_or(0, |it| it.stages);
        let is_promising =
            |it: &Retrospect| it.passes.len() >= shortest && it.lag.size < SLIGHT_LAG;
        for retrospect in journal.retrospects(program).filter(is_promising) {
            let stages = retrospect.passes.len();
            let mut revision = match self.attempt(program, retrospect, island) {
                Attempt::Sound(revision) => *revision,
                Attempt::TooNear => continue,
                Attempt::Failed => break,
            };
            let gain = revision.particles.log_mass() - island.log_mass();
            if gain > -LUCK && is_as_wide(&mut revision.particles, island, columns) {
                let at = self.actions;
                (self.last, self.neglected) = (Some(Rewind { at, stages }), 0);
                return Some(revision);
            }
        }
        None
    }

    fn attempt(&mut self, program: Program, retrospect: Retrospect, island: &Particles) -> Attempt {
        let course = Course {
            program,
            passes: retrospect.passes,
            columns: retrospect.anchor.state(),
        };
        let cost = course.cost() + course.cost_of_following() * island.samples() as f64;
        if cost > self.allowance {
            return Attempt::Failed;
        }
        self.allowance -= cost;
        let mut particles = island.fork(self.allowance.to_bits());
        retrospect.anchor.restore(&mut particles, program);
        if has_a_fork(&course, particles.fork(0)) {
            return Attempt::Failed;
        }
        let few = particles.picked(course.samples(), &course.columns);
        let guide = Guide::fit(&course, &few, &Watch::default());
        let mut strain = Strain::default();
        strain.lag.size = retrospect.lag.size;
        let guided = guide.and_then(|it| Watched::guided(&it, &mut particles, strain).ok());
        let Some(mut guided) = guided else {
            return Attempt::Failed;
        };
        if particles.ledger.effective < WITHIN_REACH * particles.samples() as f64 {
            return Attempt::TooNear;
        }
        let mut passes = course.passes.iter();
        match passes.try_for_each(|&pass| guided.advance(program, &mut particles, pass)) {
            Ok(()) if guided.strain.lag.size < SLIGHT_LAG => Attempt::Sound(Box::new(Revision {
                particles,
                lag: guided.strain.lag,
            })),
            // The anchor's own constants may be worn.
            Ok(()) => Attempt::TooNear,
            Err(_) => Attempt::Failed,
        }
    }
}

fn is_as_wide(new: &mut Particles, old: &mut Particles, columns: &[u32]) -> bool {
    let spread = |particles: &mut Particles, column| particles.column_moments(column).variance;
    columns
        .iter()
        .all(|&it| spread(new, it) >= NARROWEST * spread(old, it))
}
