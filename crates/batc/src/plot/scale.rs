//! Values along one side of a panel.

/// Maps values to places on the page.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    pub low: f64,
    pub high: f64,
    from: f64,
    to: f64,
}

impl Scale {
    /// A range that is empty, or too narrow to tell values apart in, is widened.
    pub fn new((low, high): (f64, f64), (from, to): (f64, f64)) -> Self {
        let size = low.abs().max(high.abs());
        let (low, high) = match high - low {
            width if !width.is_finite() => (0.0, 1.0),
            width if width > 1e-12 * size => (low, high),
            _ if size == 0.0 => (-1.0, 1.0),
            _ => (low - 0.1 * size, high + 0.1 * size),
        };
        Self {
            low,
            high,
            from,
            to,
        }
    }

    /// With this share of its range added at each end.
    pub fn padded(self, share: f64) -> Self {
        let margin = share * (self.high - self.low);
        Self {
            low: self.low - margin,
            high: self.high + margin,
            ..self
        }
    }

    /// To a tenth of a pixel, which keeps the file small.
    pub fn place(self, value: f64) -> f64 {
        let share = ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0);
        (10.0 * (self.from + share * (self.to - self.from))).round() / 10.0
    }

    /// Up to about `most` round values and their labels, no closer than `finest`.
    pub fn ticks(self, most: f64, finest: f64) -> Vec<(f64, String)> {
        let least = ((self.high - self.low) / most).max(finest);
        let exponent = least.log10().floor();
        let mut steps = [1.0, 2.0, 5.0, 10.0]
            .into_iter()
            .map(|it| it * 10_f64.powf(exponent));
        let step = steps.find(|&it| it >= least).unwrap_or(least);
        let place = (step.log10() + 1e-9).floor() as i32;
        let first = (self.low / step - 1e-9).ceil();
        let values = (0..=most as u32).map(|it| (first + f64::from(it)) * step + 0.0);
        let values = values.take_while(|&it| it <= self.high + 1e-9 * step);
        values.map(|it| (it, label(it, place))).collect()
    }
}

/// `value` down to the digit for 10 to the power `place`.
fn label(value: f64, place: i32) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    if (-5..=6).contains(&place) {
        return format!("{value:.*}", (-place).max(0) as usize);
    }
    let digits = value.abs().log10().floor() as i32 - place;
    format!("{value:.*e}", digits.max(0) as usize)
}
