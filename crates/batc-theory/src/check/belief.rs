//! Questions about the agent's own belief, which only an online program may ask.

use batc_syntax::{Diagnostic, Form};

use super::{Checked, Checker, Scope, shape};
use crate::{Expr, Function, Op, Sort};

pub fn degree(checker: &mut Checker, form: &Form, items: &[Form], scope: &Scope) -> Checked<Expr> {
    let [test] = shape::exactly(form, items, "(bel TEST)")?;
    let test = checker.sorted(test, scope, Sort::Truth)?;
    checker.mean_of(test, form)
}

pub fn mean(checker: &mut Checker, form: &Form, items: &[Form], scope: &Scope) -> Checked<Expr> {
    let [value] = shape::exactly(form, items, "(expect NUMBER)")?;
    let value = checker.sorted(value, scope, Sort::Real)?;
    checker.mean_of(value, form)
}

pub fn confidence(
    checker: &mut Checker,
    form: &Form,
    items: &[Form],
    scope: &Scope,
) -> Checked<Expr> {
    let [value, radius] = shape::exactly(form, items, "(conf NUMBER RADIUS)")?;
    let value = checker.sorted(value, scope, Sort::Real)?;
    let radius = checker.sorted(radius, scope, Sort::Real)?;
    let mean = checker.mean_of(value, form)?;
    let arena = &mut checker.theory.arena;
    let low = arena.call(Function::Sub, &[mean, radius]);
    let high = arena.call(Function::Add, &[mean, radius]);
    let sides = [[low, value], [value, high]].map(|pair| arena.call(Function::AtMost, &pair));
    let is_near = arena.all(sides);
    checker.mean_of(is_near, form)
}

impl Checker<'_> {
    /// A definition may ask about belief, as long as only online programs use it.
    pub(super) fn check_definitions_for_any_use(&mut self) -> Checked<()> {
        self.may_ask_belief = true;
        self.check_definitions()?;
        self.may_ask_belief = false;
        let arena = &self.theory.arena;
        self.inlined
            .retain(|_, body| !arena.contains(*body, crate::Contents::MEAN));
        Ok(())
    }

    fn mean_of(&mut self, value: Expr, form: &Form) -> Checked<Expr> {
        if !self.may_ask_belief {
            let message = "only a program under `batc run` can ask about belief";
            return Err(Diagnostic::at(&form.span, message)
                .hint("elsewhere an expression reads the true state, as in (< h 3)"));
        }
        Ok(self.theory.arena.make(Op::Mean, &[value]))
    }
}
