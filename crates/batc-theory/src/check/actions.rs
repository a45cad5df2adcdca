//! Actions come into being where they are declared or where a pattern first names them.

use batc_syntax::{Diagnostic, Form};

use super::overlap::Constants;
use super::{Checked, Checker, Scope, shape};
use crate::{Action, ActionId, Expr, Op, Parameter, Sort};

/// A pattern such as `(fwd z)`, read against the action's own parameters.
pub struct ActionPattern {
    pub action: ActionId,
    pub scope: Scope,
    /// What it asks of the arguments.
    pub guard: Expr,
    pub constants: Constants,
}

pub fn define_actions(checker: &mut Checker, _: &Form, items: &[Form]) -> Checked<()> {
    for item in items {
        let (name, types) = shape::applied(item, "an action, as in (load box truck)")?;
        let action = checker.action_named(name, types, item)?;
        checker.theory.actions[action.index()].is_declared = true;
        for (position, form) in types.iter().enumerate() {
            let variable = checker.theory.action(action).parameters[position].variable;
            checker.declare_parameter(variable, form)?;
        }
    }
    Ok(())
}

impl Checker<'_> {
    fn declare_parameter(&mut self, variable: Expr, form: &Form) -> Checked<()> {
        let name = shape::name(form, "a type's name, or `real`")?;
        let vocabulary = &mut self.theory.vocabulary;
        if name.eq_ignore_ascii_case("real") && !vocabulary.types.contains_key(name) {
            self.require(variable, Sort::Real, form);
        } else if let Op::Variable(id) = self.theory.arena.op(variable) {
            let range = Some(vocabulary.type_named(name, &form.span)?);
            let variable = &mut vocabulary.variables[id.index()];
            (variable.range, variable.sort) = (range, Some(Sort::Symbol));
        }
        Ok(())
    }

    /// The action with this name and this many arguments, which is made if it is new.
    pub(super) fn action_named(
        &mut self,
        name: &str,
        arguments: &[Form],
        form: &Form,
    ) -> Checked<ActionId> {
        if let Some((index, _, action)) = self.theory.actions.get_full(name) {
            if action.parameters.len() == arguments.len() {
                return Ok(ActionId::new(index));
            }
            let error = shape::wrong_count(form, name, action.parameters.len(), arguments.len());
            let first = action.span.as_ref().unwrap_or(&form.span).place();
            return Err(error.hint(format!("it is first named at {first}")));
        }
        let parameter = |argument: &Form| Parameter {
            variable: self.new_variable(shape::bare(argument).name().unwrap_or("argument"), None),
            is_hidden: false,
        };
        let action = Action::new(
            Some(form.span.clone()),
            arguments.iter().map(parameter).collect(),
        );
        Ok(ActionId::new(
            self.theory.actions.insert_full(name.to_owned(), action).0,
        ))
    }

    pub(super) fn action_pattern(&mut self, form: &Form) -> Checked<ActionPattern> {
        let (name, arguments) = shape::headed(form, "an action, as in (fwd z)")?;
        let action = self.action_named(name, arguments, form)?;
        let (mut scope, mut tests, mut constants) = (Scope::default(), Vec::new(), Vec::new());
        for (position, argument) in arguments.iter().enumerate() {
            let parameter = self.theory.action(action).parameters[position].variable;
            let required = match self.new_pattern_variable(argument, &scope) {
                Some(name) => {
                    self.rename_parameter(action, parameter, name);
                    scope = scope.with_parameter(name, parameter);
                    None
                }
                None => Some(self.pattern_constant(argument, &scope)?),
            };
            tests.extend(required.map(|value| self.equals(parameter, value, argument)));
            constants.push(required.filter(|&value| self.theory.arena.constant(value).is_some()));
        }
        let guard = self.theory.arena.all(tests);
        Ok(ActionPattern {
            action,
            scope,
            guard,
            constants,
        })
    }

    /// A declaration gives only types, so messages take a parameter's name from a pattern.
    fn rename_parameter(&mut self, action: ActionId, parameter: Expr, name: &str) {
        if let Op::Variable(id) = self.theory.arena.op(parameter)
            && self.theory.action(action).is_declared
        {
            self.theory.vocabulary.variables[id.index()].name = name.to_owned();
        }
    }

    /// The name of the variable that this argument of a pattern introduces, if it does.
    pub(super) fn new_pattern_variable<'f>(
        &self,
        argument: &'f Form,
        scope: &Scope,
    ) -> Option<&'f str> {
        let name = argument.name()?;
        let is_known = self.theory.vocabulary.object(name).is_some() || scope.get(name).is_some();
        (name == "_" || !is_known).then_some(name)
    }

    /// An argument of a pattern that is a constant or a variable seen before.
    pub(super) fn pattern_constant(&mut self, argument: &Form, scope: &Scope) -> Checked<Expr> {
        if let Some(earlier) = argument.name().and_then(|name| scope.get(name)) {
            return Ok(earlier);
        }
        let value = self.expr(argument, scope)?;
        match self.theory.arena.constant(value) {
            Some(_) => Ok(value),
            None => Err(shape::expected(argument, "a variable or a constant")),
        }
    }

    pub(super) fn finish_actions(&mut self) -> Checked<()> {
        let actions = &mut self.theory.actions;
        actions
            .entry("null".to_owned())
            .or_insert_with(|| Action::new(None, Vec::new()));
        for (name, action) in actions.iter() {
            if let (Some(site), [_, ..]) = (action.choice_site, action.outcome_of.as_slice()) {
                let message =
                    format!("`{name}` is an outcome, so it cannot have outcomes of its own");
                return Err(Diagnostic::at(
                    &self.theory.vocabulary.sites[site.index()].span,
                    message,
                ));
            }
        }
        Ok(())
    }
}
