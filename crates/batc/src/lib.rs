//! A compiler for probabilistic action theories: a theory and a plan in, a degree of belief out.
//!
//! ```
//! use batc::{Query, Theory};
//!
//! let robot = Theory::parse(
//!     "(define-fluent h (draw UNIFORM 2 12))
//!      (define-ss-exprs h (fwd z) (max 0 (- h z)))",
//! )?;
//! let answer = robot.query(&Query::new().after("(fwd 4)").bel("(< h 3)"))?;
//! assert!((answer.results[0].value - 0.5).abs() < 0.005);
//! # Ok::<(), batc::Error>(())
//! ```
#![warn(missing_docs)]

/// The examples in the manual's page on this library are run as its own.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;

mod angle;
mod belief;
#[doc(hidden)]
pub mod cli;
mod compile;
mod digits;
mod distribution;
mod fit;
mod history;
mod learn;
mod lifted;
mod merge;
mod native;
mod plot;
mod program;
mod progress;
mod query;
mod regress;
mod simulate;
mod suggest;
mod table;
mod theory;
mod track;

pub use batc_decide::{Case, Decision, LiftedSolution, Outlook, Projection, Solution};
pub use batc_infer::{Answer, Effort, Error, Estimate, Question, Range, Sampling, Seconds, Watch};
pub use batc_passes::Method;
pub use batc_syntax::{Diagnostic, Position, Source, Span};
pub use batc_theory::{Column, Frame};
pub use belief::{Belief, Value};
pub use compile::{ActionReport, Emit, Report};
pub use digits::estimate as format_estimate;
pub use distribution::{Detail, Distribution, PointMass, Portrait};
pub use fit::{Fit, Fitting, Varied};
pub use history::{History, Input, read_source};
pub use learn::{LearnedActions, LearnedValues, learn_actions, learn_values};
pub use merge::merge;
pub use native::NativeObject;
pub use plot::{TrackPlot, plot_beliefs};
pub use program::{Agent, Next, Solve};
pub use query::Query;
pub use regress::Regressed;
pub use simulate::{LogFormat, Simulated, Simulation, SimulationError};
pub use suggest::{Suggest, Suggestion, Suggestions};
pub use theory::Theory;
pub use track::{Columns, Measured, Row, Rows, Sink, Track, Tracking};
