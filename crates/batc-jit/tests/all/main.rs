//! Compiled code against the reference evaluator, closed forms and distribution functions.

mod functions;
mod kernels;
mod latitude;
mod noise;
mod object;
mod points;
mod population;
mod slices;
mod support;
