//! What a sampled answer promises, apart from its coverage.

use batc::{Error, History, Method, Query, Theory};

fn robot() -> Theory {
    Theory::parse(include_str!("../../../../fixtures/robot.bat")).unwrap()
}

fn sampled(plan: &str) -> Query {
    Query::new()
        .after(plan)
        .bel("(<= h 7)")
        .method(Method::Sample)
}

#[test]
fn the_seed_fixes_the_answer_and_the_threads_do_not() {
    let (robot, long) = (robot(), "(nfwd -.1) (sonar 7) ".repeat(50));
    for plan in [
        "(sonar 5) (nfwd -2)",
        &"(nfwd 0)".repeat(20),
        &long,
        &format!("{long} (sonar 40) (fwd 12)"),
    ] {
        let answer = |query: Query| robot.query(&query.samples(10_007)).unwrap();
        let alone = answer(sampled(plan).threads(1));
        assert_eq!(alone.samples, 10_007);
        assert_eq!(alone.results, answer(sampled(plan).threads(5)).results);
        assert_ne!(alone.results, answer(sampled(plan).seed(1)).results);
    }
}

#[test]
fn a_tolerance_is_reached_and_the_evidence_is_reported() {
    let answer = robot()
        .query(&sampled("(sonar 5) (nfwd -2)").tolerance(1e-4))
        .unwrap();
    let result = &answer.results[0];
    assert!(
        result.std_error <= 1e-4 && (result.value - 0.464_342_6).abs() < 4e-4,
        "{result:?}"
    );
    // A tenth of the standard normal's mass from -1.5 to 3.5.
    let mass = 0.5 * (libm::erf(3.5 / 2f64.sqrt()) + libm::erf(1.5 / 2f64.sqrt()));
    assert!((answer.log_evidence - (0.1 * mass).ln()).abs() < 1e-3);
}

#[test]
fn rare_evidence_has_its_probability() {
    let theory =
        "(define-fluent h (draw UNIFORM 2 12)) (define-poss-exprs (touch) (> h 11.999999))";
    let answer = Theory::parse(theory)
        .unwrap()
        .query(&sampled("(touch)").samples(8192))
        .unwrap();
    assert!(
        (answer.log_evidence - 1e-7f64.ln()).abs() < 0.5,
        "{}",
        answer.log_evidence
    );
}

#[test]
fn candidates_share_their_noise_and_fail_alone() {
    let theory =
        "(define-fluent x (draw NORMAL 0 1)) (define-ss-exprs x (go d) (draw LAPLACE (+ x d) 1))
        (define-poss-exprs (fly) #f)";
    let query = Query::new()
        .after("(go 0)".repeat(20))
        .expect("x")
        .samples(2048);
    let plans = History::text("(go 1)\n(fly)\n(go 3)");
    let answers = Theory::parse(theory)
        .unwrap()
        .query_plans(&query, &plans)
        .unwrap();
    let mean = |index: usize| answers[index].as_ref().unwrap().results[0].value;
    assert!((mean(2) - mean(0) - 2.0).abs() < 1e-9);
    assert!(matches!(answers[1], Err(Error::NoAnswer(_))));
}

#[test]
fn a_candidate_has_the_same_answer_in_any_batch() {
    let answers = |plans: &str| {
        let query = sampled("(nfwd 1)");
        let answers = robot().query_plans(&query, &History::text(plans)).unwrap();
        Vec::from_iter(answers.into_iter().map(|it| it.unwrap().results))
    };
    let long = "(nfwd 0)".repeat(20);
    let all = answers(&format!("(nfwd 2)\n{long}\n(sonar 11) (nfwd 3)"));
    assert_eq!(all[..1], answers("(nfwd 2)"));
    assert_eq!(all[1..2], answers(&long));
    assert_eq!(all[2..], answers("(sonar 11) (nfwd 3)"));
    assert!(all.iter().all(|it| it[0].std_error <= 1e-3), "{all:?}");
}

#[test]
fn a_stream_that_would_not_fit_in_memory_is_refused() {
    let items: String = (0..1100).map(|it| format!(" i{it}")).collect();
    let theory = format!(
        "(define-type item{items}) (define-fluents (w item)) (define-ss-exprs (w i) (shake) (draw NORMAL 0 1))"
    );
    let query = Query::new().after("(shake)").expect("(w i0)");
    let query = query.method(Method::Sample).samples(1 << 27);
    let refusal = Theory::parse(&theory)
        .unwrap()
        .track(&query.into())
        .unwrap_err();
    assert!(refusal.to_string().contains("more memory"), "{refusal}");
}

#[test]
fn a_prior_that_cannot_be_sampled_is_not_left_out_of_a_range() {
    let theory = "(define-fluents h) (define-ini-p-expr (one-of (NORMAL h 0 1) (NORMAL h 0 8)))";
    let query = Query::new().expect("(exp h)").method(Method::Sample);
    let refusal = Theory::parse(theory).unwrap().query(&query.samples(8192));
    assert!(matches!(refusal, Err(Error::NoAnswer(_))), "{refusal:?}");
}

#[test]
fn one_of_gives_a_range() {
    let theory =
        "(define-fluents h) (define-ini-p-expr (one-of (UNIFORM h 2 12) (UNIFORM h 0 20)))";
    let range = Theory::parse(theory)
        .unwrap()
        .query(&sampled(""))
        .unwrap()
        .results[0]
        .range
        .unwrap();
    assert!(
        (range.low - 0.35).abs() < 0.003 && (range.high - 0.5).abs() < 0.003,
        "{range:?}"
    );
}

#[test]
fn too_many_samples_are_refused() {
    let refusal = robot().query(&sampled("(sonar 5)").samples(1 << 44));
    assert!(matches!(refusal, Err(Error::Input(_))));
}

#[test]
fn a_cancelled_query_stops() {
    let query = sampled("(nfwd 0)").tolerance(1e-9);
    query.sampling.watch.cancel();
    assert!(matches!(robot().query(&query), Err(Error::Interrupted)));
}

#[test]
fn many_switches_do_not_multiply_the_layouts() {
    let switch = |it| {
        format!(
            "(define-fluent s{it} 0) (define-ss-exprs s{it} (jolt{it}) (draw UNIFORM 0 2) (reset{it}) 1)"
        )
    };
    let theory = Theory::parse(&(0..24).map(switch).collect::<String>()).unwrap();
    let action = |it: usize| {
        format!(
            "({}{})",
            ["jolt", "reset"][it * it / 7 % 2],
            it * it / 3 % 24
        )
    };
    let plan: String = (0..20_000)
        .map(action)
        .chain((0..24).map(|it| format!("(jolt{it})")))
        .collect();
    let total: String = (0..24).map(|it| format!(" s{it}")).collect();
    let query = Query::new()
        .after(plan)
        .expect(format!("(+{total})"))
        .method(Method::Sample)
        .samples(4096);
    let result = &theory.query(&query).unwrap().results[0];
    assert!(
        (result.value - 24.0).abs() <= 5.0 * result.std_error + 1e-9,
        "{result:?}"
    );
}

/// Proposals that were fitted to the samples they move would overstate the evidence tenfold.
#[test]
fn many_moves_in_many_dimensions_leave_little_bias() {
    let waits = "(define-fluent x 0) (define-ss-exprs x (wait) (+ x (draw EXPONENTIAL 1)))
        (define-poss-exprs (late) (> x 60))";
    // The chance that so many unit waits exceed 60 is that of fewer Poisson arrivals by then.
    let late = |waits: i32| {
        let term = |it: i32| 60_f64.powi(it) / libm::tgamma(f64::from(it + 1));
        (0..waits).map(term).sum::<f64>() * (-60_f64).exp()
    };
    let query = Query::new().after("(wait)".repeat(20) + "(late)");
    let query = query.expect("x").method(batc::Method::Sample).samples(8192);
    let answer = Theory::parse(waits).unwrap().query(&query).unwrap();
    let (result, mean) = (&answer.results[0], 20.0 * late(21) / late(20));
    assert!(
        (answer.log_evidence - late(20).ln()).abs() < 1.0,
        "{answer:?}"
    );
    assert!(
        (result.value - mean).abs() < 5.0 * result.std_error,
        "{answer:?}"
    );
}

#[test]
fn a_walk_on_a_lattice_of_tenths_comes_back_exactly() {
    let theory = Theory::parse(
        "(define-fluents x stride) (define-init x 0 stride (draw POISSON 3))
         (define-ss-exprs x (go rate) (+ x (* rate stride)))",
    )
    .unwrap();
    let query = Query::new().after("(go .1) (go -.1)").bel("(= x 0)");
    let answer = theory.query(&query.method(Method::Sample).samples(4096));
    assert_eq!(answer.unwrap().results[0].value, 1.0);
}

#[test]
fn continuous_fluents_tie_where_plain_arithmetic_does() {
    let theory = Theory::parse(
        "(define-fluents x heading level target)
         (define-init x 0 heading (draw UNIFORM 0 1) level (draw UNIFORM 0 1) target 0)
         (define next (+ (* .9 level) .3))
         (define-ss-exprs x (fwd d) (+ x (* d (cos heading))))
         (define-ss-exprs target (aim) next)
         (define-ss-exprs level (fill) next)",
    )
    .unwrap();
    for (plan, tie) in [
        ("(fwd 3) (fwd -3)", "(= x 0)"),
        ("(aim) (fill)", "(= level target)"),
    ] {
        let query = Query::new().after(plan).bel(tie);
        let answer = theory.query(&query.method(Method::Sample).samples(4096));
        assert_eq!(answer.unwrap().results[0].value, 1.0, "{plan}");
    }
}

/// Kitagawa's growth model, where a reading now and then lies in a mode that an island has all
/// but lost. The truth is a filter on a grid.
#[test]
fn a_long_log_with_two_modes_has_its_mean_and_its_evidence() {
    use rand::{Rng, SeedableRng};
    let drift = |x: f64, forcing: f64| x / 2.0 + 25.0 * x / (1.0 + x * x) + forcing;
    let normal = |gap: f64, sd: f64| (-0.5 * (gap / sd).powi(2)).exp() / (sd * 2.506_628_274_631);
    let grid: Vec<f64> = (-200..=200).map(|it| 0.175 * f64::from(it)).collect();
    let mut masses: Vec<f64> = grid.iter().map(|&x| 0.175 * normal(x, 2.0)).collect();
    let mut random = rand::rngs::StdRng::seed_from_u64(1);
    let mut noise = || (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0;
    let (mut x, mut plan, mut log_evidence) = (0.0, String::new(), 0.0);
    for step in 0..300 {
        let forcing = 8.0 * (1.2 * f64::from(step)).cos();
        x = drift(x, forcing) + 3.0 * noise();
        let reading = x * x / 20.0 + noise();
        plan += &format!("(grow {forcing}) (measure {reading})");
        let centres: Vec<f64> = grid.iter().map(|&x| drift(x, forcing)).collect();
        let mass_at = |&y: &f64| {
            let inflows = centres
                .iter()
                .zip(&masses)
                .map(|(c, m)| m * normal(y - c, 3.0));
            0.175 * inflows.sum::<f64>() * normal(reading - y * y / 20.0, 1.0)
        };
        let weighed: Vec<f64> = grid.iter().map(mass_at).collect();
        let total: f64 = weighed.iter().sum();
        masses = weighed.iter().map(|it| it / total).collect();
        log_evidence += total.ln();
    }
    let mean: f64 = grid.iter().zip(&masses).map(|(x, mass)| x * mass).sum();
    let theory = Theory::parse(
        "(define-fluent x (draw NORMAL 0 2))
         (define-ss-exprs x (grow u) (+ (/ x 2) (/ (* 25 x) (+ 1 (sqr x))) u (draw NORMAL 0 3)))
         (define-l-exprs (measure z) (NORMAL z (/ (sqr x) 20) 1))",
    )
    .unwrap();
    let query = Query::new().after(&plan).expect("x").samples(32_768);
    let answer = theory.query(&query).unwrap();
    let result = &answer.results[0];
    assert!(
        (result.value - mean).abs() < 4.0 * result.std_error,
        "{result:?} for {mean}"
    );
    assert!(
        (answer.log_evidence - log_evidence).abs() < 1.5,
        "{answer:?} for {log_evidence}"
    );
}
