//! Runs a route with its draws left open.
//!
//! What all samples share is computed by the compiled code, as ever. Each column gets a term over
//! the draws in place of samples, so a folded belief stays a few numbers however long the plan.

use std::sync::Arc;

use batc_jit::Memory;
use batc_passes::{FAULT_SCALAR, LOG_EVIDENCE, Spread};
use batc_theory::{Arena, Cell, Contents, Expr, Function, Op, Sort, expand_densities};
use rustc_hash::FxHashMap;

use crate::error::{Failure, Moment, Stop};
use crate::listing::Listing;
use crate::population::{Particles, Pass};
use crate::route::Route;
use crate::{CompiledStage, Engine};

/// Makes terms in an arena of its own, which is thrown away with them.
#[derive(Default)]
pub struct Unroller {
    pub arena: Arena,
    /// By the address of their steps, which the engine keeps while it is borrowed.
    templates: FxHashMap<usize, Template>,
    numbers: Vec<f64>,
    terms: Vec<Expr>,
}

/// A belief as terms over draws.
#[derive(Clone)]
pub struct Unrolled {
    /// One sample, of which only the scalars mean anything.
    sample: Particles,
    columns: FxHashMap<u32, Expr>,
    /// The terms of the log weight that are not in [`Self::shared_log_weight`], oldest first.
    pub log_weights: Vec<Expr>,
    /// The fault codes that depend on the draws.
    pub faults: Vec<Expr>,
    pub noises: usize,
}

/// The part of a stage that differs between samples.
struct Template {
    columns: Vec<u32>,
    /// Its roots are the columns' values, the log weights and the fault.
    varying: Listing,
    /// Its roots are the lines of `varying` that are the same in every sample, in order.
    uniform: Listing,
    noises: usize,
}

impl Unrolled {
    pub fn new(engine: &Engine) -> Self {
        let mut sample = Particles::new(1, 0, 0);
        sample.apply_presets(engine.program());
        Self {
            sample,
            columns: FxHashMap::default(),
            log_weights: Vec::new(),
            faults: Vec::new(),
            noises: 0,
        }
    }

    pub fn memory(&self) -> &Memory {
        &self.sample.memory
    }

    pub fn shared_log_weight(&self) -> f64 {
        self.memory().scalar(LOG_EVIDENCE)
    }

    pub fn value(&self, arena: &mut Arena, cell: Cell) -> Expr {
        match cell {
            Cell::Scalar(scalar) => arena.real(self.memory().scalar(scalar)),
            Cell::Column(column) => *self.columns.get(&column).unwrap_or(&Expr::ZERO),
        }
    }
}

/// Copies `roots` from one arena to another. Their noise is new there.
pub fn copy(from: &Arena, roots: &[Expr], to: &mut Arena) -> Vec<Expr> {
    let (listing, mut copies) = (Listing::new(from, roots, |_| true), Vec::new());
    listing.run(&mut copies, |line, earlier: &[Expr]| match line.op {
        Op::Noise(_) => to.fresh_noise(&[]),
        op => to.make(op, &line.pick(earlier)),
    });
    listing.roots.iter().map(|&it| copies[it]).collect()
}

impl Unroller {
    /// Follows `route` until it ends, or until `has_room` says that the terms are too many.
    /// Says whether it reached the end.
    pub fn follow(
        &mut self,
        engine: &Engine,
        route: &Route,
        belief: &mut Unrolled,
        has_room: impl Fn(&Arena, &Unrolled) -> bool,
    ) -> Result<bool, Stop> {
        let mut rest = route.arguments;
        for (position, leg) in route.legs.iter().enumerate() {
            let arguments = rest.split_off(..leg.arguments as usize).unwrap_or_default();
            for stage in &engine.compiled(leg.id).stages {
                let outcome = self.run(engine, stage, arguments, belief);
                outcome.map_err(|failure| failure.at(Moment::Action(position)))?;
            }
            if !has_room(&self.arena, belief) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub fn run(
        &mut self,
        engine: &Engine,
        stage: &CompiledStage,
        arguments: &[f64],
        belief: &mut Unrolled,
    ) -> Result<(), Failure> {
        let pass = Pass { stage, arguments };
        let is_column = |store: &batc_theory::Store| matches!(store.cell, Cell::Column(_));
        if !stage.plan.kernel.stores.iter().any(is_column) {
            return belief.sample.run(pass);
        }
        belief.sample.run_matrices(pass);
        let shared = belief.shared_log_weight() + self.extend(engine, stage, arguments, belief);
        let memory = &mut belief.sample.memory;
        stage.code.run(arguments, memory);
        memory.set_scalar(LOG_EVIDENCE, shared);
        match memory.scalar(FAULT_SCALAR) {
            code if stage.plan.fault == Spread::Uniform && code != 0.0 => Err(Failure::Fault(code)),
            _ if shared == f64::NEG_INFINITY => Err(Failure::Impossible),
            _ if !shared.is_finite() => Err(Failure::NotANumber),
            _ => Ok(()),
        }
    }

    /// Makes the stage's terms, and gives the part of its log weight that is a number.
    fn extend(
        &mut self,
        engine: &Engine,
        stage: &CompiledStage,
        arguments: &[f64],
        belief: &mut Unrolled,
    ) -> f64 {
        let Self {
            arena,
            templates,
            numbers,
            terms,
        } = self;
        let template = templates
            .entry(Arc::as_ptr(&stage.plan.step).addr())
            .or_insert_with(|| Template::of(&engine.theory.arena, stage));
        template
            .uniform
            .run(numbers, |line, earlier| match line.op {
                Op::Cell(own) if let Cell::Scalar(scalar) = stage.plan.cell(own) => {
                    belief.memory().scalar(scalar)
                }
                Op::Argument(position) => arguments[position as usize],
                _ => line.number(|it| earlier[it]).unwrap_or(f64::NAN),
            });
        let mut uniform = template.uniform.roots.iter().map(|&it| numbers[it]);
        template.varying.run(terms, |line, earlier| match line.op {
            Op::Noise(_) => arena.fresh_noise(&[]),
            Op::Cell(cell @ Cell::Column(_)) => belief.value(arena, stage.plan.cell(cell)),
            op if line.constant.is_some() || !line.operands.is_empty() => {
                arena.make(op, &line.pick(earlier))
            }
            op => constant(arena, op, uniform.next().unwrap_or(f64::NAN)),
        });
        let mut results = template.varying.roots.iter().map(|&it| terms[it]);
        for (&own, term) in template.columns.iter().zip(results.by_ref()) {
            if let Cell::Column(column) = stage.plan.cell(Cell::Column(own)) {
                belief.columns.insert(column, term);
            }
        }
        belief.noises += template.noises;
        let fault = results.next_back();
        belief
            .faults
            .extend(fault.filter(|&it| it != Expr::ZERO && stage.plan.fault == Spread::Varying));
        let mut shared = 0.0;
        for term in results {
            match arena.constant(term) {
                Some(number) => shared += number,
                None => belief.log_weights.push(term),
            }
        }
        shared
    }
}

/// The constant that a node with this operation came to.
fn constant(arena: &mut Arena, op: Op, value: f64) -> Expr {
    match op {
        Op::Call(function) if Function::sort(function) == Some(Sort::Truth) => {
            Expr::truth(value != 0.0)
        }
        _ => arena.real(value),
    }
}

impl Template {
    fn of(source: &Arena, stage: &CompiledStage) -> Self {
        let step = &stage.plan.step;
        let (mut columns, mut roots) = (Vec::new(), Vec::new());
        for update in &step.updates {
            if let Op::Cell(Cell::Column(column)) = source.op(update.target) {
                columns.push(column);
                roots.push(update.value);
            }
        }
        roots.extend(step.log_weights.iter().chain([&step.fault]));
        let mut arena = Arena::default();
        let roots = copy(source, &roots, &mut arena);
        let varies = |it: Expr| arena.contains(it, Contents::VARYING);
        let varying = Listing::new(&arena, &roots, varies);
        let shared = varying
            .lines
            .iter()
            .filter(|it| !varies(it.expr) && it.constant.is_none());
        let shared: Vec<Expr> = shared.map(|it| it.expr).collect();
        let formulas = expand_densities(&mut arena, &shared);
        Self {
            columns,
            noises: varying
                .lines
                .iter()
                .filter(|it| matches!(it.op, Op::Noise(_)))
                .count(),
            uniform: Listing::new(&arena, &formulas, |_| true),
            varying,
        }
    }
}
