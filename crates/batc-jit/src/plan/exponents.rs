//! Simplifies a log weight whose spread is an exponential, as in stochastic volatility. Its
//! logarithm is the exponent, and its reciprocal is another exponential.

use batc_theory::{Arena, Builder, Expr, ExprMap, Function, Op};
use rustc_hash::FxHashSet;

use super::varying_nodes;

/// At or below this, an exponential rounds to 0.
const UNDERFLOW: f64 = -745.1332191019412;

/// `factor * exp(power * x)`.
#[derive(Clone, Copy)]
struct Exponential {
    factor: f64,
    power: f64,
    x: Expr,
}

/// Rewrites what lies under `log_weight`, in all of `roots`.
pub fn simplify(arena: &mut Arena, roots: &[Expr], log_weight: Expr) -> Vec<Expr> {
    let mut forms = ExprMap::default();
    let nodes: FxHashSet<Expr> = varying_nodes(arena, &[log_weight]).into_iter().collect();
    if !nodes
        .iter()
        .any(|&it| arena.op(it) == Op::Call(Function::Exp))
    {
        return roots.to_vec();
    }
    arena.rebuild(roots, |arena, node, operands| {
        let image = arena.with_operands(node, operands);
        if !nodes.contains(&node) {
            return image;
        }
        if let Some(form) = Exponential::of(arena, image, &forms) {
            forms.insert(image, form);
        }
        undone(arena, image, &forms).unwrap_or(image)
    })
}

impl Exponential {
    fn of(arena: &Arena, expr: Expr, forms: &ExprMap<Self>) -> Option<Self> {
        match arena.view(expr) {
            (Op::Call(Function::Exp), &[x]) => Some(Self {
                factor: 1.0,
                power: 1.0,
                x,
            }),
            (Op::Call(Function::Mul), [a, b]) if a == b => {
                let root = forms.get(a).filter(|it| it.power == 1.0)?;
                Some(Self {
                    factor: root.factor.powi(2),
                    power: 2.0,
                    ..*root
                })
            }
            (Op::Call(Function::Mul), &[a, b]) => {
                [[a, b], [b, a]].iter().find_map(|[form, other]| {
                    let form = forms.get(form)?;
                    let factor = form.factor * arena.constant(*other)?;
                    (1e-9..1e9)
                        .contains(&factor)
                        .then_some(Self { factor, ..*form })
                })
            }
            _ => None,
        }
    }
}

fn undone(arena: &mut Arena, expr: Expr, forms: &ExprMap<Exponential>) -> Option<Expr> {
    let (op, operands) = (arena.op(expr), arena.copy_operands(expr));
    let numerator = arena
        .constant(*operands.first()?)
        .filter(|it| it.is_normal());
    let builder = Builder::new(arena);
    let log = |form: &Exponential| builder.term(form.x) * form.power + form.factor.ln();
    let value = match (op, &operands[..]) {
        (Op::Call(Function::Log), [a]) => log(forms.get(a)?),
        (Op::Call(Function::Equal), [a, Expr::ZERO]) => log(forms.get(a)?).at_most(UNDERFLOW),
        (Op::Call(Function::Div), [_, b]) => {
            let form = forms.get(b)?;
            let factor = numerator? / form.factor;
            (builder.term(form.x) * -form.power).exp() * factor
        }
        _ => return None,
    };
    Some(value.expr)
}
