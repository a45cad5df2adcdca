//! Weighted samples in memory: running a stage on them, weighing them and resampling them.

use batc_jit::{Code, Memory, WeightSums};
use batc_passes::{
    FAULT_COLUMN, FAULT_SCALAR, LOG_EVIDENCE, LOG_WEIGHT, Preset, Spread, Workspaces,
};
use rand::SeedableRng;
use rand::rngs::SmallRng;
use serde::{Deserialize, Serialize};

use super::{Pass, Program};
use crate::error::Failure;
use crate::tally::LogOfCount;

/// They are resampled when their effective number falls below this share.
pub const RESAMPLE_BELOW: f64 = 0.5;

#[derive(Clone, Serialize, Deserialize)]
pub struct Particles {
    pub memory: Memory,
    pub ledger: Ledger,
    #[serde(skip)]
    workspaces: Workspaces,
    #[serde(skip)]
    last_due: Vec<u32>,
    /// Whether enough other islands run beside it for their spread to give the error bar.
    pub has_company: bool,
    /// Whether questions follow the next weighing, which then may as well be a full one.
    #[serde(skip)]
    pub awaits_questions: bool,
    #[serde(skip)]
    pub(super) log_samples: LogOfCount,
    pub log_prior_mass: f64,
    pub ancestors: Option<Vec<u32>>,
    /// The cost of tempering and moves for each sample, in the units of a summary's cost.
    pub extra_cost: f64,
}

/// What is known about the weights beyond their column.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Ledger {
    /// The log of the mean weight that resampling has taken out of the samples.
    log_removed: f64,
    /// The samples' mean own weight, unless it is 1.
    mean_weight: Option<MeanWeight>,
    pub effective: f64,
    pub resamplings: u32,
    /// How many stages have weighed.
    pub readings: u32,
    pub is_weighed: bool,
    /// Whether noise has been drawn since the last resampling.
    pub is_refreshed: bool,
    /// The columns to resample before the next stage. Waiting spares the last reading.
    pub due: Option<Vec<u32>>,
    pub presets_applied: usize,
}

/// `exp(shift) * rest`. Most readings never need its logarithm, nor more than its first digit.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct MeanWeight {
    shift: f64,
    rest: f64,
    precision: Precision,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Precision {
    Full,
    Rough,
}

impl MeanWeight {
    fn ln(self) -> f64 {
        self.shift + self.rest.ln()
    }
}

impl Particles {
    pub fn new(samples: usize, seed: u64, stream: u64) -> Self {
        Self::in_memory(Memory::new(samples, seed, stream))
    }

    /// Fresh samples in the memory of some that met no fault. A kernel writes each column of the
    /// state before any reads it.
    pub fn reusing(mut memory: Memory) -> Self {
        memory.scalars_mut(memory.scalars().len()).fill(0.0);
        if memory.column_count() > LOG_WEIGHT {
            memory.column_mut(LOG_WEIGHT).fill(0.0);
        }
        Self::in_memory(memory)
    }

    fn in_memory(memory: Memory) -> Self {
        let ledger = Ledger {
            effective: memory.samples() as f64,
            ..Ledger::default()
        };
        Self {
            memory,
            ledger,
            has_company: false,
            awaits_questions: false,
            log_samples: LogOfCount::default(),
            log_prior_mass: 0.0,
            ancestors: None,
            workspaces: Workspaces::default(),
            last_due: Vec::new(),
            extra_cost: 0.0,
        }
    }

    /// Many samples with these scalars.
    pub fn spread(&self, samples: usize, seed: u64, stream: u64) -> Self {
        let mut wide = Self::new(samples, seed, stream);
        wide.start_from(self);
        wide
    }

    /// Takes over the scalars of `origin`, in which nothing has varied.
    pub fn start_from(&mut self, origin: &Self) {
        let scalars = origin.memory.scalars();
        self.memory
            .scalars_mut(scalars.len())
            .copy_from_slice(scalars);
        self.ledger.presets_applied = origin.ledger.presets_applied;
        self.log_prior_mass = origin.log_prior_mass;
    }

    /// This many of its samples, evenly picked or copied, with noise of their own to come.
    pub fn picked(&mut self, samples: usize, columns: &[u32]) -> Self {
        let seed = self.memory.uniform().to_bits();
        let mut picked = self.spread(samples, seed, 0);
        // In fixed point, since a division for each would cost more than the copying.
        let stride = ((self.samples() as u64) << 32) / samples as u64;
        for &column in columns.iter().chain(&[LOG_WEIGHT]) {
            let values = self.memory.column(column);
            for (index, copy) in (0..).zip(picked.memory.column_mut(column)) {
                *copy = values[((index * stride) >> 32) as usize];
            }
        }
        picked.ledger.clone_from(&self.ledger);
        picked
    }

    /// The same samples, with noise to come that differs for each `branch`.
    pub fn fork(&self, branch: u64) -> Self {
        let mut fork = self.clone();
        let seed = fork.memory.uniform().to_bits();
        fork.memory.reseed(seed, branch);
        fork
    }

    /// Scalars that have come into use since `saved` go back to 0.
    pub fn restore_scalars(&mut self, saved: &[f64]) {
        let count = self.memory.scalars().len();
        let (old, new) = self.memory.scalars_mut(count).split_at_mut(saved.len());
        old.copy_from_slice(saved);
        new.fill(0.0);
        self.workspaces = Workspaces::default();
    }

    pub fn samples(&self) -> usize {
        self.memory.samples()
    }

    /// Random numbers for scalar code, seeded from the samples' own stream.
    pub fn generator(&mut self) -> SmallRng {
        SmallRng::seed_from_u64(self.memory.uniform().to_bits())
    }

    pub fn log_mass(&self) -> f64 {
        self.memory.scalar(LOG_EVIDENCE) + self.ledger.log_removed + self.log_mean_weight()
    }

    /// As [`Self::log_mass`], without the part that all samples share, and within 0.03.
    pub fn rough_own_log_mass(&self) -> f64 {
        self.ledger.log_removed + self.ledger.mean_weight.map_or(0.0, MeanWeight::ln)
    }

    fn log_mean_weight(&self) -> f64 {
        match self.ledger.mean_weight {
            None => 0.0,
            Some(mean) if mean.precision == Precision::Rough => {
                let sums = self.memory.weight_sums(LOG_WEIGHT);
                sums.top + (sums.sum / self.samples() as f64).ln()
            }
            Some(mean) => mean.ln(),
        }
    }

    pub fn apply_presets(&mut self, program: Program) {
        apply_presets(&mut self.memory, program, self.ledger.presets_applied);
        self.ledger.presets_applied = program.presets.len();
    }

    /// One stage of a plain filter.
    #[inline]
    pub fn advance(&mut self, pass: Pass) -> Result<(), Failure> {
        if self.ledger.due.is_some() {
            self.resample(&[]);
        }
        self.run_code(&pass.stage.code, pass)?;
        match pass.stage.plan.weight {
            Spread::Varying if !self.is_plainly_sound() => self.weigh(&pass.stage.plan.columns),
            _ => Ok(()),
        }
    }

    /// Takes stock roughly, if that shows that no resampling is due.
    #[inline]
    fn is_plainly_sound(&mut self) -> bool {
        // The rough sums decide either way, so that asking does not change the samples.
        let sums = match self.awaits_questions {
            true => self.memory.weigh_both_ways(LOG_WEIGHT),
            false => self.memory.weigh_roughly(LOG_WEIGHT),
        };
        let is_sound = effective(sums) >= RESAMPLE_BELOW * self.samples() as f64;
        if is_sound {
            self.record(sums, Precision::Rough);
        }
        is_sound
    }

    #[inline]
    fn record(&mut self, sums: WeightSums, precision: Precision) {
        self.ledger.is_weighed = true;
        self.ledger.effective = effective(sums);
        self.ledger.mean_weight = Some(MeanWeight {
            shift: sums.top,
            rest: sums.sum / self.samples() as f64,
            precision,
        });
    }

    #[inline]
    pub fn run(&mut self, pass: Pass) -> Result<(), Failure> {
        self.run_code(&pass.stage.code, pass)?;
        match pass.stage.plan.weight {
            Spread::Varying => self.weigh(&pass.stage.plan.columns),
            _ => Ok(()),
        }
    }

    /// Runs the stage's code or its twin, and checks nothing.
    #[inline]
    pub fn execute(&mut self, code: &Code, pass: Pass) {
        self.run_matrices(pass);
        code.run(pass.arguments, &mut self.memory);
    }

    /// As [`Self::execute`], for samples that may go where the belief never does. A fault there
    /// only rules its sample out.
    pub fn explore(&mut self, code: &Code, pass: Pass) {
        self.execute(code, pass);
        let memory = &mut self.memory;
        if pass.stage.plan.fault != Spread::Varying || memory.column_max(FAULT_COLUMN) == 0.0 {
            return;
        }
        let faults = memory.column(FAULT_COLUMN).to_vec();
        for (log_weight, fault) in memory.column_mut(LOG_WEIGHT).iter_mut().zip(faults) {
            if fault != 0.0 {
                *log_weight = f64::NEG_INFINITY;
            }
        }
    }

    #[inline]
    pub fn run_matrices(&mut self, pass: Pass) {
        for matrix in &pass.stage.plan.matrices {
            matrix.run(
                self.memory.scalars_mut(matrix.scalar_count()),
                &mut self.workspaces,
            );
        }
    }

    /// Runs the stage's code or its twin, and checks all but the samples' own weights.
    #[inline]
    pub fn run_code(&mut self, code: &Code, pass: Pass) -> Result<(), Failure> {
        self.execute(code, pass);
        self.ledger.is_refreshed |= pass.stage.noises > 0;
        let weighs = pass.stage.plan.weight == Spread::Varying;
        self.ledger.readings = self.ledger.readings.wrapping_add(weighs.into());
        let fault = match pass.stage.plan.fault {
            Spread::Absent => 0.0,
            Spread::Uniform => self.memory.scalar(FAULT_SCALAR),
            Spread::Varying => self.memory.column_max(FAULT_COLUMN),
        };
        match self.memory.scalar(LOG_EVIDENCE) {
            _ if fault != 0.0 => Err(Failure::Fault(fault)),
            f64::NEG_INFINITY => Err(Failure::Impossible),
            shared if !shared.is_finite() => Err(Failure::NotANumber),
            _ => Ok(()),
        }
    }

    /// Takes stock after the weights have changed. `columns` hold the state.
    pub fn weigh(&mut self, columns: &[u32]) -> Result<(), Failure> {
        let sums = self.memory.weigh(LOG_WEIGHT);
        if sums.sum == 0.0 {
            return Err(Failure::NoSurvivor);
        }
        if !(sums.sum + sums.top).is_finite() {
            return Err(Failure::NotANumber);
        }
        self.record(sums, Precision::Full);
        let is_due = self.ledger.effective < RESAMPLE_BELOW * self.samples() as f64;
        self.ledger.due = is_due.then(|| self.list_of(columns));
        Ok(())
    }

    /// As [`Self::weigh`], after [`Self::explore`]. Arithmetic that overflows gives a sample no weight.
    pub fn weigh_explorers(&mut self, columns: &[u32]) -> Result<(), Failure> {
        match self.weigh(columns) {
            Err(Failure::NotANumber) => {
                let logs = self.memory.column_mut(LOG_WEIGHT).iter_mut();
                logs.filter(|it| !it.is_finite())
                    .for_each(|it| *it = f64::NEG_INFINITY);
                self.weigh(columns)
            }
            other => other,
        }
    }

    /// Resamples the columns that are due, or else `columns`.
    pub fn resample(&mut self, columns: &[u32]) {
        let sums = self.memory.weigh(LOG_WEIGHT);
        self.record(sums, Precision::Full);
        self.ledger.log_removed += self.log_mean_weight();
        let ledger = &mut self.ledger;
        let due = ledger.due.take();
        self.memory
            .resample(LOG_WEIGHT, due.as_deref().unwrap_or(columns));
        if let Some(due) = due {
            self.last_due = due;
        }
        if let Some(ancestors) = &mut self.ancestors {
            let parents = self.memory.parents().iter();
            *ancestors = parents.map(|&it| ancestors[it as usize]).collect();
        }

        ledger.mean_weight = None;
        ledger.effective = self.memory.samples() as f64;
        ledger.is_refreshed = false;
        ledger.resamplings = ledger.resamplings.saturating_add(1);
    }

    /// The list is nearly always the last one again. A new one might lie beside what other threads read.
    fn list_of(&mut self, columns: &[u32]) -> Vec<u32> {
        let last = std::mem::take(&mut self.last_due);
        if last == columns {
            last
        } else {
            columns.to_vec()
        }
    }
}

/// How many equal weights these are worth.
fn effective(sums: WeightSums) -> f64 {
    sums.sum * sums.sum / sums.sum_squares
}

/// Sets the presets from the one at `first` on.
pub fn apply_presets(memory: &mut Memory, program: Program, first: usize) {
    for &preset in &program.presets[first..] {
        match preset {
            Preset::Constant { scalar, value } => memory.set_scalar(scalar, value),
            Preset::Parameter { scalar, index } => {
                memory.set_scalar(scalar, program.parameters[index])
            }
        }
    }
}
