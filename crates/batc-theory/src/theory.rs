//! A checked theory. Its expressions are as the user wrote them, with definitions inlined:
//! they may hold variables, quantifiers, densities and [checks](crate::Op::Checked).

use batc_syntax::{Form, Span};
use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::check::Sorts;
use crate::lower::Grounding;
use crate::{ActionId, Arena, Call, Expr, ExprMap, FluentId, SiteId, Vocabulary};

/// What actions do, what sensors read, and what is believed at first.
#[derive(Clone, Debug, Default)]
pub struct Theory {
    pub arena: Arena,
    pub vocabulary: Vocabulary,
    pub actions: IndexMap<String, Action>,
    pub initial: Initial,
    pub facts: Vec<Expr>,
    pub rules: Vec<Rule>,
    /// The terms of the reward, one for each `define-reward`.
    pub rewards: Vec<Expr>,
    pub definitions: IndexMap<String, Definition>,
    /// Unchecked: a program means something only to the command that runs it.
    pub procedures: IndexMap<String, Definition>,
    /// From `set-samples`.
    pub samples: Option<u64>,
    /// Every form of the text, in order.
    pub forms: Vec<Form>,
    pub settings: Settings,
    pub(crate) shapes: IndexSet<crate::Shape, FxBuildHasher>,
    pub(crate) is_populous: std::sync::OnceLock<bool>,
    pub(crate) recipes: crate::plan::Recipes,
    pub(crate) sorts: Sorts,
    pub(crate) grounding: Grounding,
    /// The names that queries and plans have used.
    pub(crate) asked_about: IndexSet<String>,
}

/// Changes to a theory's `define`d numbers.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    pub values: IndexMap<String, f64>,
    /// These become [`Op::Parameter`](crate::Op::Parameter)s, numbered in this order.
    pub varied: Vec<String>,
}

/// A `define` or a `define-proc`.
#[derive(Clone, Debug)]
pub struct Definition {
    pub span: Span,
    pub parameters: Vec<String>,
    pub body: Vec<Form>,
}

/// Everything that the theory says about one action, over its own parameters.
#[derive(Clone, Debug)]
pub struct Action {
    /// Where it is first named; `(null)` has no such place.
    pub span: Option<Span>,
    pub parameters: Vec<Parameter>,
    /// Whether `define-actions` lists it.
    pub is_declared: bool,
    pub likelihood: Expr,
    /// Blamed for a negative likelihood.
    pub likelihood_site: Option<SiteId>,
    pub possible: Expr,
    pub cost: Expr,
    /// The first that matches a fluent applies.
    pub effects: Vec<Effect>,
    /// Empty unless nature has a choice.
    pub outcomes: Vec<Outcome>,
    /// Blamed for probabilities that do not sum to 1.
    pub choice_site: Option<SiteId>,
    /// The actions that have this one as an outcome.
    pub outcome_of: Vec<ActionId>,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    /// An [`Op::Variable`](crate::Op::Variable).
    pub variable: Expr,
    /// Whether `define-alts` says that it is never observed.
    pub is_hidden: bool,
}

/// A fluent applied to objects and variables.
#[derive(Clone, Debug)]
pub struct Pattern {
    pub fluent: FluentId,
    pub arguments: Vec<Expr>,
    /// The variables that range over all of their type. Any other is an action's parameter.
    pub free: Vec<Expr>,
}

/// One clause of a successor state axiom.
#[derive(Clone, Debug)]
pub struct Effect {
    pub pattern: Pattern,
    /// What the clause asks of the action's arguments.
    pub guard: Expr,
    pub value: Expr,
}

/// One of nature's choices.
#[derive(Clone, Debug)]
pub struct Outcome {
    pub call: Call,
    /// When the `define-choice` that lists it applies.
    pub guard: Expr,
    pub probability: Expr,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub span: Span,
    pub condition: Expr,
    pub pattern: Pattern,
    pub value: Expr,
}

/// The initial belief.
#[derive(Clone, Debug, Default)]
pub struct Initial {
    /// Values of single state variables. They come before `general` ones.
    pub particular: ExprMap<Expr>,
    /// The keys of `particular`, in the order written.
    pub order: Vec<Expr>,
    /// Clauses with variables; the first that matches applies.
    pub general: FxHashMap<FluentId, Vec<Effect>>,
    /// These multiply.
    pub densities: Vec<PriorDensity>,
}

/// One `define-ini-p-expr`.
#[derive(Clone, Debug)]
pub struct PriorDensity {
    /// More than one under `one-of`.
    pub alternatives: Vec<Expr>,
    pub site: SiteId,
}

impl Theory {
    pub fn action(&self, id: ActionId) -> &Action {
        &self.actions[id.index()]
    }

    pub fn action_name(&self, id: ActionId) -> &str {
        self.actions
            .get_index(id.index())
            .map_or("", |(name, _)| name)
    }

    pub fn action_ids(&self) -> impl Iterator<Item = ActionId> + use<> {
        (0..self.actions.len()).map(ActionId::new)
    }

    pub fn fluent_ids(&self) -> impl Iterator<Item = FluentId> + use<> {
        (0..self.vocabulary.fluents.len()).map(FluentId::new)
    }

    /// A constant, a variable or a fluent over such, as a plan would spell it.
    pub fn spell(&self, expr: Expr) -> String {
        self.vocabulary.spell(&self.arena, expr)
    }

    /// The constant of this sort that a run-time number stands for.
    pub fn constant(&mut self, value: f64, sort: crate::Sort) -> Expr {
        match sort {
            crate::Sort::Truth => Expr::truth(value != 0.0),
            crate::Sort::Symbol if (0.0..self.vocabulary.symbols.len() as f64).contains(&value) => {
                self.arena.symbol(crate::SymbolId::new(value as usize))
            }
            _ => self.arena.real(value),
        }
    }

    pub fn sort_of(&self, expr: Expr) -> crate::Sort {
        self.vocabulary.sort_of(&self.arena, expr)
    }
}

impl Action {
    pub(crate) fn new(span: Option<Span>, parameters: Vec<Parameter>) -> Self {
        Self {
            span,
            parameters,
            is_declared: false,
            likelihood: Expr::ONE,
            likelihood_site: None,
            possible: Expr::TRUE,
            cost: Expr::ZERO,
            effects: Vec::new(),
            outcomes: Vec::new(),
            choice_site: None,
            outcome_of: Vec::new(),
        }
    }

    /// Whether only nature does it.
    pub fn is_outcome(&self) -> bool {
        !self.outcome_of.is_empty() && !self.is_declared
    }

    /// Maps its parameters to `arguments`.
    pub fn bind(&self, arguments: &[Expr]) -> ExprMap<Expr> {
        let variables = self.parameters.iter().map(|parameter| parameter.variable);
        variables.zip(arguments.iter().copied()).collect()
    }
}
