//! Following a narrow valley that lies along no axis, as a line's offset and slope make when its
//! inputs are years.
//!
//! Differences along the axes see only the valley's walls. So a stride along one axis is made to
//! bring with it the moves of earlier axes that make up for it, and then runs along the floor.

use super::climber::Climber;
use super::quadratic::Cholesky;
use super::survey::Survey;

/// An axis lies in a valley if the earlier ones leave it less than this share of its bend.
const NARROW: f64 = 0.2;
/// The same where the bends are sampled, and what is left is only known to a tenth or two.
const NARROW_IN_NOISE: f64 = 0.5;
/// For each axis. A few find a straight valley through the noise, and a curved one never ends.
const MOST_NOISY_TURNS: usize = 5;

/// For each axis, how far every axis moves when it moves by one.
#[derive(Clone)]
pub struct Headings {
    all: Vec<Vec<f64>>,
    turns: usize,
}

impl Headings {
    pub fn along_axes(count: usize) -> Self {
        let heading = |axis| (0..count).map(|it| f64::from(it == axis)).collect();
        Self {
            all: (0..count).map(heading).collect(),
            turns: 0,
        }
    }

    pub fn of(&self, axis: usize) -> &[f64] {
        &self.all[axis]
    }

    /// The last axis that takes others with it.
    pub fn last_turned(&self) -> Option<usize> {
        (0..self.all.len()).rfind(|&axis| self.all[axis][..axis].iter().any(|&it| it != 0.0))
    }

    fn turn(&mut self, axis: usize, toward: usize, share: f64) {
        for index in 0..self.all.len() {
            self.all[axis][index] += share * self.all[toward][index];
        }
    }
}

impl Climber<'_> {
    /// A survey whose headings lie along any valleys.
    pub fn survey_valleys(&mut self) -> Survey {
        let mut survey = self.survey(self.fall());
        for _ in 0..2 * self.axes.len() {
            if !self.turn_into_valley(&survey) {
                break;
            }
            survey = self.survey(self.fall());
        }
        survey
    }

    /// Turns the first heading that crosses a valley, if there is one.
    pub fn turn_into_valley(&mut self, survey: &Survey) -> bool {
        if self.noise > 0.0 && self.headings.turns >= MOST_NOISY_TURNS * self.axes.len() {
            return false;
        }
        let bend = &survey.quadratic.bend;
        let mut earlier: Vec<usize> = Vec::new();
        for (index, &axis) in survey.axes.iter().enumerate() {
            let row = |row: usize| Vec::from_iter(earlier.iter().map(|&it| bend[row][it]));
            let block: Vec<Vec<f64>> = earlier.iter().map(|&it| row(it)).collect();
            let Ok(factor) = Cholesky::of(&block, 0.0) else {
                return false;
            };
            let (own, shared) = (bend[index][index], row(index));
            let amends = factor.solve(&shared);
            let left = own - amends.iter().zip(&shared).map(|(a, b)| a * b).sum::<f64>();
            let is_narrow = match self.noise > 0.0 {
                true => own > self.margin() && left < NARROW_IN_NOISE * own,
                false => left.abs() < NARROW * own,
            };
            if is_narrow {
                for (&other, strides) in earlier.iter().zip(amends) {
                    let other = survey.axes[other];
                    let share = -strides * self.strides[other] / self.strides[axis];
                    self.headings.turn(axis, other, share);
                }
                self.headings.turns += 1;
                return true;
            }
            earlier.extend((left > 0.0).then_some(index));
        }
        false
    }
}
