//! stGolog: what would happen if a program ran.

mod exact;
mod recursive;
mod timed;

use std::time::Instant;

use batc_infer::{
    Answer, Belief, Effort, Engine, Error, Estimate, Questions, Range, Sampling, cover,
};
use batc_passes::Method;
use batc_syntax::{Diagnostic, Form};
use batc_theory::Tape;
use serde::Serialize;

use crate::outset::Outset;
use crate::program::{Program, Purpose};
use crate::space::Halt;
use crate::{Outlook, sample};

/// Merging uses of an action adds states, but lowering this many apart would take longer.
const FEWEST_MERGED: usize = 32;

/// A program, and what is asked about the states in which its runs end.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub program: &'a [Form],
    /// What happened before it.
    pub history: &'a Tape,
    pub questions: &'a Questions,
    pub outlook: Outlook,
    pub sampling: &'a Sampling,
    /// Which prior of `one-of` it starts from. [`project`] tries each in turn.
    pub prior: usize,
}

/// What a program's runs come to. Its fields are the command line's JSON keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Projection {
    /// About the states in which the runs end.
    #[serde(flatten)]
    pub answer: Answer,
    /// The probability of meeting a false test or an impossible action.
    pub stuck: f64,
    /// Its standard error, or 0.
    pub stuck_std_error: f64,
    /// Under `one-of`, the range of which `stuck` is the middle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stuck_range: Option<Range>,
    /// The mean discounted reward, less costs, from the program's start.
    pub expected_reward: f64,
    /// Its standard error, or 0.
    pub expected_reward_std_error: f64,
    /// Under `one-of`, the range of which `expected_reward` is the middle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_reward_range: Option<Range>,
}

impl Projection {
    /// The last two of the answer's results are about being stuck and the reward.
    pub(crate) fn from_results(mut answer: Answer) -> Self {
        let mut last = || answer.results.pop().unwrap_or_default();
        let (reward, stuck): (Estimate, Estimate) = (last(), last());
        Self {
            answer,
            stuck: stuck.value,
            stuck_std_error: stuck.std_error,
            expected_reward: reward.value,
            expected_reward_std_error: reward.std_error,
            stuck_range: stuck.range,
            expected_reward_range: reward.range,
        }
    }

    /// The reverse of [`Self::from_results`], under one prior.
    fn into_results(mut self) -> Answer {
        let estimate = |value, std_error| Estimate {
            value,
            std_error,
            ..Estimate::default()
        };
        self.answer.results.extend([
            estimate(self.stuck, self.stuck_std_error),
            estimate(self.expected_reward, self.expected_reward_std_error),
        ]);
        self.answer
    }
}

/// Exact where the draws are finite and the states few enough, and sampled otherwise.
pub fn project(engine: &mut Engine, trial: &Trial) -> Result<Projection, Error> {
    under_each_prior(engine, trial, project_one)
}

/// The ranges of what `project_one` gives under each prior that allows the history.
pub fn under_each_prior(
    engine: &mut Engine,
    trial: &Trial,
    project_one: impl Fn(&mut Engine, &Trial) -> Result<Projection, Error>,
) -> Result<Projection, Error> {
    trial.outlook.checked()?;
    engine.theory.check_prior_count()?;
    let mut actions = engine.theory.actions.values();
    let earns =
        !engine.theory.rewards.is_empty() || actions.any(|it| it.cost != batc_theory::Expr::ZERO);
    let project_one = |engine: &mut Engine, trial: &Trial| -> Result<Projection, Error> {
        let mut projection = project_one(engine, trial)?;
        if !earns {
            projection.expected_reward_std_error = 0.0;
        }
        Ok(projection)
    };
    if engine.theory.prior_count() == 1 {
        return project_one(engine, trial);
    }
    let mut covered = Err(Error::no_answer("no prior allows the history"));
    for prior in 0..engine.theory.prior_count() {
        let trial = Trial { prior, ..*trial };
        // Only the history may rule a prior out. A program that fails under one has no range.
        let answer = match follow_history(engine, &trial) {
            Ok(()) => Ok(project_one(engine, &trial)?.into_results()),
            Err(refusal @ Error::NoAnswer(_)) => Err(refusal),
            Err(error) => return Err(error),
        };
        covered = if prior == 0 {
            answer
        } else {
            cover(covered, answer)
        };
    }
    covered.map(Projection::from_results)
}

fn follow_history(engine: &mut Engine, trial: &Trial) -> Result<(), Error> {
    let sampling = Sampling {
        effort: Effort::Default,
        ..trial.sampling.clone()
    };
    let mut belief = Belief::under(engine, &sampling, trial.prior)?;
    belief.look_ahead(engine)?;
    belief.act(engine, trial.history)
}

fn project_one(engine: &mut Engine, trial: &Trial) -> Result<Projection, Error> {
    let started = Instant::now();
    let mut program = Program::read(&mut engine.theory, trial.program, Purpose::Query)?;
    program.merge_actions(&mut engine.theory, FEWEST_MERGED)?;
    let outset = Outset::new(engine, trial.prior, trial.history, &trial.sampling.watch)?;
    let compile = started.elapsed().as_secs_f64();
    let exact = (trial.sampling.method == Method::Auto)
        .then(|| exact::project(engine, program.clone(), trial, &outset));
    let mut projection = match exact {
        Some(Ok(projection)) => projection,
        Some(Err(Halt::Failed(error))) => return Err(error),
        Some(Err(Halt::Inexact(_))) | None => sample::project(engine, program, trial, &outset)?,
    };
    let answer = &mut projection.answer;
    (answer.actions, answer.seed) = (trial.history.len(), trial.sampling.seed);
    answer.seconds.compile += compile;
    answer.seconds.run = started.elapsed().as_secs_f64() - answer.seconds.compile;
    Ok(projection)
}

pub fn endless(why: &str) -> Error {
    let problem = Diagnostic::new(format!("the program may run for ever: {why}"));
    Error::NoAnswer(problem.hint("give a --horizon, or a --discount below 1"))
}

pub fn idles() -> Error {
    Error::no_answer("the program may run for ever in a loop that does no action")
}

/// What a reader should know when a discount lets some runs go on for ever.
pub fn long_run_warning(chance: f64) -> String {
    format!(
        "with probability {chance:.3} a run never ends, and then the answers are about its long run"
    )
}
