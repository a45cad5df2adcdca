//! Grounding: quantifiers become finite formulas, and every fluent a state variable.

use batc_syntax::Diagnostic;
use rustc_hash::{FxHashMap, FxHashSet};

use super::expansion::Expansion;
use crate::{
    Expr, ExprMap, FluentId, Function, Op, Operands, Pattern, Quantifier, Sort, Theory, TypeId,
    with_stack,
};

const MOST_ATOMS: f64 = 1e7;

/// What grounding has worked out so far.
#[derive(Clone, Debug, Default)]
pub struct Grounding {
    pub(super) done: ExprMap<Expr>,
    /// What reading each fluent at an object of another type gives.
    misreadings: FxHashMap<FluentId, Expr>,
    /// The fluents with arguments that nothing changes; `None` until the limits have been checked.
    rigid: Option<FxHashSet<FluentId>>,
    expansion: Expansion,
    pub(super) rules: Option<std::sync::Arc<super::rules::GroundRules>>,
    pub(super) weighed: Option<FxHashSet<Expr>>,
    /// The networks of the sets of rules that have needed one, by the rules' positions.
    pub(super) wirings: FxHashMap<Vec<usize>, Option<std::sync::Arc<super::wiring::Wiring>>>,
    /// Clauses' values, with these objects for the free variables of their patterns.
    pub(super) narrowed: FxHashMap<(Expr, Vec<(Expr, Expr)>), Expr>,
    pub(super) spells_out_rules: bool,
    pub(super) relations: Option<super::sparse::Relations>,
    pub(super) classes: Option<ExprMap<Expr>>,
    /// The call that is being lowered to stand for others.
    pub(super) exemplar: Option<super::Exemplar>,
}

impl Theory {
    /// `expr` without quantifiers, over state variables. A fluent with arguments that never
    /// changes gives way to its value where that is certain.
    pub fn ground(&mut self, expr: Expr) -> Result<Expr, Diagnostic> {
        self.prepare_grounding()?;
        self.grounding.expansion = Expansion::default();
        self.ground_node(expr)
    }

    /// The objects of a type, as expressions.
    pub fn objects(&mut self, range: TypeId) -> Vec<Expr> {
        self.vocabulary
            .members(range)
            .iter()
            .map(|&it| self.arena.symbol(it))
            .collect()
    }

    /// Every state variable of a fluent.
    pub fn atoms(&mut self, fluent: FluentId) -> Result<Vec<Expr>, Diagnostic> {
        self.prepare_grounding()?;
        let ranges = self.vocabulary.fluent(fluent).arguments.clone();
        let choices: Vec<Vec<Expr>> = ranges.into_iter().map(|it| self.objects(it)).collect();
        Ok(self.atoms_among(fluent, &choices))
    }

    /// The state variables that `pattern` may match, when its parameters have these values.
    pub(super) fn atoms_matching(
        &mut self,
        pattern: &Pattern,
        parameters: &ExprMap<Expr>,
    ) -> Vec<Expr> {
        let ranges = self.vocabulary.fluent(pattern.fluent).arguments.clone();
        let mut choices = Vec::new();
        for (argument, range) in pattern.arguments.iter().zip(ranges) {
            let value = *parameters.get(argument).unwrap_or(argument);
            choices.push(match self.arena.op(value) {
                Op::Symbol(it) if self.vocabulary.members(range).contains(&it) => vec![value],
                Op::Symbol(_) => Vec::new(),
                _ => self.objects(range),
            });
        }
        self.atoms_among(pattern.fluent, &choices)
    }

    /// The state variables of a fluent whose arguments are among these objects.
    pub fn atoms_among(&mut self, fluent: FluentId, choices: &[Vec<Expr>]) -> Vec<Expr> {
        let mut tuples = vec![Operands::new()];
        for objects in choices {
            let extend =
                |tuple: &Operands, &object| tuple.iter().copied().chain([object]).collect();
            tuples = tuples
                .iter()
                .flat_map(|tuple| objects.iter().map(|it| extend(tuple, it)))
                .collect();
        }
        tuples
            .iter()
            .map(|tuple| self.arena.make(Op::Fluent(fluent), tuple))
            .collect()
    }

    pub(super) fn prepare_grounding(&mut self) -> Result<(), Diagnostic> {
        if self.grounding.rigid.is_some() {
            return Ok(());
        }
        let mut total = 0.0;
        for (name, fluent) in &self.vocabulary.fluents {
            let sizes = fluent
                .arguments
                .iter()
                .map(|&it| self.vocabulary.members(it).len() as f64);
            total += sizes.product::<f64>();
            if total > MOST_ATOMS {
                let message = format!(
                    "with `{name}` the theory has {total:e} ground atoms; the limit is 10 million"
                );
                return Err(Diagnostic::at(&fluent.span, message)
                    .hint("use fewer objects, or `solve --lifted`"));
            }
        }
        let has_arguments = |&id: &FluentId| !self.vocabulary.fluent(id).arguments.is_empty();
        let mut rigid: FxHashSet<FluentId> = self.fluent_ids().filter(has_arguments).collect();
        let effects = self
            .actions
            .values()
            .flat_map(|it| &it.effects)
            .map(|it| &it.pattern);
        for pattern in effects.chain(self.rules.iter().map(|it| &it.pattern)) {
            rigid.remove(&pattern.fluent);
        }
        let densities = self
            .initial
            .densities
            .iter()
            .flat_map(|it| it.alternatives.clone());
        for atom in self
            .arena
            .find(&densities.collect::<Vec<_>>(), crate::Contents::STATE)
        {
            if let Op::Fluent(fluent) = self.arena.op(atom) {
                rigid.remove(&fluent);
            }
        }
        self.grounding.rigid = Some(rigid);
        Ok(())
    }

    fn ground_node(&mut self, expr: Expr) -> Result<Expr, Diagnostic> {
        if self.arena.operands(expr).is_empty() {
            return Ok(expr);
        }
        if let Some(&ground) = self.grounding.done.get(&expr) {
            return Ok(ground);
        }
        let ground = with_stack(|| self.ground_afresh(expr))?;
        self.grounding.done.insert(expr, ground);
        Ok(ground)
    }

    fn ground_afresh(&mut self, expr: Expr) -> Result<Expr, Diagnostic> {
        let (op, mut operands) = (self.arena.op(expr), self.arena.copy_operands(expr));
        if let Op::Over(quantifier) = op {
            return self.expand(quantifier, operands[0], operands[1]);
        }
        // A test that grounding decides spares the operands that it skips.
        match (op, self.ground_node(operands[0])?) {
            (Op::Call(Function::If), Expr::TRUE) => return self.ground_node(operands[1]),
            (Op::Call(Function::If), Expr::FALSE) => return self.ground_node(operands[2]),
            (Op::Call(Function::And), decided @ Expr::FALSE)
            | (Op::Call(Function::Or), decided @ Expr::TRUE) => return Ok(decided),
            _ => {}
        }
        for operand in &mut operands {
            *operand = self.ground_node(*operand)?;
        }
        match op {
            Op::Fluent(fluent) => Ok(self.ground_atom(fluent, operands)),
            _ => Ok(self.arena.with_operands(expr, &operands)),
        }
    }

    fn expand(
        &mut self,
        quantifier: Quantifier,
        variable: Expr,
        body: Expr,
    ) -> Result<Expr, Diagnostic> {
        let (join, mut result, decisive) = match quantifier {
            Quantifier::Exists => (Function::Or, Expr::FALSE, Some(Expr::TRUE)),
            Quantifier::Forall => (Function::And, Expr::TRUE, Some(Expr::FALSE)),
            Quantifier::Sum => (Function::Add, Expr::ZERO, None),
        };
        let range = match self.arena.op(variable) {
            Op::Variable(id) => self.vocabulary.variable(id).range,
            _ => None,
        };
        let usual = quantifier == Quantifier::Forall;
        let objects = range.map(|it| self.telling_objects(variable, it, body, usual));
        let objects = objects.unwrap_or_default();
        self.grounding.expansion.enter(objects.len());
        for object in objects {
            if !self.grounding.expansion.bind() {
                let message = format!(
                    "the quantifiers around `{}` expand to more than 3 million terms",
                    self.spell(variable)
                );
                return Err(
                    Diagnostic::new(message).hint("use fewer objects, or nest fewer quantifiers")
                );
            }
            let instance = self
                .arena
                .substitute_in(body, &ExprMap::from_iter([(variable, object)]));
            let instance = self.ground_node(instance)?;
            result = self.arena.call(join, &[result, instance]);
            if Some(result) == decisive {
                break;
            }
        }
        self.grounding.expansion.leave();
        Ok(result)
    }

    /// An argument that depends on the state selects among the atoms that it may name.
    fn ground_atom(&mut self, fluent: FluentId, arguments: Operands) -> Expr {
        let declared = self.vocabulary.fluent(fluent).clone();
        let outside = match declared.sort {
            Sort::Truth => Expr::FALSE,
            _ => self.outside_its_type(fluent),
        };
        for (position, &range) in declared.arguments.iter().enumerate() {
            match self.arena.op(arguments[position]) {
                Op::Symbol(it) if self.vocabulary.members(range).contains(&it) => {}
                Op::Symbol(_) => return outside,
                _ => return self.select_atom(fluent, &arguments, position, outside),
            }
        }
        let atom = self.arena.make(Op::Fluent(fluent), &arguments);
        let value = self.is_rigid(fluent).then(|| self.consult(atom));
        value.flatten().unwrap_or(atom)
    }

    fn select_atom(
        &mut self,
        fluent: FluentId,
        arguments: &Operands,
        position: usize,
        outside: Expr,
    ) -> Expr {
        let objects = self.related_objects(fluent, arguments, position);
        objects.into_iter().rfold(outside, |others, object| {
            let mut chosen = arguments.clone();
            chosen[position] = object;
            let atom = self.ground_atom(fluent, chosen);
            let test = self
                .arena
                .call(Function::Equal, &[arguments[position], object]);
            self.arena.select(test, atom, others)
        })
    }

    fn outside_its_type(&mut self, fluent: FluentId) -> Expr {
        *self.grounding.misreadings.entry(fluent).or_insert_with(|| {
            let span = self.vocabulary.fluent(fluent).span.clone();
            let site = self
                .vocabulary
                .add_site(&span, "this fluent is read at an object of another type");
            self.arena.make(Op::Checked(site), &[Expr::NAN])
        })
    }

    pub(super) fn is_rigid(&self, fluent: FluentId) -> bool {
        let rigid = self.grounding.rigid.as_ref();
        rigid.is_some_and(|it| it.contains(&fluent))
    }

    /// The value of a state variable with arguments, if it is known and never changes.
    pub fn rigid_value(&mut self, atom: Expr) -> Option<Expr> {
        let fluent = match self.arena.op(atom) {
            Op::Fluent(fluent) if self.is_rigid(fluent) => fluent,
            _ => return None,
        };
        let is_truth = self.vocabulary.fluent(fluent).sort == Sort::Truth;
        let value = self
            .written_initial_value(atom)
            .or(is_truth.then_some(Expr::FALSE))?;
        self.arena.constant(value).map(|_| value)
    }
}
