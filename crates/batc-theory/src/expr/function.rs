//! The built-in functions. All that batc must know about one is its row of the table below.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use super::images;
use super::traits::{Domain, Traits};
use crate::{Sort, Support, special};

/// Declares each function once: `Variant "name" (operands) => value, traits;`.
macro_rules! functions {
    ($(
        $(#[$doc:meta])*
        $variant:ident $name:literal ($($operand:ident),+) => $value:expr, $traits:expr;
    )+) => {
        /// A function of one to three numbers.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Function {
            $($(#[$doc])* $variant,)+
        }

        impl Function {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// Its name in the language.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            pub fn arity(self) -> usize {
                match self {
                    $(Self::$variant => [$(stringify!($operand)),+].len(),)+
                }
            }

            /// Its value, or NaN for the wrong number of operands.
            #[inline]
            pub fn apply(self, operands: &[f64]) -> f64 {
                match (self, operands) {
                    $((Self::$variant, &[$($operand),+]) => $value,)+
                    _ => f64::NAN,
                }
            }

            pub(crate) fn traits(self) -> &'static Traits {
                match self {
                    $(Self::$variant => &const { $traits },)+
                }
            }
        }
    };
}

const TURN: Support = Support::new(-PI, PI);
const SINES: Support = Support::new(-1.0, 1.0);

functions! {
    Add "+" (a, b) => a + b, Traits::MONOTONE.chained();
    Sub "-" (a, b) => a - b, Traits::MONOTONE.chained();
    Mul "*" (a, b) => a * b, Traits::bounded_by(images::product).chained();
    Div "/" (a, b) => a / b,
        Traits::bounded_by(images::quotient).chained().defined(Domain::Quotient)
            .breaking(|x| !x[1].excludes(0.0));
    Neg "-" (a) => -a, Traits::MONOTONE.unnamed();
    /// Unspecified when an operand is NaN, which an earlier check has caught.
    Min "min" (a, b) => if a < b { a } else { b },
        Traits::MONOTONE.chained().breaking(|x| x[0].overlaps(x[1]));
    /// Unspecified when an operand is NaN.
    Max "max" (a, b) => if a > b { a } else { b },
        Traits::MONOTONE.chained().breaking(|x| x[0].overlaps(x[1]));
    Abs "abs" (a) => a.abs(), Traits::EVEN.breaking(|x| x[0].overlaps(Support::point(0.0)));
    Sqrt "sqrt" (a) => a.sqrt(),
        Traits::MONOTONE.on(Support::POSITIVE).undone_by(|y| y.square(), |y| 2.0 * y);
    Exp "exp" (a) => a.exp(), Traits::MONOTONE.undone_by(|y| y.ln(), |y| 1.0 / y);
    Log "log" (a) => a.ln(),
        Traits::MONOTONE.on(Support::POSITIVE).undone_by(|y| y.exp(), |y| y.exp());
    Expt "expt" (a, b) => a.powf(b),
        Traits::bounded_by(images::power).defined(Domain::Power).breaking(images::power_breaks);
    Sin "sin" (a) => a.sin(), Traits::wave(FRAC_PI_2);
    Cos "cos" (a) => a.cos(), Traits::wave(0.0);
    Tan "tan" (a) => a.tan(), Traits::in_pieces(Support::LINE, |x| x[0].meets(FRAC_PI_2, PI));
    Asin "asin" (a) => a.asin(),
        Traits::MONOTONE.on(SINES).undone_by(|y| y.unary(Function::Sin), |y| y.unary(Function::Cos));
    Acos "acos" (a) => a.acos(),
        Traits::MONOTONE.on(SINES).undone_by(|y| y.unary(Function::Cos), |y| y.unary(Function::Sin));
    Atan "atan" (a) => a.atan(),
        Traits::MONOTONE
            .undone_by(|y| y.unary(Function::Tan), |y| 1.0 / y.unary(Function::Cos).square());
    Atan2 "atan" (y, x) => y.atan2(x), Traits::in_pieces(TURN, images::angle_breaks);
    Hypot "hypot" (a, b) => a.hypot(b), Traits::EVEN.chained();
    Floor "floor" (a) => a.floor(), Traits::MONOTONE.in_steps();
    Ceiling "ceiling" (a) => a.ceil(), Traits::MONOTONE.in_steps();
    /// Ties go to the even neighbour, as in Scheme.
    Round "round" (a) => a.round_ties_even(), Traits::MONOTONE.in_steps();
    /// Takes the sign of the divisor.
    Modulo "modulo" (a, b) => a - b * (a / b).floor(),
        Traits::bounded_by(images::remainder).defined(Domain::Divisor)
            .breaking(images::remainder_breaks);
    Wrap "wrap" (a) => a - TAU * (a / TAU).round_ties_even(),
        Traits::in_pieces(TURN, |x| !x[0].map(|it| (it / TAU).round_ties_even()).is_point());
    Less "<" (a, b) => f64::from(a < b), Traits::MONOTONE.testing().unnamed();
    AtMost "<=" (a, b) => f64::from(a <= b), Traits::MONOTONE.testing().unnamed();
    Equal "=" (a, b) => f64::from(a == b), Traits::bounded_by(images::equality).testing().unnamed();
    And "and" (a, b) => f64::from(a != 0.0 && b != 0.0), Traits::EVEN.testing().unnamed();
    Or "or" (a, b) => f64::from(a != 0.0 || b != 0.0), Traits::EVEN.testing().unnamed();
    Not "not" (a) => f64::from(a == 0.0), Traits::EVEN.testing().unnamed();
    If "if" (test, yes, no) => if test != 0.0 { yes } else { no },
        Traits::bounded_by(|x| x[1].either(x[2])).unnamed().breaking(|_| true);
    MulAdd "mul-add" (a, b, c) => a.mul_add(b, c), Traits::within(Support::LINE).unnamed();
    IsNan "nan?" (a) => f64::from(a.is_nan()), Traits::within(Support::UNIT).testing();
    Log1p "log1p" (a) => a.ln_1p(), Traits::MONOTONE.on(Support::new(-1.0, f64::INFINITY));
    LogGamma "log-gamma" (a) => libm::lgamma(a),
        Traits::bounded_by(images::log_gamma).breaking(|x| x[0].low <= 0.0);
    /// The logarithm of the modified Bessel function of order 0.
    LogBessel "log-bessel-i0" (a) => special::log_bessel_i0(a), Traits::EVEN;
    /// The chance that a Gamma of this shape and of rate 1 exceeds `x`.
    GammaTail "gamma-tail" (shape, x) => special::gamma_tail(shape, x),
        Traits::within(Support::UNIT).unnamed();
    NormalCdf "normal-cdf" (a) => special::normal_cdf(a), Traits::MONOTONE;
    /// Of [`Op::Noise`](crate::Op::Noise), this is a standard normal draw by any sampler.
    NormalQuantile "normal-quantile" (a) => special::normal_quantile(a),
        Traits::MONOTONE.on(Support::UNIT);
}

impl Function {
    /// The sort of its result; `if` takes that of its branches.
    pub fn sort(self) -> Option<Sort> {
        match self {
            Self::If => None,
            _ if self.traits().is_test => Some(Sort::Truth),
            _ => Some(Sort::Real),
        }
    }
}
