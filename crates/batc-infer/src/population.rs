//! One island: samples that are weighed and resampled together, apart from all others.

use batc_jit::Memory;
use batc_passes::{
    FAULT_COLUMN, FAULT_SCALAR, LOG_EVIDENCE, LOG_WEIGHT, Output, Preset, Spread, Workspaces,
};
use batc_theory::Cell;

use crate::engine::CompiledReadout;
use crate::error::{Failure, Moment, Stop};
use crate::route::{Journey, Route};
use crate::tally::{Moments, Tally};
use crate::{CompiledStage, Engine, Move, Watch};

/// It resamples when the effective sample size falls below this share.
const RESAMPLE_BELOW: f64 = 0.5;
/// Actions between looks at the [`Watch`].
const WATCH_EVERY: usize = 256;

/// What a run reads of an [`Engine`], which threads can share.
#[derive(Clone, Copy)]
pub struct Program<'e> {
    pub moves: &'e [Move],
    pub presets: &'e [Preset],
    pub parameters: &'e [f64],
}

impl Engine {
    pub(crate) fn program(&self) -> Program<'_> {
        Program {
            moves: &self.moves,
            presets: self.planner.presets(),
            parameters: &self.parameters,
        }
    }
}

/// It is serialised as part of a saved [`Belief`](crate::Belief).
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub struct Population {
    pub memory: Memory,
    /// Each sample's ancestor, in rising order, while a smoother traces them. The samples may
    /// then be resampled, but never moved.
    pub ancestors: Option<Vec<u32>>,
    #[serde(skip)]
    workspaces: Workspaces,
    /// The log of the mean weight that resampling has taken out of the samples.
    log_removed: f64,
    /// The log of the samples' mean own weight.
    log_mean_weight: f64,
    /// The log of the samples' effective number.
    log_effective: f64,
    log_prior_mass: f64,
    /// The columns to resample before the next stage. Waiting spares the last reading.
    due: Option<Vec<u32>>,
    presets_applied: usize,
    is_weighed: bool,
    is_resampled: bool,
}

impl Population {
    pub fn new(samples: usize, seed: u64, stream: u64) -> Self {
        let mut memory = Memory::new(samples, seed, stream);
        memory.scalars_mut(FAULT_SCALAR as usize + 1);
        Self {
            memory,
            ancestors: None,
            workspaces: Workspaces::default(),
            log_removed: 0.0,
            log_mean_weight: 0.0,
            log_effective: (samples as f64).ln(),
            log_prior_mass: 0.0,
            due: None,
            presets_applied: 0,
            is_weighed: false,
            is_resampled: false,
        }
    }

    /// Many samples with the state of this one, in which nothing has varied yet.
    pub fn spread(&self, samples: usize, seed: u64, stream: u64) -> Self {
        let mut wide = Self::new(samples, seed, stream);
        let scalars = self.memory.scalars();
        wide.memory.scalars_mut(scalars.len())[..scalars.len()].copy_from_slice(scalars);
        Self {
            log_prior_mass: self.log_prior_mass,
            presets_applied: self.presets_applied,
            ..wide
        }
    }

    /// Runs the prior's steps. The evidence counts from their end.
    pub fn begin(&mut self, program: Program, prior: &Route, watch: &Watch) -> Result<(), Stop> {
        self.follow(program, prior, 0, watch)
            .map_err(|stop| stop.failure.at(Moment::Prior))?;
        self.log_prior_mass = self.log_mass();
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
        self.apply_presets(program);
        let (mut rest, mut position) = (route.arguments, first);
        for legs in route.legs.chunks(WATCH_EVERY) {
            if watch.is_cancelled() {
                return Err(Failure::Interrupted.at(Moment::Action(position)));
            }
            for leg in legs {
                let arguments = rest.split_off(..leg.arguments as usize).unwrap_or_default();
                for stage in &program.moves[leg.id.index()].stages {
                    self.resample_if_due();
                    self.run(stage, arguments)
                        .map_err(|it| it.at(Moment::Action(position)))?;
                }
                position += 1;
            }
            if legs.len() == WATCH_EVERY {
                watch.advance((WATCH_EVERY * self.memory.samples()) as u64);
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
        self.apply_presets(program);
        for stage in &readout.stages {
            self.run(stage, &[]).map_err(|it| it.at(Moment::Query))?;
        }
        let moments: Vec<Moments> = readout.outputs.iter().map(|&it| self.moments(it)).collect();
        if moments.iter().any(|it| !it.mean.is_finite()) {
            return Err(Failure::NotANumber.at(Moment::Query));
        }
        let log_samples = (self.memory.samples() as f64).ln();
        Ok(Tally {
            samples: self.memory.samples() as u64,
            log_mass: self.log_mass() + log_samples,
            log_prior_mass: self.log_prior_mass + log_samples,
            inverse_effective: (-self.log_effective).exp(),
            is_resampled: self.is_resampled,
            moments,
        })
    }

    /// The tally of a population that has died.
    pub fn remains(&self) -> Tally {
        let samples = self.memory.samples();
        Tally {
            samples: samples as u64,
            log_prior_mass: self.log_prior_mass + (samples as f64).ln(),
            ..Tally::default()
        }
    }

    /// The log of the mean weight.
    pub fn log_mass(&self) -> f64 {
        self.memory.scalar(LOG_EVIDENCE) + self.log_removed + self.log_mean_weight
    }

    fn apply_presets(&mut self, program: Program) {
        for &preset in &program.presets[self.presets_applied..] {
            match preset {
                Preset::Constant { scalar, value } => self.memory.set_scalar(scalar, value),
                Preset::Parameter { scalar, index } => {
                    self.memory.set_scalar(scalar, program.parameters[index])
                }
            }
        }
        self.presets_applied = program.presets.len();
    }

    #[inline]
    fn run(&mut self, stage: &CompiledStage, arguments: &[f64]) -> Result<(), Failure> {
        for matrix in &stage.plan.matrices {
            matrix.run(
                self.memory.scalars_mut(matrix.scalar_count()),
                &mut self.workspaces,
            );
        }
        stage.code.run(arguments, &mut self.memory);
        let fault = match stage.plan.fault {
            Spread::Absent => 0.0,
            Spread::Uniform => self.memory.scalar(FAULT_SCALAR),
            Spread::Varying => self.memory.column_max(FAULT_COLUMN),
        };
        if fault != 0.0 {
            return Err(Failure::Fault(fault));
        }
        match self.memory.scalar(LOG_EVIDENCE) {
            f64::NEG_INFINITY => Err(Failure::Impossible),
            shared if !shared.is_finite() => Err(Failure::NotANumber),
            _ if stage.plan.weight == Spread::Varying => self.weigh(&stage.plan.columns),
            _ => Ok(()),
        }
    }

    fn weigh(&mut self, columns: &[u32]) -> Result<(), Failure> {
        let sums = self.memory.weigh(LOG_WEIGHT);
        if sums.sum == 0.0 {
            return Err(Failure::NoSurvivor);
        }
        if !(sums.sum + sums.top).is_finite() {
            return Err(Failure::NotANumber);
        }
        let (samples, effective) = (
            self.memory.samples() as f64,
            sums.sum * sums.sum / sums.sum_squares,
        );
        self.is_weighed = true;
        self.log_mean_weight = sums.top + (sums.sum / samples).ln();
        self.log_effective = effective.ln();
        self.due = (effective < RESAMPLE_BELOW * samples).then(|| columns.to_vec());
        Ok(())
    }

    #[inline]
    fn resample_if_due(&mut self) {
        if let Some(columns) = self.due.take() {
            self.memory.resample(LOG_WEIGHT, &columns);
            if let Some(ancestors) = &mut self.ancestors {
                let parents = self.memory.parents().iter();
                *ancestors = parents.map(|&it| ancestors[it as usize]).collect();
            }
            self.log_removed += std::mem::take(&mut self.log_mean_weight);
            self.log_effective = (self.memory.samples() as f64).ln();
            self.is_resampled = true;
        }
    }

    fn moments(&mut self, output: Output) -> Moments {
        let mut moments = self.moments_of(output.mean);
        if let Some(variance) = output.variance {
            moments.variance += self.moments_of(variance).mean;
        }
        moments
    }

    fn moments_of(&mut self, cell: Cell) -> Moments {
        match cell {
            Cell::Scalar(scalar) => Moments {
                mean: self.memory.scalar(scalar),
                ..Moments::default()
            },
            Cell::Column(column) => {
                let sums = self
                    .memory
                    .moments(self.is_weighed.then_some(LOG_WEIGHT), column);
                Moments {
                    mean: sums.mean,
                    variance: sums.variance,
                    squared_error: sums.squared_weight_variance / (sums.weight * sums.weight),
                }
            }
        }
    }
}
