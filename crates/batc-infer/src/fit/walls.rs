//! Places past which the history is impossible or the theory breaks down.

use super::climber::{Climber, Hold};
use super::summit::NoSummit;

/// A wall is sought up to 4 to this power of nudges away, and found to within this share of one.
const RUNGS: i32 = 13;
const TOUCH: f64 = 1e-7;

/// A small move along an axis that meets a wall.
#[derive(Clone, Copy)]
pub struct Wall {
    axis: usize,
    nudge: f64,
}

impl Climber<'_> {
    /// Holds those of `axes` that have come up against a wall, as the end of a uniform density
    /// does against the greatest reading.
    pub fn hold_at_walls(&mut self, axes: &[usize]) -> Result<bool, NoSummit> {
        let walled = match self.walled(axes) {
            Err(NoSummit::Cornered(_, yielding)) if self.evidence.is_exact() => {
                return self.round_corner(yielding);
            }
            walled => walled?,
        };
        for &axis in &walled {
            self.held[axis] = Some(Hold::Wall);
        }
        Ok(!walled.is_empty())
    }

    /// Slides along the walls with one axis pressed against each, and holds the axes that end there.
    fn round_corner(&mut self, first: usize) -> Result<bool, NoSummit> {
        let mut pressed: Vec<Wall> = Vec::new();
        let mut next = self.walls(first).pop();
        while let Some(wall) = next {
            pressed.push(wall);
            let is_loose = |axis: &usize| pressed.iter().all(|it| it.axis != *axis);
            let loose: Vec<usize> = self.free_axes().filter(is_loose).collect();
            self.crawl(&loose, &self.glances(&loose), &pressed);
            let blocks = |it: &Wall| {
                let nudged = self.moved(&[(it.axis, it.nudge)]);
                self.press(nudged, &pressed).is_none()
            };
            next = loose.iter().flat_map(|&it| self.walls(it)).find(blocks);
        }
        let inward = pressed.iter().map(|it| self.moved(&[(it.axis, -it.nudge)]));
        let heights = self.heights(inward.collect(), 0);
        if heights
            .iter()
            .all(|&it| it <= self.height + self.rounding())
        {
            for axis in Vec::from_iter(self.free_axes()) {
                self.held[axis] = (!self.walls(axis).is_empty()).then_some(Hold::Wall);
            }
        }
        Ok(true)
    }

    /// Moves the axes of `walls` until each just touches its wall, if a place can be found.
    pub fn press(&self, place: Vec<f64>, walls: &[Wall]) -> Option<Vec<f64>> {
        if walls.is_empty() {
            return Some(place);
        }
        let shifted = |place: &[f64], walls: &[Wall], nudges: f64| {
            let mut place = place.to_vec();
            walls
                .iter()
                .for_each(|it| place[it.axis] += nudges * it.nudge);
            place
        };
        let ladder = || (0..RUNGS).map(|it| 4_f64.powi(it));
        let mut retreats = ladder().map(|it| shifted(&place, walls, -it));
        let mut place = retreats.find(|it| self.is_open_at(it))?;
        for wall in walls.chunks(1) {
            let is_open = |nudges: f64| self.is_open_at(&shifted(&place, wall, nudges));
            let (mut open, mut shut) = (0.0, ladder().find(|&it| !is_open(it))?);
            while shut - open > TOUCH {
                let middle = 0.5 * (open + shut);
                *(if is_open(middle) {
                    &mut open
                } else {
                    &mut shut
                }) = middle;
            }
            place = shifted(&place, wall, open);
        }
        Some(place)
    }

    fn is_open_at(&self, place: &[f64]) -> bool {
        self.heights(vec![place.to_vec()], 0)[0].is_finite()
    }

    fn is_open(&self, moves: &[(usize, f64)]) -> bool {
        self.is_open_at(&self.moved(moves))
    }

    fn walls(&self, axis: usize) -> Vec<Wall> {
        let nudge = match self.axes[axis].is_logarithmic() {
            true => 1e-6,
            false => 1e-6 * self.place[axis].abs().max(1e-3),
        };
        let nudges = [-nudge, nudge].into_iter();
        let shut = nudges.filter(|&it| !self.is_open(&[(axis, it)]));
        shut.map(|nudge| Wall { axis, nudge }).collect()
    }

    /// Those of `axes` that have a wall of their own.
    fn walled(&self, axes: &[usize]) -> Result<Vec<usize>, NoSummit> {
        let mut walls: Vec<Wall> = Vec::new();
        for &axis in axes {
            let own = self.walls(axis);
            let is_alone = || {
                self.free_axes()
                    .all(|it| it == axis || self.walls(it).len() != 1)
            };
            if own.len() == 2 && is_alone() {
                return Err(NoSummit::Isolated(axis));
            }
            walls.extend(own.first());
        }
        for wall in &walls {
            let makes_room = |it: &&Wall| {
                it.axis != wall.axis
                    && self.is_open(&[(wall.axis, wall.nudge), (it.axis, -1e3 * it.nudge)])
            };
            if let Some(other) = walls.iter().find(makes_room) {
                return Err(NoSummit::Cornered(wall.axis, other.axis));
            }
        }
        Ok(walls.iter().map(|it| it.axis).collect())
    }
}
