//! Whether a belief has modes far apart, of which a guide would keep only one.

use super::guide::Course;
use super::particles::Particles;
use super::watched::Watched;
use crate::statistics::mean;

/// The kurtosis less the squared skewness is 1 for two points, 1.8 for a uniform distribution and
/// 3 for a normal one. Two equal modes 7 standard deviations apart come to this.
const FORKED_BELOW: f64 = 1.3;
/// Fewer runs of equal values than this can look so by chance.
const FEWEST_FAMILIES: usize = 16;

/// Takes `particles` plainly along `course`, for as long as they keep up with the belief.
pub fn has_a_fork(course: &Course, mut particles: Particles) -> bool {
    let mut watched = Watched::plain(&particles);
    for (&pass, columns) in course.passes.iter().zip(course.states()) {
        // Just before a resampling, the weights hold most of what the readings have shown.
        if particles.ledger.due.is_some() && !particles.has_collapsed() {
            let mut heirs = particles.fork(0);
            heirs.resample(columns);
            if columns.iter().any(|&it| is_forked(heirs.memory.column(it))) {
                return true;
            }
        }
        let advanced = watched.advance(course.program, &mut particles, pass);
        if advanced.is_err() || watched.strain.has_news() {
            break;
        }
    }
    false
}

fn is_forked(values: &[f64]) -> bool {
    let squares = values.chunk_by(f64::eq).map(|it| it.len().pow(2));
    if values.len().pow(2) < FEWEST_FAMILIES * squares.sum::<usize>() {
        return false;
    }
    let mean = mean(values);
    let moment =
        |power| values.iter().map(|it| (it - mean).powi(power)).sum::<f64>() / values.len() as f64;
    let (variance, third, fourth) = (moment(2), moment(3), moment(4));
    fourth / variance.powi(2) - third * third / variance.powi(3) < FORKED_BELOW
}
