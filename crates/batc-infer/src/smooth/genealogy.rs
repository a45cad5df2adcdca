//! The past values of one island's samples, kept only for ancestors that still have heirs.

use std::collections::VecDeque;

use super::ties::forget_the_weightless;
use crate::statistics::dot;
use crate::tally::Moments;

#[derive(Default)]
pub struct Genealogy {
    /// One for each moment that is still open, oldest first.
    generations: VecDeque<Generation>,
}

struct Generation {
    /// For each question, each ancestor's value.
    values: Vec<Vec<f64>>,
    /// Each ancestor's place in the generation before. They never fall.
    parents: Vec<u32>,
}

/// What the ancestors of a generation have from their heirs.
pub struct Bequest {
    /// The sum of each one's heirs' weights. In all they are 1.
    pub weights: Vec<f64>,
    /// For each trait of the present samples, its weighted sum over each one's heirs.
    pub traits: Vec<Vec<f64>>,
}

/// A generation under the present weights.
#[derive(Default)]
pub struct Hindsight {
    /// The sum of the squares of the ancestors' weights.
    pub inverse_effective: f64,
    pub moments: Vec<Moments>,
    /// For each question, its covariance with each trait.
    pub covariances: Vec<Vec<f64>>,
}

impl Genealogy {
    pub fn push(&mut self, values: Vec<Vec<f64>>, parents: Vec<u32>) {
        self.generations.push_back(Generation { values, parents });
    }

    pub fn forget_oldest(&mut self, count: usize) {
        self.generations.drain(..count);
    }

    /// How many ancestors it holds.
    pub fn size(&self) -> usize {
        self.generations.iter().map(|it| it.parents.len()).sum()
    }

    /// Hands the samples' weights back through the generations, and drops the ancestors that have
    /// no heirs. `ancestors` holds the samples' places in the newest generation. The result is
    /// oldest first, and blank where `is_wanted` is false.
    pub fn look_back(
        &mut self,
        ancestors: &mut [u32],
        mut bequest: Bequest,
        is_wanted: &[bool],
    ) -> Vec<Hindsight> {
        let mut hindsights = Vec::with_capacity(is_wanted.len());
        let mut links = ancestors;
        for (generation, &is_wanted) in self.generations.iter_mut().zip(is_wanted).rev() {
            let survivors = renumber(links);
            if survivors.len() < links.len() {
                bequest.gather(links, survivors.len());
            }
            if survivors.len() < generation.parents.len() {
                generation.keep(&survivors);
            }
            let hindsight = is_wanted.then(|| generation.under(&bequest));
            hindsights.push(hindsight.unwrap_or_default());
            links = &mut generation.parents;
        }
        hindsights.reverse();
        hindsights
    }
}

/// Closes the gaps between rising places, and gives the old places that were in use.
fn renumber(links: &mut [u32]) -> Vec<u32> {
    let mut used = vec![0; links.len()];
    // Reading the previous link back from `used` would make each step wait for the last.
    let (mut place, mut previous) = (0, links.first().copied());
    for link in links.iter_mut() {
        place += usize::from(previous.replace(*link) != Some(*link));
        used[place] = *link;
        *link = place as u32;
    }
    used.truncate(place + 1);
    used
}

impl Bequest {
    fn gather(&mut self, links: &[u32], count: usize) {
        for column in self.traits.iter_mut().chain([&mut self.weights]) {
            // No link lies beyond its own place, so the sums can take the values' room.
            let sums = column.as_mut_slice();
            for (place, &link) in links.iter().enumerate() {
                let value = std::mem::take(&mut sums[place]);
                sums[link as usize] += value;
            }
            column.truncate(count);
        }
    }
}

impl Generation {
    fn keep(&mut self, places: &[u32]) {
        for column in &mut self.values {
            *column = places.iter().map(|&it| column[it as usize]).collect();
        }
        self.parents = places.iter().map(|&it| self.parents[it as usize]).collect();
    }

    fn under(&self, bequest: &Bequest) -> Hindsight {
        let weights = &bequest.weights;
        let mut hindsight = Hindsight {
            inverse_effective: dot(weights, weights),
            ..Hindsight::default()
        };
        let heaviest = (0..weights.len())
            .max_by(|&a, &b| weights[a].total_cmp(&weights[b]))
            .unwrap_or(0);
        for values in &self.values {
            // Deviations from one value are exactly 0 if all values are equal.
            let pivot = values[heaviest];
            let mut deviations: Vec<f64> = values.iter().map(|it| it - pivot).collect();
            forget_the_weightless(&mut deviations, weights);
            let shift = dot(weights, &deviations);
            deviations.iter_mut().for_each(|it| *it -= shift);
            let covariances = bequest.traits.iter().map(|it| dot(it, &deviations));
            hindsight.covariances.push(covariances.collect());
            deviations.iter_mut().for_each(|it| *it *= *it);
            let variance = dot(weights, &deviations);
            hindsight.moments.push(Moments {
                mean: pivot + shift,
                variance,
                squared_error: variance * hindsight.inverse_effective,
                ..Moments::default()
            });
        }
        hindsight
    }
}
