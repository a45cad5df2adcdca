//! Finds a guide by surveys, each under the guide from the last.

use std::sync::Arc;

use super::course::FEWEST_SAMPLES;
use super::sketch::Sketch;
use super::{Course, Defence, Escort, Guide, survey};
use crate::Watch;
use crate::population::particles::Particles;

const MOST_ROUNDS: usize = 12;
/// How far to go toward a new guide, in the order tried.
const STEPS: [f64; 4] = [1.0, 0.5, 0.2, 0.05];
/// A change in the log of the evidence that chance may give.
const CHANCE: f64 = 1.0;

/// A guide, and the log of the evidence that it led a few samples to. A worse guide tends to find
/// less, because the evidence itself is unbiased.
struct Trial {
    guide: Arc<Guide>,
    log_mass: f64,
    resamplings: u32,
}

/// The samples at the start of a course.
struct Start {
    particles: Particles,
    forks: u64,
}

impl Start {
    fn fork(&mut self) -> Particles {
        self.forks += 1;
        self.particles.fork(self.forks)
    }
}

impl Guide {
    /// `start` holds [`Course::samples`] at the start of the course. `None` if none does any good.
    pub fn fit(course: &Course, start: &Particles, watch: &Watch) -> Option<Arc<Self>> {
        let start = &mut Start {
            particles: start.clone(),
            forks: 0,
        };
        start.particles.apply_presets(course.program);
        let mut best = Trial::of(course, Self::blind(course)?, start.fork());
        let mut sketches = Vec::new();
        for round in (0..MOST_ROUNDS).take_while(|_| !watch.is_cancelled()) {
            let survey = survey::sketches(course, &best.guide, start.fork());
            let next = survey
                .as_ref()
                .and_then(|it| best.improved(course, it, start));
            let Some((survey, next)) = survey.zip(next) else {
                break;
            };
            let has_settled = round > 0 && next.log_mass < best.log_mass + CHANCE;
            (best, sketches) = (next, survey);
            let is_exact = best.resamplings <= 1 && !best.guide.is_rough;
            if has_settled || is_exact {
                break;
            }
        }
        if sketches.is_empty() || !best.log_mass.is_finite() {
            return None;
        }
        if best.guide.is_rough {
            best = best.hedged(course, sketches, start).unwrap_or(best);
        }
        Some(best.guide)
    }
}

impl Trial {
    fn of(course: &Course, guide: Guide, mut particles: Particles) -> Self {
        let (guide, before) = (Arc::new(guide), particles.ledger.resamplings);
        let result = Escort::new(&guide, &mut particles, Defence::On).and_then(|mut escort| {
            let mut passes = course.passes.iter();
            passes.try_for_each(|&pass| escort.advance(course.program, &mut particles, pass))
        });
        let log_mass = result.map_or(f64::NEG_INFINITY, |()| particles.log_mass());
        Self {
            guide,
            log_mass,
            resamplings: particles.ledger.resamplings.saturating_sub(before),
        }
    }

    /// How far chance may move its log evidence. Each resampling adds to that.
    fn chance(&self) -> f64 {
        let drift = 4.0 * f64::from(self.resamplings) / FEWEST_SAMPLES as f64;
        drift.sqrt().max(CHANCE)
    }

    /// With wider tails. `sketches` are those that its guide was made from.
    fn hedged(
        &self,
        course: &Course,
        mut sketches: Vec<Sketch>,
        start: &mut Start,
    ) -> Option<Self> {
        let later = survey::sketches(course, &self.guide, start.fork())?;
        for (sketch, later) in sketches.iter_mut().zip(&later) {
            sketch.hedge(later);
        }
        self.improved(course, &sketches, start)
    }

    /// The longest step that finds about as much evidence.
    fn improved(&self, course: &Course, sketches: &[Sketch], start: &mut Start) -> Option<Self> {
        let guides = STEPS
            .into_iter()
            .filter_map(|it| self.guide.revised(sketches, it));
        let mut trials = guides.map(|guide| Trial::of(course, guide, start.fork()));
        trials.find(|it| it.log_mass >= self.log_mass - 2.0 * self.chance())
    }
}
