//! Scrambled Sobol points as an island's noise.

use std::ops::Range;
use std::sync::Arc;

use batc_passes::{NoiseScale, Spread};
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use super::particles::Particles;
use super::{Pass, Program};
use crate::error::Failure;

/// The library makes four dimensions at a time, to this many bits.
const GROUP: usize = 4;
const BITS: u32 = 23;
/// A double between 1 and 2 has this many bits after the point.
const FRACTION_BITS: u32 = 52;

/// The first points of one scrambled sequence, by dimension.
#[derive(Clone, Default)]
pub struct Sobol {
    digits: Vec<Vec<u32>>,
}

impl Sobol {
    pub const LONGEST: usize = 1 << 16;

    /// Makes sure of the first `length` points.
    pub fn extend_to(&mut self, length: usize, dimensions: usize, seed: u64) {
        self.digits
            .resize(dimensions.next_multiple_of(GROUP), Vec::new());
        let scramble = SmallRng::seed_from_u64(seed).random();
        for (group, digits) in self.digits.chunks_mut(GROUP).enumerate() {
            for index in digits[0].len()..length.min(Self::LONGEST) {
                let point = sobol_burley::sample_4d(index as u32, group as u32, scramble);
                for (digits, coordinate) in digits.iter_mut().zip(point) {
                    digits.push((coordinate * (1 << BITS) as f32) as u32);
                }
            }
        }
    }
}

/// A run of the sequence under one replicate's random digital shifts, which make each point
/// uniform to a double's precision and the replicates independent.
#[derive(Clone)]
pub struct Points {
    sobol: Arc<Sobol>,
    indices: Range<usize>,
    dimension: usize,
    shifts: SmallRng,
}

impl Points {
    pub fn new(sobol: &Arc<Sobol>, indices: Range<usize>, seed: u64, replicate: usize) -> Self {
        let base: u64 = SmallRng::seed_from_u64(seed).random();
        let shifts = SmallRng::seed_from_u64(base ^ (replicate as u64).rotate_left(24));
        Self {
            sobol: Arc::clone(sobol),
            indices,
            dimension: 0,
            shifts,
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
        let twin = pass.stage.twin(program.arena, NoiseScale::Uniform)?;
        for column in twin.noise_columns.clone() {
            self.fill(particles.memory.column_mut(column));
        }
        particles.run_code(&twin.code, pass)?;
        match pass.stage.plan.weight {
            Spread::Varying => particles.weigh(&[]),
            _ => Ok(()),
        }
    }

    fn fill(&mut self, column: &mut [f64]) {
        // The last bit keeps every point off 0.
        let shift = self.shifts.random::<u64>() >> (64 - FRACTION_BITS) | 1 | 1f64.to_bits();
        for (value, &digits) in column
            .iter_mut()
            .zip(&self.sobol.digits[self.dimension][self.indices.clone()])
        {
            *value = f64::from_bits(shift ^ u64::from(digits) << (FRACTION_BITS - BITS)) - 1.0;
        }
        self.dimension += 1;
    }
}
