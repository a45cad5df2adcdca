//! Keeps the [bonus](batc_theory::bonus_for) for exact readings out of the evidence.
//!
//! A bonus that all samples share decides nothing, so the weight goes without it. Any other is also
//! added to each sample's [`Expr::BONUS`], whose mean the evidence loses when it is read.

use batc_syntax::Diagnostic;
use batc_theory::{Contents, Expr, Function, Op, Ranked, Step, Theory, Update, bonus_for};

use super::cells::{Columns, Scalars};
use super::{LayoutId, Planner};

impl Planner {
    /// The belief that a prior ends in, as the start of a history. Its own bonus is no evidence.
    pub fn after_prior(&mut self, end: LayoutId) -> LayoutId {
        let layout = &self.layouts[end.0 as usize];
        if layout.columns.bonus().is_none() {
            return end;
        }
        let mut layout = layout.clone();
        layout.columns.release(Expr::BONUS);
        self.intern(layout)
    }
}

/// `step` is over cells. If folding has put a bonus in its weight, it sets [`Expr::BONUS`] to that.
pub fn account_for(
    theory: &mut Theory,
    scalars: &mut Scalars,
    columns: &Columns,
    step: &mut Step,
) -> Result<(), Diagnostic> {
    let arena = &mut theory.arena;
    let mut bonuses = Vec::new();
    for term in &mut step.log_weights {
        if let Some(ranked) = Ranked::of(arena, *term, Contents::VARYING) {
            *term = ranked.log;
            bonuses.push(bonus_for(arena, ranked.hits));
        }
    }
    bonuses.retain(|&it| arena.contains(it, Contents::VARYING));
    step.log_weights.extend(&bonuses);
    for folded in step.updates.extract_if(.., |it| it.target == Expr::BONUS) {
        match arena.contains(folded.value, Contents::VARYING) {
            true => bonuses.push(folded.value),
            false => step
                .log_weights
                .push(arena.call(Function::Neg, &[folded.value])),
        }
    }
    if !bonuses.is_empty() {
        let before = scalars.cell_of(theory, columns, Expr::BONUS)?;
        bonuses.push(theory.arena.leaf(Op::Cell(before)));
        step.updates.push(Update {
            target: Expr::BONUS,
            value: theory.arena.sum(bonuses),
        });
    }
    Ok(())
}
