//! An island under a guide, watched for signs that the guide falls short.

use super::guide::Escort;
use super::particles::Particles;
use super::strain::{Setting, Strain};
use super::{Pass, Program};
use crate::error::Failure;

#[derive(Clone)]
pub struct Guided {
    pub escort: Escort,
    pub strain: Strain,
}

impl Guided {
    pub fn advance(
        &mut self,
        program: Program,
        particles: &mut Particles,
        pass: Pass,
    ) -> Result<(), Failure> {
        self.escort.advance(program, particles, pass)?;
        self.strain
            .watch(particles, &pass.stage.plan.columns, pass.stage.noises > 0);
        self.strain.own_up(|| Setting::Noise);
        Ok(())
    }
}
