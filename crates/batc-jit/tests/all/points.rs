//! Sobol points.

use batc_jit::{Memory, SobolRun, Width};
use batc_theory::special::normal_quantile;

fn run(dimension: usize, first: usize) -> SobolRun {
    SobolRun {
        dimension,
        first,
        scramble: 0x9e37_79b9_u32.rotate_left(5 * dimension as u32),
        shift: 0x1234_5678_9abc_def0_u64.rotate_left(7 * dimension as u32),
    }
}

fn uniforms(width: Width, run: SobolRun, count: usize) -> Vec<f64> {
    let mut memory = Memory::new(count, 0, 0).with_width(width).unwrap();
    memory.set_uniform_points(0, run);
    memory.column(0).to_vec()
}

#[test]
fn points_fill_each_box_once() {
    const BITS: u32 = SobolRun::LONGEST.ilog2();
    for width in Width::available() {
        let points = |dimension| uniforms(width, run(dimension, 0), SobolRun::LONGEST);
        let strips = [(2, BITS), (11, BITS)];
        for (dimension, bits) in [(1, 0), (1, 5), (1, 8), (1, BITS)]
            .into_iter()
            .chain(strips)
        {
            let cell = |it: f64, bits: u32| (it * f64::from(1 << bits)) as usize;
            let pairs = points(0).into_iter().zip(points(dimension));
            let boxes = pairs.map(|(x, y)| cell(x, BITS - bits) << bits | cell(y, bits));
            let mut boxes = Vec::from_iter(boxes);
            boxes.sort_unstable();
            assert!(boxes.into_iter().eq(0..SobolRun::LONGEST));
        }
    }
}

#[test]
fn a_run_goes_on_where_another_stopped() {
    let whole = uniforms(Width::Portable, run(3, 0), 3000);
    for width in Width::available() {
        for (first, count) in [(32, 480), (992, 77), (2048, 952)] {
            assert_eq!(
                uniforms(width, run(3, first), count),
                whole[first..][..count]
            );
        }
    }
}

#[test]
fn normal_points_are_the_quantiles_of_the_uniform_ones() {
    for width in Width::available() {
        let mut memory = Memory::new(SobolRun::LONGEST, 0, 0)
            .with_width(width)
            .unwrap();
        memory.set_uniform_points(0, run(1, 0));
        memory.set_normal_points(1, run(1, 0));
        let mut excess_variance = 0.0;
        for (&uniform, &normal) in memory.column(0).iter().zip(memory.column(1)) {
            let expected = normal_quantile(uniform);
            assert!((normal - expected).abs() < 1e-6, "{normal} at {uniform}");
            excess_variance += (normal * normal - expected * expected) / SobolRun::LONGEST as f64;
        }
        assert!(excess_variance.abs() < 1.5e-7, "{excess_variance}");
    }
}
