//! The images of intervals under the few functions that have no common shape.

use crate::{Function, Support};

/// Where the logarithm of the gamma function is least, and that least value.
const LOG_GAMMA_TURN: f64 = 1.461_632_144_968_363;
const LEAST_LOG_GAMMA: f64 = -0.121_486_290_535_85;

pub fn product(x: &[Support]) -> Support {
    x[0].zip(x[1], |a, b| if a == 0.0 || b == 0.0 { 0.0 } else { a * b })
}

pub fn quotient(x: &[Support]) -> Support {
    // A divisor that ends at 0 nears it from its own side.
    let sign = match x[1] {
        divisor if divisor.low >= 0.0 => 1.0,
        divisor if divisor.high < 0.0 => -1.0,
        _ => return Support::LINE,
    };
    x[0].zip(x[1], |a, b| a / b.copysign(sign))
}

pub fn power(x: &[Support]) -> Support {
    let (base, power) = (x[0], x[1]);
    match power.is_whole_number() {
        true if power.low % 2.0 == 0.0 => base.size().zip(power, f64::powf),
        true if !power_breaks(x) => base.zip(power, f64::powf),
        false if base.low >= 0.0 || power.is_point() => {
            base.clamp(Support::POSITIVE).size().zip(power, f64::powf)
        }
        _ => Support::LINE,
    }
}

pub fn power_breaks(x: &[Support]) -> bool {
    let (base, power) = (x[0], x[1]);
    match power.is_whole_number() {
        true => power.low < 0.0 && !base.excludes(0.0),
        false => base.low < 0.0 || base.low == 0.0 && power.low <= 0.0,
    }
}

pub fn remainder(x: &[Support]) -> Support {
    match remainder_breaks(x) {
        true => x[1].either(Support::point(0.0)),
        false => Function::Modulo.at_corners(x[0], Some(x[1])),
    }
}

pub fn remainder_breaks(x: &[Support]) -> bool {
    !x[1].excludes(0.0) || !quotient(x).map(f64::floor).is_point()
}

/// Whether the points, given as y and then x, touch the origin or cross the cut behind it.
pub fn angle_breaks(point: &[Support]) -> bool {
    let (y, x) = (point[0], point[1]);
    !y.excludes(0.0) && x.low <= 0.0 && (y.low < 0.0 || x.high >= 0.0)
}

pub fn equality(x: &[Support]) -> Support {
    match x[0].high < x[1].low || x[1].high < x[0].low {
        true => Support::point(0.0),
        false => Support::UNIT,
    }
}

pub fn log_gamma(x: &[Support]) -> Support {
    let ends = x[0].map(libm::lgamma);
    match x[0] {
        operand if operand.low <= 0.0 => Support::LINE,
        operand if operand.excludes(LOG_GAMMA_TURN) => ends,
        _ => Support::new(LEAST_LOG_GAMMA, ends.high),
    }
}
