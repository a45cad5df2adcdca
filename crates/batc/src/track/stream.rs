//! Filtering a history as it arrives.
//!
//! Lines are gathered as they are read, and run in batches. A batch ends when it is full, or when
//! the reader is about to wait. While threads sample one batch, the answers of the last go out.

use std::cell::{RefCell, RefMut};
use std::{io, mem};

use batc_infer::{Belief, Bulk, Engine, Questions};
use batc_theory::{HistoryReader, Tape};

use super::batch::{Batch, Series, Worker};
use super::{Sink, Tracking};
use crate::{Error, Input};

/// The lines in a batch, and in one after a batch that was all exact.
const BATCH: usize = 1024;
const EXACT_BATCH: usize = 4096;

struct Tracker<'a, S: Sink> {
    worker: Worker<'a>,
    tracking: &'a Tracking,
    sink: &'a mut S,
    initial: Belief,
    filling: Batch,
    batch_size: usize,
    /// It has been run, and its answers wait.
    waiting: Batch,
    /// What has ended the tracking.
    end: Option<S::Error>,
}

pub fn follow<S: Sink>(
    engine: &mut Engine,
    tracking: &Tracking,
    questions: &Questions,
    sink: &mut S,
) -> Result<(), S::Error> {
    let sampling = &tracking.query.sampling;
    let mut initial = Belief::new(engine, sampling)?;
    initial.look_ahead(engine)?;
    let tracker = RefCell::new(Tracker {
        worker: Worker {
            engine,
            questions,
            bulk: Bulk::new(questions, sampling.seed),
            all: Vec::new(),
        },
        tracking,
        sink,
        initial,
        filling: Batch::new(questions),
        batch_size: BATCH,
        waiting: Batch::new(questions),
        end: None,
    });
    let read = read_all(tracking, &tracker);
    let mut tracker = tracker.into_inner();
    // What came before a mistake is still answered, and may itself have gone wrong.
    tracker.flush();
    tracker.end.map_or(Ok(()), Err)?;
    Ok(read?)
}

fn read_all<S: Sink>(tracking: &Tracking, tracker: &RefCell<Tracker<S>>) -> Result<(), Error> {
    let history = &tracking.query.history;
    let may_wait = may_wait(&history.input);
    let before_waiting = || {
        // Only opening holds the theory while it waits, and there is then nothing to answer.
        let (Ok(mut tracker), true) = (tracker.try_borrow_mut(), may_wait) else {
            return Ok(());
        };
        tracker.flush();
        match tracker.end {
            Some(_) => Err(io::Error::other("the tracking has ended")),
            None => Ok(()),
        }
    };
    let theory = || RefMut::map(tracker.borrow_mut(), |it| &mut it.worker.engine.theory);
    let mut reader = HistoryReader::open_with(&mut theory(), history, before_waiting)?;
    let mut tape = Tape::default();
    while let Some(series) = reader.read_line_borrowing(theory, &mut tape)? {
        let mut tracker = tracker.borrow_mut();
        if series == tracker.worker.all.len() {
            let first = Series::new(reader.series_name(series), tracker.initial.clone());
            tracker.worker.all.push(first);
        }
        let mut count = 1;
        while count > 0 && tracker.end.is_none() {
            tracker.add(series, &tape, count);
            tape.clear();
            count = reader.read_alike(&mut tape);
        }
        if tracker.end.is_some() {
            break;
        }
    }
    Ok(())
}

/// Whether reading can take as long as whoever writes the input likes.
fn may_wait(input: &Input) -> bool {
    match input {
        Input::Stdin => true,
        Input::File(path) => !path.is_file(),
        Input::Empty | Input::Text { .. } | Input::Frame(_) => false,
    }
}

impl<S: Sink> Tracker<'_, S> {
    #[inline]
    fn add(&mut self, series: usize, tape: &Tape, count: usize) {
        let all = &mut self.worker.all;
        self.filling.add(all, series, tape, count, self.tracking);
        if self.filling.load >= self.batch_size {
            self.end = self.run_batch().err();
        }
    }

    /// Answers all that has been read.
    fn flush(&mut self) {
        if self.end.is_none() {
            let delivered = self.run_batch().and_then(|()| self.deliver());
            self.end = delivered.and_then(|()| self.sink.flush()).err();
        }
    }

    fn run_batch(&mut self) -> Result<(), S::Error> {
        if self.filling.load == 0 {
            return Ok(());
        }
        let threads = self.tracking.query.sampling.threads;
        let pool = (self.waiting.load > 0).then(|| self.worker.engine.pool(threads));
        if let Some(pool) = pool.flatten().as_deref().and_then(|it| it.start()) {
            pool.in_place_scope(|scope| {
                scope.spawn(|_| self.filling.run(&mut self.worker));
                self.waiting.deliver(self.tracking.every, self.sink)
            })?;
        } else {
            self.deliver()?;
            self.filling.run(&mut self.worker);
        }
        mem::swap(&mut self.filling, &mut self.waiting);
        let is_laborious = self.waiting.is_laborious;
        self.batch_size = if is_laborious { BATCH } else { EXACT_BATCH };
        if !is_laborious || self.waiting.has_failed() {
            self.deliver()?;
        }
        Ok(())
    }

    fn deliver(&mut self) -> Result<(), S::Error> {
        self.waiting.deliver(self.tracking.every, self.sink)
    }
}
