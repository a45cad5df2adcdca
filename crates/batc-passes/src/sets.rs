//! Sets of state variables that share their parts, for when each differs a little from the last.

use batc_theory::Expr;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

const WORD: usize = u64::BITS as usize;
const CHUNK: usize = 8 * WORD;

/// One bit for each of a run of variables.
type Chunk = [u64; CHUNK / WORD];
/// The number of the chunk with no members.
const EMPTY: u32 = 0;

/// Equal sets have equal numbers.
#[derive(Clone, Debug)]
pub struct Sets {
    variables: IndexSet<Expr, FxBuildHasher>,
    chunks: IndexSet<Chunk, FxBuildHasher>,
    /// The numbers of each set's chunks, up to the last that has a member.
    sets: IndexSet<Vec<u32>, FxBuildHasher>,
}

impl Default for Sets {
    fn default() -> Self {
        Self {
            variables: IndexSet::default(),
            chunks: IndexSet::from_iter([Chunk::default()]),
            sets: IndexSet::from_iter([Vec::new()]),
        }
    }
}

impl Sets {
    /// The set with no members.
    pub const NOTHING: u32 = 0;

    pub fn contains(&self, set: u32, variable: Expr) -> bool {
        let position = self.variables.get_index_of(&variable);
        position.is_some_and(|it| self.holds(set, it))
    }

    /// In the order of their handles.
    pub fn members(&self, set: u32) -> Vec<Expr> {
        let positions = 0..self.variables.len();
        let held = positions.filter(|&it| self.holds(set, it));
        let mut members: Vec<Expr> = held.map(|it| self.variables[it]).collect();
        members.sort_unstable();
        members
    }

    /// `set` without the `removed`, and then with the `added`.
    pub fn changed(&mut self, set: u32, removed: &[Expr], added: &[Expr]) -> u32 {
        let mut chunks = self.sets[set as usize].clone();
        self.assign(&mut chunks, removed, false);
        self.assign(&mut chunks, added, true);
        while chunks.pop_if(|it| *it == EMPTY).is_some() {}
        self.sets.insert_full(chunks).0 as u32
    }

    pub fn union(&mut self, first: u32, second: u32) -> u32 {
        let (first, second) = (&self.sets[first as usize], &self.sets[second as usize]);
        let join = |index: usize| {
            let chunk = |set: &[u32]| self.chunks[*set.get(index).unwrap_or(&EMPTY) as usize];
            let (left, right) = (chunk(first), chunk(second));
            let joined = std::array::from_fn(|word| left[word] | right[word]);
            self.chunks.insert_full(joined).0 as u32
        };
        let chunks = (0..first.len().max(second.len())).map(join).collect();
        self.sets.insert_full(chunks).0 as u32
    }

    fn holds(&self, set: u32, position: usize) -> bool {
        let number = self.sets[set as usize].get(position / CHUNK);
        let chunk = &self.chunks[*number.unwrap_or(&EMPTY) as usize];
        chunk[position % CHUNK / WORD] >> (position % WORD) & 1 == 1
    }

    fn assign(&mut self, chunks: &mut Vec<u32>, variables: &[Expr], is_member: bool) {
        let position = |&it: &Expr| self.variables.insert_full(it).0;
        let mut positions: Vec<usize> = variables.iter().map(position).collect();
        positions.sort_unstable();
        for run in positions.chunk_by(|left, right| left / CHUNK == right / CHUNK) {
            let index = run[0] / CHUNK;
            chunks.resize(chunks.len().max(index + 1), EMPTY);
            let mut chunk = self.chunks[chunks[index] as usize];
            for position in run {
                let (word, bit) = (&mut chunk[position % CHUNK / WORD], 1 << (position % WORD));
                *word = if is_member { *word | bit } else { *word & !bit };
            }
            chunks[index] = self.chunks.insert_full(chunk).0 as u32;
        }
    }
}

#[cfg(test)]
mod tests {
    use batc_theory::Arena;

    use super::*;

    #[test]
    fn equal_sets_have_one_number_however_they_were_made() {
        let mut arena = Arena::default();
        let all: Vec<Expr> = (0..3 * CHUNK).map(|_| arena.fresh_auxiliary()).collect();
        let (early, late) = all.split_at(700);
        let mut sets = Sets::default();
        let first = sets.changed(Sets::NOTHING, &[], early);
        let second = sets.changed(Sets::NOTHING, &[], late);
        let whole = sets.union(first, second);
        assert_eq!(sets.members(whole), all);
        assert_eq!(sets.changed(whole, late, &[]), first);
        assert_eq!(sets.changed(whole, &all, late), second);
        assert!(sets.contains(first, all[699]) && !sets.contains(first, all[700]));
    }
}
