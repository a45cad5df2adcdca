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
fn a_value_for_each_setting_of_twenty_switches() {
    let switch = |it: u32| {
        format!(
            "(define-fluents s{it}) (define-reward (if s{it} {} 0))",
            1 << it
        )
    };
    let switches: String = (0..20).map(switch).collect();
    let Err(Error::NoAnswer(error)) = lifted(&format!("{LAMPS} {switches}"), for_ever(0.9)) else {
        panic!("a million cases were listed");
    };
    assert!(error.message().contains("outgrew its budget"), "{error}");
}
