//! Breaks an integral over several draws into sums over finite ones and integrals over one.

use batc_passes::users_of_noise;
use batc_theory::{
    Arena, Builder, Contents, Density, Expr, ExprMap, ExprSet, Function, Measure, Op, Support,
    evaluate, expand_densities,
};
use indexmap::IndexMap;

use super::adaptive::integrate;
use super::curve::Curve;
use super::mass::{Mass, Moments};

/// The noises of an integral are the bits of a set.
pub const MOST_NOISES: usize = 64;
/// How many finite draws may depend on each other, and how many values they may take in all.
const MOST_FINITE: usize = 8;
const MOST_CASES: usize = 1024;
/// The work allowed, in lines enclosed: some for any integral, more for each line of its
/// integrand, and a limit for all of one answer.
const LEAST_WORK: usize = 3_000_000;
const WORK_PER_LINE: usize = 3_000;
const MOST_WORK: usize = 80_000_000;

type Noises = u64;

pub struct Reducer<'a> {
    arena: &'a mut Arena,
    work: usize,
    cases: usize,
    /// Whether any variable was integrated, and not summed.
    pub has_integrated: bool,
}

/// Terms of a log weight and the quantities to average, all over the same draws.
#[derive(Clone, Default)]
pub struct Integral {
    pub log_weights: Vec<Expr>,
    pub quantities: Vec<Expr>,
}

impl Integral {
    fn roots(&self) -> Vec<Expr> {
        [&self.log_weights[..], &self.quantities].concat()
    }

    fn map(&self, rewrite: impl FnOnce(&[Expr]) -> Vec<Expr>) -> Self {
        let mut log_weights = rewrite(&self.roots());
        let quantities = log_weights.split_off(self.log_weights.len());
        Self {
            log_weights,
            quantities,
        }
    }
}

impl<'a> Reducer<'a> {
    pub fn new(arena: &'a mut Arena) -> Self {
        Self {
            arena,
            work: 0,
            cases: 0,
            has_integrated: false,
        }
    }

    /// Each quantity is averaged over the draws that it is tied to, and over no others.
    pub fn solve(&mut self, integral: &Integral) -> Option<Mass> {
        let of_root = self.noises_of(&integral.roots())?;
        let (of_weights, of_quantities) = of_root.split_at(integral.log_weights.len());
        let mut tied: Vec<Noises> = vec![0];
        for &noises in of_weights.iter().filter(|&&it| it != 0) {
            let joined = tied
                .extract_if(.., |it| *it & noises != 0)
                .fold(noises, |all, it| all | it);
            tied.push(joined);
        }
        let mut parts: IndexMap<Noises, Vec<usize>> = IndexMap::new();
        for (index, &noises) in of_quantities.iter().enumerate() {
            let met = tied.iter().filter(|&&it| it & noises != 0);
            parts
                .entry(met.fold(noises, |all, it| all | it))
                .or_default()
                .push(index);
        }
        for &noises in &tied {
            parts.entry(noises).or_default();
        }
        // The parts with the most draws are the likeliest to fail, so they go first.
        parts.sort_by_key(|noises, _| noises.count_zeros());
        let mut whole = Mass {
            log: 0.0,
            moments: vec![Moments::default(); of_quantities.len()],
        };
        for (noises, members) in parts {
            let weights = integral.log_weights.iter().zip(of_weights);
            let weights = weights.filter(|&(_, &own)| own & noises != 0 || own == noises);
            let part = self.solve_tied(&Integral {
                log_weights: weights.map(|it| *it.0).collect(),
                quantities: members.iter().map(|&it| integral.quantities[it]).collect(),
            })?;
            if tied.contains(&noises) {
                whole.log += part.log;
            }
            for (&member, moments) in members.iter().zip(part.moments) {
                whole.moments[member] = moments;
            }
        }
        Some(whole)
    }

    fn noises_of(&mut self, roots: &[Expr]) -> Option<Vec<Noises>> {
        let arena = &*self.arena;
        let (mut sets, mut count) = (ExprMap::<Noises>::default(), 0);
        for node in arena.children_first_where(roots, |it| arena.contains(it, Contents::NOISE)) {
            let below = arena.operands(node).iter().filter_map(|it| sets.get(it));
            let mut set = below.fold(0, |all, it| all | it);
            if arena.is_noise(node) {
                set |= Noises::checked_shl(1, count)?;
                count += 1;
            }
            sets.insert(node, set);
        }
        self.work += 20 * sets.len();
        let set_of = |root| sets.get(root).copied().unwrap_or(0);
        (self.work < MOST_WORK).then(|| roots.iter().map(set_of).collect())
    }

    fn solve_tied(&mut self, integral: &Integral) -> Option<Mass> {
        let users = users_of_noise(self.arena, &integral.roots());
        let is_finite = |draws: &&ExprSet| match self.arena.op(draws[0]) {
            Op::Draw(density) => draws.len() == 1 && density.measure() == Measure::Finite,
            _ => false,
        };
        let finite: Vec<Expr> = users.values().filter(is_finite).map(|it| it[0]).collect();
        match (finite.first(), users.first()) {
            (Some(&draw), _) if finite.len() <= MOST_FINITE => self.sum_over(integral, draw),
            (None, Some((&noise, draws))) if users.len() == 1 => {
                self.integrate_over(integral, noise, draws)
            }
            (None, None) => self.constant(integral),
            _ => None,
        }
    }

    fn constant(&mut self, integral: &Integral) -> Option<Mass> {
        let roots = expand_densities(self.arena, &integral.roots());
        let values = evaluate(self.arena, &roots, |_| f64::NAN);
        let (terms, means) = values.split_at(integral.log_weights.len());
        let is_dead = terms.contains(&f64::NEG_INFINITY);
        let log = if is_dead {
            f64::NEG_INFINITY
        } else {
            terms.iter().sum()
        };
        let moments = means
            .iter()
            .map(|&mean| Moments {
                mean,
                variance: 0.0,
            })
            .collect();
        (log < f64::INFINITY).then_some(Mass { log, moments })
    }

    fn sum_over(&mut self, integral: &Integral, draw: Expr) -> Option<Mass> {
        let mut masses = Vec::new();
        for outcome in self.arena.possibilities(draw) {
            self.cases = Some(self.cases + 1).filter(|&it| it <= MOST_CASES)?;
            if outcome.chance != Expr::ZERO {
                let chosen = ExprMap::from_iter([(draw, outcome.value)]);
                let mut case = integral.map(|roots| self.arena.substitute(roots, &chosen));
                case.log_weights.push(outcome.log_chance);
                masses.push(self.solve(&case)?);
            }
        }
        Some(Mass::of_all(masses.iter(), integral.quantities.len()))
    }

    fn integrate_over(
        &mut self,
        integral: &Integral,
        noise: Expr,
        users: &ExprSet,
    ) -> Option<Mass> {
        let variable = Variable::behind(self.arena, noise, users)?;
        let mut integral = integral.map(|roots| self.arena.substitute(roots, &variable.values));
        if variable.support.low == variable.support.high {
            return self.constant(&integral);
        }
        integral.log_weights.push(variable.log_density);
        let integral = integral.map(|roots| expand_densities(self.arena, roots));
        let mut curve = Curve::new(self.arena, &integral.log_weights, &integral.quantities)?;
        let budget =
            (LEAST_WORK + WORK_PER_LINE * curve.size()).min(MOST_WORK.saturating_sub(self.work));
        let mass = integrate(&mut curve, variable.support, budget);
        (self.work, self.has_integrated) = (self.work + curve.work, true);
        mass
    }
}

/// What is integrated in place of a noise. The draw itself keeps the digits of its far tails,
/// which its quantile would lose.
struct Variable {
    /// What stands for the noise, or for the draws of it.
    values: ExprMap<Expr>,
    log_density: Expr,
    support: Support,
}

impl Variable {
    fn behind(arena: &mut Arena, noise: Expr, users: &ExprSet) -> Option<Self> {
        let x = arena.fresh_auxiliary();
        if let (Op::Draw(density), 1) = (arena.op(users[0]), users.len()) {
            return Self::drawn(arena, x, density, users[0]);
        }
        let quantile = Op::Call(Function::NormalQuantile);
        let is_normal = |&it: &Expr| {
            [
                Op::Draw(Density::Gaussian),
                Op::Draw(Density::Normal),
                quantile,
            ]
            .contains(&arena.op(it))
        };
        if !users.iter().all(is_normal) {
            let values = ExprMap::from_iter([(noise, x)]);
            return Some(Self {
                values,
                log_density: Expr::ZERO,
                support: Support::UNIT,
            });
        }
        let draws: Vec<Expr> = users.iter().copied().collect();
        let standard = ExprMap::from_iter([(arena.make(quantile, &[noise]), x)]);
        let formulas = expand_densities(arena, &draws);
        Some(Self {
            values: draws
                .into_iter()
                .zip(arena.substitute(&formulas, &standard))
                .collect(),
            log_density: arena.make(Op::LogDensity(Density::Normal), &[x, Expr::ZERO, Expr::ONE]),
            support: Support::LINE,
        })
    }

    /// A count is the whole part of a variable whose density rises and falls in steps.
    fn drawn(arena: &mut Arena, x: Expr, density: Density, draw: Expr) -> Option<Self> {
        let mut operands = arena.copy_operands(draw);
        let formulas = expand_densities(arena, &operands[1..]);
        let parameters = evaluate(arena, &formulas, |_| f64::NAN);
        let builder = Builder::new(arena);
        let numbers: Vec<_> = parameters.iter().map(|&it| builder.real(it)).collect();
        Some(density.family().valid(&numbers).expr).filter(|&it| it == Expr::TRUE)?;
        let mut support = density.family().support(&parameters);
        if support.low < support.high && !is_resolved(density, &parameters) {
            return None;
        }
        operands[0] = match density.measure() {
            _ if support.low == support.high => arena.real(support.low),
            Measure::Counting => {
                support.high += 1.0;
                arena.call(Function::Floor, &[x])
            }
            _ => x,
        };
        Some(Self {
            values: ExprMap::from_iter([(draw, operands[0])]),
            log_density: arena.make(Op::LogDensity(density), &operands),
            support,
        })
    }
}

/// Whether doubles are fine enough to show the shape of a continuous density.
fn is_resolved(density: Density, parameters: &[f64]) -> bool {
    /// The share of its position that a density's middle half must span.
    const LEAST_SPREAD: f64 = 1e-9;
    let [low, high] = [0.25, 0.75].map(|it| density.quantile(it, parameters));
    density.measure().is_summed() || high - low > LEAST_SPREAD * low.abs().max(high.abs())
}
