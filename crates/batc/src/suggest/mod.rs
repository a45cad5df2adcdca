//! Ranking the next action by what it is expected to gain.

mod gains;

use batc_infer::{Asked, Batch, Engine, Questions, Situation};
use batc_learn::{Habits, Step};
use batc_theory::{Call, Expr, Op, Parameter, Sort, Tape, Transition};
use serde::Serialize;

use crate::{Diagnostic, Error, Estimate, History, Input, Question, Sampling, Theory, learn};
use gains::Terms;

/// The most ground actions that are ranked.
const MOST_ACTIONS: usize = 1_000_000;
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
    transition: Transition,
    cost: Estimate,
}

/// The reward, or the part of it that an action touches.
struct Gain {
    before: Estimate,
    after: Estimate,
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
        let engine = &mut session.engine;
        let situation = (engine.theory.prior_count() == 1)
            .then(|| engine.situation(&history, 0, &request.sampling.watch));
        let mut ranker = Ranker {
            situation: situation.transpose()?.flatten(),
            engine,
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
    situation: Option<Situation>,
    sampling: &'a Sampling,
    warnings: Vec<String>,
}

impl Ranker<'_> {
    /// One pass over the history tells whether each action is possible, and what it costs.
    fn candidates(&mut self) -> Result<Vec<Candidate>, Error> {
        let (mut calls, mut asked) = (Vec::new(), Vec::new());
        for call in agents_actions(&mut self.engine.theory)? {
            if let Some(situation) = &self.situation
                && self.engine.rules_out(situation, &call)?
            {
                continue;
            }
            let theory = &mut self.engine.theory;
            let transition = theory.transition(&call)?;
            let (possible, arena) = (transition.possible, &mut theory.arena);
            let mut exprs = vec![
                arena.not(possible),
                arena.select(possible, transition.cost, Expr::ZERO),
            ];
            if let Some(situation) = &self.situation {
                exprs = situation.simplify(theory, &exprs);
            }
            if exprs[0] != Expr::TRUE {
                let text = theory.spell_call(&call);
                let questions = [
                    Question::Bel(format!("{text} is impossible")),
                    Question::Expect(format!("the cost of {text}")),
                ];
                let pairs = questions.into_iter().zip(exprs);
                asked.extend(pairs.map(|(question, expr)| Asked { question, expr }));
                calls.push((call, transition));
            }
        }
        let estimates = self.ask_now(asked)?;
        let is_certain =
            |doubt: &Estimate| doubt.range.map_or(doubt.value, |range| range.high) <= ROUNDING;
        let possible = calls
            .into_iter()
            .zip(estimates.chunks(2))
            .filter(|(_, pair)| is_certain(&pair[0]));
        Ok(possible
            .map(|((call, transition), pair)| Candidate {
                call,
                transition,
                cost: pair[1].clone(),
            })
            .collect())
    }

    fn score(&mut self, candidates: &[Candidate]) -> Result<Vec<Suggestion>, Error> {
        let mut gains = self.gains_by_regression(candidates)?;
        let others = candidates.iter().zip(&gains).filter(|it| it.1.is_none());
        let others: Vec<&Call> = others.map(|it| &it.0.call).collect();
        let followed = self.gains_by_following(&others)?;
        for (missing, gain) in gains.iter_mut().filter(|it| it.is_none()).zip(followed) {
            *missing = Some(gain);
        }
        let suggestion = |(candidate, Gain { before, after }): (&Candidate, Gain)| {
            let (gain, cost) = (after.value - before.value, &candidate.cost);
            Suggestion {
                action: self.engine.theory.spell_call(&candidate.call),
                score: gain - cost.value,
                std_error: (after.std_error.hypot(before.std_error)).hypot(cost.std_error),
                gain,
                cost: cost.value,
                habit: 0.0,
            }
        };
        let gains = gains.into_iter().flatten();
        Ok(candidates.iter().zip(gains).map(suggestion).collect())
    }

    /// One for each candidate that allows it.
    fn gains_by_regression(
        &mut self,
        candidates: &[Candidate],
    ) -> Result<Vec<Option<Gain>>, Error> {
        let Some(situation) = &self.situation else {
            return Ok(candidates.iter().map(|_| None).collect());
        };
        let theory = &mut self.engine.theory;
        let terms = Terms::of_reward(theory)?;
        let around = |it: &Candidate| terms.around(theory, situation, &it.transition);
        let pairs: Vec<Option<[Expr; 2]>> = candidates.iter().map(around).collect();
        let asked = pairs.iter().flatten().flatten().map(|&it| about_reward(it));
        let mut estimates = self.ask_now(asked.collect())?.into_iter();
        let mut next = |_| {
            let (before, after) = estimates.next().zip(estimates.next())?;
            Some(Gain { before, after })
        };
        Ok(pairs.into_iter().map(|it| it.and_then(&mut next)).collect())
    }

    /// The reward is estimated after each action and after none, all under the same noise.
    fn gains_by_following(&mut self, calls: &[&Call]) -> Result<Vec<Gain>, Error> {
        let theory = &mut self.engine.theory;
        let mut plans = vec![Tape::default(); calls.len() + 1];
        for (call, plan) in calls.iter().zip(&mut plans[1..]) {
            theory.record(call, plan);
        }
        let reward = theory.arena.sum(theory.rewards.clone());
        let mut rewards = self.ask(vec![about_reward(reward)], &plans)?.concat();
        let now = rewards.remove(0);
        if now.range.is_some() {
            self.warnings
                .push("under `one-of`, each expectation is the middle of its range".to_owned());
        }
        let gain = |after| Gain {
            before: now.clone(),
            after,
        };
        Ok(rewards.into_iter().map(gain).collect())
    }

    /// The estimates after the history. Among many actions most questions repeat, and each is
    /// asked once.
    fn ask_now(&mut self, asked: Vec<Asked>) -> Result<Vec<Estimate>, Error> {
        let mut distinct = indexmap::IndexMap::new();
        let position = |asked: Asked| {
            let entry = distinct.entry((asked.expr, asked.question.sort()));
            let position = entry.index();
            entry.or_insert(asked);
            position
        };
        let positions: Vec<usize> = asked.into_iter().map(position).collect();
        let estimates = self
            .ask(distinct.into_values().collect(), &[Tape::default()])?
            .remove(0);
        Ok(positions.iter().map(|&it| estimates[it].clone()).collect())
    }

    /// The estimates after each of `plans`.
    fn ask(&mut self, asked: Vec<Asked>, plans: &[Tape]) -> Result<Vec<Vec<Estimate>>, Error> {
        let questions = Questions::new(&mut self.engine.theory, asked)?;
        let mut estimates = Vec::new();
        for answer in self.engine.query_each(
            &self.history,
            plans,
            &questions,
            self.sampling,
            Batch::Joint,
        )? {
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

fn about_reward(expr: Expr) -> Asked {
    Asked {
        question: Question::Expect("the reward".to_owned()),
        expr,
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
