//! A belief that is kept up to date, one action at a time.
//!
//! Work is first *planned*, which may compile, and later *caught up* with.
//! A stream plans many lines before it catches up, so that threads
//! have enough to share.

mod bulk;
mod draws;
mod exact;
mod filter;
mod lines;
mod lookahead;
mod room;

use std::ops::Range;

use batc_syntax::Diagnostic;
use batc_theory::{Tape, Theory};
use serde::{Deserialize, Serialize};

use crate::error::Stop;
use crate::population::Population;
use crate::query::cover;
use crate::sampler::{filter_replicates, share};
use crate::{Answer, Effort, Engine, Error, Questions, Sampling, Watch};
pub use bulk::Bulk;
pub use draws::Draws;
pub(crate) use draws::{pick, shares_of, value_in, weights_in};
use exact::Asking;
pub(crate) use filter::{Filter, LAGGING, LOST_MODE, is_death};
pub use lines::Lines;

const SHORT_LINE: usize = 256;
const DEFAULT_SAMPLES: u64 = 16_384;
/// All of a belief's samples are in memory at once.
const MOST_SAMPLES: u64 = 1 << 27;

/// It belongs to the [`Engine`] that made it, or to one that has done the same work.
#[derive(Clone, Serialize, Deserialize)]
pub struct Belief {
    setup: Setup,
    /// One for each prior that the history has not ruled out.
    filters: Vec<Filter>,
    /// Whether the theory has several priors, so that answers are ranges.
    has_rivals: bool,
    /// The actions that have been caught up with.
    actions: usize,
    /// The actions that are only planned.
    #[serde(skip)]
    backlog: Tape,
    /// How often it has been drawn from, so that each time gives new draws.
    drawings: u64,
    /// Room for the state that [`Self::follow_exactly`] may have to put back.
    #[serde(skip)]
    spare_scalars: Vec<f64>,
}

/// What the filters of one belief share.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub samples: u64,
    /// How many islands they are split into.
    pub islands: u64,
    pub seed: u64,
    pub threads: Option<usize>,
    #[serde(skip)]
    pub watch: Watch,
}

/// Why a belief could not catch up, before the theory has put it into words.
pub struct Lapse {
    stop: Stop,
    backlog: Tape,
    /// The position in the history of the backlog's first action.
    first: usize,
}

/// A filter that did not get to the end of the backlog.
struct Stopped {
    filter: usize,
    stop: Stop,
    /// How many answers there were by then.
    answers: usize,
}

impl Setup {
    pub fn new(theory: &Theory, sampling: &Sampling) -> Result<Self, Diagnostic> {
        let samples = match sampling.effort.or_samples(theory.samples) {
            Effort::Default => DEFAULT_SAMPLES,
            Effort::Samples(count) => count.max(1),
            Effort::Tolerance(tolerance) => (0.5 / tolerance).powi(2).ceil().max(1024.0) as u64,
        };
        check_sample_count(samples)?;
        Ok(Self {
            samples,
            islands: filter_replicates(samples),
            seed: sampling.seed,
            threads: sampling.threads,
            watch: sampling.watch.clone(),
        })
    }

    /// The island at `index`, with the state of `origin`, in which nothing has varied yet.
    pub fn island(&self, index: u64, origin: &Population) -> Population {
        let samples = share(self.samples, self.islands, index) as usize;
        origin.spread(samples, self.seed, index).among(self.islands)
    }
}

fn check_sample_count(samples: u64) -> Result<(), Diagnostic> {
    if samples > MOST_SAMPLES {
        let message = format!("this keeps at most {MOST_SAMPLES} samples, not {samples}");
        return Err(Diagnostic::new(message).hint("`query` takes up to 2^34"));
    }
    Ok(())
}

impl Belief {
    /// The initial belief.
    pub fn new(engine: &mut Engine, sampling: &Sampling) -> Result<Self, Error> {
        Self::among(engine, sampling, 0..engine.theory.prior_count())
    }

    /// The initial belief under just one of the priors of `one-of`.
    pub fn under(engine: &mut Engine, sampling: &Sampling, prior: usize) -> Result<Self, Error> {
        Self::among(engine, sampling, prior..prior + 1)
    }

    fn among(
        engine: &mut Engine,
        sampling: &Sampling,
        priors: Range<usize>,
    ) -> Result<Self, Error> {
        let setup = Setup::new(&engine.theory, sampling)?;
        engine.theory.check_prior_count()?;
        let (mut filters, mut refusal) = (Vec::new(), None);
        for prior in priors.clone() {
            match Filter::begin(engine, &setup, sampling.method, prior) {
                Ok(filter) => filters.push(filter),
                Err(error @ Error::NoAnswer(_)) => refusal = Some(error),
                Err(error) => return Err(error),
            }
        }
        refusal.filter(|_| filters.is_empty()).map_or(Ok(()), Err)?;
        Ok(Self {
            setup,
            filters,
            has_rivals: priors.len() > 1,
            actions: 0,
            backlog: Tape::default(),
            drawings: 0,
            spare_scalars: Vec::new(),
        })
    }

    /// Lets it plan from the values that are certain, which among many objects is quicker and
    /// exact more often. It can then no longer be saved, and an error in planning ends its use.
    pub fn look_ahead(&mut self, engine: &mut Engine) -> Result<(), Error> {
        self.filters
            .iter_mut()
            .try_for_each(|it| it.look_ahead(engine))
    }

    /// The length of its history.
    pub fn actions(&self) -> usize {
        self.actions
    }

    /// Whether it has gone from one sample to many.
    pub fn is_sampled(&self) -> bool {
        self.filters.iter().any(Filter::varies)
    }

    /// How many samples it has once it does.
    pub fn samples(&self) -> u64 {
        self.setup.samples
    }

    /// Lets another [`Watch`] follow or stop its work.
    pub fn set_watch(&mut self, watch: Watch) {
        self.setup.watch = watch;
    }

    /// Takes in more history. After an error the belief must not be used.
    pub fn act(&mut self, engine: &mut Engine, tape: &Tape) -> Result<(), Error> {
        self.plan(engine, tape, None)?;
        self.catch_up(engine, &mut Vec::new())
            .map_err(|lapse| lapse.into_error(&engine.theory))
    }

    /// Like [`Self::act`], but after an error the belief is as it was.
    pub fn act_or_stay(&mut self, engine: &mut Engine, tape: &Tape) -> Result<(), Error> {
        // The short way does not look at the watch between actions.
        if tape.len() <= SHORT_LINE && self.follow_exactly(engine, tape, None) {
            return Ok(());
        }
        let before = self.clone();
        self.act(engine, tape).inspect_err(|_| *self = before)
    }

    /// What is believed now. After an error the belief is as it was.
    pub fn ask(&mut self, engine: &mut Engine, questions: &Questions) -> Result<Answer, Error> {
        let mut answer = Answer::default();
        let asking = Asking {
            questions,
            answer: &mut answer,
        };
        if self.follow_exactly(engine, &Tape::default(), Some(asking)) {
            return Ok(answer);
        }
        for filter in &mut self.filters {
            if !filter.reads_in_place(engine, questions)? {
                return self.clone().answer_in_place(engine, questions);
            }
        }
        self.answer_in_place(engine, questions)
    }

    fn answer_in_place(
        &mut self,
        engine: &mut Engine,
        questions: &Questions,
    ) -> Result<Answer, Error> {
        let mut answers = Vec::with_capacity(1);
        self.plan(engine, &Tape::default(), Some(questions))?;
        self.catch_up(engine, &mut answers)
            .map_err(|lapse| lapse.into_error(&engine.theory))?;
        answers
            .pop()
            .ok_or_else(|| Error::no_answer("the belief has no samples"))
    }

    /// Plans some more actions, and then the questions if there are any.
    pub fn plan(
        &mut self,
        engine: &mut Engine,
        tape: &Tape,
        questions: Option<&Questions>,
    ) -> Result<(), Error> {
        let script = engine.script_of(tape)?;
        for index in 0..self.filters.len() {
            if let Err(error) = self.filters[index].plan(engine, &script, tape, questions) {
                self.filters[..index].iter_mut().for_each(Filter::unplan);
                return Err(error);
            }
        }
        self.backlog.append(tape);
        Ok(())
    }

    /// Does all that is planned, and adds an answer for each time that questions were planned, as
    /// far as it gets.
    pub fn catch_up(
        &mut self,
        engine: &mut Engine,
        answers: &mut Vec<Answer>,
    ) -> Result<(), Lapse> {
        let (earlier, has_rivals) = (answers.len(), self.has_rivals);
        let mut stops = Vec::new();
        for (index, filter) in self.filters.iter_mut().enumerate() {
            let mut place = earlier;
            let mut add = |answer: Answer| {
                merge_at(answers, place, answer, has_rivals);
                place += 1;
            };
            let arguments = &self.backlog.arguments;
            let result = filter.catch_up(engine, &self.setup, arguments, self.actions, &mut add);
            stops.extend(result.err().map(|stop| Stopped {
                filter: index,
                stop,
                answers: place,
            }));
        }
        if let Some(fatal) = self.fatal_among(&stops) {
            answers.truncate(fatal.answers);
            return Err(Lapse {
                stop: fatal.stop,
                backlog: std::mem::take(&mut self.backlog),
                first: self.actions,
            });
        }
        for stopped in stops.iter().rev() {
            self.filters.remove(stopped.filter);
        }
        self.actions += self.backlog.len();
        self.backlog.clear();
        Ok(())
    }

    /// A prior that the history rules out counts for nothing, unless all are ruled out.
    fn fatal_among<'s>(&self, stops: &'s [Stopped]) -> Option<&'s Stopped> {
        let faults = stops.iter().filter(|it| !filter::is_death(&it.stop));
        let last_death = stops.iter().max_by_key(|it| it.stop.moment);
        faults
            .min_by_key(|it| it.answers)
            .or(last_death.filter(|_| stops.len() == self.filters.len()))
    }

    /// The same belief without its samples. Using it compiles what using this one would.
    pub fn outline(&self) -> Self {
        Self {
            setup: self.setup.clone(),
            filters: self.filters.iter().map(Filter::outline).collect(),
            backlog: Tape::default(),
            spare_scalars: Vec::new(),
            ..*self
        }
    }
}

/// Under `one-of`, the answers for one moment make ranges.
fn merge_at(answers: &mut Vec<Answer>, place: usize, answer: Answer, has_rivals: bool) {
    if !has_rivals {
        return answers.push(answer);
    }
    if place == answers.len() {
        answers.push(Answer {
            samples: 0,
            ..answer.clone()
        });
    }
    let so_far = std::mem::take(&mut answers[place]);
    answers[place] = cover(Ok(so_far), Ok(answer)).unwrap_or_default();
}

impl Lapse {
    /// It works on a copy of the theory, so that failures leave no trace there.
    pub fn into_error(self, theory: &Theory) -> Error {
        self.stop
            .into_error(&mut theory.clone(), |theory, position| {
                let entry = self.backlog.entries(theory).nth(position - self.first);
                let call = entry.map(|entry| theory.replay(entry));
                let text = call.map(|call| format!(", {}", theory.spell_call(&call)));
                format!("action {}{}", position + 1, text.unwrap_or_default())
            })
    }
}
