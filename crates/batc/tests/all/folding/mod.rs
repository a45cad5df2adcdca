//! Folded answers against closed forms, plain filters written here, and sampling.

mod closed_forms;
mod edges;
mod finite;
mod kalman;
mod points;
mod random_theories;

use batc::{Answer, Error, Query, Row, Sink, Theory, Tracking};

/// The mean and standard deviation of each of `numbers`.
fn try_ask(theory: &str, plan: &str, numbers: &[&str]) -> Result<Answer, Error> {
    let query = Query::new().after(plan).samples(50_000);
    Theory::parse(theory)?.query(&numbers.iter().fold(query, |query, &it| query.expect(it)))
}

/// As [`try_ask`], where all the answers must be exact.
#[track_caller]
fn ask(theory: &str, plan: &str, numbers: &[&str]) -> Answer {
    let answer = try_ask(theory, plan, numbers).unwrap();
    assert!(answer.results.iter().all(|it| it.exact), "{answer:?}");
    answer
}

#[track_caller]
fn refusal(theory: &str, plan: &str, number: &str) -> String {
    try_ask(theory, plan, &[number]).unwrap_err().to_string()
}

struct Answers(Vec<Answer>);

impl Sink for Answers {
    type Error = Error;

    fn row(&mut self, row: Row) -> Result<(), Error> {
        self.0.push(row.answer.clone());
        Ok(())
    }

    fn warn(&mut self, _: &str) {}
}

/// The exact moments of `numbers` after each line of `plan`, given all of it.
#[track_caller]
fn smooth(theory: &str, plan: &str, numbers: &[&str]) -> Vec<Answer> {
    let query = numbers
        .iter()
        .fold(Query::new().after(plan), |query, &it| query.expect(it));
    let (tracking, mut answers) = (
        Tracking {
            smooth: true,
            ..query.into()
        },
        Answers(Vec::new()),
    );
    Theory::parse(theory)
        .unwrap()
        .track_into(&tracking, &mut answers)
        .unwrap();
    assert_eq!(answers.0.len(), plan.lines().count());
    assert!(
        answers
            .0
            .iter()
            .flat_map(|it| &it.results)
            .all(|it| it.exact),
        "{:?}",
        answers.0
    );
    answers.0
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    let error = (found - expected).abs();
    assert!(
        error <= 1e-9 * expected.abs() || error < 1e-12 && !(1e-300..1e-6).contains(&expected),
        "{found} is not {expected}"
    );
}

#[track_caller]
fn assert_moments(answer: &Answer, index: usize, mean: f64, variance: f64) {
    assert_close(answer.results[index].value, mean);
    assert_close(answer.results[index].sd.unwrap(), variance.sqrt());
}

fn log_gaussian(miss: f64, variance: f64) -> f64 {
    -0.5 * (miss * miss / variance + (std::f64::consts::TAU * variance).ln())
}
