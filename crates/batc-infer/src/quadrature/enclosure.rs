//! Interval arithmetic that also tells how smooth a function is over the interval.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use batc_theory::Function;

/// A function is steep where an operand's distance from a singularity varies by more than this.
const MOST_RATIO: f64 = 64.0;
/// It is steep where the operand of an exponential or a wave varies by more than this.
const MOST_SWEEP: f64 = 32.0;
/// An exponential is too small to hide anything below this.
const FAINT_EXPONENT: f64 = -60.0;
/// Where the logarithm of the gamma function is least, and that least value.
const LOG_GAMMA_TURN: [f64; 2] = [1.461_632_144_968_363, -0.121_486_290_535_85];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Texture {
    /// A rule's nodes see all of its shape.
    Gentle,
    /// It is smooth, but a peak could lie between the nodes.
    Steep,
    /// It may jump, bend, or have a pole.
    Broken,
}

/// The values that a function takes over an interval. Both ends are NaN if it is NaN throughout.
#[derive(Clone, Copy, Debug)]
pub struct Enclosure {
    pub low: f64,
    pub high: f64,
    pub texture: Texture,
}

impl Enclosure {
    const ANYTHING: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY).at_least(Texture::Broken);
    const UNDECIDED: Self = Self::new(0.0, 1.0).at_least(Texture::Broken);

    pub const fn new(low: f64, high: f64) -> Self {
        let texture = Texture::Gentle;
        Self { low, high, texture }
    }

    pub fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    pub fn is_point(self) -> bool {
        self.texture != Texture::Broken && (self.low == self.high || self.low.is_nan())
    }

    const fn at_least(mut self, texture: Texture) -> Self {
        if texture as u8 > self.texture as u8 {
            self.texture = texture;
        }
        self
    }

    fn steep_if(self, is_steep: bool) -> Self {
        self.at_least(if is_steep {
            Texture::Steep
        } else {
            Texture::Gentle
        })
    }

    fn width(self) -> f64 {
        self.high - self.low
    }

    /// Its distances from zero.
    pub fn size(self) -> Self {
        Self::new(self.low.max(-self.high).max(0.0), self.high.max(-self.low))
    }

    fn nears_zero(self) -> bool {
        let size = self.size();
        size.low * MOST_RATIO < size.high
    }

    fn hull<const N: usize>(values: [f64; N]) -> Self {
        if values.iter().any(|it| it.is_nan()) {
            return Self::ANYTHING;
        }
        let [low, high] = [f64::min, f64::max].map(|pick| values.into_iter().fold(values[0], pick));
        Self::new(low, high)
    }

    /// Under a function that is monotone here.
    fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self::hull([function(self.low), function(self.high)])
    }

    /// Under a function that is monotone here in each operand.
    fn zip(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        let (a, b) = (self, other);
        let corners = [
            (a.low, b.low),
            (a.low, b.high),
            (a.high, b.low),
            (a.high, b.high),
        ];
        Self::hull(corners.map(|(a, b)| function(a, b)))
    }

    /// Under a monotone function that is singular at the ends of its domain.
    fn within(self, [low, high]: [f64; 2], function: impl Fn(f64) -> f64) -> Self {
        if self.high < low || self.low > high {
            return Self::point(f64::NAN);
        } else if self.width() > 0.0 && (self.high == low || self.low == high) {
            // Its one value may be a weight of zero, which would hide that all the rest is NaN.
            return Self::ANYTHING;
        }
        let image = Self::new(self.low.max(low), self.high.min(high)).map(function);
        if self.low < low || self.high > high || !image.width().is_finite() {
            return image.at_least(Texture::Broken);
        }
        let nears = |end: f64| end.is_finite() && self.map(|it| it - end).nears_zero();
        image.steep_if(nears(low) || nears(high))
    }

    fn truth(self) -> Option<bool> {
        match self.size() {
            size if size.low > 0.0 || self.is_point() && self.low.is_nan() => Some(true),
            _ => self.is_point().then_some(false),
        }
    }

    fn decided(truth: Option<bool>) -> Self {
        truth.map_or(Self::UNDECIDED, |it| Self::point(f64::from(it)))
    }

    /// Either of two, where it is not known which.
    fn either(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high)).at_least(Texture::Broken)
    }

    pub fn square(self) -> Self {
        self.size().map(|it| it * it).at_least(self.texture)
    }

    pub fn apply(function: Function, operands: &[Self]) -> Self {
        if operands.iter().all(|it| it.is_point()) {
            let value = |position: usize| operands.get(position).map_or(0.0, |it| it.low);
            return Self::point(function.apply(&[0, 1, 2].map(value)[..operands.len()]));
        }
        Self::choice(function, operands).unwrap_or_else(|| {
            let texture = operands.iter().map(|it| it.texture).max();
            let image = match *operands {
                _ if operands.iter().any(|it| it.low.is_nan()) => Self::point(f64::NAN),
                [a] => a.unary(function),
                [a, b] => a.binary(function, b),
                _ => Self::ANYTHING,
            };
            image.at_least(texture.unwrap_or(Texture::Gentle))
        })
    }

    /// The functions whose result need not be as rough as their operands.
    fn choice(function: Function, operands: &[Self]) -> Option<Self> {
        use Function::*;
        let test = |holds: bool, fails: bool| Self::decided((holds || fails).then_some(holds));
        let is = |operand: Self, truth: bool| operand.truth() == Some(truth);
        Some(match (function, operands) {
            (If, &[test, yes, no]) => match test.truth() {
                Some(truth) => [no, yes][usize::from(truth)],
                None => yes.either(no),
            },
            (Less | AtMost | Equal, &[a, b]) if a.low.is_nan() || b.low.is_nan() => {
                test(false, true)
            }
            (Less, &[a, b]) => test(a.high < b.low, a.low >= b.high),
            (AtMost, &[a, b]) => test(a.high <= b.low, a.low > b.high),
            (Equal, &[a, b]) => test(false, a.high < b.low || b.high < a.low),
            (And, &[a, b]) => test(is(a, true) && is(b, true), is(a, false) || is(b, false)),
            (Or, &[a, b]) => test(is(a, true) || is(b, true), is(a, false) && is(b, false)),
            (Not, &[a]) => Self::decided(a.truth().map(|it| !it)),
            (IsNan, &[a]) => test(false, a.texture != Texture::Broken),
            (Min | Max, &[a, b] | &[b, a]) if a.high <= b.low => {
                [a, b][usize::from(function == Max)]
            }
            (Mul, &[zero, b] | &[b, zero]) if is(zero, false) && b.width().is_finite() => zero,
            (Floor | Ceiling | Round, &[a]) => match a.map(|it| function.apply(&[it])) {
                image if image.is_point() => image,
                image => image.at_least(Texture::Broken),
            },
            _ => return None,
        })
    }

    fn unary(self, function: Function) -> Self {
        use Function::*;
        let apply = |value: f64| function.apply(&[value]);
        let is_swept = self.width() > MOST_SWEEP;
        match function {
            Neg => self.map(apply),
            Abs if self.low < 0.0 && self.high > 0.0 => self.size().at_least(Texture::Broken),
            Abs => self.size(),
            Sqrt | Log => self.within([0.0, f64::INFINITY], apply),
            Log1p => self.within([-1.0, f64::INFINITY], apply),
            Asin | Acos => self.within([-1.0, 1.0], apply),
            NormalQuantile => self.within([0.0, 1.0], apply),
            Exp => self
                .map(apply)
                .steep_if(is_swept && self.high > FAINT_EXPONENT),
            NormalCdf => self
                .map(apply)
                .steep_if(is_swept && self.size().low < MOST_SWEEP),
            Atan => self
                .map(apply)
                .steep_if(self.width() > MOST_SWEEP * (1.0 + self.size().low)),
            Sin => self.wave(FRAC_PI_2, apply).steep_if(is_swept),
            Cos => self.wave(0.0, apply).steep_if(is_swept),
            Tan if !self.meets(FRAC_PI_2, PI) => self
                .map(apply)
                .steep_if(self.wave(0.0, f64::cos).nears_zero()),
            Wrap if self.map(|it| (it / TAU).round_ties_even()).is_point() => self.map(apply),
            Wrap => Self::new(-PI, PI).at_least(Texture::Broken),
            LogBessel => self.size().map(apply),
            LogGamma if self.low > 0.0 => {
                let (mut image, [turn, least]) = (self.map(apply), LOG_GAMMA_TURN);
                if (self.low..=self.high).contains(&turn) {
                    image.low = least;
                }
                image.steep_if(self.nears_zero())
            }
            _ => Self::ANYTHING,
        }
    }

    /// Whether it holds `point` plus a multiple of `period`.
    fn meets(self, point: f64, period: f64) -> bool {
        ((self.low - point) / period).ceil() <= (self.high - point) / period
    }

    fn wave(self, crest: f64, function: impl Fn(f64) -> f64) -> Self {
        let ends = self.map(function);
        let low = if self.meets(crest + PI, TAU) {
            -1.0
        } else {
            ends.low
        };
        Self::new(
            low,
            if self.meets(crest, TAU) {
                1.0
            } else {
                ends.high
            },
        )
    }

    fn binary(self, function: Function, other: Self) -> Self {
        use Function::*;
        let apply = |a: f64, b: f64| function.apply(&[a, b]);
        let radius = || self.size().zip(other.size(), f64::hypot);
        match function {
            // An end that is infinite on both sides bounds nothing.
            Add => Self::new(
                (self.low + other.low).max(f64::NEG_INFINITY),
                (self.high + other.high).min(f64::INFINITY),
            ),
            Sub => self.binary(Add, Self::new(-other.high, -other.low)),
            Mul => self.zip(other, |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b }),
            Div if other.size().low > 0.0 => self.zip(other, apply).steep_if(other.nears_zero()),
            Min | Max => self.zip(other, apply).at_least(Texture::Broken),
            Hypot => radius().steep_if(radius().nears_zero()),
            Atan2
                if other.low <= 0.0 && self.low < 0.0 && self.high >= 0.0
                    || radius().low == 0.0 =>
            {
                Self::new(-PI, PI).at_least(Texture::Broken)
            }
            Atan2 => self.zip(other, apply).steep_if(radius().nears_zero()),
            Modulo if self.binary(Div, other).map(f64::floor).is_point() => self.zip(other, apply),
            Modulo => other.either(Self::point(0.0)),
            Expt => self.power(other),
            _ => Self::ANYTHING,
        }
    }

    fn power(self, power: Self) -> Self {
        let is_whole = power.is_point() && power.low.fract() == 0.0;
        if is_whole && power.low >= 0.0 {
            let base = if power.low % 2.0 == 0.0 {
                self.size()
            } else {
                self
            };
            let logs = self
                .size()
                .map(|it| (it.ln() * power.low).max(FAINT_EXPONENT));
            let is_steep = power.low > MOST_SWEEP && logs.width() > MOST_SWEEP;
            return base.map(|it| it.powf(power.low)).steep_if(is_steep);
        }
        let is_smooth = self.low > 0.0 || self.low == 0.0 && power.low > 0.0;
        match self.zip(power, f64::powf) {
            image if is_smooth || is_whole && self.high < 0.0 => {
                let logs = image.size().map(|it| it.ln().max(FAINT_EXPONENT));
                image.steep_if(self.nears_zero() || logs.width() > MOST_SWEEP)
            }
            _ if self.high < 0.0 && power.is_point() => Self::point(f64::NAN),
            _ => Self::ANYTHING,
        }
    }
}
