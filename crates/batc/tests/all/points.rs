//! Answers from Sobol points, whose islands take over each other's memory.

use batc::{Answer, Method, Query, Theory};

const WEIGHED: &str = "(define-fluent x (draw NORMAL 0 1)) (define-fluent y (draw UNIFORM 0 1))
    (define-l-exprs (see z) (GAUSSIAN z x 1))";
const PLAIN: &str = "(define-fluent x (draw NORMAL 0 1)) (define-fluent y (draw NORMAL 0 1))";

fn ask(theory: &str, query: Query) -> Answer {
    let theory = Theory::parse(theory).unwrap();
    let answer = theory.query(&query.method(Method::Sample)).unwrap();
    assert!(answer.method.contains("Sobol"), "{}", answer.method);
    answer
}

#[test]
fn an_answer_owes_nothing_to_earlier_queries_or_to_threads() {
    // After the reading, x is normal about 1/2, and so is x + y about 1.
    let weighed = || Query::new().after("(see 1)").bel("(< (+ x y) 1)");
    let first = ask(WEIGHED, weighed().tolerance(1e-4).threads(1));
    let result = &first.results[0];
    assert!(result.std_error <= 1e-4);
    assert!((result.value - 0.5).abs() < 4.0 * result.std_error);
    // Independent samples would number 25 million.
    assert!(first.samples < 2_000_000);
    for threads in [1, 3] {
        let other = Query::new().expect("(exp x)").expect("(* x y)");
        ask(PLAIN, other.samples(1 << 17).threads(threads));
        let again = ask(WEIGHED, weighed().tolerance(1e-4).threads(threads));
        assert_eq!(again.results, first.results);
        assert_eq!(again.log_evidence, first.log_evidence);
    }
}

#[test]
fn a_smooth_mean_is_within_its_tiny_error_in_either_precision() {
    for samples in [1 << 21, 1 << 23] {
        let answer = ask(PLAIN, Query::new().expect("(cos x)").samples(samples));
        let result = &answer.results[0];
        assert!(result.std_error < 1e-5);
        assert!((result.value - (-0.5_f64).exp()).abs() < 4.0 * result.std_error);
    }
}
