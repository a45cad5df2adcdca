//! Random hidden Markov models against the forward and backward recursions.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{ask, assert_close, log_gaussian, smooth};

struct Chain {
    table: Vec<Vec<f64>>,
    readings: Vec<f64>,
}

impl Chain {
    fn random(seed: u64, size: usize, density: f64) -> Self {
        let random = &mut StdRng::seed_from_u64(seed);
        let mut row = |from: usize| {
            let mut weight = |to| {
                random.random::<f64>()
                    * f64::from(to == (from + 1) % size || random.random_bool(density))
            };
            let weights: Vec<f64> = (0..size).map(&mut weight).collect();
            weights
                .iter()
                .map(|it| it / weights.iter().sum::<f64>())
                .collect()
        };
        let table = (0..size).map(&mut row).collect();
        Self {
            table,
            readings: (0..10)
                .map(|_| random.random_range(0.0..size as f64))
                .collect(),
        }
    }

    fn theory(&self) -> String {
        let clause = |(from, row): (usize, &Vec<f64>)| {
            let pairs: String = row
                .iter()
                .enumerate()
                .map(|(to, chance)| format!(" {to} {chance}"))
                .collect();
            format!("[({from}) (draw DISCRETE{pairs})]\n")
        };
        let clauses: String = self.table.iter().enumerate().map(clause).collect();
        format!(
            "(define-fluent s 0) (define-ss-exprs s (tick) (case s {clauses})) (define-l-exprs (see z) (GAUSSIAN z s 90))"
        )
    }

    fn plan(&self) -> String {
        self.readings
            .iter()
            .map(|it| format!("(tick) (see {it})\n"))
            .collect()
    }

    /// The weight of each last state, counting each path `factor(row, state)` times for each row.
    fn weights(&self, factor: impl Fn(usize, usize) -> f64) -> Vec<f64> {
        let states = 0..self.table.len();
        let mut weights: Vec<f64> = states.clone().map(|it| f64::from(it == 0)).collect();
        for (row, reading) in self.readings.iter().enumerate() {
            let next = |to: usize| {
                let arrived: f64 = weights
                    .iter()
                    .zip(&self.table)
                    .map(|(weight, from)| weight * from[to])
                    .sum();
                arrived * log_gaussian(reading - to as f64, 90.0).exp() * factor(row, to)
            };
            weights = states.clone().map(next).collect();
        }
        weights
    }

    /// The mean of the state after `row`, given all the readings.
    fn mean_after(&self, row: usize) -> f64 {
        let counted = self.weights(|at, state| if at == row { state as f64 } else { 1.0 });
        counted.iter().sum::<f64>() / self.evidence()
    }

    fn evidence(&self) -> f64 {
        self.weights(|_, _| 1.0).iter().sum()
    }
}

#[test]
fn sparse_and_dense_chains_match_the_forward_recursion() {
    for (seed, (size, density)) in (0..).zip([(2, 1.0), (5, 0.3), (12, 0.1), (30, 1.0), (40, 0.7)])
    {
        let chain = Chain::random(seed, size, density);
        let answer = ask(&chain.theory(), &chain.plan(), &["s"]);
        assert_close(answer.results[0].value, chain.mean_after(9));
        assert_close(answer.log_evidence, chain.evidence().ln());
    }
}

#[test]
fn smoothing_matches_a_sum_over_paths() {
    for (seed, (size, density)) in (0..).zip([(2, 1.0), (5, 0.3), (12, 0.9)]) {
        let chain = Chain::random(seed, size, density);
        for (row, answer) in smooth(&chain.theory(), &chain.plan(), &["s"])
            .iter()
            .enumerate()
        {
            assert_close(answer.results[0].value, chain.mean_after(row));
        }
    }
}
