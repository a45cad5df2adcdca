//! Folded answers against closed forms, plain filters written here, and sampling.

mod closed_forms;
mod finite;
mod kalman;
mod random_theories;

use batc::{Answer, Error, Query, Theory};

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
