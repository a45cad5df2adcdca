//! Each stage from a theory's text to an answer.

use std::io;

use batc::{History, Method, Query, Theory};
use criterion::{BatchSize, BenchmarkId, Criterion, SamplingMode, Throughput};

use crate::robot;

const MILLION: usize = 1_000_000;
const THEORIES: [(&str, &str); 4] = [
    ("robot", robot::SOURCE),
    ("unicycle", include_str!("../theories/unicycle.bat")),
    ("quadrotor", include_str!("../theories/quadrotor.bat")),
    ("magnets", include_str!("../theories/magnets.bat")),
];

pub fn parsing(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("parsing");
    for (name, source) in THEORIES {
        group.throughput(Throughput::Bytes(source.len() as u64));
        group.bench_function(name, |it| it.iter(|| Theory::parse(source).unwrap()));
    }
}

pub fn compiling(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("compiling");
    for (name, source) in THEORIES {
        // A theory keeps its code, so each run needs a fresh one.
        let fresh = || Theory::parse(source).unwrap();
        let compile = |theory: &mut Theory| theory.compile().unwrap();
        group.bench_function(name, |it| {
            it.iter_batched_ref(fresh, compile, BatchSize::PerIteration);
        });
    }
}

/// Reading, regressing and printing, at the lengths in the PREGO paper's table.
pub fn regression(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("regression");
    group.sampling_mode(SamplingMode::Flat);
    let theory = robot::theory();
    for length in [20, 80, 500, 5_000, 10_000, MILLION] {
        let history = History::text(robot::noisy_plan(length));
        group.throughput(Throughput::Elements(length as u64));
        group.bench_function(BenchmarkId::from_parameter(length), |it| {
            it.iter(|| {
                let regressed = theory.regress(&history, robot::NEAR).unwrap();
                regressed.write(&mut io::sink()).unwrap();
            });
        });
    }
}

/// Reading and running a million noisy actions on one thread.
pub fn projection(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("projection");
    group.sampling_mode(SamplingMode::Flat);
    group.throughput(Throughput::Elements(MILLION as u64));
    let theory = robot::theory();
    let query = Query::new()
        .after(robot::noisy_plan(MILLION))
        .bel(robot::NEAR)
        .method(Method::Sample)
        .threads(1);
    for samples in [64, 1024] {
        let query = query.clone().samples(samples);
        group.bench_function(BenchmarkId::new("samples", samples), |it| {
            it.iter(|| theory.query(&query).unwrap());
        });
    }
}
