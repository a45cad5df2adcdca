//! One try at folding a step, which either succeeds or says what must be sampled first.

use std::collections::BTreeSet;

use batc_theory::{
    Arena, Contents, Expr, ExprMap, ExprSet, Measure, Op, Sort, Step, Theory, Update,
};

use super::advance::{Limits, Task, bare_draws};
use super::affine::Unknowns;
use super::branch::is_finite_draw;
use super::emit::Emitter;
use super::flat::{drawn_flat, keeps_flat};
use super::layout::{Group, Layout, Names, Role};
use super::outcome::is_gaussian;
use super::parts::{Part, split};
use super::report::{Blame, Obstacle};
use super::{Piece, Surroundings};

/// How many roots that were drawn for one fluent may be in use at once.
const GENERATIONS: usize = 2;

pub struct Attempt<'a> {
    pub theory: &'a mut Theory,
    pub names: &'a mut Names,
    pub step: &'a Step,
    pub surroundings: &'a Surroundings,
    /// The fluents that the step reads whose values are constants.
    pub constants: &'a ExprMap<Expr>,
    pub limits: Limits,
    /// Whether groups should keep their shape where they can, so that the layouts stop changing.
    pub is_settling: bool,
}

/// The draws that are put off, each under the name of its root.
type Roots = Vec<Update>;

impl<'a> Attempt<'a> {
    /// Changes `layout` only if it succeeds.
    pub fn run(&mut self, layout: &mut Layout) -> Result<Vec<Piece>, Vec<Blame>> {
        let homes = layout.homes();
        let (mut unknowns, roots) = self.unknowns(layout, &homes);
        let blames = self.entangled(layout, &mut unknowns);
        if !blames.is_empty() {
            return Err(blames);
        }
        let staying = self.staying(layout, &homes);
        let (parts, mut rest) = split(
            &mut self.theory.arena,
            &mut unknowns,
            layout,
            self.step,
            &staying,
        );
        let mut tasks = Vec::new();
        for part in &parts {
            let task = self.task(layout, &homes, &mut unknowns, &roots, part);
            if is_only_flat(&self.theory.arena, &task) {
                part.pass_to(&mut self.theory.arena, &mut rest);
            } else {
                tasks.push(task);
            }
        }
        let mut emitter = Emitter::new(&mut self.theory.arena, self.names, rest);
        let blames: Vec<Blame> = tasks
            .iter()
            .filter_map(|it| it.fold(&mut emitter, &mut unknowns).err())
            .collect();
        if !blames.is_empty() {
            return Err(blames);
        }
        let replaced: BTreeSet<usize> = parts
            .iter()
            .flat_map(|part| part.groups.iter().copied())
            .collect();
        Ok(emitter.finish(layout, &replaced))
    }

    /// The finite variables that stay in their groups, though the step overwrites them.
    fn staying(&self, layout: &Layout, homes: &ExprMap<usize>) -> ExprSet {
        let arena = &self.theory.arena;
        let stays = |update: &&Update| {
            let is_listed = arena.constant(update.value).is_some()
                || self.theory.sort_of(update.target) == Sort::Truth;
            let home = homes.get(&update.target);
            is_listed && home.is_some_and(|&it| layout.groups[it].is_wholly_finite(arena))
        };
        let updates = self.step.updates.iter().filter(|_| self.is_settling);
        updates.filter(stays).map(|update| update.target).collect()
    }

    fn unknowns(&mut self, layout: &Layout, homes: &ExprMap<usize>) -> (Unknowns, Roots) {
        let arena = &mut self.theory.arena;
        let is_free = |source: &Expr| !layout.sampled.contains(source);
        let mut sources: Vec<Expr> = homes.keys().copied().collect();
        sources.extend(self.surroundings.flat.iter().copied().filter(is_free));
        for node in
            arena.children_first_where(&self.step.roots(), |it| arena.contains(it, Contents::NOISE))
        {
            let folds = matches!(arena.op(node), Op::Draw(density) if is_gaussian(density))
                || is_finite_draw(arena, node);
            sources.extend(Some(Unknowns::source(arena, node)).filter(|it| folds && is_free(it)));
        }
        let (mut plain, mut roots) = (Unknowns::new(sources.clone()), Roots::new());
        for update in self.step.updates.iter().filter(|it| is_free(&it.target)) {
            let is_root_draw = |&draw: &Expr| {
                let is_other = |density: batc_theory::Density| {
                    density.measure() == Measure::Continuous && !is_gaussian(density)
                };
                matches!(arena.op(draw), Op::Draw(density) if is_other(density))
                    && is_free(&Unknowns::source(arena, draw))
            };
            let mut draws = bare_draws(arena, &mut plain, update.value);
            draws.retain(|draw| is_root_draw(draw) && roots.iter().all(|it| it.value != *draw));
            let generations = if draws.is_empty() {
                0..0
            } else {
                0..GENERATIONS
            };
            let name = |generation| {
                self.names.of(
                    arena,
                    Role::Root {
                        fluent: update.target,
                        generation,
                    },
                )
            };
            let unused = generations
                .map(name)
                .filter(|it| is_free(it) && !homes.contains_key(it));
            roots.extend(
                draws
                    .into_iter()
                    .zip(unused)
                    .map(|(value, target)| Update { target, value }),
            );
        }
        sources.extend(roots.iter().map(|root| Unknowns::source(arena, root.value)));
        (Unknowns::new(sources), roots)
    }

    /// What cannot be folded because of something else that is sampled.
    fn entangled(&self, layout: &Layout, unknowns: &mut Unknowns) -> Vec<Blame> {
        let arena = &self.theory.arena;
        let mut blames = Vec::new();
        for node in
            arena.children_first_where(&self.step.roots(), |it| unknowns.is_uncertain(arena, it))
        {
            if arena.is_draw(node) && !unknowns.is_unknown(arena, node) {
                blames.push(unknowns.blame(
                    arena,
                    arena.operands(node),
                    Obstacle::within(arena.op(node)),
                ));
            }
        }
        // Folding fresh noise into a variable that has had to be sampled would only put off its draw.
        for update in self
            .step
            .updates
            .iter()
            .filter(|it| layout.sampled.contains(&it.target))
        {
            let used = unknowns.within(arena, &[update.value]);
            if !used.is_empty() && !used.iter().any(|&it| arena.is_state(it)) {
                let noises = used.into_iter().map(|it| Unknowns::source(arena, it));
                blames.push(Blame::new(noises.collect(), Obstacle::Inherited));
            }
        }
        blames
    }

    /// The `old` variables that the step leaves alone, and its `updates`, in the layout's order.
    fn outputs<'o>(
        &self,
        old: impl Iterator<Item = &'o Expr>,
        updates: impl Iterator<Item = &'o Update>,
    ) -> Vec<Update> {
        let overwritten = self.step.updates.iter().map(|it| it.target);
        let lost: ExprSet = overwritten.chain(self.step.forgotten.clone()).collect();
        let kept = old.filter(|it| !lost.contains(*it));
        let unchanged = |&target| Update {
            target,
            value: target,
        };
        let mut outputs: Vec<Update> = kept.map(unchanged).collect();
        outputs.extend(updates);
        outputs.sort_by_key(|output| self.names.rank(output.target));
        outputs
    }

    fn task<'t>(
        &mut self,
        layout: &'t Layout,
        homes: &ExprMap<usize>,
        unknowns: &mut Unknowns,
        roots: &Roots,
        part: &'t Part,
    ) -> Task<'t>
    where
        'a: 't,
    {
        let arena = &self.theory.arena;
        let groups: Vec<&Group> = part
            .groups
            .iter()
            .map(|&home| &*layout.groups[home])
            .collect();
        let used: ExprSet = unknowns.within(arena, &part.roots()).into_iter().collect();
        let flat: Vec<Expr> = used
            .iter()
            .copied()
            .filter(|it| arena.is_state(*it) && !homes.contains_key(it))
            .collect();
        let old = groups.iter().flat_map(|group| &group.variables);
        let fresh = roots.iter().filter(|root| used.contains(&root.value));
        let outputs = self.outputs(old.chain(&flat), fresh.chain(&part.updates));

        let parameters = groups.iter().flat_map(|group| group.parameters(arena));
        let read = arena.find(&part.roots(), Contents::STATE | Contents::NOISE);
        let sources: ExprSet = used.iter().map(|&it| Unknowns::source(arena, it)).collect();
        let varies = |it: Expr| {
            !sources.contains(&it)
                && (!arena.is_state(it) || self.surroundings.varying.contains(&it))
        };
        let is_varying = read.into_iter().chain(parameters).any(varies);
        let targets = || outputs.iter().map(|output| output.target);
        Task {
            root_count: targets()
                .filter(|&it| matches!(self.names.role(it), Some(Role::Root { .. })))
                .count(),
            truths: targets()
                .filter(|&it| self.theory.sort_of(self.names.owner(it)) == Sort::Truth)
                .collect(),
            owns_outputs: targets()
                .all(|it| homes.get(&it).is_none_or(|home| part.groups.contains(home))),
            constants: self.constants.clone(),
            may_defer: self.surroundings.may_defer,
            is_part: self.surroundings.is_part,
            limits: if is_varying {
                Limits::VARYING
            } else {
                self.limits
            },
            part,
            groups,
            outputs,
            flat,
            drawn_flat: drawn_flat(arena, &part.updates),
            is_varying,
            varying: &self.surroundings.varying,
        }
    }
}

/// Whether it only moves one flat fluent. That is left alone, for any density to pin down later.
fn is_only_flat(arena: &Arena, task: &Task) -> bool {
    let moves = |flat: Expr| {
        let is_move = |it: &Update| it.target == flat && keeps_flat(arena, it.value, flat);
        task.outputs.iter().all(is_move)
    };
    task.groups.is_empty()
        && task.part.log_weights.is_empty()
        && matches!(task.flat[..], [flat] if moves(flat))
}
