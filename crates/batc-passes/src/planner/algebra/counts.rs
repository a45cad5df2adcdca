//! Counts and quantifiers over truth-valued columns, as plain sums of those columns.
//!
//! A test costs a comparison and a selection for each column. A sum costs one addition, is exact
//! in any order, and serves `count`, `exists` and `forall` at once.

use batc_theory::{Arena, Builder, Expr, ExprMap, Function, Op};
use rustc_hash::FxHashSet;

/// Fewer columns than this are as well tested one by one.
const FEWEST: u32 = 4;

/// How many of some columns and their negations are true: `negations + plain - negated`.
#[derive(Clone, Copy)]
struct Count {
    /// What joins them, if there are several.
    join: Option<Function>,
    terms: u32,
    negations: u32,
    plain: Expr,
    negated: Expr,
}

/// Leaves the nodes in `fixed` alone.
pub fn add_up(
    arena: &mut Arena,
    roots: &[Expr],
    truths: &FxHashSet<Expr>,
    fixed: &FxHashSet<Expr>,
) -> Vec<Expr> {
    if truths.len() < FEWEST as usize {
        return roots.to_vec();
    }
    let mut counts = ExprMap::<Count>::default();
    arena.rebuild(roots, |arena, expr, operands| {
        let count = Count::of(arena, expr, truths, &counts);
        counts.extend(count.map(|it| (expr, it)));
        match count {
            Some(count) if count.terms >= FEWEST && !fixed.contains(&expr) => count.build(arena),
            _ => arena.with_operands(expr, operands),
        }
    })
}

impl Count {
    fn of(
        arena: &mut Arena,
        expr: Expr,
        truths: &FxHashSet<Expr>,
        known: &ExprMap<Self>,
    ) -> Option<Self> {
        use Function::{Add, And, Not, Or};
        let single = Self {
            join: None,
            terms: 1,
            negations: 0,
            plain: Expr::ZERO,
            negated: Expr::ZERO,
        };
        match arena.view(expr) {
            _ if truths.contains(&expr) => Some(Self {
                plain: expr,
                ..single
            }),
            (Op::Call(Not), &[negated]) if truths.contains(&negated) => Some(Self {
                negations: 1,
                negated,
                ..single
            }),
            (Op::Call(join @ (Add | And | Or)), &[left, right]) => {
                let part = |it| {
                    known
                        .get(it)
                        .filter(|it| it.join.is_none_or(|own| own == join))
                };
                let (left, right) = (part(&left)?, part(&right)?);
                Some(Self {
                    join: Some(join),
                    terms: left.terms.checked_add(right.terms)?,
                    negations: left.negations + right.negations,
                    plain: arena.sum([left.plain, right.plain]),
                    negated: arena.sum([left.negated, right.negated]),
                })
            }
            _ => None,
        }
    }

    fn build(self, arena: &mut Arena) -> Expr {
        let builder = Builder::new(arena);
        let count =
            builder.term(self.plain) + f64::from(self.negations) - builder.term(self.negated);
        match self.join {
            Some(Function::Or) => count.above(0.0).expr,
            Some(Function::And) => count.equals(f64::from(self.terms)).expr,
            _ => count.expr,
        }
    }
}
