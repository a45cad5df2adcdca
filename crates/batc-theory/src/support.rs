//! Closed intervals of doubles.

/// The least and greatest values that a density or an expression can give.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Support {
    pub low: f64,
    pub high: f64,
}

impl Support {
    pub const LINE: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);
    pub const POSITIVE: Self = Self::new(0.0, f64::INFINITY);
    pub const UNIT: Self = Self::new(0.0, 1.0);

    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    pub const fn point(value: f64) -> Self {
        Self::new(value, value)
    }

    /// The least interval around those of `values` that are numbers, or the line if none is.
    pub fn hull<const N: usize>(values: [f64; N]) -> Self {
        let [low, high] = [f64::min, f64::max].map(|pick| values.into_iter().fold(f64::NAN, pick));
        if low.is_nan() {
            Self::LINE
        } else {
            Self::new(low, high)
        }
    }

    pub fn width(self) -> f64 {
        self.high - self.low
    }

    pub fn is_point(self) -> bool {
        self.low == self.high
    }

    pub fn is_whole_number(self) -> bool {
        self.is_point() && self.low.fract() == 0.0
    }

    pub fn excludes(self, value: f64) -> bool {
        value < self.low || value > self.high
    }

    pub fn covers(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    /// Whether neither lies wholly to one side of the other. Sharing an end does not count.
    pub fn overlaps(self, other: Self) -> bool {
        self.high > other.low && other.high > self.low
    }

    /// Whether it holds `point` plus a multiple of `period`.
    pub fn meets(self, point: f64, period: f64) -> bool {
        ((self.low - point) / period).ceil() <= (self.high - point) / period
    }

    /// Its distances from zero.
    pub fn size(self) -> Self {
        let nearest = self.low.max(-self.high).max(0.0);
        Self::new(nearest.abs(), self.high.max(-self.low).abs())
    }

    pub fn either(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// With each end moved into `limits`.
    pub fn clamp(self, limits: Self) -> Self {
        let clamp = |end: f64| end.clamp(limits.low, limits.high);
        Self::new(clamp(self.low), clamp(self.high))
    }

    /// Under a function that is monotone here.
    pub fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self::hull([function(self.low), function(self.high)])
    }

    /// Under a function that is monotone here in each operand.
    pub fn zip(self, other: Self, function: impl Fn(f64, f64) -> f64) -> Self {
        Self::hull([
            function(self.low, other.low),
            function(self.low, other.high),
            function(self.high, other.low),
            function(self.high, other.high),
        ])
    }
}
