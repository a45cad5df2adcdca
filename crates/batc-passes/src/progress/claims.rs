//! A change of variables: a fluent that is an invertible function of a draw takes over its density.

use batc_theory::{
    Arena, Builder, Contents, Density, Expr, ExprMap, ExprSet, Function, Measure, Op, Position,
    Sort, Term, Theory, solve_factor,
};
use indexmap::IndexMap;

use super::Prior;
use crate::invert::{Dependence, Isolated};
use crate::linear::collect_terms;

/// With more draws to spare than this, the theory is a long history, and stays in its order.
const MOST_SPARE_DRAWS: usize = 8;
/// The limit on nodes times fluents, for changes of variables.
const MOST_WORK: usize = 4_000_000;
/// Where a fluent's spread is this small beside its mean, its draw cannot be had back from it.
const LOST_IN_ROUNDING: f64 = 1e-6;

struct Claims<'a> {
    arena: &'a mut Arena,
    prior: Prior,
    /// The fluent that each of the prior's densities is on.
    owners: IndexMap<Expr, usize>,
}

pub fn claim_draws(theory: &mut Theory, prior: Prior) -> Prior {
    let is_real = |atom: &Expr| theory.sort_of(*atom) == Sort::Real;
    let reals: Vec<Expr> = prior.values.keys().copied().filter(is_real).collect();
    let arena = &mut theory.arena;
    let chancy = prior
        .values
        .values()
        .filter(|&&it| arena.contains(it, Contents::NOISE));
    if arena.find(&prior.roots(), Contents::NOISE).len() > chancy.count() + MOST_SPARE_DRAWS {
        return prior;
    }
    let mut claims = Claims {
        arena,
        prior,
        owners: IndexMap::new(),
    };
    claims.claim_bare_draws();
    let mut waiting: Vec<Expr> = reals
        .into_iter()
        .filter(|&it| !claims.draws_of(it).is_empty())
        .collect();
    if claims.arena.children_first(&claims.prior.roots()).len() * waiting.len() <= MOST_WORK {
        waiting.sort_by_cached_key(|&it| claims.draws_of(it).len());
        for atom in waiting {
            claims
                .draws_of(atom)
                .into_iter()
                .rev()
                .find_map(|draw| claims.claim(atom, draw));
        }
    }
    let Claims {
        arena, mut prior, ..
    } = claims;
    prior.rewrite(|roots| collect_terms(arena, roots));
    for weight in &mut prior.weights {
        *weight = at_a_fluent(arena, *weight).unwrap_or(*weight);
    }
    prior
}

/// A Gaussian weight at a multiple of a fluent, as one in proportion to it at the fluent itself.
fn at_a_fluent(arena: &mut Arena, weight: Expr) -> Option<Expr> {
    let (op @ Op::Density(Density::Gaussian), &[subject, mean, variance]) = arena.view(weight)
    else {
        return None;
    };
    let (mean, variance) = (arena.constant(mean)?, arena.constant(variance)?);
    let [atom] = arena.find(&[subject], Contents::STATE | Contents::NOISE)[..] else {
        return None;
    };
    let line = Dependence::of(arena, subject, atom).line(subject)?;
    let slope = arena.constant(line.slope).filter(|it| it.is_normal())?;
    let moved = [
        (mean - arena.constant(line.offset)?) / slope,
        variance / (slope * slope),
    ];
    let [mean, variance] = moved.map(|it| arena.real(it));
    Some(arena.make(op, &[atom, mean, variance]))
}

impl Claims<'_> {
    /// The draws and fluents that `expr` reads, other than through a draw's parameters.
    fn leaves(&self, expr: Expr) -> Vec<Expr> {
        let mut leaves = Vec::new();
        self.arena.children_first_where(&[expr], |it| {
            let is_leaf = self.arena.is_draw(it) || self.arena.is_state(it);
            leaves.extend(is_leaf.then_some(it));
            !is_leaf
        });
        leaves.sort();
        leaves
    }

    fn draws_of(&self, atom: Expr) -> Vec<Expr> {
        let mut leaves = self
            .prior
            .values
            .get(&atom)
            .map_or(Vec::new(), |&it| self.leaves(it));
        leaves.retain(|&it| self.arena.is_draw(it));
        leaves
    }

    /// The fluents that are draws as they stand.
    fn claim_bare_draws(&mut self) {
        // A summed fluent that a weight's density is at would read as summed and integrated at once.
        let densities = self.arena.find(&self.prior.weights, Contents::DENSITY);
        let subjects: Vec<Expr> = densities
            .iter()
            .map(|&it| self.arena.operands(it)[0])
            .collect();
        let weighed: ExprSet = self.arena.children_first(&subjects).into_iter().collect();
        let mut names = ExprMap::default();
        for (atom, value) in std::mem::take(&mut self.prior.values) {
            match self.arena.op(value) {
                Op::Draw(density)
                    if !(names.contains_key(&value)
                        || density.measure().is_summed() && weighed.contains(&value)) =>
                {
                    let operands = [&[atom], &self.arena.operands(value)[1..]].concat();
                    let factor = self.arena.make(Op::Density(density), &operands);
                    let factor = if self.cancels(value) {
                        Expr::ONE
                    } else {
                        factor
                    };
                    self.own(atom, factor);
                    names.insert(value, atom);
                }
                _ => drop(self.prior.values.insert(atom, value)),
            }
        }
        self.prior
            .rewrite(|roots| self.arena.substitute(roots, &names));
    }

    fn own(&mut self, atom: Expr, density: Expr) {
        self.owners.insert(atom, self.prior.densities.len());
        self.prior.densities.push(density);
    }

    /// A density written by hand was drawn from a stand-in and divided by it. If `draw` is such
    /// a stand-in, this takes the division out, and the fluent needs no other density.
    fn cancels(&mut self, draw: Expr) -> bool {
        let (Op::Draw(stand_in @ Density::StudentT), [_, parameters @ ..]) = self.arena.view(draw)
        else {
            return false;
        };
        let operands = [&[draw], parameters].concat();
        let log = self.arena.make(Op::LogDensity(stand_in), &operands);
        let reciprocal = (-Builder::new(self.arena).term(log)).exp().expr;
        let position = self.prior.weights.iter().position(|&it| it == reciprocal);
        position.map(|it| self.prior.weights.remove(it)).is_some()
    }

    /// Whether anything else that `value` reads depends on `draw`, so that neither comes first.
    fn is_entangled(&self, value: Expr, draw: Expr) -> bool {
        let mut sources: ExprSet = self
            .leaves(value)
            .into_iter()
            .filter(|&it| it != draw)
            .collect();
        let mut next = 0;
        while let Some(&source) = sources.get_index(next) {
            let below = match self.owners.get(&source) {
                Some(&position) => std::slice::from_ref(&self.prior.densities[position]),
                None => self.arena.operands(source),
            };
            sources.extend(below.iter().flat_map(|&it| self.leaves(it)));
            next += 1;
        }
        sources.contains(&draw)
    }

    fn claim(&mut self, atom: Expr, draw: Expr) -> Option<()> {
        let (Op::Draw(density), value) = (self.arena.op(draw), self.prior.values[&atom]) else {
            return None;
        };
        if density.measure() != Measure::Continuous || self.is_entangled(value, draw) {
            return None;
        }
        let dependence = Dependence::of(self.arena, value, draw);
        let isolated = dependence
            .isolate(self.arena, value, atom)
            .filter(|it| it.divisors.is_empty())?;
        let parameters = self.arena.operands(draw)[1..].to_vec();
        let line = dependence.line(value).map(|it| [it.slope, it.offset]);
        if let Some([Some(slope), Some(offset)]) =
            line.map(|it| it.map(|it| self.arena.constant(it)))
            && slope.abs() < LOST_IN_ROUNDING * offset.abs()
        {
            return None;
        }
        let is_fixed = line
            .is_some_and(|it| it.iter().all(|&it| self.arena.constant(it).is_some()))
            && parameters
                .iter()
                .all(|&it| self.arena.constant(it).is_some());
        let factor = match line.and_then(|line| moved(self.arena, density, &parameters, line)) {
            Some(_) if is_fixed && self.cancels(draw) => Expr::ONE,
            Some(moved) => self
                .arena
                .make(Op::Density(density), &[&[atom], &moved[..]].concat()),
            None => with_jacobian(self.arena, density, &parameters, atom, &isolated)?,
        };
        self.prior.values.shift_remove(&atom);
        self.own(atom, factor);
        let names = ExprMap::from_iter([(draw, isolated.value), (value, atom)]);
        self.prior
            .rewrite(|roots| self.arena.substitute(roots, &names));
        Some(())
    }
}

/// The parameters of `slope * x + offset`, if that has a density of the same name as `x`.
fn moved(
    arena: &mut Arena,
    density: Density,
    parameters: &[Expr],
    line: [Expr; 2],
) -> Option<Vec<Expr>> {
    use Density::*;
    let builder = Builder::new(arena);
    let [slope, offset] = line.map(|it| builder.term(it));
    let shift = |it: Term<'_>| (slope * builder.term(it.expr) + offset).expr;
    let stretch = |it: Term<'_>| (slope.abs() * builder.term(it.expr)).expr;
    let is_rising = slope.constant().map(|it| it > 0.0);
    let is_scaling = is_rising == Some(true) && offset.expr == Expr::ZERO;
    Some(match (density, &builder.terms(parameters)[..]) {
        (Gaussian, &[mean, variance]) => vec![shift(mean), (slope.square() * variance).expr],
        (Normal | Laplace, &[mean, scale]) => vec![shift(mean), stretch(scale)],
        (StudentT, &[dof, mean, scale]) => vec![dof.expr, shift(mean), stretch(scale)],
        (Uniform, &[low, high]) if is_rising? => vec![shift(low), shift(high)],
        (Uniform, &[low, high]) => vec![shift(high), shift(low)],
        (Gamma, &[shape, rate]) if is_scaling => vec![shape.expr, (rate / slope).expr],
        (Exponential, &[rate]) if is_scaling => vec![(rate / slope).expr],
        (LogNormal, &[mu, sigma]) if is_scaling => vec![(mu + slope.ln()).expr, sigma.expr],
        _ => return None,
    })
}

/// The old density at the inverse, times the inverse's derivative. It must be one that can be
/// drawn from again, or the theory would be slower to sample than it was.
fn with_jacobian(
    arena: &mut Arena,
    density: Density,
    parameters: &[Expr],
    atom: Expr,
    inverse: &Isolated,
) -> Option<Expr> {
    let mut in_range = Expr::TRUE;
    for node in arena.children_first(&[inverse.value]) {
        if let (Op::Call(Function::Log | Function::Expt), &[base, ..]) = arena.view(node)
            && arena.mentions(base, atom)
        {
            let is_positive = arena.call(Function::Less, &[Expr::ZERO, base]);
            in_range = arena.all([in_range, is_positive]);
        }
    }
    let old = arena.make(
        Op::Density(density),
        &[&[inverse.value], parameters].concat(),
    );
    let product = arena.product([old, inverse.jacobian]);
    let factor = arena.select(in_range, product, Expr::ZERO);
    solve_factor(arena, factor, atom, Position::Variable).map(|_| factor)
}
