//! Going backwards in terms of innovations: each variable's own part, given those before it.
//!
//! A plain twin finds an innovation by subtracting values. Where dynamics contract with no noise,
//! that leaves only rounding, which each earlier twin magnifies. A chain that holds the innovations
//! themselves subtracts nothing, and none of its steps stretches an error, measured in standard
//! deviations. It has twice the variables.

use std::sync::Arc;

use batc_theory::{Arena, Expr, ExprSet, Update};

use super::Folder;
use super::arithmetic::Arithmetic;
use super::describe::{Describer, Description};
use super::layout::{Entry, Group, Layout, Role};
use super::unfold::draw_gaussian;

/// Sums of smaller variances than this lose digits to underflow.
pub(super) const FAINTEST: f64 = 1e-280;

/// What the chain of twins holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chain {
    Values,
    /// The values, and their innovations in the filter's belief.
    Innovations,
}

/// Where a variable's innovation is, in a description that names innovations.
#[derive(Clone, Copy)]
enum Source {
    /// This variable holds it.
    Given(Expr),
    /// It is drawn, and this variable is to hold it.
    Kept(Expr),
    Drawn,
}

impl Group {
    /// The positions of the variables that have a Gaussian innovation in some case.
    pub(super) fn innovating(&self) -> impl Iterator<Item = usize> {
        (0..self.variables.len()).filter(|&position| {
            let mut entries = self.cases.iter().map(|case| &case.entries[position]);
            !self.is_root(position) && entries.any(|it| it.variance != Expr::ZERO)
        })
    }
}

impl Folder {
    /// What the chain calls the innovations of `layout`.
    pub(super) fn innovations(&mut self, arena: &mut Arena, layout: &Layout) -> ExprSet {
        let groups = layout.groups.iter();
        groups
            .flat_map(|group| group.innovating().map(|it| group.variables[it]))
            .map(|variable| self.names.of(arena, Role::Innovation(variable)))
            .collect()
    }

    /// Gives the groups that hold any of `touched` a variable for each innovation, named as its
    /// past. The result lists those innovations.
    pub(super) fn keep_innovations(
        &mut self,
        arena: &mut Arena,
        layout: &mut Layout,
        touched: &ExprSet,
    ) -> Vec<Expr> {
        let mut kept = Vec::new();
        let is_touched = |group: &Group| group.variables.iter().any(|it| touched.contains(it));
        for group in layout.groups.iter_mut().filter(|it| is_touched(it)) {
            let mut pasts = Vec::new();
            for position in group.innovating() {
                let role = Role::Innovation(group.variables[position]);
                let innovation = self.names.of(arena, role);
                kept.push(innovation);
                pasts.push((self.names.of(arena, Role::Past(innovation)), position));
            }
            pasts.sort_unstable();
            let group = Arc::make_mut(group);
            for (past, position) in pasts {
                group.variables.push(past);
                for case in &mut group.cases {
                    let mut entry = Entry::point(Expr::ZERO);
                    if case.entries[position].variance != Expr::ZERO {
                        entry.loadings.push((position, Expr::ONE));
                    }
                    case.entries.push(entry);
                }
            }
        }
        kept
    }

    /// As [`Self::describe`], but a Gaussian variable is a sum of innovations, and reads no other
    /// variable's value. The innovations among `given` are read. The others are drawn, and are
    /// assigned unless their variables are `given` or past.
    pub(super) fn describe_by_innovations(
        &mut self,
        arena: &mut Arena,
        layout: &Layout,
        given: &ExprSet,
    ) -> Description {
        let mut description = Description::default();
        for group in &layout.groups {
            let mut sources = vec![Source::Drawn; group.variables.len()];
            for position in group.innovating() {
                let variable = group.variables[position];
                let is_past = matches!(self.names.role(variable), Some(Role::Past(_)));
                let name = self.names.of(arena, Role::Innovation(variable));
                if given.contains(&name) {
                    sources[position] = Source::Given(name);
                } else if !is_past && !given.contains(&variable) {
                    sources[position] = Source::Kept(name);
                }
            }
            let index = self.names.of(arena, Role::Index(group.variables[0]));
            Describer {
                arena,
                names: group.variables.clone(),
                cases: group.cases.clone(),
                keys: Vec::new(),
                description: &mut description,
            }
            .group_by_innovations(group, index, &sources);
        }
        description
    }
}

impl Describer<'_> {
    fn group_by_innovations(&mut self, group: &Group, index: Expr, sources: &[Source]) {
        let cases = &group.cases;
        let blank = vec![vec![Expr::ZERO; sources.len()]; cases.len()];
        let (mut innovations, mut means) = (blank.clone(), blank);
        for position in self.draw_case(group, index) {
            let (target, noise) = (self.names[position], self.arena.fresh_noise(&[]));
            let arena = &mut *self.arena;
            for (case, innovations) in innovations.iter_mut().enumerate() {
                let entry = &cases[case].entries[position];
                let mut mean = entry.mean;
                for &(on, loading) in &entry.loadings {
                    let shift = arena.times(loading, innovations[on]);
                    mean = arena.plus(mean, shift);
                }
                means[case][position] = mean;
                innovations[position] = match sources[position] {
                    _ if entry.variance == Expr::ZERO => Expr::ZERO,
                    _ if group.is_root(position) => arena.minus(target, mean),
                    Source::Given(name) => given_unless_faint(arena, name, noise, entry.variance),
                    _ => draw_gaussian(arena, noise, Expr::ZERO, entry.variance),
                };
            }
            if group.is_root(position) {
                self.draw_continuous(position, &means);
                continue;
            }
            let value = self.by_keys(&mut |arena, cases| {
                arena.plus(means[cases[0]][position], innovations[cases[0]][position])
            });
            self.description.assignments.push(Update { target, value });
            if let Source::Kept(target) = sources[position] {
                let value = self.by_keys(&mut |_, cases| innovations[cases[0]][position]);
                self.description.assignments.push(Update { target, value });
            }
        }
    }
}

/// Later readings say nothing of an innovation that is about to underflow, so it is drawn afresh.
fn given_unless_faint(arena: &mut Arena, given: Expr, noise: Expr, variance: Expr) -> Expr {
    let is_clear = arena.exceeds(variance, FAINTEST);
    let share = arena.select(is_clear, Expr::ONE, Expr::ZERO);
    let rest = arena.select(is_clear, Expr::ZERO, variance);
    let kept = arena.times(share, given);
    draw_gaussian(arena, noise, kept, rest)
}
