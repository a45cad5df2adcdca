//! A filter that mends itself.
//!
//! An island runs as a plain particle filter, and keeps a [`Journal`] of where it has been. When
//! a reading would collapse it, or resampling has worn its samples down to a few families, it
//! rewinds and goes over that ground again with a [`Trace`] of its noise, which lets it temper the
//! reading and move its samples.

use batc_passes::Spread;
use serde::{Deserialize, Serialize};

use super::agenda::Agenda;
use super::hindsight::Hindsight;
use super::journal::Journal;
use super::particles::Particles;
use super::scouts::Scouts;
use super::strain::{Strain, USUAL_SHIFT};
use super::trace::Trace;
use super::watched::Appointment;
use super::{Pass, Program, crowd};
use crate::error::Failure;
use crate::lag::Lag;
use crate::{Move, MoveId};

/// A reading that moves the state by this many standard deviations pulls, and is not merely sharp.
const FAR: f64 = 2.0;
/// Weights that leave less than this share effective are resampled at once, so that the answers
/// after this very action know of the kinship that they make.
const TELLING: f64 = 0.1;

#[derive(Clone, Serialize, Deserialize)]
#[repr(align(64))] // As a `Population` is.
pub struct Robust {
    journal: Journal,
    trace: Option<Trace>,
    pub scouts: Option<Scouts>,
    pub strain: Strain,
    pub agenda: Agenda,
    /// Only a stream has it.
    pub hindsight: Option<Hindsight>,
    #[serde(skip)]
    pub appointment: Option<Appointment>,
    /// The actions until it leaves a mild collapse for later noise to mend.
    pub until_patient: usize,
}

enum Trouble {
    Collapse {
        reading: u32,
    },
    /// Few families are left in some column.
    Wear,
}

impl Robust {
    pub fn new(journal: Journal) -> Self {
        Self {
            journal,
            trace: None,
            scouts: None,
            strain: Strain::default(),
            agenda: Agenda::Own,
            appointment: None,
            hindsight: None,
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
        self.until_patient = self.until_patient.saturating_sub(1);
        let Some(last) = stages.last() else {
            return Ok(());
        };
        self.journal.record(program, id, arguments);
        if let Some(scouts) = &mut self.scouts {
            scouts.go_ahead(program, particles, id, arguments);
        }

        let passes = stages.iter().map(|stage| Pass { stage, arguments });
        let columns = &last.plan.columns;
        let mut has_collapsed = false;
        if let Some(trace) = &mut self.trace {
            trace.extend(program, particles, &self.journal, &mut self.agenda, passes)?;
        } else if let Some(trouble) = self.first_trouble(particles, passes)? {
            has_collapsed = true;
            self.mend(program, particles, columns, trouble)?;
        }
        has_collapsed |= self.own_up(particles, columns, summary.noises > 0);
        if let Some(hindsight) = &mut self.hindsight {
            hindsight.earn(summary.cost * particles.samples() as f64);
            // Going back to the start is cheap while moves can, and constants never catch up.
            let is_pressing =
                has_collapsed || self.journal.reaches_the_start() || self.strain.has_constants;
            if self.strain.has_news() && hindsight.is_called_for(self.strain.lag, is_pressing) {
                self.revise(program, particles, columns);
            }
        }
        if let Some(scouts) = self.scouts.as_mut().filter(|_| summary.weighs) {
            scouts.compare(particles);
        }
        self.tidy(particles, columns);
        Ok(())
    }

    /// Tries the remedies for a collapse, the cheapest first.
    #[cold]
    fn mend(
        &mut self,
        program: Program,
        particles: &mut Particles,
        columns: &[u32],
        trouble: Trouble,
    ) -> Result<(), Failure> {
        let is_pulled = self.hindsight.as_ref().is_some_and(Hindsight::is_pulled);
        if is_pulled
            && particles.shift_by_weighing(columns) > FAR
            && self.revise(program, particles, columns)
        {
            return Ok(());
        }
        if self.crosses_in_a_crowd(program, particles) {
            self.strain.lag.redone = 1.0;
            return Ok(());
        }
        self.retrace(program, particles, trouble)
    }

    /// Notes any lag that the latest action has left, and says whether it collapsed the samples.
    #[inline]
    fn own_up(&mut self, particles: &mut Particles, columns: &[u32], has_drawn: bool) -> bool {
        let (strain, journal) = (&mut self.strain, &self.journal);
        let mut has_collapsed = false;
        if let Some(trace) = &mut self.trace {
            strain.lag.size += std::mem::take(&mut trace.bias);
            let shift = trace.shift.take();
            if shift > Some(USUAL_SHIFT) {
                strain.lag.redone = 1.0;
            }
            if trace.is_simple() && journal.reaches_the_start() {
                strain.begin_again(particles);
                return false;
            }
            if let Some(shift) = shift {
                strain.lag.size += trace.lag_at_the_anchor();
                strain.after_tempering(shift, journal.setting(particles, columns));
                has_collapsed = true;
            }
        }
        strain.watch(particles, columns, has_drawn);
        if particles.ledger.effective < TELLING * particles.samples() as f64 {
            has_collapsed |= particles.has_collapsed();
            match &mut self.trace {
                Some(trace) => trace.resample(particles, columns),
                None => particles.resample(columns),
            }
            strain.watch(particles, columns, false);
        }
        strain.own_up(|| journal.setting(particles, columns));
        has_collapsed
    }

    /// Goes over the latest actions under a guide, and says whether that did any good.
    #[cold]
    fn revise(&mut self, program: Program, particles: &mut Particles, columns: &[u32]) -> bool {
        let hindsight = self.hindsight.as_mut();
        let revision =
            hindsight.and_then(|it| it.revise(program, &self.journal, particles, columns));
        let Some(revision) = revision else {
            return false;
        };
        *particles = revision.particles;
        self.strain.begin_again(particles);
        self.strain.lag = Lag {
            redone: 1.0,
            ..revision.lag
        };
        self.trace = None;
        self.journal.let_go_of_the_start();
        self.journal
            .restart_window(particles, columns, revision.lag);
        true
    }

    /// Goes back to plain filtering once a trace has done its work or grown too long.
    fn tidy(&mut self, particles: &Particles, columns: &[u32]) {
        let has_lost_its_anchor = self.journal.has_outgrown_the_start();
        if has_lost_its_anchor {
            self.journal.let_go_of_the_start();
        }
        let is_windowed = !self.journal.reaches_the_start();

        let is_brief = is_windowed || self.until_patient == 0;
        match self
            .trace
            .take_if(|trace| has_lost_its_anchor || (is_brief && trace.is_spent()))
        {
            Some(_) => self
                .journal
                .restart_window(particles, columns, self.strain.lag),
            None => self
                .journal
                .checkpoint_if_due(particles, columns, self.strain.lag),
        }
    }

    /// Filters plainly, and stops at the first trouble that rewinding can mend.
    fn first_trouble<'p>(
        &mut self,
        particles: &mut Particles,
        passes: impl Iterator<Item = Pass<'p>>,
    ) -> Result<Option<Trouble>, Failure> {
        for pass in passes {
            let has_died = match particles.advance(pass) {
                Err(Failure::NoSurvivor) => true,
                other => other.map(|()| false)?,
            };
            if pass.stage.plan.weight != Spread::Varying {
                continue;
            }
            let is_early = self.journal.reaches_the_start() && self.until_patient > 0;
            let has_collapsed = particles.is_wrecked() || (is_early && particles.has_collapsed());
            let reading = particles.ledger.readings;
            if self.agenda.decide(reading, has_died || has_collapsed) || has_died {
                return Ok(Some(Trouble::Collapse { reading }));
            }
            if is_early && particles.is_worn(&pass.stage.plan.columns) {
                return Ok(Some(Trouble::Wear));
            }
        }
        Ok(None)
    }

    /// Tries the cheaper remedy, where later noise will refresh the samples anyway.
    fn crosses_in_a_crowd(&mut self, program: Program, particles: &mut Particles) -> bool {
        if self.until_patient > 0 && self.journal.reaches_the_start() {
            return false;
        }
        let (anchor, resamplings) = (self.journal.pin(), particles.ledger.resamplings);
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
        trouble: Trouble,
    ) -> Result<(), Failure> {
        let anchor = self.journal.pin();
        anchor.restore(particles, program);
        let mut trace = Trace::new(anchor, particles);
        if let Trouble::Collapse { reading } = trouble {
            trace.culprit = Some(reading);
        }

        trace.extend(
            program,
            particles,
            &self.journal,
            &mut self.agenda,
            self.journal.passes(program).into_iter(),
        )?;
        self.trace = Some(trace);
        Ok(())
    }
}
