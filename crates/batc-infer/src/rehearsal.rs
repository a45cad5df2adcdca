//! Running the shared part of a route while it is planned, so that planning knows what is certain.

use batc_theory::{Expr, Theory};

use crate::population::{Particles, Pass, Population, Program};
use crate::{Engine, MoveId};

/// One sample, of which only the scalars mean anything.
#[derive(Clone)]
pub struct Rehearsal(Particles);

impl Rehearsal {
    /// `None` where it would not help, or where the route may be run with other parameters.
    pub fn for_theory(theory: &Theory) -> Option<Self> {
        let is_fixed = theory.vocabulary.parameters.is_empty();
        (is_fixed && theory.is_populous()).then(|| Self(Particles::new(1, 0, 0)))
    }

    /// The same, for going on from where an island is.
    pub fn from_island(theory: &Theory, island: &Population) -> Option<Self> {
        Self::for_theory(theory).map(|_| Self(island.particles().spread(1, 0, 0)))
    }

    /// It checks nothing. Where a move fails, the run that follows never gets past it.
    pub fn take(&mut self, program: Program, id: MoveId, arguments: &[f64]) {
        self.0.apply_presets(program);
        for stage in &program.moves[id.index()].stages {
            self.0.execute(&stage.code, Pass { stage, arguments });
        }
    }

    /// What `scalar` holds, if that is one of a few values that `variable` may have.
    pub fn value(&mut self, engine: &mut Engine, variable: Expr, scalar: u32) -> Option<Expr> {
        self.0.apply_presets(engine.program());
        let (value, theory) = (self.0.memory.scalar(scalar), &mut engine.theory);
        let sort = theory.sort_of(variable);
        (value.fract() == 0.0).then(|| theory.constant(value, sort))
    }
}
