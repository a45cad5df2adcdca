//! The shape of a folded belief: which variables it holds, and where their parameters are.

use std::collections::BTreeSet;
use std::sync::Arc;

use batc_theory::{Arena, Density, Expr, ExprMap};
use rustc_hash::FxHashMap;

use super::constants::Constants;
use super::report::Report;

/// What is folded at one point of a plan. A parameter is a constant or an auxiliary.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Layout {
    /// Independent of each other, given everything that is not folded.
    pub(super) groups: Vec<Arc<Group>>,
    /// Variables and noises that have had to be sampled, and are not folded afresh.
    pub(super) sampled: BTreeSet<Expr>,
    pub(super) constants: Constants,
    pub(super) report: Report,
}

/// Variables that depend on each other: a mixture of cases, each a Gaussian block. A finite
/// variable has a constant and no spread in each case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Group {
    /// In the order of [`Names::rank`], or of those that they were renamed from.
    pub variables: Vec<Expr>,
    pub cases: Vec<Case>,
    /// The flat fluents that went into it, which may not have been pinned down yet.
    pub flat: BTreeSet<Expr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Case {
    pub log_probability: Expr,
    /// The part of that which is [bonus](super::ranks). It is 0 in the likeliest case.
    pub bonus: Expr,
    /// One for each variable.
    pub entries: Vec<Entry>,
}

/// A variable as its mean, plus multiples of earlier variables' innovations, plus its own.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub mean: Expr,
    pub loadings: Vec<(usize, Expr)>,
    /// Of its own innovation.
    pub variance: Expr,
    pub prior: Option<Prior>,
}

/// The density of a *root*: a draw that is not Gaussian, and has been put off. The block takes
/// the root to be flat, so its mean and variance there are the likelihood of Gaussian readings.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Prior {
    pub density: Density,
    pub parameters: Vec<Expr>,
}

impl Layout {
    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// What has been folded on the way here, and what could not be.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// The state variables that are folded, and have no value of their own.
    pub fn variables(&self) -> impl Iterator<Item = Expr> {
        self.groups
            .iter()
            .flat_map(|group| group.variables.iter().copied())
    }

    /// The auxiliaries that hold the belief.
    pub fn parameters(&self, arena: &Arena) -> Vec<Expr> {
        self.groups
            .iter()
            .flat_map(|group| group.parameters(arena))
            .collect()
    }

    /// The position of each variable's group.
    pub(super) fn homes(&self) -> ExprMap<usize> {
        let groups = self.groups.iter().enumerate();
        groups
            .flat_map(|(home, group)| group.variables.iter().map(move |&it| (it, home)))
            .collect()
    }
}

impl Group {
    pub fn parameters(&self, arena: &Arena) -> Vec<Expr> {
        let mut parameters = Vec::new();
        for case in &self.cases {
            parameters.extend([case.log_probability, case.bonus]);
            parameters.extend(case.entries.iter().flat_map(Entry::numbers));
        }
        parameters.retain(|&it| arena.is_state(it));
        parameters
    }

    pub fn is_root(&self, position: usize) -> bool {
        self.cases[0].entries[position].prior.is_some()
    }

    pub fn roots(&self) -> impl Iterator<Item = Expr> {
        (0..self.variables.len())
            .filter(|&it| self.is_root(it))
            .map(|it| self.variables[it])
    }

    /// Whether it holds part of the evidence, which only drawing its roots brings out.
    pub fn owes_weight(&self, arena: &Arena) -> bool {
        self.cases
            .iter()
            .flat_map(|case| &case.entries)
            .any(|entry| entry.is_weighed(arena))
    }

    /// Whether the variable at `position` is a constant in every case.
    pub fn is_finite(&self, arena: &Arena, position: usize) -> bool {
        self.cases
            .iter()
            .all(|case| case.entries[position].is_constant(arena))
    }

    pub fn is_wholly_finite(&self, arena: &Arena) -> bool {
        (0..self.variables.len()).all(|position| self.is_finite(arena, position))
    }
}

impl Case {
    /// The one case of a group that is no mixture.
    pub fn only(entries: Vec<Entry>) -> Self {
        Self {
            log_probability: Expr::ZERO,
            bonus: Expr::ZERO,
            entries,
        }
    }
}

impl Entry {
    pub fn point(value: Expr) -> Self {
        Self {
            mean: value,
            loadings: Vec::new(),
            variance: Expr::ZERO,
            prior: None,
        }
    }

    /// A flat variable, or a root that nothing has read.
    pub fn flat(arena: &mut Arena, prior: Option<Prior>) -> Self {
        Self {
            variance: arena.real(super::gaussian::FLAT),
            prior,
            ..Self::point(Expr::ZERO)
        }
    }

    pub fn is_point(&self) -> bool {
        self.variance == Expr::ZERO && self.loadings.is_empty() && self.prior.is_none()
    }

    pub fn is_constant(&self, arena: &Arena) -> bool {
        self.is_point() && arena.constant(self.mean).is_some()
    }

    /// Whether it is a root that a Gaussian reading has touched.
    pub fn is_weighed(&self, arena: &Arena) -> bool {
        let is_untouched = arena.constant(self.variance) == Some(super::gaussian::FLAT)
            && self.mean == Expr::ZERO
            && self.loadings.is_empty();
        self.prior.is_some() && !is_untouched
    }

    pub fn numbers(&self) -> impl Iterator<Item = Expr> {
        let loadings = self.loadings.iter().map(|loading| loading.1);
        let parameters = self
            .prior
            .iter()
            .flat_map(|prior| prior.parameters.iter().copied());
        [self.mean, self.variance]
            .into_iter()
            .chain(loadings)
            .chain(parameters)
    }
}

/// What an auxiliary holds. A number beside a variable is that of a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Role {
    /// Named by the group's first variable.
    LogProbability(Expr, usize),
    Bonus(Expr, usize),
    Mean(Expr, usize),
    Variance(Expr, usize),
    Loading {
        of: Expr,
        on: Expr,
        case: usize,
    },
    Parameter {
        root: Expr,
        position: usize,
        case: usize,
    },
    /// A root drawn for this fluent; an earlier one may still be in use.
    Root {
        fluent: Expr,
        generation: usize,
    },
    /// Which case holds, in the group with this first variable.
    Index(Expr),
    /// The variable's value before a step.
    Past(Expr),
    /// The variable's innovation in the filter's belief, as a smoother holds it.
    Innovation(Expr),
    /// A number on its way to or from a matrix operation.
    Scratch(usize),
}

/// Gives the same auxiliary to the same role, so that a layout which recurs is recognised.
#[derive(Clone, Debug, Default)]
pub(super) struct Names {
    auxiliaries: FxHashMap<Role, Expr>,
    roles: ExprMap<Role>,
}

impl Names {
    pub fn of(&mut self, arena: &mut Arena, role: Role) -> Expr {
        *self.auxiliaries.entry(role).or_insert_with(|| {
            let auxiliary = arena.fresh_auxiliary();
            self.roles.insert(auxiliary, role);
            auxiliary
        })
    }

    pub fn role(&self, auxiliary: Expr) -> Option<Role> {
        self.roles.get(&auxiliary).copied()
    }

    /// Orders variables: roots first, so that the rest are conditional on them, and past values
    /// last, so that they are conditional on the rest.
    pub fn rank(&self, variable: Expr) -> (u8, Expr) {
        match self.role(variable) {
            Some(Role::Root { .. }) => (0, variable),
            Some(Role::Past(_)) => (2, variable),
            _ => (1, variable),
        }
    }

    /// The fluent that a variable stands for.
    pub fn owner(&self, variable: Expr) -> Expr {
        match self.role(variable) {
            Some(Role::Root { fluent, .. } | Role::Past(fluent)) => fluent,
            Some(Role::Innovation(of)) => of,
            _ => variable,
        }
    }
}
