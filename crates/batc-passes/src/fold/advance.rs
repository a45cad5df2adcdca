//! Folds one part of a step: every case along every branch, and then the cases that coincide.

use std::collections::BTreeSet;

use batc_theory::{Arena, Builder, Expr, ExprMap, ExprSet, Function, Op, Update, bonus_for};

use super::affine::{Unknowns, specialise};
use super::branch::{Branch, Brancher, is_finite_draw};
use super::checks::{Check, fault_of};
use super::emit::Emitter;
use super::flows::{Flows, Inflow, finite_values};
use super::gaussian::{Pinning, Row};
use super::joint::{Joint, joint_count, unroll};
use super::layout::{Entry, Group};
use super::mix::{is_ruled_out, log_product};
use super::outcome::{Outcome, Specialised};
use super::parts::Part;

use super::report::{Blame, Obstacle};

/// A block of this many variables is filtered by matrix operations, where it can be.
const LEAST_MATRIX: usize = 7;
/// No larger block is folded at all.
const MOST_VARIABLES: usize = 600;
/// Roughly how many operations the unrolled blocks of one part may take.
const MOST_UNROLLED: usize = 150_000;

/// How large a mixture may grow.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub cases: usize,
    pub branches: usize,
    /// Cases that no finite variable tells apart. They multiply at each step, and never merge.
    pub repeats: usize,
}

impl Limits {
    pub const UNIFORM: Self = Self {
        cases: 4096,
        branches: 100_000,
        repeats: 32,
    };
    pub const WITH_PAST: Self = Self {
        cases: 20_000,
        ..Self::UNIFORM
    };
    /// Each sample carries all the cases.
    pub const VARYING: Self = Self {
        cases: 32,
        branches: 256,
        repeats: 4,
    };

    /// Whether the branches of `done` cases out of `all` are too many, or plainly will be. Giving
    /// up early saves most of the work of a hopeless try.
    fn is_outrun(&self, branches: usize, done: usize, all: usize) -> bool {
        let is_fair_sample = branches > self.branches / 20 && done >= 4;
        branches > self.branches || is_fair_sample && branches * all > 2 * self.branches * done
    }
}

/// A part, with all that its folding depends on.
pub struct Task<'a> {
    pub part: &'a Part,
    pub groups: Vec<&'a Group>,
    /// The variables that are folded afterwards, in order, each with its value. Roots come first.
    pub outputs: Vec<Update>,
    pub root_count: usize,
    pub truths: ExprSet,
    /// The flat fluents that it reads for the first time.
    pub flat: Vec<Expr>,
    /// The fluents that it makes flat.
    pub drawn_flat: Vec<Expr>,
    pub constants: ExprMap<Expr>,
    pub is_varying: bool,
    /// The state variables that differ between samples.
    pub varying: &'a ExprSet,
    pub may_defer: bool,
    pub is_part: bool,
    /// Whether no other part reads the auxiliaries of its outputs.
    pub owns_outputs: bool,
    pub limits: Limits,
}

impl Task<'_> {
    pub fn fold(&self, emitter: &mut Emitter, unknowns: &mut Unknowns) -> Result<(), Blame> {
        let values = self.outputs.iter().map(|output| output.value);
        let checks = self.part.checks.iter().map(|check| check.fails);
        let roots: Vec<Expr> = values
            .chain(self.part.log_weights.iter().copied())
            .chain(checks)
            .collect();
        let joints = joint_count(&self.groups);
        if joints > self.limits.cases {
            return Err(self.too_many_cases(emitter.arena, unknowns));
        }
        let has_choice = unknowns
            .within(emitter.arena, &roots)
            .into_iter()
            .any(|it| is_finite_draw(emitter.arena, it));
        let is_mixture = joints > 1 || has_choice;
        let is_truth = self
            .outputs
            .iter()
            .map(|it| self.truths.contains(&it.target));
        let is_truth: Vec<bool> = is_truth.filter(|_| is_mixture).collect();
        let (mut flows, mut undecided) = (Flows::default(), ExprMap::default());
        for number in 0..joints {
            let mut joint = Joint::of(emitter.names, &self.groups, number);
            joint.members.extend(
                self.flat
                    .iter()
                    .map(|&it| (it, Entry::flat(emitter.arena, None))),
            );
            let mut known = std::mem::take(&mut joint.points);
            known.extend(self.constants.iter().filter(|_| is_mixture));
            let roots = specialise(emitter.arena, &roots, &known);
            let mut brancher = Brancher {
                arena: emitter.arena,
                unknowns,
                is_truth: is_truth.clone(),
                undecided,
            };
            let branches = brancher.branches(roots, self.limits.branches - flows.branch_count)?;
            undecided = brancher.undecided;
            let branches = branches.ok_or_else(|| self.too_many_cases(emitter.arena, unknowns))?;
            for branch in &branches {
                self.follow(emitter, unknowns, &joint, branch, is_mixture, &mut flows)?;
            }
            flows.branch_count += branches.len();
            if self
                .limits
                .is_outrun(flows.branch_count, number + 1, joints)
            {
                return Err(self.too_many_cases(emitter.arena, unknowns));
            }
        }
        self.check_size(emitter.arena, unknowns, &flows)?;
        self.conclude(emitter, flows, is_mixture);
        Ok(())
    }

    pub fn all_flat(&self) -> BTreeSet<Expr> {
        self.groups
            .iter()
            .flat_map(|group| &group.flat)
            .chain(&self.flat)
            .chain(&self.drawn_flat)
            .copied()
            .collect()
    }

    fn follow(
        &self,
        emitter: &mut Emitter,
        unknowns: &mut Unknowns,
        joint: &Joint,
        branch: &Branch,
        is_mixture: bool,
        flows: &mut Flows,
    ) -> Result<(), Blame> {
        let (values, rest) = branch.roots.split_at(self.outputs.len());
        let (log_weights, failures) = rest.split_at(self.part.log_weights.len());
        let is_impossible = |&it: &Expr| emitter.arena.constant(it) == Some(f64::NEG_INFINITY);
        if log_weights.iter().any(is_impossible) {
            return Ok(());
        }
        let pinning = self.pinning(is_mixture);
        let specialised = Specialised {
            values,
            log_weights: &[&branch.log_weights, log_weights].concat(),
            failures,
        };
        let mut outcome = Outcome::of(
            emitter.arena,
            unknowns,
            joint.clone(),
            &specialised,
            self.root_count,
            pinning,
        )?;
        let mut log_weights = std::mem::take(&mut outcome.log_weights);
        let size = outcome.spread.len().max(outcome.model.before.len());
        let is_plain = !is_mixture && !self.is_varying && self.root_count == 0;
        let mut hits = Expr::ZERO;
        let outputs = if is_plain && (LEAST_MATRIX..=MOST_VARIABLES).contains(&size) {
            let target = |&it: &usize| self.outputs[it].target;
            let variables: Vec<Expr> = outcome.spread.iter().map(target).collect();
            emitter.filter(
                &outcome.model,
                &variables,
                self.owns_outputs,
                &mut log_weights,
            )
        } else {
            flows.unrolled += size * size * (size + 3 * outcome.model.draws.len());
            if flows.unrolled > MOST_UNROLLED {
                return Err(self.too_large(emitter.arena, unknowns, is_mixture));
            }
            let unrolled = unroll(emitter.arena, &outcome.model, &mut log_weights);
            hits = outcome.hits(emitter.arena, &unrolled.uncertain);
            unrolled.outputs
        };
        let entries = outcome.entries(outputs);

        let arena = &mut *emitter.arena;
        let is_alone = !is_mixture && !self.is_varying && pinning == Pinning::Never;
        if !(self.may_defer && is_alone) && entries.iter().any(|it| it.is_weighed(arena)) {
            return Err(self.blame_roots(arena, Obstacle::NotGaussian));
        }
        let is_noisy = |it: &Row<Expr>| arena.constant(it.variance).is_some_and(|it| it > 0.0);
        if !outcome.model.readings.iter().all(is_noisy) {
            log_weights.extend(entries.iter().filter_map(|it| log_support(arena, it)));
        }
        let log = log_product(
            arena,
            &[&joint.log_probabilities[..], &log_weights].concat(),
        );
        let fault = self.fault(arena, &outcome.failures);
        let is_moot = if is_mixture {
            is_ruled_out(arena, log)
        } else {
            Expr::FALSE
        };
        flows
            .faults
            .insert(arena.select(is_moot, Expr::ZERO, fault));
        flows.inflows.push(Inflow {
            case: flows.cases.insert_full(entries).0,
            chance: branch.chance,
            log_weight: log,
            carried: arena.sum(joint.bonuses.iter().copied()),
            earned: bonus_for(arena, hits),
        });
        flows.has_density |= outcome.has_density;
        flows.log_weights = log_weights;
        Ok(())
    }

    fn pinning(&self, is_mixture: bool) -> Pinning {
        match self.all_flat().is_empty() {
            true => Pinning::Never,
            false if is_mixture || self.is_varying => Pinning::Integrated,
            false => Pinning::Free,
        }
    }

    /// The fault code, given when each of the part's checks fails.
    fn fault(&self, arena: &mut Arena, failures: &[Expr]) -> Expr {
        let checks = failures.iter().zip(&self.part.checks);
        fault_of(arena, checks.map(|(&fails, it)| Check { fails, ..*it }))
    }

    fn check_size(
        &self,
        arena: &Arena,
        unknowns: &mut Unknowns,
        flows: &Flows,
    ) -> Result<(), Blame> {
        let kinds: BTreeSet<_> = flows
            .cases
            .iter()
            .map(|entries| finite_values(arena, entries))
            .collect();
        let count = flows.cases.len();
        if count > self.limits.cases || count > kinds.len() + self.limits.repeats {
            return Err(self.too_many_cases(arena, unknowns));
        }
        Ok(())
    }

    /// Samples the finite draws, and the case of each mixture.
    fn too_many_cases(&self, arena: &Arena, unknowns: &mut Unknowns) -> Blame {
        let draws = unknowns
            .within(arena, &self.part.roots())
            .into_iter()
            .filter(|&it| is_finite_draw(arena, it));
        let mut culprits: Vec<Expr> = draws.map(|it| Unknowns::source(arena, it)).collect();
        for group in self.groups.iter().filter(|group| group.cases.len() > 1) {
            let finite = (0..group.variables.len()).filter(|&it| group.is_finite(arena, it));
            culprits.extend(finite.map(|it| group.variables[it]));
        }
        culprits.extend(self.truths.iter());
        let mixtures = self.groups.iter().filter(|group| group.cases.len() > 1);
        Blame {
            culprits,
            mixtures: mixtures.map(|group| group.variables[0]).collect(),
            obstacle: Obstacle::TooManyCases,
        }
    }

    fn too_large(&self, arena: &Arena, unknowns: &mut Unknowns, is_mixture: bool) -> Blame {
        match () {
            _ if is_mixture => self.too_many_cases(arena, unknowns),
            _ if self.root_count > 0 => self.blame_roots(arena, Obstacle::TooLarge),
            _ => {
                let values: Vec<Expr> = self.outputs.iter().map(|output| output.value).collect();
                unknowns.blame(
                    arena,
                    &[values, self.part.roots()].concat(),
                    Obstacle::TooLarge,
                )
            }
        }
    }

    fn blame_roots(&self, arena: &Arena, obstacle: Obstacle) -> Blame {
        let roots = self.outputs[..self.root_count].iter();
        Blame::new(
            roots
                .map(|root| Unknowns::source(arena, root.value))
                .collect(),
            obstacle,
        )
    }
}

/// Minus infinity where an exact reading has put a root outside its prior. The rest of its weight
/// can wait, but this shows at which action the history became impossible.
fn log_support(arena: &mut Arena, root: &Entry) -> Option<Expr> {
    let prior = root.prior.as_ref()?;
    if !root.is_weighed(arena) || !root.loadings.is_empty() {
        return None;
    }
    let log_density = prior.node(arena, Op::LogDensity, root.mean);
    let is_outside = is_ruled_out(arena, log_density);
    let is_fixed = Builder::new(arena).term(root.variance).equals(0.0).expr;
    let (fails, never) = (
        arena.all([is_fixed, is_outside]),
        arena.real(f64::NEG_INFINITY),
    );
    Some(arena.select(fails, never, Expr::ZERO))
}

/// The draws that `value` may simply be, whichever way the folded tests in it go.
pub fn bare_draws(arena: &Arena, unknowns: &mut Unknowns, value: Expr) -> Vec<Expr> {
    let (mut seen, mut pending) = (ExprSet::default(), vec![value]);
    while let Some(node) = pending.pop() {
        if seen.insert(node)
            && let (Op::Call(Function::If), &[test, yes, no]) = arena.view(node)
            && unknowns.is_uncertain(arena, test)
        {
            pending.extend([yes, no]);
        }
    }
    seen.into_iter().filter(|&it| arena.is_draw(it)).collect()
}
