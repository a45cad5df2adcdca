//! Call stacks, each named by one number so that it fits in a state variable.

use batc_theory::Expr;
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use super::Machine;
use crate::program::{Node, NodeId};

/// Equal stacks have equal numbers, and the empty stack is 0.
#[derive(Default)]
pub struct Frames {
    frames: IndexSet<Frame, FxBuildHasher>,
    words: usize,
}

#[derive(PartialEq, Eq, Hash)]
struct Frame {
    then: NodeId,
    /// The bits of the caller's stack, and then of its live registers.
    saved: Box<[u64]>,
}

impl Frames {
    pub fn bytes(&self) -> usize {
        const OVERHEAD: usize = 64;
        self.frames.len() * OVERHEAD + self.words * size_of::<u64>()
    }

    pub fn clear(&mut self) {
        self.frames.clear();
        self.words = 0;
    }

    /// Does the call or the return at `place` for one run, and gives the next place. `state` holds
    /// the values of the machine's variables.
    pub fn pass(&mut self, machine: &Machine, place: NodeId, state: &mut [f64]) -> NodeId {
        let slot = |variable: &Expr| machine.variables.get_index_of(variable).unwrap_or_default();
        let saved_at = |then| {
            [&machine.stack]
                .into_iter()
                .chain(machine.program.live_at(then))
                .map(slot)
        };
        let stack = slot(&machine.stack);
        if let &Node::Call { entry, then } = machine.program.node(place) {
            // Whole numbers differ only in their high bits, which a quick hash would waste.
            let saved: Box<[u64]> = saved_at(then)
                .map(|it| state[it].to_bits().swap_bytes())
                .collect();
            let words = saved.len();
            let (index, is_new) = self.frames.insert_full(Frame { then, saved });
            self.words += if is_new { words } else { 0 };
            state[stack] = index as f64 + 1.0;
            return entry;
        }
        let frame = &self.frames[state[stack] as usize - 1];
        for (slot, bits) in saved_at(frame.then).zip(&frame.saved) {
            state[slot] = f64::from_bits(bits.swap_bytes());
        }
        frame.then
    }
}
