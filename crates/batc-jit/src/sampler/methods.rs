//! The formulas of the wide samplers.

use std::f64::consts::PI;

use batc_theory::{Density, Function, Term};

use crate::routine::Input;

pub const MOST_NOISES: usize = 6;
/// Below this mean, walking up from 0 is quicker than rejection, which needs at least 10.
const WALKING_MEAN: f64 = 32.0;
/// Past this count, differences of log factorials have lost too many digits.
const LARGEST_COUNT: f64 = 1e9;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Gamma,
    /// The variants named `Any` also serve shapes below 1, at some cost.
    AnyGamma,
    Beta,
    AnyBeta,
    StudentT,
    AnyStudentT,
    VonMises,
    PoissonWalk,
    Poisson,
    BinomialWalk,
    Binomial,
}

/// Noise that nothing has used yet.
pub struct Sources<'b>(pub Vec<Term<'b>>);

impl<'b> Sources<'b> {
    fn uniform(&mut self) -> Term<'b> {
        self.0.remove(0)
    }

    fn normal(&mut self) -> Term<'b> {
        self.uniform().unary(Function::NormalQuantile)
    }
}

impl Method {
    pub const COUNT: usize = Self::Binomial as usize + 1;

    /// The methods to try, in order.
    pub fn suited_to(
        density: Density,
        parameters: &[Input<'_>],
    ) -> impl Iterator<Item = Self> + use<> {
        use Method::*;
        let either =
            |has_small_shape, any, plain| [Some(if has_small_shape { any } else { plain }), None];
        let methods = match (density, parameters) {
            (Density::Gamma, [shape, _]) => either(shape.has_any_below(1.0), AnyGamma, Gamma),
            (Density::Beta, [a, b]) => {
                either(a.has_any_below(1.0) || b.has_any_below(1.0), AnyBeta, Beta)
            }
            (Density::StudentT, [dof, _, _]) => {
                either(dof.has_any_below(2.0), AnyStudentT, StudentT)
            }
            (Density::VonMises, [_, _]) => [Some(VonMises), None],
            (Density::Poisson, [rate]) => [
                rate.has_any_below(WALKING_MEAN).then_some(PoissonWalk),
                Some(Poisson),
            ],
            (Density::Binomial, [_, _]) => [Some(BinomialWalk), Some(Binomial)],
            _ => [None, None],
        };
        methods.into_iter().flatten()
    }

    /// Whether its results are a uniform number and a [`Walk`](crate::wide::Walk), not a draw.
    pub fn is_walk(self) -> bool {
        matches!(self, Self::PoissonWalk | Self::BinomialWalk)
    }

    pub fn results<'b>(self, p: &[Term<'b>], noise: &mut Sources<'b>) -> Vec<Term<'b>> {
        let is_any = matches!(self, Self::AnyGamma | Self::AnyBeta | Self::AnyStudentT);
        let mut gamma = |shape| {
            if is_any {
                Gamma::any(shape, noise)
            } else {
                Gamma::from_one(shape, noise)
            }
        };
        vec![match self {
            Self::Gamma | Self::AnyGamma => gamma(p[0]).value() * (1.0 / p[1]),
            Self::Beta | Self::AnyBeta => {
                let (x, y) = (gamma(p[0]), gamma(p[1]));
                x.core / (x.core + y.core * (y.log_factor - x.log_factor).exp())
            }
            Self::StudentT | Self::AnyStudentT => {
                let half = p[0] * 0.5;
                let spread = (half / gamma(half).value()).sqrt();
                p[1] + p[2] * spread * noise.normal()
            }
            Self::VonMises => p[0] + von_mises(p[1], noise),
            Self::Poisson => poisson(p[0], noise),
            Self::Binomial => binomial(p[0], p[1], noise),
            Self::PoissonWalk => return poisson_walk(p[0], noise).into(),
            Self::BinomialWalk => return binomial_walk(p[0], p[1], noise).into(),
        }]
    }
}

fn only_if<'b>(is_accepted: Term<'b>, value: Term<'b>) -> Term<'b> {
    is_accepted.select(value, f64::NAN)
}

/// A draw of unit rate, as `core * exp(log_factor)`, since a small shape's draw can underflow.
struct Gamma<'b> {
    core: Term<'b>,
    log_factor: Term<'b>,
}

impl<'b> Gamma<'b> {
    /// Marsaglia and Tsang (2000), for shapes from 1.
    fn from_one(shape: Term<'b>, noise: &mut Sources<'b>) -> Self {
        let (d, z) = (shape - 1.0 / 3.0, noise.normal());
        let root = 1.0 + z * (1.0 / (d * 9.0).sqrt());
        let cube = root * root * root;
        let log_ratio = z.square() * 0.5 + d * (1.0 - cube + cube.ln());
        Self {
            core: only_if(noise.uniform().below(log_ratio.exp()), d * cube),
            log_factor: z.real(0.0),
        }
    }

    /// A draw of the next shape up, times u^(1 / shape).
    fn any(shape: Term<'b>, noise: &mut Sources<'b>) -> Self {
        let core = Self::from_one(shape + 1.0, noise).core;
        Self {
            core,
            log_factor: noise.uniform().ln() * (1.0 / shape),
        }
    }

    fn value(self) -> Term<'b> {
        self.core * self.log_factor.exp()
    }
}

/// Rejection from a wrapped Cauchy, in the tangent of the half angle.
fn von_mises<'b>(kappa: Term<'b>, noise: &mut Sources<'b>) -> Term<'b> {
    let k = kappa * 4.0;
    // The target over the proposal, at s = sin^2(angle / 2).
    let ratio = |s: Term<'b>| (1.0 + k * s) * (kappa * -2.0 * s).exp();
    let peak = ratio(1.0 / k.binary(Function::Max, 1.0));
    let tangent = (noise.uniform() * PI).unary(Function::Tan) * (1.0 / (1.0 + k).sqrt());
    let s = tangent.square() / (1.0 + tangent.square());
    only_if(
        (noise.uniform() * peak).at_most(ratio(s)),
        tangent.unary(Function::Atan) * 2.0,
    )
}

fn poisson_walk<'b>(rate: Term<'b>, noise: &mut Sources<'b>) -> [Term<'b>; 5] {
    let (zero, mass) = (
        rate.real(0.0),
        only_if(rate.below(WALKING_MEAN), (-rate).exp()),
    );
    [noise.uniform(), mass, rate, zero, zero]
}

/// Counts the rarer outcome.
fn binomial_walk<'b>(trials: Term<'b>, chance: Term<'b>, noise: &mut Sources<'b>) -> [Term<'b>; 5] {
    let (p, origin) = rarer_outcome(trials, chance);
    let mass = only_if(
        (trials * p).below(WALKING_MEAN),
        (trials * (-p).unary(Function::Log1p)).exp(),
    );
    let odds = p / (1.0 - p);
    [noise.uniform(), mass, (trials + 1.0) * odds, odds, origin]
}

/// Its chance, and the number of successes when it never happens.
fn rarer_outcome<'b>(trials: Term<'b>, chance: Term<'b>) -> (Term<'b>, Term<'b>) {
    (
        chance.binary(Function::Min, 1.0 - chance),
        chance.above(0.5).select(trials, 0.0),
    )
}

/// A count from the hat function of Hörmann's transformed rejection (1993).
struct Proposal<'b> {
    count: Term<'b>,
    /// The logarithm of a uniform height under the hat.
    log_height: Term<'b>,
}

impl<'b> Proposal<'b> {
    fn new([a, b, centre, area]: [Term<'b>; 4], noise: &mut Sources<'b>) -> Self {
        let u = noise.uniform() - 0.5;
        let steepness = 1.0 / (0.5 - u.abs());
        Self {
            count: ((a * 2.0 * steepness + b) * u + centre).unary(Function::Floor),
            log_height: (noise.uniform() * area / (a * steepness.square() + b)).ln(),
        }
    }
}

/// Of the size of `count`, which keeps rejected proposals off the function's slow path.
fn log_factorial(count: Term<'_>) -> Term<'_> {
    (count.abs() + 1.0).ln_gamma()
}

fn poisson<'b>(rate: Term<'b>, noise: &mut Sources<'b>) -> Term<'b> {
    let b = 0.931 + 2.53 * rate.sqrt();
    let hat = [
        -0.059 + 0.02483 * b,
        b,
        rate + 0.43,
        1.1239 + 1.1328 / (b - 3.4),
    ];
    let Proposal { count, log_height } = Proposal::new(hat, noise);
    let log_mass = count * rate.ln() - rate - log_factorial(count);
    let is_served = rate.at_least(10.0) & rate.at_most(LARGEST_COUNT);
    only_if(
        is_served & count.at_least(0.0) & log_height.at_most(log_mass),
        count,
    )
}

fn binomial<'b>(trials: Term<'b>, chance: Term<'b>, noise: &mut Sources<'b>) -> Term<'b> {
    let (p, origin) = rarer_outcome(trials, chance);
    let deviation = (trials * p * (1.0 - p)).sqrt();
    let b = 1.15 + 2.53 * deviation;
    let hat = [
        -0.0873 + 0.0248 * b + 0.01 * p,
        b,
        trials * p + 0.5,
        (2.83 + 5.1 / b) * deviation,
    ];
    let Proposal { count, log_height } = Proposal::new(hat, noise);
    let log_mass =
        |k: Term<'b>| k * (p / (1.0 - p)).ln() - log_factorial(k) - log_factorial(trials - k);
    let mode = ((trials + 1.0) * p).unary(Function::Floor);
    let is_served = (trials * p).at_least(10.0) & trials.at_most(LARGEST_COUNT);
    let is_under = count.at_least(0.0)
        & count.at_most(trials)
        & log_height.at_most(log_mass(count) - log_mass(mode));
    only_if(is_served & is_under, (origin - count).abs())
}
