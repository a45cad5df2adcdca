//! Each sampler against its distribution function.

use batc_jit::{Memory, Width};
use batc_theory::{Arena, Builder, Density, Expr, Function, Op, expand_densities};

use crate::support::{assert_close, column, memory, store};

const SAMPLES: usize = 200_003;

/// How a draw gets its parameters.
#[derive(Clone, Copy, Debug)]
enum Parameters {
    Uniform,
    InColumns,
}

fn draws(width: Width, density: Density, parameters: &[f64], how: Parameters) -> Vec<f64> {
    let mut arena = Arena::default();
    let mut memory = memory(width, SAMPLES, 7);
    let mut operands = vec![arena.fresh_noise(&[])];
    for (index, &value) in (0..).zip(parameters) {
        memory.column_mut(index).fill(value);
        operands.push(match how {
            Parameters::Uniform => arena.real(value),
            Parameters::InColumns => column(&mut arena, index),
        });
    }
    let draw = arena.make(Op::Draw(density), &operands);
    let values = expand_densities(&mut arena, &[draw]);
    store(width, &mut arena, &values, &mut memory);
    memory.column(0).to_vec()
}

/// The Kolmogorov-Smirnov statistic at every 100th draw, which exceeds 2.2 once in 8000 times.
fn assert_follows(mut draws: Vec<f64>, cdf: impl Fn(f64) -> f64, name: &str) {
    draws.sort_by(f64::total_cmp);
    let count = draws.len() as f64;
    for &point in draws.iter().step_by(100) {
        let share = draws.partition_point(|&draw| draw <= point) as f64 / count;
        let distance = (share - cdf(point)).abs() * count.sqrt();
        assert!(
            distance < 2.2,
            "{name}: {share} lie up to {point}, for {}",
            cdf(point)
        );
    }
}

#[test]
fn draws_follow_their_distribution_functions() {
    use Density::*;
    let cases: &[(Density, &[f64])] = &[
        (Gaussian, &[3.0, 4.0]),
        (Uniform, &[-1.0, 5.0]),
        (Laplace, &[1.0, 2.0]),
        (Exponential, &[0.5]),
        (LogNormal, &[0.0, 0.7]),
        (LogNormal, &[-3.0, 9.0]),
        (LogNormal, &[2.0, 1e-9]),
        (Binary, &[0.3]),
        (Discrete, &[1.0, 0.2, 4.0, 0.5, 9.0, 0.3]),
        (Gamma, &[0.05, 1.0]),
        (Gamma, &[0.6, 2.0]),
        (Gamma, &[1.0, 1.0]),
        (Gamma, &[2.5, 0.1]),
        (Gamma, &[1e4, 1.0]),
        (Beta, &[0.5, 0.7]),
        (Beta, &[2.0, 30.0]),
        (StudentT, &[1.0, 0.0, 1.0]),
        (StudentT, &[4.0, 2.0, 3.0]),
        (StudentT, &[300.0, 0.0, 1.0]),
        (VonMises, &[1.0, 0.0]),
        (VonMises, &[1.0, 3.0]),
        (VonMises, &[0.0, 500.0]),
        (Poisson, &[0.0]),
        (Poisson, &[0.2]),
        (Poisson, &[6.0]),
        (Poisson, &[25.0]),
        (Poisson, &[70.0]),
        (Poisson, &[5000.0]),
        (Binomial, &[10.0, 0.3]),
        (Binomial, &[40.0, 0.95]),
        (Binomial, &[1000.0, 0.4]),
        (Binomial, &[5.0, 1.0]),
        (Binomial, &[1e6, 2e-6]),
    ];
    for &(density, parameters) in cases {
        for width in Width::available() {
            for how in [Parameters::Uniform, Parameters::InColumns] {
                let name = format!("{width}, {density:?} {parameters:?}, {how:?}");
                assert_follows(
                    draws(width, density, parameters, how),
                    |x| density.cdf(x, parameters),
                    &name,
                );
            }
        }
    }
}

fn standard_normal(arena: &mut Arena) -> Expr {
    let noise = arena.fresh_noise(&[]);
    arena.call(Function::NormalQuantile, &[noise])
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    (values.len() as f64).recip() * values.sum::<f64>()
}

#[test]
fn normals_have_their_moments_and_tails_and_no_correlation() {
    const COUNT: usize = 1 << 22;
    let error = 4.0 / (COUNT as f64).sqrt();
    for width in Width::available() {
        let mut arena = Arena::default();
        let mut memory = memory(width, COUNT, 3);
        let noise = standard_normal(&mut arena);
        store(width, &mut arena, &[noise], &mut memory);
        let z = memory.column(0);
        for (power, moment, deviation) in
            [(1, 0.0, 1.0), (2, 1.0, 1.42), (3, 0.0, 3.88), (4, 3.0, 9.8)]
        {
            assert_close(
                mean(z.iter().map(|z| z.powi(power))),
                moment,
                deviation * error,
            );
        }
        let beyond_four = mean(z.iter().map(|z| f64::from(z.abs() > 4.0)));
        assert_close(beyond_four, 6.334e-5, 0.008 * error);
        // The two halves of a Box-Muller pair lie 16 apart, and neighbours share a word.
        for lag in [1, 2, 15, 16, 17, 32] {
            let products = || z.iter().zip(&z[lag..]).map(|(a, b)| a * b);
            assert_close(mean(products()), 0.0, error);
            assert_close(
                mean(products().map(|product| product * product)),
                1.0,
                3.5 * error,
            );
        }
    }
}

#[test]
fn shifts_and_scales_fold_into_noise() {
    let mut arena = Arena::default();
    let noise = standard_normal(&mut arena);
    let builder = Builder::new(&mut arena);
    let folded = (1.0 - ((builder.term(noise) * 0.5 + 3.0) * 0.1 - 2.0) / 7.0).expr;
    let [plain, folded] = [noise, folded].map(|value| {
        let mut memory = memory(Width::Portable, 100, 0);
        store(Width::Portable, &mut arena, &[value], &mut memory);
        memory.column(0).to_vec()
    });
    for (z, found) in plain.into_iter().zip(folded) {
        assert_close(found, 1.0 - ((z * 0.5 + 3.0) * 0.1 - 2.0) / 7.0, 1e-15);
    }
}

#[test]
fn shared_noise_goes_through_the_true_quantile() {
    for width in Width::available() {
        let mut arena = Arena::default();
        let normal = standard_normal(&mut arena);
        let uniform = arena.operands(normal)[0];
        let mut memory = memory(width, 1000, 0);
        store(width, &mut arena, &[uniform, normal], &mut memory);
        for (&u, &z) in memory.column(0).iter().zip(memory.column(1)) {
            assert_close(z, Function::NormalQuantile.apply(&[u]), 1e-14);
            assert_eq!((u * 2f64.powi(53)) % 2.0, 1.0);
        }
    }
}

#[test]
fn tosses_have_their_chances() {
    const COUNT: usize = 1 << 21;
    // The rare chances are settled only by the bits after the first 16.
    for chance in [0.0, 6e-6, 0.3, 1.0 - 6e-6, 1.0] {
        for width in Width::available() {
            let mut arena = Arena::default();
            let noises = [(); 3].map(|()| arena.fresh_noise(&[]));
            let is_on = column(&mut arena, 0);
            let builder = Builder::new(&mut arena);
            let [u, v, w] = noises.map(|noise| builder.term(noise));
            let chosen = builder.term(is_on).select(chance, 0.5);
            let tosses = [
                u.above(1.0 - chance),
                v.below(chance),
                w.above(1.0 - chosen),
            ]
            .map(|it| it.expr);
            let mut memory = memory(width, COUNT, 5);
            memory.column_mut(0)[..COUNT / 2].fill(1.0);
            store(width, &mut arena, &tosses, &mut memory);
            let (on, off) = memory.column(2).split_at(COUNT / 2);
            for (tosses, p) in [
                (memory.column(0), chance),
                (memory.column(1), chance),
                (on, chance),
                (off, 0.5),
            ] {
                let error = (p * (1.0 - p) / tosses.len() as f64).sqrt();
                assert_close(mean(tosses.iter().copied()), p, 3.3 * error);
            }
        }
    }
}

#[test]
fn the_seed_and_the_stream_fix_the_noise() {
    let draw = |mut memory: Memory| {
        let mut arena = Arena::default();
        let values = [standard_normal(&mut arena), arena.fresh_noise(&[])];
        store(Width::Portable, &mut arena, &values, &mut memory);
        [memory.column(0)[7], memory.column(1)[7], memory.uniform()]
    };
    let first = draw(Memory::new(50, 1, 2));
    let mut reseeded = Memory::new(50, 9, 9);
    reseeded.reseed(1, 2);
    assert_eq!(draw(reseeded), first);
    for (seed, stream) in [(2, 1), (1, 3), (0, 2)] {
        let other = draw(Memory::new(50, seed, stream));
        assert!(first.iter().zip(other).all(|(&a, b)| a != b));
    }
}

#[test]
fn exponential_and_laplace_noise_reach_into_their_tails() {
    for width in Width::available() {
        let exponential = draws(width, Density::Exponential, &[1.0], Parameters::Uniform);
        let laplace = draws(width, Density::Laplace, &[0.0, 1.0], Parameters::Uniform);
        assert!(exponential.iter().all(|&it| it > 0.0));
        for (draws, sign, share) in [
            (&exponential, 1.0, 1.0),
            (&laplace, 1.0, 0.5),
            (&laplace, -1.0, 0.5),
        ] {
            let chance = share * (-7.0f64).exp();
            let found = mean(draws.iter().map(|it| f64::from(sign * it > 7.0)));
            assert_close(found, chance, 4.0 * (chance / SAMPLES as f64).sqrt());
        }
    }
}

#[test]
fn uniform_numbers_that_share_a_word_do_not_correlate() {
    let uniforms = draws(
        Width::Portable,
        Density::Uniform,
        &[-1.0, 1.0],
        Parameters::Uniform,
    );
    for lag in [8, 16, 24] {
        let products = uniforms
            .iter()
            .zip(&uniforms[lag..])
            .map(|(a, b)| 3.0 * a * b);
        assert_close(mean(products), 0.0, 4.0 / (SAMPLES as f64).sqrt());
    }
}
