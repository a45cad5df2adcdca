//! An engine's threads, kept from one call to the next.

use std::sync::Arc;
use std::{mem, process, thread};

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

#[derive(Default)]
pub struct Threads {
    pool: Option<Arc<ThreadPool>>,
    /// The process that started them.
    owner: u32,
}

impl Threads {
    /// A pool of `count` threads, or of as many as last time, or else one for each core. There is
    /// none for one thread.
    pub fn pool(&mut self, count: Option<usize>) -> Option<Arc<ThreadPool>> {
        self.disown_if_forked();
        let all_cores = || thread::available_parallelism().map_or(1, usize::from);
        let present = self.pool.as_ref().map(|it| it.current_num_threads());
        let count = count.or(present).unwrap_or_else(all_cores);
        if count <= 1 {
            return None;
        }
        if present != Some(count) {
            // Where threads cannot be had, one gives the same answer.
            let pool = ThreadPoolBuilder::new().num_threads(count).build();
            (self.pool, self.owner) = (pool.ok().map(Arc::new), process::id());
        }
        self.pool.clone()
    }

    /// A forked process, as Python's `multiprocessing` makes, has the pool without its threads,
    /// and would wait for them for ever.
    fn disown_if_forked(&mut self) {
        mem::forget(self.pool.take_if(|_| self.owner != process::id()));
    }
}

impl Drop for Threads {
    fn drop(&mut self) {
        self.disown_if_forked();
    }
}

/// The results of `work`, in order.
pub fn on_each<T: Send, R: Send>(
    items: &mut [T],
    pool: Option<&ThreadPool>,
    work: impl Fn(&mut T) -> R + Sync + Send,
) -> Vec<R> {
    match pool.filter(|_| items.len() > 1) {
        Some(pool) => pool.install(|| items.par_iter_mut().map(work).collect()),
        None => items.iter_mut().map(work).collect(),
    }
}
