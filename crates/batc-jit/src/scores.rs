//! Each thread's tables from normal scores to a density's values.

use std::cell::RefCell;

use batc_theory::{Density, Real, ScoreTable};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::routine::Input;

/// A table takes a few kilobytes. Shapes that come from the tape may never recur.
const MOST_TABLES: usize = 1024;

type Shapes = SmallVec<[Real; 4]>;

thread_local! {
    static TABLES: RefCell<FxHashMap<(Density, Shapes), ScoreTable>> = RefCell::default();
}

/// `inputs` are the scores, and then parameters that all samples share.
pub fn look_up(density: Density, inputs: &[Input<'_>], values: &mut [f64]) {
    let shapes: Shapes = inputs[1..].iter().map(|it| Real::new(it.at(0))).collect();
    for (sample, value) in values.iter_mut().enumerate() {
        *value = inputs[0].at(sample);
    }
    TABLES.with_borrow_mut(|tables| {
        if tables.len() > MOST_TABLES {
            tables.clear();
        }
        let table = tables
            .entry((density, shapes))
            .or_insert_with_key(|(_, shapes)| {
                ScoreTable::new(density, &Vec::from_iter(shapes.iter().map(|it| it.get())))
            });
        table.look_up(values);
    });
}
