//! An engine's threads, started when there is work for them and kept from one call to the next.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::{io, mem, process, thread};

use rayon::{ThreadBuilder, ThreadPoolBuilder};

/// The counted nanoseconds of work that pay for starting threads, and for waking them.
const WORTH_STARTING: f64 = 1.5e5;
const WORTH_WAKING: f64 = 8e4;
/// How often a thread that is done looks for the others to finish, before it goes to sleep. Being
/// woken takes about as long.
const PATIENCE: usize = 200;

#[derive(Default)]
pub struct Threads {
    pool: Option<Arc<ThreadPool>>,
    /// The process that they belong to.
    owner: u32,
}

/// Threads that may not have started yet.
pub struct ThreadPool {
    /// One for each core, unless this says otherwise.
    count: Option<usize>,
    /// `None` if there is but one core, or threads cannot be had. One gives the same answer.
    started: OnceLock<Option<rayon::ThreadPool>>,
}

impl Threads {
    /// A pool of `count` threads, or of as many as last time, or else one for each core. There is
    /// none if one thread is asked for.
    pub fn pool(&mut self, count: Option<usize>) -> Option<Arc<ThreadPool>> {
        self.disown_if_forked();
        if count.is_some_and(|it| it <= 1) {
            return None;
        }
        let suits = |pool: &Arc<ThreadPool>| count.is_none() || count == pool.count;
        if !self.pool.as_ref().is_some_and(suits) {
            let started = OnceLock::new();
            self.pool = Some(Arc::new(ThreadPool { count, started }));
            self.owner = process::id();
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

impl ThreadPool {
    /// The threads, unless there is only this one.
    pub fn start(&self) -> Option<&rayon::ThreadPool> {
        self.started.get_or_init(|| start(self.count)).as_ref()
    }

    /// Whether sharing this much work, in the units of a summary's cost, saves time.
    pub(crate) fn pays_for(&self, work: f64) -> bool {
        match self.started.get() {
            Some(_) => work > WORTH_WAKING,
            None => work > WORTH_STARTING,
        }
    }
}

fn start(count: Option<usize>) -> Option<rayon::ThreadPool> {
    let all_cores = || thread::available_parallelism().map_or(1, usize::from);
    let count = Some(count.unwrap_or_else(all_cores)).filter(|&it| it > 1)?;
    let mut workers = Vec::new();
    let builder = ThreadPoolBuilder::new().spawn_handler(|worker| {
        workers.push(worker);
        Ok(())
    });
    let pool = builder.num_threads(count).build().ok()?;
    spawn(workers).ok().map(|()| pool)
}

/// Starts one of `workers`, which starts the rest. The caller can meanwhile get to work.
fn spawn(mut workers: Vec<ThreadBuilder>) -> io::Result<()> {
    let Some(first) = workers.pop() else {
        return Ok(());
    };
    let run = move || {
        let half = workers.split_off(workers.len() / 2);
        // Those that do start take on the work of any that cannot.
        drop([workers, half].map(spawn));
        first.run();
    };
    thread::Builder::new().spawn(run).map(drop)
}

/// The results of `work`, in order.
pub fn on_each<T: Send, R: Send>(
    items: &mut [T],
    pool: Option<&ThreadPool>,
    work: impl Fn(&mut T) -> R + Sync + Send,
) -> Vec<R> {
    until(items, pool, |_, item| work(item), |_| false)
}

/// Gives `work` each item with its position, up to the first error in order.
pub fn try_each<T: Send, E: Send>(
    items: &mut [T],
    pool: Option<&ThreadPool>,
    work: impl Fn((usize, &mut T)) -> Result<(), E> + Sync,
) -> Result<(), E> {
    let results = until(
        items,
        pool,
        |place, item| work((place, item)),
        Result::is_err,
    );
    results.into_iter().collect()
}

/// The results of `work` in order, at least as far as the first that `is_last`.
fn until<T: Send, R: Send>(
    items: &mut [T],
    pool: Option<&ThreadPool>,
    work: impl Fn(usize, &mut T) -> R + Sync,
    is_last: impl Fn(&R) -> bool + Sync,
) -> Vec<R> {
    let count = items.len();
    let mut results = Vec::from_iter((0..count).map(|_| None));
    let queue = Mutex::new(Some(items.iter_mut().zip(&mut results).enumerate()));
    let queue = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let next = || queue().as_mut()?.next();
    together(pool, count, &|| {
        while let Some((place, (item, result))) = next() {
            if is_last(result.insert(work(place, item))) {
                *queue() = None;
            }
        }
    });
    results.into_iter().map_while(|it| it).collect()
}

/// Runs `task` on at most `most` threads. This is one of them, so the work need not wait for a
/// thread to wake.
fn together(pool: Option<&ThreadPool>, most: usize, task: &(dyn Fn() + Sync)) {
    let Some(pool) = pool.filter(|_| most > 1).and_then(ThreadPool::start) else {
        return task();
    };
    let helpers = pool.current_num_threads().min(most) - 1;
    let unfinished = AtomicUsize::new(helpers);
    pool.in_place_scope(|scope| {
        for _ in 0..helpers {
            scope.spawn(|_| {
                task();
                unfinished.fetch_sub(1, Relaxed);
            });
        }
        task();
        let looks = (0..PATIENCE).take_while(|_| unfinished.load(Relaxed) > 0);
        looks.for_each(|_| thread::yield_now());
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_and_the_first_error_come_in_order() {
        for count in [1, 2, 7] {
            let pool = Threads::default().pool(Some(count));
            let mut items = Vec::from_iter(0..500);
            let doubled = on_each(&mut items, pool.as_deref(), |it| 2 * *it);
            assert!(doubled.into_iter().eq((0..1000).step_by(2)));
            let work = |(place, _): (usize, &mut i32)| if place < 99 { Ok(()) } else { Err(place) };
            assert_eq!(try_each(&mut items, pool.as_deref(), work), Err(99));
        }
    }
}
