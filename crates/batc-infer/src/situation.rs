//! The state after a history as terms over fresh draws, where folding has taken in all the evidence.

use batc_passes::Method;
use batc_passes::fold::STILL_FLAT;
use batc_syntax::Diagnostic;
use batc_theory::{Call, Expr, Start, Tape, Theory};
use indexmap::IndexMap;

use crate::{Engine, Error, Watch};

/// It stands for the prior and the history together, and is no larger than the state.
#[derive(Clone, Debug)]
pub struct Situation {
    values: IndexMap<Expr, Option<Expr>>,
    pub log_evidence: f64,
}

impl Situation {
    /// A fluent's value, unless it has none.
    pub fn value(&self, theory: &mut Theory, fluent: Expr) -> Option<Expr> {
        match self.values.get(&fluent) {
            Some(&value) => value,
            None if !matches!(theory.arena.op(fluent), batc_theory::Op::Fluent(_)) => None,
            None => match theory.start(fluent) {
                Ok(Start::Known(value)) => Some(value),
                _ => None,
            },
        }
    }

    /// A fluent's value as a constant of its sort, if it is certain.
    pub fn certain(&self, theory: &mut Theory, fluent: Expr) -> Option<Expr> {
        let value = self.value(theory, fluent)?;
        let (number, sort) = (theory.arena.constant(value)?, theory.sort_of(fluent));
        Some(theory.constant(number, sort))
    }

    /// `roots` with constants for the fluents that are certain.
    pub fn simplify(&self, theory: &mut Theory, roots: &[Expr]) -> Vec<Expr> {
        let read = theory.arena.find(roots, batc_theory::Contents::STATE);
        let certain = read
            .into_iter()
            .filter_map(|it| Some((it, self.certain(theory, it)?)));
        let certain = certain.collect();
        theory.arena.substitute(roots, &certain)
    }
}

impl Engine {
    /// `None` where weights are left, or where the theory has so few objects that following the
    /// history afresh is as good.
    pub fn situation(
        &mut self,
        history: &Tape,
        prior: usize,
        watch: &Watch,
    ) -> Result<Option<Situation>, Error> {
        if !self.theory.is_populous() {
            return Ok(None);
        }
        let (snapshot, log_evidence) = match self.snapshot(history, prior, Method::Auto, watch) {
            // The mistake may be in a fluent that nothing will need.
            Err(Error::Input(_)) => return Ok(None),
            other => other?,
        };
        // A copy of a flat fluent is written with a vast variance, which must never be drawn from.
        let arena = &self.theory.arena;
        let is_vast = |it| arena.constant(it).is_some_and(|it| it > STILL_FLAT);
        if arena
            .children_first(&snapshot.roots())
            .into_iter()
            .any(is_vast)
        {
            return Ok(None);
        }
        Ok(log_evidence.map(|log_evidence| Situation {
            values: snapshot.values,
            log_evidence,
        }))
    }

    /// Whether what is certain shows at once that `call` is impossible.
    pub fn rules_out(&mut self, situation: &Situation, call: &Call) -> Result<bool, Diagnostic> {
        let (theory, instances) = (&mut self.theory, &mut self.instances);
        let shape = theory.record(call, &mut Tape::default());
        let instance = instances.of_shape(theory, shape)?;
        let value = |it| match theory.arena.constant(it) {
            Some(_) => Some(it),
            None => situation.certain(theory, it),
        };
        let values: Vec<Option<Expr>> = instances.touched(instance).map(value).collect();
        Ok(instances.is_impossible(theory, instance.template, &values))
    }
}
