//! Names, quotes and calls in an expression.

use std::rc::Rc;

use batc_syntax::{Diagnostic, Form, FormKind, Span};

use super::scope::Quoting;
use super::{Checked, Checker, Scope, builtins, shape};
use crate::{Expr, FluentId, Op, Operands, Sort, TypeId, with_stack};

const MOST_TERMS: usize = 1_000_000;
/// For all the uses of all definitions together.
const MOST_TERMS_IN_ALL: usize = 4_000_000;
/// How many inlined calls are kept from one outermost call to the next.
const MOST_REMEMBERED: usize = 100_000;

impl Checker<'_> {
    /// A whole expression. Here, as in PREGO, a quoted name may be a fluent.
    pub(super) fn body(&mut self, form: &Form, scope: &Scope) -> Checked<Expr> {
        if let FormKind::Quote(inner) = &form.kind
            && inner
                .name()
                .is_some_and(|name| self.theory.vocabulary.fluents.contains_key(name))
        {
            return self.expr(inner, &scope.under(Quoting::Quoted));
        }
        self.expr(form, scope)
    }

    pub(super) fn expr(&mut self, form: &Form, scope: &Scope) -> Checked<Expr> {
        with_stack(|| match &form.kind {
            FormKind::Number(value) => Ok(self.theory.arena.real(*value)),
            FormKind::Truth(value) => Ok(Expr::truth(*value)),
            FormKind::Name(name) => self.name(name, form, scope),
            FormKind::Text(_) => Err(Diagnostic::at(&form.span, "a string is not a value")
                .hint("a symbol is written with one quote before it, as in 'on")),
            FormKind::Quote(inner) => match inner.name() {
                Some(name) => Ok(self.symbol(name)),
                None => self.expr(inner, &scope.under(Quoting::Quoted)),
            },
            FormKind::Unquote(inner) => self.expr(inner, &scope.under(Quoting::Unquoted)),
            FormKind::List(_) => self.call(form, scope),
        })
    }

    /// An expression of the given sort.
    pub(super) fn sorted(&mut self, form: &Form, scope: &Scope, sort: Sort) -> Checked<Expr> {
        let expr = self.expr(form, scope)?;
        self.require(expr, sort, form);
        Ok(expr)
    }

    pub(super) fn each(&mut self, forms: &[Form], scope: &Scope) -> Checked<Vec<Expr>> {
        forms.iter().map(|form| self.expr(form, scope)).collect()
    }

    pub(super) fn each_sorted(
        &mut self,
        forms: &[Form],
        scope: &Scope,
        sort: Sort,
    ) -> Checked<Vec<Expr>> {
        forms
            .iter()
            .map(|form| self.sorted(form, scope, sort))
            .collect()
    }

    pub(super) fn symbol(&mut self, name: &str) -> Expr {
        let symbol = self.theory.vocabulary.add_symbol(name);
        self.theory.arena.symbol(symbol)
    }

    /// `expr`, which is an error with this cause where it is NaN.
    pub(super) fn checked(&mut self, expr: Expr, form: &Form, problem: impl Into<String>) -> Expr {
        let site = self.theory.vocabulary.add_site(&form.span, problem);
        self.theory.arena.make(Op::Checked(site), &[expr])
    }

    fn name(&mut self, name: &str, form: &Form, scope: &Scope) -> Checked<Expr> {
        let fluent = self.theory.vocabulary.fluents.get(name);
        let is_fluent = fluent.is_some_and(|it| it.arguments.is_empty());
        if let Some(binding) = scope.binding(name) {
            match scope.quoting {
                _ if !(binding.is_parameter && is_fluent) => return Ok(binding.value),
                Quoting::Unquoted => return Ok(binding.value),
                Quoting::Quoted => {}
                Quoting::Plain => return Err(clash(name, form)),
            }
        }
        if let Some(object) = self.theory.vocabulary.object(name) {
            return Ok(self.theory.arena.symbol(object));
        }
        match self.users_own(name, &[], form, scope) {
            Some(result) => result,
            None if name.eq_ignore_ascii_case("pi") => {
                Ok(self.theory.arena.real(std::f64::consts::PI))
            }
            None => Err(self.unknown_name(name, form, scope)),
        }
    }

    fn call(&mut self, form: &Form, scope: &Scope) -> Checked<Expr> {
        let (name, arguments) = shape::headed(form, "a function's name after the parenthesis")?;
        // A fluent named `count` or `max` can only be hiding the built-in where it fits the call.
        let fluent = self.theory.vocabulary.fluents.get(name);
        let is_plain_fluent = fluent.is_some_and(|it| it.arguments.is_empty());
        if is_plain_fluent
            && !arguments.is_empty()
            && let Some(result) = self.builtin(name, arguments, form, scope)
        {
            return result;
        }
        self.users_own(name, arguments, form, scope)
            .or_else(|| self.builtin(name, arguments, form, scope))
            .unwrap_or_else(|| Err(self.unknown_function(name, form)))
    }

    /// A use of a fluent or a definition, if `name` is one.
    fn users_own(
        &mut self,
        name: &str,
        arguments: &[Form],
        form: &Form,
        scope: &Scope,
    ) -> Option<Checked<Expr>> {
        if let Some(index) = self.theory.vocabulary.fluents.get_index_of(name) {
            return Some(self.atom(FluentId::new(index), arguments, form, scope));
        }
        let (index, _, definition) = self.theory.definitions.get_full(name)?;
        let wanted = definition.parameters.len();
        if wanted != arguments.len() {
            return Some(Err(shape::wrong_count(form, name, wanted, arguments.len())));
        }
        Some(
            self.each(arguments, scope)
                .and_then(|values| self.inline(index, &values, &form.span)),
        )
    }

    fn atom(
        &mut self,
        fluent: FluentId,
        arguments: &[Form],
        form: &Form,
        scope: &Scope,
    ) -> Checked<Expr> {
        let types = self.argument_types(fluent, arguments, form)?;
        let values = self.each_sorted(arguments, scope, Sort::Symbol)?;
        for ((&value, range), argument) in values.iter().zip(types).zip(arguments) {
            // Inside a definition the call may sit behind a test of the object, so only
            // an object that is written out must fit.
            if argument.name().is_none_or(|name| scope.get(name).is_none()) {
                self.theory.check_member(value, range, &argument.span)?;
            }
        }
        Ok(self.theory.arena.make(Op::Fluent(fluent), &values))
    }

    pub(super) fn argument_types(
        &self,
        fluent: FluentId,
        arguments: &[Form],
        form: &Form,
    ) -> Checked<Vec<TypeId>> {
        let vocabulary = &self.theory.vocabulary;
        let types = &vocabulary.fluent(fluent).arguments;
        if types.len() != arguments.len() {
            let name = vocabulary.fluent_name(fluent);
            return Err(shape::wrong_count(form, name, types.len(), arguments.len()));
        }
        Ok(types.clone())
    }

    /// The body of a definition over these arguments.
    pub(super) fn inline(
        &mut self,
        index: usize,
        arguments: &[Expr],
        span: &Span,
    ) -> Checked<Expr> {
        let name = self.definition_name(index);
        if let Some(position) = self.theory.vocabulary.parameters.get_index_of(name) {
            return Ok(self.theory.arena.leaf(Op::Parameter(position as u32)));
        }
        let key = (index, Operands::from_slice(arguments));
        if let Some(&expr) = self.inlined.get(&key) {
            return Ok(expr);
        }
        self.enter_definition(index, span)?;
        let copy = || Rc::new(self.theory.definitions[index].clone());
        let definition = Rc::clone(self.copies.entry(index).or_insert_with(copy));
        let bindings = definition.parameters.iter().zip(&key.1);
        let scope = bindings.fold(Scope::default(), |scope, (name, &value)| {
            scope.with(name, value)
        });
        let draws_before = self.draws;
        let expr = self.body(&definition.body[0], &scope)?;
        self.inlining.pop();
        if self.draws == draws_before {
            self.inlined.insert(key, expr);
        }
        Ok(expr)
    }

    fn enter_definition(&mut self, index: usize, span: &Span) -> Checked<()> {
        if self.inlining.is_empty() {
            self.nodes_before_inlining = self.theory.arena.node_count();
            if self.inlined.len() > MOST_REMEMBERED {
                self.inlined.clear();
            }
        }
        if let (start, false) = self.inlining.insert_full(index) {
            let cycle = self.inlining.iter().skip(start).chain([&index]);
            let names: Vec<&str> = cycle.map(|&it| self.definition_name(it)).collect();
            let message = format!("a definition may not recurse: {}", names.join(" uses "));
            return Err(Diagnostic::at(span, message));
        }
        if self.theory.arena.node_count() - self.nodes_before_inlining > MOST_TERMS {
            let outermost = self.inlining[0];
            let name = self.definition_name(outermost);
            let message = format!("`{name}` expands to more than a million distinct terms");
            return Err(Diagnostic::at(
                &self.theory.definitions[outermost].span,
                message,
            ));
        }
        if self.nodes_before_inlining - self.nodes_at_start > MOST_TERMS_IN_ALL {
            let message = "by here, the definitions have expanded to more than four million terms";
            return Err(Diagnostic::at(span, message));
        }
        Ok(())
    }

    fn definition_name(&self, index: usize) -> &str {
        self.theory
            .definitions
            .get_index(index)
            .map_or("", |(name, _)| name)
    }

    fn users_names(&self) -> impl Iterator<Item = &str> {
        let fluents = self.theory.vocabulary.fluents.keys();
        fluents
            .chain(self.theory.definitions.keys())
            .map(String::as_str)
    }

    fn unknown_name(&self, name: &str, form: &Form, scope: &Scope) -> Diagnostic {
        let vocabulary = &self.theory.vocabulary;
        let error = Diagnostic::at(&form.span, format!("unknown name `{name}`"));
        if vocabulary.symbol(name).is_some() {
            return error.hint(format!("the symbol is written '{name}"));
        }
        let objects = vocabulary
            .objects
            .iter()
            .map(|&it| vocabulary.symbol_name(it));
        error.suggest(name, scope.names().chain(self.users_names()).chain(objects))
    }

    fn unknown_function(&self, name: &str, form: &Form) -> Diagnostic {
        let head = form.list().and_then(<[Form]>::first).unwrap_or(form);
        let known = self
            .users_names()
            .chain(builtins::names().map(|name| -> &str { name }));
        Diagnostic::at(&head.span, format!("unknown function `{name}`")).suggest(name, known)
    }
}

fn clash(name: &str, form: &Form) -> Diagnostic {
    Diagnostic::at(
        &form.span,
        format!("`{name}` is both a parameter and a fluent"),
    )
    .hint(format!(
        "rename the parameter, or quote the expression and write ,{name} for the parameter"
    ))
}
