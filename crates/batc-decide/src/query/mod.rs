//! stGolog: what would happen if a program ran.

mod exact;
mod recursive;
mod timed;

use std::time::Instant;

use batc_infer::{Answer, Engine, Error, Estimate, Questions, Sampling};
use batc_passes::Method;
use batc_syntax::{Diagnostic, Form};
use batc_theory::Tape;
use serde::Serialize;

use crate::program::{Program, Purpose};
use crate::space::Halt;
use crate::{Outlook, sample};

/// A program, and what is asked about the states in which its runs end.
pub struct Trial<'a> {
    pub program: &'a [Form],
    /// What happened before it.
    pub history: &'a Tape,
    pub questions: &'a Questions,
    pub outlook: Outlook,
    pub sampling: &'a Sampling,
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
    /// The mean discounted reward, less costs, from the program's start.
    pub expected_reward: f64,
    /// Its standard error, or 0.
    pub expected_reward_std_error: f64,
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
        }
    }
}

/// Exact where the draws are finite and the states few enough, and sampled otherwise.
pub fn project(engine: &mut Engine, trial: &Trial) -> Result<Projection, Error> {
    let started = Instant::now();
    trial.outlook.checked()?;
    if engine.theory.prior_count() > 1 {
        return Err(Diagnostic::new("a program needs one prior, not `one-of`").into());
    }
    let program = Program::read(&mut engine.theory, trial.program, Purpose::Query)?;
    let compile = started.elapsed().as_secs_f64();
    let exact = (trial.sampling.method == Method::Auto)
        .then(|| exact::project(engine, program.clone(), trial));
    let mut projection = match exact {
        Some(Ok(projection)) => projection,
        Some(Err(Halt::Failed(error))) => return Err(error),
        Some(Err(Halt::Inexact(_))) | None => sample::project(engine, program, trial)?,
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
