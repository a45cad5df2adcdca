//! What a row's action or test comes to, once it is known what kinds of cell it reads.

use batc_syntax::{Diagnostic, Form};

use crate::plan::formula::Formula;
use crate::plan::recipe::Recipe;
use crate::{Call, Contents, Expr, Op, Scope, Sort, Theory};

/// The names of a row, as the checker is to see them.
pub(super) struct Bindings {
    pub scope: Scope,
    /// The variables that stand for missing cells.
    pub missing: Vec<Expr>,
    /// How many symbols the theory itself mentions. Any later one is only a word in this row.
    pub symbols: usize,
}

impl Bindings {
    fn missing_in(&self, theory: &Theory, expr: Expr) -> Option<Expr> {
        let variables = theory.arena.find(&[expr], Contents::VARIABLE);
        variables.into_iter().find(|it| self.missing.contains(it))
    }

    /// A symbol in `exprs` that the theory never mentions.
    fn foreign_symbol<'t>(&self, theory: &'t Theory, exprs: &[Expr]) -> Option<&'t str> {
        let mut nodes = theory.arena.children_first(exprs).into_iter();
        nodes.find_map(|node| match theory.arena.op(node) {
            Op::Symbol(id) if id.index() >= self.symbols => Some(theory.vocabulary.symbol_name(id)),
            _ => None,
        })
    }
}

pub(super) trait Meaning: Sized {
    /// The mistake of a row for which it has no value.
    const NOT_FINITE: &str;

    /// Checks `form`, and gives the expressions in it.
    fn expressions(
        theory: &mut Theory,
        form: &Form,
        scope: &Scope,
    ) -> Result<Vec<Expr>, Diagnostic>;

    fn new(theory: &mut Theory, form: &Form, bindings: &Bindings) -> Result<Self, Diagnostic>;
}

impl Meaning for Recipe {
    const NOT_FINITE: &str = "this row makes an argument NaN or infinite";

    fn expressions(
        theory: &mut Theory,
        form: &Form,
        scope: &Scope,
    ) -> Result<Vec<Expr>, Diagnostic> {
        Ok(theory.read_call(form, scope)?.arguments)
    }

    fn new(theory: &mut Theory, form: &Form, bindings: &Bindings) -> Result<Self, Diagnostic> {
        let mut call = theory.read_call(form, &bindings.scope)?;
        let unobserved = theory.open_call(call.action).arguments;
        let mut gaps = Vec::new();
        for (argument, parameter) in call.arguments.iter_mut().zip(unobserved) {
            if let Some(cell) = bindings.missing_in(theory, *argument) {
                gaps.push(Gap { cell, parameter });
                *argument = parameter;
            }
        }
        if let Some(name) = bindings.foreign_symbol(theory, &call.arguments) {
            let message = format!("the theory never mentions the symbol `{name}`");
            let known = theory.vocabulary.symbols.iter().take(bindings.symbols);
            return Err(Diagnostic::at(&form.span, message).suggest(name, known));
        }
        if let Some(gap) = first_unfillable(theory, &call, &gaps) {
            let (cell, action) = (theory.spell(gap.cell), form.span.text());
            let message = format!("`{cell}` is missing, and the action gives it no density");
            return Err(Diagnostic::at(&form.span, message).hint(format!(
                "fill it in, or skip the action with (when (given {cell}) {action})"
            )));
        }
        Ok(Recipe::new(theory, &call))
    }
}

/// An argument that a missing cell leaves unobserved.
struct Gap {
    cell: Expr,
    parameter: Expr,
}

/// Any other mistake in the action is the theory's, and is reported when the action is compiled.
fn first_unfillable<'g>(theory: &mut Theory, call: &Call, gaps: &'g [Gap]) -> Option<&'g Gap> {
    gaps.first()?;
    let likelihood = theory.consequences(call).ok()?.likelihood;
    let has_density = |gap: &Gap| theory.arena.mentions(likelihood, gap.parameter);
    gaps.iter().find(|it| !has_density(it))
}

/// The test of a `when`, an `unless` or an `if`.
pub(super) struct Condition(Formula);

impl Condition {
    /// `None` if the test meets a NaN.
    #[inline]
    pub fn holds(&self, inputs: &[f64]) -> Option<bool> {
        let value = self.0.value(inputs);
        (!value.is_nan()).then_some(value != 0.0)
    }
}

impl Meaning for Condition {
    const NOT_FINITE: &str = "this row makes a test NaN";

    fn expressions(
        theory: &mut Theory,
        form: &Form,
        scope: &Scope,
    ) -> Result<Vec<Expr>, Diagnostic> {
        Ok(vec![theory.expression(form, scope, Some(Sort::Truth))?])
    }

    fn new(theory: &mut Theory, form: &Form, bindings: &Bindings) -> Result<Self, Diagnostic> {
        let test = theory.expression(form, &bindings.scope, Some(Sort::Truth))?;
        if let Some(variable) = bindings.missing_in(theory, test) {
            let name = theory.spell(variable);
            let fault = Diagnostic::at(
                &form.span,
                format!("a test needs `{name}`, which is missing"),
            );
            return Err(fault.hint(format!(
                "guard it, as in (and (given {name}) {})",
                form.span.text()
            )));
        }
        let formula = Formula::new(&theory.arena, test).ok_or_else(|| {
            Diagnostic::at(
                &form.span,
                "a test in `--row` may read only columns and constants",
            )
            .hint("a history is what did happen, so it cannot depend on the state or on chance")
        })?;
        Ok(Self(formula))
    }
}
