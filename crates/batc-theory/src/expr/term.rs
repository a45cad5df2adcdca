//! Formulas written with Rust's operators.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use super::{Arena, Expr, Function};

/// Lends an arena to [`Term`]s.
///
/// ```
/// use batc_theory::{Arena, Builder};
///
/// let mut arena = Arena::default();
/// let builder = Builder::new(&mut arena);
/// let area = (builder.real(3.0).square() * 0.5).expr;
/// assert_eq!(arena.constant(area), Some(4.5));
/// ```
pub struct Builder<'a>(RefCell<&'a mut Arena>);

/// An expression that arithmetic and logical operators work on.
#[derive(Clone, Copy)]
pub struct Term<'b> {
    builder: &'b dyn Lender,
    pub expr: Expr,
}

/// Hides the builder's own lifetime from its terms.
trait Lender {
    fn call(&self, function: Function, operands: &[Expr]) -> Expr;
    fn number(&self, value: f64) -> Expr;
    fn constant(&self, expr: Expr) -> Option<f64>;
}

impl Lender for Builder<'_> {
    fn call(&self, function: Function, operands: &[Expr]) -> Expr {
        self.0.borrow_mut().call(function, operands)
    }

    fn number(&self, value: f64) -> Expr {
        self.0.borrow_mut().real(value)
    }

    fn constant(&self, expr: Expr) -> Option<f64> {
        self.0.borrow().constant(expr)
    }
}

impl<'a> Builder<'a> {
    pub fn new(arena: &'a mut Arena) -> Self {
        Self(RefCell::new(arena))
    }

    pub fn term(&self, expr: Expr) -> Term<'_> {
        Term {
            builder: self,
            expr,
        }
    }

    pub fn terms(&self, exprs: &[Expr]) -> Vec<Term<'_>> {
        exprs.iter().map(|&expr| self.term(expr)).collect()
    }

    pub fn real(&self, value: f64) -> Term<'_> {
        self.term(self.number(value))
    }
}

/// A term, or a number to use as one.
pub trait Operand<'b>: Copy {
    fn beside(self, other: Term<'b>) -> Term<'b>;
}

impl<'b> Operand<'b> for Term<'b> {
    fn beside(self, _: Term<'b>) -> Term<'b> {
        self
    }
}

impl<'b> Operand<'b> for f64 {
    fn beside(self, other: Term<'b>) -> Term<'b> {
        other.with(other.builder.number(self))
    }
}

impl<'b> Term<'b> {
    /// Another expression of the same arena.
    pub fn with(self, expr: Expr) -> Self {
        Self { expr, ..self }
    }

    /// A number in the same arena.
    pub fn real(self, value: f64) -> Self {
        value.beside(self)
    }

    pub fn constant(self) -> Option<f64> {
        self.builder.constant(self.expr)
    }

    pub fn unary(self, function: Function) -> Self {
        self.with(self.builder.call(function, &[self.expr]))
    }

    pub fn binary(self, function: Function, other: impl Operand<'b>) -> Self {
        let operands = [self.expr, other.beside(self).expr];
        self.with(self.builder.call(function, &operands))
    }

    /// `yes` where this test holds, and `no` elsewhere.
    pub fn select(self, yes: impl Operand<'b>, no: impl Operand<'b>) -> Self {
        let operands = [self.expr, yes.beside(self).expr, no.beside(self).expr];
        self.with(self.builder.call(Function::If, &operands))
    }

    pub fn square(self) -> Self {
        self * self
    }

    pub fn sqrt(self) -> Self {
        self.unary(Function::Sqrt)
    }

    pub fn abs(self) -> Self {
        self.unary(Function::Abs)
    }

    pub fn exp(self) -> Self {
        self.unary(Function::Exp)
    }

    pub fn ln(self) -> Self {
        self.unary(Function::Log)
    }

    pub fn ln_gamma(self) -> Self {
        self.unary(Function::LogGamma)
    }

    pub fn below(self, other: impl Operand<'b>) -> Self {
        self.binary(Function::Less, other)
    }

    pub fn above(self, other: impl Operand<'b>) -> Self {
        other.beside(self).below(self)
    }

    pub fn at_most(self, other: impl Operand<'b>) -> Self {
        self.binary(Function::AtMost, other)
    }

    pub fn at_least(self, other: impl Operand<'b>) -> Self {
        other.beside(self).at_most(self)
    }

    pub fn equals(self, other: impl Operand<'b>) -> Self {
        self.binary(Function::Equal, other)
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $function:ident),+) => {$(
        impl<'b, T: Operand<'b>> $operator<T> for Term<'b> {
            type Output = Self;

            fn $method(self, other: T) -> Self {
                self.binary(Function::$function, other)
            }
        }

        impl<'b> $operator<Term<'b>> for f64 {
            type Output = Term<'b>;

            fn $method(self, other: Term<'b>) -> Term<'b> {
                self.beside(other).binary(Function::$function, other)
            }
        }
    )+};
}

operators!(Add add Add, Sub sub Sub, Mul mul Mul, Div div Div, BitAnd bitand And, BitOr bitor Or);

impl Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Function::Neg)
    }
}

impl Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Function::Not)
    }
}
