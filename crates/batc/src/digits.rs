//! Numbers for a person, with no more digits than their errors support.

use crate::Estimate;

/// The significant digits of an exact number.
pub const EXACT_DIGITS: i32 = 9;

/// `value` with at most `digits` significant digits.
pub fn significant(value: f64, digits: i32) -> String {
    let precision = (digits - 1).clamp(0, 16) as usize;
    let rounded: f64 = format!("{value:.precision$e}").parse().unwrap_or(value);
    if rounded != 0.0 && !(1e-5..1e12).contains(&rounded.abs()) {
        return format!("{rounded:e}");
    }
    (rounded + 0.0).to_string()
}

/// `value`, down to the first digit of `error`.
pub fn to_error(value: f64, error: f64) -> String {
    if !error.is_normal() {
        return significant(value, EXACT_DIGITS);
    }
    let leading = |number: f64| number.abs().log10().floor() as i32;
    let place = leading(significant(error, 1).parse().unwrap_or(error));
    match place {
        -8..=0 => format!(
            "{:.*}",
            place.unsigned_abs() as usize,
            if value.abs() < error / 20.0 {
                0.0
            } else {
                value
            }
        ),
        _ if value == 0.0 || leading(value) < place => "0".to_owned(),
        _ => significant(value, leading(value) - place + 1),
    }
}

/// An estimate with no more digits than its error supports, as the command line prints it:
/// "0.464 ± 0.001", "7.276 ± 0.002  (sd 2.02)" or "0.6 to 0.7".
pub fn estimate(estimate: &Estimate) -> String {
    let number = |value| to_error(value, estimate.std_error);
    let mut text = match estimate.range {
        Some(range) => format!("{} to {}", number(range.low), number(range.high)),
        None => number(estimate.value),
    };
    if !estimate.exact {
        text += &format!(" ± {}", significant(estimate.std_error, 1));
    }
    if let Some(sd) = estimate.sd {
        text += &format!(
            "  (sd {})",
            significant(sd, if estimate.exact { 6 } else { 3 })
        );
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_stop_at_the_error() {
        assert_eq!(to_error(0.464_342, 0.000_97), "0.464");
        assert_eq!(to_error(1234.5, 30.0), "1230");
        assert_eq!(to_error(3.39e-12, 2e-13), "3.4e-12");
        assert_eq!(to_error(0.499_999_999_999_9, 0.0), "0.5");
    }
}
