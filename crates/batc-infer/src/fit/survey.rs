//! The slope and bend of the evidence, from differences.
//!
//! Along each axis the stride is such that the evidence falls by a set amount, well above its
//! noise. So the units of a parameter do not matter, and the same method serves exact evidence,
//! whose noise is rounding, and sampled evidence, whose strides are about a standard error.

use super::climber::Climber;
use super::quadratic::Quadratic;

const MOST_TRIES: usize = 10;

/// The evidence about the climber's place, in units of its strides.
pub struct Survey {
    /// The axes along which it changes, and which the quadratic is over.
    pub axes: Vec<usize>,
    pub quadratic: Quadratic,
}

/// The rise of the evidence one stride back and one ahead.
#[derive(Clone, Copy, Default)]
struct Flanks {
    back: f64,
    ahead: f64,
}

impl Flanks {
    fn bend(self) -> f64 {
        -(self.back + self.ahead)
    }
}

impl Climber<'_> {
    /// Sets the strides so that the evidence bends by about `fall` over each, and measures it.
    pub fn survey(&mut self, fall: f64) -> Survey {
        let flanks = self.tune_strides(fall);
        let floor = self.rounding();
        let is_felt = |&axis: &usize| {
            let Flanks { back, ahead } = flanks[axis];
            (back + ahead).is_finite() && back.abs() + ahead.abs() > floor
        };
        let axes: Vec<usize> = self.free_axes().filter(is_felt).collect();
        let quadratic = self.quadratic(&axes, &flanks, self.height, 0);
        Survey { axes, quadratic }
    }

    /// The same survey under other noise.
    pub fn survey_again(&self, survey: &Survey, replicate: u64) -> Quadratic {
        let height = self.heights(vec![self.place.clone()], replicate)[0];
        let mut flanks = vec![Flanks::default(); self.place.len()];
        self.measure_flanks(&survey.axes, height, replicate, &mut flanks);
        self.quadratic(&survey.axes, &flanks, height, replicate)
    }

    /// How the evidence bends along each of `axes` over these distances.
    pub fn bends_over(&self, axes: &[usize], distances: &[f64]) -> Vec<f64> {
        let sides = |(&axis, &distance): (&usize, &f64)| {
            [-distance, distance].map(|it| self.headed(&[(axis, it)]))
        };
        let heights = self.heights(axes.iter().zip(distances).flat_map(sides).collect(), 0);
        let bend = |pair: &[f64]| 2.0 * self.height - pair[0] - pair[1];
        heights.chunks(2).map(bend).collect()
    }

    fn tune_strides(&mut self, fall: f64) -> Vec<Flanks> {
        let mut flanks = vec![Flanks::default(); self.place.len()];
        // A stride that has met a wall does not grow again.
        let mut longest: Vec<f64> = (0..flanks.len())
            .map(|it| self.longest_stride(it))
            .collect();
        let mut untuned: Vec<usize> = self.free_axes().collect();
        let slack = if self.noise > 0.0 { 1.5 } else { 8.0 };
        for tries_left in (0..MOST_TRIES).rev() {
            self.measure_flanks(&untuned, self.height, 0, &mut flanks);
            untuned.retain(|&axis| {
                let (stride, bend) = (self.strides[axis], flanks[axis].bend());
                if !bend.is_finite() {
                    longest[axis] = stride / 8.0;
                }
                let growth = (2.0 * fall / bend.abs()).sqrt().clamp(1e-3, slack * slack);
                let wanted = (stride * growth).min(longest[axis]);
                let is_off = tries_left > 0 && !(1.0 / slack..slack).contains(&(wanted / stride));
                let is_off = is_off || (tries_left > 0 && !bend.is_finite());
                if is_off {
                    self.strides[axis] = wanted;
                }
                is_off
            });
        }
        flanks
    }

    fn longest_stride(&self, axis: usize) -> f64 {
        match self.axes[axis].is_logarithmic() {
            true if self.noise > 0.0 => 1.5,
            true => 0.25,
            false => 1e6 * self.axes[axis].unit(self.place[axis]),
        }
    }

    fn measure_flanks(&self, axes: &[usize], height: f64, replicate: u64, flanks: &mut [Flanks]) {
        let sides = |&axis: &usize| [-1.0, 1.0].map(|sign| self.strode(&[axis], sign));
        let heights = self.heights(axes.iter().flat_map(sides).collect(), replicate);
        for (&axis, pair) in axes.iter().zip(heights.chunks(2)) {
            flanks[axis] = Flanks {
                back: pair[0] - height,
                ahead: pair[1] - height,
            };
        }
    }

    fn quadratic(
        &self,
        axes: &[usize],
        flanks: &[Flanks],
        height: f64,
        replicate: u64,
    ) -> Quadratic {
        let count = axes.len();
        let pairs = || (0..count).flat_map(|row| (0..row).map(move |column| (row, column)));
        let corners = |(row, column): (usize, usize)| {
            [-1.0, 1.0].map(|sign| self.strode(&[axes[row], axes[column]], sign))
        };
        let heights = self.heights(pairs().flat_map(corners).collect(), replicate);
        let mut bend = vec![vec![0.0; count]; count];
        for (index, &axis) in axes.iter().enumerate() {
            bend[index][index] = flanks[axis].bend();
        }
        for ((row, column), pair) in pairs().zip(heights.chunks(2)) {
            let diagonal = 2.0 * height - pair[0] - pair[1];
            let cross = 0.5 * (diagonal - bend[row][row] - bend[column][column]);
            if cross.is_finite() {
                (bend[row][column], bend[column][row]) = (cross, cross);
            }
        }
        let slope = |&axis: &usize| 0.5 * (flanks[axis].ahead - flanks[axis].back);
        Quadratic {
            slope: axes.iter().map(slope).collect(),
            bend,
        }
    }

    fn strode(&self, axes: &[usize], sign: f64) -> Vec<f64> {
        let moves: Vec<_> = axes
            .iter()
            .map(|&it| (it, sign * self.strides[it]))
            .collect();
        self.headed(&moves)
    }
}
