//! Tests, branches, bindings and quantifiers.

use batc_syntax::{Diagnostic, Form, FormKind};

use super::{Checked, Checker, Scope, belief, builtins, shape};
use crate::{Expr, Function, Op, Quantifier, Sort};

type Reader = fn(&mut Checker<'_>, &Form, &[Form], &Scope) -> Checked<Expr>;

pub const FORMS: &[(&str, Reader)] = &[
    ("<", |c, f, i, s| {
        ordered(c, f, i, s, Function::Less, Direction::Rising)
    }),
    ("<=", |c, f, i, s| {
        ordered(c, f, i, s, Function::AtMost, Direction::Rising)
    }),
    (">", |c, f, i, s| {
        ordered(c, f, i, s, Function::Less, Direction::Falling)
    }),
    (">=", |c, f, i, s| {
        ordered(c, f, i, s, Function::AtMost, Direction::Falling)
    }),
    ("=", equal),
    ("eq?", equal),
    ("equal?", equal),
    ("memq", member),
    ("and", and),
    ("or", or),
    ("not", not),
    ("implies", implies),
    ("sqr", square),
    ("if", branch),
    ("cond", cond),
    ("case", case),
    ("let", |c, f, i, s| bind(c, f, i, s, Binding::Together)),
    ("let*", |c, f, i, s| bind(c, f, i, s, Binding::InTurn)),
    ("exists", |c, f, i, s| {
        over(c, f, i, s, Quantifier::Exists, Sort::Truth)
    }),
    ("forall", |c, f, i, s| {
        over(c, f, i, s, Quantifier::Forall, Sort::Truth)
    }),
    ("sum", |c, f, i, s| {
        over(c, f, i, s, Quantifier::Sum, Sort::Real)
    }),
    ("count", |c, f, i, s| {
        over(c, f, i, s, Quantifier::Sum, Sort::Truth)
    }),
    ("bel", belief::degree),
    ("expect", belief::mean),
    ("conf", belief::confidence),
    ("draw", builtins::draw),
    ("log-density", |c, f, i, s| {
        builtins::about(c, f, i, s, Op::LogDensity)
    }),
    ("cdf", |c, f, i, s| builtins::about(c, f, i, s, Op::Cdf)),
    ("quantile", |c, f, i, s| {
        builtins::about(c, f, i, s, Op::Draw)
    }),
    ("one-of", |_, form, _, _| {
        Err(Diagnostic::at(
            &form.span,
            "`one-of` goes around the whole of a `define-ini-p-expr`",
        ))
    }),
];

#[derive(Clone, Copy)]
enum Direction {
    Rising,
    Falling,
}

#[derive(Clone, Copy, PartialEq)]
enum Binding {
    Together,
    InTurn,
}

/// One arm of a `cond` or a `case`.
struct Arm<'f> {
    test: Expr,
    value: Expr,
    form: &'f Form,
}

fn at_least_two(form: &Form, items: &[Form]) -> Checked<()> {
    if items.len() < 2 {
        return Err(shape::expected(form, "at least two values to compare"));
    }
    Ok(())
}

fn ordered(
    checker: &mut Checker,
    form: &Form,
    items: &[Form],
    scope: &Scope,
    test: Function,
    direction: Direction,
) -> Checked<Expr> {
    at_least_two(form, items)?;
    let values = checker.each_sorted(items, scope, Sort::Real)?;
    let arena = &mut checker.theory.arena;
    let link = |pair: &[Expr]| match direction {
        Direction::Rising => arena.call(test, pair),
        Direction::Falling => arena.call(test, &[pair[1], pair[0]]),
    };
    let links: Vec<Expr> = values.windows(2).map(link).collect();
    Ok(arena.all(links))
}

fn equal(checker: &mut Checker, form: &Form, items: &[Form], scope: &Scope) -> Checked<Expr> {
    at_least_two(form, items)?;
    let values = checker.each(items, scope)?;
    let links = values.windows(2).zip(&items[1..]);
    let links: Vec<Expr> = links
        .map(|(pair, item)| checker.equals(pair[0], pair[1], item))
        .collect();
    Ok(checker.theory.arena.all(links))
}

fn member(checker: &mut Checker, form: &Form, items: &[Form], scope: &Scope) -> Checked<Expr> {
    let [value, choices] = shape::exactly(form, items, "(memq VALUE '(SYMBOL ...))")?;
    let value = checker.expr(value, scope)?;
    checker.is_among(value, choices, scope)
}

fn and(checker: &mut Checker, _: &Form, items: &[Form], scope: &Scope) -> Checked<Expr> {
    let tests = checker.each_sorted(items, scope, Sort::Truth)?;
    Ok(checker.theory.arena.all(tests))
}

fn or(checker: &mut Checker, _: &Form, items: &[Form], scope: &Scope) -> Checked<Expr> {
    let tests = checker.each_sorted(items, scope, Sort::Truth)?;
    Ok(checker.theory.arena.any(tests))
}

fn not(checker: &mut Checker, form: &Form, items: &[Form], scope: &Scope) -> Checked<Expr> {
    let [test] = shape::exactly(form, items, "(not TEST)")?;
    let test = checker.sorted(test, scope, Sort::Truth)?;
    Ok(checker.theory.arena.not(test))
}

fn implies(checker: &mut Checker, form: &Form, items: &[Form], scope: &Scope) -> Checked<Expr> {
    shape::exactly::<2>(form, items, "(implies TEST TEST)")?;
    let tests = checker.each_sorted(items, scope, Sort::Truth)?;
    let arena = &mut checker.theory.arena;
    let unless = arena.not(tests[0]);
    Ok(arena.any([unless, tests[1]]))
}

fn square(checker: &mut Checker, form: &Form, items: &[Form], scope: &Scope) -> Checked<Expr> {
    let [value] = shape::exactly(form, items, "(sqr NUMBER)")?;
    let value = checker.sorted(value, scope, Sort::Real)?;
    Ok(checker.theory.arena.product([value, value]))
}

fn branch(checker: &mut Checker, form: &Form, items: &[Form], scope: &Scope) -> Checked<Expr> {
    let [test, yes, no] = shape::exactly(form, items, "(if TEST THEN ELSE)")?;
    let test = checker.sorted(test, scope, Sort::Truth)?;
    let (first, second) = (checker.expr(yes, scope)?, checker.expr(no, scope)?);
    checker.compare(first, second, no);
    Ok(checker.theory.arena.select(test, first, second))
}

fn cond(checker: &mut Checker, form: &Form, items: &[Form], scope: &Scope) -> Checked<Expr> {
    let arms = checker.arms(items, scope, |checker, test| {
        checker.sorted(test, scope, Sort::Truth)
    })?;
    Ok(checker.first_that_holds(&arms, form, "no test of this `cond` holds"))
}

fn case(checker: &mut Checker, form: &Form, items: &[Form], scope: &Scope) -> Checked<Expr> {
    let usage = "(case VALUE ((CHOICE ...) VALUE) ...)";
    let (key, arms) = items
        .split_first()
        .ok_or_else(|| shape::expected(form, usage))?;
    let key = checker.expr(key, scope)?;
    let arms = checker.arms(arms, scope, |checker, choices| {
        checker.is_among(key, choices, scope)
    })?;
    Ok(checker.first_that_holds(&arms, form, "nothing in this `case` matches"))
}

fn bind(
    checker: &mut Checker,
    form: &Form,
    items: &[Form],
    scope: &Scope,
    order: Binding,
) -> Checked<Expr> {
    let [bindings, body] = shape::exactly(form, items, "(let ((NAME VALUE) ...) BODY)")?;
    let mut inner = scope.clone();
    for binding in shape::list(bindings, "a list of (NAME VALUE)")? {
        let (name, rest) = shape::headed(binding, "(NAME VALUE)")?;
        let [value] = shape::exactly(binding, rest, "(NAME VALUE)")?;
        let visible = if order == Binding::InTurn {
            &inner
        } else {
            scope
        };
        inner = inner.with(name, checker.expr(value, visible)?);
    }
    checker.expr(body, &inner)
}

fn over(
    checker: &mut Checker,
    form: &Form,
    items: &[Form],
    scope: &Scope,
    quantifier: Quantifier,
    sort: Sort,
) -> Checked<Expr> {
    let [bindings, body] = shape::exactly(form, items, "((VARIABLE TYPE) ...) and one body")?;
    let (mut inner, outer_count) = (scope.clone(), checker.binders.len());
    for binding in shape::list(bindings, "a list of (VARIABLE TYPE)")? {
        let (name, rest) = shape::headed(binding, "(VARIABLE TYPE)")?;
        let [range] = shape::exactly(binding, rest, "(VARIABLE TYPE)")?;
        let type_name = shape::name(range, "a type's name")?;
        let range = checker
            .theory
            .vocabulary
            .type_named(type_name, &range.span)?;
        let variable = checker.new_variable(name, Some(range));
        checker.binders.push(variable);
        inner = inner.with(name, variable);
    }
    let body = checker.sorted(body, &inner, sort)?;
    let arena = &mut checker.theory.arena;
    let variables = checker.binders.drain(outer_count..).rev();
    Ok(variables.fold(body, |body, variable| {
        arena.make(Op::Over(quantifier), &[variable, body])
    }))
}

impl Checker<'_> {
    pub(super) fn equals(&mut self, left: Expr, right: Expr, form: &Form) -> Expr {
        self.compare(left, right, form);
        self.theory.arena.call(Function::Equal, &[left, right])
    }

    /// Whether `value` is in a list of data, where a name is a symbol.
    fn is_among(&mut self, value: Expr, choices: &Form, scope: &Scope) -> Checked<Expr> {
        let mut tests = Vec::new();
        for choice in shape::list(shape::bare(choices), "a list of symbols or numbers")? {
            let datum = match &choice.kind {
                FormKind::Name(name) => self.symbol(name),
                _ => self.expr(choice, scope)?,
            };
            tests.push(self.equals(value, datum, choice));
        }
        Ok(self.theory.arena.any(tests))
    }

    fn arms<'f>(
        &mut self,
        items: &'f [Form],
        scope: &Scope,
        mut read_test: impl FnMut(&mut Self, &Form) -> Checked<Expr>,
    ) -> Checked<Vec<Arm<'f>>> {
        let mut arms = Vec::new();
        for item in items {
            let [test, form] = shape::exactly(item, item.list().unwrap_or(&[]), "(TEST VALUE)")?;
            let test = if shape::is_keyword(test, "else") {
                Expr::TRUE
            } else {
                read_test(self, test)?
            };
            let value = self.expr(form, scope)?;
            arms.push(Arm { test, value, form });
        }
        Ok(arms)
    }

    fn first_that_holds(&mut self, arms: &[Arm], form: &Form, problem: &str) -> Expr {
        let mut result = self.checked(Expr::NAN, form, problem);
        for arm in arms.iter().rev() {
            self.compare(arms[0].value, arm.value, arm.form);
            result = self.theory.arena.select(arm.test, arm.value, result);
        }
        result
    }
}
