//! The forms that say what an action does.

use batc_syntax::{Diagnostic, Form};

use super::actions::ActionPattern;
use super::overlap::Subject;
use super::{Checked, Checker, shape};
use crate::{Action, ActionId, Call, Effect, Expr, Op, Outcome, Sort};

pub fn define_effects(checker: &mut Checker, form: &Form, items: &[Form]) -> Checked<()> {
    let usage = "(define-ss-exprs FLUENT ACTION VALUE ...)";
    let (fluent, clauses) = items
        .split_first()
        .ok_or_else(|| shape::expected(form, usage))?;
    checker.fluent_named(fluent)?;
    for [action_form, value] in shape::pairs(clauses, "the fluent's next value")? {
        let ActionPattern {
            action,
            scope,
            guard,
            mut constants,
        } = checker.action_pattern(action_form)?;
        let (pattern, scope) = checker.fluent_pattern(fluent, scope)?;
        constants.extend(checker.constants_of(&pattern));
        checker.overlaps.add(
            Subject::Effect(pattern.fluent, action),
            constants,
            &action_form.span,
        )?;
        let value = checker.fluent_value(&pattern, value, &scope)?;
        checker.theory.actions[action.index()].effects.push(Effect {
            pattern,
            guard,
            value,
        });
    }
    Ok(())
}

pub fn define_likelihoods(checker: &mut Checker, _: &Form, items: &[Form]) -> Checked<()> {
    let field = Field {
        subject: Subject::Likelihood,
        sort: Sort::Real,
        of: |it| &mut it.likelihood,
    };
    for (action, form) in checker.read_field(items, &field)? {
        let site = checker
            .theory
            .vocabulary
            .add_site(&form.span, "this likelihood is negative or NaN");
        checker.theory.actions[action.index()]
            .likelihood_site
            .get_or_insert(site);
    }
    Ok(())
}

pub fn define_preconditions(checker: &mut Checker, _: &Form, items: &[Form]) -> Checked<()> {
    let field = Field {
        subject: Subject::Precondition,
        sort: Sort::Truth,
        of: |it| &mut it.possible,
    };
    checker.read_field(items, &field).map(drop)
}

pub fn define_costs(checker: &mut Checker, _: &Form, items: &[Form]) -> Checked<()> {
    let field = Field {
        subject: Subject::Cost,
        sort: Sort::Real,
        of: |it| &mut it.cost,
    };
    checker.read_field(items, &field).map(drop)
}

pub fn define_choice(checker: &mut Checker, form: &Form, items: &[Form]) -> Checked<()> {
    let [action_form, outcomes @ ..] = items else {
        return Err(shape::expected(
            form,
            "(define-choice ACTION OUTCOME PROBABILITY ...)",
        ));
    };
    if outcomes.is_empty() {
        return Err(shape::expected(
            form,
            "at least one outcome and its probability",
        ));
    }
    let ActionPattern {
        action,
        scope,
        guard,
        constants,
    } = checker.action_pattern(action_form)?;
    checker
        .overlaps
        .add(Subject::Choice(action), constants, &action_form.span)?;
    let problem = "the probabilities of the possible outcomes must be at least 0 and sum to 1";
    let site = checker.theory.vocabulary.add_site(&form.span, problem);
    checker.theory.actions[action.index()]
        .choice_site
        .get_or_insert(site);
    for [outcome, probability_form] in shape::pairs(outcomes, "the outcome's probability")? {
        let call = checker.outcome(action, outcome, &scope)?;
        let probability = checker.body(probability_form, &scope)?;
        checker.require(probability, Sort::Real, probability_form);
        checker.theory.actions[action.index()]
            .outcomes
            .push(Outcome {
                call,
                guard,
                probability,
            });
    }
    Ok(())
}

pub fn define_alternatives(checker: &mut Checker, _: &Form, items: &[Form]) -> Checked<()> {
    const USAGE: &str = "(lambda (VARIABLE ...) ACTION)";
    for [action_form, function] in shape::pairs(items, USAGE)? {
        let action = checker.action_pattern(action_form)?.action;
        let (name, written) = shape::headed(action_form, "an action")?;
        let (keyword, parts) = shape::headed(shape::bare(function), USAGE)?;
        let [variables, alternative] = shape::exactly(function, parts, USAGE)?;
        let variables = shape::list(variables, USAGE)?;
        let (other_name, replaced) = shape::headed(shape::bare(alternative), "an action")?;
        if !matches!(keyword.to_lowercase().as_str(), "lambda" | "λ") {
            return Err(shape::expected(function, USAGE));
        }
        if other_name != name || replaced.len() != written.len() {
            return Err(shape::expected(
                alternative,
                &format!("`{name}` again, with as many arguments"),
            ));
        }
        for position in hidden_positions(written, replaced, variables)? {
            checker.theory.actions[action.index()].parameters[position].is_hidden = true;
        }
    }
    Ok(())
}

/// The arguments that the variables of a `lambda` replace.
fn hidden_positions(
    written: &[Form],
    replaced: &[Form],
    variables: &[Form],
) -> Checked<Vec<usize>> {
    let mut unused: Vec<&Form> = variables.iter().collect();
    let mut positions = Vec::new();
    for (position, (old, new)) in written.iter().zip(replaced).enumerate() {
        let text = shape::bare(new).span.text();
        if let Some(found) = unused.iter().position(|it| it.name() == Some(text)) {
            unused.remove(found);
            positions.push(position);
        } else if text != shape::bare(old).span.text() {
            let what = format!(
                "`{}`, or a variable of the `lambda` not yet used",
                old.span.text()
            );
            return Err(shape::expected(new, &what));
        }
    }
    match unused.first() {
        Some(variable) => Err(Diagnostic::at(
            &variable.span,
            "this variable replaces no argument",
        )),
        None => Ok(positions),
    }
}

/// An expression that each action has one of.
struct Field {
    subject: fn(ActionId) -> Subject,
    sort: Sort,
    of: fn(&mut Action) -> &mut Expr,
}

impl Checker<'_> {
    /// Reads pairs of a pattern and a value, and gives each action with the form of its value.
    fn read_field<'f>(
        &mut self,
        items: &'f [Form],
        field: &Field,
    ) -> Checked<Vec<(ActionId, &'f Form)>> {
        let mut clauses = Vec::new();
        for [action_form, form] in shape::pairs(items, "an expression for this action")? {
            let mut pattern = self.action_pattern(action_form)?;
            let constants = std::mem::take(&mut pattern.constants);
            self.overlaps.add(
                (field.subject)(pattern.action),
                constants,
                &action_form.span,
            )?;
            let value = self.body(form, &pattern.scope)?;
            self.require(value, field.sort, form);
            clauses.push((pattern, value, form));
        }
        // Backwards, so that the first clause ends up outermost.
        for (pattern, value, _) in clauses.iter().rev() {
            let slot = (field.of)(&mut self.theory.actions[pattern.action.index()]);
            *slot = self.theory.arena.select(pattern.guard, *value, *slot);
        }
        Ok(clauses
            .into_iter()
            .map(|(pattern, _, form)| (pattern.action, form))
            .collect())
    }

    fn outcome(&mut self, owner: ActionId, form: &Form, scope: &super::Scope) -> Checked<Call> {
        let (name, argument_forms) =
            shape::headed(shape::bare(form), "an outcome, as in (land-heads)")?;
        let action = self.action_named(name, argument_forms, form)?;
        let arguments = self.each(argument_forms, scope)?;
        for (position, (&value, form)) in arguments.iter().zip(argument_forms).enumerate() {
            let parameter: Op = self
                .theory
                .arena
                .op(self.theory.action(action).parameters[position].variable);
            self.store(value, parameter, form);
        }
        let owners = &mut self.theory.actions[action.index()].outcome_of;
        if !owners.contains(&owner) {
            owners.push(owner);
        }
        Ok(Call { action, arguments })
    }
}
