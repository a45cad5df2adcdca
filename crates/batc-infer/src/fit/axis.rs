//! One parameter's range, stretched over the whole line.

use batc_theory::Support;

/// How far a search may go from its start along a logarithmic axis: a factor of 10^26.
const LOG_REACH: f64 = 60.0;
/// The same along a plain axis, in units of its start.
const PLAIN_REACH: f64 = 1e15;

/// A *place* on an axis is any number; the parameter's *value* there is within its range.
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub range: Support,
    pub start: f64,
}

/// One end of an axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum End {
    Low,
    High,
}

impl End {
    pub const BOTH: [Self; 2] = [Self::Low, Self::High];

    /// The end that a move of this size heads for.
    pub fn toward(distance: f64) -> Self {
        if distance < 0.0 {
            Self::Low
        } else {
            Self::High
        }
    }

    pub fn opposite(self) -> Self {
        Self::toward(-self.sign())
    }

    pub fn sign(self) -> f64 {
        match self {
            Self::Low => -1.0,
            Self::High => 1.0,
        }
    }
}

impl Axis {
    /// A value that is not strictly inside the range starts a little way in.
    pub fn new(range: Support, value: f64) -> Self {
        let Support { low, high } = range;
        let inset = |bound: f64| match high - low {
            width if width.is_finite() => 0.1 * width,
            _ => 0.1 * bound.abs().max(1.0),
        };
        let value = match value {
            _ if value <= low => low + inset(low),
            _ if value >= high => high - inset(high),
            _ => value,
        };
        let start = match (low.is_finite(), high.is_finite()) {
            (true, true) => ((value - low) / (high - value)).ln(),
            (true, false) => (value - low).ln(),
            (false, true) => -(high - value).ln(),
            (false, false) => value,
        };
        Self { range, start }
    }

    pub fn value(&self, place: f64) -> f64 {
        let Support { low, high } = self.range;
        match (low.is_finite(), high.is_finite()) {
            (true, true) => (low + (high - low) / (1.0 + (-place).exp())).min(high),
            (true, false) => low + place.exp(),
            (false, true) => high - (-place).exp(),
            (false, false) => place,
        }
    }

    /// The derivative of [`Self::value`].
    pub fn slope(&self, place: f64) -> f64 {
        let Support { low, high } = self.range;
        match (low.is_finite(), high.is_finite()) {
            (true, true) => (high - low) / (2.0 + 2.0 * place.cosh()),
            (true, false) => place.exp(),
            (false, true) => (-place).exp(),
            (false, false) => 1.0,
        }
    }

    pub fn is_logarithmic(&self) -> bool {
        self.range != Support::LINE
    }

    /// A distance that changes the value at `place` by about its own size.
    pub fn unit(&self, place: f64) -> f64 {
        match self.is_logarithmic() {
            true => 1.0,
            false => place.abs().max(self.start.abs()).max(1.0),
        }
    }

    /// The furthest place that a search may go to.
    pub fn limit(&self, end: End) -> f64 {
        let reach = match self.is_logarithmic() {
            true => LOG_REACH,
            false => PLAIN_REACH * self.unit(self.start),
        };
        self.start + end.sign() * reach
    }

    pub fn bound(&self, end: End) -> f64 {
        match end {
            End::Low => self.range.low,
            End::High => self.range.high,
        }
    }

    pub fn clamp(&self, place: f64) -> f64 {
        place.clamp(self.limit(End::Low), self.limit(End::High))
    }
}
