//! The mean and variance of a query, given the parameters of a folded belief.
//!
//! Where there is no closed form, as few draws as possible are left in the result.

mod draws;
mod piecewise;
mod polynomial;

use std::collections::BTreeSet;

use batc_theory::{Arena, Builder, Contents, Expr, ExprMap, Function, Op, Theory, first_fault};
use rustc_hash::FxHashMap;

use super::Folder;
use super::advance::Limits;
use super::affine::{Unknowns, specialise};
use super::arithmetic::Arithmetic;
use super::checks::{Check, checks_in, decide, fault_of};
use super::classes::connected;
use super::joint::{Joint, joint_count};
use super::layout::{Group, Layout, Names};
use super::mix::{balanced, relative_sizes};
use super::unfold::unfold;

/// How deep sums and products are searched for independent parts.
const DEPTH: usize = 6;

/// Given all that is sampled, which includes any draws in the two expressions.
#[derive(Clone, Copy, Debug)]
pub struct Moments {
    pub mean: Expr,
    pub variance: Expr,
}

/// What some queries become.
#[derive(Clone, Debug)]
pub struct Answers {
    pub moments: Vec<Moments>,
    pub fault: Expr,
}

struct Asker<'a> {
    arena: &'a mut Arena,
    names: &'a Names,
    layout: &'a Layout,
    homes: ExprMap<usize>,
    unknowns: Unknowns,
    /// By a group's first variable and a count. Cases and queries share them, to keep them few.
    noises: FxHashMap<(Expr, usize), Expr>,
    /// When a value is needed that is still flat, and the flat fluents behind it.
    flat: Vec<(Expr, BTreeSet<Expr>)>,
    /// Whether the expression in hand is the failure of a check.
    is_check: bool,
}

impl Folder {
    /// `fault` is what the queries' checks find. The layout must [owe](Self::owes_weight) nothing.
    pub fn ask(
        &mut self,
        theory: &mut Theory,
        layout: &Layout,
        queries: &[Expr],
        fault: Expr,
    ) -> Answers {
        let mut asker = Asker {
            arena: &mut theory.arena,
            names: &self.names,
            layout,
            homes: layout.homes(),
            unknowns: Unknowns::new(layout.variables()),
            noises: FxHashMap::default(),
            flat: Vec::new(),
            is_check: false,
        };
        let moments = queries
            .iter()
            .map(|&query| asker.moments(query, DEPTH))
            .collect();
        let fault = asker.fault(fault);
        let mut faults = Vec::new();
        for (is_flat, fluents) in asker.flat {
            let code = self.flat_fault(theory, &fluents);
            faults.push(theory.arena.select(is_flat, code, Expr::ZERO));
        }
        Answers {
            moments,
            fault: first_fault(&mut theory.arena, faults.into_iter().chain([fault])),
        }
    }
}

impl Moments {
    pub fn certain(mean: Expr) -> Self {
        Self {
            mean,
            variance: Expr::ZERO,
        }
    }

    /// Of a mixture of these parts, whose probabilities sum to 1.
    fn mixed(arena: &mut Arena, parts: &[(Expr, Self)]) -> Self {
        // What a part without probability says may be NaN.
        let weighted = |arena: &mut Arena, chance: Expr, value: Expr| {
            let (product, counts) = (arena.times(chance, value), arena.exceeds(chance, 0.0));
            if arena.constant(value).is_some_and(f64::is_finite) {
                product
            } else {
                arena.select(counts, product, Expr::ZERO)
            }
        };
        let terms = parts
            .iter()
            .map(|&(chance, part)| weighted(arena, chance, part.mean))
            .collect();
        let mean = balanced(arena, Function::Add, terms);
        let spread = |&(chance, part): &(Expr, Self)| {
            let distance = arena.minus(part.mean, mean);
            let square = arena.times(distance, distance);
            let second = arena.plus(square, part.variance);
            weighted(arena, chance, second)
        };
        let terms = parts.iter().map(spread).collect();
        Self {
            mean,
            variance: balanced(arena, Function::Add, terms),
        }
    }

    /// Of `join` applied to two independent quantities.
    fn joined(self, arena: &mut Arena, join: Function, other: Self) -> Self {
        let builder = Builder::new(arena);
        let [a, b, a_variance, b_variance] =
            [self.mean, other.mean, self.variance, other.variance].map(|it| builder.term(it));
        let of_product = |a: batc_theory::Term<'_>, b: batc_theory::Term<'_>| {
            let (a, b) = (builder.term(a.expr), builder.term(b.expr));
            a_variance * b_variance + a_variance * b.square() + b_variance * a.square()
        };
        let (mean, variance) = match join {
            Function::Add => (a + b, a_variance + b_variance),
            Function::Or => (a + (1.0 - a) * b, of_product(1.0 - a, 1.0 - b)),
            _ => (a * b, of_product(a, b)),
        };
        Self {
            mean: mean.expr,
            variance: variance.expr,
        }
    }
}

impl<'a> Asker<'a> {
    /// A check counts if it fails with any probability.
    fn fault(&mut self, fault: Expr) -> Expr {
        if !self.unknowns.is_uncertain(self.arena, fault) {
            return fault;
        }
        self.is_check = true;
        let mut checks = checks_in(self.arena, fault);
        for Check { fails, .. } in &mut checks {
            let chance = self.moments(*fails, 0).mean;
            *fails = self.arena.exceeds(chance, 0.0);
        }
        fault_of(self.arena, checks)
    }

    fn homes_of(&mut self, expr: Expr) -> BTreeSet<usize> {
        self.unknowns
            .within(self.arena, &[expr])
            .iter()
            .map(|it| self.homes[it])
            .collect()
    }

    fn moments(&mut self, query: Expr, depth: usize) -> Moments {
        let homes = self.homes_of(query);
        if homes.is_empty() {
            return Moments::certain(query);
        }
        if homes.len() > 1
            && depth > 0
            && let Some(moments) = self.by_independence(query, depth)
        {
            return moments;
        }
        let layout = self.layout;
        self.by_cases(
            query,
            homes
                .into_iter()
                .map(|home| &*layout.groups[home])
                .collect(),
        )
    }

    fn by_independence(&mut self, query: Expr, depth: usize) -> Option<Moments> {
        let (join, items) = operands_of(self.arena, query)?;
        let (mut first_users, mut links) = (FxHashMap::default(), Vec::new());
        for (index, &item) in items.iter().enumerate() {
            links.extend(
                self.homes_of(item)
                    .into_iter()
                    .map(|home| (index, *first_users.entry(home).or_insert(index))),
            );
        }
        let classes = connected(items.len(), links);
        let mut result: Option<Moments> = None;
        for class in classes.iter().filter(|_| classes.len() > 1) {
            let part = balanced(
                self.arena,
                join,
                class.iter().map(|&it| items[it]).collect(),
            );
            let part = self.moments(part, depth - 1);
            result = Some(result.map_or(part, |so_far| so_far.joined(self.arena, join, part)));
        }
        result
    }

    fn by_cases(&mut self, mut query: Expr, mut groups: Vec<&'a Group>) -> Moments {
        groups.sort_by_key(|group| group.cases.len());
        while joint_count(&groups) > Limits::UNIFORM.cases
            && let Some(largest) = groups.pop()
        {
            query = self.with_group_drawn(query, largest);
        }
        let joints: Vec<Joint> = (0..joint_count(&groups))
            .map(|it| Joint::of(self.names, &groups, it))
            .collect();
        let logs: Vec<Expr> = joints
            .iter()
            .map(|it| self.arena.sum(it.log_probabilities.iter().copied()))
            .collect();
        let sizes = relative_sizes(self.arena, &logs).1;
        let total = balanced(self.arena, Function::Add, sizes.clone());
        let mut parts = indexmap::IndexMap::<(Expr, Expr), Vec<Expr>>::new();
        for (joint, size) in joints.iter().zip(sizes) {
            let mut query = specialise(self.arena, &[query], &joint.points)[0];
            if self.is_check {
                query = decide(self.arena, &mut self.unknowns, joint, query);
            }
            let Moments { mean, variance } = self.in_case(query, &groups, joint, size);
            parts.entry((mean, variance)).or_default().push(size);
        }
        let part = |((mean, variance), sizes)| {
            let size = balanced(self.arena, Function::Add, sizes);
            (self.arena.over(size, total), Moments { mean, variance })
        };
        match parts.into_iter().map(part).collect::<Vec<_>>()[..] {
            [(_, only)] => only,
            ref parts => Moments::mixed(self.arena, parts),
        }
    }

    fn with_group_drawn(&mut self, query: Expr, group: &Group) -> Expr {
        let unfolded = unfold(
            self.arena,
            self.names,
            group,
            &group.variables.iter().copied().collect(),
        );
        self.flat.push((unfolded.is_flat, group.flat.clone()));
        let values = unfolded.belief.cases[0]
            .entries
            .iter()
            .map(|entry| entry.mean);
        self.arena.substitute_in(
            query,
            &unfolded
                .belief
                .variables
                .iter()
                .copied()
                .zip(values)
                .collect(),
        )
    }

    /// In the case `joint`, whose probability is in proportion to `size`.
    fn in_case(&mut self, query: Expr, groups: &[&Group], joint: &Joint, size: Expr) -> Moments {
        if !self.unknowns.is_uncertain(self.arena, query) {
            return Moments::certain(query);
        }
        let first = groups
            .iter()
            .map(|group| group.variables[0])
            .min()
            .unwrap_or(Expr::ZERO);
        let mut noise = |arena: &mut Arena, count| {
            *self
                .noises
                .entry((first, count))
                .or_insert_with(|| arena.fresh_noise(&[]))
        };
        let drawn = draws::over_draws(self.arena, &mut self.unknowns, joint, query, &mut noise);
        let flat: BTreeSet<Expr> = groups
            .iter()
            .flat_map(|group| group.flat.iter().copied())
            .collect();
        if !flat.is_empty() {
            let is_possible = self.arena.exceeds(size, 0.0);
            let is_flat = drawn
                .directions
                .iter()
                .fold(drawn.is_flat, |is_flat, form| {
                    let follows = joint.moves_with_flat(self.arena, form);
                    self.arena.any([is_flat, follows])
                });
            self.flat
                .push((self.arena.all([is_possible, is_flat]), flat));
        }
        let gaussians = &drawn.draws[drawn.root_count..];
        let last = &drawn.draws[drawn.draws.len().saturating_sub(1)..];
        let closed_form = |summed: &[Expr]| {
            let mut unknowns = Unknowns::new(
                summed
                    .iter()
                    .flat_map(|&it| self.arena.find(&[it], Contents::NOISE)),
            );
            polynomial::moments(self.arena, &mut unknowns, drawn.query)
                .or_else(|| piecewise::moments(self.arena, &mut unknowns, drawn.query))
        };
        [&drawn.draws[..], gaussians, last]
            .into_iter()
            .find_map(closed_form)
            .unwrap_or(Moments::certain(drawn.query))
    }
}

/// `query` as a sum, a product, a conjunction or a disjunction.
fn operands_of(arena: &mut Arena, query: Expr) -> Option<(Function, Vec<Expr>)> {
    use Function::*;
    match arena.view(query) {
        (Op::Call(join @ (Add | Mul | And | Or)), _) => Some((join, arena.flatten(join, query))),
        (Op::Call(Sub), &[a, b]) => Some((Add, vec![a, arena.call(Neg, &[b])])),
        (Op::Call(Div), &[a, b]) => Some((Mul, vec![a, arena.call(Div, &[Expr::ONE, b])])),
        (Op::Call(Not), &[test]) => {
            let Op::Call(join @ (And | Or)) = arena.op(test) else {
                return None;
            };
            let negations = arena
                .flatten(join, test)
                .into_iter()
                .map(|it| arena.not(it));
            Some((if join == And { Or } else { And }, negations.collect()))
        }
        _ => None,
    }
}
