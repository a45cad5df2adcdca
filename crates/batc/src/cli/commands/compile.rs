//! `batc compile`.

use crate::cli::options::TheoryOptions;
use crate::cli::output::OutputOptions;
use crate::cli::{Outcome, format, warn_all};
use crate::{Emit, Report};

/// Check a theory and compile it
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batc compile fixtures/robot.bat --emit ir")]
pub struct Command {
    #[command(flatten)]
    theory: TheoryOptions,
    /// Show a stage of compilation
    #[arg(long, value_name = "STAGE", conflicts_with = "json")]
    emit: Option<Emit>,
    #[command(flatten)]
    output: OutputOptions,
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        let theory = self.theory.load()?;
        warn_all(theory.warnings());
        match self.emit {
            Some(stage) => self
                .output
                .write(|out| Ok(out.write_all(theory.emit(stage)?.as_bytes())?)),
            None => self.output.print(&theory.compile()?, for_people),
        }
    }
}

fn for_people(report: &Report) -> String {
    let actions: Vec<&str> = report
        .actions
        .iter()
        .map(|action| action.name.as_str())
        .collect();
    format::aligned(&[
        (
            "fluents".to_owned(),
            format::label(&report.fluents.join(" ")),
        ),
        ("actions".to_owned(), format::label(&actions.join(" "))),
        ("code".to_owned(), format!("{} bytes", report.code_bytes)),
    ])
}
