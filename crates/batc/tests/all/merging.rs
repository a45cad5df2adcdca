//! Pooling answers, against sums worked out on paper.

use batc::{Answer, Error, Estimate, Method, Query, Range, Theory, merge};

fn run(seed: u64, samples: u64, evidence: f64, value: f64, std_error: f64) -> Answer {
    let estimate = Estimate {
        query: "x".to_owned(),
        value,
        std_error,
        sd: Some(1.0),
        ..Estimate::default()
    };
    Answer {
        results: vec![estimate],
        // Far too small a number to exponentiate.
        log_evidence: evidence.ln() - 5000.0,
        samples,
        seed,
        ..Answer::default()
    }
}

fn assert_near(found: f64, expected: f64) {
    assert!((found - expected).abs() < 1e-9, "{found} is not {expected}");
}

fn refusal(answers: &[Answer]) -> String {
    match merge(answers) {
        Err(Error::Input(diagnostic)) => diagnostic.message().to_owned(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_run_counts_by_its_evidence_times_its_samples() {
    // The masses are 100 and 300.
    let runs = [run(2, 100, 1.0, 0.0, 4.0), run(1, 50, 6.0, 4.0, 4.0)];
    let pooled = merge(&runs).unwrap();
    assert_near(pooled.results[0].value, 3.0);
    assert_near(pooled.results[0].sd.unwrap(), 2.0);
    assert_near(pooled.results[0].std_error, 10_f64.sqrt());
    assert_near(pooled.log_evidence, (400.0_f64 / 150.0).ln() - 5000.0);
    assert_eq!(pooled.samples, 150);
    assert_eq!(pooled, merge(&[runs[1].clone(), runs[0].clone()]).unwrap());
}

#[test]
fn runs_that_disagree_widen_the_error() {
    let runs = [0, 1, 2].map(|seed| run(seed, 10, 1.0, seed as f64, 1e-6));
    // The sample variance of 0, 1 and 2 is 1.
    assert_near(
        merge(&runs).unwrap().results[0].std_error,
        3_f64.sqrt().recip(),
    );
}

#[test]
fn the_ends_of_ranges_are_pooled_by_samples_alone() {
    let mut runs = [run(0, 10, 1.0, 1.0, 0.1), run(1, 30, 9.0, 4.0, 0.1)];
    runs[0].results[0].range = Some(Range {
        low: 0.0,
        high: 2.0,
    });
    runs[1].results[0].range = Some(Range {
        low: 2.0,
        high: 6.0,
    });
    let range = merge(&runs).unwrap().results[0].range.unwrap();
    assert_near(range.low, 1.5);
    assert_near(range.high, 5.0);
}

#[test]
fn a_run_that_outweighs_the_rest_is_warned_of() {
    let mut runs: Vec<Answer> = (0..8).map(|seed| run(seed, 10, 1.0, 0.0, 0.1)).collect();
    assert!(merge(&runs).unwrap().warnings.is_empty());
    runs[3].log_evidence += 10.0;
    assert_eq!(merge(&runs).unwrap().warnings.len(), 1);
}

#[test]
fn what_cannot_be_pooled_is_refused() {
    let first = run(7, 10, 1.0, 0.0, 0.1);
    let mut other = run(8, 10, 1.0, 0.0, 0.1);
    other.results[0].query = "y".to_owned();
    assert_eq!(refusal(&[]), "there are no answers to merge");
    assert_eq!(
        refusal(&[first.clone(), first.clone()]),
        "two answers have the seed 7"
    );
    assert!(refusal(&[first, other]).contains("different queries"));
}

#[test]
fn pooled_errors_cover_the_truth() {
    let theory = "(define-fluent x (draw NORMAL 0 1)) (define-l-exprs (see z) (NORMAL z x 1))";
    let theory = Theory::parse(theory).unwrap();
    let query = Query::new()
        .after("(see 2)")
        .expect("x")
        .method(Method::Sample);
    let covers = |trial: &u64| {
        let run = |index| theory.query(&query.clone().samples(1024).seed(8 * trial + index));
        let runs: Vec<Answer> = (0..8).map(|index| run(index).unwrap()).collect();
        let mean = merge(&runs).unwrap().results.remove(0);
        (mean.value - 1.0).abs() <= 2.0 * mean.std_error
    };
    assert!((0..100).filter(covers).count() >= 90);
}
