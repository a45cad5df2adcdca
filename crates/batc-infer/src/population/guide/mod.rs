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
mod course;
mod escort;
mod quadratic;
mod search;
mod sketch;
mod survey;

use std::sync::Arc;

use nalgebra::DVector;

use super::Pass;
use advice::Advice;
pub use advice::Defence;
pub use course::Course;
pub use escort::Escort;
use quadratic::Quadratic;
use sketch::Sketch;

/// A guide that leaves less than this share of a column's variance may have dropped a mode.
pub const NARROWEST: f64 = 0.5;

pub struct Guide {
    stages: Vec<Advice>,
    /// Whether some log weight is far from quadratic, so that it may fit a tail badly.
    pub is_rough: bool,
}

impl Guide {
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
