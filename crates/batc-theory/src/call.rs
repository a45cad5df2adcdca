//! An action applied to arguments, and how a plan's form becomes one.

use batc_syntax::{Diagnostic, Form, FormKind, Span, spell_name};

use crate::{ActionId, Expr, Op, Scope, Sort, Theory, TypeId};

/// An action and all of its arguments. One that was not observed is the action's own parameter.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub action: ActionId,
    pub arguments: Vec<Expr>,
}

impl Theory {
    /// The action with this name, in any letter case if only one matches.
    pub fn action_named(&self, name: &str) -> Result<ActionId, Diagnostic> {
        if let Some(index) = self.actions.get_index_of(name) {
            return Ok(ActionId::new(index));
        }
        let folded = name.to_lowercase();
        let mut matching = self
            .action_ids()
            .filter(|&id| self.action_name(id).to_lowercase() == folded);
        match (matching.next(), matching.next()) {
            (Some(only), None) => Ok(only),
            _ => Err(Diagnostic::new(format!("unknown action `{name}`"))
                .suggest(name, self.actions.keys())),
        }
    }

    /// The action over its own parameters: every argument unobserved.
    pub fn open_call(&self, action: ActionId) -> Call {
        let parameters = self.action(action).parameters.iter();
        Call {
            action,
            arguments: parameters.map(|it| it.variable).collect(),
        }
    }

    /// The positions of the arguments that were not observed.
    pub fn unobserved(&self, call: &Call) -> Vec<usize> {
        let parameters = &self.action(call.action).parameters;
        (0..parameters.len())
            .filter(|&i| call.arguments[i] == parameters[i].variable)
            .collect()
    }

    /// Checks an action as a plan or a program writes it.
    pub fn read_call(&mut self, form: &Form, scope: &Scope) -> Result<Call, Diagnostic> {
        let not_an_action = || Diagnostic::at(&form.span, "expected an action, as in (fwd 1)");
        let (head, given) = form
            .list()
            .and_then(<[Form]>::split_first)
            .ok_or_else(not_an_action)?;
        let name = head.name().ok_or_else(not_an_action)?;
        let action = self
            .action_named(name)
            .map_err(|error| error.or_at(&head.span))?;
        self.check_nameable(action)
            .and(self.check_count(action, given.len()))
            .map_err(|it| it.or_at(&form.span))?;
        let mut call = self.open_call(action);
        for (position, argument) in given.iter().enumerate() {
            let parameter = self.action(action).parameters[position];
            if !parameter.is_hidden && argument.name() != Some("_") {
                call.arguments[position] =
                    self.read_argument(argument, parameter.variable, scope)?;
            }
        }
        Ok(call)
    }

    fn check_nameable(&self, id: ActionId) -> Result<(), Diagnostic> {
        let action = self.action(id);
        if action.is_outcome() && action.outcome_of.len() > 1 {
            let owners: Vec<&str> = action
                .outcome_of
                .iter()
                .map(|&it| self.action_name(it))
                .collect();
            let name = self.action_name(id);
            let message =
                format!("`{name}` is an outcome of several actions, so it cannot be named");
            return Err(
                Diagnostic::new(message).hint(format!("name one of: {}", owners.join(", ")))
            );
        }
        Ok(())
    }

    fn check_count(&self, action: ActionId, given: usize) -> Result<(), Diagnostic> {
        let parameters = &self.action(action).parameters;
        let fewest = parameters
            .iter()
            .rposition(|it| !it.is_hidden)
            .map_or(0, |last| last + 1);
        if (fewest..=parameters.len()).contains(&given) {
            return Ok(());
        }
        let problem = if given < fewest {
            "too few"
        } else {
            "too many"
        };
        let names = parameters
            .iter()
            .map(|it| format!(" {}", self.spell(it.variable)));
        let name = spell_name(self.action_name(action));
        Err(
            Diagnostic::new(format!("`{name}` has {problem} arguments")).hint(format!(
                "write ({name}{}), with _ for one that was not observed",
                names.collect::<String>()
            )),
        )
    }

    /// Checks one argument, for the action's `parameter`.
    pub fn read_argument(
        &mut self,
        form: &Form,
        parameter: Expr,
        scope: &Scope,
    ) -> Result<Expr, Diagnostic> {
        let Op::Variable(id) = self.arena.op(parameter) else {
            return self.expression(form, scope, None);
        };
        let crate::Variable { sort, range, .. } = *self.vocabulary.variable(id);
        let value = match (self.plan_symbol(form, sort, scope)?, &form.kind) {
            (Some(symbol), _) => symbol,
            (None, &FormKind::Number(bit @ (0.0 | 1.0))) if sort == Some(Sort::Truth) => {
                Expr::truth(bit == 1.0)
            }
            (None, _) => self.expression(form, scope, sort)?,
        };
        range.map_or(Ok(()), |range| self.check_member(value, range, &form.span))?;
        Ok(value)
    }

    /// In a plan a symbol needs no quote, but the theory must mention it.
    fn plan_symbol(
        &mut self,
        form: &Form,
        sort: Option<Sort>,
        scope: &Scope,
    ) -> Result<Option<Expr>, Diagnostic> {
        let is_bound = |name: &str| scope.get(name).is_some() || self.hides_symbol(name);
        let name = match &form.kind {
            FormKind::Quote(inner) => inner.name(),
            _ => form.name().filter(|&name| !is_bound(name)),
        };
        let (Some(name), Some(Sort::Symbol) | None) = (name, sort) else {
            return Ok(None);
        };
        match self.vocabulary.symbol(name) {
            Some(symbol) => Ok(Some(self.arena.symbol(symbol))),
            None if sort.is_none() => Ok(None),
            None => Err(Diagnostic::at(
                &form.span,
                format!("the theory never mentions the symbol `{name}`"),
            )
            .suggest(name, &self.vocabulary.symbols)),
        }
    }

    /// Whether a plan takes the bare name for a fluent or a definition, and not for a symbol.
    pub(crate) fn hides_symbol(&self, name: &str) -> bool {
        let fluent = self.vocabulary.fluents.get(name);
        fluent.is_some_and(|it| it.arguments.is_empty() && it.sort == Sort::Symbol)
            || self.definitions.contains_key(name)
    }

    /// Refuses a constant symbol that is not of the type.
    pub(crate) fn check_member(
        &self,
        value: Expr,
        range: TypeId,
        span: &Span,
    ) -> Result<(), Diagnostic> {
        match self.arena.op(value) {
            Op::Symbol(symbol) if !self.vocabulary.members(range).contains(&symbol) => {
                let (name, range) = (self.spell(value), self.vocabulary.type_name(range));
                Err(Diagnostic::at(
                    span,
                    format!("`{name}` is not of the type `{range}`"),
                ))
            }
            _ => Ok(()),
        }
    }

    /// The call as a plan would spell it, without the hidden arguments at its end.
    pub fn spell_call(&self, call: &Call) -> String {
        let parameters = &self.action(call.action).parameters;
        let is_open = |i: usize| call.arguments[i] == parameters[i].variable;
        let shown = (0..parameters.len()).rposition(|i| !(is_open(i) && parameters[i].is_hidden));
        let mut words = vec![spell_name(self.action_name(call.action)).into_owned()];
        for position in 0..shown.map_or(0, |last| last + 1) {
            words.push(if is_open(position) {
                "_".to_owned()
            } else {
                self.spell(call.arguments[position])
            });
        }
        format!("({})", words.join(" "))
    }
}
