//! Weights, moments and resampling against plain loops.

use batc_jit::{Memory, Width};
use batc_theory::{Arena, Expr};
use rand::prelude::*;

use crate::support::{assert_close, filled, store};

const DEAD: f64 = f64::NEG_INFINITY;

/// Log weights in column 0, values in column 1 and each sample's number in column 2.
fn populations() -> impl Iterator<Item = Memory> {
    let shapes = [
        (1, 1.0),
        (7, 1.0),
        (64, 0.0),
        (100, 300.0),
        (1000, 3.0),
        (5003, 40.0),
    ];
    Width::available().flat_map(move |width| {
        shapes.map(|(samples, spread)| {
            let mut rng = StdRng::seed_from_u64(samples as u64);
            let mut log_weight = |sample| {
                if sample % 5 == 1 {
                    DEAD
                } else {
                    -1e4 + spread * rng.random::<f64>()
                }
            };
            let logs: Vec<f64> = (0..samples).map(&mut log_weight).collect();
            let value = |&log: &f64| {
                if log == DEAD {
                    f64::NAN
                } else {
                    1e9 + rng.random::<f64>()
                }
            };
            let values: Vec<f64> = logs.iter().map(value).collect();
            let numbers: Vec<f64> = (0..samples).map(f64::from).collect();
            filled(width, &[&logs, &values, &numbers])
        })
    })
}

fn weights(memory: &Memory, top: f64) -> Vec<f64> {
    memory
        .column(0)
        .iter()
        .map(|log| (log - top).exp())
        .collect()
}

#[test]
fn weights_sum() {
    for mut memory in populations() {
        let sums = memory.weigh(0);
        let weights = weights(&memory, sums.top);
        assert_close(sums.sum / weights.iter().sum::<f64>(), 1.0, 2e-6);
        assert_close(
            sums.sum_squares / weights.iter().map(|w| w * w).sum::<f64>(),
            1.0,
            4e-6,
        );
        assert_eq!(
            memory.column_max(0),
            memory.column(0).iter().copied().fold(DEAD, f64::max)
        );
        assert_close(sums.top, memory.column_max(0), 16.0);
        let rough = memory.weigh_roughly(0);
        assert_close(rough.sum.ln() + rough.top, sums.sum.ln() + sums.top, 0.031);
        assert_close(
            rough.sum_squares.ln() + 2.0 * rough.top,
            sums.sum_squares.ln() + 2.0 * sums.top,
            0.062,
        );
        memory.column_mut(0);
        assert_eq!(memory.weight_sums(0), sums);
        assert_eq!(memory.weigh_both_ways(0), rough);
        assert_eq!(memory.weigh(0), sums);
    }
}

#[test]
fn dead_and_faulty_weights_show_in_the_sum() {
    for width in Width::available() {
        let mut memory = filled(width, &[&[DEAD; 100]]);
        assert_eq!(memory.weigh(0).sum, 0.0);
        memory.resample(0, &[]);
        assert!(memory.parents().iter().copied().eq(0..100));
        assert_eq!(memory.weigh(0).sum, 100.0);
        for (others, fault) in [
            (0.0, f64::NAN),
            (0.0, -f64::NAN),
            (DEAD, f64::NAN),
            (0.0, f64::INFINITY),
        ] {
            memory.column_mut(0).fill(others);
            memory.column_mut(0)[77] = fault;
            assert!(memory.weigh(0).sum.is_nan());
            assert!(memory.weigh_roughly(0).sum.is_nan());
            assert!(memory.weigh_both_ways(0).sum.is_nan());
        }
        store(width, &mut Arena::default(), &[Expr::ONE], &mut memory);
        assert_eq!(memory.weigh(0).sum, 100.0);
    }
}

#[test]
fn moments_keep_their_digits_far_from_zero() {
    for mut memory in populations() {
        let moments = memory.moments(Some(0), 1);
        let quicker = memory.mean_and_variance(Some(0), 1);
        assert_eq!(
            (quicker.mean, quicker.variance),
            (moments.mean, moments.variance)
        );
        let other = memory.mean_and_variance(Some(0), 2);
        assert_eq!(
            memory.means_and_variances(Some(0), [2, 1]),
            [other, quicker]
        );
        let weights = weights(&memory, moments.top);
        let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
            let alive = weights
                .iter()
                .zip(memory.column(1))
                .filter(|(w, _)| **w > 0.0);
            alive.map(|(&w, x)| term(w, x - 1e9)).sum()
        };
        let (weight, squares) = (sum(&|w, _| w), sum(&|w, _| w * w));
        let mean = sum(&|w, x| w * x) / weight;
        assert_close(moments.weight / weight, 1.0, 2e-6);
        assert_close(moments.weight_squares / squares, 1.0, 4e-6);
        assert_close(moments.mean - 1e9, mean, 1e-6);
        assert_close(
            moments.variance,
            sum(&|w, x| w * (x - mean).powi(2)) / weight,
            1e-6,
        );
        let squared = sum(&|w, x| (w * (x - mean)).powi(2));
        assert_close(
            moments.squared_weight_variance / squares,
            squared / squares,
            1e-6,
        );
    }
}

#[test]
fn unweighted_moments_are_those_of_the_whole_numbers() {
    for mut memory in populations() {
        let (count, moments) = (memory.samples() as f64, memory.moments(None, 2));
        assert_eq!((moments.weight, moments.weight_squares), (count, count));
        assert_close(moments.mean, (count - 1.0) / 2.0, 1e-9);
        assert_eq!(memory.squared_gaps(2, 3), 9.0 * (count - 3.0).max(0.0));
        assert_close(moments.variance, (count * count - 1.0) / 12.0, 1e-6);
        memory.column_mut(2).fill(0.1);
        let constant = memory.moments(Some(0), 2);
        assert_eq!((constant.mean, constant.variance), (0.1, 0.0));
    }
}

#[test]
fn each_sample_gets_its_share_of_offspring() {
    for mut memory in populations() {
        let weights = weights(&memory, memory.column_max(0));
        let scale = memory.samples() as f64 / weights.iter().sum::<f64>();
        memory.resample(0, &[2, 1, 2]);
        let parents = memory.parents();
        assert!(parents.is_sorted());
        assert!(
            parents
                .iter()
                .map(|&it| f64::from(it))
                .eq(memory.column(2).iter().copied())
        );
        assert!(memory.column(1).iter().all(|value| !value.is_nan()));
        assert!(memory.column(0).iter().all(|&log| log == 0.0));
        let mut expected = 0.0;
        for (sample, weight) in (0..).zip(weights) {
            expected += weight * scale;
            assert_close(
                parents.partition_point(|&parent| parent <= sample) as f64,
                expected,
                1.01,
            );
        }
    }
}

#[test]
fn resampling_is_unbiased() {
    let mut memory = filled(Width::Portable, &[&[0.0; 3]]);
    let mut firsts = 0;
    for _ in 0..10_000 {
        memory
            .column_mut(0)
            .copy_from_slice(&[0.1, 0.5, 0.4].map(f64::ln));
        memory.resample(0, &[]);
        firsts += u32::from(memory.parents()[0] == 0);
    }
    assert_close(f64::from(firsts), 3000.0, 185.0);
}

#[test]
fn each_sample_gets_a_standard_normal() {
    let normals = Memory::new(100_003, 0, 0).normals();
    assert_eq!(normals.len(), 100_003);
    let moment = |power| normals.iter().map(|it| it.powi(power)).sum::<f64>() / 100_003.0;
    // Each bound is five standard errors.
    assert!(moment(1).abs() < 0.016);
    assert!((moment(2) - 1.0).abs() < 0.023);
    assert!((moment(4) - 3.0).abs() < 0.16);
}

#[test]
fn a_few_heavy_samples_share_a_large_population() {
    const SAMPLES: usize = 300_000;
    for width in Width::available() {
        let mut logs = vec![DEAD; SAMPLES];
        (logs[5], logs[6], logs[200_000]) = (0.5f64.ln(), 0.2f64.ln(), 0.3f64.ln());
        let mut memory = filled(width, &[&logs]);
        memory.resample(0, &[]);
        let runs = memory.parents().chunk_by(|a, b| a == b);
        let families: Vec<(u32, usize)> = runs.map(|run| (run[0], run.len())).collect();
        assert_eq!(families.len(), 3);
        for ((parent, size), expected) in families.into_iter().zip([5, 6, 200_000]) {
            assert_eq!(parent, expected);
            assert_close(
                size as f64,
                logs[parent as usize].exp() * SAMPLES as f64,
                1.2,
            );
        }
    }
}
