//! Scrambled Sobol points as an island's noise.

use std::cell::Cell;

use batc_jit::{Memory, SobolRun};
use batc_passes::{NoiseScale, Spread};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::particles::Particles;
use super::{Mode, Pass, Population, Program};
use crate::error::Failure;
use crate::route::Journey;
use crate::{Effort, Sampling};

/// Up to these efforts, the errors are far above what single precision does to a normal quantile.
const FINEST_TOLERANCE_FOR_SINGLES: f64 = 1e-5;
const MOST_SAMPLES_FOR_SINGLES: u64 = 1 << 21;

thread_local! {
    /// The memory of the last island on points. Making it anew would take as long as using it.
    static SPARE: Cell<Option<Box<Memory>>> = const { Cell::new(None) };
}

/// A run of the sequence under one replicate's scrambles, which make the replicates independent.
#[derive(Clone)]
pub struct Points {
    first: usize,
    dimension: usize,
    scrambles: SmallRng,
    scale: NoiseScale,
}

fn scale_for(effort: Effort) -> NoiseScale {
    match effort {
        Effort::Tolerance(it) if it < FINEST_TOLERANCE_FOR_SINGLES => NoiseScale::Uniform,
        Effort::Samples(count) if count > MOST_SAMPLES_FOR_SINGLES => NoiseScale::Uniform,
        _ => NoiseScale::Mixed,
    }
}

impl Points {
    /// From the point at `first` on.
    pub fn new(first: usize, sampling: &Sampling, replicate: usize) -> Self {
        let base: u64 = SmallRng::seed_from_u64(sampling.seed).random();
        Self {
            first,
            dimension: 0,
            scrambles: SmallRng::seed_from_u64(base ^ (replicate as u64).rotate_left(24)),
            scale: scale_for(sampling.effort),
        }
    }

    /// Makes the code that takes points along `journey`, so that no thread has to wait for it.
    pub fn compile_for(program: Program, journey: &Journey, effort: Effort) {
        let endings = journey.endings.iter();
        let routes = [&journey.prior, &journey.history].into_iter();
        let routes = routes.chain(endings.clone().map(|it| &it.route));
        let legs = routes.flat_map(|it| &it.legs);
        let stages = legs.flat_map(|it| &program.moves[it.id.index()].stages);
        for stage in stages.chain(endings.flat_map(|it| &it.readout.stages)) {
            if stage.noises > 0 {
                // The island that needs it reports a failure, with the action.
                stage.twin(program.arena, scale_for(effort)).ok();
            }
        }
    }

    pub(super) fn run(
        &mut self,
        program: Program,
        particles: &mut Particles,
        pass: Pass,
    ) -> Result<(), Failure> {
        if pass.stage.noises == 0 {
            return particles.run(pass);
        }
        let twin = pass.stage.twin(program.arena, self.scale)?;
        for column in twin.noise_columns.clone() {
            match twin.normal_columns.contains(&column) {
                true => particles.memory.set_normal_points(column, self.next_run()),
                false => particles.memory.set_uniform_points(column, self.next_run()),
            }
        }
        particles.run_code(&twin.code, pass)?;
        match pass.stage.plan.weight {
            Spread::Varying => particles.weigh(&[]),
            _ => Ok(()),
        }
    }

    fn next_run(&mut self) -> SobolRun {
        self.dimension += 1;
        SobolRun {
            dimension: self.dimension - 1,
            first: self.first,
            scramble: self.scrambles.random(),
            shift: self.scrambles.random(),
        }
    }
}

impl Population {
    /// An island whose noise is `points`. It has the scalars of `start`, where nothing has varied.
    pub fn on_points(samples: usize, points: Points, start: Option<&Self>) -> Self {
        let mut particles = match SPARE.take().filter(|it| it.samples() == samples) {
            Some(memory) => Particles::reusing(*memory),
            None => Particles::new(samples, 0, 0),
        };
        if let Some(start) = start {
            particles.start_from(&start.particles);
        }
        Self {
            particles,
            mode: Mode::Even(points),
        }
    }

    /// If it is on points, it leaves its memory to this thread's next such island.
    pub fn retire(self) {
        if matches!(self.mode, Mode::Even(_)) {
            SPARE.set(Some(Box::new(self.particles.memory)));
        }
    }
}
