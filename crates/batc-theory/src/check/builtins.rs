//! Calls of built-in functions, densities and draws.

use batc_syntax::{Diagnostic, Form};

use super::{Checked, Checker, Scope, shape, structure};
use crate::{Density, Expr, Function, Op, Sort, Support, Usage};

/// ALLEGRO's spellings of `draw`.
const DRAWS: &[(&str, Density)] = &[
    ("UNIFORM-RAND", Density::Uniform),
    ("DISCRETE-RAND", Density::Discrete),
    ("BINARY-RAND", Density::Binary),
    ("GAUSSIAN-RAND", Density::Normal),
];

/// The functions that a user calls by name.
fn named_functions() -> impl Iterator<Item = Function> {
    let all = Function::ALL.iter().copied();
    all.filter(|it| it.traits().usage != Usage::Unnamed)
}

pub fn names() -> impl Iterator<Item = &'static str> {
    let functions = named_functions().map(Function::name);
    let densities = Density::ALL.iter().map(|it| it.name());
    let forms = structure::FORMS.iter().map(|it| it.0);
    functions
        .chain(densities)
        .chain(forms)
        .chain(DRAWS.iter().map(|it| it.0))
}

/// `(draw DENSITY PARAMETER ...)`.
pub fn draw(checker: &mut Checker, form: &Form, items: &[Form], scope: &Scope) -> Checked<Expr> {
    let usage = "(draw DENSITY PARAMETER ...)";
    let (head, parameters) = items
        .split_first()
        .ok_or_else(|| shape::expected(form, usage))?;
    checker.draw(density_named(head)?, parameters, form, scope)
}

/// `(log-density DENSITY x PARAMETER ...)`, and so for `cdf` and `quantile`.
pub fn about(
    checker: &mut Checker,
    form: &Form,
    items: &[Form],
    scope: &Scope,
    op: fn(Density) -> Op,
) -> Checked<Expr> {
    let usage = "a density's name, a value, and the density's parameters";
    let [head, x, parameters @ ..] = items else {
        return Err(shape::expected(form, usage));
    };
    let (density, x) = (density_named(head)?, checker.expr(x, scope)?);
    let parameters =
        checker.parameters(density, parameters, scope, || shape::expected(form, usage))?;
    Ok(checker.with_parameters(op(density), density, x, parameters, form))
}

fn density_named(head: &Form) -> Checked<Density> {
    let name = shape::name(
        shape::bare(head),
        "a density's name, as in (draw NORMAL 0 1)",
    )?;
    Density::named(name).ok_or_else(|| {
        Diagnostic::at(&head.span, format!("unknown density `{name}`"))
            .suggest(name, Density::ALL.iter().map(|it| it.name()))
    })
}

impl Checker<'_> {
    /// A call of a built-in, if `name` is one.
    pub(super) fn builtin(
        &mut self,
        name: &str,
        items: &[Form],
        form: &Form,
        scope: &Scope,
    ) -> Option<Checked<Expr>> {
        let is = |builtin: &str| builtin.eq_ignore_ascii_case(name);
        if let Some((_, read)) = structure::FORMS.iter().find(|it| is(it.0)) {
            return Some(read(self, form, items, scope));
        }
        let named = || named_functions().filter(|it| is(it.name()));
        let fitting = named().find(|it| it.arity() == items.len());
        if let Some(function) = fitting.or_else(|| named().next()) {
            return Some(match function.traits().usage {
                Usage::Chained => self.chained(function, items, form, scope),
                _ => self.direct(function, items, form, scope),
            });
        }
        if let Some(&(_, density)) = DRAWS.iter().find(|it| is(it.0)) {
            return Some(self.draw(density, items, form, scope));
        }
        Density::named(name).map(|density| self.density(density, items, form, scope))
    }

    fn direct(
        &mut self,
        function: Function,
        items: &[Form],
        form: &Form,
        scope: &Scope,
    ) -> Checked<Expr> {
        if items.len() != function.arity() {
            return Err(shape::wrong_count(
                form,
                function.name(),
                function.arity(),
                items.len(),
            ));
        }
        let operands = self.each_sorted(items, scope, Sort::Real)?;
        Ok(self.arithmetic(function, &operands, form))
    }

    fn chained(
        &mut self,
        function: Function,
        items: &[Form],
        form: &Form,
        scope: &Scope,
    ) -> Checked<Expr> {
        let operands = self.each_sorted(items, scope, Sort::Real)?;
        Ok(match (function, operands.as_slice()) {
            (Function::Add, []) => Expr::ZERO,
            (Function::Mul, []) => Expr::ONE,
            (_, []) => return Err(shape::expected(form, "at least one argument")),
            (Function::Sub, &[only]) => self.arithmetic(Function::Neg, &[only], form),
            (Function::Div, &[only]) => self.arithmetic(function, &[Expr::ONE, only], form),
            (Function::Hypot, &[only]) => self.arithmetic(Function::Abs, &[only], form),
            (_, [first, rest @ ..]) => rest.iter().fold(*first, |left, &right| {
                self.arithmetic(function, &[left, right], form)
            }),
        })
    }

    /// The call, under a check if it can be the first to give NaN.
    fn arithmetic(&mut self, function: Function, operands: &[Expr], form: &Form) -> Expr {
        let expr = self.theory.arena.call(function, operands);
        let arena = &self.theory.arena;
        let range = |&it: &Expr| arena.constant(it).map_or(Support::LINE, Support::point);
        // The first operand's range is left for later, when more is known of it.
        let ranges = [Support::LINE, operands.get(1).map_or(Support::LINE, range)];
        let can_fail = match function {
            Function::Mul => self.may_be_zero_times_infinity(operands),
            _ => !function.is_defined_on(&ranges),
        };
        if can_fail || expr == Expr::NAN {
            let problem = format!("this `{}` gives NaN", function.name());
            return self.checked(expr, form, problem);
        }
        expr
    }

    /// As in `(* p (log p))`.
    fn may_be_zero_times_infinity(&self, factors: &[Expr]) -> bool {
        let arena = &self.theory.arena;
        let may_be_infinite = |it: Expr| match arena.view(it) {
            (Op::Checked(_), &[inner]) => arena.op(inner) == Op::Call(Function::Log),
            _ => arena.constant(it).is_some_and(f64::is_infinite),
        };
        let may_be_zero = |it: Expr| arena.constant(it).is_none_or(|value| value == 0.0);
        let meet = |a: Expr, b: Expr| may_be_infinite(a) && may_be_zero(b);
        meet(factors[0], factors[1]) || meet(factors[1], factors[0])
    }

    fn density(
        &mut self,
        density: Density,
        items: &[Form],
        form: &Form,
        scope: &Scope,
    ) -> Checked<Expr> {
        let usage = format!("({} x", density.name());
        let (variable, parameters) = items
            .split_first()
            .ok_or_else(|| misuse(density, form, &usage))?;
        let x = self.expr(variable, scope)?;
        let parameters =
            self.parameters(density, parameters, scope, || misuse(density, form, &usage))?;
        match density {
            Density::Discrete => self.compare(x, parameters[0], variable),
            Density::Binary => self.prefer_truth(x, variable),
            _ => self.require(x, Sort::Real, variable),
        }
        Ok(self.with_parameters(Op::Density(density), density, x, parameters, form))
    }

    fn draw(
        &mut self,
        density: Density,
        items: &[Form],
        form: &Form,
        scope: &Scope,
    ) -> Checked<Expr> {
        let usage = format!("(draw {}", density.name());
        let parameters =
            self.parameters(density, items, scope, || misuse(density, form, &usage))?;
        self.draws += 1;
        let noise = self.theory.arena.fresh_noise(&self.binders);
        Ok(self.with_parameters(Op::Draw(density), density, noise, parameters, form))
    }

    fn parameters(
        &mut self,
        density: Density,
        items: &[Form],
        scope: &Scope,
        misuse: impl Fn() -> Diagnostic,
    ) -> Checked<Vec<Expr>> {
        let count = density.family().parameters().len();
        if density != Density::Discrete {
            return if items.len() == count {
                self.each_sorted(items, scope, Sort::Real)
            } else {
                Err(misuse())
            };
        }
        let (pairs @ [_, ..], []) = items.as_chunks::<2>() else {
            return Err(misuse());
        };
        let mut parameters = Vec::new();
        for [value, probability] in pairs {
            let expr = self.expr(value, scope)?;
            self.compare(*parameters.first().unwrap_or(&expr), expr, value);
            parameters.extend([expr, self.sorted(probability, scope, Sort::Real)?]);
        }
        Ok(parameters)
    }

    fn with_parameters(
        &mut self,
        op: Op,
        density: Density,
        first: Expr,
        mut operands: Vec<Expr>,
        form: &Form,
    ) -> Expr {
        operands.insert(0, first);
        let expr = self.theory.arena.make(op, &operands);
        let problem = format!(
            "{} needs {}",
            density.name(),
            density.family().requirement()
        );
        self.checked(expr, form, problem)
    }
}

fn misuse(density: Density, form: &Form, opening: &str) -> Diagnostic {
    let parameters = density.family().parameters().join(" ");
    let more = if density == Density::Discrete {
        " ..."
    } else {
        ""
    };
    Diagnostic::at(
        &form.span,
        format!("{} has the wrong number of arguments", density.name()),
    )
    .hint(format!("write {opening} {parameters}{more})"))
}
