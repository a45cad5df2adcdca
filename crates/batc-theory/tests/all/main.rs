//! The crate, through its public interface.

mod densities;
mod functions;
mod print;
mod scores;
