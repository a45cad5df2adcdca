//! Flat fluents, improper priors, exact sensors and very large counts.

use batc::{Error, History, Query, Theory, Watch};

use super::{ask, assert_close, assert_moments, log_gaussian, refusal, try_ask};

fn progressed(theory: &str, plan: &str) -> Result<String, Error> {
    Theory::parse(theory)?.progressed_text(&History::text(plan), &Watch::default())
}

#[test]
fn a_progressed_fluent_that_is_partly_flat_stays_flat() {
    let trend = "(define-fluents level slope) (define-ss-exprs level (tick) (+ level slope))
                 (define-l-exprs (see z) (GAUSSIAN z level 1))";
    let later = progressed(trend, "(see 1) (tick)").unwrap();
    assert!(refusal(&later, "", "level").contains("`level`"));
    let answer = ask(&later, "(see 3) (tick) (see 4)", &["slope"]);
    assert_moments(&answer, 0, 1.5, 0.5);
    assert_close(answer.log_evidence, log_gaussian(1.0, 6.0));
}

#[test]
fn a_multiple_of_a_flat_fluent_is_flat() {
    let theory = "(define-fluents x)
        (define-ss-exprs x (tick) (draw GAUSSIAN (* .5 x) 1) (scale k) (* k x))
        (define-l-exprs (see z) (GAUSSIAN z x 4))";
    let ticks = "(tick)".repeat(300);
    assert_moments(
        &ask(theory, &format!("{ticks} (see 3)"), &["x"]),
        0,
        3.0,
        4.0,
    );
    assert!(refusal(theory, &ticks, "x").contains("`x`"));
    assert_moments(&ask(theory, "(scale .3) (see 3)", &["x"]), 0, 3.0, 4.0);
    assert!(refusal(theory, "(scale .3)", "x").contains("`x`"));
}

#[test]
fn a_uniform_reading_pins_a_flat_fluent() {
    let theory = "(define-fluents x) (define-l-exprs (see z) (UNIFORM z (- x 1) (+ 3 x)))";
    assert_moments(&ask(theory, "(see 5)", &["x"]), 0, 4.0, 16.0 / 12.0);
}

#[test]
fn a_prior_with_no_finite_total_is_refused() {
    let theory = |density| format!("(define-fluents x y) (define-ini-p-expr {density})");
    for density in [
        "(> x 0)",
        "(if (< x -1) (/ -1 x) 0)",
        "(GAUSSIAN (- x y) 0 1)",
        "(GAUSSIAN (exp x) 1 1)",
        "(GAUSSIAN (/ 1 x) 1 1)",
    ] {
        assert!(
            refusal(&theory(density), "", "x").contains("no finite total"),
            "{density}"
        );
    }
    let heavy = ask(&theory("(/ 1 (+ 1 (* x x)))"), "", &["(< x 1)"]);
    assert_close(heavy.results[0].value, 0.75);
    let curved = ask(
        &theory("(* (EXPONENTIAL (exp x) 1) (exp x))"),
        "",
        &["(> x 0)"],
    );
    assert_close(curved.results[0].value, (-1_f64).exp());
    let half_flat = "(define-fluents x) (define-l-exprs (see z) (* (> x 0) (GAUSSIAN z x 1)))";
    let mean = (2.0 / std::f64::consts::PI).sqrt();
    assert_moments(
        &ask(half_flat, "(see 0)", &["x"]),
        0,
        mean,
        1.0 - mean * mean,
    );
}

#[test]
fn an_exact_reading_outside_the_prior_is_impossible_there_and_then() {
    let theory = "(define-fluent x (draw UNIFORM 0 2)) (define-ss-exprs x (move) (+ x 1))
                  (define-l-exprs (see z) (GAUSSIAN z x 0))";
    let plan = "(move) (see .5) (move) (move)";
    assert!(refusal(theory, plan, "x").contains("action 2"));
    assert!(matches!(progressed(theory, plan), Err(Error::NoAnswer(_))));
    let answer = ask(theory, "(move) (see 1.5) (move)", &["x"]);
    assert_moments(&answer, 0, 2.5, 0.0);
    assert_close(answer.log_evidence, 0.5_f64.ln());
}

#[test]
fn a_weight_that_is_negative_in_one_stretch_is_a_fault() {
    let reading = "(define-fluent x (draw UNIFORM 2 12)) (define-l-exprs (see) (- x 3))";
    assert!(refusal(reading, "(see)", "x").contains("negative"));
    assert!(progressed(reading, "(see)").is_err());
    let root = reading.replace("(- x 3)", "(sqrt (- x 3))");
    assert!(refusal(&root, "(see)", "x").contains("NaN"));
    let prior = "(define-fluents x) (define-ini-p-expr (* (UNIFORM x -1 3) x))";
    assert!(refusal(prior, "", "x").contains("negative"));
}

#[test]
fn tails_keep_their_digits_under_very_large_shapes() {
    // From SciPy.
    for (draw, bound, expected) in [
        ("BETA 1e6 3e6", 0.2501, 0.677_970_666_169_941_2),
        ("BETA 1e9 1e9", 0.50001, 0.814_453_315_231_307_2),
        ("GAMMA 1e8 1", 100_010_000.0, 0.841_344_746_471_798_7),
    ] {
        let theory = Theory::parse(&format!("(define-fluent x (draw {draw}))"));
        let query = Query::new().bel(format!("(< x {bound})"));
        assert_close(
            theory.unwrap().query(&query).unwrap().results[0].value,
            expected,
        );
    }
}

#[test]
fn a_small_multiple_of_a_partly_pinned_fluent_is_flat() {
    let theory = "(define-fluents level slope)
        (define-ss-exprs level (tick) (+ level slope) (shrink k) (* k level) (reset) 0)
        (define-ss-exprs slope (damp k) (* k slope) (shrink k) (* k (+ slope level)))
        (define-l-exprs (see z) (GAUSSIAN z level 1) (feel z) (GAUSSIAN z slope 4))";
    let (halvings, shrinkings) = ("(damp .5)".repeat(150), "(shrink .01)".repeat(300));
    for scaling in [
        "(damp 1e-31)",
        "(damp 1e-60) (reset)",
        "(shrink 1e-50)",
        &halvings,
        &shrinkings,
    ] {
        let plan = format!("(see 1) (tick) {scaling}");
        for number in ["slope", "(sin slope)"] {
            assert!(refusal(theory, &plan, number).contains("`slope`"));
        }
        let both = try_ask(theory, &plan, &["slope", "(* 0 level)"]);
        assert!(both.unwrap_err().to_string().contains("`slope`"));
        assert!(refusal(&progressed(theory, &plan).unwrap(), "", "slope").contains("`slope`"));
        assert_moments(&ask(theory, &(plan + "(feel 3)"), &["slope"]), 0, 3.0, 4.0);
    }
}

#[test]
fn extreme_parameters_are_right_or_refused() {
    const WITHIN_ONE_SD: f64 = 0.682_689_492_137;
    let theory = |draw| format!("(define-fluent x (draw {draw}))");
    for draw in [
        "BETA 1e308 1e308",
        "NORMAL 0 1e200",
        "NORMAL 0 1e-200",
        "UNIFORM -1e308 1e308",
        "POISSON (/ 1 0)",
        "VON-MISES 0 1e308",
        "DISCRETE 1 1e308 2 1e308",
    ] {
        assert!(refusal(&theory(draw), "", "x").contains("needs"), "{draw}");
    }
    for (draw, low, high, expected) in [
        ("BINOMIAL 1e15 1e-15", -1.0, 0.5, (-1_f64).exp()),
        ("VON-MISES 0 1e14", -1e-7, 1e-7, WITHIN_ONE_SD),
        ("STUDENT-T 1e15 0 1", -1.0, 1.0, WITHIN_ONE_SD),
        ("GAMMA 1e12 1e12", 1.0 - 1e-6, 1.0 + 1e-6, WITHIN_ONE_SD),
        ("LOGNORMAL 0 1e-20", 0.5, 2.0, 1.0),
    ] {
        let number = format!("(< {low} (max x {low}) {high})");
        let found = &try_ask(&theory(draw), "", &[&number]).unwrap().results[0];
        assert!(
            (found.value - expected).abs() < 1e-8 + 5.0 * found.std_error,
            "{draw}: {found:?}"
        );
    }
}
