//! A guide tells a filter where later readings will pull it.
//!
//! A plain filter keeps the samples that suit the readings so far. If later ones call for worlds
//! that were far in its tail, or for constants that it has worn out, no sample is left there. A
//! guide is a quadratic guess, at each stage, at the log likelihood of all that is still to come.
//! Noise is drawn toward it and resampling looks ahead by it, and the weights undo both. So a poor
//! guide is only slow, and on a linear Gaussian theory every sample ends with the same weight.
//!
//! This is controlled sequential Monte Carlo (Heng, Bishop, Deligiannidis and Doucet, 2020), with
//! the guess worked back through linear regressions of the stages.

mod advice;
mod escort;
mod quadratic;
mod sketch;
mod survey;

use std::sync::Arc;

use batc_passes::NoiseScale;
use nalgebra::DVector;

use super::particles::Particles;
use super::{Pass, Program};
use crate::Watch;
use advice::Advice;
pub use advice::Defence;
pub use escort::Escort;
use quadratic::Quadratic;
use sketch::{Sketch, terms};

/// A guide that leaves less than this share of a column's variance may have dropped a mode.
pub const NARROWEST: f64 = 0.5;
/// A survey has this many samples for each number that it fits, and no fewer in all.
const SAMPLES_FOR_A_TERM: usize = 8;
const FEWEST_SAMPLES: usize = 256;
const MOST_UNKNOWNS: usize = 100;
const MOST_ROUNDS: usize = 12;
/// How far to go toward a new guide, in the order tried.
const STEPS: [f64; 4] = [1.0, 0.5, 0.2, 0.05];
/// A change in the log of the evidence that chance may give.
const CHANCE: f64 = 1.0;

/// The stages that a guide is for.
pub struct Course<'p> {
    pub program: Program<'p>,
    pub passes: Vec<Pass<'p>>,
    /// The columns that hold the state before them.
    pub columns: Arc<[u32]>,
}

pub struct Guide {
    stages: Vec<Advice>,
    /// Whether some log weight is far from quadratic, so that it may fit a tail badly.
    pub is_rough: bool,
}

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

    fn attempt(&self, guide: Guide, mut particles: Particles) -> Trial {
        let (guide, before) = (Arc::new(guide), particles.ledger.resamplings);
        let result = Escort::new(&guide, &mut particles, Defence::On).and_then(|mut escort| {
            let mut passes = self.passes.iter();
            passes.try_for_each(|&pass| escort.advance(self.program, &mut particles, pass))
        });
        let log_mass = result.map_or(f64::NEG_INFINITY, |()| particles.log_mass());
        Trial {
            guide,
            log_mass,
            resamplings: particles.ledger.resamplings.saturating_sub(before),
        }
    }
}

impl Guide {
    /// The best that surveys find, each under the guide from the last. `start` holds
    /// [`Course::samples`] at the start of the course. `None` if none does any good.
    pub fn fit(course: &Course, start: &Particles, watch: &Watch) -> Option<Arc<Self>> {
        let start = &mut Start {
            particles: start.clone(),
            forks: 0,
        };
        start.particles.apply_presets(course.program);
        let (mut best, mut sketches) = (
            course.attempt(Self::blind(course)?, start.fork()),
            Vec::new(),
        );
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

    /// It foresees nothing.
    fn blind(course: &Course) -> Option<Self> {
        let advice = |(pass, columns): (&Pass, &Arc<[u32]>)| {
            let origin = DVector::zeros(columns.len() + pass.stage.noises);
            Advice::new(Arc::clone(columns), Quadratic::flat(origin))
        };
        let stages = course.passes.iter().zip(course.states()).map(advice);
        stages.collect::<Option<_>>().map(|stages| Self {
            stages,
            is_rough: false,
        })
    }

    /// Works back from the last stage, and goes `step` of the way from this guide to the result.
    fn revised(&self, sketches: &[Sketch], step: f64) -> Option<Self> {
        let mut stages: Vec<Advice> = Vec::with_capacity(sketches.len());
        for (sketch, old) in sketches.iter().zip(&self.stages).rev() {
            let prospect = sketch.prospect(stages.last().map(|it| &it.outlook))?;
            stages.push(Advice::new(Arc::clone(&old.columns), prospect)?);
        }
        stages.reverse();
        for (new, old) in stages.iter_mut().zip(&self.stages).filter(|_| step < 1.0) {
            let kept = old.prospect.clone().scaled(1.0 - step);
            let prospect = new.prospect.clone().scaled(step).plus(&kept);
            *new = Advice::new(Arc::clone(&old.columns), prospect)?;
        }
        Some(Self {
            stages,
            is_rough: sketches.iter().any(|it| it.is_rough),
        })
    }
}

impl Trial {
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
        let mut trials = guides.map(|guide| course.attempt(guide, start.fork()));
        trials.find(|it| it.log_mass >= self.log_mass - 2.0 * self.chance())
    }
}
