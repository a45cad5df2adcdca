//! Plans one step as if the belief held only the clusters that it touches.

use std::mem;
use std::sync::Arc;

use batc_syntax::Diagnostic;
use batc_theory::{CellTable, Expr, ExprMap, Theory};

use super::super::cells::RESERVED;
use super::super::{Freedom, Layout, Planner, Spread, Stage};
use super::clusters::{Cluster, KindId, Kinds, Manner, Parts};
use super::window::Window;
use crate::fold::Report;
use crate::{Instance, Instances};

/// What a template does in one kind of window. Its cells are its own, and it speaks of the
/// variables of the window that it was planned for.
#[derive(Clone, Debug)]
pub struct Routine {
    pub stages: Vec<Stage>,
    /// Where each of those variables is in the window.
    pub positions: ExprMap<u32>,
    /// What its scalars hold, after the reserved ones.
    pub scalars: Vec<Reference>,
    pub column_count: u32,
    pub columns_before: Vec<(Reference, u32)>,
    pub report: Report,
    /// `None` if it leaves the layout as it was.
    pub change: Option<Change>,
    /// Whether it serves only the variables that it was planned for.
    pub is_particular: bool,
}

#[derive(Clone, Debug)]
pub struct Change {
    pub manner: Manner,
    /// With their members as positions in the window.
    pub clusters: Vec<(KindId, Vec<u32>)>,
    pub columns: Vec<(Reference, u32)>,
}

#[derive(Clone, Copy, Debug)]
pub enum Reference {
    /// By its position in the window.
    Member(u32),
    /// An open parameter, or something that folding made for members.
    Other(Expr),
}

/// What a routine is planned from.
pub struct Occasion<'a> {
    pub instances: &'a Instances,
    pub instance: Instance,
    pub window: &'a Window,
    pub manner: Manner,
    pub freedom: Freedom,
}

impl Planner {
    pub(super) fn plan_routine(
        &mut self,
        theory: &mut Theory,
        kinds: &mut Kinds,
        occasion: &Occasion,
    ) -> Result<Routine, Diagnostic> {
        let Occasion { window, manner, .. } = *occasion;
        let (step, images) = (occasion.instances).step(&mut theory.arena, occasion.instance);
        let mut positions: ExprMap<u32> = window.members.iter().copied().zip(0..).collect();
        positions.extend(images.into_iter().zip(window.slots.iter().copied()));
        let facts_of = |it: Cluster| kinds.facts_of(&mut theory.arena, &mut self.folder, &it);
        let before = Layout::from(Parts {
            manner,
            facts: window.clusters().flat_map(facts_of).collect(),
            columns: ExprMap::default(),
            report: Report::default(),
        });

        let (mut layout, all_scalars) = (before.clone(), mem::take(&mut self.scalars));
        layout.is_part = true;
        let stages = self.fold_and_lay_out(theory, &mut layout, &step, occasion.freedom);
        let scalars = mem::replace(&mut self.scalars, all_scalars);
        let stages = stages?;
        self.folder.discount(&layout.folded);
        layout.folded.keep_stating(theory, &before.folded);

        let reference = |it| match positions.get(&it) {
            Some(&position) => Reference::Member(position),
            None => Reference::Other(it),
        };
        let references = |columns: &ExprMap<u32>| {
            let columns = columns.iter();
            columns.map(|(&it, &at)| (reference(it), at)).collect()
        };
        let (before, after) = (Parts::from(before), Parts::from(layout));
        let is_same = (manner, &before.facts, &before.columns)
            == (after.manner, &after.facts, &after.columns);
        let clusters = kinds.clusters(theory, &mut self.folder, after.facts)?;
        let in_window = |cluster: Cluster| {
            let members = cluster.members.iter().map(|it| positions[it]);
            (cluster.kind, members.collect())
        };
        let change = Change {
            manner: after.manner,
            clusters: clusters.into_iter().map(in_window).collect(),
            columns: references(&after.columns),
        };
        let all_kinds = window.kinds().chain(change.clusters.iter().map(|it| it.0));
        let may_name_fluents = stages.iter().any(|it| it.fault != Spread::Absent) && { all_kinds }
            .any(|it| kinds.may_lack_values(it));
        let columns = stages.iter().flat_map(|it| it.columns.iter());
        let columns = columns.chain(before.columns.values());
        Ok(Routine {
            scalars: scalars.variables().into_iter().map(reference).collect(),
            column_count: columns.max().map_or(RESERVED, |last| last + 1),
            columns_before: references(&before.columns),
            report: after.report,
            change: (!is_same).then_some(change),
            // A matrix operation remembers its covariance from one run to the next.
            is_particular: may_name_fluents || stages.iter().any(|it| !it.matrices.is_empty()),
            positions,
            stages,
        })
    }
}

impl Stage {
    /// A routine's stage on the belief's cells, of which `columns` hold the state.
    pub fn placed(&self, cells: &Arc<CellTable>, columns: &Arc<[u32]>) -> Self {
        let matrices = self.matrices.iter().map(|it| it.placed(&cells.scalars));
        Self {
            matrices: matrices.collect(),
            kernel: Arc::clone(&self.kernel),
            step: Arc::clone(&self.step),
            cells: Some(Arc::clone(cells)),
            columns: Arc::clone(columns),
            ..*self
        }
    }
}
