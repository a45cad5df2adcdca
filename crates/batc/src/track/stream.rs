//! Filtering a history as it arrives.
//!
//! Lines are gathered as they are read, and run in batches: exact ones in one loop, and the others
//! on threads. A batch ends when it is full, or when the reader is about to wait.

use std::cell::{RefCell, RefMut};
use std::collections::VecDeque;
use std::ops::Range;
use std::{io, mem};

use batc_infer::{Belief, Bulk, Engine, ExactAnswers, Lines, Questions};
use batc_theory::{HistoryReader, Tape};

use super::{Row, Rows, Sink, Stretch, Tracking};
use crate::{Answer, Error};

/// The lines in a batch, and in one after a batch that was all exact.
const BATCH: usize = 256;
const EXACT_BATCH: usize = 4096;

struct Tracker<'a, S: Sink> {
    worker: Worker<'a>,
    tracking: &'a Tracking,
    sink: &'a mut S,
    initial: Belief,
    all: Vec<Series>,
    batch: Vec<Stretch>,
    /// How many lines it has, and may have.
    batch_lines: usize,
    batch_size: usize,
    /// What has ended the tracking.
    end: Option<S::Error>,
}

/// What brings a series up to date.
struct Worker<'a> {
    engine: &'a mut Engine,
    questions: &'a Questions,
    /// It holds the exact answers of the batch.
    bulk: Bulk<'a>,
    /// Whether every line of the batch has been exact.
    is_all_exact: bool,
    /// Room for lines, which only the series in a batch hold.
    spare_lines: Vec<Lines>,
}

struct Series {
    name: Option<String>,
    belief: Belief,
    steps: usize,
    /// Those that it has yet to run.
    lines: Option<Lines>,
    /// The answers that have yet to go out: some of the worker's exact ones, and then the others.
    exact: Range<usize>,
    answers: VecDeque<Answer>,
    failure: Option<Error>,
}

pub fn follow<S: Sink>(
    engine: &mut Engine,
    tracking: &Tracking,
    questions: &Questions,
    sink: &mut S,
) -> Result<(), S::Error> {
    let initial = Belief::new(engine, &tracking.query.sampling)?;
    let tracker = RefCell::new(Tracker {
        worker: Worker {
            engine,
            questions,
            bulk: Bulk::new(questions, tracking.query.sampling.seed),
            is_all_exact: true,
            spare_lines: Vec::new(),
        },
        tracking,
        sink,
        initial,
        all: Vec::new(),
        batch: Vec::new(),
        batch_lines: 0,
        batch_size: BATCH,
        end: None,
    });
    let read = read_all(tracking, &tracker);
    let mut tracker = tracker.into_inner();
    // What came before a mistake is still answered, and may itself have gone wrong.
    tracker.run_batch();
    tracker.flush();
    tracker.end.map_or(Ok(()), Err)?;
    Ok(read?)
}

fn read_all<S: Sink>(tracking: &Tracking, tracker: &RefCell<Tracker<S>>) -> Result<(), Error> {
    let before_waiting = || {
        // Only opening holds the theory while it waits, and there is then nothing to answer.
        let Ok(mut tracker) = tracker.try_borrow_mut() else {
            return Ok(());
        };
        tracker.run_batch();
        tracker.flush();
        match tracker.end {
            Some(_) => Err(io::Error::other("the tracking has ended")),
            None => Ok(()),
        }
    };
    let theory = || RefMut::map(tracker.borrow_mut(), |it| &mut it.worker.engine.theory);
    let history = &tracking.query.history;
    let mut reader = HistoryReader::open_with(&mut theory(), history, before_waiting)?;
    let mut tape = Tape::default();
    while let Some(series) = reader.read_line_borrowing(theory, &mut tape)? {
        let mut tracker = tracker.borrow_mut();
        if series == tracker.all.len() {
            let belief = tracker.initial.clone();
            let name = reader.series_name(series);
            tracker.all.push(Series::new(name, belief));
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

impl<S: Sink> Tracker<'_, S> {
    /// Adds `count` lines, which have equal shares of `tape`.
    #[inline]
    fn add(&mut self, index: usize, tape: &Tape, count: usize) {
        let series = &mut self.all[index];
        let steps = series.steps + 1..series.steps + 1 + count;
        series.steps += count;
        let spare = || self.worker.spare_lines.pop().unwrap_or_default();
        let lines = series.lines.get_or_insert_with(spare);
        lines.push(tape, count, |it| self.tracking.answers_at(steps.start + it));
        Stretch::add(&mut self.batch, index, steps);
        self.batch_lines += count;
        if self.batch_lines >= self.batch_size {
            self.run_batch();
        }
    }

    fn run_batch(&mut self) {
        if self.end.is_none() && !self.batch.is_empty() {
            self.worker.bulk.answers.truncate(0);
            self.end = self.answer().err();
            self.batch_size = match mem::replace(&mut self.worker.is_all_exact, true) {
                true => EXACT_BATCH,
                false => BATCH,
            };
        }
        self.batch.clear();
        self.batch_lines = 0;
    }

    fn answer(&mut self) -> Result<(), S::Error> {
        let mut failed = None;
        for stretch in &self.batch {
            let series = &mut self.all[stretch.series];
            if series.lines.is_some() {
                self.worker.catch_up(series);
                failed = failed.or(series.failure.is_some().then_some(stretch.series));
            }
            let every = self.tracking.every.max(1);
            let steps = stretch.steps.start.next_multiple_of(every)..stretch.steps.end;
            series.answer(steps, every, &mut self.worker.bulk.answers, self.sink)?;
        }
        failed.map_or(Ok(()), |series| Err(self.all[series].error().into()))
    }

    fn flush(&mut self) {
        if self.end.is_none() {
            self.end = self.sink.flush().err();
        }
    }
}

impl Worker<'_> {
    fn catch_up(&mut self, series: &mut Series) {
        let mut lines = series.lines.take().unwrap_or_default();
        let (belief, first) = (&mut series.belief, self.bulk.answers.len());
        let done = belief.follow_in_bulk(self.engine, &lines, &mut self.bulk);
        series.exact = first..self.bulk.answers.len();
        if done < lines.len() {
            self.is_all_exact = false;
            let mut answers = Vec::new();
            let planned = belief.plan_lines(self.engine, &lines, done, self.questions);
            let caught_up = belief.catch_up(self.engine, &mut answers);
            let caught_up = caught_up.map_err(|it| it.into_error(&self.engine.theory));
            (series.answers, series.failure) = (answers.into(), caught_up.and(planned).err());
        }
        lines.clear();
        self.spare_lines.push(lines);
    }
}

impl Series {
    fn new(name: Option<&str>, belief: Belief) -> Self {
        Self {
            name: name.map(str::to_owned),
            belief,
            steps: 0,
            lines: None,
            exact: 0..0,
            answers: VecDeque::new(),
            failure: None,
        }
    }

    /// Gives `sink` the answers at the first of `steps`, and then at one in `every`.
    fn answer<S: Sink>(
        &mut self,
        steps: Range<usize>,
        every: usize,
        exact: &mut ExactAnswers,
        sink: &mut S,
    ) -> Result<(), S::Error> {
        let count = steps.len().div_ceil(every).min(self.exact.len());
        let places = self.exact.start..self.exact.start + count;
        self.exact.start = places.end;
        if count > 0 {
            sink.rows(Rows {
                series: self.name.as_deref(),
                first_step: steps.start,
                every,
                all: exact,
                places,
            })?;
        }
        for step in steps.step_by(every).skip(count) {
            let answer = &self.answers.pop_front().ok_or_else(|| self.error())?;
            let series = self.name.as_deref();
            sink.row(Row {
                series,
                step,
                answer,
            })?;
        }
        Ok(())
    }

    /// Why it has no more answers.
    #[cold]
    fn error(&mut self) -> Error {
        let unknown = || Error::no_answer("the belief has no samples");
        let error = self.failure.take().unwrap_or_else(unknown);
        error.in_series(self.name.as_deref())
    }
}
