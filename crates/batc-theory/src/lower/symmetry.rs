//! One lowering for many ground actions.
//!
//! Two objects of the same types, which no action's clauses name, differ only in the facts that
//! never change. Where those agree, exchanging the objects in a step gives the step of the call in
//! which they are exchanged.

use std::mem;

use batc_syntax::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::{
    Action, ActionId, Arena, Expr, ExprMap, Op, Operands, Parameter, ShapeId, Sort, Step, Theory,
};

/// What the calls have in common that may share an [`Exemplar`].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kinship {
    action: ActionId,
    arguments: SmallVec<[Likeness; 4]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Likeness {
    /// The argument, or for an object the first that it can be exchanged with.
    class: Expr,
    /// The first position with the same argument.
    first_use: usize,
}

/// The call whose step stands for others.
#[derive(Clone, Debug)]
pub struct Exemplar {
    arguments: Operands,
    /// The atoms that never change and that lowering looked up, with their values if known.
    facts: Vec<(Expr, Option<Expr>)>,
    /// Whether it rests on more than those, and so can stand for no other call.
    pub(super) is_solitary: bool,
}

/// A permutation of the objects, as the pairs that it moves.
#[derive(Debug, Default)]
pub struct Exchange(SmallVec<[(Expr, Expr); 8]>);

impl Exchange {
    /// The permutation that takes `from` to `to`, and moves no other objects than theirs.
    fn between(from: &[Expr], to: &[Expr]) -> Self {
        let moved = from.iter().copied().zip(to.iter().copied());
        let mut pairs: SmallVec<[_; 8]> = moved.filter(|(old, new)| old != new).collect();
        for &displaced in to.iter().filter(|it| !from.contains(it)) {
            let mut vacated = displaced;
            while let Some(position) = to.iter().position(|&it| it == vacated) {
                vacated = from[position];
            }
            pairs.push((displaced, vacated));
        }
        Self(pairs)
    }

    fn of_leaf(&self, leaf: Expr) -> Expr {
        let pair = self.0.iter().find(|it| it.0 == leaf);
        pair.map_or(leaf, |it| it.1)
    }

    /// The image of a constant or a state variable.
    pub fn apply(&self, arena: &mut Arena, expr: Expr) -> Expr {
        if arena.operands(expr).is_empty() {
            return self.of_leaf(expr);
        }
        let mut objects = arena.copy_operands(expr);
        objects.iter_mut().for_each(|it| *it = self.of_leaf(*it));
        arena.with_operands(expr, &objects)
    }
}

impl Theory {
    /// Whether it has so many objects or ground actions that they should share their code.
    pub fn is_populous(&self) -> bool {
        const MOST_ACTIONS: usize = 64;
        *self.is_populous.get_or_init(|| {
            let choices = |parameter: &Parameter| match self.arena.op(parameter.variable) {
                Op::Variable(id) if let Some(range) = self.vocabulary.variable(id).range => {
                    self.vocabulary.members(range).len()
                }
                _ => 1,
            };
            let calls = |it: &Action| {
                it.parameters
                    .iter()
                    .map(choices)
                    .fold(1, usize::saturating_mul)
            };
            let actions = self
                .actions
                .values()
                .filter(|it| !it.is_outcome())
                .map(calls);
            let calls = actions.filter(|&it| it > 1).fold(0, usize::saturating_add);
            let most_objects = if self.rules.is_empty() { 256 } else { 16 };
            calls > MOST_ACTIONS || self.vocabulary.objects.len() > most_objects
        })
    }

    /// `None` where the shape must be lowered by itself.
    pub fn kinship(&mut self, shape: ShapeId) -> Option<Kinship> {
        if self.grounding.classes.is_none() {
            self.grounding.classes = Some(self.classes_of_objects());
        }
        let (call, classes) = (&self.shape(shape).call, self.grounding.classes.as_ref()?);
        let is_leaf = |&it: &Expr| self.arena.operands(it).is_empty();
        if !self.rules.is_empty() || !call.arguments.iter().all(is_leaf) {
            return None;
        }
        let likeness = |argument: &Expr| Likeness {
            class: *classes.get(argument).unwrap_or(argument),
            first_use: (call.arguments.iter())
                .take_while(|it| *it != argument)
                .count(),
        };
        Some(Kinship {
            action: call.action,
            arguments: call.arguments.iter().map(likeness).collect(),
        })
    }

    /// The shape's step, and what that rests on. A number that never changes stays an atom if it
    /// is about the call's own objects, so that a table of distances does not tell calls apart.
    pub fn exemplar(&mut self, shape: ShapeId) -> Result<(Exemplar, Step), Diagnostic> {
        let exemplar = Exemplar {
            arguments: Operands::from_slice(&self.shape(shape).call.arguments),
            facts: Vec::new(),
            is_solitary: false,
        };
        // What has been grounded before would hide its facts.
        let done = mem::take(&mut self.grounding.done);
        self.grounding.exemplar = Some(exemplar.clone());
        let step = self.step(shape);
        self.grounding.done = done;
        Ok((self.grounding.exemplar.take().unwrap_or(exemplar), step?))
    }

    /// What turns the exemplar's step into that of a shape of the same [`Kinship`], if anything.
    pub fn exchange(&mut self, exemplar: &Exemplar, shape: ShapeId) -> Option<Exchange> {
        let exchange = Exchange::between(&exemplar.arguments, &self.shape(shape).call.arguments);
        let agrees = |&(atom, value): &(Expr, Option<Expr>)| {
            let image = exchange.apply(&mut self.arena, atom);
            self.rigid_value(image) == value.map(|it| exchange.of_leaf(it))
        };
        (!exemplar.is_solitary && exemplar.facts.iter().all(agrees)).then_some(exchange)
    }

    /// The value that grounding puts in place of an atom that never changes.
    pub(super) fn consult(&mut self, atom: Expr) -> Option<Expr> {
        let value = self.rigid_value(atom);
        let is_number = self.grounding.exemplar.is_some() && self.sort_of(atom) == Sort::Real;
        if let Some(exemplar) = &mut self.grounding.exemplar {
            let mut objects = self.arena.operands(atom).iter();
            if is_number && objects.all(|it| exemplar.arguments.contains(it)) {
                return None;
            }
            exemplar.facts.push((atom, value));
        }
        value
    }

    /// For each object that no action names, the first such with the same types.
    fn classes_of_objects(&mut self) -> ExprMap<Expr> {
        let named = self.arena.children_first(&self.clauses_of_actions());
        let named: FxHashSet<Expr> = named.into_iter().collect();
        let (mut firsts, mut classes) = (FxHashMap::default(), ExprMap::default());
        for &symbol in &self.vocabulary.objects {
            let object = self.arena.leaf(Op::Symbol(symbol));
            let types = self.vocabulary.types.values();
            let types: Vec<bool> = types.map(|it| it.contains(&symbol)).collect();
            if !named.contains(&object) {
                classes.insert(object, *firsts.entry(types).or_insert(object));
            }
        }
        classes
    }

    /// Every expression in the clauses of its actions.
    pub fn clauses_of_actions(&self) -> Vec<Expr> {
        let mut clauses = Vec::new();
        for action in self.actions.values() {
            clauses.extend([action.likelihood, action.possible, action.cost]);
            for effect in &action.effects {
                clauses.extend([effect.guard, effect.value]);
                clauses.extend(&effect.pattern.arguments);
            }
            for outcome in &action.outcomes {
                clauses.extend([outcome.guard, outcome.probability]);
                clauses.extend(&outcome.call.arguments);
            }
        }
        clauses
    }
}
