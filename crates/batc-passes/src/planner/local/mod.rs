//! Planning for instances, at a cost that does not depend on the size of the belief.
//!
//! The layout is held as clusters. An instance touches a few of them, its *window*. What its
//! template does there depends only on the kinds of those clusters, so it is planned once, as a
//! *routine* on cells of its own. An action is then a routine and a table of the belief's cells.

mod clusters;
mod open;
mod routine;
mod window;

use std::sync::Arc;

use batc_syntax::Diagnostic;
use batc_theory::{Cell, CellTable, Expr, ExprSet, Theory};
use rustc_hash::FxHashMap;

use super::cells::RESERVED;
use super::{Freedom, LayoutId, Planner, Stage};
use crate::transitions::VARIANTS;
use crate::{Instance, Instances, TemplateId};
use clusters::{Cluster, Kinds, Manner, Parts, Standing};
use open::OpenLayout;
use routine::{Occasion, Reference, Routine};
use window::Window;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RoutineId(u32);

impl RoutineId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What one instance becomes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placement {
    pub routine: RoutineId,
    pub cells: Arc<CellTable>,
}

/// What a [`LocalPlanner`] keeps from one route to the next.
#[derive(Clone, Debug, Default)]
pub struct Repertoire {
    kinds: Kinds,
    routines: Vec<Routine>,
    /// By the kinds in a window and the positions of the slots, and then, where a routine is
    /// particular, by the members too.
    known: FxHashMap<(TemplateId, Manner), FxHashMap<Vec<u32>, RoutineId>>,
    window: Window,
    key: Vec<u32>,
    /// The last layout, which the next route is likely to start from.
    latest: Option<OpenLayout>,
    /// How many layouts have had a [version](LocalPlanner::version).
    versions: u64,
}

/// Takes one layout along some instances.
#[derive(Clone)]
pub struct LocalPlanner {
    layout: OpenLayout,
    /// The columns that hold the state at any time in the last instance.
    columns: Arc<[u32]>,
}

impl Repertoire {
    pub fn stages(&self, routine: RoutineId) -> &[Stage] {
        &self.routines[routine.index()].stages
    }

    fn next_version(&mut self) -> u64 {
        self.versions += 1;
        self.versions
    }
}

/// What planning an instance works with.
pub struct Workbench<'a> {
    pub theory: &'a mut Theory,
    pub planner: &'a mut Planner,
    pub repertoire: &'a mut Repertoire,
    pub instances: &'a Instances,
}

impl LocalPlanner {
    pub fn open(bench: Workbench, at: LayoutId) -> Result<Self, Diagnostic> {
        let (planner, repertoire) = (bench.planner, bench.repertoire);
        let layout = match repertoire.latest.take() {
            // What is planned must not depend on whether the layout was at hand.
            Some(mut latest) if latest.id == Some(at) => {
                if latest.columns.renew() {
                    latest.version = repertoire.next_version();
                }
                latest
            }
            _ => {
                let parts = Parts::from(planner.layouts[at.0 as usize].clone());
                let mut layout = OpenLayout::new(at, parts.manner, parts.report, parts.columns);
                let kinds = &mut repertoire.kinds;
                for cluster in kinds.clusters(bench.theory, &mut planner.folder, parts.facts)? {
                    layout.add(cluster);
                }
                layout.version = repertoire.next_version();
                layout
            }
        };
        Ok(Self {
            columns: layout.columns.listed(),
            layout,
        })
    }

    /// A number that stays the same for as long as the layout does, and is no other layout's.
    pub fn version(&self) -> u64 {
        self.layout.version
    }

    /// The layout that it has reached, which the next planner can take up at no cost.
    pub fn close(mut self, mut bench: Workbench) -> LayoutId {
        let id = self.layout_id(&mut bench);
        bench.repertoire.latest = Some(self.layout);
        id
    }

    /// The layout that it has reached. After a change, this costs as much as the layout is large.
    pub fn layout_id(&mut self, bench: &mut Workbench) -> LayoutId {
        let (planner, repertoire) = (&mut *bench.planner, &mut *bench.repertoire);
        let id = self.layout.id.unwrap_or_else(|| {
            let (arena, folder) = (&mut bench.theory.arena, &mut planner.folder);
            let facts_of = |it| repertoire.kinds.facts_of(arena, folder, it);
            let whole = super::Layout::from(Parts {
                manner: self.layout.manner,
                facts: self.layout.clusters().flat_map(facts_of).collect(),
                columns: self.layout.columns.numbers.clone(),
                report: self.layout.report.clone(),
            });
            // A stream whose layouts never repeat must come to sample, and so to rest.
            if planner.folder.count(&whole.folded) {
                repertoire.known.clear();
                self.layout.version = repertoire.next_version();
            }
            planner.intern(whole)
        });
        self.layout.id = Some(id);
        id
    }

    /// A layout that serves to read `variables`. It has their clusters, and all the columns.
    pub fn part_about(&self, bench: Workbench, variables: &[Expr]) -> LayoutId {
        let homes = variables.iter().filter_map(|&it| self.layout.home(it));
        let firsts: ExprSet = homes.map(|it| it.first).collect();
        let (arena, folder) = (&mut bench.theory.arena, &mut bench.planner.folder);
        let facts_of = |it| {
            bench
                .repertoire
                .kinds
                .facts_of(arena, folder, self.layout.cluster(it))
        };
        let part = super::Layout::from(Parts {
            manner: self.layout.manner,
            facts: firsts.into_iter().flat_map(facts_of).collect(),
            columns: self.layout.columns.numbers.clone(),
            report: self.layout.report.about(variables),
        });
        bench.planner.intern(part)
    }

    /// Where a variable that is not folded lies.
    pub fn cell_of(&self, bench: Workbench, variable: Expr) -> Result<Cell, Diagnostic> {
        match self.layout.columns.numbers.get(&variable) {
            Some(&column) => Ok(Cell::Column(column)),
            None => (bench.planner.scalars.scalar_of(bench.theory, variable)).map(Cell::Scalar),
        }
    }

    /// For each that `instance` touches, the variable and its scalar if its value would simplify
    /// the step. There are none where nothing is uncertain, since one routine then serves all.
    pub fn discrete_scalars(
        &self,
        bench: Workbench,
        instance: Instance,
        found: &mut Vec<Option<(Expr, u32)>>,
    ) -> Result<(), Diagnostic> {
        let (
            kinds,
            Planner {
                folder, scalars, ..
            },
        ) = (&mut bench.repertoire.kinds, bench.planner);
        let mut is_uncertain = bench.instances.is_costly(instance);
        found.clear();
        for variable in bench.instances.touched(instance) {
            let standing = match self.layout.home(variable) {
                Some(home) => kinds.standing(self.layout.cluster(home.first).kind, home.position),
                None => {
                    let plain = kinds.plain(bench.theory, folder, variable)?;
                    kinds.standing(plain, 0)
                }
            };
            is_uncertain |= standing == Standing::Uncertain;
            found.push((standing == Standing::Discrete).then_some((variable, 0)));
        }
        if !is_uncertain || found.iter().all(Option::is_none) {
            found.clear();
        }
        for (variable, scalar) in found.iter_mut().flatten() {
            *scalar = scalars.scalar_of(bench.theory, *variable)?;
        }
        Ok(())
    }

    pub fn advance(
        &mut self,
        mut bench: Workbench,
        instance: Instance,
    ) -> Result<Placement, Diagnostic> {
        let Repertoire { kinds, window, .. } = bench.repertoire;
        let (folder, touched) = (&mut bench.planner.folder, bench.instances.touched(instance));
        window.look_at(bench.theory, folder, kinds, &self.layout, touched)?;
        let routine = self.routine_for(&mut bench, instance)?;
        let cells = Arc::new(self.perform(&mut bench, routine)?);
        Ok(Placement { routine, cells })
    }

    /// The columns that may hold state during the last instance or after it.
    pub fn columns(&self) -> &Arc<[u32]> {
        &self.columns
    }

    fn routine_for(
        &self,
        bench: &mut Workbench,
        instance: Instance,
    ) -> Result<RoutineId, Diagnostic> {
        let (repertoire, manner) = (&mut *bench.repertoire, self.layout.manner);
        let (window, key) = (&repertoire.window, &mut repertoire.key);
        let known = repertoire.known.entry((instance.template, manner));
        let known = known.or_default();
        key.clear();
        key.extend(window.slots.iter().copied());
        key.extend(window.kinds().map(|it| it.0));
        let general = known.get(key).copied();
        if let Some(id) = general.filter(|it| !repertoire.routines[it.index()].is_particular) {
            return Ok(id);
        }
        let general_length = key.len();
        key.extend(window.members.iter().map(|it| it.index() as u32));
        if let Some(&id) = known.get(key) {
            return Ok(id);
        }
        let occasion = Occasion {
            instances: bench.instances,
            instance,
            window,
            manner,
            freedom: match known.len() < VARIANTS {
                true => Freedom::Free,
                false => Freedom::Settling,
            },
        };
        let routine =
            (bench.planner).plan_routine(bench.theory, &mut repertoire.kinds, &occasion)?;
        let id = RoutineId(repertoire.routines.len() as u32);
        if routine.is_particular {
            known.insert(key.clone(), id);
        }
        known.insert(key[..general_length].to_vec(), id);
        repertoire.routines.push(routine);
        Ok(id)
    }

    /// Finds the routine's cells in this window, and changes the layout as it does.
    fn perform(&mut self, bench: &mut Workbench, id: RoutineId) -> Result<CellTable, Diagnostic> {
        let (
            theory,
            Planner {
                folder, scalars, ..
            },
        ) = (&mut *bench.theory, &mut *bench.planner);
        let (routine, layout) = (&bench.repertoire.routines[id.index()], &mut self.layout);
        let members = &bench.repertoire.window.members;
        let member = |it: Expr| routine.positions.get(&it).map(|&it| members[it as usize]);
        let mut resolve = |theory: &mut Theory, reference| match reference {
            Reference::Member(position) => members[position as usize],
            Reference::Other(expr) => {
                folder.rename(&mut theory.arena, expr, &|it| member(it).unwrap_or(it))
            }
        };
        let mut cells = CellTable {
            scalars: Vec::with_capacity(RESERVED as usize + routine.scalars.len()),
            columns: Vec::new(),
        };
        cells.scalars.extend(0..RESERVED);
        for &reference in &routine.scalars {
            let variable = resolve(theory, reference);
            cells.scalars.push(scalars.scalar_of(theory, variable)?);
        }

        let mut columns: Vec<Option<u32>> = Vec::new();
        columns.extend((0..routine.column_count).map(|it| (it < RESERVED).then_some(it)));
        for &(reference, own) in &routine.columns_before {
            let (variable, numbers) = (resolve(theory, reference), &mut layout.columns.numbers);
            columns[own as usize] = match routine.change {
                Some(_) => numbers.remove(&variable),
                None => numbers.get(&variable).copied(),
            };
        }
        let or_fresh = |it: &Option<u32>| it.unwrap_or_else(|| layout.columns.take());
        cells.columns = columns.iter().map(or_fresh).collect();
        self.columns = layout.columns.listed();

        let mut is_held = vec![false; columns.len()];
        let held = routine.change.as_ref().map(|it| &it.columns);
        for &(reference, own) in held.unwrap_or(&routine.columns_before) {
            is_held[own as usize] = true;
            if routine.change.is_some() {
                let (variable, column) = (resolve(theory, reference), cells.columns[own as usize]);
                layout.columns.numbers.insert(variable, column);
            }
        }
        let own = cells.columns.iter().zip(is_held).skip(RESERVED as usize);
        for (&column, _) in own.filter(|it| !it.1) {
            layout.columns.give_up(column);
        }
        if let Some(change) = &routine.change {
            layout.manner = change.manner;
            members.iter().for_each(|&it| layout.remove(it));
            for (kind, positions) in &change.clusters {
                layout.add(Cluster {
                    kind: *kind,
                    members: positions.iter().map(|&it| members[it as usize]).collect(),
                });
            }
        }
        if layout.report.absorb(&routine.report, member) || routine.change.is_some() {
            layout.id = None;
        } else if routine.columns_before.len() + RESERVED as usize == cells.columns.len() {
            return Ok(cells);
        }
        layout.version = bench.repertoire.next_version();
        Ok(cells)
    }
}
