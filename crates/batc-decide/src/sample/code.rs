//! A kernel for each place, which moves every run that is there.

use batc_infer::{Engine, Error, Questions};
use batc_jit::Code;
use batc_theory::{Arena, Builder, Cell, Expr, Function, Op, Term, first_fault};
use rustc_hash::FxHashMap;

use super::column;
use crate::machine::{Alternative, Machine, Move};
use crate::program::{Ending, Node, NodeId};

/// What is done with the runs at one place.
pub enum Station {
    /// Its argument is the number of actions after which a run is cut off.
    Move {
        code: Code,
        act: Option<NodeId>,
    },
    Stack,
    End(Code),
}

pub struct Stations {
    pub machine: Machine,
    pub by_place: FxHashMap<u32, Station>,
    /// Roughly the nanoseconds that the dearest move takes for one run. It is counted, never timed.
    pub cost: f64,
    pub weighs: bool,
    discount: f64,
}

impl Stations {
    pub fn new(
        engine: &mut Engine,
        machine: Machine,
        questions: &Questions,
        discount: f64,
    ) -> Result<Self, Error> {
        let mut pending = vec![NodeId::FINISHED, machine.program.entry];
        let mut stations = Self {
            machine,
            by_place: FxHashMap::default(),
            cost: 0.0,
            weighs: false,
            discount,
        };
        while let Some(place) = pending.pop() {
            if !stations.by_place.contains_key(&place.0) {
                let station = stations.station(engine, place, questions, &mut pending)?;
                stations.by_place.insert(place.0, station);
            }
        }
        Ok(stations)
    }

    /// Adds the places that it can lead to.
    fn station(
        &mut self,
        engine: &mut Engine,
        place: NodeId,
        questions: &Questions,
        later: &mut Vec<NodeId>,
    ) -> Result<Station, Error> {
        let arena = &mut engine.theory.arena;
        if let node @ (Node::Call { .. } | Node::Return) = self.machine.program.node(place) {
            later.extend(node.successors());
            return Ok(Station::Stack);
        }
        match self.machine.alternatives(arena, place).pop() {
            Some(Alternative::Move(mut step)) => {
                later.extend(destinations(arena, &step));
                super::chain::share_tests(arena, &mut step);
                self.weighs |= step.log_weight != Expr::ZERO;
                let limit = arena.leaf(Op::Argument(0));
                let stores = moving(arena, &self.machine, &step, self.discount, limit);
                let values: Vec<Expr> = stores.iter().map(|it| it.1).collect();
                self.cost = self
                    .cost
                    .max(1.0 + 0.08 * arena.children_first(&values).len() as f64);
                Ok(Station::Move {
                    code: column::compile(engine, &self.machine, &stores)?,
                    act: step.act,
                })
            }
            end => {
                let stores = ending(
                    arena,
                    &self.machine,
                    questions,
                    matches!(end, Some(Alternative::End(Ending::Stuck))),
                );
                column::compile(engine, &self.machine, &stores).map(Station::End)
            }
        }
    }
}

/// The stores of a move, in which a run is cut off after `limit` actions.
pub fn moving(
    arena: &mut Arena,
    machine: &Machine,
    step: &Move,
    discount: f64,
    limit: Expr,
) -> Vec<(u32, Expr)> {
    let [earned, factor, actions, log_weight] = run_columns(arena);
    let builder = Builder::new(arena);
    let term = |expr| builder.term(expr);
    let number = |place: NodeId| f64::from(place.0);
    let (possible, reward) = (term(step.possible), machine.reward);
    let mut stores: Vec<(u32, Term, Expr)> = Vec::new();
    for update in &step.updates {
        let slot = machine.variables.get_index_of(&update.target);
        stores
            .extend(slot.map(|it| (column::STATE + it as u32, term(update.value), update.target)));
    }
    let (mut is_over, mut reward_fault) = (term(Expr::FALSE), Expr::ZERO);
    if step.act.is_some() {
        let gain = term(factor) * (term(reward.value) - term(step.cost));
        stores.push((column::EARNED, term(earned) + gain, earned));
        stores.push((column::FACTOR, term(factor) * discount, factor));
        stores.push((column::ACTIONS, term(actions) + 1.0, actions));
        (is_over, reward_fault) = ((term(actions) + 1.0).at_least(term(limit)), reward.fault);
    }
    stores.push((
        column::LOG_WEIGHT,
        term(log_weight) + term(step.log_weight),
        log_weight,
    ));
    let is_dead = possible & term(step.log_weight).equals(f64::NEG_INFINITY);
    let onward = (is_over | is_dead).select(number(NodeId::FINISHED), term(step.place));
    let place = possible.select(onward, number(NodeId::STUCK)).expr;
    let late_fault = (possible & !is_over)
        .select(term(step.late_fault), 0.0)
        .expr;
    let changed = stores.into_iter().filter(|(_, new, old)| new.expr != *old);
    let mut stores: Vec<_> = changed
        .map(|(column, new, old)| (column, possible.select(new, term(old)).expr))
        .collect();
    let is_dead = is_dead.expr;
    let fault = first_fault(arena, [reward_fault, step.fault, late_fault]);
    stores.extend([
        (column::PLACE, place),
        (column::FAULT, arena.select(is_dead, Expr::ZERO, fault)),
    ]);
    // What reads the old state goes first, so that each new value can be stored as soon as it is
    // made, and then the place, whose tests take the new values as they come.
    stores.sort_by_key(|&(column, _)| (column >= column::STATE, column == column::PLACE));
    stores
}

/// The stores of a run's end: the answers, whether it is stuck, and its reward.
pub fn ending(
    arena: &mut Arena,
    machine: &Machine,
    questions: &Questions,
    is_stuck: bool,
) -> Vec<(u32, Expr)> {
    let ([earned, factor, _, log_weight], reward) = (run_columns(arena), machine.reward);
    let fault = first_fault(arena, [reward.fault, questions.fault]);
    let builder = Builder::new(arena);
    let total = builder.term(earned) + builder.term(factor) * builder.term(reward.value);
    let fault = builder
        .term(log_weight)
        .equals(f64::NEG_INFINITY)
        .select(0.0, builder.term(fault));
    let answers = questions
        .exprs
        .iter()
        .copied()
        .chain([Expr::truth(is_stuck), total.expr]);
    (column::free(machine)..)
        .zip(answers)
        .chain([(column::FAULT, fault.expr)])
        .collect()
}

fn run_columns(arena: &mut Arena) -> [Expr; 4] {
    let columns = [
        column::EARNED,
        column::FACTOR,
        column::ACTIONS,
        column::LOG_WEIGHT,
    ];
    columns.map(|it| arena.leaf(Op::Cell(Cell::Column(it))))
}

fn destinations(arena: &Arena, step: &Move) -> Vec<NodeId> {
    let mut places = Vec::from_iter((step.possible != Expr::TRUE).then_some(NodeId::STUCK));
    let (mut pending, mut seen) = (vec![step.place], rustc_hash::FxHashSet::default());
    while let Some(expr) = pending.pop() {
        match arena.view(expr) {
            _ if !seen.insert(expr) => {}
            (Op::Call(Function::If), &[_, yes, no]) => pending.extend([yes, no]),
            _ => places.extend(arena.constant(expr).map(|it| NodeId(it as u32))),
        }
    }
    places
}
