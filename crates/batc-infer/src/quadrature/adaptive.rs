//! Integrates a curve by cutting the line into panels, the worst first.
//!
//! Interval arithmetic bounds every panel that the rule has not been applied to, and says where
//! the rule can be trusted. So no jump or narrow peak is missed, wherever it lies.

use batc_theory::Support;

use super::curve::{Curve, Outline};
use super::enclosure::Texture;
use super::mass::Mass;
use super::panel::{Knowledge, Panel, Yardstick};

/// The relative error that each panel may cause.
const TOLERANCE: f64 = 1e-12;
/// The error that may be left where doubles end, or cannot resolve a pole.
const LEFT_OVER: f64 = 1e-9;
/// The share of the mass that may lie in the gap between two doubles at a jump. Rounding the
/// theory's own numbers moves the jump as far.
const AT_JUMPS: f64 = 1e-4;
/// The line ends here, so that squares do not overflow.
const FARTHEST: f64 = 1e100;
/// A round refines the panels whose errors are within this factor of the worst.
const ROUND_SPREAD: f64 = 1e3;
const MOST_PANELS: usize = 6_000;

struct Integration<'c> {
    curve: &'c mut Curve,
    panels: Vec<Panel>,
    /// Stretches that cannot be cut further.
    left_over: Vec<Panel>,
    /// The log mass of the gap at each jump.
    jumps: Vec<f64>,
}

/// `None` if it cannot be sure of the result before the curve's work reaches `budget`.
pub fn integrate(curve: &mut Curve, support: Support, budget: usize) -> Option<Mass> {
    let (low, high) = (support.low.max(-FARTHEST), support.high.min(FARTHEST));
    let cut_ends = [(support.low, low), (support.high, high)].into_iter();
    let tails: Vec<Outline> = cut_ends
        .filter(|it| it.0 != it.1)
        .map(|it| curve.outline(it.1, it.1))
        .collect();
    let mut integration = Integration {
        panels: vec![Panel::bounded(curve, (low < high).then_some(low)?, high)],
        curve,
        left_over: Vec::new(),
        jumps: Vec::new(),
    };
    let yardstick = integration.refine_all(budget)?;
    let tails = tails.iter().map(|it| yardstick.log_loss(FARTHEST, it));
    let left_over = integration
        .left_over
        .iter()
        .map(|it| it.log_error(&yardstick));
    let jumps = integration.jumps.iter().map(|&it| yardstick.log_share(it));
    let lost = tails.chain(left_over);
    let is_sure = match yardstick.is_empty() {
        true => lost.fold(f64::NEG_INFINITY, f64::max) == f64::NEG_INFINITY,
        false => {
            lost.map(f64::exp).sum::<f64>() <= LEFT_OVER
                && jumps.map(f64::exp).sum::<f64>() <= AT_JUMPS
        }
    };
    is_sure.then_some(yardstick.total)
}

impl Integration<'_> {
    fn refine_all(&mut self, budget: usize) -> Option<Yardstick> {
        loop {
            let yardstick = Yardstick::of(&self.panels, self.curve.quantity_count());
            let errors: Vec<f64> = self
                .panels
                .iter()
                .map(|it| it.log_error(&yardstick))
                .collect();
            let worst = errors.iter().copied().fold(f64::NEG_INFINITY, f64::max);
            let enough = if yardstick.is_empty() {
                f64::MIN
            } else {
                TOLERANCE.ln()
            };
            if errors.iter().any(|it| it.is_nan()) || self.panels.len() > MOST_PANELS {
                return None;
            } else if worst < enough {
                return Some(yardstick);
            }
            let threshold = (worst - ROUND_SPREAD.ln()).max(enough);
            self.curve.work += errors.len() * (1 + self.curve.quantity_count());
            for (panel, error) in std::mem::take(&mut self.panels).into_iter().zip(errors) {
                if error < threshold {
                    self.panels.push(panel);
                } else if self.curve.work < budget {
                    self.refine(panel)?;
                } else {
                    return None;
                }
            }
        }
    }

    fn refine(&mut self, mut panel: Panel) -> Option<()> {
        let (low, high) = (panel.low, panel.high);
        match (panel.texture(), middle(low, high)) {
            (Some(Texture::Gentle), _) => {
                panel.integrate(self.curve)?;
                self.panels.push(panel);
            }
            (Some(Texture::Broken), _) => self.cut_at_break(low, high),
            (_, None) => self.left_over.push(panel),
            (texture, Some(middle)) => {
                for (low, high) in [(low, middle), (middle, high)] {
                    let mut half = Panel::bounded(self.curve, low, high);
                    // The total must not lose the mass that it has already counted.
                    if texture.is_none() && half.texture() == Some(Texture::Gentle) {
                        half.integrate(self.curve)?;
                    }
                    self.panels.push(half);
                }
            }
        }
        Some(())
    }

    /// Closes in on a break while there seems to be only one, and cuts on both sides of it.
    fn cut_at_break(&mut self, low: f64, high: f64) {
        let (mut left, mut right) = (low, high);
        while let Some(middle) = middle_double(left, right) {
            let mut is_broken =
                |low, high| self.curve.outline(low, high).texture == Texture::Broken;
            match (is_broken(left, middle), is_broken(middle, right)) {
                (true, false) => right = middle,
                (false, true) => left = middle,
                _ => return self.add_between(&[low, left, middle, right, high]),
            }
        }
        self.add_between(&[low, left]);
        self.add_between(&[right, high]);
        self.note_gap(left, right);
    }

    fn add_between(&mut self, cuts: &[f64]) {
        for pair in cuts.windows(2).filter(|it| it[0] < it[1]) {
            self.panels
                .push(Panel::bounded(self.curve, pair[0], pair[1]));
        }
    }

    /// The stretch between two neighbouring doubles is left out. Its weight is judged from its ends.
    fn note_gap(&mut self, low: f64, high: f64) {
        let ends = [low, high].map(|it| self.curve.outline(it, it));
        let is_pole = ends.iter().any(|it| it.is_unbounded);
        for outline in ends.into_iter().filter(|it| !it.is_unbounded) {
            if is_pole {
                let knowledge = Knowledge::Bounded(outline);
                self.left_over.push(Panel {
                    low,
                    high,
                    knowledge,
                });
            } else {
                self.jumps
                    .push((high - low).ln() + outline.greatest_log_weight);
            }
        }
    }
}

/// Where to cut a panel. One that spans many orders of magnitude is cut among them.
fn middle(low: f64, high: f64) -> Option<f64> {
    const SPAN: f64 = 16.0;
    let (near, far) = (low.abs().min(high.abs()), low.abs().max(high.abs()));
    let sign = if high > 0.0 { 1.0 } else { -1.0 };
    let middle = match far / near.max(1.0) {
        _ if low < 0.0 && high > 0.0 => 0.0,
        ratio if ratio > SPAN => sign * far / ratio.sqrt(),
        _ if near < far * 1e-6 => sign * far / SPAN,
        _ => low.midpoint(high),
    };
    Some(middle).filter(|&it| low < it && it < high)
}

/// The double with as many others on each side, so that 64 cuts reach any one.
fn middle_double(low: f64, high: f64) -> Option<f64> {
    let rank = |value: f64| value.abs().to_bits() as i64 * if value < 0.0 { -1 } else { 1 };
    let halfway = rank(low).midpoint(rank(high));
    let middle = f64::from_bits(halfway.unsigned_abs()).copysign(halfway as f64);
    Some(middle).filter(|&it| low < it && it < high)
}
