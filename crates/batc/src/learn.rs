//! Theories from traces, and values from demonstrations.

use batc_learn::Traces;
use serde::{Serialize, Serializer};

use crate::{Diagnostic, Error, Input, Source, Theory};

/// A theory that explains some traces.
#[derive(Clone, Debug, Serialize)]
pub struct LearnedActions {
    /// The theory's file. It has no initial state, and a comment on each clause gives its support.
    #[serde(rename = "theory")]
    pub text: String,
    /// How many transitions the traces hold.
    pub transitions: usize,
    /// How many of them the theory says cannot happen.
    pub unexplained: usize,
    /// What is unexplained or left to chance, and which actions were seen too seldom.
    pub warnings: Vec<String>,
}

impl LearnedActions {
    /// The theory, with `additions` such as a `define-init`.
    pub fn theory(&self, additions: &str) -> Result<Theory, Error> {
        let learned = Source::new("<learned theory>", self.text.as_str());
        let added = (!additions.is_empty()).then(|| Source::new("<additions>", additions));
        Theory::from_sources([learned].into_iter().chain(added).collect(), [])
    }
}

/// A linear value of states.
#[derive(Clone, Debug, Serialize)]
pub struct LearnedValues {
    /// Every fluent, by name, with its weight.
    #[serde(serialize_with = "as_map")]
    pub weights: Vec<(String, f64)>,
    /// By how much the weights fall short of what the rows ask, in all.
    pub shortfall: f64,
    /// The `define-reward` form, to load beside a theory of the same fluents.
    #[serde(rename = "reward")]
    pub text: String,
    /// What a reader of the weights should know, such as that the demonstrations conflict.
    pub warnings: Vec<String>,
}

fn as_map<S: Serializer>(weights: &[(String, f64)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(weights.iter().map(|(fluent, weight)| (fluent, weight)))
}

/// Finds the shortest theory that explains `traces`: tables, trajectories or `holds` facts.
///
/// ```
/// use batc::{Input, Query, learn_actions};
///
/// let text = "episode,action,lit\n1,,false\n1,flick,true\n1,flick,false\n".to_owned();
/// let learned = learn_actions(&[Input::Text { name: "lamp.csv".to_owned(), text }])?;
/// let lamp = learned.theory("(define-init lit #t)")?;
/// let answer = lamp.query(&Query::new().after("(flick) (flick) (flick)").bel("lit"))?;
/// assert_eq!(answer.results[0].value, 0.0);
/// # Ok::<(), batc::Error>(())
/// ```
pub fn learn_actions(traces: &[Input]) -> Result<LearnedActions, Error> {
    let learned = batc_learn::learn_actions(read(traces)?)?;
    Ok(LearnedActions {
        text: learned.text,
        transitions: learned.transitions,
        unexplained: learned.unexplained,
        warnings: learned.notes,
    })
}

/// Finds the least weights that rank fluents as `demonstrations` do: tables with a column `relevant`.
pub fn learn_values(demonstrations: &[Input]) -> Result<LearnedValues, Error> {
    let learned = batc_learn::learn_values(read(demonstrations)?)?;
    Ok(LearnedValues {
        weights: learned.weights,
        shortfall: learned.shortfall,
        text: learned.text,
        warnings: learned.notes,
    })
}

pub(crate) fn read(inputs: &[Input]) -> Result<Traces, Diagnostic> {
    let mut traces = Traces::default();
    for input in inputs {
        let (name, bytes) = input.open()?;
        traces.read(&name, bytes)?;
    }
    Ok(traces)
}
