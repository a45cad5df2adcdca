//! Where an island has been, and the states that it can rewind to.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::particles::Particles;
use super::snapshot::Snapshot;
use super::strain::Setting;
use super::usage::Usage;
use super::{Pass, Program};
use crate::MoveId;
use crate::lag::Lag;

/// Actions between checkpoints.
const CHAPTER: usize = 64;
/// A window of fewer actions than this reaches back one more checkpoint.
const SHORTEST_WINDOW: usize = 16;
/// Moves reach the start only while the actions since the first have drawn no more than this.
const MOST_NOISES: usize = 128;
/// Within this many, a wide prior may still be narrowing.
const OPENING_NOISES: usize = 16;
/// Chapters are joined until they have this many times the actions that follow them.
const GROWTH: usize = 4;

/// How many actions an island can go back over.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Recall {
    /// From the start, for moves of draws that no noise refreshes.
    pub for_moves: usize,
    /// For a guide.
    pub for_guides: usize,
}

/// Actions in order, and the state before them.
#[derive(Clone, Serialize, Deserialize)]
struct Chapter {
    opening: Arc<Snapshot>,
    /// How far that state lagged.
    lag: Lag,
    moves: Vec<MoveId>,
    /// How many arguments each has.
    counts: Vec<u32>,
    arguments: Vec<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Journal {
    /// Oldest first, and longer the older they are. The clones of an island share them.
    closed: Vec<Arc<Chapter>>,
    open: Chapter,
    /// Whether moves go back to the start, which they do while that is affordable.
    reaches_the_start: bool,
    /// Whether the window of moves may take in the last closed chapter.
    may_reach_back: bool,
    /// How many closed chapters the window takes in, while a trace is using it.
    pinned: Option<usize>,
    recall: Recall,
    noises: Option<usize>,
    usage: Usage,
}

/// The state at a checkpoint, and the stages since.
pub struct Retrospect<'p> {
    pub anchor: &'p Snapshot,
    pub lag: Lag,
    pub passes: Vec<Pass<'p>>,
}

impl Journal {
    /// `particles` have no columns yet.
    pub fn new(particles: &Particles, recall: Recall) -> Self {
        Self {
            reaches_the_start: true,
            recall,
            ..Self::from_here(particles, &[], Lag::default())
        }
    }

    /// For an island that is under way, and cannot go back from here. `columns` hold the state.
    pub fn from_here(particles: &Particles, columns: &[u32], lag: Lag) -> Self {
        Self {
            closed: Vec::new(),
            open: Chapter::begun(particles, columns, lag),
            reaches_the_start: false,
            may_reach_back: false,
            pinned: None,
            recall: Recall {
                for_moves: 0,
                for_guides: 0,
            },
            noises: None,
            usage: Usage::default(),
        }
    }

    pub fn reaches_the_start(&self) -> bool {
        self.reaches_the_start
    }

    #[inline]
    pub fn record(&mut self, program: Program, id: MoveId, arguments: &[f64]) {
        let summary = &program.moves[id.index()].summary;
        self.usage.record(program, id);
        self.open.moves.push(id);
        self.open.counts.push(arguments.len() as u32);
        self.open.arguments.extend_from_slice(arguments);
        let noises = self.noises.map_or(0, |earlier| earlier + summary.noises);
        self.noises = Some(noises);
        self.recall.for_moves = self.recall.for_moves.saturating_sub(1);
    }

    /// Whether moves from the start have come to cost too much.
    #[inline]
    pub fn has_outgrown_the_start(&self) -> bool {
        self.reaches_the_start && (self.noises > Some(MOST_NOISES) || self.recall.for_moves == 0)
    }

    /// No move goes back to the start from now on.
    pub fn let_go_of_the_start(&mut self) {
        self.reaches_the_start = false;
    }

    #[inline]
    pub fn checkpoint_if_due(&mut self, particles: &Particles, columns: &[u32], lag: Lag) {
        if self.open.moves.len() >= CHAPTER && self.pinned.is_none() {
            self.checkpoint(particles, columns, lag);
            self.may_reach_back = true;
        }
    }

    /// Makes the present the earliest point of the window, so that no trouble is gone over twice.
    pub fn restart_window(&mut self, particles: &Particles, columns: &[u32], lag: Lag) {
        self.checkpoint(particles, columns, lag);
        self.may_reach_back = false;
        self.pinned = None;
    }

    fn checkpoint(&mut self, particles: &Particles, columns: &[u32], lag: Lag) {
        let mut next = Chapter::begun(particles, columns, lag);
        next.arguments.reserve(self.open.arguments.len());
        let last = std::mem::replace(&mut self.open, next);
        let mut later = last.moves.len();
        for place in (0..self.closed.len()).rev() {
            if later >= self.recall.for_guides && !self.reaches_the_start {
                self.closed.drain(..=place);
                break;
            }
            let own = self.closed[place].moves.len();
            match place.checked_sub(1) {
                Some(before) if self.closed[before].moves.len() + own <= GROWTH * later => {
                    let joined = self.closed.remove(place);
                    Arc::make_mut(&mut self.closed[before]).append(&joined);
                }
                _ => later += own,
            }
        }
        self.closed.push(Arc::new(last));
    }

    /// The state for moves to rewind to, which stays the anchor until the window is restarted.
    pub fn pin(&mut self) -> Arc<Snapshot> {
        if !self.reaches_the_start {
            let reaches_back = self.may_reach_back && self.open.moves.len() < SHORTEST_WINDOW;
            self.pinned = Some(usize::from(reaches_back));
        }
        Arc::clone(&self.earliest(self.depth_of_the_window()).opening)
    }

    /// Lets the window move on, though it still reaches back over the trouble.
    pub fn unpin(&mut self) {
        self.pinned = None;
    }

    /// The stages from the [anchor](Self::pin) to the end of the latest action.
    pub fn passes<'p>(&'p self, program: Program<'p>) -> Vec<Pass<'p>> {
        self.passes_from(program, self.depth_of_the_window())
    }

    /// From each checkpoint, the latest first.
    pub fn retrospects<'p>(&'p self, program: Program<'p>) -> impl Iterator<Item = Retrospect<'p>> {
        (0..=self.closed.len()).map(move |depth| Retrospect {
            anchor: &self.earliest(depth).opening,
            lag: self.earliest(depth).lag,
            passes: self.passes_from(program, depth),
        })
    }

    /// `columns` hold the state.
    pub fn setting(&self, particles: &Particles, columns: &[u32]) -> Setting {
        if self.reaches_the_start && self.noises <= Some(OPENING_NOISES) {
            Setting::Opening
        } else if self.usage.has_constants(particles, columns) {
            Setting::Constants
        } else {
            Setting::Noise
        }
    }

    /// In closed chapters.
    fn depth_of_the_window(&self) -> usize {
        match self.reaches_the_start {
            true => self.closed.len(),
            false => self.pinned.unwrap_or(0),
        }
    }

    fn chapters(&self, depth: usize) -> impl Iterator<Item = &Chapter> {
        let closed = self.closed[self.closed.len() - depth..].iter();
        closed.map(Arc::as_ref).chain([&self.open])
    }

    fn earliest(&self, depth: usize) -> &Chapter {
        self.chapters(depth).next().unwrap_or(&self.open)
    }

    fn passes_from<'p>(&'p self, program: Program<'p>, depth: usize) -> Vec<Pass<'p>> {
        self.chapters(depth)
            .flat_map(|it| it.passes(program))
            .collect()
    }
}

impl Chapter {
    fn begun(particles: &Particles, columns: &[u32], lag: Lag) -> Self {
        Self {
            opening: Snapshot::of(particles, columns),
            moves: Vec::with_capacity(CHAPTER),
            counts: Vec::with_capacity(CHAPTER),
            arguments: Vec::new(),
            lag,
        }
    }

    fn append(&mut self, later: &Self) {
        self.moves.extend(&later.moves);
        self.counts.extend(&later.counts);
        self.arguments.extend(&later.arguments);
    }

    fn passes<'p>(&'p self, program: Program<'p>) -> impl Iterator<Item = Pass<'p>> {
        let mut rest = &self.arguments[..];
        self.moves
            .iter()
            .zip(&self.counts)
            .flat_map(move |(id, &count)| {
                let arguments = rest.split_off(..count as usize).unwrap_or_default();
                let stages = program.moves[id.index()].stages.iter();
                stages.map(move |stage| Pass { stage, arguments })
            })
    }
}
