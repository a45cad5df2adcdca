//! Each test makes traces from a world written in Rust, and reads the theory that is learned.

mod discrete;
mod numeric;
mod reading;
mod rules;
mod trajectories;
mod values;

use std::fmt::Debug;

use batc_learn::{LearnedActions, Traces, learn_actions};
use batc_syntax::Diagnostic;
use rand::SeedableRng;
use rand::rngs::SmallRng;

fn traces(files: &[&str]) -> Result<Traces, Diagnostic> {
    let mut traces = Traces::default();
    for (number, text) in (1..).zip(files) {
        traces.read(&format!("trace-{number}"), text.as_bytes())?;
    }
    Ok(traces)
}

fn learn(files: &[&str]) -> LearnedActions {
    learn_actions(traces(files).unwrap()).unwrap()
}

/// The theory on one line, without its comments.
fn forms(learned: &LearnedActions) -> String {
    let code = learned
        .text
        .lines()
        .filter(|line| !line.trim_start().starts_with(';'));
    code.flat_map(str::split_whitespace)
        .collect::<Vec<_>>()
        .join(" ")
}

#[track_caller]
fn assert_learns(trace: &str, wanted: &[&str]) -> String {
    let learned = learn(&[trace]);
    let forms = forms(&learned);
    for form in wanted {
        assert!(forms.contains(form), "no {form} in\n{}", learned.text);
    }
    assert_eq!(learned.unexplained, 0, "{:?}", learned.notes);
    forms
}

/// A table of `episodes` episodes of eight actions. `act` changes the state and names the action.
fn table<T: Debug, const N: usize>(
    fluents: [&str; N],
    episodes: usize,
    start: impl Fn(&mut SmallRng) -> [T; N],
    act: impl Fn(&mut SmallRng, &mut [T; N]) -> String,
) -> String {
    let mut random = SmallRng::seed_from_u64(1);
    let mut text = format!("episode,action,{}\n", fluents.join(","));
    for episode in 0..episodes {
        let mut state = start(&mut random);
        for step in 0..=8 {
            let action = if step == 0 {
                String::new()
            } else {
                act(&mut random, &mut state)
            };
            let cells: Vec<String> = state.iter().map(|value| format!("{value:?}")).collect();
            text += &format!("{episode},{action},{}\n", cells.join(","));
        }
    }
    text
}

/// The number that follows `prefix` in `forms`.
#[track_caller]
fn number_after(forms: &str, prefix: &str) -> f64 {
    let (_, rest) = forms
        .split_once(prefix)
        .unwrap_or_else(|| panic!("no {prefix} in {forms}"));
    rest.split([' ', ')']).next().unwrap().parse().unwrap()
}
