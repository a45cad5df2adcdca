//! The functions that scalar code calls.

use batc_theory::{Density, Function, Op};

use crate::routine;

/// A function of the C maths library, and the reference function that stands for it in this
/// process.
pub struct Import {
    pub name: &'static str,
    pub address: *const u8,
}

macro_rules! imports {
    ($($variant:ident $name:literal ($($operand:ident),+),)+) => {
        pub fn import(function: Function) -> Option<Import> {
            match function {
                $(Function::$variant => {
                    extern "C" fn call($($operand: f64),+) -> f64 {
                        Function::$variant.apply(&[$($operand),+])
                    }
                    Some(Import { name: $name, address: call as *const u8 })
                })+
                _ => None,
            }
        }
    };
}

imports! {
    Exp "exp" (x),
    Log "log" (x),
    Log1p "log1p" (x),
    Expt "pow" (x, y),
    Sin "sin" (x),
    Cos "cos" (x),
    Tan "tan" (x),
    Asin "asin" (x),
    Acos "acos" (x),
    Atan "atan" (x),
    Atan2 "atan2" (y, x),
    Hypot "hypot" (x, y),
    MulAdd "fma" (x, y, z),
    LogGamma "lgamma" (x),
}

/// The operations that [`apply_numbered`] performs, in the order of their numbers.
fn numbered_operations() -> impl Iterator<Item = Op> {
    let of_densities = Density::ALL
        .iter()
        .flat_map(|&it| [Op::Cdf(it), Op::Draw(it), Op::AtScore(it)]);
    let functions = Function::ALL.iter().copied().map(Op::Call);
    of_densities.chain(functions).chain([Op::Settle])
}

pub fn number_of(op: Op) -> usize {
    numbered_operations()
        .take_while(|&other| other != op)
        .count()
}

/// # Safety
///
/// `operands` points to `count` numbers.
#[expect(unsafe_code)]
pub unsafe extern "C" fn apply_numbered(number: usize, operands: *const f64, count: usize) -> f64 {
    // SAFETY: the caller promises it.
    let operands = unsafe { std::slice::from_raw_parts(operands, count) };
    numbered_operations()
        .nth(number)
        .map_or(f64::NAN, |op| routine::apply(op, operands))
}
