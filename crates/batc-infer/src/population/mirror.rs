//! Turns the noise so that the direction in which the readings have pushed it is one axis.
//!
//! Evidence on a sum of many draws leaves a belief that is thin along that direction alone. A
//! proposal that knows this can take long strides along all the others. A reflection leaves the
//! standard normal prior as it was.

use crate::statistics::mean;

pub struct Mirror {
    /// Of length 1.
    normal: Vec<f64>,
}

impl Mirror {
    /// `None` unless the samples' mean is clearly off the prior's.
    pub fn facing(noise: &[Vec<f64>]) -> Option<Self> {
        let length = |vector: &[f64]| vector.iter().map(|it| it * it).sum::<f64>().sqrt();
        let mut normal: Vec<f64> = noise.iter().map(|it| mean(it)).collect();
        let shift = length(&normal);
        normal[0] += shift.copysign(normal[0]);
        let scale = length(&normal);
        normal.iter_mut().for_each(|it| *it /= scale);
        (shift > 1.0).then_some(Self { normal })
    }

    /// Doing it twice changes nothing.
    pub fn reflect(&self, noise: &mut [Vec<f64>]) {
        let mut heights = vec![0.0; noise[0].len()];
        for (values, &share) in noise.iter().zip(&self.normal) {
            super::proposal::add_scaled(&mut heights, share, values);
        }
        for (values, &share) in noise.iter_mut().zip(&self.normal) {
            super::proposal::add_scaled(values, -2.0 * share, &heights);
        }
    }
}
