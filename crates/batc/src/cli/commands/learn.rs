//! `batc learn`.

use std::path::PathBuf;

use crate::cli::output::OutputOptions;
use crate::cli::{Outcome, warn_all};
use crate::{History, Input, learn_actions, learn_values};

/// Learn a theory from traces, or a reward from demonstrations
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batc learn actions fixtures/traces/circuit.csv")]
pub struct Command {
    #[command(subcommand)]
    subject: Subject,
}

#[derive(clap::Subcommand)]
enum Subject {
    /// Print the shortest theory that explains some traces
    #[command(after_help = "\
Example:
  batc learn actions fixtures/traces/circuit.csv -o circuit.bat")]
    Actions {
        /// Tables, trajectories or files of `holds` facts; - is stdin
        #[arg(value_name = "TRACES", required = true)]
        traces: Vec<PathBuf>,
        #[command(flatten)]
        output: OutputOptions,
    },
    /// Print a reward that ranks fluents as some demonstrations do
    #[command(after_help = "\
Example:
  batc learn values fixtures/traces/folding.csv")]
    Values {
        /// Tables with the columns `episode`, `action` and `relevant`; - is stdin
        #[arg(value_name = "DEMOS", required = true)]
        demonstrations: Vec<PathBuf>,
        #[command(flatten)]
        output: OutputOptions,
    },
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        match &self.subject {
            Subject::Actions { traces, output } => {
                let learned = learn_actions(&inputs(traces))?;
                warn_all(&learned.warnings);
                output.print(&learned, |learned| learned.text.clone())
            }
            Subject::Values {
                demonstrations,
                output,
            } => {
                let learned = learn_values(&inputs(demonstrations))?;
                warn_all(&learned.warnings);
                output.print(&learned, |learned| learned.text.clone())
            }
        }
    }
}

pub(super) fn inputs(paths: &[PathBuf]) -> Vec<Input> {
    paths.iter().map(|path| History::file(path).input).collect()
}
