//! Answering about each step of a history, given all of it.

use batc_infer::{Engine, Questions, Retrospect};
use batc_theory::{HistoryReader, Tape, Theory};

use super::{Row, Sink, Tracking};
use crate::{Diagnostic, Error};

/// A whole table or plan.
#[derive(Default)]
struct Log {
    all: Vec<Series>,
    /// The series and step of each line, in the order of the input.
    lines: Vec<(usize, usize)>,
}

#[derive(Default)]
struct Series {
    name: Option<String>,
    tape: Tape,
    /// One for every line, so that thinning the answers does not change them.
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
    for &(series, step) in &log.lines {
        if let Some(answer) = &answers[series].next()
            && tracking.answers_at(step)
        {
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
            series.moments.push(series.tape.len());
            log.lines.push((index, series.moments.len()));
            line.clear();
        }
        Ok(log)
    }
}
