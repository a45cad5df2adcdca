//! The stages that a guide is for, and what fitting one costs.

use std::sync::Arc;

use batc_passes::NoiseScale;

use super::escort;
use super::sketch::terms;
use crate::population::{Pass, Program};

/// A survey has this many samples for each number that it fits, and no fewer in all.
const SAMPLES_FOR_A_TERM: usize = 8;
pub const FEWEST_SAMPLES: usize = 256;
const MOST_UNKNOWNS: usize = 100;

pub struct Course<'p> {
    pub program: Program<'p>,
    pub passes: Vec<Pass<'p>>,
    /// The columns that hold the state before them.
    pub columns: Arc<[u32]>,
}

/// The most numbers that a sketch of this stage fits at once.
fn unknowns(program: Program, pass: Pass) -> usize {
    let twin = pass.stage.twin(program.arena, NoiseScale::Normal);
    let weighed = twin.map_or(0, |it| it.weighed_columns.len());
    terms(weighed).max(pass.stage.plan.columns.len() + pass.stage.noises)
}

impl Course<'_> {
    /// How many samples a survey of it takes.
    pub fn samples(&self) -> usize {
        let unknowns = self.passes.iter().map(|&it| unknowns(self.program, it));
        FEWEST_SAMPLES.max(SAMPLES_FOR_A_TERM * unknowns.max().unwrap_or(0))
    }

    /// Roughly the nanoseconds that a stage adds to the fitting of one guide.
    pub fn cost_of(program: Program, pass: Pass) -> f64 {
        const USUAL_ROUNDS: f64 = 3.0;
        let unknowns = unknowns(program, pass);
        if unknowns > MOST_UNKNOWNS {
            return f64::INFINITY;
        }
        let samples = FEWEST_SAMPLES.max(SAMPLES_FOR_A_TERM * unknowns) as f64;
        let twin = pass.stage.twin(program.arena, NoiseScale::Normal);
        let running = 2.0 * twin.map_or(0.0, |it| it.cost);
        USUAL_ROUNDS * samples * (25.0 + running + 0.5 * (unknowns * (unknowns + 8)) as f64)
    }

    pub fn cost(&self) -> f64 {
        self.passes
            .iter()
            .map(|&it| Self::cost_of(self.program, it))
            .sum()
    }

    /// For each sample.
    pub fn cost_of_following(&self) -> f64 {
        self.passes
            .iter()
            .map(|&it| escort::cost_of_advice(it) + 1.0)
            .sum()
    }

    /// The columns that hold the state before each stage.
    pub fn states(&self) -> impl Iterator<Item = &Arc<[u32]>> {
        let later = self.passes.iter().map(|it| &it.stage.plan.columns);
        std::iter::once(&self.columns).chain(later)
    }
}
