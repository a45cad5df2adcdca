//! Unrolls a program over the vectors that go side by side.

use smallvec::SmallVec;

use super::assembler::Home;
use crate::lanes::{LaneOp, Program};
use crate::plan::Place;

/// The result of one instruction for one of the vectors. A uniform result is shared by them all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Value(pub usize);

pub struct Step {
    pub op: LaneOp,
    pub copy: usize,
    pub operands: SmallVec<[Value; 4]>,
    pub result: Value,
}

pub struct Schedule {
    pub copies: usize,
    pub steps: Vec<Step>,
    /// For each value, where it lies in memory at the start. No step loads such a value: that is
    /// left to whichever needs it first.
    pub homes: Vec<Option<Home>>,
}

impl Schedule {
    pub fn new(program: &Program, copies: usize) -> Self {
        let value = |index: usize, copy: usize| {
            Value(
                index * copies
                    + if program[index].op.is_uniform() {
                        0
                    } else {
                        copy
                    },
            )
        };
        let all = program
            .iter()
            .flat_map(|it| (0..copies).map(|copy| home(it.op, copy)));
        let homes = all.collect();
        let is_work = |&index: &usize| home(program[index].op, 0).is_none();
        let work: Vec<usize> = (0..program.len()).filter(is_work).collect();
        let mut steps = Vec::with_capacity(work.len() * copies);
        // Each vector uses its masks before the next makes any, since few registers hold them.
        for group in work.split_inclusive(|&index| !program[index].op.gives_mask()) {
            for copy in 0..copies {
                steps.extend(group.iter().map(|&index| {
                    Step {
                        op: program[index].op,
                        copy,
                        operands: program[index]
                            .operands
                            .iter()
                            .map(|&it| value(it as usize, copy))
                            .collect(),
                        result: value(index, copy),
                    }
                }));
            }
        }
        Self {
            copies,
            steps,
            homes,
        }
    }
}

fn home(op: LaneOp, copy: usize) -> Option<Home> {
    match op {
        LaneOp::Constant(index) => Some(Home::Constant(index)),
        LaneOp::Load(Place::Singles(_)) => None,
        LaneOp::Load(place) => Some(Home::Place { place, copy }),
        _ => None,
    }
}
