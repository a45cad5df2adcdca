//! One state of one instance, as the tuples of which each predicate is true.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use super::Predicate;

/// An object. A name is the element with its symbol's number.
pub type Element = u32;

/// A relation with more rows than this is searched by index.
const MOST_SCANNED: usize = 24;

#[derive(Debug, Default)]
pub struct Model {
    relations: FxHashMap<Predicate, Relation>,
}

#[derive(Debug, Default)]
struct Relation {
    row_count: usize,
    arity: usize,
    cells: Vec<Element>,
    /// For each column, the rows that hold each element there.
    indexes: OnceCell<Vec<FxHashMap<Element, Vec<usize>>>>,
}

impl Model {
    pub fn insert(&mut self, predicate: Predicate, row: &[Element]) {
        let relation = self.relations.entry(predicate).or_default();
        relation.row_count += 1;
        relation.arity = row.len();
        relation.cells.extend_from_slice(row);
        relation.indexes.take();
    }

    /// Offers `accept` the rows that fit `pattern`, in the order of insertion, until it takes one.
    pub fn find(
        &self,
        predicate: Predicate,
        pattern: &[Option<Element>],
        mut accept: impl FnMut(&[Element]) -> bool,
    ) -> bool {
        let Some(relation) = self.relations.get(&predicate) else {
            return false;
        };
        let offer = |number: usize| {
            let row = relation.row(number);
            let mut cells = row.iter().zip(pattern);
            cells.all(|(&cell, wanted)| wanted.is_none_or(|it| it == cell)) && accept(row)
        };
        match relation.shortlist(pattern) {
            Some(numbers) => numbers.iter().copied().any(offer),
            None => (0..relation.row_count).any(offer),
        }
    }
}

impl Relation {
    fn row(&self, number: usize) -> &[Element] {
        &self.cells[number * self.arity..][..self.arity]
    }

    fn shortlist(&self, pattern: &[Option<Element>]) -> Option<&[usize]> {
        if self.row_count <= MOST_SCANNED || pattern.iter().all(Option::is_none) {
            return None;
        }
        let indexes = self.indexes.get_or_init(|| self.build_indexes());
        let lists = indexes.iter().zip(pattern).filter_map(|(index, wanted)| {
            wanted.map(|it| index.get(&it).map_or(&[][..], Vec::as_slice))
        });
        lists.min_by_key(|it| it.len())
    }

    fn build_indexes(&self) -> Vec<FxHashMap<Element, Vec<usize>>> {
        let mut indexes = vec![FxHashMap::<Element, Vec<usize>>::default(); self.arity];
        for number in 0..self.row_count {
            for (index, &cell) in indexes.iter_mut().zip(self.row(number)) {
                index.entry(cell).or_default().push(number);
            }
        }
        indexes
    }
}
