//! A program as an automaton: nodes that act, test, assign and choose.
//!
//! Local names become *registers*, state variables like any other. A call in tail position is a
//! jump, and other calls are inlined unless they recurse, so most programs need no stack.

mod actions;
mod forms;
mod merge;
mod procedures;
mod reader;
mod registers;

use batc_syntax::{Diagnostic, Form, Span};
use batc_theory::{Arena, Call, Expr, ExprMap, Sort, Theory, Update};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub u32);

impl NodeId {
    pub const FINISHED: Self = Self(0);
    pub const STUCK: Self = Self(1);
    pub const STOPPED: Self = Self(2);
    pub const RETURN: Self = Self(3);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// How a run ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ending {
    Finished,
    /// At a false test or an impossible action.
    Stuck,
    /// At `(stop)`.
    Stopped,
}

#[derive(Clone, Debug)]
pub enum Node {
    Act(Act),
    /// With no updates, a jump.
    Assign {
        updates: Vec<Update>,
        next: NodeId,
    },
    Branch {
        test: Expr,
        yes: NodeId,
        no: NodeId,
    },
    Choose(Vec<NodeId>),
    /// Saves the registers that are live at `then`, and goes to `entry`.
    Call {
        entry: NodeId,
        then: NodeId,
    },
    Return,
    End(Ending),
}

#[derive(Clone, Debug)]
pub struct Act {
    pub call: Call,
    /// Those of the arguments, which a register does not remember.
    pub sorts: Vec<Sort>,
    pub span: Span,
    pub next: NodeId,
}

/// The command that a program is read for, which decides what it may say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Query,
    Solve,
    Run,
}

/// A checked program. Its expressions are ground, and still hold their checks.
#[derive(Clone, Debug)]
pub struct Program {
    nodes: Vec<Node>,
    pub purpose: Purpose,
    pub entry: NodeId,
    pub registers: Vec<Expr>,
    /// For each node, the registers that it or a later one reads.
    live: Vec<Vec<Expr>>,
}

impl Program {
    /// Reads `forms`, which run one after another.
    pub fn read(theory: &mut Theory, forms: &[Form], purpose: Purpose) -> Result<Self, Diagnostic> {
        let draft = reader::read(theory, forms, purpose)?;
        Ok(registers::allocate(&mut theory.arena, draft, purpose))
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }

    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn ids(&self) -> impl Iterator<Item = NodeId> + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn live_at(&self, id: NodeId) -> &[Expr] {
        &self.live[id.index()]
    }

    /// Adds a node at which the same registers are live as at `like`.
    pub fn add(&mut self, node: Node, like: NodeId) -> NodeId {
        self.nodes.push(node);
        self.live.push(self.live[like.index()].clone());
        NodeId(self.nodes.len() as u32 - 1)
    }

    /// Puts constants in place of some fluents in its tests and assignments.
    pub fn put_in(&mut self, arena: &mut Arena, values: &ExprMap<Expr>) {
        for node in &mut self.nodes {
            match node {
                Node::Branch { test, .. } => *test = arena.substitute_in(*test, values),
                Node::Assign { updates, .. } => {
                    for update in updates {
                        update.value = arena.substitute_in(update.value, values);
                    }
                }
                _ => {}
            }
        }
    }

    pub fn replace(&mut self, id: NodeId, node: Node) {
        self.nodes[id.index()] = node;
    }
}

impl Node {
    pub fn successors(&self) -> Vec<NodeId> {
        match self {
            Self::Act(Act { next, .. }) | Self::Assign { next, .. } => vec![*next],
            Self::Branch { yes, no, .. } => vec![*yes, *no],
            Self::Choose(options) => options.clone(),
            Self::Call { entry, then } => vec![*entry, *then],
            Self::Return | Self::End(_) => Vec::new(),
        }
    }

    fn successors_mut(&mut self) -> Vec<&mut NodeId> {
        match self {
            Self::Act(Act { next, .. }) | Self::Assign { next, .. } => vec![next],
            Self::Branch { yes, no, .. } => vec![yes, no],
            Self::Choose(options) => options.iter_mut().collect(),
            Self::Call { entry, then } => vec![entry, then],
            Self::Return | Self::End(_) => Vec::new(),
        }
    }

    /// What the node itself evaluates.
    pub fn expressions(&self) -> Vec<Expr> {
        match self {
            Self::Act(act) => act.call.arguments.clone(),
            Self::Assign { updates, .. } => updates.iter().map(|it| it.value).collect(),
            Self::Branch { test, .. } => vec![*test],
            _ => Vec::new(),
        }
    }

    fn jump(next: NodeId) -> Self {
        Self::Assign {
            updates: Vec::new(),
            next,
        }
    }
}

impl Act {
    /// The call with these run-time values for its observed arguments.
    pub fn with_values(&self, theory: &mut Theory, values: &[f64]) -> Call {
        let unobserved = theory.unobserved(&self.call);
        let mut call = self.call.clone();
        for (position, argument) in call.arguments.iter_mut().enumerate() {
            if !unobserved.contains(&position) {
                *argument = theory.constant(values[position], self.sorts[position]);
            }
        }
        call
    }
}

/// A call as a program gives it: without the readings and hidden arguments at its end.
pub fn spell_order(theory: &Theory, call: &Call) -> String {
    let unobserved = theory.unobserved(call);
    let mut positions = 0..call.arguments.len();
    let shown = positions
        .rfind(|it| !unobserved.contains(it))
        .map_or(0, |last| last + 1);
    let word = |position| match unobserved.contains(&position) {
        true => "_".to_owned(),
        false => theory.spell(call.arguments[position]),
    };
    let name = batc_syntax::spell_name(theory.action_name(call.action)).into_owned();
    let words: Vec<String> = [name].into_iter().chain((0..shown).map(word)).collect();
    format!("({})", words.join(" "))
}
