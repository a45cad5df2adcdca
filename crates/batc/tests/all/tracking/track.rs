use batc::{History, Input, Method, Query, Tracking};

use super::*;

#[test]
fn each_line_is_answered_as_a_kalman_filter_would() {
    let readings = readings(600);
    let query = Query::new().after(walk_plan(&readings)).expect("x");
    let track = theory(WALK).track(&query.into()).unwrap();
    assert_eq!(numbers(&track, "x").len(), 600);
    for (&found, expected) in numbers(&track, "x").iter().zip(filtered(&readings)) {
        assert_near(found, expected.mean, 1e-9);
    }
}

#[test]
fn neither_threads_nor_thinning_change_an_answer() {
    let query = Query::new()
        .after(walk_plan(&readings(300)))
        .expect("x")
        .method(Method::Sample)
        .samples(2048);
    let all = theory(WALK)
        .track(&query.clone().threads(1).into())
        .unwrap();
    let thinned = Tracking {
        every: 100,
        ..query.threads(3).into()
    };
    let thinned = theory(WALK).track(&thinned).unwrap();
    assert_eq!(numbers(&thinned, "step"), [100.0, 200.0, 300.0]);
    assert_eq!(numbers(&thinned, "x")[2], numbers(&all, "x")[299]);
}

#[test]
fn series_are_apart_and_keep_the_order_of_the_table() {
    let (name, text) = ("table".to_owned(), "site,k\na,1\nb,10\na,2\n".to_owned());
    let history = History::from(Input::Text { name, text })
        .with_row("(add k)")
        .split_by("site");
    let counter = theory("(define-fluent n 0) (define-ss-exprs n (add k) (+ n k))");
    let track = counter
        .track(&Query::new().history(history).expect("n").into())
        .unwrap();
    assert_eq!(numbers(&track, "n"), [1.0, 10.0, 3.0]);
    assert_eq!(numbers(&track, "step"), [1.0, 1.0, 2.0]);
}

#[test]
fn one_of_gives_ranges_until_a_prior_is_ruled_out() {
    let either = theory(
        "(define-fluents x)
         (define-ini-p-expr (one-of (DISCRETE x 1 1) (DISCRETE x 5 1)))
         (define-poss-exprs (pass) (> x 2))",
    );
    let track = either
        .track(&Query::new().after("(null)\n(pass)").expect("x").into())
        .unwrap();
    assert_eq!(numbers(&track, "x low"), [1.0, 5.0]);
    assert_eq!(numbers(&track, "x high"), [5.0, 5.0]);
}

#[test]
fn the_mean_of_an_angle_across_the_cut_is_warned_of() {
    let compass = theory(
        "(define-fluent th (draw NORMAL 0 0.1)) (define-ss-exprs th (turn a) (wrap (+ th a)))",
    );
    let warnings = |plan: &str| {
        compass
            .query(&Query::new().after(plan).expect("th"))
            .unwrap()
            .warnings
    };
    assert_eq!(warnings("(turn 2.5)"), Vec::<String>::new());
    assert!(warnings("(turn 3.1)")[0].contains("both sides of the cut"));
    let track = compass.track(
        &Query::new()
            .after("(turn 1)\n(turn 2.1)\n(turn 0)")
            .expect("th")
            .into(),
    );
    assert!(matches!(&track.unwrap().warnings[..], [only] if only.contains("step 2")));
}
