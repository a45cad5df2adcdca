//! An agent against drawn worlds. It sees their readings, and nothing else of them.

use std::time::Instant;

use batc_infer::{Answer, Engine, Error, Tally};
use batc_jit::{Code, Memory};
use batc_theory::{ShapeId, Tape};
use rustc_hash::FxHashMap;

use super::{Agent, Order, Turn};
use crate::Outlook;
use crate::machine::{Machine, Move};
use crate::outset::Outset;
use crate::program::{Ending, NodeId};
use crate::query::{Projection, Trial, endless, under_each_prior};
use crate::sample::{Source, column, ending, estimates, moving, with_stuck_and_reward};

/// Without a horizon, an episode this long is taken never to end.
const MOST_ACTIONS: u64 = 100_000;
/// The episodes whose worlds are drawn together.
const ROUND: u64 = 1 << 16;

/// Answers the trial's questions about the true final states of `episodes` runs. Under `one-of`,
/// the worlds come from each prior in turn, and the agent is not told which.
pub fn simulate(engine: &mut Engine, trial: &Trial, episodes: u64) -> Result<Projection, Error> {
    under_each_prior(engine, trial, |engine, trial| {
        simulate_one(engine, trial, episodes)
    })
}

fn simulate_one(engine: &mut Engine, trial: &Trial, episodes: u64) -> Result<Projection, Error> {
    let (started, asked) = (Instant::now(), trial.questions.roots());
    let mut agent = Agent::new(engine, trial.program, trial.history, trial.sampling, &asked)?;
    let inputs = agent.machine.inputs(&mut engine.theory, &asked)?;
    let (columns, at_start) = (column::of(&agent.machine, &inputs), agent.mind.clone());
    let outset = Outset::new(engine, trial.prior, trial.history, &trial.sampling.watch)?;
    let source = Source::new(engine, trial, &outset, &inputs, &columns)?;
    let mut world = World::new(engine, &agent.machine, trial)?;
    let mut answer = Answer {
        samples: episodes.max(1),
        ..Answer::default()
    };
    let mut tallies = Vec::new();
    trial.sampling.watch.plan(answer.samples);
    for first in (0..answer.samples).step_by(ROUND as usize) {
        let count = ROUND.min(answer.samples - first);
        let supply = source.supply(engine, trial.history, trial.sampling, first / ROUND, count)?;
        answer.log_evidence = supply.log_evidence;
        for group in &supply.groups {
            let mut tally = Tally {
                is_resampled: source.repeats() && !trial.history.is_empty(),
                ..Tally::default()
            };
            for number in 0..group.count {
                column::clear(&agent.machine, &mut world.memory);
                supply.fill(group, number, &mut world.memory, &columns);
                agent.mind.clone_from(&at_start);
                tally.merge(&world.episode(engine, &mut agent)?);
                trial.sampling.watch.advance(1);
                if trial.sampling.watch.is_cancelled() {
                    return Err(Error::Interrupted);
                }
            }
            tallies.push(tally);
        }
    }
    answer.results = estimates(&tallies, &with_stuck_and_reward(trial.questions))?;
    answer.method = "simulated episodes".to_owned();
    (answer.actions, answer.seed) = (trial.history.len(), trial.sampling.seed);
    answer.seconds.run = started.elapsed().as_secs_f64();
    Ok(Projection::from_results(answer))
}

/// One true world, in the columns that sampled runs use.
struct World {
    memory: Memory,
    outlook: Outlook,
    /// Each also stores the action's readings, after the variables.
    actions: FxHashMap<ShapeId, Code>,
    /// For a run that is not stuck, and for one that is.
    ends: [Code; 2],
    answers: u32,
}

impl World {
    fn new(engine: &mut Engine, machine: &Machine, trial: &Trial) -> Result<Self, Error> {
        let mut end = |is_stuck| {
            let stores = ending(&mut engine.theory.arena, machine, trial.questions, is_stuck);
            column::compile(engine, machine, &stores)
        };
        Ok(Self {
            // The agent's own samples must not know the world's noise.
            memory: Memory::new(1, trial.sampling.seed, u64::MAX - 1),
            outlook: trial.outlook.checked()?,
            actions: FxHashMap::default(),
            ends: [end(false)?, end(true)?],
            answers: with_stuck_and_reward(trial.questions).len() as u32,
        })
    }

    fn episode(&mut self, engine: &mut Engine, agent: &mut Agent) -> Result<Tally, Error> {
        agent.frames.clear();
        let is_stuck = self.play(engine, agent)? == Ending::Stuck;
        self.ends[usize::from(is_stuck)].run(&[], &mut self.memory);
        self.check(engine, &agent.machine, None)?;
        let first = column::free(&agent.machine);
        Ok(Tally::of_columns(
            &mut self.memory,
            column::LOG_WEIGHT,
            first..first + self.answers,
        ))
    }

    fn play(&mut self, engine: &mut Engine, agent: &mut Agent) -> Result<Ending, Error> {
        for _ in 0..self.outlook.horizon.unwrap_or(MOST_ACTIONS) {
            let mut order = match agent.turn(engine)? {
                Turn::Act(order) => order,
                Turn::End(ending, _) => return Ok(ending),
            };
            if !self.carry_out(engine, &agent.machine, &mut order)? {
                return Ok(Ending::Stuck);
            } else if self.memory.column(column::LOG_WEIGHT)[0] == f64::NEG_INFINITY {
                return Ok(Ending::Finished);
            }
            agent.done(engine, &order)?;
        }
        let why = || format!("an episode was still going after {MOST_ACTIONS} actions");
        self.outlook
            .horizon
            .map(|_| Ending::Finished)
            .ok_or_else(|| endless(&why()))
    }

    /// Gives the order its readings. False if it is impossible.
    fn carry_out(
        &mut self,
        engine: &mut Engine,
        machine: &Machine,
        order: &mut Order,
    ) -> Result<bool, Error> {
        let mut tape = Tape::default();
        let shape = engine.theory.record(&order.call, &mut tape);
        if !self.actions.contains_key(&shape) {
            let code = self.compile(engine, machine, shape, order)?;
            self.actions.insert(shape, code);
        }
        self.actions[&shape].run(&tape.arguments, &mut self.memory);
        self.check(engine, machine, Some(order.act))?;
        for (&position, column) in order.readings.iter().zip(column::free(machine)..) {
            let (theory, value) = (&mut engine.theory, self.memory.column(column)[0]);
            let sort = theory.sort_of(order.call.arguments[position]);
            order.call.arguments[position] = theory.constant(value, sort);
        }
        Ok(self.memory.column(column::PLACE)[0] != f64::from(NodeId::STUCK.0))
    }

    fn compile(
        &self,
        engine: &mut Engine,
        machine: &Machine,
        shape: ShapeId,
        order: &Order,
    ) -> Result<Code, Error> {
        let call = engine.theory.shape(shape).call.clone();
        let (transition, arena) = (engine.theory.transition(&call)?, &mut engine.theory.arena);
        let step = Move {
            act: Some(order.act),
            possible: transition.possible,
            cost: transition.cost,
            ..Move::of_step(arena, &transition.step)
        };
        let unlimited = arena.real(f64::INFINITY);
        let mut stores = moving(arena, machine, &step, self.outlook.discount, unlimited);
        let readings = transition
            .readings
            .iter()
            .filter(|it| order.readings.contains(&it.position));
        stores.extend((column::free(machine)..).zip(readings.map(|it| it.value)));
        column::compile(engine, machine, &stores)
    }

    fn check(&self, engine: &Engine, machine: &Machine, act: Option<NodeId>) -> Result<(), Error> {
        match self.memory.column(column::FAULT)[0] {
            0.0 => Ok(()),
            code => Err(machine.explain(&engine.theory, code, act)),
        }
    }
}
