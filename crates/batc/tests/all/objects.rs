//! Plans over many objects, whose ground actions share their code.

use batc::{Answer, Belief, Query, Row, Sampling, Sink, Theory, Tracking};
use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::relational::names;

fn ask(theory: &str, plan: &str, numbers: &[&str]) -> Result<Answer, batc::Error> {
    let query = Query::new().after(plan);
    let query = numbers.iter().fold(query, |query, it| query.expect(*it));
    Theory::parse(theory)?.query(&query)
}

fn assert_exact(answer: &Answer, means: &[f64], log_evidence: f64) {
    for (result, mean) in answer.results.iter().zip(means) {
        assert!(result.exact, "{answer:?}");
        assert!((result.value - mean).abs() < 1e-8, "{result:?}: {mean}");
    }
    let gap = answer.log_evidence - log_evidence;
    assert!(gap.abs() < 1e-7, "{answer:?}: {log_evidence}");
}

#[derive(Default)]
struct Last(Answer);

impl Sink for Last {
    type Error = batc::Error;

    fn row(&mut self, row: Row) -> Result<(), batc::Error> {
        self.0.clone_from(row.answer);
        Ok(())
    }

    fn warn(&mut self, warning: &str) {
        panic!("{warning}");
    }
}

#[test]
fn each_object_has_its_own_kalman_filter_and_its_own_noise() {
    const COUNT: usize = 300;
    let spread = |object: usize| 1.0 + object as f64 / 100.0;
    let spreads = (1..=COUNT).map(|it| format!(" (spread o{it}) {}", spread(it)));
    let theory = format!(
        "(define-type thing{}) (define-fluents (x thing) (spread thing))
         (define-actions (push thing real) (see thing real))
         (define-init (x o) (draw NORMAL 0 2){})
         (define-ss-exprs (x o) (push o d) (+ (x o) d (draw GAUSSIAN 0 .5)))
         (define-l-exprs (see o z) (GAUSSIAN z (x o) (spread o)))",
        names("o", COUNT),
        spreads.collect::<String>()
    );
    let mut random = SmallRng::seed_from_u64(1);
    let (mut beliefs, mut plan, mut log_evidence) = ([(0.0, 4.0); COUNT + 1], String::new(), 0.0);
    for _ in 0..3000 {
        let (object, number) = (random.random_range(1..=COUNT), random.random::<f64>());
        let (mean, variance) = &mut beliefs[object];
        if random.random() {
            plan += &format!("(push o{object} {number})");
            (*mean, *variance) = (*mean + number, *variance + 0.5);
        } else {
            plan += &format!("(see o{object} {number})");
            let (miss, total): (f64, f64) = (number - *mean, *variance + spread(object));
            log_evidence -= 0.5 * (miss * miss / total + (std::f64::consts::TAU * total).ln());
            *mean += *variance / total * miss;
            *variance *= 1.0 - *variance / total;
        }
    }
    let answer = ask(&theory, &plan, &["(x o7)", "(sum ((o thing)) (x o))"]).unwrap();
    let sum = beliefs.iter().map(|it| it.0).sum();
    assert_exact(&answer, &[beliefs[7].0, sum], log_evidence);
}

/// A box's next action is possible only if its last one worked, so only that one stays in doubt.
#[test]
fn unreliable_loading_of_many_boxes_is_exact() {
    const BOXES: usize = 300;
    let theory = format!(
        "(define-type box{}) (define-type truck t1 t2 t3) (define-type city{})
         (define-fluents (in box city) (on box truck) (at truck city))
         (define-actions (load box truck) (unload box truck) (drive truck city))
         (define-choice (load b t) (lift b t) .9 (drop b t) .1)
         (define-choice (unload b t) (lower b t) .8 (jam b t) .2)
         (define-poss-exprs (load b t) (exists ((c city)) (and (in b c) (at t c)))
                            (unload b t) (on b t))
         (define-ss-exprs (on b t) (lift b t) #t (lower b t) #f)
         (define-ss-exprs (at t c) (drive t d) (= c d))
         (define-ss-exprs (in b c) (lift b t) #f (lower b t) (or (in b c) (at t c)))
         (define-init (in b c) (= c c1) (at t c) (= c c1))",
        names("b", BOXES),
        names("c", 12)
    );
    let mut random = SmallRng::seed_from_u64(2);
    let (mut cities, mut trucks) = ([1; BOXES + 1], [None; BOXES + 1]);
    let (mut last_chances, mut plan, mut log_evidence) = ([1f64; BOXES + 1], String::new(), 0.0);
    for _ in 0..2000 {
        let box_ = random.random_range(1..=BOXES);
        let truck = trucks[box_].unwrap_or(random.random_range(1..=3));
        let (action, chance) = match trucks[box_].take() {
            Some(_) => {
                cities[box_] = random.random_range(1..=12);
                ("unload", 0.8)
            }
            None => {
                trucks[box_] = Some(truck);
                ("load", 0.9)
            }
        };
        let city = cities[box_];
        plan += &format!("(drive t{truck} c{city}) ({action} b{box_} t{truck})");
        log_evidence += std::mem::replace(&mut last_chances[box_], chance).ln();
    }
    let chance_in_city = |it: usize| match trucks[it] {
        Some(_) => 1.0 - last_chances[it],
        None => last_chances[it],
    };
    let in_third = (1..=BOXES).filter(|&it| cities[it] == 3);
    let answer = ask(&theory, &plan, &["(count ((b box)) (in b c3))"]).unwrap();
    assert_exact(&answer, &[in_third.map(chance_in_city).sum()], log_evidence);

    let query = Query::new().after(plan.replace(")(", ")\n("));
    let query = query.expect(format!("(in b9 c{})", cities[9]));
    let mut last = Last::default();
    let theory = Theory::parse(&theory).unwrap();
    theory
        .track_into(&Tracking::from(query), &mut last)
        .unwrap();
    assert_exact(&last.0, &[chance_in_city(9)], log_evidence);
}

/// Clauses that tell objects apart in every way that a theory can.
const VILLAGE: &str = "
    (define-type house h1 h2 h3 h4) (define-type inn h2 h3)
    (define-fluents (lit house) (oil house) (road house house) (toll house house) (next house) here)
    (define-actions (light house) (carry house house) (walk house) (pass house) (look house real)
                    (spread house) (rest house) (leak house))
    (define-init (lit h) (= h h1) (oil h) 4 here h1
                 (road h1 h2) #t (road h2 h3) #t (road h4 h2) #t (road h3 h3) #t
                 (toll h1 h2) 2 (toll h3 h1) 3 (toll a b) 1
                 (next h1) h2 (next h2) h1 (next h3) h4 (next h4) h4)
    (define-ss-exprs (lit h)
      (light h) (or (lit h) (draw BINARY .5))
      (spread g) (or (lit h) (and (road g h) (lit g)))
      (pass g) (if (= h (next g)) (not (lit h)) (lit h)))
    (define-ss-exprs (oil h)
      (carry h g) (- (oil h) (toll h g))
      (carry g h) (+ (oil h) (if (road g h) (* .5 (oil g)) 1))
      (leak h) (+ (oil h) (draw NORMAL 0 1))
      (rest h) (+ (oil h) (count ((i inn)) (= i h))))
    (define-ss-exprs here (walk h) (if (or (road here h) (lit h)) h here))
    (define-l-exprs (look h z) (NORMAL z (if (lit h) 1 0) 1))";

/// With few objects each ground action is lowered and planned by itself.
#[test]
fn a_crowd_of_bystanders_changes_no_answer() {
    let crowd = format!("(define-type bystander{})", names("p", 300));
    let numbers = [
        "(lit h2)",
        "(lit h4)",
        "(oil h1)",
        "(oil h3)",
        "(= here h3)",
    ];
    let mut random = SmallRng::seed_from_u64(3);
    for _ in 0..40 {
        let mut plan = String::new();
        for _ in 0..14 {
            let [first, second] = [(); 2].map(|()| random.random_range(1..=4));
            let names = [
                "light", "carry", "walk", "pass", "look", "spread", "rest", "leak",
            ];
            plan += &match *names.choose(&mut random).unwrap() {
                "carry" => format!("(carry h{first} h{second})"),
                "look" => format!("(look h{first} .{second})"),
                name => format!("({name} h{first})"),
            };
        }
        let alone = ask(VILLAGE, &plan, &numbers).unwrap();
        let crowded = ask(&format!("{VILLAGE}{crowd}"), &plan, &numbers).unwrap();
        for (one, other) in alone.results.iter().zip(&crowded.results) {
            let allowed = 1e-9 + 5.0 * one.std_error.hypot(other.std_error);
            let is_close = (one.value - other.value).abs() < allowed;
            assert!(is_close, "{plan}: {one:?} {other:?}");
            assert!(other.exact || !one.exact, "{plan}: {other:?}");
        }
    }
}

#[test]
fn sampled_objects_are_weighed_and_resampled_together() {
    let theory = format!(
        "(define-type tank{}) (define-fluents (level tank))
         (define-actions (copy tank tank) (dip tank))
         (define-init (level t) (sqrt (draw UNIFORM 0 1)))
         (define-ss-exprs (level t) (copy s t) (level s))
         (define-l-exprs (dip t) (level t))",
        names("t", 300)
    );
    let dips = (1..=40).map(|it| format!("(dip t{it}) (copy t{it} t{})", it + 100));
    let plan = dips.collect::<String>() + "(dip t101) (dip t101)";
    let answer = ask(
        &theory,
        &plan,
        &["(level t1)", "(level t140)", "(level t200)"],
    )
    .unwrap();
    // A level starts as Beta(2, 1), and each dip adds 1 to the first count.
    for (result, mean) in answer.results.iter().zip([5.0 / 6.0, 0.75, 2.0 / 3.0]) {
        let allowed = 1e-9 + 4.5 * result.std_error;
        assert!((result.value - mean).abs() < allowed, "{result:?}");
    }
}

#[test]
fn a_mistake_names_its_own_object() {
    let theory = format!(
        "(define-type tank{}) (define-type pump p1) (define-fluents (level tank))
         (define-actions (fill tank) (dip tank))
         (define-init (level t1) 1 (level t2) 1)
         (define-ss-exprs (level t) (fill t) (* 2 (level t)))
         (define-poss-exprs (dip t) (> (level t) 0))",
        names("t", 300)
    );
    let message = |plan| ask(&theory, plan, &["1"]).unwrap_err().to_string();
    assert!(message("(dip t1) (dip t2) (dip t3)").contains("`(level t3)`"));
    assert!(message("(fill t1) (fill p1)").contains("`p1` is not of the type `tank`"));
}

#[test]
fn suggestions_among_many_objects_weigh_only_what_each_action_touches() {
    let theory = format!(
        "(define-type lamp{}) (define-fluents (lit lamp) (wired lamp) (worth lamp))
         (define-actions (light lamp) (link lamp lamp) (wire lamp))
         (define-init (worth l2) 5 (worth l) 1)
         (define-poss-exprs (light l) (wired l) (link k l) (and (lit k) (wired l)) (wire l) #t)
         (define-ss-exprs (wired l) (wire l) #t)
         (define-ss-exprs (lit l) (light l) (or (lit l) (draw BINARY .6)) (link k l) #t)
         (define-cost-exprs (wire l) 1 (light l) (if (lit l) 0 .5))
         (define-reward (sum ((l lamp)) (if (lit l) (worth l) 0)))",
        names("l", 260)
    );
    let request = batc::Suggest {
        history: batc::History::text("(wire l1) (wire l2) (light l2)"),
        ..Default::default()
    };
    let found = Theory::parse(&theory).unwrap().suggest(&request).unwrap();
    assert_eq!(found.actions.len(), 262);
    let wanted = [
        ("(light l2)", 1.0),
        ("(light l1)", 0.1),
        ("(wire l1)", -1.0),
    ];
    for (found, (action, score)) in found.actions.iter().zip(wanted) {
        assert_eq!(found.action, action);
        assert!((found.score - score).abs() < 1e-9, "{found:?}");
    }
}

/// Beliefs share an engine, whose work a saved one must repeat.
#[test]
fn a_saved_belief_about_many_objects_goes_on_as_the_original_does() {
    let crowd = format!("{VILLAGE}(define-type bystander{})", names("p", 300));
    let theory = Theory::parse(&crowd).unwrap();
    let mut beliefs = [(); 3].map(|()| theory.belief(&Sampling::default()).unwrap());
    let mut random = SmallRng::seed_from_u64(4);
    for _ in 0..90 {
        let name = ["light", "leak", "walk", "pass"]
            .choose(&mut random)
            .unwrap();
        let action = format!("({name} h{})", random.random_range(1..=4));
        beliefs[random.random_range(0..3)].follow(&action).unwrap();
    }
    for original in &mut beliefs {
        let mut restored = Belief::from_bytes(&original.to_bytes().unwrap()).unwrap();
        let go_on = |belief: &mut Belief| {
            belief.follow("(leak h2) (light h3) (walk h3)").unwrap();
            ["(oil h2)", "(= here h3)"].map(|it| belief.expect(it).unwrap().value)
        };
        assert_eq!(go_on(&mut restored), go_on(original));
    }
}

#[test]
fn a_program_cannot_use_a_copy_of_a_fluent_that_has_no_value() {
    let text = format!(
        "(define-type thing a b c{}) (define-fluents (h thing))
         (define-init (h a) (draw NORMAL 0 1) (h b) (draw NORMAL 0 1))
         (define-actions (copy thing thing)) (define-ss-exprs (h y) (copy x y) (h x))",
        names("o", 10)
    );
    let query = Query::new().after("(copy c a)").expect("(h b)");
    let theory = Theory::parse(&text).unwrap();
    let outcome = theory.query_program("(copy a b)", &query, batc::Outlook::default());
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains("has no initial value"), "{message}");
}
