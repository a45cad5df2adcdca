//! `batc track`.

use std::io::{self, Write};
use std::path::PathBuf;

use serde::Serialize;

use crate::cli::options::{
    HistoryOptions, QuestionOptions, SamplingOptions, TheoryOptions, sample_count,
};
use crate::cli::output::{OutputOptions, json_line, write_whole};
use crate::cli::{Failure, Outcome, progress_bar, tell, warn_all};
use crate::table::{POWERS_OF_TEN, TableWriter};
use crate::{Columns, Estimate, History, Measured, Query, Row, Sink, TrackPlot, Tracking};

/// Answer after each line of a plan or row of a table, as it arrives
#[derive(clap::Args)]
#[command(after_help = "\
The history is read from stdin unless it is given. The default is 16384 samples.

Example:
  batc track fixtures/tank.bat --plan fixtures/tank.csv --row '(pump litres) (dip depth)' --expect level")]
pub struct Command {
    #[command(flatten)]
    theory: TheoryOptions,
    #[command(flatten)]
    questions: QuestionOptions,
    #[command(flatten)]
    history: HistoryOptions,
    /// Answer only at every Nth step
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = sample_count)]
    every: u64,
    /// Read the whole log first, and answer about each step given all of it
    #[arg(long)]
    smooth: bool,
    /// Draw means and bands over time
    #[arg(long, value_name = "FILE.svg", value_parser = crate::cli::options::svg_path)]
    plot: Option<PathBuf>,
    #[command(flatten)]
    sampling: SamplingOptions,
    #[command(flatten)]
    output: OutputOptions,
}

struct Printer<'a> {
    format: Format<'a>,
    plot: Option<&'a mut TrackPlot>,
}

enum Format<'a> {
    /// With room for a line, so that it is written in one piece.
    Json(&'a mut dyn Write, Vec<u8>),
    Csv(Box<Table<'a>>),
}

struct Table<'a> {
    writer: TableWriter<&'a mut dyn Write>,
    columns: Columns,
    /// The header waits for the first row, so that a mistake before it leaves no output.
    has_header: bool,
}

#[derive(Serialize)]
struct JsonRow<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    series: Option<&'a str>,
    step: usize,
    results: &'a [Estimate],
    log_evidence: f64,
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        if self.plot.is_some() && self.questions.0.is_empty() {
            return Err(Failure::Usage(
                "--plot needs a --bel or an --expect to draw".to_owned(),
            ));
        }
        let theory = self.theory.load()?;
        let tracking = Tracking {
            query: Query {
                history: self.history.history_or(History::file("-")),
                questions: self.questions.0.clone(),
                sampling: self.sampling.sampling(),
            },
            every: self.every as usize,
            smooth: self.smooth,
        };
        let print = |plot: Option<&mut TrackPlot>| self.print(&theory, &tracking, plot);
        match &self.plot {
            None => print(None)?,
            // A file that cannot be written is then found before the work, not after it.
            Some(path) => write_whole(path, |out| {
                let mut plot = TrackPlot::new(&self.questions.0);
                print(Some(&mut plot))?;
                Ok(out.write_all(plot.to_svg().as_bytes())?)
            })?,
        }
        warn_all(theory.warnings());
        Ok(())
    }

    fn print(
        &self,
        theory: &crate::Theory,
        tracking: &Tracking,
        plot: Option<&mut TrackPlot>,
    ) -> Outcome {
        self.output.write(|out| {
            let format = match self.output.json {
                true => Format::Json(out, Vec::new()),
                false => Format::Csv(Box::new(Table {
                    writer: TableWriter::new(out),
                    columns: theory.columns(tracking),
                    has_header: false,
                })),
            };
            let mut printer = Printer { format, plot };
            let mut track = || theory.track_into(tracking, &mut printer);
            match self.smooth {
                true => progress_bar::showing(&tracking.query.sampling.watch, track)?,
                false => track()?,
            }
            if let Format::Csv(table) = &mut printer.format {
                table.begin()?;
            }
            printer.flush()
        })
    }
}

impl Sink for Printer<'_> {
    type Error = Failure;

    fn row(&mut self, row: Row) -> Outcome {
        self.plot.iter_mut().for_each(|plot| plot.add(row));
        match &mut self.format {
            Format::Csv(table) => Ok(table.row(row)?),
            Format::Json(out, line) => {
                let row = JsonRow {
                    series: row.series,
                    step: row.step,
                    results: &row.answer.results,
                    log_evidence: row.answer.log_evidence,
                };
                line.clear();
                json_line(line, &row)?;
                Ok(out.write_all(line)?)
            }
        }
    }

    fn warn(&mut self, warning: &str) {
        tell("warning", crate::cli::format::label(warning));
    }

    fn flush(&mut self) -> Outcome {
        Ok(match &mut self.format {
            Format::Json(out, _) => out.flush(),
            Format::Csv(table) => table.writer.flush(),
        }?)
    }
}

impl Table<'_> {
    fn begin(&mut self) -> io::Result<()> {
        if std::mem::replace(&mut self.has_header, true) {
            return Ok(());
        }
        self.writer
            .row_of(self.columns.names().iter().map(String::as_str))
    }

    fn row(&mut self, row: Row) -> io::Result<()> {
        self.begin()?;
        if let Some(name) = row.series {
            self.writer.text(name);
        }
        self.writer.count(row.step);
        for number in self.columns.numbers(row) {
            write_rounded(&mut self.writer, number);
        }
        self.writer.end_row()
    }
}

/// Without the digits that mean nothing.
fn write_rounded(table: &mut TableWriter<impl Write>, Measured { value, resolution }: Measured) {
    if resolution >= 1e-22 {
        let is_too_coarse = |scale: &&f64| resolution * **scale < 1.0;
        let places = POWERS_OF_TEN[..22].iter().filter(is_too_coarse).count();
        table.decimal((value * POWERS_OF_TEN[places]).round(), places);
    } else {
        table.number(value + 0.0);
    }
}
