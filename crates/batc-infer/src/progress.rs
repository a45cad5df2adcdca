//! The belief after a history as terms over draws, which the passes turn into a theory.

use batc_passes::{LayoutId, Method, Snapshot, is_auxiliary};
use batc_theory::{Cell, Contents, Density, Expr, ExprMap, ExprSet, Op, Tape};

use crate::error::{Moment, Stop};
use crate::rehearsal::Rehearsal;
use crate::route::{Route, Script};
use crate::unroll::{Unrolled, Unroller, copy};
use crate::{Effort, Engine, Error, Questions, Sampling, Watch};

/// Folding inside samples can take more text than the draws that it saves. So where a belief does
/// not wholly fold, it is also taken without folding, unless the history is longer than this.
const LONGEST_TRIED_TWICE: usize = 20_000;
/// Enough samples to see that most histories are possible.
const FEW_SAMPLES: u64 = 512;

impl Engine {
    /// The belief after `history` under each prior that allows it.
    pub fn snapshots(&mut self, history: &Tape, watch: &Watch) -> Result<Vec<Snapshot>, Error> {
        self.theory.check_prior_count()?;
        let (mut snapshots, mut refusal) = (Vec::new(), None);
        for prior in 0..self.theory.prior_count() {
            match self.smallest_snapshot(history, prior, watch) {
                Ok(snapshot) => snapshots.push(snapshot),
                Err(error @ Error::NoAnswer(_)) => refusal = refusal.or(Some(error)),
                Err(error) => return Err(error),
            }
        }
        refusal
            .filter(|_| snapshots.is_empty())
            .map_or(Ok(snapshots), Err)
    }

    fn smallest_snapshot(
        &mut self,
        history: &Tape,
        prior: usize,
        watch: &Watch,
    ) -> Result<Snapshot, Error> {
        let (folded, log_evidence) = self.snapshot(history, prior, Method::Auto, watch)?;
        if folded.log_weights.is_empty() && folded.is_wholly_folded {
            return Ok(folded);
        } else if log_evidence.is_none() {
            self.check_history(history, prior, watch)?;
        }
        // Without folding, an exact reading would be a weight that no sample meets.
        if history.len() <= LONGEST_TRIED_TWICE
            && let Ok((plain, _)) = self.snapshot(history, prior, Method::Sample, watch)
            && plain.size(&self.theory.arena) <= folded.size(&self.theory.arena)
            && !plain.has_exact_reading(&self.theory.arena)
        {
            return Ok(plain);
        }
        Ok(folded)
    }

    /// Fails as a query would where the history is impossible or meets a fault.
    fn check_history(&mut self, history: &Tape, prior: usize, watch: &Watch) -> Result<(), Error> {
        let nothing = Questions::new(&mut self.theory, Vec::new())?;
        let mut attempt = |effort| {
            let sampling = Sampling {
                effort,
                watch: watch.clone(),
                ..Sampling::default()
            };
            self.query_under(prior, history, &nothing, &sampling)
                .map(drop)
        };
        match attempt(Effort::Samples(FEW_SAMPLES)) {
            Err(Error::NoAnswer(_)) => attempt(Effort::Samples(FEW_SAMPLES * FEW_SAMPLES)),
            outcome => outcome,
        }
    }

    /// Also gives the log evidence if no weight or fault was left open, so that the history is
    /// surely possible.
    pub(crate) fn snapshot(
        &mut self,
        history: &Tape,
        prior: usize,
        method: Method,
        watch: &Watch,
    ) -> Result<(Snapshot, Option<f64>), Error> {
        let mut prior = self.script_of_prior(prior)?;
        let actions = self.script_of(history)?;
        let atoms = self.atoms_of([&prior, &actions]);
        self.prune_for(&mut prior, &atoms);
        let start = self.planner.start(method);
        let start = self.planner.deferring(start);
        let mut rehearsal = Rehearsal::for_theory(&self.theory);
        let prior = self.follow(start, &prior, None, rehearsal.as_mut())?;
        let route = self.follow(prior.end, &actions, Some(history), rehearsal.as_mut())?;
        let cells = self.planner.cells(&mut self.theory, route.end, &atoms)?;

        let (mut unroller, belief, log_evidence) = self.unroll(&prior, &route, history, watch)?;
        let values = cells
            .values()
            .map(|&cell: &Cell| belief.value(&mut unroller.arena, cell));
        let roots: Vec<Expr> = belief.log_weights.iter().copied().chain(values).collect();
        let mut log_weights = copy(&unroller.arena, &roots, &mut self.theory.arena);
        let values = log_weights.split_off(belief.log_weights.len());
        let mut known: ExprMap<Expr> = cells.into_keys().zip(values).collect();
        log_weights.extend(self.add_folded(route.end, &belief, &mut known)?);
        let snapshot = Snapshot {
            values: atoms
                .into_iter()
                .map(|it| (it, known.get(&it).copied()))
                .collect(),
            log_weights,
            is_wholly_folded: belief.noises == 0,
        };
        if let Some(&flat) = self
            .theory
            .arena
            .find(&snapshot.roots(), Contents::STATE)
            .first()
        {
            return Err(self.theory.unset_error(flat).into());
        }
        let is_sure = snapshot.log_weights.is_empty() && belief.faults.is_empty();
        Ok((snapshot, is_sure.then_some(log_evidence)))
    }

    /// Also gives the part of the log evidence that does not depend on the draws.
    fn unroll(
        &mut self,
        prior: &Route,
        route: &Route,
        history: &Tape,
        watch: &Watch,
    ) -> Result<(Unroller, Unrolled, f64), Error> {
        let (mut unroller, mut belief) = (Unroller::default(), Unrolled::new(self));
        let mut follow = |route| {
            unroller.follow(self, route, &mut belief, |_, _| !watch.is_cancelled())?;
            Ok::<_, Stop>(belief.shared_log_weight())
        };
        let begun = follow(prior).map_err(|stop| stop.failure.at(Moment::Prior));
        match begun.and_then(|before| Ok(follow(route)? - before)) {
            Ok(_) if watch.is_cancelled() => Err(Error::Interrupted),
            Ok(log_evidence) => Ok((unroller, belief, log_evidence)),
            Err(stop) => Err(self.explain(stop, history, None)),
        }
    }

    /// The user's state variables that these steps read or write.
    fn atoms_of(&self, scripts: [&Script; 2]) -> Vec<Expr> {
        let variables = scripts.into_iter().flat_map(|it| self.variables_of(it));
        let atoms: ExprSet = variables.collect();
        let is_users = |&it: &Expr| match self.theory.arena.op(it) {
            Op::Fluent(fluent) => !is_auxiliary(&self.theory, fluent),
            _ => false,
        };
        atoms.into_iter().filter(is_users).collect()
    }

    /// Adds a draw of each folded variable to `known`, and gives the log weights that they need.
    fn add_folded(
        &mut self,
        layout: LayoutId,
        belief: &Unrolled,
        known: &mut ExprMap<Expr>,
    ) -> Result<Vec<Expr>, Error> {
        let description =
            self.planner
                .describe(&mut self.theory, layout, belief.memory().scalars())?;
        let arena = &mut self.theory.arena;
        let values: Vec<Expr> = description.assignments.iter().map(|it| it.value).collect();
        let read = arena.find(&values, Contents::STATE);
        // A theory cannot make a value depend on a flat fluent, so it has the variance that means flat.
        for flat in description.flat.into_iter().filter(|it| read.contains(it)) {
            let operands = [
                arena.fresh_noise(&[]),
                Expr::ZERO,
                arena.real(batc_passes::fold::FLAT),
            ];
            known.insert(flat, arena.make(Op::Draw(Density::Gaussian), &operands));
        }
        for update in description.assignments {
            let value = batc_passes::with_own_noises(arena, update.value);
            known.insert(update.target, arena.substitute_in(value, known));
        }
        Ok(arena.substitute(&description.log_weights, known))
    }
}
