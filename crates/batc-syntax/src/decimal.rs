//! Decimal numbers, read straight from bytes.

/// The powers of ten that a double holds exactly, as far as they are needed.
const POWERS: [f64; 16] = [
    1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
];

/// The finite number, in the grammar's `decimal` syntax, that `bytes` begin with, and its length.
///
/// Up to 15 digits and their power of ten are both exact, so one division rounds correctly.
/// That is the common case, and twice as fast as finding the end and then calling `str::parse`.
#[inline(always)]
pub(crate) fn leading_decimal(bytes: &[u8], point: u8) -> Option<(f64, usize)> {
    let negative = *bytes.first()? == b'-';
    let signs = usize::from(negative | (bytes[0] == b'+'));
    let mut mantissa = 0;
    let mut end = take_digits(bytes, signs, &mut mantissa);
    let mut digits = end - signs;
    let mut decimals = 0;
    if bytes.get(end) == Some(&point) {
        decimals = take_digits(bytes, end + 1, &mut mantissa) - (end + 1);
        digits += decimals;
        end += decimals + 1;
    }
    if digits == 0 {
        return None;
    }
    if digits >= POWERS.len() || matches!(bytes.get(end), Some(b'e' | b'E')) {
        return long_decimal(bytes, end, point);
    }
    let size = mantissa as i64 as f64 / POWERS[decimals];
    // Signs in a log are unpredictable, so this one is set without a branch.
    Some((
        f64::from_bits(size.to_bits() | u64::from(negative) << 63),
        end,
    ))
}

/// Appends the digits from `at` on to `value`, and returns where they end.
#[inline(always)]
fn take_digits(bytes: &[u8], mut at: usize, value: &mut u64) -> usize {
    while let Some(digit @ 0..=9) = bytes.get(at).map(|byte| byte.wrapping_sub(b'0')) {
        *value = value.wrapping_mul(10).wrapping_add(u64::from(digit));
        at += 1;
    }
    at
}

/// A number with many digits or an exponent, whose digits end at `end`.
fn long_decimal(bytes: &[u8], mut end: usize, point: u8) -> Option<(f64, usize)> {
    if let [b'e' | b'E', after, ..] = bytes[end..] {
        let signs = usize::from(after == b'-' || after == b'+');
        end = take_digits(bytes, end + 1 + signs, &mut 0);
    }
    let text = str::from_utf8(&bytes[..end]).ok()?;
    let number: f64 = match point {
        b'.' => text.parse().ok()?,
        _ => text.replace(char::from(point), ".").parse().ok()?,
    };
    number.is_finite().then_some((number, end))
}

/// The number that `bytes` spell, with nothing left over.
#[inline]
pub(crate) fn whole_decimal(bytes: &[u8], point: u8) -> Option<f64> {
    let (number, length) = leading_decimal(bytes, point)?;
    (length == bytes.len()).then_some(number)
}
