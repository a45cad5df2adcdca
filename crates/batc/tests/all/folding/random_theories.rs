//! Theories that mix every kind of fluent, some of which fold: folding must agree with sampling.

use batc::{Method, Query, Theory};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

/// Each fluent, then its possible starts, then its possible effects over an argument `u`.
const FLUENTS: &[(&str, &[&str], &[&str])] = &[
    (
        "x",
        &[
            "(draw NORMAL 0 1)",
            "(draw UNIFORM -1 2)",
            "1/2",
            "(draw GAUSSIAN (if on 1 0) 1)",
        ],
        &[
            "(+ x (* u y))",
            "(draw NORMAL (* .8 x) (if on .5 1))",
            "(+ x (draw LAPLACE u .5))",
            "(max -1 (- x u))",
            "(if (draw BINARY .3) y (+ x n))",
            "(- y (* p x))",
        ],
    ),
    (
        "y",
        &[
            "(draw GAUSSIAN x 2)",
            "(draw LAPLACE 0 1)",
            "(* 2 x)",
            "(draw NORMAL 1 1)",
        ],
        &[
            "x",
            "(/ (+ y (draw NORMAL 0 1)) (+ 1 u))",
            "(+ y (sin x))",
            "(if on (- y) (+ y r))",
            "(draw UNIFORM 0 2)",
        ],
    ),
    (
        "on",
        &["(draw BINARY .4)", "#t", "(draw BINARY p)"],
        &[
            "(draw BINARY (if on .8 u))",
            "(or (= n 1) (draw BINARY p))",
            "(not on)",
            "(> x u)",
            "(if (> u .5) on (draw BINARY .5))",
        ],
    ),
    (
        "n",
        &["0", "(draw DISCRETE 0 .5 1 .3 2 .2)", "(draw BINOMIAL 2 p)"],
        &[
            "(modulo (+ n (draw DISCRETE 0 u 1 .5)) 3)",
            "(if on 2 n)",
            "(min 2 (draw POISSON r))",
            "(- 2 n)",
        ],
    ),
    (
        "p",
        &["(draw BETA 2 3)", "(draw UNIFORM 0 1)", ".3"],
        &["p", "(- 1 p)"],
    ),
    (
        "r",
        &["(draw GAMMA 3 2)", "(draw EXPONENTIAL 1)"],
        &["r", "(* r (+ u .5))"],
    ),
];

const LIKELIHOODS: &[&str] = &[
    "(GAUSSIAN u x 2)",
    "(NORMAL u (- x y) (if on 2 3))",
    "(GAUSSIAN y (+ n u) 4)",
    "(STUDENT-T u 4 x 2)",
    "(BINARY (> u .5) p)",
    "(POISSON 1 (* u r))",
    "(if on .9 u)",
    "(if (> u .5) (GAUSSIAN u (+ y r) 3) (+ n 1))",
];

const NUMBERS: [&str; 8] = [
    "x",
    "(+ y n)",
    "(< x y)",
    "on",
    "(and on (> x 0))",
    "(* p r)",
    "(> p .4)",
    "(cos (+ x y))",
];

fn theory(random: &mut StdRng) -> String {
    let mut text = "(define-actions (a0 real) (a1 real) (a2 real))\n".to_owned();
    for (fluent, starts, effects) in FLUENTS {
        text += &format!(
            "(define-fluent {fluent} {})\n",
            starts.choose(random).unwrap()
        );
        for action in 0..3 {
            if random.random_bool(0.3) {
                text += &format!(
                    "(define-ss-exprs {fluent} (a{action} u) {})\n",
                    effects.choose(random).unwrap()
                );
            }
        }
    }
    for action in 0..3 {
        text += &format!(
            "(define-l-exprs (a{action} u) {})\n",
            LIKELIHOODS.choose(random).unwrap()
        );
    }
    text
}

#[test]
fn folding_agrees_with_sampling() {
    let count = std::env::var("BATC_RANDOM_THEORIES").map_or(40, |it| it.parse().unwrap());
    for seed in 0..count {
        let random = &mut StdRng::seed_from_u64(seed);
        let text = theory(random);
        let length = random.random_range(0..7);
        let action = |_| {
            format!(
                "(a{} {:.2})",
                random.random_range(0..3),
                random.random_range(0.1..0.9)
            )
        };
        let plan: String = (0..length).map(action).collect();
        let query = Query::new().after(&plan).samples(20_000).threads(1);
        let query = NUMBERS.iter().fold(query, |query, &it| query.expect(it));
        let theory = Theory::parse(&text).unwrap();
        let answer = |method| {
            theory
                .query(&query.clone().method(method))
                .unwrap_or_else(|error| panic!("{error}\n{text}{plan}"))
        };
        let (folded, sampled) = (answer(Method::Auto), answer(Method::Sample));
        let context = format!("seed {seed}\n{text}{plan}\n{}", folded.method);
        assert!(
            (folded.log_evidence - sampled.log_evidence).abs() < 0.1,
            "{folded:?} {sampled:?} {context}"
        );
        for (a, b) in folded.results.iter().zip(&sampled.results) {
            let error = a.std_error.hypot(b.std_error);
            assert!(
                (a.value - b.value).abs() <= 6.0 * error + 1e-3,
                "{a:?} {b:?} {context}"
            );
            let (a_sd, b_sd) = (a.sd.unwrap(), b.sd.unwrap());
            assert!(
                (a_sd - b_sd).abs() <= 0.1 * b_sd + 0.02,
                "{a:?} {b:?} {context}"
            );
        }
    }
}
