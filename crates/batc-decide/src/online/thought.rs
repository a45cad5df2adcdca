//! A program's expressions, evaluated on belief.
//!
//! The numbers that a question about belief depends on, such as the mean inside `conf`, are set by
//! a step of their own. So each question is compiled once, whatever they turn out to be.

use std::sync::Arc;

use batc_infer::{Belief, Engine, Error, Estimate, Questions};
use batc_jit::Memory;
use batc_syntax::Diagnostic;
use batc_theory::{
    Call, Contents, Expr, ExprMap, Guarded, Op, Shape, ShapeId, Sort, Step, Tape, Update, evaluate,
    expand_densities, guard,
};
use rustc_hash::FxHashMap;

use super::Mind;
use crate::machine::Machine;

/// A fluent is known when its standard deviation is this small beside its size.
const CERTAIN: f64 = 1e-9;

pub struct Thoughts {
    known: FxHashMap<Vec<Expr>, Arc<Thought>>,
    /// The state variables that hold a question's numbers.
    slots: Vec<Expr>,
    /// For the program's own draws.
    random: Memory,
}

/// Some expressions, in which [`Op::Argument`]s stand for the answers to the probes.
struct Thought {
    probes: Vec<Probe>,
    /// The values, and then their fault.
    roots: Vec<Expr>,
}

/// One question about belief.
struct Probe {
    questions: Questions,
    /// The registers and earlier answers that it depends on, and the shape that sets them.
    numbers: Vec<Expr>,
    setter: ShapeId,
    /// It asks for a fluent that the program reads as if it were known.
    known_fluent: Option<Expr>,
}

/// What a thought's expressions read.
struct Inputs<'a> {
    machine: &'a Machine,
    registers: &'a [f64],
    answers: Vec<f64>,
    /// The program's own draws, which are the same under every prior.
    noises: ExprMap<f64>,
    random: &'a mut Memory,
}

impl Inputs<'_> {
    fn compute(&mut self, engine: &Engine, roots: &[Expr]) -> Vec<f64> {
        let arena = &engine.theory.arena;
        evaluate(arena, roots, |input| match arena.op(input) {
            Op::Argument(position) => self.answers[position as usize],
            Op::Parameter(index) => engine.parameters[index as usize],
            Op::Noise(_) => *self
                .noises
                .entry(input)
                .or_insert_with(|| self.random.uniform()),
            _ => {
                let slot = self.machine.variables.get_index_of(&input);
                slot.map_or(f64::NAN, |it| self.registers[it])
            }
        })
    }
}

impl Thought {
    fn on(
        &self,
        engine: &mut Engine,
        belief: &mut Belief,
        inputs: &mut Inputs,
    ) -> Result<Vec<f64>, Error> {
        inputs.answers.clear();
        for probe in &self.probes {
            let numbers = inputs.compute(engine, &probe.numbers);
            inputs.answers.push(probe.ask(engine, belief, numbers)?);
        }
        let mut values = inputs.compute(engine, &self.roots);
        match values.pop() {
            Some(code) if code != 0.0 => {
                Err(engine.theory.explain_fault(code, "in the program").into())
            }
            _ => Ok(values),
        }
    }
}

impl Thoughts {
    pub fn new(seed: u64) -> Self {
        Self {
            known: FxHashMap::default(),
            slots: Vec::new(),
            random: Memory::new(1, seed, u64::MAX),
        }
    }

    /// The values of `exprs` on each of the mind's beliefs.
    pub fn evaluate(
        &mut self,
        engine: &mut Engine,
        machine: &Machine,
        mind: &mut Mind,
        exprs: &[Expr],
    ) -> Result<Vec<Vec<f64>>, Error> {
        let thought = match self.known.get(exprs) {
            Some(thought) => Arc::clone(thought),
            None => {
                let thought = Arc::new(self.prepare(engine, exprs)?);
                self.known.insert(exprs.to_vec(), Arc::clone(&thought));
                thought
            }
        };
        let mut inputs = Inputs {
            machine,
            registers: &mind.values,
            answers: Vec::new(),
            noises: ExprMap::default(),
            random: &mut self.random,
        };
        let on = |belief| thought.on(engine, belief, &mut inputs);
        mind.beliefs.iter_mut().map(on).collect()
    }

    fn prepare(&mut self, engine: &mut Engine, exprs: &[Expr]) -> Result<Thought, Error> {
        let (mut bodies, arena) = (Vec::new(), &mut engine.theory.arena);
        let roots = arena.rebuild(exprs, |arena, expr, operands| match arena.op(expr) {
            Op::Mean => {
                bodies.push(operands[0]);
                arena.leaf(Op::Argument(bodies.len() as u32 - 1))
            }
            _ => arena.with_operands(expr, operands),
        });
        let mut fluents = arena.find(&roots, Contents::STATE);
        fluents.retain(|&it| matches!(arena.op(it), Op::Fluent(_)));
        let answers = (bodies.len() as u32..).map(|it| arena.leaf(Op::Argument(it)));
        let answers: ExprMap<Expr> = fluents.iter().copied().zip(answers).collect();
        let roots = arena.substitute(&roots, &answers);
        let Guarded { values, fault } = guard(arena, &roots);
        let roots = expand_densities(arena, &[values, vec![fault]].concat());
        let mut probes = Vec::new();
        for body in bodies {
            probes.push(self.probe(engine, body)?);
        }
        for fluent in fluents {
            probes.push(Probe {
                known_fluent: Some(fluent),
                ..self.probe(engine, fluent)?
            });
        }
        Ok(Thought { probes, roots })
    }

    fn probe(&mut self, engine: &mut Engine, body: Expr) -> Result<Probe, Error> {
        let arena = &mut engine.theory.arena;
        let mut numbers = arena.find(&[body], Contents::STATE | Contents::ARGUMENT);
        numbers.retain(|&it| !matches!(arena.op(it), Op::Fluent(_)));
        while self.slots.len() < numbers.len() {
            self.slots.push(arena.fresh_auxiliary());
        }
        let slots = &self.slots[..numbers.len()];
        let body = arena.substitute_in(
            body,
            &numbers.iter().copied().zip(slots.iter().copied()).collect(),
        );
        let Guarded { values, fault } = guard(arena, &[body]);
        let arguments: Vec<Expr> = (0..slots.len() as u32)
            .map(|it| arena.leaf(Op::Argument(it)))
            .collect();
        let updates = slots
            .iter()
            .zip(&arguments)
            .map(|(&target, &value)| Update { target, value });
        let step = Step {
            updates: updates.collect(),
            ..Step::default()
        };
        let call = Call {
            action: engine.theory.action_named("null")?,
            arguments,
        };
        let setter = engine.theory.add_shape(Shape {
            call,
            sorts: vec![Sort::Real; slots.len()],
        });
        if !slots.is_empty() {
            engine.define(setter, step);
        }
        Ok(Probe {
            questions: Questions {
                fault,
                ..Questions::values_of(values)
            },
            numbers,
            setter,
            known_fluent: None,
        })
    }
}

impl Probe {
    fn ask(
        &self,
        engine: &mut Engine,
        belief: &mut Belief,
        numbers: Vec<f64>,
    ) -> Result<f64, Error> {
        let mut answer = if numbers.is_empty() {
            belief.ask(engine, &self.questions)?
        } else {
            let mut told = belief.clone();
            told.act(
                engine,
                &Tape {
                    shapes: vec![self.setter],
                    arguments: numbers,
                },
            )?;
            told.ask(engine, &self.questions)?
        };
        let Estimate { value, sd, .. } = answer.results.remove(0);
        let rounding = CERTAIN * value.abs();
        match self.known_fluent {
            None => Ok(value),
            Some(fluent) if sd > Some(rounding) => {
                let name = engine.theory.spell(fluent);
                let problem = Diagnostic::new(format!(
                    "the program reads `{name}`, whose value the agent does not know"
                ));
                Err(problem.hint("ask about belief instead, with (bel TEST), (expect NUMBER) or (conf NUMBER RADIUS)").into())
            }
            Some(_) => Ok(if (value - value.round()).abs() <= 1e-3 * rounding {
                value.round()
            } else {
                value
            }),
        }
    }
}
