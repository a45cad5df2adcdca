//! Which fluents may have a continuous density, as far as a theory's text shows.

use std::collections::BTreeSet;

use batc_theory::{Arena, Contents, Density, Expr, ExprSet, FluentId, Function, Op, Sort, Theory};

/// The nodes whose values pass into `value`, and not only into its tests.
pub fn ingredients(arena: &Arena, value: Expr) -> ExprSet {
    let (mut found, mut pending) = (ExprSet::default(), vec![value]);
    while let Some(node) = pending.pop() {
        match arena.view(node) {
            _ if !found.insert(node) => {}
            (Op::Call(function), _) if function.has_steps() => {}
            (Op::Draw(Density::Discrete), operands) => {
                pending.extend(operands.iter().skip(1).step_by(2))
            }
            (Op::Draw(_), _) => {}
            (Op::Call(Function::If), operands) => pending.extend(&operands[1..]),
            (_, operands) => pending.extend(operands),
        }
    }
    found
}

/// What passes into a fluent, at the start or by an effect.
struct Flow {
    fluent: FluentId,
    ingredients: ExprSet,
}

/// The real fluents that some continuous density can reach.
pub fn continuous_fluents(theory: &Theory) -> BTreeSet<FluentId> {
    let (arena, summed) = (&theory.arena, summed_variables(theory));
    let mut flows = initial_flows(theory);
    let mut continuous: BTreeSet<FluentId> = theory.fluent_ids().collect();
    let counted = summed.iter().filter_map(|&it| fluent_at(arena, it));
    for fluent in flows.iter().map(|it| it.fluent).chain(counted) {
        continuous.remove(&fluent);
    }
    continuous.retain(|&it| theory.vocabulary.fluent(it).sort == Sort::Real);

    let effects = theory.actions.values().flat_map(|it| &it.effects);
    flows.extend(effects.map(|it| Flow::of(arena, it.pattern.fluent, it.value)));
    let parameters = theory.actions.values().flat_map(|it| &it.parameters);
    let hidden = parameters.filter(|it| it.is_hidden);
    let hidden: ExprSet = hidden.map(|it| it.variable).collect();
    loop {
        let is_source = |&node: &Expr| match arena.op(node) {
            Op::Fluent(fluent) => continuous.contains(&fluent),
            Op::Draw(density) => !density.measure().is_summed(),
            _ => hidden.contains(&node) && !summed.contains(&node),
        };
        let is_reached =
            |it: &&Flow| !continuous.contains(&it.fluent) && it.ingredients.iter().any(is_source);
        let reached: Vec<FluentId> = flows
            .iter()
            .filter(is_reached)
            .map(|it| it.fluent)
            .collect();
        if reached.is_empty() {
            return continuous;
        }
        continuous.extend(reached);
    }
}

impl Flow {
    fn of(arena: &Arena, fluent: FluentId, value: Expr) -> Self {
        Self {
            fluent,
            ingredients: ingredients(arena, value),
        }
    }
}

fn initial_flows(theory: &Theory) -> Vec<Flow> {
    let (arena, initial) = (&theory.arena, &theory.initial);
    let particular = initial.particular.iter();
    let particular = particular
        .filter_map(|(&atom, &value)| Some(Flow::of(arena, fluent_at(arena, atom)?, value)));
    let general = initial.general.values().flatten();
    let general = general.map(|it| Flow::of(arena, it.pattern.fluent, it.value));
    particular.chain(general).collect()
}

/// Those that a likelihood or the prior puts under a summed density.
fn summed_variables(theory: &Theory) -> ExprSet {
    let mut weights: Vec<Expr> = theory.actions.values().map(|it| it.likelihood).collect();
    weights.extend(
        theory
            .initial
            .densities
            .iter()
            .flat_map(|it| &it.alternatives),
    );
    let variable = |it| match theory.arena.view(it) {
        (Op::Density(density), &[variable, ..]) if density.measure().is_summed() => Some(variable),
        _ => None,
    };
    let densities = theory.arena.find(&weights, Contents::DENSITY);
    densities.into_iter().filter_map(variable).collect()
}

fn fluent_at(arena: &Arena, atom: Expr) -> Option<FluentId> {
    match arena.op(atom) {
        Op::Fluent(fluent) => Some(fluent),
        _ => None,
    }
}
