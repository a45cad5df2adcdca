//! Passes from expression to expression, and from step to step.

pub mod fold;
mod instances;
mod invert;
mod linear;
mod live;
mod planner;
mod progress;
mod regress;
mod sets;
mod steps;
mod transitions;

pub use instances::{Instance, Instances, Needs, TemplateId, independent_parts};
pub use invert::{Invertibility, context_obstacle, invertibility};
pub use live::{Live, Liveness, Pruned};
pub use planner::*;
pub use progress::{Snapshot, is_auxiliary, progress, users_of_noise, with_own_noises};
pub use regress::{Dimension, Integrand, Regression};
pub use steps::{StepId, Steps};
pub use transitions::Transitions;
