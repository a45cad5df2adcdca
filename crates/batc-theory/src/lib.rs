//! What a theory means: its expressions, its checked forms, and the steps that actions lower to.

mod density;
mod expr;
mod kernel;
pub mod special;
mod vocabulary;

pub use density::{Density, Family, Measure, Support, expand_densities};
pub use expr::*;
pub use kernel::{Kernel, Store};
pub use vocabulary::*;
