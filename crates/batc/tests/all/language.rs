//! What each construct of the language means, by both methods.

use batc::{Method, Query, Theory};

/// The mean of `number` after `plan` must be `truth`, whether batc folds or samples.
#[track_caller]
fn means(theory: &str, plan: &str, number: &str, truth: f64) {
    let theory = Theory::parse(theory).unwrap_or_else(|error| panic!("{error}"));
    for method in [Method::Auto, Method::Sample] {
        let query = Query::new()
            .after(plan)
            .expect(number)
            .method(method)
            .samples(1 << 15);
        let result = theory
            .query(&query)
            .unwrap_or_else(|error| panic!("{error}"))
            .results
            .remove(0);
        let slack = 5.0 * result.std_error + 1e-8;
        assert!(
            (result.value - truth).abs() <= slack,
            "{method:?}: {result:?}, wanted {truth}"
        );
        assert!(
            result.std_error <= 0.02 * result.sd.unwrap(),
            "{method:?}: {result:?}"
        );
    }
}

#[test]
fn expressions_have_their_values() {
    for (text, value) in [
        ("(- 10 1 2)", 7.0),
        ("(/ 4)", 0.25),
        ("(+ #t (< 1 2 3) (< 1 3 2) (>= 2 2 1))", 3.0),
        ("(modulo -1 3)", 2.0),
        ("(+ (round 2.5) (round 3.5) (floor -.5) (ceiling .5))", 6.0),
        ("(/ (atan -1 -1) PI)", -0.75),
        ("(wrap (+ 1 (* 4 pi)))", 1.0),
        ("(hypot 1 2 2)", 3.0),
        ("(expt 2 10)", 1024.0),
        ("(let ((a 1)) (let ((a 2) (b a)) (+ a b)))", 3.0),
        ("(let* ((a 2) (b a)) (+ a b))", 4.0),
        ("(cond ((> 1 2) 5) (else 6))", 6.0),
        ("(case 'b ((a) 1) ((b c) 2))", 2.0),
        ("(implies (memq 'a '(b c)) #f)", 1.0),
    ] {
        means("", "", text, value);
    }
}

#[test]
fn fluents_change_at_once() {
    let theory = "(define-fluent x 1) (define-fluent y 2)
        (define-ss-exprs x (swap) y) (define-ss-exprs y (swap) 'x)";
    means(theory, "(swap) (null)", "(- x y)", 1.0);
}

#[test]
fn a_quote_tells_a_parameter_from_a_fluent() {
    means(
        "(define-fluent x 1) (define-ss-exprs x (go x) `(- x ,x))",
        "(go 5)",
        "x",
        -4.0,
    );
}

#[test]
fn each_evaluation_draws_and_let_shares() {
    let noise = "(define (noise) (draw NORMAL 0 1))";
    means(noise, "", "(sqr (- (noise) (noise)))", 2.0);
    means(noise, "", "(let ((e (noise))) (sqr (+ e e)))", 4.0);
    let items = format!("{noise} (define-type item a b c)");
    means(&items, "", "(sqr (sum ((i item)) (noise)))", 3.0);
    means(
        &items,
        "",
        "(let ((e (noise))) (sqr (sum ((i item)) e)))",
        9.0,
    );
}

#[test]
fn a_prior_need_not_be_a_product() {
    let theory = "(define-fluents x y)
        (define-ini-p-expr (* (UNIFORM x 0 1) (UNIFORM y 0 1) 7 (+ x (* 2 y))))";
    means(theory, "", "x", 5.0 / 9.0);
}

#[test]
fn a_prior_may_be_a_mixture_or_branch_on_a_fluent() {
    let mixture = "(define-fluents x) (define-ini-p-expr (+ (* 3 (NORMAL x 0 1)) (NORMAL x 8 1)))";
    means(mixture, "", "x", 2.0);
    let branch = "(define-fluents x on)
        (define-ini-p-expr (* (if on (UNIFORM x 0 2) (EXPONENTIAL x .25)) (BINARY on .5)))";
    means(branch, "", "x", 2.5);
}

#[test]
fn a_bare_weight_on_a_truth_value_or_a_symbol_is_summed() {
    means(
        "(define-fluents on) (define-ini-p-expr (if on 3 1))",
        "",
        "on",
        0.75,
    );
    let colours = "(define-type colour red green blue) (define-fluents c) (define-ini-p-expr (if (= c red) 2 1))";
    means(colours, "", "(= c blue)", 0.25);
}

#[test]
fn an_unobserved_argument_may_be_shifted_scaled_or_wrapped() {
    let theory = |density: &str| {
        format!(
            "(define-fluent x 0) (define-ss-exprs x (go u) u) (define-l-exprs (go u) {density})"
        )
    };
    means(&theory("(NORMAL (- 1 u) 3 1)"), "(go _)", "x", -2.0);
    means(&theory("(UNIFORM (* 2 u) 0 1)"), "(go _)", "x", 0.25);
    means(&theory("(NORMAL 5 u 1)"), "(go _)", "x", 5.0);
    means(
        &theory("(NORMAL (wrap (- u 3)) 0 .2)"),
        "(go _)",
        "(cos (- x 3))",
        (-0.02f64).exp(),
    );
}

#[test]
fn a_history_is_conditioned_on_its_preconditions() {
    let theory = "(define-fluent x (draw UNIFORM -1 1))
        (define-poss-exprs (root) (> x 0)) (define-ss-exprs x (root) (sqrt x))";
    means(theory, "(root)", "x", 2.0 / 3.0);
}

#[test]
fn what_is_skipped_cannot_fail() {
    let theory = "(define-fluent x (draw UNIFORM -1 1))";
    means(theory, "", "(if (> x 0) (sqrt x) 0)", 1.0 / 3.0);
    means(theory, "", "(and (> x 0) (> (sqrt x) .5))", 0.375);
}

#[test]
fn a_reading_gives_a_flat_fluent_its_density() {
    let theory = "(define-fluents x) (define-ss-exprs x (go) (draw NORMAL (+ x 1) 1))
        (define-l-exprs (see z) (LAPLACE z x 1))";
    means(theory, "(go) (see 4) (go)", "x", 5.0);
}

#[test]
fn a_plan_takes_expressions_and_bare_symbols() {
    let theory = "(define-fluent x 3) (define-fluent mode 'slow)
        (define-ss-exprs mode (shift to) to)
        (define-ss-exprs x (add d) (+ x (if (= mode 'fast) (* 2 d) d)))";
    means(theory, "(add (* x 2)) (SHIFT fast) (add 1/2)", "x", 10.0);
}

#[test]
fn a_pattern_with_a_constant_comes_before_the_general_one() {
    let theory = "(define-fluent x 0) (define-ss-exprs x (go 0) 100 (go d) (+ x d))";
    means(theory, "(go 5) (go 0) (go 2)", "x", 102.0);
}

#[test]
fn an_outcome_is_evidence_only_when_it_is_named() {
    let theory = "(define-fluent bias (draw DISCRETE .5 1 1 1)) (define-fluents up)
        (define-choice (flip) (heads) bias (tails) (- 1 bias)) (define-ss-exprs up (heads) #t (tails) #f)";
    means(theory, "(flip)", "bias", 0.75);
    means(theory, "(heads)", "bias", 5.0 / 6.0);
}

#[test]
fn deep_nesting_and_long_chains_fit_a_small_stack() {
    let nested = format!("(define deep {}1{})", "(+ 1 ".repeat(990), ")".repeat(990));
    let chain: String = (0..3000)
        .map(|it| format!("(define d{it} (max d{} x))", it + 1))
        .collect();
    let work = move || {
        means(&nested, "", "deep", 991.0);
        means(
            &format!("(define-fluent x (draw UNIFORM 0 1)) (define d3000 .5) {chain}"),
            "",
            "d0",
            0.625,
        );
    };
    std::thread::Builder::new()
        .stack_size(512 * 1024)
        .spawn(work)
        .unwrap()
        .join()
        .unwrap();
}
