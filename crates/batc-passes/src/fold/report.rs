//! What was folded, and what stopped the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use batc_theory::{Arena, Density, Expr, ExprSet, Function, Op};

use super::layout::{Group, Names};

/// Why something has to be sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Obstacle {
    /// It is an operand of this function.
    Function(Function),
    /// It is a parameter of this density, or its subject.
    Density(Density),
    /// It is drawn from this density in a way that cannot be put off.
    Drawn(Density),
    Product,
    Spread,
    Weight,
    Check,
    NotGaussian,
    TooManyCases,
    TooLarge,
    TooManyLayouts,
    /// It is computed from something sampled.
    Inherited,
}

/// Asks for some things to be sampled, after which folding is tried again.
#[derive(Clone, Debug)]
pub(super) struct Blame {
    /// Variables, and the noises of draws.
    pub culprits: Vec<Expr>,
    /// The groups of these variables are to have their case drawn.
    pub mixtures: Vec<Expr>,
    pub obstacle: Obstacle,
}

/// A way of holding a belief exactly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Form {
    /// A named density whose draw has been put off.
    Named(Density),
    Gaussian,
    /// A named density times a Gaussian likelihood.
    Weighed,
    Finite,
    Mixture,
}

/// What folding has met so far, by state variable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Report {
    /// The most general form that each has had.
    pub folded: BTreeMap<Expr, Form>,
    pub obstacles: BTreeMap<Expr, Obstacle>,
}

impl Blame {
    pub fn new(culprits: Vec<Expr>, obstacle: Obstacle) -> Self {
        Self {
            culprits,
            mixtures: Vec::new(),
            obstacle,
        }
    }

    /// Sampling one thing may clear the other obstacles, so the first is usually blamed alone. But
    /// each blame costs a new try at the whole step, so many of one kind are blamed together.
    pub fn first_or_crowd(mut blames: Vec<Self>) -> Result<(), Self> {
        const CROWD: usize = 16;
        let Some(obstacle) = blames.first().map(|it| it.obstacle) else {
            return Ok(());
        };
        blames.retain(|it| it.obstacle == obstacle);
        if blames.len() < CROWD {
            return Err(blames.swap_remove(0));
        }
        let culprits: ExprSet = blames.into_iter().flat_map(|it| it.culprits).collect();
        Err(Self::new(culprits.into_iter().collect(), obstacle))
    }
}

impl Obstacle {
    pub(super) fn within(op: Op) -> Self {
        match op {
            Op::Call(function) => Self::Function(function),
            Op::Density(density)
            | Op::LogDensity(density)
            | Op::Cdf(density)
            | Op::Draw(density) => Self::Density(density),
            _ => Self::Weight,
        }
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Function(Function::Div) => write!(f, "it is a divisor"),
            Self::Function(Function::If) => write!(f, "a test depends on it"),
            Self::Function(function) => write!(
                f,
                "it passes through `{}`, which is not linear",
                function.name()
            ),
            Self::Density(density) => write!(
                f,
                "it stands in a {} that is not conjugate to its belief",
                density.name()
            ),
            Self::Drawn(density) => write!(f, "it takes in {} noise", density.name()),
            Self::Product => write!(f, "it is multiplied by another uncertain quantity"),
            Self::Spread => write!(f, "a variance depends on it"),
            Self::Weight => write!(
                f,
                "a likelihood that is not Gaussian or conjugate depends on it"
            ),
            Self::Check => write!(f, "whether an expression is valid depends on it"),
            Self::NotGaussian => write!(
                f,
                "it has Gaussian readings, but its own density is not Gaussian"
            ),
            Self::TooManyCases => write!(f, "its cases are too many"),
            Self::TooLarge => write!(f, "its block is too large"),
            Self::TooManyLayouts => write!(f, "its belief keeps changing shape"),
            Self::Inherited => write!(f, "it is computed from something that is sampled"),
        }
    }
}

impl fmt::Display for Form {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(density) => write!(f, "a {} density", density.name()),
            Self::Gaussian => write!(f, "a Gaussian"),
            Self::Weighed => write!(f, "its prior times a Gaussian"),
            Self::Finite => write!(f, "a table of probabilities"),
            Self::Mixture => write!(f, "a mixture"),
        }
    }
}

impl Report {
    pub(super) fn note_group(&mut self, arena: &Arena, names: &Names, group: &Group) {
        let priors = group.cases[0]
            .entries
            .iter()
            .filter_map(|entry| entry.prior.as_ref());
        let density = priors.map(|prior| prior.density).next();
        let is_weighed = group.owes_weight(arena);
        for position in (0..group.variables.len()).filter(|&it| !group.is_root(it)) {
            let form = match density {
                _ if group.is_finite(arena, position) => Form::Finite,
                _ if group.cases.len() > 1 => Form::Mixture,
                _ if is_weighed => Form::Weighed,
                Some(density) if group.cases[0].entries[position].variance == Expr::ZERO => {
                    Form::Named(density)
                }
                Some(_) => Form::Mixture,
                None => Form::Gaussian,
            };
            let noted = self
                .folded
                .entry(names.owner(group.variables[position]))
                .or_insert(form);
            *noted = form.max(*noted);
        }
    }

    pub(super) fn note_obstacle(&mut self, variable: Expr, obstacle: Obstacle) {
        self.obstacles.entry(variable).or_insert(obstacle);
    }

    /// The variables that stayed folded, by their form.
    pub fn by_form(&self) -> BTreeMap<Form, BTreeSet<Expr>> {
        let mut forms = BTreeMap::<Form, BTreeSet<Expr>>::new();
        for (&variable, &form) in self
            .folded
            .iter()
            .filter(|it| !self.obstacles.contains_key(it.0))
        {
            forms.entry(form).or_default().insert(variable);
        }
        forms
    }
}
