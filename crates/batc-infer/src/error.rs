//! Why there is no answer.

use batc_syntax::Diagnostic;
use batc_theory::Theory;

/// Why a call gave no result.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// A missing file, a mistake in one, a NaN, or a negative variance or likelihood.
    #[error(transparent)]
    Input(#[from] Diagnostic),
    /// The input is sound, but no answer can be trusted.
    #[error(transparent)]
    NoAnswer(Diagnostic),
    /// A [`Watch`](crate::Watch) was cancelled.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// [`Error::NoAnswer`] with a plain message.
    pub fn no_answer(message: impl Into<String>) -> Self {
        Self::NoAnswer(Diagnostic::new(message))
    }
}

impl From<batc_jit::JitError> for Error {
    fn from(error: batc_jit::JitError) -> Self {
        Self::no_answer(format!("the theory could not be compiled: {error}"))
    }
}

/// What stopped a population.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    /// A check failed, with this code.
    Fault(f64),
    NotANumber,
    /// The weight that all samples share is zero.
    Impossible,
    NoSurvivor,
    Interrupted,
}

/// Where in a run something happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moment {
    Prior,
    /// Counted from 0.
    Action(usize),
    Query,
}

#[derive(Clone, Copy, Debug)]
pub struct Stop {
    pub failure: Failure,
    pub moment: Moment,
}

impl Failure {
    pub fn at(self, moment: Moment) -> Stop {
        Stop {
            failure: self,
            moment,
        }
    }
}

impl Stop {
    /// `describe` gives "action 3, (sonar 5)" for a position.
    pub fn into_error(
        self,
        theory: &mut Theory,
        describe: impl FnOnce(&mut Theory, usize) -> String,
    ) -> Error {
        let occasion = match self.moment {
            Moment::Prior => "in the initial belief".to_owned(),
            Moment::Action(position) => format!("at {}", describe(theory, position)),
            Moment::Query => "in a query".to_owned(),
        };
        match self.failure {
            Failure::Fault(code) => theory.explain_fault(code, &occasion).into(),
            Failure::NotANumber => Diagnostic::new(format!("a value or a weight is NaN or infinite {occasion}"))
                .hint("look for arithmetic that overflows")
                .into(),
            Failure::Impossible => Error::no_answer(format!("the history is impossible {occasion}"))
            ,
            Failure::NoSurvivor => Error::NoAnswer(
                Diagnostic::new(format!("no sample survived {occasion}"))
                    .hint("the evidence is impossible under the theory, or too rare for this many samples"),
            ),
            Failure::Interrupted => Error::Interrupted,
        }
    }
}
