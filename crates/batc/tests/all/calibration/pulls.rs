//! Readings that pull the belief into its own tail, where a plain filter has no samples.

use batc::{Method, Query, Theory, Tracking};

use super::cases::{Log, case, expect, jitter};
use super::grid::Grid;
use super::{Case, last_number};

/// A case, and the log of its evidence.
pub struct Pull {
    pub case: Case,
    log_evidence: f64,
    /// In standard deviations.
    most_error: f64,
}

impl Log {
    fn pull(&self, name: &'static str) -> Pull {
        Pull {
            case: self.asking_x(name),
            log_evidence: self.filter.log_evidence,
            most_error: 0.1,
        }
    }
}

/// About one island in five holds a sample so far out that this reading collapses it.
fn edge_of_collapse() -> Log {
    Log::of(1, |log, _| log.read(0.0, 22.0, 9.0))
}

/// Only the constant can explain the jump, since the level's noise is too slight.
fn dragged_constant() -> Log {
    Log::of(120, |log, i| {
        let share = (i % 2) as f64;
        let jump = if i > 80 { 8.0 * share } else { 0.0 };
        log.drift(0.01).read(share, jitter(i) + jump, 1.0);
    })
}

fn long_ago() -> Log {
    Log::of(400, |log, i| {
        let jump = if i > 150 { 6.0 } else { 0.0 };
        log.drift(0.05).read(0.0, jitter(i) + jump, 1.0);
    })
}

/// Forty readings, which jump by `size` for the last ten.
fn on_a_grid(name: &'static str, noise: Part, sensor: Part, size: f64) -> Pull {
    let theory = format!(
        "(define-fluent x (draw NORMAL 0 1)) (define-ss-exprs x (tick) (+ x (draw {})))
         (define-l-exprs (see z) {})",
        noise.text, sensor.text
    );
    let (mut grid, mut plan) = (Grid::standard(), String::new());
    for step in 1..=40 {
        // Whole tenths put a window's edges between the grid's points.
        let reading = (3.0 * jitter(step)).round() / 10.0 + if step > 30 { size } else { 0.0 };
        plan += &format!("(tick) (see {reading})");
        grid.drift(noise.density);
        grid.read(|x| (sensor.density)(reading - x));
    }
    Pull {
        case: case(name, &theory, &plan, expect("x"), grid.mean()),
        log_evidence: grid.log_evidence,
        most_error: 0.1,
    }
}

/// Some noise, as a theory writes it and as a function.
#[derive(Clone, Copy)]
struct Part {
    text: &'static str,
    density: fn(f64) -> f64,
}

fn normal(x: f64, sd: f64) -> f64 {
    (-0.5 * (x / sd).powi(2)).exp() / (sd * std::f64::consts::TAU.sqrt())
}

pub fn all() -> Vec<Pull> {
    let slight = Part {
        text: "NORMAL 0 .15",
        density: |x| normal(x, 0.15),
    };
    let heavy = Part {
        text: "STUDENT-T 4 0 .15",
        density: |x| 0.375 / 0.15 * (1.0 + (x / 0.3).powi(2)).powf(-2.5),
    };
    let gauge = Part {
        text: "(NORMAL z x 1)",
        density: |x| normal(x, 1.0),
    };
    let sharp_peak = Part {
        text: "(LAPLACE z x .5)",
        density: |x| (-2.0 * x.abs()).exp(),
    };
    let window = Part {
        text: "(UNIFORM z (- x 1) (+ x 1))",
        density: |x| 0.5 * f64::from(x.abs() < 1.0),
    };
    vec![
        edge_of_collapse().pull("A reading 2 sd away, at the edge of collapse"),
        dragged_constant().pull("A jump of 8 sd that drags a constant"),
        long_ago().pull("A jump of 13 sd, 250 readings ago"),
        on_a_grid("A jump under a Laplace sensor", slight, sharp_peak, 4.0),
        // One great draw at any of several steps explains it, which no quadratic can say.
        Pull {
            most_error: 0.3,
            ..on_a_grid("A jump under Student noise", heavy, gauge, 4.0)
        },
        on_a_grid("A jump out of a sensor's window", slight, window, 2.0),
    ]
}

#[test]
fn a_pull_leaves_the_answer_sharp_and_the_evidence_right() {
    for Pull {
        case,
        log_evidence,
        most_error,
    } in all()
    {
        let theory = Theory::parse(&case.theory).unwrap();
        let answer = theory.query(&case.query()).unwrap();
        let (found, name) = (&answer.results[0], case.name);
        assert!(
            (found.value - case.truth).abs() < 4.0 * found.std_error,
            "{name}: {found:?}"
        );
        assert!(
            found.std_error < most_error * found.sd.unwrap(),
            "{name}: {found:?}"
        );
        let miss = answer.log_evidence - log_evidence;
        assert!(miss.abs() < 0.5, "{name}: the evidence is off by {miss}");
    }
}

/// Many samples make the error small, and would show any bias of islands that choose for themselves.
#[test]
fn islands_at_the_edge_of_collapse_act_alike() {
    let case = edge_of_collapse().asking_x("");
    let theory = Theory::parse(&case.theory).unwrap();
    let found = &theory
        .query(
            &Query::new()
                .after(&case.plan)
                .method(Method::Sample)
                .expect("x"),
        )
        .unwrap()
        .results[0];
    assert!(
        (found.value - 2.2).abs() < 4.0 * found.std_error,
        "{found:?}"
    );
    assert!(found.std_error < 0.002, "{found:?}");
}

#[test]
fn a_stream_goes_back_for_a_jump_that_drags_a_constant() {
    let case = dragged_constant().asking_b("");
    let theory = Theory::parse(&case.theory).unwrap();
    let mut errors = [0, 1, 2, 3, 4].map(|seed| {
        let tracking = Tracking::from(case.query().seed(seed));
        let track = theory.track(&tracking).unwrap();
        let (value, error) = (last_number(&track, "b"), last_number(&track, "b std_error"));
        assert!(
            (value - case.truth).abs() < 4.0 * error,
            "{value} ± {error}"
        );
        error
    });
    // Some seeds end with islands that lag, and so with a wide error.
    errors.sort_by(f64::total_cmp);
    assert!(errors[2] < 0.1 * case.truth, "{errors:?}");
}
