//! Ranking the next action by what it is expected to gain.

use batc_infer::{Asked, Engine, Questions};
use batc_learn::{Habits, Step};
use batc_theory::{Call, Expr, Op, Parameter, Sort, Tape};
use serde::Serialize;

use crate::{Diagnostic, Error, Estimate, History, Input, Question, Sampling, Theory, learn};

/// The most ground actions that are ranked.
const MOST_ACTIONS: usize = 100_000;
/// A belief this close to 1 is certainty, given rounding.
const ROUNDING: f64 = 1e-12;

/// A history, and how to rank the actions that may follow it.
#[derive(Clone, Debug)]
pub struct Suggest {
    /// What has happened.
    pub history: History,
    /// Traces whose habits count towards the score. There may be none.
    pub demonstrations: Vec<Input>,
    /// How many of the history's last actions a habit goes by.
    pub memory: usize,
    /// How expectations are computed.
    pub sampling: Sampling,
}

impl Default for Suggest {
    fn default() -> Self {
        Self {
            history: History::default(),
            demonstrations: Vec::new(),
            memory: 1,
            sampling: Sampling::default(),
        }
    }
}

/// The actions that are certainly possible.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suggestions {
    /// Best first. Equals are in the order of their declaration.
    pub actions: Vec<Suggestion>,
    /// What a reader of the scores should know, such as a tolerance that was not reached.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
}

/// One ground action and its merits.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Suggestion {
    /// As a plan writes it.
    pub action: String,
    /// The gain, less the cost, plus the habit.
    pub score: f64,
    /// A bound on the score's sampling error, or 0 when there is none.
    pub std_error: f64,
    /// The expected change in reward.
    pub gain: f64,
    /// The expected cost.
    pub cost: f64,
    /// The log of the action's smoothed share in the demonstrations, or 0 without any.
    pub habit: f64,
}

/// An action that is certainly possible.
struct Candidate {
    call: Call,
    cost: Estimate,
}

impl Theory {
    /// Ranks the ground actions that are certainly possible after the history and take no number.
    pub fn suggest(&self, request: &Suggest) -> Result<Suggestions, Error> {
        let demonstrations = &request.demonstrations[..];
        let habits = (!demonstrations.is_empty())
            .then(|| Habits::new(learn::read(demonstrations)?))
            .transpose()?;
        let mut session = self.session();
        let history = session.engine.theory.read_tape(&request.history)?;
        let mut ranker = Ranker {
            engine: &mut session.engine,
            history,
            sampling: &request.sampling,
            warnings: Vec::new(),
        };
        let candidates = ranker.candidates()?;
        let mut actions = ranker.score(&candidates)?;
        if let Some(habits) = habits {
            for (suggestion, habit) in
                actions
                    .iter_mut()
                    .zip(ranker.habits(&habits, request.memory, &candidates))
            {
                suggestion.habit = habit;
                suggestion.score += habit;
            }
        }
        // Scores that differ only by rounding are equal.
        let rank = |suggestion: &Suggestion| (suggestion.score / ROUNDING).round();
        actions.sort_by(|left, right| (rank(right) + 0.0).total_cmp(&(rank(left) + 0.0)));
        ranker.warnings.sort();
        ranker.warnings.dedup();
        Ok(Suggestions {
            actions,
            warnings: ranker.warnings,
        })
    }
}

struct Ranker<'a> {
    engine: &'a mut Engine,
    history: Tape,
    sampling: &'a Sampling,
    warnings: Vec<String>,
}

impl Ranker<'_> {
    /// One pass over the history tells whether each action is possible, and what it costs.
    fn candidates(&mut self) -> Result<Vec<Candidate>, Error> {
        let theory = &mut self.engine.theory;
        let (mut calls, mut asked) = (Vec::new(), Vec::new());
        for call in agents_actions(theory)? {
            let transition = theory.transition(&call)?;
            if transition.possible != Expr::FALSE {
                let text = theory.spell_call(&call);
                let cost = theory
                    .arena
                    .select(transition.possible, transition.cost, Expr::ZERO);
                let impossible = theory.arena.not(transition.possible);
                asked.push(Asked {
                    question: Question::Bel(format!("{text} is impossible")),
                    expr: impossible,
                });
                asked.push(Asked {
                    question: Question::Expect(format!("the cost of {text}")),
                    expr: cost,
                });
                calls.push(call);
            }
        }
        let estimates = self.ask(asked, &[Tape::default()])?.remove(0);
        let is_certain =
            |doubt: &Estimate| doubt.range.map_or(doubt.value, |range| range.high) <= ROUNDING;
        let possible = calls
            .into_iter()
            .zip(estimates.chunks(2))
            .filter(|(_, pair)| is_certain(&pair[0]));
        Ok(possible
            .map(|(call, pair)| Candidate {
                call,
                cost: pair[1].clone(),
            })
            .collect())
    }

    /// The reward is estimated after each action and after none, all under the same noise.
    fn score(&mut self, candidates: &[Candidate]) -> Result<Vec<Suggestion>, Error> {
        let theory = &mut self.engine.theory;
        let mut plans = vec![Tape::default(); candidates.len() + 1];
        for (candidate, plan) in candidates.iter().zip(&mut plans[1..]) {
            theory.record(&candidate.call, plan);
        }
        let reward = theory.arena.sum(theory.rewards.clone());
        let rewards = self.ask(
            vec![Asked {
                question: Question::Expect("the reward".to_owned()),
                expr: reward,
            }],
            &plans,
        )?;
        let now = &rewards[0][0];
        if now.range.is_some() {
            self.warnings
                .push("under `one-of`, each expectation is the middle of its range".to_owned());
        }
        let suggestion = |(Candidate { call, cost }, after): (&Candidate, &Vec<Estimate>)| {
            let gain = after[0].value - now.value;
            Suggestion {
                action: self.engine.theory.spell_call(call),
                score: gain - cost.value,
                std_error: after[0]
                    .std_error
                    .hypot(now.std_error)
                    .hypot(cost.std_error),
                gain,
                cost: cost.value,
                habit: 0.0,
            }
        };
        Ok(candidates
            .iter()
            .zip(&rewards[1..])
            .map(suggestion)
            .collect())
    }

    /// The estimates after each of `plans`.
    fn ask(&mut self, asked: Vec<Asked>, plans: &[Tape]) -> Result<Vec<Vec<Estimate>>, Error> {
        let questions = Questions::new(&mut self.engine.theory, asked)?;
        let mut estimates = Vec::new();
        for answer in self
            .engine
            .query_each(&self.history, plans, &questions, self.sampling)?
        {
            let answer = answer?;
            self.warnings.extend(answer.warnings);
            estimates.push(answer.results);
        }
        Ok(estimates)
    }

    fn habits(&mut self, habits: &Habits, memory: usize, candidates: &[Candidate]) -> Vec<f64> {
        let theory = &mut self.engine.theory;
        let recent = self
            .history
            .entries(theory)
            .skip(self.history.len().saturating_sub(memory));
        let recent: Vec<Step> = recent
            .map(|entry| step(theory, &theory.shape(entry.shape).call))
            .collect();
        let candidates: Vec<Step> = candidates
            .iter()
            .map(|candidate| step(theory, &candidate.call))
            .collect();
        habits.log_odds(&recent, &candidates)
    }
}

fn step(theory: &batc_theory::Theory, call: &Call) -> Step {
    let object = |&argument: &Expr| match theory.arena.op(argument) {
        Op::Symbol(symbol) => Some(theory.vocabulary.symbol_name(symbol).to_owned()),
        _ => None,
    };
    Step {
        name: theory.action_name(call.action).to_owned(),
        objects: call.arguments.iter().filter_map(object).collect(),
    }
}

/// Each of the agent's actions whose arguments are all objects or hidden, on all objects.
fn agents_actions(theory: &mut batc_theory::Theory) -> Result<Vec<Call>, Diagnostic> {
    let mut calls = Vec::new();
    for id in theory.action_ids() {
        let action = theory.action(id);
        let is_real = |parameter: &Parameter| {
            !parameter.is_hidden && theory.sort_of(parameter.variable) != Sort::Symbol
        };
        let is_wanted =
            action.span.is_some() && !action.is_outcome() && !action.parameters.iter().any(is_real);
        let Some(count) = theory.ground_action_count(id).filter(|_| is_wanted) else {
            continue;
        };
        if count > MOST_ACTIONS - calls.len() {
            return Err(Diagnostic::new(format!(
                "there are more than {MOST_ACTIONS} ground actions to rank"
            )));
        }
        calls.extend(theory.ground_actions(id));
    }
    Ok(calls)
}
