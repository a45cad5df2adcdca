//! `batc query`.

use std::io::{IsTerminal, Write, stdout};
use std::path::{Path, PathBuf};

use crate::cli::histogram::histograms;
use crate::cli::options::{HistoryOptions, QuestionOptions, SamplingOptions, TheoryOptions};
use crate::cli::output::{OutputOptions, json_line, write_whole};
use crate::cli::programs::{self, OutlookOptions};
use crate::cli::{Failure, Outcome, format, progress_bar, warn_all};
use crate::{Answer, Detail, Error, History, Portrait, Query, Question, Theory, plot_beliefs};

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
    /// Draw the belief about each --expect
    #[arg(
        long,
        value_name = "FILE.svg",
        value_parser = crate::cli::options::svg_path,
        requires = "expect",
        conflicts_with_all = ["plans", "program"]
    )]
    plot: Option<PathBuf>,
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
        let portraits =
            progress_bar::showing(&query.sampling.watch, || self.portray(theory, query))?;
        let answers = || portraits.iter().map(|it| &it.answer);
        warn_all(theory.warnings());
        warn_all(answers().flat_map(|answer| &answer.warnings));
        if let Some(path) = &self.plot {
            let figure = plot_beliefs(&portraits)?;
            write_whole(path, |out| Ok(out.write_all(figure.as_bytes())?))?;
        }
        self.output.write(|out| {
            if self.output.json {
                return answers().try_for_each(|answer| json_line(out, answer));
            }
            let texts: Vec<String> = portraits.iter().map(|it| self.text(it)).collect();
            Ok(out.write_all(texts.join("\n").as_bytes())?)
        })
    }

    /// Distributions are worked out only if something will show them.
    fn portray(&self, theory: &Theory, query: &Query) -> Result<Vec<Portrait>, Error> {
        let has_means = query
            .questions
            .iter()
            .any(|it| matches!(it, Question::Expect(_)));
        if self.plot.is_some() {
            return theory.portray(query, Detail::Full);
        }
        if has_means && self.is_at_terminal() {
            return theory.portray(query, Detail::Sketch);
        }
        let bare = |answer| Portrait {
            answer,
            distributions: Ok(Vec::new()),
        };
        Ok(theory.query_series(query)?.into_iter().map(bare).collect())
    }

    fn is_at_terminal(&self) -> bool {
        !self.output.json && self.output.path.is_none() && stdout().is_terminal()
    }

    fn text(&self, portrait: &Portrait) -> String {
        let text = format::answer(&portrait.answer);
        match &portrait.distributions {
            Ok(distributions) if self.is_at_terminal() => text + &histograms(distributions),
            _ => text,
        }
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
