//! The worlds that are possible after the prior and a history, when they are finitely many.

use batc_infer::{Engine, Error};
use batc_passes::{StepId, independent_parts};
use batc_syntax::Diagnostic;
use batc_theory::special::log_sum;
use batc_theory::{
    Contents, Expr, ExprSet, Function, Op, Start, Step, Tape, Update, earns_a_bonus,
};
use rustc_hash::FxHashMap;

use super::Halt;
use super::batch::{Batch, LANES};
use super::stage::{Stage, Variables, column, stages};
use super::states::States;
use crate::machine::{Move, relevant};
use crate::outset::Outset;

/// The most worlds that an exact method starts from.
pub const MOST_WORLDS: usize = 1 << 22;
/// The most successors in a whole history, for each world that is allowed.
const WORK_FOR_A_WORLD: usize = 64;

/// The fault code, which no site has, of a point mass that outweighs a density.
const OUTWEIGHS: f64 = u32::MAX as f64;

/// Values of some fluents, with their probabilities.
#[derive(Clone, Debug)]
pub struct Worlds {
    pub fluents: Vec<Expr>,
    /// The fluents' values, world after world.
    values: Vec<f64>,
    pub chances: Vec<f64>,
    pub log_evidence: f64,
}

impl Worlds {
    /// The values of `fluents` at the outset, unless there are ever more than `most` worlds.
    pub fn at(
        engine: &mut Engine,
        outset: &Outset,
        fluents: &[Expr],
        most: usize,
    ) -> Result<Self, Halt> {
        match outset.described(&mut engine.theory, fluents) {
            Some((values, log_evidence)) => Ok(Self {
                log_evidence,
                ..Self::drawn(engine, fluents, &values, most)?
            }),
            None => Self::after(engine, outset.prior, outset.history, fluents, most),
        }
    }

    /// The worlds of all these, each lot with the same share of the probability.
    pub fn mixed(lots: &[Self]) -> Self {
        let chances = lots.iter().flat_map(|it| &it.chances);
        Self {
            fluents: lots[0].fluents.clone(),
            values: lots.iter().flat_map(|it| &it.values).copied().collect(),
            chances: chances.map(|it| it / lots.len() as f64).collect(),
            log_evidence: lots[0].log_evidence,
        }
    }

    /// `values` are terms over draws.
    fn drawn(
        engine: &mut Engine,
        fluents: &[Expr],
        values: &[Expr],
        most: usize,
    ) -> Result<Self, Halt> {
        let (arena, pairs) = (&engine.theory.arena, fluents.iter().zip(values));
        let uncertain = pairs.filter(|it| arena.constant(*it.1).is_none());
        let step = Step {
            updates: uncertain
                .map(|(&target, &value)| Update { target, value })
                .collect(),
            ..Step::default()
        };
        // Each part has two values at least.
        if independent_parts(arena, &step).len() > most.ilog2() as usize {
            return Err(too_many("at the start"));
        }
        let targets: Vec<Expr> = step.updates.iter().map(|it| it.target).collect();
        let step = engine.steps.add(step);
        let mut walk = Walk::new(engine, &[step], &targets, most)?;
        walk.take(engine, step, &[], &|_| "at the start".to_owned())?;
        let listed = walk.into_worlds(&targets, 0.0);
        let constants: Vec<_> = values
            .iter()
            .map(|&it| engine.theory.arena.constant(it))
            .collect();
        let mut values = Vec::new();
        for world in 0..listed.chances.len() {
            let mut drawn = listed.values(world).iter().copied();
            values.extend(
                constants
                    .iter()
                    .filter_map(|it| it.or_else(|| drawn.next())),
            );
        }
        Ok(Self {
            fluents: fluents.to_vec(),
            values,
            ..listed
        })
    }

    fn after(
        engine: &mut Engine,
        prior: usize,
        history: &Tape,
        fluents: &[Expr],
        most: usize,
    ) -> Result<Self, Halt> {
        let prior = engine.steps.of_prior(&mut engine.theory, prior)?;
        let steps = history
            .shapes
            .iter()
            .map(|&it| engine.steps.of_shape(&mut engine.theory, it));
        let steps = steps.collect::<Result<Vec<_>, _>>()?;
        let mut walk = Walk::new(engine, &[&prior[..], &steps].concat(), fluents, most)?;
        for &step in &prior {
            walk.take(engine, step, &[], &|_| "in the initial belief".to_owned())?;
        }
        let log_prior_mass = walk.log_mass();
        for (position, (entry, &step)) in history.entries(&engine.theory).zip(&steps).enumerate() {
            let occasion =
                |it: &mut Engine| format!("at {}", it.theory.describe_action(history, position));
            walk.take(engine, step, entry.arguments, &occasion)?;
        }
        walk.require(engine, fluents)?;
        Ok(walk.into_worlds(fluents, log_prior_mass))
    }

    pub fn values(&self, world: usize) -> &[f64] {
        &self.values[world * self.fluents.len()..][..self.fluents.len()]
    }
}

/// The worlds part of the way through a history.
struct Walk {
    variables: Variables,
    unset: ExprSet,
    compiled: FxHashMap<StepId, Vec<Stage>>,
    batch: Batch,
    states: States,
    log_masses: Vec<f64>,
    most: usize,
    work: usize,
}

type Occasion<'a> = &'a dyn Fn(&mut Engine) -> String;

impl Walk {
    fn new(
        engine: &mut Engine,
        steps: &[StepId],
        fluents: &[Expr],
        most: usize,
    ) -> Result<Self, Diagnostic> {
        let (mut read, mut updates) = (fluents.to_vec(), Vec::new());
        for &id in steps.iter().collect::<indexmap::IndexSet<_>>() {
            let step = engine.steps.get(id);
            read.extend(step.log_weights.iter().chain([&step.fault]));
            updates.extend(&step.updates);
        }
        let theory = &mut engine.theory;
        let variables = Variables::new(theory, relevant(&theory.arena, read, &updates));
        let (mut values, mut unset) = (vec![0.0; variables.exprs.len()], ExprSet::default());
        for (value, &variable) in values.iter_mut().zip(&variables.exprs) {
            if let Op::Fluent(_) = theory.arena.op(variable) {
                match theory.start(variable)? {
                    Start::Known(known) => {
                        *value = theory.arena.constant(known).unwrap_or_default()
                    }
                    Start::Unset => unset.extend([variable]),
                    Start::Prior => {}
                }
            }
        }
        let mut states = States::default();
        states.intern(&variables.layout.pack(0, &values));
        Ok(Self {
            batch: Batch::new(variables.layout.words),
            variables,
            unset,
            compiled: FxHashMap::default(),
            states,
            log_masses: vec![0.0],
            most,
            work: 0,
        })
    }

    /// A flat fluent has no list of values, though a sampler may yet give it a density.
    fn require(&self, engine: &Engine, read: &[Expr]) -> Result<(), Halt> {
        let read = engine.theory.arena.find(read, Contents::STATE);
        let unset = read.into_iter().find(|it| self.unset.contains(it));
        unset.map_or(Ok(()), |it| {
            Err(Halt::Inexact(engine.theory.unset_error(it).into()))
        })
    }

    fn compile(
        &mut self,
        engine: &mut Engine,
        id: StepId,
        occasion: Occasion,
    ) -> Result<Vec<Stage>, Halt> {
        let mut step: Step = engine.steps.get(id).clone();
        step.updates
            .retain(|it| self.variables.exprs.contains(&it.target));
        self.require(engine, &step.roots())?;
        self.unset
            .retain(|&unset| step.updates.iter().all(|it| it.target != unset));
        let arena = &mut engine.theory.arena;
        let mut whole = Move::of_step(arena, &step);
        let never = arena.real(f64::NEG_INFINITY);
        let weights = step.log_weights.iter();
        let vetoes: Vec<Expr> = weights
            .map(|&it| arena.call(Function::Equal, &[it, never]))
            .collect();
        let is_ruled_out = arena.any(vetoes);
        let (outweighs, code) = (
            earns_a_bonus(arena, &step.log_weights),
            arena.real(OUTWEIGHS),
        );
        whole.fault = arena.select(outweighs, code, whole.fault);
        whole.fault = arena.select(is_ruled_out, Expr::ZERO, whole.fault);
        whole.log_weight = arena.select(is_ruled_out, never, whole.log_weight);
        let stages = stages(engine, &self.variables, &whole, 0, false)?;
        stages.ok_or_else(|| {
            Halt::not_finite(Diagnostic::new(format!(
                "a draw is not finite {}",
                occasion(engine)
            )))
        })
    }

    fn take(
        &mut self,
        engine: &mut Engine,
        id: StepId,
        arguments: &[f64],
        occasion: Occasion,
    ) -> Result<(), Halt> {
        let stages = match self.compiled.remove(&id) {
            Some(stages) => stages,
            None => self.compile(engine, id, occasion)?,
        };
        for stage in &stages {
            self.advance(stage, arguments).map_err(|trouble| {
                let occasion = occasion(engine);
                match trouble {
                    Trouble::Fault(OUTWEIGHS) => Halt::Inexact(Error::no_answer(format!(
                        "an exact reading is weighed against a density {occasion}"
                    ))),
                    Trouble::Fault(code) => engine.theory.explain_fault(code, &occasion).into(),
                    Trouble::TooMany => too_many(&occasion),
                    Trouble::Impossible => {
                        Error::no_answer(format!("the history is impossible {occasion}")).into()
                    }
                }
            })?;
        }
        self.compiled.insert(id, stages);
        Ok(())
    }

    fn advance(&mut self, stage: &Stage, arguments: &[f64]) -> Result<(), Trouble> {
        let (mut states, mut log_masses) = (States::default(), Vec::new());
        let numbers: Vec<u32> = (0..self.states.count() as u32).collect();
        for (numbers, before) in numbers.chunks(LANES).zip(self.log_masses.chunks(LANES)) {
            self.batch.load(&self.states, numbers, &stage.layout);
            self.batch.expand(stage, arguments, |outcomes| {
                outcomes
                    .fault(column::FAULT)
                    .map_or(Ok(()), |code| Err(Trouble::Fault(code)))?;
                for (lane, chance, successor) in outcomes.reached() {
                    let log_mass = before[lane]
                        + chance.ln()
                        + outcomes.memory.column(column::LOG_WEIGHT)[lane];
                    if log_mass.is_nan() || log_mass == f64::INFINITY {
                        return Err(Trouble::Fault(0.0));
                    } else if log_mass > f64::NEG_INFINITY {
                        let number = states.intern(successor) as usize;
                        log_masses.resize(states.count(), f64::NEG_INFINITY);
                        log_masses[number] = log_sum(log_masses[number], log_mass);
                    }
                }
                self.work += numbers.len();
                let is_within =
                    states.count() <= self.most && self.work <= WORK_FOR_A_WORLD * self.most;
                is_within.then_some(()).ok_or(Trouble::TooMany)
            })?;
        }
        (self.states, self.log_masses) = (states, log_masses);
        (!self.log_masses.is_empty())
            .then_some(())
            .ok_or(Trouble::Impossible)
    }

    fn log_mass(&self) -> f64 {
        self.log_masses
            .iter()
            .copied()
            .fold(f64::NEG_INFINITY, log_sum)
    }

    fn into_worlds(self, fluents: &[Expr], log_prior_mass: f64) -> Worlds {
        let Variables { exprs, layout } = &self.variables;
        let fields: Vec<_> = fluents
            .iter()
            .filter_map(|it| Some(layout.fields[exprs.get_index_of(it)?]))
            .collect();
        let states = (0..self.states.count() as u32).map(|it| self.states.get(it));
        let log_mass = self.log_mass();
        let chance = |log: &f64| (log - log_mass).exp().max(f64::MIN_POSITIVE);
        Worlds {
            fluents: fluents.to_vec(),
            values: states
                .flat_map(|state| fields.iter().map(|it| it.get(state)))
                .collect(),
            chances: self.log_masses.iter().map(chance).collect(),
            log_evidence: log_mass - log_prior_mass,
        }
    }
}

fn too_many(occasion: &str) -> Halt {
    Halt::Inexact(Error::no_answer(format!(
        "there are too many states {occasion}"
    )))
}

enum Trouble {
    Fault(f64),
    TooMany,
    Impossible,
}
