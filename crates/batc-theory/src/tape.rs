//! A plan as the numbers of shapes, and the numbers that fill them.

use crate::{Call, Expr, Op, ShapeId, Sort, Theory};

/// A plan. Each action has a shape, and takes that shape's [count](Theory::argument_count) of
/// arguments in turn.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tape {
    pub shapes: Vec<ShapeId>,
    pub arguments: Vec<f64>,
}

/// One action on a tape.
#[derive(Clone, Copy, Debug)]
pub struct Entry<'a> {
    pub shape: ShapeId,
    pub arguments: &'a [f64],
}

/// A call whose numbers and truth values have given way to [`Op::Argument`]s.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub call: Call,
    /// The sort of each argument on the tape.
    pub sorts: Vec<Sort>,
}

impl Tape {
    pub fn len(&self) -> usize {
        self.shapes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.shapes.is_empty()
    }

    pub fn clear(&mut self) {
        self.shapes.clear();
        self.arguments.clear();
    }

    pub fn append(&mut self, later: &Self) {
        self.shapes.extend(&later.shapes);
        self.arguments.extend(&later.arguments);
    }

    /// The actions, oldest first. It does not keep `theory` borrowed.
    pub fn entries<'a>(&'a self, theory: &Theory) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let counts: Vec<usize> = theory
            .shapes
            .iter()
            .map(|shape| shape.sorts.len())
            .collect();
        let mut rest = self.arguments.as_slice();
        self.shapes.iter().map_while(move |&shape| {
            let arguments = rest.split_off(..counts[shape.index()])?;
            Some(Entry { shape, arguments })
        })
    }
}

impl Theory {
    #[inline]
    pub fn shape(&self, id: ShapeId) -> &Shape {
        &self.shapes[id.index()]
    }

    pub fn shape_count(&self) -> usize {
        self.shapes.len()
    }

    #[inline]
    pub fn argument_count(&self, id: ShapeId) -> usize {
        self.shape(id).sorts.len()
    }

    pub fn add_shape(&mut self, shape: Shape) -> ShapeId {
        ShapeId::new(self.shapes.insert_full(shape).0)
    }

    /// Appends `call`, moving its literals to the tape from left to right. Symbols stay in the
    /// shape, so that an action on objects touches only their fluents.
    pub fn record(&mut self, call: &Call, tape: &mut Tape) -> ShapeId {
        let mut sorts = Vec::new();
        let mut arguments = Vec::new();
        for &argument in &call.arguments {
            let lifted = self.arena.rebuild(&[argument], |arena, expr, operands| {
                let (sort, value) = match arena.op(expr) {
                    Op::Real(value) if expr != Expr::NAN => (Sort::Real, value.get()),
                    Op::Truth(value) => (Sort::Truth, f64::from(value)),
                    _ => return arena.with_operands(expr, operands),
                };
                tape.arguments.push(value);
                sorts.push(sort);
                arena.leaf(Op::Argument(sorts.len() as u32 - 1))
            });
            arguments.extend(lifted);
        }
        let shape = self.add_shape(Shape {
            call: Call {
                action: call.action,
                arguments,
            },
            sorts,
        });
        tape.shapes.push(shape);
        shape
    }

    /// The constants that an entry's [`Op::Argument`]s stand for.
    pub fn literals(&mut self, entry: Entry) -> Vec<Expr> {
        let sorts = &self.shapes[entry.shape.index()].sorts;
        let literal = |(&sort, &value): (&Sort, &f64)| match sort {
            Sort::Truth => Expr::truth(value != 0.0),
            _ => self.arena.real(value),
        };
        sorts.iter().zip(entry.arguments).map(literal).collect()
    }

    /// The call that was recorded as `entry`.
    pub fn replay(&mut self, entry: Entry) -> Call {
        let literals = self.literals(entry);
        let Call { action, arguments } = self.shape(entry.shape).call.clone();
        let arguments = self
            .arena
            .rewrite(&arguments, |arena, expr| match arena.op(expr) {
                Op::Argument(position) => literals[position as usize],
                _ => expr,
            });
        Call { action, arguments }
    }

    /// "action 3, (sonar 5)", for messages. `position` counts from 0.
    pub fn describe_action(&mut self, tape: &Tape, position: usize) -> String {
        let call = tape
            .entries(self)
            .nth(position)
            .map(|entry| self.replay(entry));
        let text = call.map_or_else(String::new, |call| format!(", {}", self.spell_call(&call)));
        format!("action {}{text}", position + 1)
    }
}
