//! Progression: the theory that holds after a history.
//!
//! The belief arrives as terms over draws. Where a fluent is an invertible function of a draw,
//! the draw's density becomes the fluent's, with the Jacobian. What is left becomes auxiliary
//! fluents, and everything else that the user wrote stays as it was.

mod branches;
mod claims;
mod draws;
mod facts;
mod initial;
mod sorts;
mod text;
mod weights;

use batc_syntax::Diagnostic;
use batc_theory::{
    Arena, Bounds, Contents, Density, Expr, FluentId, Function, Op, Start, Tape, Theory,
};
use indexmap::{IndexMap, IndexSet};

pub use draws::{users_of_noise, with_own_noises};
pub use text::is_auxiliary;

use crate::linear::collect_terms;

/// A belief as terms over draws.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The state variables that may not be as they were at the start. `None` has no value.
    pub values: IndexMap<Expr, Option<Expr>>,
    /// Oldest first.
    pub log_weights: Vec<Expr>,
    /// Whether nothing had to be drawn on the way.
    pub is_wholly_folded: bool,
}

/// An initial belief, as a theory gives it.
#[derive(Clone, Debug, Default)]
struct Prior {
    /// For `define-init`.
    values: IndexMap<Expr, Expr>,
    /// The factors that give fluents their densities.
    densities: Vec<Expr>,
    /// The other factors, oldest first.
    weights: Vec<Expr>,
}

/// A prior whose densities are one of several.
struct Priors {
    common: Prior,
    /// Empty unless there is a choice.
    alternatives: Vec<Expr>,
}

/// The text of the theory after `history`, given the belief then under each prior.
pub fn progress(
    theory: &mut Theory,
    history: &Tape,
    snapshots: &[Snapshot],
) -> Result<String, Diagnostic> {
    let changed = changed_fluents(theory, snapshots)?;
    let priors = snapshots.iter().map(|it| Prior::of(theory, it, &changed));
    let priors: Vec<Prior> = priors.collect::<Result<_, _>>()?;
    let priors = Priors::of(theory, priors);
    let facts = theory.spelling_out_rules(|it| facts::after(it, history))?;
    let forms = initial::forms(theory, priors, &facts);
    Ok(text::with_initial_forms(
        theory,
        &changed,
        forms,
        history.len(),
    ))
}

/// The fluents whose `define-init`s no longer hold.
fn changed_fluents(
    theory: &mut Theory,
    snapshots: &[Snapshot],
) -> Result<IndexSet<FluentId>, Diagnostic> {
    let mut changed = IndexSet::new();
    for (&atom, &value) in snapshots.iter().flat_map(|it| &it.values) {
        let is_same = match (theory.start(atom)?, value) {
            (Start::Known(old), Some(new)) => {
                theory.arena.constant(old) == theory.arena.constant(new)
            }
            (start, value) => start == Start::Unset && value.is_none(),
        };
        if let (Op::Fluent(fluent), false) = (theory.arena.op(atom), is_same) {
            changed.insert(fluent);
        }
    }
    changed.sort();
    Ok(changed)
}

impl Snapshot {
    /// In proportion to its text.
    pub fn size(&self, arena: &Arena) -> usize {
        arena.children_first(&self.roots()).len() + self.log_weights.len()
    }

    /// Whether a weight is a Gaussian that may have no spread.
    pub fn has_exact_reading(&self, arena: &Arena) -> bool {
        let mut bounds = Bounds::default();
        let densities = arena.find(&self.log_weights, Contents::DENSITY);
        densities.into_iter().any(|it| match arena.view(it) {
            (Op::LogDensity(Density::Gaussian | Density::Normal), &[_, _, spread]) => {
                !bounds.of(arena, spread).excludes(0.0)
            }
            _ => false,
        })
    }

    /// The log weights, then the values.
    pub fn roots(&self) -> Vec<Expr> {
        let values = self.values.values().flatten();
        self.log_weights.iter().chain(values).copied().collect()
    }
}

impl Prior {
    /// Every state variable of the changed fluents, with all chance still in draws.
    fn of(
        theory: &mut Theory,
        snapshot: &Snapshot,
        changed: &IndexSet<FluentId>,
    ) -> Result<Self, Diagnostic> {
        let mut prior = Self::default();
        for &fluent in changed {
            for atom in theory.atoms(fluent)? {
                let value = match (snapshot.values.get(&atom), theory.start(atom)?) {
                    (Some(&value), _) => value,
                    (None, Start::Known(value)) => Some(value),
                    (None, _) => None,
                };
                prior.values.extend(value.map(|it| (atom, it)));
            }
        }
        prior.weights = weights::as_factors(&mut theory.arena, &snapshot.log_weights);
        sorts::restore(theory, &mut prior);
        prior.rewrite(|roots| draws::named(&mut theory.arena, roots));
        prior.rewrite(|roots| collect_terms(&mut theory.arena, roots));
        weights::drop_idle(&theory.arena, &mut prior);
        Ok(prior)
    }

    /// The weights, the densities, then the values.
    fn roots(&self) -> Vec<Expr> {
        let factors = self.weights.iter().chain(&self.densities);
        factors.chain(self.values.values()).copied().collect()
    }

    fn rewrite(&mut self, rewrite: impl FnOnce(&[Expr]) -> Vec<Expr>) {
        let roots = rewrite(&self.roots());
        let factors = self.weights.iter_mut().chain(&mut self.densities);
        for (slot, root) in factors.chain(self.values.values_mut()).zip(roots) {
            *slot = root;
        }
    }
}

impl Priors {
    fn of(theory: &mut Theory, priors: Vec<Prior>) -> Self {
        let mut claimed: Vec<Prior> = priors
            .iter()
            .map(|it| claims::claim_draws(theory, it.clone()))
            .collect();
        if claimed.len() == 1 {
            return Self {
                common: claimed.remove(0),
                alternatives: Vec::new(),
            };
        }
        let has_draws = |it: &Prior| {
            it.roots()
                .iter()
                .any(|&it| theory.arena.contains(it, Contents::NOISE))
        };
        if claimed
            .iter()
            .any(|it| it.values != claimed[0].values || has_draws(it))
        {
            return Self::by_selector(theory, &priors);
        }
        let product = |it: &Prior| {
            theory
                .arena
                .product(it.densities.iter().chain(&it.weights).copied())
        };
        Self {
            alternatives: claimed.iter().map(product).collect(),
            common: Prior {
                values: claimed.swap_remove(0).values,
                ..Prior::default()
            },
        }
    }

    /// Priors that differ in more than their densities: an auxiliary fluent says which holds.
    fn by_selector(theory: &mut Theory, priors: &[Prior]) -> Self {
        let arena = &mut theory.arena;
        let (selector, mut common, mut alternatives) =
            (arena.fresh_auxiliary(), Prior::default(), Vec::new());
        for (index, prior) in priors.iter().enumerate() {
            let number = arena.real(index as f64 + 1.0);
            let holds = arena.call(Function::Equal, &[selector, number]);
            alternatives.push(arena.make(
                Op::Density(Density::Discrete),
                &[selector, number, Expr::ONE],
            ));
            for (&atom, &value) in &prior.values {
                let earlier = common.values.entry(atom).or_insert(value);
                *earlier = arena.select(holds, value, *earlier);
            }
            let weights = prior.weights.iter();
            common
                .weights
                .extend(weights.map(|&it| arena.select(holds, it, Expr::ONE)));
        }
        Self {
            common,
            alternatives,
        }
    }
}
