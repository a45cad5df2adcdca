//! A filter that mends itself.
//!
//! An island runs as a plain particle filter, and keeps a [`Journal`] of where it has been. When
//! a reading would collapse it, or resampling has worn its samples down to a few families, it
//! rewinds and goes over that ground again with a [`Trace`] of its noise, which lets it temper the
//! reading and move its samples.

use batc_passes::Spread;
use serde::{Deserialize, Serialize};

use super::journal::{Journal, Reach};
use super::particles::Particles;
use super::scouts::Scouts;
use super::strain::Strain;
use super::trace::Trace;
use super::{Pass, Program, crowd};
use crate::error::Failure;
use crate::{Move, MoveId};

#[derive(Clone, Serialize, Deserialize)]
#[repr(align(64))] // As a `Population` is.
pub struct Robust {
    journal: Journal,
    trace: Option<Trace>,
    pub scouts: Option<Scouts>,
    pub strain: Strain,
    /// The actions until it may chase a belief that outruns it.
    pub until_chasing: usize,
    /// The actions until it leaves a mild collapse for later noise to mend.
    pub until_patient: usize,
}

impl Robust {
    pub fn new(particles: &Particles, recall: usize) -> Self {
        Self {
            journal: Journal::new(particles, recall),
            trace: None,
            scouts: None,
            strain: Strain::default(),
            until_chasing: usize::MAX,
            until_patient: usize::MAX,
        }
    }

    pub fn take(
        &mut self,
        program: Program,
        particles: &mut Particles,
        id: MoveId,
        arguments: &[f64],
    ) -> Result<(), Failure> {
        let Move {
            stages, summary, ..
        } = &program.moves[id.index()];
        self.until_chasing = self.until_chasing.saturating_sub(1);
        self.until_patient = self.until_patient.saturating_sub(1);
        let Some(last) = stages.last() else {
            return Ok(());
        };
        self.journal.record(id, arguments, *summary);
        if let Some(scouts) = &mut self.scouts {
            scouts.go_ahead(program, particles, id, arguments);
        }

        let passes = stages.iter().map(|stage| Pass { stage, arguments });
        let resamplings = particles.ledger.resamplings;
        if let Some(trace) = &mut self.trace {
            trace.extend(program, particles, &self.journal, passes)?;
        } else if self.meets_trouble(particles, passes)? {
            let may_chase = self.until_chasing == 0 && !self.journal.reaches_the_start();
            if may_chase {
                self.retrace(program, particles, Reach::Far)?;
            } else if !self.crosses_in_a_crowd(program, particles) {
                self.retrace(program, particles, Reach::Near)?;
            }
        }
        if summary.noises > 0 {
            self.strain.after_noise();
        }
        if let Some(trace) = &mut self.trace {
            self.strain.lag += std::mem::take(&mut trace.bias);
        }
        if particles.ledger.resamplings > resamplings {
            self.keep_up(program, particles, &last.plan.columns)?;
        }
        if let Some(scouts) = self.scouts.as_mut().filter(|_| summary.weighs) {
            scouts.compare(particles);
        }
        self.tidy(particles, &last.plan.columns);
        Ok(())
    }

    /// Where the belief has outrun the samples, it gives chase or owns up to the lag.
    fn keep_up(
        &mut self,
        program: Program,
        particles: &mut Particles,
        columns: &[u32],
    ) -> Result<(), Failure> {
        self.strain.after_resampling(particles, columns);
        match &mut self.trace {
            Some(trace) if trace.is_chasing => {
                self.strain.lag += trace.lag_at_the_anchor();
                self.strain.begin_again();
            }
            // Where all noise came before the readings, the usual moves keep up.
            Some(trace) if trace.earliest.is_none() && self.journal.reaches_the_start() => {}
            _ if self.until_chasing == 0 && self.strain.is_pulled() => {
                self.retrace(program, particles, Reach::Far)?;
                self.strain.begin_again();
                self.strain.lag += self.trace.as_mut().map_or(0.0, Trace::lag_at_the_anchor);
            }
            // A wide prior that narrows makes kin too, and leaves no lag.
            _ if self.journal.has_just_begun() => self.strain.begin_again(),
            _ => self.strain.own_up(),
        }
        Ok(())
    }

    /// Goes back to plain filtering once a trace has done its work or grown too long.
    fn tidy(&mut self, particles: &Particles, columns: &[u32]) {
        let has_lost_its_anchor = self.journal.let_go_of_the_start();
        let is_windowed = !self.journal.reaches_the_start();
        if let Some(trace) = self
            .trace
            .as_mut()
            .filter(|it| !is_windowed && it.is_spent())
        {
            trace.is_chasing = false;
        }
        let is_brief = is_windowed || self.until_patient == 0;
        match self
            .trace
            .take_if(|trace| has_lost_its_anchor || (is_brief && trace.is_spent()))
        {
            Some(_) => self.journal.restart_window(particles, columns),
            None => self.journal.checkpoint_if_due(particles, columns),
        }
    }

    /// Filters plainly, and stops at the first trouble that rewinding can mend.
    fn meets_trouble<'p>(
        &self,
        particles: &mut Particles,
        passes: impl Iterator<Item = Pass<'p>>,
    ) -> Result<bool, Failure> {
        for pass in passes {
            match particles.advance(pass) {
                Err(Failure::NoSurvivor) => return Ok(true),
                other => other?,
            }
            if pass.stage.plan.weight != Spread::Varying {
                continue;
            }
            let is_early = self.journal.reaches_the_start() && self.until_patient > 0;
            let is_ailing =
                || particles.has_collapsed() || particles.is_worn(&pass.stage.plan.columns);
            if particles.is_wrecked() || (is_early && is_ailing()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tries the cheaper remedy, where later noise will refresh the samples anyway.
    fn crosses_in_a_crowd(&mut self, program: Program, particles: &mut Particles) -> bool {
        if self.until_patient > 0 {
            return false;
        }
        let (anchor, resamplings) = (self.journal.pin(Reach::Near), particles.ledger.resamplings);
        let is_across = crowd::cross(program, particles, &anchor, &self.journal.passes(program));
        if is_across {
            particles.ledger.resamplings = resamplings.saturating_add(1);
            self.journal.unpin();
        }
        is_across
    }

    fn retrace(
        &mut self,
        program: Program,
        particles: &mut Particles,
        reach: Reach,
    ) -> Result<(), Failure> {
        let anchor = self.journal.pin(reach);
        anchor.restore(particles, program);
        let mut trace = Trace::new(anchor, particles);
        trace.is_chasing = reach == Reach::Far;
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
