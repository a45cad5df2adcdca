//! Long runs of exact moves.
//!
//! A log repeats the same few actions. Such a *cycle* of moves is joined into one [`Turn`], which
//! is compiled as a loop. Whatever the tape's changing numbers do not reach, such as a Kalman
//! filter's covariance, usually comes to repeat bit for bit. It then lies on an [`Orbit`], and the
//! loop reads it from a table.
//!
//! None of this changes a rounding, so an answer does not depend on where it was applied.

mod known;
mod orbit;
mod period;
mod turn;

use batc_passes::{FAULT_SCALAR, LOG_EVIDENCE};

use crate::Watch;
use crate::error::{Failure, Moment, Stop};
use crate::population::{Population, Program};
use crate::route::Leg;
pub use known::Cycles;
use orbit::{Orbit, Search};
use period::{Period, WINDOW};
use turn::Turn;

/// The most legs between looks at the watch, and for a better orbit.
const STRETCH: usize = 1 << 16;
/// The turns before the first loop.
const WARMING_UP: usize = 1 << 12;
/// The search for an orbit takes at most one turn in this many.
const SEARCH_SHARE: usize = 16;

/// An island of one sample, on its way along some legs.
pub struct Runner<'a> {
    pub program: Program<'a>,
    pub island: &'a mut Population,
    pub legs: &'a [Leg],
    pub arguments: &'a [f64],
    /// The position in the history of the next leg.
    pub position: usize,
    /// What the moves [report](crate::Move::reports), in order.
    pub reports: &'a mut Vec<f64>,
}

impl Runner<'_> {
    /// Runs all the legs. The presets must have been applied.
    pub fn run(mut self, watch: &Watch) -> Result<(), Stop> {
        while !self.legs.is_empty() {
            if watch.is_cancelled() {
                return Err(Failure::Interrupted.at(Moment::Action(self.position)));
            }
            let start = self.position;
            match Period::at_start_of(self.legs) {
                Some(period) => self.repeat(period)?,
                None => self.step(self.legs.len().min(WINDOW))?,
            }
            watch.advance((self.position - start) as u64);
        }
        Ok(())
    }

    /// Runs `count` legs, each by its own code.
    fn step(&mut self, count: usize) -> Result<(), Stop> {
        for leg in self.legs.split_off(..count).unwrap_or_default() {
            let arguments = self.arguments.split_off(..leg.arguments as usize);
            self.island
                .take(self.program, leg.id, arguments.unwrap_or_default())
                .map_err(|it| it.at(Moment::Action(self.position)))?;
            for &scalar in &self.program.moves[leg.id.index()].reports {
                self.reports.push(self.island.memory().scalar(scalar));
            }
            self.position += 1;
        }
        Ok(())
    }

    /// Runs a stretch of the cycle that the legs begin with.
    fn repeat(&mut self, period: Period) -> Result<(), Stop> {
        self.step(period.lead)?;
        let legs = &self.legs[..period.length];
        let turns = period.turns_in(&self.legs[..self.legs.len().min(STRETCH)]);
        let cycles = self.program.cycles;
        let Some(turn) = cycles.meet(self.program, legs, turns, self.arguments) else {
            return self.step(turns * period.length);
        };
        let start = self.position;
        // A belief has often settled after this, which spares a loop for the time before.
        if turn.is_met_first() {
            return self.step(turns.min(WARMING_UP) * period.length);
        }
        let orbit = self.search(&turn, turns / SEARCH_SHARE)?;
        let left = turns - (self.position - start) / period.length;
        if !self.try_loop(&turn, &orbit, left) {
            self.step(left * period.length)?;
        }
        Ok(())
    }

    /// Steps through at most `turns`, and gives the best orbit that the belief is then on.
    fn search(&mut self, turn: &Turn, turns: usize) -> Result<Orbit, Stop> {
        let mut search = Search::new(turn, self.island.memory());
        while search.could_gain(turns) {
            self.step(turn.legs)?;
            search.note(self.island.memory());
        }
        Ok(search.conclude())
    }

    /// Runs `turns` in one loop, unless something goes wrong in them, which only the moves' own
    /// code can place.
    fn try_loop(&mut self, turn: &Turn, orbit: &Orbit, turns: usize) -> bool {
        let (before, reported) = (self.island.memory().scalars().to_vec(), self.reports.len());
        self.reports
            .resize(reported + turns * turn.whole.reports.len(), 0.0);
        let memory = self.island.memory_mut();
        let reports = &mut self.reports[reported..];
        let has_run = orbit.run(turn, turns, self.arguments, reports, memory);
        if has_run.is_none()
            || memory.scalar(FAULT_SCALAR) != 0.0
            || !memory.scalar(LOG_EVIDENCE).is_finite()
        {
            self.island.restore_scalars(&before);
            self.reports.truncate(reported);
            return false;
        }
        self.legs = &self.legs[turns * turn.legs..];
        self.arguments = &self.arguments[turns * turn.whole.from_tape..];
        self.position += turns * turn.legs;
        true
    }
}
