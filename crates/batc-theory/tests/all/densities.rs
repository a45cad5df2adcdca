//! Each density's formulas agree with one another, and with a value worked out by hand.

use std::f64::consts::{E, PI, TAU};

use batc_theory::{Arena, Density, Expr, Function, Measure, Op, expand_densities};
use rand::SeedableRng;
use rand::rngs::StdRng;

struct Example {
    density: Density,
    parameters: &'static [f64],
    at: f64,
    value: f64,
}

fn examples() -> Vec<Example> {
    let example = |density, parameters, at, value| Example {
        density,
        parameters,
        at,
        value,
    };
    vec![
        example(
            Density::Gaussian,
            &[1.0, 4.0],
            3.0,
            1.0 / (4.0 * TAU * E).sqrt(),
        ),
        example(
            Density::Normal,
            &[1.0, 2.0],
            3.0,
            1.0 / (4.0 * TAU * E).sqrt(),
        ),
        example(Density::Uniform, &[2.0, 12.0], 3.0, 0.1),
        example(Density::Laplace, &[1.0, 2.0], -1.0, 0.25 / E),
        example(Density::StudentT, &[1.0, 1.0, 2.0], 3.0, 0.25 / PI),
        example(Density::StudentT, &[4.0, 5.0, 1.0], 5.0, 0.375),
        // I0(1) is 1.2660658777520084.
        example(
            Density::VonMises,
            &[0.5, 1.0],
            0.5,
            E / (TAU * 1.266_065_877_752_008_4),
        ),
        // I0(30) is 7.816722978239775e11.
        example(
            Density::VonMises,
            &[0.0, 30.0],
            0.0,
            30f64.exp() / (TAU * 7.816_722_978_239_775e11),
        ),
        example(Density::Beta, &[2.0, 3.0], 0.5, 1.5),
        example(Density::Gamma, &[3.0, 2.0], 0.5, 1.0 / E),
        example(Density::Gamma, &[0.5, 1.0], 1.0, 1.0 / (E * PI.sqrt())),
        example(Density::Exponential, &[2.0], 0.5, 2.0 / E),
        example(Density::LogNormal, &[0.0, 1.0], 1.0, 1.0 / TAU.sqrt()),
        example(Density::Discrete, &[1.0, 2.0, 2.0, 5.0, 4.0, 3.0], 2.0, 0.5),
        example(Density::Binary, &[0.3], 0.0, 0.7),
        example(Density::Poisson, &[2.0], 3.0, 4.0 / (3.0 * E * E)),
        example(Density::Binomial, &[4.0, 0.5], 2.0, 0.375),
    ]
}

impl Example {
    /// The formula for `op` at `first`, unless it has none.
    fn formula(&self, op: Op, first: f64) -> Option<f64> {
        let mut arena = Arena::default();
        let operands: Vec<Expr> = [first]
            .iter()
            .chain(self.parameters)
            .map(|&it| arena.real(it))
            .collect();
        let expr = arena.make(op, &operands);
        let expanded = expand_densities(&mut arena, &[expr])[0];
        arena.constant(expanded)
    }

    fn cdf(&self, x: f64) -> f64 {
        self.density.cdf(x, self.parameters)
    }
}

#[test]
fn every_density_has_an_example() {
    assert!(
        Density::ALL
            .iter()
            .all(|&it| examples().iter().any(|example| example.density == it))
    );
}

#[test]
fn densities_have_their_known_values_and_are_the_slopes_of_their_cdfs() {
    for it in examples() {
        let value = it.formula(Op::Density(it.density), it.at).unwrap();
        assert!(
            (value / it.value - 1.0).abs() < 1e-12,
            "{:?}: {value}",
            it.density
        );
        let width = if it.density.measure().is_summed() {
            1.0
        } else {
            1e-6
        };
        let slope = (it.cdf(it.at + width / 2.0) - it.cdf(it.at - width / 2.0)) / width;
        assert!(
            (slope / it.value - 1.0).abs() < 1e-6,
            "{:?}: {slope}",
            it.density
        );
    }
}

#[test]
fn quantiles_invert_cdfs() {
    for it in examples() {
        for u in [1e-9, 0.013, 0.31, 0.55, 0.87, 1.0 - 1e-6] {
            let x = it.density.quantile(u, it.parameters);
            match it.density.measure() {
                Measure::Continuous | Measure::Circular => {
                    assert!(
                        (it.cdf(x) - u).abs() < 1e-13 + 1e-9 * u,
                        "{:?} at {u}: {x}",
                        it.density
                    );
                }
                _ => assert!(
                    it.cdf(x - 0.5) < u && u <= it.cdf(x),
                    "{:?} at {u}: {x}",
                    it.density
                ),
            }
            if let Some(formula) = it.formula(Op::Draw(it.density), u) {
                assert!(
                    (formula - x).abs() < 1e-7 * (1.0 + x.abs()),
                    "{:?} at {u}: {formula}, {x}",
                    it.density
                );
            }
        }
    }
}

#[test]
fn samplers_follow_their_cdfs() {
    const COUNT: usize = 4000;
    let mut rng = StdRng::seed_from_u64(1);
    for it in examples() {
        let draws: Vec<f64> = (0..COUNT)
            .map(|_| it.density.sample(it.parameters, &mut rng))
            .collect();
        for u in [0.05, 0.3, 0.5, 0.7, 0.95] {
            let x = it.density.quantile(u, it.parameters);
            let share = draws.iter().filter(|&&draw| draw <= x).count() as f64 / COUNT as f64;
            assert!(
                (share - it.cdf(x)).abs() < 2.0 / (COUNT as f64).sqrt(),
                "{:?} at {x}: {share}",
                it.density
            );
        }
    }
}

#[test]
fn cdfs_keep_their_digits_at_extreme_parameters() {
    use Density::*;
    // Past the mean by one deviation, a nearly normal density has this much behind it.
    const NORMAL: f64 = 0.841_344_746_068_543;
    let none_or_one = (1.0 + 1e9 * 2e-9) * (1e9 * f64::ln_1p(-2e-9)).exp();
    let cases: [(Density, &[f64], f64, f64); _] = [
        // These four are SciPy's.
        (Beta, &[1e6, 1e6], 0.500_01, 0.511_282_285_937_075_8),
        (Binomial, &[1e6, 0.5], 500_010.0, 0.508_377_171_464_063_7),
        (Gamma, &[1e9, 1.0], 1_000_000_100.0, 0.501_265_769_316_089_7),
        (Poisson, &[1e9], 1_000_000_100.0, 0.501_269_974_536_538),
        (Beta, &[2.0, 1e9], 2e-9, 1.0 - none_or_one),
        (Beta, &[9e4, 9e4], 0.5, 0.5),
        (Binomial, &[1e18, 1e-18], 1.0, 2.0 / E),
        (
            Binomial,
            &[2f64.powi(72), 0.5],
            2f64.powi(71) + 2f64.powi(35),
            NORMAL,
        ),
        (
            Poisson,
            &[2f64.powi(70)],
            2f64.powi(70) + 2f64.powi(35),
            NORMAL,
        ),
        (StudentT, &[1e14, 0.0, 1.0], 1.0, NORMAL),
        (StudentT, &[1.0, 0.0, 1.0], -1e100, 1e-100 / PI),
    ];
    for (density, parameters, x, expected) in cases {
        let found = density.cdf(x, parameters);
        assert!(
            (found / expected - 1.0).abs() < 1e-9,
            "{density:?} {parameters:?}: {found}"
        );
    }
}

#[test]
fn a_small_gamma_shape_has_mass_near_zero() {
    // The gamma function of 3/2 is half the root of pi.
    let below = 1e-8 / (PI.sqrt() / 2.0);
    let tail = Function::GammaTail.apply(&[0.5, 1e-16]);
    assert!((tail - (1.0 - below)).abs() < 1e-15, "{tail}");
}

#[test]
fn densities_keep_their_digits_at_large_parameters() {
    use Density::*;
    // Each is within 1e-12 of a normal density at its peak, or else of a Poisson's.
    let peak = |variance: f64| 1.0 / (TAU * variance).sqrt();
    let cases: [(Density, &[f64], f64, f64); _] = [
        (Poisson, &[1e14], 1e14, peak(1e14)),
        (Binomial, &[1e14, 0.5], 5e13, peak(2.5e13)),
        (Binomial, &[1e15, 2e-15], 3.0, 4.0 / (3.0 * E * E)),
        (Gamma, &[1e14, 1e14], 1.0, peak(1e-14)),
        (Beta, &[1e14, 1e14], 0.5, peak(1.25e-15)),
        (Beta, &[1.0, 1e14], 1e-14, 1e14 / E),
        (StudentT, &[1e15, 0.0, 1.0], 0.0, peak(1.0)),
        (VonMises, &[0.0, 1e14], 1e-7, peak(1e-14) / E.sqrt()),
    ];
    for (density, parameters, at, value) in cases {
        let example = Example {
            density,
            parameters,
            at,
            value,
        };
        let found = example.formula(Op::Density(density), at).unwrap();
        assert!(
            (found / value - 1.0).abs() < 1e-9,
            "{density:?} {parameters:?}: {found}"
        );
    }
}
