//! Puts a kernel's varying work in a line, so that few values are live at once.

use batc_theory::{Arena, Cell, Expr, ExprMap, Function, Op, Operands, ScoreTable};
use rustc_hash::{FxHashMap, FxHashSet};

use super::coins::is_toss;
use super::standard::single_shape;
use super::{count_uses, is_varying, varying_nodes};
use crate::routine::Routine;

#[derive(Clone, Copy)]
pub enum Item {
    /// Arithmetic for a loop. For a column, it is a copy that outlives a write to that column.
    Compute(Expr),
    Call(Routine, Expr),
    Write(u32, Expr),
}

impl Item {
    pub fn result(self) -> Option<Expr> {
        match self {
            Self::Compute(expr) | Self::Call(_, expr) => Some(expr),
            Self::Write(..) => None,
        }
    }

    pub fn operands(self, arena: &Arena) -> Operands {
        match self {
            Self::Compute(expr) | Self::Call(Routine::LookUp(_) | Routine::Apply(_), expr) => {
                arena.copy_operands(expr)
            }
            Self::Call(Routine::Sample(_), expr) => {
                Operands::from_slice(&arena.operands(expr)[1..])
            }
            Self::Call(Routine::Tosses, expr) => Operands::from_slice(&arena.operands(expr)[..1]),
            Self::Call(Routine::Uniforms | Routine::Singles(_), _) => Operands::new(),
            Self::Write(_, value) => Operands::from_slice(&[value]),
        }
    }
}

/// Each of `values` goes to its one of `columns`, once nothing needs that column's old contents.
pub fn order(arena: &Arena, columns: &[u32], values: &[Expr]) -> Vec<Item> {
    let work = Walk::new(arena, values).run(values);
    let mut ready = ExprMap::default();
    let mut free = FxHashMap::default();
    let copied: FxHashSet<Expr> = values.iter().copied().collect();
    for (after, item) in (1..).zip(&work) {
        ready.extend(item.result().map(|result| (result, after)));
        let originals = item
            .operands(arena)
            .into_iter()
            .filter(|it| !copied.contains(it));
        for read in originals.chain(item.result()) {
            if let Op::Cell(Cell::Column(column)) = arena.op(read) {
                free.insert(column, after);
            }
        }
    }
    let writes = columns.iter().zip(values).map(|(&column, &value)| {
        let after = ready.get(&value).max(free.get(&column));
        (after.copied().unwrap_or(0), Item::Write(column, value))
    });
    let mut numbered: Vec<(usize, Item)> = (1..).zip(work).chain(writes).collect();
    numbered.sort_by_key(|&(position, _)| position);
    numbered.into_iter().map(|(_, item)| item).collect()
}

struct Walk<'a> {
    arena: &'a Arena,
    uses: ExprMap<u32>,
    roots: FxHashSet<Expr>,

    heights: ExprMap<u32>,
    /// The sines, cosines and tangents of each angle, which share most of their work.
    siblings: ExprMap<Operands>,
}

impl<'a> Walk<'a> {
    fn new(arena: &'a Arena, roots: &[Expr]) -> Self {
        let nodes = varying_nodes(arena, roots);
        let mut heights = ExprMap::default();
        let mut siblings = ExprMap::<Operands>::default();
        for &node in &nodes {
            let below = arena
                .operands(node)
                .iter()
                .filter_map(|it| heights.get(it))
                .max();
            heights.insert(node, below.map_or(0, |height| height + 1));
            if let Some(angle) = angle_of(arena, node) {
                siblings.entry(angle).or_default().push(node);
            }
        }
        let uses = count_uses(arena, roots, &nodes);
        Self {
            arena,
            uses,
            roots: roots.iter().copied().collect(),
            heights,
            siblings,
        }
    }

    fn run(&self, roots: &[Expr]) -> Vec<Item> {
        enum Task {
            Enter(Expr),
            Leave(Item),
        }
        let mut items = Vec::new();
        let mut seen = FxHashSet::default();
        let mut tasks: Vec<Task> = roots.iter().rev().copied().map(Task::Enter).collect();
        while let Some(task) = tasks.pop() {
            match task {
                Task::Enter(expr) if is_varying(self.arena, expr) && seen.insert(expr) => {
                    let Some(item) = self.item(expr) else {
                        continue;
                    };
                    tasks.push(Task::Leave(item));
                    tasks.extend(self.last_first(item).into_iter().map(Task::Enter));
                }
                Task::Enter(_) => {}
                Task::Leave(item) => {
                    items.push(item);
                    let angle = item.result().and_then(|expr| angle_of(self.arena, expr));
                    let siblings = angle.iter().flat_map(|angle| &self.siblings[angle]);
                    tasks.extend(siblings.copied().map(Task::Enter));
                }
            }
        }
        items
    }

    /// The tallest operand is best computed first, and a test last, since masks are scarce.
    fn last_first(&self, item: Item) -> Operands {
        let mut operands = item.operands(self.arena);
        let is_if = |expr| self.arena.op(expr) == Op::Call(Function::If);
        let sorted = &mut operands[usize::from(item.result().is_some_and(is_if))..];
        sorted.reverse();
        sorted.sort_by_key(|operand| self.heights.get(operand));
        operands
    }

    fn item(&self, expr: Expr) -> Option<Item> {
        let (op, operands) = self.arena.view(expr);
        // Any sampler will do only if nothing else depends on the same noise.
        let owns_noise = operands
            .first()
            .is_some_and(|first| self.arena.is_noise(*first) && self.uses[first] == 1);
        let routine = match op {
            Op::Cell(_) if !self.roots.contains(&expr) => return None,
            Op::Noise(_) => Routine::Uniforms,
            _ if is_toss(self.arena, expr) && self.uses[&operands[1]] == 1 => Routine::Tosses,
            _ if owns_noise && let Some(shape) = single_shape(self.arena, expr) => {
                Routine::Singles(shape)
            }
            Op::Draw(density) if owns_noise => Routine::Sample(density),
            Op::AtScore(density) if ScoreTable::suits(self.arena, density, &operands[1..]) => {
                Routine::LookUp(density)
            }
            Op::Draw(_) | Op::AtScore(_) | Op::Cdf(_) | Op::Settle => Routine::Apply(op),
            Op::Call(function) if crate::lanes::cost(function).is_none() => Routine::Apply(op),
            _ => return Some(Item::Compute(expr)),
        };
        Some(Item::Call(routine, expr))
    }
}

pub fn angle_of(arena: &Arena, expr: Expr) -> Option<Expr> {
    match arena.view(expr) {
        (Op::Call(Function::Sin | Function::Cos | Function::Tan), &[angle]) => Some(angle),
        _ => None,
    }
}
