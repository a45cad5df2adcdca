//! The mean and variance of a query that depends on one draw only through linear tests.

use batc_theory::{Arena, Builder, Density, Expr, ExprMap, ExprSet, Function, Op};

use super::Moments;
use crate::fold::affine::Unknowns;

const MOST_TESTS: usize = 16;

/// `test(slope * draw + offset, 0)`, which changes at `threshold`.
struct Comparison {
    node: Expr,
    test: Function,
    slope: Expr,
    offset: Expr,
    threshold: Expr,
}

/// The probabilities on the two sides of a point. Each keeps its digits when it is small.
#[derive(Clone, Copy)]
struct Tails {
    below: Expr,
    above: Expr,
}

pub fn moments(arena: &mut Arena, unknowns: &mut Unknowns, query: Expr) -> Option<Moments> {
    let query = without_absolute_values(arena, unknowns, query);
    let [draw] = unknowns.within(arena, &[query])[..] else {
        return None;
    };
    let comparisons = comparisons(arena, unknowns, query, draw)?;
    let thresholds: ExprSet = comparisons.iter().map(|it| it.threshold).collect();
    let mut ends = sorted(arena, thresholds.into_iter().collect());
    let mut tails: Vec<Tails> = ends
        .iter()
        .map(|&end| tails_at(arena, draw, end))
        .collect::<Option<_>>()?;
    tails.insert(
        0,
        Tails {
            below: Expr::ZERO,
            above: Expr::ONE,
        },
    );
    tails.push(Tails {
        below: Expr::ONE,
        above: Expr::ZERO,
    });
    ends.push(arena.real(f64::INFINITY));
    let mut parts = Vec::new();
    for (&end, sides) in ends.iter().zip(tails.windows(2)) {
        let outcomes: ExprMap<Expr> = comparisons
            .iter()
            .map(|it| (it.node, it.just_below(arena, end)))
            .collect();
        let value = arena.substitute_in(query, &outcomes);
        if unknowns.is_uncertain(arena, value) {
            return None;
        }
        parts.push((
            mass_between(arena, sides[0], sides[1]),
            Moments::certain(value),
        ));
    }
    let spread = Moments::mixed(arena, &parts);
    let (Op::Draw(Density::Gaussian), &[_, mean, variance]) = arena.view(draw) else {
        return Some(spread);
    };
    let at_mean = arena.substitute_in(query, &ExprMap::from_iter([(draw, mean)]));
    let is_point = Builder::new(arena).term(variance).equals(0.0).expr;
    Some(Moments {
        mean: arena.select(is_point, at_mean, spread.mean),
        variance: arena.select(is_point, Expr::ZERO, spread.variance),
    })
}

/// Rewrites `|a| < b` and `a < |b|` as two tests each.
fn without_absolute_values(arena: &mut Arena, unknowns: &mut Unknowns, query: Expr) -> Expr {
    let rewritten = arena.rewrite(&[query], |arena, node| {
        let (Op::Call(test @ (Function::Less | Function::AtMost)), &[a, b]) = arena.view(node)
        else {
            return node;
        };
        if !unknowns.is_uncertain(arena, node) {
            return node;
        }
        let inner = |it| (arena.op(it) == Op::Call(Function::Abs)).then(|| arena.operands(it)[0]);
        let sides = (inner(a), inner(b));
        let builder = Builder::new(arena);
        let (a, b) = (builder.term(a), builder.term(b));
        match sides {
            (Some(inner), _) => {
                (a.with(inner).binary(test, b) & (-a.with(inner)).binary(test, b)).expr
            }
            (_, Some(inner)) => {
                (a.binary(test, b.with(inner)) | a.binary(test, -b.with(inner))).expr
            }
            _ => node,
        }
    });
    rewritten[0]
}

fn comparisons(
    arena: &mut Arena,
    unknowns: &mut Unknowns,
    query: Expr,
    draw: Expr,
) -> Option<Vec<Comparison>> {
    let mut found = Vec::new();
    for node in arena.children_first_where(&[query], |it| unknowns.is_uncertain(arena, it)) {
        if let (Op::Call(test @ (Function::Less | Function::AtMost | Function::Equal)), &[a, b]) =
            arena.view(node)
            && let Ok(difference) = unknowns.difference(arena, a, b)
        {
            let (slope, offset) = (
                difference.terms.get(&draw).copied().unwrap_or(Expr::ZERO),
                difference.offset,
            );
            let builder = Builder::new(arena);
            let threshold = builder
                .term(slope)
                .equals(0.0)
                .select(0.0, -builder.term(offset) / builder.term(slope))
                .expr;
            found.push(Comparison {
                node,
                test,
                slope,
                offset,
                threshold,
            });
        }
    }
    (found.len() <= MOST_TESTS).then_some(found)
}

impl Comparison {
    /// Its outcome for a draw that is a little less than `end`.
    fn just_below(&self, arena: &mut Arena, end: Expr) -> Expr {
        let is_last = arena.constant(end) == Some(f64::INFINITY);
        let builder = Builder::new(arena);
        let (slope, threshold) = (builder.term(self.slope), builder.term(self.threshold));
        let is_before = match () {
            _ if is_last => builder.term(Expr::FALSE),
            _ if end == self.threshold => builder.term(Expr::TRUE),
            _ => builder.term(end).at_most(threshold),
        };
        let sloping = match self.test {
            Function::Equal => builder.term(Expr::FALSE),
            _ => slope.above(0.0).select(is_before, !is_before),
        };
        slope
            .equals(0.0)
            .select(builder.term(self.offset).binary(self.test, 0.0), sloping)
            .expr
    }
}

/// A sorting network, since the values wait for run time.
fn sorted(arena: &mut Arena, mut values: Vec<Expr>) -> Vec<Expr> {
    for count in 1..values.len() {
        for upper in (1..=count).rev() {
            let pair = [values[upper - 1], values[upper]];
            (values[upper - 1], values[upper]) = (
                arena.call(Function::Min, &pair),
                arena.call(Function::Max, &pair),
            );
        }
    }
    values
}

fn mass_between(arena: &mut Arena, low: Tails, high: Tails) -> Expr {
    match (low.below, high.above) {
        (Expr::ZERO, _) => high.below,
        (_, Expr::ZERO) => low.above,
        _ => {
            let builder = Builder::new(arena);
            let [from, to, after_low, after_high] =
                [low.below, high.below, low.above, high.above].map(|it| builder.term(it));
            to.below(0.5).select(to - from, after_low - after_high).expr
        }
    }
}

fn tails_at(arena: &mut Arena, draw: Expr, point: Expr) -> Option<Tails> {
    let (Op::Draw(density), operands) = (arena.op(draw), arena.copy_operands(draw)) else {
        return None;
    };
    let builder = Builder::new(arena);
    let (x, p) = (builder.term(point), builder.terms(&operands[1..]));
    let positive = x.binary(Function::Max, 0.0);
    // The upper tail is a formula, or the lower tail of a mirror image.
    let (formula, mirrored) = match density {
        Density::Gaussian => {
            let score = (x - p[0]) / p[1].sqrt();
            let [below, above] = [score, -score].map(|it| it.unary(Function::NormalCdf).expr);
            return Some(Tails { below, above });
        }
        Density::Exponential => (Some((-p[0] * positive).exp()), Vec::new()),
        Density::Gamma => (
            Some(p[0].binary(Function::GammaTail, p[1] * positive)),
            Vec::new(),
        ),
        Density::LogNormal => (
            Some(((p[0] - positive.ln()) / p[1]).unary(Function::NormalCdf)),
            Vec::new(),
        ),
        Density::Beta => (None, vec![1.0 - x, p[1], p[0]]),
        Density::Uniform => (None, vec![-x, -p[1], -p[0]]),
        Density::Laplace => (None, vec![-x, -p[0], p[1]]),
        Density::StudentT => (None, vec![-x, p[0], -p[1], p[2]]),
        _ => return None,
    };
    let (formula, mirrored): (_, Vec<Expr>) = (
        formula.map(|it| it.expr),
        mirrored.iter().map(|it| it.expr).collect(),
    );
    Some(Tails {
        below: arena.make(Op::Cdf(density), &[&[point], &operands[1..]].concat()),
        above: formula.unwrap_or_else(|| arena.make(Op::Cdf(density), &mirrored)),
    })
}
