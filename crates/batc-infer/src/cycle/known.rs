//! The cycles that an engine's runs have met, and which of them are worth compiling.

use std::sync::{Arc, Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::turn::Turn;
use crate::population::Program;
use crate::route::Leg;

/// A loop pays for its compiling after about this many turns.
const WORTH_COMPILING: usize = 1 << 13;
/// This bounds the memory of an endless stream.
const MOST_CYCLES: usize = 256;
/// The last time that a cycle is joined, no argument counts as steady.
const MOST_JOINS: usize = 4;

#[derive(Default)]
pub struct Cycles(Mutex<FxHashMap<Vec<Leg>, Cycle>>);

struct Cycle {
    /// How many turns of it have been met.
    turns: usize,
    /// For each argument, whether it has kept one value within each stretch, as a time step may.
    steady: Vec<bool>,
    joins: usize,
    /// `None` until it is worth compiling, and if its moves cannot be joined.
    turn: Option<Arc<Turn>>,
}

impl Cycles {
    /// Notes `turns` more of the cycle `legs`, whose numbers `tape` begins with. It gives a turn
    /// that serves for them, if one is worth compiling.
    pub(super) fn meet(
        &self,
        program: Program,
        legs: &[Leg],
        turns: usize,
        tape: &[f64],
    ) -> Option<Arc<Turn>> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if all.len() < MOST_CYCLES && !all.contains_key(legs) {
            all.insert(legs.to_vec(), Cycle::new(legs));
        }
        let cycle = all.get_mut(legs)?;
        cycle.turns += turns;
        if cycle.turns < WORTH_COMPILING {
            return None;
        }
        let has_changed = cycle.check_steady(tape.get(..turns * cycle.steady.len())?);
        if cycle.joins == 0 || (has_changed && cycle.turn.is_some()) {
            cycle.joins += 1;
            if cycle.joins == MOST_JOINS {
                cycle.steady.fill(false);
            }
            cycle.turn = Turn::join(program, legs, cycle.steady.clone()).map(Arc::new);
        }
        cycle.turn.clone()
    }
}

impl Cycle {
    fn new(legs: &[Leg]) -> Self {
        let arguments = legs.iter().map(|leg| leg.arguments as usize).sum();
        Self {
            turns: 0,
            steady: vec![true; arguments],
            joins: 0,
            turn: None,
        }
    }

    /// Drops the steady arguments that change along `tape`, and says whether there were any.
    fn check_steady(&mut self, tape: &[f64]) -> bool {
        let (width, mut has_changed) = (self.steady.len(), false);
        for (position, is_steady) in self.steady.iter_mut().enumerate() {
            let mut values = tape[position..].iter().step_by(width);
            if *is_steady && values.any(|it| it.to_bits() != tape[position].to_bits()) {
                (*is_steady, has_changed) = (false, true);
            }
        }
        has_changed
    }
}
