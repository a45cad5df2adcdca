//! `batc run`.

use std::collections::VecDeque;
use std::io::{Write, stdin, stdout};

use crate::cli::options::{
    HistoryOptions, QuestionOptions, SamplingOptions, TheoryOptions, sample_count,
};
use crate::cli::output::OutputOptions;
use crate::cli::programs::{self, OutlookOptions};
use crate::cli::{Failure, Outcome, progress_bar, warn_all};
use crate::{Diagnostic, Error, Next, Query, Theory};

/// Run a program on belief: print each action, and read each sensor's value from stdin
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batc run fixtures/programs/tiger.bat --program '(escape)' --simulate 10000 --bel eaten")]
pub struct Command {
    #[command(flatten)]
    theory: TheoryOptions,
    /// The program, whose tests use bel, expect and conf
    #[arg(long, value_name = "PROGRAM")]
    program: String,
    /// Run N episodes against drawn worlds, and answer about their true final states
    #[arg(long, value_name = "N", value_parser = sample_count)]
    simulate: Option<u64>,
    #[command(flatten)]
    questions: QuestionOptions,
    #[command(flatten)]
    outlook: OutlookOptions,
    #[command(flatten)]
    history: HistoryOptions,
    #[command(flatten)]
    sampling: SamplingOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        let wants_answers =
            !self.questions.0.is_empty() || self.output.json || self.output.path.is_some();
        if wants_answers && self.simulate.is_none() {
            return Err(Failure::Usage(
                "--bel, --expect, --json and -o need --simulate N".to_owned(),
            ));
        }
        let theory = self.theory.load()?;
        let query = Query {
            history: self.history.history(),
            questions: self.questions.0.clone(),
            sampling: self.sampling.sampling(),
        };
        let Some(episodes) = self.simulate else {
            return self.act(&theory, &query);
        };
        let simulate =
            || theory.simulate_program(&self.program, &query, self.outlook.outlook(), episodes);
        programs::print(
            &theory,
            &progress_bar::showing(&query.sampling.watch, simulate)?,
            &self.output,
        )
    }

    fn act(&self, theory: &Theory, query: &Query) -> Outcome {
        let mut agent = theory.agent(&self.program, &query.history, &query.sampling)?;
        warn_all(theory.warnings());
        let mut words = VecDeque::new();
        for _ in 0..self.outlook.outlook().horizon.unwrap_or(u64::MAX) {
            let (action, readings) = match agent.decide()? {
                Next::Act { action, readings } => (action, readings),
                Next::End => break,
                Next::Stuck(problem) => return Err(Error::NoAnswer(problem).into()),
            };
            writeln!(stdout(), "{action}").and_then(|()| stdout().flush())?;
            while words.len() < readings {
                words.extend(read_line(&action)?);
            }
            let readings: Vec<String> = words.drain(..readings).collect();
            agent.report(&readings.iter().map(String::as_str).collect::<Vec<_>>())?;
        }
        Ok(())
    }
}

/// The values on the next line of stdin.
fn read_line(action: &str) -> Result<Vec<String>, Diagnostic> {
    let mut line = String::new();
    if stdin()
        .read_line(&mut line)
        .map_err(|error| Diagnostic::unreadable("stdin", &error))?
        == 0
    {
        return Err(Diagnostic::new(format!(
            "stdin ended before the reading of {action}"
        )));
    }
    let name = format!("the reading of {action}");
    let forms = batc_syntax::parse(&crate::Source::new(
        &name,
        line.trim_start_matches('\u{feff}'),
    ))?;
    Ok(forms.iter().map(ToString::to_string).collect())
}
