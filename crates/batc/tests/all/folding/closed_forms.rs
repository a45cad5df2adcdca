//! Small theories whose answers can be worked out by hand.

use batc::{Error, Theory};
use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{ask, assert_close, assert_moments, log_gaussian, smooth, try_ask};

const PAIR: &str = "
    (define-fluent x (draw GAUSSIAN 0 1))
    (define-fluent y (draw GAUSSIAN (* 1/2 x) 3/4))
    (define-l-exprs (read z v) (GAUSSIAN z x v)
                    (mix z v) (GAUSSIAN z (+ (* .1 x) (* .7 y)) v))";

const TREND: &str = "
    (define-fluents level slope)
    (define-ss-exprs level (tick) (+ level slope))
    (define-l-exprs (see z) (GAUSSIAN z level 1))";

#[test]
fn a_reading_folds_however_it_is_spelt() {
    for likelihood in [
        "(GAUSSIAN z x 4)",
        "(NORMAL x z 2)",
        "(GAUSSIAN (- z x) 0 (+ 2 2))",
        "(* 3 (NORMAL (* 3 z) (+ x (/ x 1/2)) 6))",
        "(/ (exp (* -1/8 (sqr (- z x)))) (sqrt (* 8 pi)))",
        "(* (exp z) (LOGNORMAL (exp z) x 2))",
        "(if (> z 0) (GAUSSIAN z x 4) (GAUSSIAN z (- x) 9))",
    ] {
        let theory =
            format!("(define-fluent x (draw NORMAL 0 1)) (define-l-exprs (read z) {likelihood})");
        let answer = ask(&theory, "(read 5)", &["x"]);
        assert_moments(&answer, 0, 1.0, 0.8);
        assert_close(answer.log_evidence, log_gaussian(5.0, 5.0));
    }
}

#[test]
fn a_vague_prior_keeps_the_digits_of_a_fine_sensor() {
    let theory = "(define-fluent p (draw GAUSSIAN 0 1e30)) (define-fluent v (draw GAUSSIAN 0 1e30))
                  (define-ss-exprs p (tick) (+ p (* .1 v)))
                  (define-l-exprs (see z) (GAUSSIAN z p 1e-8))";
    let answer = ask(theory, "(tick) (see 1) (tick) (see 2)", &["p", "v"]);
    assert_moments(&answer, 0, 2.0, 1e-8);
    assert_moments(&answer, 1, 10.0, 2e-6);
}

#[test]
fn an_exact_sensor_can_repeat_itself_but_not_contradict_itself() {
    let answer = ask(
        PAIR,
        "(mix .3 0) (mix .3 0) (mix .3 0)",
        &["(+ (* .1 x) (* .7 y))"],
    );
    assert_moments(&answer, 0, 0.3, 0.0);
    assert_close(answer.log_evidence, log_gaussian(0.3, 0.01 + 0.49 + 0.07));
    let refusal = try_ask(PAIR, "(mix .3 0) (mix .31 0)", &["x"]);
    assert!(matches!(refusal, Err(Error::NoAnswer(_))), "{refusal:?}");
}

#[test]
fn a_negative_variance_is_still_reported() {
    for plan in ["(read 1 -.5)", "(read 1 -1)", "(read 1 -7)"] {
        let error = try_ask(PAIR, plan, &["x"]).unwrap_err();
        assert!(
            matches!(error, Error::Input(_)) && error.to_string().contains("variance"),
            "{error}"
        );
    }
}

#[test]
fn a_fault_counts_only_in_a_case_that_is_possible() {
    let theory = "(define-fluent wet (draw BINARY .5))
                  (define-poss-exprs (dry) (not wet))
                  (define-l-exprs (read v) (GAUSSIAN 0 0 (if wet v 1)))";
    assert!(matches!(
        try_ask(theory, "(read -1)", &["wet"]),
        Err(Error::Input(_))
    ));
    assert_close(
        ask(theory, "(dry) (read -1)", &["wet"]).log_evidence,
        0.5f64.ln() + log_gaussian(0.0, 1.0),
    );
}

#[test]
fn a_draw_on_a_branch_that_is_not_taken_does_no_harm() {
    let theory = "(define-fluent x (draw NORMAL 0 1))
                  (define-ss-exprs x (push d) (if (> d 0) (+ x (draw GAUSSIAN (log d) d)) x))";
    assert_moments(
        &ask(theory, "(push -1) (push 0) (push 2)", &["x"]),
        0,
        2f64.ln(),
        3.0,
    );
}

#[test]
fn two_flat_fluents_give_least_squares() {
    // Through (0, 1), (1, 3) and (2, 4) the line is 7/6 + 3/2 t, and the third reading was expected at 5.
    for start in ["", "(tick) (tick)"] {
        let answer = ask(
            TREND,
            &format!("{start} (see 1) (tick) (see 3) (tick) (see 4)"),
            &["level", "slope"],
        );
        assert_moments(&answer, 0, 25.0 / 6.0, 5.0 / 6.0);
        assert_moments(&answer, 1, 1.5, 0.5);
        assert_close(answer.log_evidence, log_gaussian(1.0, 6.0));
    }
}

#[test]
fn which_reading_pins_a_flat_fluent_may_depend_on_the_plan() {
    let theory = "(define-fluents a b) (define-l-exprs (see t z) (GAUSSIAN z (+ a (* b t)) 1))";
    let answer = ask(theory, "(see .3 1) (see .3 2) (see .7 4)", &["b"]);
    assert_moments(&answer, 0, 2.5 / 0.4, 1.5 / 0.16);
    assert_close(answer.log_evidence, log_gaussian(1.0, 2.0));
    assert_moments(
        &ask(theory, "(see .3 1) (see .3 2)", &["(+ a (* .3 b))"]),
        0,
        1.5,
        0.5,
    );
}

#[test]
fn a_fluent_that_is_still_flat_is_an_error() {
    for number in ["level", "slope", "(sin slope)"] {
        let error = try_ask(TREND, "(see 1) (tick)", &[number]).unwrap_err();
        assert!(
            matches!(error, Error::Input(_)) && error.to_string().contains("slope"),
            "{error}"
        );
    }
}

#[test]
fn polynomials_and_tests_have_closed_forms() {
    let numbers = [
        "(* x y)",
        "(expt (+ x 1) 3)",
        "(> x y)",
        "(> (abs x) 9)",
        "(if (< 0 x 1) 2 0)",
    ];
    let answer = ask(PAIR, "", &numbers);
    assert_moments(&answer, 0, 0.5, 1.25);
    assert_moments(&answer, 1, 4.0, 60.0);
    assert_moments(&answer, 2, 0.5, 0.25);
    assert_close(answer.results[3].value, 2.0 * 1.128_588_405_953_840_6e-19);
    assert_close(answer.results[4].value, 0.682_689_492_137_085_9);
}

#[test]
fn beta_and_gamma_priors_stay_so() {
    let theory = "(define-fluent p (draw UNIFORM 0 1)) (define-fluent r (draw EXPONENTIAL 2))
                  (define-l-exprs (toss h) (if h p (- 1 p)) (batch k n) (BINOMIAL k n p)
                                  (count k t) (POISSON k (* t r)) (wait t) (EXPONENTIAL t r))";
    let answer = ask(
        theory,
        "(toss #t) (batch 1 3) (toss #f) (batch _ 4)",
        &["p", "(sqr p)", "(> p .999)"],
    );
    assert_moments(&answer, 0, 3.0 / 7.0, 12.0 / (49.0 * 8.0));
    assert_close(answer.results[1].value, 12.0 / 56.0);
    assert_close(answer.results[2].value, 15e-12 - 24e-15 + 10e-18);
    assert_close(answer.log_evidence, (3.0f64 / 60.0).ln());

    let answer = ask(theory, "(count 2 3) (wait 1)", &["r", "(> r 10)"]);
    assert_moments(&answer, 0, 4.0 / 6.0, 4.0 / 36.0);
    assert_close(
        answer.results[1].value,
        (-60f64).exp() * (1.0 + 60.0 + 1800.0 + 36_000.0),
    );
    assert_close(answer.log_evidence, (2.0 * 4.5 * 6.0 / 1296.0f64).ln());
}

#[test]
fn a_hypothesis_and_a_bias_fold_together() {
    let theory = "(define-fluent fair (draw BINARY .5)) (define-fluent bias (draw BETA 1 1))
                  (define-fluent heads #f)
                  (define-ss-exprs heads (flip) (draw BINARY (if fair .5 bias)))
                  (define-l-exprs (toss h) (BINARY h (if fair .5 bias)))";
    let answer = ask(
        theory,
        "(toss #t) (toss #t) (toss #t) (flip)",
        &["fair", "heads"],
    );
    assert_close(answer.results[0].value, 1.0 / 3.0);
    assert_close(answer.results[1].value, 0.5 / 3.0 + 0.8 * 2.0 / 3.0);
}

#[test]
fn a_case_too_unlikely_for_a_double_can_come_back() {
    let theory =
        "(define-fluent on (draw BINARY .3)) (define-l-exprs (see z) (GAUSSIAN z (if on 1 -1) 1))";
    assert_close(
        ask(theory, "(see -500) (see -500) (see 1000)", &["on"]).results[0].value,
        0.3,
    );
}

#[test]
fn a_walk_from_a_known_start_has_few_cases() {
    let theory = "(define-fluent at 0)
                  (define-ss-exprs at (jump) (+ at 3) (walk) (+ at (draw DISCRETE -1 .25 1 .75)))";
    let answer = ask(
        theory,
        &format!("(jump) {}", "(walk)".repeat(40)),
        &["at", "(= at 43)"],
    );
    assert_moments(&answer, 0, 23.0, 30.0);
    assert_close(answer.results[1].value, 0.75f64.powi(40));
}

#[test]
fn strides_from_the_plan_keep_a_walk_finite() {
    let theory = "(define-fluent at 0)
                  (define-ss-exprs at (go d) (modulo (+ at (draw DISCRETE d .5 0 .5)) 4))";
    let answer = ask(theory, &"(go 1) (go -2)".repeat(30), &["at"]);
    assert_moments(&answer, 0, 1.5, 1.25);
}

#[test]
fn atoms_that_come_and_go_stay_exact_on_a_long_plan() {
    let theory = "(define-type lamp l0 l1 l2 l3 l4 l5 l6 l7 l8 l9 l10 l11 l12 l13) (define-fluents (on lamp))
                  (define-actions (toggle lamp) (off lamp))
                  (define-ss-exprs (on x) (toggle x) (if (draw BINARY .9) (not (on x)) (on x)) (off x) #f)";
    let random = &mut StdRng::seed_from_u64(0);
    let (mut plan, mut chances) = (String::new(), [0.0; 14]);
    for _ in 0..30_000 {
        let (lamp, is_toggle) = (random.random_range(0..14), random.random_bool(0.5));
        plan += &format!("({} l{lamp})", if is_toggle { "toggle" } else { "off" });
        chances[lamp] = if is_toggle {
            0.9 - 0.8 * chances[lamp]
        } else {
            0.0
        };
    }
    let answer = ask(theory, &plan, &["(count ((x lamp)) (on x))"]);
    assert_close(answer.results[0].value, chances.iter().sum());
}

#[test]
fn independent_atoms_fold_separately() {
    let names: Vec<String> = (0..60).map(|it| format!("b{it}")).collect();
    let theory = format!(
        "(define-type bulb {}) (define-fluents (lit bulb)) (define-init (lit b) #t)
         (define-ss-exprs (lit b) (wait) (and (lit b) (draw BINARY .9)))",
        names.join(" ")
    );
    let answer = ask(
        &theory,
        "(wait) (wait)",
        &[
            "(count ((b bulb)) (lit b))",
            "(not (exists ((b bulb)) (lit b)))",
        ],
    );
    assert_moments(&answer, 0, 60.0 * 0.81, 60.0 * 0.81 * 0.19);
    assert_close(answer.results[1].value, 0.19f64.powi(60));
}

#[test]
fn what_does_not_fold_is_named_with_the_reason() {
    let theory = "(define-fluent x (draw NORMAL 0 1)) (define-fluent angle (draw NORMAL 0 1))
                  (define-ss-exprs x (go) (+ x (cos angle)))";
    let answer = try_ask(theory, "(go)", &["x"]).unwrap();
    assert!(
        answer
            .method
            .contains("folded x as a Gaussian; could not fold angle"),
        "{}",
        answer.method
    );
    let report = Theory::parse(theory).unwrap().compile().unwrap();
    assert_eq!(report.folded["x"], "a Gaussian");
    assert!(report.not_folded_because["angle"].contains("`cos`"));
}

#[test]
fn a_copy_stays_equal_when_it_is_drawn() {
    let theory = "(define-fluent x (draw NORMAL .7 1)) (define-fluent y 0)
                  (define-ss-exprs y (copy) x)
                  (define-l-exprs (read z) (STUDENT-T z 3 x 1))";
    let answer = try_ask(theory, "(copy) (read 1)", &["(= x y)"]).unwrap();
    assert_close(answer.results[0].value, 1.0);
}

#[test]
fn smoothing_reaches_back_to_where_fluents_were_flat() {
    let answers = smooth(
        TREND,
        "(tick)\n(see 1)\n(tick) (see 3)\n(tick) (see 4)",
        &["level"],
    );
    assert_moments(&answers[0], 0, 7.0 / 6.0, 5.0 / 6.0);
    assert_moments(&answers[2], 0, 8.0 / 3.0, 1.0 / 3.0);
}

#[test]
fn smoothing_follows_mixtures_counts_and_known_values() {
    let theory = "(define-fluent wet (draw BINARY .5)) (define-fluent x 0) (define-fluent time 0)
                  (define-fluent p (draw BETA 1 1))
                  (define-ss-exprs x (move) (+ x (draw GAUSSIAN 0 (if wet 2 1))))
                  (define-ss-exprs time (move) (+ time 1))
                  (define-ss-exprs p (swap) (draw BETA 5 5))
                  (define-l-exprs (gps z) (GAUSSIAN z x 1) (toss h) (BINARY h p))";
    let plan = "(move)\n(move) (toss #t) (swap)\n(gps 3) (toss #f)";
    let answers = smooth(theory, plan, &["wet", "x", "time", "p"]);
    let wet = 1.0 / (1.0 + (log_gaussian(3.0, 3.0) - log_gaussian(3.0, 5.0)).exp());
    let expected = [wet, wet * 6.0 / 5.0 + (1.0 - wet), 1.0, 2.0 / 3.0];
    for (result, expected) in answers[0].results.iter().zip(expected) {
        assert_close(result.value, expected);
    }
    assert_close(answers[1].results[3].value, 5.0 / 11.0);
}

#[test]
fn a_crowd_that_cannot_fold_leaves_its_linear_neighbour_exact() {
    let names: Vec<String> = (0..40).map(|it| format!("m{it}")).collect();
    for next in ["(* (s k) (s k))", "(draw NORMAL (* (s k) (s k)) 1)"] {
        let theory = format!(
            "(define-type m {})
             (define-fluents (s m) y)
             (define-init (s k) (draw NORMAL 0 1))
             (define-init y (draw NORMAL 0 1))
             (define-ss-exprs y (go) (+ y (draw NORMAL 1 1)))
             (define-ss-exprs (s k) (go) {next})",
            names.join(" ")
        );
        let answer = super::try_ask(&theory, "(go)", &["y", "(/ (sum ((k m)) (s k)) 40)"]).unwrap();
        assert_moments(&answer, 0, 1.0, 2.0);
        assert!((answer.results[1].value - 1.0).abs() < 0.01, "{answer:?}");
    }
}
