//! States packed into words, and numbered as they are first met.

use batc_theory::Sort;
use hashbrown::HashTable;

/// Where a value lies in a state's words.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    word: usize,
    shift: u32,
    /// All ones for a real, which is kept as its bits.
    mask: u64,
}

/// Every state begins with the number of its place.
pub const PLACE: Field = Field {
    word: 0,
    shift: 0,
    mask: u32::MAX as u64,
};

impl Field {
    #[inline]
    pub fn get(self, state: &[u64]) -> f64 {
        match self.mask {
            u64::MAX => f64::from_bits(state[self.word]),
            mask => f64::from((state[self.word] >> self.shift & mask) as u32),
        }
    }

    #[inline]
    pub fn set(self, state: &mut [u64], value: f64) {
        let word = &mut state[self.word];
        *word = match self.mask {
            // Adding 0 turns -0 into 0, which is the same state.
            u64::MAX => (value + 0.0).to_bits(),
            mask => *word & !(mask << self.shift) | (value as i64 as u64 & mask) << self.shift,
        };
    }
}

/// The fields of some state variables, in order.
#[derive(Clone, Debug)]
pub struct Layout {
    pub fields: Vec<Field>,
    pub words: usize,
    symbol_bits: u32,
}

impl Layout {
    pub fn new(symbol_count: usize, sorts: impl IntoIterator<Item = Sort>) -> Self {
        let bare = Self {
            fields: Vec::new(),
            words: 1,
            symbol_bits: usize::BITS - symbol_count.leading_zeros(),
        };
        bare.with_fields(sorts, (PLACE.word, u32::BITS))
    }

    /// This layout and more fields, in words of their own.
    pub fn extended(&self, sorts: impl IntoIterator<Item = Sort>) -> Self {
        self.clone().with_fields(sorts, (0, u64::BITS))
    }

    /// Small fields go in `word` from bit `shift`, until it is full.
    fn with_fields(
        mut self,
        sorts: impl IntoIterator<Item = Sort>,
        (mut word, mut shift): (usize, u32),
    ) -> Self {
        for sort in sorts {
            let bits = match sort {
                Sort::Truth => 1,
                Sort::Symbol => self.symbol_bits.max(1),
                Sort::Real => {
                    self.fields.push(Field {
                        word: self.words,
                        shift: 0,
                        mask: u64::MAX,
                    });
                    self.words += 1;
                    continue;
                }
            };
            if shift + bits > u64::BITS {
                (word, shift) = (self.words, 0);
                self.words += 1;
            }
            self.fields.push(Field {
                word,
                shift,
                mask: (1 << bits) - 1,
            });
            shift += bits;
        }
        self
    }

    pub fn pack(&self, place: u32, values: &[f64]) -> Vec<u64> {
        let mut state = vec![0; self.words];
        PLACE.set(&mut state, f64::from(place));
        for (field, &value) in self.fields.iter().zip(values) {
            field.set(&mut state, value);
        }
        state
    }

    pub fn unpack(&self, state: &[u64]) -> Vec<f64> {
        self.fields.iter().map(|field| field.get(state)).collect()
    }
}

#[derive(Clone, Debug)]
pub struct States {
    words: Vec<u64>,
    /// Where each state starts, and where the last ends.
    bounds: Vec<usize>,
    table: HashTable<u32>,
}

impl Default for States {
    fn default() -> Self {
        Self {
            words: Vec::new(),
            bounds: vec![0],
            table: HashTable::new(),
        }
    }
}

impl States {
    pub fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn bytes(&self) -> usize {
        (self.words.len() + self.bounds.len()) * size_of::<u64>() + self.table.allocation_size()
    }

    #[inline]
    pub fn get(&self, number: u32) -> &[u64] {
        slice(&self.words, &self.bounds, number)
    }

    pub fn place(&self, number: u32) -> u32 {
        self.get(number)[PLACE.word] as u32
    }

    /// The state's number, which is the old [`Self::count`] if it is new.
    #[inline]
    pub fn intern(&mut self, state: &[u64]) -> u32 {
        let (words, bounds, hash) = (&self.words, &self.bounds, hash_of(state));
        let is_same = |&number: &u32| slice(words, bounds, number).iter().eq(state);
        if let Some(&number) = self.table.find(hash, is_same) {
            return number;
        }
        let number = self.count() as u32;
        self.table
            .insert_unique(hash, number, |&it| hash_of(slice(words, bounds, it)));
        self.words.extend_from_slice(state);
        self.bounds.push(self.words.len());
        number
    }
}

#[inline]
fn slice<'w>(words: &'w [u64], bounds: &[usize], number: u32) -> &'w [u64] {
    &words[bounds[number as usize]..bounds[number as usize + 1]]
}

/// Whole numbers differ only in their high bits, so each product is folded to bring those down.
#[inline]
fn hash_of(state: &[u64]) -> u64 {
    const ODD: u64 = 0x9E37_79B9_7F4A_7C15;
    state.iter().fold(ODD, |hash, word| {
        let product = u128::from(hash ^ word) * u128::from(ODD);
        (product >> 64) as u64 ^ product as u64
    })
}
