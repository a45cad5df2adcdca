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

/// The real fluents that some continuous density can reach.
pub fn continuous_fluents(theory: &Theory) -> BTreeSet<FluentId> {
    let (arena, initial) = (&theory.arena, &theory.initial);
    let fluent_at = |atom: Expr| match arena.op(atom) {
        Op::Fluent(fluent) => Some(fluent),
        _ => None,
    };
    let mut weights: Vec<Expr> = theory.actions.values().map(|it| it.likelihood).collect();
    weights.extend(initial.densities.iter().flat_map(|it| &it.alternatives));
    let summed = arena
        .find(&weights, Contents::DENSITY)
        .into_iter()
        .filter_map(|it| match arena.view(it) {
            (Op::Density(density), &[variable, ..]) if density.measure().is_summed() => {
                Some(variable)
            }
            _ => None,
        });
    let summed: ExprSet = summed.collect();

    let mut flows: Vec<(FluentId, Expr)> = Vec::new();
    flows.extend(
        initial
            .particular
            .iter()
            .filter_map(|(&atom, &value)| Some((fluent_at(atom)?, value))),
    );
    flows.extend(
        initial
            .general
            .values()
            .flatten()
            .map(|it| (it.pattern.fluent, it.value)),
    );
    let mut continuous: BTreeSet<FluentId> = theory.fluent_ids().collect();
    for fluent in flows
        .iter()
        .map(|it| it.0)
        .chain(summed.iter().filter_map(|&it| fluent_at(it)))
    {
        continuous.remove(&fluent);
    }
    continuous.retain(|&it| theory.vocabulary.fluent(it).sort == Sort::Real);

    let effects = theory.actions.values().flat_map(|it| &it.effects);
    flows.extend(effects.map(|it| (it.pattern.fluent, it.value)));
    let flows: Vec<_> = flows
        .into_iter()
        .map(|(fluent, value)| (fluent, ingredients(arena, value)))
        .collect();
    let parameters = theory.actions.values().flat_map(|it| &it.parameters);
    let hidden: ExprSet = parameters
        .filter(|it| it.is_hidden)
        .map(|it| it.variable)
        .collect();
    loop {
        let is_source = |&node: &Expr| match arena.op(node) {
            Op::Fluent(fluent) => continuous.contains(&fluent),
            Op::Draw(density) => !density.measure().is_summed(),
            _ => hidden.contains(&node) && !summed.contains(&node),
        };
        let is_reached =
            |it: &&(FluentId, ExprSet)| !continuous.contains(&it.0) && it.1.iter().any(is_source);
        let reached: Vec<FluentId> = flows.iter().filter(is_reached).map(|it| it.0).collect();
        if reached.is_empty() {
            return continuous;
        }
        continuous.extend(reached);
    }
}
