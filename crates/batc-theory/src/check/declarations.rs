//! The forms that introduce names.

use batc_syntax::{Diagnostic, Form, FormKind, Span};

use super::{Checked, Checker, Scope, shape};
use crate::{Definition, Fluent, Op, Sort};

pub fn define_type(checker: &mut Checker, form: &Form, items: &[Form]) -> Checked<()> {
    let usage = "(define-type NAME OBJECT ...)";
    let (name, objects) = items
        .split_first()
        .ok_or_else(|| shape::expected(form, usage))?;
    let vocabulary = &mut checker.theory.vocabulary;
    let entry = vocabulary
        .types
        .entry(shape::name(name, "a type's name")?.to_owned());
    let index = entry.index();
    entry.or_default();
    for object in objects {
        let symbol = vocabulary.add_symbol(shape::name(shape::bare(object), "an object's name")?);
        vocabulary.types[index].insert(symbol);
        vocabulary.objects.insert(symbol);
    }
    Ok(())
}

pub fn define_fluents(checker: &mut Checker, _: &Form, items: &[Form]) -> Checked<()> {
    items
        .iter()
        .try_for_each(|item| checker.declare_fluent(item))
}

pub fn define_fluent(checker: &mut Checker, form: &Form, items: &[Form]) -> Checked<()> {
    let [fluent, _] = shape::exactly(form, items, "(define-fluent NAME VALUE)")?;
    shape::name(
        fluent,
        "a name; declare a fluent with arguments in `define-fluents`",
    )?;
    checker.declare_fluent(fluent)
}

pub fn define(checker: &mut Checker, form: &Form, items: &[Form]) -> Checked<()> {
    let usage = "(define NAME VALUE) or (define (NAME PARAMETER ...) VALUE)";
    let [head, _] = shape::exactly(form, items, usage)?;
    let (name, definition) = definition(head, &items[1..])?;
    checker.claim_name(name, &head.span)?;
    checker
        .theory
        .definitions
        .insert(name.to_owned(), definition);
    Ok(())
}

pub fn define_proc(checker: &mut Checker, form: &Form, items: &[Form]) -> Checked<()> {
    let usage = "(define-proc (NAME PARAMETER ...) PROGRAM ...)";
    let (head, body) = items
        .split_first()
        .ok_or_else(|| shape::expected(form, usage))?;
    let (name, definition) = definition(head, body)?;
    match checker
        .theory
        .procedures
        .insert(name.to_owned(), definition)
    {
        Some(earlier) => Err(redefined(name, &head.span, &earlier.span)),
        None => Ok(()),
    }
}

pub fn set_samples(checker: &mut Checker, form: &Form, items: &[Form]) -> Checked<()> {
    let [count] = shape::exactly(form, items, "(set-samples COUNT)")?;
    match count.kind {
        FormKind::Number(count) if count >= 1.0 && count.fract() == 0.0 => {
            checker.theory.samples = Some(count as u64);
            Ok(())
        }
        _ => Err(shape::expected(
            count,
            "a whole number of samples, at least 1",
        )),
    }
}

/// PREGO's and ALLEGRO's files start by including their interpreters.
pub fn include(_: &mut Checker, form: &Form, items: &[Form]) -> Checked<()> {
    let [file] = shape::exactly(form, items, "(include \"FILE\")")?;
    match &file.kind {
        FormKind::Text(path) if path.ends_with("regress.scm") || path.ends_with("online.scm") => {
            Ok(())
        }
        _ => Err(Diagnostic::at(&form.span, "a theory cannot include a file")
            .hint("name every file of the theory on the command line")),
    }
}

fn definition<'f>(head: &'f Form, body: &[Form]) -> Checked<(&'f str, Definition)> {
    let (name, parameter_forms) = shape::applied(head, "a name, or (NAME PARAMETER ...)")?;
    let mut parameters: Vec<String> = Vec::new();
    for form in parameter_forms {
        let parameter = shape::name(form, "a parameter's name")?.to_owned();
        if parameters.contains(&parameter) {
            return Err(Diagnostic::at(
                &form.span,
                format!("two parameters are named `{parameter}`"),
            ));
        }
        parameters.push(parameter);
    }
    let definition = Definition {
        span: head.span.clone(),
        parameters,
        body: body.to_vec(),
    };
    Ok((name, definition))
}

fn redefined(name: &str, span: &Span, earlier: &Span) -> Diagnostic {
    Diagnostic::at(span, format!("`{name}` is defined twice"))
        .hint(format!("the other definition is at {}", earlier.place()))
}

impl Checker<'_> {
    fn declare_fluent(&mut self, form: &Form) -> Checked<()> {
        let (name, type_forms) = shape::applied(form, "a name, or (NAME TYPE ...)")?;
        let vocabulary = &self.theory.vocabulary;
        let arguments = type_forms
            .iter()
            .map(|it| vocabulary.type_named(shape::name(it, "a type's name")?, &it.span))
            .collect::<Checked<Vec<_>>>()?;
        // A domain and an instance may both declare a fluent.
        if vocabulary
            .fluents
            .get(name)
            .is_some_and(|it| it.arguments == arguments)
        {
            return Ok(());
        }
        self.claim_name(name, &form.span)?;
        let fluent = Fluent {
            span: form.span.clone(),
            sort: if arguments.is_empty() {
                Sort::Real
            } else {
                Sort::Truth
            },
            arguments,
        };
        self.theory
            .vocabulary
            .fluents
            .insert(name.to_owned(), fluent);
        Ok(())
    }

    /// Fluents, definitions and objects share one space of names.
    fn claim_name(&self, name: &str, span: &Span) -> Checked<()> {
        let vocabulary = &self.theory.vocabulary;
        let as_fluent = vocabulary.fluents.get(name).map(|it| &it.span);
        let as_definition = self.theory.definitions.get(name).map(|it| &it.span);
        if let Some(earlier) = as_fluent.or(as_definition) {
            return Err(redefined(name, span, earlier));
        }
        // An object never heads a list, so a name that takes arguments cannot be mistaken for it.
        if vocabulary.object(name).is_some() && !span.text().starts_with(['(', '[']) {
            return Err(Diagnostic::at(
                span,
                format!("`{name}` is already an object"),
            ));
        }
        Ok(())
    }

    pub(super) fn apply_settings(&mut self) -> Checked<()> {
        let settings = self.theory.settings.clone();
        for (name, &value) in &settings.values {
            let index = self.number_definition(name)?;
            self.theory.definitions[index].body[0].kind = FormKind::Number(value);
        }
        let mut parameters = indexmap::IndexMap::new();
        for name in &settings.varied {
            let definition = self.theory.definitions[self.number_definition(name)?].clone();
            let value = self.body(&definition.body[0], &Scope::default())?;
            let not_a_number =
                || Diagnostic::at(&definition.span, format!("`{name}` is not a number"));
            parameters.insert(
                name.clone(),
                self.theory.arena.constant(value).ok_or_else(not_a_number)?,
            );
        }
        self.theory.vocabulary.parameters = parameters;
        self.inlined.clear();
        Ok(())
    }

    fn number_definition(&self, name: &str) -> Checked<usize> {
        let definitions = &self.theory.definitions;
        match definitions.get_full(name) {
            Some((index, _, definition)) if definition.parameters.is_empty() => Ok(index),
            _ => Err(
                Diagnostic::new(format!("the theory defines no number `{name}`"))
                    .suggest(name, definitions.keys())
                    .hint(format!("it needs a form such as (define {name} 1)")),
            ),
        }
    }

    /// Finds the mistakes in definitions that nothing calls yet.
    pub(super) fn check_definitions(&mut self) -> Checked<()> {
        for index in 0..self.theory.definitions.len() {
            let Definition {
                span, parameters, ..
            } = self.theory.definitions[index].clone();
            let placeholders: Vec<_> = parameters
                .iter()
                .map(|name| self.new_variable(name, None))
                .collect();
            self.inline(index, &placeholders, &span)?;
        }
        Ok(())
    }

    pub(super) fn new_variable(&mut self, name: &str, range: Option<crate::TypeId>) -> crate::Expr {
        let id = self.theory.vocabulary.add_variable(name, range);
        self.theory.arena.leaf(Op::Variable(id))
    }
}
