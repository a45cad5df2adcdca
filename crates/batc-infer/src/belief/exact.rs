//! A short way along one line, for a belief that has no samples.
//!
//! An exact step takes tens of nanoseconds, far less than planning it and catching up do. This
//! way runs only code that exists already. At anything unusual it puts the belief back, and leaves
//! the line to the general way, which compiles, samples and explains.

use batc_passes::{LayoutId, Spread};
use batc_theory::{Entry, Tape};

use super::Belief;
use crate::engine::CompiledReadout;
use crate::population::Population;
use crate::{Answer, Engine, Questions, words};

/// What is asked at the end of a line, and where the answer goes.
pub struct Asking<'a> {
    pub questions: &'a Questions,
    pub answer: &'a mut Answer,
}

impl Belief {
    /// Takes in `tape` and then answers, as [`Self::plan`] and [`Self::catch_up`] would. If it
    /// cannot, it gives false and the belief is as it was.
    #[must_use]
    pub(super) fn follow_exactly(
        &mut self,
        engine: &mut Engine,
        tape: &Tape,
        asking: Option<Asking>,
    ) -> bool {
        let [filter] = self.filters.as_mut_slice() else {
            return false;
        };
        if self.has_rivals || engine.theory.is_populous() || self.setup.watch.is_cancelled() {
            return false;
        }
        let (layout, log_share) = (filter.layout(), filter.log_share(1));
        let Some(island) = filter.exact_island() else {
            return false;
        };
        island.save_scalars(engine.program(), &mut self.spare_scalars);
        let actions = self.actions + tape.len();
        let end = act(engine, island, layout, tape).filter(|&end| {
            asking.is_none_or(|Asking { questions, answer }| {
                let is_answered = ask(engine, island, end, questions, answer).is_some();
                answer.log_evidence += log_share;
                (answer.actions, answer.seed) = (actions, self.setup.seed);
                is_answered
            })
        });
        match end {
            Some(end) => {
                filter.arrive_at(end);
                self.actions = actions;
            }
            None => island.restore_scalars(&self.spare_scalars),
        }
        end.is_some()
    }
}

/// The layout at the end of `tape`.
fn act(
    engine: &mut Engine,
    island: &mut Population,
    mut layout: LayoutId,
    tape: &Tape,
) -> Option<LayoutId> {
    let mut rest = tape.arguments.as_slice();
    for &shape in &tape.shapes {
        let arguments = rest.split_off(..engine.theory.argument_count(shape))?;
        let entry = Entry { shape, arguments };
        let step = engine.steps.of_entry(&mut engine.theory, entry).ok()?;
        let id = engine.known_move(layout, step)?;
        if engine.compiled(id).summary.varies() {
            return None;
        }
        island.take(engine.program(), id, arguments).ok()?;
        layout = engine.compiled(id).next;
    }
    Some(layout)
}

fn ask(
    engine: &Engine,
    island: &mut Population,
    layout: LayoutId,
    questions: &Questions,
    answer: &mut Answer,
) -> Option<()> {
    let readout = engine.known_readout(layout, questions);
    let readout = readout.filter(|it| is_exact(it))?;
    let tally = island.read(engine.program(), readout).ok()?;
    answer.results = tally.estimates(&readout.questions, &readout.outputs);
    answer.log_evidence = tally.log_evidence();
    answer.method = method(readout);
    Some(())
}

/// Whether it neither samples nor changes the evidence.
pub(super) fn is_exact(readout: &CompiledReadout) -> bool {
    let mut stages = readout.stages.iter();
    !readout.summary.varies() && stages.all(|it| it.plan.weight == Spread::Absent)
}

pub(super) fn method(readout: &CompiledReadout) -> String {
    [words::EXACT, &readout.folding].concat()
}
