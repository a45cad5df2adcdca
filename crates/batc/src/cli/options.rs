//! The options that several commands share.

use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches, ValueEnum, value_parser};

use super::Outcome;
use crate::{Effort, History, Method, Question, Sampling, Theory};

const MOST_THREADS: i64 = 1024;
const MOST_SAMPLES: u64 = 1 << 34;

#[derive(Args)]
pub struct TheoryOptions {
    /// The files of one theory
    #[arg(value_name = "THEORY", required = true)]
    pub files: Vec<PathBuf>,
    /// Override a number that the theory defines
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, f64)>,
}

impl TheoryOptions {
    pub(super) fn load(&self) -> Outcome<Theory> {
        let sources = self.files.iter().map(|path| crate::read_source(path));
        Ok(Theory::from_sources(
            sources.collect::<Result<_, _>>()?,
            self.set.clone(),
        )?)
    }
}

#[derive(Args)]
pub struct HistoryOptions {
    /// The history, oldest action first
    #[arg(long, value_name = "ACTIONS", conflicts_with_all = ["plan", "row"])]
    after: Option<String>,
    /// Read the history from a file; - is stdin
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,
    /// The plan is a table, and each row stands for these actions over its columns
    #[arg(long, value_name = "ACTIONS")]
    row: Option<String>,
    /// Rows with the same value in this column are a separate history
    #[arg(long, value_name = "COLUMN", requires = "row")]
    by: Option<String>,
}

impl HistoryOptions {
    /// The empty history if none is given. A table with no file named is on stdin.
    pub fn history(&self) -> History {
        match self.row {
            Some(_) => self.history_or(History::file("-")),
            None => self.history_or(History::default()),
        }
    }

    pub fn history_or(&self, default: History) -> History {
        let given = self
            .after
            .clone()
            .map(History::text)
            .or(self.plan.as_ref().map(History::file));
        History {
            row: self.row.clone(),
            by: self.by.clone(),
            ..given.unwrap_or(default)
        }
    }
}

#[derive(Args)]
pub struct SamplingOptions {
    /// Sample until the standard error is at most T [default: 0.001, within a budget of work]
    #[arg(long, value_name = "T", value_parser = positive, conflicts_with = "samples")]
    tolerance: Option<f64>,
    /// Use exactly N samples
    #[arg(long, value_name = "N", value_parser = sample_count)]
    samples: Option<u64>,
    /// `sample` turns off exact folding and quadrature
    #[arg(long, value_enum, default_value = "auto")]
    method: MethodName,
    /// Draw independent samples on a short plan too, and not Sobol points
    #[arg(long)]
    independent: bool,
    /// The seed, which fixes the answer
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// The number of threads, which does not change the answer [default: all cores]
    #[arg(long, value_name = "T", value_parser = value_parser!(u16).range(1..=MOST_THREADS))]
    threads: Option<u16>,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodName {
    Auto,
    Sample,
}

impl SamplingOptions {
    pub fn sampling(&self) -> Sampling {
        let effort = self
            .samples
            .map(Effort::Samples)
            .or(self.tolerance.map(Effort::Tolerance));
        Sampling {
            effort: effort.unwrap_or_default(),
            method: match self.method {
                MethodName::Auto => Method::Auto,
                MethodName::Sample => Method::Sample,
            },
            independent: self.independent,
            seed: self.seed,
            threads: self.threads.map(usize::from),
            ..Sampling::default()
        }
    }
}

/// `--bel` and `--expect` in the order given, which clap's derived parsers do not keep.
pub struct QuestionOptions(pub Vec<Question>);

impl Args for QuestionOptions {
    fn augment_args(command: clap::Command) -> clap::Command {
        let option = |name| {
            Arg::new(name)
                .long(name)
                .value_name("EXPR")
                .action(ArgAction::Append)
        };
        command
            .arg(option("bel").help("Ask for the probability of a test"))
            .arg(option("expect").help("Ask for the mean and standard deviation of a number"))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for QuestionOptions {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |name, question: fn(String) -> Question| {
            let texts = matches
                .get_many::<String>(name)
                .into_iter()
                .flatten()
                .cloned();
            matches
                .indices_of(name)
                .into_iter()
                .flatten()
                .zip(texts.map(question))
        };
        let by_position: std::collections::BTreeMap<usize, Question> = given("bel", Question::Bel)
            .chain(given("expect", Question::Expect))
            .collect();
        Ok(Self(by_position.into_values().collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        *self = Self::from_arg_matches(matches)?;
        Ok(())
    }
}

/// A plot's file. No viewer would open an SVG under another format's name.
pub fn svg_path(text: &str) -> Result<PathBuf, String> {
    let path = PathBuf::from(text);
    let extension = path.extension().unwrap_or_default();
    let others = ["png", "jpg", "jpeg", "gif", "pdf", "eps"];
    match others.iter().any(|it| extension.eq_ignore_ascii_case(it)) {
        true => Err("a plot is written as SVG, so end its name in .svg".to_owned()),
        false => Ok(path),
    }
}

pub fn finite(text: &str) -> Result<f64, String> {
    let number = crate::theory::one_form("", text).map(|form| form.kind);
    match number {
        Ok(batc_syntax::FormKind::Number(value)) if value.is_finite() => Ok(value),
        _ => Err("expected a number".to_owned()),
    }
}

pub fn positive(text: &str) -> Result<f64, String> {
    Some(finite(text)?)
        .filter(|&value| value > 0.0)
        .ok_or_else(|| "expected a number above 0".to_owned())
}

/// It takes `1e6` as well as `1000000`.
pub fn sample_count(text: &str) -> Result<u64, String> {
    let count = Some(finite(text)?)
        .filter(|it| it.fract() == 0.0 && (1.0..=MOST_SAMPLES as f64).contains(it));
    count
        .map(|it| it as u64)
        .ok_or_else(|| "expected a whole number from 1 to 2^34".to_owned())
}

fn assignment(text: &str) -> Result<(String, f64), String> {
    let (name, value) = text.rsplit_once('=').ok_or("expected NAME=VALUE")?;
    Ok((name.trim().to_owned(), finite(value)?))
}
