//! Looking far along the axes, past any plateau, for higher ground.

use super::climber::Climber;
use super::valley::Headings;
use crate::statistics::{mean, variance};

/// The highest of some noisy heights may only be the luckiest, so this many are tried.
const RUNNERS_UP: usize = 4;

struct Sighting {
    place: Vec<f64>,
    height: f64,
}

impl Climber<'_> {
    /// Moves if it sees higher ground along one of `axes`.
    pub fn scout(&mut self, axes: &[usize]) -> bool {
        let is_higher = |it: &Sighting| {
            let may_be = self.noise > 0.0 && it.height > self.height;
            it.height - self.margin() > self.height
                || (may_be && self.is_higher_on_average(&it.place))
        };
        let best = self.sightings(axes).into_iter().take(1).find(is_higher);
        best.map(|it| (self.place, self.height) = (it.place, it.height))
            .is_some()
    }

    /// Looks along every axis, even one that is held, and starts afresh if it sees higher ground.
    pub fn escape(&mut self) -> bool {
        let all = self.sightings(&Vec::from_iter(0..self.axes.len()));
        let mut best = all.into_iter().take(RUNNERS_UP);
        let Some(found) =
            best.find(|it| it.height.is_finite() && self.is_higher_on_average(&it.place))
        else {
            return false;
        };
        (self.place, self.height) = (found.place, found.height);
        self.held.fill(None);
        self.headings = Headings::along_axes(self.axes.len());
        true
    }

    /// The highest comes first.
    fn sightings(&self, axes: &[usize]) -> Vec<Sighting> {
        let mut places = Vec::new();
        for &axis in axes {
            let (line, here) = (self.axes[axis], self.place[axis]);
            let scale = |rung: f64| match line.is_logarithmic() {
                true => rung,
                false => 0.1 * line.unit(line.start) * rung.min(20.0).exp(),
            };
            let rungs = [1.0, 2.0, 4.0, 6.0, 9.0, 13.0, 18.0, 25.0, 40.0].map(scale);
            for distance in rungs.into_iter().flat_map(|it| [-it, it]) {
                for centre in [here, line.start] {
                    places.push(self.moved(&[(axis, line.clamp(centre + distance) - here)]));
                }
            }
        }
        places.dedup();
        let heights = self.heights(places.clone(), 0);
        let pairs = places.into_iter().zip(heights);
        let mut all = Vec::from_iter(pairs.map(|(place, height)| Sighting { place, height }));
        all.sort_by(|a, b| b.height.total_cmp(&a.height));
        all
    }

    /// One run cannot tell where the evidence is very noisy, as it is far from the top.
    fn is_higher_on_average(&self, place: &[f64]) -> bool {
        let (here, there) = (self.reruns(&self.place), self.reruns(place));
        let error = ((variance(&here) + variance(&there)) / here.len() as f64).sqrt();
        let is_far_quieter = 16.0 * variance(&there) < variance(&here);
        let doubt = if is_far_quieter { 0.0 } else { 2.0 * error };
        mean(&there) - mean(&here) > doubt + self.rounding()
    }
}
