//! `batc progress`.

use serde_json::json;

use crate::Watch;
use crate::cli::options::{HistoryOptions, TheoryOptions};
use crate::cli::output::OutputOptions;
use crate::cli::{Outcome, progress_bar, warn_all};

/// Print the theory that holds after a history
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batc progress fixtures/robot.bat --after '(sonar 5) (fwd 4)' -o later.bat")]
pub struct Command {
    #[command(flatten)]
    theory: TheoryOptions,
    #[command(flatten)]
    history: HistoryOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        let (theory, history) = (self.theory.load()?, self.history.history());
        let watch = Watch::default();
        let text = progress_bar::showing(&watch, || theory.progressed_text(&history, &watch))?;
        warn_all(theory.warnings());
        self.output
            .print(&json!({"theory": text}), |_| text.clone())
    }
}
