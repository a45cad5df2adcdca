//! The main job: what is believed after a history.

use std::time::Instant;

use batc_infer::{Batch, Engine, Questions};
use batc_theory::{HistoryReader, Tape};

use crate::angle::warn_of_cuts;
use crate::{Answer, Diagnostic, Effort, Error, History, Method, Question, Sampling, Theory};

/// A history, the questions about its end, and how to answer them.
#[derive(Clone, Debug, Default)]
pub struct Query {
    /// What has happened.
    pub history: History,
    /// They are answered from one pass, in this order.
    pub questions: Vec<Question>,
    /// How the answer is computed.
    pub sampling: Sampling,
}

impl Query {
    /// No history and no questions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the history to these actions, oldest first.
    pub fn after(self, actions: impl Into<String>) -> Self {
        self.history(History::text(actions))
    }

    /// Sets the history, which may be a file or a table.
    pub fn history(self, history: History) -> Self {
        Self { history, ..self }
    }

    /// Asks for the probability of a test.
    pub fn bel(mut self, test: impl Into<String>) -> Self {
        self.questions.push(Question::Bel(test.into()));
        self
    }

    /// Asks for the mean and standard deviation of a number.
    pub fn expect(mut self, number: impl Into<String>) -> Self {
        self.questions.push(Question::Expect(number.into()));
        self
    }

    /// Takes exactly this many samples, if any are needed.
    pub fn samples(mut self, count: u64) -> Self {
        self.sampling.effort = Effort::Samples(count);
        self
    }

    /// Samples until the standard error is at most this.
    pub fn tolerance(mut self, tolerance: f64) -> Self {
        self.sampling.effort = Effort::Tolerance(tolerance);
        self
    }

    /// Sets the seed, which fixes the answer.
    pub fn seed(mut self, seed: u64) -> Self {
        self.sampling.seed = seed;
        self
    }

    /// Allows or forbids exact methods.
    pub fn method(mut self, method: Method) -> Self {
        self.sampling.method = method;
        self
    }

    /// Sets the number of threads, which does not change the answer.
    pub fn threads(mut self, count: usize) -> Self {
        self.sampling.threads = Some(count);
        self
    }
}

impl Theory {
    /// What is believed after the query's history.
    pub fn query(&self, query: &Query) -> Result<Answer, Error> {
        if query.history.by.is_some() {
            return Err(Diagnostic::new(
                "a table split into series has several answers; use `query_series`",
            )
            .into());
        }
        Ok(self.query_series(query)?.remove(0))
    }

    /// An answer for each of the separate histories in a table.
    pub fn query_series(&self, query: &Query) -> Result<Vec<Answer>, Error> {
        self.query_series_then(query, |_, _, _, answer| answer)
    }

    /// `finish` gets each answer with the history that it is about, which can be read only once.
    pub(crate) fn query_series_then<T>(
        &self,
        query: &Query,
        mut finish: impl FnMut(&mut Engine, &Tape, &Questions, Answer) -> T,
    ) -> Result<Vec<T>, Error> {
        let (mut session, started) = (self.session(), Instant::now());
        let questions = session.questions(&query.questions)?;
        let all = session.engine.theory.read_history(&query.history)?;
        let load = std::mem::take(&mut session.load_seconds) + started.elapsed().as_secs_f64();
        let mut answers = Vec::new();
        for series in all {
            let answer = session
                .engine
                .query(&series.tape, &questions, &query.sampling);
            let mut answer = answer.map_err(|error| error.in_series(series.name.as_deref()))?;
            (answer.series, answer.seconds.load) = (series.name, load);
            warn_of_cuts(&session.engine.theory, &questions, &mut answer);
            answers.push(finish(
                &mut session.engine,
                &series.tape,
                &questions,
                answer,
            ));
        }
        Ok(answers)
    }

    /// Scores candidate plans, one a line, each after the query's history and all under the same
    /// noise. A candidate that is impossible has an error of its own.
    pub fn query_plans(
        &self,
        query: &Query,
        plans: &History,
    ) -> Result<Vec<Result<Answer, Error>>, Error> {
        let (mut session, started) = (self.session(), Instant::now());
        let questions = session.questions(&query.questions)?;
        let history = session.engine.theory.read_tape(&query.history)?;
        let plans = read_lines(&mut session.engine.theory, plans)?;
        let load = std::mem::take(&mut session.load_seconds) + started.elapsed().as_secs_f64();
        let mut answers = session.engine.query_each(
            &history,
            &plans,
            &questions,
            &query.sampling,
            Batch::Separate,
        )?;
        for answer in answers.iter_mut().flatten() {
            answer.seconds.load = load;
        }
        Ok(answers)
    }
}

fn read_lines(theory: &mut batc_theory::Theory, plans: &History) -> Result<Vec<Tape>, Diagnostic> {
    let mut reader = HistoryReader::open(theory, plans)?;
    let (mut tapes, mut tape) = (Vec::new(), Tape::default());
    while reader.read_line(theory, &mut tape)?.is_some() {
        tapes.push(std::mem::take(&mut tape));
    }
    Ok(tapes)
}
