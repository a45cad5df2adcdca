//! Answers questions about the end of a tape.

use std::time::{Duration, Instant};

use batc_passes::Method;
use batc_theory::Tape;

use crate::belief::is_death;
use crate::error::Stop;
use crate::population::Points;
use crate::route::{Itinerary, Journey};
use crate::sampler::{Halt, Sampled, Sampler, likely_points, suits_points, work_of};
use crate::{Answer, Engine, Error, Questions, Sampling, Seconds, words};

/// How plans that are asked about together share their sampling.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batch {
    /// One method and one count of samples serve all, whichever are cheapest.
    Joint,
    /// No plan's answer depends on which others are asked about.
    Separate,
}

impl Engine {
    /// What is believed after `history`.
    pub fn query(
        &mut self,
        history: &Tape,
        questions: &Questions,
        sampling: &Sampling,
    ) -> Result<Answer, Error> {
        self.query_each(
            history,
            &[Tape::default()],
            questions,
            sampling,
            Batch::Joint,
        )?
        .remove(0)
    }

    /// What is believed after `history` and then each of `plans`, all under the same noise.
    /// A plan that is impossible has an error of its own.
    pub fn query_each(
        &mut self,
        history: &Tape,
        plans: &[Tape],
        questions: &Questions,
        sampling: &Sampling,
        batch: Batch,
    ) -> Result<Vec<Result<Answer, Error>>, Error> {
        self.theory.check_prior_count()?;
        sampling.effort.or_samples(self.theory.samples).check()?;
        let sampling = Sampling {
            effort: sampling.effort.or_samples(self.theory.samples),
            ..sampling.clone()
        };
        let itinerary = Itinerary {
            history,
            continuations: plans,
            questions,
            method: sampling.method,
        };
        let mut answers = self.under_prior(itinerary, 0, &sampling, batch)?;
        for prior in 1..self.theory.prior_count() {
            let others = self.under_prior(itinerary, prior, &sampling, batch)?;
            answers = answers
                .into_iter()
                .zip(others)
                .map(|(a, b)| cover(a, b))
                .collect();
        }
        Ok(answers)
    }

    /// What is believed after `history` under one of the priors.
    pub(crate) fn query_under(
        &mut self,
        prior: usize,
        history: &Tape,
        questions: &Questions,
        sampling: &Sampling,
    ) -> Result<Answer, Error> {
        let itinerary = Itinerary {
            history,
            continuations: &[Tape::default()],
            questions,
            method: sampling.method,
        };
        self.under_prior(itinerary, prior, sampling, Batch::Joint)?
            .remove(0)
    }

    fn under_prior(
        &mut self,
        itinerary: Itinerary,
        prior: usize,
        sampling: &Sampling,
        batch: Batch,
    ) -> Result<Vec<Result<Answer, Error>>, Error> {
        let started = Instant::now();
        let journey = self.journey(itinerary, prior)?;
        let mut compile = started.elapsed().as_secs_f64();
        let may_integrate = sampling.method == Method::Auto && journey.summary().varies();
        let exact = may_integrate
            .then(|| self.by_quadrature(&journey))
            .flatten();
        let exact = exact.filter(|it| batch == Batch::Separate || it.iter().all(Option::is_some));
        let exact = exact.unwrap_or_else(|| vec![None; journey.endings.len()]);
        let rest = Vec::from_iter((0..exact.len()).filter(|&it| exact[it].is_none()));
        if !rest.is_empty() && batch == Batch::Joint && suits_points(journey.summary(), sampling) {
            compile += self.prepare_for_points(&journey, sampling).as_secs_f64();
        }
        let sampled = match rest.len() {
            0 => Vec::new(),
            all if all == exact.len() => self.by_sampling(&journey, itinerary, sampling, batch)?,
            _ => self.by_sampling(&journey.with_endings(&rest), itinerary, sampling, batch)?,
        };
        let seconds = Seconds {
            load: 0.0,
            compile,
            run: started.elapsed().as_secs_f64() - compile,
        };

        // Only the history may rule a prior out. One that the sampler fails on leaves no range.
        let mut stops = sampled
            .iter()
            .zip(&rest)
            .filter_map(|(it, &place)| Some((*it.as_ref().err()?, place)));
        if let Some((stop, place)) =
            stops.find(|(it, _)| !is_death(it) && self.theory.prior_count() > 1)
        {
            return Err(self.explain(
                stop,
                itinerary.history,
                Some(&itinerary.continuations[place]),
            ));
        }
        let mut sampled = sampled.into_iter();
        let results = exact
            .into_iter()
            .filter_map(|it| it.map(Ok).or_else(|| sampled.next()));
        let complete = |(result, plan): (Result<Answer, Stop>, &Tape)| match result {
            Ok(answer) => Ok(Answer {
                actions: itinerary.history.len() + plan.len(),
                seed: sampling.seed,
                seconds,
                ..answer
            }),
            Err(stop) => Err(self.explain(stop, itinerary.history, Some(plan))),
        };
        Ok(results.zip(itinerary.continuations).map(complete).collect())
    }

    /// Compiles what Sobol points need, and says how long that took. Threads that are likely to
    /// be needed start meanwhile.
    fn prepare_for_points(&mut self, journey: &Journey, sampling: &Sampling) -> Duration {
        let work = work_of(likely_points(sampling.effort), journey.summary());
        if let Some(pool) = self.pool(sampling.threads).filter(|it| it.pays_for(work)) {
            pool.start();
        }
        let started = Instant::now();
        Points::compile_for(self.program(), journey, sampling.effort);
        started.elapsed()
    }

    /// An answer for each of the journey's endings, without its seed, length and times.
    fn by_sampling(
        &mut self,
        journey: &Journey,
        itinerary: Itinerary,
        sampling: &Sampling,
        batch: Batch,
    ) -> Result<Vec<Result<Answer, Stop>>, Error> {
        let varies = journey.summary().varies();
        let pool = varies.then(|| self.pool(sampling.threads)).flatten();
        let questions = &itinerary.questions.questions;
        let sampler = Sampler {
            program: self.program(),
            journey,
            questions,
            sampling,
            pool: pool.as_deref(),
            is_batch: false,
        };
        let runs = match batch {
            Batch::Joint => sampler.run().map(|it| vec![it]),
            Batch::Separate => sampler.run_each(),
        };
        let runs = runs.map_err(|stop| self.explain(stop, itinerary.history, None))?;
        let (mut readouts, mut answers) =
            (journey.endings.iter().map(|it| &it.readout), Vec::new());
        for Sampled {
            endings,
            halt,
            design,
        } in runs
        {
            for (result, readout) in endings.into_iter().zip(readouts.by_ref()) {
                answers.push(result.map(|tally| Answer {
                    results: tally.estimates(questions, &readout.outputs),
                    log_evidence: tally.log_evidence(),
                    samples: if halt == Halt::Exact {
                        0
                    } else {
                        tally.samples
                    },
                    method: words::method(design, &tally, &readout.folding),
                    warnings: words::warnings(halt),
                    ..Answer::default()
                }));
            }
        }
        Ok(answers)
    }

    pub(crate) fn explain(&mut self, stop: Stop, history: &Tape, plan: Option<&Tape>) -> Error {
        let mut whole = history.clone();
        whole.append(plan.unwrap_or(&Tape::default()));
        stop.into_error(&mut self.theory, |theory, position| {
            // Readings that were put off come in after the last action.
            theory.describe_action(&whole, position.min(whole.len().saturating_sub(1)))
        })
    }
}

/// One answer for two priors. A prior that the history rules out counts for nothing.
pub fn cover(first: Result<Answer, Error>, second: Result<Answer, Error>) -> Result<Answer, Error> {
    let (mut answer, other) = match (first, second) {
        (Ok(first), Ok(second)) => (first, second),
        (Ok(only), Err(_)) | (Err(_), Ok(only)) => (only.clone(), Answer { samples: 0, ..only }),
        (Err(error), Err(_)) => return Err(error),
    };
    for (estimate, other) in answer.results.iter_mut().zip(&other.results) {
        estimate.cover(other);
    }
    answer.log_evidence = answer.log_evidence.max(other.log_evidence);
    answer.samples += other.samples;
    answer.seconds.compile += other.seconds.compile;
    answer.seconds.run += other.seconds.run;
    answer.warnings.extend(other.warnings);
    answer.warnings.dedup();
    Ok(answer)
}
