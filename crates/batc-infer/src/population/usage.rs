//! Which columns an island's moves keep changing.

use batc_theory::Cell;
use serde::{Deserialize, Serialize};

use super::Program;
use super::particles::Particles;
use crate::MoveId;

/// Counts stop at this.
const OFTEN: u8 = 2;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Usage {
    /// How often each move has been made, and each column set.
    moves: Vec<u8>,
    columns: Vec<u8>,
}

impl Usage {
    #[inline]
    pub fn record(&mut self, program: Program, id: MoveId) {
        if self.moves.get(id.index()) != Some(&OFTEN) {
            self.count_stores(program, id);
        }
    }

    #[cold]
    fn count_stores(&mut self, program: Program, id: MoveId) {
        count(&mut self.moves, id.index());
        let stages = program.moves[id.index()].stages.iter();
        for cell in stages.flat_map(|it| it.plan.stored_cells()) {
            if let Cell::Column(column) = cell {
                count(&mut self.columns, column as usize);
            }
        }
    }

    /// Whether one of `columns` holds a real value that was set only once.
    pub fn has_constants(&self, particles: &Particles, columns: &[u32]) -> bool {
        let is_real = |column: u32| particles.memory.column(column)[0].fract() != 0.0;
        let is_kept = |column: u32| self.columns.get(column as usize) == Some(&1);
        columns.iter().any(|&it| is_kept(it) && is_real(it))
    }
}

fn count(counts: &mut Vec<u8>, place: usize) {
    if counts.len() <= place {
        counts.resize(place + 1, 0);
    }
    counts[place] = OFTEN.min(counts[place] + 1);
}
