//! Exact smoothing, where the whole belief folds: planning a filter forwards, and its twins
//! backwards.

use std::collections::BTreeSet;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use batc_passes::{Chain, Gauge, LayoutId, Method, StepId};
use batc_theory::{Cell, Expr, ExprSet, Step};
use rustc_hash::{FxHashMap, FxHashSet};

use super::backward::{Outcome, Smoother};
use super::{Retrospect, Smoothed};
use crate::belief::Setup;
use crate::engine::CompiledReadout;
use crate::route::Route;
use crate::{Engine, Error, MoveId, Sampling};

/// The filter's state is kept for every action, in at most this many numbers.
const MOST_NUMBERS: usize = 1 << 29;

/// How to go back over one action.
pub struct Retreat {
    /// From the filter's state before the action, it puts the twin's arguments in these scalars.
    pub recording: MoveId,
    pub arguments: Vec<u32>,
    /// For the filter's state before the action.
    pub gauge: Gauge,
    /// Whether the action does more than read.
    pub moves: bool,
    twin: StepId,
}

/// The way back along a history.
#[derive(Default)]
pub struct Retreats {
    pub distinct: Vec<Retreat>,
    /// For each action, and last for drawing the final belief: which of those, and its twin's move.
    pub taken: Vec<(u32, MoveId)>,
}

/// Both passes, compiled.
pub struct Passes<'t> {
    pub prior: Route<'t>,
    pub history: Route<'t>,
    /// The whole prior and history, for their checks and evidence, where those above are a part.
    pub whole: Option<[Route<'t>; 2]>,
    pub chain: Chain,
    pub retreats: Retreats,
    /// For each moment.
    pub readouts: Vec<Arc<CompiledReadout>>,
}

impl Engine {
    /// `None` unless all that matters to the questions folds, in both directions.
    pub(super) fn smooth_by_folding(
        &mut self,
        asked: Retrospect,
        prior: usize,
        sampling: &Sampling,
    ) -> Result<Option<Smoothed>, Error> {
        for chain in [Chain::Values, Chain::Innovations] {
            if let Outcome::Ended(smoothed) = self.smooth_along(asked, prior, sampling, chain)? {
                return Ok(smoothed);
            }
        }
        Ok(None)
    }

    fn smooth_along(
        &mut self,
        asked: Retrospect,
        prior: usize,
        sampling: &Sampling,
        chain: Chain,
    ) -> Result<Outcome, Error> {
        let Some(passes) = self.plan_passes(asked, prior, sampling.method, chain)? else {
            return Ok(Outcome::Ended(None));
        };
        let written = self.scalars_written(&passes.history);
        if written.len().saturating_mul(asked.tape.len()) > MOST_NUMBERS {
            return Ok(Outcome::Ended(None));
        }
        let setup = Setup::new(&self.theory, sampling)?;
        let smoother = Smoother::new(self.program(), &setup, &passes, written);
        smoother.run(asked).map_err(|stop| {
            stop.into_error(&mut self.theory, |theory, position| {
                theory.describe_action(asked.tape, position)
            })
        })
    }

    fn plan_passes<'t>(
        &mut self,
        asked: Retrospect<'t>,
        prior: usize,
        method: Method,
        chain: Chain,
    ) -> Result<Option<Passes<'t>>, Error> {
        if method == Method::Sample {
            return Ok(None);
        }
        let mut roots = asked.questions.roots();
        let whole = match self.theory.is_populous() {
            true => Some(self.filter_routes(asked.tape, asked.questions, prior)?),
            false => None,
        };
        let whole = whole.filter(|routes| routes.iter().all(|it| !it.summary.varies()));
        let mut all = self.steps.of_prior(&mut self.theory, prior)?;
        let count = all.len();
        all.extend(self.steps_of(asked.tape)?);
        if whole.is_some() {
            self.keep_related(&mut all, &roots);
        }
        self.prune_keeping(&mut all, &roots);
        let (mut steps, prior) = (all.split_off(count), all);
        let distinct: FxHashSet<StepId> = steps.iter().copied().collect();
        let mut moving = ExprSet::default();
        for step in distinct.into_iter().map(|it| self.steps.get(it)) {
            roots.extend(step.roots());
            moving.extend(step.updates.iter().map(|it| it.target));
            moving.extend(&step.forgotten);
        }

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
        // A fluent that had no value then has none in hindsight.
        let then = asked.moments.iter().map(|&it| layouts[it]);
        self.readouts_at(then, asked)?;
        layouts.push(self.planner.turning(history.end));
        steps.push(self.steps.add(Step::default()));
        let Some(retreats) = self.plan_retreats(&layouts, &steps, chain, &moving)? else {
            return Ok(None);
        };
        let end = |&moment: &usize| self.compiled(retreats.taken[moment].1).next;
        let ends: Vec<LayoutId> = asked.moments.iter().map(end).collect();
        let readouts = self.readouts_at(ends.into_iter(), asked)?;
        Ok(Some(Passes {
            prior,
            history,
            whole,
            chain,
            retreats,
            readouts,
        }))
    }

    /// Cuts the steps down to what matters to `roots` at any moment.
    fn prune_keeping(&mut self, steps: &mut [StepId], roots: &[Expr]) {
        let wanted = self.liveness.read_by(&self.theory.arena, roots);
        let (mut live, mut unions) = (wanted, FxHashMap::default());
        for step in steps.iter_mut().rev() {
            let pruned = self
                .liveness
                .prune(&self.theory.arena, &mut self.steps, *step, live);
            *step = pruned.step;
            live = *unions
                .entry(pruned.live_before)
                .or_insert_with(|| self.liveness.union(pruned.live_before, wanted));
        }
    }

    fn readouts_at(
        &mut self,
        layouts: impl Iterator<Item = LayoutId>,
        asked: Retrospect,
    ) -> Result<Vec<Arc<CompiledReadout>>, Error> {
        let mut known = FxHashMap::default();
        let readout = |layout| match known.entry(layout) {
            Entry::Occupied(found) => Ok(Arc::clone(found.get())),
            Entry::Vacant(place) => Ok(Arc::clone(
                place.insert(self.readout(layout, asked.questions)?),
            )),
        };
        layouts.map(readout).collect()
    }

    /// Each of `steps` leads from one of `layouts` to the next.
    fn plan_retreats(
        &mut self,
        layouts: &[LayoutId],
        steps: &[StepId],
        chain: Chain,
        moving: &ExprSet,
    ) -> Result<Option<Retreats>, Error> {
        let (mut known, mut retreats) = (FxHashMap::default(), Retreats::default());
        let mut later = layouts[steps.len()];
        for (ends, &step) in layouts.windows(2).zip(steps).rev() {
            // An action that does nothing is the same step as the last, which draws the belief.
            let number = *known
                .entry((ends[0], step, ends[1]))
                .or_insert(retreats.distinct.len());
            if number == retreats.distinct.len() {
                let Some(retreat) = self.retreat(ends[0], step, ends[1], chain, moving)? else {
                    return Ok(None);
                };
                retreats.distinct.push(retreat);
            }
            let retreat = &retreats.distinct[number];
            let id = self.move_for(later, retreat.twin)?;
            let varies = |id| self.compiled(id).summary.varies();
            if varies(id) || varies(retreat.recording) {
                return Ok(None);
            }
            later = self.compiled(id).next;
            retreats.taken.push((number as u32, id));
        }
        retreats.taken.reverse();
        Ok(Some(retreats))
    }

    fn retreat(
        &mut self,
        from: LayoutId,
        step: StepId,
        next: LayoutId,
        chain: Chain,
        moving: &ExprSet,
    ) -> Result<Option<Retreat>, Error> {
        let Some(reversal) =
            self.planner
                .reverse(&mut self.theory, from, self.steps.get(step), next, chain)?
        else {
            return Ok(None);
        };
        Ok(Some(Retreat {
            recording: self.add_move(reversal.recording)?,
            arguments: reversal.arguments,
            gauge: self.planner.gauge(&mut self.theory, from, moving)?,
            moves: !self.steps.get(step).updates.is_empty(),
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
