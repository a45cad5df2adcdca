//! Finds the terms that another action could compute again, bit for bit.
//!
//! A robot that goes out and back along an unknown heading adds a product and then takes it away.
//! It ends exactly where it began only if both products are rounded alike.

use batc_theory::{Arena, Cell, Contents, Expr, Function, Latitude, Op};
use rustc_hash::FxHashSet;

use super::{is_varying, varying_nodes};

/// The terms of noiseless new values that read only columns which stay as they are, or could.
/// Each of `values` goes to its one of `columns`.
pub fn repeatable_terms(
    arena: &Arena,
    latitude: Latitude,
    columns: &[u32],
    values: &[Expr],
) -> FxHashSet<Expr> {
    let (mut moving, mut noiseless) = (FxHashSet::default(), Vec::new());
    for (&column, &value) in columns.iter().zip(values) {
        if !is_shift(arena, column, value) {
            moving.insert(column);
        }
        if latitude.log_weights != Some(column) && !arena.contains(value, Contents::NOISE) {
            noiseless.push(value);
        }
    }
    let mut repeatable = FxHashSet::default();
    for node in varying_nodes(arena, &noiseless) {
        let stays = |it: &Expr| repeatable.contains(it) || !is_varying(arena, *it);
        let is_repeatable = match arena.view(node) {
            (Op::Cell(Cell::Column(column)), _) => !moving.contains(&column),
            (_, operands) => operands.iter().all(stays),
        };
        if is_repeatable {
            repeatable.insert(node);
        }
    }
    // A column has no rounding to lose.
    repeatable.retain(|&it| !arena.operands(it).is_empty());
    repeatable
}

/// Whether `value` is the column moved by an amount that all samples share, which may well be 0.
fn is_shift(arena: &Arena, column: u32, mut value: Expr) -> bool {
    use Function::{Add, Modulo, Sub, Wrap};
    loop {
        let (op, operands) = arena.view(value);
        let mut varying = operands.iter().filter(|&&it| is_varying(arena, it));
        match (op, varying.next(), varying.next()) {
            (Op::Call(Add | Sub | Wrap | Modulo), Some(&inner), None) => value = inner,
            _ => return op == Op::Cell(Cell::Column(column)),
        }
    }
}
