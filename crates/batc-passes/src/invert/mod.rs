//! Inversion: the state before an action, in terms of the state after it.
//!
//! An equation with one unknown left is solved for it, which puts the fluents in an order. What
//! is then left must be a linear system. Draws and unobserved arguments are taken as given.

mod isolate;
mod report;
mod system;

use batc_theory::{Arena, Contents, Expr, ExprMap, ExprSet, Function, Op, Sort, Theory, Update};
use indexmap::IndexMap;

pub(crate) use isolate::{Dependence, Isolated};
pub use report::{Invertibility, context_obstacle, invertibility};

/// What the state after an action says about the one before.
#[derive(Clone, Debug, Default)]
pub struct Inverse {
    /// Old values over the new state. `None` is one that is determined but has no formula.
    pub before: IndexMap<Expr, Option<Expr>>,
    /// It holds where none of these is 0.
    pub divisors: Vec<Expr>,
    /// The state variables whose old values are not found.
    pub lost: Vec<Expr>,
}

/// An update, with a stand-in for the new value so that the fluent can mean the old one.
#[derive(Clone, Copy)]
struct Equation {
    after: Expr,
    value: Expr,
}

/// Finds the old values of `changed` from `updates`, which are some or all of what changes them.
pub fn invert(theory: &mut Theory, changed: &[Expr], updates: &[Update]) -> Inverse {
    let mut unknowns: ExprSet = changed.iter().copied().collect();
    let (mut equations, mut present) = (Vec::new(), ExprMap::default());
    for update in updates {
        let after = theory.arena.fresh_auxiliary();
        present.insert(after, update.target);
        let value = with_noise_apart(&mut theory.arena, update.value);
        equations.push(Equation { after, value });
    }
    let mut inverse = Inverse::default();
    loop {
        let count = equations.len();
        equations.retain(|&it| !solve_alone(theory, it, &mut unknowns, &mut inverse));
        if equations.len() == count {
            break;
        }
    }
    let left: Vec<Expr> = unknowns.into_iter().collect();
    if system::solve(&mut theory.arena, &equations, &left, &mut inverse).is_none() {
        inverse.lost = left;
    }
    inverse.over_new_state(&mut theory.arena, present);
    inverse
}

impl Inverse {
    /// Replaces stand-ins by their fluents, and each old value by its formula.
    fn over_new_state(&mut self, arena: &mut Arena, mut known: ExprMap<Expr>) {
        let mut unwritten = ExprSet::default();
        for (&old, formula) in &mut self.before {
            let read = arena.find(formula.as_slice(), Contents::STATE);
            *formula = formula
                .filter(|_| !read.iter().any(|it| unwritten.contains(it)))
                .map(|it| arena.substitute_in(it, &known));
            known.extend(formula.map(|it| (old, it)));
            unwritten.extend(formula.is_none().then_some(old));
        }
        self.divisors = arena.substitute(&self.divisors, &known);
    }
}

/// `(draw GAUSSIAN x 1)` as `x` plus a draw that does not depend on it.
fn with_noise_apart(arena: &mut Arena, value: Expr) -> Expr {
    if !arena.contains(value, Contents::NOISE) {
        return value;
    }
    let rewritten = arena.rebuild(&[value], |arena, node, operands| {
        let location = match arena.op(node) {
            Op::Draw(density) => density.family().location().map(|it| it + 1),
            _ => None,
        };
        match location.filter(|&it| arena.contains(operands[it], Contents::STATE)) {
            None => arena.with_operands(node, operands),
            Some(position) => {
                let mut centred = operands.to_vec();
                let centre = std::mem::replace(&mut centred[position], Expr::ZERO);
                let noise = arena.with_operands(node, &centred);
                arena.sum([centre, noise])
            }
        }
    });
    rewritten[0]
}

/// Solves an equation that has one unknown left, if it can.
fn solve_alone(
    theory: &mut Theory,
    equation: Equation,
    unknowns: &mut ExprSet,
    inverse: &mut Inverse,
) -> bool {
    let mut read = theory.arena.find(&[equation.value], Contents::STATE);
    read.retain(|it| unknowns.contains(it));
    let [unknown] = read[..] else {
        return false;
    };
    let is_draw = |it: &&Expr| theory.arena.is_draw(**it);
    let nodes = theory.arena.children_first(&[equation.value]);
    if nodes
        .iter()
        .filter(is_draw)
        .any(|&it| theory.arena.mentions(it, unknown))
    {
        return false;
    }
    let solution = match theory.sort_of(unknown) {
        Sort::Real => solve_real(&mut theory.arena, equation, unknown, inverse),
        Sort::Truth => solve_truth(&mut theory.arena, equation, unknown).map(Some),
        Sort::Symbol => solve_symbol(&mut theory.arena, equation, unknown).map(Some),
    };
    inverse.before.extend(solution.map(|it| (unknown, it)));
    solution.is_some() && unknowns.swap_remove(&unknown)
}

fn solve_real(
    arena: &mut Arena,
    equation: Equation,
    unknown: Expr,
    inverse: &mut Inverse,
) -> Option<Option<Expr>> {
    let dependence = Dependence::of(arena, equation.value, unknown);
    let Some(isolated) = dependence.isolate(arena, equation.value, equation.after) else {
        return isolate::is_monotone(arena, equation.value, &dependence).then_some(None);
    };
    // An argument can be kept from 0, but a fluent may be anything.
    let reads_state = |&it: &Expr| arena.contains(it, Contents::STATE | Contents::NOISE);
    if isolated.divisors.iter().any(reads_state) {
        return None;
    }
    inverse.divisors.extend(isolated.divisors);
    Some(Some(isolated.value))
}

fn at(arena: &mut Arena, expr: Expr, unknown: Expr, value: Expr) -> Expr {
    arena.substitute_in(expr, &ExprMap::from_iter([(unknown, value)]))
}

/// Keeping and flipping are each their own inverse.
fn solve_truth(arena: &mut Arena, equation: Equation, unknown: Expr) -> Option<Expr> {
    let [yes, no] = [Expr::TRUE, Expr::FALSE].map(|it| at(arena, equation.value, unknown, it));
    (arena.not(yes) == no).then(|| at(arena, equation.value, unknown, equation.after))
}

/// A copy, or a permutation of the symbols that the value mentions.
fn solve_symbol(arena: &mut Arena, equation: Equation, unknown: Expr) -> Option<Expr> {
    let mut symbols = arena.children_first(&[equation.value]);
    symbols.retain(|&it| matches!(arena.op(it), Op::Symbol(_)));
    let (mut images, mut inverse) = (ExprSet::default(), equation.after);
    for &symbol in &symbols {
        let image = at(arena, equation.value, unknown, symbol);
        if !symbols.contains(&image) || !images.insert(image) {
            return None;
        }
        let is_image = arena.call(Function::Equal, &[equation.after, image]);
        inverse = arena.select(is_image, symbol, inverse);
    }
    (!symbols.is_empty() || equation.value == unknown).then_some(inverse)
}
