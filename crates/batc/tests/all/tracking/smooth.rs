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
fn a_reading_far_out_is_smoothed_as_sharply_as_any() {
    let mut readings = readings(60);
    readings[30] += 25.0;
    let track = smooth(WALK, walk_plan(&readings), "x");
    assert!(scores(&track, &readings).iter().all(|&it| it < 4.5));
    assert!(numbers(&track, "x std_error").iter().all(|&it| it < 0.06));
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

#[test]
fn one_walk_among_hundreds_is_smoothed_exactly() {
    let names: String = (0..300).map(|it| format!(" w{it}")).collect();
    let text = format!(
        "(define-type walk {names}) (define-fluents (x walk)) (define-actions (tick walk) (see walk real))
         (define-init (x w) (draw GAUSSIAN 0 4))
         (define-ss-exprs (x w) (tick w) (draw GAUSSIAN (x w) 0.5))
         (define-l-exprs (see w z) (GAUSSIAN z (x w) 2))"
    );
    let readings = readings(30);
    // Each round visits the walks in another order, and w0 first.
    let line = |round: usize, place: usize| {
        let walk = place * [7, 11, 13, 17, 19][round % 5] % 300;
        format!("(tick w{walk}) (see w{walk} {})\n", readings[round])
    };
    let plan: String = (0..9000).map(|it| line(it / 300, it % 300)).collect();
    let query = Query::new().after(plan).expect("(x w0)");
    let track = theory(&text)
        .track(&Tracking {
            smooth: true,
            ..query.into()
        })
        .unwrap();
    for (round, truth) in smoothed(&readings).into_iter().enumerate() {
        assert_near(numbers(&track, "(x w0)")[300 * round + 7], truth.mean, 1e-9);
    }
    // The first reading of each walk has the variance 6.5.
    let first = -0.5 * (readings[0].powi(2) / 6.5 + (std::f64::consts::TAU * 6.5).ln());
    assert_near(numbers(&track, "log_evidence")[299], 300.0 * first, 1e-7);
}

#[test]
fn later_readings_reach_back_past_actions_that_do_nothing() {
    let readings = readings(12);
    for idle in ["(null)", "(see _)", "(wave)"] {
        let text =
            format!("{WALK} (define-fluent hand 0) (define-ss-exprs hand (wave) (+ hand 1))");
        let query = Query::new().after(walk_plan(&readings).replace('\n', &format!("{idle}\n")));
        let tracking = Tracking {
            smooth: true,
            ..query.expect("x").into()
        };
        let track = theory(&text).track(&tracking).unwrap();
        for (&found, truth) in numbers(&track, "x").iter().zip(smoothed(&readings)) {
            assert_near(found, truth.mean, 1e-9);
        }
    }
}

/// Such noise is drawn from a Cauchy distribution, whose worthless draws are too large to square.
#[test]
fn noise_as_a_bare_formula_is_smoothed() {
    let text = "(define-fluent x (draw GAUSSIAN 0 4)) (define-alts (tick w) (lambda (u) (tick u)))
        (define-ss-exprs x (tick w) (+ x w))
        (define-l-exprs (tick w) (exp (- (sqr w))) (see z) (GAUSSIAN z x 2))";
    let readings = readings(60);
    let track = smooth(text, walk_plan(&readings), "x");
    let scores = scores(&track, &readings);
    assert_eq!(scores.len(), 60);
    assert!(scores.iter().all(|&it| it < 4.5), "{scores:?}");
}
