//! Regression through one deterministic action, before or after grounding.

use crate::{Call, Contents, Effect, Expr, ExprMap, Function, Op, Theory};

impl Theory {
    /// What must be evaluated before `call` to get the value of each of `roots` after it. This
    /// follows the action's direct effects alone: no outcomes, and no rules.
    pub fn regress_through(&mut self, roots: &[Expr], call: &Call) -> Vec<Expr> {
        self.regress_through_together(roots, &[call])
    }

    /// As [`Self::regress_through`], for calls that happen at once, such as an action and its
    /// outcome. A later call's clauses override an earlier one's.
    pub fn regress_through_together(&mut self, roots: &[Expr], calls: &[&Call]) -> Vec<Expr> {
        let mut images = ExprMap::<Expr>::default();
        for expr in self.arena.children_first(roots) {
            let operands: crate::Operands = self
                .arena
                .operands(expr)
                .iter()
                .map(|it| images[it])
                .collect();
            let rebuilt = self.arena.with_operands(expr, &operands);
            let is_fluent = matches!(self.arena.op(expr), Op::Fluent(_));
            images.insert(
                expr,
                if is_fluent {
                    let overlay = |below, call: &&Call| self.successor(rebuilt, call, below);
                    calls.iter().fold(rebuilt, overlay)
                } else {
                    rebuilt
                },
            );
        }
        roots.iter().map(|root| images[root]).collect()
    }

    /// One of an action's expressions, such as its precondition, over the arguments of `call`.
    pub fn instantiate(&mut self, expr: Expr, call: &Call) -> Expr {
        let parameters = self.action(call.action).bind(&call.arguments);
        self.substitute_without_capture(expr, parameters)
    }

    /// The value of `atom` after `call`, or `otherwise` where no clause matches.
    pub(super) fn successor(&mut self, atom: Expr, call: &Call, otherwise: Expr) -> Expr {
        let action = self.action(call.action);
        let is_about_atom = |it: &&Effect| Op::Fluent(it.pattern.fluent) == self.arena.op(atom);
        let effects: Vec<Effect> = action
            .effects
            .iter()
            .filter(is_about_atom)
            .cloned()
            .collect();
        let parameters = action.bind(&call.arguments);
        self.first_matching(atom, &effects, &parameters, Some(otherwise))
            .unwrap_or(otherwise)
    }

    /// The value that the first matching clause gives to `atom`. Without `otherwise`, the last
    /// clause that may match is taken to.
    pub(super) fn first_matching(
        &mut self,
        atom: Expr,
        clauses: &[Effect],
        parameters: &ExprMap<Expr>,
        otherwise: Option<Expr>,
    ) -> Option<Expr> {
        let mut result = otherwise;
        for clause in clauses.iter().rev() {
            let mut bindings = parameters.clone();
            let fits = self.match_pattern(&clause.pattern, atom, &mut bindings);
            let guard = self.arena.substitute_in(clause.guard, &bindings);
            let applies = self.arena.all([guard, fits]);
            if applies != Expr::FALSE {
                let value = self.narrowed(clause, &bindings);
                let value = self.substitute_without_capture(value, bindings);
                result = Some(self.arena.select(applies, value, result.unwrap_or(value)));
            }
        }
        result
    }

    /// The clause's value at one atom, which every call shares. A `case` over many objects is
    /// then gone through once for each, and not once for each pair.
    fn narrowed(&mut self, clause: &Effect, bindings: &ExprMap<Expr>) -> Expr {
        let object_of = |variable: &Expr| {
            let object = *bindings.get(variable)?;
            self.arena.constant(object).map(|_| (*variable, object))
        };
        let objects: Option<Vec<_>> = clause.pattern.free.iter().map(object_of).collect();
        let Some(objects) = objects.filter(|it| !it.is_empty()) else {
            return clause.value;
        };
        let known = self.grounding.narrowed.entry((clause.value, objects));
        *known.or_insert_with_key(|(value, objects)| {
            self.arena
                .substitute_in(*value, &objects.iter().copied().collect())
        })
    }

    /// Binds the pattern's free variables, and gives the condition under which `atom` fits it.
    pub(super) fn match_pattern(
        &mut self,
        pattern: &crate::Pattern,
        atom: Expr,
        bindings: &mut ExprMap<Expr>,
    ) -> Expr {
        let mut tests = Vec::new();
        for (written, actual) in pattern.arguments.iter().zip(self.arena.copy_operands(atom)) {
            if pattern.free.contains(written) && !bindings.contains_key(written) {
                bindings.insert(*written, actual);
            } else {
                let required = *bindings.get(written).unwrap_or(written);
                tests.push(self.arena.call(Function::Equal, &[actual, required]));
            }
        }
        self.arena.all(tests)
    }

    /// Substitutes, renaming the quantified variables of `expr` if a value could mention them.
    fn substitute_without_capture(&mut self, expr: Expr, mut bindings: ExprMap<Expr>) -> Expr {
        let is_open = |(key, &value): (&Expr, &Expr)| {
            *key != value && self.arena.contains(value, Contents::VARIABLE)
        };
        if bindings.iter().any(is_open) {
            for node in self.arena.children_first(&[expr]) {
                if let (Op::Over(_), &[bound, _]) = self.arena.view(node)
                    && let Op::Variable(id) = self.arena.op(bound)
                {
                    let old = self.vocabulary.variable(id).clone();
                    let fresh = self.vocabulary.add_variable(&old.name, old.range);
                    bindings.insert(bound, self.arena.leaf(Op::Variable(fresh)));
                }
            }
        }
        self.arena.substitute_in(expr, &bindings)
    }
}
