//! Each action of a plan, cut down to the effects that something later reads.

use batc_syntax::Diagnostic;
use batc_theory::{Contents, Expr, Function, ShapeId, Step, Tape, Theory, Update, factors};
use rustc_hash::FxHashMap;

use super::unknowns::{Origin, Unknown, open_draws};
use crate::{Liveness, StepId, Steps};

/// What becomes of chance.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    /// Draws and unobserved arguments are variables with densities, and likelihoods count.
    Integrate,
    /// They are draws, and nothing is weighed.
    Draw,
}

/// One action, over the state before it, its unknowns and its numbers on the tape.
#[derive(Clone, Debug, Default)]
pub struct Effect {
    pub unknowns: Vec<Unknown>,
    pub factors: Vec<Expr>,
    pub updates: Vec<Update>,
}

/// What a plan does that bears on a goal.
pub struct Relevant {
    pub effects: Vec<Effect>,
    /// For each action of the plan, a position in `effects`.
    pub sequence: Vec<u32>,
    /// The goal is the only factor of this.
    pub goal: Effect,
    /// The state variables whose initial values are read.
    pub initially: Vec<Expr>,
}

/// All the effects of one shape of action.
struct Whole {
    effect: Effect,
    step: StepId,
    /// The last step that it was pruned to, and that effect's position.
    latest: Option<(StepId, u32)>,
}

impl Relevant {
    pub fn to(
        theory: &mut Theory,
        tape: &Tape,
        goal: Expr,
        treatment: Treatment,
    ) -> Result<Self, Diagnostic> {
        let (mut steps, mut liveness) = (Steps::default(), Liveness::default());
        let mut live = liveness.read_by(&theory.arena, &[goal]);
        let mut wholes: Vec<Option<Whole>> = (0..theory.shape_count()).map(|_| None).collect();
        let (mut positions, mut effects) = (FxHashMap::default(), Vec::new());
        let mut sequence = vec![0; tape.len()];
        for (&shape, slot) in tape.shapes.iter().zip(&mut sequence).rev() {
            let whole = match &mut wholes[shape.index()] {
                Some(whole) => whole,
                empty => empty.insert(Whole::of(theory, &mut steps, shape, treatment)?),
            };
            let pruned = liveness.prune(&theory.arena, &mut steps, whole.step, live);
            live = pruned.live_before;
            *slot = match whole.latest {
                Some((step, position)) if step == pruned.step => position,
                _ => *positions.entry((shape, pruned.step)).or_insert_with(|| {
                    let updates = steps.get(pruned.step).updates.clone();
                    let effect = Effect {
                        updates,
                        ..whole.effect.clone()
                    };
                    effects.push(effect.treated(theory, treatment));
                    effects.len() as u32 - 1
                }),
            };
            whole.latest = Some((pruned.step, *slot));
        }
        let goal = Effect {
            factors: vec![goal],
            ..Effect::default()
        };
        Ok(Self {
            effects,
            sequence,
            goal: goal.treated(theory, treatment),
            initially: liveness.variables(live),
        })
    }
}

impl Whole {
    fn of(
        theory: &mut Theory,
        steps: &mut Steps,
        shape: ShapeId,
        treatment: Treatment,
    ) -> Result<Self, Diagnostic> {
        let call = theory.shape(shape).call.clone();
        let drawn = theory.spelling_out_rules(|it| it.transition(&call))?.step;
        let written = theory.spelling_out_rules(|it| it.consequences(&call))?;
        let possible = theory.arena.select(written.possible, Expr::ONE, Expr::ZERO);
        let mut effect = Effect {
            unknowns: Vec::new(),
            factors: factors(&theory.arena, written.likelihood),
            updates: written.updates,
        };
        effect.factors.push(possible);
        for position in theory.unobserved(&call) {
            let variable = call.arguments[position];
            let unknown = Unknown::under(theory, variable, &effect.factors, Origin::Argument);
            effect.unknowns.push(unknown);
        }
        if treatment == Treatment::Draw {
            effect.factors.clear();
            // A draw that needs a weight to be right cannot stand alone, so it stays a variable.
            let is_weighed = |&it: &Expr| theory.arena.contains(it, Contents::NOISE);
            if !drawn.log_weights.iter().any(is_weighed) {
                (effect.updates, effect.unknowns) = (drawn.updates, Vec::new());
            }
        }
        let logarithm = |&factor: &Expr| theory.arena.call(Function::Log, &[factor]);
        let step = steps.add(Step {
            updates: effect.updates.clone(),
            log_weights: effect.factors.iter().map(logarithm).collect(),
            ..Step::default()
        });
        Ok(Self {
            effect,
            step,
            latest: None,
        })
    }
}

impl Effect {
    /// The updates' values, then the factors.
    pub fn roots(&self) -> Vec<Expr> {
        let values = self.updates.iter().map(|it| it.value);
        values.chain(self.factors.iter().copied()).collect()
    }

    fn treated(mut self, theory: &mut Theory, treatment: Treatment) -> Self {
        if treatment == Treatment::Integrate {
            let opened = open_draws(theory, &self.roots());
            let (values, factors) = opened.roots.split_at(self.updates.len());
            for (update, &value) in self.updates.iter_mut().zip(values) {
                update.value = value;
            }
            self.factors = [&opened.densities, factors].concat();
            self.unknowns.extend(opened.unknowns);
        }
        self
    }
}
