//! Eight xoshiro256+ generators in step.
//!
//! The lowest three bits of a word follow a linear recurrence, so no caller lets them lead a
//! number or choose a sign.

use fearless_simd::{prelude::*, u64x8};

/// Each of the four words of all eight generators.
pub type State = [[u64; 8]; 4];

/// The state, while it is in registers.
pub struct Generator<S: Simd>([u64x8<S>; 4]);

impl<S: Simd> Generator<S> {
    #[inline(always)]
    pub fn load(simd: S, state: &State) -> Self {
        Self(side_by_side!(word < 4 => u64x8::load_array_ref(simd, &state[word])))
    }

    #[inline(always)]
    pub fn save(self) -> State {
        side_by_side!(word < 4 => self.0[word].to_array())
    }

    #[inline(always)]
    pub fn next(&mut self) -> u64x8<S> {
        let [s0, s1, s2, s3] = self.0;
        self.0 = [
            s0 ^ s3 ^ s1,
            s1 ^ s2 ^ s0,
            s2 ^ s0 ^ (s1 << 17),
            rotated(s3 ^ s1, 45),
        ];
        s0 + s3
    }
}

/// `left` is between 1 and 63.
#[inline(always)]
pub fn rotated<S: Simd>(words: u64x8<S>, left: u32) -> u64x8<S> {
    (words << left) | (words >> (64 - left))
}
