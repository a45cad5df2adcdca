//! [`Density::at_score`] for many scores and one set of parameters, as a piecewise polynomial.
//!
//! A piece is fitted when a score first falls in it. It depends on its ends and the parameters
//! alone, so no value depends on what was asked before.

use std::array;
use std::cell::OnceCell;
use std::f64::consts::PI;

use super::quantile::FARTHEST_SCORE;
use super::{Density, Measure};
use crate::{Arena, Contents, Expr};

const WIDTH: f64 = 0.5;
const PIECES: u8 = (2.0 * FARTHEST_SCORE / WIDTH) as u8;
/// A piece that does not fit is halved, down to this width.
const LEAST_WIDTH: f64 = WIDTH / 256.0;
const BATCH: usize = 64;
const NODES: usize = 12;
/// Where a fit is checked: midway between nodes, and where they are furthest apart.
const PROBES: [f64; 2] = [-0.28, 0.28];

/// A fit must be this near in its score, and in proportion to its value.
const SCORE_ERROR: f64 = 1e-9;
const RELATIVE_ERROR: f64 = 2e-10;

/// A density's values by their scores.
pub struct ScoreTable {
    source: Source,
    pieces: Vec<OnceCell<Box<Piece>>>,
}

struct Source {
    density: Density,
    parameters: Vec<f64>,
}

/// A stretch of scores.
struct Piece {
    middle: f64,
    half_width: f64,
    form: Form,
}

enum Form {
    Fitted(Fit),
    Halved([OnceCell<Box<Piece>>; 2]),
    Searched,
}

/// A polynomial in the distance from a piece's middle, held between its values at the ends.
struct Fit {
    coefficients: [f64; NODES],
    low: f64,
    high: f64,
}

impl ScoreTable {
    /// Whether a table is likely to pay in a kernel. A count is found nearly as fast without one,
    /// so its parameters must be sure to recur.
    pub fn suits(arena: &Arena, density: Density, parameters: &[Expr]) -> bool {
        parameters.iter().all(|&it| match density.measure() {
            Measure::Counting => arena.constant(it).is_some(),
            _ => !arena.contains(it, Contents::VARYING),
        })
    }

    pub fn new(density: Density, parameters: &[f64]) -> Self {
        let parameters = parameters.to_vec();
        Self {
            source: Source {
                density,
                parameters,
            },
            pieces: (0..PIECES).map(|_| OnceCell::new()).collect(),
        }
    }

    /// Replaces each score by its value.
    pub fn look_up(&self, scores: &mut [f64]) {
        // A processor overlaps the turns of short loops better than those of one long one.
        for scores in scores.chunks_mut(BATCH) {
            let mut indices = [0; BATCH];
            for (score, index) in scores.iter_mut().zip(&mut indices) {
                *score = score.clamp(-FARTHEST_SCORE, FARTHEST_SCORE);
                *index = (((*score + FARTHEST_SCORE) / WIDTH) as u8).min(PIECES - 1);
            }
            for (score, index) in scores.iter_mut().zip(indices) {
                *score = self.smooth_at(*score, index);
            }
        }
        if self.source.density.measure() == Measure::Counting {
            scores.iter_mut().for_each(|it| *it = it.floor());
        }
    }

    #[inline]
    fn smooth_at(&self, score: f64, index: u8) -> f64 {
        if score.is_nan() {
            return score;
        }
        let mut piece = self.pieces[usize::from(index)].get_or_init(|| {
            let middle = (f64::from(index) + 0.5) * WIDTH - FARTHEST_SCORE;
            self.source.piece(middle, WIDTH / 2.0)
        });
        loop {
            match &piece.form {
                Form::Fitted(fit) => return fit.at(score - piece.middle),
                Form::Searched => return self.source.at_score(score),
                Form::Halved(halves) => {
                    let quarter = piece.half_width / 2.0;
                    let middle = piece.middle + quarter.copysign(score - piece.middle);
                    piece = halves[usize::from(middle > piece.middle)]
                        .get_or_init(|| self.source.piece(middle, quarter));
                }
            }
        }
    }
}

impl Source {
    fn at_score(&self, score: f64) -> f64 {
        self.density.at_score(score, &self.parameters)
    }

    #[cold]
    fn piece(&self, middle: f64, half_width: f64) -> Box<Piece> {
        let [low, high] = [middle - half_width, middle + half_width].map(|it| self.at_score(it));
        let form = match () {
            _ if low.is_nan() || high.is_nan() => Form::Searched,
            _ if low >= high - f64::MIN_POSITIVE => Form::Fitted(Fit::constant(low)),
            _ if let Some(fit) = self.fit(middle, half_width, low, high) => Form::Fitted(fit),
            _ if half_width >= LEAST_WIDTH => Form::Halved(Default::default()),
            _ => Form::Searched,
        };
        Box::new(Piece {
            middle,
            half_width,
            form,
        })
    }

    /// The polynomial through Chebyshev's extreme points, if it is near enough between them.
    fn fit(&self, middle: f64, half_width: f64, low: f64, high: f64) -> Option<Fit> {
        let exact = |offset| {
            self.density
                .smooth_at_score(middle + offset, &self.parameters)
        };
        let nodes = array::from_fn(|k| -half_width * (PI * k as f64 / (NODES - 1) as f64).cos());
        let values = nodes.map(exact);
        let slope = (values[NODES - 1] - values[0]) / (2.0 * half_width);
        let coefficients = interpolate(nodes, values);
        let is_near = |offset: f64| {
            let value = exact(offset);
            let allowed = (SCORE_ERROR * slope).min(RELATIVE_ERROR * value.abs());
            // The search itself rounds a logarithm.
            let rounding = 2.0 * f64::EPSILON * value.abs() * (1.0 + value.abs().ln_1p());
            (polynomial(&coefficients, offset) - value).abs() <= allowed + rounding
        };
        let is_good = PROBES.iter().all(|it| is_near(it * half_width));
        is_good.then_some(Fit {
            coefficients,
            low,
            high,
        })
    }
}

impl Fit {
    fn constant(value: f64) -> Self {
        Self {
            coefficients: [0.0; NODES],
            low: value,
            high: value,
        }
    }

    #[inline]
    fn at(&self, offset: f64) -> f64 {
        // `clamp` would check its bounds each time, and `max` would check for NaN.
        let value = polynomial(&self.coefficients, offset);
        let value = if value > self.low { value } else { self.low };
        if value < self.high { value } else { self.high }
    }
}

/// The even and the odd powers are summed apart, so that the two sums overlap.
#[inline]
fn polynomial(coefficients: &[f64; NODES], x: f64) -> f64 {
    let pairs = coefficients.as_chunks().0.iter().rev().copied();
    let sums = pairs.reduce(|[even, odd], [a, b]| [even * (x * x) + a, odd * (x * x) + b]);
    sums.map_or(0.0, |[even, odd]| even + odd * x)
}

/// The coefficients, from the constant up, of the polynomial through these points. Newton's divided
/// differences are multiplied out in place, as Björck and Pereyra do (1970).
fn interpolate(nodes: [f64; NODES], mut values: [f64; NODES]) -> [f64; NODES] {
    for order in 1..NODES {
        for k in (order..NODES).rev() {
            values[k] = (values[k] - values[k - 1]) / (nodes[k] - nodes[k - order]);
        }
    }
    for order in (0..NODES - 1).rev() {
        for k in order..NODES - 1 {
            values[k] -= nodes[order] * values[k + 1];
        }
    }
    values
}
