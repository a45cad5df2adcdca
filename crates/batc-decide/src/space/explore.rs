//! Expands states, a batch at one place at a time.

use std::cell::Cell;
use std::rc::Rc;

use batc_infer::{Engine, Error};
use batc_syntax::Diagnostic;
use batc_theory::Expr;

use super::batch::{Batch, LANES, Outcomes};
use super::stage::{Stage, column, stages};
use super::states::PLACE;
use super::{Halt, Kind, NO_ACT, Space};
use crate::chain::Edge;
use crate::machine::{Alternative, Move};
use crate::program::{Ending, Node, NodeId};

/// How far a row's chances may be from summing to 1.
const SLACK: f64 = 1e-9;

/// A stage of a move.
pub struct Link {
    stage: Stage,
    act: Option<NodeId>,
    is_first: bool,
    is_weighed: bool,
    /// How many states have been through it.
    uses: Cell<usize>,
}

/// One thing that can be done at a place.
#[derive(Clone)]
pub enum Way {
    Link(Rc<Link>),
    End(Ending),
}

impl Space {
    /// Goes on until every state is expanded, which gives true, or there are `enough` of them.
    pub fn explore(&mut self, engine: &mut Engine, enough: usize) -> Result<bool, Halt> {
        let mut batch = self
            .batch
            .take()
            .unwrap_or_else(|| Batch::new(self.variables.layout.words));
        while self.graph.state_count() < enough
            && let Some((place, states)) = self.next_batch()
        {
            if self.bounds.watch.is_cancelled() {
                return Err(Error::Interrupted.into());
            }
            self.expand(engine, &mut batch, place, &states)?;
        }
        self.batch = Some(batch);
        Ok(self.now.is_empty() && self.later.is_empty())
    }

    /// How many states the move in hand will have led to, if each stage goes on multiplying them
    /// as the last did.
    pub fn forecast(&self) -> f64 {
        let first_link = self.machine.program.node_count() as u32;
        let Some((place, waiting)) = self.now.range(first_link..).next() else {
            return 0.0;
        };
        let (earlier, later) = self.links.split_at((place - first_link) as usize);
        let count = (later[0].uses.get() + waiting.len()) as f64;
        let growth = earlier
            .last()
            .map_or(1.0, |it| count / it.uses.get() as f64);
        let stages = later.iter().take_while(|it| !it.stage.is_last).count();
        count * growth.powi(stages as i32)
    }

    fn next_batch(&mut self) -> Option<(u32, Vec<u32>)> {
        loop {
            if self.now.is_empty() && !self.later.is_empty() {
                std::mem::swap(&mut self.now, &mut self.later);
                self.depth += 1;
            }
            let mut waiting = self.now.first_entry()?;
            let (place, count) = (*waiting.key(), waiting.get().len());
            let mut states = match count <= LANES {
                true => waiting.remove(),
                false => waiting.get_mut().split_off(count - LANES),
            };
            // A state that was reached again, by fewer actions, has had its turn.
            states.retain(|&it| self.graph.depths[it as usize] == self.depth);
            if !states.is_empty() {
                return Some((place, states));
            }
        }
    }

    /// The number of a state that a row of this kind leads to.
    #[inline]
    pub(super) fn meet(&mut self, state: &[u64], kind: Kind) -> u32 {
        let number = self.states.intern(state);
        let graph = &mut self.graph;
        if number as usize == graph.state_count() {
            graph.rows_of.push(0..0);
            graph.worths.push(f64::NAN);
            graph.depths.push(u32::MAX);
            self.arrivals += usize::from(kind == Kind::Acts);
        } else if kind == Kind::Acts {
            return number;
        }
        let (depth, queue) = match kind {
            Kind::Acts => (self.depth + 1, &mut self.later),
            _ => (self.depth, &mut self.now),
        };
        if depth < graph.depths[number as usize] {
            graph.depths[number as usize] = depth;
            queue
                .entry(PLACE.get(state) as u32)
                .or_default()
                .push(number);
        }
        number
    }

    fn expand(
        &mut self,
        engine: &mut Engine,
        batch: &mut Batch,
        place: u32,
        states: &[u32],
    ) -> Result<(), Halt> {
        let ways: Rc<[Way]> = match (place as usize).checked_sub(self.machine.program.node_count())
        {
            Some(link) => {
                batch.load(&self.states, states, &self.links[link].stage.layout);
                [Way::Link(Rc::clone(&self.links[link]))].into()
            }
            None => {
                self.appraise(engine, batch, states)?;
                if self.bounds.horizon == Some(u64::from(self.depth)) {
                    return Ok(());
                }
                if let Node::Call { .. } | Node::Return = self.machine.program.node(NodeId(place)) {
                    return self.use_stack(NodeId(place), states);
                }
                self.ways_at(engine, place)?
            }
        };
        for way in ways.iter() {
            match way {
                Way::Link(link) => self.follow(engine, batch, link, states)?,
                &Way::End(ending) => {
                    for (pending, &state) in self.pending.iter_mut().zip(states) {
                        pending.end(ending, self.graph.worths[state as usize]);
                    }
                }
            }
        }
        self.record(states)
    }

    /// Loads a batch, and notes its rewards.
    fn appraise(
        &mut self,
        engine: &Engine,
        batch: &mut Batch,
        states: &[u32],
    ) -> Result<(), Error> {
        batch.load(&self.states, states, &self.variables.layout);
        self.worth.run(&[], &mut batch.memory);
        let code = batch.memory.column_max(1);
        if code != 0.0 {
            return Err(engine.theory.explain_fault(code, "in the reward").into());
        }
        for (&state, &worth) in states.iter().zip(batch.memory.column(0)) {
            self.graph.worths[state as usize] = finite(worth, "a reward")?;
        }
        Ok(())
    }

    fn use_stack(&mut self, place: NodeId, states: &[u32]) -> Result<(), Halt> {
        if let Some(calls) = self.calls.take() {
            return self.summarise(calls, place, states);
        }
        for (lane, &state) in states.iter().enumerate() {
            let mut values = self.values(state);
            let next = self.frames.pass(&self.machine, place, &mut values);
            let target = self.meet(&self.variables.layout.pack(next.0, &values), Kind::Passes);
            self.pending[lane].add(target, 1.0, 0.0);
            self.pending[lane].close(0.0, Kind::Passes, NO_ACT);
        }
        self.record(states)
    }

    fn ways_at(&mut self, engine: &mut Engine, place: u32) -> Result<Rc<[Way]>, Halt> {
        if let Some(ways) = self.ways.get(&place) {
            return Ok(Rc::clone(ways));
        }
        let alternatives = self
            .machine
            .alternatives(&mut engine.theory.arena, NodeId(place));
        let ways = alternatives
            .into_iter()
            .map(|alternative| match alternative {
                Alternative::End(ending) => Ok(Way::End(ending)),
                Alternative::Move(whole) => self.compile(engine, &whole).map(Way::Link),
            });
        let ways: Rc<[Way]> = ways.collect::<Result<_, _>>()?;
        self.ways.insert(place, Rc::clone(&ways));
        Ok(ways)
    }

    /// Gives the move's first stage.
    fn compile(&mut self, engine: &mut Engine, whole: &Move) -> Result<Rc<Link>, Halt> {
        let (first, is_weighed) = (self.links.len(), whole.log_weight != Expr::ZERO);
        let first_place = (self.machine.program.node_count() + first) as u32;
        let stages = stages(engine, &self.variables, whole, first_place, is_weighed)?;
        let stages = stages.ok_or_else(|| {
            Halt::not_finite(self.about(whole.act, "has a draw that is not finite"))
        })?;
        for (index, stage) in stages.into_iter().enumerate() {
            let (act, is_first) = (whole.act, index == 0);
            self.links.push(Rc::new(Link {
                stage,
                act,
                is_first,
                is_weighed,
                uses: Cell::new(0),
            }));
        }
        Ok(Rc::clone(&self.links[first]))
    }

    fn about(&self, act: Option<NodeId>, problem: &str) -> Diagnostic {
        match act.map(|it| self.machine.program.node(it)) {
            Some(Node::Act(act)) => Diagnostic::at(&act.span, format!("this action {problem}")),
            _ => Diagnostic::new(format!("the program {problem}")),
        }
    }

    /// Gives each state of the batch a row for `link`.
    fn follow(
        &mut self,
        engine: &Engine,
        batch: &mut Batch,
        link: &Link,
        states: &[u32],
    ) -> Result<(), Halt> {
        let kind = if link.act.is_some() && link.stage.is_last {
            Kind::Acts
        } else {
            Kind::Passes
        };
        batch.expand(&link.stage, &[], |outcomes| {
            self.add_edges(engine, link, kind, &outcomes)
        })?;
        link.uses.update(|uses| uses + states.len());
        let begun = link.act.filter(|_| link.is_first);
        let possible = batch.memory.column(column::POSSIBLE);
        for (lane, &state) in states.iter().enumerate() {
            let (pending, worth) = (&mut self.pending[lane], self.graph.worths[state as usize]);
            if possible[lane] == 0.0 {
                pending.end(Ending::Stuck, worth);
            } else if link.is_weighed && (pending.chance - 1.0).abs() > SLACK {
                let problem = self.about(link.act, "is evidence, which a policy cannot be given");
                return Err(Halt::Inexact(
                    problem.hint("call a sensor without its reading").into(),
                ));
            } else {
                let cost = finite(pending.cost / pending.chance, "a cost")?;
                pending.close(
                    begun.map_or(0.0, |_| worth) - cost,
                    kind,
                    begun.unwrap_or(NO_ACT),
                );
            }
        }
        Ok(())
    }

    fn add_edges(
        &mut self,
        engine: &Engine,
        link: &Link,
        kind: Kind,
        outcomes: &Outcomes,
    ) -> Result<(), Halt> {
        let is_spared =
            link.act.is_some() && self.bounds.horizon == Some(u64::from(self.depth) + 1);
        let late = || outcomes.fault(column::LATE_FAULT).filter(|_| !is_spared);
        if let Some(code) = outcomes.fault(column::FAULT).or_else(late) {
            return Err(self.machine.explain(&engine.theory, code, link.act).into());
        }
        let costs = outcomes.memory.column(column::COST);
        let log_weights = outcomes.memory.column(column::LOG_WEIGHT);
        let mut added = 0;
        for (lane, mut chance, successor) in outcomes.reached() {
            if link.is_weighed {
                chance *= log_weights[lane].exp();
            }
            if chance > 0.0 {
                let target = self.meet(successor, kind);
                self.pending[lane].add(target, chance, costs[lane]);
                added = added.max(self.pending[lane].edge_count());
            }
        }
        self.check_room(added * costs.len() * size_of::<Edge>())
    }

    fn record(&mut self, states: &[u32]) -> Result<(), Halt> {
        for (pending, &state) in self.pending.iter_mut().zip(states) {
            pending.record(&mut self.graph, state);
        }
        self.check_room(0)
    }

    pub(super) fn check_room(&self, unrecorded: usize) -> Result<(), Halt> {
        if self.graph.bytes() + self.states.bytes() + self.frames.bytes() + unrecorded
            <= self.bounds.bytes
        {
            return Ok(());
        }
        let message = format!(
            "too many states: the first {} fill the budget of {} MiB",
            self.graph.state_count(),
            self.bounds.bytes >> 20
        );
        let problem = Diagnostic::new(message).hint(
            "bound the fluents, narrow the program, give a shorter --horizon, or raise --budget",
        );
        Err(Halt::Inexact(Error::NoAnswer(problem)))
    }
}

fn finite(value: f64, what: &str) -> Result<f64, Error> {
    let problem = || {
        Diagnostic::new(format!(
            "{what} is NaN or infinite in a state that the program reaches"
        ))
    };
    if value.is_finite() {
        Ok(value)
    } else {
        Err(problem().into())
    }
}
