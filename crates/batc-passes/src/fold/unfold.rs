//! Draws folded variables, leaving the rest of their group folded given the draws.

use std::collections::{BTreeMap, BTreeSet};

use batc_theory::{Arena, Builder, Density, Expr, Op};

use super::affine::Affine;
use super::arithmetic::Arithmetic;
use super::gaussian::{STILL_FLAT, log_flat_width};
use super::joint::Joint;
use super::layout::{Case, Entry, Group, Names, Prior};
use super::mix::relative_sizes;

/// A larger block is drawn whole, since putting it in another order would take much code.
const MOST_REORDERED: usize = 24;

pub struct Unfolded {
    /// It has one case, and no roots.
    pub belief: Group,
    pub log_weights: Vec<Expr>,
    /// Whether a variable that was drawn is still flat.
    pub is_flat: Expr,
}

struct Unfolder<'a> {
    arena: &'a mut Arena,
    group: &'a Group,
    /// One for each variable. The cases can share them, since only one case holds.
    noises: Vec<Expr>,
    log_weights: Vec<Expr>,
}

/// Draws the case, the roots and the `wanted` variables.
pub fn unfold(
    arena: &mut Arena,
    names: &Names,
    group: &Group,
    wanted: &BTreeSet<Expr>,
) -> Unfolded {
    let noises = group
        .variables
        .iter()
        .map(|_| arena.fresh_noise(&[]))
        .collect();
    let mut unfolder = Unfolder {
        arena,
        group,
        noises,
        log_weights: Vec::new(),
    };
    let joints = (0..group.cases.len()).map(|number| Joint::of(names, &[group], number));
    let (cases, flat): (Vec<Vec<Entry>>, Vec<Expr>) =
        joints.map(|joint| unfolder.case(&joint, wanted)).unzip();
    let log_weights = unfolder.log_weights;
    let choice = Choice::draw(arena, group);
    let root_count = group.roots().count();
    let entry = |position| choice.entry(arena, &cases, position, root_count);
    let entries = (root_count..group.variables.len()).map(entry).collect();
    let belief = Group {
        variables: group.variables[root_count..].to_vec(),
        cases: vec![Case::only(entries)],
        flat: group.flat.clone(),
    };
    Unfolded {
        belief,
        log_weights,
        is_flat: choice.pick(arena, flat),
    }
}

impl Prior {
    /// A draw from it or its log density, as `op` says.
    pub fn node(&self, arena: &mut Arena, op: fn(Density) -> Op, first: Expr) -> Expr {
        arena.make(op(self.density), &[&[first], &self.parameters[..]].concat())
    }
}

pub fn draw_gaussian(arena: &mut Arena, noise: Expr, mean: Expr, variance: Expr) -> Expr {
    if variance == Expr::ZERO {
        return mean;
    }
    arena.make(Op::Draw(Density::Gaussian), &[noise, mean, variance])
}

impl Unfolder<'_> {
    /// The entries of one case afterwards, and whether a drawn variable is flat there.
    fn case(&mut self, joint: &Joint, wanted: &BTreeSet<Expr>) -> (Vec<Entry>, Expr) {
        let is_large = joint.members.len() > MOST_REORDERED && !wanted.is_empty();
        let is_drawn = |it: &Expr| is_large || wanted.contains(it) || joint.prior(*it).is_some();
        let (drawn, kept): (Vec<Expr>, Vec<Expr>) =
            joint.members.keys().copied().partition(is_drawn);
        let order = [&drawn[..], &kept].concat();
        let forms: Vec<Affine> = order.iter().map(|&it| Affine::unknown(it)).collect();
        let position_of: BTreeMap<Expr, usize> =
            self.group.variables.iter().copied().zip(0..).collect();
        let point =
            |variable| Entry::point(joint.points.get(variable).copied().unwrap_or(Expr::ZERO));
        let mut entries: Vec<Entry> = self.group.variables.iter().map(point).collect();
        let (mut innovations, mut is_flat) = (Vec::new(), Expr::FALSE);
        for (&variable, mut entry) in order.iter().zip(joint.marginal(self.arena, &forms)) {
            for (on, loading) in entry
                .loadings
                .extract_if(.., |loading| loading.0 < drawn.len())
            {
                let shift = self.arena.times(loading, innovations[on]);
                entry.mean = self.arena.plus(entry.mean, shift);
            }
            for (on, _) in &mut entry.loadings {
                *on = position_of[&order[*on]];
            }
            let position = position_of[&variable];
            if innovations.len() < drawn.len() {
                let member = &joint.members[&variable];
                let (value, innovation) = self.draw(member, &entry, self.noises[position]);
                if member.prior.is_none() && !self.group.flat.is_empty() {
                    let is_too = self.arena.exceeds(entry.variance, STILL_FLAT);
                    let follows = joint.moves_with_flat(self.arena, &Affine::unknown(variable));
                    is_flat = self.arena.any([is_flat, is_too, follows]);
                }
                innovations.push(innovation);
                entry = Entry::point(value);
            }
            entries[position] = entry;
        }
        (entries, is_flat)
    }

    /// A value for `member`, which is `given` the earlier draws, and its distance from that mean.
    fn draw(&mut self, member: &Entry, given: &Entry, noise: Expr) -> (Expr, Expr) {
        let Some(prior) = &member.prior else {
            // A copy of the variable adds the same two numbers, and so stays equal to it.
            let innovation = draw_gaussian(self.arena, noise, Expr::ZERO, given.variance);
            return (self.arena.plus(given.mean, innovation), innovation);
        };
        let drawn = prior.node(self.arena, Op::Draw, noise);
        if !member.is_weighed(self.arena) {
            return (drawn, drawn);
        }
        let likelihood = self.arena.make(
            Op::LogDensity(Density::Gaussian),
            &[drawn, given.mean, given.variance],
        );
        let at_mean = prior.node(self.arena, Op::LogDensity, given.mean);
        // An exact sensor has fixed the root, and it is the prior that weighs.
        let is_fixed = Builder::new(self.arena)
            .term(given.variance)
            .equals(0.0)
            .expr;
        self.log_weights.extend([
            self.arena.select(is_fixed, at_mean, likelihood),
            self.arena.real(log_flat_width()),
        ]);
        let value = self.arena.select(is_fixed, given.mean, drawn);
        (value, self.arena.minus(value, given.mean))
    }
}

/// Which case holds.
struct Choice {
    /// For each case, whether it or a later one does.
    is_reached: Vec<Expr>,
}

impl Choice {
    fn draw(arena: &mut Arena, group: &Group) -> Self {
        let logs: Vec<Expr> = group
            .cases
            .iter()
            .map(|case| case.log_probability)
            .collect();
        let mut operands = vec![arena.fresh_noise(&[])];
        for (number, size) in relative_sizes(arena, &logs).1.into_iter().enumerate() {
            operands.extend([arena.real(number as f64), size]);
        }
        let index = arena.make(Op::Draw(Density::Discrete), &operands);
        let builder = Builder::new(arena);
        Self {
            is_reached: (0..logs.len())
                .map(|it| builder.term(index).at_least(it as f64).expr)
                .collect(),
        }
    }

    /// The value of the case that holds.
    fn pick(&self, arena: &mut Arena, values: Vec<Expr>) -> Expr {
        let changes = (1..values.len()).filter(|&it| values[it] != values[it - 1]);
        changes.fold(values[0], |earlier, it| {
            arena.select(self.is_reached[it], values[it], earlier)
        })
    }

    fn entry(
        &self,
        arena: &mut Arena,
        cases: &[Vec<Entry>],
        position: usize,
        root_count: usize,
    ) -> Entry {
        let entries = || cases.iter().map(|entries| &entries[position]);
        let sources: BTreeSet<usize> = entries()
            .flat_map(|it| &it.loadings)
            .map(|loading| loading.0)
            .collect();
        let loading = |on: usize| {
            let of = |entry: &Entry| {
                entry
                    .loadings
                    .iter()
                    .find(|it| it.0 == on)
                    .map_or(Expr::ZERO, |it| it.1)
            };
            (
                on - root_count,
                self.pick(arena, entries().map(of).collect()),
            )
        };
        Entry {
            loadings: sources.into_iter().map(loading).collect(),
            mean: self.pick(arena, entries().map(|it| it.mean).collect()),
            variance: self.pick(arena, entries().map(|it| it.variance).collect()),
            prior: None,
        }
    }
}
