//! Which readings get a remedy.
//!
//! An island that holds a sample far in the tail collapses sooner than one that holds none. If
//! each decides for itself, those that go on plainly lack the tail, and the others do not make up
//! for it. So the islands of a query first note where they collapse, and then all act alike.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A reading gets its remedy if it collapsed one island in this many.
const QUORUM: usize = 8;

#[derive(Clone, Default, Serialize, Deserialize)]
pub enum Agenda {
    /// The island decides for itself.
    #[default]
    Own,
    /// It does, and notes the numbers of the readings.
    Noting(Vec<u32>),
    Agreed(Arc<Collapses>),
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Collapses {
    /// The numbers of the readings, in order.
    readings: Vec<u32>,
    /// It says nothing of readings after this one.
    last: u32,
}

impl Agenda {
    /// Whether the reading with this number gets a remedy.
    #[inline]
    pub fn decide(&mut self, reading: u32, has_collapsed: bool) -> bool {
        match self {
            Self::Agreed(agreed) if reading <= agreed.last => {
                return agreed.readings.binary_search(&reading).is_ok();
            }
            Self::Noting(readings) if has_collapsed => readings.push(reading),
            _ => {}
        }
        has_collapsed
    }

    /// What it has noted up to the reading with the number `last`. It notes no more.
    pub fn take_notes(&mut self, last: u32) -> Option<Collapses> {
        let Self::Noting(readings) = self else {
            return None;
        };
        let mut readings = std::mem::take(readings);
        readings.sort_unstable();
        readings.dedup();
        *self = Self::Own;
        Some(Collapses { readings, last })
    }
}

/// What the notes of some islands come to.
pub struct Agreement {
    pub agenda: Agenda,
    /// How far they differed: for each reading, the share that collapsed times the share that did not.
    pub discord: f64,
}

impl Agreement {
    pub fn of(notes: &[&Collapses]) -> Self {
        let mut all = Vec::from_iter(notes.iter().flat_map(|it| &it.readings).copied());
        all.sort_unstable();
        let votes = all.chunk_by(u32::eq);
        let shares = votes.clone().map(|it| it.len() as f64 / notes.len() as f64);
        let common = votes.filter(|it| QUORUM * it.len() >= notes.len());
        Self {
            discord: shares.map(|it| it * (1.0 - it)).sum(),
            agenda: Agenda::Agreed(Arc::new(Collapses {
                readings: common.map(|it| it[0]).collect(),
                last: notes.iter().map(|it| it.last).max().unwrap_or(0),
            })),
        }
    }
}
