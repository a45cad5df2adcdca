//! Benchmarks of the library. Run some with `cargo bench -p batc-benches -- regression`.

mod paper;
mod pipeline;
mod robot;
mod tables;

use std::time::Duration;

use criterion::{Criterion, criterion_group, criterion_main};

fn briefly() -> Criterion {
    Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(2))
}

criterion_group! {
    name = benches;
    config = briefly();
    targets =
        pipeline::parsing,
        pipeline::compiling,
        pipeline::regression,
        pipeline::projection,
        tables::tables,
        paper::questions,
        paper::determinisations,
}
criterion_main!(benches);
