//! The library and the command line, as users meet them.

mod calibration;
mod command_line;
mod docs;
mod every_command;
mod folding;
mod history;
mod language;
mod learning;
mod lifted;
mod merging;
mod mistakes;
mod objects;
mod points;
mod programs;
mod progression;
mod quadrature;
mod relational;
mod sampling;
mod tails;
mod tracking;
