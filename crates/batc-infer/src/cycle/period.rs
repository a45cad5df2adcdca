//! Finding the legs that repeat.

use crate::route::Leg;

/// Legs must repeat for this long to count as a cycle.
pub const WINDOW: usize = 256;
const LONGEST: usize = WINDOW / 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Period {
    pub length: usize,
    /// The legs before the cycle's first, which is the same wherever the cycle is met.
    pub lead: usize,
}

impl Period {
    pub fn at_start_of(legs: &[Leg]) -> Option<Self> {
        let window = legs.get(..WINDOW)?;
        let length = (1..=LONGEST).find(|&it| window[it..] == window[..WINDOW - it])?;
        let rotation = |lead: usize| window[lead..][..length].iter().map(|it| it.id.index());
        let lead = (0..length).min_by(|&a, &b| rotation(a).cmp(rotation(b)))?;
        Some(Self { length, lead })
    }

    /// How many whole turns `legs` begin with.
    pub fn turns_in(self, legs: &[Leg]) -> usize {
        let (earlier, later) = (legs, &legs[self.length..]);
        // With no early exit within a chunk, the loop is wide.
        let is_equal = |(a, b): &(&[Leg], &[Leg])| {
            let pairs = a.iter().zip(*b);
            pairs.fold(true, |all, (a, b)| {
                all & (a.id == b.id) & (a.arguments == b.arguments)
            })
        };
        let chunks = earlier.chunks(WINDOW).zip(later.chunks(WINDOW));
        let equal: usize = chunks.take_while(is_equal).map(|it| it.1.len()).sum();
        let rest = earlier[equal..].iter().zip(&later[equal..]);
        1 + (equal + rest.take_while(|(a, b)| a == b).count()) / self.length
    }
}
