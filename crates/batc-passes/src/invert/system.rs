//! Solves equations that are linear in several unknowns at once.

use batc_theory::{Arena, Expr, Function, evaluate};

use super::isolate::{Dependence, times};
use super::{Equation, Inverse};

const MOST_UNKNOWNS: usize = 128;
/// A difference this small beside its terms is taken for rounding.
const CANCELLED: f64 = 1e-12;

/// Adds every one of `unknowns` to `inverse`, or none.
pub fn solve(
    arena: &mut Arena,
    equations: &[Equation],
    unknowns: &[Expr],
    inverse: &mut Inverse,
) -> Option<()> {
    if equations.len() != unknowns.len() || unknowns.len() > MOST_UNKNOWNS {
        return None;
    }
    let rows = equations.iter().map(|&it| row(arena, it, unknowns));
    let mut rows: Vec<Vec<Expr>> = rows.collect::<Option<_>>()?;
    let mut determinant = Expr::ONE;
    for column in 0..unknowns.len() {
        let size = |&index: &usize| typical(arena, rows[index][column], 0).abs();
        let best = (column..rows.len()).max_by(|a, b| size(a).total_cmp(&size(b)))?;
        Some(size(&best)).filter(|it| it.is_normal())?;
        rows.swap(column, best);
        determinant = arena.product([determinant, rows[column][column]]);
        eliminate(arena, &mut rows, column);
    }
    // A rotation's determinant is 1 whatever its angle, which only its values show.
    let values = [0, 1, 2].map(|point| typical(arena, determinant, point).abs());
    let is_constant = values
        .iter()
        .all(|it| (it - values[0]).abs() <= 1e-9 * values[0]);
    inverse
        .divisors
        .extend((!is_constant).then_some(determinant));
    let solutions = rows.iter().map(|row| Some(row[unknowns.len()]));
    inverse
        .before
        .extend(unknowns.iter().copied().zip(solutions));
    Some(())
}

/// The coefficients, and then what they sum to.
fn row(arena: &mut Arena, equation: Equation, unknowns: &[Expr]) -> Option<Vec<Expr>> {
    let (mut row, mut rest) = (Vec::new(), equation.value);
    for &unknown in unknowns {
        let line = Dependence::of(arena, rest, unknown).line(rest)?;
        if arena.constant(line.slope).is_none()
            && unknowns.iter().any(|&it| arena.mentions(line.slope, it))
        {
            return None;
        }
        row.push(line.slope);
        rest = line.offset;
    }
    row.push(arena.call(Function::Sub, &[equation.after, rest]));
    Some(row)
}

/// Leaves `column` with 1 in its own row and 0 in the others.
fn eliminate(arena: &mut Arena, rows: &mut [Vec<Expr>], column: usize) {
    let pivot = rows[column][column];
    for entry in rows[column].iter_mut().filter(|it| **it != Expr::ZERO) {
        *entry = arena.call(Function::Div, &[*entry, pivot]);
    }
    let pivot_row = rows[column].clone();
    for (_, row) in rows.iter_mut().enumerate().filter(|it| it.0 != column) {
        let factor = row[column];
        for (entry, &other) in row.iter_mut().zip(&pivot_row).skip(column + 1) {
            let part = times(arena, factor, other);
            *entry = match (arena.constant(*entry), arena.constant(part)) {
                (Some(a), Some(b)) if (a - b).abs() <= CANCELLED * a.abs() => Expr::ZERO,
                _ => arena.call(Function::Sub, &[*entry, part]),
            };
        }
    }
}

/// The value at one of a family of points that have nothing special about them.
fn typical(arena: &Arena, expr: Expr, point: usize) -> f64 {
    let input = |leaf: Expr| {
        let turns = (leaf.index() * (point + 1) + point) as f64 * std::f64::consts::SQRT_2;
        0.1 + 0.8 * turns.fract()
    };
    arena
        .constant(expr)
        .unwrap_or_else(|| evaluate(arena, &[expr], input)[0])
}
