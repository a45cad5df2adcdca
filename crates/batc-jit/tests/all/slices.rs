//! Arithmetic on slices, at lengths on both sides of whole vectors.

use batc_jit::{Coarse, Memory, WeightSums, Width, combine, sum_of, update};

const LENGTHS: [usize; 7] = [1, 7, 31, 32, 33, 100, 257];

/// 1, 2, 3 and so on.
fn counts(length: usize) -> Vec<f64> {
    (1..=length).map(|it| it as f64).collect()
}

#[test]
fn formulas_reach_every_place() {
    for length in LENGTHS {
        let (counts, n) = (counts(length), length as f64);
        let squares = sum_of([&counts, &counts], |[a, b]| a * b);
        assert_eq!(squares, n * (n + 1.0) * (2.0 * n + 1.0) / 6.0);
        let mut values = vec![3.0; length];
        update(&mut values, [&counts], |old, [count]| old * count);
        assert!(values.iter().zip(&counts).all(|(it, k)| *it == 3.0 * k));
        let mut sums = vec![f64::NAN; length];
        let terms = [(2.0, &counts[..]), (-1.0, &values[..])];
        combine::<false>(&mut sums, 5.0, &terms);
        assert!(sums.iter().zip(&counts).all(|(it, k)| *it == 5.0 - k));
        combine::<true>(&mut sums, 5.0, &terms);
        assert!(
            sums.iter()
                .zip(&counts)
                .all(|(it, k)| *it == 5.0 - 7.0 * k * k)
        );
    }
}

#[test]
fn coarse_functions_have_single_precision() {
    for length in LENGTHS {
        let spread = |from: f64, to: f64| {
            let place = |count| from + (to - from) * count / length as f64;
            Vec::from_iter(counts(length).into_iter().map(place))
        };
        let exponents = spread(-64.0, 64.0);
        let mut logs = Vec::from_iter(exponents.iter().map(|it| it.exp()));
        Coarse::Log.apply(&mut logs);
        for (log, exponent) in logs.iter().zip(exponents) {
            assert!((log - exponent).abs() < 3e-7 * exponent.abs().max(1.0));
        }
        for inputs in [spread(-80.0, 0.0), spread(-3.0, 0.0)] {
            let mut values = inputs.clone();
            Coarse::SoftPlus.apply(&mut values);
            for (value, input) in values.iter().zip(inputs) {
                assert!((value - input.exp().ln_1p()).abs() < 1e-6);
            }
        }
    }
}

#[test]
fn weights_are_raised_to_a_power() {
    let logs = [1.0, 4.0, 0.0, 9.0].map(f64::ln);
    let sums = WeightSums::of(&logs, 0.5);
    assert!((sums.top.exp() * sums.sum - 6.0).abs() < 1e-5);
    assert!(((2.0 * sums.top).exp() * sums.sum_squares - 14.0).abs() < 1e-4);
}

#[test]
fn values_kept_elsewhere_follow_their_samples() {
    for (width, length) in Width::available().flat_map(|it| LENGTHS.map(|length| (it, length))) {
        let mut memory = Memory::new(length, 0, 0).with_width(width).unwrap();
        let normals = memory.normals();
        memory.column_mut(0).copy_from_slice(&normals);
        memory.resample(0, &[]);
        let mut heirs = vec![0.0; length];
        memory.inherit(&counts(length), &mut heirs);
        let expected = memory.parents().iter().map(|&it| f64::from(it + 1));
        assert_eq!(heirs, Vec::from_iter(expected));
    }
}

#[test]
fn chi_squared_noise_has_its_moments() {
    const COUNT: usize = 200_003;
    for (width, freedom) in Width::available().flat_map(|it| [3, 8, 11, 35].map(|k| (it, k))) {
        let mut memory = Memory::new(1, 0, freedom as u64).with_width(width).unwrap();
        let mut values = vec![0.0; COUNT];
        memory.fill_with_chi_squared(freedom, &mut values);
        let (k, n) = (freedom as f64, COUNT as f64);
        let moment = |power| values.iter().map(|it| (it - k).powi(power)).sum::<f64>() / n;
        // Each bound is five standard errors.
        assert!(moment(1).abs() < 5.0 * (2.0 * k / n).sqrt());
        assert!((moment(2) - 2.0 * k).abs() < 5.0 * (8.0 * k * (k + 6.0) / n).sqrt());
    }
}
