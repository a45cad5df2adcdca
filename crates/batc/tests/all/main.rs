//! The library and the command line, as users meet them.

mod calibration;
mod folding;
mod learning;
mod lifted;
mod programs;
mod progression;
mod quadrature;
mod tracking;
