//! Storage and interning.

use std::hash::BuildHasher;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::{Contents, Function, Op, Operands, Real};
use crate::SymbolId;

/// A handle on an expression. Equal expressions have equal handles, and a node's handle is
/// greater than those of its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Expr(u32);

impl Expr {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
    pub const ZERO: Self = Self(2);
    pub const ONE: Self = Self(3);
    pub const NAN: Self = Self(4);
    /// The state variable for what a world has [earned](crate::bonus_for) by exact readings.
    pub const BONUS: Self = Self(5);

    /// Its position in the arena, for tables that cover every node.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn truth(value: bool) -> Self {
        if value { Self::TRUE } else { Self::FALSE }
    }
}

#[derive(Clone, Debug)]
struct Node {
    op: Op,
    start: u32,
    count: u32,
}

/// All the expressions of one theory. It only grows.
#[derive(Clone, Debug)]
pub struct Arena {
    nodes: Vec<Node>,
    contents: Vec<Contents>,
    operands: Vec<Expr>,
    table: HashTable<Expr>,
    noises: u32,
    auxiliaries: u32,
}

impl Default for Arena {
    fn default() -> Self {
        let mut arena = Self {
            nodes: Vec::new(),
            contents: Vec::new(),
            operands: Vec::new(),
            table: HashTable::new(),
            noises: 0,
            auxiliaries: 0,
        };
        // In the order of `Expr`'s constants.
        arena.leaf(Op::Truth(false));
        arena.leaf(Op::Truth(true));
        for value in [0.0, 1.0, f64::NAN] {
            arena.real(value);
        }
        arena.leaf(Op::Auxiliary(0));
        arena
    }
}

impl Arena {
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn op(&self, expr: Expr) -> Op {
        self.nodes[expr.index()].op
    }

    pub fn operands(&self, expr: Expr) -> &[Expr] {
        self.nodes[expr.index()].operands(&self.operands)
    }

    /// The operands, copied so that the arena can grow while they are in use.
    pub fn copy_operands(&self, expr: Expr) -> Operands {
        Operands::from_slice(self.operands(expr))
    }

    /// The node in a form to match on.
    pub fn view(&self, expr: Expr) -> (Op, &[Expr]) {
        (self.op(expr), self.operands(expr))
    }

    /// Whether any of these kinds of node occurs in `expr`.
    pub fn contains(&self, expr: Expr, kinds: Contents) -> bool {
        self.contents[expr.index()].meets(kinds)
    }

    /// The run-time value of a number, truth value or symbol.
    pub fn constant(&self, expr: Expr) -> Option<f64> {
        match self.op(expr) {
            Op::Real(value) => Some(value.get()),
            Op::Truth(value) => Some(f64::from(value)),
            Op::Symbol(symbol) => Some(symbol.index() as f64),
            _ => None,
        }
    }

    /// Whether `expr` is a fluent or an auxiliary.
    pub fn is_state(&self, expr: Expr) -> bool {
        matches!(self.op(expr), Op::Fluent(_) | Op::Auxiliary(_))
    }

    /// Whether `expr` is a source of chance itself.
    pub fn is_noise(&self, expr: Expr) -> bool {
        matches!(self.op(expr), Op::Noise(_))
    }

    /// Whether `expr` is a density's quantile, whose first operand is usually noise.
    pub fn is_draw(&self, expr: Expr) -> bool {
        matches!(self.op(expr), Op::Draw(_))
    }

    pub fn leaf(&mut self, op: Op) -> Expr {
        self.intern(op, &[])
    }

    pub fn real(&mut self, value: f64) -> Expr {
        self.leaf(Op::Real(Real::new(value)))
    }

    pub fn symbol(&mut self, symbol: SymbolId) -> Expr {
        self.leaf(Op::Symbol(symbol))
    }

    /// A source of chance unlike any other, separate for each value of the variables in `scope`.
    pub fn fresh_noise(&mut self, scope: &[Expr]) -> Expr {
        self.noises += 1;
        self.intern(Op::Noise(self.noises), scope)
    }

    /// A state variable unlike any other.
    pub fn fresh_auxiliary(&mut self) -> Expr {
        self.auxiliaries += 1;
        self.leaf(Op::Auxiliary(self.auxiliaries))
    }

    /// Builds a node, folding constants and identities.
    pub fn make(&mut self, op: Op, operands: &[Expr]) -> Expr {
        self.simplified(op, operands)
            .unwrap_or_else(|| self.intern(op, operands))
    }

    pub fn call(&mut self, function: Function, operands: &[Expr]) -> Expr {
        self.make(Op::Call(function), operands)
    }

    pub fn select(&mut self, test: Expr, yes: Expr, no: Expr) -> Expr {
        self.call(Function::If, &[test, yes, no])
    }

    pub fn not(&mut self, test: Expr) -> Expr {
        self.call(Function::Not, &[test])
    }

    pub fn all(&mut self, tests: impl IntoIterator<Item = Expr>) -> Expr {
        self.chain(Function::And, Expr::TRUE, tests)
    }

    pub fn any(&mut self, tests: impl IntoIterator<Item = Expr>) -> Expr {
        self.chain(Function::Or, Expr::FALSE, tests)
    }

    pub fn sum(&mut self, terms: impl IntoIterator<Item = Expr>) -> Expr {
        self.chain(Function::Add, Expr::ZERO, terms)
    }

    pub fn product(&mut self, factors: impl IntoIterator<Item = Expr>) -> Expr {
        self.chain(Function::Mul, Expr::ONE, factors)
    }

    fn chain(&mut self, join: Function, unit: Expr, items: impl IntoIterator<Item = Expr>) -> Expr {
        let items = items.into_iter();
        items.fold(unit, |joined, item| self.call(join, &[joined, item]))
    }

    fn intern(&mut self, op: Op, operands: &[Expr]) -> Expr {
        let (nodes, pool) = (&self.nodes, &self.operands);
        let key_of = |expr: &Expr| {
            let node = &nodes[expr.index()];
            (node.op, node.operands(pool))
        };
        let entry = self.table.entry(
            FxBuildHasher.hash_one((op, operands)),
            |expr| key_of(expr) == (op, operands),
            |expr| FxBuildHasher.hash_one(key_of(expr)),
        );
        let next = Expr(nodes.len() as u32);
        let expr = *entry.or_insert(next).get();
        if expr == next {
            self.push(op, operands);
        }
        expr
    }

    fn push(&mut self, op: Op, operands: &[Expr]) {
        let below = operands.iter().map(|it| self.contents[it.index()]);
        let contents = below.fold(Contents::of(op), |all, more| all | more);
        self.contents.push(contents);
        self.nodes.push(Node {
            op,
            start: self.operands.len() as u32,
            count: operands.len() as u32,
        });
        self.operands.extend_from_slice(operands);
    }
}

impl Node {
    fn operands<'a>(&self, pool: &'a [Expr]) -> &'a [Expr] {
        &pool[self.start as usize..][..self.count as usize]
    }
}
