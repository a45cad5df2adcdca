//! Splits a step into parts that share nothing uncertain, so that each folds by itself.

use batc_theory::{Arena, Expr, ExprMap, ExprSet, Function, Op, Step, Update};

use super::affine::Unknowns;
use super::checks::{Check, checks_in, fault_of};
use super::classes::connected;
use super::layout::Layout;

/// What a step does to some groups, and with some draws.
#[derive(Debug, Default)]
pub struct Part {
    /// Positions in the layout.
    pub groups: Vec<usize>,
    pub updates: Vec<Update>,
    pub log_weights: Vec<Expr>,
    pub checks: Vec<Check>,
}

enum Item {
    Update(Update),
    Weight(Expr),
    Check(Check),
    /// A variable of this group is overwritten or forgotten.
    Loss(usize),
}

impl Part {
    pub fn roots(&self) -> Vec<Expr> {
        let values = self.updates.iter().map(|update| update.value);
        let checks = self.checks.iter().map(|check| check.fails);
        values
            .chain(self.log_weights.iter().copied())
            .chain(checks)
            .collect()
    }

    /// Leaves it as it was written, in `step`.
    pub fn pass_to(&self, arena: &mut Arena, step: &mut Step) {
        step.updates.extend(&self.updates);
        step.log_weights.extend(&self.log_weights);
        let own = fault_of(arena, self.checks.iter().copied());
        step.fault = batc_theory::first_fault(arena, [step.fault, own]);
    }
}

/// The parts, and what is left of the step without them. The `staying` targets are in the parts
/// of their old groups, whatever their new values.
pub fn split(
    arena: &mut Arena,
    unknowns: &mut Unknowns,
    layout: &Layout,
    step: &Step,
    staying: &ExprSet,
) -> (Vec<Part>, Step) {
    let (mut items, rest) = uncertain_items(arena, unknowns, step, staying);
    let homes = layout.homes();
    let lost = step
        .updates
        .iter()
        .map(|update| &update.target)
        .chain(&step.forgotten);
    items.extend(lost.filter_map(|variable| Some(Item::Loss(*homes.get(variable)?))));

    // A group goes by its first variable, and a draw by its noise.
    let (mut first_users, mut links) = (ExprMap::default(), Vec::new());
    let mut first_readers = ExprMap::default();
    let mut groups_of = vec![Vec::new(); items.len()];
    for (index, item) in items.iter().enumerate() {
        let roots = match *item {
            Item::Update(Update { target, value }) if staying.contains(&target) => {
                vec![target, value]
            }
            Item::Update(Update { value: root, .. })
            | Item::Weight(root)
            | Item::Check(Check { fails: root, .. }) => vec![root],
            Item::Loss(home) => vec![layout.groups[home].variables[0]],
        };
        // Items that share an uncertain term share its unknowns, so each term is opened only once.
        let mut used = arena.children_first_where(&roots, |it| {
            if !unknowns.is_uncertain(arena, it) {
                return false;
            }
            let first = *first_readers.entry(it).or_insert(index);
            links.extend((first != index).then_some((index, first)));
            first == index
        });
        used.retain(|&it| unknowns.is_unknown(arena, it));
        for unknown in used {
            let home = homes.get(&unknown).copied();
            let name = home.map_or(Unknowns::source(arena, unknown), |it| {
                layout.groups[it].variables[0]
            });
            links.push((index, *first_users.entry(name).or_insert(index)));
            groups_of[index].extend(home);
        }
    }
    let gather = |class: Vec<usize>| {
        let mut part = Part::default();
        for index in class {
            part.groups.extend(&groups_of[index]);
            match items[index] {
                Item::Update(update) => part.updates.push(update),
                Item::Weight(term) => part.log_weights.push(term),
                Item::Check(check) => part.checks.push(check),
                Item::Loss(_) => {}
            }
        }
        part.groups.sort_unstable();
        part.groups.dedup();
        part
    };
    (
        connected(items.len(), links)
            .into_iter()
            .map(gather)
            .collect(),
        rest,
    )
}

fn uncertain_items(
    arena: &mut Arena,
    unknowns: &mut Unknowns,
    step: &Step,
    staying: &ExprSet,
) -> (Vec<Item>, Step) {
    let (mut items, mut rest) = (
        Vec::new(),
        Step {
            forgotten: step.forgotten.clone(),
            ..Step::default()
        },
    );
    let forgotten: ExprSet = step.forgotten.iter().copied().collect();
    for &update in &step.updates {
        match staying.contains(&update.target) || unknowns.is_uncertain(arena, update.value) {
            true if forgotten.contains(&update.target) => {}
            true => items.push(Item::Update(update)),
            false => rest.updates.push(update),
        }
    }
    for &whole in &step.log_weights {
        let is_uncertain = unknowns.is_uncertain(arena, whole);
        for term in if is_uncertain {
            separate(arena, whole)
        } else {
            vec![whole]
        } {
            match unknowns.is_uncertain(arena, term) {
                true => items.push(Item::Weight(term)),
                false => rest.log_weights.push(term),
            }
        }
    }
    rest.fault = step.fault;
    if unknowns.is_uncertain(arena, step.fault) {
        let (uncertain, certain): (Vec<Check>, Vec<Check>) = checks_in(arena, step.fault)
            .into_iter()
            .partition(|it| unknowns.is_uncertain(arena, it.fails));
        items.extend(uncertain.into_iter().map(Item::Check));
        rest.fault = fault_of(arena, certain);
    }
    (items, rest)
}

/// The terms of a sum, or the conjuncts of a precondition, each as a log weight.
fn separate(arena: &mut Arena, log_weight: Expr) -> Vec<Expr> {
    match arena.view(log_weight) {
        (Op::Call(Function::If), &[test, Expr::ZERO, never])
            if arena.constant(never) == Some(f64::NEG_INFINITY) =>
        {
            let conjuncts = arena.flatten(Function::And, test).into_iter();
            conjuncts
                .map(|it| arena.select(it, Expr::ZERO, never))
                .collect()
        }
        _ => arena.flatten(Function::Add, log_weight),
    }
}
