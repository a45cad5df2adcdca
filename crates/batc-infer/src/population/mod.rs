//! One island: samples that are weighed and resampled together, apart from all others.

mod agenda;
mod bridge;
mod crowd;
mod forks;
mod guide;
mod health;
mod hindsight;
mod journal;
mod moves;
mod particles;
mod points;
mod proposal;
mod reading;
mod robust;
mod scouts;
mod snapshot;
mod steering;
mod strain;
mod trace;
mod usage;
mod watched;

use batc_jit::Memory;
use batc_passes::{LOG_EVIDENCE, LOG_WEIGHT, Preset};
use batc_theory::Arena;
use serde::{Deserialize, Serialize};

use crate::cycle::{Cycles, Runner};
use crate::engine::CompiledReadout;
use crate::error::{Failure, Moment, Stop};
use crate::route::{Journey, Leg, Route};
use crate::tally::Tally;
use crate::{CompiledStage, Engine, Move, MoveId, Watch};
pub use agenda::{Agenda, Agreement, Collapses};
pub use guide::{Course, Guide, NARROWEST};
use hindsight::Hindsight;
use journal::{Journal, Recall};
pub use particles::Particles;
pub use points::Points;
use robust::Robust;
use scouts::{FEWEST_TO_SCOUT_FOR, Scouts};
pub use steering::{Pin, Steering};
use watched::Watched;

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

impl<'p> Pass<'p> {
    /// Of a stage that takes no arguments.
    fn plain(stage: &'p CompiledStage) -> Self {
        Self {
            stage,
            arguments: &[],
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[repr(align(64))] // Neighbours run on different threads, and must share no cache line.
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
    #[serde(skip)]
    Steered(Steering),
    #[serde(skip)]
    Watched(Box<Watched>),
}

impl Population {
    /// A plain filter, which is all that a journey without weights needs.
    pub fn new(samples: usize, seed: u64, stream: u64) -> Self {
        Self {
            particles: Particles::new(samples, seed, stream),
            mode: Mode::Plain,
        }
    }

    /// It tempers and moves from here on, when it must.
    pub fn robust(self) -> Self {
        self.recalling(Recall {
            for_moves: usize::MAX,
            for_guides: 0,
        })
    }

    fn recalling(mut self, recall: Recall) -> Self {
        if self.particles.samples() >= FEWEST_TO_MOVE {
            self.mode = Mode::Robust(Box::new(Robust::new(Journal::new(&self.particles, recall))));
        }
        self
    }

    /// If it is robust, it looks out for lost modes on behalf of `samples` in all islands.
    pub fn send_scouts(&mut self, samples: u64, seed: u64) {
        if let Mode::Robust(robust) = &mut self.mode {
            robust.scouts = (samples >= FEWEST_TO_SCOUT_FOR).then(|| Scouts::new(seed));
        }
    }

    /// If it is robust, this says which readings get a remedy.
    pub fn set_agenda(&mut self, agenda: &Agenda) {
        if let Mode::Robust(robust) = &mut self.mode {
            robust.agenda.clone_from(agenda);
        }
    }

    /// Where it has collapsed so far, if its agenda was to note that.
    pub fn take_notes(&mut self) -> Option<Collapses> {
        let Mode::Robust(robust) = &mut self.mode else {
            return None;
        };
        robust.agenda.take_notes(self.particles.ledger.readings)
    }

    /// If it is robust, it rewinds only for a wreck once it has taken this many actions.
    pub fn be_patient_after(&mut self, actions: usize) {
        if let Mode::Robust(robust) = &mut self.mode {
            robust.until_patient = actions;
        }
    }

    pub fn steered(self, steering: Steering) -> Self {
        Self {
            mode: Mode::Steered(steering),
            ..self
        }
    }

    /// Many samples for a stream, with the state of this one, in which nothing has varied yet.
    pub fn spread(&self, samples: usize, seed: u64, stream: u64) -> Self {
        let mut island = self.widened(samples, seed, stream).recalling(Recall {
            for_moves: 1 << 15,
            for_guides: 1 << 11,
        });
        if let Mode::Robust(robust) = &mut island.mode {
            robust.hindsight = Some(Hindsight::new());
        }
        island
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
        if let Mode::Robust(_) = self.mode {
            self.mode = Mode::Plain;
        }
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

    /// Tells it whether questions will follow its next weighing. That changes only its speed.
    pub fn await_questions(&mut self, will_follow: bool) {
        self.particles.awaits_questions = will_follow;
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

    /// Each sample's log weight, where none has been resampled.
    pub fn log_weights(&self) -> Vec<f64> {
        let shared = self.memory().scalar(LOG_EVIDENCE);
        let own = self.memory().column(LOG_WEIGHT).iter();
        own.map(|it| shared + it).collect()
    }

    /// Runs the prior's steps. The evidence counts from their end.
    pub fn begin(&mut self, program: Program, prior: &Route, watch: &Watch) -> Result<(), Stop> {
        // The prior's own weights are no readings, so the scouts set out after them.
        let mut scouts = self.scouts().and_then(Option::take);
        self.follow(program, prior, 0, watch)
            .map_err(|stop| stop.failure.at(Moment::Prior))?;
        if let Some(scouts) = &mut scouts {
            prior
                .legs
                .iter()
                .for_each(|leg| scouts.skip(program, leg.id));
        }
        if let Some(place) = self.scouts() {
            *place = scouts;
        }
        self.particles.log_prior_mass = self.particles.log_mass();
        Ok(())
    }

    fn scouts(&mut self) -> Option<&mut Option<Scouts>> {
        match &mut self.mode {
            Mode::Robust(robust) => Some(&mut robust.scouts),
            _ => None,
        }
    }

    /// `first` is the position in the history of the route's first action.
    pub fn follow(
        &mut self,
        program: Program,
        route: &Route,
        first: usize,
        watch: &Watch,
    ) -> Result<(), Stop> {
        self.take_all(program, &route.legs, route.arguments, first, watch)
    }

    /// As [`Self::follow`], for the parts of a route.
    pub fn take_all(
        &mut self,
        program: Program,
        legs: &[Leg],
        arguments: &[f64],
        first: usize,
        watch: &Watch,
    ) -> Result<(), Stop> {
        self.particles.apply_presets(program);
        if self.particles.samples() == 1 && legs.len() > WATCH_EVERY {
            let runner = Runner {
                program,
                island: self,
                legs,
                arguments,
                position: first,
                reports: &mut Vec::new(),
            };
            return runner.run(watch);
        }
        let (mut rest, mut position) = (arguments, first);
        for legs in legs.chunks(WATCH_EVERY) {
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
    #[inline]
    pub fn read(&mut self, program: Program, readout: &CompiledReadout) -> Result<Tally, Stop> {
        let mut tally = Tally::default();
        self.read_into(program, readout, &mut tally)?;
        Ok(tally)
    }

    /// As [`Self::read`], into a default `tally`.
    #[inline]
    pub fn read_into(
        &mut self,
        program: Program,
        readout: &CompiledReadout,
        tally: &mut Tally,
    ) -> Result<(), Stop> {
        self.evaluate(program, readout)?;
        let tallied = self.particles.tally(readout, tally);
        tallied.map_err(|it| it.at(Moment::Query))?;
        match &mut self.mode {
            Mode::Steered(steering) if steering.resamples() => tally.count_as_one_sample(),
            Mode::Watched(watched) => tally.lag = watched.strain.lag,
            Mode::Robust(robust) => {
                tally.lag = robust.strain.lag;
                if let Some(scouts) = &mut robust.scouts {
                    tally.doubt = scouts.doubt(program, readout);
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// Leaves each sample's answers in the readout's cells.
    #[inline]
    pub fn evaluate(&mut self, program: Program, readout: &CompiledReadout) -> Result<(), Stop> {
        let particles = &mut self.particles;
        particles.apply_presets(program);
        let mut passes = readout.stages.iter().map(Pass::plain);
        let result = match &mut self.mode {
            Mode::Even(points) => passes.try_for_each(|pass| points.run(program, particles, pass)),
            Mode::Steered(steering) => passes
                .try_for_each(|pass| steering.run(program, particles, pass))
                .and_then(|()| particles.weigh_explorers(&[])),
            _ => passes.try_for_each(|pass| particles.run(pass)),
        };
        result.map_err(|it| it.at(Moment::Query))
    }

    /// Adds the moments of the state that the questions read, after [`Self::read`].
    pub fn survey(&mut self, readout: &CompiledReadout, tally: &mut Tally) {
        // Only resampling wears the state down.
        if matches!(self.mode, Mode::Even(_)) {
            return;
        }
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
            Mode::Steered(steering) => {
                passes.try_for_each(|pass| steering.advance(program, particles, pass))
            }
            Mode::Robust(robust) if robust.appointment.is_none() => {
                robust.take(program, particles, id, arguments)
            }
            Mode::Robust(_) => self.take_appointed(program, id, arguments),
            Mode::Watched(watched) => {
                passes.try_for_each(|pass| watched.advance(program, particles, pass))?;
                if let Some(last) = program.moves[id.index()].stages.last() {
                    self.resume(&last.plan.columns);
                }
                Ok(())
            }
        }
    }
}
