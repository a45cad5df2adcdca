//! The hash-consed expression arena that every stage shares.

mod arena;
mod evaluate;
mod function;
mod images;
pub(crate) mod network;
mod op;
mod simplify;
mod term;
mod traits;
mod undo;
mod walk;

pub use arena::{Arena, Expr};
pub use evaluate::evaluate;
pub use function::Function;
pub use network::settle;
pub use op::{Cell, Contents, Op, Quantifier, Real};
pub use term::{Builder, Term};
pub(crate) use traits::Usage;
pub use undo::Undone;

/// A table keyed by expression.
pub type ExprMap<T> = rustc_hash::FxHashMap<Expr, T>;
/// A set of expressions that iterates in the order of insertion.
pub type ExprSet = indexmap::IndexSet<Expr, rustc_hash::FxBuildHasher>;
/// The operands of one node, copied out of the arena.
pub type Operands = smallvec::SmallVec<[Expr; 4]>;
