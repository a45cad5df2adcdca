//! The states that a program can reach when its draws are finite, found on compiled code.

mod batch;
mod calls;
mod draws;
mod explore;
mod graph;
mod pending;
mod stage;
mod start;
mod states;

use std::collections::BTreeMap;
use std::rc::Rc;

use batc_infer::{Engine, Error, Watch};
use batc_jit::Code;
use batc_syntax::Diagnostic;
use batc_theory::{Contents, Expr};
use rustc_hash::FxHashMap;

use crate::chain::Edge;
use crate::machine::{Checked, Frames, Machine};
use crate::program::NodeId;
use batch::{Batch, LANES};
pub use draws::mean;
use explore::{Link, Way};
pub use graph::{Graph, Kind, NO_ACT, Row};
use pending::Pending;
use stage::Variables;
pub use start::{MOST_WORLDS, Worlds};
use states::States;

/// Why an exact method gave no answer.
#[derive(Debug)]
pub enum Halt {
    /// Sampling may still give one. Where that will not do, this is the error.
    Inexact(Error),
    Failed(Error),
}

impl Halt {
    fn not_finite(problem: Diagnostic) -> Self {
        let hint = "`solve` lists every state, so it needs BINARY, DISCRETE or BINOMIAL draws";
        Self::Inexact(problem.hint(hint).into())
    }

    pub fn into_error(self) -> Error {
        let (Self::Inexact(error) | Self::Failed(error)) = self;
        error
    }
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<Diagnostic> for Halt {
    fn from(error: Diagnostic) -> Self {
        Self::Failed(error.into())
    }
}

/// How far to explore.
#[derive(Clone, Debug)]
pub struct Bounds {
    /// States that only this many actions lead to are not expanded.
    pub horizon: Option<u64>,
    /// For the states and their edges.
    pub bytes: usize,
    pub watch: Watch,
}

/// A search by the number of actions done, which can be paused.
pub struct Space {
    pub machine: Machine,
    pub graph: Graph,
    /// How many of the states were first met just after an action.
    pub arrivals: usize,
    bounds: Bounds,
    variables: Variables,
    states: States,
    frames: Frames,
    /// In place of the frames, where calls are summarised.
    calls: Option<calls::Calls>,
    /// Stores a state's reward and its fault.
    worth: Code,
    /// Every stage compiled so far. A state that waits for one is at a place past the program's.
    links: Vec<Rc<Link>>,
    ways: FxHashMap<u32, Rc<[Way]>>,
    depth: u32,
    /// The states to expand at this depth and at the next, by place.
    now: BTreeMap<u32, Vec<u32>>,
    later: BTreeMap<u32, Vec<u32>>,
    batch: Option<Batch>,
    pending: Vec<Pending>,
}

impl Space {
    pub fn new(
        engine: &mut Engine,
        machine: Machine,
        worlds: &Worlds,
        bounds: Bounds,
    ) -> Result<Self, Halt> {
        let variables = Variables::new(&engine.theory, machine.variables.clone());
        let arena = &mut engine.theory.arena;
        let Checked { value, fault } = machine.reward;
        let reward = draws::mean(arena, value).filter(|_| !arena.contains(fault, Contents::NOISE));
        let reward = reward
            .ok_or_else(|| Halt::not_finite(Diagnostic::new("the reward's draws are too many")))?;
        let mut space = Self {
            worth: variables.compile(engine, &[reward, fault], 0)?,
            batch: Some(Batch::new(variables.layout.words)),
            machine,
            graph: Graph::default(),
            arrivals: 0,
            bounds,
            variables,
            states: States::default(),
            frames: Frames::default(),
            calls: None,
            links: Vec::new(),
            ways: FxHashMap::default(),
            depth: 0,
            now: BTreeMap::new(),
            later: BTreeMap::new(),
            pending: vec![Pending::default(); LANES],
        };
        space.begin_in(worlds);
        Ok(space)
    }

    fn begin_in(&mut self, worlds: &Worlds) {
        let slots: Vec<_> = worlds
            .fluents
            .iter()
            .filter_map(|it| self.variables.exprs.get_index_of(it))
            .collect();
        let mut values = vec![0.0; self.variables.exprs.len()];
        for (world, &chance) in worlds.chances.iter().enumerate() {
            for (&slot, &value) in slots.iter().zip(worlds.values(world)) {
                values[slot] = value;
            }
            let state = self
                .variables
                .layout
                .pack(self.machine.program.entry.0, &values);
            let target = self.meet(&state, Kind::Passes);
            self.graph.start.push(Edge { target, chance });
        }
    }

    /// The values of the machine's variables in a state.
    pub fn values(&self, state: u32) -> Vec<f64> {
        self.variables.layout.unpack(self.states.get(state))
    }

    /// The node at which a state rests, unless it is in the middle of a move.
    pub fn place(&self, state: u32) -> Option<NodeId> {
        let place = self.states.place(state);
        ((place as usize) < self.machine.program.node_count()).then_some(NodeId(place))
    }

    /// The values of `exprs` in each of `states`: one list for each expression.
    pub fn evaluate(
        &self,
        engine: &mut Engine,
        exprs: &[Expr],
        states: &[u32],
    ) -> Result<Vec<Vec<f64>>, Error> {
        let first = self.variables.free_column();
        let code = self.variables.compile(engine, exprs, first)?;
        let (mut batch, mut lists) = (Batch::new(1), vec![Vec::new(); exprs.len()]);
        for states in states.chunks(LANES) {
            batch.load(&self.states, states, &self.variables.layout);
            code.run(&[], &mut batch.memory);
            for (list, column) in lists.iter_mut().zip(first..) {
                list.extend(batch.memory.column(column));
            }
        }
        Ok(lists)
    }
}
