//! The built-in functions: their names, arities and reference values.

use std::f64::consts::TAU;

use crate::{Sort, special};

/// Declares each function once: `Variant "name" (operands) => value`.
macro_rules! functions {
    ($($(#[$doc:meta])* $variant:ident $name:literal ($($operand:ident),+) => $value:expr,)+) => {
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
        }
    };
}

functions! {
    Add "+" (a, b) => a + b,
    Sub "-" (a, b) => a - b,
    Mul "*" (a, b) => a * b,
    Div "/" (a, b) => a / b,
    Neg "-" (a) => -a,
    /// Unspecified when an operand is NaN, which an earlier check has caught.
    Min "min" (a, b) => if a < b { a } else { b },
    /// Unspecified when an operand is NaN.
    Max "max" (a, b) => if a > b { a } else { b },
    Abs "abs" (a) => a.abs(),
    Sqrt "sqrt" (a) => a.sqrt(),
    Exp "exp" (a) => a.exp(),
    Log "log" (a) => a.ln(),
    Expt "expt" (a, b) => a.powf(b),
    Sin "sin" (a) => a.sin(),
    Cos "cos" (a) => a.cos(),
    Tan "tan" (a) => a.tan(),
    Asin "asin" (a) => a.asin(),
    Acos "acos" (a) => a.acos(),
    Atan "atan" (a) => a.atan(),
    Atan2 "atan" (y, x) => y.atan2(x),
    Hypot "hypot" (a, b) => a.hypot(b),
    Floor "floor" (a) => a.floor(),
    Ceiling "ceiling" (a) => a.ceil(),
    /// Ties go to the even neighbour, as in Scheme.
    Round "round" (a) => a.round_ties_even(),
    /// Takes the sign of the divisor.
    Modulo "modulo" (a, b) => a - b * (a / b).floor(),
    Wrap "wrap" (a) => a - TAU * (a / TAU).round_ties_even(),
    Less "<" (a, b) => f64::from(a < b),
    AtMost "<=" (a, b) => f64::from(a <= b),
    Equal "=" (a, b) => f64::from(a == b),
    And "and" (a, b) => f64::from(a != 0.0 && b != 0.0),
    Or "or" (a, b) => f64::from(a != 0.0 || b != 0.0),
    Not "not" (a) => f64::from(a == 0.0),
    If "if" (test, yes, no) => if test != 0.0 { yes } else { no },
    IsNan "nan?" (a) => f64::from(a.is_nan()),
    Log1p "log1p" (a) => a.ln_1p(),
    LogGamma "log-gamma" (a) => libm::lgamma(a),
    /// The logarithm of the modified Bessel function of order 0.
    LogBessel "log-bessel-i0" (a) => special::log_bessel_i0(a),
    /// The chance that a Gamma of this shape and of rate 1 exceeds `x`.
    GammaTail "gamma-tail" (shape, x) => special::gamma_tail(shape, x),
    NormalCdf "normal-cdf" (a) => special::normal_cdf(a),
    /// Of [`Op::Noise`](crate::Op::Noise), this is a standard normal draw by any sampler.
    NormalQuantile "normal-quantile" (a) => special::normal_quantile(a),
}

impl Function {
    /// The sort of its result; `if` takes that of its branches.
    pub fn sort(self) -> Option<Sort> {
        use Function::*;
        match self {
            If => None,
            Less | AtMost | Equal | And | Or | Not | IsNan => Some(Sort::Truth),
            _ => Some(Sort::Real),
        }
    }

    /// Whether some finite operands give NaN.
    pub fn is_partial(self) -> bool {
        use Function::*;
        matches!(
            self,
            Div | Sqrt | Log | Expt | Asin | Acos | Modulo | Log1p | NormalQuantile
        )
    }
}
