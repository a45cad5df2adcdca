//! Where an island has been, and the states that it can rewind to.

use std::sync::Arc;

use batc_jit::Memory;
use batc_passes::LOG_WEIGHT;
use serde::{Deserialize, Serialize};

use super::particles::{Ledger, Particles, apply_presets};
use super::{Pass, Program};
use crate::MoveId;
use crate::engine::Summary;

/// Actions between checkpoints.
const SEGMENT: usize = 64;
/// A window of fewer actions than this reaches back one more checkpoint.
const SHORTEST_WINDOW: usize = 16;
/// Moves reach the start only while the actions since the first have drawn no more than this.
const MOST_NOISES: usize = 128;
const OPENING_NOISES: usize = 16;

/// How far back a window goes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Reach {
    /// To the latest checkpoint that is not too near.
    Near,
    /// To the earliest that is kept.
    Far,
}

/// An island's state at one moment.
#[derive(Serialize, Deserialize)]
pub struct Snapshot {
    scalars: Vec<f64>,
    pub columns: Vec<Saved>,
    log_weights: Vec<f64>,
    ledger: Ledger,
}

/// A copy of one column.
#[derive(Clone, Serialize, Deserialize)]
pub struct Saved {
    pub column: u32,
    pub values: Vec<f64>,
}

impl Saved {
    pub fn all(memory: &Memory, columns: &[u32]) -> Vec<Self> {
        columns
            .iter()
            .map(|&column| Self {
                column,
                values: memory.column(column).to_vec(),
            })
            .collect()
    }

    pub fn restore_all(saved: &[Self], memory: &mut Memory) {
        for Self { column, values } in saved {
            memory.column_mut(*column).copy_from_slice(values);
        }
    }
}

impl Snapshot {
    fn of(particles: &Particles, columns: &[u32]) -> Arc<Self> {
        Arc::new(Self {
            scalars: particles.memory.scalars().to_vec(),
            columns: Saved::all(&particles.memory, columns),
            log_weights: particles.memory.column(LOG_WEIGHT).to_vec(),
            ledger: particles.ledger.clone(),
        })
    }

    /// The random state moves on, so the noise from here is new.
    pub fn restore(&self, particles: &mut Particles, program: Program) {
        self.restore_scalars(&mut particles.memory, program);
        Saved::restore_all(&self.columns, &mut particles.memory);
        particles
            .memory
            .column_mut(LOG_WEIGHT)
            .copy_from_slice(&self.log_weights);
        particles.ledger.clone_from(&self.ledger);
        particles.ledger.presets_applied = program.presets.len();
    }

    pub fn restore_scalars(&self, memory: &mut Memory, program: Program) {
        memory.scalars_mut(memory.scalars().len()).fill(0.0);
        memory
            .scalars_mut(self.scalars.len())
            .copy_from_slice(&self.scalars);
        apply_presets(memory, program, self.ledger.presets_applied);
    }
}

/// Actions in order. Segments form a list that the clones of an island share.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Segment {
    earlier: Option<Arc<Segment>>,
    moves: Vec<MoveId>,
    /// Where each action's arguments end.
    ends: Vec<usize>,
    arguments: Vec<f64>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Journal {
    /// Kept while replaying from it is affordable.
    start: Option<Arc<Snapshot>>,
    /// The state before the last closed segment, if the window may reach that far.
    older: Option<Arc<Snapshot>>,
    /// The state before the open segment.
    newer: Arc<Snapshot>,
    open: Segment,
    /// The window that a trace is using, whose anchor must stay. It is far if that is `older`.
    pinned: Option<Reach>,
    recall: usize,
    noises: Option<usize>,
}

impl Journal {
    /// `particles` have no columns yet.
    pub fn new(particles: &Particles, recall: usize) -> Self {
        let start = Snapshot::of(particles, &[]);
        Self {
            newer: Arc::clone(&start),
            start: Some(start),
            older: None,
            open: Segment::default(),
            pinned: None,
            recall,
            noises: None,
        }
    }

    pub fn reaches_the_start(&self) -> bool {
        self.start.is_some()
    }

    /// Whether so little noise has come that a wide prior may still be narrowing.
    pub fn has_just_begun(&self) -> bool {
        self.reaches_the_start() && self.noises <= Some(OPENING_NOISES)
    }

    pub fn record(&mut self, id: MoveId, arguments: &[f64], summary: Summary) {
        self.open.moves.push(id);
        self.open.arguments.extend_from_slice(arguments);
        self.open.ends.push(self.open.arguments.len());
        let noises = self.noises.map_or(0, |earlier| earlier + summary.noises);
        self.noises = Some(noises);
        self.recall = self.recall.saturating_sub(1);
    }

    /// Forgets the start once replaying from it costs too much, and says if it did so just now.
    pub fn let_go_of_the_start(&mut self) -> bool {
        let is_too_far = self.noises > Some(MOST_NOISES) || self.recall == 0;
        self.start.take_if(|_| is_too_far).is_some()
    }

    pub fn checkpoint_if_due(&mut self, particles: &Particles, columns: &[u32]) {
        if self.open.moves.len() >= SEGMENT && self.pinned.is_none() {
            self.older = Some(self.checkpoint(particles, columns));
        }
    }

    /// Makes the present the earliest point of the window, so that no trouble is gone over twice.
    pub fn restart_window(&mut self, particles: &Particles, columns: &[u32]) {
        self.checkpoint(particles, columns);
        self.older = None;
        self.pinned = None;
    }

    /// Closes the open segment, and gives the state that it began in.
    fn checkpoint(&mut self, particles: &Particles, columns: &[u32]) -> Arc<Snapshot> {
        let next = self.open.with_same_room();
        let mut closed = std::mem::replace(&mut self.open, next);
        if self.start.is_none() {
            closed.earlier = None;
        }
        self.open.earlier = Some(Arc::new(closed));
        std::mem::replace(&mut self.newer, Snapshot::of(particles, columns))
    }

    /// The state to rewind to, which stays the anchor until the window is restarted.
    pub fn pin(&mut self, reach: Reach) -> Arc<Snapshot> {
        if let Some(start) = &self.start {
            return Arc::clone(start);
        }
        let wants_more = reach == Reach::Far || self.open.moves.len() < SHORTEST_WINDOW;
        let older = self.older.as_ref().filter(|_| wants_more);
        self.pinned = Some(older.map_or(Reach::Near, |_| Reach::Far));
        Arc::clone(older.unwrap_or(&self.newer))
    }

    /// Lets the window move on, though it still reaches back over the trouble.
    pub fn unpin(&mut self) {
        self.pinned = None;
    }

    /// The stages from the [anchor](Self::pin) to the end of the latest action.
    pub fn passes<'p>(&'p self, program: Program<'p>) -> Vec<Pass<'p>> {
        let count = match self.start {
            Some(_) => usize::MAX,
            None => 1 + usize::from(self.pinned == Some(Reach::Far)),
        };
        let newest_first = std::iter::successors(Some(&self.open), |it| it.earlier.as_deref());
        let segments: Vec<&Segment> = newest_first.take(count).collect();
        segments
            .into_iter()
            .rev()
            .flat_map(|segment| segment.passes(program))
            .collect()
    }
}

impl Segment {
    /// An empty one that will seldom have to grow.
    fn with_same_room(&self) -> Self {
        Self {
            earlier: None,
            moves: Vec::with_capacity(self.moves.len()),
            ends: Vec::with_capacity(self.ends.len()),
            arguments: Vec::with_capacity(self.arguments.len()),
        }
    }

    fn passes<'p>(&'p self, program: Program<'p>) -> impl Iterator<Item = Pass<'p>> {
        let starts = std::iter::once(&0).chain(&self.ends);
        self.moves
            .iter()
            .zip(starts.zip(&self.ends))
            .flat_map(move |(id, (&start, &end))| {
                let arguments = &self.arguments[start..end];
                program.moves[id.index()]
                    .stages
                    .iter()
                    .map(move |stage| Pass { stage, arguments })
            })
    }
}

/// Unlinks in a loop, since the list is as long as the history.
impl Drop for Segment {
    fn drop(&mut self) {
        let mut earlier = self.earlier.take();
        while let Some(mut segment) = earlier.and_then(Arc::into_inner) {
            earlier = segment.earlier.take();
        }
    }
}
