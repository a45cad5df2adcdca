//! One world drawn from the prior, in which actions happen and sensors read.

use std::collections::hash_map;
use std::sync::Arc;

use batc_passes::{Instance, LayoutId, LocalPlanner, Method, Spread};
use batc_syntax::Diagnostic;
use batc_theory::{Contents, Entry, Expr, ShapeId, Tape, Update};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::belief::{Filter, Setup, is_death, pick, value_in};
use crate::engine::CompiledReadout;
use crate::error::Stop;
use crate::population::Population;
use crate::route::Route;
use crate::{Engine, Error, MoveId, Questions, Sampling};

/// Noise with no sampler of its own is drawn by picking among this many weighed candidates.
const CANDIDATES: usize = 4096;

/// It belongs to the [`Engine`] that made it.
pub struct World {
    setup: Setup,
    planner: LocalPlanner,
    /// One sample.
    state: Population,
    actions: usize,
    enactments: FxHashMap<ShapeId, Enactment>,
    /// Where actions keep the arguments that they draw.
    drawn: Vec<Expr>,
    /// The moves whose drawn arguments are known to have values.
    sound_moves: FxHashSet<MoveId>,
    inspections: FxHashMap<LayoutId, Inspection>,
    /// Holds one action at a time.
    tape: Tape,
}

/// A step that also keeps the arguments that it draws.
#[derive(Clone, Copy)]
struct Enactment {
    instance: Instance,
    /// How many of those there are.
    readings: usize,
    /// Whether its weight depends on its noise, so that the noise is not yet rightly distributed.
    needs_candidates: bool,
}

/// How to read the fluents in one layout.
struct Inspection {
    has_value: Vec<bool>,
    readout: Arc<CompiledReadout>,
}

impl World {
    pub fn new(engine: &mut Engine, sampling: &Sampling) -> Result<Self, Error> {
        if engine.theory.prior_count() > 1 {
            let message = "under `one-of` there is no one prior to draw a world from";
            return Err(Diagnostic::new(message).into());
        }
        let setup = Setup::new(&engine.theory, sampling)?;
        let filter = Filter::begin(engine, &setup, Method::Sample, 0)?;
        Ok(Self {
            planner: LocalPlanner::open(engine.workbench(), filter.layout())?,
            drawn: Vec::new(),
            state: one_of(&filter.islands, setup.seed, 0),
            setup,
            actions: 0,
            enactments: FxHashMap::default(),
            sound_moves: FxHashSet::default(),
            inspections: FxHashMap::default(),
            tape: Tape::default(),
        })
    }

    /// Does an action, and sets `readings` to its unobserved arguments, in order.
    pub fn act(
        &mut self,
        engine: &mut Engine,
        entry: Entry,
        readings: &mut Vec<f64>,
    ) -> Result<(), Error> {
        let enactment = self.enactment(engine, entry.shape)?;
        let mut tape = std::mem::take(&mut self.tape);
        tape.clear();
        tape.shapes.push(entry.shape);
        tape.arguments.extend(entry.arguments);
        let id = engine.move_of_instance(&mut self.planner, enactment.instance)?;
        let drawn = &self.drawn[..enactment.readings];
        if !drawn.is_empty() && self.sound_moves.insert(id) {
            // A reading of a flat fluent has no density to be drawn from.
            let layout = self.planner.part_about(engine.workbench(), drawn);
            (engine.planner).readout(&mut engine.theory, layout, drawn, Expr::ZERO)?;
        }
        let mut route = Route::begun(engine.compiled(id).next, 1, Some(&tape));
        engine.add_leg(&mut route, id, Some(&tape));
        let followed = self.follow(engine, &route, enactment.needs_candidates);
        followed.map_err(|stop| self.explain(engine, stop, entry))?;
        self.actions += 1;
        self.tape = tape;
        readings.clear();
        for &variable in &self.drawn[..enactment.readings] {
            let cell = self.planner.cell_of(engine.workbench(), variable)?;
            readings.push(value_in(&self.state, cell, 0));
        }
        Ok(())
    }

    /// Sets `values` to those of `atoms`, which are the same at every call. NaN is no value.
    pub fn inspect(
        &mut self,
        engine: &mut Engine,
        atoms: &[Expr],
        values: &mut Vec<f64>,
    ) -> Result<(), Error> {
        let layout = self.planner.layout_id(&mut engine.workbench());
        if let hash_map::Entry::Vacant(place) = self.inspections.entry(layout) {
            place.insert(Inspection::new(engine, layout, atoms)?);
        }
        let readout = Arc::clone(&self.inspections[&layout].readout);
        let mut known = Vec::new();
        self.read(engine, &readout, &mut known)?;
        let mut known = known.into_iter();
        let next = |&has_value: &bool| {
            has_value
                .then(|| known.next())
                .flatten()
                .unwrap_or(f64::NAN)
        };
        values.clear();
        values.extend(self.inspections[&layout].has_value.iter().map(next));
        Ok(())
    }

    fn follow(
        &mut self,
        engine: &Engine,
        route: &Route,
        needs_candidates: bool,
    ) -> Result<(), Stop> {
        let (program, watch) = (engine.program(), &self.setup.watch);
        let stages = route
            .legs
            .iter()
            .flat_map(|it| &engine.compiled(it.id).stages);
        let weighs = || {
            stages
                .into_iter()
                .any(|it| it.plan.weight == Spread::Varying)
        };
        if !(needs_candidates && weighs()) {
            return self.state.follow(program, route, self.actions, watch);
        }
        let round = self.actions as u64 + 1;
        let mut candidates = [copies(
            &self.state,
            0,
            CANDIDATES,
            self.setup.seed,
            2 * round,
        )];
        candidates[0].follow(program, route, self.actions, watch)?;
        self.state = one_of(&candidates, self.setup.seed, round);
        Ok(())
    }

    fn read(
        &mut self,
        engine: &mut Engine,
        readout: &CompiledReadout,
        values: &mut Vec<f64>,
    ) -> Result<(), Error> {
        let read = self.state.read(engine.program(), readout);
        read.map_err(|stop| stop.into_error(&mut engine.theory, |_, _| String::new()))?;
        let cells = readout.outputs.iter().map(|it| it.mean);
        values.extend(cells.map(|cell| value_in(&self.state, cell, 0)));
        Ok(())
    }

    fn enactment(&mut self, engine: &mut Engine, shape: ShapeId) -> Result<Enactment, Error> {
        if let Some(&known) = self.enactments.get(&shape) {
            return Ok(known);
        }
        let made = Enactment::new(engine, shape, &mut self.drawn)?;
        self.enactments.insert(shape, made);
        Ok(made)
    }

    fn explain(&self, engine: &mut Engine, stop: Stop, entry: Entry) -> Error {
        let call = engine.theory.replay(entry);
        let action = format!(
            "action {}, {}",
            self.actions + 1,
            engine.theory.spell_call(&call)
        );
        if !is_death(&stop) {
            return stop.into_error(&mut engine.theory, |_, _| action);
        }
        Error::NoAnswer(
            Diagnostic::new(format!("{action}, is impossible in the world that was drawn"))
                .hint("its precondition fails there, or it gives a reading that cannot occur; write _ for a reading to draw"),
        )
    }
}

impl Enactment {
    fn new(engine: &mut Engine, shape: ShapeId, drawn: &mut Vec<Expr>) -> Result<Self, Diagnostic> {
        let (theory, instances) = (&mut engine.theory, &mut engine.instances);
        let call = theory.shape(shape).call.clone();
        let readings = theory.unobserved(&call).len();
        while drawn.len() < readings {
            drawn.push(theory.arena.fresh_auxiliary());
        }
        let instance = if readings == 0 {
            instances.of_shape(theory, shape)?
        } else {
            let transition = theory.transition(&call)?;
            let values = transition.readings.iter().map(|it| it.value);
            let kept = drawn
                .iter()
                .zip(values)
                .map(|(&target, value)| Update { target, value });
            let kept: Vec<Update> = kept.collect();
            let mut step = transition.into_step(&mut theory.arena);
            step.updates.extend(kept);
            instances.of_step(theory, &step)
        };
        let is_noisy = |&it: &Expr| theory.arena.contains(it, Contents::NOISE);
        Ok(Self {
            instance,
            readings,
            needs_candidates: instances
                .blank_step(instance)
                .log_weights
                .iter()
                .any(is_noisy),
        })
    }
}

impl Inspection {
    fn new(engine: &mut Engine, layout: LayoutId, atoms: &[Expr]) -> Result<Self, Error> {
        let has_value: Vec<bool> = atoms
            .iter()
            .map(|&it| engine.has_value(layout, it))
            .collect();
        let known = atoms.iter().zip(&has_value).filter(|(_, has)| **has);
        let questions = Questions::values_of(known.map(|(&atom, _)| atom).collect());
        Ok(Self {
            readout: engine.readout(layout, &questions)?,
            has_value,
        })
    }
}

/// One sample, picked by weight. Each round has noise of its own.
fn one_of(islands: &[Population], seed: u64, round: u64) -> Population {
    let picked = pick(islands, 1, seed ^ round << 24)[0];
    copies(
        &islands[picked.island],
        picked.sample,
        1,
        seed,
        2 * round + 1,
    )
}

/// Copies of one sample, with no weight of their own.
fn copies(source: &Population, sample: usize, count: usize, seed: u64, stream: u64) -> Population {
    let mut copies = source.spread(count, seed, 1 << 61 | stream);
    // Rewinding would lose the columns that are set here.
    copies.trace_ancestors();
    for column in batc_passes::FAULT_COLUMN + 1..source.memory().column_count() {
        let value = source.memory().column(column)[sample];
        copies.memory_mut().column_mut(column).fill(value);
    }
    copies
}
