//! Where folding joins the planner.

use batc_syntax::Diagnostic;
use batc_theory::{ExprMap, Step, Theory};

use super::{Advance, Freedom, Layout, LayoutId, Method, Planner, Stage};
use crate::fold::{Description, Piece, Surroundings, drawn_flat};

impl Planner {
    /// The same belief, from which Gaussian readings of other priors may be put off. Its evidence
    /// and its answers are then incomplete until [`Self::settle`].
    pub fn deferring(&mut self, at: LayoutId) -> LayoutId {
        self.intern(Layout {
            may_defer: true,
            ..self.layouts[at.0 as usize].clone()
        })
    }

    /// What brings in the readings that have been put off, if there are any.
    pub fn settle(
        &mut self,
        theory: &mut Theory,
        from: LayoutId,
    ) -> Result<Option<Advance>, Diagnostic> {
        let mut layout = self.layouts[from.0 as usize].clone();
        if !self.folder.owes_weight(theory, &layout.folded) {
            return Ok(None);
        }
        let step = self.folder.settle(theory, &mut layout.folded);
        let stages = self.lay_out(theory, &mut layout, &step, Freedom::Free)?;
        Ok(Some(Advance {
            stages,
            next: self.intern(layout),
        }))
    }

    /// What draws every folded variable, so that each has a cell.
    pub fn unfold(&mut self, theory: &mut Theory, from: LayoutId) -> Result<Advance, Diagnostic> {
        let mut layout = self.layouts[from.0 as usize].clone();
        let step = self.folder.unfold_all(theory, &mut layout.folded);
        let stages = self.lay_out(theory, &mut layout, &step, Freedom::Free)?;
        Ok(Advance {
            stages,
            next: self.intern(layout),
        })
    }

    /// The folded part of a belief.
    pub fn folded(&self, at: LayoutId) -> &crate::fold::Layout {
        &self.layouts[at.0 as usize].folded
    }

    /// The folded part of a belief as a prior, given a memory's `scalars`. A parameter that
    /// differs between samples stays an auxiliary.
    pub fn describe(
        &mut self,
        theory: &mut Theory,
        at: LayoutId,
        scalars: &[f64],
    ) -> Result<Description, Diagnostic> {
        let layout = &self.layouts[at.0 as usize];
        let mut numbers = ExprMap::default();
        for parameter in layout.folded.parameters(&theory.arena) {
            if let batc_theory::Cell::Scalar(scalar) =
                self.scalars.cell_of(theory, &layout.columns, parameter)?
            {
                let value = scalars.get(scalar as usize).copied().unwrap_or(0.0);
                numbers.insert(parameter, theory.arena.real(value));
            }
        }
        Ok(self
            .folder
            .describe(&mut theory.arena, &layout.folded, Some(&numbers)))
    }

    /// The stages for `step`, folded as far as the method allows.
    pub(super) fn fold_and_lay_out(
        &mut self,
        theory: &mut Theory,
        layout: &mut Layout,
        step: &Step,
        freedom: Freedom,
    ) -> Result<Vec<Stage>, Diagnostic> {
        if layout.method == Method::Sample {
            if let Some(&flat) = drawn_flat(&theory.arena, &step.updates).first() {
                return Err(theory.unset_error(flat));
            }
            let varying = layout.columns.variables().collect();
            let refusing = self
                .folder
                .refusing_unseen(theory, &layout.folded, step, &varying);
            return self.lay_out(theory, layout, refusing.as_ref().unwrap_or(step), freedom);
        }
        let surroundings = Surroundings {
            varying: layout.columns.variables().collect(),
            flat: layout.unset.flat_among(theory, &step.roots())?,
            may_defer: layout.may_defer,
            holds_past: layout.holds_past,
            is_part: layout.is_part,
        };
        let (mut stages, mut matrices) = (Vec::new(), Vec::new());
        for piece in self
            .folder
            .fold(theory, &mut layout.folded, step, surroundings)
        {
            match piece {
                Piece::Matrix(matrix) => {
                    matrices.push(self.lay_out_matrix(theory, layout, matrix)?)
                }
                Piece::Step(step) if matrices.is_empty() => {
                    stages.extend(self.lay_out(theory, layout, &step, freedom)?)
                }
                Piece::Step(step) => {
                    let stage = self.stage(theory, layout, &step, freedom)?;
                    stages.push(Stage {
                        matrices: std::mem::take(&mut matrices),
                        ..stage
                    });
                }
            }
        }
        Ok(stages)
    }
}
