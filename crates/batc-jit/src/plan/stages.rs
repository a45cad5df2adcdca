//! Cuts a line of work into stages.
//!
//! A processor overlaps the turns of a short loop, but not those of a long one. Each cut costs a
//! store and a load for every live value, so cuts go where few are live.

use batc_theory::{Arena, ExprMap, Op};

use super::is_varying;
use super::order::{Item, angle_of};
use crate::lanes;
use crate::routine::Routine;

/// About the most instructions that a loop should have for each vector.
const LOOP_COST: u32 = 128;
/// Noise takes a scratch slot until its loop has run, so a loop should not wait for much of it.
const NOISE_COST: u32 = 8;

/// A stage whose values have no places yet.
pub type Draft = Vec<Item>;

/// Gives drafts that hold one call each, or the items of one loop.
pub fn split(arena: &Arena, items: &[Item]) -> Vec<Draft> {
    let live = live_counts(arena, items);
    let mut drafts = Vec::new();
    let mut start = 0;
    while start < items.len() {
        let end = start + stage_length(arena, &items[start..], &live[start..]);
        // The calls in this stretch read nothing that it computes, so they can go first.
        let is_call = |item: &Item| matches!(item, Item::Call(..));
        let (calls, body): (Draft, Draft) = items[start..end].iter().copied().partition(is_call);
        drafts.extend(calls.into_iter().map(|call| vec![call]));
        drafts.extend((!body.is_empty()).then_some(body));
        start = end;
    }
    drafts
}

/// How many of `items` the next loop and the calls before it take.
fn stage_length(arena: &Arena, items: &[Item], live: &[i32]) -> usize {
    let mut spent = 0;
    let mut best: Option<usize> = None;
    for (index, &item) in items.iter().enumerate() {
        if index > 0 && must_start_stage(arena, item) {
            return index;
        }
        let is_tied = index == 0 || is_tied_to(arena, items[index - 1], item);
        if !is_tied && spent >= LOOP_COST / 2 && best.is_none_or(|best| live[index] <= live[best]) {
            best = Some(index);
        }
        if !is_tied || index == 0 {
            spent += cost(arena, item);
        }
        if let Some(best) = best.filter(|_| spent > LOOP_COST) {
            return best;
        }
    }
    items.len()
}

fn must_start_stage(arena: &Arena, item: Item) -> bool {
    let reads_samples = || item.operands(arena).iter().any(|&it| is_varying(arena, it));
    matches!(item, Item::Call(..)) && reads_samples()
}

/// Whether `item` is nearly free when it shares a loop with the one before it.
fn is_tied_to(arena: &Arena, before: Item, item: Item) -> bool {
    let angle = |item: Item| item.result().and_then(|expr| angle_of(arena, expr));
    let takes_result = matches!(item, Item::Write(_, value) if Some(value) == before.result());
    takes_result || (angle(item).is_some() && angle(item) == angle(before))
}

fn cost(arena: &Arena, item: Item) -> u32 {
    match item {
        Item::Compute(expr) => match arena.op(expr) {
            Op::Call(function) => lanes::cost(function).unwrap_or(1),
            _ => 1,
        },
        Item::Call(Routine::Tosses, _) => NOISE_COST / 2,
        Item::Call(Routine::Singles(_), _) => NOISE_COST,
        Item::Call(..) => NOISE_COST * 3,
        Item::Write(..) => 1,
    }
}

/// For each item, the number of earlier results that it or a later item uses.
fn live_counts(arena: &Arena, items: &[Item]) -> Vec<i32> {
    let mut needed = ExprMap::default();
    for item in items {
        needed.extend(item.result().map(|result| (result, false)));
    }
    let mut counts = vec![0; items.len()];
    let mut live = 0;
    for (item, count) in items.iter().zip(&mut counts).rev() {
        live -= i32::from(item.result().is_some_and(|result| needed[&result]));
        for operand in item.operands(arena) {
            if let Some(is_needed) = needed.get_mut(&operand) {
                live += i32::from(!std::mem::replace(is_needed, true));
            }
        }
        *count = live;
    }
    counts
}
