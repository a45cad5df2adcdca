//! Runs stages on many states at once, one in each lane of the columns.

use batc_jit::Memory;

use super::stage::{Stage, column};
use super::states::{Layout, States};

/// The most states in a batch.
pub const LANES: usize = 256;

pub struct Batch {
    pub memory: Memory,
    /// The words that successors inherit, lane after lane.
    inherited: Vec<u64>,
    base_words: usize,
    successors: Vec<u64>,
}

/// The successors of each state of a batch under one outcome.
pub struct Outcomes<'b> {
    words: usize,
    successors: &'b [u64],
    pub memory: &'b Memory,
}

impl Outcomes<'_> {
    /// Each lane that has this outcome, with its chance and its successor.
    pub fn reached(&self) -> impl Iterator<Item = (usize, f64, &[u64])> {
        let chances = self.memory.column(column::CHANCE).iter();
        let possible = self.memory.column(column::POSSIBLE).iter();
        let lanes = chances
            .zip(possible)
            .zip(self.successors.chunks_exact(self.words))
            .enumerate();
        lanes.filter_map(|(lane, ((&chance, &possible), successor))| {
            (possible != 0.0 && chance > 0.0).then_some((lane, chance, successor))
        })
    }

    /// The code of a check that fails in a lane which has this outcome.
    pub fn fault(&self, column: u32) -> Option<f64> {
        let codes = self.memory.column(column);
        if self.memory.column_max(column) == 0.0 {
            return None;
        }
        let (chances, possible) = (
            self.memory.column(column::CHANCE),
            self.memory.column(column::POSSIBLE),
        );
        let counts =
            |lane: usize| chances[lane] > 0.0 && (column == column::FAULT || possible[lane] != 0.0);
        (0..codes.len())
            .find(|&it| codes[it] != 0.0 && counts(it))
            .map(|it| codes[it])
    }
}

impl Batch {
    /// Successors inherit the first `base_words` of a state.
    pub fn new(base_words: usize) -> Self {
        Self {
            memory: Memory::new(LANES, 0, 0),
            inherited: Vec::new(),
            base_words,
            successors: Vec::new(),
        }
    }

    pub fn load(&mut self, states: &States, numbers: &[u32], layout: &Layout) {
        self.memory.use_samples(numbers.len());
        self.inherited.clear();
        for &number in numbers {
            self.inherited
                .extend(&states.get(number)[..self.base_words]);
        }
        for (field, column) in layout.fields.iter().zip(column::STATE..) {
            for (value, &number) in self.memory.column_mut(column).iter_mut().zip(numbers) {
                *value = field.get(states.get(number));
            }
        }
    }

    /// Shows `visit` each outcome of `stage` in turn. `arguments` are a history's numbers.
    pub fn expand<E>(
        &mut self,
        stage: &Stage,
        arguments: &[f64],
        mut visit: impl FnMut(Outcomes<'_>) -> Result<(), E>,
    ) -> Result<(), E> {
        self.memory.scalars_mut(stage.counts.len()).fill(0.0);
        loop {
            stage.code.run(arguments, &mut self.memory);
            let is_possible = self.memory.column_max(column::POSSIBLE) != 0.0;
            self.successors.clear();
            if is_possible {
                self.pack_successors(stage);
            }
            visit(Outcomes {
                words: stage.words,
                successors: &self.successors,
                memory: &self.memory,
            })?;
            if !is_possible || !self.next_outcome(stage) {
                return Ok(());
            }
        }
    }

    fn pack_successors(&mut self, stage: &Stage) {
        if stage.words == self.base_words {
            self.successors.extend_from_slice(&self.inherited);
        } else {
            for inherited in self.inherited.chunks_exact(self.base_words) {
                self.successors.extend_from_slice(inherited);
                self.successors
                    .extend(std::iter::repeat_n(0, stage.words - self.base_words));
            }
        }
        for &(field, column) in &stage.writes {
            let successors = self.successors.chunks_exact_mut(stage.words);
            for (successor, &value) in successors.zip(self.memory.column(column)) {
                field.set(successor, value);
            }
        }
    }

    /// Counts through the outcomes like an odometer. False after the last.
    fn next_outcome(&mut self, stage: &Stage) -> bool {
        for (scalar, count) in (0..).zip(&stage.counts) {
            let count = count.map_or_else(|| self.memory.column_max(column::COUNT), |it| it as f64);
            let next = self.memory.scalar(scalar) + 1.0;
            self.memory
                .set_scalar(scalar, if next < count { next } else { 0.0 });
            if next < count {
                return true;
            }
        }
        false
    }
}
