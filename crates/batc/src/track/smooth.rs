//! Answering about each step of a history, given all of it.

use batc_infer::{Engine, Questions, Retrospect};
use batc_theory::{HistoryReader, Tape, Theory};

use super::{Row, Sink, Tracking};
use crate::{Diagnostic, Error};

/// A whole table or plan.
#[derive(Default)]
struct Log {
    all: Vec<Series>,
    /// The series and step of each line that is answered, in the order of the input.
    answered: Vec<(usize, usize)>,
}

#[derive(Default)]
struct Series {
    name: Option<String>,
    tape: Tape,
    steps: usize,
    moments: Vec<usize>,
}

pub fn smooth<S: Sink>(
    engine: &mut Engine,
    tracking: &Tracking,
    questions: &Questions,
    sink: &mut S,
) -> Result<(), S::Error> {
    let log = Log::read(&mut engine.theory, tracking).map_err(Error::from)?;
    let mut answers = Vec::new();
    for series in &log.all {
        let asked = Retrospect {
            tape: &series.tape,
            moments: &series.moments,
            questions,
        };
        let smoothed = engine.smooth(asked, &tracking.query.sampling);
        let smoothed = smoothed.map_err(|error| error.in_series(series.name.as_deref()))?;
        answers.push(smoothed.into_iter());
    }
    for &(series, step) in &log.answered {
        if let Some(answer) = &answers[series].next() {
            let series = log.all[series].name.as_deref();
            sink.row(Row {
                series,
                step,
                answer,
            })?;
        }
    }
    sink.flush()
}

impl Log {
    fn read(theory: &mut Theory, tracking: &Tracking) -> Result<Self, Diagnostic> {
        let mut reader = HistoryReader::open(theory, &tracking.query.history)?;
        let (mut log, mut line) = (Self::default(), Tape::default());
        while let Some(index) = reader.read_line(theory, &mut line)? {
            if index == log.all.len() {
                log.all.push(Series {
                    name: reader.series_name(index).map(str::to_owned),
                    ..Series::default()
                });
            }
            let series = &mut log.all[index];
            series.tape.append(&line);
            series.steps += 1;
            if tracking.answers_at(series.steps) {
                series.moments.push(series.tape.len());
                log.answered.push((index, series.steps));
            }
            line.clear();
        }
        Ok(log)
    }
}
