//! Remembering what was checked, by a few bytes that describe it.

use rustc_hash::FxHashMap;

/// Results by key. It starts again when full, so that a stream is read in bounded memory.
#[derive(Clone, Debug)]
pub(crate) struct Cache<T>(FxHashMap<Box<[u8]>, T>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<T> Cache<T> {
    const CAPACITY: usize = 1 << 18;

    #[inline]
    pub fn get(&self, key: &[u8]) -> Option<&T> {
        self.0.get(key)
    }

    pub fn insert(&mut self, key: &[u8], value: T) -> &T {
        if self.0.len() == Self::CAPACITY {
            self.0.clear();
        }
        self.0.entry(key.into()).or_insert(value)
    }
}
