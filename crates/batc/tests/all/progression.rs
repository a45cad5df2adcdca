//! Progression and regression agree with querying after the history.

use batc::{Error, Estimate, History, Query, Theory};

/// A theory, actions in which `$` stands for a number, and quantities to ask about.
struct Domain {
    text: &'static str,
    actions: &'static [&'static str],
    quantities: &'static [&'static str],
}

const PLANE: Domain = Domain {
    text: "(define-fluents h v)
           (define-ini-p-expr (* (UNIFORM h 1 3) (GAUSSIAN v 0 1)))
           (define-ss-exprs h (scale z) (* z h) (grow) (exp (/ (min h 4) 2)) (root) (sqrt h)
                              (flip) (/ 2 (+ h 1)) (towall z) (max 0 (- h z)) (lift) (log (+ h 2)))
           (define-ss-exprs v (nmv x y) (+ v y) (shear z) (+ v (* z h)))
           (define-l-exprs (sonar z) (GAUSSIAN z h 4) (gps z) (GAUSSIAN z v 2) (nmv x y) (GAUSSIAN y x 2))",
    actions: &[
        "(scale $)", "(grow)", "(root)", "(flip)", "(towall $)", "(lift)", "(nmv $ _)", "(shear $)",
        "(sonar $)", "(gps $)",
    ],
    quantities: &["h", "v", "(< v h)"],
};

const LAMP: Domain = Domain {
    text: "(define-fluent lamp (draw DISCRETE 'off .5 'dim .3 'bright .2))
           (define-fluents wet x k)
           (define-init wet (draw BINARY .4) x (draw LAPLACE 0 1) k (draw POISSON 2))
           (define-ss-exprs lamp (turn to) (if (draw BINARY (if (> x 0) .8 .4)) to lamp))
           (define-ss-exprs wet (spill) (or wet (= lamp 'off)) (set to) to)
           (define-ss-exprs x (slide d) (+ x (draw NORMAL d (if wet 2 1))))
           (define-l-exprs (look z) (NORMAL z (if (= lamp 'dim) x k) 2) (feel it) (BINARY it (if wet .9 .3)))",
    actions: &["(turn dim)", "(turn off)", "(spill)", "(set #t)", "(slide $)", "(look $)", "(feel #f)"],
    quantities: &["(= lamp 'dim)", "wet", "x", "k"],
};

const BOXES: Domain = Domain {
    text: "(define-type box a b c)
           (define-fluents (held box) (weight box) (wear box) alarm)
           (define-init (weight x) (draw UNIFORM 1 2) (wear x) 0 (held a) #t)
           (define-actions (lift box) (drop box) (weigh real))
           (define-choice (lift x) (grip x) .7 (slip x) .3)
           (define-ss-exprs (held x) (grip x) #t (drop x) #f)
           (define-ss-exprs (wear x) (drop x) (+ (wear x) 1))
           (define-rule (> (count ((x box)) (held x)) 1) alarm #t)
           (define-l-exprs (weigh z) (NORMAL z (sum ((x box)) (if (held x) (weight x) 0)) 1))",
    actions: &[
        "(lift b)",
        "(lift c)",
        "(grip a)",
        "(drop a)",
        "(drop b)",
        "(weigh $)",
    ],
    quantities: &[
        "alarm",
        "(count ((x box)) (held x))",
        "(weight b)",
        "(sum ((x box)) (wear x))",
    ],
};

impl Domain {
    /// A plan that the seed fixes, of the actions that `keeps` accepts.
    fn plan(&self, seed: u64, length: usize, keeps: impl Fn(&str) -> bool) -> String {
        let mut state = seed;
        let mut next = || {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize
        };
        let actions: Vec<&str> = self
            .actions
            .iter()
            .copied()
            .filter(|it| keeps(it))
            .collect();
        let action = |_| {
            let number = 0.25 * (1 + next() % 8) as f64;
            actions[next() % actions.len()].replace('$', &number.to_string())
        };
        (0..length).map(action).collect()
    }

    fn ask(&self, theory: &Theory, plan: &str) -> Vec<Estimate> {
        let query = Query::new().after(plan).samples(20_000);
        let query = self
            .quantities
            .iter()
            .fold(query, |query, &it| query.expect(it));
        theory.query(&query).unwrap().results
    }
}

#[track_caller]
fn assert_agree(found: &Estimate, wanted: &Estimate, context: &str) {
    let slack = 6.0 * found.std_error.hypot(wanted.std_error) + 1e-8;
    assert!(
        (found.value - wanted.value).abs() <= slack,
        "{found:?}\n{wanted:?}\n{context}"
    );
}

fn progressed(text: &str, plan: &str) -> String {
    let later = Theory::parse(text)
        .unwrap()
        .progress(&History::text(plan))
        .unwrap();
    later.sources()[0].text().to_owned()
}

#[test]
fn a_progressed_theory_answers_as_the_original_does() {
    for domain in [PLANE, LAMP, BOXES] {
        let theory = Theory::parse(domain.text).unwrap();
        for seed in 0..12 {
            let [first, second, last] = [(0, 3), (100, 2), (200, 1)]
                .map(|(shift, length)| domain.plan(seed + shift, length, |_| true));
            let text = progressed(&progressed(domain.text, &first), &second);
            let wanted = domain.ask(&theory, &format!("{first}{second}{last}"));
            for (found, wanted) in domain
                .ask(&Theory::parse(&text).unwrap(), &last)
                .iter()
                .zip(&wanted)
            {
                assert_agree(found, wanted, &format!("{first} {second} {last}\n{text}"));
            }
        }
    }
}

#[test]
fn a_regressed_formula_has_at_first_the_value_that_it_has_afterwards() {
    let is_unweighed = |action: &str| {
        !["(sonar", "(gps", "(look", "(feel", "(weigh", "(grip"]
            .iter()
            .any(|it| action.starts_with(it))
    };
    for domain in [PLANE, LAMP, BOXES] {
        let theory = Theory::parse(domain.text).unwrap();
        for seed in 0..4 {
            // The padding makes the plan long enough to be written an action at a time.
            let plan =
                domain.plan(seed, 5, is_unweighed) + &"(null)".repeat(600 * (seed as usize % 2));
            for (quantity, wanted) in domain.quantities.iter().zip(domain.ask(&theory, &plan)) {
                let formula = theory
                    .regress_formula(&History::text(&plan), quantity)
                    .unwrap()
                    .to_string();
                let found = theory
                    .query(&Query::new().expect(&formula).samples(20_000))
                    .unwrap();
                assert_agree(&found.results[0], &wanted, &formula);
            }
        }
    }
}

#[test]
fn a_long_quotient_holds_the_same_factors_in_order() {
    let plan = format!("(nmv 2 _) (shear 3) (gps 5){}", "(null)".repeat(600));
    let quotient = Theory::parse(PLANE.text)
        .unwrap()
        .regress(&History::text(plan), "(< v 1)");
    let quotient = quotient.unwrap().to_string();
    let numerator = "(INTEGRATE (h v u1 ) (let* ( (w (* (UNIFORM h 1 3) (GAUSSIAN v 0 1))) \
        (w (* w (GAUSSIAN u1 2 2))) (v (+ v u1)) (v (+ v (* 3 h))) (w (* w (GAUSSIAN 5 v 2)))) \
        (* w (if (< v 1) 1 0))))";
    assert!(
        quotient
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .contains(numerator),
        "{quotient}"
    );
}

#[test]
fn densities_keep_their_names_and_folded_beliefs_their_size() {
    assert!(progressed(PLANE.text, "(scale -2)").contains("(UNIFORM h -6 -2)"));
    let text = progressed(PLANE.text, &"(nmv 1 _) (gps 2) (sonar 2)".repeat(2000));
    assert!(text.len() < PLANE.text.len() + 250, "{text}");
    assert!(progressed(PLANE.text, &"(sonar 2)".repeat(1000)).len() < text.len());
    let again = progressed(&text, &"(sonar 2)".repeat(2000));
    assert!(again.len() < text.len() + 50, "{again}");
}

#[test]
fn a_change_of_variables_has_its_jacobian_and_no_auxiliary() {
    let cube = "(define-fluent h (draw UNIFORM 2 12)) (define-ss-exprs h (cube) (* h h h))";
    let text = progressed(cube, "(cube)");
    let answer = Theory::parse(&text)
        .unwrap()
        .query(&Query::new().bel("(<= h 343)"))
        .unwrap();
    assert!(
        !text.contains('~') && (answer.results[0].value - 0.5).abs() < 1e-9,
        "{text}"
    );
}

#[track_caller]
fn assert_progresses(text: &str, [first, later]: [&str; 2], quantity: &str) -> String {
    let ask = |text: &str, plan: &str| {
        let query = Query::new().after(plan).expect(quantity).samples(20_000);
        Theory::parse(text)
            .unwrap()
            .query(&query)
            .unwrap()
            .results
            .remove(0)
    };
    let next = progressed(text, first);
    assert_agree(
        &ask(&next, later),
        &ask(text, &format!("{first}{later}")),
        &next,
    );
    next
}

#[test]
fn fluents_that_are_still_partly_flat_progress() {
    let trend = "(define-fluents level slope) (define-ss-exprs level (tick) (+ level slope))
                 (define-l-exprs (see z) (GAUSSIAN z level 1))";
    assert_progresses(trend, ["(see 1) (tick)", "(see 3) (tick) (see 4)"], "level");
}

#[test]
fn a_branch_that_is_not_taken_still_cannot_fail() {
    let text = "(define-fluent x (draw NORMAL 0 1)) (define-fluent y 0)
        (define-ss-exprs y (go) (if (> x 0) (let ((s (draw NORMAL 1 (sqrt x))) (l (cos (log x)))) (+ s (sin s) l (sin l))) 0))";
    assert_progresses(text, ["(go)", ""], "y");
}

#[test]
fn a_density_written_by_hand_stays_as_it_was() {
    let text = "(define-fluents x) (define-ini-p-expr (exp (- (expt (- x 3) 4))))
                (define-ss-exprs x (go) (+ x 1))";
    let next = assert_progresses(text, ["(go)", ""], "(sqr x)");
    assert!(
        next.contains("(define-ini-p-expr (exp (- (expt (- x 4) 4))))"),
        "{next}"
    );
}

#[test]
fn facts_move_or_are_dropped() {
    let text = "(define-fluent h (draw UNIFORM 0 20)) (define-fluent v (draw NORMAL 0 1))
                (define-facts (and (= h 7) (> v 10)))
                (define-ss-exprs h (fwd z) (max 0 (- h z)))
                (define-ss-exprs v (scale z) (* z v) (slip) (draw NORMAL v 1))";
    assert!(progressed(text, "(fwd 4) (scale -2)").contains("(define-facts (< v -20) (= h 3))"));
    assert!(progressed(text, "(slip)").contains("(define-facts (= h 7))"));
    assert!(progressed(text, "(scale 0)").contains("(= v 0)"));
}

#[test]
fn priors_that_differ_in_kind_keep_their_range() {
    let text = "(define-fluents h) (define-ini-p-expr (one-of (UNIFORM h 2 12) (UNIFORM h 0 20)))
                (define-ss-exprs h (fwd z) (max 0 (- h z)))";
    let later = Theory::parse(&progressed(text, "(fwd 4)")).unwrap();
    let range = later.query(&Query::new().bel("(< h 3)")).unwrap().results[0]
        .range
        .unwrap();
    assert!((range.low - 0.35).abs() < 1e-9 && (range.high - 0.5).abs() < 1e-9);
}

#[test]
fn settings_and_symbols_survive_and_impossible_histories_do_not() {
    let text =
        "(define step 1) (define-fluent lamp (draw DISCRETE 'off .5 'on .5)) (define-fluent x 0)
                (define-ss-exprs lamp (turn to) to) (define-ss-exprs x (go) (+ x step))
                (define-poss-exprs (stop) (> x 5))";
    let theory = Theory::parse(text).unwrap().set("step", 2.0).unwrap();
    let later = theory.progress(&History::text("(turn on) (go)")).unwrap();
    let query = Query::new()
        .after("(turn off) (go)")
        .expect("x")
        .bel("(= lamp 'on)");
    let results = later.query(&query).unwrap().results;
    assert_eq!((results[0].value, results[1].value), (4.0, 0.0));
    assert!(matches!(
        theory.progress(&History::text("(stop)")),
        Err(Error::NoAnswer(_))
    ));
}

#[test]
fn compile_says_what_can_be_undone() {
    let text = "(define-fluent x (draw NORMAL 0 1)) (define-fluent y (draw NORMAL 0 1)) (define-fluent k 2)
        (define-ss-exprs x (turn a) (- (* x (cos a)) (* y (sin a))) (merge) (+ x y) (square) (sqr x)
                           (bend) (+ x (* x x x)) (scale z) (* z x) (push) (+ x k))
        (define-ss-exprs y (turn a) (+ (* x (sin a)) (* y (cos a))) (merge) (* 2 (+ x y)))";
    let report = Theory::parse(text).unwrap().compile().unwrap();
    let rows = report.actions.iter();
    let rows: Vec<_> = rows
        .map(|it| {
            (
                &it.name[..],
                it.invertible,
                it.invertible_when.as_deref(),
                it.context_complete,
            )
        })
        .collect();
    let wanted = [
        ("turn", true, None, false),
        ("merge", false, None, false),
        ("square", false, None, true),
        ("bend", true, None, true),
        ("scale", true, Some("z is not 0"), true),
        ("push", true, None, true),
    ];
    assert_eq!(rows, wanted);
}
