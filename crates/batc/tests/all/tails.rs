//! Draws of every kind where the integrator chooses the noise: in moves, and at Sobol points.

use batc::{Answer, Method, Query, Theory};

fn sampled(theory: &str, plan: &str) -> Answer {
    let query = Query::new().after(plan).expect("x").method(Method::Sample);
    let theory = Theory::parse(theory).unwrap();
    theory.query(&query.samples(8192)).unwrap()
}

#[track_caller]
fn assert_mean(answer: &Answer, mean: f64, widest_error: f64) {
    let result = &answer.results[0];
    assert!(
        result.std_error < widest_error && (result.value - mean).abs() < 4.0 * result.std_error,
        "{result:?} is not near {mean}"
    );
}

#[test]
fn moves_reach_far_into_both_tails() {
    let poisson = |k: f64| (k * 2f64.ln() - 2.0 - libm::lgamma(k + 1.0)).exp();
    let counts = || (40..80).map(f64::from);
    let chance: f64 = counts().map(poisson).sum();
    let count = counts().map(|k| k * poisson(k)).sum::<f64>() / chance;
    let cases = [
        ("EXPONENTIAL 1", "(> x 100)", 101.0, -100.0),
        ("LAPLACE 0 1", "(> x 100)", 101.0, -100.0 - 2f64.ln()),
        ("LAPLACE 0 1", "(< x -100)", -101.0, -100.0 - 2f64.ln()),
        (
            "GAMMA 2 1",
            "(> x 100)",
            10202.0 / 101.0,
            101f64.ln() - 100.0,
        ),
        (
            "BETA 1 100",
            "(> x .5)",
            0.5 + 0.5 / 101.0,
            -100.0 * 2f64.ln(),
        ),
        ("POISSON 2", "(> x 39)", count, chance.ln()),
    ];
    for (draw, test, mean, log_evidence) in cases {
        let theory = format!("(define-fluent x (draw {draw})) (define-poss-exprs (hit) {test})");
        let answer = sampled(&theory, "(hit)");
        assert_mean(&answer, mean, 0.1);
        assert!(
            (answer.log_evidence - log_evidence).abs() < 2.0,
            "{draw}: {answer:?}"
        );
    }
}

#[test]
fn sobol_points_serve_draws_whose_shapes_all_samples_share() {
    // Each has a location or a scale `u` that differs between samples, if it can.
    let cases = [
        (
            "(abs (- (draw STUDENT-T 10 u u) u))",
            1.5 * 10f64.sqrt() * 35.0 / 128.0,
        ),
        ("(draw GAMMA 3 u)", 3.0 * 2f64.ln()),
        ("(* u (draw BETA 2 5))", 1.5 * 2.0 / 7.0),
        // I1(1) / I0(1).
        ("(cos (- (draw VON-MISES u 1) u))", 0.446_389_965_896_534_5),
        ("(* u (draw POISSON 3))", 4.5),
        ("(* u (draw BINOMIAL 20 .7))", 21.0),
    ];
    for (value, mean) in cases {
        let theory = format!("(define-fluent x (let ((u (draw UNIFORM 1 2))) {value}))");
        let answer = sampled(&theory, "");
        assert_eq!(answer.method, "scrambled Sobol points", "{value}");
        assert_mean(&answer, mean, 0.005 * mean);
    }
}

#[test]
fn moves_serve_shapes_that_differ_between_samples() {
    // Over an exponential rate a Poisson count is geometric, and so is its excess over 59.
    let theory = "(define-fluent x (draw POISSON (draw EXPONENTIAL 1)))
        (define-poss-exprs (hit) (> x 59))";
    assert_mean(&sampled(theory, "(hit)"), 61.0, 0.2);
    // Shapes of 1 and 2 have tails of 1 and 41 times exp(-40), whose means are 41 and 1682 / 41.
    let theory = "(define-fluent x (draw GAMMA (draw DISCRETE 1 .5 2 .5) 1))
        (define-poss-exprs (hit) (> x 40))";
    assert_mean(&sampled(theory, "(hit)"), (41.0 + 1682.0) / 42.0, 0.1);
}
