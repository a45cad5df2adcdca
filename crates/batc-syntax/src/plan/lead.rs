//! The fastest path, for the few actions that make up most of a long plan.

use super::PlainAction;
use crate::decimal::leading_decimal;

const WIDTH: usize = size_of::<u128>();

/// How to know a plain action whose numbers come last by its first bytes, such as `(see lamp`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lead {
    text: u128,
    mask: u128,
    length: usize,
    count: usize,
}

impl Lead {
    /// The lead of the actions with the outline of `action`, unless it is long or has numbers in it.
    pub fn of(action: &PlainAction) -> Option<Lead> {
        let count = action.numbers().len();
        let mut words = action.outline();
        for _ in 0..count {
            words = words.strip_suffix(b" 0")?;
        }
        let length = 1 + words.len();
        let mut text = [0; WIDTH];
        text[0] = b'(';
        text.get_mut(1..length)?.copy_from_slice(words);
        Some(Lead {
            text: u128::from_le_bytes(text),
            mask: u128::MAX >> (8 * (WIDTH - length)),
            length,
            count,
        })
    }

    /// If `text` begins with such an action, its numbers, kept in `room`, and its length.
    #[inline(always)]
    pub(super) fn read<'r>(&self, text: &[u8], room: &'r mut [f64]) -> Option<(&'r [f64], usize)> {
        if u128::from_le_bytes(*text.first_chunk()?) & self.mask != self.text {
            return None;
        }
        let numbers = room.get_mut(..self.count)?;
        let mut at = self.length;
        for slot in &mut *numbers {
            let (number, digits) = leading_decimal(text.get(at..)?.strip_prefix(b" ")?, b'.')?;
            *slot = number;
            at += 1 + digits;
        }
        (*text.get(at)? == b')').then_some((numbers, at + 1))
    }
}
