//! The library and the command line, as users meet them.

mod folding;
mod progression;
mod quadrature;
mod tracking;
