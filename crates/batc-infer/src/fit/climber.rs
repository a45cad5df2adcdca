//! Climbing the evidence by damped Newton steps.

use super::axis::{Axis, End};
use super::evidence::Evidence;
use super::survey::Survey;
use super::valley::Headings;
use crate::statistics::variance;

const MOST_STEPS: usize = 200;
/// Sampled evidence is climbed to within its noise in far fewer.
const MOST_NOISY_STEPS: usize = 40;
/// The longest step along a logarithmic axis, before it is stretched.
pub const LONGEST_LOG_STEP: f64 = 4.0;
/// The runs, under different noise, that measure the noise.
const NOISE_RUNS: u64 = 4;

#[derive(Clone)]
pub struct Climber<'a> {
    pub evidence: &'a Evidence<'a>,
    pub axes: Vec<Axis>,
    pub place: Vec<f64>,
    /// The log evidence at its place.
    pub height: f64,
    pub strides: Vec<f64>,
    pub headings: Headings,
    /// Whether its headings turn to lie along valleys.
    pub follows_valleys: bool,
    /// The standard deviation of the height, or 0 if that is exact.
    pub noise: f64,
    pub held: Vec<Option<Hold>>,
}

/// Why an axis is no longer climbed.
#[derive(Clone, Copy)]
pub enum Hold {
    /// The evidence is greatest at this end of its range.
    Bound(End),
    /// Just past its place, the history is impossible or the theory breaks down.
    Wall,
}

impl<'a> Climber<'a> {
    pub fn new(evidence: &'a Evidence<'a>, axes: Vec<Axis>) -> Self {
        let mut climber = Self {
            evidence,
            place: axes.iter().map(|it| it.start).collect(),
            strides: axes.iter().map(|it| 1e-3 * it.unit(it.start)).collect(),
            headings: Headings::along_axes(axes.len()),
            follows_valleys: false,
            held: vec![None; axes.len()],
            axes,
            height: f64::NEG_INFINITY,
            noise: 0.0,
        };
        climber.go_to(climber.place.clone());
        climber
    }

    /// Goes uphill until no step gains. Gives the survey at the top, or `None` if the steps ran out.
    pub fn climb(&mut self) -> Option<Survey> {
        let is_exact = self.evidence.is_exact();
        for _ in 0..if is_exact {
            MOST_STEPS
        } else {
            MOST_NOISY_STEPS
        } {
            if !is_exact {
                self.measure_noise();
            }
            let survey = match self.follows_valleys {
                true => self.survey_valleys(),
                false => self.survey(self.fall()),
            };
            let newton = survey.quadratic.top(&[]);
            let is_near = |step: &Vec<f64>| survey.quadratic.gain(step) < self.tolerance();
            if !newton.as_ref().is_some_and(is_near) && self.step(&survey) {
                continue;
            }
            // Noise hides the slope of a valley's floor from strides across it.
            if is_exact || self.follows_valleys || !self.turn_into_valley(&survey) {
                return Some(survey);
            }
            self.follows_valleys = true;
        }
        None
    }

    /// The heights at a place under other noise.
    pub fn reruns(&self, place: &[f64]) -> Vec<f64> {
        let rerun = |replicate| self.heights(vec![place.to_vec()], replicate)[0];
        (1..NOISE_RUNS).map(rerun).collect()
    }

    pub fn go_to(&mut self, place: Vec<f64>) {
        self.height = self.heights(vec![place.clone()], 0)[0];
        self.place = place;
    }

    pub fn free_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.axes.len()).filter(|&it| self.held[it].is_none())
    }

    pub fn values(&self, place: &[f64]) -> Vec<f64> {
        let places = self.axes.iter().zip(place);
        places.map(|(axis, &place)| axis.value(place)).collect()
    }

    pub fn heights(&self, places: Vec<Vec<f64>>, replicate: u64) -> Vec<f64> {
        let points = places.iter().map(|it| self.values(it)).collect();
        self.evidence.at_each(points, replicate)
    }

    /// Its place, moved along some axes by some distances.
    pub fn moved(&self, moves: &[(usize, f64)]) -> Vec<f64> {
        let mut place = self.place.clone();
        for &(axis, distance) in moves {
            place[axis] += distance;
        }
        place
    }

    /// Its place, moved along some axes' headings by some distances.
    pub fn headed(&self, moves: &[(usize, f64)]) -> Vec<f64> {
        let mut place = self.place.clone();
        for &(axis, distance) in moves {
            for (place, share) in place.iter_mut().zip(self.headings.of(axis)) {
                *place += share * distance;
            }
        }
        place
    }

    /// The place `step` strides away along the survey's axes, within their limits.
    pub fn after(&self, survey: &Survey, step: &[f64]) -> Vec<f64> {
        let distance = |(&axis, strides): (&usize, &f64)| (axis, strides * self.strides[axis]);
        let moves: Vec<_> = survey.axes.iter().zip(step).map(distance).collect();
        let places = self.axes.iter().zip(self.headed(&moves));
        places.map(|(axis, place)| axis.clamp(place)).collect()
    }

    /// How far a stride along each of the survey's headings moves `axis`.
    pub fn changes(&self, survey: &Survey, axis: usize) -> Vec<f64> {
        let change = |&it: &usize| self.strides[it] * self.headings.of(it)[axis];
        survey.axes.iter().map(change).collect()
    }

    /// A difference of heights that rounding alone can make.
    pub fn rounding(&self) -> f64 {
        let height = if self.height.is_finite() {
            self.height
        } else {
            0.0
        };
        1e-11 + 1e-12 * height.abs()
    }

    /// A difference of heights that is surely real.
    pub fn margin(&self) -> f64 {
        1e-6 + 100.0 * self.rounding() + 4.0 * self.noise
    }

    /// How far the evidence should fall over a stride.
    pub fn fall(&self) -> f64 {
        match self.noise > 0.0 {
            true => (8.0 * self.noise).max(0.3),
            // Along a valley large terms cancel, so the evidence has fewer good digits.
            false if self.follows_valleys => 1e-2 + 1e4 * self.rounding(),
            false => 1e-5 + 1e4 * self.rounding(),
        }
    }

    /// A gain that is not worth another survey.
    pub fn tolerance(&self) -> f64 {
        match self.noise > 0.0 {
            true => self.noise.max(0.02),
            false => 1e-8 + 10.0 * self.rounding(),
        }
    }

    /// A place within a stride at which the samples of `evidence` collapse. The evidence is too low
    /// there, so the search has been turned away from it.
    pub fn collapse_on(&self, evidence: &Evidence) -> Option<Vec<f64>> {
        let flanks =
            |axis: usize| [-1.0, 1.0].map(|it| self.headed(&[(axis, it * self.strides[axis])]));
        let mut places = self
            .free_axes()
            .flat_map(flanks)
            .chain([self.place.clone()]);
        places.find(|it| evidence.collapses_at(&self.values(it)))
    }

    /// Whether another estimate is quieter at `place`, or finds evidence that this one misses.
    pub fn does_better_on(&self, evidence: &'a Evidence<'a>, place: Vec<f64>) -> bool {
        let [own, other] = [self.evidence, evidence].map(|evidence| {
            let mut climber = Self {
                evidence,
                ..self.clone()
            };
            climber.go_to(place.clone());
            climber.measure_noise();
            climber
        });
        other.height.is_finite()
            && (other.noise < 0.5 * own.noise || other.height > own.height + 2.0 * own.noise)
    }

    fn measure_noise(&mut self) {
        let mut heights = self.reruns(&self.place);
        heights.push(self.height);
        heights.retain(|it| it.is_finite());
        let noise = (heights.len() > 1).then(|| variance(&heights).sqrt());
        self.noise = noise.unwrap_or(0.0).max(1e-9);
    }

    /// Tries ever shorter steps, which turn toward the slope, until one gains.
    fn step(&mut self, survey: &Survey) -> bool {
        let quadratic = &survey.quadratic;
        let longest = |axis: usize| match self.axes[axis].is_logarithmic() {
            true => LONGEST_LOG_STEP / self.strides[axis],
            false => 1e6,
        };
        let longest: Vec<f64> = survey.axes.iter().map(|&it| longest(it)).collect();
        let scale = |it: usize| {
            let bend = quadratic.bend[it][it].abs();
            bend.max(quadratic.slope[it].abs() / longest[it])
        };
        let mut most_expected = f64::INFINITY;
        for damping in std::iter::once(0.0).chain((-3..=20).map(|it| 4_f64.powi(it))) {
            let stiffness: Vec<f64> = (0..longest.len()).map(|it| damping * scale(it)).collect();
            let Some(mut step) = quadratic.top(&stiffness) else {
                continue;
            };
            for (strides, most) in step.iter_mut().zip(&longest) {
                *strides = strides.clamp(-most, *most);
            }
            let expected = quadratic.gain(&step);
            // A step much like one that failed would fail too.
            if !(self.tolerance()..most_expected).contains(&expected) {
                continue;
            }
            if self.try_step(survey, step, expected) {
                return true;
            }
            most_expected = 0.7 * expected;
        }
        false
    }

    /// A step that gains more than expected is doubled for as long as that gains too, which is
    /// what crosses the long slopes from a poor start.
    fn try_step(&mut self, survey: &Survey, mut step: Vec<f64>, expected: f64) -> bool {
        let mut best: Option<(Vec<f64>, f64)> = None;
        loop {
            let place = self.after(survey, &step);
            let height = self.heights(vec![place.clone()], 0)[0];
            if height <= best.as_ref().map_or(self.height, |it| it.1) + self.rounding() {
                break;
            }
            let is_promising = best.is_some() || height - self.height > 1.1 * expected;
            best = Some((place, height));
            if !is_promising {
                break;
            }
            step.iter_mut().for_each(|it| *it *= 2.0);
        }
        best.map(|it| (self.place, self.height) = it).is_some()
    }
}
