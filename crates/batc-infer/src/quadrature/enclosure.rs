//! How smooth a function is over an interval. Its range there is [`Function::image`].

use std::f64::consts::FRAC_PI_2;

use batc_theory::{Function, Support};

/// A function is steep where an operand's distance from a singularity varies by more than this.
const MOST_RATIO: f64 = 64.0;
/// It is steep where the operand of an exponential or a wave varies by more than this.
const MOST_SWEEP: f64 = 32.0;
/// An exponential is too small to hide anything below this.
const FAINT_EXPONENT: f64 = -60.0;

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
    pub range: Support,
    pub texture: Texture,
}

impl Enclosure {
    pub fn gentle(range: Support) -> Self {
        let texture = Texture::Gentle;
        Self { range, texture }
    }

    fn broken(range: Support) -> Self {
        let texture = Texture::Broken;
        Self { range, texture }
    }

    pub fn point(value: f64) -> Self {
        Self::gentle(Support::point(value))
    }

    pub fn is_point(self) -> bool {
        self.texture != Texture::Broken && (self.range.is_point() || self.is_nan())
    }

    fn is_nan(self) -> bool {
        self.range.low.is_nan()
    }

    fn truth(self) -> Option<bool> {
        if self.range.excludes(0.0) || self.is_point() && self.is_nan() {
            return Some(true);
        }
        self.is_point().then_some(false)
    }

    pub fn square(self) -> Self {
        let range = self.range.size().map(|it| it * it);
        Self { range, ..self }
    }

    pub fn apply<const N: usize>(function: Function, operands: [Self; N]) -> Self {
        if operands.iter().all(|it| it.is_point()) {
            return Self::point(function.apply(&operands.map(|it| it.range.low)));
        }
        if let Some(chosen) = Self::choice(function, &operands) {
            return chosen;
        }
        let own = match operands.iter().any(|it| it.is_nan()) {
            true => Self::point(f64::NAN),
            false => Self::over(function, &operands.map(|it| it.range)),
        };
        // Between its jumps, a step hides how rough its operands are.
        let inherited = operands.iter().filter(|_| !function.has_steps());
        Self {
            texture: inherited.fold(own.texture, |worst, it| worst.max(it.texture)),
            ..own
        }
    }

    /// The functions whose result need not be as rough as their operands, nor NaN where they are.
    fn choice(function: Function, operands: &[Self]) -> Option<Self> {
        use Function::*;
        Some(match (function, operands) {
            (If, &[test, yes, no]) => match test.truth() {
                Some(truth) => [no, yes][usize::from(truth)],
                None => Self::broken(yes.range.either(no.range)),
            },
            (Less | AtMost | Equal, &[a, b]) if a.is_nan() || b.is_nan() => Self::point(0.0),
            (IsNan, &[a]) if a.texture != Texture::Broken => Self::point(0.0),
            (Min | Max, &[a, b] | &[b, a]) if a.range.high <= b.range.low => {
                [a, b][usize::from(function == Max)]
            }
            (Mul, &[zero, b] | &[b, zero])
                if zero.truth() == Some(false) && b.range.width().is_finite() =>
            {
                zero
            }
            _ => return None,
        })
    }

    /// Over operands that are gentle.
    fn over(function: Function, operands: &[Support]) -> Self {
        let (first, range) = (operands[0], function.image(operands));
        let domain = match operands {
            [_, power]
                if function == Function::Expt && power.is_point() && !power.is_whole_number() =>
            {
                Support::POSITIVE
            }
            _ => function.domain(),
        };
        let has_edge = domain != Support::LINE;
        let texture = match () {
            _ if function.has_steps() && range.is_point() => Texture::Gentle,
            _ if function.has_steps() => Texture::Broken,
            _ if first.high < domain.low || first.low > domain.high => {
                return Self::point(f64::NAN);
            }
            // Its one value may be a weight of zero, which would hide that all the rest is NaN.
            _ if has_edge && !first.is_point() && !first.overlaps(domain) => {
                return Self::broken(Support::LINE);
            }
            _ if function.may_break_on(operands) => Texture::Broken,
            _ if function.domain() != Support::LINE && !range.width().is_finite() => {
                Texture::Broken
            }
            _ if is_steep(function, operands, range) => Texture::Steep,
            _ => Texture::Gentle,
        };
        Self { range, texture }
    }
}

fn nears(interval: Support, point: f64) -> bool {
    let distance = interval.map(|it| it - point).size();
    point.is_finite() && distance.low * MOST_RATIO < distance.high
}

/// For a function that is smooth over its operands, and has this range there.
fn is_steep(function: Function, operands: &[Support], range: Support) -> bool {
    use Function::*;
    let (first, domain) = (operands[0], function.domain());
    let is_swept = first.width() > MOST_SWEEP;
    match (function, operands) {
        (Add | Sub | Mul | Neg | Abs | Min | Max | Modulo | Wrap | LogBessel, _) => false,
        (Exp, _) => is_swept && first.high > FAINT_EXPONENT,
        (NormalCdf, _) => is_swept && first.size().low < MOST_SWEEP,
        (Atan, _) => first.width() > MOST_SWEEP * (1.0 + first.size().low),
        (Tan, _) => nears(Sin.image(&[first.map(|it| it + FRAC_PI_2)]), 0.0),
        (LogGamma, _) => nears(first, 0.0),
        (Div, &[_, divisor]) => nears(divisor, 0.0),
        (Hypot | Atan2, _) => nears(Hypot.image(operands), 0.0),
        (Expt, &[_, power]) => {
            let logs = range.size().map(|it| it.ln().max(FAINT_EXPONENT));
            match power.is_whole_number() && power.low >= 0.0 {
                true => power.low > MOST_SWEEP && logs.width() > MOST_SWEEP,
                false => nears(first, 0.0) || logs.width() > MOST_SWEEP,
            }
        }
        _ if domain != Support::LINE => nears(first, domain.low) || nears(first, domain.high),
        _ => is_swept,
    }
}
