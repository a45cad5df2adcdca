//! When each instruction of a program runs, on a processor with two multipliers and two adders.

use super::assembler::Home;
use crate::lanes::{Binary, LaneOp, Program, Special};
use crate::plan::Place;

/// What such a processor sustains, over a mix of instructions.
const INSTRUCTIONS_A_CYCLE: f32 = 3.3;

/// All times are in cycles.
pub struct Timing {
    /// The instructions that are not mere operands in memory.
    pub work: Vec<usize>,
    /// When each instruction starts, for one vector. None starts sooner than its users need it.
    pub starts: Vec<f32>,
    /// The time for each vector, when many overlap.
    pub interval: f32,
}

#[derive(Clone, Copy)]
enum Unit {
    Multiplier,
    Adder,
    Divider,
    Any,
}

struct Cost {
    unit: Unit,
    /// How long it holds up all the units of its kind.
    share: f32,
    latency: f32,
}

impl Timing {
    pub fn of(program: &Program) -> Self {
        let is_work = |&index: &usize| home(program[index].op, 0).is_none();
        let work: Vec<usize> = (0..program.len()).filter(is_work).collect();
        let mut busy = [0.0; 4];
        for cost in work.iter().map(|&index| Cost::of(program[index].op)) {
            busy[cost.unit as usize] += cost.share;
        }
        let issue = work.len() as f32 / INSTRUCTIONS_A_CYCLE;
        let interval = busy.into_iter().fold(issue, f32::max);
        let mut starts = earliest_starts(program, &work, interval);
        delay_until_needed(program, &work, &mut starts);
        Self {
            work,
            starts,
            interval,
        }
    }

    /// How many vectors a turn of the loop should take.
    pub fn useful_copies(&self) -> usize {
        let length = self.starts.iter().copied().fold(0.0, f32::max);
        match length / self.interval {
            // The processor overlaps the turns of a short loop by itself.
            _ if self.work.len() <= 16 => 4,
            ..2.5 => 4,
            _ => 8,
        }
    }
}

/// The program's own order keeps few values live, so it is spread over the interval in that order.
fn earliest_starts(program: &Program, work: &[usize], interval: f32) -> Vec<f32> {
    let (mut starts, mut ends) = (vec![0.0; program.len()], vec![0.0; program.len()]);
    for (position, &index) in work.iter().enumerate() {
        let turn = position as f32 * interval / work.len() as f32;
        let operands = program[index].operands.iter();
        starts[index] = operands.map(|&it| ends[it as usize]).fold(turn, f32::max);
        ends[index] = starts[index] + Cost::of(program[index].op).latency;
    }
    starts
}

fn delay_until_needed(program: &Program, work: &[usize], starts: &mut [f32]) {
    let mut needed = vec![f32::INFINITY; program.len()];
    for &index in work.iter().rev() {
        if needed[index].is_finite() {
            starts[index] = needed[index] - Cost::of(program[index].op).latency;
        }
        for &operand in &program[index].operands {
            needed[operand as usize] = needed[operand as usize].min(starts[index]);
        }
    }
}

impl Cost {
    fn of(op: LaneOp) -> Self {
        use Binary::*;
        let (unit, share, latency) = match op {
            LaneOp::Binary(op) | LaneOp::Special(Special::Where(op)) => match op {
                Mul => (Unit::Multiplier, 0.5, 3.0),
                Div => (Unit::Divider, 4.0, 13.0),
                Add | Sub | Min | Max => (Unit::Adder, 0.5, 2.0),
                And | Or | Xor | AddBits => (Unit::Any, 0.25, 2.0),
            },
            LaneOp::Fused(_) => (Unit::Multiplier, 0.5, 4.0),
            LaneOp::ShiftLeft(_) | LaneOp::ShiftRight(_) => (Unit::Multiplier, 0.5, 2.0),
            LaneOp::Sqrt => (Unit::Divider, 8.0, 20.0),
            LaneOp::Load(_) | LaneOp::Special(Special::Scale) => (Unit::Adder, 1.0, 4.0),
            LaneOp::Round(_) | LaneOp::Special(Special::Exponent | Special::Mantissa) => {
                (Unit::Adder, 0.5, 3.0)
            }
            LaneOp::Both | LaneOp::Either | LaneOp::Not => (Unit::Adder, 0.5, 2.0),
            LaneOp::Patch(_) => (Unit::Adder, 0.5, 1.0),
            op if op.gives_mask() => (Unit::Adder, 0.5, 4.0),
            _ => (Unit::Any, 0.25, 2.0),
        };
        Self {
            unit,
            share,
            latency,
        }
    }
}

/// Where the result lies in memory, if it can be used from there.
pub fn home(op: LaneOp, copy: usize) -> Option<Home> {
    match op {
        LaneOp::Constant(index) => Some(Home::Constant(index)),
        LaneOp::Load(Place::Singles(_) | Place::Flags(_)) => None,
        LaneOp::Load(place) => Some(Home::Place { place, copy }),
        _ => None,
    }
}
