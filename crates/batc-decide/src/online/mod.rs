//! ALLEGRO: a program that acts on belief, one action at a time.

mod episodes;
mod rivals;
mod thought;

use batc_infer::{Belief, Engine, Error, Sampling};
use batc_syntax::{Diagnostic, Form, Span};
use batc_theory::{Call, Expr, Op, Scope, Tape};

use crate::machine::{Frames, Machine};
use crate::program::{Act, Ending, Node, NodeId, Program, Purpose, spell_order};
use crate::query::idles;
pub use episodes::simulate;
use rivals::{act_all, agreed, disagreement, survivors, way_round};
use thought::Thoughts;

/// Tests and assignments in a row, with no action between them.
const MOST_IDLE_NODES: usize = 1 << 20;

/// A program part of the way through its run. It belongs to the [`Engine`] that made it.
pub struct Agent {
    machine: Machine,
    thoughts: Thoughts,
    frames: Frames,
    mind: Mind,
}

/// All that differs between runs.
#[derive(Clone)]
struct Mind {
    /// One for each prior that is not ruled out.
    beliefs: Vec<Belief>,
    at: NodeId,
    /// By the machine's variables. Only the registers and the stack are used.
    values: Vec<f64>,
}

/// What a program does next.
pub enum Turn {
    Act(Order),
    /// Where it is stuck at an action, this is where that is written.
    End(Ending, Option<Span>),
}

/// An action for the world to carry out.
pub struct Order {
    call: Call,
    /// The positions of the arguments that the world must report.
    readings: Vec<usize>,
    act: NodeId,
}

impl Order {
    /// The action without its readings and its hidden arguments.
    pub fn spell(&self, engine: &Engine) -> String {
        spell_order(&engine.theory, &self.call)
    }

    pub fn reading_count(&self) -> usize {
        self.readings.len()
    }

    /// Gives the reading with this number its value as a plan would write it. `_` leaves it missing.
    pub fn read(
        &mut self,
        engine: &mut Engine,
        number: usize,
        value: &Form,
    ) -> Result<(), Diagnostic> {
        let (theory, position) = (&mut engine.theory, self.readings[number]);
        if !matches!(value.name(), Some("_" | "NA" | "NaN")) {
            let parameter = theory.action(self.call.action).parameters[position].variable;
            let reading = theory.read_argument(value, parameter, &Scope::default())?;
            if !theory.arena.constant(reading).is_some_and(f64::is_finite) {
                return Err(Diagnostic::at(
                    &value.span,
                    "expected a reading: one number, truth value or symbol",
                ));
            }
            self.call.arguments[position] = reading;
        }
        Ok(())
    }
}

impl Agent {
    /// `asked` is what a simulation will read of the true world.
    pub fn new(
        engine: &mut Engine,
        program: &[Form],
        history: &Tape,
        sampling: &Sampling,
        asked: &[Expr],
    ) -> Result<Self, Error> {
        let program = Program::read(&mut engine.theory, program, Purpose::Run)?;
        let machine = Machine::new(&mut engine.theory, program, asked, None)?;
        let priors = 0..engine.theory.prior_count();
        let mut beliefs = survivors(priors.map(|it| Belief::under(engine, sampling, it)))?;
        beliefs
            .iter_mut()
            .try_for_each(|it| it.look_ahead(engine))?;
        act_all(engine, &mut beliefs, history)?;
        Ok(Self {
            mind: Mind {
                beliefs,
                at: machine.program.entry,
                values: vec![0.0; machine.variables.len()],
            },
            thoughts: Thoughts::new(sampling.seed),
            frames: Frames::default(),
            machine,
        })
    }

    /// Runs on to the next action. It stays there until that is [done](Self::done).
    pub fn turn(&mut self, engine: &mut Engine) -> Result<Turn, Error> {
        for _ in 0..MOST_IDLE_NODES {
            self.mind.at = match self.machine.program.node(self.mind.at).clone() {
                Node::Act(act) => return self.order(engine, &act),
                Node::End(ending) => return Ok(Turn::End(ending, None)),
                Node::Branch { test, yes, no } => match agreed(self.think(engine, &[test])?) {
                    Some(truth) if truth[0] == 0.0 => no,
                    Some(_) => yes,
                    // A loop goes on until all the priors would end it.
                    None => way_round(&self.machine.program, self.mind.at)
                        .ok_or_else(|| disagreement("a test in the program"))?,
                },
                Node::Assign { updates, next } => {
                    let values: Vec<Expr> = updates.iter().map(|it| it.value).collect();
                    let values = agreed(self.think(engine, &values)?);
                    let values =
                        values.ok_or_else(|| disagreement("a value that the program names"))?;
                    for (update, value) in updates.iter().zip(values) {
                        let slot = self.machine.variables.get_index_of(&update.target);
                        slot.into_iter().for_each(|it| self.mind.values[it] = value);
                    }
                    next
                }
                // A program that is run has no choices.
                Node::Choose(options) => options[0],
                Node::Call { .. } | Node::Return => {
                    self.frames
                        .pass(&self.machine, self.mind.at, &mut self.mind.values)
                }
            };
        }
        Err(idles())
    }

    /// Believes that the order was carried out, with the readings that it has been given. After an
    /// error the agent must not be used.
    pub fn done(&mut self, engine: &mut Engine, order: &Order) -> Result<(), Error> {
        let mut tape = Tape::default();
        engine.theory.record(&order.call, &mut tape);
        act_all(engine, &mut self.mind.beliefs, &tape)?;
        self.mind.at = self.machine.program.node(order.act).successors()[0];
        Ok(())
    }

    /// The values of `exprs` under each prior.
    fn think(&mut self, engine: &mut Engine, exprs: &[Expr]) -> Result<Vec<Vec<f64>>, Error> {
        self.thoughts
            .evaluate(engine, &self.machine, &mut self.mind, exprs)
    }

    /// An action that is believed to be impossible is not ordered.
    fn order(&mut self, engine: &mut Engine, act: &Act) -> Result<Turn, Error> {
        let possible = self.machine.precondition(&act.call);
        if possible != Expr::TRUE {
            let chance = engine.theory.arena.make(Op::Mean, &[possible]);
            if self.think(engine, &[chance])?.iter().all(|it| it[0] == 0.0) {
                return Ok(Turn::End(Ending::Stuck, Some(act.span.clone())));
            }
        }
        let mut readings = engine.theory.unobserved(&act.call);
        let mut arguments = act.call.arguments.clone();
        readings.iter().for_each(|&it| arguments[it] = Expr::ZERO);
        let values = agreed(self.think(engine, &arguments)?).ok_or_else(|| {
            let name = engine.theory.action_name(act.call.action);
            disagreement(&format!("an argument of `{name}`"))
        })?;
        if !values.iter().all(|it| it.is_finite()) {
            return Err(
                Diagnostic::at(&act.span, "an argument of this action is NaN or infinite").into(),
            );
        }
        let parameters = &engine.theory.action(act.call.action).parameters;
        readings.retain(|&it| !parameters[it].is_hidden);
        Ok(Turn::Act(Order {
            call: act.with_values(&mut engine.theory, &values),
            readings,
            act: self.mind.at,
        }))
    }
}
