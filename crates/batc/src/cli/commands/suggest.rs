//! `batc suggest`.

use std::path::PathBuf;

use super::learn::inputs;
use crate::cli::options::{HistoryOptions, SamplingOptions, TheoryOptions};
use crate::cli::output::OutputOptions;
use crate::cli::{Outcome, format, warn_all};
use crate::digits::{significant, to_error};
use crate::{Suggest, Suggestion, Suggestions};

/// Rank the next actions by their expected gain in reward, less their cost
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batc suggest fixtures/laundry.bat --after '(look 7)'")]
pub struct Command {
    #[command(flatten)]
    theory: TheoryOptions,
    #[command(flatten)]
    history: HistoryOptions,
    /// Favour what follows the history's last actions in these traces
    #[arg(long, value_name = "FILE")]
    demos: Vec<PathBuf>,
    /// How many of the last actions the demonstrations are matched on
    #[arg(long, value_name = "M", default_value_t = 1, requires = "demos")]
    memory: usize,
    #[command(flatten)]
    sampling: SamplingOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        let suggestions = self.theory.load()?.suggest(&Suggest {
            history: self.history.history(),
            demonstrations: inputs(&self.demos),
            memory: self.memory,
            sampling: self.sampling.sampling(),
        })?;
        warn_all(&suggestions.warnings);
        if suggestions.actions.is_empty() {
            warn_all(["no action without a real argument is certainly possible"]);
        }
        self.output.print(&suggestions, for_people)
    }
}

fn for_people(suggestions: &Suggestions) -> String {
    let row = |Suggestion {
                   action,
                   score,
                   std_error,
                   ..
               }: &Suggestion| {
        let mut text = to_error(*score, *std_error);
        if *std_error > 0.0 {
            text += &format!(" ± {}", significant(*std_error, 1));
        }
        (format::label(action), text)
    };
    format::aligned(&suggestions.actions.iter().map(row).collect::<Vec<_>>())
}
