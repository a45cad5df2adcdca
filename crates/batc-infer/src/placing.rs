//! Routes over many objects: each action is shared code and a table of the cells that it runs on.

use std::sync::Arc;

use batc_jit::Code;
use batc_passes::{Instance, LayoutId, LocalPlanner, Placement, RoutineId, Workbench};
use batc_theory::{Expr, Tape};
use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::engine::Summary;
use crate::rehearsal::Rehearsal;
use crate::route::Route;
use crate::{CompiledStage, Engine, Error, Move, MoveId};

/// The moves that have been made from routines.
#[derive(Default)]
pub struct Placed {
    routines: FxHashMap<RoutineId, CompiledRoutine>,
    /// By placement, and by the number of a list of columns.
    moves: FxHashMap<(Placement, usize), MoveId>,
    lists: IndexSet<Arc<[u32]>, FxBuildHasher>,
    /// The list that was numbered last, which nearly always comes next.
    latest_list: Option<(Arc<[u32]>, usize)>,
    /// Those that left the layout of this version as it was.
    resting: FxHashMap<Instance, MoveId>,
    version: u64,
}

struct CompiledRoutine {
    /// Each stage's code, and how many sources of noise it has.
    stages: Vec<(Code, usize)>,
    summary: Summary,
}

/// Stands where a move or a route leads to no one layout.
const NO_LAYOUT: u32 = u32::MAX;

impl Placed {
    fn number_of(&mut self, columns: &Arc<[u32]>) -> usize {
        match &self.latest_list {
            Some((latest, number)) if Arc::ptr_eq(latest, columns) => *number,
            _ => {
                let number = self.lists.insert_full(Arc::clone(columns)).0;
                self.latest_list.insert((Arc::clone(columns), number)).1
            }
        }
    }
}

impl Engine {
    /// As [`Self::follow`]. With a rehearsal, each instance is first given what is certain.
    pub(crate) fn place<'t>(
        &mut self,
        from: LayoutId,
        instances: &[Instance],
        tape: Option<&'t Tape>,
        rehearsal: Option<&mut Rehearsal>,
    ) -> Result<Route<'t>, Error> {
        if instances.is_empty() {
            return Ok(Route::begun(from, 0, tape));
        }
        let mut planner = LocalPlanner::open(self.workbench(), from)?;
        let route = self.place_by(&mut planner, instances, tape, rehearsal)?;
        let end = planner.close(self.workbench());
        Ok(Route { end, ..route })
    }

    /// The route's end is no layout, since only the planner knows it.
    pub(crate) fn place_by<'t>(
        &mut self,
        planner: &mut LocalPlanner,
        instances: &[Instance],
        tape: Option<&'t Tape>,
        mut rehearsal: Option<&mut Rehearsal>,
    ) -> Result<Route<'t>, Error> {
        let mut route = Route::begun(LayoutId::from_number(NO_LAYOUT), instances.len(), tape);
        let (mut rest, mut scalars) = (route.arguments, Vec::new());
        for &instance in instances {
            let mut instance = instance;
            if let Some(rehearsal) = &mut rehearsal {
                planner.discrete_scalars(self.workbench(), instance, &mut scalars)?;
                instance = self.given(instance, &scalars, rehearsal);
            }
            let id = self.move_of_instance(planner, instance)?;
            let count = self.add_leg(&mut route, id, tape).arguments as usize;
            if let Some(rehearsal) = &mut rehearsal {
                rehearsal.take(
                    self.program(),
                    id,
                    rest.split_off(..count).unwrap_or_default(),
                );
            }
        }
        Ok(route)
    }

    fn given(
        &mut self,
        instance: Instance,
        scalars: &[Option<(Expr, u32)>],
        rehearsal: &mut Rehearsal,
    ) -> Instance {
        if scalars.is_empty() {
            return instance;
        }
        let mut value = |(variable, scalar)| rehearsal.value(self, variable, scalar);
        let values: Vec<Option<Expr>> = scalars.iter().map(|it| it.and_then(&mut value)).collect();
        self.instances.given(&mut self.theory, instance, &values)
    }

    pub(crate) fn move_of_instance(
        &mut self,
        planner: &mut LocalPlanner,
        instance: Instance,
    ) -> Result<MoveId, Error> {
        let version = planner.version();
        if std::mem::replace(&mut self.placed.version, version) != version {
            // Clearing would cost as much as the table was ever large.
            self.placed.resting = FxHashMap::default();
        }
        if let Some(&id) = self.placed.resting.get(&instance) {
            return Ok(id);
        }
        let placement = planner.advance(self.workbench(), instance)?;
        let id = self.placed_move(placement, planner)?;
        if planner.version() == version {
            self.placed.resting.insert(instance, id);
        }
        Ok(id)
    }

    pub(crate) fn workbench(&mut self) -> Workbench<'_> {
        Workbench {
            theory: &mut self.theory,
            planner: &mut self.planner,
            repertoire: &mut self.repertoire,
            instances: &self.instances,
        }
    }

    fn placed_move(
        &mut self,
        placement: Placement,
        planner: &LocalPlanner,
    ) -> Result<MoveId, Error> {
        self.compile_routine(placement.routine)?;
        let list = self.placed.number_of(planner.columns());
        let (columns, routine) = (
            &self.placed.lists[list],
            &self.placed.routines[&placement.routine],
        );
        let key = (placement, list);
        let make = |(placement, _): &(Placement, usize)| {
            let plans = self.repertoire.stages(placement.routine).iter();
            let stages = plans.zip(&routine.stages).map(|(plan, (code, noises))| {
                let plan = plan.placed(&placement.cells, columns);
                CompiledStage::new(code.on_cells(&placement.cells), plan, *noises)
            });
            self.moves.push(Move {
                stages: stages.collect(),
                next: LayoutId::from_number(NO_LAYOUT),
                summary: routine.summary,
                reports: Vec::new(),
            });
            MoveId::last_of(&self.moves)
        };
        Ok(*self.placed.moves.entry(key).or_insert_with_key(make))
    }

    fn compile_routine(&mut self, id: RoutineId) -> Result<(), Error> {
        if !self.placed.routines.contains_key(&id) {
            let plans = self.repertoire.stages(id).to_vec();
            let summary = self.summarise(&plans);
            let stages = self.compile_stages(plans)?.into_iter();
            let stages = stages.map(|it| (it.code, it.noises)).collect();
            let routine = CompiledRoutine { stages, summary };
            self.placed.routines.insert(id, routine);
        }
        Ok(())
    }
}
