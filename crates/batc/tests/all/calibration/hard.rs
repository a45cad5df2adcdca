//! Theories on which a particle filter is confidently wrong, and their answers.

use std::f64::consts::TAU;

use libm::tgamma;

use super::Case;
use super::cases::{LINEAR, Log, bel, case, expect, jitter, mean_above, upper_tail};
use super::kalman::Kalman;

const SWITCH: &str = "(define-fluent s (draw BINARY .5))";

/// Thirty readings of 1, and then thirty-one of -1.
fn turning() -> impl Iterator<Item = f64> + Clone {
    (0..61).map(|it| if it < 30 { 1.0 } else { -1.0 })
}

fn share_of_first(first: f64, second: f64) -> f64 {
    1.0 / (1.0 + (second - first).exp())
}

/// Early readings all but rule out a mode, and later ones favour it again.
pub fn lost_modes() -> Vec<Case> {
    vec![switch(), two_roots(), slow_drift(), offset_sensor(), fork()]
}

/// With a sum of so many draws that Sobol points are not used.
fn switch() -> Case {
    let theory = format!(
        "(define-fluent s (> (+ {}) 0)) (define-l-exprs (see up) (BINARY up (if s .8 .2)))",
        "(draw NORMAL 0 1)".repeat(13)
    );
    let plan: String = turning().map(|it| format!("(see {})", it > 0.0)).collect();
    case(
        "A switch, and readings that turn",
        &theory,
        &plan,
        bel("s"),
        0.2,
    )
}

fn two_roots() -> Case {
    let theory = "(define-fluent x (draw NORMAL 0 1))
        (define-l-exprs (square z) (NORMAL z (sqr x) .001) (see z) (NORMAL z x 1.5))";
    let plan: String = turning().map(|it| format!("(see {it})")).collect();
    let density = |x: f64| {
        let misses: f64 = turning().map(|it| (it - x).powi(2) / 2.25).sum();
        (-0.5 * (x * x + (1e3 * (x * x - 1.0)).powi(2) + misses)).exp()
    };
    let mass = |root: f64| -> f64 {
        (-500..=500)
            .map(|it| density(root + 1e-5 * f64::from(it)))
            .sum()
    };
    let truth = mass(1.0) / (mass(1.0) + mass(-1.0));
    let name = "A constant with two sharp modes, and the same";
    case(
        name,
        theory,
        &format!("(square 1) {plan}"),
        bel("(> x 0)"),
        truth,
    )
}

/// The plan of a slow drift under the turning readings, and the belief that it began at 1, not -1.
/// It gets nowhere near 0 from either.
fn drifting_from_either_side() -> (String, f64) {
    let log_evidence = |start| {
        let mut filter = Kalman::known(start);
        for reading in turning() {
            filter.drift(1e-6);
            filter.read([1.0, 0.0], reading, 2.25);
        }
        filter.log_evidence
    };
    let plan = turning().map(|it| format!("(tick) (see {it})")).collect();
    (plan, share_of_first(log_evidence(1.0), log_evidence(-1.0)))
}

const DRIFT: &str = "(define-ss-exprs x (tick) (draw GAUSSIAN x 1e-6))
    (define-l-exprs (see z) (GAUSSIAN z x 2.25))";

fn slow_drift() -> Case {
    let theory = format!("(define-fluent x (draw DISCRETE -1 .5 1 .5)) {DRIFT}");
    let (plan, truth) = drifting_from_either_side();
    case(
        "A slow drift from two starts, and the same",
        &theory,
        &plan,
        bel("(> x 0)"),
        truth,
    )
}

fn fork() -> Case {
    let theory = format!(
        "(define-fluent x 0) (define-fluent y (draw NORMAL 0 1)) {DRIFT}
         (define-ss-exprs x (fork) (draw DISCRETE -1 .5 1 .5))
         (define-ss-exprs y (go) (draw NORMAL y 1)) (define-l-exprs (look z) (NORMAL z y 1))"
    );
    let early: String = (0..150)
        .map(|it| format!("(go) (look {})", jitter(it)))
        .collect();
    let (late, truth) = drifting_from_either_side();
    let plan = format!("{early} (fork) {late}");
    case(
        "A fork after 150 steps, and the same",
        &theory,
        &plan,
        bel("(> x 0)"),
        truth,
    )
}

fn offset_sensor() -> Case {
    let theory = LINEAR.replace("(* k b)", "(* k (if s .5 -.5))") + SWITCH;
    let less = |offset: f64| {
        Log::of(201, move |log, i| {
            log.drift(0.1).read(0.0, jitter(i), 1.0);
            log.read(
                0.0,
                jitter(i) + 0.5 * (100.5 - i as f64).signum() - offset,
                1.0,
            );
        })
    };
    let step = |i: usize| {
        let (level, offset) = (jitter(i), 0.5 * (100.5 - i as f64).signum());
        format!(
            "(drift .1) (read 0 {level} 1) (read 1 {} 1)",
            level + offset
        )
    };
    let truth = share_of_first(
        less(0.5).filter.log_evidence,
        less(-0.5).filter.log_evidence,
    );
    let plan: String = (1..=201).map(step).collect();
    case(
        "A switch on a sensor, 201 noisy steps that turn",
        &theory,
        &plan,
        bel("s"),
        truth,
    )
}

fn biased(steps: usize) -> Log {
    Log::of(steps, |log, i| {
        let share = (i % 2) as f64;
        log.drift(0.1).read(share, 0.5 * share + jitter(i), 1.0);
    })
}

/// A level that jumps by `size` after 300 steps.
pub fn jumping(variance: f64, size: f64, steps_after: usize) -> Log {
    Log::of(300 + steps_after, |log, i| {
        log.drift(variance)
            .read(0.0, jitter(i) + size * f64::from(i > 300), 1.0);
    })
}

/// Each takes up to a second.
pub fn slow() -> Vec<Case> {
    let creeping = Log::of(1000, |log, i| {
        log.drift(1e-8).read(0.0, 0.002 * i as f64 + jitter(i), 1.0);
    });
    let late = Log::of(600, |log, i| {
        let share = f64::from(i > 300 && i % 2 == 0);
        log.drift(0.1).read(share, jitter(i) + 6.0 * share, 1.0);
    });
    let walk = "(define-fluent x 0) (define-poss-exprs (late) (> x 50))";
    let normal = format!("{walk} (define-ss-exprs x (wait) (draw NORMAL x 1))");
    let skewed = format!("{walk} (define-ss-exprs x (wait) (+ x (draw EXPONENTIAL 1.2)))");
    // So many waits exceed the bound when there are fewer Poisson arrivals by then.
    let fewer = |waits: i32| -> f64 {
        (0..waits)
            .map(|it| 60_f64.powi(it) / tgamma(f64::from(it + 1)))
            .sum()
    };
    vec![
        biased(300).asking_b("A sensor's bias, 300 noisy steps"),
        late.asking_b("A bias of 6 sd, first seen after 300 noisy steps"),
        creeping.asking_x("A drift far larger than its noise"),
        jumping(0.01, 4.0, 30).asking_x("A level that jumped by 13 sd, 30 readings ago"),
        Log::of(90, |log, i| {
            log.drift(0.01)
                .read(0.0, jitter(i) + 8.0 * f64::from(i > 35), 1.0);
        })
        .asking_x("A level that jumped after 35 steps"),
        case(
            "A sum of 20 normal draws, 6 sd high",
            &normal.replace("50", &(6.0 * 20f64.sqrt()).to_string()),
            &("(wait)".repeat(20) + "(late)"),
            expect("x"),
            20f64.sqrt() * mean_above(6.0),
        ),
        case(
            "A sum of 49 normal draws, 7 sd high",
            &normal,
            &("(wait)".repeat(49) + "(late)"),
            expect("x"),
            7.0 * mean_above(50.0 / 7.0),
        ),
        case(
            "A sum of 20 skewed draws, of probability 6e-10",
            &skewed,
            &("(wait)".repeat(20) + "(late)"),
            expect("x"),
            20.0 / 1.2 * fewer(21) / fewer(20),
        ),
    ]
}

/// Too slow for every run of the tests.
pub fn slowest() -> Vec<Case> {
    vec![biased(3000).asking_b("A sensor's bias, 3,000 noisy steps")]
}

/// The samples say little or nothing of the spread.
pub fn unseen() -> Vec<Case> {
    let walk = Log::of(15, |log, _| _ = log.drift(1.0));
    let with_samples = |name, samples| Case {
        samples,
        ..walk.asking_x(name)
    };
    let prize = expect("(if (> x 24) 1e9 0)");
    vec![
        case(
            "A prize that no sample wins",
            LINEAR,
            &walk.plan,
            prize,
            1e9 * upper_tail(6.0),
        ),
        with_samples("A mean from one sample", 1),
        with_samples("A mean from five samples", 5),
    ]
}

/// A mean that a rare event decides, alone or beside an ordinary one.
pub fn rare_events() -> Vec<Case> {
    let walk = Log::of(15, |log, _| _ = log.drift(1.0));
    let of_walk = |name, text, truth| case(name, LINEAR, &walk.plan, expect(text), truth);
    let excess = |x: f64| upper_tail(x) * (mean_above(x) - x);
    let level = Log::of(50, |log, i| log.drift(1.0).read(0.0, jitter(i), 1.0));
    let (mean, sd) = (level.filter.mean[0], (0.5 * (5_f64.sqrt() - 1.0)).sqrt());
    let penalty = format!("(+ x (if (> x {}) 1e7 0))", mean + 4.5 * sd);
    let trips = "(define-fluent cost 0)
        (define-ss-exprs cost (drive fine) (+ cost (draw NORMAL 1 .2) (if (draw BINARY 5e-7) fine 0)))";
    vec![
        of_walk(
            "An excess over 3.5 sd",
            "(max 0 (- x 14))",
            4.0 * excess(3.5),
        ),
        of_walk(
            "A prize 6 sd out, beside a mean",
            "(+ x (if (> x 24) 1e12 0))",
            1e12 * upper_tail(6.0),
        ),
        of_walk(
            "A steep cost past 4.5 sd",
            "(+ x (* 1e6 (max 0 (- x 18))))",
            4e6 * excess(4.5),
        ),
        case(
            "A fine of probability 1e-5",
            trips,
            &"(drive 1e6)".repeat(20),
            expect("cost"),
            30.0,
        ),
        case(
            "A penalty after 50 readings",
            LINEAR,
            &level.plan,
            expect(&penalty),
            mean + 1e7 * upper_tail(4.5),
        ),
    ]
}

/// A mean that rests on worlds which few samples or none reach.
pub fn heavy_tails() -> Vec<Case> {
    let growth = |name, sigma: f64| {
        let theory = format!(
            "(define-fluent w 1) (define-ss-exprs w (year) (* w (draw LOGNORMAL 0 {})))",
            sigma / 4.0
        );
        let truth = (sigma * sigma / 2.0).exp();
        case(name, &theory, &"(year)".repeat(16), expect("w"), truth)
    };
    let pareto = |name, index: f64| {
        let theory = format!("(define-fluent w (expt (draw UNIFORM 0 1) -{index}))");
        case(name, &theory, "", expect("w"), 1.0 / (1.0 - index))
    };
    let stake = "(define-fluent w 1) (define-ss-exprs w (bet) (* w (draw UNIFORM 0 2)))";
    let cauchy = format!("(define-fluent w (tan (draw UNIFORM -{0} {0})))", TAU / 4.0);
    vec![
        growth("A lognormal mean, sigma 4", 4.0),
        growth("A lognormal mean, sigma 6", 6.0),
        case(
            "A product of 50 uniform factors",
            stake,
            &"(bet)".repeat(50),
            expect("w"),
            1.0,
        ),
        pareto("A Pareto mean, shape 1.7", 0.6),
        pareto("A Pareto mean, shape 1.25", 0.8),
        // It has none, and its centre stands in for it.
        case("A Cauchy's mean", &cauchy, "", expect("w"), 0.0),
    ]
}
