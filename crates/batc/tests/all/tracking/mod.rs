//! Following logs: online beliefs, tracks, smoothing, fitting, simulation and plots.

mod belief;
mod fit;
mod long_logs;
mod plot;
mod simulate;
mod smooth;
mod track;

use batc::{Column, Theory, Track};

const ROBOT: &str = include_str!("../../../../../fixtures/robot.bat");
const WALK: &str = "(define q 0.5) (define r 2)
    (define-fluent x (draw GAUSSIAN 0 4))
    (define-ss-exprs x (tick) (draw GAUSSIAN x q))
    (define-l-exprs (see z) (GAUSSIAN z x r))";

fn theory(text: &str) -> Theory {
    Theory::parse(text).unwrap()
}

fn numbers<'t>(track: &'t Track, name: &str) -> &'t [f64] {
    match track.column(name) {
        Some(Column::Numbers(numbers)) => numbers,
        other => panic!("`{name}` is {other:?}"),
    }
}

#[track_caller]
fn assert_near(found: f64, expected: f64, within: f64) {
    assert!(
        (found - expected).abs() <= within,
        "{found} is not within {within} of {expected}"
    );
}

fn readings(count: u32) -> Vec<f64> {
    let reading = |it: f64| 3.0 * (0.1 * it).sin() + 1.5 * (it * it).sin();
    (0..count).map(f64::from).map(reading).collect()
}

fn walk_plan(readings: &[f64]) -> String {
    readings
        .iter()
        .map(|it| format!("(tick) (see {it})\n"))
        .collect()
}

#[derive(Clone, Copy)]
struct Normal {
    mean: f64,
    variance: f64,
}

/// The Kalman filter for `WALK`.
fn filtered(readings: &[f64]) -> Vec<Normal> {
    let update = |belief: &mut Normal, reading: &f64| {
        let gain = (belief.variance + 0.5) / (belief.variance + 2.5);
        belief.mean += gain * (reading - belief.mean);
        belief.variance = 2.0 * gain;
        Some(*belief)
    };
    let prior = Normal {
        mean: 0.0,
        variance: 4.0,
    };
    readings.iter().scan(prior, update).collect()
}

/// The Rauch-Tung-Striebel smoother for `WALK`.
fn smoothed(readings: &[f64]) -> Vec<Normal> {
    let mut all = filtered(readings);
    for step in (0..all.len() - 1).rev() {
        let (now, next) = (all[step], all[step + 1]);
        let gain = now.variance / (now.variance + 0.5);
        all[step].mean += gain * (next.mean - now.mean);
        all[step].variance += gain * gain * (next.variance - now.variance - 0.5);
    }
    all
}
