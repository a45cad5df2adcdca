//! Values by their normal scores, searched and from tables.

use std::f64::consts::{PI, SQRT_2};

use batc_theory::Density::{self, *};
use batc_theory::ScoreTable;

/// The chance beyond a score, on its own side.
fn tail(score: f64) -> f64 {
    0.5 * libm::erfc(score.abs() / SQRT_2)
}

fn ln_below(score: f64) -> f64 {
    match score < 0.0 {
        true => tail(score).ln(),
        false => (-tail(score)).ln_1p(),
    }
}

/// Rising scores that fall anywhere within the pieces.
fn scores(reach: f64) -> Vec<f64> {
    let score = |step| (f64::from(step) + 0.37) * reach / 997.0;
    (-997..997).map(score).collect()
}

fn tabled(density: Density, parameters: &[f64], scores: &[f64]) -> Vec<f64> {
    let mut values = scores.to_vec();
    ScoreTable::new(density, parameters).look_up(&mut values);
    values
}

#[track_caller]
fn assert_values(density: Density, parameters: &[f64], scores: &[f64], truth: impl Fn(f64) -> f64) {
    let values = tabled(density, parameters, scores);
    for pair in values.windows(2) {
        let rounding = 8.0 * f64::EPSILON * pair[0].abs() + 1e-300;
        assert!(
            pair[1] >= pair[0] - rounding,
            "{density:?} {parameters:?}: {pair:?}"
        );
    }
    for (&score, value) in scores.iter().zip(values) {
        let expected = truth(score);
        for found in [value, density.at_score(score, parameters)] {
            assert!(
                (found - expected).abs() <= 1e-9 * expected.abs() + 1e-300,
                "{density:?} {parameters:?} at {score}: {found:e}, not {expected:e}"
            );
        }
    }
}

#[test]
fn continuous_values_match_closed_forms_in_both_tails() {
    let (near, far) = (scores(9.0), scores(36.0));
    assert_values(StudentT, &[1.0, 0.0, 1.0], &near, |z| {
        z.signum() / (PI * tail(z)).tan()
    });
    assert_values(StudentT, &[2.0, 0.0, 1.0], &far, |z| {
        z.signum() * (1.0 - 2.0 * tail(z)) / (2.0 * tail(z) * (1.0 - tail(z))).sqrt()
    });
    assert_values(StudentT, &[1e14, 0.0, 1.0], &near, |z| z);
    assert_values(Gamma, &[1.0, 4.0], &far, |z| -ln_below(-z) / 4.0);
    for shape in [0.02, 0.3, 7.0, 1e4] {
        assert_values(Beta, &[shape, 1.0], &near, |z| (ln_below(z) / shape).exp());
        assert_values(Beta, &[1.0, shape], &near, |z| {
            -(ln_below(-z) / shape).exp_m1()
        });
    }
    assert_values(VonMises, &[0.0, 0.0], &near, |z| {
        z.signum() * PI * (1.0 - 2.0 * tail(z))
    });
    assert_values(VonMises, &[0.0, 1e14], &near, |z| z * 1e-7);
}

#[test]
fn von_mises_tails_match_a_plain_sum() {
    const STEPS: u32 = 200_000;
    for kappa in [0.5, 8.0, 18.0, 40.0, 300.0] {
        let mass_beyond = |start: f64| {
            let step = (PI - start) / f64::from(STEPS);
            let middles = (0..STEPS).map(|it| start + (f64::from(it) + 0.5) * step);
            step * middles
                .map(|it| (kappa * (it.cos() - 1.0)).exp())
                .sum::<f64>()
        };
        for score in [0.3, 2.0, 4.5] {
            let angle = tabled(VonMises, &[0.0, kappa], &[score])[0];
            let share = 0.5 * mass_beyond(angle) / mass_beyond(0.0);
            assert!((share / tail(score) - 1.0).abs() < 1e-7, "{kappa}: {angle}");
        }
    }
}

/// The count at a score, from the masses of 0, 1 and so on, summed from the nearer end.
fn count_at(score: f64, masses: &[f64]) -> f64 {
    let summed = |sum: &mut f64, mass: &f64| {
        *sum += mass;
        Some(*sum)
    };
    let is_short = |sum: &f64| *sum < tail(score);
    let count = match score < 0.0 {
        true => masses.iter().scan(0.0, summed).take_while(is_short).count(),
        false => {
            let sums = masses.iter().rev().scan(0.0, summed);
            masses.len() - 1 - sums.take_while(is_short).count()
        }
    };
    count as f64
}

#[test]
fn counts_match_their_summed_masses() {
    let ln_factorial = |k: f64| libm::lgamma(k + 1.0);
    for scores in [scores(4.0), scores(20.0)] {
        for rate in [1e-9, 0.02, 0.9, 4.0, 11.5, 31.0, 33.0, 250.0, 3000.0_f64] {
            let mass = |k: f64| (k * rate.ln() - rate - ln_factorial(k)).exp();
            let masses: Vec<f64> = (0..5000).map(f64::from).map(mass).collect();
            assert_values(Poisson, &[rate], &scores, |z| count_at(z, &masses));
        }
        for trials in [1, 6, 17, 80, 2000] {
            for p in [1e-6, 0.03, 0.4, 0.5, 0.77, 0.999_f64] {
                let n = f64::from(trials);
                let ways = |k| ln_factorial(n) - ln_factorial(k) - ln_factorial(n - k);
                let mass = |k: f64| (ways(k) + k * p.ln() + (n - k) * (-p).ln_1p()).exp();
                let masses: Vec<f64> = (0..=trials).map(f64::from).map(mass).collect();
                assert_values(Binomial, &[n, p], &scores, |z| count_at(z, &masses));
            }
        }
    }
    assert_values(Poisson, &[0.0], &scores(9.0), |_| 0.0);
    assert_values(Binomial, &[5.0, 0.0], &scores(9.0), |_| 0.0);
    assert_values(Binomial, &[5.0, 1.0], &scores(9.0), |_| 5.0);
}

#[test]
fn tables_follow_the_search_at_any_shape() {
    let scores = scores(8.5);
    for shape in [0.003, 0.15, 0.5, 2.5, 40.0, 9e4, 1e9, 1e15] {
        let cases: [(Density, &[f64]); _] = [
            (StudentT, &[0.2 + shape, 0.0, 1.0]),
            (Gamma, &[shape, 1.0]),
            (Beta, &[shape, shape]),
            (Beta, &[3.0, shape]),
            (VonMises, &[0.0, shape]),
            (Poisson, &[shape]),
        ];
        for (density, parameters) in cases {
            assert_values(density, parameters, &scores, |z| {
                density.at_score(z, parameters)
            });
        }
    }
}

#[test]
fn a_table_gives_the_same_bits_whatever_it_was_asked_before() {
    let (table, scores) = (ScoreTable::new(Gamma, &[0.05, 1.0]), scores(6.0));
    let mut values: Vec<f64> = scores.iter().rev().copied().collect();
    table.look_up(&mut values);
    for (&score, &value) in scores.iter().rev().zip(&values).step_by(41) {
        assert_eq!(tabled(Gamma, &[0.05, 1.0], &[score]), [value]);
    }
}

#[test]
fn nan_stays_nan_and_invalid_parameters_end() {
    for density in [StudentT, VonMises, Beta, Gamma, Poisson, Binomial] {
        let count = density.family().parameters().len();
        assert!(tabled(density, &vec![1.0; count], &[f64::NAN])[0].is_nan());
        assert!(density.at_score(f64::NAN, &vec![1.0; count]).is_nan());
        assert!(tabled(density, &vec![f64::NAN; count], &[0.3])[0].is_nan());
        for invalid in [-1.0, 0.0, 2.5, f64::INFINITY] {
            tabled(density, &vec![invalid; count], &[-40.0, 0.3, f64::INFINITY]);
        }
    }
}
