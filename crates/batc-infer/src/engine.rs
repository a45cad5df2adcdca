//! A theory together with all the machine code made for it so far.

use std::sync::Arc;

use batc_jit::{Code, Compiler};
use batc_passes::{
    Advance, Freedom, Instances, LayoutId, Liveness, NoiseScale, Output, Planner, Repertoire,
    Stage, StepId, Steps, Transitions,
};
use batc_theory::{Arena, Kernel, ShapeId, Step, Theory};
use rustc_hash::FxHashMap;

use crate::cycle::Cycles;
use crate::error::Failure;
use crate::placing::Placed;
pub use crate::summary::Summary;
use crate::threads::{ThreadPool, Threads};
use crate::twin::{Twin, Twins};
use crate::{Answer, Error, Questions};

/// Compiles each step on first use, and keeps it.
pub struct Engine {
    pub theory: Theory,
    /// The values of the theory's open parameters.
    pub parameters: Vec<f64>,
    pub steps: Steps,
    pub planner: Planner,
    pub compiler: Compiler,
    pub(crate) liveness: Liveness,
    pub(crate) instances: Instances,
    pub(crate) repertoire: Repertoire,
    pub(crate) placed: Placed,
    pub(crate) moves: Vec<Move>,
    pub(crate) cycles: Cycles,
    reports: FxHashMap<(LayoutId, Questions), MoveId>,
    transitions: Transitions<MoveId>,
    codes: FxHashMap<Kernel, Code>,
    readouts: FxHashMap<LayoutId, FxHashMap<Questions, Arc<CompiledReadout>>>,
    unfoldings: FxHashMap<LayoutId, MoveId>,
    threads: Threads,
    pub(crate) spent_answers: Vec<Answer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct MoveId(u32);

impl MoveId {
    pub(crate) fn last_of(moves: &[Move]) -> Self {
        Self(moves.len() as u32 - 1)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The code for one step from one layout.
#[derive(Clone)]
pub struct Move {
    pub stages: Vec<CompiledStage>,
    /// No layout has this number if the move is an instance's, which serves in many layouts.
    pub next: LayoutId,
    pub summary: Summary,
    /// The scalars that hold an answer afterwards, if it stands for some questions.
    pub reports: Vec<u32>,
}

#[derive(Clone)]
pub struct CompiledStage {
    pub code: Code,
    pub plan: Stage,
    pub noises: usize,
    twins: Twins,
}

pub struct CompiledReadout {
    pub questions: Vec<crate::Question>,
    pub stages: Vec<CompiledStage>,
    pub outputs: Vec<Output>,
    /// As in [`batc_passes::Readout`].
    pub bonus: Option<u32>,
    /// What was folded on the way here, in words.
    pub folding: String,
    pub summary: Summary,
}

impl CompiledStage {
    pub(crate) fn new(code: Code, plan: Stage, noises: usize) -> Self {
        Self {
            code,
            plan,
            noises,
            twins: Twins::default(),
        }
    }

    pub(crate) fn twin(&self, arena: &Arena, scale: NoiseScale) -> Result<&Twin, Failure> {
        self.twins.get(arena, &self.plan, scale)
    }
}

impl Engine {
    pub fn new(theory: Theory) -> Result<Self, Error> {
        Ok(Self {
            parameters: theory.vocabulary.parameters.values().copied().collect(),
            theory,
            steps: Steps::default(),
            planner: Planner::default(),
            compiler: Compiler::new()?,
            liveness: Liveness::default(),
            instances: Instances::default(),
            repertoire: Repertoire::default(),
            placed: Placed::default(),
            moves: Vec::new(),
            cycles: Cycles::default(),
            reports: FxHashMap::default(),
            transitions: Transitions::default(),
            codes: FxHashMap::default(),
            readouts: FxHashMap::default(),
            unfoldings: FxHashMap::default(),
            threads: Threads::default(),
            spent_answers: Vec::new(),
        })
    }

    /// The size of all the machine code made so far.
    pub fn code_bytes(&self) -> usize {
        self.codes.values().map(Code::bytes).sum()
    }

    /// A number that rises whenever it checks or compiles something new.
    pub fn growth(&self) -> usize {
        let checked = self.theory.arena.node_count() + self.theory.shape_count();
        checked + self.planner.layout_count() + self.moves.len()
    }

    pub fn compiled(&self, id: MoveId) -> &Move {
        &self.moves[id.index()]
    }

    /// Makes `step` the step for a shape that no action of the theory has.
    pub fn define(&mut self, shape: ShapeId, step: Step) {
        self.instances.define(&mut self.theory, shape, &step);
        self.steps.define(shape, step);
    }

    /// The code for `step` from `layout`.
    #[inline]
    pub fn move_for(&mut self, layout: LayoutId, step: StepId) -> Result<MoveId, Error> {
        self.known_move(layout, step)
            .map_or_else(|| self.compile_move(layout, step), Ok)
    }

    #[inline]
    pub(crate) fn known_move(&mut self, layout: LayoutId, step: StepId) -> Option<MoveId> {
        self.transitions.get(layout.number(), step)
    }

    pub(crate) fn known_readout(
        &self,
        layout: LayoutId,
        questions: &Questions,
    ) -> Option<&Arc<CompiledReadout>> {
        self.readouts.get(&layout)?.get(questions)
    }

    /// The code that draws all that is folded in `layout`.
    pub fn unfolding(&mut self, layout: LayoutId) -> Result<MoveId, Error> {
        if let Some(&id) = self.unfoldings.get(&layout) {
            return Ok(id);
        }
        let advance = self.planner.unfold(&mut self.theory, layout)?;
        let id = self.add_move(advance)?;
        self.unfoldings.insert(layout, id);
        Ok(id)
    }

    /// The code for a kernel, shared with any equal kernel.
    pub fn code_for(&mut self, kernel: &Kernel) -> Result<Code, Error> {
        if let Some(code) = self.codes.get(kernel) {
            return Ok(code.clone());
        }
        let code = self.compiler.compile(&mut self.theory.arena, kernel)?;
        self.codes.insert(kernel.clone(), code.clone());
        Ok(code)
    }

    pub(crate) fn readout(
        &mut self,
        layout: LayoutId,
        questions: &Questions,
    ) -> Result<Arc<CompiledReadout>, Error> {
        if let Some(readout) = self.known_readout(layout, questions) {
            return Ok(Arc::clone(readout));
        }
        let planned =
            self.planner
                .readout(&mut self.theory, layout, &questions.exprs, questions.fault)?;
        let summary = self.summarise(&planned.stages);
        let stages = self.compile_stages(planned.stages)?;
        let readout = Arc::new(CompiledReadout {
            questions: questions.questions.clone(),
            stages,
            outputs: planned.outputs,
            bonus: planned.bonus,
            folding: crate::words::folding(&self.theory, self.planner.folded(layout).report()),
            summary,
        });
        self.readouts
            .entry(layout)
            .or_default()
            .insert(questions.clone(), Arc::clone(&readout));
        Ok(readout)
    }

    /// A move that runs the known readout of `questions`, and then reports these scalars.
    pub(crate) fn report(
        &mut self,
        layout: LayoutId,
        questions: &Questions,
        reports: Vec<u32>,
    ) -> Option<MoveId> {
        let readout = Arc::clone(self.known_readout(layout, questions)?);
        let entry = self.reports.entry((layout, questions.clone()));
        Some(*entry.or_insert_with(|| {
            self.moves.push(Move {
                stages: readout.stages.clone(),
                next: layout,
                summary: readout.summary,
                reports,
            });
            MoveId(self.moves.len() as u32 - 1)
        }))
    }

    /// The threads to work on, or `None` to stay on this one.
    pub fn pool(&mut self, threads: Option<usize>) -> Option<Arc<ThreadPool>> {
        self.threads.pool(threads)
    }

    fn compile_move(&mut self, layout: LayoutId, step: StepId) -> Result<MoveId, Error> {
        let freedom = if self.transitions.should_settle(step) {
            Freedom::Settling
        } else {
            Freedom::Free
        };
        let advance =
            self.planner
                .advance(&mut self.theory, layout, self.steps.get(step), freedom)?;
        let id = self.add_move(advance)?;
        self.transitions.insert(layout.number(), step, id);
        Ok(id)
    }

    /// Compiles what the planner made, as a move that no step stands for.
    pub fn add_move(&mut self, advance: Advance) -> Result<MoveId, Error> {
        let summary = self.summarise(&advance.stages);
        let stages = self.compile_stages(advance.stages)?;
        self.moves.push(Move {
            stages,
            next: advance.next,
            summary,
            reports: Vec::new(),
        });
        Ok(MoveId::last_of(&self.moves))
    }

    pub(crate) fn compile_stages(
        &mut self,
        stages: Vec<Stage>,
    ) -> Result<Vec<CompiledStage>, Error> {
        let compile = |plan: Stage| {
            let noises = plan.noises(&self.theory.arena).len();
            Ok(CompiledStage::new(
                self.code_for(&plan.kernel)?,
                plan,
                noises,
            ))
        };
        stages.into_iter().map(compile).collect()
    }

    pub(crate) fn summarise(&self, stages: &[Stage]) -> Summary {
        let mut summary = Summary::default();
        for stage in stages {
            summary.add(Summary::of(&self.theory.arena, stage));
        }
        summary
    }
}
