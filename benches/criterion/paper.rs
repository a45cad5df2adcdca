//! The experiments of Belle and Levesque, "PREGO: An Action Language for Belief-Based Cognitive
//! Robotics in Continuous Domains" (AAAI 2014), figures 4 and 5.

use std::io;

use batc::{History, Query, Theory};
use criterion::{BenchmarkId, Criterion, SamplingMode};

use crate::robot;

/// D2 stands three outcomes in for a noisy move: the mean, and one deviation to either side.
const SLIPS: [f64; 3] = [-1.0, 0.0, 1.0];

/// Degrees of belief at the default tolerance.
pub fn questions(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("paper");
    group.sampling_mode(SamplingMode::Flat);
    let theory = robot::theory();
    for length in [6, 24, 96] {
        for (name, plan) in [
            ("Q1 noisy", robot::noisy_plan(length)),
            ("Q2 sensing", robot::sensing_plan(length)),
            ("Q3 noise-free", robot::noise_free_plan(length)),
        ] {
            let query = Query::new().after(plan).bel(robot::NEAR).threads(1);
            group.bench_function(BenchmarkId::new(name, length), |it| {
                it.iter(|| theory.query(&query).unwrap());
            });
        }
    }
}

/// One regression of a belief, against a classical regression for each initial state (D1) and for
/// each sequence of outcomes (D2).
pub fn determinisations(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("determinisation");
    group.sampling_mode(SamplingMode::Flat);
    let theory = robot::theory();
    for length in [2, 4, 6, 96] {
        let noisy = History::text(robot::noisy_plan(length));
        group.bench_function(BenchmarkId::new("belief", length), |it| {
            it.iter(|| {
                let regressed = theory.regress(&noisy, robot::NEAR).unwrap();
                regressed.write(&mut io::sink()).unwrap();
            });
        });
        for states in [20, 100] {
            let plan = [History::text(robot::noise_free_plan(length))];
            group.bench_function(BenchmarkId::new(format!("D1 {states}"), length), |it| {
                it.iter(|| regress_classically(&theory, states, &plan));
            });
            // There are 3^length sequences.
            if length <= 6 {
                let plans = outcome_sequences(length);
                group.bench_function(BenchmarkId::new(format!("D2+D1 {states}"), length), |it| {
                    it.iter(|| regress_classically(&theory, states, &plans));
                });
            }
        }
    }
}

/// As in the paper, no initial state reuses another's work.
fn regress_classically(theory: &Theory, states: usize, plans: &[History]) {
    for plan in (0..states).flat_map(|_| plans) {
        let regressed = theory.regress_formula(plan, robot::NEAR).unwrap();
        regressed.write(&mut io::sink()).unwrap();
    }
}

fn outcome_sequences(length: usize) -> Vec<History> {
    let mut plans = vec![String::new()];
    for distance in robot::moves(length) {
        let outcomes = |plan: &String| SLIPS.map(|it| format!("{plan}(fwd {:.4})", distance + it));
        plans = plans.iter().flat_map(outcomes).collect();
    }
    plans.into_iter().map(History::text).collect()
}
