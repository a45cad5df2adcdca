//! The forms that speak of states: initial values, facts, rewards and rules.

use batc_syntax::{Diagnostic, Form, FormKind};

use super::overlap::{Constants, Subject};
use super::scope::Quoting;
use super::{Checked, Checker, Scope, shape};
use crate::{Effect, Expr, FluentId, Op, Pattern, PriorDensity, Rule, Sort};

pub fn define_init(checker: &mut Checker, _: &Form, items: &[Form]) -> Checked<()> {
    for [fluent, value] in shape::pairs(items, "the fluent's initial value")? {
        let (pattern, scope) = checker.fluent_pattern(fluent, Scope::default())?;
        let constants = checker.constants_of(&pattern);
        let is_overlapped =
            checker
                .overlaps
                .add(Subject::Initial(pattern.fluent), constants, &fluent.span)?;
        let value = checker.fluent_value(&pattern, value, &scope)?;
        let initial = &mut checker.theory.initial;
        if pattern.free.is_empty() && !is_overlapped {
            let atom = checker
                .theory
                .arena
                .make(Op::Fluent(pattern.fluent), &pattern.arguments);
            initial.particular.insert(atom, value);
            initial.order.push(atom);
        } else {
            let clauses = initial.general.entry(pattern.fluent).or_default();
            clauses.push(Effect {
                pattern,
                guard: Expr::TRUE,
                value,
            });
        }
    }
    Ok(())
}

pub fn define_density(checker: &mut Checker, form: &Form, items: &[Form]) -> Checked<()> {
    let [body] = shape::exactly(form, items, "(define-ini-p-expr DENSITY)")?;
    let forms = match shape::bare(body).list() {
        Some([head, choices @ ..]) if shape::is_keyword(head, "one-of") => choices,
        _ => std::slice::from_ref(body),
    };
    if forms.is_empty() {
        return Err(shape::expected(body, "at least one density in `one-of`"));
    }
    let is_quoted = matches!(body.kind, FormKind::Quote(_));
    let scope = Scope::default().under(if is_quoted {
        Quoting::Quoted
    } else {
        Quoting::Plain
    });
    let alternatives = checker.each_sorted(forms, &scope, Sort::Real)?;
    let site = checker
        .theory
        .vocabulary
        .add_site(&body.span, "this density is negative or NaN");
    checker
        .theory
        .initial
        .densities
        .push(PriorDensity { alternatives, site });
    Ok(())
}

pub fn define_facts(checker: &mut Checker, _: &Form, items: &[Form]) -> Checked<()> {
    for item in items {
        let fact = checker.body(item, &Scope::default())?;
        checker.require(fact, Sort::Truth, item);
        checker.theory.facts.push(fact);
    }
    Ok(())
}

pub fn define_reward(checker: &mut Checker, form: &Form, items: &[Form]) -> Checked<()> {
    let [body] = shape::exactly(form, items, "(define-reward VALUE)")?;
    let reward = checker.body(body, &Scope::default())?;
    checker.require(reward, Sort::Real, body);
    checker.theory.rewards.push(reward);
    Ok(())
}

pub fn define_rule(checker: &mut Checker, form: &Form, items: &[Form]) -> Checked<()> {
    let [test, fluent, value] =
        shape::exactly(form, items, "(define-rule CONDITION FLUENT VALUE)")?;
    let (pattern, scope) = checker.fluent_pattern(fluent, Scope::default())?;
    let condition = checker.body(test, &scope)?;
    checker.require(condition, Sort::Truth, test);
    let value = checker.fluent_value(&pattern, value, &scope)?;
    let span = form.span.clone();
    checker.theory.rules.push(Rule {
        span,
        condition,
        pattern,
        value,
    });
    Ok(())
}

impl Checker<'_> {
    pub(super) fn fluent_named<'f>(&self, form: &'f Form) -> Checked<(FluentId, &'f [Form])> {
        let (name, arguments) = shape::applied(form, "a fluent")?;
        let fluents = &self.theory.vocabulary.fluents;
        let index = fluents.get_index_of(name).ok_or_else(|| {
            Diagnostic::at(&form.span, format!("unknown fluent `{name}`"))
                .suggest(name, fluents.keys())
                .hint("fluents are declared by `define-fluents`")
        })?;
        Ok((FluentId::new(index), arguments))
    }

    /// Reads a pattern such as `(on b t)`, and adds its new variables to `scope`.
    pub(super) fn fluent_pattern(
        &mut self,
        form: &Form,
        mut scope: Scope,
    ) -> Checked<(Pattern, Scope)> {
        let (fluent, forms) = self.fluent_named(form)?;
        let (mut arguments, mut free) = (Vec::new(), Vec::new());
        for (argument, range) in forms.iter().zip(self.argument_types(fluent, forms, form)?) {
            let value = if let Some(name) = self.new_pattern_variable(argument, &scope) {
                let variable = self.new_variable(name, Some(range));
                scope = scope.with_parameter(name, variable);
                free.push(variable);
                variable
            } else {
                self.pattern_constant(argument, &scope)?
            };
            self.require(value, Sort::Symbol, argument);
            self.theory.check_member(value, range, &argument.span)?;
            arguments.push(value);
        }
        Ok((
            Pattern {
                fluent,
                arguments,
                free,
            },
            scope,
        ))
    }

    pub(super) fn constants_of(&self, pattern: &Pattern) -> Constants {
        let constant = |&it: &Expr| self.theory.arena.constant(it).map(|_| it);
        pattern.arguments.iter().map(constant).collect()
    }

    /// A value for the fluents that match `pattern`, each of which draws separately.
    pub(super) fn fluent_value(
        &mut self,
        pattern: &Pattern,
        form: &Form,
        scope: &Scope,
    ) -> Checked<Expr> {
        self.binders.clone_from(&pattern.free);
        let value = self.body(form, scope)?;
        self.binders.clear();
        self.store(value, Op::Fluent(pattern.fluent), form);
        Ok(value)
    }
}
