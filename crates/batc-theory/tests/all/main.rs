//! The crate, through its public interface.

mod densities;
mod history;
mod print;
