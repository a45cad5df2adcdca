//! A program joined to a theory's steps. A run rests at a *place*, a node of the automaton, and
//! one [`Move`] takes it through an action and the tests after it to the next place.

mod fixed;
mod flow;
mod frames;
mod relevance;

use batc_infer::{Error, Situation};
use batc_syntax::{Diagnostic, Span};
use batc_theory::{
    Arena, Call, Expr, ExprMap, ExprSet, Step, Theory, Transition, Update, earns_a_bonus,
    first_fault, guard,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::{Ending, Node, NodeId, Program, Purpose};
use flow::Flows;
pub use frames::Frames;
pub use relevance::relevant;

pub struct Machine {
    pub program: Program,
    /// The state variables that can matter, the registers among them.
    pub variables: ExprSet,
    /// The variable that names a run's innermost frame.
    pub stack: Expr,
    pub reward: Checked,
    /// Cut down to `variables`.
    transitions: FxHashMap<Call, Transition>,
    flows: Flows,
}

/// A value, and the code of the check in it that fails, or 0.
#[derive(Clone, Copy, Debug)]
pub struct Checked {
    pub value: Expr,
    pub fault: Expr,
}

/// All its expressions are over the state before it.
#[derive(Clone, Debug)]
pub struct Move {
    /// The node whose action it does, if it does one.
    pub act: Option<NodeId>,
    /// Where this fails, the run is stuck.
    pub possible: Expr,
    pub updates: Vec<Update>,
    pub cost: Expr,
    pub log_weight: Expr,
    pub fault: Expr,
    /// The number of the next place.
    pub place: Expr,
    /// A fault in the tests after the action, which a horizon may spare.
    pub late_fault: Expr,
}

/// One thing that a run can do at a place.
#[derive(Clone, Debug)]
pub enum Alternative {
    Move(Move),
    End(Ending),
}

impl Checked {
    pub fn of(arena: &mut Arena, expr: Expr) -> Self {
        let guarded = guard(arena, &[expr]);
        Self {
            value: guarded.values[0],
            fault: guarded.fault,
        }
    }
}

impl Move {
    /// A step that goes to place 0.
    pub fn of_step(arena: &mut Arena, step: &Step) -> Self {
        Self {
            act: None,
            possible: Expr::TRUE,
            updates: step.updates.clone(),
            cost: Expr::ZERO,
            log_weight: arena.sum(step.log_weights.iter().copied()),
            fault: step.fault,
            place: Expr::ZERO,
            late_fault: Expr::ZERO,
        }
    }
}

impl Machine {
    /// `asked` is what will be read of the states in which runs end. With a `situation`, runs
    /// must start there.
    pub fn new(
        theory: &mut Theory,
        mut program: Program,
        asked: &[Expr],
        situation: Option<&Situation>,
    ) -> Result<Self, Diagnostic> {
        let reward = theory.arena.sum(theory.rewards.clone());
        let mut reward = theory.ground(reward)?;
        let mut transitions = lower_all(theory, &program)?;
        if let Some(situation) = situation {
            let read = [expressions(&program), vec![reward]].concat();
            let fixed = fixed::fixed_fluents(theory, situation, &read, &transitions);
            program.put_in(&mut theory.arena, &fixed);
            reward = theory.arena.substitute_in(reward, &fixed);
            for transition in transitions.values_mut() {
                fixed::put_in(&mut theory.arena, transition, &fixed);
            }
        }
        let reward = Checked::of(&mut theory.arena, reward);
        let mut read = [asked, &[reward.value, reward.fault], &program.registers].concat();
        read.extend(expressions(&program));
        let mut updates = Vec::new();
        for transition in transitions.values() {
            read.extend(observed(transition));
            let readings = transition.readings.iter().map(|it| it.value);
            read.extend(readings.filter(|_| program.purpose == Purpose::Run));
            updates.extend(&transition.step.updates);
        }
        let mut variables = relevant(&theory.arena, read, &updates);
        for transition in transitions.values_mut() {
            let updates = &mut transition.step.updates;
            updates.retain(|it| variables.contains(&it.target));
        }
        let stack = theory.arena.fresh_auxiliary();
        if program
            .ids()
            .any(|it| matches!(program.node(it), Node::Call { .. }))
        {
            variables.insert(stack);
        }
        Ok(Self {
            flows: Flows::new(&theory.arena, &program),
            program,
            variables,
            stack,
            reward,
            transitions,
        })
    }

    /// When a call that the program makes is possible.
    pub fn precondition(&self, call: &Call) -> Expr {
        self.transitions[call].possible
    }

    /// What a run at `place` can do, in the order written. Calls and returns are left to the caller.
    pub fn alternatives(&mut self, arena: &mut Arena, place: NodeId) -> Vec<Alternative> {
        let (mut alternatives, mut pending) = (Vec::new(), vec![place]);
        let mut seen = FxHashSet::default();
        while let Some(id) = pending.pop() {
            match self.program.node(id) {
                _ if !seen.insert(id) => {}
                Node::Choose(options) => pending.extend(options.iter().rev()),
                &Node::End(ending) => alternatives.push(Alternative::End(ending)),
                _ => alternatives.push(Alternative::Move(self.move_from(arena, id))),
            }
        }
        alternatives
    }

    fn move_from(&mut self, arena: &mut Arena, id: NodeId) -> Move {
        if let Some(action) = self.guarded_action(arena, id) {
            return action;
        }
        match self.program.node(id).clone() {
            Node::Assign { updates, next } if flow::draws(arena, &updates) => {
                let step = flow::checked_assignment(arena, &updates);
                let drawn = Move::of_step(arena, &step);
                self.followed_by(arena, drawn, next)
            }
            _ => {
                let flow = self.flows.through(arena, &self.program, id);
                let step = Step {
                    updates: flow.updates(),
                    fault: flow.fault,
                    ..Step::default()
                };
                Move {
                    place: flow.place,
                    ..Move::of_step(arena, &step)
                }
            }
        }
    }

    /// The action at `id`, or after `test`s that begin there, which count as its precondition.
    fn guarded_action(&mut self, arena: &mut Arena, mut id: NodeId) -> Option<Move> {
        const MOST_GUARDS: usize = 64;
        let mut guards = Vec::new();
        let act = loop {
            match self.program.node(id) {
                Node::Act(act) => break act,
                &Node::Branch {
                    test,
                    yes,
                    no: NodeId::STUCK,
                } if guards.len() < MOST_GUARDS => {
                    guards.push(test);
                    id = yes;
                }
                _ => return None,
            }
        };
        let (transition, next) = (&self.transitions[&act.call], act.next);
        let guards = arena.all(guards);
        let guards = Checked::of(arena, guards);
        let own_fault = arena.select(guards.value, transition.step.fault, Expr::ZERO);
        let action = Move {
            act: Some(id),
            possible: arena.all([guards.value, transition.possible]),
            cost: transition.cost,
            fault: first_fault(arena, [guards.fault, own_fault]),
            ..Move::of_step(arena, &transition.step)
        };
        Some(self.followed_by(arena, action, next))
    }

    /// `first`, and then the tests and assignments from `next` to the next place.
    fn followed_by(&mut self, arena: &mut Arena, mut first: Move, next: NodeId) -> Move {
        let flow = self.flows.onto(arena, &self.program, next);
        let state: ExprMap<Expr> = first
            .updates
            .iter()
            .map(|it| (it.target, it.value))
            .collect();
        let flow = flow.after(arena, &state);
        first
            .updates
            .retain(|it| !flow.registers.contains_key(&it.target));
        first.updates.extend(flow.updates());
        Move {
            place: flow.place,
            late_fault: flow.fault,
            ..first
        }
    }

    /// The error for a fault at a place, which names the action if there is one.
    pub fn explain(&self, theory: &Theory, code: f64, act: Option<NodeId>) -> Error {
        let occasion = match act.map(|it| self.program.node(it)) {
            Some(Node::Act(act)) => format!("at the program's {}", theory.spell_call(&act.call)),
            _ => "in the program".to_owned(),
        };
        theory.explain_fault(code, &occasion).into()
    }
}

fn expressions(program: &Program) -> Vec<Expr> {
    let nodes = program.ids().map(|it| program.node(it));
    nodes.flat_map(Node::expressions).collect()
}

fn lower_all(
    theory: &mut Theory,
    program: &Program,
) -> Result<FxHashMap<Call, Transition>, Diagnostic> {
    let mut transitions = FxHashMap::default();
    for id in program.ids() {
        if let Node::Act(act) = program.node(id)
            && !transitions.contains_key(&act.call)
        {
            let mut transition = lower(theory, &act.call).map_err(|it| it.or_at(&act.span))?;
            refuse_bonus(theory, &mut transition.step, &act.span);
            transitions.insert(act.call.clone(), transition);
        }
    }
    Ok(transitions)
}

/// A weight that is the same in every world tells a program nothing.
fn lower(theory: &mut Theory, call: &Call) -> Result<Transition, Diagnostic> {
    let mut transition = theory.transition(call)?;
    let is_flat = |weight: &Expr| theory.arena.constant(*weight).is_some_and(f64::is_finite);
    if transition.step.log_weights.iter().all(is_flat) {
        transition.step.log_weights.clear();
    }
    Ok(transition)
}

/// A run's weight has no room for a point mass that outweighs a density.
fn refuse_bonus(theory: &mut Theory, step: &mut Step, span: &Span) {
    let earns = earns_a_bonus(&mut theory.arena, &step.log_weights);
    if earns != Expr::FALSE {
        let problem = "a program cannot weigh an exact reading against a density; give the sensor a small variance";
        let code = theory.vocabulary.add_site(span, problem).code();
        let arena = &mut theory.arena;
        let code = arena.real(code);
        let fault = arena.select(earns, code, Expr::ZERO);
        step.fault = first_fault(arena, [step.fault, fault]);
    }
}

/// What is read of an action whichever of its effects matter.
fn observed(transition: &Transition) -> Vec<Expr> {
    let own = [transition.possible, transition.cost, transition.step.fault];
    [&own[..], &transition.step.log_weights].concat()
}
