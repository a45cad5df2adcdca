//! Exact sensors beside densities.

use batc::{Fitting, History, Method, Outlook};

use super::*;

const COIN: &str = "(define-fluent c (draw BINARY .3))";
const CUT: &str = "(define-fluent u (draw UNIFORM 0 1)) (define c (< u .3))";
const HIT_IF_C: &str = "(define-l-exprs (see z) (if c (GAUSSIAN z 1 0) (GAUSSIAN z 0 1)))";

#[test]
fn a_point_mass_outweighs_a_density() {
    let coin = "(define-fluent c (draw BINARY .3))";
    let sampled = "(define-fluent u (draw UNIFORM 0 1)) (define c (< u .3))";
    let likelihoods = [
        "(GAUSSIAN z (if c 1 x) 0)",
        "(if c (NORMAL z 1 0) (NORMAL z x 0))",
        "(if c (GAUSSIAN z 1 0) (LAPLACE z x 1))",
        "(GAUSSIAN z (if c 1 x) (if c 0 1))",
    ];
    for (choice, likelihood) in [coin, sampled]
        .into_iter()
        .flat_map(|it| likelihoods.map(|l| (it, l)))
    {
        let theory = format!(
            "{choice} (define-fluent x (draw NORMAL 0 1)) (define-l-exprs (see z) {likelihood})"
        );
        for (plan, expected) in [("(see 1)", 1.0), ("(see .5)", 0.0)] {
            let answer = try_ask(&theory, plan, &["c"]).unwrap();
            assert!(
                (answer.results[0].value - expected).abs() < 1e-9,
                "{theory} {answer:?}"
            );
        }
    }
    let theory = format!(
        "{coin} (define-fluent x (draw NORMAL 0 1)) (define-l-exprs (see z) {})",
        likelihoods[0]
    );
    assert_close(ask(&theory, "(see 1)", &["c"]).log_evidence, 0.3_f64.ln());
    let twice = ask(&theory, "(see .5) (see .5)", &["x"]);
    assert_close(twice.log_evidence, 0.7_f64.ln() + log_gaussian(0.5, 1.0));
}

#[test]
fn a_point_mass_is_a_probability_beside_others() {
    let theory = "(define-fluent c (draw BINARY .5))
        (define-l-exprs (see z) (if c (GAUSSIAN z 1 0) (DISCRETE z 1 .5 2 .5)))";
    assert_close(ask(theory, "(see 1)", &["c"]).results[0].value, 2.0 / 3.0);
    // A reading at the sensor's limit says nothing of where the wall is.
    let beam = "(define-fluent h (draw UNIFORM 2 12))
        (define-l-exprs (see z) (+ (* .1 (GAUSSIAN z 10 0)) (* .9 (GAUSSIAN z h 1))))";
    assert_moments(&ask(beam, "(see 10)", &["h"]), 0, 7.0, 100.0 / 12.0);
}

#[test]
fn an_exact_reading_that_no_sample_can_hit_is_refused_beside_a_density() {
    let theory = |likelihood| {
        format!(
            "(define-fluents c x y n) (define-l-exprs (see z) {likelihood})
             (define-init c (draw BINARY .5) x (draw UNIFORM 0 2) y (draw NORMAL 0 1) n (floor x))"
        )
    };
    for likelihood in [
        "(GAUSSIAN z x (if c 0 1))",
        "(if (< y 0) (GAUSSIAN z x 0) (GAUSSIAN z x 1))",
        "(GAUSSIAN z x (if (< x 1.5) 0 1))",
        "(+ (GAUSSIAN z x 0) (GAUSSIAN z x 1))",
        "(GAUSSIAN z (if c x y) 0)",
        "(GAUSSIAN z x (max 0 (- x 1.5)))",
        "(NORMAL z x (if (< x 1.5) 0 x))",
    ] {
        let message = refusal(&theory(likelihood), "(see 1)", "(and c (< x 1))");
        assert!(message.contains("exact sensor reads `x`"), "{message}");
    }
    // A count can be hit, and folded noise gives a density to its sum with anything.
    let chance =
        |likelihood, plan| try_ask(&theory(likelihood), plan, &["c"]).unwrap().results[0].value;
    assert!(chance("(GAUSSIAN z n (if c 0 1))", "(see 1)") > 1.0 - 1e-9);
    let is_even = |it: f64| (it - 0.5).abs() < 0.01;
    assert!(is_even(chance(
        "(GAUSSIAN z (+ (sin x) y) (if c 0 1e-12))",
        "(see 1)"
    )));
    let wall = "(define-fluent h (max 0 (draw NORMAL 0 1))) (define-l-exprs (see z) (NORMAL z h (* .1 h)))";
    let contact = wall.replace("(* .1 h)", "(if (> h 0) 1 0)");
    for theory in [wall, &contact] {
        assert!(try_ask(theory, "(see 0)", &["h"]).unwrap().results[0].value < 1e-9);
    }
}

#[test]
fn an_exact_stretch_that_the_reading_lies_outside_is_ruled_out() {
    let theory = "(define-fluent x (draw UNIFORM -1 1))
        (define-l-exprs (see z) (GAUSSIAN z x (if (< x 0) 0 1)))";
    // Half of the chance that a standard normal lies within a half of 0.
    let evidence: f64 = 0.382_924_922_548 / 2.0;
    assert_close(ask(theory, "(see .5)", &["x"]).log_evidence, evidence.ln());
    let wall = "(define-fluent h (max .3 (draw NORMAL 0 1)))
        (define-l-exprs (see z) (NORMAL z h (max 0 (- h .3))))";
    let mean = try_ask(wall, "(see .3)", &["h"]).unwrap().results[0].value;
    assert_close(mean, 0.3);
}

/// By every method, in `query` and in `track`, smoothed or not.
#[track_caller]
fn assert_evidence(text: &str, plan: &str, expected: f64) {
    let theory = Theory::parse(text).unwrap();
    for method in [Method::Auto, Method::Sample] {
        let query = Query::new().after(plan).bel("c").method(method);
        let query = query.samples(20_000);
        let mut answers = Answers(vec![theory.query(&query).unwrap()]);
        for smooth in [false, true] {
            let tracking = Tracking {
                smooth,
                ..query.clone().into()
            };
            theory.track_into(&tracking, &mut answers).unwrap();
        }
        for answer in answers.0 {
            let within = if answer.samples == 0 { 1e-8 } else { 0.08 };
            let error = (answer.log_evidence - expected).abs();
            assert!(error < within, "not {expected}: {text} {plan} {answer:?}");
        }
    }
}

#[test]
fn the_evidence_counts_a_hit_by_its_probability() {
    for choice in [COIN, CUT] {
        let branches = format!("{choice} {HIT_IF_C}");
        assert_evidence(&branches, "(see 1) (see 1)", 0.3_f64.ln());
        let missed = 0.7_f64.ln() + log_gaussian(2.0, 1.0);
        assert_evidence(&branches, "(see 2)", missed);
        let spread = format!("{choice} (define-l-exprs (see z) (GAUSSIAN z 1 (if c 0 1)))");
        assert_evidence(&spread, "(see 1) (see 1)", 0.3_f64.ln());
        let beam = |limit| {
            format!(
                "{choice} (define-fluent x (draw UNIFORM 2 12))
                 (define-l-exprs (see z) (+ {limit} (* .8 (NORMAL z x 1))))"
            )
        };
        for (limit, chance) in [
            ("(* .2 (GAUSSIAN z 10 0))", 0.04),
            ("(* .1 (GAUSSIAN z 10 0)) (* .1 (DISCRETE z 10 1))", 0.04),
            ("(* (if c .2 0) (GAUSSIAN z 10 0))", 0.3 * 0.04),
            ("(* .2 (GAUSSIAN z 10 0)) .01", 0.04),
            ("(* (- 1 (* .8 c)) (GAUSSIAN z 10 0))", 0.3 * 0.04 + 0.7),
        ] {
            assert_evidence(&beam(limit), "(see 10) (see 10)", f64::ln(chance));
        }
    }
}

#[test]
fn the_evidence_is_right_when_the_winners_are_ruled_out_later() {
    let theory = format!("{COIN} {HIT_IF_C}");
    let expected = 0.7_f64.ln() + 2.0 * log_gaussian(1.0, 1.0) + log_gaussian(0.5, 1.0);
    let answer = ask(&theory, "(see 1) (see 1) (see .5)", &["c"]);
    assert_close(answer.log_evidence, expected);
}

#[test]
fn hits_in_the_prior_are_no_evidence() {
    let prior = "(define-ini-p-expr (GAUSSIAN 1 1 (if c 0 1)))";
    assert_evidence(&format!("{CUT} {prior} {HIT_IF_C}"), "(see 1)", 0.0);
}

#[test]
fn hits_about_many_objects_add_up() {
    let objects: Vec<String> = (0..200).map(|it| format!("b{it}")).collect();
    let theory = format!(
        "(define-type box {}) (define-fluents (u box)) (define-actions (see box real))
         (define-init (u b) (draw UNIFORM 0 1)) (define c (< (u b0) .5))
         (define-l-exprs (see b z) (if (< (u b) .5) (GAUSSIAN z 1 0) (GAUSSIAN z 0 1)))",
        objects.join(" ")
    );
    let plan = "(see b0 1) (see b1 1) (see b0 1) (see b2 1)";
    assert_evidence(&theory, plan, 0.125_f64.ln());
}

#[test]
fn fit_finds_the_share_of_hits() {
    let theory = "(define p .5)
        (define-l-exprs (see z) (+ (* p (GAUSSIAN z 10 0)) (* (- 1 p) (NORMAL z 9 1))))";
    let fitting = Fitting::new(History::text("(see 10) (see 9) (see 9) (see 9)")).vary("p");
    let fit = Theory::parse(theory).unwrap().fit(&fitting).unwrap();
    let expected = 0.25_f64.ln() + 3.0 * (0.75_f64.ln() + log_gaussian(0.0, 1.0));
    assert!((fit.parameters["p"] - 0.25).abs() < 1e-3, "{fit:?}");
    assert!((fit.log_evidence - expected).abs() < 1e-5, "{fit:?}");
}

#[test]
fn a_program_starts_from_the_winners_and_refuses_a_hit_of_its_own() {
    let theory = Theory::parse(&format!("{COIN} {HIT_IF_C} (define-actions (wait))")).unwrap();
    let run = |plan: &str, program: &str| {
        let query = Query::new().after(plan).bel("c").samples(4096);
        theory.query_program(program, &query, Outlook::default())
    };
    let answer = run("(see 1)", "(wait)").unwrap().answer;
    assert_close(answer.results[0].value, 1.0);
    assert_close(answer.log_evidence, 0.3_f64.ln());
    let refusal = run("", "(see 1)").unwrap_err().to_string();
    assert!(refusal.contains("small variance"), "{refusal}");
}
