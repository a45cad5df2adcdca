//! A layout as separate facts, which can be taken apart, renamed and put together again.

use std::sync::Arc;

use batc_theory::{Arena, Expr, FluentId, Theory};

use super::layout::{Group, Layout, Role};
use super::{Folder, MOST_LAYOUTS, Report, chancy_fluents};

/// One thing that a layout says, apart from its report.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fact(Statement);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Statement {
    Group(Arc<Group>),
    Sampled(Expr),
    Constant(Expr, Option<Expr>),
}

impl Fact {
    /// Puts facts in an order of their own, groups first.
    pub fn rank(&self) -> (u8, Expr) {
        match &self.0 {
            Statement::Group(group) => (0, group.variables[0]),
            Statement::Sampled(variable) => (1, *variable),
            Statement::Constant(variable, _) => (2, *variable),
        }
    }

    /// The variables that it is about.
    pub fn subjects(&self) -> Vec<Expr> {
        match &self.0 {
            Statement::Group(group) => group.variables.iter().chain(&group.flat).copied().collect(),
            Statement::Sampled(variable) | Statement::Constant(variable, _) => vec![*variable],
        }
    }

    /// Whether it leaves `variable` with no value of its own.
    pub fn folds(&self, variable: Expr) -> bool {
        matches!(&self.0, Statement::Group(group) if group.variables.contains(&variable))
    }

    /// The variable whose value, or lack of one, it gives in place of the initial one.
    pub fn overrides(&self) -> Option<Expr> {
        match self.0 {
            Statement::Constant(variable, _) => Some(variable),
            _ => None,
        }
    }

    /// Whether it holds a fluent that readings may not have pinned down yet.
    pub fn has_flat(&self) -> bool {
        matches!(&self.0, Statement::Group(group) if !group.flat.is_empty())
    }

    /// `image` sees its variables, and its parameters, constant or not.
    pub fn renamed(&self, mut image: impl FnMut(Expr) -> Expr) -> Self {
        Self(match &self.0 {
            Statement::Group(group) => Statement::Group(Arc::new(group.renamed(image))),
            Statement::Sampled(variable) => Statement::Sampled(image(*variable)),
            Statement::Constant(variable, value) => Statement::Constant(image(*variable), *value),
        })
    }
}

impl Group {
    fn renamed(&self, mut image: impl FnMut(Expr) -> Expr) -> Self {
        let mut group = self.clone();
        group.flat = self.flat.iter().map(|&it| image(it)).collect();
        let mut rename = |expr: &mut Expr| *expr = image(*expr);
        group.variables.iter_mut().for_each(&mut rename);
        for case in &mut group.cases {
            rename(&mut case.log_probability);
            rename(&mut case.bonus);
            for entry in &mut case.entries {
                rename(&mut entry.mean);
                rename(&mut entry.variance);
                entry.loadings.iter_mut().for_each(|it| rename(&mut it.1));
                let parameters = entry.prior.iter_mut().flat_map(|it| &mut it.parameters);
                parameters.for_each(&mut rename);
            }
        }
        group
    }
}

impl Layout {
    /// Goes on stating the constants that `earlier` did, even where they are as at the start. It
    /// then means the same of variables that started otherwise.
    pub fn keep_stating(&mut self, theory: &mut Theory, earlier: &Self) {
        for &variable in earlier.constants.0.keys() {
            let stated = self.constants.0.entry(variable);
            stated.or_insert_with(|| super::constants::initial(theory, variable));
        }
    }

    pub fn into_facts(self) -> (Vec<Fact>, Report) {
        let Self {
            groups,
            sampled,
            constants,
            report,
        } = self;
        let constants = constants.0.into_iter();
        let statements = (groups.into_iter().map(Statement::Group))
            .chain(sampled.into_iter().map(Statement::Sampled))
            .chain(constants.map(|(variable, value)| Statement::Constant(variable, value)));
        (statements.map(Fact).collect(), report)
    }

    pub fn of_facts(facts: Vec<Fact>, report: Report) -> Self {
        let mut layout = Self {
            report,
            ..Self::default()
        };
        for Fact(statement) in facts {
            match statement {
                Statement::Group(group) => layout.groups.push(group),
                Statement::Sampled(variable) => layout.sampled.extend([variable]),
                Statement::Constant(variable, value) => {
                    layout.constants.0.extend([(variable, value)])
                }
            }
        }
        layout.groups.sort_by_key(|group| group.variables[0]);
        layout
    }
}

impl Report {
    /// What it says of these variables.
    pub fn about(&self, variables: &[Expr]) -> Self {
        let folded = variables
            .iter()
            .filter_map(|&it| Some((it, *self.folded.get(&it)?)));
        let obstacles = variables
            .iter()
            .filter_map(|&it| Some((it, *self.obstacles.get(&it)?)));
        Self {
            folded: folded.collect(),
            obstacles: obstacles.collect(),
        }
    }

    /// Adds what another says, of the variables that `image` gives. Says whether any of it is new.
    pub fn absorb(&mut self, other: &Self, mut image: impl FnMut(Expr) -> Option<Expr>) -> bool {
        let (count, mut has_risen) = (self.folded.len() + self.obstacles.len(), false);
        for (&variable, &form) in &other.folded {
            if let Some(variable) = image(variable) {
                let noted = self.folded.entry(variable).or_insert(form);
                has_risen |= form > *noted;
                *noted = form.max(*noted);
            }
        }
        for (&variable, &obstacle) in &other.obstacles {
            if let Some(variable) = image(variable) {
                self.note_obstacle(variable, obstacle);
            }
        }
        has_risen || count < self.folded.len() + self.obstacles.len()
    }
}

impl Role {
    fn renamed(self, mut image: impl FnMut(Expr) -> Expr) -> Self {
        let mut role = self;
        match &mut role {
            Self::LogProbability(subject, _)
            | Self::Bonus(subject, _)
            | Self::Mean(subject, _)
            | Self::Variance(subject, _)
            | Self::Parameter { root: subject, .. }
            | Self::Root {
                fluent: subject, ..
            }
            | Self::Index(subject)
            | Self::Innovation(subject)
            | Self::Past(subject) => *subject = image(*subject),
            Self::Loading { of, on, .. } => (*of, *on) = (image(*of), image(*on)),
            Self::Scratch(_) => {}
        }
        role
    }
}

impl Folder {
    /// What `expr` is when its [owners](Self::owners) are replaced by their images.
    pub fn rename(&mut self, arena: &mut Arena, expr: Expr, image: &impl Fn(Expr) -> Expr) -> Expr {
        match self.names.role(expr) {
            Some(role) => {
                let role = role.renamed(|it| self.rename(arena, it, image));
                self.names.of(arena, role)
            }
            None if arena.is_state(expr) => image(expr),
            None => expr,
        }
    }

    /// Adds the state variables that folding made `expr` for, or itself if it is another one.
    pub fn owners(&self, arena: &Arena, expr: Expr, owners: &mut Vec<Expr>) {
        match self.names.role(expr) {
            Some(role) => {
                role.renamed(|it| {
                    self.owners(arena, it, owners);
                    it
                });
            }
            None => owners.extend(arena.is_state(expr).then_some(expr)),
        }
    }

    /// Whether folding looks at the initial values of this fluent.
    pub fn is_chancy(&mut self, theory: &Theory, fluent: FluentId) -> bool {
        let chancy = self.chancy.get_or_insert_with(|| chancy_fluents(theory));
        chancy.contains(&fluent)
    }

    /// Charges the layout of a few clusters by its work alone. It serves many objects, so their
    /// number says little about how long compiling will go on.
    pub fn discount(&mut self, layout: &Layout) {
        /// What planning the smallest step costs, in nodes.
        const OVERHEAD: usize = 50;
        self.nodes += OVERHEAD;
        if (MOST_LAYOUTS / 2..=MOST_LAYOUTS).contains(&self.layouts.len()) {
            self.layouts.remove(layout);
        }
    }

    /// Counts a layout that was put together from facts. True for the one past which all is sampled.
    pub fn count(&mut self, layout: &Layout) -> bool {
        self.layouts.len() <= MOST_LAYOUTS
            && self.layouts.insert(layout.clone())
            && self.layouts.len() > MOST_LAYOUTS
    }
}
