//! Actions as a plan writes them, recorded through a recipe for each outline.

use std::borrow::Cow;

use batc_syntax::{
    Cell, Diagnostic, Form, FormKind, PlainAction, Source, Span, parse, spell_name, spell_number,
};
use smallvec::SmallVec;

use super::recipe::{Recipe, variable_sort};
use crate::{Expr, Function, Op, Scope, Sort, Tape, Theory, with_stack};

impl Theory {
    /// Appends the action `name` with arguments from memory. NaN is missing, and a word is read
    /// as a name in a plan is. A mistake leaves the tape as it was.
    pub fn read_action(
        &mut self,
        name: &str,
        arguments: &[Cell],
        tape: &mut Tape,
    ) -> Result<(), Diagnostic> {
        let mut numbers = SmallVec::<[f64; 8]>::new();
        let outline = spell_action(name, arguments, |number| {
            if !number.is_finite() {
                return spell_number(number).into();
            }
            numbers.push(number);
            PlainAction::NUMBER.into()
        });
        let form = || {
            let text = format!(
                "({})",
                spell_action(name, arguments, |it| spell_number(it).into())
            );
            Ok(parse(&Source::new("action", text))?.swap_remove(0))
        };
        self.record_written(outline.as_bytes(), &numbers, form, tape)
    }

    /// Appends the action that `form` writes. A mistake leaves the tape as it was.
    pub fn record_form(&mut self, form: &Form, tape: &mut Tape) -> Result<(), Diagnostic> {
        if form.list().is_none() {
            let fault = Diagnostic::at(&form.span, "expected an action, as in (fwd 1)");
            return Err(fault.hint("an action needs its parentheses, and a table needs `--row`"));
        }
        let open = OpenAction::new(form);
        let outline = open.form.to_string();
        self.record_written(outline.as_bytes(), &open.numbers, || Ok(form.clone()), tape)
    }

    /// Appends the action that `outline` and `numbers` make. `form` is seldom needed.
    #[inline]
    pub(super) fn record_written(
        &mut self,
        outline: &[u8],
        numbers: &[f64],
        form: impl FnOnce() -> Result<Form, Diagnostic>,
        tape: &mut Tape,
    ) -> Result<(), Diagnostic> {
        match self.recipes.get(outline) {
            Some(recipe) if recipe.append(numbers, tape) => Ok(()),
            _ => self.record_new(outline, numbers, form, tape),
        }
    }

    #[cold]
    fn record_new(
        &mut self,
        outline: &[u8],
        numbers: &[f64],
        form: impl FnOnce() -> Result<Form, Diagnostic>,
        tape: &mut Tape,
    ) -> Result<(), Diagnostic> {
        let blanks = self.blanks(outline);
        if let Some(recipe) = blanks.as_ref().and_then(|it| self.recipe_by_analogy(it))
            && recipe.append(numbers, tape)
        {
            self.recipes.insert(outline, recipe);
            return Ok(());
        }
        let form = &form()?;
        let open = OpenAction::new(form);
        if let Ok(recipe) = open.recipe(self)
            && recipe.append(&open.numbers, tape)
        {
            if let Some(blanks) = &blanks {
                self.keep_for_others(blanks, &recipe);
            }
            self.recipes.insert(outline, recipe);
            return Ok(());
        }
        // Checking the action as it is written gives the message in the user's own terms.
        let call = self.read_call(form, &Scope::default())?;
        let is_recorded = Recipe::new(self, &call).append(&[], tape);
        is_recorded
            .then_some(())
            .ok_or_else(|| not_finite(&form.span))
    }
}

fn not_finite(action: &Span) -> Diagnostic {
    Diagnostic::at(action, "an argument of this action is NaN or infinite")
        .hint("write _ for an argument that was not observed")
}

/// The words of an action, as in a [`PlainAction::outline`].
fn spell_action(
    name: &str,
    arguments: &[Cell],
    mut number: impl FnMut(f64) -> Cow<'static, str>,
) -> String {
    let mut text = String::with_capacity(name.len() + 4 * arguments.len());
    text.push_str(&spell_name(name));
    for argument in arguments {
        text.push(' ');
        match argument {
            Cell::Number(value) if !value.is_nan() => text.push_str(&number(*value)),
            Cell::Number(_) | Cell::Missing => text.push('_'),
            Cell::Truth(truth) => text.push_str(if *truth { "#t" } else { "#f" }),
            Cell::Word(word) => text.push_str(&spell_name(word)),
        }
    }
    text
}

/// An action with names in place of its numbers. Of a plain action, they are its
/// [numbers](PlainAction::numbers).
struct OpenAction {
    form: Form,
    numbers: Vec<f64>,
}

impl OpenAction {
    fn new(form: &Form) -> Self {
        let (mut form, mut numbers) = (form.clone(), Vec::new());
        if let FormKind::List(items) = &mut form.kind {
            for argument in items.iter_mut().skip(1) {
                take_numbers(argument, &mut numbers);
            }
        }
        Self { form, numbers }
    }

    fn recipe(&self, theory: &mut Theory) -> Result<Recipe, Diagnostic> {
        let mut scope = Scope::default();
        for index in 0..self.numbers.len() {
            let name = input_name(index);
            let wanted = self.parameter_sort(theory, &name);
            scope = scope.with(&name, input(theory, index, wanted));
        }
        let call = theory.read_call(&self.form, &scope)?;
        Ok(Recipe::new(theory, &call))
    }

    /// The sort of the parameter for which `name` is the whole argument.
    fn parameter_sort(&self, theory: &Theory, name: &str) -> Option<Sort> {
        let (head, arguments) = self.form.list()?.split_first()?;
        let position = arguments.iter().position(|it| it.name() == Some(name))?;
        let action = theory.action(theory.action_named(head.name()?).ok()?);
        variable_sort(theory, action.parameters.get(position)?.variable)
    }
}

/// What stands for input `index` while an action is checked. Where `wanted` is a truth value,
/// the input may be 1 or 0, and any other number makes NaN.
fn input(theory: &mut Theory, index: usize, wanted: Option<Sort>) -> Expr {
    let arena = &mut theory.arena;
    let number = arena.leaf(Op::Argument(index as u32));
    if wanted != Some(Sort::Truth) {
        return number;
    }
    let is_zero = arena.call(Function::Equal, &[number, Expr::ZERO]);
    let is_one = arena.call(Function::Equal, &[number, Expr::ONE]);
    let is_bit = arena.any([is_zero, is_one]);
    arena.select(is_bit, is_one, Expr::NAN)
}

/// The reader refuses this first character, so the name is not one of the user's.
fn input_name(index: usize) -> String {
    format!("{}{index}", char::REPLACEMENT_CHARACTER)
}

fn take_numbers(form: &mut Form, numbers: &mut Vec<f64>) {
    match &mut form.kind {
        FormKind::Number(number) if number.is_finite() && !form.span.text().contains('/') => {
            numbers.push(*number);
            form.kind = FormKind::Name(input_name(numbers.len() - 1));
        }
        FormKind::List(items) if !lists_data(items) => with_stack(|| {
            for item in items {
                take_numbers(item, numbers);
            }
        }),
        _ => {}
    }
}

/// Whether the form has lists of data, where a name would be taken for a symbol.
fn lists_data(items: &[Form]) -> bool {
    let head = items.first().and_then(Form::name).unwrap_or_default();
    ["case", "memq"]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(head))
}
