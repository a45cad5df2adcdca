//! Collects like terms, so that a tower of substitutions reads as one sum. It changes roundings,
//! so it is for text that people read, and not for steps.

use batc_theory::{Arena, Expr, ExprMap, Function, Op};

/// A sum of more terms than this stays as it is, which keeps the work linear.
const MOST_TERMS: usize = 64;
/// The same limit for a very large expression.
const FEW_TERMS: usize = 4;
const LARGE: usize = 100_000;

/// A constant plus multiples of expressions, in the order of their handles.
#[derive(Clone, Debug, Default)]
struct Sum {
    constant: f64,
    terms: Vec<(Expr, f64)>,
}

impl Sum {
    fn of(arena: &Arena, expr: Expr) -> Self {
        match arena.op(expr) {
            Op::Real(value) if value.get().is_finite() => Self {
                constant: value.get(),
                terms: Vec::new(),
            },
            _ => Self {
                constant: 0.0,
                terms: vec![(expr, 1.0)],
            },
        }
    }

    fn map(&self, scale: impl Fn(f64) -> f64) -> Self {
        let terms = self.terms.iter().map(|&(term, it)| (term, scale(it)));
        Self {
            constant: scale(self.constant) + 0.0,
            terms: terms.filter(|it| it.1 != 0.0).collect(),
        }
    }

    fn plus(mut self, other: &Self) -> Self {
        for &(term, coefficient) in &other.terms {
            match self.terms.binary_search_by_key(&term, |it| it.0) {
                Ok(position) => self.terms[position].1 += coefficient,
                Err(position) => self.terms.insert(position, (term, coefficient)),
            }
        }
        self.terms.retain(|it| it.1 != 0.0);
        self.constant += other.constant;
        self
    }

    fn is_finite(&self) -> bool {
        self.constant.is_finite() && self.terms.iter().all(|it| it.1.is_finite())
    }

    /// What is added, less what is taken away.
    fn expr(&self, arena: &mut Arena) -> Expr {
        let mut sides = [Vec::new(), Vec::new()];
        for &(term, coefficient) in self.terms.iter().chain([&(Expr::ONE, self.constant)]) {
            let size = arena.real(coefficient.abs());
            let product = (coefficient != 0.0).then(|| arena.product([size, term]));
            sides[usize::from(coefficient < 0.0)].extend(product);
        }
        let [added, taken] = sides;
        let total = arena.sum(added);
        taken.into_iter().fold(total, |total, term| match total {
            Expr::ZERO => arena.call(Function::Neg, &[term]),
            _ => arena.call(Function::Sub, &[total, term]),
        })
    }
}

struct Collector {
    most_terms: usize,
    /// The nodes that are sums, over collected terms.
    sums: ExprMap<Sum>,
    images: ExprMap<Expr>,
}

/// `roots` with like terms collected, and each comparison of one term solved for it.
pub fn collect_terms(arena: &mut Arena, roots: &[Expr]) -> Vec<Expr> {
    let nodes = arena.children_first(roots);
    let mut collector = Collector {
        most_terms: if nodes.len() > LARGE {
            FEW_TERMS
        } else {
            MOST_TERMS
        },
        sums: ExprMap::default(),
        images: ExprMap::default(),
    };
    for node in nodes {
        if let Some(sum) = collector.as_sum(arena, node) {
            collector.sums.insert(node, sum);
        } else {
            let image = collector.comparison(arena, node).unwrap_or_else(|| {
                let operands = arena.copy_operands(node).into_iter();
                let operands: Vec<Expr> = operands.map(|it| collector.image(arena, it)).collect();
                arena.with_operands(node, &operands)
            });
            collector.images.insert(node, image);
        }
    }
    roots.iter().map(|&it| collector.image(arena, it)).collect()
}

impl Collector {
    fn image(&mut self, arena: &mut Arena, node: Expr) -> Expr {
        *self
            .images
            .entry(node)
            .or_insert_with(|| self.sums[&node].expr(arena))
    }

    fn sum(&self, arena: &Arena, node: Expr) -> Sum {
        let sum = self.sums.get(&node).cloned();
        sum.unwrap_or_else(|| Sum::of(arena, self.images[&node]))
    }

    fn as_sum(&self, arena: &Arena, node: Expr) -> Option<Sum> {
        use Function::*;
        let (Op::Call(function @ (Add | Sub | Neg | Mul | Div)), operands) = arena.view(node)
        else {
            return None;
        };
        let sums: Vec<Sum> = operands.iter().map(|&it| self.sum(arena, it)).collect();
        let sum = match (function, &sums[..]) {
            (Add, [a, b]) => a.clone().plus(b),
            (Sub, [a, b]) => a.clone().plus(&b.map(|it| -it)),
            (Neg, [a]) => a.map(|it| -it),
            (Mul, [a, by] | [by, a]) if by.terms.is_empty() => a.map(|it| it * by.constant),
            (Div, [a, by]) if by.terms.is_empty() => a.map(|it| it / by.constant),
            _ => return None,
        };
        (sum.terms.len() <= self.most_terms && sum.is_finite()).then_some(sum)
    }

    /// `(< 10 (- v 3))` as `(< 13 v)`.
    fn comparison(&self, arena: &mut Arena, node: Expr) -> Option<Expr> {
        use Function::*;
        let (Op::Call(test @ (Less | AtMost | Equal)), &[left, right]) = arena.view(node) else {
            return None;
        };
        if !self.sums.contains_key(&left) && !self.sums.contains_key(&right) {
            return None;
        }
        let gap = self
            .sum(arena, left)
            .plus(&self.sum(arena, right).map(|it| -it));
        let [(term, coefficient)] = gap.terms[..] else {
            return None;
        };
        let bound = arena.real(-gap.constant / coefficient + 0.0);
        let is_turned = coefficient < 0.0 && test != Equal;
        Some(arena.call(
            test,
            &if is_turned {
                [bound, term]
            } else {
                [term, bound]
            },
        ))
    }
}
