//! What becomes of one case along one branch of a step.

use batc_theory::{Arena, Density, Expr, ExprSet, Function, Op};

use super::affine::{Affine, Unknowns};
use super::checks::decide;
use super::evidence::{Evidence, variance_of};
use super::gaussian::{Model, Pinning};
use super::joint::Joint;
use super::layout::{Entry, Prior};
use super::report::{Blame, Obstacle};

/// A part's expressions, once its finite variables and draws have values.
pub struct Specialised<'a> {
    /// Of the variables that are folded afterwards.
    pub values: &'a [Expr],
    pub log_weights: &'a [Expr],
    /// When each check fails.
    pub failures: &'a [Expr],
}

pub struct Outcome {
    /// Those at `spread` wait for the model's outputs.
    entries: Vec<Entry>,
    pub spread: Vec<usize>,
    pub model: Model<Expr>,
    /// Without those of the model's readings.
    pub log_weights: Vec<Expr>,
    pub failures: Vec<Expr>,
    /// For each of the model's readings, whether it has no noise.
    exact: Vec<Expr>,
    /// For each other term, how many of its readings are point masses.
    hits: Vec<Expr>,
    pub has_density: bool,
}

pub fn is_gaussian(density: Density) -> bool {
    matches!(density, Density::Gaussian | Density::Normal)
}

impl Outcome {
    /// The first `root_count` values are roots, old or fresh.
    pub fn of(
        arena: &mut Arena,
        unknowns: &mut Unknowns,
        mut joint: Joint,
        branch: &Specialised,
        root_count: usize,
        pinning: Pinning,
    ) -> Result<Self, Blame> {
        admit_roots(arena, unknowns, &mut joint, &branch.values[..root_count])?;
        unknowns.find_forms(arena, branch.values)?;
        let forms: Vec<Affine> = branch
            .values
            .iter()
            .map(|&it| unknowns.affine(arena, it))
            .collect::<Result<_, _>>()?;
        let evidence = Evidence::read(arena, unknowns, &mut joint, branch.log_weights)?;
        let mut failures = Vec::new();
        for &fails in branch.failures {
            let fails = decide(arena, unknowns, &joint, fails);
            failures.push(unknowns.certain(arena, fails, Obstacle::Check)?);
        }
        let mut entries: Vec<Entry> = forms.iter().map(|form| Entry::point(form.offset)).collect();
        for (entry, &root) in entries.iter_mut().zip(&branch.values[..root_count]) {
            entry.prior = joint.prior(root).cloned();
        }
        let spread: Vec<usize> = (0..forms.len())
            .filter(|&it| !forms[it].terms.is_empty())
            .collect();

        let mut order: ExprSet = joint.members.keys().copied().collect();
        order.extend(unknowns.within(arena, &[branch.values, branch.log_weights].concat()));
        let position = |unknown| {
            order
                .get_index_of(&unknown)
                .expect("every unknown has been listed")
        };
        let mut model = Model {
            pinning,
            ..joint.model()
        };
        let mut blames = Vec::new();
        for &draw in &order[joint.members.len()..] {
            match gaussian_draw(arena, unknowns, draw) {
                Ok((mean, variance)) => model.draws.push(mean.row(variance, position)),
                Err(blame) => blames.push(blame),
            }
        }
        Blame::first_or_crowd(blames)?;
        model.readings = evidence
            .readings
            .iter()
            .map(|it| it.miss.row(it.variance, position))
            .collect();
        model.outputs = spread
            .iter()
            .map(|&it| forms[it].row(Expr::ZERO, position))
            .collect();
        Ok(Self {
            entries,
            spread,
            model,
            log_weights: evidence.log_weights,
            failures,
            exact: evidence.readings.iter().map(|it| it.is_exact).collect(),
            hits: evidence.hits,
            has_density: evidence.has_density,
        })
    }

    /// How many readings are point masses, given whether the model's were `uncertain`.
    pub fn hits(&self, arena: &mut Arena, uncertain: &[Expr]) -> Expr {
        let mut hits = self.hits.clone();
        for (&is_exact, &is_uncertain) in self.exact.iter().zip(uncertain) {
            let is_certain = arena.not(is_uncertain);
            let is_hit = arena.all([is_exact, is_certain]);
            hits.push(arena.select(is_hit, Expr::ONE, Expr::ZERO));
        }
        arena.sum(hits)
    }

    /// The variables afterwards, given the model's outputs.
    pub fn entries(&mut self, outputs: Vec<Entry>) -> Vec<Entry> {
        let mut entries = std::mem::take(&mut self.entries);
        for (&position, mut output) in self.spread.iter().zip(outputs) {
            for (on, _) in &mut output.loadings {
                *on = self.spread[*on];
            }
            entries[position] = Entry {
                prior: entries[position].prior.take(),
                ..output
            };
        }
        entries
    }
}

/// Puts the roots that are fresh draws at the head of `joint`, each under its own density.
fn admit_roots(
    arena: &mut Arena,
    unknowns: &mut Unknowns,
    joint: &mut Joint,
    roots: &[Expr],
) -> Result<(), Blame> {
    for &draw in roots.iter().rev() {
        let Op::Draw(density) = arena.op(draw) else {
            continue;
        };
        let parameters = arena.operands(draw)[1..].to_vec();
        for &parameter in &parameters {
            unknowns.certain(arena, parameter, Obstacle::within(Op::Draw(density)))?;
        }
        let prior = Prior {
            density,
            parameters,
        };
        joint.put_first(draw, Entry::flat(arena, Some(prior)));
    }
    Ok(())
}

/// Its mean and variance.
fn gaussian_draw(
    arena: &mut Arena,
    unknowns: &mut Unknowns,
    draw: Expr,
) -> Result<(Affine, Expr), Blame> {
    let (density, mean, spread) = match arena.view(draw) {
        (Op::Draw(density), &[_, mean, spread]) if is_gaussian(density) => (density, mean, spread),
        (op, _) => return Err(unknowns.blame(arena, &[draw], Obstacle::within(op))),
    };
    unknowns.certain(arena, spread, Obstacle::Spread)?;
    let (mean, variance) = (
        unknowns.affine(arena, mean)?,
        variance_of(arena, density, spread),
    );
    if !unknowns.has_optional_draws {
        return Ok((mean, variance));
    }
    // A draw in a branch that is not taken is multiplied by zero, so it must be finite.
    let mut tamed = |number| {
        let (size, most) = (arena.call(Function::Abs, &[number]), arena.real(f64::MAX));
        let is_finite = arena.call(Function::AtMost, &[size, most]);
        arena.select(is_finite, number, Expr::ZERO)
    };
    Ok((mean.map(&mut tamed), tamed(variance)))
}
