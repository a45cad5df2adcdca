//! From a start to the greatest evidence, and what can be said of the parameters there.

use super::axis::End;
use super::climber::{Climber, Hold, LONGEST_LOG_STEP};
use super::evidence::Evidence;
use super::quadratic::{Cholesky, Quadratic};
use super::survey::Survey;
use super::valley::Headings;
use crate::error::Failure;

const MOST_CLIMBS: usize = 24;
/// A bend this many times what the stride was tuned to is a step, which no stride smooths.
const CLIFF: f64 = 1e3;
/// The surveys that are averaged at the top of sampled evidence.
const FINAL_SURVEYS: u64 = 4;

/// Why there is no one best value. Parameters go by their numbers.
#[derive(Clone, Debug)]
pub enum NoSummit {
    /// The evidence never falls toward this end.
    Unbounded(usize, End),
    NoEffect(usize),
    /// This parameter can trade against those before it.
    Ridge(usize),
    /// These two meet a wall that is not along either axis, and which the search cannot follow.
    Cornered(usize, usize),
    /// It has a wall on both sides, as a whole number does.
    Isolated(usize),
    /// The samples' noise hides the bend along it.
    Blurred(usize),
    OutOfSteps,
}

pub struct Summit {
    pub values: Vec<f64>,
    /// None at a bound or an edge, where the bend says nothing of the error.
    pub std_errors: Vec<Option<f64>>,
    /// The part of each standard error that more samples would remove.
    pub sampling_errors: Vec<Option<f64>>,
    pub log_evidence: f64,
    /// The standard deviation of one run's log evidence.
    pub noise: f64,
    /// Whether the samples were too few to rule out a bias.
    pub is_rough: bool,
}

impl<'a> Climber<'a> {
    pub fn find_summit(&mut self) -> Result<Summit, NoSummit> {
        let first = self.ascend();
        match first {
            Err(NoSummit::Ridge(_) | NoSummit::OutOfSteps) if self.evidence.is_exact() => {
                self.ascend_with_care().or(first)
            }
            _ => first,
        }
    }

    /// What passed for a ridge may be a saddle, or a narrow valley with a top.
    fn ascend_with_care(&mut self) -> Result<Summit, NoSummit> {
        let axes: Vec<usize> = self.free_axes().collect();
        self.crawl(&axes, &self.glances(&axes), &[]);
        self.follows_valleys = true;
        self.ascend()
    }

    fn ascend(&mut self) -> Result<Summit, NoSummit> {
        for _ in 0..MOST_CLIMBS {
            let survey = self.climb().ok_or(NoSummit::OutOfSteps)?;
            let doubtful: Vec<usize> = self
                .free_axes()
                .filter(|&it| self.is_slack(&survey, it))
                .collect();
            if !self.scout(&doubtful)
                && !self.hold_at_walls(&doubtful)?
                && !self.hold_one(&doubtful)?
                && let Some(summit) = self.conclude(survey)?
            {
                return Ok(summit);
            }
            self.headings = Headings::along_axes(self.axes.len());
        }
        Err(NoSummit::OutOfSteps)
    }

    /// Climbs on from here by a better estimate of the same evidence, without looking far.
    pub fn refine_on(&mut self, evidence: &'a Evidence<'a>) -> Result<Summit, NoSummit> {
        self.evidence = evidence;
        self.go_to(self.place.clone());
        for _ in 0..MOST_CLIMBS {
            let survey = self.climb().filter(|_| self.height.is_finite());
            if let Some(summit) = self.conclude(survey.ok_or(NoSummit::OutOfSteps)?)? {
                return Ok(summit);
            }
        }
        Err(NoSummit::OutOfSteps)
    }

    /// An axis that seems to bend the wrong way, or whose strides were cut short because all
    /// samples die a little way off.
    fn blurred_axis(&self, survey: &Survey) -> Option<usize> {
        let is_measured = |axis: usize| {
            let index = survey.axes.iter().position(|&it| it == axis);
            index.is_some_and(|it| survey.quadratic.bend[it][it] > self.margin())
        };
        let dies_at = |axis: usize, units: f64| {
            let place = self.moved(&[(axis, units * self.axes[axis].unit(self.place[axis]))]);
            let refusal = self.evidence.at(&self.values(&place), 0).err();
            refusal.is_some_and(|it| it.stop.failure == Failure::NoSurvivor)
        };
        let bends = survey.axes.iter().zip(0..);
        let mut hollow = bends.filter(|&(_, it)| survey.quadratic.bend[it][it] <= 0.0);
        if let Some((&axis, _)) = hollow
            .next()
            .filter(|_| self.headings.last_turned().is_none())
        {
            return Some(axis);
        }
        let inner =
            (0..self.axes.len()).filter(|&it| !matches!(self.held[it], Some(Hold::Bound(_))));
        inner
            .filter(|&it| !is_measured(it))
            .find(|&it| dies_at(it, -0.1) || dies_at(it, 0.1))
    }

    /// Whether the evidence fails to pin an axis down to a small part of its unit.
    fn is_slack(&self, survey: &Survey, axis: usize) -> bool {
        let Some(index) = survey.axes.iter().position(|&it| it == axis) else {
            return true;
        };
        let strides = self.axes[axis].unit(self.place[axis]) / self.strides[axis];
        let bend = survey.quadratic.bend[index][index];
        // A stride that a wall has cut short bends by no more than rounding.
        bend * strides * strides < 10.0 || bend < 1e-3 * self.fall() || self.is_cliff(bend)
    }

    fn is_cliff(&self, bend: f64) -> bool {
        self.noise == 0.0 && bend.abs() > CLIFF * self.fall()
    }

    /// Holds one of `axes` at a bound, if the evidence is as high there as here.
    fn hold_one(&mut self, axes: &[usize]) -> Result<bool, NoSummit> {
        for &axis in axes {
            let line = self.axes[axis];
            let at = |place: f64| self.moved(&[(axis, place - self.place[axis])]);
            let ends = self.heights(End::BOTH.map(|it| at(line.limit(it))).to_vec(), 0);
            let is_level = |height: f64| height >= self.height - self.margin();
            let end = match (is_level(ends[0]), is_level(ends[1])) {
                (true, true) => return Err(NoSummit::NoEffect(axis)),
                (true, false) => End::Low,
                (false, true) => End::High,
                (false, false) if self.has_run_into_a_limit(axis) => {
                    return Err(NoSummit::Unbounded(axis, End::High));
                }
                (false, false) => continue,
            };
            let (limit, inside) = (at(line.limit(end)), at(line.limit(end) - 5.0 * end.sign()));
            let inside = self.heights(vec![inside], 0)[0];
            self.go_to(limit);
            if line.bound(end).is_infinite() || self.height - inside > 0.01 + self.margin() {
                return Err(NoSummit::Unbounded(axis, end));
            }
            self.held[axis] = Some(Hold::Bound(end));
            return Ok(true);
        }
        Ok(false)
    }

    /// Whether an axis has climbed a long plateau, up to the greatest number that a density takes.
    fn has_run_into_a_limit(&self, axis: usize) -> bool {
        let line = self.axes[axis];
        let back = self.moved(&[(axis, -LONGEST_LOG_STEP)]);
        self.noise == 0.0
            && line.is_logarithmic()
            && line.range.high.is_infinite()
            && back[axis] > line.start
            && self.heights(vec![back], 0)[0] >= self.height - self.margin()
    }

    /// `None` if a last look round has led to higher ground.
    fn conclude(&mut self, mut survey: Survey) -> Result<Option<Summit>, NoSummit> {
        self.check_the_way_on()?;
        if self.noise > 0.0 {
            self.average(&mut survey);
            if let Some(axis) = self.blurred_axis(&survey) {
                return Err(NoSummit::Blurred(axis));
            }
        }
        let least = if self.noise > 0.0 { 1e-3 } else { 1e-5 };
        let factor = |it: &Survey| {
            Cholesky::of(&it.quadratic.bend, least).map_err(|row| NoSummit::Ridge(it.axes[row]))
        };
        let turned = self.headings.last_turned();
        if let Some(axis) = turned.filter(|_| survey.axes.len() < self.free_axes().count()) {
            return Err(NoSummit::Ridge(axis));
        }
        let is_kinked = self.noise == 0.0 && self.is_kinked(&survey);
        // A straight heading leaves a curved ridge, and the evidence then falls for that alone.
        if let Some(axis) = turned.filter(|_| is_kinked) {
            return Err(NoSummit::Ridge(axis));
        }
        if is_kinked || self.has_stalled(&survey) {
            self.take_last_step(&survey);
            self.crawl(&survey.axes, &self.reaches(&survey), &[]);
            survey = self.survey(1.0);
        } else {
            factor(&survey)?;
            self.take_last_step(&survey);
        }
        let bend = factor(&survey)?;
        if !self.is_on_top(&survey, &bend)? {
            return Ok(None);
        }
        Ok(Some(self.summit(&survey, &bend)))
    }

    fn summit(&self, survey: &Survey, bend: &Cholesky) -> Summit {
        let mut summit = Summit {
            values: self.values(&self.place_with_signs_kept()),
            std_errors: vec![None; self.axes.len()],
            sampling_errors: vec![None; self.axes.len()],
            log_evidence: self.height,
            noise: self.noise,
            is_rough: false,
        };
        // Each slope is half the difference of two heights, in each of the surveys.
        let slope_noise = self.noise / (2.0 * FINAL_SURVEYS as f64).sqrt();
        for &axis in &survey.axes {
            let (line, place) = (self.axes[axis], self.place[axis]);
            if self.is_cliff(self.bends_over(&[axis], &[1e-6 * self.strides[axis]])[0]) {
                continue;
            }
            let changes = self.changes(survey, axis);
            let pulls = bend.solve(&changes).into_iter();
            let wobble = slope_noise * pulls.fold(0.0, f64::hypot);
            let error = bend.variance_of(&changes).sqrt().hypot(wobble);
            summit.std_errors[axis] = Some(line.slope(place) * error);
            summit.sampling_errors[axis] = Some(line.slope(place) * wobble);
        }
        for (axis, hold) in self.held.iter().enumerate() {
            if let Some(Hold::Bound(end)) = *hold {
                summit.values[axis] = self.axes[axis].bound(end);
            }
        }
        summit
    }

    /// A number whose sign does not matter, such as a deviation that is squared, gets its start's.
    fn place_with_signs_kept(&self) -> Vec<f64> {
        let mut place = self.place.clone();
        for (axis, line) in self.axes.iter().enumerate() {
            if !line.is_logarithmic() && (place[axis] < 0.0) != (line.start < 0.0) {
                place[axis] = -place[axis];
                if self.heights(vec![place.clone()], 0)[0] < self.height - self.rounding() {
                    place[axis] = -place[axis];
                }
            }
        }
        place
    }

    fn average(&self, survey: &mut Survey) {
        let is_finite = |it: &Quadratic| it.slope.iter().all(|it| it.is_finite());
        let others = (1..FINAL_SURVEYS).map(|replicate| self.survey_again(survey, replicate));
        let others: Vec<Quadratic> = others.filter(is_finite).collect();
        for (count, other) in (2..).zip(&others) {
            survey.quadratic.blend(other, 1.0 / f64::from(count));
        }
    }

    /// Whether the climb ended short of the top that the survey promises, as it does on a crease.
    fn has_stalled(&self, survey: &Survey) -> bool {
        let Quadratic { bend, .. } = &survey.quadratic;
        let is_far = |step: Vec<f64>| survey.quadratic.gain(&step) > self.fall();
        let is_sharp = (0..bend.len()).any(|it| self.is_cliff(bend[it][it]));
        self.noise == 0.0 && (is_sharp || survey.quadratic.top(&[]).is_some_and(is_far))
    }

    /// A standard error along each of the survey's headings, were the others fixed.
    fn reaches(&self, survey: &Survey) -> Vec<f64> {
        let std_error = |(index, &axis): (usize, &usize)| {
            let distance = self.strides[axis] / survey.quadratic.bend[index][index].abs().sqrt();
            distance.min(self.axes[axis].unit(self.place[axis]) * 1e3)
        };
        survey.axes.iter().enumerate().map(std_error).collect()
    }

    /// Whether the bend at the top is unlike that over a standard error, as at a corner of a sum
    /// of absolute values. The wider view then gives the honest error.
    fn is_kinked(&self, survey: &Survey) -> bool {
        let bends = self.bends_over(&survey.axes, &self.reaches(survey));
        bends
            .iter()
            .any(|it| it.is_finite() && !(0.4..2.5).contains(it))
    }

    /// It is too small to be told from noise, so it is taken unless it clearly loses.
    fn take_last_step(&mut self, survey: &Survey) {
        if let Some(step) = survey.quadratic.top(&[]) {
            let (place, height) = (self.place.clone(), self.height);
            self.go_to(self.after(survey, &step));
            if self.height < height - self.rounding() - 4.0 * self.noise {
                (self.place, self.height) = (place, height);
            }
        }
    }
}
