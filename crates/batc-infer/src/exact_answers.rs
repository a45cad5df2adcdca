//! Many exact answers to the same questions, kept as bare numbers.

use std::mem;
use std::ops::Range;

use crate::{Answer, Estimate, Question};

pub struct ExactAnswers {
    questions: Vec<Question>,
    /// What the answers that were made in one way share. The numbers in each are those of the
    /// answer that was taken last.
    forms: Vec<Answer>,
    heads: Vec<Head>,
    /// For each answer, the log evidence, and then each question's value and standard deviation.
    numbers: Vec<f64>,
}

struct Head {
    form: usize,
    actions: usize,
}

impl ExactAnswers {
    pub fn new(questions: &[Question]) -> Self {
        Self {
            questions: questions.to_vec(),
            forms: Vec::new(),
            heads: Vec::new(),
            numbers: Vec::new(),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    pub(crate) fn truncate(&mut self, count: usize) {
        self.heads.truncate(count);
        self.numbers.truncate(count * self.width());
    }

    /// Gives all its answers to `other`, which has had answers from no one else, in place of those.
    pub fn hand_over(&mut self, other: &mut Self) {
        other
            .forms
            .extend_from_slice(&self.forms[other.forms.len()..]);
        mem::swap(&mut self.heads, &mut other.heads);
        mem::swap(&mut self.numbers, &mut other.numbers);
        self.truncate(0);
    }

    /// The answer at `index`.
    #[inline]
    pub fn take(&mut self, index: usize) -> &Answer {
        let (head, width) = (&self.heads[index], self.width());
        let numbers = &self.numbers[index * width..][..width];
        let answer = &mut self.forms[head.form];
        (answer.actions, answer.log_evidence) = (head.actions, numbers[0]);
        for (result, &[value, sd]) in answer.results.iter_mut().zip(numbers[1..].as_chunks().0) {
            (result.value, result.sd) = (value, result.sd.and(Some(sd)));
        }
        answer
    }

    pub fn log_evidences(&self, answers: Range<usize>) -> impl Iterator<Item = f64> {
        self.column(answers, 0)
    }

    pub fn values(&self, answers: Range<usize>, question: usize) -> impl Iterator<Item = f64> {
        self.column(answers, 1 + 2 * question)
    }

    /// They are 0 for a degree of belief.
    pub fn sds(&self, answers: Range<usize>, question: usize) -> impl Iterator<Item = f64> {
        self.column(answers, 2 + 2 * question)
    }

    #[inline]
    fn column(&self, answers: Range<usize>, column: usize) -> impl Iterator<Item = f64> {
        let width = self.width();
        let numbers = &self.numbers[answers.start * width..answers.end * width];
        numbers.chunks_exact(width).map(move |row| row[column])
    }

    #[inline]
    fn width(&self) -> usize {
        1 + 2 * self.questions.len()
    }

    /// Gives the number of a new way of answering.
    pub(crate) fn add_form(&mut self, method: String, seed: u64) -> usize {
        let blank = |question: &Question| Estimate {
            query: question.text().to_owned(),
            sd: matches!(question, Question::Expect(_)).then_some(0.0),
            exact: true,
            ..Estimate::default()
        };
        self.forms.push(Answer {
            results: self.questions.iter().map(blank).collect(),
            method,
            seed,
            ..Answer::default()
        });
        self.forms.len() - 1
    }

    /// Begins an answer after so many actions. Its [raw numbers](Self::raw) are still to come.
    #[inline]
    pub(crate) fn begin(&mut self, form: usize, actions: usize) {
        self.heads.push(Head { form, actions });
    }

    /// Where each answer that is begun gets its log mass, and each question's mean and variance.
    pub(crate) fn raw(&mut self) -> &mut Vec<f64> {
        &mut self.numbers
    }

    /// Turns the raw numbers from the answer at `first` on into what an answer holds, unless one
    /// is not finite.
    pub(crate) fn finish_from(&mut self, first: usize, log_prior_mass: f64) -> Option<()> {
        let width = self.width();
        let numbers = &mut self.numbers[first * width..];
        // With no early exit, the loop is wide.
        if !numbers.iter().fold(true, |all, it| all & it.is_finite()) {
            return None;
        }
        for row in numbers.chunks_exact_mut(width) {
            row[0] -= log_prior_mass;
            let pairs = row[1..].as_chunks_mut().0.iter_mut();
            for ([value, spread], question) in pairs.zip(&self.questions) {
                match question {
                    Question::Bel(_) => (*value, *spread) = (value.clamp(0.0, 1.0), 0.0),
                    Question::Expect(_) => *spread = spread.max(0.0).sqrt(),
                }
            }
        }
        Some(())
    }

    pub(crate) fn reverse(&mut self) {
        let width = self.width();
        self.heads.reverse();
        self.numbers.reverse();
        self.numbers.chunks_mut(width).for_each(<[f64]>::reverse);
    }
}
