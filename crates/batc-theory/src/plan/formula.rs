//! Arithmetic on a row's or an action's numbers, done as they are read.

use smallvec::{SmallVec, smallvec};

use crate::{Arena, Expr, ExprMap, Function, Op};

/// An expression over constants and [`Op::Argument`]s alone, in a form that is quick to evaluate.
#[derive(Clone, Debug)]
pub(super) enum Formula {
    Input(usize),
    Constant(f64),
    /// Operands come before their users, and the last is the result.
    Computed(Vec<Operation>),
}

#[derive(Clone, Debug)]
pub(super) enum Operation {
    Leaf(Formula),
    /// The operands are positions among the operations.
    Call(Function, SmallVec<[usize; 3]>),
}

impl Formula {
    /// `None` if `expr` depends on anything else, such as the state.
    pub fn new(arena: &Arena, expr: Expr) -> Option<Self> {
        let mut operations = Vec::new();
        let mut positions = ExprMap::<usize>::default();
        for node in arena.children_first(&[expr]) {
            let mut operands = arena.operands(node).iter().map(|it| positions[it]);
            let operation = match arena.op(node) {
                Op::Checked(_) => {
                    let inner = operands.next()?;
                    positions.insert(node, inner);
                    continue;
                }
                Op::Call(function) => Operation::Call(function, operands.collect()),
                Op::Argument(input) => Operation::Leaf(Self::Input(input as usize)),
                _ => Operation::Leaf(Self::Constant(arena.constant(node)?)),
            };
            positions.insert(node, operations.len());
            operations.push(operation);
        }
        Some(match operations.as_slice() {
            [Operation::Leaf(only)] => only.clone(),
            _ => Self::Computed(operations),
        })
    }

    /// The value, which is NaN if any part that matters to it is.
    #[inline]
    pub fn value(&self, inputs: &[f64]) -> f64 {
        match self {
            Self::Input(index) => inputs[*index],
            Self::Constant(value) => *value,
            Self::Computed(operations) => compute(operations, inputs),
        }
    }
}

fn compute(operations: &[Operation], inputs: &[f64]) -> f64 {
    let mut values: SmallVec<[f64; 16]> = smallvec![0.0; operations.len()];
    for (position, operation) in operations.iter().enumerate() {
        values[position] = match operation {
            Operation::Leaf(leaf) => leaf.value(inputs),
            Operation::Call(function, operands) => {
                let mut given = [0.0; 3];
                for (value, &operand) in given.iter_mut().zip(operands) {
                    *value = values[operand];
                }
                apply(*function, &given[..operands.len()])
            }
        };
    }
    values[operations.len() - 1]
}

/// A test would hide a NaN, so it is passed on, except from a branch that is not taken.
fn apply(function: Function, operands: &[f64]) -> f64 {
    let needed = match (function, operands[0]) {
        (Function::If, _) | (Function::And, 0.0) | (Function::Or, 1.0) => &operands[..1],
        _ => operands,
    };
    if needed.iter().any(|value| value.is_nan()) {
        return f64::NAN;
    }
    function.apply(operands)
}
