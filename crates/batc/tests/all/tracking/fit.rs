use batc::{Error, Fit, Fitting, History, Method, Varied};

use super::*;

const SAMPLE: &str = "(define m 1e4) (define v 1e-3) (define unused 1) (define offset 0)
    (define-l-exprs (see z) (GAUSSIAN z (+ m offset) v))";
const FOUR: &str = "(see 1) (see 2) (see 4) (see 9)";

fn fit(text: &str, plan: &str, names: &[&str]) -> Result<Fit, Error> {
    let start = Fitting::new(History::text(plan));
    theory(text).fit(&names.iter().copied().fold(start, Fitting::vary))
}

#[test]
fn a_gaussian_sample_has_its_closed_form_from_a_poor_start() {
    let fit = fit(SAMPLE, FOUR, &["m", "v"]).unwrap();
    assert_near(fit.parameters["m"], 4.0, 1e-4);
    assert_near(fit.parameters["v"], 9.5, 1e-3);
    assert_near(fit.std_errors["m"].unwrap(), (9.5_f64 / 4.0).sqrt(), 1e-2);
    assert_near(fit.std_errors["v"].unwrap(), 9.5 * 0.5_f64.sqrt(), 1e-2);
}

#[test]
fn a_best_value_at_a_bound_is_that_bound() {
    let coin = "(define p 0.5) (define-l-exprs (toss heads) (BINARY heads p))";
    let all_heads = fit(coin, "(toss #t) (toss #t)", &["p"]).unwrap();
    assert_eq!(
        (all_heads.parameters["p"], all_heads.std_errors["p"]),
        (1.0, None)
    );
    let bounded = Varied {
        low: 6.0,
        ..Varied::from("m")
    };
    let fit = theory(SAMPLE)
        .fit(&Fitting::new(History::text(FOUR)).vary(bounded).vary("v"))
        .unwrap();
    assert_eq!(fit.parameters["m"], 6.0);
    assert_near(fit.parameters["v"], 13.5, 1e-3);
}

#[test]
fn a_uniform_density_shrinks_to_its_readings() {
    let uniform = "(define low -5) (define high 20) (define-l-exprs (see z) (UNIFORM z low high))";
    let fit = fit(uniform, FOUR, &["low", "high"]).unwrap();
    assert_near(fit.parameters["low"], 1.0, 1e-4);
    assert_near(fit.parameters["high"], 9.0, 1e-4);
}

#[test]
fn without_one_maximum_there_is_no_answer() {
    for (plan, names, cause) in [
        ("(see 1) (see 1)", ["m", "v"], "as `v` falls"),
        (FOUR, ["m", "unused"], "does not depend on `unused`"),
        (FOUR, ["m", "offset"], "`offset` can be made up for"),
    ] {
        let error = fit(SAMPLE, plan, &names).unwrap_err();
        assert!(
            matches!(error, Error::NoAnswer(_)) && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn sampled_evidence_has_nearly_the_same_maximum_as_exact() {
    let mut fitting = Fitting::new(History::text(walk_plan(&readings(60))))
        .vary("q")
        .vary("r");
    let exact = theory(WALK).fit(&fitting).unwrap();
    fitting.sampling.method = Method::Sample;
    fitting.sampling.effort = batc::Effort::Samples(4096);
    let sampled = theory(WALK).fit(&fitting).unwrap();
    assert!(exact.exact && !sampled.exact);
    for name in ["q", "r"] {
        let error = exact.std_errors[name].unwrap();
        assert_near(
            sampled.parameters[name],
            exact.parameters[name],
            0.3 * error,
        );
        assert_near(sampled.std_errors[name].unwrap(), error, 0.3 * error);
    }
}

fn sightings(values: impl IntoIterator<Item = f64>) -> String {
    values.into_iter().map(|it| format!("(see {it})")).collect()
}

#[test]
fn a_line_against_years_or_timestamps_is_that_of_least_squares() {
    let line = "(define a 0) (define b 0) (define sd 1)
        (define-l-exprs (see t z) (NORMAL z (+ a (* b t)) sd))";
    for (origin, gap) in [(2000.0, 1.0), (1.7e9, 60.0)] {
        // The misses are uncorrelated with the time, so the line is the one that they lie about.
        let misses = [0.1, -0.1, -0.1, 0.1].repeat(8);
        let point = |(index, miss): (i32, f64)| {
            let since = gap * (f64::from(index) - 15.5);
            format!("(see {} {})", origin + since, 3.0 + 0.02 * since + miss)
        };
        let plan: String = (0..).zip(misses).map(point).collect();
        let fit = fit(line, &plan, &["a", "b", "sd"]).unwrap();
        let error = 0.1 / (gap * (32.0 * 1023.0 / 12.0_f64).sqrt());
        assert_near(fit.parameters["b"], 0.02, 0.01 * error);
        assert_near(fit.parameters["sd"], 0.1, 1e-4);
        assert_near(fit.std_errors["b"].unwrap() / error, 1.0, 0.02);
        assert_near(fit.std_errors["a"].unwrap() / (origin * error), 1.0, 0.02);
    }
}

#[test]
fn a_curved_ridge_is_no_maximum() {
    for mean in ["(* a b)", "(/ a b)", "(+ (* 3 a) b)", "(+ a (exp b))"] {
        let text =
            format!("(define a 1) (define b 2) (define-l-exprs (see z) (NORMAL z {mean} 1))");
        let error = fit(&text, FOUR, &["a", "b"]).unwrap_err();
        assert!(matches!(error, Error::NoAnswer(_)), "{error}");
    }
}

#[test]
fn a_limit_that_two_numbers_share_is_followed() {
    let die = "(define a .3) (define b .3)
        (define-l-exprs (see z) (DISCRETE z 1 a 2 b 3 (- 1 a b)))";
    let odds = fit(die, &sightings([1.0, 2.0, 2.0, 2.0]), &["a", "b"]).unwrap();
    assert_near(odds.parameters["a"], 0.25, 1e-4);
    assert_near(odds.parameters["b"], 0.75, 1e-4);
    let dice = "(define a .3) (define b .3) (define c .1) (define d .6)
        (define-l-exprs (see z) (DISCRETE z 1 a 2 b 3 (- 1 a b))
                        (hear z) (DISCRETE z 1 c 2 d 3 (- 1 c d)))";
    let plan = "(see 1) (see 2) (see 2) (see 2) (hear 1) (hear 1) (hear 2)".repeat(5);
    let odds = fit(dice, &plan, &["a", "b", "c", "d"]).unwrap();
    assert_near(odds.parameters["a"], 0.25, 1e-4);
    assert_near(odds.parameters["c"], 2.0 / 3.0, 1e-4);
    let band = "(define a 3) (define b 10) (define-l-exprs (see z) (UNIFORM z (- a b) (+ a b)))";
    let band = fit(band, FOUR, &["a", "b"]).unwrap();
    assert_near(band.parameters["a"], 5.0, 1e-4);
    assert_near(band.parameters["b"], 4.0, 1e-4);
}

#[test]
fn a_laplace_density_centres_on_the_median() {
    let text = "(define m 0) (define s 1) (define-l-exprs (see z) (LAPLACE z m s))";
    let mut values = readings(101);
    let fit = fit(text, &sightings(values.clone()), &["m", "s"]).unwrap();
    values.sort_by(f64::total_cmp);
    let scale = values.iter().map(|it| (it - values[50]).abs()).sum::<f64>() / 101.0;
    assert_near(fit.parameters["m"], values[50], 1e-5);
    assert_near(fit.parameters["s"], scale, 1e-4);
    assert!(fit.std_errors["m"].is_some());
}

const MIXTURE: &str = "(define a 0) (define b 0) (define p .5)
    (define-l-exprs (see z) (+ (* p (NORMAL z a 1)) (* (- 1 p) (NORMAL z b 1))))";

#[test]
fn a_mixture_leaves_a_symmetric_start() {
    let plan = sightings([-11.0, -9.0, 9.0, 11.0, 9.5, 10.5]);
    let fit = fit(MIXTURE, &plan, &["a", "b", "p"]).unwrap();
    let side = fit.parameters["a"].signum();
    assert_near(fit.parameters["a"], 10.0 * side, 1e-3);
    assert_near(fit.parameters["b"], -10.0 * side, 1e-3);
    assert_near(fit.parameters["p"], 0.5 + side / 6.0, 1e-3);
}

#[test]
fn a_mixtures_share_stays_a_probability() {
    let text = MIXTURE.replace("(define b 0)", "(define b 1)");
    let fit = fit(&text, &sightings([-1.0, 0.0, 0.2, 0.8]), &["p"]).unwrap();
    assert_eq!(fit.parameters["p"], 1.0);
}

#[test]
fn a_whole_number_is_refused() {
    let text = "(define n 20) (define-l-exprs (see k) (BINOMIAL k n .5))";
    let error = fit(text, FOUR, &["n"]).unwrap_err();
    assert!(error.to_string().contains("`n` cannot be tuned"), "{error}");
}

#[test]
fn a_threshold_is_found_between_its_readings() {
    let text = "(define edge 0) (define-l-exprs (see t z) (BINARY z (if (> t edge) .9 .1)))";
    let plan: String = (0..30)
        .map(|it| format!("(see {it} {})", it > 12))
        .collect();
    let fit = fit(text, &plan, &["edge"]).unwrap();
    assert_near(fit.parameters["edge"], 12.5, 0.5);
    assert_eq!(fit.std_errors["edge"], None);
}

#[test]
fn very_noisy_evidence_gives_wide_errors_that_cover_the_exact_maximum() {
    let mut fitting = Fitting::new(History::text(walk_plan(&readings(300)))).vary("r");
    let exact = theory(WALK).fit(&fitting).unwrap();
    fitting.sampling.method = Method::Sample;
    fitting.sampling.effort = batc::Effort::Samples(32);
    let sampled = theory(WALK).fit(&fitting).unwrap();
    let error = sampled.std_errors["r"].unwrap();
    assert_near(sampled.parameters["r"], exact.parameters["r"], 2.0 * error);
    assert!(error < 5.0 * exact.std_errors["r"].unwrap(), "{sampled:?}");
}

#[test]
fn evidence_that_levels_off_far_away_has_no_maximum() {
    let logistic = "(define a 0) (define b 0)
        (define-l-exprs (see x z) (BINARY z (/ 1 (+ 1 (exp (- (+ a (* b x))))))))";
    let separated = "(see -2 #f) (see -1 #f) (see 0.1 #f) (see 0.3 #t) (see 1 #t) (see 2 #t)";
    let half_separated = "(see 0 #f) (see 0 #f) (see 0 #f) (see 1 #t) (see 1 #f) (see 1 #t)";
    let student = "(define a 5) (define b 1) (define-l-exprs (see z) (STUDENT-T z a 0 b))";
    let saturating = "(define a 10) (define b .1)
        (define-l-exprs (see t z) (NORMAL z (* a (- 1 (exp (* -1 (sqr b) t)))) 1))";
    let convex: String = (0..30)
        .map(|t| format!("(see {t} {})", 2.0 * f64::from(t) + 0.01 * f64::from(t * t)))
        .collect();
    let counts = |prior: &str, reading: &str| {
        format!(
            "(define a 1) (define b 1) (define-fluent p 0) (define-ss-exprs p (next) (draw {prior}))
             (define-l-exprs (see k) ({reading}))"
        )
    };
    let steady = "(next) (see 5) (next) (see 6) (next) (see 7)".repeat(20);
    for (text, plan) in [
        (logistic, separated),
        (logistic, half_separated),
        (
            student,
            &sightings((-50..=50).map(|it| f64::from(it) / 50.0)),
        ),
        (saturating, &convex),
        (&counts("BETA a b", "BINOMIAL k 20 p"), &steady),
        (&counts("GAMMA a (/ a b)", "POISSON k p"), &steady),
    ] {
        let result = fit(text, plan, &["a", "b"]);
        assert!(
            matches!(result, Err(Error::NoAnswer(_))),
            "{text}: {result:?}"
        );
    }
}

fn by_sampling(text: &str, plan: &str, names: &[&str], seed: u64) -> Result<Fit, Error> {
    let mut fitting = names
        .iter()
        .copied()
        .fold(Fitting::new(History::text(plan)), Fitting::vary);
    fitting.sampling.method = Method::Sample;
    fitting.sampling.effort = batc::Effort::Samples(2048);
    fitting.sampling.seed = seed;
    theory(text).fit(&fitting)
}

/// Noise that is drawn afresh for each reading makes it a line by least squares.
#[test]
fn sampled_evidence_is_followed_along_a_narrow_valley() {
    let line = "(define a 0) (define b 0) (define-fluent x 0)
        (define-ss-exprs x (next) (draw NORMAL 0 .6))
        (define-l-exprs (see t z) (NORMAL z (+ a (* b t) x) .8))";
    let point = |(index, miss): (i32, f64)| {
        format!(
            "(next) (see {} {})",
            2000 + index,
            0.2 * f64::from(index) + miss
        )
    };
    let plan: String = (0..)
        .zip([1.0, -1.0, -1.0, 1.0].repeat(8))
        .map(point)
        .collect();
    let error = 1.0 / (32.0 * 1023.0 / 12.0_f64).sqrt();
    for seed in 0..4 {
        let fit = by_sampling(line, &plan, &["a", "b"], seed).unwrap();
        assert_near(fit.parameters["b"], 0.2, 0.5 * error);
        assert_near(fit.std_errors["b"].unwrap(), error, 0.3 * error);
        assert!(fit.sampling_errors["b"].unwrap() < 0.5 * error);
    }
}

#[test]
fn a_ridge_in_sampled_evidence_gives_no_confident_value() {
    let text = WALK
        .replace("GAUSSIAN z x r", "GAUSSIAN z (* c x) r")
        .replace("(draw GAUSSIAN 0 4)", "0");
    let (text, plan) = (text + "(define c 1)", walk_plan(&readings(80)));
    for seed in 0..4 {
        match by_sampling(&text, &plan, &["c", "q", "r"], seed) {
            Ok(fit) => assert!(
                fit.std_errors["q"].unwrap() > fit.parameters["q"],
                "{fit:?}"
            ),
            Err(error) => assert!(matches!(error, Error::NoAnswer(_)), "{error}"),
        }
    }
}

#[test]
fn sampled_evidence_is_climbed_from_where_it_is_very_noisy() {
    let plan = walk_plan(&readings(100));
    let exact = fit(WALK, &plan, &["q", "r"]).unwrap();
    for start in [
        "(define q 1e-7) (define r 1e4)",
        "(define q 1e4) (define r 1e-5)",
    ] {
        let text = WALK.replace("(define q 0.5) (define r 2)", start);
        for seed in 0..3 {
            let sampled = by_sampling(&text, &plan, &["q", "r"], seed).unwrap();
            assert_near(
                sampled.parameters["q"],
                exact.parameters["q"],
                exact.std_errors["q"].unwrap(),
            );
        }
    }
}

#[test]
fn a_huge_shape_keeps_its_digits() {
    let text =
        "(define-fluent rate (draw GAMMA 1e14 2.5e13)) (define-l-exprs (see k) (POISSON k rate))";
    let answer = theory(text).query(&batc::Query::new().after("(see 3)").expect("rate"));
    assert_near(
        answer.unwrap().log_evidence,
        (64.0_f64 / 6.0).ln() - 4.0,
        1e-9,
    );
}

#[test]
fn a_number_that_is_only_squared_keeps_its_sign() {
    for start in [-30.0, -0.01, 0.01, 7.0, 30.0, 1e3] {
        let text = format!("(define s {start}) (define-l-exprs (see z) (GAUSSIAN z 4 (sqr s)))");
        let fit = fit(&text, FOUR, &["s"]).unwrap();
        assert_near(fit.parameters["s"], 9.5_f64.sqrt().copysign(start), 1e-3);
    }
}

/// Each reading is then normal noise plus uniform noise, and all are independent.
#[test]
fn a_reading_that_no_sample_survives_is_no_bound() {
    let text = "(define s 2) (define-fluent x 0) (define-ss-exprs x (next) (draw NORMAL 0 s))
        (define-l-exprs (see z) (UNIFORM z (- x .5) (+ x .5)))";
    let values = [[-1.0, 0.3, 1.0, -0.3].repeat(10), vec![3.5]].concat();
    let plan: String = values
        .iter()
        .map(|it| format!("(next) (see {it})"))
        .collect();
    let evidence = |s: f64| -> f64 {
        let tail = |x: f64| libm::erfc(x / s / std::f64::consts::SQRT_2);
        values
            .iter()
            .map(|it: &f64| (tail(it.abs() - 0.5) - tail(it.abs() + 0.5)).ln())
            .sum()
    };
    let grid = (50..200).map(|it| 0.01 * f64::from(it));
    let best = grid
        .max_by(|&a, &b| evidence(a).total_cmp(&evidence(b)))
        .unwrap();
    let mut fitting = Fitting::new(History::text(plan)).vary("s");
    fitting.sampling.method = Method::Sample;
    let answer = |seed| {
        fitting.sampling.seed = seed;
        theory(text).fit(&fitting).ok()
    };
    // So far out a reading leaves the evidence noisy enough for a refusal now and then.
    let fits: Vec<Fit> = (0..3).filter_map(answer).collect();
    assert!(fits.len() >= 2);
    for fit in fits {
        assert_near(fit.parameters["s"], best, fit.std_errors["s"].unwrap());
    }
}

#[test]
fn a_jump_that_no_sample_follows_does_not_bias_the_fit() {
    let mut readings = readings(40);
    readings[20..].iter_mut().for_each(|it| *it += 30.0);
    let (text, plan) = (
        WALK.replace("(define q 0.5)", "(define q 6)"),
        walk_plan(&readings),
    );
    let exact = fit(&text, &plan, &["r"]).unwrap();
    let sampled = by_sampling(&text, &plan, &["r"], 0).unwrap();
    assert_near(
        sampled.parameters["r"],
        exact.parameters["r"],
        exact.std_errors["r"].unwrap(),
    );
}
