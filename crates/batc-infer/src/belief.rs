//! A belief that is kept up to date, one action at a time.

use batc_passes::LayoutId;
use batc_syntax::Diagnostic;
use batc_theory::Tape;

use crate::engine::Summary;
use crate::error::{Failure, Stop};
use crate::population::Population;
use crate::sampler::{Halt, filter_replicates};
use crate::tally::Tally;
use crate::{Answer, Effort, Engine, Error, Questions, Sampling, words};

const DEFAULT_SAMPLES: u64 = 16_384;

/// It belongs to the [`Engine`] that made it.
#[derive(Clone)]
pub struct Belief {
    sampling: Sampling,
    samples: u64,
    layout: LayoutId,
    /// One island of one sample, until something varies.
    islands: Vec<Population>,
    summary: Summary,
    actions: usize,
}

impl Belief {
    /// The initial belief.
    pub fn new(engine: &mut Engine, sampling: &Sampling) -> Result<Self, Error> {
        if engine.theory.prior_count() > 1 {
            return Err(Diagnostic::new(
                "a belief that is kept online needs one prior, not `one-of`",
            )
            .into());
        }
        let samples = match sampling.effort.or_samples(engine.theory.samples) {
            Effort::Default => DEFAULT_SAMPLES,
            Effort::Samples(count) => count.max(1),
            Effort::Tolerance(tolerance) => (0.5 / tolerance).powi(2).ceil() as u64,
        };
        let steps = engine.steps.of_prior(&mut engine.theory, 0)?;
        let start = engine.planner.start(sampling.method);
        let prior = engine.route(start, &steps, None)?;
        let mut belief = Self {
            sampling: sampling.clone(),
            samples,
            layout: prior.end,
            islands: vec![Population::new(1, sampling.seed, 0)],
            summary: Summary::default(),
            actions: 0,
        };
        belief.widen_for(prior.summary);
        let begun = belief.on_islands(|it| it.begin(engine.program(), &prior, &sampling.watch));
        begun.map_err(|stop| stop.into_error(&mut engine.theory, |_, _| String::new()))?;
        Ok(belief)
    }

    /// Takes in more history. After an error the belief must not be used.
    pub fn act(&mut self, engine: &mut Engine, tape: &Tape) -> Result<(), Error> {
        let steps = engine.steps_of(tape)?;
        let route = engine.route(self.layout, &steps, Some(tape))?;
        self.widen_for(route.summary);
        let watch = self.sampling.watch.clone();
        let followed = self.on_islands(|it| it.follow(engine.program(), &route, 0, &watch));
        followed.map_err(|stop| {
            stop.into_error(&mut engine.theory, |theory, at| {
                theory.describe_action(tape, at)
            })
        })?;
        (self.layout, self.actions) = (route.end, self.actions + tape.len());
        Ok(())
    }

    pub fn ask(&mut self, engine: &mut Engine, questions: &Questions) -> Result<Answer, Error> {
        let readout = engine.readout(self.layout, questions)?;
        self.widen_for(readout.summary);
        let tallies: Result<Vec<Tally>, Stop> = self
            .islands
            .iter_mut()
            .map(|it| it.read(engine.program(), &readout))
            .collect();
        let tallies =
            tallies.map_err(|stop| stop.into_error(&mut engine.theory, |_, _| String::new()))?;
        let tally = Tally::of_replicates(&tallies);
        let halt = if self.summary.varies() {
            Halt::Done
        } else {
            Halt::Exact
        };
        Ok(Answer {
            results: tally.estimates(&questions.questions, &readout.outputs),
            log_evidence: tally.log_evidence(),
            actions: self.actions,
            samples: if halt == Halt::Exact {
                0
            } else {
                tally.samples
            },
            seed: self.sampling.seed,
            method: words::method(halt, self.summary.weighs, &tally),
            ..Answer::default()
        })
    }

    fn widen_for(&mut self, coming: Summary) {
        if coming.varies() && !self.summary.varies() {
            let count = filter_replicates(self.samples);
            let size = |index| self.samples / count + u64::from(index < self.samples % count);
            let spread =
                |index| self.islands[0].spread(size(index) as usize, self.sampling.seed, index);
            self.islands = (0..count).map(spread).collect();
        }
        self.summary.add(coming);
    }

    /// Drops the islands that die, unless all do.
    fn on_islands(
        &mut self,
        mut run: impl FnMut(&mut Population) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut death = None;
        for mut island in std::mem::take(&mut self.islands) {
            match run(&mut island) {
                Ok(()) => self.islands.push(island),
                Err(stop) if stop.failure == Failure::NoSurvivor => death = Some(stop),
                Err(stop) => return Err(stop),
            }
        }
        death
            .filter(|_| self.islands.is_empty())
            .map_or(Ok(()), Err)
    }
}
