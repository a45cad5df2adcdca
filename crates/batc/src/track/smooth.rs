//! Answering about each step of a history, given all of it.

use batc_infer::{Engine, Questions, Retrospect, Smoothed};
use batc_theory::{HistoryReader, Tape, Theory};

use super::{Row, Sink, Stretch, Tracking};
use crate::{Diagnostic, Error};

/// A whole table or plan.
#[derive(Default)]
struct Log {
    all: Vec<Series>,
    /// The lines in the order of the input.
    stretches: Vec<Stretch>,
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
        answers.push(smoothed);
    }
    for stretch in &log.stretches {
        let series = log.all[stretch.series].name.as_deref();
        for step in stretch.steps.clone().filter(|&it| tracking.answers_at(it)) {
            let answer = match &mut answers[stretch.series] {
                Smoothed::Exact(all) => all.take(step - 1),
                Smoothed::Other(all) => &all[step - 1],
            };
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
            let step = series.moments.len();
            Stretch::add(&mut log.stretches, index, step..step + 1);
            line.clear();
        }
        Ok(log)
    }
}
