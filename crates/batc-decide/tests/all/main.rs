//! Programs and decisions, from text to answers.

mod ground;
