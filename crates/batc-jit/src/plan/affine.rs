//! Folds uniform shifts and constant factors into normal noise, so that a loop spends one
//! instruction on `0.1 * (mean + deviation * noise)`.
//!
//! This is the only reassociation. Where the deviation is 0 it changes no rounding.

use batc_theory::{Arena, Expr, ExprMap, Function, Op, Operands};

use super::{count_uses, is_varying, varying_nodes};

/// `shift + scale * noise`, with a uniform shift and scale.
#[derive(Clone, Copy)]
struct Affine {
    shift: Option<Expr>,
    scale: Expr,
    noise: Expr,
}

pub fn fold_into_noise(arena: &mut Arena, roots: &[Expr]) -> Vec<Expr> {
    let nodes = varying_nodes(arena, roots);
    let uses = count_uses(arena, roots, &nodes);
    let mut forms = ExprMap::<Affine>::default();
    let mut images = ExprMap::<Expr>::default();
    for node in nodes {
        let image = match affine_form(arena, node, &forms) {
            Some(form) => {
                // A shared value is rounded once, so that all its users see the same number.
                if uses[&node] == 1 {
                    forms.insert(node, form);
                }
                form.build(arena)
            }
            None => {
                let image_of = |old: &Expr| *images.get(old).unwrap_or(old);
                let operands: Operands = arena.operands(node).iter().map(image_of).collect();
                arena.with_operands(node, &operands)
            }
        };
        if image != node {
            images.insert(node, image);
        }
    }
    roots
        .iter()
        .map(|root| *images.get(root).unwrap_or(root))
        .collect()
}

fn is_normal_noise(arena: &Arena, expr: Expr) -> bool {
    let (op, operands) = arena.view(expr);
    op == Op::Call(Function::NormalQuantile) && arena.is_noise(operands[0])
}

fn affine_form(arena: &mut Arena, node: Expr, forms: &ExprMap<Affine>) -> Option<Affine> {
    use Function::{Add, Div, Mul, Sub};
    if is_normal_noise(arena, node) {
        return Some(Affine {
            shift: None,
            scale: Expr::ONE,
            noise: node,
        });
    }
    let (Op::Call(function), &[left, right]) = arena.view(node) else {
        return None;
    };
    let noise_is_left = is_varying(arena, left);
    let (noisy, other) = if noise_is_left {
        (left, right)
    } else {
        (right, left)
    };
    let form = *forms.get(&noisy).filter(|_| !is_varying(arena, other))?;
    let is_plain_factor = arena.constant(other).is_some_and(f64::is_normal);
    let is_bare = form.shift.is_none() && form.scale == Expr::ONE;
    let mut combine = |part: Expr| {
        let operands = if noise_is_left {
            [part, other]
        } else {
            [other, part]
        };
        arena.call(function, &operands)
    };
    match function {
        Add | Sub => {
            let shift = Some(combine(form.shift.unwrap_or(Expr::ZERO)));
            let scale = match function {
                Sub if !noise_is_left => arena.call(Function::Neg, &[form.scale]),
                _ => form.scale,
            };
            Some(Affine {
                shift,
                scale,
                ..form
            })
        }
        Mul if is_bare => Some(Affine {
            scale: other,
            ..form
        }),
        Mul | Div if is_plain_factor && (function == Mul || noise_is_left) => Some(Affine {
            shift: form.shift.map(&mut combine),
            scale: combine(form.scale),
            ..form
        }),
        _ => None,
    }
}

impl Affine {
    fn build(self, arena: &mut Arena) -> Expr {
        let scaled = arena.call(Function::Mul, &[self.scale, self.noise]);
        arena.sum(self.shift.into_iter().chain([scaled]))
    }
}
