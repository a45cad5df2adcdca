//! From steps over state variables to kernels over memory.
//!
//! How a step compiles depends on the belief's layout, which the step changes in turn. The
//! planner is that automaton's transition function; its callers remember the transitions.

mod algebra;
mod atoms;
mod backward;
mod bonus;
mod cells;
mod flat;
mod folding;
mod local;
mod matrix;
mod stage;
mod supplied;

use batc_syntax::Diagnostic;
use batc_theory::{Cell, Expr, Step, Theory, Update};
use indexmap::IndexSet;

pub use crate::fold::{Chain, Gauge, Strain};
pub use backward::Reversal;
pub use cells::{FAULT_COLUMN, FAULT_SCALAR, LOG_EVIDENCE, LOG_WEIGHT, Preset};
pub use local::{LocalPlanner, Placement, Repertoire, RoutineId, Workbench};
pub use matrix::{MatrixStage, Workspaces};
pub use stage::{Spread, Stage};
pub use supplied::{NoiseScale, Supplied};

use crate::fold::{self, Folder};
use cells::{Columns, Scalars};
use flat::Unset;

/// Whether exact methods may be used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Method {
    /// Fold and integrate whatever allows it, and sample the rest.
    #[default]
    Auto,
    /// Sample everything that is uncertain.
    Sample,
}

/// How a belief is held at some point of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayoutId(u32);

impl LayoutId {
    #[inline]
    pub fn number(self) -> u32 {
        self.0
    }

    /// The layout with this [number](Self::number), in a planner that has done the same work.
    pub fn from_number(number: u32) -> Self {
        Self(number)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Layout {
    method: Method,
    folded: fold::Layout,
    may_defer: bool,
    holds_past: bool,
    /// Whether it is a routine's.
    is_part: bool,
    unset: Unset,
    columns: Columns,
}

/// Whether a step may move a state variable to a cheaper place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freedom {
    Free,
    /// It may not, so that the layouts stop changing.
    Settling,
}

/// What one step becomes.
#[derive(Clone, Debug)]
pub struct Advance {
    pub stages: Vec<Stage>,
    pub next: LayoutId,
}

/// The kernels that evaluate queries, leaving the belief as it was.
#[derive(Clone, Debug)]
pub struct Readout {
    pub stages: Vec<Stage>,
    pub outputs: Vec<Output>,
    /// The column of each sample's bonus for exact readings, if samples differ in that.
    pub bonus: Option<u32>,
}

/// Where a readout leaves one query's moments, given all that is sampled.
#[derive(Clone, Copy, Debug)]
pub struct Output {
    pub mean: Cell,
    pub variance: Option<Cell>,
}

#[derive(Clone, Debug, Default)]
pub struct Planner {
    layouts: IndexSet<Layout>,
    scalars: Scalars,
    folder: Folder,
    matrix_count: usize,
    /// The state variables that readouts store in.
    results: Vec<Expr>,
}

impl Planner {
    /// The layout before the prior's steps.
    pub fn start(&mut self, method: Method) -> LayoutId {
        self.intern(Layout {
            method,
            ..Layout::default()
        })
    }

    pub fn layout_count(&self) -> usize {
        self.layouts.len()
    }

    /// What memory must hold before any kernel planned so far runs. The list only grows.
    pub fn presets(&self) -> &[Preset] {
        self.scalars.presets()
    }

    pub fn advance(
        &mut self,
        theory: &mut Theory,
        from: LayoutId,
        step: &Step,
        freedom: Freedom,
    ) -> Result<Advance, Diagnostic> {
        let mut layout = self.layouts[from.0 as usize].clone();
        let stages = self.fold_and_lay_out(theory, &mut layout, step, freedom)?;
        Ok(Advance {
            stages,
            next: self.intern(layout),
        })
    }

    /// `queries` are ground and free of checks, and `fault` is what their checks find.
    pub fn readout(
        &mut self,
        theory: &mut Theory,
        at: LayoutId,
        queries: &[Expr],
        fault: Expr,
    ) -> Result<Readout, Diagnostic> {
        let mut layout = self.layouts[at.0 as usize].clone();
        let answers = self.folder.ask(theory, &layout.folded, queries, fault);
        let moments = answers.moments.iter().flat_map(|it| [it.mean, it.variance]);
        let values: Vec<Expr> = moments.collect();
        layout.unset.require(theory, &values)?;
        while self.results.len() < values.len() {
            self.results.push(theory.arena.fresh_auxiliary());
        }
        // A sampled variable is read where it lies, which spares a copy for each row of a stream.
        let is_in_place = |value| layout.columns.variables().any(|it| it == value);
        let place = |(&result, &value)| if is_in_place(value) { value } else { result };
        let targets: Vec<Expr> = self.results.iter().zip(&values).map(place).collect();
        let updates = targets
            .iter()
            .zip(&values)
            .map(|(&target, &value)| Update { target, value })
            .filter(|it| it.target != it.value);
        let step = Step {
            updates: updates.collect(),
            fault: answers.fault,
            ..Step::default()
        };
        let stages = self.lay_out(theory, &mut layout, &step, Freedom::Free)?;
        let mut outputs = Vec::new();
        for (pair, moments) in targets.chunks(2).zip(answers.moments) {
            let mut cell_of = |target| self.scalars.cell_of(theory, &layout.columns, target);
            outputs.push(Output {
                mean: cell_of(pair[0])?,
                variance: Some(cell_of(pair[1])?).filter(|_| moments.variance != Expr::ZERO),
            });
        }
        Ok(Readout {
            stages,
            outputs,
            bonus: layout.columns.bonus(),
        })
    }

    /// Where a belief holds its sampled variables, and those of `atoms` that have a value and
    /// are not folded.
    pub fn cells(
        &mut self,
        theory: &mut Theory,
        at: LayoutId,
        atoms: &[Expr],
    ) -> Result<indexmap::IndexMap<Expr, Cell>, Diagnostic> {
        let layout = &self.layouts[at.0 as usize];
        let folded: batc_theory::ExprSet = layout.folded.variables().collect();
        let mut cells = indexmap::IndexMap::new();
        for variable in layout.columns.variables().chain(atoms.iter().copied()) {
            if !folded.contains(&variable) && layout.unset.require(theory, &[variable]).is_ok() {
                let cell = self.scalars.cell_of(theory, &layout.columns, variable)?;
                cells.insert(variable, cell);
            }
        }
        Ok(cells)
    }

    /// The state variables that differ between samples.
    pub fn sampled(&self, at: LayoutId) -> impl Iterator<Item = Expr> + '_ {
        self.layouts[at.0 as usize].columns.variables()
    }

    fn lay_out(
        &mut self,
        theory: &mut Theory,
        layout: &mut Layout,
        step: &Step,
        freedom: Freedom,
    ) -> Result<Vec<Stage>, Diagnostic> {
        let stage = self.stage(theory, layout, step, freedom)?;
        Ok(if stage.kernel.stores.is_empty() {
            Vec::new()
        } else {
            vec![stage]
        })
    }

    fn stage(
        &mut self,
        theory: &mut Theory,
        layout: &mut Layout,
        step: &Step,
        freedom: Freedom,
    ) -> Result<Stage, Diagnostic> {
        let step = layout.unset.resolve(theory, step)?;
        Stage::of(
            theory,
            &mut self.scalars,
            &mut layout.columns,
            &step,
            freedom,
        )
    }

    fn intern(&mut self, layout: Layout) -> LayoutId {
        LayoutId(self.layouts.insert_full(layout).0 as u32)
    }
}
