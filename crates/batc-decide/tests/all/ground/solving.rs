//! Best policies. [`Case::solve`] also holds each written policy to its value.

use super::*;

const ANY: &str = "(while #t (any-action))";

const WAGER: &str = "
    (define-fluents heads)
    (define-ss-exprs heads (flip) (draw BINARY .4))
    (define-actions (steal) (tip) (nod) (wink))
    (define-cost-exprs (steal) -100 (tip) 3 (pay k) (sqr (- k 600)))";

#[track_caller]
fn assert_best(case: Case, value: f64, success: f64, first: &str) {
    let solution = case.solve().unwrap();
    assert_near(solution.value, value, 1e-8);
    assert_near(solution.success, success, 1e-8);
    assert_eq!(solution.first_action.as_deref().unwrap_or("none"), first);
}

#[test]
fn the_textbook_grid() {
    // Russell and Norvig print 0.705 for this square.
    let solution = Case::new(&fixture("grid"), "(wander)").solve().unwrap();
    assert_near(solution.value, 0.705, 5e-4);
    assert_eq!(solution.first_action.unwrap(), "(up)");
    assert_best(
        Case::new(&fixture("grid"), "(wander)").horizon(3),
        -0.16,
        1.0,
        "(up)",
    );
}

#[test]
fn logistics_loads_drives_and_unloads() {
    let step = |chance: f64| 0.9 * chance / (1.0 - 0.9 * (1.0 - chance));
    let case = Case::new(&(fixture("logistics") + &fixture("depot")), ANY).discount(0.9);
    assert_best(
        case,
        100.0 * step(0.99) * step(0.99) * step(0.7),
        1.0,
        "(load b1 t1)",
    );
}

#[test]
fn policies_with_memory_and_stages_earn_their_values() {
    let rounds = Case::new(&fixture("delivery"), "(rounds)")
        .horizon(7)
        .solve()
        .unwrap();
    assert!(rounds.policy.unwrap().contains("steps-left"));
    let ring = Case::new(&fixture("ring"), ANY).horizon(1).solve().unwrap();
    // Rebooting gains 0.95 of a machine, and costs 0.75.
    assert_near(ring.value, 7.0 + 6.1 + 0.95 - 0.75, 1e-12);
    Case::new(&fixture("ring"), "(repeat 3 (any-action))")
        .solve()
        .unwrap();
}

#[test]
fn success_comes_before_value_and_value_before_order() {
    for (program, value, success, first) in [
        ("(choose (begin (steal) (stop)) (tip))", -3.0, 1.0, "(tip)"),
        (
            "(choose (begin (tip) (stop)) (begin (steal) (test heads)))",
            100.0,
            0.0,
            "(steal)",
        ),
        (
            "(choose (nod) (begin (flip) (test heads) (steal)))",
            40.0,
            0.4,
            "(flip)",
        ),
        ("(choose (tip) (wink) (nod))", 0.0, 1.0, "(wink)"),
        ("(star (nod))", 0.0, 1.0, "none"),
    ] {
        assert_best(Case::new(WAGER, program), value, success, first);
        assert_best(Case::new(WAGER, program).horizon(9), value, success, first);
    }
}

#[test]
fn tests_after_the_horizon_are_ignored() {
    let case = Case::new(WAGER, "(choose (begin (steal) (test #f)) (nod))");
    assert_best(case.clone().horizon(1), 100.0, 1.0, "(steal)");
    assert_best(case.clone().horizon(2), 0.0, 1.0, "(nod)");
    assert_best(case.horizon(0), 0.0, 1.0, "none");
}

#[test]
fn going_on_for_ever_succeeds_only_under_a_discount() {
    let case = Case::new(WAGER, "(choose (begin (steal) (stop)) (while #t (tip)))");
    assert_best(case.clone().discount(0.5), -6.0, 1.0, "(tip)");
    assert_best(case, 100.0, 0.0, "(steal)");
}

#[test]
fn a_tie_does_not_loop() {
    let corridor = "(define-fluent x 0) (define-actions (stay) (back) (on))
        (define-ss-exprs x (back) (max 0 (- x 1)) (on) (+ x 1))
        (define-reward (if (= x 4) PRIZE 0))";
    let case = |prize| {
        Case::new(
            &corridor.replace("PRIZE", prize),
            "(until (= x 4) (any-action))",
        )
    };
    assert_best(case("1"), 1.0, 1.0, "(on)");
    assert_best(case("-1"), -1.0, 1.0, "(on)");
    assert_best(case("0").discount(0.9), 0.0, 1.0, "(on)");
}

#[test]
fn a_tie_does_not_loop_until_it_fails() {
    let program = "(let again () (choose (begin (flip) (test heads) (again)) (nod)))";
    assert_best(Case::new(WAGER, program), 0.0, 1.0, "(nod)");
}

#[test]
fn a_loop_that_does_no_action_is_left() {
    let program = "(star (choose (test #t) (when (not heads) (flip)))) (test heads) (steal)";
    assert_best(Case::new(WAGER, program), 100.0, 1.0, "(flip)");
    assert_best(Case::new(WAGER, program).horizon(2), 40.0, 1.0, "(flip)");
}

#[test]
fn ranges_may_be_long_or_depend_on_the_run() {
    assert_best(
        Case::new(WAGER, "(pick ((k (range 1 5))) (pay k))"),
        -354_025.0,
        1.0,
        "(pay 5)",
    );
    let nested =
        "(pick ((top (range 1 1000))) (test (= top 590)) (pick ((k (range 580 top))) (pay k)))";
    assert_best(Case::new(WAGER, nested), -100.0, 1.0, "(pay 590)");
}

#[test]
fn slow_chains_converge() {
    // In a favourable game the least stake is best, and gives the gambler's-ruin chance.
    let casino = "(define-fluent purse 50)
        (define-ss-exprs purse (bet k) (+ purse (if (draw BINARY .501) k (- k))))
        (define-reward (>= purse 400))";
    let program =
        "(while (< 0 purse 400) (pick ((k (range 1 3))) (test (<= (- 4 k) purse)) (bet (- 4 k))))";
    let ratio: f64 = 0.499 / 0.501;
    let chance = (1.0 - ratio.powi(50)) / (1.0 - ratio.powi(400));
    assert_best(Case::new(casino, program), chance, 1.0, "(bet 1)");
    assert_best(
        Case::new(WAGER, "(while #t (flip) (steal))").discount(0.999_99),
        99.999 / (1.0 - 0.999_99_f64.powi(2)),
        1.0,
        "(flip)",
    );
}

#[test]
fn the_agent_sees_an_uncertain_start() {
    let case = Case::new(WAGER, "(choose (begin (test heads) (steal)) (tip))").after("(flip)");
    assert_best(case, 40.0 - 1.8, 1.0, "none");
}

#[test]
fn what_cannot_be_solved_is_refused() {
    assert_no_answer(Case::new(WAGER, "(star (steal))").solve(), "unbounded");
    assert_no_answer(
        Case::new(WAGER, "(star (flip) (when heads (steal)) (tip))").solve(),
        "unbounded",
    );
    assert_no_answer(Case::new(WAGER, ANY).solve(), "sure to end");
    let counter = "(define-fluent n 0) (define-actions (add)) (define-ss-exprs n (add) (+ n 1)) (define-reward n)";
    assert_no_answer(
        Case::new(counter, ANY).discount(0.5).solve_within(1),
        "too many states",
    );
    let noisy = counter.replace("(+ n 1)", "(draw NORMAL n 1)");
    assert_mistake(Case::new(&noisy, ANY).horizon(2).solve(), "not finite");
}
