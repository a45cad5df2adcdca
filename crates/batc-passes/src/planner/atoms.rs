//! Tells values that are spread continuously from those that may take some value with a chance
//! above 0. Only the latter can meet a test's edge exactly, where a last bit would count.

use batc_theory::{Arena, Cell, Contents, Expr, ExprMap, ExprSet, Function, Op, Step};

use super::cells::Columns;

/// Whether each of `values` is spread continuously, given that every column is.
pub fn are_spread(arena: &Arena, values: &[Expr]) -> bool {
    use Function::*;
    let mut spread = ExprMap::<bool>::default();
    let varies = |it| arena.contains(it, Contents::VARYING);
    for expr in arena.children_first_where(values, varies) {
        let (op, operands) = arena.view(expr);
        let is_spread = |it: &Expr| spread.get(it) == Some(&true);
        let result = match op {
            Op::Noise(_) | Op::Cell(Cell::Column(_)) => true,
            Op::Draw(density) => !density.measure().is_summed(),
            Op::Call(If) => operands[1..].iter().all(is_spread),
            Op::Call(Add | Sub) => operands.iter().any(is_spread),
            Op::Call(Min | Max) => operands.iter().all(is_spread),
            Op::Call(Floor | Ceiling | Round) => false,
            Op::Call(Less | AtMost | Equal | And | Or | Not | IsNan) => false,
            _ => operands.iter().all(|it| is_spread(it) || !varies(*it)),
        };
        spread.insert(expr, result);
    }
    values.iter().all(|it| spread.get(it) == Some(&true))
}

/// Whether `step` starts more sampled fluents afresh than it has draws for them. One is then a copy
/// or a function of others, such as a target, and they may come to tie.
pub fn derives_a_fluent(arena: &Arena, step: &Step, columns: &Columns) -> bool {
    let values: Vec<Expr> = step.updates.iter().map(|it| it.value).collect();
    let read = ExprSet::from_iter(arena.find(&values, Contents::STATE));
    let is_sampled =
        |it| matches!(arena.op(it), Op::Fluent(_)) && columns.numbers.contains_key(&it);
    let afresh: Vec<Expr> = (step.updates.iter())
        .filter(|it| is_sampled(it.target) && !read.contains(&it.target))
        .map(|it| it.value)
        .collect();
    let nodes = arena.children_first(&afresh).into_iter();
    nodes.filter(|&it| arena.is_noise(it)).count() < afresh.len()
}
