//! Planning a stream over many objects, without ever listing its whole layout.

use std::sync::Arc;

use batc_passes::{Instance, LayoutId, LocalPlanner};
use batc_theory::{Contents, Expr, Tape};

use crate::engine::CompiledReadout;
use crate::population::Population;
use crate::rehearsal::Rehearsal;
use crate::route::Route;
use crate::{Engine, Error, Questions};

/// Where a filter will be when it has caught up.
#[derive(Clone)]
pub struct Lookahead {
    planner: LocalPlanner,
    rehearsal: Option<Rehearsal>,
    latest: Option<Asked>,
}

#[derive(Clone)]
struct Asked {
    questions: Questions,
    /// The state variables that they read.
    read: Arc<[Expr]>,
    /// The version of the layout that the readout is for.
    version: u64,
    readout: Arc<CompiledReadout>,
}

impl Lookahead {
    /// `island` is in the layout `at`.
    pub fn new(engine: &mut Engine, at: LayoutId, island: &Population) -> Result<Self, Error> {
        Ok(Self {
            planner: LocalPlanner::open(engine.workbench(), at)?,
            rehearsal: Rehearsal::from_island(&engine.theory, island),
            latest: None,
        })
    }

    /// The route's end is no layout.
    pub fn follow<'t>(
        &mut self,
        engine: &mut Engine,
        instances: &[Instance],
        tape: &'t Tape,
    ) -> Result<Route<'t>, Error> {
        engine.place_by(
            &mut self.planner,
            instances,
            Some(tape),
            self.rehearsal.as_mut(),
        )
    }

    /// It is compiled for the part of the layout that the questions read, which seldom changes.
    pub fn readout(
        &mut self,
        engine: &mut Engine,
        questions: &Questions,
    ) -> Result<Arc<CompiledReadout>, Error> {
        let version = self.planner.version();
        let read = match self.latest.as_ref().filter(|it| it.questions == *questions) {
            Some(latest) if latest.version == version => return Ok(Arc::clone(&latest.readout)),
            Some(latest) => Arc::clone(&latest.read),
            None => (engine
                .theory
                .arena
                .find(&questions.roots(), Contents::STATE))
            .into(),
        };
        let part = self.planner.part_about(engine.workbench(), &read);
        let readout = engine.readout(part, questions)?;
        self.latest = Some(Asked {
            questions: questions.clone(),
            read,
            version,
            readout: Arc::clone(&readout),
        });
        Ok(readout)
    }

    pub fn whole_layout(&mut self, engine: &mut Engine) -> LayoutId {
        self.planner.layout_id(&mut engine.workbench())
    }
}
