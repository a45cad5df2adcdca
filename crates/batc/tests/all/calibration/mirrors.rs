//! A belief with two modes that no reading tells apart, of which a guide would keep only one.

use batc::{Error, Method, Query, Theory, Tracking};

use super::cases::jitter;
use super::{SAMPLES, last_number};

/// The level is symmetric about 0, so the readings say nothing of `flipped`.
const MIRRORED: &str = "(define-fluents x flipped)
    (define-init x (draw NORMAL 0 1) flipped (draw BINARY .2))
    (define-ss-exprs x (tick) (+ x (draw NORMAL 0 .1)))
    (define-l-exprs (see z) (NORMAL z (if flipped (- x) x) .3))";

/// The readings rise by `jump` half way.
fn query(jump: f64, seed: u64) -> Query {
    let reading = |step: usize| 1.8 + 0.3 * jitter(step) + if step > 40 { jump } else { 0.0 };
    let plan: String = (1..=80)
        .map(|it| format!("(tick) (see {})\n", reading(it)))
        .collect();
    let query = Query::new()
        .after(plan)
        .bel("flipped")
        .method(Method::Sample);
    query.samples(SAMPLES).seed(seed)
}

#[track_caller]
fn assert_covered(value: f64, error: f64) {
    assert!((value - 0.2).abs() < 4.0 * error, "{value} ± {error}");
}

#[test]
fn a_query_keeps_both_modes_or_refuses() {
    let theory = Theory::parse(MIRRORED).unwrap();
    for (jump, seed) in [(0.0, 1), (0.0, 2), (2.5, 1), (2.5, 2)] {
        match theory.query(&query(jump, seed)) {
            Ok(answer) => assert_covered(answer.results[0].value, answer.results[0].std_error),
            Err(error) => assert!(jump > 0.0 && matches!(error, Error::NoAnswer(_)), "{error}"),
        }
    }
}

#[test]
fn a_track_keeps_both_modes_or_widens_its_error() {
    let theory = Theory::parse(MIRRORED).unwrap();
    for (jump, smooth) in [(0.0, true), (2.5, true), (2.5, false)] {
        let tracking = Tracking {
            smooth,
            ..query(jump, 1).into()
        };
        let track = theory.track(&tracking).unwrap();
        assert_covered(
            last_number(&track, "flipped"),
            last_number(&track, "flipped std_error"),
        );
    }
}
