//! Filtering a history as it arrives.
//!
//! Lines are planned as they are read, and run in batches, which threads can share. A batch ends
//! when it is full, or when the reader is about to wait.

use std::cell::{RefCell, RefMut};
use std::collections::VecDeque;
use std::{io, mem};

use batc_infer::{Asking, Belief, Engine, Lapse, Questions};
use batc_theory::{HistoryReader, Tape};

use super::{Row, Sink, Tracking};
use crate::{Answer, Error};

const BATCH: usize = 256;

struct Tracker<'a, S: Sink> {
    engine: &'a mut Engine,
    tracking: &'a Tracking,
    questions: &'a Questions,
    sink: &'a mut S,
    initial: Belief,
    all: Vec<Series>,
    batch: Vec<Line>,
    /// Exact answers are written here, one after another.
    spare_answer: Answer,
    /// What has ended the tracking.
    end: Option<End<S::Error>>,
}

struct Series {
    name: Option<String>,
    belief: Belief,
    steps: usize,
    is_behind: bool,
    answers: VecDeque<Answer>,
    lapse: Option<Lapse>,
}

struct Line {
    series: usize,
    step: usize,
}

enum End<E> {
    /// This series could not catch up.
    Lapsed(usize),
    Refused(E),
}

pub fn follow<S: Sink>(
    engine: &mut Engine,
    tracking: &Tracking,
    questions: &Questions,
    sink: &mut S,
) -> Result<(), S::Error> {
    let initial = Belief::new(engine, &tracking.query.sampling)?;
    let tracker = RefCell::new(Tracker {
        engine,
        tracking,
        questions,
        sink,
        initial,
        all: Vec::new(),
        batch: Vec::new(),
        spare_answer: Answer::default(),
        end: None,
    });
    let read = read_all(tracking, &tracker);
    let mut tracker = tracker.into_inner();
    // What came before a mistake is still answered, and may itself have gone wrong.
    tracker.run_batch();
    tracker.flush();
    tracker.conclude()?;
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
    let theory = || RefMut::map(tracker.borrow_mut(), |it| &mut it.engine.theory);
    let history = &tracking.query.history;
    let mut reader = HistoryReader::open_with(&mut theory(), history, before_waiting)?;
    let mut tape = Tape::default();
    while let Some(series) = reader.read_line_borrowing(theory, &mut tape)? {
        let mut tracker = tracker.borrow_mut();
        tracker.plan(series, reader.series_name(series), &tape)?;
        tape.clear();
        if tracker.batch.len() == BATCH {
            tracker.run_batch();
        }
        if tracker.end.is_some() {
            break;
        }
    }
    Ok(())
}

impl<S: Sink> Tracker<'_, S> {
    fn plan(&mut self, index: usize, name: Option<&str>, tape: &Tape) -> Result<(), Error> {
        if index == self.all.len() {
            self.all.push(Series::new(name, self.initial.clone()));
        }
        let series = &mut self.all[index];
        series.steps += 1;
        let questions = self
            .tracking
            .answers_at(series.steps)
            .then_some(self.questions);
        // Answers keep the order of the input, so this one can go out only if none is waiting.
        let answer = &mut self.spare_answer;
        let asking = questions.map(|questions| Asking { questions, answer });
        if self.batch.is_empty() && series.belief.follow_exactly(self.engine, tape, asking) {
            let row = questions.map(|_| Row {
                series: name,
                step: series.steps,
                answer: &self.spare_answer,
            });
            self.end = row.and_then(|row| self.sink.row(row).err().map(End::Refused));
            return Ok(());
        }
        let planned = series.belief.plan(self.engine, tape, questions);
        planned.map_err(|error| error.in_series(name))?;
        series.is_behind = true;
        self.batch.push(Line {
            series: index,
            step: series.steps,
        });
        Ok(())
    }

    fn run_batch(&mut self) {
        let mut batch = mem::take(&mut self.batch);
        if self.end.is_none() {
            self.end = self.answer(&batch).err();
        }
        batch.clear();
        self.batch = batch;
    }

    fn answer(&mut self, batch: &[Line]) -> Result<(), End<S::Error>> {
        let mut lapsed = None;
        for line in batch {
            let series = &mut self.all[line.series];
            series.catch_up(self.engine);
            lapsed = lapsed.or(series.lapse.as_ref().map(|_| line.series));
            if self.tracking.answers_at(line.step) {
                let answer = series.answers.pop_front().ok_or(End::Lapsed(line.series))?;
                let row = Row {
                    series: series.name.as_deref(),
                    step: line.step,
                    answer: &answer,
                };
                self.sink.row(row).map_err(End::Refused)?;
            }
        }
        lapsed.map_or(Ok(()), |series| Err(End::Lapsed(series)))
    }

    fn flush(&mut self) {
        if self.end.is_none() {
            self.end = self.sink.flush().err().map(End::Refused);
        }
    }

    fn conclude(mut self) -> Result<(), S::Error> {
        match self.end {
            None => Ok(()),
            Some(End::Refused(error)) => Err(error),
            Some(End::Lapsed(index)) => {
                let Series { name, lapse, .. } = self.all.swap_remove(index);
                let error = lapse.map(|it| it.into_error(&self.engine.theory));
                let error = error.unwrap_or_else(|| Error::no_answer("the belief has no samples"));
                Err(error.in_series(name.as_deref()).into())
            }
        }
    }
}

impl Series {
    fn new(name: Option<&str>, belief: Belief) -> Self {
        Self {
            name: name.map(str::to_owned),
            belief,
            steps: 0,
            is_behind: false,
            answers: VecDeque::new(),
            lapse: None,
        }
    }

    fn catch_up(&mut self, engine: &mut Engine) {
        if mem::take(&mut self.is_behind) {
            let mut answers = Vec::new();
            self.lapse = self.belief.catch_up(engine, &mut answers).err();
            self.answers = answers.into();
        }
    }
}
