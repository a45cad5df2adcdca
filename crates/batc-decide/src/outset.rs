//! Where a program starts from.

use batc_infer::{Engine, Error, Situation, Watch};
use batc_theory::{Expr, Tape, Theory};

/// A prior and a history.
pub struct Outset<'a> {
    pub prior: usize,
    pub history: &'a Tape,
    /// What they come to, where that is known in closed form and spares following them again.
    pub situation: Option<Situation>,
}

impl<'a> Outset<'a> {
    pub fn new(
        engine: &mut Engine,
        prior: usize,
        history: &'a Tape,
        watch: &Watch,
    ) -> Result<Self, Error> {
        Ok(Self {
            situation: engine.situation(history, prior, watch)?,
            prior,
            history,
        })
    }

    /// The values of `fluents` as terms over draws, and the log evidence, if all are known so.
    pub fn described(&self, theory: &mut Theory, fluents: &[Expr]) -> Option<(Vec<Expr>, f64)> {
        let situation = self.situation.as_ref()?;
        let values = fluents.iter().map(|&it| situation.value(theory, it));
        Some((values.collect::<Option<_>>()?, situation.log_evidence))
    }
}
