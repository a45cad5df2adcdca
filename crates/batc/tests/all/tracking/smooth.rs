use batc::{Method, Query, Tracking};

use super::*;

fn smooth(text: &str, plan: String, question: &str) -> Track {
    let query = Query::new()
        .after(plan)
        .expect(question)
        .method(Method::Sample);
    theory(text)
        .track(&Tracking {
            smooth: true,
            ..query.into()
        })
        .unwrap()
}

/// The real errors of `x`, in standard errors.
fn scores(track: &Track, readings: &[f64]) -> Vec<f64> {
    let found = numbers(track, "x")
        .iter()
        .zip(numbers(track, "x std_error"));
    let score =
        |((value, error), truth): ((&f64, &f64), Normal)| ((value - truth.mean) / error).abs();
    found.zip(smoothed(readings)).map(score).collect()
}

#[test]
fn errors_stay_small_and_honest_on_a_long_log() {
    let readings = readings(1000);
    let track = smooth(WALK, walk_plan(&readings), "x");
    let scores = scores(&track, &readings);
    let covered = scores.iter().filter(|&&it| it < 2.0).count();
    assert!((910..1000).contains(&covered), "{covered}");
    assert!(numbers(&track, "x std_error").iter().all(|&it| it < 0.06));
    assert_near(
        numbers(&track, "x sd")[100],
        smoothed(&readings)[100].variance.sqrt(),
        0.05,
    );
}

#[test]
fn a_reading_out_of_reach_widens_the_errors_near_it() {
    let mut readings = readings(60);
    readings[30] += 25.0;
    let track = smooth(WALK, walk_plan(&readings), "x");
    assert!(scores(&track, &readings).iter().all(|&it| it < 4.5));
    assert!(!track.warnings.is_empty());
}

#[test]
fn a_past_that_is_never_forgotten_hears_of_the_last_reading() {
    let drifting = "(define-fluent x (draw NORMAL 0 1))
        (define-ss-exprs x (tick) (+ x 1)) (define-l-exprs (see z) (NORMAL z x 1))";
    let track = smooth(
        drifting,
        "(tick)\n".repeat(100) + "(see 102)",
        "(sqr (- x 1))",
    );
    // The start is then N(1, 1/2).
    assert_near(numbers(&track, "(sqr (- x 1))")[0], 1.5, 0.08);
}
