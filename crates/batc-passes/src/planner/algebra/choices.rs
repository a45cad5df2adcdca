//! Moves work into the branches of an `if`, where it is done once for all samples or for many
//! objects.

use batc_theory::{Arena, Expr, Function, Op, Operands};
use rustc_hash::{FxHashMap, FxHashSet};

use super::varies;

/// Each round lifts an `if` over one more operation.
const ROUNDS: usize = 4;
/// Work in both branches pays once this many choices share it.
const SHARERS: usize = 3;

/// Leaves the nodes in `fixed` alone.
pub fn lift(arena: &mut Arena, roots: &[Expr], fixed: &FxHashSet<Expr>) -> Vec<Expr> {
    let mut roots = roots.to_vec();
    for _ in 0..ROUNDS {
        let is_open = |it| varies(arena, it) && !fixed.contains(&it);
        let worthwhile = worth_lifting(arena, &arena.children_first_where(&roots, is_open));
        if worthwhile.is_empty() {
            break;
        }
        roots = arena.rebuild(&roots, |arena, expr, operands| {
            let rebuilt = arena.with_operands(expr, operands);
            let choice = Choice::under(arena, rebuilt).filter(|_| worthwhile.contains(&expr));
            choice.map_or(rebuilt, |it| it.build(arena))
        });
    }
    roots
}

/// A call whose operands are uniform, or are chosen by one test.
struct Choice {
    test: Expr,
    branches: Branches,
}

#[derive(PartialEq, Eq, Hash)]
struct Branches {
    function: Function,
    yes: Operands,
    no: Operands,
}

impl Choice {
    fn under(arena: &Arena, expr: Expr) -> Option<Self> {
        let (Op::Call(function), operands) = arena.view(expr) else {
            return None;
        };
        let (mut test, mut yes, mut no) = (None, Operands::new(), Operands::new());
        for &operand in operands {
            let [if_true, if_false] = match arena.view(operand) {
                _ if !varies(arena, operand) => [operand; 2],
                (Op::Call(Function::If), &[own, a, b]) if *test.get_or_insert(own) == own => [a, b],
                _ => return None,
            };
            yes.push(if_true);
            no.push(if_false);
        }
        Some(Self {
            test: test.filter(|_| function != Function::If)?,
            branches: Branches { function, yes, no },
        })
    }

    fn build(&self, arena: &mut Arena) -> Expr {
        let Branches { function, yes, no } = &self.branches;
        let (yes, no) = (arena.call(*function, yes), arena.call(*function, no));
        arena.select(self.test, yes, no)
    }
}

fn worth_lifting(arena: &Arena, nodes: &[Expr]) -> FxHashSet<Expr> {
    let mut sharers = FxHashMap::<Branches, Vec<Expr>>::default();
    for &node in nodes {
        if let Some(choice) = Choice::under(arena, node) {
            sharers.entry(choice.branches).or_default().push(node);
        }
    }
    let is_free = |it: &Branches| !it.yes.iter().chain(&it.no).any(|&it| varies(arena, it));
    sharers
        .into_iter()
        .filter(|(branches, nodes)| nodes.len() >= SHARERS || is_free(branches))
        .flat_map(|(_, nodes)| nodes)
        .collect()
}
