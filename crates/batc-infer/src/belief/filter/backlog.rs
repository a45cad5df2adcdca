//! Runs the lines that a filter has planned, and pools its islands' answers.

use std::sync::Arc;

use super::{Filter, Passage, Planned, is_death};
use crate::belief::Setup;
use crate::engine::{CompiledReadout, Summary};
use crate::error::{Moment, Stop};
use crate::population::{Population, Program};
use crate::route::Route;
use crate::sampler::Design;
use crate::tally::{Doubt, Tally};
use crate::threads::on_each;
use crate::{Answer, Engine, words};

/// These share the memory that they are worked out in.
const ANSWERS_IN_A_TASK: usize = 32;
/// Islands that have died are replaced each time that this many more actions have passed.
const REVIVE_EVERY: usize = 256;

const DEGENERATE: &str = "the samples have shrunk to a few that disagree, so the answers are \
    rough and their errors may be too small; more samples help";
pub const LOST_MODE: &str = "the latest readings favour worlds that the samples have lost, so the \
    errors are widened to reach them; `query` weighs the whole history at once";
const HEAVY_TAIL: &str = "a mean does not exist, or rests on worlds too rare to sample, so its \
    error may be too small";

/// A planned line, ready to run.
struct Line<'t> {
    route: Route<'t>,
    /// The position in the history of its first action.
    first: usize,
    readout: Option<Arc<CompiledReadout>>,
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
        let lines = self.take_backlog(engine, arguments, first);
        let mut rest = lines.as_slice();
        while !rest.is_empty() && !self.islands.is_empty() {
            let widened = self.widen_for(rest[0].summary(), setup);
            widened.map_err(|it| it.at(Moment::Action(rest[0].first)))?;
            let alike;
            (alike, rest) = rest.split_at(self.count_alike(rest));
            self.run(engine, setup, alike, answer)?;
            if let Some(last) = alike.last().filter(|it| it.ends_period()) {
                self.revive(setup, last.end());
            }
        }
        Ok(())
    }

    fn take_backlog<'t>(
        &mut self,
        engine: &Engine,
        mut arguments: &'t [f64],
        mut first: usize,
    ) -> Vec<Line<'t>> {
        let line = |planned: Planned| {
            let route = Route {
                legs: planned.legs,
                arguments: arguments
                    .split_off(..planned.argument_count)
                    .unwrap_or_default(),
                end: planned.end,
                summary: planned.summary,
            };
            let weighings = route
                .legs
                .iter()
                .filter(|it| engine.compiled(it.id).summary.weighs);
            let line = Line {
                asks_after_weighing: planned.readout.is_some() && weighings.count() == 1,
                route,
                first,
                readout: planned.readout,
            };
            first = line.end();
            line
        };
        self.backlog.drain(..).map(line).collect()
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

    fn run(
        &mut self,
        engine: &mut Engine,
        setup: &Setup,
        lines: &[Line],
        answer: &mut dyn FnMut(Answer),
    ) -> Result<(), Stop> {
        let mut work = Summary::default();
        lines.iter().for_each(|line| work.add(line.summary()));
        let pool = self.pool(engine, setup, work);
        let program = engine.program();
        let passages = on_each(&mut self.islands, pool.as_deref(), |island| {
            let mut tallies = Vec::with_capacity(lines.len());
            let stop = pass(island, program, setup, lines, &mut tallies).err();
            Passage { tallies, stop }
        });
        self.summary.add(work);
        let mut asked: Vec<_> = lines
            .iter()
            .filter(|it| it.readout.is_some())
            .enumerate()
            .collect();
        asked.truncate(answered_count(&passages));
        let mut groups = Vec::from_iter(asked.chunks(ANSWERS_IN_A_TASK));
        let answers = on_each(&mut groups, pool.as_deref(), |group| {
            let mut living = Vec::with_capacity(passages.len());
            let answer = |&(index, line): &(usize, &Line)| {
                let tallies = passages.iter().filter_map(|it| it.tallies.get(index));
                living.clear();
                tallies.for_each(|it| living.push(it));
                self.answer(setup, line, &living)
            };
            Vec::from_iter(group.iter().filter_map(answer))
        });
        answers.into_iter().flatten().for_each(answer);
        self.bury(&passages)
    }

    fn answer(&self, setup: &Setup, line: &Line, living: &[&Tally]) -> Option<Answer> {
        let readout = line.readout.as_ref()?;
        let (mut pooled, mut warnings) = (None, Vec::new());
        let tally = match living {
            [only] => *only,
            _ => {
                let tally = pooled.insert(Tally::of_borrowed(living));
                warnings.extend(warning(tally, readout).map(str::to_owned));
                tally.allow_for_doubt();
                tally
            }
        };
        Some(Answer {
            results: tally.estimates(&readout.questions, &readout.outputs),
            log_evidence: tally.log_evidence() + self.log_share(living.len()),
            actions: line.end(),
            samples: if self.varies() { tally.samples } else { 0 },
            seed: setup.seed,
            method: words::method(
                Design::without_points(self.summary),
                tally,
                &readout.folding,
            ),
            warnings,
            ..Answer::default()
        })
    }
}

impl Line<'_> {
    fn end(&self) -> usize {
        self.first + self.route.legs.len()
    }

    fn ends_period(&self) -> bool {
        self.first / REVIVE_EVERY != self.end() / REVIVE_EVERY
    }

    fn summary(&self) -> Summary {
        let mut summary = self.route.summary;
        self.readout.iter().for_each(|it| summary.add(it.summary));
        summary
    }
}

fn warning(tally: &Tally, readout: &CompiledReadout) -> Option<&'static str> {
    match tally.doubt {
        Doubt::Rival(_) => Some(LOST_MODE),
        _ if tally.is_degenerate(readout.outputs.len()) => Some(DEGENERATE),
        _ => tally.too_heavy(&readout.questions).map(|_| HEAVY_TAIL),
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
        island.follow(program, &line.route, line.first, &setup.watch)?;
        if let Some(readout) = &line.readout {
            tallies.push(island.read(program, readout)?);
        }
    }
    Ok(())
}

/// Answers go on while any island lives, but not past a fault.
fn answered_count(passages: &[Passage]) -> usize {
    let faulty = passages
        .iter()
        .filter(|it| it.stop.is_some_and(|stop| !is_death(&stop)));
    let count = |passage: &Passage| passage.tallies.len();
    let furthest = || passages.iter().map(count).max();
    faulty.map(count).min().or_else(furthest).unwrap_or(0)
}
