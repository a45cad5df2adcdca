//! Sets of examples, a bit for each.

const WORD: usize = u64::BITS as usize;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Bits(Vec<u64>);

impl Bits {
    /// The indices below `length` that pass `test`.
    pub fn of(length: usize, mut test: impl FnMut(usize) -> bool) -> Bits {
        let mut words = vec![0; length.div_ceil(WORD)];
        for index in 0..length {
            words[index / WORD] |= u64::from(test(index)) << (index % WORD);
        }
        Bits(words)
    }

    pub fn contains(&self, index: usize) -> bool {
        self.0[index / WORD] >> (index % WORD) & 1 == 1
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The size of the intersection, without making it.
    #[inline]
    pub fn count_shared(&self, other: &Bits) -> usize {
        self.0
            .iter()
            .zip(&other.0)
            .map(|(mine, theirs)| (mine & theirs).count_ones() as usize)
            .sum()
    }

    pub fn and(&self, other: &Bits) -> Bits {
        self.combine(other, |mine, theirs| mine & theirs)
    }

    pub fn or(&self, other: &Bits) -> Bits {
        self.combine(other, |mine, theirs| mine | theirs)
    }

    pub fn without(&self, other: &Bits) -> Bits {
        self.combine(other, |mine, theirs| mine & !theirs)
    }

    pub fn iter(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.0.len() * WORD).filter(|&index| self.contains(index))
    }

    fn combine(&self, other: &Bits, operation: impl Fn(u64, u64) -> u64) -> Bits {
        Bits(
            self.0
                .iter()
                .zip(&other.0)
                .map(|(&mine, &theirs)| operation(mine, theirs))
                .collect(),
        )
    }
}

/// Where something is known to hold, and where it is known not to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Extent {
    pub yes: Bits,
    pub no: Bits,
}

impl Extent {
    pub fn of(truths: impl Iterator<Item = Option<bool>>) -> Extent {
        let truths: Vec<Option<bool>> = truths.collect();
        let having = |truth| Bits::of(truths.len(), |index| truths[index] == Some(truth));
        Extent {
            yes: having(true),
            no: having(false),
        }
    }

    pub fn negated(&self) -> Extent {
        Extent {
            yes: self.no.clone(),
            no: self.yes.clone(),
        }
    }

    pub fn and(&self, other: &Extent) -> Extent {
        Extent {
            yes: self.yes.and(&other.yes),
            no: self.no.or(&other.no),
        }
    }

    pub fn within(&self, examples: &Bits) -> Extent {
        Extent {
            yes: self.yes.and(examples),
            no: self.no.and(examples),
        }
    }

    pub fn is_divided(&self) -> bool {
        self.yes.count() > 0 && self.no.count() > 0
    }
}
