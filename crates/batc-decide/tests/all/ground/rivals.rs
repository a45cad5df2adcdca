//! Deciding and acting under `one-of`.

use batc_decide::simulate;

use super::online::run;
use super::*;

const COIN: &str = "(define-fluents bent n) (define-init n 0) (define-reward n)
    (define-ini-p-expr (one-of (BINARY bent 0) (BINARY bent .2) (BINARY bent .7)))
    (define-actions (bet) (pass) (use))
    (define-poss-exprs (use) bent)
    (define-ss-exprs n (bet) (if bent 10 -10) (pass) 1)
    (define-l-exprs (toss z) (BINARY z (if bent .9 .1)))";

#[test]
fn one_policy_is_best_under_every_prior() {
    let case = Case::new(COIN, "(choose (bet) (pass))");
    let assert_range = |case: Case, low, high| {
        let solution = case.solve().unwrap();
        assert_near(solution.value_range.unwrap().low, low, 1e-9);
        assert_near(solution.value_range.unwrap().high, high, 1e-9);
        assert_eq!(solution.success, 1.0);
    };
    assert_range(case.clone(), 1.0, 0.7 * 10.0 + 0.3);
    assert_range(case.clone().horizon(1), 1.0, 7.3);
    assert_range(case.after("(use)"), 10.0, 10.0);
}

#[test]
fn a_loop_goes_on_until_every_prior_would_end_it() {
    let theory = COIN.replace("(BINARY bent 0) ", "");
    let acts = |program, readings| run(&Case::new(&theory, program), readings).map(|it| it.0);
    // Each head multiplies the odds by 9: from 1/4 they pass 19 after two, and from 7/3 after one.
    let until = "(repeat 2 (until (> (bel bent) .95) (toss)) (bet))";
    assert_eq!(acts(until, "#t #t").unwrap(), "(toss)(toss)(bet)(bet)");
    let while_ = "(while (<= (bel bent) .95) (toss))";
    assert_eq!(acts(while_, "#t #t").unwrap(), "(toss)(toss)");
    assert_eq!(acts("(if (> (bel bent) .1) (bet))", "").unwrap(), "(bet)");
    let undecided = "(repeat 2 (if (> (bel bent) .5) (bet) (pass)))";
    assert_no_answer(acts(undecided, ""), "disagree about a test");
}

#[test]
fn simulated_worlds_come_from_each_prior_in_turn() {
    let case = Case::new(COIN, "(bet)");
    let episodes = case.trial(&["n"], |engine, trial| simulate(engine, trial, 4000));
    let result = &episodes.unwrap().answer.results[0];
    assert_eq!(result.range.unwrap().low, -10.0);
    assert!((result.range.unwrap().high - 4.0).abs() < 5.0 * result.std_error);
}
