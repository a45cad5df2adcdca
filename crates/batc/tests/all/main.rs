//! The library and the command line, as users meet them.

mod calibration;
mod folding;
mod learning;
mod progression;
mod quadrature;
mod tracking;
