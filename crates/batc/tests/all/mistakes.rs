//! Each mistake is reported with its place and its cause.

use batc::{Error, Query, Theory};

const BASE: &str = "(define-fluent h (draw UNIFORM -1 3)) (define-ss-exprs h (fwd z) (- h z))\n";

fn error_of(second_line: &str, plan: &str) -> Error {
    let theory = Theory::parse(&format!("{BASE}{second_line}"));
    let answer =
        theory.and_then(|it| it.query(&Query::new().after(plan).expect("h").samples(2048)));
    answer.expect_err(second_line)
}

#[track_caller]
fn is_bad_input(second_line: &str, plan: &str, words: &[&str]) {
    let error = error_of(second_line, plan);
    assert!(matches!(error, Error::Input(_)), "{error}");
    assert!(
        words.iter().all(|word| error.to_string().contains(word)),
        "{error}"
    );
}

#[test]
fn mistakes_in_a_theory() {
    for (line, words) in [
        ("(define-fluent g (+ hh 1))", [":2:21", "did you mean `h`"]),
        ("(define-fluent g (sqrrt h))", [":2:19", "`sqrt`"]),
        ("(define-l-expr (see z) 1)", [":2:1", "`define-l-exprs`"]),
        (
            "(define-l-exprs (see z) (GAUSSIAN z h))",
            [":2:25", "mean variance"],
        ),
        (
            "(define-l-exprs (see h) (GAUSSIAN h 0 1))",
            [":2:35", "both a parameter and a fluent"],
        ),
        (
            "(define-l-exprs (fwd a b) 1)",
            [":2:17", "takes 1 argument"],
        ),
        ("(define-ss-exprs h (fwd z) 0)", [":2:20", "overlaps"]),
        (
            "(define-ss-exprs h (go) 'far)",
            [":2:25", "expected a number"],
        ),
        (
            "(define-poss-exprs (go) h)",
            [":2:25", "expected a truth value"],
        ),
        (
            "(define a b) (define b (+ a 1))",
            [":2:27", "a uses b uses a"],
        ),
        ("(define h 1)", [":2:9", "defined twice"]),
        (
            "(define-fluent a b) (define-fluent b a)",
            [":2:", "depends on itself"],
        ),
        (
            "(define-fluents k) (define-ini-p-expr (* (POISSON k 1) (NORMAL k 0 1)))",
            [":2:56", "both a discrete"],
        ),
    ] {
        is_bad_input(line, "", &words);
    }
}

#[test]
fn mistakes_in_a_plan() {
    is_bad_input("", "(fwd 1) (fdw 1)", &[":1:10", "`fwd`"]);
    is_bad_input("", "(fwd 1 2)", &[":1:1", "(fwd z)"]);
    is_bad_input("", "(fwd _)", &["`z`", "no density"]);
    is_bad_input(
        "(define-fluents g)",
        "(fwd g)",
        &["`g`", "no initial value"],
    );
    is_bad_input(
        "(define-l-exprs (see s) (DISCRETE s 'on 1))",
        "(see of)",
        &[":1:6", "never mentions"],
    );
}

#[test]
fn faults_at_run_time_name_the_expression_and_the_action() {
    for (line, words) in [
        (
            "(define-ss-exprs h (go) (max 0 (sqrt h)))",
            [":2:32", "`sqrt`"],
        ),
        (
            "(define-ss-exprs h (go) (draw GAUSSIAN 0 h))",
            [":2:25", "variance"],
        ),
        (
            "(define-ss-exprs h (go) (case (floor h) ((0 1 2) 0)))",
            [":2:25", "`case`"],
        ),
        ("(define-l-exprs (go) h)", [":2:22", "negative"]),
    ] {
        is_bad_input(
            line,
            "(fwd 0) (go)",
            &[words[0], words[1], "action 2, (go)"],
        );
    }
}

#[test]
fn impossible_evidence_is_no_answer() {
    let error = error_of(
        "(define-l-exprs (tape z) (UNIFORM z (- h 1) (+ h 1)))",
        "(fwd 1) (tape 40)",
    );
    assert!(
        matches!(error, Error::NoAnswer(_)) && error.to_string().contains("(tape 40)"),
        "{error}"
    );
}

#[test]
fn a_definition_that_expands_too_far_is_refused() {
    let doubling: String = (0..40)
        .map(|it| format!("(define (n{}) (+ (n{it}) (n{it})))", it + 1))
        .collect();
    is_bad_input(
        &format!("(define (n0) (draw NORMAL 0 1)) {doubling}"),
        "",
        &["a million"],
    );
}

#[test]
fn definitions_that_expand_too_far_together_are_refused() {
    let doubling = |it: usize| format!("(define (f{} a) (f{it} (f{it} a)))", it + 1);
    let doubling: String = (0..17).map(doubling).collect();
    let uses = format!("{}x{}", "(f17 ".repeat(500), ")".repeat(500));
    let first = "(define-fluent x 0) (define (f0 a) (if (> a 1) a (+ a 1)))";
    is_bad_input(
        &format!("{first} {doubling} (define-reward {uses})"),
        "",
        &["four million"],
    );
}

#[test]
fn likely_slips_are_warned_about() {
    let text = "(define spare 1) (define-ss-exprs h (go x y) (- h y)) (define-l-exprs (go x y) (NORMAL y x 1))";
    let warnings = Theory::parse(&format!("{BASE}{text}")).unwrap().warnings();
    let messages: Vec<&str> = warnings.iter().map(|it| it.message()).collect();
    assert_eq!(
        messages,
        [
            "nothing uses `spare`",
            "`y` looks like noise, but `go` takes it as observed"
        ]
    );
}

#[test]
fn a_missing_cell_with_no_density_is_blamed_on_its_row() {
    let history = batc::History::text("t,step\n1,2\n2,\n").with_row("(fwd step)");
    let query = Query {
        history,
        ..Query::new().expect("h")
    };
    let error = Theory::parse(BASE).unwrap().query(&query).unwrap_err();
    for word in [":3:", "`step` is missing", "(given step)"] {
        assert!(error.to_string().contains(word), "{error}");
    }
}

#[test]
fn too_much_grounding_is_refused_before_it_is_done() {
    let objects: Vec<String> = (0..3000).map(|it| format!("o{it}")).collect();
    let pairs = format!(
        "(define-type t {}) (define-fluents (r t t) (p t))",
        objects.join(" ")
    );
    let drawn = format!("{pairs} (define-init (r a b) (draw BINARY .5))");
    is_bad_input(&drawn, "", &["`r`", "the limit is 2 million"]);
    let counting = format!(
        "{pairs} (define-init (p a) (draw BINARY .5))
         (define-poss-exprs (look) (exists ((a t) (b t)) (and (p a) (not (p b)))))"
    );
    is_bad_input(&counting, "(look)", &["more than 3 million"]);
}
