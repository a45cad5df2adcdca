//! What a theory means: its expressions, its checked forms, and the steps that actions lower to.

mod agent;
mod bounds;
mod call;
mod check;
mod density;
mod expr;
mod kernel;
mod lower;
mod plan;
mod print;
pub mod special;
mod step;
mod support;
mod tape;
mod theory;
mod vocabulary;

pub use batc_syntax::with_stack;
pub use bounds::Bounds;
pub use call::Call;
pub use check::Scope;
pub use density::{
    Density, Family, Listing, Measure, Possibility, Ranked, ScoreTable, bonus_for, earns_a_bonus,
    expand_densities, is_point_mass, log_rising,
};
pub use expr::*;
pub use kernel::{CellTable, Kernel, Latitude, Roundings, Store};
pub use lower::*;
pub use plan::{Column, Frame, HistoryReader, Medium, Record, Recorded, Series};
pub use print::{Binding, Names, Printer, Shared, Tree};
pub use step::{Step, Update};
pub use support::Support;
pub use tape::{Entry, Shape, Tape};
pub use theory::*;
pub use vocabulary::*;
