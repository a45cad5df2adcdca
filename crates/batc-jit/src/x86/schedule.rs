//! Unrolls a program over several vectors, each a little behind the last.
//!
//! Vectors in lockstep would all multiply and then all add, and leave half of the processor idle.
//! Staggered, one is in a polynomial while another converts, compares or stores.

use smallvec::SmallVec;

use super::assembler::Home;
use super::timing::{Timing, home};
use crate::lanes::{LaneOp, Program};

/// The lags to try between one vector and the next, in units of the time that each takes.
const LAGS: [f32; 4] = [1.0, 1.2, 1.5, 2.0];
/// More lag leaves the processor fewer independent instructions, but needs fewer registers.
const SLOWDOWN_BY_LAG: f32 = 0.2;
/// Registers that are left for operands on their way from memory.
const SPARE_REGISTERS: usize = 2;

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
    /// The uniform values that stay in registers through the whole loop.
    pub residents: Vec<Value>,
}

/// A number of registers of each kind.
#[derive(Clone, Copy, Default)]
pub struct Room {
    pub vectors: usize,
    /// Where there are none, masks take vector registers.
    pub masks: usize,
}

/// One instruction for one of the vectors.
#[derive(Clone, Copy)]
struct Slot {
    index: usize,
    copy: usize,
}

struct Order {
    copies: usize,
    lag: f32,
    slots: Vec<Slot>,
    used: Room,
}

impl Schedule {
    pub fn new(program: &Program, room: Room, most_copies: usize) -> Self {
        let timing = Timing::of(program);
        let order = match room.masks {
            0 => lockstep(program, &timing, most_copies, room),
            _ => best_staggered(
                program,
                &timing,
                timing.useful_copies().min(most_copies),
                room,
            ),
        };
        let Order {
            slots,
            used,
            copies,
            ..
        } = order;
        let value = |index: usize, copy: usize| match program[index].op.is_uniform() {
            true => Value(index * copies),
            false => Value(index * copies + copy),
        };
        let step = |Slot { index, copy }| {
            let operands = program[index].operands.iter();
            Step {
                op: program[index].op,
                copy,
                operands: operands.map(|&it| value(it as usize, copy)).collect(),
                result: value(index, copy),
            }
        };
        let homes = program
            .iter()
            .flat_map(|it| (0..copies).map(|copy| home(it.op, copy)));
        let free = room.vectors.saturating_sub(used.vectors + SPARE_REGISTERS);
        let residents = most_used_uniforms(program).into_iter().take(free);
        Self {
            copies,
            steps: slots.into_iter().map(step).collect(),
            homes: homes.collect(),
            residents: residents.map(|index| value(index, 0)).collect(),
        }
    }
}

/// With the few registers of AVX2, constants come from memory, and vectors in step share each load.
fn lockstep(program: &Program, timing: &Timing, most_copies: usize, room: Room) -> Order {
    let order = |copies: usize| {
        let side_by_side = |&index: &usize| (0..copies).map(move |copy| Slot { index, copy });
        let slots: Vec<Slot> = timing.work.iter().flat_map(side_by_side).collect();
        let used = pressure(program, &slots, copies, room);
        Order {
            copies,
            lag: 0.0,
            slots,
            used,
        }
    };
    let fewest = timing.useful_copies() / 2;
    let more = order((2 * fewest).min(most_copies));
    if more.used.vectors <= room.vectors * 3 / 2 {
        more
    } else {
        order(fewest)
    }
}

/// The order that promises to be quickest.
fn best_staggered(program: &Program, timing: &Timing, copies: usize, room: Room) -> Order {
    let order = |lag: f32| {
        let slots = staggered(timing, copies, lag * timing.interval);
        let used = pressure(program, &slots, copies, room);
        Order {
            copies,
            lag,
            slots,
            used,
        }
    };
    let mut best = order(LAGS[0]);
    for &lag in &LAGS[1..] {
        if best.slowdown(room) <= SLOWDOWN_BY_LAG * lag {
            break;
        }
        best = std::cmp::min_by(best, order(lag), |a, b| {
            a.slowdown(room).total_cmp(&b.slowdown(room))
        });
    }
    best
}

impl Order {
    /// As a share of the loop's time. The numbers are fitted to loops timed on a Zen 5.
    fn slowdown(&self, room: Room) -> f32 {
        let needed = self.used.vectors + SPARE_REGISTERS;
        let excess = needed as f32 / room.vectors as f32 - 1.0;
        let by_vectors = if excess > 0.0 {
            0.12 + 0.1 * excess * excess
        } else {
            0.0
        };
        let by_masks = 0.1 * self.used.masks.saturating_sub(room.masks) as f32;
        SLOWDOWN_BY_LAG * self.lag + by_vectors + by_masks
    }
}

fn staggered(timing: &Timing, copies: usize, lag: f32) -> Vec<Slot> {
    let slot = |copy| timing.work.iter().map(move |&index| Slot { index, copy });
    let mut slots: Vec<Slot> = (0..copies).flat_map(slot).collect();
    let start = |slot: &Slot| timing.starts[slot.index] + lag * slot.copy as f32;
    slots.sort_by(|a, b| start(a).total_cmp(&start(b)));
    slots
}

/// The most values that are live at once, other than the uniform ones.
fn pressure(program: &Program, slots: &[Slot], copies: usize, room: Room) -> Room {
    let mut uses = vec![0; program.len()];
    for &operand in program.iter().flat_map(|it| &it.operands) {
        uses[operand as usize] += 1;
    }
    let mut left = uses.repeat(copies);
    let (mut live, mut peak) = (Room::default(), Room::default());
    for &Slot { index, copy } in slots {
        for operand in program[index].operands.iter().map(|&it| it as usize) {
            let (op, left) = (
                program[operand].op,
                &mut left[copy * program.len() + operand],
            );
            if !op.is_uniform() {
                let is_loaded_now = home(op, 0).is_some() && *left == uses[operand];
                *left -= 1;
                *live.count_for(op, room) += usize::from(is_loaded_now);
                *live.count_for(op, room) -= usize::from(*left == 0);
            }
        }
        *live.count_for(program[index].op, room) += usize::from(uses[index] > 0);
        peak.vectors = peak.vectors.max(live.vectors);
        peak.masks = peak.masks.max(live.masks);
    }
    peak
}

impl Room {
    fn count_for(&mut self, op: LaneOp, available: Self) -> &mut usize {
        if op.gives_mask() && available.masks > 0 {
            &mut self.masks
        } else {
            &mut self.vectors
        }
    }
}

fn most_used_uniforms(program: &Program) -> Vec<usize> {
    let mut uses = vec![0; program.len()];
    for instruction in program {
        // Only the last operand can stay in memory, so the others gain more from a register.
        for (place, &operand) in instruction.operands.iter().rev().enumerate() {
            uses[operand as usize] += if place == 0 { 2 } else { 3 };
        }
    }
    let mut uniforms: Vec<usize> = (0..program.len()).collect();
    uniforms.retain(|&index| program[index].op.is_uniform());
    uniforms.sort_by_key(|&index| std::cmp::Reverse(uses[index]));
    uniforms
}
