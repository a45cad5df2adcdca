//! The islands that carry a belief under one prior.

mod answering;
mod backlog;

use std::sync::Arc;

use batc_passes::{LayoutId, Method, Spread};
use batc_theory::Tape;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Setup;
use super::lookahead::Lookahead;
use super::room::Claim;
use crate::engine::{CompiledReadout, Summary};
use crate::error::{Failure, Moment, Stop};
use crate::population::Population;
use crate::route::{Leg, Route, Script};
use crate::sampler::keep_freed_pages;
use crate::tally::Tally;
use crate::threads::{ThreadPool, on_each};
use crate::{Engine, Error, Questions};
pub use answering::{LAGGING, LOST_MODE};

#[derive(Clone, Serialize, Deserialize)]
pub struct Filter {
    /// The number of the layout after all that has been caught up with.
    layout: u32,
    /// The living ones. Until something varies, one island of one sample.
    pub islands: Vec<Population>,
    /// How many islands there were before any died.
    width: usize,
    /// The log of the share of the evidence that did not go with islands since replaced.
    log_kept: f64,
    summary: Summary,
    #[serde(skip)]
    backlog: Vec<Planned>,
    /// While it has this, its own numbers of layouts mean nothing.
    #[serde(skip)]
    lookahead: Option<Box<Lookahead>>,
    #[serde(skip)]
    claim: Claim,
}

/// A row of a table seldom has more.
type Legs = SmallVec<[Leg; 4]>;

/// A line of actions, and what is asked after it.
#[derive(Clone)]
struct Planned {
    legs: Legs,
    argument_count: usize,
    end: LayoutId,
    summary: Summary,
    readout: Option<Arc<CompiledReadout>>,
}

/// What became of one island along some lines.
struct Passage {
    tallies: Vec<Tally>,
    stop: Option<Stop>,
}

/// Whether only the weight ran out, as against something being wrong.
pub fn is_death(stop: &Stop) -> bool {
    matches!(stop.failure, Failure::Impossible | Failure::NoSurvivor)
}

impl Engine {
    /// The threads for this much work, in the units of a summary's cost, if they pay.
    fn pool_for(&mut self, setup: &Setup, work: f64) -> Option<Arc<ThreadPool>> {
        let pool = (work > 0.0).then(|| self.pool(setup.threads))?;
        pool.filter(|it| it.pays_for(work))
    }
}

impl Filter {
    pub fn begin(
        engine: &mut Engine,
        setup: &Setup,
        method: Method,
        prior: usize,
    ) -> Result<Self, Error> {
        let route = engine.whole_prior(method, prior)?;
        let mut filter = Self {
            layout: engine.planner.after_prior(route.end).number(),
            islands: vec![Population::new(1, setup.seed, 0)],
            width: 1,
            log_kept: 0.0,
            summary: Summary::default(),
            backlog: Vec::new(),
            lookahead: None,
            claim: Claim::default(),
        };
        let widened = filter.widen_for(route.summary, setup);
        widened.map_err(|it| {
            it.at(Moment::Prior)
                .into_error(&mut engine.theory, |_, _| String::new())
        })?;
        let pool = engine.pool_for(setup, route.summary.cost * setup.samples as f64);
        let program = engine.program();
        let passages = on_each(&mut filter.islands, pool.as_deref(), |island| Passage {
            tallies: Vec::new(),
            stop: island.begin(program, &route, &setup.watch).err(),
        });
        let buried = filter.bury(&passages);
        buried.map_err(|stop| stop.into_error(&mut engine.theory, |_, _| String::new()))?;
        // The evidence is counted from the end of the prior, whatever was lost before it.
        filter.revive(setup, 0);
        filter.log_kept = 0.0;
        Ok(filter)
    }

    /// The layout after all that is planned.
    pub fn layout(&self) -> LayoutId {
        let last = self.backlog.last();
        last.map_or(LayoutId::from_number(self.layout), |it| it.end)
    }

    /// Nothing may be planned yet.
    pub fn look_ahead(&mut self, engine: &mut Engine) -> Result<(), Error> {
        if let Some(island) = self.islands.first().filter(|_| engine.theory.is_populous()) {
            self.lookahead = Some(Box::new(Lookahead::new(engine, self.layout(), island)?));
        }
        Ok(())
    }

    /// Gives [`Self::layout`] its meaning again. Nothing may be planned.
    pub fn stop_looking_ahead(&mut self, engine: &mut Engine) {
        if let Some(mut lookahead) = self.lookahead.take() {
            self.arrive_at(lookahead.whole_layout(engine));
        }
    }

    /// The readout after all that is planned, which ends in `end`.
    fn readout(
        &mut self,
        engine: &mut Engine,
        end: LayoutId,
        questions: &Questions,
    ) -> Result<Arc<CompiledReadout>, Error> {
        match &mut self.lookahead {
            Some(lookahead) => lookahead.readout(engine, questions),
            None => engine.readout(end, questions),
        }
    }

    pub fn varies(&self) -> bool {
        self.summary.varies()
    }

    /// Its one sample, if nothing has varied and nothing is planned.
    pub fn exact_island(&mut self) -> Option<&mut Population> {
        let is_exact = !self.varies() && self.backlog.is_empty();
        self.islands.first_mut().filter(|_| is_exact)
    }

    /// Says where the moves that its island has made by itself have led.
    pub fn arrive_at(&mut self, layout: LayoutId) {
        self.layout = layout.number();
    }

    pub fn outline(&self) -> Self {
        Self {
            islands: Vec::new(),
            backlog: Vec::new(),
            lookahead: None,
            claim: Claim::default(),
            ..*self
        }
    }

    /// Whether answering can neither widen it nor leave a failed check behind.
    pub fn reads_in_place(
        &mut self,
        engine: &mut Engine,
        questions: &Questions,
    ) -> Result<bool, Error> {
        let readout = self.readout(engine, self.layout(), questions)?;
        let is_plain = |stage: &batc_passes::Stage| stage.fault.max(stage.weight) == Spread::Absent;
        let would_widen = readout.summary.varies() && !self.varies();
        Ok(!would_widen && readout.stages.iter().all(|it| is_plain(&it.plan)))
    }

    /// `script` is that of `tape`.
    pub fn plan(
        &mut self,
        engine: &mut Engine,
        script: &Script,
        tape: &Tape,
        questions: Option<&Questions>,
    ) -> Result<(), Error> {
        let route = match (&mut self.lookahead, script) {
            (Some(ahead), Script::Instances(instances)) => ahead.follow(engine, instances, tape)?,
            _ => engine.follow(self.layout(), script, Some(tape), None)?,
        };
        let readout = questions.map(|it| self.readout(engine, route.end, it));
        self.push(route, readout.transpose()?);
        Ok(())
    }

    pub fn push(&mut self, route: Route, readout: Option<Arc<CompiledReadout>>) {
        self.backlog.push(Planned {
            argument_count: route.arguments.len(),
            legs: Legs::from_slice(&route.legs),
            end: route.end,
            summary: route.summary,
            readout,
        });
    }

    /// Takes back the line that was planned last.
    pub fn unplan(&mut self) {
        self.backlog.pop();
    }

    /// What the evidence of the living islands lacks for those that died.
    pub fn log_share(&self, living: usize) -> f64 {
        match living == self.width {
            true => self.log_kept,
            false => self.log_kept + (living as f64 / self.width as f64).ln(),
        }
    }

    /// Goes from one sample to many, if `coming` is the first thing to vary.
    pub fn widen_for(&mut self, coming: Summary, setup: &Setup) -> Result<(), Failure> {
        if (coming.varies() || self.varies()) && !self.islands.is_empty() {
            let columns = coming.columns.max(self.summary.columns);
            self.claim.raise(setup.samples, columns)?;
        }
        if let Some(only) = self.islands.first()
            && coming.varies()
            && !self.varies()
        {
            keep_freed_pages();
            self.islands = (0..setup.islands)
                .map(|it| setup.island(it, only))
                .collect();
            self.islands[0].send_scouts(setup.samples, setup.seed);
            self.width = self.islands.len();
            self.summary.add(coming);
        }
        Ok(())
    }

    /// Drops the islands that died, unless all did.
    fn bury(&mut self, passages: &[Passage]) -> Result<(), Stop> {
        let stops = || passages.iter().filter_map(|it| it.stop);
        if let Some(fault) = stops()
            .filter(|it| !is_death(it))
            .min_by_key(|it| it.moment)
        {
            return Err(fault);
        }
        if stops().count() == passages.len() {
            return stops().max_by_key(|it| it.moment).map_or(Ok(()), Err);
        }
        let mut fates = passages.iter();
        self.islands
            .retain(|_| fates.next().is_some_and(|it| it.stop.is_none()));
        Ok(())
    }

    /// Fills the places of dead islands with copies of living ones, which go their own ways.
    /// A long stream of hard evidence would otherwise pick them off one by one.
    fn revive(&mut self, setup: &Setup, position: usize) {
        let living = self.islands.len();
        self.log_kept = self.log_share(living);
        for place in living..self.width {
            let mut copy = self.islands[place % living].clone();
            let stream = 1 << 62 | (position as u64) << 8 | place as u64;
            copy.memory_mut().reseed(setup.seed, stream);
            self.islands.push(copy);
        }
    }
}
