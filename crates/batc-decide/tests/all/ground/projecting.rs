//! What a program would do, against closed forms.

use std::f64::consts::E;

use super::*;

const COIN: &str = "
    (define p .25)
    (define-fluents heads n) (define-init n 0)
    (define-ss-exprs heads (flip) (draw BINARY p))
    (define-ss-exprs n (add k) (+ n k))
    (define-cost-exprs (flip) 1)";

const WALK: &str = "
    (define-fluent x 0)
    (define-ss-exprs x (step) (+ x (draw DISCRETE -1 .5 1 .5)))
    (define-cost-exprs (step) 1)";

/// Checks the exact answers, and then the sampled ones.
#[track_caller]
fn both_ways(case: Case, asked: &[&str], wanted: &[f64], stuck: f64, reward: f64) {
    let exact = case.project(asked).unwrap();
    assert_eq!(exact.answer.samples, 0);
    for found in [exact, case.sampled(20_000).project(asked).unwrap()] {
        assert_means(&found, wanted);
        assert_near(found.stuck, stuck, 1e-9 + 5.0 * found.stuck_std_error);
        let slack = 1e-7 * reward.abs().max(1.0) + 5.0 * found.expected_reward_std_error;
        assert!((found.expected_reward - reward).abs() <= slack, "{found:?}");
    }
}

#[test]
fn loops_and_recursion_stop_geometrically() {
    for program in ["(while (< -2 lead 2) (rally))", "(deuce)"] {
        let case = Case::new(&fixture("deuce"), program);
        both_ways(case, &["(= lead 2)"], &[0.36 / 0.52], 0.0, -2.0 / 0.52);
    }
}

#[test]
fn a_stuck_run_keeps_its_probability_and_a_stopped_one_is_not_stuck() {
    let case = Case::new(
        COIN,
        "(flip) (when heads (stop)) (flip) (test heads) (add 1)",
    );
    both_ways(case, &["n", "heads"], &[0.1875, 0.4375], 0.5625, -1.75);
}

#[test]
fn an_impossible_action_costs_nothing() {
    let theory = format!("{COIN} (define-poss-exprs (flip) (not heads))");
    both_ways(
        Case::new(&theory, "(repeat 2 (flip))"),
        &["heads"],
        &[0.4375],
        0.25,
        -1.75,
    );
}

#[test]
fn a_name_keeps_the_value_that_it_was_given() {
    let program = "(add 2) (let ((a n) (n 10)) (add n) (let* ((b a) (c (* b 100))) (add c)))
                   (let count ((i 3) (sum 0)) (if (= i 0) (add sum) (count (- i 1) (+ sum i))))";
    both_ways(Case::new(COIN, program), &["n"], &[218.0], 0.0, 0.0);
}

#[test]
fn registers_survive_a_recursive_call() {
    let theory = format!(
        "{COIN} (define-proc (fib k) (if (< k 2) (add k) (begin (fib (- k 1)) (fib (- k 2)) (add 0))))"
    );
    both_ways(Case::new(&theory, "(fib 10)"), &["n"], &[55.0], 0.0, 0.0);
}

#[test]
fn an_unbounded_stack_is_followed_until_nothing_is_left() {
    let theory =
        format!("{COIN} (define-proc (dive k) (flip) (when heads (dive (+ k 1)) (add k)))");
    // With d heads the sum is d (d + 1) / 2, and d is geometric.
    both_ways(
        Case::new(&theory, "(dive 1)"),
        &["n"],
        &[0.25 / 0.5625],
        0.0,
        -4.0 / 3.0,
    );
}

#[test]
fn branching_recursion_is_exact() {
    let tree = "(define-proc (tree k) (flip) (when heads (tree 1) (null) (tree 2) (add (- k n))))";
    let case = Case::new(
        &format!("{} {tree}", COIN.replace(".25", ".45")),
        "(tree 3)",
    );
    // Each flip has 0.9 children on average, so a tree has 10. The root is the last to set `n`.
    both_ways(case.clone(), &["n"], &[0.45 * 3.0], 0.0, -10.0);
    // A run with a `test` survives each of its nodes with probability 0.55 + 0.45 * 0.45 s^2.
    let pruned =
        "(define-proc (tree) (flip) (when heads (flip) (test heads) (tree) (tree) (null)))";
    let case = Case {
        theory: case.theory.replace(tree, pruned),
        program: "(tree)".to_owned(),
        ..case
    };
    let survival = (1.0 - (1.0_f64 - 4.0 * 0.55 * 0.2025).sqrt()) / 0.405;
    assert_near(case.project(&[]).unwrap().stuck, 1.0 - survival, 1e-10);
}

#[test]
fn a_program_may_draw() {
    let program =
        "(if (draw BINARY .5) (add (draw DISCRETE 1 .5 3 .5)) (add (draw BINOMIAL 10 .6)))";
    both_ways(Case::new(COIN, program), &["n"], &[4.0], 0.0, 0.0);
}

#[test]
fn a_binomial_may_depend_on_the_state() {
    let theory = "(define-fluent herd 20) (define-ss-exprs herd (winter) (draw BINOMIAL herd .5))";
    let case = Case::new(theory, "(repeat 3 (winter))");
    both_ways(
        case,
        &["herd", "(= herd 0)"],
        &[2.5, 0.875_f64.powi(20)],
        0.0,
        0.0,
    );
}

#[test]
fn a_slow_walk_and_a_rare_exit_are_exact() {
    let ruin = Case::new(WALK, "(while (< -300 x 700) (step))")
        .project(&["(> x 0)"])
        .unwrap();
    assert_means(&ruin, &[0.3]);
    assert_near(ruin.expected_reward, -210_000.0, 1e-9);
    let rare = Case::new(&COIN.replace(".25", "1e-12"), "(until heads (flip))");
    assert_near(rare.project(&[]).unwrap().expected_reward, -1e12, 1e-9);
}

#[test]
fn a_horizon_and_a_discount_bound_a_program() {
    let forever = Case::new(COIN, "(while #t (flip))");
    both_ways(
        forever.clone().horizon(3).discount(0.5),
        &["heads"],
        &[0.25],
        0.0,
        -1.75,
    );
    both_ways(
        forever.clone().discount(0.5),
        &["heads"],
        &[0.25],
        0.0,
        -2.0,
    );
    assert_no_answer(forever.project(&[]), "for ever");
    both_ways(
        Case::new(COIN, "(flip) (test #f)").horizon(1),
        &[],
        &[],
        0.0,
        -1.0,
    );
    assert_no_answer(
        Case::new(COIN, "(while (= n 0))").horizon(5).project(&[]),
        "does no action",
    );
}

#[test]
fn independent_draws_keep_their_joint_law() {
    let case = Case::new(&fixture("ring"), "(wait)");
    // Five machines follow one that runs, two follow one that does not, and three are down.
    let running = 5.0 * 0.95 + 2.0 * 0.6 + 3.0 * 0.05;
    let all = 0.95_f64.powi(5) * 0.36 * 0.05_f64.powi(3);
    let exact = case
        .project(&["(forall ((m machine)) (running m))"])
        .unwrap();
    assert_near(exact.answer.results[0].value / all, 1.0, 1e-12);
    both_ways(
        case,
        &["(count ((m machine)) (running m))"],
        &[running],
        0.0,
        7.0 + running,
    );
}

#[test]
fn many_uses_of_one_action_keep_their_arguments() {
    let program =
        "(repeat 2 (flip) (cond ((and heads (= n 0)) (add 1)) (heads (add 10)) (else (add 100))))";
    let mean = (0.25 + 75.0) + (2.5 + 75.0);
    both_ways(Case::new(COIN, program), &["n"], &[mean], 0.0, -2.0);
}

#[test]
fn continuous_noise_is_sampled_alike_on_any_threads() {
    let theory = "(define-fluents x n) (define-init x 0 n 0)
        (define-ss-exprs x (stride) (+ x (draw UNIFORM 0 1))) (define-ss-exprs n (stride) (+ n 1))";
    let mut case = Case::new(theory, "(while (< x 1) (stride))");
    case.sampling.effort = Effort::Tolerance(0.003);
    let on = |threads| {
        let mut case = case.clone();
        case.sampling.threads = Some(threads);
        case.project(&["n", "x"]).unwrap()
    };
    assert_means(&on(1), &[E, E / 2.0]);
    assert_eq!(on(1).answer.results, on(3).answer.results);
}

#[test]
fn a_program_starts_from_the_belief_after_the_history() {
    let mut case = Case::new(&fixture("dock"), "(when (> h 6) (nfwd 2))").after("(sonar 5)");
    case.sampling.effort = Effort::Samples(50_000);
    // The belief is Gaussian about 6, so half of the worlds move.
    assert_means(&case.project(&["h"]).unwrap(), &[5.0]);
    let tiger = Case::new(&fixture("tiger"), "(open-first)").after("(listen 1) (listen 1)");
    both_ways(tiger, &["eaten"], &[0.7225 / 0.745], 0.0, 0.0);
}

#[test]
fn a_fluent_with_no_value_may_be_set_before_it_is_read() {
    let theory = "(define-fluents mood) (define-ss-exprs mood (cheer) 'glad (sulk) 'sad)";
    both_ways(
        Case::new(theory, "(cheer)"),
        &["(= mood 'glad)"],
        &[1.0],
        0.0,
        0.0,
    );
    let early = Case::new(theory, "(when (= mood 'sad) (cheer))");
    assert_mistake(early.project(&[]), "mood");
}

#[test]
fn rules_follow_a_programs_actions() {
    let case = Case::new(
        &fixture("gears"),
        "(couple) (push-big) (test small-turns) (brake-small)",
    );
    both_ways(case, &["big-turns"], &[0.0], 0.0, 0.0);
    assert_mistake(
        Case::new(&fixture("gears"), "(push-big) (couple)").project(&[]),
        "settle",
    );
}

#[test]
fn rules_may_count_for_many_rounds() {
    let theory = "(define-fluents on n) (define-init n 0) (define-ss-exprs on (go) #t)
        (define-rule (and on (< n 50)) n (+ n 1)) (define-rule (and on (< n 50)) on #f)
        (define-rule (and (not on) (> n 0)) on #t)";
    assert_means(&Case::new(theory, "(go)").project(&["n"]).unwrap(), &[50.0]);
}

#[test]
fn mistakes_are_placed() {
    for (program, words) in [
        ("(flpi)", "did you mean `flip`"),
        ("(choose (flip) (add 1))", "batc solve"),
        ("(when (> (bel heads) .5) (flip))", "batc run"),
        ("(if n (flip))", "test.bat:1:5"),
        ("(add)", "too few"),
        ("(flip) (when heads (add (sqrt (- n 1))))", "test.bat:1:25"),
    ] {
        assert_mistake(Case::new(COIN, program).project(&["n"]), words);
    }
}

#[test]
fn one_of_gives_ranges_over_the_priors_that_allow_the_history() {
    let theory = "(define-fluents ok n) (define-init n 0) (define-reward n)
        (define-ini-p-expr (one-of (BINARY ok 0) (BINARY ok .2) (BINARY ok .7)))
        (define-poss-exprs (use) ok) (define-ss-exprs n (use) (+ n 1))";
    let assert_range = |range: Option<batc_infer::Range>, low, high| {
        assert_near(range.unwrap().low, low, 1e-9);
        assert_near(range.unwrap().high, high, 1e-9);
    };
    let case = Case::new(theory, "(use) (use)");
    let fresh = case.project(&["n"]).unwrap();
    assert_range(fresh.answer.results[0].range, 0.0, 1.4);
    assert_range(fresh.stuck_range, 0.3, 1.0);
    assert_range(fresh.expected_reward_range, 0.0, 2.1);
    let used = case.after("(use)").project(&["n"]).unwrap();
    assert_range(used.answer.results[0].range, 3.0, 3.0);
    assert_no_answer(
        Case::new(theory, "(while ok (null))").project(&[]),
        "for ever",
    );
}
