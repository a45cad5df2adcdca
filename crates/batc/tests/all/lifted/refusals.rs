//! What cannot be lifted is refused with the reason.

use batc::Error;

use super::{BLOCKS, for_ever, horizon, lifted};

const LAMPS: &str = "(define-type lamp) (define-fluents (lit lamp)) (define-actions (light lamp))";
const SOME_LIT: &str = "(define-reward (exists ((l lamp)) (lit l)))";

fn is_refused(more: &str, reason: &str) {
    let Err(Error::Input(error)) = lifted(&format!("{LAMPS} {more}"), horizon(2, 1.0)) else {
        panic!("not refused: {more}");
    };
    assert!(error.message().contains(reason), "{error}");
    assert!(error.hints().concat().contains("plain `solve`"), "{error}");
}

#[test]
fn numbers_in_the_state() {
    let fuel = "(define-fluent fuel 3) (define-ss-exprs fuel (light l) (- fuel 1))";
    is_refused(
        &format!("{fuel} (define-reward fuel)"),
        "`fuel` is real-valued",
    );
    let needs_fuel = format!("{fuel} (define-poss-exprs (light l) (> fuel 0))");
    is_refused(&needs_fuel, "`fuel` is real-valued");
    is_refused("(define-actions (dim real))", "`dim` takes a real argument");
}

#[test]
fn sums_over_objects() {
    is_refused(
        "(define-reward (count ((l lamp)) (lit l)))",
        "sum over objects",
    );
    is_refused(
        "(define-reward (sum ((l lamp)) (* 2 (lit l))))",
        "sum over objects",
    );
}

#[test]
fn a_draw_for_each_object() {
    let flicker = "(define-ss-exprs (lit l) (light other) (draw BINARY .5))";
    is_refused(&format!("{flicker} {SOME_LIT}"), "one finite draw");
}

#[test]
fn rules_and_likelihoods() {
    is_refused(
        "(define-fluents dawn) (define-rule dawn (lit l) #f)",
        "a rule",
    );
    is_refused("(define-l-exprs (light l) (if (lit l) .5 1))", "likelihood");
}

#[test]
fn odds_that_fail_in_some_state() {
    let odds = "(define-choice (light l) (glow l) (if (lit l) .5 .9) (fizzle) .1)";
    is_refused(odds, "sum to 1");
}

#[test]
fn an_initial_state_under_a_density() {
    let prior = "(define-type lamp l1 l2) (define-init (lit l1) #f)
        (define-ini-p-expr (BINARY (lit l2) .5))";
    is_refused(&format!("{prior} {SOME_LIT}"), "leaves `(lit l2)` open");
}

#[test]
fn no_horizon_and_no_discount() {
    assert!(matches!(
        lifted(BLOCKS, for_ever(1.0)),
        Err(Error::NoAnswer(_))
    ));
}

#[test]
fn a_case_for_every_length_of_road() {
    let roads = "(define-type town home) (define-fluents here (road town town))
        (define-actions (wait) (go town))
        (define-poss-exprs (go t) (road here t))
        (define-ss-exprs here (go t) t)
        (define-reward (= here home))";
    let Err(Error::NoAnswer(error)) = lifted(roads, for_ever(0.99)) else {
        panic!("the cases cannot be finitely many");
    };
    assert!(error.message().contains("outgrew its budget"), "{error}");
}
