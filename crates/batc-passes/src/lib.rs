//! Passes from expression to expression, and from step to step.
