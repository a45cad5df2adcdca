//! Exact readings of a continuous quantity that is sampled.
//!
//! No sample hits such a reading. Where every world reads it so, none survives and the sampler says
//! as much. Where other worlds read it with a density, they would quietly take all the weight, so it
//! is made a fault.

use std::collections::BTreeSet;

use batc_theory::{
    Arena, Builder, Contents, Expr, ExprMap, ExprSet, FluentId, Function, Op, Ranked, Step, Theory,
    first_fault, guard, is_point_mass,
};

use super::continuous::{continuous_fluents, ingredients};
use super::outcome::is_gaussian;
use super::{Folder, Layout};

/// Where a step's continuous state variables are held.
struct Continuous {
    sampled: ExprSet,
    folded: ExprSet,
}

impl Folder {
    /// `step` with a fault for each such reading, if it has any.
    pub fn refusing_unseen(
        &mut self,
        theory: &mut Theory,
        layout: &Layout,
        step: &Step,
        varying: &ExprSet,
    ) -> Option<Step> {
        if varying.is_empty() {
            return None;
        }
        let mut refusing = None;
        for (index, &term) in step.log_weights.iter().enumerate() {
            for (reading, is_point) in exact_readings(&mut theory.arena, term) {
                let fluents = self
                    .continuous
                    .get_or_insert_with(|| continuous_fluents(theory));
                let held = Continuous::of(&theory.arena, fluents, layout, varying, reading);
                let Some(&culprit) = held.sampled.first() else {
                    continue;
                };
                let arena = &mut theory.arena;
                let differs = |it: &Expr| {
                    varying.contains(it) || layout.variables().any(|folded| folded == *it)
                };
                let is_contested = arena.find(&[is_point], Contents::STATE).iter().any(differs)
                    || !held.folded.is_empty()
                    || has_rival(arena, term);
                let is_unseen = held.is_unseen(arena, reading, is_point);
                if is_contested && is_unseen != Expr::FALSE {
                    let failure = self.unseen_failure(theory, culprit);
                    let step = refusing.get_or_insert_with(|| step.clone());
                    refuse(&mut theory.arena, step, index, reading, is_unseen, failure);
                }
            }
        }
        refusing
    }

    /// A check that always fails, and blames `fluent`.
    fn unseen_failure(&mut self, theory: &mut Theory, fluent: Expr) -> Expr {
        *self.unseen_failures.entry(fluent).or_insert_with(|| {
            let problem = format!(
                "an exact sensor reads `{}`, which has to be sampled, and other worlds read it with noise; give the sensor a small variance",
                theory.spell(fluent)
            );
            let Op::Fluent(id) = theory.arena.op(fluent) else {
                return Expr::ZERO;
            };
            let span = theory.vocabulary.fluent(id).span.clone();
            let site = theory.vocabulary.add_site(&span, problem);
            theory.arena.make(Op::Checked(site), &[Expr::NAN])
        })
    }
}

/// The densities in `term` that may be point masses, each with the test of whether it is.
fn exact_readings(arena: &mut Arena, term: Expr) -> Vec<(Expr, Expr)> {
    let densities = arena.find(&[term], Contents::DENSITY).into_iter();
    let tested = densities.map(|it| (it, is_point_mass(arena, it)));
    tested.filter(|it| it.1 != Expr::FALSE).collect()
}

/// Whether `term` has a density beside a point mass, in a mixture or in other worlds.
fn has_rival(arena: &mut Arena, term: Expr) -> bool {
    let ranked = Ranked::of(arena, term, Contents::NOTHING);
    ranked.is_some_and(|it| it.log != term || arena.contains(it.hits, Contents::STATE))
}

/// The world keeps its weight, since a fault counts only in one that has some.
fn refuse(
    arena: &mut Arena,
    step: &mut Step,
    term: usize,
    reading: Expr,
    is_unseen: Expr,
    failure: Expr,
) {
    let [weighed, failing] = [Expr::ZERO, failure].map(|instead| {
        let image = arena.select(is_unseen, instead, reading);
        arena.substitute_in(
            step.log_weights[term],
            &ExprMap::from_iter([(reading, image)]),
        )
    });
    let fault = guard(arena, &[failing]).fault;
    step.log_weights[term] = weighed;
    step.fault = first_fault(arena, [step.fault, fault]);
}

impl Continuous {
    /// Those that `reading` compares. One that its spread is smoothly made of is read exactly only
    /// at a few points, where it may have a point mass, as a distance does at a wall.
    fn of(
        arena: &Arena,
        fluents: &BTreeSet<FluentId>,
        layout: &Layout,
        varying: &ExprSet,
        reading: Expr,
    ) -> Self {
        let (compared, spread) = arena.operands(reading).split_at(2);
        let mut read = arena.find(compared, Contents::STATE);
        read.retain(|&it| matches!(arena.op(it), Op::Fluent(id) if fluents.contains(&id)));
        let mut in_spread = ingredients(arena, spread[0]);
        if may_vanish_over_a_stretch(arena, spread[0]) {
            in_spread.clear();
        }
        let is_sampled = |it: &Expr| varying.contains(it) && !in_spread.contains(it);
        Self {
            sampled: read.iter().copied().filter(is_sampled).collect(),
            folded: layout.variables().filter(|it| read.contains(it)).collect(),
        }
    }

    fn is_unseen(&self, arena: &mut Arena, reading: Expr, is_point: Expr) -> Expr {
        let sampled = flows_from(arena, reading, |_, it| self.sampled.contains(&it));
        let folded = flows_from(arena, reading, |arena, it| {
            self.folded.contains(&it) || matches!(arena.op(it), Op::Draw(it) if is_gaussian(it))
        });
        let is_not_folded = arena.not(folded);
        // A round value is that of a clamp, which samples do hit.
        let builder = Builder::new(arena);
        let is_ragged = |&it: &Expr| {
            let scaled = builder.term(it) * 1024.0;
            scaled.unary(Function::Floor).below(scaled).expr
        };
        let ragged: Vec<Expr> = self.sampled.iter().map(is_ragged).collect();
        let is_ragged = arena.any(ragged);
        let is_within = self.is_within_a_stretch(arena, reading, is_point);
        arena.all([is_point, sampled, is_not_folded, is_ragged, is_within])
    }

    /// Whether the reading is also exact on both sides of the sample. Where it reads a sampled
    /// variable outright, it must be exact at the value that was read as well.
    fn is_within_a_stretch(&self, arena: &mut Arena, reading: Expr, is_point: Expr) -> Expr {
        const NUDGE: f64 = 1e-9;
        let compared = arena.copy_operands(reading);
        let mut tests = Vec::new();
        for &variable in &self.sampled {
            let builder = Builder::new(arena);
            let nudged = [1.0 - NUDGE, 1.0 + NUDGE].map(|it| (builder.term(variable) * it).expr);
            let read = match compared[..2] {
                [own, other] | [other, own] if own == variable => Some(other),
                _ => None,
            };
            let read = read.filter(|&it| !arena.contains(it, Contents::STATE | Contents::NOISE));
            for value in nudged.into_iter().chain(read) {
                let moved = ExprMap::from_iter([(variable, value)]);
                tests.push(arena.substitute_in(is_point, &moved));
            }
        }
        arena.all(tests)
    }
}

/// Whether a factor of `spread` is made in pieces. Its size vanishes only where it does.
fn may_vanish_over_a_stretch(arena: &Arena, spread: Expr) -> bool {
    use Function::*;
    let mut factors = arena.flatten(Mul, spread);
    for factor in &mut factors {
        while let (Op::Call(Abs | Sqrt), &[inner]) = arena.view(*factor) {
            *factor = inner;
        }
    }
    let joins_pieces = |&it: &Expr| matches!(arena.op(it), Op::Call(Max | Min | Abs | If));
    arena.children_first(&factors).iter().any(joins_pieces)
}

/// When one of the two numbers that `reading` compares moves smoothly with a source.
fn flows_from(arena: &mut Arena, reading: Expr, is_source: impl Fn(&Arena, Expr) -> bool) -> Expr {
    let compared = arena.copy_operands(reading);
    let flows = arena.rebuild(&compared[..2], |arena, node, below| {
        match arena.view(node) {
            _ if is_source(arena, node) => Expr::TRUE,
            (Op::Call(Function::If), &[test, ..]) => arena.select(test, below[1], below[2]),
            (Op::Call(function), _) if !function.has_steps() => arena.any(below.iter().copied()),
            _ => Expr::FALSE,
        }
    });
    arena.any(flows)
}
