//! `batc simulate`.

use std::path::PathBuf;

use crate::cli::options::{HistoryOptions, SamplingOptions, TheoryOptions, sample_count};
use crate::cli::output::{OutputOptions, write_whole};
use crate::cli::{Failure, Outcome, warn_all};
use crate::{LogFormat, Simulation, SimulationError};

/// Run a plan in a drawn world, and print it with every _ reading filled in
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batc simulate fixtures/robot.bat --after '(nfwd 1) (sonar _)' --repeat 5 --trace states.csv")]
pub struct Command {
    #[command(flatten)]
    theory: TheoryOptions,
    #[command(flatten)]
    history: HistoryOptions,
    /// Run the plan N times over, in the same world
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = sample_count)]
    repeat: u64,
    /// Print a table, with a row for each line and a column for each argument
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    /// Write the states too, as `learn` reads them
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    sampling: SamplingOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        let theory = self.theory.load()?;
        let simulation = Simulation {
            history: self.history.history(),
            repeat: self.repeat,
            format: match (self.csv, self.output.json) {
                (true, _) => LogFormat::Csv,
                (_, true) => LogFormat::Json,
                _ => LogFormat::Plan,
            },
            sampling: self.sampling.sampling(),
        };
        self.output.write(|plan| match &self.trace {
            Some(path) => write_whole(path, |trace| {
                Ok(theory.simulate_into(&simulation, plan, Some(trace))?)
            }),
            None => Ok(theory.simulate_into(&simulation, plan, None)?),
        })?;
        warn_all(theory.warnings());
        Ok(())
    }
}

impl From<SimulationError> for Failure {
    fn from(error: SimulationError) -> Self {
        match error {
            SimulationError::Run(error) => error.into(),
            SimulationError::Write(error) => error.into(),
        }
    }
}
