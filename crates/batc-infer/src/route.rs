//! A tape as compiled moves: pruned backwards from the questions, then laid out forwards.

use std::sync::Arc;

use batc_passes::{LayoutId, Live, Method, StepId};
use batc_theory::{Entry, Tape};

use crate::engine::{CompiledReadout, Summary};
use crate::{Engine, Error, MoveId, Questions};

/// One action's move, and how many of the tape's numbers it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Leg {
    pub id: MoveId,
    pub arguments: u32,
}

/// The moves for a run of actions.
pub struct Route<'t> {
    pub legs: Vec<Leg>,
    pub arguments: &'t [f64],
    pub end: LayoutId,
    pub summary: Summary,
}

/// A prior and a history, and then each of several continuations with the questions at its end.
pub struct Journey<'t> {
    pub prior: Route<'t>,
    pub history: Route<'t>,
    pub endings: Vec<Ending<'t>>,
}

pub struct Ending<'t> {
    pub route: Route<'t>,
    pub readout: Arc<CompiledReadout>,
}

/// What a journey is made from.
#[derive(Clone, Copy)]
pub struct Itinerary<'t> {
    pub history: &'t Tape,
    pub continuations: &'t [Tape],
    pub questions: &'t Questions,
    pub method: Method,
}

impl<'t> Route<'t> {
    /// Its first `count` legs, and the rest. Each keeps the summary and the end of the whole.
    pub fn split_at(&self, count: usize) -> (Self, Self) {
        let (early, late) = self.legs.split_at(count);
        let arguments = self
            .arguments
            .split_at(early.iter().map(|leg| leg.arguments as usize).sum());
        let part = |legs: &[Leg], arguments| Self {
            legs: legs.to_vec(),
            arguments,
            ..*self
        };
        (part(early, arguments.0), part(late, arguments.1))
    }
}

impl Journey<'_> {
    /// Of the prior, the history and every ending.
    pub fn summary(&self) -> Summary {
        let mut summary = self.prior.summary;
        summary.add(self.history.summary);
        for ending in &self.endings {
            summary.add(ending.route.summary);
            summary.add(ending.readout.summary);
        }
        summary
    }

    pub fn length(&self) -> usize {
        self.history.legs.len()
            + self
                .endings
                .iter()
                .map(|it| it.route.legs.len() + 1)
                .sum::<usize>()
    }
}

impl Engine {
    /// `prior` says which of the theory's priors to start from.
    pub(crate) fn journey<'t>(
        &mut self,
        itinerary: Itinerary<'t>,
        prior: usize,
    ) -> Result<Journey<'t>, Error> {
        let asked = self
            .liveness
            .read_by(&self.theory.arena, &itinerary.questions.roots());
        let mut live = self.liveness.read_by(&self.theory.arena, &[]);
        let mut continuations = Vec::new();
        for tape in itinerary.continuations {
            let mut steps = self.steps_of(tape)?;
            let needed = self.prune(&mut steps, asked);
            live = self.liveness.union(live, needed);
            continuations.push(steps);
        }
        let mut history = self.steps_of(itinerary.history)?;
        let mut prior = self.steps.of_prior(&mut self.theory, prior)?;
        let live = self.prune(&mut history, live);
        self.prune(&mut prior, live);

        let start = self.planner.start(itinerary.method);
        let prior = self.route(start, &prior, None)?;
        let begun = self.planner.deferring(prior.end);
        let history = self.route(begun, &history, Some(itinerary.history))?;
        let mut endings = Vec::new();
        for (steps, tape) in continuations.iter().zip(itinerary.continuations) {
            let mut route = self.route(history.end, steps, Some(tape))?;
            self.settle(&mut route)?;
            endings.push(Ending {
                readout: self.readout(route.end, itinerary.questions)?,
                route,
            });
        }
        Ok(Journey {
            prior,
            history,
            endings,
        })
    }

    /// Ends `route` with a leg for the readings that folding has put off, if there are any.
    fn settle(&mut self, route: &mut Route) -> Result<(), Error> {
        if let Some(advance) = self.planner.settle(&mut self.theory, route.end)? {
            let id = self.add_move(advance)?;
            self.extend(route, id);
        }
        Ok(())
    }

    /// Adds a leg that takes no arguments.
    pub(crate) fn extend(&self, route: &mut Route, id: MoveId) {
        route.legs.push(Leg { id, arguments: 0 });
        route.end = self.compiled(id).next;
        route.summary.add(self.compiled(id).summary);
    }

    pub(crate) fn steps_of(&mut self, tape: &Tape) -> Result<Vec<StepId>, Error> {
        let mut steps = Vec::with_capacity(tape.len());
        let mut rest = tape.arguments.as_slice();
        for &shape in &tape.shapes {
            let arguments = rest
                .split_off(..self.theory.argument_count(shape))
                .unwrap_or_default();
            steps.push(
                self.steps
                    .of_entry(&mut self.theory, Entry { shape, arguments })?,
            );
        }
        Ok(steps)
    }

    /// Cuts each step down to what matters to `live`, and gives what is live before them all.
    pub(crate) fn prune(&mut self, steps: &mut [StepId], mut live: Live) -> Live {
        for step in steps.iter_mut().rev() {
            let pruned = self
                .liveness
                .prune(&self.theory.arena, &mut self.steps, *step, live);
            (*step, live) = (pruned.step, pruned.live_before);
        }
        live
    }

    /// `tape` holds the steps' arguments; a prior's steps have none.
    pub(crate) fn route<'t>(
        &mut self,
        from: LayoutId,
        steps: &[StepId],
        tape: Option<&'t Tape>,
    ) -> Result<Route<'t>, Error> {
        let mut route = Route {
            legs: Vec::with_capacity(steps.len()),
            arguments: tape.map_or(&[], |it| &it.arguments),
            end: from,
            summary: Summary::default(),
        };
        for (position, &step) in steps.iter().enumerate() {
            let id = self.move_for(route.end, step)?;
            let arguments = tape.map_or(0, |it| self.theory.argument_count(it.shapes[position]));
            route.legs.push(Leg {
                id,
                arguments: arguments as u32,
            });
            route.end = self.compiled(id).next;
            route.summary.add(self.compiled(id).summary);
        }
        Ok(route)
    }
}
