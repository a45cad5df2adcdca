//! The limits on a lifted solution. They count work, not time, so an answer is repeatable.

use batc_infer::{Error, Watch};

use super::Cube;
use super::query::Variables;
use crate::lifted::{Solved, outgrown};

/// One unit is about one literal rewritten, one step of a join, or one atom in a round of a proof.
const MOST_WORK: usize = 150_000_000;
const MOST_PARTS: usize = 300;
const MOST_CASES: usize = 5000;

#[derive(Debug)]
pub struct Budget {
    spent: usize,
    watch: Watch,
}

impl Budget {
    pub fn new(watch: &Watch) -> Self {
        Self {
            spent: 0,
            watch: watch.clone(),
        }
    }

    pub fn spend(&mut self, work: usize) -> Solved<()> {
        self.spent += work;
        if self.watch.is_cancelled() {
            return Err(Error::Interrupted);
        }
        if self.spent > MOST_WORK {
            return Err(outgrown("its conditions take too much work"));
        }
        Ok(())
    }

    pub fn left(&self) -> usize {
        MOST_WORK.saturating_sub(self.spent)
    }

    /// This also bounds how deeply a condition nests, and so every recursion over one.
    pub fn allow_condition(cube: &Cube) -> Solved<()> {
        if cube.size() > MOST_PARTS || cube.width() > Variables::MOST {
            let limits = format!("{MOST_PARTS} parts or {} variables", Variables::MOST);
            return Err(outgrown(&format!("a condition has more than {limits}")));
        }
        Ok(())
    }

    pub fn allow_cases(count: usize) -> Solved<()> {
        if count > MOST_CASES {
            return Err(outgrown(&format!("it has more than {MOST_CASES} cases")));
        }
        Ok(())
    }
}
