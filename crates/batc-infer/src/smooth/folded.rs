//! Exact smoothing, where the whole belief folds: a filter forwards, and its twins backwards.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use batc_passes::{LayoutId, Method, StepId};
use batc_theory::{Cell, Step};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Retrospect;
use crate::belief::Setup;
use crate::engine::{CompiledReadout, Summary};
use crate::error::Stop;
use crate::population::{Population, Program};
use crate::route::{Leg, Route};
use crate::{Answer, Engine, Error, MoveId, Sampling};

/// The filter's state is kept for every action, in at most this many numbers.
const MOST_NUMBERS: usize = 1 << 29;
/// A wider belief is that of a flat fluent which no reading ever pins down.
const WIDEST: f64 = 1e40;

/// How to go back over one action.
#[derive(Clone)]
struct Retreat {
    /// From the filter's state before the action, it puts the twin's arguments in these scalars.
    recording: MoveId,
    arguments: Arc<[u32]>,
    twin: StepId,
}

/// Both passes, compiled.
struct Passes<'t> {
    prior: Route<'t>,
    history: Route<'t>,
    /// For each action, and last for drawing the final belief: the way back, and its twin's move.
    retreats: Vec<(Retreat, MoveId)>,
    readouts: Vec<Arc<CompiledReadout>>,
}

impl Engine {
    /// `None` unless all that matters to the questions folds, in both directions.
    pub(super) fn smooth_by_folding(
        &mut self,
        asked: Retrospect,
        prior: usize,
        sampling: &Sampling,
    ) -> Result<Option<Vec<Answer>>, Error> {
        let Some(passes) = self.plan_passes(asked, prior, sampling.method)? else {
            return Ok(None);
        };
        let written = self.scalars_written(&passes.history);
        if written.len().saturating_mul(asked.tape.len()) > MOST_NUMBERS {
            return Ok(None);
        }
        let setup = Setup::new(&self.theory, sampling)?;
        let smoother = Smoother {
            program: self.program(),
            setup: &setup,
            passes: &passes,
            written,
            states: Vec::new(),
            evidence: Vec::new(),
        };
        let answers = smoother.run(asked.moments).map_err(|stop| {
            stop.into_error(&mut self.theory, |theory, position| {
                theory.describe_action(asked.tape, position)
            })
        })?;
        let is_pinned = |answer: &Answer| {
            answer
                .results
                .iter()
                .all(|it| it.sd.is_none_or(|sd| sd < WIDEST))
        };
        Ok(answers.iter().all(is_pinned).then_some(answers))
    }

    fn plan_passes<'t>(
        &mut self,
        asked: Retrospect<'t>,
        prior: usize,
        method: Method,
    ) -> Result<Option<Passes<'t>>, Error> {
        if method == Method::Sample {
            return Ok(None);
        }
        let mut roots = asked.questions.roots();
        let wanted = self.liveness.read_by(&self.theory.arena, &roots);
        let (mut steps, mut prior) = (
            self.steps_of(asked.tape)?,
            self.steps.of_prior(&mut self.theory, prior)?,
        );
        let (mut live, mut unions) = (wanted, FxHashMap::default());
        for step in prior.iter_mut().chain(&mut steps).rev() {
            let pruned = self
                .liveness
                .prune(&self.theory.arena, &mut self.steps, *step, live);
            *step = pruned.step;
            live = *unions
                .entry(pruned.live_before)
                .or_insert_with(|| self.liveness.union(pruned.live_before, wanted));
        }
        let distinct: FxHashSet<StepId> = steps.iter().copied().collect();
        roots.extend(
            distinct
                .into_iter()
                .flat_map(|it| self.steps.get(it).roots()),
        );

        let start = self.planner.start(method);
        let prior = self.route(start, &prior, None)?;
        let begun = self
            .planner
            .admitting(&mut self.theory, prior.end, &roots)?;
        let history = self.route(begun, &steps, Some(asked.tape))?;
        if prior.summary.varies() || history.summary.varies() {
            return Ok(None);
        }
        let mut layouts = vec![begun];
        layouts.extend(history.legs.iter().map(|leg| self.compiled(leg.id).next));
        for &moment in asked.moments {
            // A fluent that had no value then has none in hindsight.
            self.readout(layouts[moment], asked.questions)?;
        }
        layouts.push(self.planner.turning(history.end));
        steps.push(self.steps.add(Step::default()));
        let Some(retreats) = self.plan_retreats(&layouts, &steps)? else {
            return Ok(None);
        };
        let readout =
            |&moment: &usize| self.readout(self.compiled(retreats[moment].1).next, asked.questions);
        let readouts = asked
            .moments
            .iter()
            .map(readout)
            .collect::<Result<_, _>>()?;
        Ok(Some(Passes {
            prior,
            history,
            retreats,
            readouts,
        }))
    }

    /// Each of `steps` leads from one of `layouts` to the next.
    fn plan_retreats(
        &mut self,
        layouts: &[LayoutId],
        steps: &[StepId],
    ) -> Result<Option<Vec<(Retreat, MoveId)>>, Error> {
        let (mut known, mut retreats) = (
            FxHashMap::<(LayoutId, StepId), Retreat>::default(),
            Vec::new(),
        );
        let mut chain = layouts[steps.len()];
        for (ends, &step) in layouts.windows(2).zip(steps).rev() {
            let retreat = match known.entry((ends[0], step)) {
                Entry::Occupied(found) => found.get().clone(),
                Entry::Vacant(place) => match self.retreat(ends[0], step, ends[1])? {
                    Some(retreat) => place.insert(retreat).clone(),
                    None => return Ok(None),
                },
            };
            let id = self.move_for(chain, retreat.twin)?;
            if [id, retreat.recording]
                .iter()
                .any(|&it| self.compiled(it).summary.varies())
            {
                return Ok(None);
            }
            chain = self.compiled(id).next;
            retreats.push((retreat, id));
        }
        retreats.reverse();
        Ok(Some(retreats))
    }

    fn retreat(
        &mut self,
        from: LayoutId,
        step: StepId,
        next: LayoutId,
    ) -> Result<Option<Retreat>, Error> {
        let Some(reversal) =
            self.planner
                .reverse(&mut self.theory, from, self.steps.get(step), next)?
        else {
            return Ok(None);
        };
        Ok(Some(Retreat {
            recording: self.add_move(reversal.recording)?,
            arguments: reversal.arguments.into(),
            twin: self.steps.add(reversal.twin),
        }))
    }

    fn scalars_written(&self, route: &Route) -> Vec<u32> {
        let moves: BTreeSet<usize> = route.legs.iter().map(|leg| leg.id.index()).collect();
        let mut written = BTreeSet::new();
        for stage in moves.into_iter().flat_map(|it| &self.moves[it].stages) {
            written.extend(
                stage
                    .plan
                    .matrices
                    .iter()
                    .flat_map(|matrix| matrix.written()),
            );
            written.extend(
                stage
                    .plan
                    .kernel
                    .stores
                    .iter()
                    .filter_map(|store| match store.cell {
                        Cell::Scalar(scalar) => Some(scalar),
                        Cell::Column(_) => None,
                    }),
            );
        }
        written.into_iter().collect()
    }
}

struct Smoother<'a> {
    program: Program<'a>,
    setup: &'a Setup,
    passes: &'a Passes<'a>,
    /// The scalars that the history changes, and their values before each action and at the end.
    written: Vec<u32>,
    states: Vec<f64>,
    /// Of the readings before each action, and at the end.
    evidence: Vec<f64>,
}

impl Smoother<'_> {
    fn run(mut self, moments: &[usize]) -> Result<Vec<Answer>, Stop> {
        let mut filter = self.forwards()?;
        let mut chain = filter.clone();
        let Passes {
            history,
            retreats,
            readouts,
            ..
        } = self.passes;
        let (mut arguments, mut answers) = (history.arguments, Vec::new());
        let mut asked = moments.iter().zip(readouts).rev().peekable();
        for (position, (retreat, twin)) in retreats.iter().enumerate().rev() {
            let count = history
                .legs
                .get(position)
                .map_or(0, |leg| leg.arguments as usize);
            let own = arguments
                .split_off(arguments.len() - count..)
                .unwrap_or_default();
            for (&scalar, &value) in self
                .written
                .iter()
                .zip(&self.states[position * self.written.len()..])
            {
                filter.memory_mut().set_scalar(scalar, value);
            }
            self.take(&mut filter, retreat.recording, own, position)?;
            let numbers: Vec<f64> = retreat
                .arguments
                .iter()
                .map(|&it| filter.memory().scalar(it))
                .collect();
            self.take(&mut chain, *twin, &numbers, position)?;
            while let Some((_, readout)) = asked.next_if(|it| *it.0 == position) {
                answers.push(self.answer(&mut chain, readout, position)?);
            }
        }
        answers.reverse();
        Ok(answers)
    }

    fn forwards(&mut self) -> Result<Population, Stop> {
        let mut filter = Population::new(1, self.setup.seed, 0);
        filter.begin(self.program, &self.passes.prior, &self.setup.watch)?;
        let (history, prior_mass) = (&self.passes.history, filter.log_mass());
        let mut arguments = history.arguments;
        for position in 0..=history.legs.len() {
            self.states
                .extend(self.written.iter().map(|&it| filter.memory().scalar(it)));
            self.evidence.push(filter.log_mass() - prior_mass);
            if let Some(leg) = history.legs.get(position) {
                let own = arguments
                    .split_off(..leg.arguments as usize)
                    .unwrap_or_default();
                self.take(&mut filter, leg.id, own, position)?;
            }
        }
        Ok(filter)
    }

    fn take(
        &self,
        population: &mut Population,
        id: MoveId,
        arguments: &[f64],
        position: usize,
    ) -> Result<(), Stop> {
        let route = Route {
            legs: vec![Leg {
                id,
                arguments: arguments.len() as u32,
            }],
            arguments,
            end: self.program.moves[id.index()].next,
            summary: Summary::default(),
        };
        population.follow(self.program, &route, position, &self.setup.watch)
    }

    /// A question with no closed form is sampled from the exact smoothed belief.
    fn answer(
        &self,
        chain: &mut Population,
        readout: &CompiledReadout,
        position: usize,
    ) -> Result<Answer, Stop> {
        let samples = if readout.summary.varies() {
            self.setup.samples
        } else {
            0
        };
        let tally = match samples {
            0 => chain.read(self.program, readout)?,
            _ => chain
                .widened(samples as usize, self.setup.seed, position as u64)
                .read(self.program, readout)?,
        };
        Ok(Answer {
            results: tally.estimates(&readout.questions, &readout.outputs),
            log_evidence: self.evidence[position],
            actions: position,
            samples,
            seed: self.setup.seed,
            method: format!("exact smoothing{}", readout.folding),
            ..Answer::default()
        })
    }
}
