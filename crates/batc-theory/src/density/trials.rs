//! The count of hits at a score, mostly without a search.

use super::Family;
use super::quantile::Share;
use crate::special::normal_cdf;

/// Below this mean, summing the masses from 0 is quicker than a distribution function.
const FEW: f64 = 32.0;
/// Further up, that sum is too near 1 for its digits.
const HIGHEST_SUMMED_SCORE: f64 = 5.0;
/// The expansion's margin holds from this variance up, while it is under [`WIDEST_MARGIN`].
const LEAST_VARIANCE: f64 = 4.0;
const WIDEST_MARGIN: f64 = 0.24;

/// A binomial count whose chance is at most a half. With a chance of 0 it is a Poisson count.
pub struct Trials<'a> {
    pub family: &'a dyn Family,
    pub parameters: &'a [f64],
    pub mean: f64,
    pub chance: f64,
}

impl Trials<'_> {
    pub fn at_score(&self, score: f64) -> Option<f64> {
        let variance = self.mean * (1.0 - self.chance);
        // Twice the bound on the expansion's error in Giles (2016).
        let margin = (4.0 + score * score * (2.0 + score * score)) / (80.0 * variance);
        if variance < LEAST_VARIANCE || !(0.0..WIDEST_MARGIN).contains(&margin) {
            return self.by_summing(score);
        }
        let smooth = self.expansion(score, variance.sqrt());
        let (fewest, most) = ((smooth - margin).floor(), (smooth + margin).floor());
        if fewest == most {
            return Some(most);
        }
        self.by_summing(score).or_else(|| {
            let is_enough = Share::at(score).is_reached(self.family, fewest, self.parameters);
            Some(if is_enough { fewest } else { most })
        })
    }

    /// Cornish and Fisher's expansion of the number whose whole part is the count.
    fn expansion(&self, z: f64, deviation: f64) -> f64 {
        let (p, q) = (self.chance, 1.0 - self.chance);
        let skew = (2.0 + 2.0 * p + (q - p) * z * z) / 6.0;
        let tails = z * (14.0 * p * q - 2.0 - (1.0 + 2.0 * p * q) * z * z) / (72.0 * deviation);
        self.mean + (deviation * z + skew + tails)
    }

    fn by_summing(&self, score: f64) -> Option<f64> {
        let (mean, chance) = (self.mean, self.chance);
        if !((0.0..FEW).contains(&mean) && chance >= 0.0 && score < HIGHEST_SUMMED_SCORE) {
            return None;
        }
        let hazard = if chance > 0.0 {
            -(-chance).ln_1p() / chance
        } else {
            1.0
        };
        // The mass of k is that of k - 1 times `gain / k - loss`.
        let (gain, loss) = ((mean + chance) / (1.0 - chance), chance / (1.0 - chance));
        let (mut count, mut mass) = (0.0, (-mean * hazard).exp());
        let mut rest = normal_cdf(score) - mass;
        while rest > 0.0 && mass > 0.0 {
            count += 1.0;
            mass *= gain / count - loss;
            rest -= mass;
        }
        Some(count)
    }
}
