//! The library and the command line, as users meet them.

mod calibration;
mod folding;
mod progression;
mod quadrature;
mod tracking;
