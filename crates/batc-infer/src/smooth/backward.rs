//! Running the two passes of exact smoothing.

use std::ptr;

use batc_jit::Memory;
use batc_passes::{Chain, Strain};
use rustc_hash::FxHashMap;

use super::folded::Passes;
use super::{Retrospect, Smoothed};
use crate::belief::Setup;
use crate::engine::CompiledReadout;
use crate::error::{Failure, Moment, Stop};
use crate::population::{Population, Program};
use crate::route::Route;
use crate::{Answer, ExactAnswers, MoveId};

/// A wider belief is that of a flat fluent which no reading ever pins down.
const WIDEST: f64 = 1e40;

pub struct Smoother<'a> {
    program: Program<'a>,
    setup: &'a Setup,
    passes: &'a Passes<'a>,
    /// The scalars that the history changes, and their values before each action and at the end.
    written: Vec<u32>,
    states: Vec<f64>,
    /// Of the readings before each action, and at the end.
    evidence: Vec<f64>,
}

pub enum Outcome {
    /// With `None` if there is no exact answer.
    Ended(Option<Smoothed>),
    /// A chain of values would magnify rounding.
    Unstable,
}

/// The end of a pass forwards.
struct Filtered {
    belief: Population,
    evidence: Vec<f64>,
}

impl<'a> Smoother<'a> {
    pub fn new(
        program: Program<'a>,
        setup: &'a Setup,
        passes: &'a Passes<'a>,
        written: Vec<u32>,
    ) -> Self {
        Self {
            program,
            setup,
            passes,
            written,
            states: Vec::new(),
            evidence: Vec::new(),
        }
    }

    pub fn run(mut self, asked: Retrospect) -> Result<Outcome, Stop> {
        let Some(filter) = self.forwards()? else {
            return Ok(Outcome::Unstable);
        };
        let mut readouts = self.passes.readouts.iter();
        let smoothed = match readouts.any(|it| it.summary.varies()) {
            true => self.with_samples(filter, asked),
            false => self.exactly(filter, asked),
        };
        smoothed.map(Outcome::Ended)
    }

    /// `None` if some answer has no bounds.
    fn exactly(&self, filter: Population, asked: Retrospect) -> Result<Option<Smoothed>, Stop> {
        let mut answers = ExactAnswers::new(&asked.questions.questions);
        let mut forms = FxHashMap::default();
        self.backwards(filter, asked.moments, |chain, readout, position| {
            let form = forms.entry(ptr::from_ref(readout));
            let form = *form.or_insert_with(|| answers.add_form(method(readout), self.setup.seed));
            answers.begin(form, position);
            answers.raw().push(self.evidence[position]);
            for moments in chain.read(self.program, readout)?.moments {
                answers
                    .raw()
                    .extend([moments.mean, moments.folded_variance]);
            }
            Ok(())
        })?;
        answers.reverse();
        let is_pinned = answers.finish_from(0, 0.0).is_some()
            && (0..asked.questions.exprs.len())
                .all(|it| answers.sds(0..answers.len(), it).all(|sd| sd < WIDEST));
        Ok(is_pinned.then_some(Smoothed::Exact(answers)))
    }

    /// A question with no closed form is sampled from the exact smoothed belief.
    fn with_samples(
        &self,
        filter: Population,
        asked: Retrospect,
    ) -> Result<Option<Smoothed>, Stop> {
        let mut answers = Vec::new();
        self.backwards(filter, asked.moments, |chain, readout, position| {
            answers.push(self.answer(chain, readout, position)?);
            Ok(())
        })?;
        answers.reverse();
        let mut sds = answers
            .iter()
            .flat_map(|it| &it.results)
            .flat_map(|it| it.sd);
        Ok(sds
            .all(|sd| sd < WIDEST)
            .then_some(Smoothed::Other(answers)))
    }

    /// `None` if the way back would be unstable.
    fn forwards(&mut self) -> Result<Option<Population>, Stop> {
        let (mut states, passes) = (Vec::new(), self.passes);
        let whole = passes.whole.as_ref();
        let whole = whole.map(|[prior, history]| self.filter(prior, history, |_, _| ()));
        let whole = whole.transpose()?;
        let (retreats, mut strain) = (&passes.retreats, Strain::default());
        let part = self.filter(&passes.prior, &passes.history, |position, memory| {
            let retreat = &retreats.distinct[retreats.taken[position].0 as usize];
            strain.add_belief(&retreat.gauge, memory.scalars());
            if retreat.moves {
                strain.note_motion();
            }
            states.extend(self.written.iter().map(|&it| memory.scalar(it)));
        })?;
        self.states = states;
        self.evidence = whole.map_or(part.evidence, |it| it.evidence);
        let is_stable = passes.chain == Chain::Innovations || !strain.is_too_great();
        Ok(is_stable.then_some(part.belief))
    }

    /// Shows `keep` the memory before each action, and at the end, with its position.
    fn filter(
        &self,
        prior: &Route,
        history: &Route,
        mut keep: impl FnMut(usize, &Memory),
    ) -> Result<Filtered, Stop> {
        let mut belief = Population::new(1, self.setup.seed, 0);
        belief.begin(self.program, prior, &self.setup.watch)?;
        let (mut arguments, prior_mass) = (history.arguments, belief.log_mass());
        let mut evidence = Vec::new();
        for position in 0..=history.legs.len() {
            keep(position, belief.memory());
            evidence.push(belief.log_mass() - prior_mass);
            if let Some(leg) = history.legs.get(position) {
                let own = arguments.split_off(..leg.arguments as usize);
                self.take(&mut belief, leg.id, own.unwrap_or_default(), position)?;
            }
        }
        Ok(Filtered { belief, evidence })
    }

    /// Shows `ask` the smoothed belief at each of `moments`, from the last to the first.
    fn backwards(
        &self,
        mut filter: Population,
        moments: &[usize],
        mut ask: impl FnMut(&mut Population, &CompiledReadout, usize) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let (history, retreats) = (&self.passes.history, &self.passes.retreats);
        let (mut chain, mut arguments, mut numbers) =
            (filter.clone(), history.arguments, Vec::new());
        let mut asked = moments.iter().zip(&self.passes.readouts).rev().peekable();
        for (position, &(retreat, twin)) in retreats.taken.iter().enumerate().rev() {
            let retreat = &retreats.distinct[retreat as usize];
            let count = history.legs.get(position).map_or(0, |leg| leg.arguments);
            let own = arguments.split_off(arguments.len() - count as usize..);
            let state = &self.states[position * self.written.len()..];
            for (&scalar, &value) in self.written.iter().zip(state) {
                filter.memory_mut().set_scalar(scalar, value);
            }
            self.take(
                &mut filter,
                retreat.recording,
                own.unwrap_or_default(),
                position,
            )?;
            numbers.clear();
            numbers.extend(
                retreat
                    .arguments
                    .iter()
                    .map(|&it| filter.memory().scalar(it)),
            );
            self.take(&mut chain, twin, &numbers, position)?;
            while let Some((_, readout)) = asked.next_if(|it| *it.0 == position) {
                ask(&mut chain, readout, position)?;
            }
        }
        Ok(())
    }

    /// The prior has applied the presets.
    fn take(
        &self,
        population: &mut Population,
        id: MoveId,
        arguments: &[f64],
        position: usize,
    ) -> Result<(), Stop> {
        let result = match self.setup.watch.is_cancelled() {
            true => Err(Failure::Interrupted),
            false => population.take(self.program, id, arguments),
        };
        result.map_err(|it| it.at(Moment::Action(position)))
    }

    fn answer(
        &self,
        chain: &mut Population,
        readout: &CompiledReadout,
        position: usize,
    ) -> Result<Answer, Stop> {
        let samples = if readout.summary.varies() {
            self.setup.samples
        } else {
            0
        };
        let tally = match samples {
            0 => chain.read(self.program, readout)?,
            _ => chain
                .widened(samples as usize, self.setup.seed, position as u64)
                .read(self.program, readout)?,
        };
        Ok(Answer {
            results: tally.estimates(&readout.questions, &readout.outputs),
            log_evidence: self.evidence[position],
            actions: position,
            samples,
            seed: self.setup.seed,
            method: method(readout),
            ..Answer::default()
        })
    }
}

fn method(readout: &CompiledReadout) -> String {
    format!("exact smoothing{}", readout.folding)
}
