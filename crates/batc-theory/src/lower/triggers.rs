//! Which changes of state can make a condition come true.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Arena, Contents, Expr, Function, Op};

/// The way that a truth value changes. Any other change counts as both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Direction {
    Rise,
    Fall,
}

const BOTH: [Direction; 2] = [Direction::Rise, Direction::Fall];

/// A state variable, or a test, moving one way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Change {
    subject: Expr,
    direction: Direction,
}

/// For each change, the positions of the conditions that it may turn from false to true.
#[derive(Debug, Default)]
pub struct Triggers(FxHashMap<Change, Vec<usize>>);

impl Direction {
    fn opposite(self) -> Self {
        match self {
            Self::Rise => Self::Fall,
            Self::Fall => Self::Rise,
        }
    }

    fn of(self, subject: Expr) -> Change {
        Change {
            subject,
            direction: self,
        }
    }
}

impl Triggers {
    pub fn new(arena: &Arena, conditions: impl Iterator<Item = Expr>) -> Self {
        let mut triggers = Self::default();
        for (position, condition) in conditions.enumerate() {
            for change in causes(arena, condition) {
                triggers.0.entry(change).or_default().push(position);
            }
        }
        triggers
    }

    /// The conditions that some change of `variable` may make true.
    pub fn readers(&self, variable: Expr) -> impl Iterator<Item = usize> {
        let lists = BOTH
            .into_iter()
            .filter_map(move |it| self.0.get(&it.of(variable)));
        lists.flatten().copied()
    }

    /// The conditions that `changes` may have made true.
    pub fn woken_by(&self, changes: &[Change]) -> BTreeSet<usize> {
        let lists = changes.iter().filter_map(|it| self.0.get(it));
        lists.flatten().copied().collect()
    }
}

/// The changes of state variables, one of which it takes for `condition` to rise.
fn causes(arena: &Arena, condition: Expr) -> Vec<Change> {
    let (mut found, mut seen) = (Vec::new(), FxHashSet::default());
    let mut pending = vec![Direction::Rise.of(condition)];
    while let Some(change @ Change { subject, direction }) = pending.pop() {
        if !arena.contains(subject, Contents::STATE) || !seen.insert(change) {
            continue;
        }
        let either_way = |&operand: &Expr| BOTH.map(|it| it.of(operand));
        match arena.view(subject) {
            _ if arena.is_state(subject) => found.push(change),
            (Op::Call(Function::And | Function::Or), operands) => {
                pending.extend(operands.iter().map(|&it| direction.of(it)))
            }
            (Op::Call(Function::Not), &[inner]) => pending.push(direction.opposite().of(inner)),
            (_, operands) => pending.extend(operands.iter().flat_map(either_way)),
        }
    }
    found
}

/// The ways in which a state variable may move when it goes from `old` to `new`.
pub fn changes(arena: &Arena, variable: Expr, old: Expr, new: Expr) -> Vec<Change> {
    let mut directions = FxHashSet::default();
    let (mut pending, mut seen) = (vec![new], FxHashSet::from_iter([old]));
    while let Some(value) = pending.pop() {
        match arena.view(value) {
            _ if !seen.insert(value) => {}
            (Op::Truth(true), _) => directions.extend([Direction::Rise]),
            (Op::Truth(false), _) => directions.extend([Direction::Fall]),
            (Op::Call(Function::If), &[_, yes, no]) => pending.extend([yes, no]),
            (Op::Call(Function::Or), both) if both.contains(&old) => pending.push(Expr::TRUE),
            (Op::Call(Function::And), both) if both.contains(&old) => pending.push(Expr::FALSE),
            _ => directions.extend(BOTH),
        }
    }
    directions.into_iter().map(|it| it.of(variable)).collect()
}
