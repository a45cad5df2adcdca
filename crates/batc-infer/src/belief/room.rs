//! Keeps the samples of all beliefs within the memory that the process can get.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::Failure;

/// This much is taken for granted, so that a usual run never asks the system.
const MODEST: usize = 1 << 27;
const MOST: usize = 1 << 42;
/// A sample's columns are kept in up to this many checkpoints, and resampling needs more room.
const COPIES: usize = 7;
const SPARE_COLUMNS: usize = 8;

static CLAIMED: AtomicUsize = AtomicUsize::new(0);

/// The memory that one filter will come to need, counted for as long as the filter lives.
#[derive(Default)]
pub struct Claim {
    bytes: usize,
}

impl Claim {
    /// Counts on `samples` with this many `columns` of state, unless all claims would be too much.
    pub fn raise(&mut self, samples: u64, columns: usize) -> Result<(), Failure> {
        let bytes = samples as usize * size_of::<f64>() * (COPIES * (columns + 1) + SPARE_COLUMNS);
        let more = bytes.saturating_sub(self.bytes);
        let needed = CLAIMED.load(Relaxed).saturating_add(more);
        if needed > MODEST && needed > room() {
            return Err(Failure::OutOfMemory { needed });
        }
        CLAIMED.fetch_add(more, Relaxed);
        self.bytes += more;
        Ok(())
    }
}

impl Clone for Claim {
    fn clone(&self) -> Self {
        CLAIMED.fetch_add(self.bytes, Relaxed);
        Self { bytes: self.bytes }
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMED.fetch_sub(self.bytes, Relaxed);
    }
}

/// About the largest block that the system grants. The blocks are never touched.
fn room() -> usize {
    static ROOM: OnceLock<usize> = OnceLock::new();
    let is_granted = |&bytes: &usize| {
        let mut block = Vec::<u8>::new();
        let result = block.try_reserve_exact(bytes);
        drop(std::hint::black_box(block));
        result.is_ok()
    };
    let sizes = std::iter::successors(Some(MODEST), |it| Some(it + it / 8));
    let granted = sizes.take_while(|it| *it < MOST && is_granted(it));
    *ROOM.get_or_init(|| granted.last().unwrap_or(0))
}
