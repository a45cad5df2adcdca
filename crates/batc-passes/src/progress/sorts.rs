//! Gives truth values and symbols their sorts back. Memory holds them as numbers.

use batc_theory::{Arena, Density, Expr, ExprMap, Function, Op, Sort, SymbolId, Theory};
use rustc_hash::FxHashMap;

use super::Prior;

struct Sorter {
    symbols: usize,
    /// Of the nodes made so far whose sort is not that of their operation.
    branching: ExprMap<Sort>,
    converted: FxHashMap<(Expr, Sort), Expr>,
}

pub fn restore(theory: &mut Theory, prior: &mut Prior) {
    let mut sorter = Sorter {
        symbols: theory.vocabulary.symbols.len(),
        branching: ExprMap::default(),
        converted: FxHashMap::default(),
    };
    prior.rewrite(|roots| {
        theory.arena.rebuild(roots, |arena, node, operands| {
            sorter.node(arena, node, operands)
        })
    });
    for (&atom, value) in &mut prior.values {
        let sort = theory.sort_of(atom);
        *value = sorter.convert(&mut theory.arena, *value, sort);
    }
}

impl Sorter {
    fn sort(&self, arena: &Arena, expr: Expr) -> Sort {
        match arena.op(expr) {
            Op::Truth(_) | Op::Draw(Density::Binary) => Sort::Truth,
            Op::Symbol(_) => Sort::Symbol,
            Op::Call(function) if function != Function::If => function.sort().unwrap_or(Sort::Real),
            _ => *self.branching.get(&expr).unwrap_or(&Sort::Real),
        }
    }

    fn node(&mut self, arena: &mut Arena, node: Expr, operands: &[Expr]) -> Expr {
        use Function::*;
        let (op, mut operands) = (arena.op(node), operands.to_vec());
        let values = || (1..operands.len()).step_by(2);
        let (tests, alike): (usize, Vec<usize>) = match op {
            Op::Call(If) => (1, vec![1, 2]),
            Op::Call(And | Or | Not) => (operands.len(), Vec::new()),
            Op::Call(Equal) => (0, vec![0, 1]),
            Op::Draw(Density::Discrete) => (0, values().collect()),
            Op::Density(Density::Discrete) | Op::LogDensity(Density::Discrete) => {
                (0, values().chain([0]).collect())
            }
            _ => (0, Vec::new()),
        };
        for test in &mut operands[..tests] {
            *test = self.convert(arena, *test, Sort::Truth);
        }
        let sorts: Vec<Sort> = alike
            .iter()
            .map(|&it| self.sort(arena, operands[it]))
            .collect();
        let sort = match sorts.contains(&Sort::Symbol) {
            true => Sort::Symbol,
            false => sorts.into_iter().fold(Sort::Truth, Sort::wider),
        };
        for &position in alike.iter().filter(|_| sort == Sort::Symbol) {
            operands[position] = self.convert(arena, operands[position], sort);
        }
        let rebuilt = arena.with_operands(node, &operands);
        if matches!(op, Op::Call(If) | Op::Draw(Density::Discrete)) && arena.op(rebuilt) == op {
            self.branching.entry(rebuilt).or_insert(sort);
        }
        rebuilt
    }

    /// `expr` as a value of `sort`. Its draws stay the same draws.
    fn convert(&mut self, arena: &mut Arena, expr: Expr, sort: Sort) -> Expr {
        let mut pending = vec![expr];
        while let Some(&node) = pending.last() {
            let done = |it: Expr| self.converted.get(&(it, sort)).copied();
            let converted = match (done(node), arena.view(node)) {
                (Some(converted), _) => converted,
                _ if sort == Sort::Real || self.sort(arena, node) == sort || node == Expr::NAN => {
                    node
                }
                (_, (Op::Call(Function::If), &[test, yes, no])) => match (done(yes), done(no)) {
                    (Some(yes), Some(no)) => arena.select(test, yes, no),
                    _ => {
                        pending.extend([yes, no]);
                        continue;
                    }
                },
                _ => self.decode(arena, node, sort),
            };
            if converted != node {
                self.branching.insert(converted, sort);
            }
            self.converted.insert((node, sort), converted);
            pending.pop();
        }
        self.converted[&(expr, sort)]
    }

    /// The truth value or the symbol whose number `expr` is.
    fn decode(&self, arena: &mut Arena, expr: Expr, sort: Sort) -> Expr {
        if sort == Sort::Truth {
            let is_zero = arena.call(Function::Equal, &[expr, Expr::ZERO]);
            return arena.not(is_zero);
        }
        (0..self.symbols)
            .fold(None, |others, index| {
                let (symbol, number) =
                    (arena.symbol(SymbolId::new(index)), arena.real(index as f64));
                let is_it = arena.call(Function::Equal, &[expr, number]);
                Some(arena.select(is_it, symbol, others.unwrap_or(symbol)))
            })
            .unwrap_or(expr)
    }
}
