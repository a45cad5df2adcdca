//! A program's runs, sampled on compiled code in rounds until the answers are good enough.

mod block;
mod chain;
mod code;
pub mod column;
mod source;

use std::time::Instant;

use batc_infer::{
    Answer, BUDGET, Effort, Engine, Error, Estimate, MOST_FOR_A_TAIL, Question, Questions, Tally,
    budget_warning,
};
use batc_syntax::Diagnostic;
use rayon::prelude::*;

use crate::machine::Machine;
use crate::outset::Outset;
use crate::program::{NodeId, Program};
use crate::query::{Projection, Trial, endless, idles, long_run_warning};
use block::{Block, Harvest, Limit, Mishap, lanes};
use code::Stations;
pub use code::{ending, moving};
pub use source::Source;
use source::{Group, Supply};

/// The runs that find out how long runs are.
const SCOUTS: u64 = 32;
/// This many uses of one action share a kernel.
const FEWEST_MERGED: usize = 3;
const FEWEST_RUNS: f64 = 1024.0;
const FIRST_ROUND: f64 = 32_768.0;
/// A belief's samples are all in memory at once.
const LARGEST_DRAWN_ROUND: u64 = 1 << 19;
/// Under a discount, rewards that count for less than this are left out.
const FAINT: f64 = 1e-9;

pub fn project(
    engine: &mut Engine,
    mut program: Program,
    trial: &Trial,
    outset: &Outset,
) -> Result<Projection, Error> {
    let started = Instant::now();
    program.merge_actions(&mut engine.theory, FEWEST_MERGED)?;
    let asked = trial.questions.roots();
    let machine = Machine::new(
        &mut engine.theory,
        program,
        &asked,
        outset.situation.as_ref(),
    )?;
    let inputs = machine.inputs(&mut engine.theory, &asked)?;
    let columns = column::of(&machine, &inputs);
    let source = Source::new(engine, trial, outset, &inputs, &columns)?;
    let mut sampler = Sampler {
        columns,
        stations: Stations::new(engine, machine, trial.questions, trial.outlook.discount)?,
        questions: with_stuck_and_reward(trial.questions),
        limit: Limit {
            actions: f64::INFINITY,
            is_allowed: true,
        },
        source,
        trial,
    };
    let compile = started.elapsed().as_secs_f64();
    let run_cost = sampler.scout(engine)?;
    let mut answer = sampler.run(engine, run_cost)?;
    answer.seconds.compile = compile;
    let mut projection = Projection::from_results(answer);
    if !sampler.stations.by_place.contains_key(&NodeId::STUCK.0) {
        projection.stuck_std_error = 0.0;
    }
    Ok(projection)
}

/// The questions, and then those that [`Projection::from_results`] takes.
pub fn with_stuck_and_reward(questions: &Questions) -> Vec<Question> {
    let own = [
        Question::Bel("stuck".to_owned()),
        Question::Expect("the reward".to_owned()),
    ];
    questions.questions.iter().cloned().chain(own).collect()
}

/// The answers from groups of runs that share nothing.
pub fn estimates(groups: &[Tally], questions: &[Question]) -> Result<Vec<Estimate>, Error> {
    let tally = Tally::of_replicates(groups);
    if !tally.is_alive() {
        return Err(Error::no_answer(
            "no sample survived the readings that the program gives",
        ));
    }
    let estimates = tally.sampled_estimates(questions);
    match estimates.iter().find(|it| !it.value.is_finite()) {
        Some(bad) => Err(Diagnostic::new(format!(
            "`{}` is NaN or infinite where a run ends",
            bad.query
        ))
        .into()),
        None => Ok(estimates),
    }
}

struct Sampler<'a> {
    trial: &'a Trial<'a>,
    stations: Stations,
    source: Source,
    /// Those of the source's fluents.
    columns: Vec<u32>,
    questions: Vec<Question>,
    limit: Limit,
}

impl Sampler<'_> {
    /// Sets the limit on a run's length, and gives the cost of a run. A few runs go first, so that
    /// a program which never ends is found out quickly.
    fn scout(&mut self, engine: &mut Engine) -> Result<f64, Error> {
        let outlook = self.trial.outlook;
        let patience = (BUDGET / 200.0 / self.stations.cost.max(1.0))
            .clamp(1e5, 1e7)
            .ceil();
        let fading = (FAINT.ln() / outlook.discount.ln()).ceil().max(1.0);
        self.limit = match outlook.horizon {
            Some(horizon) => Limit {
                actions: horizon as f64,
                is_allowed: true,
            },
            None if outlook.discount < 1.0 => Limit {
                actions: fading.max(1e5),
                is_allowed: true,
            },
            None => Limit {
                actions: patience + 1.0,
                is_allowed: false,
            },
        };
        let mut scouts = Harvest::default();
        self.round(engine, 0, SCOUTS)?
            .0
            .iter()
            .for_each(|it| scouts.merge(it));
        let mut cost = scouts.work / SCOUTS as f64;
        if outlook.horizon.is_none() && scouts.cut_off > 0 {
            let shorter = fading
                .max(4.0 * scouts.longest)
                .max(100.0)
                .min(self.limit.actions);
            cost *= shorter / std::mem::replace(&mut self.limit.actions, shorter);
        }
        Ok(cost)
    }

    fn run(&self, engine: &mut Engine, mut run_cost: f64) -> Result<Answer, Error> {
        let Trial {
            sampling, history, ..
        } = self.trial;
        let effort = sampling.effort.or_samples(engine.theory.samples);
        let history_cost = if self.source.repeats() {
            30.0 + history.len() as f64
        } else {
            0.0
        };
        let mut wanted = match effort {
            Effort::Samples(count) => count.max(1),
            _ => (BUDGET / 8.0 / (run_cost + history_cost)).clamp(FEWEST_RUNS, FIRST_ROUND) as u64,
        };
        let (mut whole, mut groups, mut evidence) = (Harvest::default(), Vec::new(), 0.0);
        for round in 1.. {
            let most = if self.source.repeats() {
                LARGEST_DRAWN_ROUND
            } else {
                u64::MAX
            };
            let count = (wanted - whole.tally.samples).min(most);
            sampling.watch.plan(count);
            let (harvests, log_evidence) = self.round(engine, round, count)?;
            harvests.iter().for_each(|it| whole.merge(it));
            groups.extend(harvests.into_iter().map(|it| Tally {
                is_resampled: self.source.repeats(),
                ..it.tally
            }));
            evidence += log_evidence * count as f64;
            if whole.tally.samples == wanted {
                run_cost = whole.work / wanted as f64;
                let affordable = BUDGET / (run_cost + history_cost);
                match self.further(&groups, effort, wanted, affordable)? {
                    Some(more) => wanted += more,
                    None => break,
                }
            }
        }
        let results = estimates(&groups, &self.questions)?;
        Ok(Answer {
            warnings: self.warnings(effort, &whole, &results),
            results,
            log_evidence: evidence / wanted as f64
                + if self.stations.weighs {
                    whole.tally.log_evidence()
                } else {
                    0.0
                },
            samples: wanted,
            method: "sampled runs of the program".to_owned(),
            ..Answer::default()
        })
    }

    /// The runs to take after `taken`, if any. A tail that looks too heavy may be that of a rare
    /// event, which more runs would show, so it is refused only once no more are `affordable`.
    fn further(
        &self,
        groups: &[Tally],
        effort: Effort,
        taken: u64,
        affordable: f64,
    ) -> Result<Option<u64>, Error> {
        let error = shortfall(&estimates(groups, &self.questions)?);
        if let Err(refusal) = Tally::of_replicates(groups).check_tails(&self.questions) {
            let left = (affordable as u64)
                .min(MOST_FOR_A_TAIL)
                .saturating_sub(taken);
            let more = (left >= taken).then(|| left.min(15 * taken));
            return more.map(Some).ok_or(refusal);
        }
        let goal = effort.goal(taken, affordable);
        Ok(goal.and_then(|it| it.further(error)))
    }

    fn warnings(&self, effort: Effort, whole: &Harvest, results: &[Estimate]) -> Vec<String> {
        let mut warnings = Vec::new();
        if effort == Effort::Default && shortfall(results) > Effort::DEFAULT_TOLERANCE {
            warnings.push(budget_warning(Effort::DEFAULT_TOLERANCE));
        }
        if self.trial.outlook.horizon.is_none()
            && whole.cut_off > 0
            && !self.trial.questions.questions.is_empty()
        {
            let chance = whole.cut_off as f64 / whole.tally.samples as f64;
            warnings.push(format!(
                "{}: its state after {} actions",
                long_run_warning(chance),
                self.limit.actions
            ));
        }
        warnings
    }

    /// What each group of `count` runs came to, and the history's log evidence.
    fn round(
        &self,
        engine: &mut Engine,
        round: u64,
        count: u64,
    ) -> Result<(Vec<Harvest>, f64), Error> {
        let Trial {
            sampling, history, ..
        } = self.trial;
        let supply = self
            .source
            .supply(engine, history, sampling, round, count)?;
        let work = |(index, group)| self.run_group(&supply, group, round << 32 | index as u64);
        let pool = engine.pool(sampling.threads).filter(|_| round > 0);
        let harvests: Vec<_> = match pool.as_deref().and_then(|it| it.start()) {
            Some(pool) => pool.install(|| {
                supply
                    .groups
                    .par_iter()
                    .with_max_len(1)
                    .enumerate()
                    .map(work)
                    .collect()
            }),
            None => supply.groups.iter().enumerate().map(work).collect(),
        };
        let harvests = harvests.into_iter().collect::<Result<_, _>>();
        Ok((
            harvests.map_err(|it| self.explain(engine, it))?,
            supply.log_evidence,
        ))
    }

    fn run_group(&self, supply: &Supply, group: &Group, stream: u64) -> Result<Harvest, Mishap> {
        let sampling = self.trial.sampling;
        let (mut block, mut harvest) = (
            Block::new(&self.stations, self.questions.len()),
            Harvest::default(),
        );
        block.memory.reseed(sampling.seed, stream);
        let lanes = lanes(&self.stations.machine);
        for first in (0..group.count).step_by(lanes) {
            let runs = (group.count - first).min(lanes as u64);
            block.reset(runs as usize);
            supply.fill(group, first, &mut block.memory, &self.columns);
            harvest.merge(&block.run(self.limit, &sampling.watch)?);
            sampling.watch.advance(runs);
        }
        Ok(harvest)
    }

    fn explain(&self, engine: &Engine, mishap: Mishap) -> Error {
        match mishap {
            Mishap::Fault { code, act } => self.stations.machine.explain(&engine.theory, code, act),
            Mishap::Idles => idles(),
            Mishap::TooDeep => endless("its calls have filled the memory for them"),
            Mishap::Endless => endless(&format!(
                "a run was still going after {} actions",
                self.limit.actions - 1.0
            )),
            Mishap::Interrupted => Error::Interrupted,
        }
    }
}

/// The greatest standard error, in the units that a tolerance has.
fn shortfall(results: &[Estimate]) -> f64 {
    let errors = results.iter().map(Estimate::relative_error);
    errors.fold(0.0, f64::max)
}
