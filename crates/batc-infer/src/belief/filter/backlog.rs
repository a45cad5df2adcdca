//! Runs the lines that a filter has planned.

use super::answering::{ANSWERS_IN_A_TASK, Tallied};
use super::{Filter, Passage, Planned};
use crate::belief::Setup;
use crate::engine::Summary;
use crate::error::{Moment, Stop};
use crate::population::{Population, Program};
use crate::tally::Tally;
use crate::threads::on_each;
use crate::{Answer, Engine};

/// Islands that have died are replaced each time that this many more actions have passed.
const REVIVE_EVERY: usize = 256;

enum Task<'a> {
    /// Takes an island along the lines.
    Pass(&'a mut Population),
    /// Makes the answers to earlier lines, from the one at this place on.
    Pool(usize, &'a mut [Answer]),
}

/// A planned line, ready to run.
pub(super) struct Line<'t> {
    pub planned: &'t Planned,
    arguments: &'t [f64],
    /// The position in the history of its first action.
    first: usize,
    /// Whether the samples are weighed just once, and then asked.
    asks_after_weighing: bool,
}

impl Filter {
    /// Runs the backlog, whose numbers are `arguments` and whose first action is the history's
    /// `first`. The result does not depend on how lines are split between calls.
    pub fn catch_up(
        &mut self,
        engine: &mut Engine,
        setup: &Setup,
        arguments: &[f64],
        first: usize,
        answer: &mut dyn FnMut(Answer),
    ) -> Result<(), Stop> {
        self.layout = self.layout().number();
        let backlog = std::mem::take(&mut self.backlog);
        let lines = lines_of(&backlog, engine, arguments, first);
        let (mut rest, mut result) = (lines.as_slice(), Ok(()));
        let mut tallied = Tallied::new(self, &[], Vec::new());
        while result.is_ok() && !rest.is_empty() && !self.islands.is_empty() {
            if let Err(failure) = self.widen_for(rest[0].summary(), setup) {
                result = Err(failure.at(Moment::Action(rest[0].first)));
                break;
            }
            let alike;
            (alike, rest) = rest.split_at(self.count_alike(rest));
            let passages = self.run(engine, setup, alike, &tallied, answer);
            result = self.bury(&passages);
            tallied = Tallied::new(self, alike, passages);
            if let Some(last) = alike.last().filter(|it| result.is_ok() && it.ends_period()) {
                self.revive(setup, last.end());
            }
        }
        self.run(engine, setup, &[], &tallied, answer);
        result
    }

    /// How many of `lines` can run before the islands must be widened or replaced.
    fn count_alike(&self, lines: &[Line]) -> usize {
        let boundary = if self.varies() {
            lines.iter().position(Line::ends_period).map(|it| it + 1)
        } else {
            lines.iter().position(|it| it.summary().varies())
        };
        boundary.unwrap_or(lines.len())
    }

    /// Takes the islands along `lines`, if there are any. A thread that has no island left pools
    /// the `earlier` lines' answers, and so need not wait for the slowest.
    fn run(
        &mut self,
        engine: &mut Engine,
        setup: &Setup,
        lines: &[Line],
        earlier: &Tallied,
        answer: &mut dyn FnMut(Answer),
    ) -> Vec<Passage> {
        let mut work = Summary::default();
        lines.iter().for_each(|line| work.add(line.summary()));
        self.summary.add(work);
        let pool = engine.pool_for(setup, work.cost * setup.samples as f64 + earlier.cost());
        let mut answers = engine.spare_answers(earlier.len());
        let islands = self.islands.iter_mut().filter(|_| !lines.is_empty());
        let mut tasks = Vec::from_iter(islands.map(Task::Pass));
        let groups = answers.chunks_mut(ANSWERS_IN_A_TASK).enumerate();
        tasks.extend(groups.map(|(it, group)| Task::Pool(it * ANSWERS_IN_A_TASK, group)));
        let program = engine.program();
        let passages = on_each(&mut tasks, pool.as_deref(), |task| match task {
            Task::Pass(island) => {
                let asked = lines.iter().filter(|it| it.planned.readout.is_some());
                let mut tallies = Vec::with_capacity(asked.count());
                let stop = pass(island, program, setup, lines, &mut tallies).err();
                Some(Passage { tallies, stop })
            }
            Task::Pool(first, answers) => {
                earlier.write(setup, *first, answers);
                None
            }
        });
        answers.into_iter().for_each(answer);
        passages.into_iter().flatten().collect()
    }
}

fn lines_of<'t>(
    backlog: &'t [Planned],
    engine: &Engine,
    mut arguments: &'t [f64],
    mut first: usize,
) -> Vec<Line<'t>> {
    let line = |planned: &'t Planned| {
        let legs = planned.legs.iter();
        let weighings = legs.filter(|it| engine.compiled(it.id).summary.weighs);
        let line = Line {
            planned,
            arguments: arguments
                .split_off(..planned.argument_count)
                .unwrap_or_default(),
            first,
            asks_after_weighing: planned.readout.is_some() && weighings.count() == 1,
        };
        first = line.end();
        line
    };
    backlog.iter().map(line).collect()
}

impl Line<'_> {
    pub fn end(&self) -> usize {
        self.first + self.planned.legs.len()
    }

    fn ends_period(&self) -> bool {
        self.first / REVIVE_EVERY != self.end() / REVIVE_EVERY
    }

    fn summary(&self) -> Summary {
        let mut summary = self.planned.summary;
        self.planned
            .readout
            .iter()
            .for_each(|it| summary.add(it.summary));
        summary
    }
}

fn pass(
    island: &mut Population,
    program: Program,
    setup: &Setup,
    lines: &[Line],
    tallies: &mut Vec<Tally>,
) -> Result<(), Stop> {
    for line in lines {
        island.await_questions(line.asks_after_weighing);
        island.take_all(
            program,
            &line.planned.legs,
            line.arguments,
            line.first,
            &setup.watch,
        )?;
        if let Some(readout) = &line.planned.readout {
            let place = tallies.len();
            tallies.resize_with(place + 1, Tally::default);
            if let Err(stop) = island.read_into(program, readout, &mut tallies[place]) {
                tallies.pop();
                return Err(stop);
            }
        }
    }
    Ok(())
}
