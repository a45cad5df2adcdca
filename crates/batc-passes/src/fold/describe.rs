//! A folded belief as an equivalent prior: each variable given those before it.

use batc_theory::{Arena, Density, Expr, ExprMap, Function, Op, Update, with_stack};
use indexmap::IndexMap;

use super::Folder;
use super::affine::Affine;
use super::arithmetic::Arithmetic;
use super::gaussian::STILL_FLAT;
use super::layout::{Case, Entry, Group, Layout, Role};
use super::mix::relative_sizes;
use super::unfold::draw_gaussian;

/// The belief is proportional to the density of these draws times the weights.
#[derive(Clone, Debug, Default)]
pub struct Description {
    /// In order: each value is made of draws with named densities, and reads only earlier
    /// targets. A target that is an auxiliary is a quantity for which no fluent stands.
    pub assignments: Vec<Update>,
    /// Gaussian log densities, over the targets.
    pub log_weights: Vec<Expr>,
    /// The variables that no reading has pinned down. They have no assignment.
    pub flat: Vec<Expr>,
}

pub(super) struct Describer<'a> {
    pub arena: &'a mut Arena,
    /// What each variable of the group is called here.
    pub names: Vec<Expr>,
    pub cases: Vec<Case>,
    /// The variables that tell the cases apart, with the value of each in each case.
    pub keys: Vec<(Expr, Vec<Expr>)>,
    pub description: &'a mut Description,
}

impl Folder {
    /// `numbers` gives constants for some or all of the layout's [parameters](Layout::parameters).
    /// Without it, every variable of the layout is assigned under its own name.
    pub fn describe(
        &mut self,
        arena: &mut Arena,
        layout: &Layout,
        numbers: Option<&ExprMap<Expr>>,
    ) -> Description {
        let mut description = Description::default();
        for group in &layout.groups {
            let fill =
                |case: &Case| numbers.map_or_else(|| case.clone(), |it| filled(arena, case, it));
            let mut cases: Vec<Case> = group.cases.iter().map(fill).collect();
            let is_living =
                |case: &Case| arena.constant(case.log_probability) != Some(f64::NEG_INFINITY);
            if cases.iter().any(is_living) {
                cases.retain(is_living);
            }
            let index = self.names.of(arena, Role::Index(group.variables[0]));
            let group = Group {
                cases,
                ..Group::clone(group)
            };
            let names = if numbers.is_none() {
                group.variables.clone()
            } else {
                with_roots_named(&group)
            };
            let cases = group.cases.clone();
            Describer {
                arena,
                names,
                cases,
                keys: Vec::new(),
                description: &mut description,
            }
            .group(&group, index);
        }
        description
    }
}

fn filled(arena: &Arena, case: &Case, numbers: &ExprMap<Expr>) -> Case {
    let fill = |number: &mut Expr| {
        let value = numbers.get(number).copied().unwrap_or(*number);
        *number = if matches!(arena.op(value), Op::Real(_)) && arena.is_zero(value) {
            Expr::ZERO
        } else {
            value
        };
    };
    let mut case = case.clone();
    fill(&mut case.log_probability);
    let mut has_spread = Vec::new();
    for entry in &mut case.entries {
        let parameters = entry
            .prior
            .iter_mut()
            .flat_map(|prior| &mut prior.parameters);
        let loadings = entry.loadings.iter_mut().map(|loading| &mut loading.1);
        [&mut entry.mean, &mut entry.variance]
            .into_iter()
            .chain(loadings)
            .chain(parameters)
            .for_each(fill);
        entry
            .loadings
            .retain(|&(on, loading)| loading != Expr::ZERO && has_spread[on]);
        has_spread.push(entry.variance != Expr::ZERO);
    }
    case
}

/// The group's variables, with each root under the name of a fluent that equals it, if any does.
fn with_roots_named(group: &Group) -> Vec<Expr> {
    let name = |root: usize| {
        let is_twin = |&other: &usize| {
            group.cases.iter().all(|case| {
                let (root_entry, entry) = (&case.entries[root], &case.entries[other]);
                let own = (root_entry.variance != Expr::ZERO).then_some((root, Expr::ONE));
                let loadings = root_entry.loadings.iter().copied().chain(own).collect();
                *entry
                    == Entry {
                        loadings,
                        ..Entry::point(root_entry.mean)
                    }
            })
        };
        let twin = (0..group.variables.len())
            .filter(|_| group.is_root(root))
            .find(is_twin);
        group.variables[twin.unwrap_or(root)]
    };
    (0..group.variables.len()).map(name).collect()
}

impl Describer<'_> {
    fn group(&mut self, group: &Group, index: Expr) {
        let continuous = self.draw_case(group, index);
        let means: Vec<Vec<Expr>> = (0..self.cases.len())
            .map(|case| self.conditional_means(case))
            .collect();
        for position in continuous {
            if !self.names[..position].contains(&self.names[position]) {
                self.draw_continuous(position, &means);
            }
        }
    }

    /// Assigns what tells the cases apart, and gives the positions of the other variables.
    pub fn draw_case(&mut self, group: &Group, index: Expr) -> Vec<usize> {
        let (finite, continuous): (Vec<usize>, Vec<usize>) =
            (0..self.names.len()).partition(|&it| group.is_finite(self.arena, it));
        for &position in &finite {
            let values = self
                .cases
                .iter()
                .map(|case| case.entries[position].mean)
                .collect();
            self.draw_key(self.names[position], values);
        }
        let mut counts = IndexMap::<Vec<Expr>, f64>::new();
        let repeat = |case: usize| {
            let key = self.keys.iter().map(|key| key.1[case]).collect();
            self.arena.real(
                *counts
                    .entry(key)
                    .and_modify(|count| *count += 1.0)
                    .or_default(),
            )
        };
        let repeats: Vec<Expr> = (0..self.cases.len()).map(repeat).collect();
        if counts.len() < self.cases.len() {
            self.draw_key(index, repeats);
        }
        continuous
    }

    /// Assigns a finite variable, given the keys so far, and makes it one of them.
    fn draw_key(&mut self, target: Expr, values: Vec<Expr>) {
        let noise = self.arena.fresh_noise(&[]);
        let logs: Vec<Expr> = self.cases.iter().map(|case| case.log_probability).collect();
        let value = self.by_keys(&mut |arena, cases| {
            let own: Vec<Expr> = cases.iter().map(|&case| logs[case]).collect();
            let mut sizes = IndexMap::<Expr, Expr>::new();
            for (&case, size) in cases.iter().zip(relative_sizes(arena, &own).1) {
                let sum = sizes.entry(values[case]).or_insert(Expr::ZERO);
                *sum = arena.plus(*sum, size);
            }
            draw_finite(arena, noise, &sizes)
        });
        self.description.assignments.push(Update { target, value });
        self.keys.push((target, values));
    }

    pub fn draw_continuous(&mut self, position: usize, means: &[Vec<Expr>]) {
        let (target, noise) = (self.names[position], self.arena.fresh_noise(&[]));
        let entries: Vec<Entry> = self
            .cases
            .iter()
            .map(|case| case.entries[position].clone())
            .collect();
        // A small multiple of a flat variable shows in those that depend on it.
        let loadings = self.cases[0].entries.iter().flat_map(|it| &it.loadings);
        let on_it = loadings.filter(|it| it.0 == position && entries[0].prior.is_none());
        let reach = on_it
            .filter_map(|it| self.arena.constant(it.1))
            .fold(1.0, |most, it| f64::max(most, it * it));
        let variance = self.arena.constant(entries[0].variance);
        let is_flat = variance.is_some_and(|it| it * reach > STILL_FLAT);
        if is_flat && entries[0].prior.is_none() {
            return self.description.flat.push(target);
        }
        let value = self.by_keys(&mut |arena, cases| match &entries[cases[0]] {
            Entry {
                prior: Some(prior),
                variance,
                ..
            } if *variance != Expr::ZERO => prior.node(arena, Op::Draw, noise),
            entry => draw_gaussian(arena, noise, means[cases[0]][position], entry.variance),
        });
        self.description.assignments.push(Update { target, value });
        // Only a group of one case has weighed roots.
        if let Some(prior) = entries[0].prior.as_ref().filter(|_| !is_flat) {
            self.description
                .log_weights
                .push(match entries[0].variance {
                    Expr::ZERO => prior.node(self.arena, Op::LogDensity, target),
                    variance => self.arena.make(
                        Op::LogDensity(Density::Gaussian),
                        &[target, means[0][position], variance],
                    ),
                });
        }
    }

    /// The mean of each variable in one case, given the values of those before it.
    fn conditional_means(&mut self, case: usize) -> Vec<Expr> {
        let arena = &mut *self.arena;
        let (mut innovations, mut means) = (Vec::<Affine>::new(), Vec::new());
        for (&name, entry) in self.names.iter().zip(&self.cases[case].entries) {
            // The unknowns of these forms are the variables' distances from their means.
            let mut explained = Affine::constant(Expr::ZERO);
            for &(on, loading) in &entry.loadings {
                let part = innovations[on].map(|it| arena.times(loading, it));
                explained = explained.zip(&part, |a, b| arena.plus(a, b));
            }
            let shifts: Vec<Expr> = explained
                .terms
                .iter()
                .map(|(&distance, &it)| arena.times(it, distance))
                .collect();
            means.push(arena.sum([entry.mean].into_iter().chain(shifts)));
            let distance = Affine::unknown(arena.minus(name, entry.mean));
            innovations.push(distance.zip(&explained, |a, b| arena.minus(a, b)));
        }
        means
    }

    /// Tests the keys in turn, and takes from `leaf` the value for the cases that are left.
    pub fn by_keys(&mut self, leaf: &mut dyn FnMut(&mut Arena, &[usize]) -> Expr) -> Expr {
        let all: Vec<usize> = (0..self.cases.len()).collect();
        decision_tree(self.arena, &self.keys, &all, leaf)
    }
}

fn decision_tree(
    arena: &mut Arena,
    keys: &[(Expr, Vec<Expr>)],
    cases: &[usize],
    leaf: &mut dyn FnMut(&mut Arena, &[usize]) -> Expr,
) -> Expr {
    let Some(((variable, values), later)) = keys.split_first().filter(|_| cases.len() > 1) else {
        return leaf(arena, cases);
    };
    let mut classes = IndexMap::<Expr, Vec<usize>>::new();
    for &case in cases {
        classes.entry(values[case]).or_default().push(case);
    }
    let mut tree = None;
    for (value, class) in classes.into_iter().rev() {
        let branch = with_stack(|| decision_tree(arena, later, &class, leaf));
        let otherwise = tree.unwrap_or(branch);
        tree = Some(match value {
            Expr::TRUE => arena.select(*variable, branch, otherwise),
            Expr::FALSE => arena.select(*variable, otherwise, branch),
            _ => {
                let test = arena.call(Function::Equal, &[*variable, value]);
                arena.select(test, branch, otherwise)
            }
        });
    }
    tree.unwrap_or(Expr::NAN)
}

/// A draw of the keys of `sizes`, in proportion to its values.
fn draw_finite(arena: &mut Arena, noise: Expr, sizes: &IndexMap<Expr, Expr>) -> Expr {
    if let [only] = sizes.keys().collect::<Vec<_>>()[..] {
        return *only;
    }
    let total = arena.sum(sizes.values().copied());
    if let Some(&size) = sizes
        .get(&Expr::TRUE)
        .filter(|_| sizes.len() == 2 && sizes.contains_key(&Expr::FALSE))
    {
        let chance = arena.over(size, total);
        // Nearer to 1, the chance of the other value would lose its digits.
        if arena.constant(chance).is_some_and(|it| it < 0.9999) {
            return arena.make(Op::Draw(Density::Binary), &[noise, chance]);
        }
    }
    let total = if arena.constant(total).is_some() {
        total
    } else {
        Expr::ONE
    };
    let mut operands = vec![noise];
    for (&value, &size) in sizes {
        operands.extend([value, arena.over(size, total)]);
    }
    arena.make(Op::Draw(Density::Discrete), &operands)
}
