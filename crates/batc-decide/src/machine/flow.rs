//! Tests and assignments between places, folded into expressions that need no jumps.

use std::collections::BTreeMap;

use batc_theory::{Arena, Contents, Expr, ExprMap, Step, Update, first_fault, guard};
use rustc_hash::FxHashMap;

use super::Checked;
use crate::program::{Node, NodeId, Program};

/// The most nodes in one flow. Every run evaluates all of them, whichever way it goes.
const LARGEST_FLOW: usize = 256;

/// Where a run goes from some node, and with what in its registers.
#[derive(Clone, Debug)]
pub struct Flow {
    pub place: Expr,
    pub registers: BTreeMap<Expr, Expr>,
    pub fault: Expr,
}

pub struct Flows {
    /// Whether a flow stops on reaching each node.
    is_place: Vec<bool>,
    known: FxHashMap<NodeId, Flow>,
}

impl Flow {
    pub fn updates(&self) -> Vec<Update> {
        let changed = self
            .registers
            .iter()
            .filter(|(target, value)| target != value);
        changed
            .map(|(&target, &value)| Update { target, value })
            .collect()
    }

    /// The same flow, over the state before these values were stored.
    pub fn after(&self, arena: &mut Arena, state: &ExprMap<Expr>) -> Self {
        let values = self.registers.values().copied();
        let roots: Vec<Expr> = [self.place, self.fault].into_iter().chain(values).collect();
        let roots = arena.substitute(&roots, state);
        Self {
            place: roots[0],
            fault: roots[1],
            registers: self
                .registers
                .keys()
                .copied()
                .zip(roots[2..].iter().copied())
                .collect(),
        }
    }

    fn either(arena: &mut Arena, test: Checked, yes: &Self, no: &Self) -> Self {
        let mut registers = BTreeMap::new();
        for &register in yes.registers.keys().chain(no.registers.keys()) {
            let value = |flow: &Self| *flow.registers.get(&register).unwrap_or(&register);
            registers.insert(register, arena.select(test.value, value(yes), value(no)));
        }
        let later = arena.select(test.value, yes.fault, no.fault);
        Self {
            place: arena.select(test.value, yes.place, no.place),
            registers,
            fault: first_fault(arena, [test.fault, later]),
        }
    }
}

impl Flows {
    /// Besides the nodes that cannot be folded, one in each loop is a place, and so are enough
    /// others to keep flows small.
    pub fn new(arena: &Arena, program: &Program) -> Self {
        enum Task {
            Enter(NodeId),
            Leave(NodeId),
        }
        let is_plain = |id| match program.node(id) {
            Node::Branch { .. } => true,
            Node::Assign { updates, .. } => !draws(arena, updates),
            _ => false,
        };
        let mut is_place: Vec<bool> = program.ids().map(|it| !is_plain(it)).collect();
        let mut is_entered = is_place.clone();
        let mut sizes: Vec<Option<usize>> = is_place.iter().map(|&it| it.then_some(0)).collect();
        let mut tasks: Vec<Task> = program.ids().map(Task::Enter).collect();
        tasks.reverse();
        while let Some(task) = tasks.pop() {
            match task {
                Task::Enter(id) if is_entered[id.index()] => {
                    is_place[id.index()] |= sizes[id.index()].is_none();
                }
                Task::Enter(id) => {
                    is_entered[id.index()] = true;
                    tasks.push(Task::Leave(id));
                    tasks.extend(program.node(id).successors().into_iter().map(Task::Enter));
                }
                Task::Leave(id) => {
                    let mut later = program.node(id).successors();
                    later.retain(|it| !is_place[it.index()]);
                    let size: usize = later.iter().filter_map(|it| sizes[it.index()]).sum();
                    let is_full = size >= LARGEST_FLOW;
                    later.iter().for_each(|it| is_place[it.index()] = is_full);
                    sizes[id.index()] = Some(if is_full { 1 } else { size + 1 });
                }
            }
        }
        Self {
            is_place,
            known: FxHashMap::default(),
        }
    }

    /// For a run that arrives at `id`.
    pub fn onto(&mut self, arena: &mut Arena, program: &Program, id: NodeId) -> Flow {
        match self.is_place[id.index()] {
            true => rest(arena, program, id),
            false => self.through(arena, program, id),
        }
    }

    /// For a run that leaves `id`.
    pub fn through(&mut self, arena: &mut Arena, program: &Program, id: NodeId) -> Flow {
        if let Some(known) = self.known.get(&id) {
            return known.clone();
        }
        let flow = match program.node(id) {
            &Node::Branch { test, yes, no } => {
                let (yes, no) = (
                    self.onto(arena, program, yes),
                    self.onto(arena, program, no),
                );
                let test = Checked::of(arena, test);
                Flow::either(arena, test, &yes, &no)
            }
            Node::Assign { updates, next } => {
                let step = checked_assignment(arena, updates);
                let state: ExprMap<Expr> = step
                    .updates
                    .iter()
                    .map(|it| (it.target, it.value))
                    .collect();
                let mut flow = self.onto(arena, program, *next).after(arena, &state);
                for Update { target, value } in step.updates {
                    flow.registers.entry(target).or_insert(value);
                }
                flow.fault = first_fault(arena, [step.fault, flow.fault]);
                flow
            }
            _ => rest(arena, program, id),
        };
        self.known.insert(id, flow.clone());
        flow
    }
}

/// Dead registers are cleared, so that runs which differ only in them are in one state.
fn rest(arena: &mut Arena, program: &Program, id: NodeId) -> Flow {
    let dead = program
        .registers
        .iter()
        .filter(|it| !program.live_at(id).contains(it));
    Flow {
        place: arena.real(f64::from(id.0)),
        registers: dead.map(|&it| (it, Expr::ZERO)).collect(),
        fault: Expr::ZERO,
    }
}

pub fn draws(arena: &Arena, updates: &[Update]) -> bool {
    updates
        .iter()
        .any(|it| arena.contains(it.value, Contents::NOISE))
}

pub fn checked_assignment(arena: &mut Arena, updates: &[Update]) -> Step {
    let values: Vec<Expr> = updates.iter().map(|it| it.value).collect();
    let guarded = guard(arena, &values);
    let pairs = updates.iter().zip(guarded.values);
    Step {
        updates: pairs
            .map(|(&update, value)| Update { value, ..update })
            .collect(),
        fault: guarded.fault,
        ..Step::default()
    }
}
