//! Programs and decisions: what a program would do, and the best way to make its choices.
//!
//! A `program` is read into an automaton, which the `machine` joins to the theory's steps. With
//! finite draws, the `space` of its states is listed on compiled code: `query` then solves a
//! `chain`, and `solve` a decision process, whose `policy` is written as a program. Otherwise its
//! runs are `sample`d. A program that acts on belief is followed `online`. A first-order
//! MDP is solved `lifted`, with no states at all.

mod chain;
mod columns;
mod lifted;
mod machine;
mod online;
mod outlook;
mod outset;
mod policy;
mod program;
mod query;
mod sample;
mod solve;
mod space;

pub use lifted::{Case, Decision, LiftedSolution, solve_lifted};
pub use online::{Agent, Order, Turn, simulate};
pub use outlook::Outlook;
pub use program::Ending;
pub use query::{Projection, Trial, project};
pub use solve::{DEFAULT_BUDGET_MIB, Problem, Solution, solve};
