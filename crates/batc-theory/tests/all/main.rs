//! The crate, through its public interface.

mod history;
mod print;
