//! Takes a block of runs from the start to their ends.
//!
//! The runs in the columns are all at one place. After each move the most crowded place goes
//! next, and runs that are elsewhere wait as rows until their turn.

use std::collections::BTreeMap;

use batc_infer::{Tally, Watch};
use batc_jit::Memory;

use super::code::{Station, Stations};
use super::column;
use crate::machine::{Frames, Machine};
use crate::program::NodeId;

/// Moves in a row that do no action.
const MOST_IDLE_MOVES: u64 = 1 << 24;
const MOST_STACK_BYTES: usize = 1 << 28;

/// The most runs in a block: as many as the second-level cache holds, since runs that have parted
/// ways make small moves, and those cost nearly as much as large ones.
pub fn lanes(machine: &Machine) -> usize {
    const CELLS: usize = 1 << 17;
    1 << (CELLS / column::free(machine) as usize)
        .clamp(512, 2048)
        .ilog2()
}

/// Why a block was given up.
#[derive(Clone, Copy, Debug)]
pub enum Mishap {
    Fault {
        code: f64,
        act: Option<NodeId>,
    },
    Idles,
    TooDeep,
    /// A run was cut off, though nothing allows that.
    Endless,
    Interrupted,
}

/// After how many actions a run is cut off.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub actions: f64,
    pub is_allowed: bool,
}

/// What some runs came to.
#[derive(Clone, Debug, Default)]
pub struct Harvest {
    pub tally: Tally,
    /// In the units of [`Stations::cost`].
    pub work: f64,
    pub cut_off: u64,
    /// The most actions in a run that was not cut off.
    pub longest: f64,
}

impl Harvest {
    pub fn merge(&mut self, other: &Self) {
        self.tally.merge(&other.tally);
        self.work += other.work;
        self.cut_off += other.cut_off;
        self.longest = self.longest.max(other.longest);
    }
}

pub struct Block<'a> {
    stations: &'a Stations,
    answers: u32,
    pub memory: Memory,
    /// By place, the rows of the runs that wait there.
    waiting: BTreeMap<u32, Vec<f64>>,
    /// Emptied lists of rows. Fresh memory would cost more than the copying does.
    spares: Vec<Vec<f64>>,
    frames: Frames,
}

impl<'a> Block<'a> {
    /// `answers` counts the columns that a run's end stores.
    pub fn new(stations: &'a Stations, answers: usize) -> Self {
        Self {
            stations,
            answers: answers as u32,
            memory: Memory::new(lanes(&stations.machine), 0, 0),
            waiting: BTreeMap::new(),
            spares: Vec::new(),
            frames: Frames::default(),
        }
    }

    /// Clears the columns for this many new runs.
    pub fn reset(&mut self, runs: usize) {
        self.memory.use_samples(runs);
        column::clear(&self.stations.machine, &mut self.memory);
        self.frames.clear();
    }

    pub fn run(&mut self, limit: Limit, watch: &Watch) -> Result<Harvest, Mishap> {
        /// What a move costs however few runs make it, as a number of runs.
        const OVERHEAD: usize = 48;
        let stations = self.stations;
        let entry = if limit.actions > 0.0 {
            stations.machine.program.entry
        } else {
            NodeId::FINISHED
        };
        let (mut harvest, mut next, mut idle_moves) = (Harvest::default(), Some(entry.0), 0);
        while let Some(place) = next {
            harvest.work += stations.cost * (self.memory.samples() + OVERHEAD) as f64;
            idle_moves += 1;
            match &stations.by_place[&place] {
                &Station::Move { ref code, act } => {
                    code.run(&[limit.actions], &mut self.memory);
                    self.check(act)?;
                    idle_moves = if act.is_some() { 0 } else { idle_moves };
                }
                Station::Stack => self.use_stack(NodeId(place))?,
                Station::End(code) => {
                    code.run(&[], &mut self.memory);
                    self.check(None)?;
                    self.reap(limit, &mut harvest)?;
                }
            }
            if idle_moves > MOST_IDLE_MOVES {
                return Err(Mishap::Idles);
            } else if watch.is_cancelled() {
                return Err(Mishap::Interrupted);
            }
            next = self.regroup();
        }
        Ok(harvest)
    }

    fn columns(&self) -> std::ops::Range<u32> {
        column::EARNED..column::free(&self.stations.machine)
    }

    fn check(&self, act: Option<NodeId>) -> Result<(), Mishap> {
        match self.memory.column_max(column::FAULT) {
            0.0 => Ok(()),
            code => Err(Mishap::Fault { code, act }),
        }
    }

    fn use_stack(&mut self, place: NodeId) -> Result<(), Mishap> {
        let machine = &self.stations.machine;
        let kept = machine.program.registers.iter().chain([&machine.stack]);
        let slots: Vec<usize> = kept
            .filter_map(|it| machine.variables.get_index_of(it))
            .collect();
        let mut values = vec![0.0; machine.variables.len()];
        for lane in 0..self.memory.samples() {
            slots
                .iter()
                .for_each(|&it| values[it] = self.memory.column(column::STATE + it as u32)[lane]);
            let next = self.frames.pass(machine, place, &mut values);
            slots.iter().for_each(|&it| {
                self.memory.column_mut(column::STATE + it as u32)[lane] = values[it]
            });
            self.memory.column_mut(column::PLACE)[lane] = f64::from(next.0);
        }
        (self.frames.bytes() <= MOST_STACK_BYTES)
            .then_some(())
            .ok_or(Mishap::TooDeep)
    }

    /// Counts the runs in the columns, which have ended, and empties them.
    fn reap(&mut self, limit: Limit, harvest: &mut Harvest) -> Result<(), Mishap> {
        for &actions in self.memory.column(column::ACTIONS) {
            match actions < limit.actions {
                true => harvest.longest = harvest.longest.max(actions),
                false if limit.is_allowed => harvest.cut_off += 1,
                false => return Err(Mishap::Endless),
            }
        }
        let first = column::free(&self.stations.machine);
        let tally = Tally::of_columns(
            &mut self.memory,
            column::LOG_WEIGHT,
            first..first + self.answers,
        );
        harvest.tally.merge(&tally);
        self.memory.use_samples(0);
        Ok(())
    }

    /// Fills the columns with the runs at the most crowded place. Ends come last, all together.
    fn regroup(&mut self) -> Option<u32> {
        let (places, width) = (self.memory.column(column::PLACE), self.columns().len());
        if let [first, ..] = *places
            && self.waiting.is_empty()
            && places.iter().fold(true, |all, &it| all & (it == first))
        {
            return Some(first as u32);
        }
        let mut crowds: BTreeMap<u32, usize> = self
            .waiting
            .iter()
            .map(|(&place, rows)| (place, rows.len() / width))
            .collect();
        for run in places.chunk_by(|a, b| a == b) {
            *crowds.entry(run[0] as u32).or_default() += run.len();
        }
        let goes_on = |place: u32| place > NodeId::STOPPED.0;
        let (next, _) = crowds
            .into_iter()
            .max_by_key(|&(place, count)| (goes_on(place), count))?;
        self.send_away(next);
        let Some(mut rows) = self.waiting.remove(&next) else {
            return Some(next);
        };
        let present = self.memory.samples();
        self.memory.use_samples(present + rows.len() / width);
        for (offset, column) in self.columns().enumerate() {
            let arrivals = self.memory.column_mut(column)[present..].iter_mut();
            arrivals
                .zip(rows.chunks_exact(width))
                .for_each(|(cell, row)| *cell = row[offset]);
        }
        rows.clear();
        self.spares.push(rows);
        Some(next)
    }

    /// Makes the runs that are not at `place` wait, and closes the gaps that they leave.
    fn send_away(&mut self, place: u32) {
        let places = self.memory.column(column::PLACE);
        let leaving: Vec<usize> = (0..places.len())
            .filter(|&it| places[it] != f64::from(place))
            .collect();
        let staying = places.len() - leaving.len();
        let fillers: Vec<usize> = (staying..places.len())
            .filter(|&it| places[it] == f64::from(place))
            .collect();
        let columns: Vec<&[f64]> = self.columns().map(|it| self.memory.column(it)).collect();
        for &lane in &leaving {
            let rows = self.waiting.entry(places[lane] as u32);
            let rows = rows.or_insert_with(|| self.spares.pop().unwrap_or_default());
            rows.extend(columns.iter().map(|cells| cells[lane]));
        }
        for column in self.columns().filter(|_| !fillers.is_empty()) {
            let cells = self.memory.column_mut(column);
            leaving
                .iter()
                .zip(&fillers)
                .for_each(|(&gap, &lane)| cells[gap] = cells[lane]);
        }
        self.memory.use_samples(staying);
    }
}
