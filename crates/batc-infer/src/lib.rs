//! Runs compiled steps along a tape, and turns what they leave into answers with error bars.

mod answer;
mod belief;
mod engine;
mod error;
mod fit;
mod listing;
mod outside;
mod population;
mod progress;
mod quadrature;
mod query;
mod question;
mod replicates;
mod route;
mod sampler;
mod settings;
mod smooth;
mod summary;
mod tally;
mod threads;
mod twin;
mod unroll;
mod watch;
mod words;
mod world;

pub use answer::{Answer, Estimate, Range, Seconds};
pub use belief::{Asking, Belief, Draws, Lapse};
pub use engine::{CompiledStage, Engine, Move, MoveId};
pub use error::Error;
pub use fit::Summit;
pub use question::{Asked, Question, Questions};
pub use settings::{Effort, Sampling};
pub use smooth::Retrospect;
pub use tally::Tally;
pub use watch::Watch;
pub use world::World;
