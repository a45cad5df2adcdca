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

impl Climber<'_> {
    /// False if it has found higher ground, and gone there.
    pub fn is_on_top(&mut self, survey: &Survey, bend: &Cholesky) -> Result<bool, NoSummit> {
        let is_exact = self.noise == 0.0;
        if !is_exact && self.headings.last_turned().is_none() {
            return Ok(true);
        }
        let (fall, slack) = (FALL + 4.0 * self.margin(), LEVEL + self.margin());
        for &axis in &survey.axes {
            let step = self.profile_step(survey, bend, axis, fall);
            let onward = End::toward(self.place[axis] - self.axes[axis].start);
            'ends: for end in [onward, onward.opposite()] {
                for times in [1.0, 2.0] {
                    let step = Vec::from_iter(step.iter().map(|it| it * times * end.sign()));
                    let (place, height) = self.profile(self.after(survey, &step), axis, fall);
                    if height > self.height + slack {
                        (self.place, self.height) = (place, height);
                        return Ok(false);
                    } else if height < self.height - slack {
                        continue 'ends;
                    }
                    // The second look is for a twin peak. In noise it would lose a curved ridge,
                    // so there it is only for the twin that has the other sign.
                    let is_mirrored =
                        !self.axes[axis].is_logarithmic() && place[axis] * self.place[axis] < 0.0;
                    if !is_exact && !is_mirrored {
                        break;
                    }
                }
                if self.axes[axis].bound(end).is_infinite() {
                    return Err(match is_exact {
                        true => NoSummit::Unbounded(axis, end),
                        false => NoSummit::Ridge(axis),
                    });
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

    /// The strides that raise `axis`, and by the survey lose no more than they must: `fall`.
    fn profile_step(&self, survey: &Survey, bend: &Cholesky, axis: usize, fall: f64) -> Vec<f64> {
        let changes = self.changes(survey, axis);
        let variance = bend.variance_of(&changes);
        let mut distance = (2.0 * fall * variance).sqrt();
        if self.axes[axis].is_logarithmic() {
            distance = distance.min(LONGEST_LOG_STEP);
        }
        Vec::from_iter(
            bend.solve(&changes)
                .iter()
                .map(|it| it * distance / variance),
        )
    }

    /// The best place with `axis` as it is at `place`, and its height. Where the evidence there has
    /// fallen by about the expected `fall`, the survey holds and that is `place` itself.
    fn profile(&self, place: Vec<f64>, axis: usize, fall: f64) -> (Vec<f64>, f64) {
        let mut other = self.clone();
        other.go_to(place);
        let is_as_expected = (0.5..2.0).contains(&((self.height - other.height) / fall));
        if other.height.is_finite() && !is_as_expected {
            other.held[axis] = Some(Hold::Wall);
            other.headings = Headings::along_axes(self.axes.len());
            other.climb();
        }
        (other.place, other.height)
    }
}
