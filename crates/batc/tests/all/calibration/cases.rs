//! The theories, and their answers from closed forms and textbook filters.

use std::f64::consts::{SQRT_2, TAU};

use batc::Question::{self, Bel, Expect};
use libm::{erfc, tgamma};

use super::kalman::Kalman;
use super::{Case, SAMPLES};

const ROBOT: &str = include_str!("../../../../../fixtures/robot.bat");
pub const LINEAR: &str = "
    (define-fluent x (draw NORMAL 0 1))
    (define-fluent b (draw NORMAL 0 1))
    (define-ss-exprs x (drift q) (draw GAUSSIAN x q) (turn) (- (* .8 x) (* .6 b)))
    (define-ss-exprs b (turn) (+ (* .6 x) (* .8 b)))
    (define-l-exprs (read k z r) (GAUSSIAN z (+ x (* k b)) r))";

pub fn upper_tail(x: f64) -> f64 {
    0.5 * erfc(x / SQRT_2)
}

/// The mean of a standard normal that is known to exceed `x`.
pub fn mean_above(x: f64) -> f64 {
    (-0.5 * x * x).exp() / TAU.sqrt() / upper_tail(x)
}

/// Looks like noise of variance 1.
pub fn jitter(step: usize) -> f64 {
    SQRT_2 * ((step * step) as f64).sin()
}

pub fn case(name: &'static str, theory: &str, plan: &str, question: Question, truth: f64) -> Case {
    Case {
        name,
        theory: theory.to_owned(),
        plan: plan.to_owned(),
        question,
        truth,
        samples: SAMPLES,
    }
}

pub fn bel(text: &str) -> Question {
    Bel(text.to_owned())
}

pub fn expect(text: &str) -> Question {
    Expect(text.to_owned())
}

/// A plan for [`LINEAR`], and the filter that follows it.
pub struct Log {
    pub plan: String,
    pub filter: Kalman,
}

impl Log {
    pub fn of(steps: usize, step: impl Fn(&mut Self, usize)) -> Self {
        let mut log = Self {
            plan: String::new(),
            filter: Kalman::standard(),
        };
        (1..=steps).for_each(|index| step(&mut log, index));
        log
    }

    pub fn drift(&mut self, variance: f64) -> &mut Self {
        self.plan += &format!("(drift {variance})");
        self.filter.drift(variance);
        self
    }

    fn turn(&mut self) -> &mut Self {
        self.plan += "(turn)";
        self.filter.transform([[0.8, -0.6], [0.6, 0.8]]);
        self
    }

    pub fn read(&mut self, share_of_b: f64, reading: f64, variance: f64) {
        self.plan += &format!("(read {share_of_b} {reading} {variance})");
        self.filter.read([1.0, share_of_b], reading, variance);
    }

    pub fn asking_x(&self, name: &'static str) -> Case {
        case(name, LINEAR, &self.plan, expect("x"), self.filter.mean[0])
    }

    pub fn asking_b(&self, name: &'static str) -> Case {
        case(name, LINEAR, &self.plan, expect("b"), self.filter.mean[1])
    }
}

pub fn answerable() -> Vec<Case> {
    [unweighed(), filters(), surprises(), constants(), formulas()]
        .into_iter()
        .flatten()
        .collect()
}

fn unweighed() -> Vec<Case> {
    let walk = Log::of(99, |log, _| _ = log.drift(1.0));
    let growth = "(define-fluent w 1) (define-ss-exprs w (year) (* w (draw LOGNORMAL 0 .5)))";
    vec![
        case("A wall", ROBOT, "(fwd 4)", bel("(< h 3.1)"), 0.51),
        case(
            "A walk of 99 steps",
            LINEAR,
            &walk.plan,
            bel("(> x 5)"),
            upper_tail(0.5),
        ),
        case(
            "An event of probability 1e-4",
            LINEAR,
            &walk.plan,
            bel("(> x 37)"),
            upper_tail(3.7),
        ),
        case(
            "A lognormal mean, sigma 2",
            growth,
            &"(year)".repeat(16),
            expect("w"),
            2f64.exp(),
        ),
    ]
}

fn filters() -> Vec<Case> {
    let level = Log::of(200, |log, i| {
        log.drift(0.5)
            .read(0.0, 3.0 * (0.1 * i as f64).sin() + jitter(i), 1.0)
    });
    let sharp = Log::of(20, |log, i| log.drift(1.0).read(0.0, jitter(i), 1e-6));
    vec![
        // By quadrature.
        case(
            "PREGO's query",
            ROBOT,
            "(sonar 5) (nfwd -2)",
            bel("(<= h 7)"),
            0.464_342_603,
        ),
        level.asking_x("A level, 200 readings"),
        Case {
            samples: 256,
            ..level.asking_x("The same with 256 samples")
        },
        sharp.asking_x("A sensor 1,000 times finer than the noise"),
        hidden_markov(),
        slippery(),
    ]
}

fn hidden_markov() -> Case {
    let theory = "(define-fluent rain (draw BINARY .5))
        (define-ss-exprs rain (night) (draw BINARY (if rain .95 .05)))
        (define-l-exprs (see wet) (BINARY wet (if rain .7 .2)))";
    let (mut plan, mut rain) = (String::new(), 0.5);
    for is_wet in (0..200).map(|it| jitter(it) > 0.0) {
        plan += &format!("(night) (see {is_wet})");
        rain = 0.05 + 0.9 * rain;
        let (if_rain, if_dry) = if is_wet { (0.7, 0.2) } else { (0.3, 0.8) };
        rain = rain * if_rain / (rain * if_rain + (1.0 - rain) * if_dry);
    }
    case("A hidden Markov model", theory, &plan, bel("rain"), rain)
}

fn slippery() -> Case {
    let theory = LINEAR.replace("GAUSSIAN x q", "GAUSSIAN x (if wet 1.2 1)")
        + "(define-fluent wet (draw BINARY .5))";
    let with_noise = |variance| {
        Log::of(100, move |log, i| {
            log.drift(variance).read(0.0, 1.35 * jitter(i), 1.0)
        })
    };
    let (wet, dry) = (with_noise(1.2), with_noise(1.0));
    let truth = 1.0 / (1.0 + (dry.filter.log_evidence - wet.filter.log_evidence).exp());
    case(
        "A fixed switch on the noise",
        &theory,
        &dry.plan,
        bel("wet"),
        truth,
    )
}

fn surprises() -> Vec<Case> {
    let far = Log::of(1, |log, _| log.read(0.0, 50.0, 1.0));
    let wandered = Log::of(40, |log, i| {
        if i < 40 {
            _ = log.drift(1.0)
        } else {
            log.read(0.0, 60.0, 25.0)
        }
    });
    let outlier = Log::of(200, |log, i| {
        log.drift(0.5)
            .read(0.0, if i == 199 { 12.0 } else { jitter(i) }, 1.0)
    });
    let corner = format!("{LINEAR} (define-poss-exprs (squeeze) (> (+ x b) 8))");
    let squared =
        "(define-fluent x (draw NORMAL .5 1)) (define-l-exprs (see z) (NORMAL z (sqr x) .001))";
    vec![
        far.asking_x("A reading 35 sd away"),
        wandered.asking_x("A reading 7 sd away, after 39 steps"),
        outlier.asking_x("An outlier of 8 sd, after 198 readings"),
        case(
            "A precondition of probability 1e-8",
            &corner,
            "(squeeze)",
            expect("x"),
            mean_above(8.0 / SQRT_2) / SQRT_2,
        ),
        case(
            "Two narrow, unequal modes",
            squared,
            "(see 1)",
            bel("(> x 0)"),
            1.0 / (1.0 + (-1f64).exp()),
        ),
    ]
}

fn constants() -> Vec<Case> {
    let line = Log::of(500, |log, i| {
        log.read(i as f64 / 100.0, 1.0 + 0.007 * i as f64 + jitter(i), 1.0)
    });
    let orbit = Log::of(200, |log, i| {
        log.turn()
            .read(0.0, 2.0 * (0.6435 * i as f64).cos() + jitter(i), 1.0)
    });
    let coin = "(define-fluent p (draw BETA 2 3)) (define-l-exprs (toss heads) (BINARY heads p))";
    let many = format!(
        "(define-type item {}) (define-fluents (w item)) (define-init (w i) (draw NORMAL 0 1))
         (define-l-exprs (weigh z) (GAUSSIAN z (sum ((i item)) (w i)) .01))",
        (0..30).map(|it| format!("i{it} ")).collect::<String>()
    );
    vec![
        line.asking_b("A line through 500 readings"),
        orbit.asking_x("A rotation without noise"),
        case(
            "A coin, 400 tosses",
            coin,
            &"(toss 1) (toss 0) (toss 0) (toss 0)".repeat(100),
            expect("p"),
            102.0 / 405.0,
        ),
        case(
            "Thirty constants and their sum",
            &many,
            "(weigh 15)",
            expect("(w i0)"),
            15.0 / 30.01,
        ),
    ]
}

fn formulas() -> Vec<Case> {
    let theory = "(define-fluents x) (define-ini-p-expr (exp (- (expt (- x 100) 4))))
        (define-ss-exprs x (push d by) (+ x by))
        (define-l-exprs (push d by) (exp (* -2 (abs (- by d)))))";
    let variance = tgamma(0.75) / tgamma(0.25);
    vec![
        case(
            "A prior as a bare formula",
            theory,
            "",
            expect("(sqr (- x 100))"),
            variance,
        ),
        case(
            "Noise as a bare formula",
            theory,
            &"(push 50 _)".repeat(20),
            expect("(sqr (- x 1100))"),
            variance + 10.0,
        ),
    ]
}
