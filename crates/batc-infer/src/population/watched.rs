//! An island that never rewinds, and is watched for signs of a lag. It may have a guide.

use std::sync::Arc;

use super::guide::{Defence, Escort, Guide};
use super::journal::Journal;
use super::particles::Particles;
use super::robust::Robust;
use super::strain::{Setting, Strain};
use super::{Mode, Pass, Population, Program};
use crate::MoveId;
use crate::error::Failure;

#[derive(Clone, Default)]
pub struct Watched {
    escort: Option<Escort>,
    pub strain: Strain,
}

/// A guide that is to take over from a robust island.
#[derive(Clone)]
pub struct Appointment {
    guide: Arc<Guide>,
    /// The moves until then.
    wait: usize,
}

impl Watched {
    pub fn plain(particles: &Particles) -> Self {
        let mut watched = Self::default();
        watched.strain.begin_again(particles);
        watched
    }

    /// `particles` are at the start of the guide's course.
    pub fn guided(
        guide: &Arc<Guide>,
        particles: &mut Particles,
        mut strain: Strain,
    ) -> Result<Self, Failure> {
        strain.begin_again(particles);
        let escort = Some(Escort::new(guide, particles, Defence::On)?);
        Ok(Self { escort, strain })
    }

    pub fn advance(
        &mut self,
        program: Program,
        particles: &mut Particles,
        pass: Pass,
    ) -> Result<(), Failure> {
        match &mut self.escort {
            Some(escort) => escort.advance(program, particles, pass)?,
            None => particles.advance(pass)?,
        }
        (self.strain).watch(particles, &pass.stage.plan.columns, pass.stage.noises > 0);
        self.strain.own_up(|| Setting::Noise);
        Ok(())
    }
}

impl Population {
    /// From here on its samples are resampled, but never moved.
    pub fn be_watched(&mut self) {
        self.mode = Mode::Watched(Box::new(Watched::plain(&self.particles)));
    }

    /// As [`Self::be_watched`], at the start of the guide's course.
    pub fn be_guided(&mut self, guide: &Arc<Guide>) -> Result<(), Failure> {
        let watched = Watched::guided(guide, &mut self.particles, Strain::default())?;
        self.mode = Mode::Watched(Box::new(watched));
        Ok(())
    }

    /// If it is robust, it follows `guide` once it has made this many moves, and is then robust again.
    pub fn be_guided_after(&mut self, wait: usize, guide: &Arc<Guide>) {
        if let Mode::Robust(robust) = &mut self.mode {
            let guide = Arc::clone(guide);
            robust.appointment = Some(Appointment { guide, wait });
        }
    }

    /// Under a guide, brings the weights up to date with all that it foresees.
    pub fn look_ahead(&mut self) -> Result<(), Failure> {
        match &mut self.mode {
            Mode::Watched(watched) => watched
                .escort
                .iter_mut()
                .try_for_each(|it| it.catch_up(&mut self.particles)),
            _ => Ok(()),
        }
    }

    /// One move of a robust island that has an appointment.
    pub(super) fn take_appointed(
        &mut self,
        program: Program,
        id: MoveId,
        arguments: &[f64],
    ) -> Result<(), Failure> {
        let Mode::Robust(robust) = &mut self.mode else {
            return self.take(program, id, arguments);
        };
        let Some(Appointment { guide, .. }) = robust.appointment.take_if(|it| it.wait == 0) else {
            robust.appointment.iter_mut().for_each(|it| it.wait -= 1);
            return robust.take(program, &mut self.particles, id, arguments);
        };
        let watched = Watched::guided(&guide, &mut self.particles, robust.strain.clone())?;
        self.mode = Mode::Watched(Box::new(watched));
        self.take(program, id, arguments)
    }

    /// Makes it robust if its guide's course ended in these `columns`, unless its ancestors are traced.
    pub(super) fn resume(&mut self, columns: &[u32]) {
        if let Mode::Watched(watched) = &self.mode
            && watched.escort.as_ref().is_some_and(Escort::has_arrived)
            && self.particles.ancestors.is_none()
        {
            let mut robust = Robust::new(Journal::from_here(
                &self.particles,
                columns,
                watched.strain.lag,
            ));
            robust.strain = watched.strain.clone();
            self.mode = Mode::Robust(Box::new(robust));
        }
    }
}
