//! `batc query`.

use std::io::Write;
use std::path::{Path, PathBuf};

use crate::cli::options::{HistoryOptions, QuestionOptions, SamplingOptions, TheoryOptions};
use crate::cli::output::{OutputOptions, json_line};
use crate::cli::programs::{self, OutlookOptions};
use crate::cli::{Failure, Outcome, format, progress_bar, warn_all};
use crate::{Answer, Error, History, Query, Theory};

/// Say what is believed after a history
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  batc query fixtures/robot.bat --after '(sonar 5) (nfwd -2)' --bel '(<= h 7)' --expect h")]
pub struct Command {
    #[command(flatten)]
    theory: TheoryOptions,
    #[command(flatten)]
    questions: QuestionOptions,
    #[command(flatten)]
    history: HistoryOptions,
    /// Score candidate plans, one a line, after the history and under the same noise
    #[arg(long, value_name = "FILE", conflicts_with = "by")]
    plans: Option<PathBuf>,
    /// Run a program after the history, and answer about the states in which it ends
    #[arg(long, value_name = "PROGRAM", conflicts_with_all = ["by", "plans"])]
    program: Option<String>,
    #[command(flatten)]
    outlook: OutlookOptions,
    #[command(flatten)]
    sampling: SamplingOptions,
    #[command(flatten)]
    output: OutputOptions,
}

impl Command {
    pub(super) fn run(&self) -> Outcome {
        let theory = self.theory.load()?;
        let query = Query {
            history: self.history.history(),
            questions: self.questions.0.clone(),
            sampling: self.sampling.sampling(),
        };
        let outlook = self.outlook.outlook();
        if let Some(program) = &self.program {
            let project = || theory.query_program(program, &query, outlook);
            let projection = progress_bar::showing(&query.sampling.watch, project)?;
            return programs::print(&theory, &projection, &self.output);
        } else if outlook != crate::Outlook::default() {
            return Err(Failure::Usage(
                "--horizon and --discount need --program".to_owned(),
            ));
        }
        match &self.plans {
            Some(path) => self.score_plans(&theory, &query, path),
            None => self.answer(&theory, &query),
        }
    }

    fn answer(&self, theory: &Theory, query: &Query) -> Outcome {
        let answers = progress_bar::showing(&query.sampling.watch, || theory.query_series(query))?;
        warn_all(theory.warnings());
        warn_all(answers.iter().flat_map(|answer| &answer.warnings));
        self.output.write(|out| {
            if self.output.json {
                return answers.iter().try_for_each(|answer| json_line(out, answer));
            }
            let texts: Vec<String> = answers.iter().map(format::answer).collect();
            Ok(out.write_all(texts.join("\n").as_bytes())?)
        })
    }

    /// A candidate with no answer keeps its line, so that lines still match plans.
    fn score_plans(&self, theory: &Theory, query: &Query, path: &Path) -> Outcome {
        let plans = History::file(path);
        let answers =
            progress_bar::showing(&query.sampling.watch, || theory.query_plans(query, &plans))?;
        warn_all(theory.warnings());
        warn_all(
            answers
                .iter()
                .flatten()
                .take(1)
                .flat_map(|answer| &answer.warnings),
        );
        self.output.write(|out| {
            answers
                .iter()
                .try_for_each(|answer| self.score_line(out, answer))
        })?;
        let failure = |(index, answer): (usize, &Result<Answer, Error>)| {
            let error = answer.as_ref().err()?;
            Some(Error::no_answer(format!(
                "candidate {}: {error}",
                index + 1
            )))
        };
        let statuses = answers
            .iter()
            .enumerate()
            .filter_map(failure)
            .map(|it| Failure::from(it).report());
        statuses
            .max()
            .map_or(Ok(()), |status| Err(Failure::Reported { status }))
    }

    fn score_line(&self, out: &mut dyn Write, answer: &Result<Answer, Error>) -> Outcome {
        match (answer, self.output.json) {
            (Ok(answer), true) => json_line(out, answer),
            (Err(error), true) => {
                json_line(out, &serde_json::json!({ "error": error.to_string() }))
            }
            (Ok(answer), false) => Ok(writeln!(out, "{}", format::brief(answer))?),
            (Err(_), false) => Ok(writeln!(out, "no answer")?),
        }
    }
}
