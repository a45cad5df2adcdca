//! Writes a query about one case over as few independent draws as will do.

use std::collections::BTreeMap;

use batc_theory::{Arena, Expr, ExprMap, Function, Op};
use indexmap::IndexSet;

use crate::fold::affine::{Affine, Unknowns};
use crate::fold::arithmetic::Arithmetic;
use crate::fold::gaussian::STILL_FLAT;
use crate::fold::joint::Joint;
use crate::fold::unfold::draw_gaussian;

pub struct Drawn {
    pub query: Expr,
    /// Those of roots, then Gaussians of mean zero.
    pub draws: Vec<Expr>,
    pub root_count: usize,
    /// Whether one of the Gaussians is flat.
    pub is_flat: Expr,
    /// The combinations of variables that the query reads.
    pub directions: Vec<Affine>,
}

/// The coefficients of a linear combination.
type Direction = BTreeMap<Expr, Expr>;

pub fn over_draws(
    arena: &mut Arena,
    unknowns: &mut Unknowns,
    joint: &Joint,
    query: Expr,
    noise: &mut dyn FnMut(&mut Arena, usize) -> Expr,
) -> Drawn {
    let query = with_one_sided_tests(arena, unknowns, query);
    let mut linear = linear_parts(arena, unknowns, query);
    let variables = unknowns.within(arena, &[query]);
    let normalised: Vec<(Direction, Expr)> = linear
        .iter()
        .map(|part| direction(arena, &part.1))
        .collect();
    let mut basis: IndexSet<Direction> = normalised.iter().map(|it| it.0.clone()).collect();
    let is_by_variable = basis.len() > variables.len();
    if is_by_variable {
        basis = variables
            .iter()
            .map(|&it| Affine::unknown(it).terms)
            .collect();
    }
    let (values, mut drawn) = draw(arena, joint, &basis, noise);
    let value_of = |direction: &Direction| {
        basis
            .get_index_of(direction)
            .map_or(Expr::ZERO, |it| values[it])
    };
    let mut images = ExprMap::default();
    if is_by_variable {
        images.extend(variables.iter().copied().zip(values.iter().copied()));
        linear.clear();
    }
    for ((part, form), (direction, scale)) in linear.into_iter().zip(normalised) {
        let multiple = arena.times(scale, value_of(&direction));
        images.insert(part, arena.plus(form.offset, multiple));
    }
    drawn.query = arena.substitute_in(query, &images);
    drawn
}

/// Rewrites `a < b` as `a - b < 0`, where that is one linear combination instead of two.
fn with_one_sided_tests(arena: &mut Arena, unknowns: &mut Unknowns, query: Expr) -> Expr {
    let rewritten = arena.rewrite(&[query], |arena, node| match arena.view(node) {
        (Op::Call(test @ (Function::Less | Function::AtMost | Function::Equal)), &[a, b])
            if unknowns.is_uncertain(arena, a) && unknowns.is_uncertain(arena, b) =>
        {
            let difference = arena.call(Function::Sub, &[a, b]);
            match unknowns.affine(arena, difference) {
                Ok(_) => arena.call(test, &[difference, Expr::ZERO]),
                Err(_) => node,
            }
        }
        _ => node,
    });
    rewritten[0]
}

/// The largest uncertain subexpressions that are linear.
fn linear_parts(arena: &mut Arena, unknowns: &mut Unknowns, query: Expr) -> Vec<(Expr, Affine)> {
    let mut forms = ExprMap::<Option<Affine>>::default();
    for node in arena.children_first_where(&[query], |it| unknowns.is_uncertain(arena, it)) {
        let may_be_linear = arena
            .operands(node)
            .iter()
            .all(|it| forms.get(it).is_none_or(Option::is_some));
        forms.insert(
            node,
            may_be_linear
                .then(|| unknowns.affine(arena, node).ok())
                .flatten(),
        );
    }
    let mut parts = Vec::new();
    arena.children_first_where(&[query], |node| {
        let form = forms.remove(&node);
        let is_nonlinear = matches!(form, Some(None));
        parts.extend(form.flatten().map(|form| (node, form)));
        is_nonlinear
    });
    parts
}

/// The terms of `form` as a multiple of a direction, so that proportional forms share one.
fn direction(arena: &mut Arena, form: &Affine) -> (Direction, Expr) {
    match form.terms.first_key_value() {
        Some((&only, &scale)) if form.terms.len() == 1 => (Affine::unknown(only).terms, scale),
        Some((_, &scale)) if arena.constant(scale).is_some() => {
            (form.map(|it| arena.over(it, scale)).terms, scale)
        }
        _ => (form.terms.clone(), Expr::ONE),
    }
}

/// A value for each direction.
fn draw(
    arena: &mut Arena,
    joint: &Joint,
    basis: &IndexSet<Direction>,
    noise: &mut dyn FnMut(&mut Arena, usize) -> Expr,
) -> (Vec<Expr>, Drawn) {
    let roots: Vec<Expr> = joint.roots().collect();
    let directions = basis.iter().map(|terms| Affine {
        offset: Expr::ZERO,
        terms: terms.clone(),
    });
    let forms: Vec<Affine> = roots
        .iter()
        .map(|&it| Affine::unknown(it))
        .chain(directions)
        .collect();
    let entries = joint.marginal(arena, &forms);
    let mut drawn = Drawn {
        query: Expr::NAN,
        draws: Vec::new(),
        root_count: 0,
        is_flat: Expr::FALSE,
        directions: forms[roots.len()..].to_vec(),
    };
    let (mut innovations, mut values) = (Vec::new(), Vec::new());
    for (index, entry) in entries.iter().enumerate() {
        let noise = noise(arena, drawn.draws.len());
        if let Some(prior) = roots.get(index).and_then(|&it| joint.prior(it)) {
            innovations.push(prior.node(arena, Op::Draw, noise));
            let is_used = entries
                .iter()
                .flat_map(|it| &it.loadings)
                .any(|loading| loading.0 == index);
            drawn.draws.extend(is_used.then_some(innovations[index]));
            drawn.root_count = drawn.draws.len();
            continue;
        }
        innovations.push(draw_gaussian(arena, noise, Expr::ZERO, entry.variance));
        drawn
            .draws
            .extend((entry.variance != Expr::ZERO).then_some(innovations[index]));
        let is_flat = arena.exceeds(entry.variance, STILL_FLAT);
        drawn.is_flat = arena.any([drawn.is_flat, is_flat]);
        let shifts: Vec<Expr> = entry
            .loadings
            .iter()
            .map(|&(on, it)| arena.times(it, innovations[on]))
            .collect();
        values.push(
            arena.sum(
                [entry.mean]
                    .into_iter()
                    .chain(shifts)
                    .chain([innovations[index]]),
            ),
        );
    }
    (values, drawn)
}
