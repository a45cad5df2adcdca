//! Folding: a step's draws and weights become arithmetic on the parameters of the belief.
//!
//! A folded belief is a product of independent groups. Each is a finite mixture of Gaussian
//! blocks, which may hang from a few draws of other densities. Finite fluents, Kalman filters and
//! conjugate pairs are special cases of that one form. A step is tried with everything folded;
//! whatever is in the way is blamed and sampled, and the step is tried again.

mod advance;
mod affine;
mod arithmetic;
mod attempt;
mod backward;
mod branch;
mod checks;
mod classes;
mod conjugate;
mod constants;
mod continuous;
mod describe;
mod emit;
mod evidence;
mod facts;
mod flat;
mod flows;
mod gauge;
mod gaussian;
mod innovations;
mod joint;
mod layout;
mod matrix;
mod mix;
mod outcome;
mod parts;
mod query;
mod ranks;
mod report;
mod triangular;
mod unfold;
mod unseen;

use std::collections::{BTreeMap, BTreeSet};

use batc_theory::{Contents, Expr, ExprMap, ExprSet, FluentId, Op, Step, Theory};
use rustc_hash::FxHashSet;

pub use backward::{Keeping, Twin};
pub(crate) use classes::connected;
pub(crate) use constants::{chancy_fluents, strides};
pub use describe::Description;
pub use facts::Fact;
pub(crate) use flat::{drawn_flat, keeps_flat};
pub use gauge::{Gauge, Strain};
pub use gaussian::{FLAT, STILL_FLAT};
pub use innovations::Chain;
pub use layout::Layout;
pub use matrix::{Matrix, Operation, Ports, Runs, Workspace};
pub use query::{Answers, Moments};
pub use report::{Form, Obstacle, Report};

use advance::Limits;
use attempt::Attempt;
use emit::Emitter;
use layout::Names;
use report::Blame;

/// Past this many layouts, or this many nodes made, everything is sampled. So a plan of any
/// length compiles in bounded time and memory.
const MOST_LAYOUTS: usize = 4096;
const MOST_NODES: usize = 3_000_000;
/// Past this many layouts, the values of counters and the like no longer make new ones.
const MOST_LAYOUTS_FOR_CONSTANTS: usize = 128;

/// Past this many layouts, a finite variable stays in its group even when it becomes certain.
const MOST_LAYOUTS_FOR_SPLITTING: usize = 48;

/// One of the things that a step becomes. They run in order.
#[derive(Clone, Debug)]
pub enum Piece {
    Step(Step),
    Matrix(Matrix),
}

/// What folding must know about the state that it does not hold.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// The state variables that differ between samples.
    pub varying: ExprSet,
    /// The flat fluents that the step reads.
    pub flat: Vec<Expr>,
    /// Whether evidence may be put off until the belief is [settled](Folder::settle).
    pub may_defer: bool,
    /// Whether the step [keeps the past](Folder::keeping_past), and so has a case for each branch.
    pub holds_past: bool,
    /// Whether the layout is that of a few objects, and what the step becomes will serve others.
    pub is_part: bool,
}

/// Folds the steps of one theory.
#[derive(Clone, Debug, Default)]
pub struct Folder {
    names: Names,
    chancy: Option<BTreeSet<FluentId>>,
    /// The code of the fault for needing each set of flat fluents.
    flat_faults: BTreeMap<BTreeSet<Expr>, Expr>,
    continuous: Option<BTreeSet<FluentId>>,
    /// The failing check for an exact reading of each sampled fluent.
    unseen_failures: ExprMap<Expr>,
    layouts: FxHashSet<Layout>,
    nodes: usize,
}

impl Folder {
    /// What `step` becomes from `layout`, which changes to the one after it.
    pub fn fold(
        &mut self,
        theory: &mut Theory,
        layout: &mut Layout,
        step: &Step,
        mut surroundings: Surroundings,
    ) -> Vec<Piece> {
        let nodes = theory.arena.node_count();
        let chancy = self
            .chancy
            .get_or_insert_with(|| chancy_fluents(theory))
            .clone();
        let constants = layout.constants.read_by(theory, &chancy, &step.roots());
        let pieces = self.pieces(theory, layout, step, &mut surroundings, &constants);
        for piece in &pieces {
            if let Piece::Step(step) = piece {
                layout.constants.follow(
                    theory,
                    &chancy,
                    step,
                    self.layouts.len() < MOST_LAYOUTS_FOR_CONSTANTS,
                );
            }
        }
        let folded = layout.variables().collect();
        layout.constants.lose(theory, &chancy, folded);
        self.note(theory, layout, step, &surroundings);
        if self.layouts.len() <= MOST_LAYOUTS {
            self.layouts.insert(layout.clone());
        }
        self.nodes += theory.arena.node_count() - nodes;
        pieces
    }

    /// Tries to fold `step`, drawing what stands in the way, until it folds or all is drawn.
    fn pieces(
        &mut self,
        theory: &mut Theory,
        layout: &mut Layout,
        step: &Step,
        surroundings: &mut Surroundings,
        constants: &ExprMap<Expr>,
    ) -> Vec<Piece> {
        let limits = if surroundings.holds_past {
            Limits::WITH_PAST
        } else {
            Limits::UNIFORM
        };
        let mut pieces = Vec::new();
        let mut is_stuck = self.layouts.len() > MOST_LAYOUTS || self.nodes > MOST_NODES;
        while !is_stuck {
            let refusing = self.refusing_unseen(theory, layout, step, &surroundings.varying);
            let mut attempt = Attempt {
                theory,
                names: &mut self.names,
                step: refusing.as_ref().unwrap_or(step),
                surroundings,
                constants,
                limits,
                is_settling: self.layouts.len() > MOST_LAYOUTS_FOR_SPLITTING,
            };
            let blames = match attempt.run(layout) {
                Ok(folded) => {
                    pieces.extend(folded);
                    return pieces;
                }
                Err(blames) => blames,
            };
            let before = layout.clone();
            let unfolding = self.give_way(theory, layout, step, &blames);
            let drawn = unfolding.updates.iter().map(|it| it.target);
            surroundings.varying.extend(drawn);
            pieces.push(Piece::Step(unfolding));
            is_stuck = *layout == before;
        }
        let everything = Blame::new(layout.variables().collect(), Obstacle::TooManyLayouts);
        let unfolding = self.give_way(theory, layout, step, &[everything]);
        surroundings
            .varying
            .extend(unfolding.updates.iter().map(|it| it.target));
        let refusing = self.refusing_unseen(theory, layout, step, &surroundings.varying);
        pieces.extend([unfolding, refusing.unwrap_or_else(|| step.clone())].map(Piece::Step));
        pieces
    }

    /// Whether [`Self::settle`] has anything to do.
    pub fn owes_weight(&self, theory: &Theory, layout: &Layout) -> bool {
        layout
            .groups
            .iter()
            .any(|group| group.owes_weight(&theory.arena))
    }

    /// The step that brings in the evidence that has been put off, by drawing what it is about.
    pub fn settle(&mut self, theory: &mut Theory, layout: &mut Layout) -> Step {
        let owing = layout
            .groups
            .iter()
            .filter(|group| group.owes_weight(&theory.arena));
        let roots = owing.flat_map(|group| group.roots()).collect();
        self.unfold(theory, layout, &roots, &BTreeSet::new())
    }

    /// The step that draws every folded variable.
    pub fn unfold_all(&mut self, theory: &mut Theory, layout: &mut Layout) -> Step {
        let variables = layout.variables().collect();
        self.unfold(theory, layout, &variables, &BTreeSet::new())
    }

    /// Marks what is blamed as sampled, and draws what was folded of it.
    fn give_way(
        &mut self,
        theory: &mut Theory,
        layout: &mut Layout,
        step: &Step,
        blames: &[Blame],
    ) -> Step {
        let (mut wanted, mut mixtures) = (BTreeSet::new(), BTreeSet::new());
        // What only takes in a sampled draw may still fold, given the draw.
        let homes = layout.homes();
        let mut feeds = ExprMap::<Vec<Expr>>::default();
        for update in step
            .updates
            .iter()
            .filter(|it| !homes.contains_key(&it.target))
        {
            for noise in theory.arena.find(&[update.value], Contents::NOISE) {
                feeds.entry(noise).or_default().push(update.target);
            }
        }
        for blame in blames {
            let culprits: BTreeSet<Expr> = blame.culprits.iter().copied().collect();
            let variables = culprits.iter().filter(|&&it| theory.arena.is_state(it));
            let fed = culprits.iter().filter_map(|it| feeds.get(it)).flatten();
            for &variable in variables.chain(fed) {
                layout
                    .report
                    .note_obstacle(self.names.owner(variable), blame.obstacle);
            }
            wanted.extend(culprits);
            mixtures.extend(&blame.mixtures);
        }
        layout.sampled.extend(&wanted);
        self.unfold(theory, layout, &wanted, &mixtures)
    }

    /// Draws the `wanted` variables, and the cases of their groups and of those of `mixtures`.
    fn unfold(
        &mut self,
        theory: &mut Theory,
        layout: &mut Layout,
        wanted: &BTreeSet<Expr>,
        mixtures: &BTreeSet<Expr>,
    ) -> Step {
        let homes = layout.homes();
        let replaced: BTreeSet<usize> = wanted
            .iter()
            .chain(mixtures)
            .filter_map(|it| homes.get(it).copied())
            .collect();
        let codes: Vec<Expr> = replaced
            .iter()
            .map(|&it| self.flat_fault(theory, &layout.groups[it].flat))
            .collect();
        let mut emitter = Emitter::new(&mut theory.arena, &mut self.names, Step::default());
        for (&home, code) in replaced.iter().zip(codes) {
            let group = &layout.groups[home];
            let others = group
                .variables
                .iter()
                .enumerate()
                .filter(|it| !group.is_root(it.0))
                .map(|it| *it.1);
            let wanted = others.filter(|it| wanted.contains(it)).collect();
            let unfolded = unfold::unfold(emitter.arena, emitter.names, group, &wanted);
            emitter.store(&unfolded.belief);
            emitter.step.log_weights.extend(unfolded.log_weights);
            let fault = emitter.arena.select(unfolded.is_flat, code, Expr::ZERO);
            emitter.fail([fault]);
        }
        match emitter.finish(layout, &replaced).pop() {
            Some(Piece::Step(step)) => step,
            _ => Step::default(),
        }
    }

    /// The code of the fault for needing the value of something that these have left flat.
    fn flat_fault(&mut self, theory: &mut Theory, flat: &BTreeSet<Expr>) -> Expr {
        let Some(&Op::Fluent(first)) = flat.first().map(|&it| theory.arena.op(it)).as_ref() else {
            return Expr::ZERO;
        };
        *self.flat_faults.entry(flat.clone()).or_insert_with(|| {
            let names: Vec<String> = flat
                .iter()
                .map(|&it| format!("`{}`", theory.spell(it)))
                .collect();
            let problem = format!(
                "{} is needed, but has no initial value and no readings have pinned it down",
                names.join(" or ")
            );
            let span = theory.vocabulary.fluent(first).span.clone();
            let site = theory.vocabulary.add_site(&span, problem);
            theory.arena.real(site.code())
        })
    }

    fn note(
        &mut self,
        theory: &Theory,
        layout: &mut Layout,
        step: &Step,
        surroundings: &Surroundings,
    ) {
        let arena = &theory.arena;
        for group in &layout.groups {
            layout.report.note_group(arena, &self.names, group);
        }
        let homes: ExprMap<usize> = layout.homes();
        for update in step
            .updates
            .iter()
            .filter(|it| !homes.contains_key(&it.target))
        {
            let nodes = arena.children_first(&[update.value]);
            let sampled = |&node: &Expr| match arena.op(node) {
                Op::Draw(density)
                    if !outcome::is_gaussian(density) && !branch::is_finite_draw(arena, node) =>
                {
                    Some(Obstacle::Drawn(density))
                }
                _ => surroundings
                    .varying
                    .contains(&node)
                    .then_some(Obstacle::Inherited),
            };
            if let Some(obstacle) = nodes.iter().rev().find_map(sampled) {
                layout.report.note_obstacle(update.target, obstacle);
            }
        }
    }
}
