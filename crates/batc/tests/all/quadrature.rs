//! Answers by quadrature, against closed forms.

use std::f64::consts::{E, PI};

use batc::{Answer, Error, Query, Theory};
use batc_theory::special::normal_cdf;

fn ask(prior: &str, likelihood: &str, query: Query) -> Result<Answer, Error> {
    let text = format!("(define-fluent x (draw {prior})) (define-l-exprs (read) {likelihood})");
    Theory::parse(&text)?.query(&query.after("(read)").samples(4096))
}

#[track_caller]
fn assert_close(found: f64, wanted: f64) {
    assert!(
        (found - wanted).abs() <= 2e-9 * wanted.abs(),
        "{found} is not {wanted}"
    );
}

#[track_caller]
fn assert_mean(prior: &str, likelihood: &str, quantity: &str, wanted: f64) -> Answer {
    let answer = ask(prior, likelihood, Query::new().expect(quantity)).unwrap();
    assert!(answer.results[0].exact, "{quantity}: {}", answer.method);
    assert_close(answer.results[0].value, wanted);
    answer
}

#[test]
fn smooth_means_under_each_kind_of_support() {
    assert_mean("NORMAL 1 2", "1", "(cos x)", 1f64.cos() * (-2f64).exp());
    assert_mean("EXPONENTIAL 3", "1", "(sqrt x)", (PI / 12.0).sqrt());
    assert_mean("LOGNORMAL .5 .8", "1", "(log x)", 0.5);
    assert_mean("STUDENT-T 1 1 2", "1", "(atan x)", (1f64 / 3.0).atan());
    assert_mean("POISSON 3", "1", "(exp x)", (3.0 * (E - 1.0)).exp());
    assert_mean("UNIFORM 0 1", "1", "(log x)", -1.0);
    assert_mean("GAMMA .5 1", "1", "(log x)", -1.963_510_026_021_423_5);
}

#[test]
fn jumps_and_point_masses_are_found() {
    assert_mean(
        "UNIFORM 2 12",
        "(sqrt x)",
        "(= (max 0 (- x 4)) 0)",
        (8.0 - 8f64.sqrt()) / (1728f64.sqrt() - 8f64.sqrt()),
    );
    assert_mean("EXPONENTIAL 1", "1", "(floor x)", 1.0 / (E - 1.0));
    assert_mean(
        "UNIFORM 0 1",
        "1",
        "(< .25 (sqr x) .250001)",
        0.250_001f64.sqrt() - 0.5,
    );
    assert_mean("UNIFORM 0 (* 20 pi)", "1", "(> (sin x) .5)", 1.0 / 3.0);
}

#[test]
fn a_tiny_probability_keeps_its_digits() {
    assert_mean("NORMAL 0 1", "1", "(> (exp x) (exp 20))", normal_cdf(-20.0));
}

#[test]
fn a_narrow_peak_on_a_broad_weight_is_found() {
    let peak = "(+ 1 (NORMAL x .3141 1e-6))";
    let answer = assert_mean("UNIFORM 0 1", peak, "x", (0.5 + 0.3141) / 2.0);
    assert_close(answer.log_evidence, 2f64.ln());
}

#[test]
fn rare_evidence_is_not_impossible() {
    let window = "(UNIFORM 12.999999 (- x 1) (+ x 1))";
    let answer = assert_mean("UNIFORM 2 12", window, "x", 11.999_999_5);
    assert!((answer.log_evidence - 5e-8f64.ln()).abs() < 1e-7);
    let beyond = ask("UNIFORM 2 12", "(UNIFORM 14 (- x 1) (+ x 1))", Query::new());
    assert!(matches!(beyond, Err(Error::NoAnswer(_))));
}

#[test]
fn finite_draws_are_summed_beside_the_variable() {
    let quantity = "(if (draw BINARY (sqr x)) (exp x) 0)";
    assert_mean("UNIFORM 0 1", "1", quantity, E - 2.0);
}

#[test]
fn the_evidence_is_under_the_normalised_prior() {
    let text = "(define-fluents x) (define-ini-p-expr (* (UNIFORM x 0 1) 7 x))
                (define-l-exprs (read) (sqr x))";
    let query = Query::new().after("(read)").expect("x");
    let answer = Theory::parse(text).unwrap().query(&query).unwrap();
    assert_close(answer.log_evidence, 0.5f64.ln());
    assert_close(answer.results[0].value, 0.8);
}

#[test]
fn what_it_cannot_be_sure_of_is_not_called_exact() {
    for (prior, quantity) in [
        ("EXPONENTIAL 1", "(/ 1 x)"),
        ("STUDENT-T 1 0 1", "(hypot x 1)"),
        ("UNIFORM 0 1", "(sin (/ 1 x))"),
    ] {
        let answer = ask(prior, "1", Query::new().expect(quantity));
        assert!(
            answer.is_err() || answer.is_ok_and(|it| !it.results[0].exact),
            "{quantity}"
        );
    }
    let fault = ask("UNIFORM -1 1", "1", Query::new().expect("(sqrt x)"));
    assert!(matches!(fault, Err(Error::Input(_))));
}
