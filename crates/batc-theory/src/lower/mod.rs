//! From a theory's clauses to [`Step`](crate::Step)s.

mod choice;
mod expansion;
mod faults;
mod ground;
mod improper;
mod logarithm;
mod prior;
mod rules;
mod schedule;
mod solve;
mod sparse;
mod successor;
mod symmetry;
mod transition;
mod triggers;
mod wiring;

pub use faults::{Guarded, first_fault, guard};
pub(crate) use ground::Grounding;
pub use logarithm::{factors, log_terms};
pub use prior::Start;
pub use solve::{Position, Solved, solve_factor};
pub use symmetry::{Exchange, Exemplar, Kinship};
pub use transition::{Consequences, Reading, Transition};
