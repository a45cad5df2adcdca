//! Answers questions about the end of a tape.

use std::time::Instant;

use batc_passes::Method;
use batc_theory::Tape;

use crate::route::Itinerary;
use crate::sampler::{Halt, Sampler};
use crate::{Answer, Engine, Error, Questions, Sampling, Seconds, words};

impl Engine {
    /// What is believed after `history`.
    pub fn query(
        &mut self,
        history: &Tape,
        questions: &Questions,
        sampling: &Sampling,
    ) -> Result<Answer, Error> {
        self.query_each(history, &[Tape::default()], questions, sampling)?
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
        let mut answers = self.under_prior(itinerary, 0, &sampling)?;
        for prior in 1..self.theory.prior_count() {
            let others = self.under_prior(itinerary, prior, &sampling)?;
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
        self.under_prior(itinerary, prior, sampling)?.remove(0)
    }

    fn under_prior(
        &mut self,
        itinerary: Itinerary,
        prior: usize,
        sampling: &Sampling,
    ) -> Result<Vec<Result<Answer, Error>>, Error> {
        let started = Instant::now();
        let journey = self.journey(itinerary, prior)?;
        let compile = started.elapsed().as_secs_f64();
        let summary = journey.summary();
        if sampling.method == Method::Auto
            && summary.varies()
            && let Some(answers) = self.by_quadrature(&journey)
        {
            let run = started.elapsed().as_secs_f64() - compile;
            let complete = |(answer, plan): (Answer, &Tape)| Answer {
                actions: itinerary.history.len() + plan.len(),
                seed: sampling.seed,
                seconds: Seconds {
                    load: 0.0,
                    compile,
                    run,
                },
                ..answer
            };
            let answers = answers.into_iter().zip(itinerary.continuations);
            return Ok(answers.map(complete).map(Ok).collect());
        }
        let pool = summary
            .varies()
            .then(|| self.pool(sampling.threads))
            .flatten();
        let questions = &itinerary.questions.questions;
        let sampler = Sampler {
            program: self.program(),
            journey: &journey,
            questions,
            sampling,
            pool: pool.as_deref(),
        };
        let sampled = sampler
            .run()
            .map_err(|stop| self.explain(stop, itinerary.history, None))?;
        let seconds = Seconds {
            load: 0.0,
            compile,
            run: started.elapsed().as_secs_f64() - compile,
        };

        let mut answers = Vec::new();
        for ((result, ending), plan) in sampled
            .endings
            .into_iter()
            .zip(&journey.endings)
            .zip(itinerary.continuations)
        {
            let result = result.map_err(|stop| self.explain(stop, itinerary.history, Some(plan)));
            answers.push(result.map(|tally| Answer {
                series: None,
                results: tally.estimates(questions, &ending.readout.outputs),
                log_evidence: tally.log_evidence(),
                actions: itinerary.history.len() + plan.len(),
                samples: if sampled.halt == Halt::Exact {
                    0
                } else {
                    tally.samples
                },
                seed: sampling.seed,
                method: words::method(sampled.design, &tally) + &ending.readout.folding,
                seconds,
                warnings: words::warnings(sampled.halt),
            }));
        }
        Ok(answers)
    }

    pub(crate) fn explain(
        &mut self,
        stop: crate::error::Stop,
        history: &Tape,
        plan: Option<&Tape>,
    ) -> Error {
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
