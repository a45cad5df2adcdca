//! Numbers on cache lines of their own, which no other thread has to fight for.

use std::ops::{Deref, DerefMut};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const LINE_BYTES: usize = 64;

/// Loops take this many samples at a time, so every column is padded to a multiple of it.
pub const TILE: usize = 64;

/// Fills the last tile of `count` values with the first of them. Stale numbers there could send
/// a loop down its slow paths.
pub fn pad(values: &mut [f64], count: usize) {
    let first = values[0];
    values[count..count.next_multiple_of(TILE)].fill(first);
}

/// A list that starts on a cache line, so that no vector in it straddles two.
#[derive(Debug, Default)]
pub struct Buffer<T> {
    storage: Vec<T>,
    start: usize,
}

impl<T: Copy + Default> Buffer<T> {
    pub fn zeroed(length: usize) -> Self {
        Self::staggered(length, 0)
    }

    /// Large allocations all start at the same place in a page, where they would compete for the
    /// same cache sets. Those with different `index` start at different places.
    pub fn staggered(length: usize, index: usize) -> Self {
        let line = LINE_BYTES / size_of::<T>();
        let skipped = if length < 512 {
            0
        } else {
            index * 20 % 64 * line
        };
        let mut storage = vec![T::default(); line + skipped + length.next_multiple_of(line)];
        let start = storage.as_ptr().align_offset(LINE_BYTES).min(line) + skipped;
        storage.truncate(start + length);
        Self { storage, start }
    }

    /// Makes it at least this long, forgetting its contents if it has to grow.
    #[inline]
    pub fn make_room(&mut self, length: usize) {
        if self.len() < length {
            *self = Self::zeroed(length);
        }
    }

    /// Keeps its contents as far as they fit, and adds 0s.
    pub fn resize(&mut self, length: usize) {
        let line = LINE_BYTES / size_of::<T>();
        if self.start + length.next_multiple_of(line) > self.storage.capacity() {
            let mut longer = Self::zeroed(length.max(2 * self.len()));
            longer.storage.truncate(longer.start);
            longer.storage.extend_from_slice(self);
            *self = longer;
        }
        self.storage.resize(self.start + length, T::default());
    }

    /// Unlike a pointer from a slice, it stays good when other slices are taken.
    pub(crate) fn pointer(&mut self) -> *mut T {
        self.storage.as_mut_ptr().wrapping_add(self.start)
    }
}

impl<T: Copy + Default> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        let mut copy = Self::staggered(self.len(), self.start * size_of::<T>() / LINE_BYTES);
        copy.copy_from_slice(self);
        copy
    }
}

impl<T: Copy + Default> From<&[T]> for Buffer<T> {
    fn from(values: &[T]) -> Self {
        let line = LINE_BYTES / size_of::<T>();
        let mut storage = Vec::<T>::with_capacity(line + values.len().next_multiple_of(line));
        let start = storage.as_ptr().align_offset(LINE_BYTES).min(line);
        storage.resize(start, T::default());
        storage.extend_from_slice(values);
        Self { storage, start }
    }
}

impl<T: Serialize> Serialize for Buffer<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self[..].serialize(serializer)
    }
}

impl<'de, T: Copy + Default + Deserialize<'de>> Deserialize<'de> for Buffer<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::deserialize(deserializer).map(|values: Vec<T>| values[..].into())
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.storage[self.start..]
    }
}

impl<T> DerefMut for Buffer<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.storage[self.start..]
    }
}
