//! Long tables in memory, on a theory that stays exact.

use batc::{Column, Frame, History, Query, Theory, Tracking};
use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};

use crate::robot;

const LEVEL: &str = "(define-fluent level (draw GAUSSIAN 0 100))
    (define-ss-exprs level (tick) (draw GAUSSIAN level 0.1))
    (define-l-exprs (read z) (GAUSSIAN z level 1))";

pub fn tables(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("tables");
    group.sampling_mode(SamplingMode::Flat);
    let theory = Theory::parse(LEVEL).unwrap();
    for rows in [10, 100_000, 1_000_000] {
        let readings = Column::Numbers(robot::moves(rows).collect());
        let frame = Frame::new([("z".to_owned(), readings)]).unwrap();
        let history = History::frame(frame, "(tick) (read z)");
        let query = Query::new().history(history).expect("level");
        group.throughput(Throughput::Elements(rows as u64));
        group.bench_function(BenchmarkId::new("query", rows), |it| {
            it.iter(|| theory.query(&query).unwrap());
        });
        for (name, smooth) in [("track", false), ("smooth", true)] {
            let tracking = Tracking {
                smooth,
                ..query.clone().into()
            };
            group.bench_function(BenchmarkId::new(name, rows), |it| {
                it.iter(|| theory.track(&tracking).unwrap());
            });
        }
    }
}
