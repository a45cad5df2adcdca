//! What a row of the table of functions says, beside a function's name and value.

use std::f64::consts::{PI, TAU};

use crate::{Function, Support, Term};

/// A question about the intervals that a function's operands lie in.
type OfOperands<T> = fn(&[Support]) -> T;
type Formula = for<'b> fn(Term<'b>) -> Term<'b>;

/// How a function is written, where it has a value, and what its graph is like.
#[derive(Clone, Copy)]
pub(crate) struct Traits {
    pub usage: Usage,
    pub is_test: bool,
    pub inverse: Option<Inverse>,
    domain: Domain,
    shape: Shape,
    /// Whether it is flat wherever it does not jump.
    has_steps: bool,
    /// Whether it may jump, bend or have a pole there.
    breaks: OfOperands<bool>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Usage {
    /// By its name, on exactly its own operands.
    Direct,
    /// On any number of operands, joined from the left.
    Chained,
    /// Only through some other form.
    Unnamed,
}

/// Where finite operands do not give NaN.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Domain {
    /// Where the first operand lies within this.
    First(Support),
    /// Unless both are 0.
    Quotient,
    /// Unless the second is 0.
    Divisor,
    /// Unless the first is negative and the second is not whole.
    Power,
}

#[derive(Clone, Copy)]
enum Shape {
    /// In each operand.
    Monotone,
    /// Monotone in the size of each operand.
    Even,
    /// A sine wave with a crest here.
    Wave(f64),
    /// Monotone between its breaks, and always within this.
    Pieces(Support),
    Other(OfOperands<Support>),
}

/// The operand that gives a value, and the size of its derivative by that value.
#[derive(Clone, Copy)]
pub(crate) struct Inverse {
    pub operand: Formula,
    pub derivative: Formula,
}

impl Traits {
    pub const MONOTONE: Self = Self::of(Shape::Monotone);
    pub const EVEN: Self = Self::of(Shape::Even);

    const fn of(shape: Shape) -> Self {
        Self {
            usage: Usage::Direct,
            is_test: false,
            inverse: None,
            domain: Domain::First(Support::LINE),
            shape,
            has_steps: false,
            breaks: |_| false,
        }
    }

    pub const fn wave(crest: f64) -> Self {
        Self::of(Shape::Wave(crest))
    }

    pub const fn in_pieces(range: Support, breaks: OfOperands<bool>) -> Self {
        Self::of(Shape::Pieces(range)).breaking(breaks)
    }

    /// Nothing is known but its range. With [`Support::LINE`], this is true of any function.
    pub const fn within(range: Support) -> Self {
        Self::in_pieces(range, |_| true)
    }

    pub const fn bounded_by(image: OfOperands<Support>) -> Self {
        Self::of(Shape::Other(image))
    }

    pub const fn chained(mut self) -> Self {
        self.usage = Usage::Chained;
        self
    }

    pub const fn unnamed(mut self) -> Self {
        self.usage = Usage::Unnamed;
        self
    }

    pub const fn defined(mut self, domain: Domain) -> Self {
        self.domain = domain;
        self
    }

    pub const fn on(self, first: Support) -> Self {
        self.defined(Domain::First(first))
    }

    pub const fn breaking(mut self, breaks: OfOperands<bool>) -> Self {
        self.breaks = breaks;
        self
    }

    pub const fn in_steps(mut self) -> Self {
        self.has_steps = true;
        self
    }

    /// It gives a truth value.
    pub const fn testing(mut self) -> Self {
        self.is_test = true;
        self.in_steps()
    }

    pub const fn undone_by(mut self, operand: Formula, derivative: Formula) -> Self {
        self.inverse = Some(Inverse {
            operand,
            derivative,
        });
        self
    }
}

impl Function {
    /// Whether some finite operands give NaN.
    pub fn is_partial(self) -> bool {
        self.traits().domain != Domain::First(Support::LINE)
    }

    /// Outside this, its first operand always gives NaN.
    pub fn domain(self) -> Support {
        match self.traits().domain {
            Domain::First(domain) => domain,
            _ => Support::LINE,
        }
    }

    /// Whether no finite operands within these intervals give NaN.
    pub fn is_defined_on(self, operands: &[Support]) -> bool {
        match self.traits().domain {
            Domain::First(domain) => domain.covers(operands[0]),
            Domain::Quotient => operands.iter().any(|it| it.excludes(0.0)),
            Domain::Divisor => operands[1].excludes(0.0),
            Domain::Power => operands[0].low >= 0.0 || operands[1].is_whole_number(),
        }
    }

    pub fn is_monotone(self) -> bool {
        matches!(self.traits().shape, Shape::Monotone)
    }

    /// Whether it is constant between its jumps, as a test is.
    pub fn has_steps(self) -> bool {
        self.traits().has_steps
    }

    /// Whether a function without [steps](Self::has_steps) may jump, bend, have a pole or leave
    /// its domain, for operands within these intervals.
    pub fn may_break_on(self, operands: &[Support]) -> bool {
        (self.traits().breaks)(operands) || !self.domain().covers(operands[0])
    }

    /// An interval that holds every value but NaN that it takes on operands within these.
    pub fn image(self, operands: &[Support]) -> Support {
        let traits = self.traits();
        let (first, second) = (operands[0], operands.get(1).copied());
        match traits.shape {
            Shape::Other(image) => image(operands),
            Shape::Pieces(range) if (traits.breaks)(operands) => range,
            Shape::Pieces(_) | Shape::Monotone => {
                self.at_corners(first.clamp(self.domain()), second)
            }
            Shape::Even => self.at_corners(first.size(), second.map(Support::size)),
            Shape::Wave(crest) => {
                let ends = self.at_corners(first, None);
                let reaches = |point: f64| first.meets(point, TAU) || !ends.width().is_finite();
                Support::new(
                    if reaches(crest + PI) { -1.0 } else { ends.low },
                    if reaches(crest) { 1.0 } else { ends.high },
                )
            }
        }
    }

    pub(super) fn at_corners(self, first: Support, second: Option<Support>) -> Support {
        match second {
            Some(second) => first.zip(second, |a, b| self.apply(&[a, b])),
            None => first.map(|it| self.apply(&[it])),
        }
    }
}
