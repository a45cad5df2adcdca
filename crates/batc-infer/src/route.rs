//! A tape as compiled moves: pruned backwards from the questions, then laid out forwards.

use std::sync::Arc;

use batc_passes::{Instance, LayoutId, Live, Method, Needs, StepId};
use batc_syntax::Diagnostic;
use batc_theory::{Contents, Entry, Expr, Tape, Theory};
use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use crate::engine::{CompiledReadout, Summary};
use crate::rehearsal::Rehearsal;
use crate::{Engine, Error, MoveId, Questions};

/// One action's move, and how many of the tape's numbers it takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Leg {
    pub id: MoveId,
    pub arguments: u32,
}

/// The moves for a run of actions.
#[derive(Clone)]
pub struct Route<'t> {
    pub legs: Vec<Leg>,
    pub arguments: &'t [f64],
    pub end: LayoutId,
    pub summary: Summary,
}

/// The steps of a prior or a tape.
pub enum Script {
    /// Each has its own code for each layout.
    Steps(Vec<StepId>),
    /// They share their code, as those of a theory with many objects must.
    Instances(Vec<Instance>),
}

/// The parts of an itinerary, cut down to what its questions need.
struct Scripts {
    prior: Script,
    history: Script,
    continuations: Vec<Script>,
}

/// A prior and a history, and then each of several continuations with the questions at its end.
pub struct Journey<'t> {
    pub prior: Route<'t>,
    pub history: Route<'t>,
    pub endings: Vec<Ending<'t>>,
}

#[derive(Clone)]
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
    pub fn begun(from: LayoutId, capacity: usize, tape: Option<&'t Tape>) -> Self {
        Self {
            legs: Vec::with_capacity(capacity),
            arguments: tape.map_or(&[], |it| &it.arguments),
            end: from,
            summary: Summary::default(),
        }
    }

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

    /// Of the prior, the history and one ending.
    pub fn summary_to(&self, ending: usize) -> Summary {
        let (mut summary, ending) = (self.prior.summary, &self.endings[ending]);
        let rest = [
            self.history.summary,
            ending.route.summary,
            ending.readout.summary,
        ];
        rest.into_iter().for_each(|it| summary.add(it));
        summary
    }

    /// The same journey with only the endings at these places.
    pub fn with_endings(&self, places: &[usize]) -> Self {
        Self {
            prior: self.prior.clone(),
            history: self.history.clone(),
            endings: places.iter().map(|&it| self.endings[it].clone()).collect(),
        }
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
    /// The moves of a prior, with nothing pruned.
    pub(crate) fn whole_prior(
        &mut self,
        method: Method,
        prior: usize,
    ) -> Result<Route<'static>, Error> {
        let script = self.script_of_prior(prior)?;
        let start = self.planner.start(method);
        self.follow(start, &script, None, None)
    }

    /// `prior` says which of the theory's priors to start from.
    pub(crate) fn journey<'t>(
        &mut self,
        itinerary: Itinerary<'t>,
        prior: usize,
    ) -> Result<Journey<'t>, Error> {
        let scripts = match self.theory.is_populous() {
            true => self.pruned_instances(itinerary, prior)?,
            false => self.pruned_steps(itinerary, prior)?,
        };
        let start = self.planner.start(itinerary.method);
        let mut rehearsal = Rehearsal::for_theory(&self.theory);
        let prior = self.follow(start, &scripts.prior, None, rehearsal.as_mut())?;
        let begun = self.planner.after_prior(prior.end);
        let begun = self.planner.deferring(begun);
        let history = self.follow(
            begun,
            &scripts.history,
            Some(itinerary.history),
            rehearsal.as_mut(),
        )?;
        let mut endings = Vec::new();
        for (script, tape) in scripts.continuations.iter().zip(itinerary.continuations) {
            let mut rehearsal = rehearsal.clone();
            let mut route = self.follow(history.end, script, Some(tape), rehearsal.as_mut())?;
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

    /// The prior and a history over many objects, with no reading put off.
    pub(crate) fn filter_routes<'t>(
        &mut self,
        history: &'t Tape,
        questions: &Questions,
        prior: usize,
    ) -> Result<[Route<'t>; 2], Error> {
        let itinerary = Itinerary {
            history,
            continuations: &[],
            questions,
            method: Method::Auto,
        };
        let scripts = self.pruned_instances(itinerary, prior)?;
        let start = self.planner.start(itinerary.method);
        let mut rehearsal = Rehearsal::for_theory(&self.theory);
        let prior = self.follow(start, &scripts.prior, None, rehearsal.as_mut())?;
        let begun = self.planner.after_prior(prior.end);
        let history = self.follow(begun, &scripts.history, Some(history), rehearsal.as_mut())?;
        Ok([prior, history])
    }

    fn pruned_steps(&mut self, itinerary: Itinerary, prior: usize) -> Result<Scripts, Error> {
        let asked = self
            .liveness
            .read_by(&self.theory.arena, &itinerary.questions.roots());
        let mut live = self.liveness.read_by(&self.theory.arena, &[]);
        let mut continuations = Vec::new();
        for tape in itinerary.continuations {
            let mut steps = self.steps_of(tape)?;
            let needed = self.prune(&mut steps, asked);
            live = self.liveness.union(live, needed);
            continuations.push(Script::Steps(steps));
        }
        let mut history = self.steps_of(itinerary.history)?;
        let mut prior = self.steps.of_prior(&mut self.theory, prior)?;
        let live = self.prune(&mut history, live);
        self.prune(&mut prior, live);
        Ok(Scripts {
            prior: Script::Steps(prior),
            history: Script::Steps(history),
            continuations,
        })
    }

    fn pruned_instances(&mut self, itinerary: Itinerary, prior: usize) -> Result<Scripts, Error> {
        let mut needs = Needs::of(&self.theory.arena, &itinerary.questions.roots());
        let (mut continuations, mut more) = (Vec::new(), Vec::new());
        for tape in itinerary.continuations {
            let mut plan = self.instances_of(tape)?;
            more.extend(
                self.instances
                    .prune_aside(&self.theory.arena, &mut plan, &mut needs),
            );
            continuations.push(Script::Instances(plan));
        }
        needs.extend(more);
        let mut history = self.instances_of(itinerary.history)?;
        let mut prior = self.instances.of_prior(&mut self.theory, prior)?;
        self.instances
            .prune(&self.theory.arena, &mut history, &mut needs);
        self.instances
            .prune(&self.theory.arena, &mut prior, &mut needs);
        Ok(Scripts {
            prior: Script::Instances(prior),
            history: Script::Instances(history),
            continuations,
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
        self.add_leg(route, id, None);
    }

    pub(crate) fn script_of(&mut self, tape: &Tape) -> Result<Script, Error> {
        match self.theory.is_populous() {
            true => self.instances_of(tape).map(Script::Instances),
            false => self.steps_of(tape).map(Script::Steps),
        }
    }

    pub(crate) fn script_of_prior(&mut self, number: usize) -> Result<Script, Error> {
        Ok(match self.theory.is_populous() {
            true => Script::Instances(self.instances.of_prior(&mut self.theory, number)?),
            false => Script::Steps(self.steps.of_prior(&mut self.theory, number)?),
        })
    }

    /// The state variables that a script reads or writes, perhaps more than once.
    pub(crate) fn variables_of(&self, script: &Script) -> Vec<Expr> {
        let (arena, mut variables) = (&self.theory.arena, Vec::new());
        match script {
            Script::Steps(steps) => {
                let distinct: IndexSet<StepId, FxBuildHasher> = steps.iter().copied().collect();
                for step in distinct.into_iter().map(|it| self.steps.get(it)) {
                    variables.extend(step.updates.iter().map(|it| it.target));
                    variables.extend(arena.find(&step.roots(), Contents::STATE));
                }
            }
            Script::Instances(instances) => {
                let distinct: IndexSet<_, FxBuildHasher> = instances.iter().copied().collect();
                let touched = distinct.iter().flat_map(|&it| self.instances.touched(it));
                variables.extend(touched.filter(|&it| arena.is_state(it)));
            }
        }
        variables
    }

    /// Cuts a script down to what matters to these variables.
    pub(crate) fn prune_for(&mut self, script: &mut Script, variables: &[Expr]) {
        let arena = &self.theory.arena;
        match script {
            Script::Steps(steps) => {
                let live = self.liveness.read_by(arena, variables);
                self.prune(steps, live);
            }
            Script::Instances(instances) => {
                let mut needs = Needs::of(arena, variables);
                self.instances.prune(arena, instances, &mut needs);
            }
        }
    }

    pub(crate) fn steps_of(&mut self, tape: &Tape) -> Result<Vec<StepId>, Error> {
        each_entry(&mut self.theory, tape, |theory, entry| {
            self.steps.of_entry(theory, entry)
        })
    }

    fn instances_of(&mut self, tape: &Tape) -> Result<Vec<Instance>, Error> {
        each_entry(&mut self.theory, tape, |theory, entry| {
            self.instances.of_entry(theory, entry)
        })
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

    /// `tape` holds the script's arguments; a prior's has none. A rehearsal has taken every move
    /// so far.
    pub(crate) fn follow<'t>(
        &mut self,
        from: LayoutId,
        script: &Script,
        tape: Option<&'t Tape>,
        rehearsal: Option<&mut Rehearsal>,
    ) -> Result<Route<'t>, Error> {
        match script {
            Script::Steps(steps) => self.route(from, steps, tape),
            Script::Instances(instances) => self.place(from, instances, tape, rehearsal),
        }
    }

    /// As [`Self::follow`], and each move knows the layout after it.
    pub(crate) fn route<'t>(
        &mut self,
        from: LayoutId,
        steps: &[StepId],
        tape: Option<&'t Tape>,
    ) -> Result<Route<'t>, Error> {
        let mut route = Route::begun(from, steps.len(), tape);
        for &step in steps {
            let id = self.move_for(route.end, step)?;
            self.add_leg(&mut route, id, tape);
        }
        Ok(route)
    }

    #[inline]
    pub(crate) fn add_leg(&self, route: &mut Route, id: MoveId, tape: Option<&Tape>) -> Leg {
        let shape = tape.map(|it| it.shapes[route.legs.len()]);
        let arguments = shape.map_or(0, |it| self.theory.argument_count(it)) as u32;
        let leg = Leg { id, arguments };
        route.legs.push(leg);
        route.end = self.compiled(id).next;
        route.summary.add(self.compiled(id).summary);
        leg
    }
}

/// Lowers the actions of a tape, which may add to the theory.
fn each_entry<T>(
    theory: &mut Theory,
    tape: &Tape,
    mut lower: impl FnMut(&mut Theory, Entry) -> Result<T, Diagnostic>,
) -> Result<Vec<T>, Error> {
    let mut lowered = Vec::with_capacity(tape.len());
    let mut rest = tape.arguments.as_slice();
    for &shape in &tape.shapes {
        let arguments = rest.split_off(..theory.argument_count(shape));
        let arguments = arguments.unwrap_or_default();
        lowered.push(lower(theory, Entry { shape, arguments })?);
    }
    Ok(lowered)
}
