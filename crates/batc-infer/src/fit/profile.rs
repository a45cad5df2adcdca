//! Whether a place where the climb has stopped is a top.
//!
//! A climb also stops where the evidence levels off along a slanting or curved line, and the bend
//! there gives errors that mean nothing. So each parameter is moved by a few of its standard errors,
//! the others are let make up for it, and the evidence must have fallen.

use super::axis::End;
use super::climber::{Climber, Hold, LONGEST_LOG_STEP};
use super::quadratic::Cholesky;
use super::summit::NoSummit;
use super::survey::Survey;
use super::valley::Headings;

/// How far the evidence should fall over two standard errors.
const FALL: f64 = 2.0;
/// A fall of less than this is none that a reader would care about.
const LEVEL: f64 = 0.01;
/// Over more than this share of a parameter's unit, sampled bends are too rough to show a ridge.
const WIDE: f64 = 0.3;

/// What lies a few standard errors along a parameter.
#[derive(Clone, Copy, PartialEq)]
enum Ground {
    /// The climber has gone there.
    Higher,
    Level,
    Lower,
}

/// A way to move one parameter.
struct Excursion<'s> {
    survey: &'s Survey,
    axis: usize,
    /// The strides that raise it, and by the survey lose no more than they must.
    step: Vec<f64>,
    is_wide: bool,
}

impl Climber<'_> {
    /// False if it has found higher ground, and gone there.
    pub fn is_on_top(&mut self, survey: &Survey, bend: &Cholesky) -> Result<bool, NoSummit> {
        let is_exact = self.noise == 0.0;
        // In noise, one level side alone may be that of a parameter which is only loosely held.
        let trusts_one_side = is_exact || self.headings.last_turned().is_some();
        for &axis in &survey.axes {
            let excursion = self.excursion(survey, bend, axis);
            if !trusts_one_side && !excursion.is_wide {
                continue;
            }
            let onward = End::toward(self.place[axis] - self.axes[axis].start);
            for end in [onward, onward.opposite()] {
                let is_final = match trusts_one_side {
                    true => self.axes[axis].bound(end).is_infinite(),
                    false => end != onward,
                };
                match self.ground(&excursion, end) {
                    Ground::Higher => return Ok(false),
                    Ground::Level if is_final && is_exact => {
                        return Err(NoSummit::Unbounded(axis, end));
                    }
                    Ground::Level if is_final => return Err(NoSummit::Ridge(axis)),
                    Ground::Lower if !trusts_one_side => break,
                    _ => {}
                }
            }
        }
        Ok(true)
    }

    /// Refuses a place past which the evidence stays as high for ever, on the line from the start.
    /// That needs no bend, and a logistic curve that has become a step has none.
    pub fn check_the_way_on(&self) -> Result<(), NoSummit> {
        let travel = |axis: usize| self.place[axis] - self.axes[axis].start;
        let is_open = |&it: &usize| self.axes[it].bound(End::toward(travel(it))).is_infinite();
        let share = |&it: &usize| travel(it).abs() / self.axes[it].unit(self.axes[it].start);
        let open = self.free_axes().filter(is_open);
        let furthest = open.max_by(|a, b| share(a).total_cmp(&share(b)));
        let Some(axis) = furthest.filter(|it| share(it) > 1.0) else {
            return Ok(());
        };
        let is_level = |times: f64| {
            let moves = Vec::from_iter(self.free_axes().map(|it| (it, times * travel(it))));
            self.heights(vec![self.moved(&moves)], 0)[0] >= self.height - self.margin()
        };
        match is_level(1.0) && is_level(8.0) {
            true => Err(NoSummit::Unbounded(axis, End::toward(travel(axis)))),
            false => Ok(()),
        }
    }

    /// How far the evidence should fall over an excursion: well clear of its noise.
    fn expected_fall(&self) -> f64 {
        FALL + 4.0 * self.margin()
    }

    fn excursion<'s>(&self, survey: &'s Survey, bend: &Cholesky, axis: usize) -> Excursion<'s> {
        let (line, changes) = (self.axes[axis], self.changes(survey, axis));
        let variance = bend.variance_of(&changes);
        let mut distance = (2.0 * self.expected_fall() * variance).sqrt();
        if line.is_logarithmic() {
            distance = distance.min(LONGEST_LOG_STEP);
        }
        let pulls = bend.solve(&changes).into_iter();
        Excursion {
            survey,
            axis,
            step: pulls.map(|it| it * distance / variance).collect(),
            is_wide: self.noise > 0.0 && distance > WIDE * line.unit(self.place[axis]),
        }
    }

    fn ground(&mut self, excursion: &Excursion, end: End) -> Ground {
        let (axis, slack) = (excursion.axis, LEVEL + self.margin());
        for times in [1.0, 2.0] {
            let (place, height) = self.profile(excursion, times * end.sign());
            if height > self.height + slack {
                (self.place, self.height) = (place, height);
                return Ground::Higher;
            } else if height < self.height - slack {
                return Ground::Lower;
            }
            // The second look is for a twin peak. In noise it would lose a curved ridge, so there
            // it is only for the twin that has the other sign.
            let is_mirrored =
                !self.axes[axis].is_logarithmic() && place[axis] * self.place[axis] < 0.0;
            if self.noise > 0.0 && !is_mirrored {
                break;
            }
        }
        Ground::Level
    }

    /// The best place with the parameter moved by so many excursions, and its height. Where the
    /// evidence has fallen as expected, the survey holds and has found that place already.
    fn profile(&self, excursion: &Excursion, times: f64) -> (Vec<f64>, f64) {
        let step = Vec::from_iter(excursion.step.iter().map(|it| it * times));
        let mut other = self.clone();
        other.go_to(self.after(excursion.survey, &step));
        let share = (self.height - other.height) / self.expected_fall();
        let is_as_expected = (0.5..2.0).contains(&share) && !excursion.is_wide;
        if other.height.is_finite() && !is_as_expected {
            other.held[excursion.axis] = Some(Hold::Wall);
            other.headings = Headings::along_axes(self.axes.len());
            other.climb();
        }
        (other.place, other.height)
    }
}
