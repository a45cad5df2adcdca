//! First-order conditions: their normal form, their models, and proofs about them.

mod budget;
mod conditions;
mod cube;
mod equality;
mod join;
mod model;
mod prover;
mod query;
mod shorten;
mod signature;
mod simplify;

pub use budget::Budget;
pub use conditions::{Condition, Conditions};
pub use cube::{Cube, Literal, Predicate, Term, Variable};
pub use model::{Element, Model};
pub use query::Query;
pub use signature::Signature;
pub use simplify::Simplifier;
