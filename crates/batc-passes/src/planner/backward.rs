//! Plans the backward pass of an exact smoother.

use batc_syntax::Diagnostic;
use batc_theory::{Expr, ExprSet, Step, Theory};

use super::{Advance, Chain, Freedom, Gauge, Layout, LayoutId, Planner};

/// How to go back over one step of a wholly folded belief.
#[derive(Clone, Debug)]
pub struct Reversal {
    /// Run in place of the step, it leaves the twin's arguments in the scalars `arguments`.
    pub recording: Advance,
    pub arguments: Vec<u32>,
    /// From the state after the step to the state before it.
    pub twin: Step,
}

impl Planner {
    /// The same belief, with the flat fluents that `roots` read folded from now on.
    pub fn admitting(
        &mut self,
        theory: &mut Theory,
        at: LayoutId,
        roots: &[Expr],
    ) -> Result<LayoutId, Diagnostic> {
        let mut layout = self.layouts[at.0 as usize].clone();
        let flat = layout.unset.flat_among(theory, roots)?;
        layout.folded.admit(&mut theory.arena, &flat);
        Ok(self.intern(layout))
    }

    /// The layout from which twins start, once a history has ended in `end`: only what was not
    /// folded is left.
    pub fn turning(&mut self, end: LayoutId) -> LayoutId {
        let mut layout = self.layouts[end.0 as usize].clone();
        layout.folded.clear();
        self.intern(layout)
    }

    /// For the beliefs of layout `at`, in a history that overwrites or forgets `moving`.
    pub fn gauge(
        &mut self,
        theory: &mut Theory,
        at: LayoutId,
        moving: &ExprSet,
    ) -> Result<Gauge, Diagnostic> {
        let folded = &self.layouts[at.0 as usize].folded;
        folded.gauge(moving, |it| self.scalars.scalar_of(theory, it))
    }

    /// `step` leads from `from` to `next`. The reversal of an empty step from a layout to its
    /// [turning](Self::turning) draws all that was folded.
    pub fn reverse(
        &mut self,
        theory: &mut Theory,
        from: LayoutId,
        step: &Step,
        next: LayoutId,
        chain: Chain,
    ) -> Result<Option<Reversal>, Diagnostic> {
        let mut layout = Layout {
            holds_past: true,
            ..self.layouts[from.0 as usize].clone()
        };
        let keeping = self
            .folder
            .keeping_past(&mut theory.arena, &mut layout.folded, step, chain);
        let stages = self.fold_and_lay_out(theory, &mut layout, &keeping.step, Freedom::Free)?;
        let next = &self.layouts[next.0 as usize].folded;
        let twin = self
            .folder
            .twin(&mut theory.arena, &keeping, &layout.folded, next);
        let Some(twin) = twin.filter(|_| layout.columns.in_use().is_empty()) else {
            return Ok(None);
        };
        let arguments = twin
            .arguments
            .iter()
            .map(|&it| self.scalars.scalar_of(theory, it));
        Ok(Some(Reversal {
            arguments: arguments.collect::<Result<_, _>>()?,
            recording: Advance {
                stages,
                next: self.intern(layout),
            },
            twin: twin.step,
        }))
    }
}
