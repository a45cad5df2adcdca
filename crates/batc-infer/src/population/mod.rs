//! One island: samples that are weighed and resampled together, apart from all others.
//!
//! An island runs as a plain particle filter, and keeps a [`Journal`] of where it has been. When
//! a reading would collapse it, or resampling has worn its samples down to a few families, it
//! rewinds and goes over that ground again with a [`Trace`] of its noise, which lets it temper the
//! reading and move its samples.

mod bridge;
mod journal;
mod moves;
mod particles;
mod points;
mod proposal;
mod reading;
mod trace;

use batc_jit::Memory;
use batc_passes::{Preset, Spread};
use batc_theory::Arena;
use serde::{Deserialize, Serialize};

use crate::cycle::{Cycles, Runner};
use crate::engine::CompiledReadout;
use crate::error::{Failure, Moment, Stop};
use crate::route::{Journey, Route};
use crate::tally::Tally;
use crate::{CompiledStage, Engine, Move, MoveId, Watch};
use journal::Journal;
use particles::Health;
pub use particles::Particles;
pub use points::{Points, Sobol};
use trace::Trace;

/// Actions between looks at the [`Watch`].
const WATCH_EVERY: usize = 256;
/// Fewer samples than this cannot tell a move which way to go.
const FEWEST_TO_MOVE: usize = 32;

/// What a run reads of an [`Engine`], which threads can share.
#[derive(Clone, Copy)]
pub struct Program<'e> {
    pub arena: &'e Arena,
    pub moves: &'e [Move],
    pub cycles: &'e Cycles,
    pub presets: &'e [Preset],
    pub parameters: &'e [f64],
}

impl Engine {
    pub(crate) fn program(&self) -> Program<'_> {
        Program {
            arena: &self.theory.arena,
            moves: &self.moves,
            cycles: &self.cycles,
            presets: self.planner.presets(),
            parameters: &self.parameters,
        }
    }
}

/// One stage with its arguments.
#[derive(Clone, Copy)]
pub struct Pass<'p> {
    pub stage: &'p CompiledStage,
    pub arguments: &'p [f64],
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Population {
    particles: Particles,
    mode: Mode,
}

#[derive(Clone, Serialize, Deserialize)]
enum Mode {
    /// It resamples, and nothing more.
    Plain,
    Robust(Box<Robust>),
    /// Its noise is Sobol points, whose evenness resampling would spoil.
    #[serde(skip)]
    Even(Points),
}

#[derive(Clone, Serialize, Deserialize)]
struct Robust {
    journal: Journal,

    trace: Option<Trace>,
}

impl Population {
    /// A plain filter, which is all that a journey without weights needs.
    pub fn new(samples: usize, seed: u64, stream: u64) -> Self {
        Self {
            particles: Particles::new(samples, seed, stream),
            mode: Mode::Plain,
        }
    }

    /// It tempers and moves from here on, when it must. Fluents that no noise refreshes get
    /// moves for the next `recall` actions.
    pub fn robust(mut self, recall: usize) -> Self {
        if self.particles.samples() >= FEWEST_TO_MOVE {
            let journal = Journal::new(&self.particles, recall);
            self.mode = Mode::Robust(Box::new(Robust {
                journal,
                trace: None,
            }));
        }
        self
    }

    pub fn on_points(self, points: Points) -> Self {
        Self {
            mode: Mode::Even(points),
            ..self
        }
    }

    /// Many samples for a stream, with the state of this one, in which nothing has varied yet.
    pub fn spread(&self, samples: usize, seed: u64, stream: u64) -> Self {
        const STREAM_RECALL: usize = 1 << 15;
        self.widened(samples, seed, stream).robust(STREAM_RECALL)
    }

    /// As [`Self::spread`], but a plain filter.
    pub fn widened(&self, samples: usize, seed: u64, stream: u64) -> Self {
        Self {
            particles: self.particles.spread(samples, seed, stream),
            mode: Mode::Plain,
        }
    }

    /// Makes each sample its own ancestor. From here on samples are resampled, but never moved.
    pub fn trace_ancestors(&mut self) {
        self.particles.ancestors = Some((0..self.particles.samples() as u32).collect());
        self.mode = Mode::Plain;
    }

    /// Each sample's ancestor, in rising order, since [`Self::trace_ancestors`].
    pub fn ancestors(&self) -> Option<&[u32]> {
        self.particles.ancestors.as_deref()
    }

    /// Tells it how many islands run together, itself among them.
    pub fn among(mut self, islands: u64) -> Self {
        self.particles.has_company = islands >= 8;
        self
    }

    pub fn particles(&self) -> &Particles {
        &self.particles
    }

    pub fn memory(&self) -> &Memory {
        &self.particles.memory
    }

    pub fn memory_mut(&mut self) -> &mut Memory {
        &mut self.particles.memory
    }

    /// The log of the mean weight.
    pub fn log_mass(&self) -> f64 {
        self.particles.log_mass()
    }

    /// Runs the prior's steps. The evidence counts from their end.
    pub fn begin(&mut self, program: Program, prior: &Route, watch: &Watch) -> Result<(), Stop> {
        self.follow(program, prior, 0, watch)
            .map_err(|stop| stop.failure.at(Moment::Prior))?;
        self.particles.log_prior_mass = self.particles.log_mass();
        Ok(())
    }

    /// `first` is the position in the history of the route's first action.
    pub fn follow(
        &mut self,
        program: Program,
        route: &Route,
        first: usize,
        watch: &Watch,
    ) -> Result<(), Stop> {
        self.particles.apply_presets(program);
        if self.particles.samples() == 1 && route.legs.len() > WATCH_EVERY {
            return Runner::along(route, first, program, self, &mut Vec::new()).run(watch);
        }
        let (mut rest, mut position) = (route.arguments, first);
        for legs in route.legs.chunks(WATCH_EVERY) {
            if watch.is_cancelled() {
                return Err(Failure::Interrupted.at(Moment::Action(position)));
            }
            for leg in legs {
                let arguments = rest.split_off(..leg.arguments as usize).unwrap_or_default();
                self.take(program, leg.id, arguments)
                    .map_err(|it| it.at(Moment::Action(position)))?;
                position += 1;
            }
            if legs.len() == WATCH_EVERY {
                watch.advance((WATCH_EVERY * self.particles.samples()) as u64);
            }
        }
        Ok(())
    }

    /// How much of a journey's length [`Self::follow`] leaves for its caller to report. Short
    /// routes report nothing themselves, so that threads do not fight over the counter.
    pub fn unreported(journey: &Journey) -> usize {
        let rest = |route: &Route| route.legs.len() % WATCH_EVERY;
        rest(&journey.history)
            + journey
                .endings
                .iter()
                .map(|it| rest(&it.route) + 1)
                .sum::<usize>()
    }

    /// Evaluates the questions, and leaves the belief as it was.
    pub fn read(&mut self, program: Program, readout: &CompiledReadout) -> Result<Tally, Stop> {
        self.particles.apply_presets(program);
        for stage in &readout.stages {
            let pass = Pass {
                stage,
                arguments: &[],
            };
            let result = match &mut self.mode {
                Mode::Even(points) => points.run(program, &mut self.particles, pass),
                _ => self.particles.run(pass),
            };
            result.map_err(|it| it.at(Moment::Query))?;
        }
        self.particles
            .tally(&readout.outputs)
            .map_err(|it| it.at(Moment::Query))
    }

    /// Adds the moments of the state that the questions read, after [`Self::read`].
    pub fn survey(&mut self, readout: &CompiledReadout, tally: &mut Tally) {
        let columns = readout.stages.iter().flat_map(|it| it.plan.columns.iter());
        tally
            .moments
            .extend(columns.map(|&it| self.particles.column_moments(it)));
    }

    /// The tally of a population that has died.
    pub fn remains(&self) -> Tally {
        self.particles.remains()
    }

    /// Copies its scalars, which are all of its state while nothing has varied.
    pub fn save_scalars(&mut self, program: Program, saved: &mut Vec<f64>) {
        self.particles.apply_presets(program);
        self.memory().scalars().clone_into(saved);
    }

    pub fn restore_scalars(&mut self, saved: &[f64]) {
        self.particles.restore_scalars(saved);
    }

    /// One move, once the presets are applied.
    #[inline]
    pub fn take(&mut self, program: Program, id: MoveId, arguments: &[f64]) -> Result<(), Failure> {
        let particles = &mut self.particles;
        let mut passes = program.moves[id.index()]
            .stages
            .iter()
            .map(|stage| Pass { stage, arguments });
        match &mut self.mode {
            Mode::Plain => passes.try_for_each(|pass| particles.advance(pass)),
            Mode::Even(points) => passes.try_for_each(|pass| points.run(program, particles, pass)),
            Mode::Robust(robust) => robust.take(program, particles, id, arguments),
        }
    }
}

impl Robust {
    fn take(
        &mut self,
        program: Program,
        particles: &mut Particles,
        id: MoveId,
        arguments: &[f64],
    ) -> Result<(), Failure> {
        let Move {
            stages, summary, ..
        } = &program.moves[id.index()];
        let Some(last) = stages.last() else {
            return Ok(());
        };
        self.journal.record(id, arguments, *summary);

        let passes = stages.iter().map(|stage| Pass { stage, arguments });
        if let Some(trace) = &mut self.trace {
            trace.extend(program, particles, &self.journal, passes)?;
        } else if self.filter(particles, passes)? != Health::Sound {
            self.retrace(program, particles)?;
        }
        self.tidy(particles, &last.plan.columns);
        Ok(())
    }

    /// Goes back to plain filtering once a trace has done its work or grown too long.
    fn tidy(&mut self, particles: &Particles, columns: &[u32]) {
        let has_lost_its_anchor = self.journal.let_go_of_the_start();
        let is_windowed = !self.journal.reaches_the_start();
        match self
            .trace
            .take_if(|trace| has_lost_its_anchor || (is_windowed && trace.is_spent()))
        {
            Some(_) => self.journal.restart_window(particles, columns),
            None => self.journal.checkpoint_if_due(particles, columns),
        }
    }

    /// Stops at the first trouble that rewinding can mend.
    fn filter<'p>(
        &self,
        particles: &mut Particles,
        passes: impl Iterator<Item = Pass<'p>>,
    ) -> Result<Health, Failure> {
        for pass in passes {
            match particles.advance(pass) {
                Err(Failure::NoSurvivor) => return Ok(Health::Collapsed),
                other => other?,
            }
            if pass.stage.plan.weight != Spread::Varying {
                continue;
            }
            let is_early = self.journal.reaches_the_start();
            if particles.is_wrecked() || (is_early && particles.has_collapsed()) {
                return Ok(Health::Collapsed);
            }
            if is_early && particles.is_worn(&pass.stage.plan.columns) {
                return Ok(Health::Worn);
            }
        }
        Ok(Health::Sound)
    }

    fn retrace(&mut self, program: Program, particles: &mut Particles) -> Result<(), Failure> {
        let anchor = self.journal.pin();
        anchor.restore(particles, program);
        let mut trace = Trace::new(anchor, particles);
        trace.extend(
            program,
            particles,
            &self.journal,
            self.journal.passes(program).into_iter(),
        )?;
        self.trace = Some(trace);
        Ok(())
    }
}
