//! Unrolls a program over the vectors that go side by side.

use smallvec::SmallVec;

use super::assembler::Home;
use crate::lanes::{Binary, LaneOp, Program};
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
    pub fn new(program: &Program, registers: usize, most_copies: usize) -> Self {
        let is_work = |&index: &usize| home(program[index].op, 0).is_none();
        let work: Vec<usize> = (0..program.len()).filter(is_work).collect();
        let live = liveness(program, &work);
        let peak = live.iter().map(|live| live.vectors).max().unwrap_or(0);
        let copies = best_copies(program, &work, 3 * peak <= registers).min(most_copies);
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
        let mut steps = Vec::with_capacity(work.len() * copies);
        for group in groups(&work, &live, copies) {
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

/// Stretches of `work` that one vector goes through before the next starts. Most are a single
/// instruction, but few registers hold masks, so a vector uses up its masks first if it soon can.
fn groups<'w>(work: &'w [usize], live: &[Live], copies: usize) -> Vec<&'w [usize]> {
    const LONGEST: usize = 24;
    let mut groups = Vec::new();
    let mut start = 0;
    while start < work.len() {
        let ends = (start..work.len()).take(LONGEST);
        let last = ends
            .min_by_key(|&end| (live[end].masks * copies).max(4))
            .unwrap_or(start);
        groups.push(&work[start..=last]);
        start = last + 1;
    }
    groups
}

/// How many computed values are live.
#[derive(Clone, Copy, Default)]
struct Live {
    vectors: usize,
    masks: usize,
}

impl Live {
    fn count_for(&mut self, op: LaneOp) -> &mut usize {
        if op.gives_mask() {
            &mut self.masks
        } else {
            &mut self.vectors
        }
    }
}

/// What is live after each instruction of `work`.
fn liveness(program: &Program, work: &[usize]) -> Vec<Live> {
    let mut is_live = vec![false; program.len()];
    let mut live = Live::default();
    let mut after = vec![live; work.len()];
    for (&index, after) in work.iter().zip(&mut after).rev() {
        *after = live;
        *live.count_for(program[index].op) -= usize::from(is_live[index]);
        for operand in program[index].operands.iter().map(|&it| it as usize) {
            let op = program[operand].op;
            if home(op, 0).is_none() && !std::mem::replace(&mut is_live[operand], true) {
                *live.count_for(op) += 1;
            }
        }
    }
    after
}

/// The fewest vectors that keep the processor busy, since more would only spill.
fn best_copies(program: &Program, work: &[usize], has_room_for_eight: bool) -> usize {
    let mut finish = vec![0; program.len()];
    for &index in work {
        let operands = program[index].operands.iter();
        let start = operands.map(|&it| finish[it as usize]).max();
        finish[index] = start.unwrap_or(0) + latency(program[index].op);
    }
    let cycles = finish.into_iter().max().unwrap_or(0);
    let instructions_a_cycle = work.len() as f64 / cycles as f64;
    match instructions_a_cycle {
        // The processor overlaps the turns of a short loop by itself.
        _ if work.len() <= 16 => 4,
        1.8.. => 2,
        ..0.75 if has_room_for_eight => 8,
        _ => 4,
    }
}

/// In cycles, roughly.
fn latency(op: LaneOp) -> usize {
    match op {
        LaneOp::Binary(Binary::Div) | LaneOp::Sqrt => 16,
        LaneOp::Binary(Binary::Mul) | LaneOp::Fused(_) => 4,
        _ => 2,
    }
}

fn home(op: LaneOp, copy: usize) -> Option<Home> {
    match op {
        LaneOp::Constant(index) => Some(Home::Constant(index)),
        LaneOp::Load(Place::Singles(_) | Place::Flags(_)) => None,
        LaneOp::Load(place) => Some(Home::Place { place, copy }),
        _ => None,
    }
}
