//! Folds uniform shifts and constant factors into single-precision noise, so that a loop spends one
//! instruction on `0.1 * (mean + deviation * noise)`.
//!
//! Where the deviation is 0 it changes no rounding.

use batc_theory::{Arena, Density, Expr, ExprMap, Function, Op, Operands};

use super::standard::single_shape;
use super::{count_uses, is_varying, varying_nodes};
use crate::wide::Shape;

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

fn affine_form(arena: &mut Arena, node: Expr, forms: &ExprMap<Affine>) -> Option<Affine> {
    use Function::{Add, Div, Mul, Sub};
    if single_shape(arena, node).is_some() {
        return Some(Affine {
            shift: None,
            scale: Expr::ONE,
            noise: node,
        });
    }
    let (function, left, right) = match arena.view(node) {
        (Op::Call(Function::Neg), &[operand]) => (Sub, Expr::ZERO, operand),
        (Op::Call(Function::Exp), [power]) => return forms.get(power)?.exponential(arena),
        (Op::Call(function), &[left, right]) => (function, left, right),
        _ => return None,
    };
    let noise_is_left = is_varying(arena, left);
    let (noisy, other) = if noise_is_left {
        (left, right)
    } else {
        (right, left)
    };
    let form = *forms.get(&noisy).filter(|_| !is_varying(arena, other))?;
    let is_plain_factor = arena.constant(other).is_some_and(f64::is_normal);
    let is_bare = form.shift.is_none_or(|it| it == Expr::ZERO)
        && arena.constant(form.scale).is_some_and(|it| it.abs() == 1.0);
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
            scale: combine(form.scale),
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
    /// Its exponential as lognormal noise, if that can be made directly.
    fn exponential(self, arena: &mut Arena) -> Option<Self> {
        single_shape(arena, self.noise).filter(|&it| it == Shape::Normal)?;
        let operands = [arena.operands(self.noise)[0], Expr::ZERO, self.scale];
        let noise = arena.make(Op::Draw(Density::LogNormal), &operands);
        single_shape(arena, noise).map(|_| Self {
            shift: None,
            scale: arena.call(Function::Exp, &[self.shift.unwrap_or(Expr::ZERO)]),
            noise,
        })
    }

    fn build(self, arena: &mut Arena) -> Expr {
        let scaled = arena.call(Function::Mul, &[self.scale, self.noise]);
        arena.sum(self.shift.into_iter().chain([scaled]))
    }
}
