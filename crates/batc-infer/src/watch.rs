//! A view of a long call from another thread.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

/// Shows how far a call has got, and can stop it. Clones share their state.
#[derive(Clone, Debug, Default)]
pub struct Watch(Arc<State>);

#[derive(Debug, Default)]
struct State {
    done: AtomicU64,
    planned: AtomicU64,
    is_cancelled: AtomicBool,
}

impl Watch {
    /// Makes the call return [`Error::Interrupted`](crate::Error::Interrupted) soon.
    pub fn cancel(&self) {
        self.0.is_cancelled.store(true, Relaxed);
    }

    /// Whether [`Self::cancel`] has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.is_cancelled.load(Relaxed)
    }

    /// The share of the planned work that is done, if any is planned.
    pub fn fraction(&self) -> Option<f64> {
        let (done, planned) = (self.0.done.load(Relaxed), self.0.planned.load(Relaxed));
        (planned > 0).then(|| (done as f64 / planned as f64).min(1.0))
    }

    /// Adds to the work that is planned.
    pub fn plan(&self, work: u64) {
        self.0.planned.fetch_add(work, Relaxed);
    }

    /// Adds to the work that is done.
    pub fn advance(&self, work: u64) {
        self.0.done.fetch_add(work, Relaxed);
    }
}
