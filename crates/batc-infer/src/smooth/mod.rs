//! What is believed about earlier moments of a history, given all of it.

mod audit;
mod backward;
mod folded;
mod genealogy;
mod related;
mod sampled;
mod smoother;
mod ties;

use batc_theory::{Contents, ExprSet, Tape};

use crate::belief::Setup;
use crate::query::cover;
use crate::{Answer, Effort, Engine, Error, ExactAnswers, Questions, Sampling};

/// An error beyond this share of the belief's own spread is worth a warning.
const ROUGH: f64 = 0.1;

/// A history, and the moments in it that are asked about.
#[derive(Clone, Copy)]
pub struct Retrospect<'a> {
    pub tape: &'a Tape,
    /// How many actions come before each moment. They never fall.
    pub moments: &'a [usize],
    pub questions: &'a Questions,
}

/// An answer for each moment. Its evidence is that of the actions before it.
pub enum Smoothed {
    Exact(ExactAnswers),
    Other(Vec<Answer>),
}

impl Smoothed {
    fn into_answers(self) -> Vec<Answer> {
        match self {
            Self::Exact(mut all) => (0..all.len()).map(|it| all.take(it).clone()).collect(),
            Self::Other(answers) => answers,
        }
    }
}

impl Engine {
    pub fn smooth(&mut self, asked: Retrospect, sampling: &Sampling) -> Result<Smoothed, Error> {
        self.theory.check_prior_count()?;
        let first = self.smooth_under_prior(asked, 0, sampling);
        if matches!(first, Ok(Smoothed::Exact(_))) && self.theory.prior_count() == 1 {
            return first;
        }
        let mut answers = first.map(Smoothed::into_answers);
        for prior in 1..self.theory.prior_count() {
            let other = self.smooth_under_prior(asked, prior, sampling);
            answers = cover_all(answers, other.map(Smoothed::into_answers));
        }
        let mut answers = answers?;
        self.answer_unchanging(asked, sampling, &mut answers)?;
        warn_if_rough(&mut answers);
        Ok(Smoothed::Other(answers))
    }

    /// The choice of smoother. Sampling serves any theory.
    fn smooth_under_prior(
        &mut self,
        asked: Retrospect,
        prior: usize,
        sampling: &Sampling,
    ) -> Result<Smoothed, Error> {
        if let Some(folded) = self.smooth_by_folding(asked, prior, sampling)? {
            return Ok(folded);
        }
        let sampled = self.smooth_by_sampling(asked, prior, sampling);
        sampled.map(Smoothed::Other)
    }

    /// What no action changes is believed at every moment as it is at the end, where a query
    /// does better than a smoother can.
    fn answer_unchanging(
        &mut self,
        asked: Retrospect,
        sampling: &Sampling,
        answers: &mut [Answer],
    ) -> Result<(), Error> {
        let mut steps = self.steps_of(asked.tape)?;
        steps.sort_unstable_by_key(|it| it.index());
        steps.dedup();
        let updates = steps.iter().flat_map(|&it| &self.steps.get(it).updates);
        let changed: ExprSet = updates.map(|it| it.target).collect();
        let is_wanted = |&index: &usize| {
            let expr = asked.questions.exprs[index];
            let read = self.theory.arena.find(&[expr], Contents::STATE);
            let is_sampled = answers.iter().any(|it| !it.results[index].exact);
            is_sampled && !read.iter().any(|it| changed.contains(it))
        };
        let wanted: Vec<usize> = (0..asked.questions.exprs.len()).filter(is_wanted).collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let sampling = Sampling {
            effort: Effort::Samples(Setup::new(&self.theory, sampling)?.samples),
            ..sampling.clone()
        };
        let last = match self.query(asked.tape, asked.questions, &sampling) {
            // The smoother's wide errors are then the best that can be said.
            Err(Error::NoAnswer(_)) => return Ok(()),
            other => other?,
        };
        for answer in answers {
            for &index in &wanted {
                answer.results[index].clone_from(&last.results[index]);
            }
        }
        Ok(())
    }
}

/// A prior that the history rules out counts for nothing.
fn cover_all(
    first: Result<Vec<Answer>, Error>,
    second: Result<Vec<Answer>, Error>,
) -> Result<Vec<Answer>, Error> {
    match (first, second) {
        (Ok(first), Ok(second)) => {
            let pairs = first.into_iter().zip(second);
            pairs.map(|(a, b)| cover(Ok(a), Ok(b))).collect()
        }
        (Ok(only), Err(error @ Error::NoAnswer(_)))
        | (Err(error @ Error::NoAnswer(_)), Ok(only)) => {
            let alone = |answer| cover(Ok(answer), Err(error.clone()));
            only.into_iter().map(alone).collect()
        }
        (Err(Error::NoAnswer(_)), Err(error)) | (Err(error), _) | (_, Err(error)) => Err(error),
    }
}

fn warn_if_rough(answers: &mut [Answer]) {
    let is_rough = |answer: &&mut Answer| {
        let mut results = answer.results.iter();
        results.any(|it| 2.0 * it.relative_error() > ROUGH)
    };
    for answer in answers.iter_mut().filter(is_rough) {
        let warning = "few samples of the past survive the later readings, so some smoothed \
                       answers are rough, as their standard errors show; more samples help";
        answer.warnings.push(warning.to_owned());
    }
}
