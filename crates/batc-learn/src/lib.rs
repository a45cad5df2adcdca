//! Action theories from traces, and values from demonstrations.
//!
//! [`learn_actions`] looks for the theory that takes the fewest bits to write down together with
//! whatever it leaves to chance. Inertia is free, so only changes need explaining.
//!
//! ```
//! use batc_learn::{Traces, learn_actions};
//!
//! let table = "episode,action,lit\n1,,false\n1,flick,true\n1,flick,false\n1,wait,false\n";
//! let mut traces = Traces::default();
//! traces.read("lamp.csv", table.as_bytes())?;
//! let learned = learn_actions(traces)?;
//! assert!(learned.text.contains("(flick) (not lit)"));
//! # Ok::<(), batc_syntax::Diagnostic>(())
//! ```

mod bits;
mod cases;
mod column;
mod condition;
mod effects;
mod features;
mod habits;
mod log;
mod model;
mod numeric;
mod read;
mod replay;
mod report;
mod rules;
mod strips;
mod transitions;
mod tree;
mod values;
mod vocabulary;
mod weights;
mod write;

use batc_syntax::Diagnostic;

pub use habits::{Habits, Step};
pub use read::Traces;
pub use values::{LearnedValues, learn_values};

/// A theory that explains some traces.
#[derive(Clone, Debug)]
pub struct LearnedActions {
    /// The theory's file, with no initial state. A comment on each clause gives its support.
    pub text: String,
    /// How many transitions the traces hold.
    pub transitions: usize,
    /// How many of them the theory says cannot happen.
    pub unexplained: usize,
    /// What the user should know: what is left unexplained, and which actions were seldom seen.
    pub notes: Vec<String>,
}

/// Finds the shortest theory that explains `traces`. Their order makes no difference.
pub fn learn_actions(traces: Traces) -> Result<LearnedActions, Diagnostic> {
    let mut log = traces.finish(read::Marks::Dropped)?;
    write::check_names(&log.vocabulary)?;
    let mut notes = std::mem::take(&mut log.notes);
    log.fill_inert_gaps();
    let data = transitions::Transitions::new(log);
    let (model, failures) = model::Model::learn(&data);
    notes.extend(report::notes(&data, &model, &failures));
    Ok(LearnedActions {
        text: write::theory(&data, &model),
        transitions: data.len(),
        unexplained: failures.len(),
        notes,
    })
}
