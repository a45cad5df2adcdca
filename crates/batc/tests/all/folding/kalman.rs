//! Random linear-Gaussian theories against conditioning of the joint Gaussian of all their moments.

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};

use super::{ask, assert_close, assert_moments, log_gaussian, smooth};

/// The mean and covariance of every state so far, with the present one last.
struct Joint {
    mean: Vec<f64>,
    covariance: Vec<Vec<f64>>,
    log_evidence: f64,
}

pub struct System {
    dynamics: Vec<Vec<f64>>,
    /// Whether the control also scales the dynamics.
    is_paced: bool,
    noises: Vec<f64>,
    design: Vec<Vec<f64>>,
    /// For each row of the plan: the control, then each sensor's reading, if it is not missing.
    rows: Vec<(f64, Vec<Option<f64>>)>,
}

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

impl Joint {
    fn standard(size: usize) -> Self {
        let row = |i| (0..size).map(|j| f64::from(i == j)).collect();
        Self {
            mean: vec![0.0; size],
            covariance: (0..size).map(row).collect(),
            log_evidence: 0.0,
        }
    }

    /// Each variable's covariance with a combination of those from `start` on.
    fn with(&self, start: usize, weights: &[f64]) -> Vec<f64> {
        self.covariance
            .iter()
            .map(|row| dot(&row[start..], weights))
            .collect()
    }

    fn add(&mut self, start: usize, weights: &[f64], offset: f64, noise: f64) {
        let mut row = self.with(start, weights);
        self.covariance
            .iter_mut()
            .zip(&row)
            .for_each(|(other, &it)| other.push(it));
        row.push(dot(&row[start..], weights) + noise);
        self.covariance.push(row);
        self.mean.push(dot(&self.mean[start..], weights) + offset);
    }

    fn read(&mut self, start: usize, weights: &[f64], reading: f64) {
        let with = self.with(start, weights);
        let (miss, variance) = (
            reading - dot(&self.mean[start..], weights),
            dot(&with[start..], weights) + 0.5,
        );
        self.log_evidence += log_gaussian(miss, variance);
        for (i, row) in self.covariance.iter_mut().enumerate() {
            self.mean[i] += with[i] * miss / variance;
            row.iter_mut()
                .zip(&with)
                .for_each(|(it, other)| *it -= with[i] * other / variance);
        }
    }

    fn forget_before(&mut self, start: usize) {
        self.mean.drain(..start);
        self.covariance.drain(..start);
        self.covariance
            .iter_mut()
            .for_each(|row| drop(row.drain(..start)));
    }
}

impl System {
    pub fn random(seed: u64, size: usize, length: usize, missing: f64) -> Self {
        let random = &mut StdRng::seed_from_u64(seed);
        let scale = (size as f64).sqrt();
        let mut sparse = |count| {
            (0..count)
                .map(|_| {
                    random.random_range(-1.0..1.0) / scale * f64::from(random.random_bool(0.7))
                })
                .collect::<Vec<_>>()
        };
        let (dynamics, design) = (
            (0..size).map(|_| sparse(size)).collect(),
            (0..2).map(|_| sparse(size)).collect(),
        );
        let noises = sparse(size).into_iter().map(f64::abs).collect();
        let mut row = |_| {
            let mut reading =
                |_| Some(random.random_range(-2.0..2.0)).filter(|_| !random.random_bool(missing));
            let readings = (0..2).map(&mut reading).collect();
            (random.random_range(-1.0..1.0), readings)
        };
        Self {
            dynamics,
            is_paced: false,
            noises,
            design,
            rows: (0..length).map(&mut row).collect(),
        }
    }

    pub fn theory(&self) -> String {
        let combination = |row: &[f64]| {
            row.iter()
                .enumerate()
                .map(|(i, a)| format!("(* {a} x{i})"))
                .collect::<String>()
        };
        let pace = if self.is_paced { "u" } else { "1" };
        let mut text = String::new();
        for (i, (row, noise)) in self.dynamics.iter().zip(&self.noises).enumerate() {
            text += &format!("(define-fluent x{i} (draw NORMAL 0 1))\n");
            text += &format!(
                "(define-ss-exprs x{i} (push u) (+ u (* {pace} (+ {})) (draw GAUSSIAN 0 {noise})))\n",
                combination(row)
            );
        }
        let [a, b] = [0, 1].map(|it| combination(&self.design[it]));
        text + &format!(
            "(define-l-exprs (see a b) (* (GAUSSIAN a (+ {a}) .5) (GAUSSIAN b (+ {b}) .5)))"
        )
    }

    pub fn plan(&self) -> String {
        let spell = |reading: Option<f64>| reading.map_or("_".to_owned(), |it| it.to_string());
        self.rows
            .iter()
            .map(|(u, seen)| format!("(push {u}) (see {} {})\n", spell(seen[0]), spell(seen[1])))
            .collect()
    }

    fn joint(&self, keeps_past: bool) -> Joint {
        let size = self.noises.len();
        let mut joint = Joint::standard(size);
        for (control, readings) in &self.rows {
            let start = joint.mean.len() - size;
            let pace = if self.is_paced { *control } else { 1.0 };
            for (row, &noise) in self.dynamics.iter().zip(&self.noises) {
                let row: Vec<f64> = row.iter().map(|it| pace * it).collect();
                joint.add(start, &row, *control, noise);
            }
            for (row, reading) in self.design.iter().zip(readings) {
                reading
                    .iter()
                    .for_each(|&it| joint.read(start + size, row, it));
            }
            joint.forget_before(if keeps_past { 0 } else { size });
        }
        joint
    }

    fn check_filter(&self) {
        let (joint, last) = (self.joint(false), self.noises.len() - 1);
        let answer = ask(
            &self.theory(),
            &self.plan(),
            &["x0", &format!("(+ x0 x{last})")],
        );
        let covariance = &joint.covariance;
        assert_moments(&answer, 0, joint.mean[0], covariance[0][0]);
        let variance = covariance[0][0] + 2.0 * covariance[0][last] + covariance[last][last];
        assert_moments(&answer, 1, joint.mean[0] + joint.mean[last], variance);
        assert_close(answer.log_evidence, joint.log_evidence);
    }
}

#[test]
fn small_and_large_blocks_match_a_plain_filter() {
    for (seed, size) in (0..).zip([1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 12, 20]) {
        System::random(seed, size, 8, 0.2).check_filter();
    }
}

#[test]
fn a_settled_covariance_is_still_right_and_notices_a_gap() {
    System::random(1, 9, 600, 0.0).check_filter();
    let mut system = System::random(2, 9, 600, 0.0);
    system.rows[597].1[0] = None;
    system.check_filter();
}

#[test]
fn a_covariance_that_never_settles_is_right_at_every_width() {
    for (seed, size) in (0..).zip([7, 8, 15, 17, 33, 41]) {
        System::random(seed, size, 40, 0.3).check_filter();
    }
}

#[test]
fn dynamics_that_change_at_every_step_are_right() {
    for (seed, size) in (0..).zip([3, 9, 18]) {
        let mut system = System::random(seed, size, 30, 0.2);
        system.is_paced = true;
        system.check_filter();
    }
}

#[test]
fn smoothing_matches_conditioning_on_every_reading() {
    for (seed, size) in (0..).zip([1, 2, 3, 4, 8]) {
        let system = System::random(seed, size, 6, 0.2);
        let joint = system.joint(true);
        for (row, answer) in smooth(&system.theory(), &system.plan(), &["x0"])
            .iter()
            .enumerate()
        {
            let place = (row + 1) * size;
            assert_moments(answer, 0, joint.mean[place], joint.covariance[place][place]);
        }
    }
}

#[test]
fn smoothing_keeps_its_digits_under_little_or_no_noise() {
    for (seed, size) in (0..).zip([2, 3, 4, 8]) {
        for noise in [0.0, 1e-22] {
            let mut system = System::random(seed, size, 60, 0.2);
            system.noises.fill(noise);
            // The last variable lasts, and moves the first. All else decays.
            system.dynamics[size - 1] = (1..=size).map(|it| f64::from(it == size)).collect();
            system.dynamics[0][size - 1] = 1.0;
            system.dynamics[0][0] = 0.4;
            let joint = system.joint(true);
            let answers = smooth(&system.theory(), &system.plan(), &["x0"]);
            for (row, answer) in answers.iter().enumerate() {
                let place = (row + 1) * size;
                assert_moments(answer, 0, joint.mean[place], joint.covariance[place][place]);
            }
        }
    }
}

/// With no noise, each state is a combination of the first two. The longer logs underflow.
#[test]
fn a_decay_towards_a_constant_is_smoothed_as_by_least_squares() {
    for (rate, length) in [(0.9, 300), (0.9, 4000), (1e-3, 100), (0.0, 20)] {
        let theory = format!(
            "(define-fluent x (draw NORMAL 0 1)) (define-fluent v (draw NORMAL 0 1))
             (define-ss-exprs x (tick) (+ (* {rate} x) v))
             (define-l-exprs (see z) (GAUSSIAN z x .5))"
        );
        let next = |[x, v]: &[f64; 2]| Some([rate * x, rate * v + 1.0]);
        let design = std::iter::successors(Some([rate, 1.0]), next);
        let design: Vec<[f64; 2]> = design.take(length).collect();
        let (mut start, mut plan) = (Joint::standard(2), String::new());
        for (row, weights) in design.iter().enumerate() {
            let reading = dot(weights, &[-2.0, 0.5]) + (row as f64).sin();
            start.read(0, weights, reading);
            plan += &format!("(tick) (see {reading})\n");
        }
        for (answer, weights) in smooth(&theory, &plan, &["x"]).iter().zip(&design) {
            let variance = dot(weights, &start.with(0, weights));
            assert_moments(answer, 0, dot(weights, &start.mean), variance);
        }
    }
}
