//! The variables of integration, and how a draw becomes one.

use batc_theory::{
    Arena, Bounds, Builder, Contents, Density, Expr, ExprSet, Function, Op, Printer, Sort, Theory,
};

/// The stem of the names of unobserved arguments and draws.
pub const STEM: &str = "u";

#[derive(Clone, Copy, Debug)]
pub struct Unknown {
    /// A state variable at the start, or an [`Op::Variable`].
    pub variable: Expr,
    pub is_summed: bool,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Fluent,
    Argument,
    Draw,
}

impl Unknown {
    /// A variable whose density is among `factors`.
    pub fn under(theory: &Theory, variable: Expr, factors: &[Expr], origin: Origin) -> Self {
        let arena = &theory.arena;
        let sums_it = |density: Expr| match arena.view(density) {
            (Op::Density(density), &[x, ..]) if density.measure().is_summed() => {
                let is_shifted = matches!(arena.op(x), Op::Call(Function::Add | Function::Sub));
                x == variable || is_shifted && arena.operands(x)[0] == variable
            }
            _ => false,
        };
        let mut densities = arena.find(factors, Contents::DENSITY).into_iter();
        Self {
            variable,
            is_summed: theory.sort_of(variable) != Sort::Real || densities.any(sums_it),
            origin,
        }
    }
}

/// A variable of the same sort as `like`, and unlike any other.
pub fn fresh_variable(theory: &mut Theory, like: Expr) -> Expr {
    let sort = theory.sort_of(like);
    let id = theory.vocabulary.add_variable(STEM, None);
    theory.vocabulary.variables[id.index()].sort = Some(sort);
    theory.arena.leaf(Op::Variable(id))
}

/// A printer that numbers the unknowns in order.
pub fn printer<'a>(theory: &'a Theory, unknowns: &[Unknown]) -> Printer<'a> {
    let mut printer = Printer::new(theory);
    for unknown in unknowns.iter().filter(|it| it.origin != Origin::Fluent) {
        let name = printer.names.numbered(STEM);
        printer.call_it(unknown.variable, &name);
    }
    printer
}

/// Expressions whose draws have given way to variables with densities.
pub struct Opened {
    pub roots: Vec<Expr>,
    pub unknowns: Vec<Unknown>,
    pub densities: Vec<Expr>,
}

pub fn open_draws(theory: &mut Theory, roots: &[Expr]) -> Opened {
    let mut variables = batc_theory::ExprMap::default();
    for node in theory.arena.children_first(roots) {
        if theory.arena.is_draw(node) && theory.arena.is_noise(theory.arena.operands(node)[0]) {
            variables.insert(node, fresh_variable(theory, node));
        }
    }
    let certain = always_evaluated(&theory.arena, roots);
    let (mut unknowns, mut densities) = (Vec::new(), Vec::new());
    let roots = theory.arena.rebuild(roots, |arena, node, operands| {
        let (Some(&variable), Op::Draw(density)) = (variables.get(&node), arena.op(node)) else {
            return arena.with_operands(node, operands);
        };
        let mut factor = density_at(arena, density, variable, &operands[1..]);
        if !certain.contains(&node) {
            factor = harmless_if_invalid(arena, density, factor);
        }
        densities.push(factor);
        unknowns.push(Unknown {
            variable,
            is_summed: density.measure().is_summed(),
            origin: Origin::Draw,
        });
        variable
    });
    Opened {
        roots,
        unknowns,
        densities,
    }
}

pub fn density_at(arena: &mut Arena, density: Density, x: Expr, parameters: &[Expr]) -> Expr {
    arena.make(Op::Density(density), &[&[x], parameters].concat())
}

/// The nodes that are not only on some branch.
pub fn always_evaluated(arena: &Arena, roots: &[Expr]) -> ExprSet {
    let mut found: ExprSet = roots.iter().copied().collect();
    let mut next = 0;
    while let Some(&node) = found.get_index(next) {
        found.extend(match arena.view(node) {
            (Op::Call(Function::If | Function::And | Function::Or), operands) => &operands[..1],
            (_, operands) => operands,
        });
        next += 1;
    }
    found
}

/// On a branch that is not taken a draw may have any parameters, and must still integrate to 1.
fn harmless_if_invalid(arena: &mut Arena, density: Density, factor: Expr) -> Expr {
    let operands = arena.copy_operands(factor);
    let builder = Builder::new(arena);
    let valid = density.family().valid(&builder.terms(&operands[1..])).expr;
    if Bounds::default().proves(arena, valid) {
        return factor;
    }
    let stand_in = match density {
        Density::Discrete => density_at(arena, density, operands[0], &[operands[1], Expr::ONE]),
        _ if density.measure().is_summed() => {
            density_at(arena, Density::Binary, operands[0], &[Expr::ZERO])
        }
        _ => density_at(
            arena,
            Density::Uniform,
            operands[0],
            &[Expr::ZERO, Expr::ONE],
        ),
    };
    arena.select(valid, factor, stand_in)
}
