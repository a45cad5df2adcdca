//! A step with slots in place of its state variables and objects.

use batc_theory::{Arena, Contents, Expr, ExprMap, ExprSet, Op, Operands, Step, Update};

use crate::fold::connected;

/// The leaves that templates are made of, the same for all, so that like steps are equal.
#[derive(Clone, Debug, Default)]
pub struct Blanks {
    slots: ExprSet,
    noises: Vec<Expr>,
}

#[derive(Clone, Debug)]
pub struct Template {
    pub step: Step,
    /// The slots that it mentions, in rising order.
    pub used: Vec<u32>,
    pub read: Vec<u32>,
    /// One for each update.
    pub targets: Vec<u32>,
    /// The targets that it does not read.
    pub overwritten: Vec<u32>,
    /// Whether it draws, or runs a network of rules, and so is worth simplifying by what is known.
    pub is_costly: bool,
}

impl Blanks {
    pub fn slot(&self, number: u32) -> Expr {
        self.slots[number as usize]
    }

    pub fn number_of(&self, slot: &Expr) -> Option<u32> {
        self.slots.get_index_of(slot).map(|it| it as u32)
    }

    /// `step` over slots, and what each slot stands for.
    pub fn blank_out(&mut self, arena: &mut Arena, step: &Step) -> (Step, ExprSet) {
        let targets = step.updates.iter().map(|it| it.target);
        let mut bindings: ExprSet = targets.chain(step.forgotten.iter().copied()).collect();
        let mut noises = Vec::new();
        let inner = arena.children_first_where(&step.roots(), |it| {
            match arena.op(it) {
                Op::Fluent(_) | Op::Auxiliary(_) | Op::Symbol(_) => bindings.extend([it]),
                Op::Noise(_) => noises.push(it),
                _ => return true,
            }
            false
        });
        while self.slots.len() < bindings.len() {
            self.slots.insert(arena.fresh_auxiliary());
        }
        while self.noises.len() < noises.len() {
            self.noises.push(arena.fresh_noise(&[]));
        }
        let slots = bindings.iter().copied().zip(self.slots.iter().copied());
        let noises = noises.into_iter().zip(self.noises.iter().copied());
        let mut images: ExprMap<Expr> = slots.chain(noises).collect();
        for expr in inner {
            let operands: Operands = arena.operands(expr).iter().map(|it| images[it]).collect();
            images.insert(expr, arena.with_operands(expr, &operands));
        }
        let blank = step.map(|roots| roots.iter().map(|it| images[it]).collect());
        (with_targets(blank, &images), bindings)
    }

    pub fn template(&self, arena: &Arena, step: Step) -> Template {
        let read = arena.find(&step.roots(), Contents::STATE);
        let mut read: Vec<u32> = read.iter().filter_map(|it| self.number_of(it)).collect();
        read.sort_unstable();
        let targets = step.updates.iter();
        let targets: Vec<u32> = targets
            .filter_map(|it| self.number_of(&it.target))
            .collect();
        let mut used = [&read[..], &targets].concat();
        used.extend(step.forgotten.iter().filter_map(|it| self.number_of(it)));
        used.sort_unstable();
        used.dedup();
        let unread = targets.iter().filter(|it| read.binary_search(it).is_err());
        let is_costly = |it| matches!(arena.op(it), Op::Noise(_) | Op::Settle);
        Template {
            is_costly: arena
                .children_first(&step.roots())
                .into_iter()
                .any(is_costly),
            overwritten: unread.copied().collect(),
            step,
            used,
            read,
            targets,
        }
    }
}

/// `step` with some of its leaves replaced, wherever they stand.
pub fn fill_in(arena: &mut Arena, step: &Step, images: &ExprMap<Expr>) -> Step {
    with_targets(step.map(|roots| arena.substitute(roots, images)), images)
}

fn with_targets(mut step: Step, images: &ExprMap<Expr>) -> Step {
    let targets = step.updates.iter_mut().map(|it| &mut it.target);
    for variable in targets.chain(&mut step.forgotten) {
        *variable = *images.get(variable).unwrap_or(variable);
    }
    step
}

/// A prior's step as steps that share no draw. They may run in turn, since such a step reads
/// none of its own targets.
pub fn independent_parts(arena: &Arena, step: &Step) -> Vec<Step> {
    let mut roots: Vec<Vec<Expr>> = step.updates.iter().map(|it| vec![it.value]).collect();
    roots.push([&step.log_weights[..], &[step.fault]].concat());
    let (mut first_users, mut links) = (ExprMap::default(), Vec::new());
    for (item, roots) in roots.iter().enumerate() {
        arena.children_first_where(roots, |it| {
            if !arena.contains(it, Contents::NOISE) {
                return false;
            }
            let first = *first_users.entry(it).or_insert(item);
            links.extend((first != item).then_some((item, first)));
            first == item
        });
    }
    let part = |class: Vec<usize>| {
        let updates = class.iter().filter_map(|&it| step.updates.get(it));
        let updates: Vec<Update> = updates.copied().collect();
        let mut part = Step::default();
        if class.last() == Some(&step.updates.len()) {
            (part.log_weights, part.fault) = (step.log_weights.clone(), step.fault);
        }
        Step { updates, ..part }
    };
    let mut parts: Vec<Step> = connected(roots.len(), links)
        .into_iter()
        .map(part)
        .collect();
    parts.retain(|it| *it != Step::default());
    parts
}
