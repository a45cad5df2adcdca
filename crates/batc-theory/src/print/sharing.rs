//! Which terms `let*` binds, and inside which quantifier.

use rustc_hash::FxHashSet;

use super::Printer;
use crate::{Arena, Contents, Expr, ExprMap, Function, Op, Operands};

/// A term that nests deeper than this gets a name.
const DEEPEST: u32 = 16;

/// The node that is printed for `expr`. Reading the text puts its checks back.
pub fn unchecked(arena: &Arena, mut expr: Expr) -> Expr {
    while let (Op::Checked(_), &[inner]) = arena.view(expr)
        && inner != Expr::NAN
    {
        expr = inner;
    }
    expr
}

/// Whether the reader joins this function's arguments from the left.
fn is_chained(function: Function) -> bool {
    use Function::*;
    matches!(function, Add | Sub | Mul | Min | Max | And | Or)
}

/// The quantified variables that are free in each node, for the nodes that have any.
pub fn free_variables(arena: &Arena, roots: &[Expr]) -> ExprMap<Operands> {
    let nodes = arena.children_first_where(roots, |it| arena.contains(it, Contents::VARIABLE));
    let binder = |&node: &Expr| match arena.view(node) {
        (Op::Over(_), &[variable, _]) => Some(variable),
        _ => None,
    };
    let quantified: FxHashSet<Expr> = nodes.iter().filter_map(binder).collect();
    let mut free = ExprMap::<Operands>::default();
    for node in nodes {
        let below = arena.operands(node).iter().filter_map(|it| free.get(it));
        let mut variables: Operands = below.flatten().copied().collect();
        variables.extend(quantified.get(&node).copied());
        variables.sort_unstable();
        variables.dedup();
        variables.retain(|it| Some(*it) != binder(&node));
        if !variables.is_empty() {
            free.insert(node, variables);
        }
    }
    free
}

#[derive(Clone, Copy, Default)]
struct Tally {
    uses: u32,
    depth: u32,
}

impl Printer<'_> {
    /// The terms under `roots` to bind in the present scope, each after those that it uses.
    pub(super) fn terms_to_bind(&self, roots: &[Expr]) -> Vec<Expr> {
        let arena = &self.theory.arena;
        let mut nodes = arena.children_first_where(roots, |it| {
            let is_word = arena.operands(it).is_empty() && !arena.contains(it, Contents::NOISE);
            !is_word && !self.words.contains_key(&it)
        });
        nodes.retain(|&it| unchecked(arena, it) == it);
        let mut tallies = self.count_uses(roots, &nodes);
        let mut bound = Vec::new();
        for node in nodes {
            let tally = tallies.get(&node).copied().unwrap_or_default();
            let mut depth = self.depth(node, &tallies);
            let is_worth_a_name = depth > 1 || !self.is_trifle(node);
            if (tally.uses > 1 && is_worth_a_name || depth > DEEPEST) && self.is_in_scope(node) {
                bound.push(node);
                depth = 0;
            }
            tallies.insert(node, Tally { depth, ..tally });
        }
        bound
    }

    fn count_uses(&self, roots: &[Expr], nodes: &[Expr]) -> ExprMap<Tally> {
        let arena = &self.theory.arena;
        let mut tallies = ExprMap::<Tally>::with_capacity_and_hasher(nodes.len(), <_>::default());
        let mut count = |expr: Expr, is_repeated: bool| {
            let tally = tallies.entry(unchecked(arena, expr)).or_default();
            // A quantifier would make a new draw for each object.
            tally.uses += 1 + u32::from(is_repeated && arena.contains(expr, Contents::NOISE));
        };
        roots.iter().for_each(|&root| count(root, false));
        for &node in nodes {
            let (op, operands) = arena.view(node);
            let is_repeated = matches!(op, Op::Over(_)) || !self.is_in_scope(node);
            let is_square = op == Op::Call(Function::Mul) && operands[0] == operands[1];
            for &operand in &operands[usize::from(is_square)..] {
                count(operand, is_repeated);
            }
        }
        tallies
    }

    fn depth(&self, node: Expr, tallies: &ExprMap<Tally>) -> u32 {
        let arena = &self.theory.arena;
        let of_operand = |(position, &operand): (usize, &Expr)| {
            let operand = unchecked(arena, operand);
            let depth = tallies.get(&operand).map_or(0, |it| it.depth);
            depth + u32::from(!self.continues(node, position, operand))
        };
        let operands = arena.operands(node).iter().enumerate();
        operands.map(of_operand).max().unwrap_or(0).max(1)
    }

    /// Whether `operand` goes into the same list as `node`, as in `(+ a b c)` or a `cond`.
    pub(super) fn continues(&self, node: Expr, position: usize, operand: Expr) -> bool {
        let arena = &self.theory.arena;
        let is_square = |it| matches!(arena.view(it), (Op::Call(Function::Mul), [a, b]) if a == b);
        match arena.op(node) {
            op if op != arena.op(operand) => false,
            Op::Call(Function::If) => position == 2,
            Op::Call(function) => {
                position == 0 && is_chained(function) && !is_square(node) && !is_square(operand)
            }
            _ => false,
        }
    }

    /// Whether a node over words reads better repeated than named.
    fn is_trifle(&self, node: Expr) -> bool {
        let arena = &self.theory.arena;
        let is_word = |&it: &Expr| {
            arena.operands(it).is_empty() && !arena.contains(it, Contents::NOISE)
                || self.words.contains_key(&it)
        };
        matches!(arena.op(node), Op::Fluent(_) | Op::Call(_) | Op::Checked(_))
            && arena.operands(node).iter().all(is_word)
    }

    fn is_in_scope(&self, node: Expr) -> bool {
        let mut variables = self.free.get(&node).into_iter().flatten();
        variables.all(|it| self.words.contains_key(it))
    }
}
