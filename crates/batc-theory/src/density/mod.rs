//! The named densities. Each is one [`Family`], and one line in the table below.

mod counting;
mod finite;
mod large;
mod location;
mod outcomes;
mod point;
mod positive;
mod quantile;
mod table;
mod trials;

use rand::{Rng, RngCore};
use rand_distr::Open01;

use crate::{Arena, Builder, Contents, Expr, Function, Op, Operands, Support, Term};
pub use large::log_rising;
pub use outcomes::{Listing, Possibility};
pub(crate) use point::has_exact_sensor;
pub use point::{Ranked, bonus_for, earns_a_bonus, is_point_mass};
pub use table::ScoreTable;

/// The sizes that a parameter of each kind may have. Beyond them a square overflows, or the spread
/// is lost between neighbouring doubles.
const ANY: Support = Support::POSITIVE;
const SCALE: Support = Support::new(1e-100, 1e100);
const SHAPE: Support = Support::new(1e-100, 1e15);
const COUNT: Support = Support::new(0.0, 1e15);
const HUGE: Support = Support::new(0.0, 1e300);

macro_rules! densities {
    ($($variant:ident $name:literal $family:path,)+) => {
        /// A named family of distributions.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Density {
            $($variant,)+
        }

        impl Density {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            pub fn family(self) -> &'static dyn Family {
                match self {
                    $(Self::$variant => &$family,)+
                }
            }
        }
    };
}

densities! {
    Gaussian "GAUSSIAN" location::Gaussian::ByVariance,
    Normal "NORMAL" location::Gaussian::ByDeviation,
    Uniform "UNIFORM" location::Uniform,
    Laplace "LAPLACE" location::Laplace,
    StudentT "STUDENT-T" location::StudentT,
    VonMises "VON-MISES" location::VonMises,
    Beta "BETA" positive::Beta,
    Gamma "GAMMA" positive::Gamma,
    Exponential "EXPONENTIAL" positive::Exponential,
    LogNormal "LOGNORMAL" positive::LogNormal,
    Discrete "DISCRETE" finite::Discrete,
    Binary "BINARY" finite::Binary,
    Poisson "POISSON" counting::Poisson,
    Binomial "BINOMIAL" counting::Binomial,
}

/// What a variable under a density ranges over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// Reals, integrated.
    Continuous,
    /// One turn about the mean, integrated.
    Circular,
    /// Whole numbers, summed.
    Counting,
    /// Listed values, summed.
    Finite,
}

impl Measure {
    pub fn is_summed(self) -> bool {
        matches!(self, Self::Counting | Self::Finite)
    }
}

/// Everything that batc knows about one density. `p` holds its parameters, in the language's
/// order. Numeric methods give NaN, or any number, for parameters that are not [`Family::valid`].
pub trait Family: Sync {
    /// The parameters' names. Those of `DISCRETE` repeat.
    fn parameters(&self) -> &'static [&'static str];

    /// What valid parameters are, in words.
    fn requirement(&self) -> &'static str;

    fn valid<'b>(&self, p: &[Term<'b>]) -> Term<'b>;

    /// For each parameter, the sizes other than 0 at which its formulas work in doubles.
    fn sizes(&self) -> &'static [Support];

    fn measure(&self) -> Measure {
        Measure::Continuous
    }

    /// How its values are numbered, if they are finitely many.
    fn listing(&self) -> Option<Listing> {
        None
    }

    /// The parameter that can trade places with the variable, if the density is symmetric.
    fn location(&self) -> Option<usize> {
        None
    }

    /// The parameter that only stretches a draw which has no [`Family::quantile_formula`], and the
    /// function by which it does.
    fn scale(&self) -> Option<(usize, Function)> {
        None
    }

    /// A sum, so that the parts which no sample changes can be computed once.
    fn log_density<'b>(&self, x: Term<'b>, p: &[Term<'b>]) -> Term<'b>;

    /// The quantile at `u` as arithmetic, which compiles to wide code.
    fn quantile_formula<'b>(&self, _u: Term<'b>, _p: &[Term<'b>]) -> Option<Term<'b>> {
        None
    }

    fn support(&self, _p: &[f64]) -> Support {
        Support::LINE
    }

    /// The distribution function, for `x` within the support. That of a count rises smoothly from
    /// -1, through its values at the whole numbers.
    fn cdf(&self, x: f64, p: &[f64]) -> f64;

    /// 1 less [`Family::cdf`], with its digits kept where it is small.
    fn tail(&self, x: f64, p: &[f64]) -> f64 {
        match self.location() {
            Some(centre) => self.cdf(2.0 * p[centre] - x, p),
            None => 1.0 - self.cdf(x, p),
        }
    }

    /// [`Density::at_score`], where there is a quicker way than a search.
    fn at_score(&self, _score: f64, _p: &[f64]) -> Option<f64> {
        None
    }

    /// Where that search should start, or NaN.
    fn guess(&self, _score: f64, _p: &[f64]) -> f64 {
        f64::NAN
    }

    /// A draw, where there is a quicker way than inverting [`Family::cdf`].
    fn sample(&self, _p: &[f64], _rng: &mut dyn RngCore) -> Option<f64> {
        None
    }
}

impl Density {
    /// The density with this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        let mut all = Self::ALL.iter().copied();
        all.find(|density| density.name().eq_ignore_ascii_case(name))
    }

    pub fn measure(self) -> Measure {
        self.family().measure()
    }

    /// Whether the parameters are valid. Those that all worlds share must have workable sizes too.
    pub(crate) fn accepts(self, arena: &mut Arena, parameters: &[Expr]) -> Expr {
        let varying = Contents::STATE | Contents::NOISE | Contents::VARIABLE;
        let sizes = parameters.iter().zip(self.family().sizes().iter().cycle());
        let limited: Vec<_> = sizes
            .filter(|&(&it, &sizes)| sizes != ANY && !arena.contains(it, varying))
            .collect();
        let builder = Builder::new(arena);
        let mut accepts = self.family().valid(&builder.terms(parameters));
        for (&parameter, sizes) in limited {
            let size = builder.term(parameter).abs();
            accepts = accepts & size.at_most(sizes.high);
            if sizes.low > 0.0 {
                accepts = accepts & (size.at_least(sizes.low) | size.equals(0.0));
            }
        }
        accepts.expr
    }

    /// The probability of a value at most `x`.
    pub fn cdf(self, x: f64, parameters: &[f64]) -> f64 {
        if x.is_nan() || parameters.iter().any(|value| value.is_nan()) {
            return f64::NAN;
        }
        let support = self.family().support(parameters);
        match x {
            _ if x < support.low => 0.0,
            _ if x >= support.high => 1.0,
            _ if self.measure() == Measure::Counting => self.family().cdf(x.floor(), parameters),
            _ => self.family().cdf(x, parameters),
        }
    }

    /// Whether the parameter at `index` does more than shift or stretch a draw.
    pub fn is_shape(self, index: usize) -> bool {
        let family = self.family();
        family.location() != Some(index) && family.scale().is_none_or(|(it, _)| it != index)
    }

    /// The draw with this score. Its [`Op::AtScore`] reads only the shapes, so that samples which
    /// differ in location or scale can share a [`ScoreTable`].
    pub fn draw_at_score(self, arena: &mut Arena, score: Expr, parameters: &[Expr]) -> Expr {
        let (location, scale) = (self.family().location(), self.family().scale());
        let standard = parameters.iter().enumerate().map(|(index, &it)| match () {
            _ if self.is_shape(index) => it,
            _ if location == Some(index) => Expr::ZERO,
            _ => Expr::ONE,
        });
        let operands: Operands = std::iter::once(score).chain(standard).collect();
        let mut draw = arena.make(Op::AtScore(self), &operands);
        if let Some((index, stretch)) = scale {
            draw = arena.call(stretch, &[draw, parameters[index]]);
        }
        location.map_or(draw, |index| arena.sum([parameters[index], draw]))
    }

    /// One draw.
    pub fn sample(self, parameters: &[f64], rng: &mut dyn RngCore) -> f64 {
        let direct = self.family().sample(parameters, rng);
        direct.unwrap_or_else(|| self.quantile(rng.sample(Open01), parameters))
    }
}

/// Replaces densities by their formulas, and draws by arithmetic on their noise where the
/// quantile has a closed form.
pub fn expand_densities(arena: &mut Arena, roots: &[Expr]) -> Vec<Expr> {
    arena.rewrite(roots, |arena, expr| {
        let (op, operands) = (arena.op(expr), arena.copy_operands(expr));
        let (Op::Density(density) | Op::LogDensity(density) | Op::Draw(density)) = op else {
            return expr;
        };
        let builder = Builder::new(arena);
        let (first, parameters) = (builder.term(operands[0]), builder.terms(&operands[1..]));
        let formula = match op {
            Op::Draw(_) => density.family().quantile_formula(first, &parameters),
            Op::Density(_) => Some(density.family().log_density(first, &parameters).exp()),
            _ => Some(density.family().log_density(first, &parameters)),
        };
        formula.map_or(expr, |term| term.expr)
    })
}

/// `log_density` where `inside` holds, and no weight elsewhere.
fn within<'b>(inside: Term<'b>, log_density: Term<'b>) -> Term<'b> {
    inside.select(log_density, f64::NEG_INFINITY)
}

/// `count * log`, which is 0 for a count of 0 even where `log` is infinite.
fn times_log<'b>(count: Term<'b>, log: Term<'b>) -> Term<'b> {
    count.equals(0.0).select(0.0, count * log)
}

fn ln_complement(probability: Term<'_>) -> Term<'_> {
    (-probability).unary(Function::Log1p)
}

fn is_probability(p: Term<'_>) -> Term<'_> {
    p.at_least(0.0) & p.at_most(1.0)
}
