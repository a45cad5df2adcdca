//! How far a past value is still tied to the present samples.

use batc_passes::FAULT_COLUMN;
use batc_theory::Cell;

use super::genealogy::{Bequest, Hindsight};
use crate::belief::weights_in;
use crate::population::Population;
use crate::statistics::dot;
use crate::tally::Tally;

/// Each sample's value. Only one of no weight can hold NaN, which must not reach the sums.
pub fn values(population: &Population, cell: Cell) -> Vec<f64> {
    let memory = population.memory();
    let finite = |it: f64| if it.is_finite() { it } else { 0.0 };
    match cell {
        Cell::Scalar(scalar) => vec![finite(memory.scalar(scalar)); memory.samples()],
        Cell::Column(column) => memory.column(column).iter().map(|&it| finite(it)).collect(),
    }
}

/// What has no weight may be too large to square.
pub fn forget_the_weightless(values: &mut [f64], weights: &[f64]) {
    for (value, &weight) in values.iter_mut().zip(weights) {
        *value = if weight > 0.0 { *value } else { 0.0 };
    }
}

/// The traits are each column and its square, with mean 0 and variance 1 over all islands.
pub fn bequests(islands: &[&Population], shares: &[f64]) -> Vec<Bequest> {
    let bare = |island: &&Population| Bequest {
        weights: weights_in(island),
        traits: Vec::new(),
    };
    let mut bequests: Vec<Bequest> = islands.iter().map(bare).collect();
    let count = islands.iter().map(|it| it.memory().column_count());
    for column in FAULT_COLUMN + 1..count.max().unwrap_or(0) {
        let of_island = |(island, bequest): (&&Population, &Bequest)| {
            let mut values = values(island, Cell::Column(column));
            forget_the_weightless(&mut values, &bequest.weights);
            values
        };
        let mut columns: Vec<Vec<f64>> = islands.iter().zip(&bequests).map(of_island).collect();
        for _power in 1..=2 {
            columns = add_trait(&mut bequests, shares, columns);
        }
    }
    bequests
}

/// Adds the trait with these values on each island, and gives the squares of their deviations.
fn add_trait(bequests: &mut [Bequest], shares: &[f64], mut values: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    let mean_of = |values: &[Vec<f64>], bequests: &[Bequest]| -> f64 {
        let islands = values.iter().zip(bequests).zip(shares);
        let means = islands.map(|((values, it), share)| share * dot(values, &it.weights));
        means.sum()
    };
    let mean = mean_of(&values, bequests);
    values.iter_mut().flatten().for_each(|it| *it -= mean);
    let square = |values: &Vec<f64>| values.iter().map(|it| it * it).collect();
    let squares: Vec<Vec<f64>> = values.iter().map(square).collect();
    let sd = mean_of(&squares, bequests).sqrt();
    if sd.is_normal() && sd > 1e-12 * mean.abs() {
        for (bequest, mut values) in bequests.iter_mut().zip(values) {
            let weighted = values.iter_mut().zip(&bequest.weights);
            weighted.for_each(|(value, weight)| *value *= weight * sd.recip());
            bequest.traits.push(values);
        }
    }
    squares
}

/// One island's view of one moment.
pub struct View<'a> {
    pub population: &'a Population,
    pub share: f64,
    pub trait_means: &'a [f64],
    pub hindsight: &'a Hindsight,
}

impl View<'_> {
    pub fn tally(&self) -> Tally {
        Tally {
            log_mass: self.population.log_mass(),
            inverse_effective: self.hindsight.inverse_effective,
            is_resampled: true,
            moments: self.hindsight.moments[..].into(),
            ..self.population.remains()
        }
    }
}

/// The greatest covariance, over all islands, between a past value and a trait of the present.
pub fn strongest_tie(views: &[View], question: usize, mean: f64) -> f64 {
    let covariance = |index: usize| -> f64 {
        let of_island = |view: &View| {
            let within = view.hindsight.covariances[question][index];
            let gap = view.hindsight.moments[question].mean - mean;
            view.share * (within + gap * view.trait_means[index])
        };
        views.iter().map(of_island).sum()
    };
    let ties = (0..views[0].trait_means.len()).map(|it| covariance(it).abs());
    ties.fold(0.0, f64::max)
}
