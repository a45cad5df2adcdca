//! Lines that are run together, and then their answers.

use std::ops::Range;
use std::sync::Arc;

use batc_infer::{Belief, Bulk, Engine, ExactAnswers, Lines, Questions};
use batc_theory::Tape;

use super::{Row, Rows, Sink, Stretch, Tracking};
use crate::{Answer, Error};

const ITEMS_IN_A_LINE: usize = 16;

/// What brings beliefs up to date.
pub struct Worker<'a> {
    pub engine: &'a mut Engine,
    pub questions: &'a Questions,
    pub bulk: Bulk<'a>,
    pub all: Vec<Series>,
}

pub struct Series {
    name: Option<Arc<str>>,
    belief: Belief,
    steps: usize,
    /// Its place in the batch that is being filled.
    part: Option<usize>,
}

pub struct Batch {
    /// The lines in the order of the input. Here a series goes by its place among the parts.
    stretches: Vec<Stretch>,
    parts: Vec<Part>,
    /// The memory of earlier parts, to be used again.
    spare_lines: Vec<Lines>,
    spent_answers: Vec<Answer>,
    exact: ExactAnswers,
    /// Its lines, where one with very many actions or questions counts as several.
    pub load: usize,
    /// Whether some line has needed more than the exact way.
    pub is_laborious: bool,
}

/// One series' share of a batch.
struct Part {
    series: usize,
    name: Option<Arc<str>>,
    lines: Lines,
    /// The answers that have yet to go out: some of the batch's exact ones, and then the others.
    exact: Range<usize>,
    answers: Vec<Answer>,
    /// How many of those others have gone out.
    delivered: usize,
    failure: Option<Error>,
}

impl Series {
    pub fn new(name: Option<&str>, belief: Belief) -> Self {
        Self {
            name: name.map(Arc::from),
            belief,
            steps: 0,
            part: None,
        }
    }
}

impl Batch {
    pub fn new(questions: &Questions) -> Self {
        Self {
            stretches: Vec::new(),
            parts: Vec::new(),
            spare_lines: Vec::new(),
            spent_answers: Vec::new(),
            exact: ExactAnswers::new(&questions.questions),
            load: 0,
            is_laborious: false,
        }
    }

    /// Adds `count` lines, which have equal shares of `tape`, to the series at `index` of `all`.
    #[inline]
    pub fn add(
        &mut self,
        all: &mut [Series],
        index: usize,
        tape: &Tape,
        count: usize,
        tracking: &Tracking,
    ) {
        let series = &mut all[index];
        let part = *series.part.get_or_insert(self.parts.len());
        if part == self.parts.len() {
            self.parts.push(Part {
                series: index,
                name: series.name.clone(),
                lines: self.spare_lines.pop().unwrap_or_default(),
                exact: 0..0,
                answers: Vec::new(),
                delivered: 0,
                failure: None,
            });
        }
        let steps = series.steps + 1..series.steps + 1 + count;
        let is_asked = |line| tracking.answers_at(steps.start + line);
        self.parts[part].lines.push(tape, count, is_asked);
        Stretch::add(&mut self.stretches, part, steps);
        series.steps += count;
        let items = tape.len() + count * tracking.query.questions.len();
        self.load += count.max(items / ITEMS_IN_A_LINE);
    }

    /// Makes the answers.
    pub fn run(&mut self, worker: &mut Worker) {
        self.is_laborious = false;
        worker.engine.recycle(&mut self.spent_answers);
        for part in &mut self.parts {
            let series = &mut worker.all[part.series];
            series.part = None;
            let (belief, first) = (&mut series.belief, worker.bulk.answers.len());
            let done = belief.follow_in_bulk(worker.engine, &part.lines, &mut worker.bulk);
            part.exact = first..worker.bulk.answers.len();
            if done < part.lines.len() {
                self.is_laborious = true;
                let mut answers = Vec::with_capacity(part.lines.len() - done);
                let planned = belief.plan_lines(worker.engine, &part.lines, done, worker.questions);
                let caught_up = belief.catch_up(worker.engine, &mut answers);
                let caught_up = caught_up.map_err(|it| it.into_error(&worker.engine.theory));
                (part.answers, part.failure) = (answers, caught_up.and(planned).err());
            }
        }
        worker.bulk.answers.hand_over(&mut self.exact);
    }

    pub fn has_failed(&self) -> bool {
        self.parts.iter().any(|it| it.failure.is_some())
    }

    /// Gives `sink` the answers up to the first that is lacking, and is then empty.
    pub fn deliver<S: Sink>(&mut self, every: usize, sink: &mut S) -> Result<(), S::Error> {
        let every = every.max(1);
        self.load = 0;
        for stretch in self.stretches.drain(..) {
            let steps = stretch.steps.start.next_multiple_of(every)..stretch.steps.end;
            self.parts[stretch.series].deliver(steps, every, &mut self.exact, sink)?;
        }
        for mut part in self.parts.drain(..) {
            if part.failure.is_some() {
                return Err(part.error().into());
            }
            self.spent_answers.append(&mut part.answers);
            part.lines.clear();
            self.spare_lines.push(part.lines);
        }
        Ok(())
    }
}

impl Part {
    /// Gives `sink` the answers at the first of `steps`, and then at one in `every`.
    fn deliver<S: Sink>(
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
            let Some(answer) = self.answers.get(self.delivered) else {
                return Err(self.error().into());
            };
            self.delivered += 1;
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
