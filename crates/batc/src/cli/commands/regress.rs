//! `batc regress`.

use serde_json::json;

use crate::cli::options::{HistoryOptions, TheoryOptions};
use crate::cli::output::{OutputOptions, json_line};
use crate::cli::{Outcome, warn_all};

/// Print a belief or a formula in terms of the initial state
#[derive(clap::Args)]
#[command(
    group = clap::ArgGroup::new("goal").required(true),
    after_help = "\
Example:
  batc regress fixtures/robot.bat --after '(sonar 5) (nfwd -2)' --bel '(<= h 7)'"
)]
pub struct Command {
    #[command(flatten)]
    theory: TheoryOptions,
    #[command(flatten)]
    history: HistoryOptions,
    /// Print the belief in a test as a quotient of integrals
    #[arg(long, value_name = "EXPR", group = "goal")]
    bel: Option<String>,
    /// Print what an expression after the history is in terms of the initial state
    #[arg(long, value_name = "EXPR", group = "goal")]
    formula: Option<String>,
    #[command(flatten)]
    output: OutputOptions,
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        let (theory, history) = (self.theory.load()?, self.history.history());
        let regressed = match &self.bel {
            Some(test) => theory.regress(&history, test)?,
            None => theory.regress_formula(&history, self.formula.as_deref().unwrap_or(""))?,
        };
        warn_all(theory.warnings());
        self.output.write(|out| match self.output.json {
            true => json_line(out, &json!({"expression": regressed.to_string()})),
            false => Ok(regressed.write(out)?),
        })
    }
}
