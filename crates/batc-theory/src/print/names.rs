//! New names that hide nothing.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::Theory;

/// Hands out names that differ from each other and from those of a theory.
#[derive(Clone, Debug, Default)]
pub struct Names {
    taken: FxHashSet<String>,
    last_number: FxHashMap<String, usize>,
}

impl Names {
    pub fn new(theory: &Theory) -> Self {
        let vocabulary = &theory.vocabulary;
        let objects = vocabulary.objects.iter();
        let objects = objects.map(|it| &vocabulary.symbols[it.index()]);
        let own = vocabulary.fluents.keys().chain(theory.definitions.keys());
        Self {
            taken: own.chain(objects).cloned().collect(),
            last_number: FxHashMap::default(),
        }
    }

    /// `wanted` if it is free, and otherwise `wanted` with a number.
    pub fn fresh(&mut self, wanted: &str) -> String {
        if self.taken.insert(wanted.to_owned()) {
            return wanted.to_owned();
        }
        self.numbered(wanted)
    }

    /// The next free one of `stem1`, `stem2` and so on.
    pub fn numbered(&mut self, stem: &str) -> String {
        let number = self.last_number.entry(stem.to_owned()).or_default();
        loop {
            *number += 1;
            let name = format!("{stem}{number}");
            if self.taken.insert(name.clone()) {
                return name;
            }
        }
    }

    /// `wanted`, lengthened until no name that is taken is it with a number after it. The caller
    /// numbers it.
    pub fn stem(&mut self, wanted: &str) -> String {
        let mut stem = wanted.to_owned();
        let is_digit = |it: char| it.is_ascii_digit();
        let is_in_use = |stem: &str| {
            let mut endings = self.taken.iter().filter_map(|it| it.strip_prefix(stem));
            endings.any(|ending| !ending.is_empty() && ending.chars().all(is_digit))
        };
        while stem.ends_with(is_digit) || is_in_use(&stem) {
            stem.push('_');
        }
        self.taken.insert(format!("{stem}0"));
        stem
    }

    /// Makes a name free again, at the end of its scope.
    pub(super) fn release(&mut self, name: &str) {
        self.taken.remove(name);
    }
}
