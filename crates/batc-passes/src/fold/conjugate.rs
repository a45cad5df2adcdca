//! Beta and Gamma priors under the likelihoods that keep them so.

use std::f64::consts::LN_2;

use batc_theory::{Arena, Builder, Density, Expr, Term, log_rising};

use super::joint::OfRoot;
use super::layout::Prior;

/// A density with one parameter that is a multiple of a root, plus an offset.
pub struct Likelihood<'a> {
    pub density: Density,
    /// The value seen, then the parameters but the last, which is `last`.
    pub known: &'a [Expr],
    pub last: OfRoot,
    /// Where this is false, the likelihood is 1.
    pub applies: Expr,
}

/// `scale * u^power * (1 - u)^decay` for a Beta's `u`, or with `exp(-decay * u)` for a Gamma's.
struct Kernel<'b> {
    log_scale: Term<'b>,
    power: Term<'b>,
    decay: Term<'b>,
}

impl Prior {
    pub fn beta_shapes(&self) -> Option<[Expr; 2]> {
        match (self.density, &self.parameters[..]) {
            (Density::Beta, &[a, b]) => Some([a, b]),
            (Density::Uniform, &[Expr::ZERO, Expr::ONE]) => Some([Expr::ONE; 2]),
            _ => None,
        }
    }

    /// Its shape and rate.
    pub fn gamma_parameters(&self) -> Option<[Expr; 2]> {
        match (self.density, &self.parameters[..]) {
            (Density::Gamma, &[shape, rate]) => Some([shape, rate]),
            (Density::Exponential, &[rate]) => Some([Expr::ONE, rate]),
            _ => None,
        }
    }

    /// Takes in `likelihood` and returns its log evidence, if the two are conjugate.
    pub fn absorb(&mut self, arena: &mut Arena, likelihood: &Likelihood) -> Option<Expr> {
        let is_reversed = (
            arena.constant(likelihood.last.scale),
            likelihood.last.offset,
        ) == (Some(-1.0), Expr::ONE);
        let builder = Builder::new(arena);
        let (density, parameters, kernel) = match (self.beta_shapes(), self.gamma_parameters()) {
            (Some(shapes), _) => (
                Density::Beta,
                shapes,
                likelihood.of_share(&builder, is_reversed)?,
            ),
            (_, Some(parameters)) => (Density::Gamma, parameters, likelihood.of_rate(&builder)?),
            _ => return None,
        };
        let [a, b] = parameters.map(|it| builder.term(it));
        // Impossible or faulty readings must leave valid parameters behind.
        let counts = builder.term(likelihood.applies) & kernel.log_scale.above(f64::NEG_INFINITY);
        let (power, decay) = (
            counts.select(kernel.power, 0.0),
            counts.select(kernel.decay, 0.0),
        );
        let log_integral = match (density, likelihood.density) {
            (Density::Beta, Density::Binary) => (power.equals(1.0).select(a, b) / (a + b)).ln(),
            (Density::Beta, _) => {
                log_rising(a, power) + log_rising(b, decay) - log_rising(a + b, power + decay)
            }
            _ => {
                log_rising(a, power)
                    - a * (decay / b).unary(batc_theory::Function::Log1p)
                    - power * (b + decay).ln()
            }
        };
        *self = Self {
            density,
            parameters: vec![(a + power).expr, (b + decay).expr],
        };
        Some(
            builder
                .term(likelihood.applies)
                .select(kernel.log_scale + log_integral, 0.0)
                .expr,
        )
    }
}

impl Likelihood<'_> {
    /// Its log density with `last` for the last parameter.
    fn log_at<'b>(&self, builder: &'b Builder, last: Term<'b>) -> Term<'b> {
        let mut parameters = builder.terms(&self.known[1..]);
        parameters.push(last);
        self.density
            .family()
            .log_density(builder.term(self.known[0]), &parameters)
    }

    fn of_share<'b>(&self, builder: &'b Builder, is_reversed: bool) -> Option<Kernel<'b>> {
        let trials = match self.density {
            _ if !is_reversed && (self.last.scale, self.last.offset) != (Expr::ONE, Expr::ZERO) => {
                return None;
            }
            Density::Binary => builder.real(1.0),
            Density::Binomial => builder.term(self.known[1]),
            _ => return None,
        };
        let hits = builder.term(self.known[0]);
        let (power, decay) = if is_reversed {
            (trials - hits, hits)
        } else {
            (hits, trials - hits)
        };
        let log_scale = self.log_at(builder, builder.real(0.5)) + trials * LN_2;
        Some(Kernel {
            log_scale,
            power,
            decay,
        })
    }

    fn of_rate<'b>(&self, builder: &'b Builder) -> Option<Kernel<'b>> {
        let (seen, scale) = (builder.term(self.known[0]), builder.term(self.last.scale));
        let (power, decay) = match self.density {
            _ if self.last.offset != Expr::ZERO => return None,
            Density::Poisson => (seen, scale),
            Density::Exponential => (builder.real(1.0), scale * seen),
            Density::Gamma => (builder.term(self.known[1]), scale * seen),
            _ => return None,
        };
        Some(Kernel {
            log_scale: self.log_at(builder, scale) + decay,
            power,
            decay,
        })
    }
}
