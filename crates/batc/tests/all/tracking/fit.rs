use batc::{Error, Fit, Fitting, History, Method, Varied};

use super::*;

const SAMPLE: &str = "(define m 1e4) (define v 1e-3) (define unused 1) (define offset 0)
    (define-l-exprs (see z) (GAUSSIAN z (+ m offset) v))";
const FOUR: &str = "(see 1) (see 2) (see 4) (see 9)";

fn fit(text: &str, plan: &str, names: &[&str]) -> Result<Fit, Error> {
    let start = Fitting::new(History::text(plan));
    theory(text).fit(&names.iter().copied().fold(start, Fitting::vary))
}

#[test]
fn a_gaussian_sample_has_its_closed_form_from_a_poor_start() {
    let fit = fit(SAMPLE, FOUR, &["m", "v"]).unwrap();
    assert_near(fit.parameters["m"], 4.0, 1e-4);
    assert_near(fit.parameters["v"], 9.5, 1e-3);
    assert_near(fit.std_errors["m"].unwrap(), (9.5_f64 / 4.0).sqrt(), 1e-2);
    assert_near(fit.std_errors["v"].unwrap(), 9.5 * 0.5_f64.sqrt(), 1e-2);
}

#[test]
fn a_best_value_at_a_bound_is_that_bound() {
    let coin = "(define p 0.5) (define-l-exprs (toss heads) (BINARY heads p))";
    let all_heads = fit(coin, "(toss #t) (toss #t)", &["p"]).unwrap();
    assert_eq!(
        (all_heads.parameters["p"], all_heads.std_errors["p"]),
        (1.0, None)
    );
    let bounded = Varied {
        low: 6.0,
        ..Varied::from("m")
    };
    let fit = theory(SAMPLE)
        .fit(&Fitting::new(History::text(FOUR)).vary(bounded).vary("v"))
        .unwrap();
    assert_eq!(fit.parameters["m"], 6.0);
    assert_near(fit.parameters["v"], 13.5, 1e-3);
}

#[test]
fn a_uniform_density_shrinks_to_its_readings() {
    let uniform = "(define low -5) (define high 20) (define-l-exprs (see z) (UNIFORM z low high))";
    let fit = fit(uniform, FOUR, &["low", "high"]).unwrap();
    assert_near(fit.parameters["low"], 1.0, 1e-4);
    assert_near(fit.parameters["high"], 9.0, 1e-4);
}

#[test]
fn without_one_maximum_there_is_no_answer() {
    for (plan, names, cause) in [
        ("(see 1) (see 1)", ["m", "v"], "as `v` falls"),
        (FOUR, ["m", "unused"], "does not depend on `unused`"),
        (FOUR, ["m", "offset"], "`offset` can be made up for"),
    ] {
        let error = fit(SAMPLE, plan, &names).unwrap_err();
        assert!(
            matches!(error, Error::NoAnswer(_)) && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn sampled_evidence_has_nearly_the_same_maximum_as_exact() {
    let mut fitting = Fitting::new(History::text(walk_plan(&readings(60))))
        .vary("q")
        .vary("r");
    let exact = theory(WALK).fit(&fitting).unwrap();
    fitting.sampling.method = Method::Sample;
    fitting.sampling.effort = batc::Effort::Samples(4096);
    let sampled = theory(WALK).fit(&fitting).unwrap();
    assert!(exact.exact && !sampled.exact);
    for name in ["q", "r"] {
        let error = exact.std_errors[name].unwrap();
        assert_near(
            sampled.parameters[name],
            exact.parameters[name],
            0.3 * error,
        );
        assert_near(sampled.std_errors[name].unwrap(), error, 0.3 * error);
    }
}
