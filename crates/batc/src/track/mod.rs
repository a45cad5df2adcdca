//! Answers after each line of a plan, or each row of a table.

mod batch;
mod columns;
mod rows;
mod smooth;
mod stream;
mod warnings;

pub use columns::{Columns, Measured, Track};
pub use rows::Rows;

use std::ops::Range;

use crate::{Answer, Error, Query, Theory, TrackPlot};
use warnings::Warnings;

/// A history, what is asked along it, and which answers are wanted.
#[derive(Clone, Debug)]
pub struct Tracking {
    /// By default it has 16,384 samples, if it needs any.
    pub query: Query,
    /// Only steps that are multiples of this are answered.
    pub every: usize,
    /// Whether each answer is given the whole history, and not only what came before.
    pub smooth: bool,
}

/// The answer after one line or row.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a> {
    /// The value that names its history, when a table is split into several.
    pub series: Option<&'a str>,
    /// The line or row, from 1 in each series.
    pub step: usize,
    /// Its evidence is that of the history so far.
    pub answer: &'a Answer,
}

/// Where answers go as they are made. It must not call the theory that is being tracked.
pub trait Sink {
    /// What ends the tracking early.
    type Error: From<Error>;

    /// Takes the next answer.
    fn row(&mut self, row: Row) -> Result<(), Self::Error>;

    /// Takes the next answers, which are exact and of one series.
    fn rows(&mut self, mut rows: Rows) -> Result<(), Self::Error> {
        rows.try_for_each(|row| self.row(row))
    }

    /// Takes a warning. None comes twice.
    fn warn(&mut self, warning: &str);

    /// No more will come until more input does.
    fn flush(&mut self) -> Result<(), Self::Error> {
        Ok(())
    }
}

/// Consecutive lines of the input that are in one series.
struct Stretch {
    series: usize,
    steps: Range<usize>,
}

impl Stretch {
    /// Adds the next `steps` of a series to the lines so far.
    #[inline]
    fn add(all: &mut Vec<Self>, series: usize, steps: Range<usize>) {
        match all.last_mut() {
            Some(last) if last.series == series => last.steps.end = steps.end,
            _ => all.push(Self { series, steps }),
        }
    }
}

/// Draws the rows that it passes on.
struct Plotted<S> {
    sink: S,
    plot: TrackPlot,
}

impl<S: Sink> Sink for Plotted<S> {
    type Error = S::Error;

    fn row(&mut self, row: Row) -> Result<(), Self::Error> {
        self.plot.add(row);
        self.sink.row(row)
    }

    fn rows(&mut self, rows: Rows) -> Result<(), Self::Error> {
        self.plot.add_all(&rows);
        self.sink.rows(rows)
    }

    fn warn(&mut self, warning: &str) {
        self.sink.warn(warning);
    }
}

impl From<Query> for Tracking {
    fn from(query: Query) -> Self {
        Self {
            query,
            every: 1,
            smooth: false,
        }
    }
}

impl Tracking {
    #[inline]
    fn answers_at(&self, step: usize) -> bool {
        self.every <= 1 || step.is_multiple_of(self.every)
    }
}

impl Theory {
    /// All the answers, as a table.
    ///
    /// ```
    /// use batc::{Column, Query, Theory};
    ///
    /// let counter = Theory::parse("(define-fluent n 0) (define-ss-exprs n (add k) (+ n k))")?;
    /// let track = counter.track(&Query::new().after("(add 1)\n(add 2)").expect("n").into())?;
    /// assert_eq!(track.column("n"), Some(&Column::Numbers(vec![1.0, 3.0])));
    /// # Ok::<(), batc::Error>(())
    /// ```
    pub fn track(&self, tracking: &Tracking) -> Result<Track, Error> {
        let mut collector = columns::Collector::new(self.columns(tracking));
        self.track_into(tracking, &mut collector)?;
        Ok(collector.finish())
    }

    /// All the answers, as a table and as a figure, from one pass.
    pub fn track_and_plot(&self, tracking: &Tracking) -> Result<(Track, TrackPlot), Error> {
        let mut both = Plotted {
            sink: columns::Collector::new(self.columns(tracking)),
            plot: TrackPlot::new(&tracking.query.questions),
        };
        self.track_into(tracking, &mut both)?;
        Ok((both.sink.finish(), both.plot))
    }

    /// Gives each answer to `sink`, in the order of the input. Unless it smooths, it answers
    /// before it waits for more input, and its memory does not grow with the history.
    pub fn track_into<S: Sink>(&self, tracking: &Tracking, sink: &mut S) -> Result<(), S::Error> {
        let mut session = self.session();
        let questions = session.questions(&tracking.query.questions)?;
        let engine = &mut session.engine;
        let mut sink = Warnings::new(&engine.theory, &questions, sink);
        match tracking.smooth {
            true => smooth::smooth(engine, tracking, &questions, &mut sink),
            false => stream::follow(engine, tracking, &questions, &mut sink),
        }
    }

    /// The columns of the table of answers.
    pub fn columns(&self, tracking: &Tracking) -> Columns {
        let has_ranges = self.session().engine.theory.prior_count() > 1;
        Columns::new(&tracking.query, has_ranges)
    }
}
