//! Regroups the arithmetic that a kernel's [`Latitude`] leaves free, so that it takes fewer
//! instructions. All of it stays in double precision.
//!
//! A uniform factor is carried beside its value for as long as possible. It merges with the next
//! such factor, and in the end joins a sum as a fused multiply-add.

use std::collections::VecDeque;

use batc_theory::{Arena, Cell, Expr, ExprMap, Function, Latitude, Op, Operands, Roundings};
use rustc_hash::FxHashSet;

use super::repeatable::repeatable_terms;
use super::standard::single_shape;
use super::{count_uses, is_varying, varying_nodes};

/// The values of the columns, and the sums among them that may be fused with their products.
pub struct Loosened {
    pub values: Vec<Expr>,
    pub fusable: FxHashSet<Expr>,
}

/// `factor * core`, with a uniform factor.
#[derive(Clone, Copy)]
struct Scaled {
    factor: Expr,
    core: Expr,
}

struct Regrouping<'a> {
    arena: &'a mut Arena,
    images: ExprMap<Scaled>,
    fusable: FxHashSet<Expr>,
}

/// Each of `values` goes to its one of `columns`.
pub fn loosen(arena: &mut Arena, latitude: Latitude, columns: &[u32], values: &[Expr]) -> Loosened {
    let is_free = |column, value| {
        latitude.log_weights == Some(column)
            || (latitude.recurrences == Roundings::Free && recurs(arena, column, value))
    };
    let stores = columns.iter().zip(values);
    let strict = stores.filter(|&(&column, &value)| !is_free(column, value));
    let mut strict: Vec<Expr> = strict.map(|(_, &value)| value).collect();
    let repeatable = repeatable_terms(arena, latitude, columns, values);
    strict.extend(&repeatable);
    let nodes = varying_nodes(arena, values);
    let strict = strict_nodes(arena, &nodes, strict);
    let uses = count_uses(arena, values, &nodes);
    let mut regrouping = Regrouping {
        arena,
        images: ExprMap::default(),
        fusable: FxHashSet::default(),
    };
    for node in nodes.into_iter().filter(|node| !strict.contains(node)) {
        regrouping.visit(node, &uses);
    }
    let values = values.iter().map(|&it| regrouping.whole(it)).collect();
    let Regrouping { mut fusable, .. } = regrouping;
    let is_repeatable = |term: &Expr| repeatable.contains(term);
    fusable.retain(|&sum| !strict.contains(&sum) && !arena.operands(sum).iter().any(is_repeatable));
    Loosened { values, fusable }
}

/// Whether the column's old value is plainly part of its new one.
fn recurs(arena: &Arena, column: u32, value: Expr) -> bool {
    const MOST_LOOKS: usize = 32;
    let mut nearest = VecDeque::from([value]);
    for _ in 0..MOST_LOOKS {
        let Some(expr) = nearest.pop_front() else {
            break;
        };
        if arena.op(expr) == Op::Cell(Cell::Column(column)) {
            return true;
        }
        nearest.extend(
            arena
                .operands(expr)
                .iter()
                .filter(|&&it| is_varying(arena, it)),
        );
    }
    false
}

/// The nodes under `roots`, and under any operation that one rounding could tip over an edge.
fn strict_nodes(arena: &Arena, nodes: &[Expr], roots: Vec<Expr>) -> FxHashSet<Expr> {
    use Function::*;
    let mut strict: FxHashSet<Expr> = roots.into_iter().collect();
    for &node in nodes.iter().rev() {
        let (op, operands) = arena.view(node);
        let exact = match op {
            _ if strict.contains(&node) => operands,
            Op::Call(Add | Sub | Mul | Neg | Abs | Sin | Cos | Exp) => &[],
            Op::Call(If) => &operands[..1],
            Op::Call(Div) => &operands[1..],
            _ => operands,
        };
        strict.extend(exact);
    }
    strict
}

impl Regrouping<'_> {
    fn visit(&mut self, node: Expr, uses: &ExprMap<u32>) {
        use Function::{Add, Div, Mul, Neg, Sub};
        let image = match (self.arena.op(node), &self.arena.copy_operands(node)[..]) {
            (Op::Call(Mul), &[a, b]) => self.product(a, b, uses),
            (Op::Call(function @ (Add | Sub)), &[a, b]) => self.sum(function, a, b),
            (Op::Call(Div), &[a, b]) if let Some(divisor) = self.moderate(b) => {
                let reciprocal = self.arena.real(divisor.recip());
                self.product(reciprocal, a, uses)
            }
            (Op::Call(Neg), &[a]) if self.scaled(a).factor != Expr::ONE => {
                let minus_one = self.arena.real(-1.0);
                self.product(minus_one, a, uses)
            }
            (_, operands) => {
                let operands: Operands = operands.iter().map(|&it| self.whole(it)).collect();
                Scaled::plain(self.arena.with_operands(node, &operands))
            }
        };
        self.images.insert(node, image);
    }

    fn product(&mut self, a: Expr, b: Expr, uses: &ExprMap<u32>) -> Scaled {
        let both_vary = is_varying(self.arena, a) && is_varying(self.arena, b);
        let can_merge = [a, b]
            .iter()
            .any(|&it| self.moderate(self.factored(it).factor).is_some());
        let [a, b] = [a, b].map(|it| {
            // A factor that others need anyway is better applied once.
            let is_applied = !can_merge || (both_vary && uses[&it] > 1);
            match is_varying(self.arena, it) && is_applied {
                true => Scaled::plain(self.whole(it)),
                false => self.factored(it),
            }
        });
        Scaled {
            factor: self.arena.call(Function::Mul, &[a.factor, b.factor]),
            core: self.arena.call(Function::Mul, &[a.core, b.core]),
        }
    }

    fn sum(&mut self, function: Function, a: Expr, b: Expr) -> Scaled {
        let (left, right) = (self.scaled(a), self.scaled(b));
        let (factor, operands) = match self.ratio(left, right) {
            Some(ratio) => {
                let right = self.arena.call(Function::Mul, &[ratio, right.core]);
                (left.factor, [left.core, right])
            }
            None => (Expr::ONE, [self.whole(a), self.whole(b)]),
        };
        let core = self.arena.call(function, &operands);
        self.fusable.insert(core);
        Scaled { factor, core }
    }

    /// The second factor over the first, where taking out the first is safe and saves a product.
    fn ratio(&mut self, left: Scaled, right: Scaled) -> Option<Expr> {
        let is_noise = |it: Scaled| single_shape(self.arena, it.core).is_some();
        if left.factor == Expr::ONE || right.factor == Expr::ONE || is_noise(right) {
            return None;
        }
        if left.factor == right.factor {
            return Some(Expr::ONE);
        }
        let ratio = self.moderate(right.factor)? / self.moderate(left.factor)?;
        Some(self.arena.real(ratio))
    }

    /// A constant that is far from overflow and from underflow.
    fn moderate(&self, factor: Expr) -> Option<f64> {
        self.arena
            .constant(factor)
            .filter(|it| (1e-50..1e50).contains(&it.abs()))
    }

    /// As [`Self::scaled`], but a uniform value is all factor.
    fn factored(&self, expr: Expr) -> Scaled {
        match is_varying(self.arena, expr) {
            true => self.scaled(expr),
            false => Scaled {
                factor: expr,
                core: Expr::ONE,
            },
        }
    }

    fn scaled(&self, expr: Expr) -> Scaled {
        self.images
            .get(&expr)
            .copied()
            .unwrap_or(Scaled::plain(expr))
    }

    fn whole(&mut self, expr: Expr) -> Expr {
        let Scaled { factor, core } = self.scaled(expr);
        self.arena.call(Function::Mul, &[factor, core])
    }
}

impl Scaled {
    fn plain(core: Expr) -> Self {
        Self {
            factor: Expr::ONE,
            core,
        }
    }
}
