//! Error bars against real errors, on theories whose answers are known.

mod cases;
mod grid;
mod hard;
mod kalman;
mod mirrors;
mod pulls;

use batc::{Column, Error, Method, Query, Question, Theory, Track};

const SAMPLES: u64 = 8192;

pub struct Case {
    name: &'static str,
    theory: String,
    plan: String,
    question: Question,
    truth: f64,
    samples: u64,
}

/// The errors of a case under many seeds, each in units of its own standard error.
struct Scores {
    answered: Vec<f64>,
    refused: usize,
}

fn last_number(track: &Track, column: &str) -> f64 {
    match track.column(column) {
        Some(Column::Numbers(numbers)) => numbers[numbers.len() - 1],
        other => panic!("{other:?}"),
    }
}

impl Case {
    fn query(&self) -> Query {
        let mut query = Query::new()
            .after(&self.plan)
            .method(Method::Sample)
            .samples(self.samples)
            .threads(1);
        query.questions.push(self.question.clone());
        query
    }

    fn scores(&self, seeds: u64) -> Scores {
        let (theory, query) = (Theory::parse(&self.theory).unwrap(), self.query());
        let mut scores = Scores {
            answered: Vec::new(),
            refused: 0,
        };
        for seed in 0..seeds {
            match theory
                .query(&query.clone().seed(seed))
                .map(|mut it| it.results.remove(0))
            {
                Ok(result) => scores
                    .answered
                    .push((result.value - self.truth) / result.std_error),
                Err(Error::NoAnswer(_)) => scores.refused += 1,
                Err(error) => panic!("{}: {error}", self.name),
            }
        }
        scores
    }
}

impl Scores {
    fn beyond(&self, errors: f64) -> usize {
        self.answered
            .iter()
            .filter(|it| it.is_nan() || it.abs() > errors)
            .count()
    }

    fn row(&self, name: &str) -> String {
        let count = self.answered.len() as f64;
        let spread = (self.answered.iter().map(|it| it * it).sum::<f64>() / count).sqrt();
        let covered = 100.0 * (1.0 - self.beyond(2.0) as f64 / count);
        match self.answered.len() {
            0 => format!("| {name} | | | {} |", self.refused),
            _ => format!(
                "| {name} | {covered:.0}% | {spread:.2} | {} |",
                self.refused
            ),
        }
    }
}

#[test]
fn errors_are_within_their_bars_across_the_suite() {
    let (mut answered, mut outside) = (0, 0);
    let quick = [
        cases::answerable(),
        hard::lost_modes(),
        hard::unseen(),
        hard::rare_events(),
    ];
    let quick = quick.into_iter().flatten().map(|it| (it, 4));
    for (case, seeds) in quick.chain(hard::slow().into_iter().map(|it| (it, 1))) {
        let scores = case.scores(seeds);
        assert_eq!(scores.refused, 0, "{} was refused", case.name);
        assert_eq!(
            scores.beyond(5.0),
            0,
            "{}: {:?}",
            case.name,
            scores.answered
        );
        answered += scores.answered.len();
        outside += scores.beyond(2.0);
    }
    assert!(
        outside * 8 < answered,
        "{outside} of {answered} lie beyond two standard errors"
    );
}

#[test]
fn a_heavy_tailed_mean_is_right_or_refused() {
    for case in hard::heavy_tails() {
        let scores = case.scores(4);
        assert_eq!(
            scores.beyond(4.0),
            0,
            "{}: {:?}",
            case.name,
            scores.answered
        );
    }
}

#[test]
fn a_prize_out_of_reach_leaves_the_error_alone() {
    let theory = Theory::parse(cases::LINEAR).unwrap();
    let level = cases::Log::of(50, |log, i| log.drift(1.0).read(0.0, cases::jitter(i), 1.0));
    for plan in ["(drift 1)", &level.plan] {
        let query = Query::new()
            .after(plan)
            .method(Method::Sample)
            .samples(SAMPLES);
        let query = query.expect("x").expect("(+ x (if (> x 20) 1e12 0))");
        let results = theory.query(&query).unwrap().results;
        assert!(
            results[1].std_error < 3.0 * results[0].std_error,
            "{results:?}"
        );
    }
}

/// An error bar that is far too wide covers the truth too.
#[test]
fn errors_are_far_smaller_than_the_belief_is_wide() {
    for case in cases::answerable()
        .into_iter()
        .filter(|it| it.samples == SAMPLES)
    {
        let answer = Theory::parse(&case.theory).unwrap().query(&case.query());
        let found = answer.unwrap().results.remove(0);
        assert!(
            found.std_error < 0.2 * found.sd.unwrap_or(0.5),
            "{}: {found:?}",
            case.name
        );
    }
}

/// A stream cannot go back, so its errors must grow to cover what it has lost.
#[test]
fn tracking_widens_its_errors_where_the_samples_fall_behind() {
    let lagging = [10, 20, 40].map(|steps| hard::jumping(0.01, 4.0, steps).asking_x("A jump"));
    for case in hard::lost_modes().into_iter().chain(lagging) {
        let theory = Theory::parse(&case.theory).unwrap();
        let mut query = Query::new().after(&case.plan).method(Method::Sample);
        query.questions.push(case.question.clone());
        let track = theory.track(&query.into()).unwrap();
        let last = |suffix: &str| last_number(&track, &(case.question.text().to_owned() + suffix));
        let (value, error) = (last(""), last(" std_error"));
        assert!(
            (value - case.truth).abs() < 3.0 * error,
            "{}: {value} ± {error}",
            case.name
        );
    }
}

/// Prints the table in the docs.
#[test]
#[ignore = "takes minutes"]
fn coverage_table() {
    let seeds: usize = std::env::var("SEEDS").map_or(200, |it| it.parse().unwrap());
    let mut uncalibrated = Vec::new();
    let only = std::env::var("CASES").unwrap_or_default();
    let all = [
        cases::answerable(),
        hard::lost_modes(),
        hard::slow(),
        pulls::all().into_iter().map(|it| it.case).collect(),
        hard::slowest(),
        hard::unseen(),
        hard::rare_events(),
        hard::heavy_tails(),
    ];
    let all = all.into_iter().flatten();
    for case in all.filter(|it| only.split(',').any(|word| it.name.contains(word))) {
        let scores = case.scores(seeds as u64);
        println!("{}", scores.row(case.name));
        if scores.beyond(2.0) * 100 > seeds * 12 {
            uncalibrated.push(case.name);
        }
    }
    assert_eq!(uncalibrated, [""; 0]);
}
